//! The inputs' tables as a template sees them.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::{Enumerator, Kwargs, Object, ValueKind};
use respline_stage::{Cell, hint};
use respline_table::{Matcher, Table};

#[derive(Debug)]
pub struct Tables {
    by_port: IndexMap<String, Table>,
    /// Describes the first column that the template asked for in vain.
    lacking_column: OnceLock<String>,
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
    pub fn new(by_port: IndexMap<String, Table>) -> Self {
        Self {
            by_port,
            lacking_column: OnceLock::new(),
            indexes: Mutex::default(),
        }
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
        (0..table.len()).map(|row| self.row(port, row)).collect()
    }

    fn row(self: &Arc<Self>, port: usize, row: usize) -> Value {
        let tables = self.clone();
        Value::from_object(Row { tables, port, row })
    }

    pub fn lacking_column(&self) -> Option<&String> {
        self.lacking_column.get()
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
        let rows = index.rows.get(&key).into_iter().flatten();
        Ok(rows.map(|&row| self.row(port, row)).collect())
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
        match table.column(&key.to_string()) {
            Ok(column) => Some(value(&column.cell(self.row))),
            Err(error) => {
                self.tables
                    .lacking_column
                    .get_or_init(|| format!("input `{port}`: {error}"));
                None
            }
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = self.tables.by_port[self.port].names();
        Enumerator::Values(names.into_iter().map(Value::from).collect())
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
