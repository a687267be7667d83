//! Leaps against plain steps, from the same weights.

use pulp::Arch;
use respline_data::{Activation, Init, Points, Random};
use respline_stage::{Count, Positive};
use respline_table::Status;

use super::problem::{architecture, draw};
use super::{descent, gap};
use crate::descent::{Descent, Outcome};
use crate::network::{Model, Network};
use crate::optimizer::Optimizer;
use crate::setup::Backend;
use crate::stop::Reach;
use crate::trace::Trace;

const SMOOTH: [Activation; 4] = [
    Activation::Tanh,
    Activation::Gelu,
    Activation::Sigmoid,
    Activation::Elu,
];
const TARGETS: [fn(f64) -> f64; 4] = [
    |x| libm::sin(std::f64::consts::PI * x),
    |x| 25.0 * x * x,
    |x| f64::from(x.abs() < 0.3),
    |x| (16.0 * x * x - 12.0) * x * x + 1.0,
];

pub struct Case {
    x: Points,
    y: Vec<f64>,
    grid: Points,
    pub start: Network,
}

impl Case {
    pub fn new(seed: u64, width: usize) -> Self {
        let mut random = Random::new(seed, 0);
        let x = Vec::from_iter((0..10).map(|i| (f64::from(i) + 0.6 * random.unit()) / 4.8 - 1.0));
        let model = [Model::Asi, Model::Asi, Model::Shallow][seed as usize % 3];
        let start = draw(&architecture(model, vec![width]), Init::default(), seed);
        let target = TARGETS[seed as usize / 4 % 4];
        let grid = (0..=200).map(|i| f64::from(i) / 100.0 - 1.0);
        Self {
            y: x.iter().copied().map(target).collect(),
            x: Points::new(1, x),
            grid: Points::new(1, grid.collect()),
            start: start.with(SMOOTH[seed as usize % 4]),
        }
    }

    pub fn descent(&self, backend: Backend, steps: u64, rate: f64) -> Descent<'_> {
        let mut descent = descent(&self.x, &self.y, rate, steps);
        descent.setup.backend = backend;
        descent.setup.grid = &self.grid;
        descent
    }

    /// The plain run, and the one by leaps.
    fn both(&self, steps: u64, rate: f64, adjust: impl Fn(&mut Descent)) -> [Outcome; 2] {
        let on_grid = |network: &Network| Ok(network.at(&self.grid));
        [Backend::Dense, Backend::Leap].map(|backend| {
            let mut descent = self.descent(backend, steps, rate);
            descent.measure = Some(&on_grid);
            adjust(&mut descent);
            descent.from(&self.start)
        })
    }

    pub fn gap(&self, [plain, leaps]: &[Outcome; 2]) -> f64 {
        gap(&plain.network.at(&self.grid), &leaps.network.at(&self.grid))
    }

    /// The rate at which descent from the start turns unstable: M/λ, for K's largest eigenvalue.
    pub fn critical_rate(&self) -> f64 {
        let x = self.x.on_line().unwrap();
        // A step at the rate 1 on one point with a residual of a half subtracts J's row there.
        let row = |&x: &f64| {
            let x = Points::new(1, vec![x]);
            let y = [self.start.at(&x)[0] - 0.5];
            let after = descent(&x, &y, 1.0, 1).from(&self.start).network;
            let pairs = self.start.parameters().zip(after.parameters());
            Vec::from_iter(pairs.map(|(before, after)| before - after))
        };
        let rows = Vec::from_iter(x.iter().map(row));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let backend = Vec::from_iter(
            rows.iter()
                .map(|a| Vec::from_iter(rows.iter().map(|b| dot(a, b)))),
        );
        let mut vector = Vec::from_iter(x.iter().map(|x| 2.0 + x));
        let mut largest = 0.0;
        for _ in 0..200 {
            vector = backend.iter().map(|row| dot(row, &vector)).collect();
            largest = dot(&vector, &vector).sqrt();
            vector.iter_mut().for_each(|entry| *entry /= largest);
        }
        x.len() as f64 / largest
    }
}

#[test]
fn leaps_end_within_1e_5_of_plain_descent() {
    for seed in 0..32 {
        let width = if seed < 16 { 100 } else { 1000 };
        let case = Case::new(seed, width);
        let outcomes = case.both(6_000_000 / width as u64, 0.5 * case.critical_rate(), |_| {});
        assert_eq!(outcomes[1].steps, outcomes[0].steps);
        assert!(
            case.gap(&outcomes) < 1e-5,
            "seed {seed}: {}",
            case.gap(&outcomes)
        );
    }
}

/// The run lingers on a plateau of the loss, and leaving it magnifies any error.
#[test]
fn they_do_on_a_target_that_moves_the_weights_far() {
    let case = Case::new(13, 1000);
    let outcomes = case.both(100_000, 0.5 * case.critical_rate(), |_| {});
    assert!(case.gap(&outcomes) < 1e-5, "{}", case.gap(&outcomes));
}

#[test]
fn near_the_limit_of_stability_they_do_too_and_past_it_they_diverge_at_the_same_step() {
    for seed in 0..16 {
        let case = Case::new(seed, 300);
        for share in [0.9, 0.97, 0.995, 3.0] {
            let outcomes = case.both(8000, share * case.critical_rate(), |_| {});
            let [plain, leaps] = &outcomes;
            assert_eq!(
                (plain.status, plain.steps),
                (leaps.status, leaps.steps),
                "seed {seed}, {share}"
            );
            if plain.status != Status::Diverged && share < 1.0 {
                assert!(
                    case.gap(&outcomes) < 1e-5,
                    "seed {seed}, {share}: {}",
                    case.gap(&outcomes)
                );
            }
        }
    }
}

#[test]
fn stop_rules_and_traces_see_the_steps_that_they_ask_for() {
    let case = Case::new(0, 500);
    let rate = 0.5 * case.critical_rate();
    let target = case
        .descent(Backend::Dense, 30_000, rate)
        .from(&case.start)
        .loss;
    let [plain, leaps] = case.both(100_000, rate, |descent| {
        descent.stop.loss = Some(Positive(target));
        let trace = Trace {
            every: None,
            log: Some(Count(12)),
            predictions: true,
        };
        descent.traced = trace.steps(100_000);
    });
    assert_eq!([plain.status, leaps.status], [Status::Converged; 2]);
    assert!(plain.steps > 1000 && plain.steps.abs_diff(leaps.steps) <= 1 + plain.steps / 1000);
    assert_eq!(plain.moments.len(), leaps.moments.len());
    for (plain, leaps) in plain.moments.iter().zip(&leaps.moments).rev().skip(1) {
        assert!(plain.step == leaps.step && gap(&plain.values, &leaps.values) < 1e-5);
    }
    let [plain, leaps] = case.both(1_000_000, rate, |descent| {
        descent.stop.min_delta = Some(Positive(1e-5))
    });
    assert_eq!((plain.status, plain.steps), (Status::Stalled, leaps.steps));
}

#[test]
fn a_billion_steps_take_few_leaps_and_give_the_same_bits_on_any_instruction_set() {
    let case = Case::new(0, 2000);
    let rate = 0.5 * case.critical_rate();
    let setup = case.descent(Backend::Leap, 0, rate).setup;
    let mut stepper = super::kernel("smooth-leap")
        .start(&case.start, setup)
        .unwrap();
    let (mut left, mut leaps, mut plain_steps) = (1_000_000_000, 0, 0);
    while left > 0 {
        let reach = Reach {
            steps: left,
            loss: 0.0,
        };
        if let Some(length) = stepper.leap(rate, reach) {
            left -= length;
            leaps += 1;
        } else {
            stepper.step(None, rate).unwrap();
            left -= 1;
            plain_steps += 1;
        }
        assert!(
            leaps < 5000 && plain_steps < 50_000,
            "{left} steps are left after {leaps} leaps and {plain_steps} plain steps"
        );
    }

    let case = Case::new(1, 100);
    let [widest, scalar] = [Arch::new(), Arch::Scalar].map(|arch| {
        let mut descent = case.descent(Backend::Leap, 3000, 0.001);
        descent.setup.tolerance = 1e-4;
        descent.setup.arch = arch;
        descent.from(&case.start).network
    });
    assert!(widest == scalar);
}

#[test]
fn with_momentum_they_do_too_up_to_its_own_limit() {
    let mut with_leaps = 0;
    for seed in 0..16 {
        let case = Case::new(seed, 100);
        for (beta, share) in [(0.9, 0.2), (0.5, 0.5), (0.9, 1.85)] {
            let with_momentum = |descent: &mut Descent| {
                descent.setup.rule.optimizer = Optimizer::Momentum;
                descent.setup.rule.momentum = beta;
            };
            let rate = share * case.critical_rate();
            let outcomes = case.both(30_000, rate, with_momentum);
            let gap = case.gap(&outcomes);
            assert!(gap < 1e-5, "seed {seed}, {beta}, {share}: {gap}");
            with_leaps += usize::from(gap > 1e-12);
        }
    }
    assert!(with_leaps > 24, "only {with_leaps} of 48 runs leapt");
}
