use respline_data::Stream;
use respline_stage::{Count, Inputs};
use respline_table::prelude::*;
use serde_json::json;
use statrs::distribution::{ContinuousCDF, Normal};

use super::{assert_near, outputs, run};
use crate::MeanField;
use crate::draw;
use crate::mean_field::law::wasserstein;
use crate::mean_field::quadratic::Flow;

#[test]
fn a_diverged_run_says_so_and_has_empty_cells() {
    let table = run::<MeanField>(json!({"width": 1, "rate": 5, "time": 5000}));
    assert_eq!(table.cells("status").unwrap(), ["diverged".into()]);
    assert_eq!(table.optional_numbers("risk").unwrap(), [None]);
}

#[test]
fn the_shared_step_is_sgd_on_each_neuron() {
    let start = draw::gaussian(Count(0), Stream::Weights, [3, 7], 0.4);
    let (mut w, mut flow) = (start.clone(), Flow::new(&start * start.transpose() / 7.0));
    for x in draw::gaussian(Count(0), Stream::Inputs, [3, 500], 1.0).col_iter() {
        let y = x[0] * x[0] - 1.0;
        let f = w
            .col_iter()
            .map(|w| (w.transpose() * x).powi(2) - w.squared_norm_l2())
            .sum::<f64>()
            / 7.0;
        for mut w in w.col_iter_mut() {
            w += (x * (w.as_ref().transpose() * x) - w.as_ref()) * (2.0 * 0.003 * (y - f));
        }
        flow.step(&x.to_owned(), y, 0.003);
    }
    assert!((&flow.map * &start - &w).norm_max() < 1e-11 && (&start - &w).norm_max() > 0.1);
}

#[test]
fn many_neurons_follow_the_limit() {
    let outputs = outputs::<MeanField>(
        json!({"width": 10_000, "time": 1, "moments": 4}),
        &Inputs::new(),
    );
    let trace = outputs.find_table(Some("trace")).unwrap().unwrap();
    for (row, risk) in [(0, 2.005), (1, 0.822_626), (2, 0.127_738), (4, 0.012_080)] {
        assert_near(trace.numbers("limit_risk").unwrap()[row], risk, 5e-5);
        assert_near(trace.numbers("risk").unwrap()[row], risk, 0.1);
    }
    let density = outputs.find_table(Some("density")).unwrap().unwrap();
    assert!(
        density
            .numbers("neurons")
            .unwrap()
            .iter()
            .zip(density.numbers("limit").unwrap())
            .all(|(a, b)| (a - b).abs() < 0.15)
    );
}

#[test]
fn the_wasserstein_distance_is_the_area_between_the_distribution_functions() {
    let (sample, normal) = (
        [-3.0, -0.25, 0.125, 0.5, 4.0],
        Normal::new(0.0, 2.0).unwrap(),
    );
    let gap =
        |w: f64| (sample.iter().filter(|s| **s < w).count() as f64 / 5.0 - normal.cdf(w)).abs();
    let area: f64 = (-20_000..20_000)
        .map(|i| gap((f64::from(i) + 0.5) / 1000.0) / 1000.0)
        .sum();
    assert_near(wasserstein(&sample, 2.0), area, 1e-6);
}
