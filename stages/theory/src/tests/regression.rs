use std::f64::consts::{PI, TAU};

use respline_data::{Activation, Stream};
use respline_stage::Count;
use serde_json::json;

use super::{activation, assert_near, first, mean, number, parse, reference, run};
use crate::draw;
use crate::series::Series;
use crate::sphere::Expansion;
use crate::{FeatureSimulation, FeatureTheory, LinearModel};

#[test]
fn the_limits_match_the_reference() {
    for row in reference("rf_asymptotics") {
        let sizes = json!({"activation": activation(&row), "psi1": row["psi1"], "psi2": row["psi2"], "lambda": row["lambda"]});
        let table = run::<FeatureTheory>(sizes);
        for (ours, theirs) in [
            ("bias", "B"),
            ("variance", "V"),
            ("chi", "chi"),
            ("zeta", "zeta"),
            ("mu_star_sq", "mu_star_sq"),
        ] {
            assert_near(first(&table, ours), number(&row, theirs), 1e-9);
        }
    }
    for row in reference("rf_montecarlo") {
        let table = run::<FeatureTheory>(json!({
            "psi1": row["psi1"], "psi2": row["psi2"], "lambda": row["lambda"], "noise": row["tau_sq"], "nonlinear": row["F_star_sq"],
        }));
        for (ours, theirs) in [
            ("test_error", "risk_theory"),
            ("train_error", "train_theory"),
            ("norm_sq", "norm_sq_theory"),
        ] {
            assert_near(first(&table, ours), number(&row, theirs), 1e-4);
        }
    }
}

#[test]
fn every_activation_has_the_moments_of_a_plain_sum_and_the_right_limits() {
    for name in [
        "relu",
        "leaky-relu",
        "elu",
        "gelu",
        "sigmoid",
        "tanh",
        "shifted-relu",
        "exp-quarter",
    ] {
        let sigma: Activation = parse(name.into());
        let moment = |f: &dyn Fn(f64, f64) -> f64| -> f64 {
            let midpoints = (-60_000..60_000).map(|i| (f64::from(i) + 0.5) / 5000.0);
            midpoints
                .map(|u| f(u, sigma.at(u).0) * (-0.5 * u * u).exp() / TAU.sqrt() / 5000.0)
                .sum()
        };
        let rest =
            moment(&|_, s| s * s) - moment(&|_, s| s).powi(2) - moment(&|u, s| u * s).powi(2);
        let table = run::<FeatureTheory>(
            json!({"activation": name, "psi1": [1e11, "infinite"], "psi2": 2, "lambda": [0, 1e-15], "noise": 0.3}),
        );
        assert_near(first(&table, "mu_star_sq"), rest, 1e-6);
        for column in ["bias", "variance", "test_error"] {
            table
                .numbers(column)
                .unwrap()
                .into_iter()
                .for_each(|value| assert_near(value, first(&table, column), 1e-7));
        }
    }
}

#[test]
fn the_best_ridge_at_infinite_width_has_a_closed_form() {
    let mu_star_sq = 0.25 - 0.5 / PI;
    for snr in [0.01, 0.2, 1.0, 2.7, 2.8, 10.0] {
        let table = run::<FeatureTheory>(
            json!({"psi1": "inf", "psi2": 2, "lambda": "optimal", "noise": 1.0 / snr}),
        );
        assert_near(
            first(&table, "lambda"),
            mu_star_sq * ((0.25 / mu_star_sq / snr - 1.0) / 2.0).max(0.0),
            1e-4,
        );
    }
}

#[test]
fn a_singular_system_is_infinite_or_flagged_and_never_nan() {
    let extremes = json!([1e-12, 1, 3, 1e12]);
    for (signal, noise) in [(1, 0), (0, 1), (0, 0)] {
        let table = run::<FeatureTheory>(json!({
            "psi1": [extremes, "inf"], "psi2": extremes, "lambda": [0, 1e-12, 1e12, "optimal"], "signal": signal, "noise": noise,
        }));
        let columns = [
            "psi1",
            "psi2",
            "lambda",
            "bias",
            "variance",
            "test_error",
            "train_error",
            "norm_sq",
        ];
        let [psi1, psi2, lambda, bias, ..] = columns.map(|name| table.numbers(name).unwrap());
        for row in 0..table.len() {
            let singular = psi1[row] == psi2[row] && lambda[row] == 0.0;
            assert_eq!(
                (
                    bias[row].is_infinite(),
                    &table.cells("singular").unwrap()[row]
                ),
                (singular, &singular.into())
            );
        }
    }
    let table = run::<FeatureSimulation>(json!({"d": 10, "samples": 30, "features": [20, 30, 40]}));
    assert_eq!(
        table.cells("singular").unwrap(),
        [false, true, false].map(Into::into)
    );
    // These features span little more than the polynomials of low degree.
    let table = run::<FeatureSimulation>(
        json!({"d": 5, "samples": 400, "features": 390, "activation": "exp-quarter"}),
    );
    assert_eq!(
        (
            table.optional_numbers("test_error").unwrap()[0],
            &table.cells("singular").unwrap()[0]
        ),
        (None, &true.into())
    );
}

#[test]
fn the_series_gives_the_arc_cosine_kernel() {
    for (d, tolerance) in [(5, 2e-6), (20, 1e-9), (100, 1e-13)] {
        let w = draw::on_sphere(Count(0), Stream::Weights, [d, 100], 1.0);
        let Expansion { c, square, .. } = Expansion::new(Activation::Relu, d as f64);
        let gram = Series::product(d as f64, &c, &c).gram(w.as_ref(), square);
        for (i, j) in (0..100).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let angle = (w.col(i).transpose() * w.col(j)).min(1.0).acos();
            let exact = (angle.sin() + (PI - angle) * angle.cos()) / TAU;
            assert!(
                (gram[(i, j)] - exact).abs() < tolerance,
                "{d}: {} is not {exact}",
                gram[(i, j)]
            );
        }
    }
}

#[test]
fn simulations_match_the_reference_within_their_errors() {
    let rows = reference("rf_montecarlo");
    for nonlinear in [0.0, 0.5] {
        let draw = |seed| {
            run::<FeatureSimulation>(json!({
                "d": 100, "samples": 300, "features": [100, 600], "lambda": [1e-8, 1e-3, 0.1], "noise": 0.5, "nonlinear": nonlinear, "seed": seed,
            }))
        };
        let tables: Vec<_> = (0..20).map(draw).collect();
        let wanted = |row: &&serde_json::Value| {
            row["d"] == 100
                && number(row, "F_star_sq") == nonlinear
                && [1.0, 6.0].contains(&number(row, "psi1"))
        };
        assert_eq!(rows.iter().filter(wanted).count(), 6);
        for (index, row) in rows.iter().filter(wanted).enumerate() {
            for (ours, theirs) in [
                ("test_error", "risk_mean"),
                ("train_error", "train_mean"),
                ("norm_sq", "norm_sq_mean"),
            ] {
                let (ours, error) = mean(
                    &tables
                        .iter()
                        .map(|table| table.numbers(ours).unwrap()[index])
                        .collect::<Vec<_>>(),
                );
                assert!(
                    (ours - number(row, theirs)).abs() < 4.0 * error,
                    "{theirs} is {ours} ± {error} for {row}"
                );
            }
        }
    }
}

#[test]
fn least_squares_has_its_exact_mean_risk() {
    let draw = |seed| {
        run::<LinearModel>(
            json!({"samples": 20, "d": [5, 12, 20, 28, 60], "signal": 2, "noise": 0.5, "seed": seed}),
        )
    };
    let tables: Vec<_> = (0..500).map(draw).collect();
    let exact = [
        0.5 * 5.0 / 14.0,
        0.5 * 12.0 / 7.0,
        f64::INFINITY,
        2.0 * 8.0 / 28.0 + 10.0 / 7.0,
        2.0 * 40.0 / 60.0 + 10.0 / 39.0,
    ];
    assert_eq!(tables[0].numbers("exact").unwrap()[2], f64::INFINITY);
    assert_near(
        tables[0].numbers("limit").unwrap()[4],
        2.0 * (1.0 - 1.0 / 3.0) + 0.5 / 2.0,
        1e-14,
    );
    for index in [0, 1, 3, 4] {
        assert_near(
            tables[0].numbers("exact").unwrap()[index],
            exact[index],
            1e-14,
        );
        let (ours, error) = mean(
            &tables
                .iter()
                .map(|table| table.numbers("risk").unwrap()[index])
                .collect::<Vec<_>>(),
        );
        assert!(
            (ours - exact[index]).abs() < 4.0 * error,
            "{ours} ± {error} is not {}",
            exact[index]
        );
    }
    // The singular values of a tall Gaussian matrix span √n ± √d.
    let tall = run::<LinearModel>(json!({"samples": 1800, "d": 200, "signal": 4, "noise": 0}));
    assert_near(first(&tall, "condition"), 2.0, 0.03);
    assert_near(first(&tall, "norm"), 2.0, 1e-12);
}
