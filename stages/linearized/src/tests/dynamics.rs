use candle_core::{Device, Tensor, Var};
use faer::{Col, Mat, Side};
use respline_stage::{Count, Inputs};
use respline_table::prelude::*;
use serde_json::json;
use statrs::distribution::{ContinuousCDF, Normal};

use super::{assert_near, first, outputs, parse, run};
use crate::draw::{Draw, Stream};
use crate::mean_field::law::wasserstein;
use crate::mean_field::quadratic::Flow;
use crate::{Linearization, MeanField};

#[test]
fn the_network_follows_autograd_and_its_linearisation_the_closed_form() -> candle_core::Result<()> {
    let (d, width, n, all, steps, rate) = (4, 24, 6, 11, 50, 0.5);
    let with = json!({"d": d, "width": width, "samples": n, "test_samples": all - n, "steps": steps, "lr": rate, "seed": 3});
    let stage: Linearization = parse(with.clone());
    let ((x, y), start) = (stage.points(), stage.start());
    let tensor = |rows, columns, entry: &dyn Fn(usize, usize) -> f64| {
        Tensor::from_iter(
            (0..rows * columns).map(|k| entry(k / columns, k % columns)),
            &Device::Cpu,
        )?
        .reshape((rows, columns))
    };
    let (inputs, labels) = (
        tensor(all, d, &|i, k| x[(k, i)])?,
        tensor(n, 1, &|i, _| y[i])?,
    );
    let weights = [
        tensor(d, width, &|k, j| start.w[(k, j)])?,
        tensor(width, 1, &|j, _| start.a[j])?,
    ]
    .map(|t| Var::from_tensor(&t).unwrap());
    let f = || inputs.matmul(&weights[0])?.tanh()?.matmul(&weights[1])? / (width as f64).sqrt();
    let values =
        |tensor: &Tensor| Col::from_iter(tensor.flatten_all().unwrap().to_vec1::<f64>().unwrap());

    let (f0, mut jacobian) = (values(&f()?), Mat::<f64>::zeros(all, (d + 1) * width));
    for i in 0..all {
        let gradients = f()?.get(i)?.sum_all()?.backward()?;
        let parts = weights
            .each_ref()
            .map(|weights| gradients.get(weights).unwrap().flatten_all().unwrap());
        jacobian
            .row_mut(i)
            .copy_from(values(&Tensor::cat(&parts, 0)?).transpose());
    }
    // f₀ + K(x, X)K⁻¹[I − (I − 2ηK/n)ᵏ](y − f₀).
    let kernel = &jacobian * jacobian.subrows(0, n).transpose();
    let eigen = kernel
        .subrows(0, n)
        .self_adjoint_eigen(Side::Lower)
        .unwrap();
    let (mu, projected) = (
        eigen.S().column_vector(),
        eigen.U().transpose() * (y.get(..n) - f0.get(..n)),
    );
    let learnt = Col::from_fn(n, |i| {
        (1.0 - (1.0 - 2.0 * rate * mu[i] / n as f64).powi(steps)) / mu[i] * projected[i]
    });
    let linear = f0 + &kernel * eigen.U() * learnt;

    for _ in 0..steps {
        let gradients = (f()?.narrow(0, 0, n)? - &labels)?
            .sqr()?
            .mean_all()?
            .backward()?;
        for weights in &weights {
            weights.set(&(weights.as_tensor() - (gradients.get(weights).unwrap() * rate)?)?)?;
        }
    }
    let (network, ours) = (values(&f()?), run::<Linearization>(with));
    let error = |a: &Col<f64>, b: &Col<f64>, from, to| {
        (a - b).get(from..to).squared_norm_l2() / (to - from) as f64
    };
    assert_near(
        first(&ours, "network_train"),
        error(&network, &y, 0, n),
        1e-9,
    );
    assert_near(
        first(&ours, "network_test"),
        error(&network, &y, n, all),
        1e-9,
    );
    assert_near(first(&ours, "linear_train"), error(&linear, &y, 0, n), 1e-9);
    assert_near(
        first(&ours, "linear_test"),
        error(&linear, &y, n, all),
        1e-9,
    );
    assert_near(
        first(&ours, "gap"),
        error(&network, &linear, n, all).sqrt(),
        1e-9,
    );
    Ok(())
}

#[test]
fn a_diverged_run_says_so_and_has_empty_cells() {
    let tables = [
        run::<Linearization>(json!({"width": 8, "lr": 1e3})),
        run::<MeanField>(json!({"width": 1, "rate": 5, "time": 5000})),
    ];
    for (table, column) in tables.iter().zip(["gap", "risk"]) {
        assert_eq!(
            (
                &table.cells("status").unwrap()[0],
                table.optional_numbers(column).unwrap()[0]
            ),
            (&"diverged".into(), None)
        );
    }
}

#[test]
fn the_shared_step_is_sgd_on_each_neuron() {
    let start = Draw::new(Count(0), Stream::Weights).gaussian(3, 7, 0.4);
    let (mut w, mut flow) = (start.clone(), Flow::new(&start * start.transpose() / 7.0));
    for x in Draw::new(Count(0), Stream::Inputs)
        .gaussian(3, 500, 1.0)
        .col_iter()
    {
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
