//! Twins that share their hidden weights.

use std::f64::consts::FRAC_1_SQRT_2;

use super::gap;
use super::problem::Problem;
use crate::network::{Form, Model, Network};
use crate::optimizer::Optimizer::{Adam, Gd, Momentum};
use crate::setup::Backend;

const STEPS: u64 = 40;
const RATE: f64 = 0.004;

fn tied(seed: u64) -> Problem {
    let mut problem = Problem::new(seed, 11, 20, Model::Asi);
    problem.start.form.tied = true;
    problem
}

#[test]
fn under_a_linear_rule_they_are_one_layer_whose_output_weights_start_at_zero() {
    for (seed, optimizer) in (0..6).zip([Gd, Momentum].into_iter().cycle()) {
        let problem = tied(seed);
        let mut layers = problem.start.layers().to_vec();
        layers[1].weights.fill(0.0);
        let form = Form::new(Model::Shallow, problem.start.form.activation);
        let mut run = problem.descent(RATE, STEPS);
        run.setup.rule.optimizer = optimizer;
        let [twins, single] = [&problem.start, &Network::new(form, layers)]
            .map(|start| run.from(start).network.at(&problem.x));
        assert!(twins.iter().any(|f| f.abs() > 0.1));
        assert!(gap(&twins, &single) < 1e-11, "seed {seed}");
        assert_eq!(run.backends(&problem.start), [Backend::Dense]);
    }
}

/// Adam's two running means for one parameter.
#[derive(Clone, Copy, Default)]
struct Moments {
    mean: f64,
    square: f64,
}

impl Moments {
    fn change(&mut self, gradient: f64, step: i32) -> f64 {
        self.mean = 0.9 * self.mean + 0.1 * gradient;
        self.square = 0.999 * self.square + 0.001 * gradient * gradient;
        let mean = self.mean / (1.0 - 0.9_f64.powi(step));
        let square = self.square / (1.0 - 0.999_f64.powi(step));
        -RATE * mean / (square.sqrt() + 1e-8)
    }
}

#[derive(Clone, Copy)]
struct Unit {
    w: f64,
    b: f64,
    /// Each twin's output weight.
    a: [f64; 2],
}

fn output(units: &[Unit], x: f64) -> f64 {
    let term = |unit: &Unit| (unit.a[0] - unit.a[1]) * (unit.w * x + unit.b).max(0.0);
    FRAC_1_SQRT_2 * units.iter().map(term).sum::<f64>()
}

/// In w, b and a, for one `twin` of the `unit`.
fn gradient(unit: Unit, twin: usize, x: &[f64], residuals: &[f64]) -> [f64; 3] {
    let mut sums = [0.0; 3];
    for (x, residual) in x.iter().zip(residuals) {
        let z = unit.w * x + unit.b;
        if z > 0.0 {
            let pull = [1.0, -1.0][twin] * FRAC_1_SQRT_2 * 2.0 * residual / residuals.len() as f64;
            sums[0] += pull * unit.a[twin] * x;
            sums[1] += pull * unit.a[twin];
            sums[2] += pull * z;
        }
    }
    sums
}

#[test]
fn under_adam_each_twin_has_its_own_moments() {
    let problem = tied(1);
    let x = problem.line();
    let [hidden, last] = problem.start.layers() else {
        panic!("a shallow network has two layers");
    };
    let mut units = Vec::from_iter((0..hidden.bias.len()).map(|i| Unit {
        w: hidden.weights[i],
        b: hidden.bias[i],
        a: [last.weights[i]; 2],
    }));
    let mut moments = vec![[[Moments::default(); 3]; 2]; units.len()];
    for step in 1..=STEPS as i32 {
        let points = x.iter().zip(&problem.y);
        let residuals = Vec::from_iter(points.map(|(&x, y)| output(&units, x) - y));
        for (unit, moments) in units.iter_mut().zip(&mut moments) {
            let before = *unit;
            for (twin, [of_w, of_b, of_a]) in moments.iter_mut().enumerate() {
                let [w, b, a] = gradient(before, twin, x, &residuals);
                unit.w += of_w.change(w, step);
                unit.b += of_b.change(b, step);
                unit.a[twin] += of_a.change(a, step);
            }
        }
    }

    let mut run = problem.descent(RATE, STEPS);
    run.setup.rule.optimizer = Adam;
    let ours = run.from(&problem.start).network.at(&problem.x);
    let expected = Vec::from_iter(x.iter().map(|&x| output(&units, x)));
    assert!(gap(&ours, &expected) < 1e-9);
}
