//! Corrects the expected times of tasks by those of the ones that have run.

/// The expected seconds of a stage that must have run for it to count fully in `machine_factor`.
const TELLING_SECONDS: f64 = 10.0;
/// A stage's first tasks must take about this many seconds to outweigh what was assumed of it.
const ASSUMED_SECONDS: f64 = 0.1;

/// How one stage's times compare with those that were expected. All are in seconds.
#[derive(Default)]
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

impl Pace {
    /// What to multiply the stage's expected times by.
    pub fn factor(&self, machine_factor: f64) -> f64 {
        let assumed = if self.is_timed { machine_factor } else { 1.0 };
        (self.measured + ASSUMED_SECONDS * assumed) / (self.expected + ASSUMED_SECONDS)
    }
}

/// How much longer this machine takes than the one that wrote the lock file.
///
/// One stage may suit a CPU twice as well as the rest do, and a run can spend minutes on it. So
/// each stage has at most one vote in this geometric mean, and one more vote is for no difference.
pub fn machine_factor<'a>(paces: impl Iterator<Item = &'a Pace>) -> f64 {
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
