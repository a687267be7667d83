//! A task's outputs in the store, as a stage reads them.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use respline_stage::{Files, Seekable, UNGUARDED};

use crate::store::{Output, Store};

pub struct Stored<'a> {
    store: &'a Store,
    pub outputs: &'a [Output],
    by_name: OnceLock<HashMap<&'a str, &'a Output>>,
}

impl<'a> Stored<'a> {
    pub fn new(store: &'a Store, outputs: &'a [Output]) -> Self {
        Self {
            store,
            outputs,
            by_name: OnceLock::new(),
        }
    }

    pub fn output(&self, name: &str) -> Result<&'a Output> {
        let found = self.find(name);
        found.with_context(|| format!("there is no output `{name}`"))
    }

    fn find(&self, name: &str) -> Option<&'a Output> {
        let named = self.outputs.iter().map(|it| (it.name.as_str(), it));
        let by_name = self.by_name.get_or_init(|| named.collect());
        by_name.get(name).copied()
    }

    /// The files as a later stage gets them.
    pub fn for_stages(&self) -> Result<Vec<Output>> {
        let renamed = |name: &str| {
            let mut output = self.unguarded(name)?.clone();
            output.name = name.to_owned();
            Ok(output)
        };
        self.names().into_iter().map(renamed).collect()
    }

    /// The output called `name`, as it was before it was made safe for a spreadsheet.
    fn unguarded(&self, name: &str) -> Result<&'a Output> {
        let twin = self.find(&format!("{UNGUARDED}{name}"));
        twin.map_or_else(|| self.output(name), Ok)
    }
}

impl Files for Stored<'_> {
    fn names(&self) -> Vec<&str> {
        let outputs = self.outputs.iter().filter(|output| output.is_for_people());
        outputs.map(|output| output.name.as_str()).collect()
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.store.read_blob(self.unguarded(name)?.blob())
    }

    fn open(&self, name: &str) -> Result<Box<dyn Seekable>> {
        let blob = self.unguarded(name)?.blob();
        Ok(Box::new(self.store.open_blob(blob)?))
    }
}
