//! `respline export`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::{Global, OneTarget, print, say};
use crate::run::{Results, copy_outputs};
use crate::store::{Hash, read_if_present};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    target: OneTarget,
    /// Receives the outputs, in one subfolder for each task if the stage has axes
    dir: PathBuf,
    /// Replace files that differ
    #[arg(long)]
    force: bool,
}

impl Export {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        let target = self.target.select(&plan)?;
        let results = Results::require(&plan, &store, &target.tasks)?;
        for &task in target.tasks.iter().filter(|_| !self.force) {
            for output in results.get(task).iter().flat_map(|done| &done.outputs) {
                let path = plan.subfolder(&self.dir, task).join(&output.name);
                if read_if_present(&path)?.is_some_and(|bytes| Hash::of(&bytes) != output.hash) {
                    bail!("`{}` exists and differs; nothing was written, and `--force` replaces it", path.display());
                }
            }
        }
        let mut files = Vec::new();
        for &task in &target.tasks {
            files.extend(copy_outputs(&results, task, &plan.subfolder(&self.dir, task))?);
        }
        if global.json {
            print::json(
                &serde_json::json!({"files": files.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>()}),
            )?;
        }
        say(&format!("exported {} files to {}", files.len(), self.dir.display()));
        Ok(0)
    }
}
