//! What must not change a single bit of a run.

use pulp::Arch;
use respline_stage::{Context, Cores, Count};
use respline_univariate::Activation::{Gelu, Relu};

use super::descent;
use super::problem::{Problem, every_setting};
use crate::backend::Kernel;
use crate::draw::Model;
use crate::network::Network;
use crate::optimizer::Optimizer::{Adam, Gd};
use crate::trace::Trace;

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let mut others = vec![Arch::Scalar];
    #[cfg(target_arch = "x86_64")]
    others.extend(pulp::x86::V3::try_new().map(Arch::V3));
    for (problem, activation, optimizer) in every_setting() {
        let can_group = matches!(problem.start, Network::Shallow(_))
            && activation.leak().is_some()
            && optimizer != Adam;
        for kernel in [Kernel::Dense]
            .into_iter()
            .chain(can_group.then_some(Kernel::Grouped))
        {
            let mut run = descent(&problem.x, &problem.y, 200);
            (run.kernel, run.setup.activation, run.setup.optimizer) =
                (kernel, activation, optimizer);
            let native = run.from(&problem.start, 0.002);
            for &arch in &others {
                run.setup.arch = arch;
                assert!(
                    run.from(&problem.start, 0.002).network == native.network,
                    "{arch:?}, {kernel:?}, {activation:?}, {optimizer:?}"
                );
            }
        }
    }
}

#[test]
fn threads_do_not_change_a_bit() {
    let problem = Problem::new(5, 10, 2700, Model::Asi);
    for (activation, optimizer) in [(Relu, Adam), (Gelu, Gd)] {
        let mut run = descent(&problem.x, &problem.y, 20);
        (run.setup.activation, run.setup.optimizer) = (activation, optimizer);
        let alone = run.from(&problem.start, 1e-4).network;
        for count in [2, 5] {
            let context = Context::default().on(
                Cores {
                    count,
                    ..Cores::default()
                }
                .into(),
                1,
                None,
            );
            assert!(run.run(&problem.start, 1e-4, &context).unwrap().network == alone);
        }
    }
}

#[test]
fn a_trace_does_not_change_the_result() {
    let problem = Problem::new(4, 10, 500, Model::Asi);
    let mut run = descent(&problem.x, &problem.y, 2500);
    run.kernel = Kernel::Grouped;
    let plain = run.from(&problem.start, 0.001);
    run.trace = Some(Trace {
        every: Some(Count(1000)),
        log: None,
        predictions: true,
    });
    let traced = run.from(&problem.start, 0.001);
    assert!(traced.network == plain.network);
    assert_eq!(
        traced
            .moments
            .iter()
            .map(|moment| moment.step)
            .collect::<Vec<_>>(),
        [0, 1000, 2000, 2500]
    );
    for moment in traced.moments {
        let loss = moment
            .grid
            .iter()
            .zip(&problem.y)
            .map(|(f, y)| (f - y).powi(2))
            .sum::<f64>()
            / 10.0;
        assert!((loss - moment.loss).abs() < 1e-12);
    }
}
