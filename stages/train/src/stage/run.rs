//! From the stage's inputs to a trained network.

use anyhow::{Result, ensure};
use respline_data::{Classes, Dataset, Points, Prior, Role, Units, ensure_same_init};
use respline_stage::{Cell, Context, Inputs, Outputs};
use respline_table::prelude::*;

use super::cost;
use super::params::{START, Train};
use super::results::Results;
use crate::descent::Descent;
use crate::kernels::Kernel;
use crate::loss::Loss;
use crate::network::Network;
use crate::predict::predict;
use crate::weights;

/// By default, weights are written up to this width.
const WIDEST_WITH_WEIGHTS: u64 = 10_000;
/// A number is there about four times over before its table is written.
const BYTES_FOR_CELL: usize = 32;

pub fn train(train: &Train, inputs: &Inputs, context: &Context) -> Result<Outputs> {
    let data = Dataset::read(inputs, context)?;
    ensure!(
        train.loss != Loss::CrossEntropy || data.classes.is_some(),
        "`loss: cross-entropy` needs classes; give the `dataset` stage `classes: true`"
    );
    ensure!(
        !train.keep_start || data.outputs() == 1,
        "`keep_start` is for one output, and the data has {} classes",
        data.outputs()
    );
    reserve(train, &data, context)?;
    let x = data.x.select(data.indices(Role::Train));
    let y = data.part(Role::Train, &data.targets());
    let (start, init) = start(train, &data, inputs)?;

    let untraced = train.descent(&data, &x, &y, context);
    let setup = untraced.setup;
    let tests = train.keep_start.then(|| data.held_out_tests()).flatten();
    let measure = |network: &Network| {
        let mut values = Vec::new();
        for grid in data.grid.iter().chain(&tests) {
            values.extend(predict(network, &grid.x, setup.precision, context)?);
        }
        values.extend(train.keep_start.then(|| movement(&start, network)));
        Ok(values)
    };
    let has_places = data.grid.is_some() || tests.is_some();
    let has_snapshots = has_places && train.trace.is_some_and(|it| it.predictions);
    let descent = Descent {
        measure: has_snapshots.then_some(&measure),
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
    summary = summary.with("kernel", [kernel.name]);
    summary = summary.with("init", [init]);
    if data.classes.is_some() {
        summary = summary.with(Classes::LOGITS, [train.loss == Loss::CrossEntropy]);
    }
    let outputs = Outputs::new().table("summary", &summary)?;
    let mut outputs = results.add_trace(results.add_fit(outputs)?)?;
    if train.keep_start {
        outputs = outputs.table(Units::TABLE, &units(&start, train.is_plain()).table()?)?;
    }
    let has_weights = train
        .weights
        .unwrap_or(train.width.0 <= WIDEST_WITH_WEIGHTS);
    // A diverged network holds NaNs, whose bits differ between CPUs.
    if has_weights && !results.has_diverged() {
        return Ok(outputs.file(weights::FILE, weights::to_safetensors(&outcome.network)?));
    }
    Ok(outputs)
}

/// The memory that planning could not foresee: further inputs and outputs, many points, a fine grid.
fn reserve(train: &Train, data: &Dataset, context: &Context) -> Result<()> {
    let architecture = train.architecture(data.x.inputs(), data.outputs());
    let planned = train.planned_job();
    let further = architecture.parameters() - planned.parameters;
    let for_weights =
        further * Kernel::choose(train.backend, &planned)?.bytes_for_parameter(&planned);
    let for_row =
        BYTES_FOR_CELL * (data.x.numbers().map_or(0, |_| data.x.inputs()) + data.outputs() + 2);
    let grid = data.grid_size();
    let tests = data.indices(Role::Test).count() * usize::from(train.keep_start);
    let for_snapshot = (for_row * (grid + tests)).saturating_sub(cost::SNAPSHOT_BYTES);
    let for_tables = for_row * (data.y.len() + grid) + for_snapshot * cost::snapshots(train);
    Ok(context.reserve((for_weights + for_tables as f64) as u64)?)
}

/// The starting network, and how it was drawn.
fn start(train: &Train, data: &Dataset, inputs: &Inputs) -> Result<(Network, Cell)> {
    let prior = Prior::read(train.init, inputs, data)?;
    let architecture = train.architecture(data.x.inputs(), data.outputs());
    let drawn = architecture.draw(&prior, train.init, train.seed.0);
    if inputs.has(START) {
        let given = inputs.read(START, |files| weights::read(files, &drawn))?;
        return Ok((given, Cell::Null));
    }
    let label = match train.bias {
        true => prior.label(),
        false => prior.label() + Prior::WITHOUT_BIASES,
    };
    if !train.other_init {
        inputs.read("data", |files| ensure_same_init(&label, files, "line"))?;
    }
    Ok((drawn, label.into()))
}

/// The RMS change of a parameter.
fn movement(start: &Network, now: &Network) -> f64 {
    let pairs = now.parameters().zip(start.parameters());
    let squares: f64 = pairs.map(|(now, before)| (now - before).powi(2)).sum();
    (squares / start.parameter_count() as f64).sqrt()
}

/// Of a network with one hidden layer and one output.
fn units(network: &Network, is_plain: bool) -> Units {
    let (mut w, mut b, mut a) = (Vec::new(), Vec::new(), Vec::new());
    for (stack, sign) in network.stacks.iter().zip([1.0, -1.0]) {
        w.extend(&stack[0].weights);
        b.extend(&stack[0].bias);
        a.extend(stack[1].weights.iter().map(|weight| sign * weight));
    }
    Units {
        activation: network.form.activation,
        factor: network.form.scale,
        w: Points::new(network.layers()[0].inputs, w),
        b,
        a,
        is_plain,
    }
}
