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
}

#[derive(Default)]
pub struct Entry {
    /// Those that must succeed first. They have lower numbers.
    pub parents: Vec<usize>,
    pub seconds: f64,
    pub needs: Room,
}

pub struct Queue {
    slots: Vec<Slot>,
    /// By the time from a task's start to the end of the longest chain behind it, longest first.
    ready: BTreeSet<(Reverse<u64>, usize)>,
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
            ready: BTreeSet::new(),
            free: room,
            running: 0,
        };
        for (task, entry) in entries.into_iter().enumerate().rev() {
            let Some(Entry { parents, seconds, needs }) = entry else { continue };
            let slot = &mut queue.slots[task];
            slot.chain_seconds += seconds;
            slot.waiting_for = parents.len();
            slot.needs = Room { threads: needs.threads.min(room.threads), bytes: needs.bytes.min(room.bytes) };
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
        self.ready.insert((Reverse(self.slots[task].chain_seconds.to_bits()), task));
    }

    /// Starts the most urgent ready task that fits.
    pub fn start(&mut self) -> Option<usize> {
        let fits = |needs: Room| needs.threads <= self.free.threads && needs.bytes <= self.free.bytes;
        let entry = *self.ready.iter().take(LOOK_AHEAD).find(|(_, task)| fits(self.slots[*task].needs))?;
        self.ready.remove(&entry);
        let needs = self.slots[entry.1].needs;
        self.free = Room { threads: self.free.threads - needs.threads, bytes: self.free.bytes - needs.bytes };
        self.running += 1;
        Some(entry.1)
    }

    /// Frees what `task` held. If it `succeeded`, its children come a step nearer.
    pub fn stop(&mut self, task: usize, succeeded: bool) {
        let needs = self.slots[task].needs;
        self.free = Room { threads: self.free.threads + needs.threads, bytes: self.free.bytes + needs.bytes };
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

    pub fn is_idle(&self) -> bool {
        self.running == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(parents: &[usize], seconds: f64, bytes: u64) -> Option<Entry> {
        Some(Entry { parents: parents.to_vec(), seconds, needs: Room { threads: 1, bytes } })
    }

    fn start_all(queue: &mut Queue) -> Vec<usize> {
        std::iter::from_fn(|| queue.start()).collect()
    }

    #[test]
    fn the_longest_chain_starts_first() {
        let tasks = vec![task(&[], 1.0, 0), task(&[], 5.0, 0), None, task(&[], 0.1, 0), task(&[3], 9.0, 0)];
        let mut queue = Queue::new(tasks, Room { threads: 2, bytes: 1 });
        assert_eq!(start_all(&mut queue), [3, 1]);
        queue.stop(3, true);
        assert_eq!(start_all(&mut queue), [4]);
    }

    #[test]
    fn memory_holds_back_large_tasks_but_not_small_ones() {
        let tasks = vec![task(&[], 3.0, 60), task(&[], 2.0, 60), task(&[], 1.0, 30)];
        let mut queue = Queue::new(tasks, Room { threads: 8, bytes: 100 });
        assert_eq!(start_all(&mut queue), [0, 2]);
        queue.stop(2, true);
        assert_eq!(queue.start(), None);
        queue.stop(0, true);
        assert_eq!(start_all(&mut queue), [1]);
    }

    #[test]
    fn a_failure_holds_back_its_children_only() {
        let tasks = vec![task(&[], 2.0, 0), task(&[], 1.0, 0), task(&[0, 1], 1.0, 0), task(&[1], 1.0, 0)];
        let mut queue = Queue::new(tasks, Room { threads: 2, bytes: 1 });
        assert_eq!(start_all(&mut queue), [0, 1]);
        queue.stop(0, false);
        queue.stop(1, true);
        assert_eq!(start_all(&mut queue), [3]);
    }
}
