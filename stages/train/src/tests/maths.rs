use std::f64::consts::{SQRT_2, TAU};

use pulp::Scalar;
use respline_data::Activation;

use crate::simd::{Lanes, Vector};

fn scalar(vector: Vector<Scalar>) -> f64 {
    let mut lanes = Lanes::default();
    vector.store(&mut lanes, 0);
    lanes.0[0]
}

#[test]
fn elementary_functions_match_libm() {
    let sizes = (-3000..=284)
        .map(|i| 10f64.powf(f64::from(i) / 100.0))
        .chain((0..9000).map(|i| f64::from(i) / 1000.0));
    for x in sizes.flat_map(|size| [size, -size]) {
        let vector = Vector::<Scalar>::splat(Scalar, x);
        for (ours, theirs) in [
            (vector.logistic(), 1.0 / (1.0 + libm::exp(-x.max(-160.0)))),
            (vector.exp_m1(), libm::expm1(x)),
            (vector.tanh(), libm::tanh(x)),
        ] {
            assert!(
                (scalar(ours) - theirs).abs() <= 1e-14 * theirs.abs(),
                "at {x}"
            );
        }
        let (cumulative, density) = vector.normal();
        assert!(
            (scalar(cumulative) - 0.5 * libm::erfc(-x / SQRT_2)).abs() < 5e-15,
            "at {x}"
        );
        assert!(
            (scalar(density) - libm::exp(-0.5 * x * x) / TAU.sqrt()).abs() < 1e-15,
            "at {x}"
        );
    }
}

#[test]
fn activations_saturate_and_pass_nan_on() {
    use Activation::{Elu, Gelu, LeakyRelu, Relu, Sigmoid, Tanh};
    let limits = [
        (Relu, 0.0, 1e9),
        (LeakyRelu, -2e8, 1e9),
        (Elu, -1.0, 1e9),
        (Gelu, 0.0, 1e9),
        (Sigmoid, 0.0, 1.0),
        (Tanh, -1.0, 1.0),
    ];
    for (activation, low, high) in limits {
        let at = |z| scalar(Vector::splat(Scalar, z).activate(activation).0);
        assert!(
            (at(-1e9) - low).abs() < 1e-15 && (at(1e9) - high).abs() < 1e-15,
            "{activation:?}"
        );
        assert!(at(f64::NAN).is_nan(), "{activation:?}");
        for z in (-60..=60).map(|i| f64::from(i) / 10.0) {
            let ((value, slope), plain) = (
                Vector::splat(Scalar, z).activate(activation),
                activation.at(z),
            );
            assert!(
                (scalar(value) - plain.0)
                    .abs()
                    .max((scalar(slope) - plain.1).abs())
                    < 1e-14,
                "{activation:?} at {z}"
            );
        }
    }
}
