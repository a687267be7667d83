//! One column's values spread over several, as a table in a paper has them.

use anyhow::{Result, ensure};
use respline_stage::{Cell, Many};
use respline_table::{Column, Counted, Missing, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_COLUMNS: usize = 10_000;
const MAX_CELLS: usize = 100_000_000;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pivot {
    /// Give one row for each value of these columns.
    #[serde(default)]
    rows: Many<String>,
    /// Give one column for each value of this one, named after it.
    columns: String,
    /// The column that fills them.
    values: String,
}

impl Pivot {
    pub fn apply(&self, table: &Counted) -> Result<Counted> {
        table.summed_up(self.spread(table.rows())?, &self.rows)
    }

    fn spread(&self, table: &Table) -> Result<Table> {
        let spot: Vec<_> = self.rows.iter().chain([&self.columns]).collect();
        table.ensure_distinct(&spot, "`pivot.rows`")?;
        let values = table.column(&self.values)?;
        let lines = table.partition(&self.rows)?;
        let headings = table.groups(&[&self.columns])?;
        let height = lines.iter().len();
        ensure!(
            headings.len() <= MAX_COLUMNS && headings.len() * height <= MAX_CELLS,
            "it would have {} columns and {height} rows; the limits are {MAX_COLUMNS} columns and \
             {MAX_CELLS} cells",
            headings.len()
        );
        let mut line_of = vec![0; table.len()];
        for (line, rows) in lines.iter().enumerate() {
            rows.iter().for_each(|&row| line_of[row as usize] = line);
        }
        let labels = table.select(&self.rows)?.take(&lines.firsts());
        let mut columns: Vec<_> = labels
            .columns()
            .map(|(name, column)| (name.to_owned(), column))
            .collect();
        for (heading, rows) in headings {
            let name = heading[0].to_string();
            ensure!(
                !name.is_empty(),
                "`{}` has an empty cell, which cannot name a column",
                self.columns
            );
            ensure!(
                !labels.has(&name) && name != Missing::COLUMN,
                "it would overwrite the column `{name}`"
            );
            let mut cells = vec![Cell::Null; height];
            rows.iter()
                .for_each(|&row| cells[line_of[row]] = values.cell(row));
            columns.push((name, Column::of(&cells)));
        }
        Ok(Table::of(columns))
    }
}
