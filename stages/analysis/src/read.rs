//! The `read` stage.

use anyhow::{Context as _, Result};
use respline_stage::{Context, File, Inputs, Invalid, Many, Outputs, Port, Stage};
use respline_table::prelude::*;
use respline_table::{Column, Counted, Layout, Reader};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Brings in a table of your own, as [tables.md](tables.md#reading) describes. It writes the table `table`.
///
/// It reads a `file`, or else the input `table`, so that these parameters can apply to what a command writes.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Read {
    /// A CSV, TSV, Parquet, JSON, JSON Lines or `.npy` file, relative to the pipeline file.
    file: Option<File>,
    #[serde(flatten)]
    layout: Layout,
    /// Columns whose values stay apart as they are written, such as `3.1` and `3.10`, or `The` and `the`.
    text: Many<String>,
    /// Columns that must hold numbers, however they are written. A cell that does not is refused here.
    numbers: Many<String>,
    /// Columns to put in lower case, without outer spaces or a last full stop, so that `control` and `Control.` are one value.
    tidy: Many<String>,
}

impl Stage for Read {
    const KIND: &'static str = "read";
    const PORTS: &'static [Port] = &[Port::table("table").optional()];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            self.file.is_some() == ports.contains(&"table"),
            "file",
            "give either a `file` or the input `table`",
        )
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let reserve = |bytes| Ok(context.reserve(bytes)?);
        let reader = Reader {
            layout: &self.layout,
            as_numbers: &Vec::from_iter(self.numbers.iter().map(String::as_str)),
            as_text: &self.text,
            reserve: Some(&reserve),
            ..Reader::default()
        };
        let table = match &self.file {
            Some(file) => {
                let table = read_file(reader, file, context).and_then(|it| self.checked(&it));
                table.with_context(|| context.in_file(file))?
            }
            None => {
                let table = inputs.get("table")?.counted_by(reader);
                self.checked(&table.context("input `table`")?)?
            }
        };
        Outputs::new().counted("table", &table)
    }
}

impl Read {
    /// Applies `numbers` and `tidy`.
    fn checked(&self, table: &Counted) -> Result<Counted> {
        for name in self.numbers.iter() {
            table.rows().numeric(name)?;
        }
        table.map(|rows| {
            let mut rows = rows.clone().coming_from("the file that `read` took");
            for name in self.tidy.iter() {
                rows.change(name, Column::tidy)?;
            }
            Ok(rows)
        })
    }
}

fn read_file(reader: Reader, file: &File, context: &Context) -> Result<Counted> {
    let reading = reader.read(context.file(file))?;
    for warning in reading.warnings {
        context.warn(format!("{}: {warning}", context.in_file(file)));
    }
    Ok(Counted::from(reading.table).with_empty_rows(reading.empty_rows))
}
