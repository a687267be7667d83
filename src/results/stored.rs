//! A task's outputs in the store, as a stage reads them.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use respline_stage::Files;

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
        let named = self
            .outputs
            .iter()
            .map(|output| (output.name.as_str(), output));
        let found = self.by_name.get_or_init(|| named.collect()).get(name);
        found
            .copied()
            .with_context(|| format!("there is no output `{name}`"))
    }
}

impl Files for Stored<'_> {
    fn names(&self) -> Vec<&str> {
        Vec::from_iter(self.outputs.iter().map(|output| output.name.as_str()))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.store.read_blob(self.output(name)?.blob())
    }
}
