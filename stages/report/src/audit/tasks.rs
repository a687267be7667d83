//! The graph of the tasks behind a report, and the tables that pass along it.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use respline_stage::{Cell, Input, Part};
use respline_table::prelude::*;
use respline_table::{Table, labelled};
use serde::Deserialize;

/// An input with more rows, beyond one for each of its tasks, is not traced row by row.
const MAX_ROWS: usize = 20_000;
/// The column that holds each row's place in a [`Gathered`] table.
pub const PLACE: &str = "audit.place";

/// What the engine tells of a task. Tasks are known by their places in the graph.
#[derive(Deserialize)]
pub struct Task {
    pub stage: String,
    pub kind: String,
    pub is_run: bool,
    /// As `--where` takes them.
    pub axes: Vec<(String, String)>,
    /// The tasks whose outputs it receives.
    pub parents: Vec<usize>,
    /// Whether several of them arrive at one port.
    pub gathers: bool,
    /// The tasks whose cells are among its parameters.
    pub consulted: Vec<usize>,
    /// These two are given only for the report, and for the kinds whose rows can be traced.
    pub parameters: serde_json::Value,
    pub inputs: IndexMap<String, Vec<Arrival>>,
}

impl Task {
    /// A `slope` fits only some rows, while its table `local` takes them all. So its outputs as a
    /// whole do not tell which rows count.
    pub fn has_wider_table(&self) -> bool {
        let has = |name| !self.parameters[name].is_null();
        self.kind == "slope" && has("max_misfit") && (has("from") || has("to"))
    }
}

/// One upstream task at a port.
#[derive(Deserialize)]
pub struct Arrival {
    pub task: usize,
    labels: Vec<(String, Cell)>,
    /// Its table. Without one, the labels are a row.
    file: Option<String>,
}

/// A task's outputs, or one row of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin<'a> {
    pub task: usize,
    pub row: Option<Row<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Row<'a> {
    pub file: &'a str,
    pub place: usize,
    /// Of its table.
    pub height: usize,
}

impl Origin<'_> {
    pub fn whole(task: usize) -> Self {
        Self { task, row: None }
    }
}

/// What arrived at a port.
pub struct Gathered<'a> {
    pub table: Table,
    /// One for each row.
    pub origins: Vec<Origin<'a>>,
}

pub struct Graph<'a> {
    /// Each comes after its parents, and the report is the last.
    pub tasks: Vec<Task>,
    parts: &'a [Part<'a>],
}

impl<'a> Graph<'a> {
    pub fn read(input: &'a Input<'a>) -> Result<Self> {
        let task = |part: &Part| {
            let text = part.labels.first().and_then(|(_, about)| about.text());
            anyhow::Ok(serde_json::from_str(
                text.context("a task is not described")?,
            )?)
        };
        Ok(Self {
            tasks: input.parts.iter().map(task).collect::<Result<_>>()?,
            parts: &input.parts,
        })
    }

    pub fn report(&self) -> usize {
        self.tasks.len() - 1
    }

    /// Whether `task` or any before it gathers.
    pub fn follows_a_gather(&self, task: usize) -> bool {
        let task = &self.tasks[task];
        task.gathers || task.parents.iter().any(|&it| self.follows_a_gather(it))
    }

    /// `None` if the engine has left it out, as it does a large one.
    pub fn table(&self, task: usize, file: &str) -> Result<Option<Table>> {
        let files = &self.parts[task].files;
        let read = || Ok(files.read_table(file, None)?.table);
        files.names().contains(&file).then(read).transpose()
    }

    /// The table that `task` saw at `port`, with the column [`PLACE`]. `None` if it is too large.
    pub fn gather(&self, task: usize, port: &str) -> Result<Option<Gathered<'_>>> {
        let mut tables = Vec::new();
        let mut origins = Vec::new();
        for arrival in &self.tasks[task].inputs[port] {
            let file = arrival.file.as_deref();
            let own = match file {
                Some(file) => self.table(arrival.task, file)?,
                None => Some(Table::row([(PLACE, Cell::Null)])),
            };
            let Some(own) = own.filter(|own| origins.len() + own.len() <= MAX_ROWS + tables.len())
            else {
                return Ok(None);
            };
            let height = own.len();
            let is_whole = height == 1 && !self.tasks[arrival.task].has_wider_table();
            origins.extend((0..height).map(|place| Origin {
                task: arrival.task,
                row: file.filter(|_| !is_whole).map(|file| Row {
                    file,
                    place,
                    height,
                }),
            }));
            tables.push(labelled(&arrival.labels, Some(&own)));
        }
        let table = Table::concat(tables).with(PLACE, 0..origins.len());
        Ok(Some(Gathered { table, origins }))
    }
}
