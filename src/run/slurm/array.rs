//! A job array's folder in the cache, through which a driver and its workers talk.
//!
//! The folder has the job's name, which is chosen before `sbatch` is called. So whenever a driver is killed, the next
//! one can find its jobs.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::client;
use super::parcel::Parcel;
use crate::kinds::FINGERPRINTS;
use crate::store::{Hash, Store, read_if_present, write_whole};

const PREFIX: &str = "respline-";
/// Paths reach the worker as arguments, and are never part of a script.
const SCRIPT: &str = "#!/bin/sh\nexec \"$@\" --index \"$SLURM_ARRAY_TASK_ID\"\n";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub version: String,
    pub fingerprints: Vec<(String, String)>,
    pub keep_going: bool,
    /// The keys of each job's tasks.
    pub keys: Vec<Vec<Hash>>,
}

/// A line of a worker's report.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Started,
    Done {
        ran: bool,
        warnings: Vec<String>,
    },
    Failed(String),
    /// An input's blob is missing or damaged.
    Damaged(Hash),
}

pub struct Array {
    pub name: String,
    pub folder: Folder,
    /// Whoever holds it watches the jobs, and removes the folder after them.
    _lock: File,
}

pub struct Folder(pub PathBuf);

impl Manifest {
    pub fn new(keep_going: bool, keys: Vec<Vec<Hash>>) -> Self {
        let fingerprints = FINGERPRINTS
            .iter()
            .map(|&(name, code)| (name.to_owned(), code.to_owned()))
            .collect();
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            fingerprints,
            keep_going,
            keys,
        }
    }
}

impl Array {
    pub fn create(store: &Store, manifest: &Manifest, jobs: &[Vec<&Parcel>]) -> Result<Self> {
        let parent = std::path::absolute(store.root.join("slurm"))?;
        fs::create_dir_all(&parent)?;
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .rand_bytes(12)
            .make_in(parent, |path| std::fs::create_dir(path))?;
        let array =
            Self::own(folder.keep()?.1)?.context("another respline took a new job's folder")?;
        for (index, parcels) in jobs.iter().enumerate() {
            fs::write(
                array.folder.file(index, "json"),
                serde_json::to_vec(parcels)?,
            )?;
        }
        fs::write(array.folder.0.join("job.sh"), SCRIPT)?;
        write_whole(&array.folder.manifest(), &serde_json::to_vec(manifest)?)?;
        Ok(array)
    }

    /// The arrays whose drivers have died.
    pub fn orphans(store: &Store) -> Result<Vec<(Self, Manifest)>> {
        let mut orphans = Vec::new();
        for entry in fs::read_dir(std::path::absolute(store.root.join("slurm"))?)
            .into_iter()
            .flatten()
        {
            let folder = Folder(entry?.path());
            if folder
                .0
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
                && let Ok(manifest) = read_json(&folder.manifest())
                && let Ok(Some(array)) = Self::own(folder.0)
            {
                orphans.push((array, manifest));
            }
        }
        Ok(orphans)
    }

    fn own(folder: PathBuf) -> Result<Option<Self>> {
        let lock = fs::File::create(folder.join("lock"))?.into_file();
        let name = folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Ok(lock.try_lock().is_ok().then_some(Self {
            name,
            folder: Folder(folder),
            _lock: lock,
        }))
    }

    /// Returns the job's id. Our own flags come last, so that the site's cannot override them.
    pub fn submit(&self, jobs: usize, flags: impl Iterator<Item = String>) -> Result<String> {
        let (folder, program) = (&self.folder.0, std::env::current_exe()?);
        // Slurm expands `%` anywhere in a log's path, and nowhere if that has a backslash.
        let plain = folder.to_str().filter(|path| !path.contains('\\'));
        let plain =
            plain.context("Slurm needs a cache whose path is UTF-8 and has no backslash")?;
        let log = format!("{}/%a.log", plain.replace('%', "%%"));
        let own = [
            format!("--job-name={}", self.name),
            format!("--array=0-{}", jobs - 1),
            format!("--output={log}"),
            format!("--error={log}"),
        ];
        let fixed = ["--ntasks=1", "--no-requeue", "--chdir"];
        let mut arguments: Vec<OsString> = flags
            .chain(own)
            .map(Into::into)
            .chain(fixed.map(Into::into))
            .collect();
        arguments.extend(
            [
                folder,
                &folder.join("job.sh"),
                &program,
                Path::new("worker"),
                folder,
            ]
            .map(Into::into),
        );
        client::submit(arguments)
    }

    pub fn remove(self) {
        // A network file system keeps an open file's folder.
        drop(self._lock);
        std::fs::remove_dir_all(&self.folder.0).ok();
    }
}

impl Folder {
    pub fn manifest(&self) -> PathBuf {
        self.0.join("manifest.json")
    }

    /// A job's tasks (`json`), its report (`events`), or what it printed (`log`).
    pub fn file(&self, index: usize, extension: &str) -> PathBuf {
        self.0.join(format!("{index}.{extension}"))
    }

    /// A killed worker may leave half a line, which is ignored.
    pub fn events(&self, index: usize) -> Result<Vec<(Hash, Event)>> {
        let bytes = read_if_present(&self.file(index, "events"))?.unwrap_or_default();
        Ok(serde_json::Deserializer::from_slice(&bytes)
            .into_iter()
            .map_while(Result::ok)
            .collect())
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path)?)
        .with_context(|| format!("cannot read `{}`", path.display()))
}
