//! The inputs' tables as a template sees them.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::{Enumerator, Kwargs, Object, ValueKind};
use respline_stage::{Cell, Inputs, Table, hint};

#[derive(Debug)]
pub struct Tables {
    by_port: IndexMap<String, Table>,
    /// Describes the first column that the template asked for in vain.
    missing: OnceLock<String>,
}

#[derive(Debug)]
struct Row {
    tables: Arc<Tables>,
    port: usize,
    row: usize,
}

impl Tables {
    pub fn read(inputs: &Inputs) -> Result<Self> {
        let table = |port: &str| Ok((port.to_owned(), inputs.table(port)?));
        Ok(Self {
            by_port: inputs
                .ports()
                .into_iter()
                .map(table)
                .collect::<Result<_>>()?,
            missing: OnceLock::new(),
        })
    }

    pub fn missing(&self) -> Option<&String> {
        self.missing.get()
    }

    pub fn rows(self: &Arc<Self>, name: &str, conditions: &Kwargs) -> Result<Vec<Value>> {
        let ports: Vec<_> = self.by_port.keys().collect();
        let (port, _, table) = self
            .by_port
            .get_full(name)
            .with_context(|| format!("there is no input `{name}`; {}", hint(name, &ports)))?;
        let mut rows = Vec::from_iter(0..table.len());
        for column in conditions.args() {
            let (cells, wanted) = (
                table.column(column)?,
                cell(&conditions.get::<Value>(column)?)?,
            );
            rows.retain(|&row| cells[row].matches(&wanted));
        }
        Ok(rows
            .into_iter()
            .map(|row| {
                Value::from_object(Row {
                    tables: self.clone(),
                    port,
                    row,
                })
            })
            .collect())
    }
}

impl Object for Row {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let (port, table) = self.tables.by_port.get_index(self.port)?;
        let cells = table.column(&key.to_string());
        cells
            .map(|cells| value(&cells[self.row]))
            .map_err(|error| self.tables.missing.set(format!("input `{port}`: {error}")))
            .ok()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(
            self.tables.by_port[self.port]
                .names()
                .into_iter()
                .map(Value::from)
                .collect(),
        )
    }
}

pub fn value(cell: &Cell) -> Value {
    Value::from_serialize(cell)
}

pub fn cell(value: &Value) -> Result<Cell> {
    Ok(match value.kind() {
        ValueKind::None => Cell::Null,
        ValueKind::Bool => value.is_true().into(),
        ValueKind::Number if value.is_integer() => value.as_i64().into(),
        ValueKind::Number => f64::try_from(value.clone())?.into(),
        ValueKind::String => value.to_string().into(),
        kind => bail!("expected a number or text, found {kind}"),
    })
}
