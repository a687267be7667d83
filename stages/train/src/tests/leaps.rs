//! Leaps against plain steps, from the same weights.

use pulp::Arch;
use respline_stage::{Context, Count, Positive};
use respline_status::Status;
use respline_univariate::{Activation, Init, Prior, Source};

use super::{descent, gap, parameters};
use crate::backend::{Backend, Kernel, Leap, Reach};
use crate::descent::{Descent, Outcome};
use crate::draw::{Architecture, InnerScale, Model};
use crate::loss::Loss;
use crate::network::Network;
use crate::predict::predict;
use crate::stage::DEFAULT_TOLERANCE;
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

struct Case {
    x: Vec<f64>,
    y: Vec<f64>,
    grid: Vec<f64>,
    activation: Activation,
    start: Network,
}

impl Case {
    fn new(seed: u64, width: usize) -> Self {
        let mut random = Source::new(seed, 0);
        let x = Vec::from_iter((0..10).map(|i| (f64::from(i) + 0.6 * random.unit()) / 4.8 - 1.0));
        let architecture = Architecture {
            model: if seed % 3 == 2 {
                Model::Shallow
            } else {
                Model::Asi
            },
            width,
            layers: 2,
            inner_scale: InnerScale::Unscaled,
        };
        Self {
            y: x.iter()
                .copied()
                .map(TARGETS[seed as usize / 4 % 4])
                .collect(),
            x,
            grid: (0..=200).map(|i| f64::from(i) / 100.0 - 1.0).collect(),
            activation: SMOOTH[seed as usize % 4],
            start: architecture.draw(&Prior::Independent(Init::default()), Init::default(), seed),
        }
    }

    fn descent(&self, kernel: Kernel, steps: u64) -> Descent<'_> {
        let mut descent = descent(&self.x, &self.y, steps);
        descent.kernel = kernel;
        descent.setup.activation = self.activation;
        descent.grid = &self.grid;
        descent
    }

    /// The plain run, and the one by leaps.
    fn both(&self, steps: u64, rate: f64, adjust: impl Fn(&mut Descent)) -> [Outcome; 2] {
        [Kernel::Dense, Kernel::Leap(DEFAULT_TOLERANCE)].map(|kernel| {
            let mut descent = self.descent(kernel, steps);
            adjust(&mut descent);
            descent.from(&self.start, rate)
        })
    }

    fn gap(&self, outcomes: &[Outcome; 2]) -> f64 {
        let on_grid = |outcome: &Outcome| {
            predict(
                &outcome.network,
                self.activation,
                &self.grid,
                &Context::default(),
            )
            .unwrap()
        };
        gap(&on_grid(&outcomes[0]), &on_grid(&outcomes[1]))
    }

    /// The rate at which descent from the start turns unstable: M/λ, for K's largest eigenvalue.
    fn critical_rate(&self) -> f64 {
        let Network::Shallow(shallow) = &self.start else {
            unreachable!()
        };
        let row = |&x: &f64| {
            let entries = shallow.units.iter().flat_map(|&[w, b, a]| {
                let (value, slope) = self.activation.at(w * x + b);
                [a * slope * x, a * slope, value].map(|entry| shallow.scale() * entry)
            });
            Vec::from_iter(entries)
        };
        let rows = Vec::from_iter(self.x.iter().map(row));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let kernel = Vec::from_iter(
            rows.iter()
                .map(|a| Vec::from_iter(rows.iter().map(|b| dot(a, b)))),
        );
        let mut vector = Vec::from_iter(self.x.iter().map(|x| 2.0 + x));
        let mut largest = 0.0;
        for _ in 0..200 {
            vector = kernel.iter().map(|row| dot(row, &vector)).collect();
            largest = dot(&vector, &vector).sqrt();
            vector.iter_mut().for_each(|entry| *entry /= largest);
        }
        self.x.len() as f64 / largest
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
        .descent(Kernel::Dense, 30_000)
        .from(&case.start, rate)
        .loss;
    let [plain, leaps] = case.both(100_000, rate, |descent| {
        descent.stop.loss = Some(Positive(target));
        descent.trace = Some(Trace {
            every: None,
            log: Some(Count(12)),
            predictions: true,
        });
    });
    assert_eq!([plain.status, leaps.status], [Status::Converged; 2]);
    assert!(plain.steps > 1000 && plain.steps.abs_diff(leaps.steps) <= 1 + plain.steps / 1000);
    assert_eq!(plain.moments.len(), leaps.moments.len());
    for (plain, leaps) in plain.moments.iter().zip(&leaps.moments).rev().skip(1) {
        assert!(plain.step == leaps.step && gap(&plain.grid, &leaps.grid) < 1e-5);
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
    let Network::Shallow(shallow) = &case.start else {
        unreachable!()
    };
    let setup = case.descent(Kernel::Dense, 0).setup;
    let mut backend = Leap::new(shallow, setup, &case.y, &case.grid, DEFAULT_TOLERANCE);
    let mut gradient = vec![0.0; case.y.len()];
    let (mut left, mut leaps, mut plain_steps) = (1_000_000_000, 0, 0);
    while left > 0 {
        let reach = Reach {
            steps: left,
            loss: 0.0,
        };
        if let Some(length) = backend.leap(rate, reach) {
            left -= length;
            leaps += 1;
        } else {
            Loss::Mse.evaluate(1.0, backend.outputs(), &case.y, &mut gradient);
            backend.step(&gradient, rate).unwrap();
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
        let mut descent = case.descent(Kernel::Leap(1e-4), 3000);
        descent.setup.arch = arch;
        parameters(&descent.from(&case.start, 0.001).network)
    });
    assert!(widest == scalar);
}
