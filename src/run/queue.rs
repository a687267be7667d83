//! Decides which task starts next. It does no I/O and has no threads.

use std::cmp::Reverse;
use std::collections::BTreeSet;

/// How far down the queue to look for a task that fits.
const LOOK_AHEAD: usize = 256;

/// What a task holds while it runs, or what is free.
#[derive(Clone, Copy, Debug, Default)]
pub struct Room {
    pub threads: usize,
    pub bytes: u64,
    pub gpus: usize,
}

#[derive(Default)]
pub struct Entry {
    /// Those that must succeed first. They have lower numbers.
    pub parents: Vec<usize>,
    pub seconds: f64,
    pub needs: Room,
}

/// By the time from a task's start to the end of the longest chain behind it, longest first.
type Ready = BTreeSet<(Reverse<u64>, usize)>;

pub struct Queue {
    slots: Vec<Slot>,
    /// Tasks without and with a GPU. Apart, a long wait for the GPU hides no other task.
    ready: [Ready; 2],
    free: Room,
    running: usize,
}

#[derive(Default)]
struct Slot {
    children: Vec<usize>,
    waiting_for: usize,
    chain_seconds: f64,
    needs: Room,
}

impl Queue {
    /// `entries` has `None` for each task that need not run. A task that needs more than `room` runs alone.
    pub fn new(entries: Vec<Option<Entry>>, room: Room) -> Self {
        let mut queue = Self {
            slots: entries.iter().map(|_| Slot::default()).collect(),
            ready: Default::default(),
            free: room,
            running: 0,
        };
        for (task, entry) in entries.into_iter().enumerate().rev() {
            let Some(Entry {
                parents,
                seconds,
                needs,
            }) = entry
            else {
                continue;
            };
            let slot = &mut queue.slots[task];
            slot.chain_seconds += seconds;
            slot.waiting_for = parents.len();
            slot.needs = Room {
                threads: needs.threads.min(room.threads),
                bytes: needs.bytes.min(room.bytes),
                gpus: needs.gpus.min(room.gpus),
            };
            let chain = slot.chain_seconds;
            for &parent in &parents {
                queue.slots[parent].children.push(task);
                queue.slots[parent].chain_seconds = queue.slots[parent].chain_seconds.max(chain);
            }
            if parents.is_empty() {
                queue.offer(task);
            }
        }
        queue
    }

    /// Makes `task` ready, for the first time or again.
    pub fn offer(&mut self, task: usize) {
        let slot = &self.slots[task];
        self.ready[usize::from(slot.needs.gpus > 0)]
            .insert((Reverse(slot.chain_seconds.to_bits()), task));
    }

    /// Starts the most urgent ready task that fits.
    pub fn start(&mut self) -> Option<usize> {
        let free = self.free;
        let fits = |needs: Room| {
            needs.threads <= free.threads && needs.bytes <= free.bytes && needs.gpus <= free.gpus
        };
        let first = |ready: &Ready| {
            ready
                .iter()
                .take(LOOK_AHEAD)
                .find(|(_, task)| fits(self.slots[*task].needs))
                .copied()
        };
        let entry = self.ready.iter().filter_map(first).min()?;
        let needs = self.slots[entry.1].needs;
        self.ready[usize::from(needs.gpus > 0)].remove(&entry);
        self.free = Room {
            threads: free.threads - needs.threads,
            bytes: free.bytes - needs.bytes,
            gpus: free.gpus - needs.gpus,
        };
        self.running += 1;
        Some(entry.1)
    }

    /// Frees what `task` held. If it `succeeded`, its children come a step nearer.
    pub fn stop(&mut self, task: usize, succeeded: bool) {
        let (free, needs) = (self.free, self.slots[task].needs);
        self.free = Room {
            threads: free.threads + needs.threads,
            bytes: free.bytes + needs.bytes,
            gpus: free.gpus + needs.gpus,
        };
        self.running -= 1;
        if succeeded {
            for child in std::mem::take(&mut self.slots[task].children) {
                self.slots[child].waiting_for -= 1;
                if self.slots[child].waiting_for == 0 {
                    self.offer(child);
                }
            }
        }
    }

    pub fn free_threads(&self) -> usize {
        self.free.threads
    }

    pub fn is_idle(&self) -> bool {
        self.running == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(parents: &[usize], seconds: f64, bytes: u64) -> Option<Entry> {
        Some(Entry {
            parents: parents.to_vec(),
            seconds,
            needs: Room {
                threads: 1,
                bytes,
                gpus: 0,
            },
        })
    }

    fn start_all(queue: &mut Queue) -> Vec<usize> {
        std::iter::from_fn(|| queue.start()).collect()
    }

    #[test]
    fn the_longest_chain_starts_first() {
        let tasks = vec![
            task(&[], 1.0, 0),
            task(&[], 5.0, 0),
            None,
            task(&[], 0.1, 0),
            task(&[3], 9.0, 0),
        ];
        let mut queue = Queue::new(
            tasks,
            Room {
                threads: 2,
                bytes: 1,
                gpus: 1,
            },
        );
        assert_eq!(start_all(&mut queue), [3, 1]);
        queue.stop(3, true);
        assert_eq!(start_all(&mut queue), [4]);
    }

    #[test]
    fn memory_holds_back_large_tasks_but_not_small_ones() {
        let tasks = vec![task(&[], 3.0, 60), task(&[], 2.0, 60), task(&[], 1.0, 30)];
        let mut queue = Queue::new(
            tasks,
            Room {
                threads: 8,
                bytes: 100,
                gpus: 1,
            },
        );
        assert_eq!(start_all(&mut queue), [0, 2]);
        queue.stop(2, true);
        assert_eq!(queue.start(), None);
        queue.stop(0, true);
        assert_eq!(start_all(&mut queue), [1]);
    }

    #[test]
    fn gpu_tasks_take_turns_while_others_go_on() {
        let on_gpu = |_| {
            Some(Entry {
                seconds: 9.0,
                needs: Room {
                    threads: 1,
                    bytes: 0,
                    gpus: 1,
                },
                ..Entry::default()
            })
        };
        let tasks = (0..1000).map(on_gpu).chain([task(&[], 1.0, 0)]).collect();
        let mut queue = Queue::new(
            tasks,
            Room {
                threads: 8,
                bytes: 1,
                gpus: 2,
            },
        );
        assert_eq!(start_all(&mut queue), [0, 1, 1000]);
        queue.stop(1, true);
        assert_eq!(start_all(&mut queue), [2]);
    }

    #[test]
    fn a_failure_holds_back_its_children_only() {
        let tasks = vec![
            task(&[], 2.0, 0),
            task(&[], 1.0, 0),
            task(&[0, 1], 1.0, 0),
            task(&[1], 1.0, 0),
        ];
        let mut queue = Queue::new(
            tasks,
            Room {
                threads: 2,
                bytes: 1,
                gpus: 1,
            },
        );
        assert_eq!(start_all(&mut queue), [0, 1]);
        queue.stop(0, false);
        queue.stop(1, true);
        assert_eq!(start_all(&mut queue), [3]);
    }
}
