//! The `zeta` stage.

use anyhow::{Context as _, Result, bail};
use respline_stage::{Cell, Context, File, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::prelude::*;
use respline_table::{Decimal, Layout};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::density::Density;
use crate::file::{self, Columns, MAX_POINTS};

/// A curvature penalty of your own, for the input `zeta` of `adjust`, `train`, `variational` and `infinite-width`. Units
/// then start with w = ±1 and kinks of density ζ, so that a wide network minimises ∫ g″²/ζ. ζ is linear between its
/// rows and zero beyond them, and x is the dataset's after its mapping to [−1, 1].
///
/// Table `zeta`: `x`, and `zeta` scaled to an integral of 1.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Zeta {
    /// A list of `[x, ζ]`.
    rows: Vec<[f64; 2]>,
    /// In place of `rows`: a CSV or Parquet file with the columns `x` and `zeta`, read as for `dataset`.
    file: Option<File>,
    /// As for `dataset`.
    decimal: Option<Decimal>,
}

impl Stage for Zeta {
    const KIND: &'static str = "zeta";
    const PORTS: &'static [Port] = &[];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            self.rows.is_empty() == self.file.is_none(),
            "rows",
            "give one of `rows` and `file`",
        )?;
        if self.file.is_none()
            && let Err(error) = self.density(&Context::default())
        {
            return Invalid::when(true, "rows", error.to_string());
        }
        Ok(())
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let density = match &self.file {
            Some(file) => self
                .density(context)
                .with_context(|| context.in_file(file))?,
            None => self.density(context)?,
        };
        Outputs::new().table("zeta", &density.table())
    }
}

impl Zeta {
    fn density(&self, context: &Context) -> Result<Density> {
        let columns = Columns {
            numbers: &["x", "zeta"],
            label: None,
            most_points: MAX_POINTS,
        };
        let mut points = match &self.file {
            Some(file) => columns.of_file(file, &Layout::with_decimal(self.decimal), context)?,
            None => columns.of_rows(&self.rows)?,
        };
        file::sort(&mut points);
        // These are a function's values, so a repeat says nothing new.
        points.dedup_by(|a, b| a.values == b.values);
        let mut pairs = points.array_windows();
        if let Some([a, b]) = pairs.find(|[a, b]| a.values[0] == b.values[0]) {
            let [x, first, second] = [a.values[0], a.values[1], b.values[1]].map(Cell::from);
            bail!(
                "row {} and row {} both have x = {x}, with different ζ: {first} and {second}",
                a.row,
                b.row
            );
        }
        file::ensure_two(&points)?;
        let (x, values) = points
            .iter()
            .map(|point| (point.values[0], point.values[1]))
            .unzip();
        Density::new(x, values)
    }
}
