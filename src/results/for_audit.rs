//! What a report with `audit` receives besides its inputs: their lineage, and the graph of its tasks.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use respline_stage::Cell;
use respline_table::prelude::*;
use serde_json::{Value, json};

use super::summary::Times;
use super::{Delivery, Results};
use crate::label::Labels;
use crate::load::kinds::{SUBJECTS_PORT, TASKS_PORT, TRACED_KINDS};
use crate::plan::{Plan, Port, Row, StageId, TaskId};
use crate::store::Output;

/// Each gets a page.
const MAX_FIGURES: usize = 2000;
/// The rows of a larger table are not traced one by one.
const MAX_TRACED_BYTES: u64 = 2 << 20;
const PICTURES: [&str; 3] = [".svg", ".png", ".pdf"];

type Part = (Labels, Vec<Output>);
/// The tasks behind a report, and the report, each with the tables of it that a trail may need.
type Graph = IndexMap<TaskId, Vec<Output>>;

impl Results<'_> {
    /// The inputs of `report` must be done.
    pub(super) fn for_audit(&self, report: TaskId) -> Result<[Delivery; 2]> {
        let delivered = || self.delivered(report);
        let tasks = || delivered().flat_map(|(_, rows)| rows).map(|row| row.task);
        let figures = IndexSet::<_>::from_iter(tasks().filter(|&task| self.is_figure(task)));
        ensure!(
            figures.len() <= MAX_FIGURES,
            "`audit` gives each figure a page, and there are {}; the limit is {MAX_FIGURES}",
            figures.len()
        );
        let behind = self.plan.with_ancestors([report]);
        let mut graph = Graph::from_iter(behind.members().map(|task| (task, Vec::new())));
        let describe = |task| self.describe(task, task == report, &mut graph);
        let described: Vec<_> = behind.members().map(describe).collect::<Result<_>>()?;

        let figures = figures
            .iter()
            .map(|&task| self.subject(report, &[task], None, &graph));
        let tables = delivered().filter(|(port, rows)| self.is_table(port, rows));
        let tables = tables.map(|(port, rows)| {
            let tasks = Vec::from_iter(rows.iter().map(|row| row.task));
            self.subject(report, &tasks, Some(port), &graph)
        });

        let subjects = figures.chain(tables).collect();
        let tasks = described.into_iter().zip(graph.into_values()).collect();
        let delivery = |port: &str, parts: Vec<_>| Delivery {
            port: port.to_owned(),
            output: None,
            at: None,
            from_commands: vec![false; parts.len()],
            parts,
        };
        Ok([
            delivery(SUBJECTS_PORT, subjects),
            delivery(TASKS_PORT, tasks),
        ])
    }

    fn is_figure(&self, task: TaskId) -> bool {
        let mut outputs = self.done(task).for_people();
        outputs.any(|output| PICTURES.iter().any(|it| output.name.ends_with(it)))
    }

    /// A built-in figure's tables are on its own page.
    fn is_table(&self, port: &Port, rows: &[Row]) -> bool {
        let has_table = |row: &Row| {
            let files = self.files(row.task);
            !self.plan.spec_of(row.task).kind.is_figure()
                && files.table_file(port.output.as_deref()).is_ok()
        };
        !rows.is_empty() && rows.iter().all(has_table)
    }

    /// One figure, or with `port` the table that arrives there.
    fn subject(
        &self,
        report: TaskId,
        tasks: &[TaskId],
        port: Option<&Port>,
        graph: &Graph,
    ) -> Part {
        let plan = self.plan;
        let only = match tasks {
            [task] => Some(*task),
            _ => None,
        };
        let mut stages = IndexMap::<_, Vec<_>>::new();
        for &task in tasks {
            stages.entry(plan.tasks[task].stage).or_default().push(task);
        }
        let target = |(&stage, tasks): (&StageId, &Vec<TaskId>)| {
            json!([plan.stages[stage].name, conditions(plan, tasks)])
        };
        let axes = only.iter().flat_map(|&task| spelt_axes(plan, task));
        let folders = plan
            .published(report)
            .zip(only.and_then(|task| plan.published(task)));
        let own_ports = self.delivered(report).filter(|(other, rows)| match port {
            Some(port) => port.name == other.name,
            None => rows.iter().map(|row| &row.task).eq(tasks),
        });
        let is_lockable = |task| {
            let is_variant = plan.overrides.is_variant();
            plan.published(task).is_some() && !plan.stage_of(task).depends_on_clocks && !is_variant
        };
        let about = json!({
            "port": port.map(|port| &port.name),
            "output": port.and_then(|port| port.output.as_ref()),
            "inputs": Vec::from_iter(own_ports.map(|(port, _)| &port.name)),
            "targets": Vec::from_iter(stages.iter().map(target)),
            "axes": Vec::from_iter(axes),
            "title": plan.spec_of(tasks[0]).title.as_ref().filter(|_| stages.len() == 1),
            "folder": folders.map(|(from, to)| relative(&from, &to)),
            "lockable": only.is_some_and(is_lockable),
            "options": self.options(),
            "stages": self.summaries.of(self, tasks, Times::Without),
            "tasks": Vec::from_iter(tasks.iter().map(|task| graph.get_index_of(task))),
        });
        let outputs = only.map(|task| self.done(task).outputs.clone());
        (as_labels(&about), outputs.unwrap_or_default())
    }

    /// What a command needs, in the project's folder, to mean this plan.
    fn options(&self) -> Value {
        let file = self
            .plan
            .pipeline
            .root_file()
            .file_name()
            .unwrap_or_default();
        let file = file.to_string_lossy();
        let mut options = self.plan.overrides.arguments();
        if file != "pipeline.yaml" {
            options.extend(["--file", &file]);
        }
        json!(options)
    }

    /// If the rows of `task` are traced, this also adds its tables and those of its inputs to `graph`.
    fn describe(&self, task: TaskId, is_report: bool, graph: &mut Graph) -> Result<Labels> {
        let plan = self.plan;
        let kind = plan.spec_of(task).kind;
        let is_traced = TRACED_KINDS.contains(&kind.name);
        let mut parameters = Value::Null;
        if is_traced {
            parameters = serde_json::from_str(&self.parameters(task, &*self.job_of(task)?)?)?;
            self.add_table(task, None, graph);
        }
        let mut inputs = IndexMap::new();
        for (port, rows) in self.delivered(task).filter(|_| is_traced || is_report) {
            let arrival = |row: &Row| {
                let file = self.add_table(row.task, port.output.as_deref(), graph);
                json!({"task": graph.get_index_of(&row.task), "labels": self.labels(port, row), "file": file})
            };
            inputs.insert(&port.name, Vec::from_iter(rows.iter().map(arrival)));
        }
        let upstream = |is_delivered: bool| {
            let ports = plan
                .received(task)
                .filter(|(port, _)| port.delivered == is_delivered);
            let rows = ports.flat_map(|(_, rows)| rows);
            Vec::from_iter(rows.map(|row| graph.get_index_of(&row.task)))
        };
        Ok(as_labels(&json!({
            "stage": plan.stage_of(task).name,
            "kind": kind.name,
            "is_run": kind.makes_trials,
            "axes": Vec::from_iter(spelt_axes(plan, task).filter(|_| kind.makes_trials)),
            "parents": upstream(true),
            "gathers": self.delivered(task).any(|(_, rows)| rows.len() > 1),
            "consulted": upstream(false),
            "parameters": parameters,
            "inputs": inputs,
        })))
    }

    /// Returns the name of its file, if `task` has such a table.
    fn add_table(&self, task: TaskId, name: Option<&str>, graph: &mut Graph) -> Option<String> {
        let files = self.files(task);
        let table = files.output(files.table_file(name).ok()?).ok()?;
        let added = &mut graph[&task];
        if table.size <= MAX_TRACED_BYTES && added.iter().all(|it| it.name != table.name) {
            added.push(table.clone());
        }
        Some(table.name.clone())
    }
}

fn as_labels(about: &Value) -> Labels {
    vec![("about".to_owned(), about.to_string().into())]
}

/// As `--where` takes them.
fn spelt_axes(plan: &Plan, task: TaskId) -> impl Iterator<Item = (String, String)> {
    let spelt = |(axis, value): (String, Cell)| (axis, value.to_string());
    plan.labels(task).into_iter().map(spelt)
}

/// The `--where` conditions that narrow a stage to the values that these of its tasks have.
fn conditions(plan: &Plan, tasks: &[TaskId]) -> Vec<(String, String)> {
    let stage = plan.stage_of(tasks[0]);
    let mut conditions = Vec::new();
    for (index, axis) in stage.axes.iter().enumerate() {
        let value = |task: TaskId| &plan.tasks[task].labels[index];
        let own = IndexSet::<_>::from_iter(tasks.iter().copied().map(value));
        if stage.tasks.iter().any(|task| !own.contains(value(task))) {
            conditions.extend(
                own.iter()
                    .map(|value| (axis.name.clone(), value.to_string())),
            );
        }
    }
    conditions
}

/// The way between two folders, which both start at the project's root.
fn relative(from: &Path, to: &Path) -> PathBuf {
    let pairs = from.components().zip(to.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}
