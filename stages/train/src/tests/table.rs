//! Which kernel takes which work.

use pulp::Arch;
use respline_data::Activation::{LeakyRelu, Relu, Tanh};
use respline_data::{Init, Points};

use super::descent;
use super::problem::{Problem, architecture, draw};
use crate::kernels::KERNELS;
use crate::network::Model::{Asi, Deep};
use crate::optimizer::Optimizer::{Adam, Gd, Momentum};
use crate::setup::Backend::{Auto, Candle, Dense, Leap};
use crate::setup::Precision::{F32, F64};

/// The losses are on record only to show a change of bits. After a change that is meant, record
/// them anew, and regenerate the paper.
#[test]
fn each_kernel_is_reached_and_ours_give_the_same_bits_on_any_machine() {
    let cases = [
        ("kinked-leap", Leap, Asi, Relu, Gd, F64),
        ("smooth-leap", Leap, Asi, Tanh, Gd, F64),
        ("grouped", Auto, Asi, Relu, Momentum, F64),
        ("sorted", Auto, Asi, Relu, Gd, F32),
        ("units", Auto, Asi, Relu, Adam, F64),
        ("deep", Auto, Deep, LeakyRelu, Gd, F32),
        ("matrix", Auto, Asi, Tanh, Adam, F32),
        ("candle", Candle, Asi, Relu, Gd, F64),
    ];
    let recorded = [
        0.006104281455665755,
        0.019998195469076257,
        0.023375496518723494,
        0.03979794805084202,
        0.008480216337108881,
        0.040026699736069926,
        0.04061445043895406,
    ];
    assert_eq!(
        cases.map(|case| case.0),
        KERNELS.each_ref().map(|kernel| kernel.name)
    );
    let x = Points::new(1, vec![-1.0, -0.6, -0.1, 0.3, 0.4, 1.0]);
    let y = [0.3, -0.2, 0.1, 0.4, 0.0, -0.1];
    let mut losses = Vec::new();
    for (name, backend, model, activation, optimizer, precision) in cases {
        let hidden = if model == Deep {
            vec![20, 30]
        } else {
            vec![70]
        };
        let weights = (0..).map(|index| 0.3 * libm::sin(f64::from(index * index)));
        let start = draw(&architecture(model, hidden), Init::default(), 0)
            .with_parameters(weights)
            .with(activation);
        let mut run = descent(&x, &y, 0.01, if backend == Leap { 30_000 } else { 100 });
        run.setup.backend = backend;
        run.setup.rule.optimizer = optimizer;
        run.setup.precision = precision;
        assert_eq!(run.kernel(&start).unwrap().name, name);
        let outcome = run.from(&start);
        assert!(outcome.loss < outcome.start_loss, "{name}");
        if backend != Candle {
            run.setup.arch = Arch::Scalar;
            assert!(run.from(&start) == outcome, "{name}");
            losses.push(outcome.loss);
        }
    }
    assert_eq!(losses, recorded);
}

#[test]
fn a_refusal_says_what_the_nearest_kernel_needs() {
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
    run.setup.rule.optimizer = Adam;
    assert_eq!(
        run.kernel(&problem.start).err().unwrap().to_string(),
        "`leap` needs `gd`"
    );
}
