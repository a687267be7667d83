//! The cache: blobs named by their hash, and records named by a task's key. docs/cache.md has the format.
//!
//! Files appear by rename, so a reader never sees half of one. Nothing is synced:
//! what a power loss damages fails its hash or checksum, and is computed again.

mod journal;
mod locks;
mod record;
mod sealed;
mod sharing;
mod survey;

use std::collections::HashSet;
use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

use anyhow::{Context, Result, bail};
use fs_err as fs;

pub use self::journal::{Journal, Published, User};
pub use self::record::{Log, Output, Provenance, Record, digest};
pub use self::survey::Shelf;
pub use crate::disk::write_whole;
pub use crate::hash::Hash;
use crate::remote::Remote;

pub const FORMAT: u32 = 1;
/// A larger download is refused.
const MAX_BLOB_BYTES: u64 = 4 << 30;
/// How the names of temporary files start.
const TEMPORARY: &str = ".respline-";
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n# respline's cache. Everything here can be regenerated.\n";

#[derive(Default)]
pub struct Store {
    pub root: PathBuf,
    /// Once one blob has been found damaged, a lookup checks the content of blobs and not just their size.
    suspicious: AtomicBool,
    /// The cache's lock file, while it is held.
    in_use: OnceLock<std::fs::File>,
    remote: Option<Remote>,
    borrowed: AtomicBool,
    downloaded: [AtomicU64; 2],
    /// What the remote has failed to give.
    lost: Mutex<HashSet<Hash>>,
}

/// A blob that is missing or fails its hash. It counts as absent from now on.
#[derive(Debug)]
pub struct Damaged(pub Hash);

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "blob {} of the cache is damaged or missing; `respline run` computes it again, or `--remote` may fetch it",
            self.0
        )
    }
}

impl std::error::Error for Damaged {}

impl Store {
    /// Writes nothing, so a cache that does not exist yet is an empty one.
    pub fn open(root: &Path) -> Result<Self> {
        check_format(
            &read_if_present(&root.join("format"))?.unwrap_or_default(),
            &root.to_string_lossy(),
        )?;
        let store = Self {
            root: root.to_owned(),
            ..Self::default()
        };
        store.share()?;
        Ok(store)
    }

    /// Call it before writing.
    pub fn prepare(&self) -> Result<()> {
        let prepare = || -> Result<()> {
            fs::create_dir_all(&self.root)?;
            // A folder that holds other things must not be hidden from git or from backups.
            let own = ["lock", "tmp", ".gitignore", "CACHEDIR.TAG"];
            let fresh = fs::read_dir(&self.root)?
                .flatten()
                .all(|entry| own.iter().any(|name| entry.file_name() == *name));
            fs::OpenOptions::new()
                .create(true)
                .append(true)
                .open(self.root.join("lock"))?;
            self.share()?;
            fs::create_dir_all(self.root.join("tmp"))?;
            for (name, text) in [(".gitignore", "*\n"), ("CACHEDIR.TAG", CACHE_TAG)] {
                if fresh && !self.root.join(name).exists() {
                    self.place(&self.root.join(name), text.as_bytes())?;
                }
            }
            self.place(&self.root.join("format"), format!("{FORMAT}\n").as_bytes())
        };
        prepare().with_context(|| format!("cannot use `{}` as the cache", self.root.display()))
    }

    pub fn put_blob(&self, name: &str, bytes: &[u8]) -> Result<Output> {
        let output = Output::of(name, bytes);
        // Writing even over an existing blob repairs it.
        self.place(&self.path(Shelf::Blobs, output.hash), bytes)?;
        Ok(output)
    }

    pub fn has_blob(&self, hash: Hash) -> bool {
        self.path(Shelf::Blobs, hash).is_file()
    }

    /// Fails with [`Damaged`] rather than return the wrong bytes.
    pub fn read_blob(&self, hash: Hash) -> Result<Vec<u8>> {
        let path = self.path(Shelf::Blobs, hash);
        match read_if_present(&path)? {
            Some(bytes) if Hash::of(&bytes) == hash => return Ok(bytes),
            Some(_) => self
                .set_aside(&path, hash)
                .with_context(|| format!("blob {hash} of the cache is damaged"))?,
            None => {}
        }
        if let Some(bytes) = self.download(hash)? {
            return Ok(bytes);
        }
        self.suspicious.store(true, Relaxed);
        Err(Damaged(hash).into())
    }

    /// Makes sure that a blob is in the cache.
    pub fn fetch(&self, hash: Hash) -> Result<()> {
        if !self.has_borrowed() || self.has_blob(hash) {
            Ok(())
        } else {
            self.read_blob(hash).map(drop)
        }
    }

    /// How many things the remote has failed to give.
    pub fn losses(&self) -> usize {
        self.lost().len()
    }

    fn lost(&self) -> MutexGuard<'_, HashSet<Hash>> {
        self.lost.lock().expect("inserting cannot panic")
    }

    fn is_suspicious(&self) -> bool {
        self.suspicious.load(Relaxed)
    }

    /// Moves a file of the cache to where no lookup finds it.
    pub fn set_aside(&self, path: &Path, name: Hash) -> Result<()> {
        let aside = self.root.join("damaged");
        match fs::create_dir_all(&aside)
            .and_then(|()| fs::rename(path, aside.join(name.to_string())))
        {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(error).context("cannot set it aside")
            }
            _ => Ok(()),
        }
    }

    /// Call it after the record's blobs are stored. It supersedes any earlier record of that key.
    pub fn put_record(&self, shelf: Shelf, record: &Record) -> Result<()> {
        self.place(&self.path(shelf, record.key), &record.encode())
    }

    /// The record of `key`, if it is intact.
    pub fn record(&self, shelf: Shelf, key: Hash) -> Result<Option<Record>> {
        Ok(read_if_present(&self.path(shelf, key))?.and_then(|bytes| Record::decode(&bytes, key)))
    }

    /// The same from either shelf of results.
    pub fn result(&self, key: Hash) -> Result<Option<Record>> {
        self.record(Shelf::Records, key)?.map_or_else(
            || self.record(Shelf::Borrowed, key),
            |record| Ok(Some(record)),
        )
    }

    /// The result of `key`, from this cache or from a remote.
    pub fn lookup(&self, key: Hash) -> Result<Option<Record>> {
        self.lookup_whole(key)?
            .map_or_else(|| self.borrow(key), |record| Ok(Some(record)))
    }

    /// The record of `key`, if it is intact and all its blobs are here.
    pub fn lookup_whole(&self, key: Hash) -> Result<Option<Record>> {
        let present = |output: &Output| match self.is_suspicious() {
            true => self.read_blob(output.hash).is_ok(),
            false => fs::metadata(self.path(Shelf::Blobs, output.hash))
                .is_ok_and(|blob| blob.len() == output.size),
        };
        Ok(self
            .record(Shelf::Records, key)?
            .filter(|record| record.outputs.iter().all(present)))
    }

    fn place(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let place = || -> io::Result<()> {
            let everyone = std::fs::Permissions::from_mode(0o666);
            let mut file = tempfile::Builder::new()
                .prefix(TEMPORARY)
                .permissions(everyone)
                .tempfile_in(self.root.join("tmp"))?;
            file.write_all(bytes)?;
            let mut file = file.into_temp_path();
            match fs::rename(&file, path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    fs::create_dir_all(path.with_file_name(""))?;
                    fs::rename(&file, path)?;
                }
                renamed => renamed?,
            }
            file.disable_cleanup(true);
            Ok(())
        };
        place().context("cannot write to the cache")
    }
}

/// Each record states its own format, so an unreadable marker costs nothing.
pub fn check_format(marker: &[u8], cache: &str) -> Result<()> {
    match String::from_utf8_lossy(marker).trim().parse::<u64>() {
        Ok(format) if format > FORMAT.into() => bail!(
            "the cache `{cache}` has format {format}, which is newer than the {FORMAT} that this respline reads; upgrade respline, or choose another cache"
        ),
        _ => Ok(()),
    }
}

pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
