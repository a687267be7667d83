//! `respline export`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::{Global, OneTarget, print, say};
use crate::remote::write_archive;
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
    /// Write one zip file in place of DIR, with every task behind the target. `pull --remote` reads it
    #[arg(long)]
    archive: bool,
}

impl Export {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        let target = self.target.select(&plan, &store)?;
        let results = Results::require(&plan, &store, &target.tasks)?;
        if self.archive {
            if self.dir.exists() && !self.force {
                bail!(
                    "`{}` exists; nothing was written, and `--force` replaces it",
                    self.dir.display()
                );
            }
            let tasks: Vec<usize> = (0..plan.tasks.len())
                .filter(|&task| results.get(task).is_some())
                .collect();
            results.fetch(&tasks)?;
            write_archive(&results, &tasks, &self.dir)?;
            say(&format!(
                "archived {} tasks in {}",
                tasks.len(),
                self.dir.display()
            ));
            return print::files(global.json, &[self.dir]);
        }
        let outputs = |&task: &usize| {
            let folder = plan.subfolder(&self.dir, task);
            results
                .files(task)
                .outputs
                .iter()
                .map(move |output| (folder.join(&output.name), output.hash))
        };
        let (files, hashes): (Vec<PathBuf>, Vec<Hash>) =
            target.tasks.iter().flat_map(outputs).unzip();
        for (path, &hash) in files.iter().zip(&hashes).filter(|_| !self.force) {
            if hash_of(path)?.is_some_and(|found| found != hash) {
                bail!(
                    "`{}` exists and differs; nothing was written, and `--force` replaces it",
                    path.display()
                );
            }
        }
        for (path, &hash) in files.iter().zip(&hashes) {
            write_whole(path, &store.read_blob(hash)?)?;
        }
        say(&format!(
            "exported {} files to {}",
            files.len(),
            self.dir.display()
        ));
        print::files(global.json, &files)
    }
}
