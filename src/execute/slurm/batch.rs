//! Which tasks go to the cluster, and how they are put into jobs. It does no I/O.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

use respline_stage::Cost;

use crate::load::Resources;
use crate::plan::{Plan, TaskId};

/// A job should have this much to do, as Slurm takes about a second to start one.
const JOB_SECONDS: f64 = 10.0;
/// Tasks with time limits share a job only up to this sum, so that batching never asks for more
/// than a partition allows.
const SHARED_TIME: Duration = Duration::from_secs(1800);
/// Smaller estimates of memory are left to the site's default, as some clusters refuse `--mem`.
const MODEST_BYTES: u64 = 1 << 30;

/// Those of `tasks` that are worth a job. What a command costs is unknown, so it always is. A
/// download never is, as a node may have no network.
pub fn worth_a_job(plan: &Plan, tasks: &[TaskId]) -> Vec<TaskId> {
    let cost = |task: TaskId| plan.tasks[task].parameters.cost();
    let mut chosen = Vec::new();
    for stage in tasks.chunk_by(|&a, &b| plan.tasks[a].stage == plan.tasks[b].stage) {
        let spec = plan.spec_of(stage[0]);
        if spec.kind.is_download() {
            continue;
        }
        let is_busy = stage.iter().map(|&task| cost(task).seconds).sum::<f64>() > 1.0;
        chosen.extend(stage.iter().filter(|&&task| {
            let needs = Needs::of(spec.resources, cost(task));
            let is_special = needs != Needs::PLAIN || plan.gpus(task) > 0;
            let is_slow = is_busy && cost(task).seconds > Cost::SMALL.seconds;
            spec.command.is_some() || is_special || is_slow
        }));
    }
    chosen
}

/// What a task asks of Slurm. The tasks of an array all ask the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs {
    pub threads: usize,
    pub bytes: Option<u64>,
    pub time: Option<Duration>,
    pub gpus: usize,
    pub grace: Option<Duration>,
}

impl Needs {
    pub const PLAIN: Self = Self {
        threads: 1,
        bytes: None,
        time: None,
        gpus: 0,
        grace: None,
    };

    pub fn of(resources: Resources, cost: Cost) -> Self {
        // Whole gibibytes keep the kinds of arrays few, and a quarter more covers a low estimate.
        let rounded = cost
            .bytes
            .div_ceil(MODEST_BYTES)
            .saturating_mul(MODEST_BYTES / 4 * 5);
        let estimate = (cost.bytes > MODEST_BYTES).then_some(rounded);
        Self {
            threads: resources.threads(),
            bytes: resources.memory.or(estimate),
            time: resources.time,
            gpus: resources.gpus,
            grace: resources.grace,
        }
    }
}

/// Shares out tasks, given by their needs and their seconds if known, among jobs of about equal
/// length. It makes no more than `jobs` for each kind of needs, unless time limits call for more.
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
        let plain = Needs::PLAIN;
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
    fn needs_keep_tasks_apart() {
        let needs = Needs {
            threads: 4,
            bytes: Some(3 << 30),
            time: Some(Duration::from_secs(900)),
            gpus: 1,
            grace: None,
        };
        assert_eq!(
            sizes(
                [vec![(needs, None); 5], vec![(Needs::PLAIN, None); 5]].concat(),
                1
            ),
            [5, 2, 2, 1]
        );
    }
}
