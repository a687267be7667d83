use std::f64::consts::{PI, TAU};

use respline_stage::Positive;

use respline_data::Distribution::{self, Normal, Sphere, Uniform};
use respline_data::{Init, Prior};

use crate::variational::Variational;

fn inits() -> Vec<Init> {
    let choices = [
        Uniform(Positive(1.0)),
        Uniform(Positive(2.0)),
        Normal(Positive(0.7)),
    ];
    choices
        .iter()
        .chain(&[Sphere(Positive(0.7))])
        .flat_map(|&w| {
            choices.map(|b| Init {
                w,
                b,
                ..Init::default()
            })
        })
        .collect()
}

fn density(of: Distribution, t: f64) -> f64 {
    match of {
        Uniform(Positive(a)) => f64::from(t.abs() <= a) / (2.0 * a),
        Normal(Positive(sigma)) => (-0.5 * (t / sigma).powi(2)).exp() / (sigma * TAU.sqrt()),
        Sphere(_) => panic!("it has no density"),
    }
}

/// Midpoints and their weights, on a range that holds all but a negligible tail.
fn nodes(of: Distribution, count: u32) -> Vec<(f64, f64)> {
    let reach = match of {
        Uniform(Positive(a)) => a,
        Normal(Positive(sigma)) => 7.0 * sigma,
        Sphere(Positive(radius)) => return vec![(-radius, 0.5), (radius, 0.5)],
    };
    let step = 2.0 * reach / f64::from(count);
    (0..count)
        .map(|i| -reach + (f64::from(i) + 0.5) * step)
        .map(|t| (t, density(of, t) * step))
        .collect()
}

#[test]
fn zeta_matches_its_defining_integral() {
    for init in inits() {
        for x in [0.0, 0.01, -0.4, 0.9, 2.5] {
            let direct: f64 = nodes(init.w, 2_000_000)
                .iter()
                .map(|(w, weight)| weight * w.abs().powi(3) * density(init.b, w * x))
                .sum();
            assert!(
                (init.zeta(x) - direct).abs() <= 1e-4 * direct,
                "{init:?} at {x}"
            );
        }
    }
    let normal = Init {
        w: Normal(Positive(1.0)),
        b: Normal(Positive(1.0)),
        ..Init::default()
    };
    assert!((normal.zeta(0.5) - 2.0 / (PI * 1.25 * 1.25)).abs() < 1e-15);
    assert_eq!(Init::default().zeta(1.0), 1.0 / 16.0);
}

/// Kernel regression with a free line, from a kernel summed over a grid of units.
#[test]
fn the_mean_end_tangent_is_the_line_of_kernel_regression() {
    let (x, y) = ([-1.0, -0.3, 0.2, 1.0], [0.5, -1.0, 0.7, 0.1]);
    for init in inits() {
        let mut system = [[0.0_f64; 7]; 6];
        let biases = nodes(init.b, 1200);
        for (w, p) in nodes(init.w, 1000) {
            for (b, q) in &biases {
                let features = x.map(|x| (w * x + b).max(0.0));
                for (i, j) in (0..16).map(|entry| (entry / 4, entry % 4)) {
                    system[i][j] += p * q * features[i] * features[j];
                }
            }
        }
        for i in 0..4 {
            (
                system[i][4],
                system[4][i],
                system[i][5],
                system[5][i],
                system[i][6],
            ) = (x[i], x[i], 1.0, 1.0, y[i]);
        }
        for pivot in 0..6 {
            let row = system[pivot].map(|entry| entry / system[pivot][pivot]);
            system = system.map(|other| std::array::from_fn(|k| other[k] - other[pivot] * row[k]));
            system[pivot] = row;
        }
        let prior = Prior::Independent(init);
        let line = Variational::solve(&prior, &x, &y).unwrap().line();
        assert!((line.u[0] - system[4][6]).abs() < 2e-3, "{init:?}");
        assert!((line.v - system[5][6]).abs() < 2e-3, "{init:?}");
    }
}
