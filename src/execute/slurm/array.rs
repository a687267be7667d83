//! A job array's folder in the cache, through which a driver and its workers talk.
//!
//! The folder has the job's name, which is chosen before `sbatch` is called. So whenever a driver
//! is killed, the next one can find its jobs.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::client;
use super::program::Program;
use crate::disk::{read_if_present, write_whole};
use crate::execute::Action;
use crate::hash::Hash;
use crate::load::kinds::FINGERPRINTS;
use crate::store::{Blob, Store};

const PREFIX: &str = "respline-";
/// Paths reach the worker as arguments, and are never part of a script. The copy of respline
/// cannot be run from a file system that is mounted `noexec`.
const SCRIPT: &str = r#"#!/bin/sh
folder=$1 program=$2
if [ -x "$folder/respline" ]; then program=$folder/respline; fi
exec "$program" worker "$folder" --index "$SLURM_ARRAY_TASK_ID"
"#;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    #[serde(flatten)]
    pub build: Build,
    pub keep_going: bool,
    #[serde(default)]
    pub scratch: Option<PathBuf>,
    /// The keys of each job's tasks.
    pub keys: Vec<Vec<Hash>>,
}

/// What a driver and its workers must agree on.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Build {
    version: String,
    fingerprints: Vec<(String, String)>,
}

impl Build {
    pub fn current() -> Self {
        let own = |&(name, code): &(&str, &str)| (name.to_owned(), code.to_owned());
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            fingerprints: FINGERPRINTS.iter().map(own).collect(),
        }
    }
}

/// A line of a worker's report on one task.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Started,
    Done {
        ran: bool,
    },
    Failed(String),
    /// It reached its time limit, and has a checkpoint to go on from.
    Paused,
    /// Its command failed and the job ends there. The job's state tells whether it lacked memory.
    Died(String),
    /// It failed for want of a tool. The job goes on, as the task may be optional.
    Lacking {
        message: String,
        absent: String,
    },
    /// An input's blob is missing or damaged.
    Damaged(Hash),
}

pub struct Array {
    pub name: String,
    pub folder: Folder,
    pub cluster: Option<String>,
    /// Whoever holds it watches the jobs, and removes the folder after them.
    lock: File,
}

pub struct Folder(pub PathBuf);

impl Array {
    pub fn create(store: &Store, manifest: &Manifest, jobs: &[Vec<&Action>]) -> Result<Self> {
        let parent = std::path::absolute(store.root.join("slurm"))?;
        fs::create_dir_all(&parent)?;
        let (_, folder) = tempfile::Builder::new()
            .prefix(PREFIX)
            .rand_bytes(12)
            .make_in(parent, |path| std::fs::create_dir(path))?
            .keep()?;
        let array = Self::own(Folder(folder))?;
        let array = array.context("another respline took a new job's folder")?;
        for (index, actions) in jobs.iter().enumerate() {
            fs::write(array.folder.actions(index), serde_json::to_vec(actions)?)?;
        }
        fs::write(array.folder.0.join("job.sh"), SCRIPT)?;
        write_whole(&array.folder.manifest(), &serde_json::to_vec(manifest)?)?;
        Ok(array)
    }

    /// The arrays whose drivers have died.
    pub fn orphans(store: &Store) -> Result<Vec<(Self, Manifest)>> {
        let mut orphans = Vec::new();
        let parent = std::path::absolute(store.root.join("slurm"))?;
        for entry in fs::read_dir(parent).into_iter().flatten() {
            let folder = Folder(entry?.path());
            if folder.name().starts_with(PREFIX)
                && let Ok(manifest) = read_json(&folder.manifest())
                && let Ok(Some(array)) = Self::own(folder)
            {
                orphans.push((array, manifest));
            }
        }
        Ok(orphans)
    }

    fn own(folder: Folder) -> Result<Option<Self>> {
        let lock = fs::File::create(folder.0.join("lock"))?.into_file();
        Ok(lock.try_lock().is_ok().then(|| Self {
            name: folder.name(),
            cluster: std::fs::read_to_string(folder.cluster()).ok(),
            folder,
            lock,
        }))
    }

    /// Notes where its jobs are, for this driver and any that follows it.
    pub fn set_cluster(&mut self, cluster: Option<String>) -> Result<()> {
        if let Some(name) = cluster {
            write_whole(&self.folder.cluster(), name.as_bytes())?;
            self.cluster = Some(name);
        }
        Ok(())
    }

    /// Returns the job's id. Our own flags follow `flags`, so that those cannot override them.
    pub fn submit(&mut self, jobs: usize, flags: Vec<String>, program: &Program) -> Result<String> {
        let folder = &self.folder.0;
        // Slurm expands `%` anywhere in a log's path, and nowhere if that has a backslash.
        let plain = folder.to_str().filter(|path| !path.contains('\\'));
        let plain =
            plain.context("Slurm needs a cache whose path is UTF-8 and has no backslash")?;
        let log = format!("{}/%a.log", plain.replace('%', "%%"));
        program.copy_to(&folder.join("respline"))?;
        let own = [
            format!("--job-name={}", self.name),
            format!("--array=0-{}", jobs - 1),
            format!("--output={log}"),
            format!("--error={log}"),
            "--ntasks=1".to_owned(),
            "--no-requeue".to_owned(),
            format!("--chdir={plain}"),
        ];
        let mut arguments = Vec::from_iter(flags.into_iter().chain(own).map(OsString::from));
        arguments.extend([&folder.join("job.sh"), folder, &program.installed].map(OsString::from));
        let (id, cluster) = client::submit(arguments)?;
        self.set_cluster(cluster)?;
        Ok(id)
    }

    pub fn remove(self) {
        // A network file system keeps an open file's folder.
        drop(self.lock);
        std::fs::remove_dir_all(&self.folder.0).ok();
    }
}

impl Folder {
    pub fn manifest(&self) -> PathBuf {
        self.0.join("manifest.json")
    }

    /// What one job is to run.
    pub fn actions(&self, job: usize) -> PathBuf {
        self.0.join(format!("{job}.json"))
    }

    /// A job's [`Event`]s, each with its task's key.
    pub fn events(&self, job: usize) -> PathBuf {
        self.0.join(format!("{job}.events"))
    }

    /// The last event of each of a job's tasks. Half a line from a killed worker is ignored.
    pub fn read_events(&self, job: usize) -> Result<HashMap<Hash, Event>> {
        let bytes = read_if_present(&self.events(job))?.unwrap_or_default();
        let lines = serde_json::Deserializer::from_slice(&bytes).into_iter();
        Ok(lines.map_while(Result::<(Hash, Event), _>::ok).collect())
    }

    /// What a job printed.
    pub fn read_log(&self, job: usize) -> Result<String> {
        let bytes = read_if_present(&self.0.join(format!("{job}.log")))?;
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
    }

    fn cluster(&self) -> PathBuf {
        self.0.join("cluster")
    }

    fn name(&self) -> String {
        self.0
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }
}

/// Has the driver's store look at a blob that a worker could not read, and so set it aside.
pub fn confirm_damage(store: &Store, hash: Hash) -> anyhow::Error {
    let size = store.size_of(hash).unwrap_or(0);
    let checked = store.check_blob(Blob { hash, size });
    checked
        .err()
        .unwrap_or_else(|| crate::store::Damaged(hash).into())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path)?)
        .with_context(|| format!("cannot read `{}`", path.display()))
}
