//! A command's folders. Everything in them is a copy, so the command cannot damage the cache or the project.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use respline_stage::{Files, Input, Outputs, Table, folder_name, list_files};
use tempfile::TempDir;

const MAX_OUTPUT_BYTES: u64 = 2 << 30;

/// It is in the system's temporary folder, so that tools that search upwards for settings find none of the project's.
pub struct Scratch {
    folder: TempDir,
    work: PathBuf,
    /// Always new, and under a new name, so that nothing an earlier command left running can reach it.
    out: TempDir,
}

/// Folders that their commands left untouched. Making and removing them anew would take longer than a short command.
static SPARE: Mutex<Vec<TempDir>> = Mutex::new(Vec::new());

/// Call it before the process ends.
pub fn remove_spare_folders() {
    SPARE.lock().expect("pushing cannot panic").clear();
}

impl Scratch {
    /// The working folder is nested as deep as the `..` in `paths` need.
    pub fn new<'a>(paths: impl Iterator<Item = &'a String>) -> Result<Self> {
        let spare = SPARE.lock().expect("pushing cannot panic").pop();
        let folder = spare.map_or_else(
            || tempfile::Builder::new().prefix("respline-").tempdir(),
            Ok,
        )?;
        let ups = |path: &String| {
            Path::new(path)
                .components()
                .filter(|part| *part == Component::ParentDir)
                .count()
        };
        let work = folder
            .path()
            .join("work/".repeat(1 + paths.map(ups).max().unwrap_or(0)));
        let scratch = Self {
            out: TempDir::with_prefix_in("out-", &folder)?,
            folder,
            work,
        };
        [scratch.work.clone(), scratch.home()]
            .iter()
            .try_for_each(fs::create_dir_all)?;
        Ok(scratch)
    }

    /// Keeps the folder for another command if it is just as it was made, and otherwise removes it.
    pub fn release(self) {
        let Self { folder, out, .. } = self;
        drop(out);
        let holds = |name: &str, count: usize| {
            let path = folder.path().join(name);
            let usable = path
                .symlink_metadata()
                .is_ok_and(|found| found.is_dir() && found.permissions().mode() & 0o700 == 0o700);
            usable
                && path
                    .read_dir()
                    .is_ok_and(|entries| entries.take(count + 1).count() == count)
        };
        if holds("", 2) && holds("work", 0) && holds("home", 0) {
            SPARE.lock().expect("pushing cannot panic").push(folder);
        }
    }

    pub fn work(&self) -> &Path {
        &self.work
    }

    pub fn out(&self) -> &Path {
        self.out.path()
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    pub fn add_file(&self, path: &str, bytes: &[u8], executable: bool) -> Result<()> {
        let path = self.work.join(path);
        write(&path, bytes)?;
        Ok(fs::set_permissions(
            path,
            Permissions::from_mode(if executable { 0o755 } else { 0o644 }),
        )?)
    }

    /// Returns the input's folder. A gathered one has a subfolder for each task, and `index.csv` to list them.
    pub fn add_input(&self, port: &str, input: &Input) -> Result<PathBuf> {
        let folder = self.folder.path().join("in").join(port);
        if let [part] = &input.parts[..]
            && part.labels.is_empty()
        {
            copy(part.files.as_ref(), &folder)?;
            return Ok(folder);
        }
        let mut index = Table::new();
        for part in &input.parts {
            // Names with a dot are provenance, and not axes.
            let axes: Vec<_> = part
                .labels
                .iter()
                .filter(|(name, _)| !name.contains('.'))
                .cloned()
                .collect();
            let name = if axes.is_empty() {
                "task".to_owned()
            } else {
                folder_name(&axes)
            };
            copy(part.files.as_ref(), &folder.join(&name))?;
            let labels = part
                .labels
                .iter()
                .map(|(axis, value)| (axis.as_str(), value.clone()));
            let column = if axes.iter().any(|(axis, _)| axis == "folder") {
                "task.folder"
            } else {
                "folder"
            };
            index.append(Table::row(labels.chain([(column, name.into())])));
        }
        write(&folder.join("index.csv"), &index.to_csv()?)?;
        Ok(folder)
    }

    pub fn outputs(&self) -> Result<Outputs> {
        let (mut outputs, mut size) = (Outputs::new(), 0);
        for name in list_files(self.out(), |_| true).context("cannot collect the outputs")? {
            let path = self.out().join(&name);
            size += fs::metadata(&path)?.len();
            ensure!(
                size <= MAX_OUTPUT_BYTES,
                "the outputs are larger than the limit of {} GiB",
                MAX_OUTPUT_BYTES >> 30
            );
            outputs = outputs.file(name, fs::read(path)?);
        }
        Ok(outputs)
    }
}

fn copy(files: &dyn Files, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    files
        .names()
        .into_iter()
        .try_for_each(|name| write(&folder.join(name), &files.read(name)?))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path.parent().is_some_and(|parent| !parent.is_dir()) {
        fs::create_dir_all(path.with_file_name(""))?;
    }
    Ok(fs::write(path, bytes)?)
}
