//! The `errors` and `errors-2d` stages.

use anyhow::{Result, ensure};
use respline_stage::{Context, Inputs, Outputs, Port, Stage, Table};
use respline_univariate::{Data, Fit, Scatter};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Measures a network against a reference curve and against the true function, on the data's grid.
///
/// Table `errors`: `variational_error` (the largest gap to the reference), `variational_rms`, `validation_error`
/// (the RMS gap to the true function, or if that is unknown to the held-out points), `roughness` (the total variation
/// of the network's slope over the reference's), and the network's `train_loss`, `steps` and `status`. A diverged
/// network's errors are empty. If the network has snapshots, table `trace` has the same for each `step`.
///
/// Any fitted curve can stand in for `network`. It and `reference` must have been fitted to `data`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Errors {}

impl Stage for Errors {
    const KIND: &'static str = "errors";
    const PORTS: &'static [Port] = &[
        Port::one("data"),
        Port::one("network"),
        Port::one("reference"),
    ];

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Data::read)?;
        let network = inputs.read("network", |files| Fit::read(files, &data))?;
        let reference = inputs.read("reference", |files| Fit::read(files, &data))?;
        let optional = |name| inputs.read("network", |files| files.find_table(Some(name)));
        let measure = |f: &[Option<f64>]| {
            let roughness = turning(f)
                .zip(turning(&reference.grid))
                .filter(|(_, own)| *own > 0.0)
                .map(|(f, own)| f / own);
            distances(f, &reference.grid, &data.grid.y).with("roughness", [roughness])
        };

        let mut errors = measure(&network.grid);
        if data.grid.y.contains(&None) {
            let held_out = |values: &[Option<f64>]| {
                values
                    .iter()
                    .zip(&data.held_out)
                    .filter(|(_, held_out)| **held_out)
                    .map(|(value, _)| *value)
                    .collect::<Vec<_>>()
            };
            let gaps = gaps(&held_out(&network.points), &held_out(&data.points.y))
                .filter(|gaps| !gaps.is_empty());
            errors = errors.with("validation_error", [gaps.as_deref().map(rms)]);
        }
        let outputs = with_summary(errors, inputs)?;

        let (Some(snapshots), Some(moments)) = (optional("snapshots")?, optional("trace")?) else {
            return Ok(outputs);
        };
        ensure!(
            snapshots.len() == moments.len() * data.grid.x.len(),
            "the network's snapshots do not match its trace"
        );
        let snapshots = snapshots.optional_numbers("y")?;
        let measured = Table::concat(snapshots.chunks(data.grid.x.len()).map(measure));
        let columns = [("step", moments.column("step")?)]
            .into_iter()
            .chain(measured.columns())
            .chain([("train_loss", moments.column("loss")?)]);
        outputs.table("trace", &Table::of(columns))
    }
}

/// What `errors` does, for the stages in two dimensions, without `roughness`.
///
/// Table `gap` has the network less the reference on the grid, as `x1`, `x2` and `y`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Errors2d {}

impl Stage for Errors2d {
    const KIND: &'static str = "errors-2d";
    const PORTS: &'static [Port] = Errors::PORTS;

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Scatter::read)?;
        let [network, reference] =
            ["network", "reference"].map(|port| inputs.read(port, |files| data.read_fit(files)));
        let (network, reference) = (network?, reference?);
        let gap = data
            .grid
            .with(gaps(&network, &reference).unwrap_or(vec![f64::NAN; network.len()]));
        with_summary(distances(&network, &reference, &data.grid.y), inputs)?
            .table("gap", &gap.table())
    }
}

fn distances(f: &[Option<f64>], reference: &[Option<f64>], truth: &[Option<f64>]) -> Table {
    let variational = gaps(f, reference);
    Table::row([
        (
            "variational_error",
            variational.as_deref().map(largest).into(),
        ),
        ("variational_rms", variational.as_deref().map(rms).into()),
        (
            "validation_error",
            gaps(f, truth).as_deref().map(rms).into(),
        ),
    ])
}

/// The table `errors`, with how the network's training ended.
fn with_summary(mut errors: Table, inputs: &Inputs) -> Result<Outputs> {
    let summary = inputs.read("network", |files| files.find_table(Some("summary")))?;
    for name in ["train_loss", "steps", "status"] {
        let cells = summary
            .as_ref()
            .map(|summary| summary.cells(name))
            .transpose()?;
        let first = cells.into_iter().flatten().next();
        errors = errors.with(name, [first]);
    }
    Outputs::new().table("errors", &errors)
}

/// Σ |second differences| on an even grid, without those that are rounding error.
fn turning(f: &[Option<f64>]) -> Option<f64> {
    let f: Vec<f64> = f.iter().copied().collect::<Option<_>>()?;
    let noise = 1e-14 * largest(&f).max(1.0);
    Some(
        f.array_windows()
            .map(|[a, b, c]| (a - 2.0 * b + c).abs())
            .filter(|turn| *turn > noise)
            .fold(0.0, |sum, turn| sum + turn),
    )
}

/// f − g, if both are known everywhere.
fn gaps(f: &[Option<f64>], g: &[Option<f64>]) -> Option<Vec<f64>> {
    f.iter().zip(g).map(|(&f, &g)| Some(f? - g?)).collect()
}

fn largest(gaps: &[f64]) -> f64 {
    gaps.iter().fold(0.0, |largest, gap| gap.abs().max(largest))
}

fn rms(gaps: &[f64]) -> f64 {
    (gaps.iter().map(|gap| gap * gap).sum::<f64>() / gaps.len() as f64).sqrt()
}
