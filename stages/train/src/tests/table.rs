//! Which kernel takes which work.

use pulp::Arch;
use respline_data::Activation::{LeakyRelu, Relu, ShiftedRelu, Tanh};

use super::problem::Problem;
use crate::kernels::KERNELS;
use crate::network::Model::{Asi, Deep};
use crate::optimizer::Optimizer::{Adam, Gd, Momentum};
use crate::setup::Backend::{Auto, Candle, Dense, Leap};
use crate::setup::Precision::{F32, F64};

#[test]
fn each_kernel_is_reached_and_ours_give_the_same_bits_on_any_cpu() {
    let cases = [
        ("kinked-leap", Leap, Asi, Relu, Gd, F64),
        ("smooth-leap", Leap, Asi, Tanh, Gd, F64),
        ("grouped", Auto, Asi, Relu, Momentum, F64),
        ("sorted", Auto, Asi, Relu, Gd, F32),
        ("units", Auto, Asi, Relu, Adam, F64),
        ("two-layers", Auto, Deep, Relu, Gd, F64),
        ("deep", Auto, Deep, LeakyRelu, Gd, F32),
        ("matrix", Auto, Asi, Tanh, Adam, F32),
        ("candle", Candle, Asi, Relu, Gd, F64),
    ];
    assert_eq!(
        cases.map(|case| case.0),
        KERNELS.each_ref().map(|kernel| kernel.name)
    );
    for (name, backend, model, activation, optimizer, precision) in cases {
        let mut problem = Problem::new(2, 10, 70, model);
        problem.y.iter_mut().for_each(|y| *y /= 100.0);
        let start = problem.start.clone().with(activation);
        let mut run = problem.descent(1e-3, if backend == Leap { 3000 } else { 100 });
        run.setup.backend = backend;
        run.setup.rule.optimizer = optimizer;
        run.setup.precision = precision;
        assert_eq!(run.kernel(&start).unwrap().name, name);
        let native = run.from(&start);
        assert!(native.loss < native.start_loss, "{name}");
        run.setup.arch = Arch::Scalar;
        assert!(run.from(&start) == native, "{name}");
    }
}

#[test]
fn a_refusal_says_what_the_nearest_kernels_need() {
    let problem = Problem::new(2, 10, 70, Deep);
    let mut start = problem.start.clone();
    start.form.residual = true;
    let mut run = problem.descent(1e-3, 1);
    run.setup.backend = Dense;
    let refusal = run.kernel(&start).err().unwrap().to_string();
    assert_eq!(refusal, "`dense` needs no `residual`");

    let problem = Problem::new(2, 10, 70, Asi);
    let mut run = problem.descent(1e-3, 1);
    run.setup.backend = Leap;
    let start = problem.start.clone().with(ShiftedRelu);
    assert_eq!(
        run.kernel(&start).err().unwrap().to_string(),
        "`leap` needs `relu` or `leaky-relu`; or else a smooth activation"
    );
}
