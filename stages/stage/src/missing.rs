//! The one rule for missing values.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Context;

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
        let finding = format!("{count} of {total} values of `{column}` {verb} missing");
        match self {
            _ if count == 0 => {}
            Self::Skip => {}
            Self::Warn => context.warn(format!(
                "{finding}, and left out; set `missing` to `skip` to accept that, or to `error` to \
                 refuse it"
            )),
            Self::Error => bail!("{finding}, and `missing` is `error`"),
        }
        Ok(())
    }

    /// Applies it to the `count` that an earlier stage left out of the rows that `what` rests on.
    pub fn apply_to_earlier(self, context: &Context, what: &str, count: u64) -> Result<()> {
        let finding =
            format!("{what} rests on rows from which {count} missing values were left out");
        match self {
            _ if count == 0 => {}
            Self::Skip => {}
            Self::Warn => context.warn(finding),
            Self::Error => bail!("{finding}, and `missing` is `error`"),
        }
        Ok(())
    }
}
