//! A run that is stopped goes on to the same bits.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use respline_data::Activation;
use respline_stage::{Context, Positive, Stopped};
use tempfile::tempdir;

use super::problem::Problem;
use crate::checkpoint::Saving;
use crate::descent::{Descent, Outcome};
use crate::network::{Model, Network};
use crate::optimizer::Optimizer;
use crate::setup::{Backend, Precision};

fn run_in(folder: &Path, run: &Descent, start: &Network, context: &Context) -> Result<Outcome> {
    let saving = Saving {
        when_stopped_after: Duration::ZERO,
        ..Saving::default()
    };
    run.run_in(start, Some(folder.into()), saving, context)
}

/// Interrupts the run at each tenth of its steps, and starts it again.
fn assert_goes_on(run: Descent, start: &Network) -> Outcome {
    let interrupt = Arc::new(AtomicBool::new(false));
    let looks = AtomicUsize::new(0);
    let measure = |network: &Network| {
        interrupt.store(true, Relaxed);
        looks.fetch_add(1, Relaxed);
        Ok(network.parameters().take(3).collect())
    };
    let run = Descent {
        traced: (1..10)
            .map(|tenth| tenth * run.stop.max_steps.0 / 10)
            .collect(),
        measure: Some(&measure),
        ..run
    };
    let expected = run.from(start);
    let expected_looks = looks.swap(0, Relaxed);
    let context = Context::new(Default::default(), interrupt.clone(), None);
    let folder = tempdir().unwrap();
    for stops in 0.. {
        interrupt.store(false, Relaxed);
        match run_in(folder.path(), &run, start, &context) {
            Err(error) => assert_eq!(error.downcast::<Stopped>().unwrap(), Stopped::Interrupted),
            Ok(outcome) => {
                assert!(stops > 1 && context.warnings().is_empty());
                assert!(
                    outcome == expected,
                    "{:?}, {:?}",
                    run.setup.backend,
                    start.form
                );
                break;
            }
        }
    }
    assert_eq!(
        looks.load(Relaxed),
        expected_looks,
        "steps were taken twice"
    );
    expected
}

#[test]
fn every_backend_goes_on_to_the_same_bits() {
    for seed in 0..200 {
        let problem = Problem::of_any_shape(seed);
        for backend in problem.any_descent(1).backends(&problem.start) {
            let mut run = problem.any_descent(40);
            run.setup.backend = backend;
            assert_goes_on(run, &problem.start);
        }
    }
}

#[test]
fn so_do_groups_that_change_and_leaps_and_a_run_that_was_halved() {
    let problem = Problem::new(1, 10, 5000, Model::Asi);
    for optimizer in [Optimizer::Gd, Optimizer::Momentum] {
        let mut run = problem.descent(2e-5, 5000);
        run.setup.backend = Backend::Grouped;
        run.setup.rule.optimizer = optimizer;
        run.stop.min_delta = Some(Positive(1e-3));
        assert_goes_on(run, &problem.start);
    }

    let mut problem = Problem::new(1, 10, 300, Model::Asi);
    problem.y.iter_mut().for_each(|y| *y /= 20.0);
    for optimizer in [Optimizer::Gd, Optimizer::Momentum] {
        let mut run = problem.descent(1e-3, 50_000);
        run.setup.backend = Backend::Leap;
        run.setup.rule.optimizer = optimizer;
        assert_goes_on(run, &problem.start.clone().with(Activation::Tanh));
    }

    let mut run = problem.descent(1e-3, 50_000);
    run.setup.backend = Backend::Leap;
    assert_goes_on(run, &problem.start);

    let mut run = problem.descent(1e-3, 50_000);
    run.setup.precision = Precision::F32;
    assert_goes_on(run, &problem.start);

    let mut run = problem.descent(0.2, 1000);
    run.max_halvings = 20;
    run.stop.divergence = Some(Positive(2.0));
    assert!(assert_goes_on(run, &problem.start).halvings > 1);
}

#[test]
fn a_damaged_checkpoint_is_set_aside() {
    let problem = Problem::new(1, 10, 30, Model::Asi);
    let run = problem.descent(1e-3, 100);
    let folder = tempdir().unwrap();
    let stopped = Context::new(Default::default(), AtomicBool::new(true).into(), None);
    assert!(run_in(folder.path(), &run, &problem.start, &stopped).is_err());
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap();
    let mut bytes = std::fs::read(file.path()).unwrap();
    bytes[100] ^= 1;
    for damaged in [&bytes[..], &bytes[..10]] {
        std::fs::write(file.path(), damaged).unwrap();
        let context = Context::default();
        let outcome = run_in(folder.path(), &run, &problem.start, &context).unwrap();
        assert!(outcome == run.from(&problem.start));
        assert!(context.warnings()[0].contains("damaged"));
    }
}

#[test]
fn a_kernel_does_not_go_on_from_the_checkpoint_of_another() {
    let problem = Problem::new(1, 10, 30, Model::Asi);
    let mut run = problem.descent(1e-3, 100);
    let folder = tempdir().unwrap();
    let stopped = Context::new(Default::default(), AtomicBool::new(true).into(), None);
    assert!(run_in(folder.path(), &run, &problem.start, &stopped).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    run.setup.backend = Backend::Grouped;
    let outcome = run_in(folder.path(), &run, &problem.start, &Context::default());
    assert!(outcome.unwrap() == run.from(&problem.start));
}
