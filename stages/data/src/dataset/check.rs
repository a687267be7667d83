//! Parameters of `dataset` that do not go together.

use std::collections::HashSet;

use respline_stage::Invalid;

use super::{Dataset, MAX_INPUTS, Split};

impl Dataset {
    pub(super) fn check_parameters(&self, ports: &[&str]) -> Result<(), Invalid> {
        let sources = [
            self.function.is_some(),
            self.formula.is_some(),
            self.file.is_some(),
            ports.contains(&"table"),
        ];
        Invalid::when(
            sources.iter().filter(|&&given| given).count() != 1,
            "function",
            "give one of `function`, `formula`, `file` and the input `table`",
        )?;
        let is_sampled = self.function.is_some() || self.formula.is_some();
        let only_sampled = "this applies to a `function` or a `formula` only";
        Invalid::when(!is_sampled && self.points.0 != 10, "points", only_sampled)?;
        Invalid::when(
            !is_sampled && self.clusters.is_some(),
            "clusters",
            only_sampled,
        )?;
        let own = is_sampled && self.clusters.is_none() && self.points.0 == 10;
        Invalid::when(
            !self.at.is_empty() && !own,
            "at",
            "this needs a `function` or a `formula`, and neither `points` nor `clusters`",
        )?;
        self.check_columns()?;
        self.check_formula()?;
        Invalid::when(
            self.scale.abs() > 1e100,
            "scale",
            "must be up to 1e100 in size",
        )?;
        let ordered = self.at.len() != 1
            && self.at.is_sorted_by(|a, b| a < b)
            && self.at.iter().all(|x| x.abs() <= 1e30);
        Invalid::when(
            !ordered,
            "at",
            "needs two or more increasing values, up to 1e30 in size",
        )?;
        Invalid::when(
            !(1e-6..=1e6).contains(&self.span.0),
            "span",
            "must be from 1e-6 to 1e6",
        )?;
        Invalid::when(
            !(0.0..=1e150).contains(&self.noise),
            "noise",
            "must be from 0 to 1e150",
        )
    }

    fn check_columns(&self) -> Result<(), Invalid> {
        Invalid::when(
            !(1..=MAX_INPUTS).contains(&self.x.len()),
            "x",
            format!("name from 1 to {MAX_INPUTS} columns"),
        )?;
        let has_several = self.x.len() > 1;
        Invalid::when(
            has_several && self.function.is_some(),
            "x",
            "a `function` has one input; a `formula` may have several",
        )?;
        Invalid::when(
            has_several && (self.clusters.is_some() || !self.at.is_empty()),
            "x",
            "`at` and `clusters` need one input",
        )?;
        let mut seen = HashSet::new();
        let repeat = self
            .x
            .iter()
            .chain([&self.y])
            .find(|name| !seen.insert(*name));
        if let Some(name) = repeat.filter(|_| has_several) {
            let message = format!("`{name}` is named twice among `x` and `y`");
            return Invalid::when(true, "x", message);
        }
        let is_split = self.split != Split::Baseline;
        Invalid::when(
            is_split && has_several,
            "split",
            "this needs one input; use `holdout`",
        )?;
        Invalid::when(
            !(0.0..1.0).contains(&self.holdout),
            "holdout",
            "is a share, so it must be from 0 to below 1",
        )?;
        Invalid::when(
            is_split && self.holdout > 0.0,
            "holdout",
            "give either `split` or `holdout`",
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

    fn check_formula(&self) -> Result<(), Invalid> {
        if self.formula.is_none() {
            return Invalid::when(
                self.range.is_some(),
                "range",
                "this applies to a `formula` only",
            );
        }
        Invalid::when(
            self.range.is_some() != self.at.is_empty(),
            "formula",
            "it needs either `range` or `at`",
        )?;
        let is_valid = |[from, to]: [f64; 2]| -1e30 <= from && from < to && to <= 1e30;
        Invalid::when(
            !self.range.is_none_or(is_valid),
            "range",
            "needs two increasing values, up to 1e30 in size",
        )?;
        let unknown = self.truth(&vec![vec![0.0]; self.x.len()]).err();
        let message = unknown.as_ref().map(|error| match self.x.len() {
            1 => format!("its only variable is `x`: {error:#}"),
            _ => format!("its only variables are those that `x` lists: {error:#}"),
        });
        Invalid::when(unknown.is_some(), "formula", message.unwrap_or_default())
    }
}
