//! What a report with `audit` receives besides its inputs: their lineage, and the runs in it.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use respline_stage::Cell;
use respline_table::prelude::*;
use serde_json::{Value, json};

use super::{Delivery, Results};
use crate::label::Labels;
use crate::load::kinds::{RUNS_PORT, SUBJECTS_PORT};
use crate::plan::{Plan, Port, Row, StageId, TaskId};
use crate::store::Output;

/// Each gets a page.
const MAX_FIGURES: usize = 2000;
/// A run's table is read only for its status and loss, which a larger one is not about.
const MAX_SUMMARY_BYTES: u64 = 64 << 10;

type Part = (Labels, Vec<Output>);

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
        let figures = figures
            .iter()
            .map(|&task| self.subject(report, &[task], None));
        let tables = delivered().filter(|(port, rows)| self.is_table(port, rows));
        let tables = tables.map(|(port, rows)| {
            let tasks = Vec::from_iter(rows.iter().map(|row| row.task));
            self.subject(report, &tasks, Some(port))
        });

        let behind = self.plan.with_ancestors(tasks());
        let runs = behind
            .members()
            .filter(|&task| self.plan.spec_of(task).kind.makes_runs);
        let delivery = |port: &str, parts: Vec<_>| Delivery {
            port: port.to_owned(),
            output: None,
            at: None,
            from_commands: vec![false; parts.len()],
            parts,
        };
        Ok([
            delivery(SUBJECTS_PORT, figures.chain(tables).collect()),
            delivery(RUNS_PORT, runs.map(|task| self.run_part(task)).collect()),
        ])
    }

    fn is_figure(&self, task: TaskId) -> bool {
        let mut outputs = self.done(task).for_people();
        outputs.any(|output| output.name.ends_with(".svg") || output.name.ends_with(".png"))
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
    fn subject(&self, report: TaskId, tasks: &[TaskId], port: Option<&Port>) -> Part {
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
        let spelt = |(axis, value): (String, Cell)| (axis, value.to_string());
        let axes = only.iter().flat_map(|&task| plan.labels(task)).map(spelt);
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
            "stages": self.summaries.of(self, tasks),
        });
        let outputs = only.map(|task| self.done(task).outputs.clone());
        let labels = vec![("about".to_owned(), about.to_string().into())];
        (labels, outputs.unwrap_or_default())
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

    fn run_part(&self, task: TaskId) -> Part {
        let stage = self.plan.stage_of(task);
        let mut labels: Labels = vec![
            ("run.stage".to_owned(), stage.name.as_str().into()),
            ("run.place".to_owned(), stage.tasks.place_of(task).into()),
            ("run.key".to_owned(), self.done(task).key.short().into()),
        ];
        labels.extend(self.plan.labels(task));
        let files = self.files(task);
        let table = files.table_file(None).and_then(|name| files.output(name));
        let summary = table.ok().filter(|table| table.size <= MAX_SUMMARY_BYTES);
        (labels, summary.into_iter().cloned().collect())
    }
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
