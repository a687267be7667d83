//! Which tasks go to the cluster, and how they are put into jobs. It does no I/O.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

use respline_stage::Cost;

use crate::plan::Plan;

/// A job should have this much to do, as Slurm takes about a second to start one.
const JOB_SECONDS: f64 = 10.0;
/// Tasks with time limits share a job only up to this sum, so that batching never asks for more than a partition allows.
const SHARED_TIME: Duration = Duration::from_secs(1800);
/// Smaller estimates of memory are left to the site's default, as some clusters refuse `--mem`.
const MODEST_BYTES: u64 = 1 << 30;

/// Whether each of the `missing` tasks is worth a job. What a command costs is unknown, so it always is.
pub fn shipped(plan: &Plan, missing: &[usize]) -> Vec<bool> {
    let mut shipped = vec![false; plan.tasks.len()];
    for tasks in missing.chunk_by(|&a, &b| plan.tasks[a].stage == plan.tasks[b].stage) {
        let (spec, cost) = (plan.spec(plan.tasks[tasks[0]].stage), |task: usize| {
            plan.tasks[task].parameters.cost()
        });
        let busy = tasks.iter().map(|&task| cost(task).seconds).sum::<f64>() > 1.0;
        for &task in tasks {
            let Needs {
                threads,
                bytes,
                time,
                gpus,
            } = Needs::of(plan, task, cost(task));
            let special = spec.command.is_some()
                || threads > 1
                || bytes.is_some()
                || time.is_some()
                || gpus > 0;
            shipped[task] = special || (busy && cost(task).seconds > Cost::SMALL.seconds);
        }
    }
    shipped
}

/// What a task asks of Slurm. The tasks of an array all ask the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs {
    threads: usize,
    bytes: Option<u64>,
    time: Option<Duration>,
    gpus: usize,
}

impl Needs {
    pub fn of(plan: &Plan, task: usize, cost: Cost) -> Self {
        let resources = &plan.spec(plan.tasks[task].stage).resources;
        let estimate = (cost.bytes > MODEST_BYTES).then(|| {
            cost.bytes
                .div_ceil(MODEST_BYTES)
                .saturating_mul(MODEST_BYTES / 4 * 5)
        });
        Self {
            threads: resources.threads,
            bytes: resources.memory.or(estimate),
            time: resources.time,
            gpus: plan.gpus(task),
        }
    }

    /// For jobs of up to this many tasks.
    pub fn flags(self, tasks: usize) -> Vec<String> {
        let flags = [
            Some(format!("--cpus-per-task={}", self.threads)),
            self.bytes
                .map(|bytes| format!("--mem={}M", bytes.div_ceil(1 << 20))),
            // The worker holds each task to its own limit, and needs a minute for itself.
            self.time.map(|time| {
                format!(
                    "--time={}",
                    (time.as_secs_f64() * tasks as f64 / 60.0).ceil() + 1.0
                )
            }),
            (self.gpus > 0).then(|| format!("--gpus={}", self.gpus)),
        ];
        flags.into_iter().flatten().collect()
    }
}

/// Shares out tasks, given by their needs and their seconds if known, among jobs of about equal length. It makes no
/// more than `jobs` for each kind of needs, unless time limits call for more.
pub fn batches(
    tasks: impl Iterator<Item = (Needs, Option<f64>)>,
    jobs: usize,
) -> Vec<(Needs, Vec<usize>)> {
    let mut kinds = BTreeMap::<Needs, Vec<(usize, f64)>>::new();
    for (index, (needs, seconds)) in tasks.enumerate() {
        kinds
            .entry(needs)
            .or_default()
            .push((index, seconds.unwrap_or(JOB_SECONDS)));
    }
    let mut all = Vec::new();
    for (needs, mut tasks) in kinds {
        let most = needs.time.map_or(usize::MAX, |time| {
            (SHARED_TIME.div_duration_f64(time) as usize).max(1)
        });
        let worthwhile =
            (tasks.iter().map(|task| task.1).sum::<f64>() / JOB_SECONDS).ceil() as usize;
        let count = worthwhile
            .min(jobs)
            .max(tasks.len().div_ceil(most))
            .min(tasks.len());
        let mut batches = vec![Vec::new(); count];
        let mut shortest: BinaryHeap<_> = (0..count).map(|batch| Reverse((0, batch))).collect();
        tasks.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (index, seconds) in tasks {
            let Reverse((load, batch)) = shortest.pop().expect("there is room for every task");
            batches[batch].push(index);
            if batches[batch].len() < most {
                shortest.push(Reverse(((f64::from_bits(load) + seconds).to_bits(), batch)));
            }
        }
        all.extend(batches.into_iter().map(|batch| (needs, batch)));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(tasks: Vec<(Needs, Option<f64>)>, jobs: usize) -> Vec<usize> {
        let (count, batches) = (tasks.len(), batches(tasks.into_iter(), jobs));
        let mut all: Vec<usize> = batches
            .iter()
            .flat_map(|(_, batch)| batch.clone())
            .collect();
        all.sort();
        assert_eq!(all, Vec::from_iter(0..count));
        batches.iter().map(|(_, batch)| batch.len()).collect()
    }

    #[test]
    fn short_tasks_share_jobs_and_long_or_unknown_ones_spread() {
        let plain = Needs::default();
        assert_eq!(sizes(vec![(plain, Some(0.125)); 160], 64), [80, 80]);
        assert_eq!(
            sizes(
                [vec![(plain, Some(1.0)); 6], vec![(plain, Some(100.0))]].concat(),
                2
            ),
            [1, 6]
        );
        assert_eq!(sizes(vec![(plain, None); 3], 64), [1, 1, 1]);
        assert_eq!(sizes(vec![(plain, None); 10_000], 4), [2500; 4]);
    }

    #[test]
    fn needs_keep_tasks_apart_and_become_flags() {
        let needs = Needs {
            threads: 4,
            bytes: Some(3 << 30),
            time: Some(Duration::from_secs(900)),
            gpus: 1,
        };
        assert_eq!(
            sizes(
                [vec![(needs, None); 5], vec![(Needs::default(), None); 5]].concat(),
                1
            ),
            [5, 2, 2, 1]
        );
        assert_eq!(
            needs.flags(2),
            ["--cpus-per-task=4", "--mem=3072M", "--time=31", "--gpus=1"]
        );
    }
}
