//! Seeded random problems, on which the backends must agree with each other and with the obvious loop.

use respline_data::Activation::{LeakyRelu, Relu, Sigmoid};
use respline_data::{Init, Points, Random};
use respline_table::Status;

use super::problem::{Problem, architecture, draw, every_setting, pick};
use super::{descent, gap};
use crate::batches::{Batches, Batching};
use crate::descent::Descent;
use crate::kernels::KERNELS;
use crate::kernels::patterns::pattern;
use crate::loss::Loss;
use crate::network::{Form, Layer, Model, Network};
use crate::optimizer::Optimizer::{Gd, Momentum};
use crate::schedule::Schedule;
use crate::setup::{Backend, Precision};

const EXACT: [Backend; 3] = [Backend::Grouped, Backend::Dense, Backend::Candle];

fn end(run: &mut Descent, backend: Backend, start: &Network) -> Network {
    run.setup.backend = backend;
    run.from(start).network
}

fn crossings(before: &Network, after: &Network, x: &[f64]) -> usize {
    let patterns =
        |network: &Network| Vec::from_iter(network.units().map(|[w, b, _]| pattern(w, b, x)));
    let pairs = patterns(before).into_iter().zip(patterns(after));
    pairs.filter(|(before, after)| before != after).count()
}

fn obvious_output(units: &[[f64; 3]], form: Form, x: f64) -> f64 {
    let of_unit = |[w, b, a]: &[f64; 3]| a * form.activation.at(w * x + b).0;
    form.scale * units.iter().map(of_unit).sum::<f64>()
}

/// Gradient descent for ReLU on the squared error, straight from the definition.
fn obvious_descent(run: &Descent, start: &Network) -> Network {
    let x = run.setup.x.on_line().unwrap();
    let form = start.form;
    let mut units = Vec::from_iter(start.units());
    let mut batches = run.batching.map(|it| Batches::new(it, x.len()));
    for steps in 0..run.stop.max_steps.0 {
        let batch = match &mut batches {
            Some(batches) => batches.after(steps).to_vec(),
            None => (0..x.len()).collect(),
        };
        let factor = 2.0 * run.pace.rate * form.scale / batch.len() as f64;
        let pull = |&j: &usize| factor * (obvious_output(&units, form, x[j]) - run.setup.y[j]);
        let pulls = Vec::from_iter(batch.iter().map(|j| (x[*j], pull(j))));
        for unit in &mut units {
            let [w, b, a] = *unit;
            for (x, pull) in pulls.iter().filter(|(x, _)| w * x + b > 0.0) {
                unit[0] -= pull * a * x;
                unit[1] -= pull * a;
                unit[2] -= pull * (w * x + b);
            }
        }
    }
    Network::of_units(form, units.len(), units.into_iter())
}

#[test]
fn all_backends_take_the_steps_of_the_obvious_loop() {
    let mut crossed = 0;
    let sizes = [2, 3, 7, 10, 41, 200]
        .into_iter()
        .flat_map(|points| [1, 2, 9, 33, 150].map(|width| (points, width)));
    for (seed, (points, width)) in (0..).zip(sizes) {
        let model = [Model::Asi, Model::Shallow][seed as usize % 2];
        let problem = Problem::new(seed, points, width, model);
        for size in [None, Some(points.min(4) - 1)] {
            let share = if size.is_some() { 0.05 } else { 0.3 };
            let mut run = problem.descent(share / (width as f64 + 3.0), 300);
            run.batching = size.map(|size| Batching { size, seed });
            let expected = obvious_descent(&run, &problem.start);
            crossed += crossings(&problem.start, &expected, problem.line());
            for backend in EXACT {
                let error = end(&mut run, backend, &problem.start).distance(&expected);
                assert!(
                    error < 1e-9,
                    "{backend:?} is off by {error:e} with seed {seed}"
                );
            }
        }
    }
    assert!(crossed > 200, "only {crossed} kinks crossed a point");
}

#[test]
fn all_backends_that_apply_agree_on_any_data_and_options() {
    let mut tried = Vec::new();
    let mut moved = 0;
    for seed in 0..400 {
        let problem = Problem::of_any_shape(seed);
        let start = &problem.start;
        let mut run = problem.any_descent(25);
        let is_single = run.setup.precision == Precision::F32;
        // Adam turns a gradient of rounding errors into a full step, and f32's are far above ε.
        if is_single {
            run.setup.rule.optimizer = Momentum;
        }
        let expected = end(&mut run, Backend::Candle, start);
        moved += usize::from(expected.distance(start) > 1e-4);
        for backend in run.backends(start) {
            let error = end(&mut run, backend, start).distance(&expected);
            let kernel = run.kernel(start).unwrap().name;
            let tolerance = if is_single { 1e-5 } else { 1e-9 };
            assert!(
                error < tolerance,
                "{kernel:?} is off by {error:e} with seed {seed}"
            );
            tried.push(kernel);
        }
    }
    assert!(moved > 380, "only {moved} networks moved");
    for kernel in KERNELS.iter().filter(|it| it.backend != Backend::Leap) {
        assert!(
            tried.contains(&kernel.name),
            "nothing tried {}",
            kernel.name
        );
    }
}

#[test]
fn pixels_and_points_in_several_parts_give_the_same_steps() {
    let mut random = Random::new(0, 0);
    let mut architecture = architecture(Model::Asi, vec![300]);
    architecture.inputs = 120;
    let start = draw(&architecture, Init::default(), 0);
    let pixels = (0..120 * 2000).map(|_| (40.0 * random.unit()) as u8);
    let pixels = Points::of_pixels(120, pixels.collect());
    let numbers = Points::new(120, pixels.to_numbers(0..2000));
    let y = Vec::from_iter((0..2000).map(|_| random.unit()));
    let expected = end(&mut descent(&numbers, &y, 1e-3, 3), Backend::Dense, &start);
    assert!(expected.distance(&start) > 1e-4);
    for backend in [Backend::Dense, Backend::Candle] {
        let found = end(&mut descent(&pixels, &y, 1e-3, 3), backend, &start);
        assert!(found.distance(&expected) < 1e-12, "{backend:?}");
    }
}

#[test]
fn grouping_is_exact_through_many_regroupings() {
    let (mut crossed, mut chaotic) = (0, 0);
    for seed in 0..60 {
        let points = [2, 5, 10, 30, 200][seed as usize % 5];
        let width = [1, 40, 700, 6000][seed as usize % 4];
        let model = if seed % 7 < 4 {
            Model::Asi
        } else {
            Model::Shallow
        };
        let random = &mut Random::new(seed, 1);
        let problem = Problem::new(seed, points, width, model);
        let start = &problem.start.clone().with(pick(random, &[Relu, LeakyRelu]));
        let mut run = problem.descent(0.2 / (width as f64 + 10.0), 20_000 / (points as u64 + 3));
        run.setup.rule.optimizer = pick(random, &[Gd, Momentum]);
        run.setup.objective.loss = pick(random, &[Loss::Mse, Loss::Mse, Loss::Huber, Loss::Mae]);
        run.pace.schedule = pick(
            random,
            &[Schedule::Constant, Schedule::Plateau, Schedule::Cosine],
        );
        let dense = run.from(start);
        run.setup.backend = Backend::Grouped;
        let grouped = run.from(start);
        assert_eq!([dense.status, grouped.status], [Status::MaxSteps; 2]);
        let error = grouped.network.distance(&dense.network);
        let error = error.max((grouped.loss - dense.loss).abs());
        // With `mae` a run can be chaotic, and then the dense backend does not even agree with itself.
        run.pace.rate *= 1.0 + 1e-15;
        let nudged = end(&mut run, Backend::Dense, start).distance(&dense.network);
        chaotic += usize::from(nudged > 1e-9);
        assert!(
            error < 1e-9 || nudged > 1e-9,
            "off by {error:e} with seed {seed}"
        );
        crossed += crossings(start, &dense.network, problem.line());
    }
    assert!(chaotic <= 2, "{chaotic} runs showed nothing");
    assert!(crossed > 1000, "only {crossed} kinks crossed a point");
}

#[test]
fn grouping_survives_more_crossings_than_it_watches_for() {
    let mut problem = Problem::new(1, 20, 6000, Model::Asi);
    problem.y.iter_mut().for_each(|y| *y *= 130.0);
    let mut run = problem.descent(2e-6, 400);
    let dense = end(&mut run, Backend::Dense, &problem.start);
    assert!(end(&mut run, Backend::Grouped, &problem.start).distance(&dense) < 1e-9);
    assert!(crossings(&problem.start, &dense, problem.line()) > 12_000 / 8);
}

#[test]
fn a_kink_that_starts_on_a_point_has_pytorchs_gradient() {
    let x = Points::new(1, vec![-1.0, 0.0, 0.5, 1.0]);
    let units = [
        [1.0, 0.0, 0.5],
        [-2.0, 1.0, -0.3],
        [0.0, 0.0, 0.2],
        [1.0, 1.0, 0.1],
    ];
    let start = Network::of_units(Form::new(Model::Shallow, Relu), 4, units.into_iter());
    let mut run = descent(&x, &[1.0, -1.0, 2.0, 0.0], 0.05, 50);
    let expected = obvious_descent(&run, &start);
    for backend in EXACT {
        assert!(end(&mut run, backend, &start).distance(&expected) < 1e-12);
    }
}

#[test]
fn dense_agrees_with_autograd_in_every_setting() {
    for (problem, optimizer) in every_setting() {
        let mut run = problem.descent(0.002, 40);
        run.setup.rule.optimizer = optimizer;
        let dense = end(&mut run, Backend::Dense, &problem.start);
        let error = end(&mut run, Backend::Candle, &problem.start).distance(&dense);
        let form = problem.start.form;
        assert!(
            error < 1e-9,
            "off by {error:e} with {form:?} and {optimizer:?}"
        );
    }
}

#[test]
fn deep_networks_agree_with_autograd_while_kinks_cross_points() {
    for seed in 0..24 {
        let points = [2, 3, 10, 41][seed as usize / 2 % 4];
        let width = [3, 21, 90][seed as usize / 2 % 3];
        let problem = Problem::new(seed, points, width, Model::Deep);
        let activation = if seed < 12 { Relu } else { LeakyRelu };
        let start = problem.start.clone().with(activation);
        let mut run = problem.descent(0.002, 200);
        let dense = run.from(&start);
        let error = end(&mut run, Backend::Candle, &start).distance(&dense.network);
        assert!(
            error < 1e-9 && dense.loss < dense.start_loss,
            "off by {error:e} with seed {seed}"
        );
    }
}

#[test]
fn momentum_carries_on_the_weights_of_a_deep_unit_that_has_died() {
    let layers = vec![
        Layer::new(1, vec![0.5], vec![1.0]),
        Layer::new(1, vec![1.0, 0.01], vec![0.0, 0.01]),
        Layer::new(2, vec![1.0, 1.0], vec![1.0]),
        Layer::new(1, vec![1.0], vec![0.0]),
    ];
    let start = Network::new(Form::new(Model::Deep, Relu), layers);
    let x = Points::new(1, vec![-1.0, 0.0, 1.0]);
    let mut run = descent(&x, &[0.0; 3], 0.002, 10);
    run.setup.rule.optimizer = Momentum;
    assert_eq!(run.kernel(&start).unwrap().name, "deep");
    let dense = run.from(&start).network;
    let second = &dense.layers()[1];
    assert!(second.weights[1] < 0.0 && second.bias[1] < 0.0);
    assert!(end(&mut run, Backend::Candle, &start).distance(&dense) < 1e-12);
}

#[test]
fn points_may_share_an_x() {
    for seed in 0..24 {
        let model = [Model::Asi, Model::Shallow, Model::Deep][seed as usize % 3];
        let mut problem = Problem::new(seed, 30, [9, 120][seed as usize / 12], model);
        let rounded = problem.line().iter().map(|x| (x * 3.0).round() / 3.0);
        problem.x = Points::new(1, rounded.collect());
        let mut run = problem.descent(0.001, 200);
        let expected = end(&mut run, Backend::Candle, &problem.start);
        for backend in run.backends(&problem.start) {
            let error = end(&mut run, backend, &problem.start).distance(&expected);
            assert!(error < 1e-9, "seed {seed}");
        }
    }
}

#[test]
fn bucketed_predictions_equal_the_sum_over_units() {
    for (seed, points) in (0..).zip([1, 2, 3, 50, 1001]) {
        let problem = Problem::new(seed, points, 300, Model::Shallow);
        for activation in [Relu, LeakyRelu] {
            let network = problem.start.clone().with(activation);
            let units = Vec::from_iter(network.units());
            let obvious = |&x: &f64| obvious_output(&units, network.form, x);
            let obvious = Vec::from_iter(problem.line().iter().map(obvious));
            assert!(gap(&network.at(&problem.x), &obvious) < 1e-13);
        }
    }
}

#[test]
fn smooth_activations_too_large_to_keep_give_the_same_steps() {
    // Repeating every point leaves the mean loss and its gradient as they were.
    let problem = Problem::new(2, 10, 4200, Model::Asi);
    let start = problem.start.clone().with(Sigmoid);
    let repeat = |values: &[f64]| Vec::from_iter(values.iter().flat_map(|&value| [value; 200]));
    let x = Points::new(1, repeat(problem.line()));
    let repeated = descent(&x, &repeat(&problem.y), 1e-4, 3).from(&start);
    let plain = problem.descent(1e-4, 3).from(&start);
    assert!(repeated.network.distance(&plain.network) < 1e-12);
}
