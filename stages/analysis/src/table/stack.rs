//! Several columns made into one, so that a figure can draw them as series.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use respline_stage::{Cell, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stack {
    /// From each label to the column that it stands for.
    columns: IndexMap<String, String>,
    /// The new column of labels.
    r#as: String,
    /// The new column of values.
    into: String,
}

impl Stack {
    pub fn apply(&self, table: &Table) -> Result<Table> {
        let mut rest = table.clone();
        self.columns.values().for_each(|name| rest.remove(name));
        ensure!(
            !self.columns.is_empty() && self.r#as != self.into,
            "`stack` needs `columns`, and two new names"
        );
        for name in [&self.r#as, &self.into] {
            ensure!(
                !rest.has(name),
                "`stack` would overwrite the column `{name}`"
            );
        }
        let mut stacked = Table::new();
        for (label, name) in &self.columns {
            let labels = vec![Cell::from(label.as_str()); table.len()];
            stacked.append(
                rest.clone()
                    .with(&self.r#as, labels)
                    .with(&self.into, table.column(name)?.to_vec()),
            );
        }
        Ok(stacked)
    }
}
