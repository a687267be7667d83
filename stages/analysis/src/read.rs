//! The `read` stage.

use anyhow::{Context as _, Result};
use respline_stage::{Context, Decimal, File, Inputs, Many, Outputs, Port, Reader, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Brings in a table of your own, as [tables.md](tables.md#reading) describes. It writes the table `table`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// A CSV, TSV, Parquet, JSON or JSON Lines file, relative to the pipeline file.
    file: File,
    /// A text file's decimal mark. It is needed only if the numbers could be read both ways.
    decimal: Option<Decimal>,
    /// Columns of a text file that stay as they are written, such as versions `3.1` and `3.10`.
    #[serde(default)]
    text: Many<String>,
    /// Columns that must hold numbers. A cell that does not is refused here, with its row in the file.
    #[serde(default)]
    numbers: Many<String>,
}

impl Stage for Read {
    const KIND: &'static str = "read";
    const PORTS: &'static [Port] = &[];

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let reserve = |bytes| Ok(context.reserve(bytes)?);
        let reader = Reader {
            decimal: self.decimal,
            as_text: &self.text,
            reserve: Some(&reserve),
            ..Reader::default()
        };
        let reading = reader
            .read(context.file(&self.file))
            .with_context(|| context.in_file(&self.file))?;
        for name in self.numbers.iter() {
            reading
                .table
                .numeric(name)
                .with_context(|| context.in_file(&self.file))?;
        }
        // Later stages see only the table, and could no longer name a row of the file.
        let near_misses = reading.table.nearly_numeric().into_iter();
        let near_misses =
            near_misses.map(|finding| format!("{finding}; if it is text, name it in `text`"));
        for warning in reading.warnings.into_iter().chain(near_misses) {
            context.warn(format!("{}: {warning}", context.in_file(&self.file)));
        }
        Outputs::new().table("table", &reading.table)
    }
}
