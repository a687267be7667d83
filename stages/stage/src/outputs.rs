//! What a task returns.

use anyhow::Result;
use indexmap::IndexMap;

use crate::{Files, Table};

/// Named files, in order. The first table among them is the task's main table.
#[derive(Clone, Default)]
pub struct Outputs(IndexMap<String, Vec<u8>>);

impl Outputs {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn file(mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.insert(name.into(), bytes.into());
        self
    }

    /// Adds `<name>.parquet`.
    pub fn table(self, name: &str, table: &Table) -> Result<Self> {
        Ok(self.file(format!("{name}.parquet"), table.to_parquet()?))
    }

    /// Adds `<name>.parquet`, and `<name>.csv` for people.
    pub fn table_with_csv(self, name: &str, table: &Table) -> Result<Self> {
        Ok(self
            .table(name, table)?
            .file(format!("{name}.csv"), table.to_csv()?))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0
            .iter()
            .map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
    }
}

impl Files for Outputs {
    fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.0
            .get(name)
            .cloned()
            .ok_or_else(|| anyhow::anyhow!("there is no output `{name}`"))
    }
}
