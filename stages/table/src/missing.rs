//! The one rule for missing values.

use anyhow::{Result, bail};
use respline_stage::Context;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What to do about values that are empty or NaN. They are always left out, and counted.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(description = "")]
pub enum Missing {
    #[default]
    Warn,
    Skip,
    Error,
}

impl Missing {
    /// The column of an output that counts them.
    pub const COLUMN: &str = "missing_values";

    /// Applies the rule to `count` missing values among `total` of `column`.
    pub fn apply(self, context: &Context, column: &str, count: usize, total: usize) -> Result<()> {
        let verb = if count == 1 { "is" } else { "are" };
        let finding =
            format!("{count} of {total} values of `{column}` {verb} missing, and left out");
        self.report(context, count > 0, &finding)
    }

    /// Applies it to the `count` that earlier steps have left out, or that gathered tasks lack.
    pub fn apply_to_earlier(self, context: &Context, count: u64) -> Result<()> {
        let values = if count == 1 { "value" } else { "values" };
        let finding = format!(
            "it rests on {count} missing {values}, from an earlier step, an empty row or a task without rows"
        );
        self.report(context, count > 0, &finding)
    }

    /// Applies it to a `finding`, if that `has_any` missing values.
    pub fn report(self, context: &Context, has_any: bool, finding: &str) -> Result<()> {
        match self {
            _ if !has_any => {}
            Self::Skip => {}
            Self::Warn => context.warn(format!(
                "{finding}; set `missing` to `skip` to accept that, or to `error` to refuse it"
            )),
            Self::Error => bail!("{finding}, and `missing` is `error`"),
        }
        Ok(())
    }
}
