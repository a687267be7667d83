//! The `compare` stage.

mod difference;

use std::slice;

use anyhow::{Context as _, Result, bail, ensure};
use indexmap::IndexSet;
use respline_stage::{Cell, Context, Inputs, Invalid, Many, Outputs, Port, Stage, hint};
use respline_table::prelude::*;
use respline_table::statistics::{holm, mean};
use respline_table::{Column, Counted, Matcher, Missing, Number, Rows, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::difference::Difference;
use crate::columns::{ensure_own_names, seed};
use crate::counts;

/// The result's columns, but for those of `each` and `by`, and the counts of runs.
const OWN_COLUMNS: [&str; 12] = [
    "baseline",
    "difference",
    "ci_low",
    "ci_high",
    "p",
    "p_holm",
    "mean",
    "baseline_mean",
    "repeats",
    "baseline_repeats",
    "note",
    Missing::COLUMN,
];

/// Tests whether the mean of a column differs from a baseline's. [tables.md](tables.md#comparisons) has an example.
///
/// Table `compare`, also as CSV, with a row for each other value of `by`: `baseline`, `difference` (its mean less the
/// baseline's), `ci_low` and `ci_high` (95%), the two-sided `p`, and `p_holm`, which is corrected for all the table's
/// tests. Then come `mean`, `baseline_mean`, `repeats` and `baseline_repeats`, of the values that were used, and a
/// `note` that says why anything is empty. For trials it adds the counts `runs`, `diverged` and `unconverged`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compare {
    /// The column to measure.
    value: String,
    /// The column whose values are compared.
    by: String,
    /// The value of `by` that the others are compared with.
    // As text it keeps its spelling, so that `3.10` is not taken for `3.1`.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schemars(with = "Cell")]
    baseline: Option<String>,
    /// Pair the rows that agree in these columns, such as trials with one seed, for Student's paired test. Without it
    /// the test is Welch's.
    #[serde(default)]
    pair: Many<String>,
    /// Without `pair`: the columns that tell repeats apart, by default `seed`. With `[]` every row is a repeat.
    over: Option<Many<String>>,
    /// Compare apart for each value of these columns.
    #[serde(default)]
    each: Many<String>,
    /// What to do about [missing values](tables.md#missing-values), and rows without a partner. By default `warn`.
    missing: Option<Missing>,
}

/// The values that enter one comparison.
struct Samples {
    own: Vec<f64>,
    baseline: Vec<f64>,
    /// The rows whose partner is absent, and not already counted as left out.
    unpartnered: usize,
}

impl Stage for Compare {
    const KIND: &'static str = "compare";
    const PORTS: &'static [Port] = &[Port::table("table")];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            !self.pair.is_empty() && self.over.is_some(),
            "over",
            "`pair` already tells the repeats apart",
        )?;
        let mut named = IndexSet::from([&self.value]);
        for (parameter, names) in [
            ("by", slice::from_ref(&self.by)),
            ("each", &self.each),
            ("pair", &self.pair),
            ("over", self.over.as_deref().unwrap_or_default()),
        ] {
            for name in names {
                let message = format!("the column `{name}` is named twice");
                Invalid::when(!named.insert(name), parameter, message)?;
            }
        }
        let taken = [&OWN_COLUMNS[..], &counts::RUN_COUNTS].concat();
        ensure_own_names("by", slice::from_ref(&self.by), &taken)?;
        ensure_own_names("each", &self.each, &taken)
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let rule = self.missing.unwrap_or_default();
        let table = inputs.counted("table")?;
        ensure!(!table.rows().is_empty(), "the table has no rows");
        let keys = [&self.each[..], slice::from_ref(&self.by)].concat();
        self.ensure_repeats(table.rows(), &keys)?;
        let table = table.measuring(&[&self.value], rule, context)?;
        let groups = table.split(&keys)?;
        let values_of_by = groups.keys().map(|key| &key[self.each.len()]);
        let baseline = self.find_baseline(table.rows(), values_of_by.collect())?;

        let mut result = Rows::new();
        let mut unpartnered = 0;
        for (key, group) in &groups {
            let baseline_key = [&key[..self.each.len()], slice::from_ref(&baseline)].concat();
            if *key == baseline_key {
                continue;
            }
            let Some(baseline_group) = groups.get(&baseline_key) else {
                bail!(
                    "no row has {}, which is the baseline for {}",
                    place(&keys, &baseline_key),
                    place(&keys, key)
                );
            };
            let samples = self.samples(group, baseline_group);
            let samples = samples.with_context(|| format!("at {}", place(&keys, key)))?;
            unpartnered += samples.unpartnered;
            let both = Counted::concat(&[group.clone(), baseline_group.clone()]);
            let missing = both.total().saturating_add(samples.unpartnered as u64);

            let mut cells = Vec::from_iter(keys.iter().map(String::as_str).zip(key.clone()));
            cells.push(("baseline", baseline.clone()));
            cells.extend(samples.findings(!self.pair.is_empty()));
            let run_counts = counts::behind(both.rows()).into_iter();
            cells.extend(run_counts.filter(|(_, count)| !count.is_null()));
            cells.push((Missing::COLUMN, missing.into()));
            result.push(cells);
        }
        let finding = format!("rows that have no partner in `pair` are left out ({unpartnered})");
        rule.report(context, unpartnered > 0, &finding)?;
        Outputs::new().table_with_csv("compare", &self.finish(result, &keys)?)
    }
}

impl Compare {
    /// Fails unless the rows that agree in `keys` are plainly repeats of one experiment.
    fn ensure_repeats(&self, table: &Table, keys: &[String]) -> Result<()> {
        let (repeat, remedy) = match &self.over {
            _ if !self.pair.is_empty() => (self.pair.to_vec(), "`each` or `pair`"),
            Some(over) if over.is_empty() => return Ok(()),
            Some(over) => (over.to_vec(), "`each` or `over`"),
            None if table.column(&seed()).is_ok() => (vec![seed()], "`each` or `over`"),
            None => return self.ensure_only_value_varies(table, keys),
        };
        table.ensure_distinct(&[keys, &repeat].concat(), remedy)?;
        for name in self.pair.iter() {
            let column = table.column(name)?;
            let has_gap = (0..column.len()).any(|row| column.is_missing(row));
            ensure!(
                column.is_label() || !has_gap,
                "column `{name}` has an empty cell, so that row's partner is not known"
            );
        }
        Ok(())
    }

    /// Any other column that varies within a group may be a setting, whose effect would pass for noise.
    fn ensure_only_value_varies(&self, table: &Table, keys: &[String]) -> Result<()> {
        let groups = table.partition(keys)?;
        for (name, column) in table.columns() {
            if name.eq_ignore_ascii_case(&self.value) || name == Missing::COLUMN {
                continue;
            }
            let key = |row: u32| column.key(row as usize);
            let varies = |rows: &&[u32]| rows.iter().any(|&row| key(row) != key(rows[0]));
            if let Some(rows) = groups.iter().find(varies) {
                bail!(
                    "the rows with {} differ in `{name}`; name that in `each` if it is a setting, \
                     or in `pair` or `over` if it tells repeats apart, or set `over: []` if every \
                     row is a repeat",
                    table.place(keys, rows[0] as usize)?
                );
            }
        }
        Ok(())
    }

    /// The one of the `known` values of `by` that is spelt as `baseline` is, or else is that number.
    fn find_baseline(&self, table: &Table, known: IndexSet<&Cell>) -> Result<Cell> {
        let written = self.baseline.as_deref();
        let mut meanings = vec![Cell::from(written)];
        meanings.extend(written.and_then(Number::parse).map(Number::cell));
        let column = table.column(&self.by)?;
        column.ensure_clear_match(&self.by, &meanings)?;
        let matcher = Matcher::new(&column);
        let mut keys = meanings.iter().map(|meaning| matcher.key(meaning));
        let Some(baseline) = keys.find(|key| known.contains(key)) else {
            let written = written.unwrap_or("null");
            let known = Vec::from_iter(known.iter().map(ToString::to_string));
            bail!(
                "no row has the `baseline`, `{written}`, in `{}`; {}",
                self.by,
                hint(written, &known)
            );
        };
        ensure!(
            known.len() > 1,
            "`{}` has no value but the `baseline`, so there is nothing to compare",
            self.by
        );
        Ok(baseline)
    }

    fn samples(&self, group: &Counted, baseline: &Counted) -> Result<Samples> {
        let values = |rows: &Table| rows.optional_numbers(&self.value);
        let (own_rows, baseline_rows) = (group.rows(), baseline.rows());
        if self.pair.is_empty() {
            return Ok(Samples {
                own: values(own_rows)?.into_iter().flatten().collect(),
                baseline: values(baseline_rows)?.into_iter().flatten().collect(),
                unpartnered: 0,
            });
        }
        let partners = own_rows.partners(baseline_rows, &self.pair)?;
        let matched = partners.iter().flatten().count();
        ensure!(
            matched > 0 || !group.left_out().is_empty() || !baseline.left_out().is_empty(),
            "no row agrees with one of the baseline in `pair`; if the runs are independent, leave \
             `pair` out"
        );
        let unpartnered = |side: &Counted, other: &Counted| {
            (side.rows().len() - matched).saturating_sub(other.left_out().len())
        };
        let unpartnered = unpartnered(group, baseline) + unpartnered(baseline, group);
        let pairs = values(own_rows)?.into_iter();
        let pairs = pairs.zip(values(&partners.rows_of(baseline_rows))?);
        let (own, baseline) = pairs.filter_map(|(a, b)| a.zip(b)).unzip();
        Ok(Samples {
            own,
            baseline,
            unpartnered,
        })
    }

    /// Fills in what depends on all the rows.
    fn finish(&self, rows: Rows, keys: &[String]) -> Result<Table> {
        let mut table = rows.finish();
        let adjusted = holm(&table.optional_numbers("p")?);
        table.set("p_holm", Column::from_iter(adjusted));
        for name in keys.iter().map(String::as_str).chain(["baseline"]) {
            table.change(name, Column::into_label)?;
        }
        if self.missing.is_none() && counts::total(&table, Missing::COLUMN) == Some(0) {
            table.remove(Missing::COLUMN);
        }
        Ok(table)
    }
}

impl Samples {
    /// The cells from `difference` to `note`. `p_holm` is still empty.
    fn findings(&self, is_paired: bool) -> [(&'static str, Cell); 10] {
        let difference = Difference::of(&self.own, &self.baseline, is_paired);
        let test = difference.test.ok();
        [
            ("difference", difference.value.into()),
            ("ci_low", test.map(|test| test.interval[0]).into()),
            ("ci_high", test.map(|test| test.interval[1]).into()),
            ("p", test.map(|test| test.p).into()),
            ("p_holm", Cell::Null),
            ("mean", mean(&self.own).into()),
            ("baseline_mean", mean(&self.baseline).into()),
            ("repeats", self.own.len().into()),
            ("baseline_repeats", self.baseline.len().into()),
            ("note", difference.test.err().into()),
        ]
    }
}

/// `name=value, name=value`, for a message.
fn place(names: &[String], values: &[Cell]) -> String {
    let parts = names.iter().zip(values);
    Vec::from_iter(parts.map(|(name, value)| format!("{name}={value}"))).join(", ")
}
