//! The cache: blobs named by their hash, and records named by a task's key. docs/reference/formats.md has
//! the format.
//!
//! Files appear by rename, so a reader never sees half of one. Nothing is synced: what a power
//! loss damages fails its hash or checksum, and is computed again.

mod archive;
mod attempt;
mod blobs;
mod claims;
mod conflict;
mod failed;
mod families;
mod follow;
mod graph;
mod index;
mod journal;
mod loans;
mod lockfile;
mod log;
mod memo;
mod reads;
mod record;
mod remote;
mod replaced;
mod roster;
mod sealed;
mod sharing;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, bail};
use fs_err as fs;
use tempfile::{NamedTempFile, TempPath};

pub use self::archive::Archive;
pub use self::attempt::{Attempt, HOST, Owner, Runner, Traces};
pub use self::blobs::{Blob, Damaged};
pub use self::claims::Claim;
pub use self::failed::TaskName;
pub use self::follow::Follower;
pub use self::graph::{Graph, Node};
pub use self::index::{FileIndex, Found};
pub use self::journal::{Journal, Keys, LastRun, Ledger, Origin, PublishedFile, Variant, moment};
pub use self::loans::Loans;
pub use self::lockfile::{Lock, Locked, LockedRun, LockedStage};
pub use self::log::Log;
pub use self::memo::{Folders, Memo};
pub use self::reads::{Look, Looks, Reads, State, States, Unseen, Watched, disguise_name};
pub use self::record::{Accepted, Done, Git, Output, Provenance, Record};
pub use self::remote::Remote;
pub use self::replaced::ResultId;
pub use self::sharing::{Offer, Traffic};
pub use self::survey::Shelf;
use crate::disk::{read_if_present, unless_missing};
use crate::hash::Hash;
use crate::monitor::Monitor;

pub const FORMAT: u32 = 1;
/// How the names of temporary files start.
const TEMPORARY: &str = ".respline-";
const CANNOT_WRITE: &str = "cannot write to the cache";
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n\
                         # respline's cache. Everything here can be regenerated.\n";

#[derive(Default)]
pub struct Store {
    pub root: PathBuf,
    pub monitor: Monitor,
    /// Once one blob has been found damaged, a lookup checks blobs' content and not just size.
    suspicious: AtomicBool,
    /// The cache's lock file, while it is held.
    in_use: OnceLock<File>,
    usual_file: OnceLock<Metadata>,
    checked: loans::Checked,
    /// The keys of the commands that this process has had run.
    just_made: Mutex<HashSet<Hash>>,
    sharing: sharing::Sharing,
}

impl Store {
    /// Writes nothing, so a cache that does not exist yet is an empty one.
    pub fn open(root: &Path, monitor: Monitor) -> Result<Self> {
        let marker = read_if_present(&root.join("format"))?;
        check_format(&marker.unwrap_or_default(), &root.to_string_lossy())?;
        let store = Self {
            root: root.to_owned(),
            monitor,
            ..Self::default()
        };
        store.share()?;
        Ok(store)
    }

    /// Call it before writing.
    pub fn prepare(&self) -> Result<()> {
        self.create_layout()
            .with_context(|| format!("cannot use `{}` as the cache", self.root.display()))
    }

    fn create_layout(&self) -> Result<()> {
        fs::create_dir_all(&self.root)?;
        // A folder that holds other things must not be hidden from git or from backups.
        let own = ["lock", "tmp", ".gitignore", "CACHEDIR.TAG"];
        let is_fresh = fs::read_dir(&self.root)?
            .flatten()
            .all(|entry| own.iter().any(|name| entry.file_name() == *name));
        fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(self.root.join("lock"))?;
        self.share()?;
        fs::create_dir_all(self.temporary_folder())?;
        for (name, text) in [(".gitignore", "*\n"), ("CACHEDIR.TAG", CACHE_TAG)] {
            if is_fresh && !self.root.join(name).exists() {
                self.write(&self.root.join(name), text.as_bytes())?;
            }
        }
        fs::create_dir_all(self.tasks_folder())?;
        self.write(&self.root.join("format"), format!("{FORMAT}\n").as_bytes())
    }

    /// Whether anything has ever been stored here.
    pub fn exists(&self) -> bool {
        self.root.join("lock").exists()
    }

    /// Moves a file of the cache to where no lookup finds it.
    pub fn set_aside(&self, path: &Path, name: Hash) -> Result<()> {
        let aside = self.root.join("damaged");
        let moved = fs::create_dir_all(&aside)
            .and_then(|()| fs::rename(path, aside.join(name.to_string())));
        unless_missing(moved).context("cannot set it aside")?;
        Ok(())
    }

    /// Call it after the record's blobs are stored. It supersedes any earlier record of that key.
    pub fn put_record(&self, shelf: Shelf, record: &Record) -> Result<()> {
        self.write(&self.path(shelf, record.key), &record.encode())
    }

    /// The record of `key`, if it is intact.
    pub fn record(&self, shelf: Shelf, key: Hash) -> Result<Option<Record>> {
        self.decoded(shelf, key, Record::decode)
    }

    /// The record of `key` from either shelf of results.
    pub fn result(&self, key: Hash) -> Result<Option<Record>> {
        match self.record(Shelf::Records, key)? {
            None => self.record(Shelf::Borrowed, key),
            record => Ok(record),
        }
    }

    /// The record that a lookup would give, or else any of `key`, though its blobs be gone.
    pub fn full_record(&self, key: Hash) -> Result<Option<Record>> {
        match self.lookup(key)? {
            Some(done) => self.record_of(&done),
            None => self.result(key),
        }
    }

    /// The whole record behind `done`.
    pub fn record_of(&self, done: &Done) -> Result<Option<Record>> {
        // A record that has lost its blobs may stand beside a borrowed one with other outputs.
        match self.record(Shelf::Records, done.key)? {
            Some(own) if own.outputs == done.outputs => Ok(Some(own)),
            own => Ok(self.record(Shelf::Borrowed, done.key)?.or(own)),
        }
    }

    /// The result of `key`, from this cache or from a remote.
    pub fn lookup(&self, key: Hash) -> Result<Option<Done>> {
        match self.lookup_whole(key)? {
            None => self.borrow(key),
            done => Ok(done),
        }
    }

    /// The result of `key`, if its record is intact and all its blobs are here.
    pub fn lookup_whole(&self, key: Hash) -> Result<Option<Done>> {
        let is_present = |output: &Output| self.is_usable(output.blob());
        let done = self.done(Shelf::Records, key)?;
        Ok(done.filter(|done| done.outputs.iter().all(is_present)))
    }

    /// Whether a blob is here. Once one has been found damaged, each is checked.
    pub fn is_usable(&self, blob: Blob) -> bool {
        self.has_blob(blob) && (!self.is_suspicious() || self.check_blob(blob).is_ok())
    }

    fn done(&self, shelf: Shelf, key: Hash) -> Result<Option<Done>> {
        self.decoded(shelf, key, Done::decode)
    }

    fn decoded<T>(
        &self,
        shelf: Shelf,
        key: Hash,
        decode: fn(&[u8], Hash) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(bytes) = read_if_present(&self.path(shelf, key))? else {
            return Ok(None);
        };
        let intact = decode(&bytes, key);
        if intact.is_none() {
            self.forget_memos();
        }
        Ok(intact)
    }

    fn is_suspicious(&self) -> bool {
        self.suspicious.load(Relaxed)
    }

    /// Where a download that had no hash, or another, waits for the pipeline to be given `sha256`.
    /// `gc` removes it.
    pub fn unconfirmed_download(&self, sha256: &str) -> PathBuf {
        self.temporary_folder().join(format!("{TEMPORARY}{sha256}"))
    }

    fn temporary_folder(&self) -> PathBuf {
        self.root.join("tmp")
    }

    fn temporary_file(&self) -> Result<NamedTempFile> {
        tempfile::Builder::new()
            .prefix(TEMPORARY)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(self.temporary_folder())
            .context(CANNOT_WRITE)
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = self.temporary_file()?;
        file.as_file_mut().write_all(bytes).context(CANNOT_WRITE)?;
        install(file.into_temp_path(), path)
    }
}

/// Gives a finished temporary file its place in the cache.
fn install(mut file: TempPath, path: &Path) -> Result<()> {
    rename_creating_folder(&file, path).context(CANNOT_WRITE)?;
    file.disable_cleanup(true);
    Ok(())
}

fn rename_creating_folder(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(to.with_file_name(""))?;
            fs::rename(from, to)
        }
        renamed => renamed,
    }
}

/// The number in the file `format`.
fn stated_format(marker: &[u8]) -> Option<u64> {
    String::from_utf8_lossy(marker).trim().parse().ok()
}

/// Each record states its own format, so an unreadable marker costs nothing.
fn check_format(marker: &[u8], cache: &str) -> Result<()> {
    match stated_format(marker) {
        Some(format) if format > FORMAT.into() => bail!(
            "the cache `{cache}` has format {format}, which is newer than the {FORMAT} that this \
             respline reads; upgrade respline, or choose another cache"
        ),
        _ => Ok(()),
    }
}
