//! The limit of ordinary neurons, against its PDE solved another way: by finite volumes on a grid of weights.

use respline_stage::Inputs;
use respline_table::prelude::*;
use serde_json::json;
use statrs::distribution::{Continuous, Normal};

use super::{assert_near, first, outputs, run};
use crate::MeanField;

const TEACHERS: [f64; 2] = [-0.5, 2.0];
const END: f64 = 2.0;
const CELLS: usize = 1200;
const CELL: f64 = 0.01;

fn edge(index: usize) -> f64 {
    (index as f64 - CELLS as f64 / 2.0) * CELL
}

/// Inputs with their probabilities and the residual y − f there, for this mass in each cell.
fn residuals(mass: &[f64]) -> Vec<[f64; 3]> {
    let at = |node: i32| {
        let x = 0.2 * f64::from(node);
        let y = TEACHERS.iter().map(|w| (w * x).tanh()).sum::<f64>() / 2.0;
        let term = |(cell, mass)| mass * ((edge(cell) + CELL / 2.0) * x).tanh();
        let f: f64 = mass.iter().enumerate().map(term).sum();
        [x, 0.2 * Normal::standard().pdf(x), y - f]
    };
    (-25..=25).map(at).collect()
}

/// The mass in each cell at the end, by upwind steps.
fn solve() -> Vec<f64> {
    const STEPS: usize = 800;
    let start = |cell| CELL * Normal::standard().pdf(edge(cell) + CELL / 2.0);
    let mut mass = Vec::from_iter((0..CELLS).map(start));
    for _ in 0..STEPS {
        let residuals = residuals(&mass);
        let before = mass.clone();
        for right in 1..CELLS {
            let pull = |&[x, p, residual]: &[f64; 3]| {
                2.0 * p * residual * x / (edge(right) * x).cosh().powi(2)
            };
            let velocity: f64 = residuals.iter().map(pull).sum();
            let upwind = before[if velocity > 0.0 { right - 1 } else { right }];
            let flow = upwind * velocity * END / STEPS as f64 / CELL;
            mass[right - 1] -= flow;
            mass[right] += flow;
        }
    }
    mass
}

fn parameters(width: usize) -> serde_json::Value {
    json!({"width": width, "activation": "tanh", "teachers": TEACHERS, "start": 1, "rate": 1, "time": END, "moments": 1})
}

#[test]
fn the_limit_solves_its_pde() {
    let mass = solve();
    let outputs = outputs::<MeanField>(parameters(10), &Inputs::new());
    let risk = residuals(&mass).iter().map(|[_, p, r]| p * r * r).sum();
    let summary = outputs.find_table(None).unwrap().unwrap();
    assert_near(first(&summary, "limit_risk"), risk, 0.05);

    let density = outputs.find_table(Some("density")).unwrap().unwrap();
    let [w, limit] = ["w", "limit"].map(|name| density.numbers(name).unwrap());
    let bin = w[1] - w[0];
    let mut change = 0.0_f64;
    for (w, limit) in w.iter().zip(limit).skip(w.len() / 2) {
        let is_inside = |cell: &usize| (edge(*cell) + CELL / 2.0 - w).abs() < bin / 2.0;
        let inside: f64 = (0..CELLS).filter(is_inside).map(|cell| mass[cell]).sum();
        assert!((inside / bin - limit).abs() < 0.01, "at {w}");
        change = change.max((limit - Normal::standard().pdf(*w)).abs());
    }
    assert!(change > 0.05, "the law hardly moved");
}

#[test]
fn many_ordinary_neurons_follow_the_limit() {
    let distance = |width| first(&run::<MeanField>(parameters(width)), "wasserstein");
    assert!(distance(3000) < 0.06 && distance(10) > 0.15);
}
