//! About what a run takes. Planning does not know the data, and takes it to be ten points on a line.

use respline_stage::Cost;

use super::params::Train;
use crate::kernels::Kernel;
use crate::setup::Backend;

/// A run of leaps takes about as long as this many steps, if the network is wide.
const LEAPS_AS_STEPS: f64 = 2e4;
/// For the predictions at one moment, on the usual grid.
pub const SNAPSHOT_BYTES: usize = 200_000;
const SNAPSHOT_SECONDS: f64 = 2e-3;
const START_SECONDS: f64 = 0.01;
/// For one starting weight.
const DRAW_SECONDS: f64 = 5e-8;

pub fn planned(train: &Train) -> Cost {
    let job = train.planned_job();
    // `check` refuses a job that no kernel can do.
    let Ok(kernel) = Kernel::choose(train.backend, &job) else {
        return Cost::SMALL;
    };
    let mut steps = train.stop.likely_end(0) as f64;
    if train.backend == Backend::Leap {
        steps = steps.min(LEAPS_AS_STEPS);
    }
    let snapshots = snapshots(train);
    let for_weights = kernel.bytes_for_parameter(&job) * job.parameters;
    let drawing = job.parameters * DRAW_SECONDS;
    let stepping = steps * kernel.seconds_for_step(&job);
    Cost {
        seconds: START_SECONDS + drawing + stepping + snapshots as f64 * SNAPSHOT_SECONDS,
        bytes: (Cost::SMALL.bytes
            + kernel.bytes_for_points(&job)
            + (snapshots * SNAPSHOT_BYTES) as u64)
            .saturating_add(for_weights as u64),
    }
}

pub fn snapshots(train: &Train) -> usize {
    let trace = train.trace.filter(|trace| trace.predictions);
    trace.map_or(0, |trace| trace.count(train.stop.max_steps.0) as usize)
}
