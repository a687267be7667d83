//! `respline export`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::{Global, OneTarget, print, say};
use crate::run::{Results, hash_of};
use crate::store::{Hash, write_whole};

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
        let target = self.target.select(&plan, &store)?;
        let results = Results::require(&plan, &store, &target.tasks)?;
        let outputs = |&task: &usize| {
            let folder = plan.subfolder(&self.dir, task);
            results.files(task).outputs.iter().map(move |output| (folder.join(&output.name), output.hash))
        };
        let (files, hashes): (Vec<PathBuf>, Vec<Hash>) = target.tasks.iter().flat_map(outputs).unzip();
        for (path, &hash) in files.iter().zip(&hashes).filter(|_| !self.force) {
            if hash_of(path)?.is_some_and(|found| found != hash) {
                bail!("`{}` exists and differs; nothing was written, and `--force` replaces it", path.display());
            }
        }
        for (path, &hash) in files.iter().zip(&hashes) {
            write_whole(path, &store.read_blob(hash)?)?;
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
