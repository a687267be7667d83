//! Corrects the expected times of tasks by those of the ones that have run, or are running.

use crate::plan::{PerStage, StageId};

/// A share of the work that is done says little in a task's first seconds, or while it is tiny.
const LEAST_TELLING_SECONDS: f64 = 1.0;
const LEAST_TELLING_SHARE: f64 = 1e-4;
/// The expected seconds of a stage that must have run for it to count fully in `machine_factor`.
const TELLING_SECONDS: f64 = 10.0;
/// A stage's first tasks must take about this many seconds to outweigh what was assumed of it.
const ASSUMED_SECONDS: f64 = 0.1;

/// How one stage's times compare with those that were expected. All are in seconds.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// Whether the expected times were measured, for the lock file, and so differ from ours mostly
    /// by the speed of the machine.
    pub is_timed: bool,
    /// Of the tasks that have not ended.
    pub expected_left: f64,
    /// Of the tasks that ran.
    pub expected: f64,
    pub measured: f64,
}

/// A task that has started and not ended.
pub struct Running {
    pub stage: StageId,
    pub expected: f64,
    pub elapsed: f64,
    /// Of its work, as it has reported.
    pub share: f64,
}

/// The time until all tasks have ended. What a running task shows of its own length counts for the
/// tasks that wait in its stage, as if it had ended.
pub fn seconds_left(paces: &mut PerStage<Pace>, running: &[Running], threads: usize) -> f64 {
    let machine = machine_factor(paces.iter());
    let factors = paces.map(|pace| pace.factor(machine));
    let (mut total, mut longest) = (0.0, 0.0_f64);
    for task in running {
        let assumed = task.expected * factors[task.stage];
        let shown = task.whole(assumed);
        let pace = &mut paces[task.stage];
        pace.expected_left -= task.expected;
        if let Some(whole) = shown {
            pace.expected += task.expected;
            pace.measured += whole;
        }
        let left = shown.unwrap_or(assumed) - task.elapsed;
        total += left;
        longest = longest.max(left);
    }
    let waiting = |pace: &Pace| pace.expected_left * pace.factor(machine);
    total += paces.iter().map(waiting).sum::<f64>();
    (total / threads as f64).max(longest)
}

impl Running {
    /// How long it takes in all, if it gives a reason to doubt what was `assumed`. One that is
    /// overdue and reports nothing is taken to need as long again as it is late.
    fn whole(&self, assumed: f64) -> Option<f64> {
        if self.share > LEAST_TELLING_SHARE && self.elapsed > LEAST_TELLING_SECONDS {
            return Some(self.elapsed / self.share);
        }
        let late = self.elapsed - assumed;
        (late > 0.0).then_some(self.elapsed + late)
    }
}

impl Pace {
    /// What to multiply the stage's expected times by.
    fn factor(&self, machine_factor: f64) -> f64 {
        let assumed = if self.is_timed { machine_factor } else { 1.0 };
        (self.measured + ASSUMED_SECONDS * assumed) / (self.expected + ASSUMED_SECONDS)
    }
}

/// How much longer this machine takes than the one that wrote the lock file.
///
/// One stage may suit a CPU twice as well as the rest do, and a run can spend minutes on it. So
/// each stage has at most one vote in this geometric mean, and one more vote is for no difference.
fn machine_factor<'a>(paces: impl Iterator<Item = &'a Pace>) -> f64 {
    let mut votes = 1.0;
    let mut sum = 0.0;
    for pace in paces.filter(|pace| pace.is_timed) {
        let vote = (pace.expected / TELLING_SECONDS).min(1.0);
        votes += vote;
        sum += vote * pace.factor(1.0).ln();
    }
    (sum / votes).exp()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Id;

    fn timed(expected: f64, measured: f64) -> Pace {
        Pace {
            is_timed: true,
            expected_left: 0.0,
            expected,
            measured,
        }
    }

    fn is_near(found: f64, wanted: f64) -> bool {
        (found / wanted - 1.0).abs() < 0.01
    }

    #[test]
    fn one_fast_stage_corrects_itself_fully_and_the_others_by_half() {
        let paces = [timed(400.0, 100.0), timed(0.0, 0.0)];
        let machine = machine_factor(paces.iter());
        assert!(is_near(paces[0].factor(machine), 0.25));
        assert!(is_near(paces[1].factor(machine), 0.5));
    }

    /// For a stage of three tasks that were guessed to take 100 s each, while the first runs.
    fn left_after(elapsed: f64, share: f64) -> f64 {
        let pace = Pace {
            expected_left: 300.0,
            ..Pace::default()
        };
        let first = Running {
            stage: StageId::at(0),
            expected: 100.0,
            elapsed,
            share,
        };
        seconds_left(&mut PerStage::from_iter([pace]), &[first], 1)
    }

    #[test]
    fn a_running_tasks_progress_corrects_those_that_wait() {
        assert!(is_near(left_after(5.0, 0.0), 295.0));
        assert!(is_near(left_after(5.0, 0.5), 25.0));
        assert!(is_near(left_after(5.0, 0.01), 1495.0));
    }

    #[test]
    fn the_time_left_does_not_stand_still_while_a_task_is_overdue() {
        assert!(is_near(left_after(100.0, 0.0), 200.0));
        assert!(is_near(left_after(150.0, 0.0), 450.0));
    }

    #[test]
    fn many_stages_that_agree_give_the_machines_speed() {
        let paces = Vec::from_iter((0..200).map(|_| timed(50.0, 150.0)));
        assert!(is_near(machine_factor(paces.iter()), 3.0));
    }

    #[test]
    fn a_stages_own_estimate_says_nothing_of_the_machine() {
        let guessed = Pace {
            is_timed: false,
            ..timed(100.0, 900.0)
        };
        assert_eq!(machine_factor([&guessed].into_iter()), 1.0);
        assert_eq!(Pace::default().factor(3.0), 1.0);
    }
}
