use respline_stage::{Count, Positive};
use respline_table::Status;

use crate::batches::{Batches, Batching};
use crate::layers::Layers;
use crate::schedule::{Pace, Plateau, Rates, Schedule};
use crate::stop::{Stop, StopRules};
use crate::trace::Trace;

fn end(stop: Stop, loss: impl Fn(u64) -> f64) -> (u64, Status) {
    let mut rules = StopRules::new(stop, loss(0), 0.0);
    (0..)
        .find_map(|step| Some((step, rules.verdict(step, loss(step))?)))
        .unwrap()
}

#[test]
fn each_stop_rule_ends_a_run_at_the_right_step() {
    let stop = Stop {
        max_steps: Count(1000),
        ..Stop::default()
    };
    assert_eq!(end(stop, |_| 1.0), (1000, Status::MaxSteps));
    assert_eq!(
        end(
            Stop {
                max_steps: Count(0),
                ..stop
            },
            |_| 1.0
        ),
        (0, Status::MaxSteps)
    );
    assert_eq!(
        end(
            Stop {
                loss: Some(Positive(0.25)),
                ..stop
            },
            |t| 0.5f64.powi(t as i32)
        ),
        (3, Status::Converged)
    );
    assert_eq!(end(stop, |t| 10f64.powi(t as i32)), (7, Status::Diverged));
    assert_eq!(
        end(stop, |t| if t < 5 { 1.0 } else { f64::NAN }),
        (5, Status::Diverged)
    );
    assert_eq!(end(stop, |t| t as f64 * 1e-31), (1000, Status::MaxSteps));
    // The last gain is at the check of step 50, and those of steps 60, 70 and 80 find none.
    let patient = Stop {
        min_delta: Some(Positive(0.5)),
        every: Count(10),
        ..stop
    };
    assert_eq!(
        end(patient, |t| 100.0 - t.min(50) as f64),
        (80, Status::Stalled)
    );
}

#[test]
fn the_plateau_schedule_halves_after_each_stretch_without_gain() {
    let mut pace = Pace::constant(8.0);
    pace.schedule = Schedule::Plateau;
    pace.plateau = Plateau {
        patience: Count(3),
        min_delta: Positive(0.1),
    };
    let mut rates = Rates::new(pace, 100);
    let losses = [
        5.0, 4.0, 3.95, 3.93, 3.91, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0,
    ];
    let seen: Vec<f64> = (0..)
        .zip(losses)
        .map(|(step, loss)| rates.after(step, loss))
        .collect();
    assert_eq!(
        seen,
        [8.0, 8.0, 8.0, 8.0, 4.0, 4.0, 4.0, 4.0, 2.0, 2.0, 2.0, 1.0]
    );
}

#[test]
fn log_spaced_traces_run_from_the_first_step_to_the_last() {
    let trace = |count| Trace {
        every: None,
        log: Some(Count(count)),
        predictions: false,
    };
    assert_eq!(trace(5).steps(10_000), [0, 1, 10, 100, 1000, 10_000]);
    assert_eq!(trace(50).steps(3), [0, 1, 2, 3]);
}

#[test]
fn a_costly_loss_is_read_only_where_a_rule_needs_it() {
    let looks = |stop: Stop, in_epoch| {
        let mut rules = StopRules::new(stop, 1.0, 0.0);
        let mut steps = vec![0];
        while let Some(&step) = steps.last()
            && rules.verdict(step, 1.0 / (1.0 + step as f64)).is_none()
        {
            steps.push(rules.next_need(step, in_epoch));
        }
        steps
    };
    let mut stop = Stop::after(5500);
    assert_eq!(looks(stop, 1), [0, 1000, 2000, 4000, 5500]);
    assert_eq!(looks(stop, 100), [0, 1600, 3200, 5500]);
    let each_check = [0, 1000, 2000, 3000, 4000, 5000, 5500];
    stop.min_delta = Some(Positive(1e-9));
    assert_eq!(looks(stop, 1), each_check);
    stop.min_delta = None;
    stop.loss = Some(Positive(1e-9));
    assert_eq!(looks(stop, 10), each_check);
    assert_eq!(looks(stop, 1).len(), 5501);
}

#[test]
fn each_epoch_visits_every_point_once_in_an_order_of_its_own() {
    let epoch = |seed, number: u64| {
        let mut batches = Batches::new(Batching { size: 4, seed }, 10);
        [0, 1, 2].map(|step| batches.after(3 * number + step).to_vec())
    };
    assert_eq!(epoch(1, 5).map(|batch| batch.len()), [4, 4, 2]);
    let mut points = epoch(1, 5).concat();
    points.sort();
    assert_eq!(points, Vec::from_iter(0..10));
    assert!(epoch(1, 5) != epoch(1, 6) && epoch(1, 5) != epoch(2, 5));
}

#[test]
fn layers_share_all_the_units() {
    let shares = Layers::Shares([2, 3, 2].map(Count).into());
    assert_eq!(shares.sizes(500), [143, 214, 143]);
    assert_eq!(shares.sizes(7), [2, 3, 2]);
    assert_eq!(Layers::Equal(Count(3)).sizes(11), [4, 4, 3]);
}
