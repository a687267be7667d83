//! Reads the tables from which stages take their tasks.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use respline_stage::Cell;
use respline_table::prelude::*;
use respline_table::{Number, Reader, Table};

use super::Results;
use crate::key::Device;
use crate::overrides::Overrides;
use crate::plan::{Listed, MAX_TASKS, Plan, Row, StageId, TaskId, Values};
use crate::store::{Damaged, Store};

/// A list's table, and its rows by the values that they give the axes.
struct Indexed {
    table: Table,
    rows: HashMap<Vec<String>, Vec<usize>>,
}

/// A stage, its port, that port's group, and a column that is read as text.
type ListId = (StageId, usize, usize, Option<String>);

/// So that a table is read once, and not once for each of its rows.
#[derive(Default)]
pub(super) struct Lists(Mutex<HashMap<ListId, Indexed>>);

/// The pipeline as it stands. The store is asked for only if a stage takes its tasks from a list.
///
/// It is never dropped: the process ends sooner than a large plan could be freed.
pub fn current_plan(
    root_file: &Path,
    overrides: &Overrides,
    device: Device,
    store: impl FnOnce() -> Result<Arc<Store>>,
) -> Result<&'static Plan> {
    let mut plan = Plan::new(root_file, overrides)?;
    plan.device = device;
    if plan.undecided().next().is_some() {
        plan = settle(plan, &store()?)?;
    }
    Ok(Box::leak(Box::new(plan)))
}

/// `plan` with the tasks of every list that the cache has.
pub fn settle(mut plan: Plan, store: &Arc<Store>) -> Result<Plan> {
    while plan.undecided().next().is_some() {
        let lists = plan.with_ancestors(plan.undecided().flat_map(|stage| plan.lists_of(stage)));
        let next = Results::look_up(&plan, store, &lists)?.next_plan();
        match next {
            Ok(Some(next)) => plan = next,
            Err(error) if !error.is::<Damaged>() => return Err(error),
            _ => break,
        }
    }
    Ok(plan)
}

impl Results<'_> {
    /// The plan with the tasks of the lists that have results by now, if there are any.
    pub fn next_plan(&self) -> Result<Option<Plan>> {
        let is_ready = |stage: &StageId| {
            self.plan
                .lists_of(*stage)
                .all(|task| self.get(task).is_some())
        };
        let mut next = None;
        for stage in self.plan.undecided().filter(is_ready) {
            let values = match self.values_of(stage) {
                Err(error) if error.is::<Damaged>() || self.store.monitor.is_interrupted() => {
                    return Err(error);
                }
                values => values.map_err(|error| format!("{error:#}")),
            };
            next = Some(
                next.as_ref()
                    .unwrap_or(self.plan)
                    .with_values(stage, values)?,
            );
        }
        Ok(next)
    }

    fn values_of(&self, id: StageId) -> Result<Values> {
        let stage = &self.plan.stages[id];
        let of_axis = |listed: &Listed| {
            let port = &stage.ports[listed.port];
            // `1` in one table and "1" in another would name the same folder.
            let mut spellings = HashMap::new();
            let mut groups = Vec::new();
            for rows in &port.groups {
                let values = self
                    .table_at(id, listed.port, rows, None)
                    .and_then(|table| distinct(&table, &listed.column));
                let values = values.with_context(|| {
                    format!(
                        "cannot take its tasks from `${}.{}`",
                        port.name, listed.column
                    )
                })?;
                let first_of =
                    |(text, cell): (String, Cell)| spellings.entry(text).or_insert(cell).clone();
                groups.push(values.into_iter().map(first_of).collect());
            }
            Ok((listed.axis, groups))
        };
        stage.listed.iter().map(of_axis).collect()
    }

    /// The table at a stage's port. For a command, the column `spelt` and those that give axes stay
    /// as a text file spells them, so that `3.10` and `3.1` are two tasks.
    pub(super) fn table_at(
        &self,
        id: StageId,
        place: usize,
        rows: &[Row],
        spelt: Option<&str>,
    ) -> Result<Table> {
        let stage = &self.plan.stages[id];
        let port = &stage.ports[place];
        let input = self.input_of(port, rows);
        if self.plan.spec(id).command.is_none() {
            return input.table();
        }
        let columns = stage.listed.iter().filter(|listed| listed.port == place);
        let mut columns = Vec::from_iter(columns.map(|listed| listed.column.clone()));
        columns.extend(spelt.map(str::to_owned));
        columns.retain(|column| port.axes.iter().all(|axis| axis.name != *column));
        let reader = Reader {
            as_text: &columns,
            ..Reader::default()
        };
        Ok(input.counted_by(reader)?.rows().clone())
    }

    /// The cells of `column` in the task's own rows of the list at `port`, if that is a list.
    pub(super) fn own_cells(
        &self,
        task: TaskId,
        port: usize,
        column: &str,
        spelt: Option<&str>,
    ) -> Result<Option<Vec<Cell>>> {
        let planned = &self.plan.tasks[task];
        let stage = self.plan.stage_of(task);
        let axes = Vec::from_iter(stage.listed.iter().filter(|listed| listed.port == port));
        if axes.is_empty() {
            return Ok(None);
        }
        let group = planned.groups[port];
        let place = (planned.stage, port, group, spelt.map(str::to_owned));
        let mut known = self.lists.0.lock().expect("reading a table does not panic");
        let list = match known.entry(place) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let table =
                    self.table_at(planned.stage, port, &stage.ports[port].groups[group], spelt)?;
                entry.insert(Indexed::new(table, &axes)?)
            }
        };
        let values = Vec::from_iter(
            axes.iter()
                .map(|listed| planned.labels[listed.axis].to_string()),
        );
        let column = list.table.column(column)?;
        let rows = list.rows.get(&values).into_iter().flatten();
        Ok(Some(rows.map(|&row| column.cell(row)).collect()))
    }
}

impl Indexed {
    fn new(table: Table, axes: &[&Listed]) -> Result<Self> {
        let columns = axes.iter().map(|listed| table.column(&listed.column));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let mut rows = HashMap::<_, Vec<_>>::new();
        for row in 0..table.len() {
            let values = columns
                .iter()
                .map(|column| as_label(column.cell(row)).to_string());
            rows.entry(values.collect()).or_default().push(row);
        }
        Ok(Self { table, rows })
    }
}

/// The values in a column by their spelling, in the order in which they first come.
fn distinct(table: &Table, column: &str) -> Result<IndexMap<String, Cell>> {
    ensure!(!table.is_empty(), "that table has no rows");
    let column = table.column(column)?;
    let mut values = IndexMap::new();
    for row in 0..table.len() {
        let cell = as_label(column.cell(row));
        if cell.is_null() || cell.number().is_some_and(|number| !number.is_finite()) {
            bail!(
                "in row {} of that table, the cell is empty or not finite",
                row + 1
            );
        }
        values.entry(cell.to_string()).or_insert(cell);
        ensure!(
            values.len() <= MAX_TASKS,
            "it makes more tasks than the limit of {MAX_TASKS}"
        );
    }
    Ok(values)
}

/// As in a pipeline, a whole number has one form. Text is a number only in its shortest spelling.
fn as_label(cell: Cell) -> Cell {
    let number = cell.text().and_then(Number::parse).map(Number::cell);
    let is_same = |number: &Cell| {
        number.number().is_some_and(f64::is_finite) && cell.text() == Some(&number.to_string())
    };
    let cell = number.filter(is_same).unwrap_or_else(|| cell.clone());
    cell.whole().map_or(cell, Cell::Int)
}
