//! Decides which task starts next. It does no I/O and has no threads.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::{AddAssign, SubAssign};

use crate::plan::{PerTask, TaskId};

/// How far down the queue to look for a task that fits.
const LOOK_AHEAD: usize = 256;

/// What a task holds while it runs, or what is free.
#[derive(Clone, Copy, Debug, Default)]
pub struct Room {
    pub threads: usize,
    pub bytes: u64,
    pub gpus: usize,
}

impl Room {
    fn fits_in(self, room: Self) -> bool {
        self.threads <= room.threads && self.bytes <= room.bytes && self.gpus <= room.gpus
    }

    fn cut_to(self, room: Self) -> Self {
        Self {
            threads: self.threads.min(room.threads),
            bytes: self.bytes.min(room.bytes),
            gpus: self.gpus.min(room.gpus),
        }
    }
}

impl AddAssign for Room {
    fn add_assign(&mut self, other: Self) {
        self.threads += other.threads;
        self.bytes += other.bytes;
        self.gpus += other.gpus;
    }
}

impl SubAssign for Room {
    fn sub_assign(&mut self, other: Self) {
        self.threads -= other.threads;
        self.bytes -= other.bytes;
        self.gpus -= other.gpus;
    }
}

#[derive(Default)]
pub struct Entry {
    /// Those that must succeed first.
    pub parents: Vec<TaskId>,
    pub seconds: f64,
    pub needs: Room,
}

/// By the time from a task's start to the end of the longest chain behind it, longest first, and then
/// by its threads, most first.
type Ready = BTreeSet<(Reverse<(u64, usize)>, TaskId)>;

pub struct Queue {
    slots: PerTask<Slot>,
    /// Tasks without and with a GPU. Apart, a long wait for the GPU hides no other task.
    ready: [Ready; 2],
    free: Room,
    /// When each running task should end, on the clock below.
    running: HashMap<TaskId, f64>,
    /// The seconds that should have passed, by the estimates of the tasks that have ended.
    now: f64,
}

#[derive(Default)]
struct Slot {
    children: Vec<TaskId>,
    waiting_for: usize,
    seconds: f64,
    chain_seconds: f64,
    needs: Room,
}

impl Slot {
    fn urgency(&self) -> Reverse<(u64, usize)> {
        // Positive floats are in the order of their bits.
        Reverse((self.chain_seconds.to_bits(), self.needs.threads))
    }
}

impl Queue {
    /// `entries` has `None` for each task that need not run. A task that needs more than `room`
    /// runs alone.
    pub fn new(entries: PerTask<Option<Entry>>, room: Room) -> Self {
        let mut queue = Self {
            slots: entries.map(|_| Slot::default()),
            ready: Default::default(),
            free: room,
            running: HashMap::new(),
            now: 0.0,
        };
        for task in entries.ids().rev() {
            let Some(entry) = &entries[task] else {
                continue;
            };
            let slot = &mut queue.slots[task];
            slot.seconds = entry.seconds;
            slot.chain_seconds += entry.seconds;
            slot.waiting_for = entry.parents.len();
            slot.needs = entry.needs.cut_to(room);
            let chain = slot.chain_seconds;
            for &parent in &entry.parents {
                let parent = &mut queue.slots[parent];
                parent.children.push(task);
                parent.chain_seconds = parent.chain_seconds.max(chain);
            }
            if entry.parents.is_empty() {
                queue.offer(task);
            }
        }
        queue
    }

    /// Makes `task` ready, for the first time or again.
    pub fn offer(&mut self, task: TaskId) {
        let slot = &self.slots[task];
        self.ready[usize::from(slot.needs.gpus > 0)].insert((slot.urgency(), task));
    }

    /// Offers a task that has stopped again, with this much memory.
    pub fn retry_with(&mut self, task: TaskId, bytes: u64) {
        self.slots[task].needs.bytes = bytes;
        self.offer(task);
    }

    /// Starts the most urgent ready task that fits. Small tasks could keep a more urgent one from its
    /// threads for ever, so they pass it only if they should end before those that are running.
    pub fn start(&mut self) -> Option<TaskId> {
        let any_threads = Room {
            threads: usize::MAX,
            ..self.free
        };
        let mut task = self.most_urgent(|slot| slot.needs.fits_in(any_threads))?;
        if !self.slots[task].needs.fits_in(self.free) {
            let here = self
                .running
                .iter()
                .filter(|(task, _)| self.slots[**task].needs.threads > 0);
            let last_end = here.map(|(_, end)| *end).fold(self.now, f64::max);
            let delays_nothing =
                |slot: &Slot| slot.needs.threads == 0 || self.now + slot.seconds <= last_end;
            task =
                self.most_urgent(|slot| slot.needs.fits_in(self.free) && delays_nothing(slot))?;
        }
        let slot = &self.slots[task];
        self.ready[usize::from(slot.needs.gpus > 0)].remove(&(slot.urgency(), task));
        self.free -= slot.needs;
        self.running.insert(task, self.now + slot.seconds);
        Some(task)
    }

    fn most_urgent(&self, is_wanted: impl Fn(&Slot) -> bool) -> Option<TaskId> {
        let first_wanted = |ready: &Ready| {
            let mut near = ready.iter().take(LOOK_AHEAD).copied();
            near.find(|&(_, task)| is_wanted(&self.slots[task]))
        };
        Some(self.ready.iter().filter_map(first_wanted).min()?.1)
    }

    /// Frees what `task` held.
    pub fn stop(&mut self, task: TaskId) {
        self.free += self.slots[task].needs;
        self.now = self
            .running
            .remove(&task)
            .into_iter()
            .fold(self.now, f64::max);
    }

    /// Brings the children of `task` a step nearer.
    pub fn succeed(&mut self, task: TaskId) {
        for child in std::mem::take(&mut self.slots[task].children) {
            self.slots[child].waiting_for -= 1;
            if self.slots[child].waiting_for == 0 {
                self.offer(child);
            }
        }
    }

    pub fn bytes_of(&self, task: TaskId) -> u64 {
        self.slots[task].needs.bytes
    }

    pub fn free_threads(&self) -> usize {
        self.free.threads
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Id;

    fn task(parents: &[usize], seconds: f64, bytes: u64) -> Option<Entry> {
        Some(Entry {
            parents: parents.iter().copied().map(TaskId::at).collect(),
            seconds,
            needs: Room {
                threads: 1,
                bytes,
                gpus: 0,
            },
        })
    }

    fn start_all(queue: &mut Queue) -> Vec<usize> {
        std::iter::from_fn(|| queue.start())
            .map(Id::index)
            .collect()
    }

    fn succeed(queue: &mut Queue, task: usize) {
        queue.stop(TaskId::at(task));
        queue.succeed(TaskId::at(task));
    }

    #[test]
    fn the_longest_chain_starts_first() {
        let tasks = [
            task(&[], 1.0, 0),
            task(&[], 5.0, 0),
            None,
            task(&[], 0.1, 0),
            task(&[3], 9.0, 0),
        ];
        let mut queue = Queue::new(
            PerTask::from_iter(tasks),
            Room {
                threads: 2,
                bytes: 1,
                gpus: 1,
            },
        );
        assert_eq!(start_all(&mut queue), [3, 1]);
        succeed(&mut queue, 3);
        assert_eq!(start_all(&mut queue), [4]);
    }

    #[test]
    fn memory_holds_back_large_tasks_but_not_small_ones() {
        let tasks = [task(&[], 3.0, 60), task(&[], 2.0, 60), task(&[], 1.0, 30)];
        let mut queue = Queue::new(
            PerTask::from_iter(tasks),
            Room {
                threads: 8,
                bytes: 100,
                gpus: 1,
            },
        );
        assert_eq!(start_all(&mut queue), [0, 2]);
        succeed(&mut queue, 2);
        assert_eq!(queue.start(), None);
        succeed(&mut queue, 0);
        assert_eq!(start_all(&mut queue), [1]);
    }

    #[test]
    fn small_tasks_pass_a_wide_one_only_while_that_delays_nothing() {
        let mut wide = task(&[0], 9.0, 0);
        wide.iter_mut().for_each(|entry| entry.needs.threads = 2);
        let small = (0..9).map(|_| task(&[], 1.0, 0));
        let tasks = [task(&[], 1.0, 0), wide, task(&[], 3.0, 0)]
            .into_iter()
            .chain(small);
        let room = Room {
            threads: 2,
            bytes: 1,
            gpus: 0,
        };
        let mut queue = Queue::new(PerTask::from_iter(tasks), room);
        assert_eq!(start_all(&mut queue), [0, 2]);
        for (ended, started) in [(0, &[3][..]), (3, &[4]), (4, &[]), (2, &[1])] {
            succeed(&mut queue, ended);
            assert_eq!(start_all(&mut queue), started);
        }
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
        let tasks = (0..1000).map(on_gpu).chain([task(&[], 1.0, 0)]);
        let mut queue = Queue::new(
            PerTask::from_iter(tasks),
            Room {
                threads: 8,
                bytes: 1,
                gpus: 2,
            },
        );
        assert_eq!(start_all(&mut queue), [0, 1, 1000]);
        succeed(&mut queue, 1);
        assert_eq!(start_all(&mut queue), [2]);
    }

    #[test]
    fn a_failure_holds_back_its_children_only() {
        let tasks = [
            task(&[], 2.0, 0),
            task(&[], 1.0, 0),
            task(&[0, 1], 1.0, 0),
            task(&[1], 1.0, 0),
        ];
        let mut queue = Queue::new(
            PerTask::from_iter(tasks),
            Room {
                threads: 2,
                bytes: 1,
                gpus: 1,
            },
        );
        assert_eq!(start_all(&mut queue), [0, 1]);
        queue.stop(TaskId::at(0));
        succeed(&mut queue, 1);
        assert_eq!(start_all(&mut queue), [3]);
    }
}
