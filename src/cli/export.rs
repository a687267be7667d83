//! `respline export`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::run::MachineShare;
use super::targets::{Narrow, Past};
use super::{Global, print, say};
use crate::audit::{self, Archiving, LeftOut, Need, Project, Selection};
use crate::label::{at_most, printable};
use crate::problem::Problem;

#[derive(Args)]
#[command(override_usage = "respline export [OPTIONS] <TARGET>... <DIR>")]
pub struct Export {
    /// A target, or for an archive several, and then the folder or the zip file. A folder gets a
    /// subfolder for each task if the stage has axes
    // clap cannot part a list from one last value if options stand between them.
    #[arg(value_name = "TARGET, DIR", required = true)]
    operands: Vec<PathBuf>,
    #[command(flatten)]
    narrow: Narrow,
    #[command(flatten)]
    past: Past,
    /// Replace files that differ
    #[arg(long)]
    force: bool,
    /// Write the scripts and files that the tasks read, as they were, in place of their outputs
    #[arg(long)]
    sources: bool,
    /// Do the same for every task behind the target, with a subfolder for each stage
    #[arg(long)]
    lineage: bool,
    /// Write one zip file in place of DIR, with every task behind the targets, the pipeline, and the
    /// sources that git tracks. `--remote` reads it
    #[arg(long, conflicts_with_all = ["sources", "lineage"])]
    archive: bool,
    /// Also archive the sources that git does not track, such as raw data
    #[arg(long, requires = "archive")]
    all_sources: bool,
    /// First run what is missing, as `run` does
    #[arg(long, conflicts_with = "at")]
    run: bool,
}

impl Export {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (dir, targets) = match &self.operands[..] {
            [] | [_] => {
                return Err(Problem::new("`export` needs a target, and then a folder").into());
            }
            [_, _, _, ..] if !self.archive => {
                return Err(Problem::new("only `--archive` takes several targets").into());
            }
            [targets @ .., dir] => (dir, targets),
        };
        let names = Vec::from_iter(targets.iter().map(|it| it.to_string_lossy().into_owned()));
        let query = self.past.of(self.narrow.query(&names));
        if self.run {
            MachineShare::default().make(global, &query)?;
        }
        let project = global.project_to_read()?;
        if self.archive {
            return self.archive(
                global,
                dir,
                &project,
                &project.select(&query, Need::Result)?,
            );
        }
        let export = audit::Export {
            folder: dir,
            sources: self.sources,
            lineage: self.lineage,
            force: self.force,
        };
        let files = export.write(&project, &project.select_stage(&query, Need::Result)?)?;
        let (count, folder) = (files.len(), dir.display());
        say(&format!("exported {count} files to {folder}"));
        print::files(global.json, &files)
    }

    fn archive(
        &self,
        global: &Global,
        path: &Path,
        project: &Project,
        selection: &Selection,
    ) -> Result<u8> {
        let archiving = Archiving {
            path,
            all_sources: self.all_sources,
            force: self.force,
        };
        let archived = archiving.write(project, selection)?;
        let (tasks, name) = (archived.tasks, path.to_string_lossy());
        say(&format!(
            "archived {tasks} tasks in {name}, with these files of the project:"
        ));
        for path in &archived.taken {
            say(&format!("  {}", printable(&path.to_string_lossy())));
        }
        say_left_out(&archived.left_out);
        if global.json {
            let (sources, left_out) = (archived.taken, archived.left_out);
            print::json(&json!({"files": [name], "sources": sources, "left_out": left_out}))?;
        }
        Ok(0)
    }
}

pub fn say_left_out(files: &[LeftOut]) {
    const MOST_SHOWN: usize = 20;
    let line = |it: &LeftOut| format!("left out {}: {}", it.path.display(), print::word(it.reason));
    for line in at_most(MOST_SHOWN, files.iter().map(line)) {
        say(&printable(&line));
    }
}
