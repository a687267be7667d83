//! Keeps count of a round's tasks, estimates the time left, and reports both as events.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use respline_stage::Context;

use super::Outcome;
use super::pace::{Pace, Running, seconds_left};
use crate::monitor::{Event, Monitor};
use crate::plan::{PerStage, Plan, TaskId};
use crate::results::{Expected, Results};

const REPORT_EVERY: Duration = Duration::from_millis(100);
/// In seconds.
const LEAST_ANNOUNCED: f64 = 3.0;

pub struct Progress<'a> {
    results: &'a Results<'a>,
    plan: &'a Plan,
    monitor: &'a Monitor,
    /// `None` if the tasks wait in a cluster's queue, for which there is no estimate.
    threads: Option<usize>,
    total: usize,
    ended: usize,
    expected: Expected<'a>,
    stages: PerStage<Tally>,
    running: HashMap<TaskId, (Instant, Arc<Context>)>,
    last_report: Instant,
}

#[derive(Default)]
struct Tally {
    left: usize,
    ran: usize,
    pace: Pace,
}

impl<'a> Progress<'a> {
    pub fn new(
        results: &'a Results,
        tasks: &[TaskId],
        threads: Option<usize>,
        expected: Expected<'a>,
    ) -> Self {
        let plan = results.plan;
        let mut progress = Self {
            results,
            plan,
            monitor: &results.store.monitor,
            threads,
            total: tasks.len(),
            ended: 0,
            expected,
            stages: plan.stages.map(|_| Tally::default()),
            running: HashMap::new(),
            last_report: Instant::now(),
        };
        for &task in tasks {
            let estimate = progress.estimate(task);
            let tally = &mut progress.stages[plan.tasks[task].stage];
            tally.left += 1;
            tally.pace.is_timed = progress.expected.is_measured(task);
            tally.pace.expected_left += estimate;
        }
        progress.announce(tasks);
        progress
    }

    /// Says nothing of a short run, or of one with a command that has never been timed.
    fn announce(&self, tasks: &[TaskId]) {
        let is_known = tasks
            .iter()
            .all(|&task| self.expected.seconds(task).is_some());
        let seconds = self.threads.map(|threads| self.seconds_left(threads));
        if let Some(seconds) = seconds.filter(|&seconds| is_known && seconds >= LEAST_ANNOUNCED) {
            let of = |is_timed| {
                let paces = self.stages.iter().map(|tally| tally.pace);
                let paces = paces.filter(move |pace| pace.is_timed == is_timed);
                paces.map(|pace| pace.expected_left).sum::<f64>()
            };
            self.monitor.report(Event::Expected {
                tasks: tasks.len(),
                seconds,
                is_guess: of(false) > of(true),
            });
        }
    }

    pub fn start(&mut self, task: TaskId, context: Arc<Context>) {
        self.running.insert(task, (Instant::now(), context));
    }

    pub fn end(&mut self, task: TaskId, outcome: &Outcome) {
        let estimate = self.estimate(task);
        self.running.remove(&task);
        self.ended += 1;
        let tally = &mut self.stages[self.plan.tasks[task].stage];
        tally.left -= 1;
        tally.pace.expected_left -= estimate;
        if *outcome == Outcome::Ran {
            tally.ran += 1;
            tally.pace.expected += estimate;
            tally.pace.measured += self.results.done(task).seconds;
        }
        if let Outcome::Failed(message) = outcome {
            let task = &self.plan.describe(task);
            self.monitor.report(Event::TaskFailed { task, message });
        } else if tally.left == 0 && tally.ran > 0 {
            self.monitor.report(Event::StageEnded {
                ended: self.ended,
                total: self.total,
                stage: &self.plan.stage_of(task).name,
                ran: tally.ran,
                seconds: tally.pace.measured,
            });
        }
    }

    pub fn tick(&mut self) {
        if self.last_report.elapsed() < REPORT_EVERY {
            return;
        }
        self.last_report = Instant::now();
        let oldest = self.running.iter().min_by_key(|(_, (started, _))| *started);
        let oldest = oldest.map(|(&task, _)| self.plan.describe(task));
        self.monitor.report(Event::Tasks {
            ended: self.ended,
            total: self.total,
            seconds_left: self.threads.map(|threads| self.seconds_left(threads)),
            oldest: oldest.as_deref(),
        });
    }

    pub fn finish(&self) {
        self.monitor.report(Event::TasksEnded);
    }

    fn seconds_left(&self, threads: usize) -> f64 {
        let mut paces = self.stages.map(|tally| tally.pace);
        let running = self
            .running
            .iter()
            .map(|(&task, (started, context))| Running {
                stage: self.plan.tasks[task].stage,
                expected: self.estimate(task),
                elapsed: started.elapsed().as_secs_f64(),
                share: context.progress(),
            });
        seconds_left(&mut paces, &Vec::from_iter(running), threads)
    }

    fn estimate(&self, task: TaskId) -> f64 {
        let own = || self.plan.tasks[task].parameters.cost().seconds;
        self.expected.seconds(task).unwrap_or_else(own)
    }
}
