//! What a task receives from the tasks upstream. Its key and its inputs both come from here.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use respline_stage::{Cell, Input, Part, hint};
use respline_table::prelude::*;
use serde::{Deserialize, Serialize};

use super::summary::Times;
use super::{Results, Stored};
use crate::label::{Labels, at_most};
use crate::load::Node;
use crate::plan::{Port, Row, TaskId};
use crate::problem::Span;
use crate::store::{Output, Provenance, Store};

/// What arrives at one port.
#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub port: String,
    /// The table to take in place of the main one.
    pub output: Option<String>,
    /// The folder, within a command's working one, in which its files appear.
    pub at: Option<String>,
    /// For each part, whether it is a command.
    pub from_commands: Vec<bool>,
    /// Each upstream task's labels and outputs.
    pub parts: Vec<(Labels, Vec<Output>)>,
}

impl Delivery {
    /// If it gives the main one of a command's several tables, a line that says how to get the others.
    pub fn other_tables(&self, store: &Store) -> Option<String> {
        let is_unchosen = self.output.is_none() && *self.from_commands.first()?;
        let files = Stored::new(store, &self.parts.first().filter(|_| is_unchosen)?.1);
        let tables = files.table_files();
        let (main, others) = tables.split_first().filter(|it| !it.1.is_empty())?;
        let choice = |name| format!("`output: {}`", Path::new(name).with_extension("").display());
        let choices = at_most(3, others.iter().map(choice)).join(", ");
        let port = &self.port;
        Some(format!(
            "input `{port}` is `{main}`; for another table, add {choices}"
        ))
    }

    /// An input takes the place of a file in `files`, but must not undo a `set`.
    fn check_spares(&self, config: &Path) -> Result<()> {
        let (Some(at), [(labels, outputs)]) = (&self.at, &self.parts[..]) else {
            return Ok(());
        };
        let is_there = |file: &Output| Path::new(at).join(&file.name) == config;
        ensure!(
            !labels.is_empty() || !outputs.iter().any(is_there),
            "input `{}` has a file `{}`, which would take the place of the copy with `keys` or `set`; \
             give it another `at`, or choose files with `output`",
            self.port,
            config.display()
        );
        Ok(())
    }

    /// An input of one `.csv` file, with `at: data/raw.csv`, plainly means that file and not a folder.
    fn name_lone_file(&mut self) {
        let (Some(at), [(labels, outputs)]) = (&mut self.at, &mut self.parts[..]) else {
            return;
        };
        let (folder, name) = at.rsplit_once('/').unwrap_or(("", at));
        if let [file] = &mut outputs[..]
            && labels.is_empty()
            && let Some(ending) = Path::new(name).extension()
            && Path::new(&file.name).extension() == Some(ending)
        {
            (file.name, *at) = (name.to_owned(), folder.to_owned());
        }
    }
}

impl Results<'_> {
    pub fn deliveries(&self, task: TaskId) -> Result<Vec<Delivery>> {
        let mut deliveries = Vec::new();
        for (port, rows) in self.delivered(task) {
            let part = |row: &Row| {
                let whole = || self.done(row.task).outputs.clone();
                Ok((
                    self.labels(port, row),
                    self.chosen(port, row)?.unwrap_or_else(whole),
                ))
            };
            let mut delivery = Delivery {
                port: port.name.clone(),
                output: port.output.clone(),
                at: port.at.clone(),
                from_commands: rows.iter().map(|row| self.is_command(row.task)).collect(),
                parts: rows.iter().map(part).collect::<Result<_>>()?,
            };
            delivery.name_lone_file();
            let mut configs = self
                .plan
                .spec_of(task)
                .command
                .iter()
                .flat_map(|it| &it.configs);
            configs.try_for_each(|it| delivery.check_spares(&it.entry.path))?;
            deliveries.push(delivery);
        }
        if self.plan.spec_of(task).audit {
            deliveries.extend(self.for_audit(task)?);
        }
        Ok(deliveries)
    }

    /// The files that a command's `output` names, if its port has one: by their name, by their name
    /// without its ending, or by a folder that they are in.
    pub(super) fn chosen(&self, port: &Port, row: &Row) -> Result<Option<Vec<Output>>> {
        let Some(wanted) = port.output.as_deref().filter(|_| port.is_of_command) else {
            return Ok(None);
        };
        if wanted == "none" {
            return Ok(Some(Vec::new()));
        }
        let all = self.files(row.task).for_stages()?;
        let is_chosen = |output: &&Output| {
            let path = Path::new(&output.name);
            path.starts_with(wanted) || path.with_extension("") == Path::new(wanted)
        };
        let chosen = Vec::from_iter(all.iter().filter(is_chosen).cloned());
        ensure!(
            !chosen.is_empty(),
            "input `{}` has no output `{wanted}`; {}",
            port.name,
            hint(
                wanted,
                &Vec::from_iter(all.iter().map(|output| &output.name))
            )
        );
        Ok(Some(chosen))
    }

    /// All of it but the host and the times.
    pub fn provenance(&self, task: TaskId) -> Provenance {
        let rows = self.delivered(task).flat_map(|(_, rows)| rows);
        let others = self.plan.received(task).filter(|(port, _)| !port.delivered);
        let consulted = others.flat_map(|(_, rows)| rows);
        Provenance {
            stage: self.plan.stage_of(task).name.clone(),
            axes: self.plan.axes(task),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            compiler: Some(env!("RESPLINE_COMPILER").to_owned()),
            parents: rows.map(|row| self.done(row.task).key).collect(),
            consulted: consulted.map(|row| self.done(row.task).key).collect(),
            git: self.git(),
            ..Provenance::default()
        }
    }

    /// Several tasks' outputs, each with its labels.
    pub fn gather(
        &self,
        tasks: impl Iterator<Item = (TaskId, Labels)>,
        output: Option<String>,
    ) -> Input<'_> {
        let part = |(task, labels)| Part {
            labels,
            files: Box::new(self.files(task)),
            is_command: self.is_command(task),
        };
        Input::new(tasks.map(part).collect(), output)
    }

    fn is_command(&self, task: TaskId) -> bool {
        self.plan.spec_of(task).kind.is_command()
    }

    /// The ports that the stage itself sees, and not only its parameters.
    pub(super) fn delivered(&self, task: TaskId) -> impl Iterator<Item = (&Port, &[Row])> {
        self.plan.received(task).filter(|(port, _)| port.delivered)
    }

    /// The labels by which `port` sees one upstream task.
    pub(super) fn labels(&self, port: &Port, row: &Row) -> Labels {
        let mut labels = Labels::new();
        let mut add = |name: &str, value: Cell| labels.push((name.to_owned(), value));
        if port.labelled {
            for (axis, value) in port.axes.iter().zip(&row.labels) {
                let typed = axis.node(value).filter(|_| port.is_of_command);
                let typed = typed.and_then(|node| node.as_typed().ok());
                let other = typed.filter(|typed| *typed != value.to_string());
                add(&axis.name, other.map_or_else(|| value.clone(), Cell::from));
            }
        }
        if port.provenance {
            let done = self.done(row.task);
            add("run.seconds", done.seconds.into());
            add("run.host", done.host.as_str().into());
        }
        if port.lineage {
            let spec = self.plan.spec_of(row.task);
            let declared = spec.publish.as_ref();
            let folder = declared.map(|(folder, _)| self.plan.subfolder(folder, row.task));
            add(
                "stage.name",
                self.plan.stage_of(row.task).name.as_str().into(),
            );
            add("stage.title", spec.title.as_deref().into());
            add(
                "stage.publish",
                folder.as_deref().and_then(|path| path.to_str()).into(),
            );
            let stages = self.summaries.of(self, &[row.task], Times::With);
            add("run.lineage", stages.to_string().into());
        }
        labels
    }

    /// The value of `$port.column`, which is written at `span`.
    pub(super) fn cell(&self, task: TaskId, reference: &str, span: &Span) -> Result<Node> {
        let parts = reference.split_once('.');
        let (name, column) = parts.expect("planning resolves every other reference");
        let mut ports = self.plan.stage_of(task).ports.iter();
        let port = ports.position(|port| port.name == name);
        let port = port.expect("planning checks the port");
        let read = |spelt| {
            let cell = self.only_cell(task, port, column, spelt);
            cell.with_context(|| format!("cannot read `${reference}`"))
        };
        let cell = read(None)?;
        if !self.is_command(task) || cell.text().is_some() {
            return Ok(Node::scalar(cell, span));
        }
        // A command gets the cell as a text file spells it.
        let spelling = read(Some(column))?.to_string();
        Ok(Node::scalar(cell, &Span::of_text(reference, &spelling)))
    }

    pub(super) fn input_of(&self, port: &Port, rows: &[Row]) -> Input<'_> {
        let tasks = rows.iter().map(|row| (row.task, self.labels(port, row)));
        self.gather(tasks, port.output.clone())
    }

    /// A column that is `spelt` is read as text.
    fn only_cell(
        &self,
        task: TaskId,
        place: usize,
        column: &str,
        spelt: Option<&str>,
    ) -> Result<Cell> {
        let received = self.plan.received(task).nth(place);
        let (port, rows) = received.expect("it is the place of a port");
        let name = &port.name;
        let cell = match self.own_cells(task, place, column, spelt)?.as_deref() {
            Some([first, rest @ ..]) if rest.iter().all(|other| other == first) => first.clone(),
            Some([]) => bail!("input `{name}` has no row for this task"),
            Some(_) => bail!("this task's rows of input `{name}` differ in that column"),
            None => {
                let table = self.table_at(self.plan.tasks[task].stage, place, rows, spelt)?;
                let column = table.column(column)?;
                if table.len() != 1 {
                    bail!("input `{name}` has {} rows, not one", table.len());
                }
                column.cell(0)
            }
        };
        ensure!(
            !cell.is_null() && cell.number().is_none_or(f64::is_finite),
            "that cell is empty, marks a missing value as `NA` does, or is not finite"
        );
        Ok(cell)
    }
}
