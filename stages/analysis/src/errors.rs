//! The `errors` stage.

use anyhow::{Result, ensure};
use respline_data::{Classes, Dataset, Fit, Grid, Role, predictions};
use respline_stage::{Cell, Context, Inputs, Outputs, Port, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Scores a network on any dataset, and measures it against a `reference` curve on the data's grid.
///
/// Table `errors` has the network's `train_loss`, `steps`, `status` and `dead`, and:
///
/// - `validation_error`: the RMS gap to the true function on the grid, or if that is unknown to the held-out points.
///   For a network that was trained on `cross-entropy`, it is the mean cross-entropy there.
/// - With a reference: `variational_error` (the largest gap to it), `variational_rms`, and for one input `roughness`
///   (the total variation of the network's slope over the reference's).
/// - For classes: `accuracy` on the held-out points, and `train_accuracy`.
/// - For other data with held-out points: `r2`, the share of their variance that the network explains.
///
/// A diverged network's scores are empty. If a network with one output has snapshots, table `trace` has the measures on
/// the grid for each `step`. With several inputs and a reference, table `gap` has the network less the reference on the grid, as `y`.
///
/// Any fitted curve can stand in for `network`. It and `reference` must have been fitted to `data`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Errors {
    /// For classes, and a model whose `summary` has no column `logits`, such as a spline or a command: whether its
    /// outputs are logits, or aim at the classes' codes. Without it, its `validation_error` is empty.
    logits: Option<bool>,
}

/// How a model's outputs are held against the true y.
#[derive(Clone, Copy)]
enum Score<'a> {
    RmsGap,
    CrossEntropy(&'a Classes),
}

impl Errors {
    /// It is `None` if nothing says what the outputs mean.
    fn score<'a>(&self, data: &'a Dataset, inputs: &Inputs) -> Result<Option<Score<'a>>> {
        let Some(classes) = &data.classes else {
            return Ok(Some(Score::RmsGap));
        };
        let [stated] = of_summary([Classes::LOGITS], inputs)?;
        Ok(match stated.flag().or(self.logits) {
            Some(true) => Some(Score::CrossEntropy(classes)),
            Some(false) => Some(Score::RmsGap),
            None => None,
        })
    }
}

impl Score<'_> {
    fn on_grid(self, f: &[f64], grid: &Grid) -> Option<f64> {
        match self {
            Self::RmsGap => gaps(f, &grid.y).as_deref().map(rms),
            Self::CrossEntropy(classes) => cross_entropy(classes, f, &grid.y),
        }
    }

    fn at_held_out_points(self, f: &[f64], data: &Dataset) -> Option<f64> {
        let held_out = |values| data.part(Role::Test, values);
        match self {
            Self::RmsGap => held_out_gaps(data, f).as_deref().map(rms),
            Self::CrossEntropy(classes) => cross_entropy(classes, &held_out(f), &held_out(&data.y)),
        }
    }
}

impl Stage for Errors {
    const KIND: &'static str = "errors";
    const PORTS: &'static [Port] = &[
        Dataset::PORT,
        Port::one("network"),
        Port::one("reference").optional(),
    ];

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        let fit_of = |port| inputs.read(port, |files| Fit::read(&data, files, "y"));
        let Fit { at_points, on_grid } = fit_of("network")?;
        let grid = data.grid.as_ref().filter(|_| data.outputs() == 1);
        let mut reference = None;
        if inputs.has("reference") {
            ensure!(
                grid.is_some(),
                "a `reference` needs data with one output and a grid; give `dataset` a `lattice`"
            );
            reference = Some(fit_of("reference")?.on_grid);
        }
        let score = self.score(&data, inputs)?;
        let measure = |f: &[f64], grid: &Grid| {
            let distances = distances(f, reference.as_deref(), grid, score);
            match &reference {
                Some(reference) if data.x.inputs() == 1 => {
                    distances.with("roughness", [roughness(f, reference)])
                }
                _ => distances,
            }
        };

        let mut errors = grid.map_or(Table::new(), |grid| measure(&on_grid, grid));
        if data.known_grid().is_none() {
            let error = score.and_then(|score| score.at_held_out_points(&at_points, &data));
            errors = errors.with("validation_error", [error]);
        }
        errors = with_summary(errors, inputs)?;
        if let Some(classes) = &data.classes {
            for (name, held_out) in [("accuracy", true), ("train_accuracy", false)] {
                errors = errors.with(name, [accuracy(&data, classes, &at_points, held_out)]);
            }
        } else if data.held_out.contains(&true) {
            errors = errors.with("r2", [explained(&data, &at_points)]);
        }
        let mut outputs = Outputs::new().table("errors", &errors)?;
        if let (Some(grid), Some(reference), 2..) = (grid, &reference, data.x.inputs()) {
            let gap = Vec::from_iter(on_grid.iter().zip(reference).map(|(f, g)| f - g));
            let mut gap = predictions(&data, &grid.x, &gap);
            gap.remove("class");
            outputs = outputs.table("gap", &gap)?;
        }

        let optional = |name| inputs.read("network", |files| files.find_table(Some(name)));
        let (Some(grid), Some(snapshots), Some(moments)) =
            (grid, optional("snapshots")?, optional("trace")?)
        else {
            return Ok(outputs);
        };
        ensure!(
            snapshots.len() == moments.len() * grid.y.len(),
            "the network's snapshots do not match its trace"
        );
        let snapshots = or_nan(&snapshots.optional_numbers("y")?);
        let measured = Table::concat(snapshots.chunks(grid.y.len()).map(|f| measure(f, grid)));
        let columns = [("step", moments.column("step")?)]
            .into_iter()
            .chain(measured.columns())
            .chain([("train_loss", moments.column("loss")?)]);
        outputs.table("trace", &Table::of(columns))
    }
}

fn distances(f: &[f64], reference: Option<&[f64]>, grid: &Grid, score: Option<Score>) -> Table {
    let mut table = Table::new();
    if let Some(reference) = reference {
        let gaps = gaps(f, reference);
        table = table
            .with("variational_error", [gaps.as_deref().map(largest)])
            .with("variational_rms", [gaps.as_deref().map(rms)]);
    }
    let error = score.and_then(|score| score.on_grid(f, grid));
    table.with("validation_error", [error])
}

/// Adds how the network's training ended.
fn with_summary(mut errors: Table, inputs: &Inputs) -> Result<Table> {
    let names = ["train_loss", "steps", "status", "dead"];
    for (name, cell) in names.into_iter().zip(of_summary(names, inputs)?) {
        errors = errors.with(name, [cell]);
    }
    Ok(errors)
}

/// The network's `summary` in these columns, or null for one that it lacks.
fn of_summary<const N: usize>(names: [&str; N], inputs: &Inputs) -> Result<[Cell; N]> {
    let summary = inputs.read("network", |files| files.find_table(Some("summary")))?;
    let summary = summary.filter(|summary| !summary.is_empty());
    Ok(names.map(|name| {
        let summary = summary.as_ref().filter(|summary| summary.has(name));
        let column = summary.and_then(|summary| summary.column(name).ok());
        column.map(|column| column.cell(0)).into()
    }))
}

/// The mean over points that have the outputs `f`, and classes with these `codes`.
fn cross_entropy(classes: &Classes, f: &[f64], codes: &[f64]) -> Option<f64> {
    if codes.is_empty() || !is_known(f) || !is_known(codes) {
        return None;
    }
    let points = f.chunks(classes.outputs()).zip(codes);
    let losses = points.map(|(logits, &code)| classes.cross_entropy(logits, code));
    Some(losses.sum::<f64>() / codes.len() as f64)
}

fn held_out_gaps(data: &Dataset, f: &[f64]) -> Option<Vec<f64>> {
    let held_out = |values| data.part(Role::Test, values);
    gaps(&held_out(f), &held_out(&data.targets())).filter(|gaps| !gaps.is_empty())
}

/// R² = 1 − Σ(f − y)²/Σ(y − ȳ)², over the held-out points.
fn explained(data: &Dataset, f: &[f64]) -> Option<f64> {
    let y = data.part(Role::Test, &data.y);
    let mean = y.iter().sum::<f64>() / y.len() as f64;
    let spread = rms(&Vec::from_iter(y.iter().map(|y| y - mean)));
    let share = rms(&held_out_gaps(data, f)?) / spread;
    y.iter()
        .any(|other| *other != y[0])
        .then_some(1.0 - share * share)
}

/// The share of the held-out points, or of the others, whose class `f` chooses.
fn accuracy(data: &Dataset, classes: &Classes, f: &[f64], held_out: bool) -> Option<f64> {
    let (mut right, mut count) = (0_u32, 0_u32);
    for (point, outputs) in f.chunks(data.outputs()).enumerate() {
        if data.held_out[point] == held_out {
            right += u32::from(classes.chosen(outputs)? == data.y[point]);
            count += 1;
        }
    }
    (count > 0).then(|| f64::from(right) / f64::from(count))
}

fn roughness(f: &[f64], reference: &[f64]) -> Option<f64> {
    let own = turning(reference).filter(|own| *own > 0.0)?;
    Some(turning(f)? / own)
}

/// Σ |second differences| on an even grid, without those that are rounding error.
fn turning(f: &[f64]) -> Option<f64> {
    let noise = 1e-14 * largest(f).max(1.0);
    let turns = f.array_windows().map(|[a, b, c]| (a - 2.0 * b + c).abs());
    let total = turns
        .filter(|turn| *turn > noise)
        .fold(0.0, |sum, turn| sum + turn);
    is_known(f).then_some(total)
}

/// f − g, if both are known everywhere.
fn gaps(f: &[f64], g: &[f64]) -> Option<Vec<f64>> {
    (is_known(f) && is_known(g)).then(|| f.iter().zip(g).map(|(f, g)| f - g).collect())
}

fn is_known(values: &[f64]) -> bool {
    !values.iter().any(|value| value.is_nan())
}

fn or_nan(values: &[Option<f64>]) -> Vec<f64> {
    values
        .iter()
        .map(|value| value.unwrap_or(f64::NAN))
        .collect()
}

fn largest(gaps: &[f64]) -> f64 {
    gaps.iter().fold(0.0, |largest, gap| gap.abs().max(largest))
}

fn rms(gaps: &[f64]) -> f64 {
    (gaps.iter().map(|gap| gap * gap).sum::<f64>() / gaps.len() as f64).sqrt()
}
