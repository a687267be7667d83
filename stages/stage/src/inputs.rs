//! What a task receives.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context as _, Result, bail};
use indexmap::IndexSet;

use crate::{Cell, Files, hint};

/// A gather of thousands of tasks could warn of each.
const MAX_WARNINGS: usize = 5;

/// One upstream task.
pub struct Part<'a> {
    /// Its axis values, if the port gathers.
    pub labels: Vec<(String, Cell)>,
    pub files: Box<dyn Files + 'a>,
    /// A command does not say which of its tables is the main one.
    pub is_command: bool,
}

/// What arrives at one port.
pub struct Input<'a> {
    pub parts: Vec<Part<'a>>,
    /// The table to use in place of the main one. `none` gives one row of labels for each part.
    pub output: Option<String>,
    warnings: Mutex<IndexSet<String>>,
}

impl<'a> Input<'a> {
    pub fn new(parts: Vec<Part<'a>>, output: Option<String>) -> Self {
        Self {
            parts,
            output,
            warnings: Mutex::default(),
        }
    }

    /// A single task's outputs.
    pub fn one(files: impl Files + 'a) -> Self {
        let part = Part {
            labels: Vec::new(),
            files: Box::new(files),
            is_command: false,
        };
        Self::new(vec![part], None)
    }

    /// The names of the axes that it gathers.
    pub fn axes(&self) -> Vec<String> {
        self.parts.first().map_or(Vec::new(), |part| {
            part.labels.iter().map(|(axis, _)| axis.clone()).collect()
        })
    }

    /// What there is to know of how its tables were read.
    pub fn warnings(&self) -> Vec<String> {
        self.noted().iter().cloned().collect()
    }

    /// Notes a choice that was made in reading it.
    pub fn warn(&self, warning: String) {
        let mut warnings = self.noted();
        if warnings.len() < MAX_WARNINGS {
            warnings.insert(warning);
        }
    }

    fn noted(&self) -> MutexGuard<'_, IndexSet<String>> {
        self.warnings.lock().expect("inserting cannot panic")
    }
}

/// A task's inputs, by port.
#[derive(Default)]
pub struct Inputs<'a>(BTreeMap<String, Input<'a>>);

impl<'a> Inputs<'a> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, port: &str, input: Input<'a>) -> Self {
        self.0.insert(port.to_owned(), input);
        self
    }

    pub fn ports(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn has(&self, port: &str) -> bool {
        self.0.contains_key(port)
    }

    pub fn get(&self, port: &str) -> Result<&Input<'a>> {
        self.0
            .get(port)
            .with_context(|| format!("there is no input `{port}`; {}", hint(port, &self.ports())))
    }

    /// What there is to know of how their tables were read.
    pub fn warnings(&self) -> Vec<String> {
        let mut all = Vec::new();
        for (port, input) in &self.0 {
            let own = input.warnings().into_iter();
            all.extend(own.map(|warning| format!("input `{port}`: {warning}")));
        }
        all
    }

    /// Reads the outputs of the one task at `port` with `read`.
    pub fn read<T>(&self, port: &str, read: impl FnOnce(&dyn Files) -> Result<T>) -> Result<T> {
        match self.get(port)?.parts.as_slice() {
            [part] => read(part.files.as_ref()).with_context(|| format!("input `{port}`")),
            parts => bail!("input `{port}` takes one task, not {}", parts.len()),
        }
    }
}
