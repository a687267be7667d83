//! Several columns made into one, so that a figure can draw them as series.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use respline_table::{Column, Missing, Table};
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
        for name in self
            .columns
            .values()
            .filter(|name| *name != Missing::COLUMN)
        {
            rest.remove(name);
        }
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
        let mut layers = Vec::new();
        for (label, name) in &self.columns {
            let label = Column::repeating(&label.as_str().into(), table.len());
            let new = [
                (self.r#as.as_str(), label),
                (self.into.as_str(), table.column(name)?),
            ];
            layers.push(Table::of(rest.columns().chain(new)));
        }
        Ok(Table::concat(layers))
    }
}
