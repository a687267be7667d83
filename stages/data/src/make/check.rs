//! Parameters of `dataset` that do not go together.

use std::collections::HashSet;

use respline_stage::Invalid;

use super::functions::values_of;
use super::params::{DatasetStage, MAX_DRAWN, MAX_INPUTS, Split, USUAL_GRID, USUAL_POINTS};
use crate::file::{LARGEST, MAX_POINTS};

/// With one input.
const MAX_GRID: usize = 10_001;
/// The time to draw points that keep apart grows as the square of their number.
const MAX_APART: usize = 5000;
const LARGEST_X: f64 = 1e30;

impl DatasetStage {
    pub(super) fn check_parameters(&self, ports: &[&str]) -> Result<(), Invalid> {
        let sources = [
            self.function.is_some(),
            self.formula.is_some(),
            !self.degrees.is_empty(),
            !self.rows.is_empty(),
            self.file.is_some(),
            ports.contains(&"table"),
        ];
        Invalid::when(
            sources.iter().filter(|&&given| given).count() != 1,
            "function",
            "give one of `function`, `formula`, `file`, `rows`, `degrees` and the input `table`",
        )?;
        self.check_columns()?;
        self.check_what_applies()?;
        self.check_places()?;
        self.check_formulas()?;
        self.check_sizes()?;
        self.check_targets()
    }

    fn check_columns(&self) -> Result<(), Invalid> {
        let inputs = self.inputs();
        if let Some(first) = self.rows.first() {
            Invalid::when(
                first.len() < 2 || self.rows.iter().any(|row| row.len() != first.len()),
                "rows",
                "each needs the same number of inputs, and then a y",
            )?;
        }
        Invalid::when(
            !(1..=MAX_INPUTS as usize).contains(&inputs),
            "x",
            format!("name from 1 to {MAX_INPUTS} columns"),
        )?;
        if let Some(implied) = self.implied_inputs().filter(|implied| *implied != inputs) {
            let message = match implied {
                1 => "this data has one input; a `formula` may have several".to_owned(),
                _ => format!("this data has {implied} inputs"),
            };
            return Invalid::when(true, "x", message);
        }
        let names = self.names();
        let mut seen = HashSet::new();
        let mut all = names.iter().chain([&self.y]);
        match all.find(|name| !seen.insert(*name)) {
            Some(name) if inputs > 1 || !self.rows.is_empty() => {
                let message = format!("`{name}` is named twice among `x` and `y`");
                Invalid::when(true, "x", message)
            }
            _ => Ok(()),
        }
    }

    /// Refuses a parameter that would have no effect.
    fn check_what_applies(&self) -> Result<(), Invalid> {
        let at = ("at", !self.at.is_empty());
        let clusters = ("clusters", self.clusters.is_some());
        let points = ("points", self.points.0 != USUAL_POINTS);
        let apart = ("apart", self.apart);
        let avoid = ("avoid", self.avoid.is_some());
        let range = ("range", self.range.is_some());
        let lattice = ("lattice", self.lattice.is_some());
        let grid = ("grid", self.grid.0 != USUAL_GRID);
        let is_split = self.split != Split::Baseline;
        if !self.is_sampled() {
            let message = "this applies to a `function` or a `formula` only";
            refuse(&[points, clusters, at, apart, avoid], message)?;
        }
        if self.inputs() == 1 {
            refuse(&[apart, avoid, lattice], "this needs several inputs")?;
        } else {
            refuse(&[at, clusters], "`at` and `clusters` need one input")?;
            Invalid::when(is_split, "split", "this needs one input; use `holdout`")?;
        }
        if self.inputs() > 1 && !self.rows.is_empty() {
            refuse(&[grid], "`rows` of several inputs take `lattice` instead")?;
        }
        if !self.at.is_empty() {
            refuse(&[points, clusters], "give either this or `at`")?;
        }
        if self.sphere.is_some() {
            let rescale = ("rescale", self.rescale == Some(true));
            refuse(&[range, lattice, rescale], "give either this or `sphere`")?;
        }
        if self.lattice.is_some() {
            refuse(&[grid], "give either this or `lattice`")?;
        } else if self.formula.is_none() && (self.inputs() == 1 || !self.is_sampled()) {
            refuse(&[range], "this applies to a `formula` or a `lattice` only")?;
        }
        if !self.is_mapped() {
            let span = ("span", self.span.0 != 1.0);
            let message = "inputs are not mapped with `rescale: false`, or on a `sphere`";
            refuse(&[("standardize", self.standardize), span], message)?;
        }
        Invalid::when(
            is_split && self.holdout > 0.0,
            "holdout",
            "give either `split` or `holdout`",
        )
    }

    fn check_places(&self) -> Result<(), Invalid> {
        Invalid::when(
            self.sphere.is_some() && self.formula.is_none() && self.degrees.is_empty(),
            "sphere",
            "this needs a `formula` or `degrees`",
        )?;
        Invalid::when(
            !self.degrees.is_empty() && self.sphere.is_none_or(|sphere| sphere.d.0 < 3),
            "degrees",
            "this needs a `sphere` with `d` of 3 or more",
        )?;
        let needs_places = self.formula.is_some() && self.sphere.is_none();
        Invalid::when(
            needs_places && self.range.is_some() != self.at.is_empty(),
            "formula",
            "it needs either `range` or `at`, or else a `sphere`",
        )?;
        let is_valid = |x: &[f64]| {
            x.len() != 1 && x.is_sorted_by(|a, b| a < b) && x.iter().all(|x| x.abs() <= LARGEST_X)
        };
        Invalid::when(
            !self.range.is_none_or(|range| is_valid(&range)),
            "range",
            format!("needs two increasing values, up to {LARGEST_X:e} in size"),
        )?;
        Invalid::when(
            !is_valid(&self.at),
            "at",
            format!("needs two or more increasing values, up to {LARGEST_X:e} in size"),
        )?;
        Invalid::when(
            self.sphere.is_some_and(|it| it.radius() > LARGEST_X),
            "sphere",
            format!("its `radius` may be up to {LARGEST_X:e}"),
        )?;
        Invalid::when(
            !(1e-6..=1e6).contains(&self.span.0),
            "span",
            "must be from 1e-6 to 1e6",
        )
    }

    fn check_formulas(&self) -> Result<(), Invalid> {
        let origin = vec![vec![0.0]; self.inputs()];
        for (name, formula) in [("formula", &self.formula), ("avoid", &self.avoid)] {
            if let Some(formula) = formula
                && let Err(error) = values_of(formula, &self.variables(), &origin)
            {
                let known = match (self.inputs(), &self.x) {
                    (1, _) => "variable is `x`".to_owned(),
                    (_, Some(_)) => "variables are those that `x` lists".to_owned(),
                    (last, None) => format!("variables are `x1` to `x{last}`"),
                };
                return Invalid::when(true, name, format!("its only {known}: {error:#}"));
            }
        }
        Ok(())
    }

    fn check_sizes(&self) -> Result<(), Invalid> {
        let fewest = match (self.function, self.inputs()) {
            (Some(_), 1) => USUAL_POINTS as usize,
            _ => 2,
        };
        let most = match self.inputs() {
            1 => MAX_POINTS,
            _ if self.apart => MAX_APART,
            _ => MAX_DRAWN as usize,
        };
        Invalid::when(
            !(fewest..=most).contains(&self.points.get()),
            "points",
            format!("must be at least {fewest} and at most {most} here"),
        )?;
        Invalid::when(
            self.inputs() == 1 && self.grid.get() > MAX_GRID,
            "grid",
            format!("must be at most {MAX_GRID} with one input"),
        )?;
        Invalid::when(
            self.grid_size() > MAX_DRAWN as usize,
            "lattice",
            format!("this gives more points than the limit of {MAX_DRAWN}"),
        )
    }

    fn check_targets(&self) -> Result<(), Invalid> {
        Invalid::when(
            self.scale.abs() > 1e100,
            "scale",
            "must be up to 1e100 in size",
        )?;
        Invalid::when(
            !(0.0..=LARGEST).contains(&self.noise),
            "noise",
            format!("must be from 0 to {LARGEST:e}"),
        )?;
        Invalid::when(
            !(0.0..1.0).contains(&self.holdout),
            "holdout",
            "is a share, so it must be from 0 to below 1",
        )?;
        Invalid::when(
            !self.classes && !self.keep_labels.is_empty(),
            "keep_labels",
            "this needs `classes: true`",
        )?;
        Invalid::when(
            self.classes && (self.noise != 0.0 || self.scale != 1.0),
            "classes",
            "labels take neither `noise` nor `scale`",
        )
    }
}

/// Refuses the first of these parameters that is set.
fn refuse(parameters: &[(&'static str, bool)], message: &str) -> Result<(), Invalid> {
    let check = |&(name, is_set)| Invalid::when(is_set, name, message);
    parameters.iter().try_for_each(check)
}
