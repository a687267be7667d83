//! The `claims` stage.

mod estimate;
mod reason;

use std::collections::{HashMap, HashSet};

use anyhow::{Context as _, Result, bail, ensure};
use respline_stage::{Cell, Context, Inputs, Invalid, Many, Outputs, Port, Stage, hint};
use respline_table::prelude::*;
use respline_table::{Counted, Missing, Rows, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::estimate::Estimate;
use self::reason::Reason;
use crate::counts;
use crate::filter::Filter;
use crate::verdict::{Range, Verdict};

/// Judges published findings against result tables.
///
/// A claim states a range. It is `reproduced` if our 95% interval lies wholly in that range, `not reproduced` if wholly
/// out of it, and `inconclusive` if it lies across an end or we have no interval. It is also inconclusive if some of its
/// values are missing, unless `missing` is `skip`.
///
/// Table `claims`, also as CSV: `id`, `section`, `statement`, `case` (the values of `each`), `published`, `measure`,
/// `condition`, `ours`, `ci_low`, `ci_high`, `verdict`, and the counts `runs`, `diverged` and `unconverged`. If any
/// claim has them, `dead_runs`, `protocol`, `evidence` and `reason` follow.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claims {
    /// The claims, in the order of the table.
    claims: Vec<Claim>,
    /// What to do about [missing values](tables.md#missing-values). By default `warn`.
    missing: Option<Missing>,
    /// Whether the claims are your own hypotheses. Their verdicts are then `supported` and `not supported`.
    #[serde(default)]
    hypotheses: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Claim {
    /// A distinct short name.
    id: String,
    /// Where the source makes it.
    section: Option<String>,
    /// The finding, in words.
    statement: String,
    /// The source's value, as text.
    published: Option<String>,
    /// The set-up of the trials that decide it, in words.
    protocol: Option<String>,
    /// The figure or table that shows it.
    evidence: Option<String>,
    /// Why it is not reproduced, or inconclusive: a text, or a map from `case` to text. A case that is reproduced gets none.
    reason: Option<Reason>,
    /// The port whose table decides it.
    input: String,
    /// Conditions on that table, as for `table`.
    #[serde(default)]
    r#where: Filter,
    /// Judge it once for each value of these columns.
    #[serde(default)]
    each: Many<String>,
    /// The column to measure. Over several rows, which must differ in `over`, it is their mean, with Student's interval.
    value: String,
    /// What that column is, in words. By default its name.
    measure: Option<String>,
    /// The column that tells repeats apart.
    #[serde(default = "crate::columns::seed")]
    over: String,
    /// For a single row: the two columns that hold its interval.
    interval: Option<[String; 2]>,
    /// For a single row: the value has no sampling error.
    #[serde(default)]
    exact: bool,
    /// Use the geometric mean, which suits values that span decades.
    #[serde(default)]
    log: bool,
    /// Measure the ratio of geometric means to the rows that meet these conditions in place of those in `where` on
    /// the same columns, with Welch's interval.
    versus: Option<Filter>,
    /// With `versus`: compare the rows that agree in `over`, such as trials from the same weights, with Student's interval.
    /// A row without a partner is left out.
    #[serde(default)]
    paired: bool,
    /// The range in which the claim puts the value, as `{min, max}`. Either end may be left out.
    inside: Option<Range>,
    /// In place of `inside`: the range out of which it puts the value.
    outside: Option<Range>,
}

impl Stage for Claims {
    const KIND: &'static str = "claims";
    const PORTS: &'static [Port] = &[];
    const ANY_PORT: bool = true;

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        let mut ids = HashSet::new();
        for claim in &self.claims {
            let refuse = |wrong, reason: &str| {
                Invalid::when(wrong, "claims", format!("claim `{}` {reason}", claim.id))
            };
            refuse(
                !ports.contains(&claim.input.as_str()),
                &format!(
                    "names the unknown input `{}`; {}",
                    claim.input,
                    hint(&claim.input, ports)
                ),
            )?;
            refuse(!ids.insert(&claim.id), "appears twice")?;
            refuse(
                claim.inside.is_some() == claim.outside.is_some(),
                "needs either `inside` or `outside`",
            )?;
            let range = claim.inside.or(claim.outside);
            refuse(
                !range.is_some_and(Range::is_proper),
                "needs a range with `min`, `max`, or both in that order",
            )?;
            refuse(
                (claim.log || claim.versus.is_some())
                    && !range.is_some_and(Range::divides_positives),
                "measures a ratio or a geometric mean, which is always positive, so no result could \
                 change its verdict; for `larger`, write `inside: {min: 1}`",
            )?;
            refuse(
                claim.paired && claim.versus.is_none(),
                "needs `versus` to be `paired`",
            )?;
            let ways = [
                claim.interval.is_some(),
                claim.exact,
                claim.log || claim.versus.is_some(),
            ];
            refuse(
                ways.into_iter().filter(|way| *way).count() > 1,
                "may have only one of `interval`, `exact`, and `log` or `versus`",
            )?;
        }
        Ok(())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let mut verdicts = Rows::new();
        let mut tables = HashMap::new();
        for claim in &self.claims {
            let mut judge = || {
                if !tables.contains_key(&claim.input) {
                    tables.insert(&claim.input, inputs.counted(&claim.input)?);
                }
                let own = Context::default();
                claim.judge(&tables[&claim.input], self, &own, &mut verdicts)?;
                anyhow::Ok(own.warnings())
            };
            let name = format!("claim `{}`", claim.id);
            for warning in judge().with_context(|| name.clone())? {
                context.warn(format!("{name}: {warning}"));
            }
        }
        let mut verdicts = verdicts.finish();
        for name in [counts::DEAD_RUNS, "protocol", "evidence"] {
            if verdicts.column(name).is_ok_and(|column| column.is_blank()) {
                verdicts.remove(name);
            }
        }
        if self.claims.iter().all(|claim| claim.reason.is_none()) {
            verdicts.remove("reason");
        }
        if self.missing.is_none() && counts::total(&verdicts, Missing::COLUMN) == Some(0) {
            verdicts.remove(Missing::COLUMN);
        }
        Outputs::new().table_with_csv("claims", &verdicts)
    }
}

impl Claim {
    /// Adds a row to `verdicts` for each case.
    fn judge(
        &self,
        table: &Counted,
        stage: &Claims,
        context: &Context,
        verdicts: &mut Rows,
    ) -> Result<()> {
        let chosen = self.r#where.apply(table)?;
        ensure!(
            !chosen.rows().is_empty() || chosen.total() > 0,
            "no row of `{}` meets its `where`",
            self.input
        );
        let baselines = match &self.versus {
            Some(versus) => {
                let rows = self.r#where.overridden_by(versus).apply(table)?;
                Some(rows.split(&self.shared_with_versus(&self.each))?)
            }
            None => None,
        };
        // Each case counts its own, and the rule is applied once to all of them.
        let mut compared = Vec::new();
        let mut cases = Vec::new();
        for (case, mut counted) in chosen.split(&self.each)? {
            let mut estimate = self.estimate(counted.rows())?;
            if let Some(baselines) = &baselines {
                let others = baselines.get(&self.shared_with_versus(&case));
                let others = others
                    .with_context(|| format!("no row of `{}` meets its `versus`", self.input))?;
                estimate = self.ratio(counted.rows(), others.rows())?;
                counted = Counted::concat(&[counted, others.clone()]);
            }
            let measured = counted.measuring(&[&self.value], Missing::Skip, context)?;
            let case = self.case_name(&case);
            verdicts.push(self.row(&case, &estimate, &measured, stage));
            cases.push(case);
            compared.push(counted);
        }
        if let Some(case) = self.reason.as_ref().and_then(|it| it.stray_case(&cases)) {
            context.warn(format!(
                "its `reason` names `{case}`, which is none of its cases"
            ));
        }
        let rule = stage.missing.unwrap_or_default();
        Counted::concat(&compared).measuring(&[&self.value], rule, context)?;
        Ok(())
    }

    /// Of `items`, one for each column of `each`, those whose column `versus` does not fix.
    fn shared_with_versus<T: Clone>(&self, items: &[T]) -> Vec<T> {
        let is_fixed = |name: &str| self.versus.as_ref().is_some_and(|it| it.names(name));
        let shared = self
            .each
            .iter()
            .zip(items)
            .filter(|(name, _)| !is_fixed(name));
        shared.map(|(_, item)| item.clone()).collect()
    }

    /// Text stands for itself, and a number needs its column's name.
    fn case_name(&self, values: &[Cell]) -> String {
        let part = |(name, value): (&String, &Cell)| match value.text() {
            Some(text) => text.to_owned(),
            None => format!("{name} {value}"),
        };
        Vec::from_iter(self.each.iter().zip(values).map(part)).join(", ")
    }

    /// The verdict on one case, whose `estimate` rests on the rows `measured`.
    fn row(
        &self,
        case: &str,
        estimate: &Estimate,
        measured: &Counted,
        stage: &Claims,
    ) -> Vec<(&'static str, Cell)> {
        let rule = stage.missing.unwrap_or_default();
        let range = self
            .inside
            .or(self.outside)
            .expect("the stage has checked it");
        let missing = measured.total();
        // The values that are left may be the lucky ones.
        let is_trusted = missing == 0 || rule == Missing::Skip;
        let verdict = range.verdict(
            estimate.interval.filter(|_| is_trusted),
            self.inside.is_some(),
        );
        let reason = self.reason.as_ref().and_then(|reason| reason.of(case));
        let reason = reason.filter(|_| verdict != Verdict::Holds);
        let measure = self.measure.clone().unwrap_or(self.value.replace('_', " "));
        let mut cells = vec![
            ("id", self.id.as_str().into()),
            ("section", self.section.as_deref().into()),
            ("statement", self.statement.as_str().into()),
            ("case", (!case.is_empty()).then_some(case).into()),
            ("published", self.published.as_deref().into()),
            ("measure", measure.into()),
            ("condition", range.describe(self.inside.is_some()).into()),
            ("ours", estimate.value.into()),
            ("ci_low", estimate.interval.map(|[low, _]| low).into()),
            ("ci_high", estimate.interval.map(|[_, high]| high).into()),
            ("verdict", verdict.name(stage.hypotheses).into()),
        ];
        cells.extend(counts::behind(measured.rows()));
        cells.extend([
            (counts::DEAD_RUNS, counts::dead_behind(measured.rows())),
            ("protocol", self.protocol.as_deref().into()),
            ("evidence", self.evidence.as_deref().into()),
            ("reason", reason.into()),
            (Missing::COLUMN, missing.into()),
        ]);
        cells
    }

    fn estimate(&self, rows: &Table) -> Result<Estimate> {
        if self.interval.is_none() && !self.exact {
            let sample = self.sample(rows)?;
            return Ok(if self.log {
                Estimate::geometric_mean(&sample)
            } else {
                Estimate::mean(&sample)
            });
        }
        rows.ensure_distinct(&self.each, "`each` or `where`")?;
        let number = |name: &str| {
            rows.optional_numbers(name)
                .map(|all| all.first().copied().flatten())
        };
        let value = number(&self.value)?;
        let interval = match &self.interval {
            Some([low, high]) => number(low)?.zip(number(high)?).map(<[f64; 2]>::from),
            None => value.map(|value| [value; 2]),
        };
        if interval.is_some_and(|[low, high]| low > high) {
            bail!("its `interval` must name the lower end first");
        }
        Ok(Estimate {
            value,
            interval: value.and(interval),
        })
    }

    fn ratio(&self, above: &Table, below: &Table) -> Result<Estimate> {
        let samples = [self.sample(above)?, self.sample(below)?];
        if !self.paired || above.is_empty() || below.is_empty() {
            return Ok(Estimate::ratio(&samples[0], &samples[1]));
        }
        let partners = above.partners(below, &[&self.over])?;
        ensure!(
            partners.iter().any(|partner| partner.is_some()),
            "it is `paired`, and its two sides share no value of `{}`",
            self.over
        );
        let divisors = partners.rows_of(below).optional_numbers(&self.value)?;
        let pairs = above
            .optional_numbers(&self.value)?
            .into_iter()
            .zip(divisors);
        let (above, below): (Vec<_>, Vec<_>) = pairs.filter_map(|(a, b)| a.zip(b)).unzip();
        Ok(Estimate::paired_ratio(&above, &below))
    }

    /// The values of repeats of one experiment. Those of diverged runs are empty, and are left out.
    fn sample(&self, rows: &Table) -> Result<Vec<f64>> {
        if rows.len() > 1 {
            rows.ensure_distinct(&[&self.over], "`each` or `where`")?;
        }
        let values = rows.optional_numbers(&self.value)?;
        Ok(values.into_iter().flatten().collect())
    }
}
