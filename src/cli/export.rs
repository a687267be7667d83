//! `respline export`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use rayon::prelude::*;
use respline_stage::{Rows, Table};

use super::{Global, OneTarget, print, say};
use crate::disk::Draft;
use crate::plan::TaskId;
use crate::results::Results;
use crate::store::{Output, Shelf, Store};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    target: OneTarget,
    /// Receives the outputs, in one subfolder for each task if the stage has axes
    dir: PathBuf,
    /// Replace files that differ
    #[arg(long)]
    force: bool,
    /// Write one zip file in place of DIR, with every task behind the target. `pull --remote` reads
    /// it
    #[arg(long)]
    archive: bool,
}

impl Export {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        let target = self.target.select(plan, &store)?;
        let results = Results::require(plan, &store, &target.tasks)?;
        let written = if self.archive {
            self.write_archive(&results)?
        } else {
            self.write_files(&results, &target.tasks)?
        };
        print::files(global.json, &written)
    }

    fn write_archive(&self, results: &Results) -> Result<Vec<PathBuf>> {
        let name = self.dir.display();
        if self.dir.exists() && !self.force {
            bail!("`{name}` exists; nothing was written, and `--force` replaces it");
        }
        let tasks = Vec::from_iter(results.known().map(|(task, _)| task));
        results.fetch(&tasks)?;
        let records = tasks.iter().map(|&task| results.record(task));
        let index = index(results).to_guarded_csv()?;
        let written = results.store.write_archive(&self.dir, records, &index);
        written.with_context(|| format!("cannot export `{name}`"))?;
        say(&format!("archived {} tasks in {name}", tasks.len()));
        Ok(vec![self.dir.clone()])
    }

    fn write_files(&self, results: &Results, tasks: &[TaskId]) -> Result<Vec<PathBuf>> {
        let store = results.store;
        let mut files = Vec::new();
        for &task in tasks {
            let folder = results.plan.subfolder(&self.dir, task);
            let outputs = results.done(task).for_people();
            files.extend(outputs.map(|output| (folder.join(&output.name), output)));
        }
        for (path, output) in files.iter().filter(|_| !self.force) {
            ensure!(
                !differs(store, path, output)?,
                "`{}` exists and differs; nothing was written, and `--force` replaces it",
                path.display()
            );
        }
        let meter = store.monitor.count("exporting", files.len());
        files.par_iter().try_for_each(|(path, output)| {
            meter.advance(1)?;
            self.write_file(store, path, output)
                .with_context(|| format!("cannot export `{}`", path.display()))
        })?;
        drop(meter);
        say(&format!(
            "exported {} files to {}",
            files.len(),
            self.dir.display()
        ));
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }

    fn write_file(&self, store: &Store, path: &Path, output: &Output) -> Result<()> {
        let mut draft = Draft::new(path)?;
        store.copy_out(output, draft.file())?;
        let Err((error, draft)) = draft.create() else {
            return Ok(());
        };
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error.into());
        }
        ensure!(
            self.force || !differs(store, path, output)?,
            "`{}` has appeared during the export, and differs; `--force` replaces it",
            path.display()
        );
        draft.replace()?;
        Ok(())
    }
}

/// Whether there is a file at `path` with other content than `output`.
fn differs(store: &Store, path: &Path, output: &Output) -> Result<bool> {
    let Ok(file) = path.metadata() else {
        return Ok(false);
    };
    if !file.is_file() || file.len() != output.size {
        return Ok(true);
    }
    let (found, _) = store.hash_file(path, &path.to_string_lossy())?;
    Ok(found != output.blob())
}

/// Each task's outputs with their paths in an archive, for a reader without respline.
fn index(results: &Results) -> Table {
    let mut index = Rows::new();
    for (task, done) in results.known() {
        for output in done.for_people() {
            index.push([
                ("task", results.plan.describe(task).into()),
                ("output", output.name.as_str().into()),
                ("path", Shelf::Blobs.name(output.hash).into()),
                ("record", Shelf::Records.name(done.key).into()),
            ]);
        }
    }
    index.finish()
}
