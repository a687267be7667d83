//! What must not change a single bit of a run.

use pulp::Arch;
use respline_data::Activation::{Gelu, Relu};
use respline_data::{Init, Points, Random};
use respline_stage::{Context, Cores};

use super::descent;
use super::problem::{Problem, architecture, draw, every_setting};
use crate::descent::Descent;
use crate::network::{Model, Network};
use crate::optimizer::Optimizer::{Adam, Gd};
use crate::setup::{Backend, Precision};

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let mut others = vec![Arch::Scalar];
    #[cfg(target_arch = "x86_64")]
    others.extend(pulp::x86::V3::try_new().map(Arch::V3));
    let of_any_shape =
        (0..100).map(|seed| (Problem::of_any_shape(seed), [Gd, Adam][seed as usize % 2]));
    for (index, (problem, optimizer)) in every_setting().chain(of_any_shape).enumerate() {
        let mut run = problem.descent(0.002, 100);
        if index > 150 {
            run.setup.precision = Precision::F32;
        }
        run.setup.rule.optimizer = optimizer;
        let mut backends = run.backends(&problem.start);
        backends.retain(|backend| *backend != Backend::Candle);
        for backend in backends {
            run.setup.backend = backend;
            run.setup.arch = Arch::new();
            let native = run.from(&problem.start);
            for &arch in &others {
                run.setup.arch = arch;
                let form = problem.start.form;
                assert!(
                    run.from(&problem.start) == native,
                    "{arch:?}, {backend:?}, {form:?}, {optimizer:?}"
                );
            }
        }
    }
}

fn assert_threads_change_nothing(run: &Descent, start: &Network) {
    assert!(run.useful_threads(start).unwrap() > 2);
    let alone = run.from(start);
    for count in [2, 5] {
        let cores = Cores {
            count,
            ..Cores::default()
        };
        let context = Context::default().on(cores.into(), 1, None);
        assert!(run.run(start, &context).unwrap() == alone);
    }
}

#[test]
fn threads_do_not_change_a_bit() {
    let problem = Problem::new(5, 10, 2700, Model::Asi);
    for (activation, optimizer) in [(Relu, Adam), (Gelu, Gd)] {
        let mut run = problem.descent(1e-4, 20);
        run.setup.rule.optimizer = optimizer;
        assert_threads_change_nothing(&run, &problem.start.clone().with(activation));
    }

    let mut problem = Problem::new(5, 10, 2700, Model::Asi);
    problem.y.iter_mut().for_each(|y| *y /= 100.0);
    let mut run = problem.descent(1e-4, 5000);
    run.setup.backend = Backend::Leap;
    assert_threads_change_nothing(&run, &problem.start.clone().with(Gelu));

    let mut random = Random::new(0, 0);
    let mut numbers = |count| Vec::from_iter((0..count).map(|_| random.unit()));
    let x = Points::new(333, numbers(333 * 501));
    let y = numbers(501);
    let mut architecture = architecture(Model::Deep, vec![401]);
    architecture.inputs = 333;
    let mut run = descent(&x, &y, 1e-4, 4);
    run.setup.rule.optimizer = Adam;
    assert_threads_change_nothing(&run, &draw(&architecture, Init::default(), 0));
}

#[test]
fn a_trace_does_not_change_the_result() {
    for seed in 0..60 {
        let problem = Problem::of_any_shape(seed);
        let measure = |network: &Network| Ok(network.at(&problem.x));
        let mut run = problem.any_descent(25);
        for backend in run.backends(&problem.start) {
            run.setup.backend = backend;
            run.traced.clear();
            let plain = run.from(&problem.start);
            run.traced = vec![0, 10, 20];
            run.measure = Some(&measure);
            let traced = run.from(&problem.start);
            assert!(traced.network == plain.network, "seed {seed}");
            let steps = traced.moments.iter().map(|moment| moment.step);
            assert_eq!(Vec::from_iter(steps), [0, 10, 20, 25]);
            for moment in traced.moments {
                let objective = run.setup.objective;
                let weight = objective.weight(problem.x.count());
                let gradient = &mut problem.y.clone();
                let loss = objective.evaluate(weight, &moment.values, &problem.y, gradient);
                assert!((loss - moment.loss).abs() < 1e-6 * loss, "seed {seed}");
            }
        }
    }
}
