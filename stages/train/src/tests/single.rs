//! The kernels for f32, against matrix products in f32.

use pulp::Arch;
use respline_data::Activation::{LeakyRelu, Relu};

use super::gap;
use super::problem::Problem;
use crate::descent::Descent;
use crate::kernels::Kernel;
use crate::network::{Model, Network};
use crate::optimizer::Optimizer::{Adam, Gd, Momentum};
use crate::setup::Precision;

fn in_single(problem: &Problem, rate: f64, steps: u64) -> Descent<'_> {
    let mut run = problem.descent(rate, steps);
    run.setup.precision = Precision::F32;
    run
}

/// Whether a kink is so near a point that rounding decides its side.
fn has_tie(network: &Network, run: &Descent) -> bool {
    let x = run.setup.x.on_line().unwrap();
    network.stacks.iter().any(|stack| {
        let mut units = stack[0].weights.iter().zip(&stack[0].bias);
        units.any(|(w, b)| x.iter().any(|x| (w * x + b).abs() < 1e-7))
    })
}

/// Each step starts from the kernel's own weights, so a kink that crosses a point a step later cannot
/// excuse a difference.
fn assert_each_step_agrees(kernel: &Kernel, run: &Descent, start: &Network) {
    assert_eq!(run.kernel(start).unwrap().name, kernel.name);
    let mut stepper = kernel.start(start, run.setup).unwrap();
    for step in 0..run.stop.max_steps.0 {
        let before = stepper.network().unwrap();
        let mut matrix = super::kernel("matrix").start(&before, run.setup).unwrap();
        let expected = matrix.outputs().unwrap();
        let size = expected.iter().fold(1.0, |size, f| f.abs().max(size));
        let error = gap(&stepper.outputs().unwrap(), &expected);
        assert!(error < 2e-5 * size, "outputs, step {step}: {error:e}");
        for stepper in [&mut stepper, &mut matrix] {
            stepper.step(None, run.pace.rate).unwrap();
        }
        let error = stepper.network().unwrap();
        let error = error.distance(&matrix.network().unwrap());
        assert!(
            error < 1e-5 || has_tie(&before, run),
            "weights, step {step}: {error:e}"
        );
    }
}

#[test]
fn sorted_blocks_follow_kinks_across_points_at_stable_and_wild_rates() {
    for seed in 0..48 {
        let points = [1, 2, 3, 10, 41, 7][seed as usize % 6];
        let width = [1, 15, 17, 600][seed as usize / 6 % 4];
        let model = [Model::Asi, Model::Shallow][seed as usize % 5 % 2];
        let mut problem = Problem::new(seed, points, width, model);
        problem.start.form.tied = model == Model::Asi && seed % 4 == 0;
        let rate = [0.2, 0.9][seed as usize / 24] / (width as f64 + 10.0);
        assert_each_step_agrees(
            super::kernel("sorted"),
            &in_single(&problem, rate, 600),
            &problem.start,
        );
    }
}

#[test]
fn deep_networks_take_the_same_steps() {
    for seed in 0..12 {
        let points = [3, 10, 23][seed as usize % 3];
        let problem = Problem::new(seed, points, [7, 110][seed as usize / 6], Model::Deep);
        let start = problem
            .start
            .clone()
            .with([Relu, LeakyRelu][seed as usize / 3 % 2]);
        assert_each_step_agrees(
            super::kernel("deep"),
            &in_single(&problem, 0.002, 100),
            &start,
        );
    }
}

#[test]
fn an_optimisers_memory_follows_its_unit_through_sorting_on_any_instruction_set() {
    let problem = Problem::new(1, 10, 300, Model::Shallow);
    for (optimizer, rate) in [(Gd, 1e-3), (Momentum, 2e-4), (Adam, 1e-3)] {
        let mut run = problem.descent(rate, 2000);
        run.setup.rule.optimizer = optimizer;
        let double = run.from(&problem.start).network;
        run.setup.precision = Precision::F32;
        let single = run.from(&problem.start).network;
        let (error, moved) = (single.distance(&double), double.distance(&problem.start));
        assert!(
            error < 0.02 * moved,
            "{optimizer:?}: {error:e} of {moved:e}"
        );
        run.setup.arch = Arch::Scalar;
        assert!(run.from(&problem.start).network == single);
    }
}

#[test]
fn twins_cancel_exactly() {
    let problem = Problem::new(1, 10, 777, Model::Asi);
    let setup = in_single(&problem, 0.0, 0).setup;
    let mut stepper = super::kernel("sorted")
        .start(&problem.start, setup)
        .unwrap();
    assert_eq!(stepper.outputs().unwrap(), [0.0; 10]);
}
