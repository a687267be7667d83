//! Seeded random problems, on which the backends must agree with each other and with the obvious loop.

use std::f64::consts::FRAC_1_SQRT_2;

use pulp::Arch;
use respline_stage::Context;
use respline_status::Status;
use respline_univariate::Activation::{LeakyRelu, Relu, Sigmoid};
use respline_univariate::Source;

use super::problem::{Problem, every_setting};
use super::{descent, gap, parameters};
use crate::backend::Kernel;
use crate::draw::Model;
use crate::loss::Loss;
use crate::network::{Network, Shallow, pattern};
use crate::optimizer::Optimizer::{Gd, Momentum};
use crate::plane::Planar;
use crate::predict::predict;
use crate::schedule::Schedule;

fn units(network: &Network) -> &Shallow {
    let Network::Shallow(shallow) = network else {
        panic!("a shallow network is expected")
    };
    shallow
}

fn crossings(before: &Network, after: &Network, x: &[f64]) -> usize {
    let patterns = |network| {
        units(network)
            .units
            .iter()
            .map(|unit| pattern(unit[0], unit[1], x))
    };
    patterns(before)
        .zip(patterns(after))
        .filter(|(before, after)| before != after)
        .count()
}

fn obvious_output(network: &Shallow, leak: f64, x: f64) -> f64 {
    network.scale()
        * network
            .units
            .iter()
            .map(|[w, b, a]| a * (w * x + b).max(leak * (w * x + b)))
            .sum::<f64>()
}

/// Gradient descent on the squared error, straight from the definition.
fn obvious_descent(mut network: Shallow, x: &[f64], y: &[f64], rate: f64, steps: u64) -> Network {
    for _ in 0..steps {
        let pull =
            |(&x, y): (&f64, &f64)| 2.0 * (obvious_output(&network, 0.0, x) - y) * network.scale();
        let pulls: Vec<f64> = x.iter().zip(y).map(pull).collect();
        for unit in &mut network.units {
            let [w, b, a] = *unit;
            for (point, pull) in x.iter().zip(&pulls).filter(|(x, _)| w * **x + b > 0.0) {
                let step = rate * pull / x.len() as f64;
                *unit = [
                    unit[0] - step * a * point,
                    unit[1] - step * a,
                    unit[2] - step * (w * point + b),
                ];
            }
        }
    }
    Network::Shallow(network)
}

#[test]
fn all_backends_take_the_steps_of_the_obvious_loop() {
    let mut crossed = 0;
    let sizes = [2, 3, 7, 10, 41, 200]
        .into_iter()
        .flat_map(|points| [1, 2, 9, 33, 150].map(|width| (points, width)));
    for (seed, (points, width)) in (0..).zip(sizes) {
        let problem = Problem::new(
            seed,
            points,
            width,
            [Model::Asi, Model::Shallow][seed as usize % 2],
        );
        let (rate, steps) = (0.3 / (width as f64 + 3.0), 300);
        let expected = obvious_descent(
            units(&problem.start).clone(),
            &problem.x,
            &problem.y,
            rate,
            steps,
        );
        crossed += crossings(&problem.start, &expected, &problem.x);
        for kernel in [Kernel::Grouped, Kernel::Dense, Kernel::Candle] {
            let mut run = descent(&problem.x, &problem.y, steps);
            run.kernel = kernel;
            let error = gap(
                &parameters(&run.from(&problem.start, rate).network),
                &parameters(&expected),
            );
            assert!(
                error < 1e-9,
                "{kernel:?} is off by {error:e} with seed {seed}"
            );
        }
    }
    assert!(crossed > 200, "only {crossed} kinks crossed a point");
}

#[test]
fn grouping_is_exact_through_many_regroupings() {
    let (mut crossed, mut chaotic) = (0, 0);
    for seed in 0..60 {
        let (points, width) = (
            [2, 5, 10, 30, 200][seed as usize % 5],
            [1, 40, 700, 6000][seed as usize % 4],
        );
        let mut problem = Problem::new(
            seed,
            points,
            width,
            if seed % 7 < 4 {
                Model::Asi
            } else {
                Model::Shallow
            },
        );
        let (activation, optimizer) = (
            problem.pick(&[Relu, LeakyRelu]),
            problem.pick(&[Gd, Momentum]),
        );
        let loss = problem.pick(&[Loss::Mse, Loss::Mse, Loss::Huber, Loss::Mae]);
        let schedule = problem.pick(&[Schedule::Constant, Schedule::Plateau, Schedule::Cosine]);
        let mut run = descent(&problem.x, &problem.y, 20_000 / (points as u64 + 3));
        (
            run.setup.activation,
            run.setup.optimizer,
            run.loss,
            run.schedule,
        ) = (activation, optimizer, loss, schedule);
        let rate = 0.2 / (problem.width as f64 + 10.0);
        let dense = run.from(&problem.start, rate);
        run.kernel = Kernel::Grouped;
        let grouped = run.from(&problem.start, rate);
        assert_eq!(
            (dense.status, grouped.status),
            (Status::MaxSteps, Status::MaxSteps)
        );
        let error = gap(&parameters(&grouped.network), &parameters(&dense.network))
            .max((grouped.loss - dense.loss).abs());
        // With `mae` a run can be chaotic, and then the dense backend does not even agree with itself.
        run.kernel = Kernel::Dense;
        let nudged = gap(
            &parameters(&run.from(&problem.start, rate * (1.0 + 1e-15)).network),
            &parameters(&dense.network),
        );
        chaotic += usize::from(nudged > 1e-9);
        assert!(
            error < 1e-9 || nudged > 1e-9,
            "off by {error:e} with seed {seed}"
        );
        crossed += crossings(&problem.start, &dense.network, &problem.x);
    }
    assert!(chaotic <= 2, "{chaotic} runs showed nothing");
    assert!(crossed > 1000, "only {crossed} kinks crossed a point");
}

#[test]
fn grouping_survives_more_crossings_than_it_watches_for() {
    let mut problem = Problem::new(1, 20, 6000, Model::Asi);
    problem.y.iter_mut().for_each(|y| *y *= 130.0);
    let mut run = descent(&problem.x, &problem.y, 400);
    let dense = run.from(&problem.start, 2e-6);
    run.kernel = Kernel::Grouped;
    assert!(
        gap(
            &parameters(&run.from(&problem.start, 2e-6).network),
            &parameters(&dense.network)
        ) < 1e-9
    );
    assert!(crossings(&problem.start, &dense.network, &problem.x) > 12_000 / 8);
}

#[test]
fn a_kink_that_starts_on_a_point_has_pytorchs_gradient() {
    let (x, y) = ([-1.0, 0.0, 0.5, 1.0], [1.0, -1.0, 2.0, 0.0]);
    let start = Shallow::new(
        [
            [1.0, 0.0, 0.5],
            [-2.0, 1.0, -0.3],
            [0.0, 0.0, 0.2],
            [1.0, 1.0, 0.1],
        ]
        .into_iter(),
        false,
    );
    let expected = obvious_descent(start.clone(), &x, &y, 0.05, 50);
    for kernel in [Kernel::Grouped, Kernel::Dense, Kernel::Candle] {
        let mut run = descent(&x, &y, 50);
        run.kernel = kernel;
        assert!(
            gap(
                &parameters(&run.from(&Network::Shallow(start.clone()), 0.05).network),
                &parameters(&expected)
            ) < 1e-12
        );
    }
}

#[test]
fn dense_agrees_with_autograd_in_every_setting() {
    for (problem, activation, optimizer) in every_setting() {
        let mut run = descent(&problem.x, &problem.y, 40);
        (run.setup.activation, run.setup.optimizer) = (activation, optimizer);
        let dense = run.from(&problem.start, 0.002);
        run.kernel = Kernel::Candle;
        let error = gap(
            &parameters(&run.from(&problem.start, 0.002).network),
            &parameters(&dense.network),
        );
        assert!(
            error < 1e-9,
            "off by {error:e} with {activation:?}, {optimizer:?} and width {}",
            problem.width
        );
    }
}

#[test]
fn two_layers_agree_with_autograd_while_kinks_cross_points() {
    for seed in (0..24).step_by(2) {
        let problem = Problem::new(
            seed,
            [2, 3, 10, 41][seed as usize / 2 % 4],
            [2, 21, 90][seed as usize / 2 % 3],
            Model::Deep,
        );
        let mut run = descent(&problem.x, &problem.y, 200);
        run.setup.activation = if seed < 12 { Relu } else { LeakyRelu };
        let dense = run.from(&problem.start, 0.002);
        run.kernel = Kernel::Candle;
        let error = gap(
            &parameters(&run.from(&problem.start, 0.002).network),
            &parameters(&dense.network),
        );
        assert!(
            error < 1e-9 && dense.loss < dense.start_loss,
            "off by {error:e} with seed {seed}"
        );
    }
}

#[test]
fn points_may_share_an_x() {
    for seed in 0..24 {
        let model = [Model::Asi, Model::Shallow, Model::Deep][seed as usize % 3];
        let mut problem = Problem::new(seed, 30, [9, 120][seed as usize / 12], model);
        for x in &mut problem.x {
            *x = (*x * 3.0).round() / 3.0;
        }
        let mut run = descent(&problem.x, &problem.y, 200);
        let mut end = |kernel| {
            run.kernel = kernel;
            parameters(&run.from(&problem.start, 0.001).network)
        };
        let expected = end(Kernel::Candle);
        assert!(gap(&end(Kernel::Dense), &expected) < 1e-9, "seed {seed}");
        if model != Model::Deep {
            assert!(gap(&end(Kernel::Grouped), &expected) < 1e-9, "seed {seed}");
        }
    }
}

#[test]
fn bucketed_predictions_equal_the_sum_over_units() {
    for (seed, points) in (0..).zip([1, 2, 3, 50, 1001]) {
        let problem = Problem::new(seed, points, 300, Model::Shallow);
        for activation in [Relu, LeakyRelu] {
            let obvious: Vec<f64> = problem
                .x
                .iter()
                .map(|&x| obvious_output(units(&problem.start), activation.leak().unwrap(), x))
                .collect();
            assert!(
                gap(
                    &predict(&problem.start, activation, &problem.x, &Context::default()).unwrap(),
                    &obvious
                ) < 1e-13
            );
        }
    }
}

#[test]
fn smooth_activations_too_large_to_keep_give_the_same_steps() {
    // Repeating every point leaves the mean loss and its gradient as they were.
    let problem = Problem::new(2, 10, 4200, Model::Asi);
    let repeat = |values: &[f64]| {
        values
            .iter()
            .flat_map(|&value| [value; 200])
            .collect::<Vec<_>>()
    };
    let (x, y) = (repeat(&problem.x), repeat(&problem.y));
    let results = [(&problem.x, &problem.y), (&x, &y)].map(|(x, y)| {
        let mut run = descent(x, y, 3);
        run.setup.activation = Sigmoid;
        parameters(&run.from(&problem.start, 1e-4).network)
    });
    assert!(gap(&results[0], &results[1]) < 1e-12);
}

#[test]
fn two_inputs_take_the_steps_of_the_obvious_loop() {
    let mut random = Source::new(0, 0);
    let mut draw = || 2.0 * random.unit() - 1.0;
    let (x, y): (Vec<[f64; 2]>, Vec<f64>) =
        (0..7).map(|_| ([draw(), draw()], 3.0 * draw())).unzip();
    let start: Vec<[f64; 4]> = (0..21).map(|_| [(); 4].map(|()| draw())).collect();
    let mut ours = Planar::new(&start, Arch::new());
    let mut units: Vec<_> = start
        .iter()
        .flat_map(|&unit| [(FRAC_1_SQRT_2, unit), (-FRAC_1_SQRT_2, unit)])
        .collect();
    let z = |unit: [f64; 4], x: &[f64; 2]| unit[0] * x[0] + unit[1] * x[1] + unit[2];
    for _ in 0..500 {
        let f: Vec<f64> = x
            .iter()
            .map(|x| {
                units
                    .iter()
                    .map(|(sign, unit)| sign * unit[3] * z(*unit, x).max(0.0))
                    .sum()
            })
            .collect();
        assert!(gap(&ours.outputs(&x), &f) < 1e-11);
        let gradient: Vec<f64> = f.iter().zip(&y).map(|(f, y)| 2.0 * (f - y) / 7.0).collect();
        ours.step(&x, &gradient, 0.02);
        for (sign, unit) in &mut units {
            let old = *unit;
            for (x, gradient) in x.iter().zip(&gradient).filter(|(x, _)| z(old, x) > 0.0) {
                let slopes = [old[3] * x[0], old[3] * x[1], old[3], z(old, x)];
                *unit = std::array::from_fn(|k| unit[k] - 0.02 * *sign * gradient * slopes[k]);
            }
        }
    }
}
