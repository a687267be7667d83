//! Progress on stderr: a bar on a terminal, and plain lines elsewhere.

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use respline_stage::Context;

use super::Outcome;
use crate::cli::say;
use crate::plan::Plan;
use crate::problem::printable;

const LINE_EVERY: Duration = Duration::from_secs(10);

pub struct Progress<'a> {
    plan: &'a Plan,
    /// `None` if the tasks wait in a cluster's queue, for which there is no estimate.
    threads: Option<usize>,
    total: usize,
    bar: Option<ProgressBar>,
    state: Mutex<State>,
}

struct State {
    ended: usize,
    stages: Vec<Tally>,
    running: HashMap<usize, (Instant, Arc<Context>)>,
    last_line: Instant,
    /// A warning is shown once for each stage. Every task's record keeps its own.
    warned: HashSet<(usize, String)>,
}

#[derive(Clone, Default)]
struct Tally {
    left: usize,
    ran: usize,
    /// The estimated seconds of the tasks that have not ended.
    estimate_left: f64,
    /// The estimated and the measured seconds of those that ran.
    estimate_ran: f64,
    measured: f64,
}

impl<'a> Progress<'a> {
    pub fn new(plan: &'a Plan, tasks: &[usize], threads: Option<usize>) -> Self {
        let mut stages = vec![Tally::default(); plan.stages.len()];
        for task in tasks.iter().map(|&task| &plan.tasks[task]) {
            stages[task.stage].left += 1;
            stages[task.stage].estimate_left += task.parameters.cost().seconds;
        }
        let style = ProgressStyle::with_template("[{bar:24}] {pos}/{len} {wide_msg}")
            .expect("the template is valid")
            .progress_chars("=> ");
        let bar = std::io::stderr()
            .is_terminal()
            .then(|| ProgressBar::new(tasks.len() as u64).with_style(style))
            .filter(|bar| !bar.is_hidden());
        let state = State {
            ended: 0,
            stages,
            running: HashMap::new(),
            last_line: Instant::now(),
            warned: HashSet::new(),
        };
        Self {
            plan,
            threads,
            total: tasks.len(),
            bar,
            state: Mutex::new(state),
        }
    }

    pub fn start(&self, task: usize, context: Arc<Context>) {
        self.lock().running.insert(task, (Instant::now(), context));
    }

    pub fn warn(&self, task: usize, warning: &str) {
        if self
            .lock()
            .warned
            .insert((self.plan.tasks[task].stage, warning.to_owned()))
        {
            self.print(&format!(
                "warning: {}: {}",
                self.plan.describe(task),
                printable(warning)
            ));
        }
    }

    pub fn end(&self, task: usize, outcome: &Outcome, seconds: f64) {
        let mut state = self.lock();
        let estimate = self.estimate(task);
        state.running.remove(&task);
        state.ended += 1;
        let ended = state.ended;
        let tally = &mut state.stages[self.plan.tasks[task].stage];
        tally.left -= 1;
        tally.estimate_left -= estimate;
        if let Outcome::Ran = outcome {
            tally.ran += 1;
            tally.estimate_ran += estimate;
            tally.measured += seconds;
        }
        if let Outcome::Failed(message) = outcome {
            let lines: Vec<_> = message.lines().map(printable).collect();
            self.print(&format!(
                "error: {} failed: {}",
                self.plan.describe(task),
                lines.join("\n  ")
            ));
        } else if self.bar.is_none() && tally.left == 0 && tally.ran > 0 {
            let name = &self.plan.stage_of(task).name;
            self.print(&format!(
                "[{ended}/{}] {name}: ran {} in {}",
                self.total,
                tally.ran,
                duration(tally.measured)
            ));
        }
    }

    pub fn tick(&self) {
        let mut state = self.lock();
        if self.bar.is_none() && state.last_line.elapsed() < LINE_EVERY {
            return;
        }
        state.last_line = Instant::now();
        let oldest = state
            .running
            .iter()
            .min_by_key(|(_, (started, _))| *started);
        let doing = oldest.map_or(String::new(), |(&task, _)| {
            format!("; running {}", self.plan.describe(task))
        });
        let message = match self.threads {
            Some(threads) => format!(
                "about {} left{doing}",
                duration(self.seconds_left(&state, threads).ceil())
            ),
            None => format!("waiting for Slurm{doing}"),
        };
        match &self.bar {
            Some(bar) => {
                bar.set_position(state.ended as u64);
                bar.set_message(message);
            }
            None => self.print(&format!("[{}/{}] {message}", state.ended, self.total)),
        }
    }

    pub fn finish(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }

    /// Each stage's estimates are scaled by how wrong they have been so far. A running task is judged by its own progress.
    fn seconds_left(&self, state: &State, threads: usize) -> f64 {
        let scale = |tally: &Tally| (tally.measured + 0.1) / (tally.estimate_ran + 0.1);
        let mut total: f64 = state
            .stages
            .iter()
            .map(|tally| tally.estimate_left * scale(tally))
            .sum();
        let mut longest = 0.0_f64;
        for (&task, (started, context)) in &state.running {
            let whole = self.estimate(task) * scale(&state.stages[self.plan.tasks[task].stage]);
            let (elapsed, share) = (started.elapsed().as_secs_f64(), context.progress());
            let left = if share > 0.0 && elapsed > 1.0 {
                elapsed * (1.0 - share) / share
            } else {
                (whole - elapsed).max(0.0)
            };
            total += left - whole;
            longest = longest.max(left);
        }
        (total / threads as f64).max(longest)
    }

    fn estimate(&self, task: usize) -> f64 {
        self.plan.tasks[task].parameters.cost().seconds
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no stage runs under this lock")
    }

    pub fn print(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.println(line),
            None => say(line),
        }
    }
}

pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        0..10 if seconds.fract() != 0.0 => format!("{seconds:.2} s"),
        0..60 => format!("{whole} s"),
        60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}
