//! Leaps of (leaky) ReLU networks against the grouped backend, from the same weights.

use respline_data::Activation::{LeakyRelu, Relu};
use respline_stage::Positive;
use respline_table::Status;

use super::leaps::Case;
use crate::descent::{Descent, Outcome};
use crate::schedule::Schedule;
use crate::setup::Backend;
use crate::stop::Reach;

fn case(seed: u64, width: usize) -> Case {
    let mut case = Case::new(seed, width);
    case.start.form.activation = [Relu, Relu, LeakyRelu, Relu][seed as usize % 4];
    case
}

fn both(case: &Case, steps: u64, share: f64, adjust: impl Fn(&mut Descent)) -> [Outcome; 2] {
    let rate = share * case.critical_rate();
    [Backend::Grouped, Backend::Leap].map(|backend| {
        let mut descent = case.descent(backend, steps, rate);
        adjust(&mut descent);
        descent.from(&case.start)
    })
}

#[test]
fn they_end_within_1e_3_of_plain_descent() {
    let mut with_leaps = 0;
    for seed in 0..32 {
        let case = case(seed, if seed < 16 { 300 } else { 20_000 });
        let outcomes = both(&case, 300_000, 0.5, |_| {});
        assert_eq!(outcomes[0].steps, outcomes[1].steps);
        let gap = case.gap(&outcomes);
        assert!(gap < 1e-3, "seed {seed}: {gap}");
        with_leaps += usize::from(gap > 1e-12);
    }
    assert!(with_leaps > 24, "only {with_leaps} runs leapt");
}

#[test]
fn they_stop_at_the_loss_and_follow_a_schedule() {
    let case = case(0, 3000);
    let [plain, leaps] = both(&case, 100_000_000, 0.5, |descent| {
        descent.stop.loss = Some(Positive(1e-8));
    });
    assert_eq!([plain.status, leaps.status], [Status::Converged; 2]);
    assert!(plain.steps.abs_diff(leaps.steps) < plain.steps / 200);

    for schedule in [Schedule::Plateau, Schedule::Cosine] {
        let outcomes = both(&case, 150_000, 0.5, |descent| {
            descent.pace.schedule = schedule;
            descent.pace.every = 100;
        });
        let gap = case.gap(&outcomes);
        assert!((1e-12..2e-4).contains(&gap), "{schedule:?}: {gap}");
    }
}

#[test]
fn an_unstable_run_diverges_at_the_same_step() {
    let [plain, leaps] = both(&case(0, 20_000), 100_000, 1.5, |_| {});
    assert_eq!((leaps.status, leaps.steps), (Status::Diverged, plain.steps));
}

/// The calls that a stepper needs for so many `steps`, or `most`, and the loss that it ends with.
fn calls_for(case: &Case, mut steps: u64, most: usize) -> (usize, f64) {
    let rate = 0.5 * case.critical_rate();
    let setup = case.descent(Backend::Leap, 0, rate).setup;
    let mut stepper = super::kernel("kinked-leap")
        .start(&case.start, setup)
        .unwrap();
    let mut calls = 0;
    while steps > 0 && calls < most {
        let reach = Reach { steps, loss: 0.0 };
        steps -= stepper.leap(rate, reach).unwrap_or_else(|| {
            stepper.step(None, rate).unwrap();
            1
        });
        calls += 1;
    }
    (calls, stepper.loss().unwrap())
}

#[test]
fn a_billion_steps_of_a_wide_network_take_few_leaps() {
    let (calls, loss) = calls_for(&case(0, 100_000), 1_000_000_000, 5000);
    assert!(calls < 5000 && loss < 1e-20, "{calls} calls, loss {loss:e}");
}

/// Such networks end with kinks that plain steps carry across a point and back for ever.
#[test]
fn networks_that_cannot_fit_their_points_leap_to_the_loss_of_plain_descent() {
    const STEPS: u64 = 1_000_000;
    let (mut stuck, mut quick) = (0, 0);
    for seed in 0..16 {
        let case = case(seed, 60);
        let [plain, _] = both(&case, STEPS, 0.5, |_| {});
        if plain.loss > 1e-6 {
            let (calls, loss) = calls_for(&case, STEPS, STEPS as usize);
            assert!((loss / plain.loss - 1.0).abs() < 1e-9, "seed {seed}");
            stuck += 1;
            quick += usize::from(calls < STEPS as usize / 10);
        }
    }
    // Not all are quick: where a mode swings, the steps are still plain ones.
    assert!(stuck > 4 && 3 * quick > stuck, "{quick} of {stuck}");
}
