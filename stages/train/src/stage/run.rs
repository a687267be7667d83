//! From the stage's inputs to a trained network.

use anyhow::{Result, ensure};
use respline_stage::{Cell, Context, Inputs, Outputs};
use respline_table::prelude::*;
use respline_univariate::{Classes, Examples, Points, Prior, Role};

use super::results::Results;
use super::{START, Train, cost};
use crate::descent::Descent;
use crate::kernels::Kernel;
use crate::loss::Loss;
use crate::network::Network;
use crate::predict::predict;
use crate::weights;

pub fn train(train: &Train, inputs: &Inputs, context: &Context) -> Result<Outputs> {
    let data = inputs.read("data", Examples::read)?;
    ensure!(
        train.loss != Loss::CrossEntropy || data.classes.is_some(),
        "`loss: cross-entropy` needs classes; give the `dataset` stage `classes: true`"
    );
    reserve(train, &data, context)?;
    let x = data.x.select(data.indices(Role::Train));
    let y = data.part(Role::Train, &data.targets());
    let (start, init) = start(train, &data, &x, inputs)?;

    let untraced = train.descent(&data, &x, &y, context);
    let setup = untraced.setup;
    let on_grid = |network: &Network| predict(network, setup.grid, setup.precision, context);
    let has_snapshots = data.grid.is_some() && train.trace.is_some_and(|it| it.predictions);
    let descent = Descent {
        measure: has_snapshots.then_some(&on_grid),
        ..untraced
    };
    let kernel = descent.kernel(&start)?;
    context.reserve(kernel.bytes_for_points(&descent.job(&start)))?;
    let outcome = descent.run(&start, context)?;

    let results = Results {
        data: &data,
        descent: &descent,
        start: &start,
        outcome: &outcome,
        context,
    };
    let mut summary = results.summary()?;
    summary = summary.with("kernel", [kernel.backend.name()]);
    summary = summary.with("init", [init]);
    if data.classes.is_some() {
        summary = summary.with(Classes::LOGITS, [train.loss == Loss::CrossEntropy]);
    }
    let outputs = Outputs::new().table("summary", &summary)?;
    let outputs = results.add_trace(results.add_fit(outputs)?)?;
    // A diverged network holds NaNs, whose bits differ between CPUs.
    if train.weights.unwrap_or(train.width.0 <= 10_000) && !results.has_diverged() {
        return Ok(outputs.file(weights::FILE, weights::to_safetensors(&outcome.network)?));
    }
    Ok(outputs)
}

/// The memory that planning could not foresee: further inputs and outputs, many points, a fine grid.
fn reserve(train: &Train, data: &Examples, context: &Context) -> Result<()> {
    let architecture = train.architecture(data.x.inputs(), data.outputs());
    let planned = train.planned_job();
    let further = architecture.parameters() - planned.parameters;
    let for_weights =
        further * Kernel::choose(train.backend, &planned)?.bytes_for_parameter(&planned);
    // A number in a table is there about four times over before the table is written.
    let for_row = 32 * (data.x.numbers().map_or(0, |_| data.x.inputs()) + data.outputs() + 2);
    let grid = data.grid.as_ref().map_or(0, |grid| grid.x.count());
    let for_snapshot = (for_row * grid).saturating_sub(cost::SNAPSHOT_BYTES);
    let for_tables = for_row * (data.y.len() + grid) + for_snapshot * cost::snapshots(train);
    Ok(context.reserve((for_weights + for_tables as f64) as u64)?)
}

/// The starting network, and how it was drawn.
fn start(train: &Train, data: &Examples, x: &Points, inputs: &Inputs) -> Result<(Network, Cell)> {
    ensure!(
        x.inputs() == 1 || !inputs.has(Prior::PORT.name),
        "the input `zeta` is for data with one input, and this has {}",
        x.inputs()
    );
    let prior = Prior::read(train.init, inputs, x.on_line().unwrap_or_default())?;
    let architecture = train.architecture(x.inputs(), data.outputs());
    let drawn = architecture.draw(&prior, train.init, train.seed.0);
    if !inputs.has(START) {
        if !train.other_init {
            inputs.read("data", |files| prior.ensure_same(files, "line"))?;
        }
        return Ok((drawn, prior.label().into()));
    }
    let given = inputs.read(START, |files| weights::read(files, &drawn))?;
    Ok((given, Cell::Null))
}
