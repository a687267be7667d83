//! The inputs' tables as a template sees them.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::{Enumerator, Kwargs, Object, ValueKind};
use respline_stage::{Cell, Inputs, hint};
use respline_table::prelude::*;
use respline_table::{Matcher, Table};

use crate::audit;

#[derive(Debug)]
pub struct Tables {
    by_port: IndexMap<String, Table>,
    /// Describes the first column that the template asked for in vain.
    missing: OnceLock<String>,
    /// By port and columns, so that `row` in a loop does not search the table each time.
    indexes: Mutex<HashMap<(usize, Vec<String>), Index>>,
}

/// A table's rows by their values in some columns.
#[derive(Debug)]
struct Index {
    matchers: Vec<Matcher>,
    rows: IndexMap<Vec<Cell>, Vec<usize>>,
}

#[derive(Debug)]
struct Row {
    tables: Arc<Tables>,
    port: usize,
    row: usize,
}

impl Tables {
    pub fn read(inputs: &Inputs) -> Result<Self> {
        let mut by_port = IndexMap::new();
        for port in inputs.ports() {
            if audit::has_rows(inputs, port)? {
                by_port.insert(port.to_owned(), inputs.table(port)?);
            }
        }
        Ok(Self {
            by_port,
            missing: OnceLock::new(),
            indexes: Mutex::default(),
        })
    }

    pub fn get(&self, port: &str) -> Option<&Table> {
        self.by_port.get(port)
    }

    pub fn cells(&self) -> usize {
        let tables = self.by_port.values();
        tables.map(|table| table.len() * table.names().len()).sum()
    }

    /// All the rows of `port`, which exists.
    pub fn all_rows(self: &Arc<Self>, port: &str) -> Vec<Value> {
        let (port, _, table) = self.by_port.get_full(port).expect("the port exists");
        let object = |row| {
            let tables = self.clone();
            Value::from_object(Row { tables, port, row })
        };
        (0..table.len()).map(object).collect()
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
        let columns: Vec<String> = conditions.args().map(str::to_owned).collect();
        let mut indexes = self.indexes.lock().expect("indexing does not panic");
        let index = match indexes.entry((port, columns.clone())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Index::of(table, &columns)?),
        };
        let mut key = Vec::new();
        for (column, matcher) in columns.iter().zip(&index.matchers) {
            key.push(matcher.key(&cell(&conditions.get::<Value>(column)?)?));
        }
        let object = |&row: &usize| {
            let tables = self.clone();
            Value::from_object(Row { tables, port, row })
        };
        Ok(index
            .rows
            .get(&key)
            .into_iter()
            .flatten()
            .map(object)
            .collect())
    }
}

impl Index {
    fn of(table: &Table, columns: &[String]) -> Result<Self> {
        let matcher = |name: &String| Ok(Matcher::new(&table.column(name)?));
        Ok(Self {
            matchers: columns.iter().map(matcher).collect::<Result<_>>()?,
            rows: table.groups(columns)?,
        })
    }
}

impl Object for Row {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let (port, table) = self.tables.by_port.get_index(self.port)?;
        let column = table.column(&key.to_string());
        column
            .map(|column| value(&column.cell(self.row)))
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

/// The port and the place of what `row` or `rows` gave.
pub fn origin(value: &Value) -> Option<(&str, usize)> {
    let row: &Row = value.downcast_object_ref()?;
    Some((row.tables.by_port.get_index(row.port)?.0, row.row))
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
