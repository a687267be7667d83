use faer::Mat;
use respline_data::sphere::{harmonics, orthonormal, rescale};
use respline_data::{Activation, Stream};
use respline_stage::{Count, Inputs};
use respline_table::prelude::*;
use serde_json::json;

use super::{activation, assert_near, first, mean, number, outputs, parse, reference, run};
use crate::Approximation;
use crate::approximation::gram::Features;
use crate::draw;
use crate::sphere::Expansion;

#[test]
fn coefficients_match_the_reference() {
    for row in reference("gegenbauer") {
        let (d, k) = (number(&row, "d"), number(&row, "k") as usize);
        let ours = Expansion::new(parse(activation(&row)), d).c[k];
        assert!(
            (ours - number(&row, "coefficient")).abs() < 1e-11,
            "{ours} for {row}"
        );
        assert_near(
            harmonics(d).nth(k).unwrap(),
            number(&row, "harmonic_dim"),
            1e-13,
        );
    }
    // In a million dimensions they are nearly Hermite coefficients, which for exp(u/4) are e^(1/32)/(4ᵏ√k!).
    let c = Expansion::new(Activation::ExpQuarter, 1e6).c;
    assert_near(c[3], (1.0_f64 / 32.0).exp() / 64.0 / 6.0_f64.sqrt(), 1e-5);
}

#[test]
fn errors_for_fixed_weights_match_the_reference() {
    let third = 1.0 / 3.0_f64.sqrt();
    for row in reference("staircase_fixed") {
        let (d, neurons) = (number(&row, "d") as usize, number(&row, "N") as usize);
        let mut w = Mat::from_fn(d, neurons, |j, i| {
            (((i + 1) * (j + 1) * (j + 1) + i + 1) as f64).sin()
        });
        (0..neurons).for_each(|i| rescale(w.col_as_slice_mut(i), 1.0));
        let model = match row["model"] == "nt" {
            true => Features::Nt,
            false => Features::Rf,
        };
        let v = Mat::identity(d, 1);
        let steps = model
            .errors(
                parse(activation(&row)),
                &[0.0, third, third, third],
                w.as_ref(),
                v.as_ref(),
            )
            .unwrap();
        assert!(
            (steps[neurons - 1].error - number(&row, "risk")).abs() < 1e-6,
            "{row}"
        );
    }
}

#[test]
fn the_tangent_error_is_that_of_a_regression_on_many_points() {
    let (d, neurons, n) = (6, 4, 100_000);
    let x = draw::on_sphere(Count(1), Stream::Inputs, [d, n], (d as f64).sqrt());
    let [w, v] = [(Stream::Weights, neurons), (Stream::Target, 1)]
        .map(|(stream, count)| draw::on_sphere(Count(1), stream, [d, count], 1.0));
    let (u, along) = (x.transpose() * &w, x.transpose() * &v);
    let y = Mat::from_fn(n, 1, |i, _| {
        orthonormal(d as f64, along[(i, 0)])
            .zip([0.0, 0.0, 0.8, 0.6])
            .map(|(q, f)| q * f)
            .sum::<f64>()
    });
    for sigma in [Activation::Relu, Activation::Gelu, Activation::Tanh] {
        let z = Mat::from_fn(n, d * neurons, |i, k| {
            sigma.at(u[(i, k / d)]).1 * x[(k % d, i)]
        });
        let basis = z.qr().compute_thin_Q();
        let sampled = (&y - &basis * (basis.transpose() * &y)).squared_norm_l2() / n as f64;
        let steps = Features::Nt
            .errors(sigma, &[0.0, 0.0, 0.8, 0.6], w.as_ref(), v.as_ref())
            .unwrap();
        assert_near(steps[neurons - 1].error, sampled, 0.02);
    }
}

#[test]
fn random_weights_and_the_prediction_match_the_reference() {
    for row in reference("staircase_risk") {
        let mut with = json!({"activation": activation(&row), "d": row["d"], "degrees": [1, 2, 3], "neurons": row["N"]});
        if let Some(predicted) = row["predicted"].as_f64() {
            with["model"] = "rf-predicted".into();
            assert_near(
                first(&run::<Approximation>(with.clone()), "error"),
                predicted,
                1e-4,
            );
        }
        if number(&row, "N")
            * if row["model"] == "nt" {
                number(&row, "d")
            } else {
                1.0
            }
            <= 1000.0
        {
            with["model"] = row["model"].clone();
            let draw = |seed: u64| {
                with["seed"] = seed.into();
                first(&run::<Approximation>(with.clone()), "error")
            };
            let (ours, error) = mean(&(0..4).map(draw).collect::<Vec<_>>());
            let allowed = 5.0 * error.hypot(number(&row, "risk_sd") / 2.0);
            assert!(
                (ours - number(&row, "risk_mean")).abs() < allowed,
                "{ours} ± {error} for {row}"
            );
        }
    }
}

#[test]
fn plateaus_are_flat_in_high_dimensions_and_relu_never_learns_degree_three() {
    let theory = |sigma| {
        run::<Approximation>(
            json!({"model": "rf-predicted", "activation": sigma, "d": 1e6 as u64, "degrees": [1, 2, 3], "neurons": [1e3, 1e9, 1e15, 1e21]}),
        )
    };
    for (sigma, last) in [("exp-quarter", 0.0), ("relu", 1.0 / 3.0)] {
        let table = theory(sigma);
        let near = |name, values: [f64; 4]| {
            table
                .numbers(name)
                .unwrap()
                .iter()
                .zip(values)
                .all(|(a, b)| (a - b).abs() < 2e-3)
        };
        assert!(
            near("error", [1.0, 2.0 / 3.0, 1.0 / 3.0, last])
                && near("plateau", [1.0, 2.0 / 3.0, 1.0 / 3.0, 0.0]),
            "{table:?}"
        );
    }
}

#[test]
fn dependent_features_are_flagged_and_the_goal_is_interpolated() {
    let with = json!({"activation": "exp-quarter", "d": 5, "degrees": 2, "neurons": [10, 11, 12, 13, 14, 15, 16, 800], "goal": 0.4});
    let outputs = outputs::<Approximation>(with, &Inputs::new());
    let (errors, needed) = (
        outputs.find_table(None).unwrap().unwrap(),
        first(
            &outputs.find_table(Some("needed")).unwrap().unwrap(),
            "neurons",
        ),
    );
    let (error, flags) = (
        errors.numbers("error").unwrap(),
        errors.cells("singular").unwrap(),
    );
    assert!(flags[0] == false.into() && flags[7] == true.into() && error[7] < 1e-6);
    let (below, share) = (needed as usize - 10, needed.fract());
    assert_near(
        (1.0 - share) * error[below] + share * error[below + 1],
        0.4,
        1e-12,
    );
}

#[test]
fn two_aligned_relus_give_a_line_and_a_known_share_of_a_parabola() {
    let error = |degree| {
        first(
            &run::<Approximation>(
                json!({"model": "aligned", "d": 10, "degrees": degree, "scales": [0, 1, 2]}),
            ),
            "error",
        )
    };
    assert!(error(1) < 1e-20);
    // The even part of their span is |u|, whose coefficient is twice ReLU's.
    assert_near(error(2), 1.0 - (2.0 * 0.273_245_952_692_f64).powi(2), 1e-10);
}
