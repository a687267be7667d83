//! Copies results, or the files that their tasks read, into a folder.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use respline_stage::folder_name;

use super::finder::Finder;
use super::paths::Paths;
use super::{Project, Selection};
use crate::disk::{Draft, check_apart, inside};
use crate::label::at_most;
use crate::results::sources_of;
use crate::store::{Node, Output, Store};

/// Of the sources that cannot be found.
const MOST_NAMED: usize = 5;

pub struct Export<'a> {
    pub folder: &'a Path,
    /// Whether to write what the tasks read, in place of what they made.
    pub sources: bool,
    /// Whether to take every task behind the chosen ones too.
    pub lineage: bool,
    /// Whether a file that differs may be replaced.
    pub force: bool,
}

/// Each file's path, and what goes there.
type Files = Vec<(PathBuf, Output)>;

impl Export<'_> {
    /// Returns the files' paths.
    pub fn write(&self, project: &Project, selection: &Selection) -> Result<Vec<PathBuf>> {
        let nodes = match self.lineage {
            true => selection.lineage(),
            false => selection.nodes(),
        };
        let files = match self.sources || selection.source.is_some() {
            true => self.sources(project, selection, &nodes)?,
            false => self.outputs(selection, &nodes)?,
        };
        self.write_files(&project.store, files)
    }

    fn outputs(&self, selection: &Selection, nodes: &[&Node]) -> Result<Files> {
        let mut files = Vec::new();
        for (node, done) in nodes.iter().zip(selection.results(nodes)?) {
            let folder = self.task_folder(node);
            let placed = |output: &Output| (folder.join(&output.name), output.clone());
            files.extend(done.for_people().map(placed));
        }
        distinct(files)
    }

    /// A stage's tasks share one folder, unless they read different versions of a file.
    fn sources(&self, project: &Project, selection: &Selection, nodes: &[&Node]) -> Result<Files> {
        let finder = Finder::new(project);
        let paths = Paths::at(project, &selection.moment)?;
        let mut read = Vec::new();
        let mut lacking = BTreeSet::new();
        for &node in nodes {
            let record = paths.correct(node, selection.computed_record(node)?)?;
            let sources = sources_of(&project.store, &record)?;
            let is_wanted = |hash| selection.source.is_none_or(|wanted| hash == wanted);
            for source in sources.iter().filter(|source| is_wanted(source.hash)) {
                match finder.source(source)? {
                    Some(file) => read.push((node, file)),
                    None => {
                        lacking.extend([format!("`{}` ({})", source.name, source.hash.short())])
                    }
                }
            }
        }
        let place = |folder_of: fn(&Self, &Node) -> PathBuf| {
            let placed = |(node, file): &(&Node, Output)| {
                (folder_of(self, node).join(inside(&file.name)), file.clone())
            };
            distinct(read.iter().map(placed).collect())
        };
        let files = place(Self::stage_folder).or_else(|_| place(Self::task_folder))?;
        if lacking.is_empty() {
            return Ok(files);
        }
        // A reader often lacks the raw data, and wants the code all the same.
        let written = self.write_files(&project.store, files)?.len();
        bail!(
            "{written} files were exported, but these are not in the cache, the project, git's \
             history or the remote: {}; `respline push --sources` shares them",
            at_most(MOST_NAMED, lacking).join(", ")
        )
    }

    fn stage_folder(&self, node: &Node) -> PathBuf {
        if !self.lineage {
            return self.folder.to_owned();
        }
        self.folder.join(inside(&node.stage))
    }

    fn task_folder(&self, node: &Node) -> PathBuf {
        match node.axes.is_empty() {
            true => self.stage_folder(node),
            false => self
                .stage_folder(node)
                .join(inside(folder_name(&node.labels()))),
        }
    }

    fn write_files(&self, store: &Store, files: Files) -> Result<Vec<PathBuf>> {
        let own = files
            .iter()
            .flat_map(|(path, _)| path.strip_prefix(self.folder));
        check_apart(self.folder, own.flat_map(Path::ancestors)).context("cannot export")?;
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

/// Each path once. Fails if two contents are to go to one path.
fn distinct(files: Files) -> Result<Files> {
    let mut contents = HashMap::new();
    let mut kept = Vec::new();
    for (path, file) in files {
        match contents.insert(path.clone(), file.hash) {
            None => kept.push((path, file)),
            Some(other) => ensure!(
                other == file.hash,
                "two versions of a task would both go to `{}`; export each by its key",
                path.display()
            ),
        }
    }
    Ok(kept)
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
