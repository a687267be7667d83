//! The cache: blobs named by their hash, and records named by a task's key. docs/cache.md has the format.
//!
//! Files appear by rename, so a reader never sees half of one. Nothing is synced:
//! what a power loss damages fails its hash or checksum, and is computed again.

mod hash;
mod record;

use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use fs_err as fs;

pub use self::hash::Hash;
pub use self::record::{Log, Output, Provenance, Record, digest};

const FORMAT: u32 = 1;
const CACHE_TAG: &str =
    "Signature: 8a477f597d28d172789f06886806bc55\n# respline's cache. Everything here can be regenerated.\n";

pub struct Store {
    root: PathBuf,
    /// Once one blob has been found damaged, a lookup checks the content of blobs and not just their size.
    suspicious: AtomicBool,
}

/// A blob that is missing or fails its hash. It counts as absent from now on.
#[derive(Debug)]
pub struct Damaged(pub Hash);

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "blob {} of the cache is damaged; `respline run` computes it again", self.0)
    }
}

impl std::error::Error for Damaged {}

impl Store {
    /// Writes nothing, so a cache that does not exist yet is an empty one.
    pub fn open(root: &Path) -> Result<Self> {
        if let Some(text) = read_if_present(&root.join("format"))? {
            match String::from_utf8_lossy(&text).trim().parse::<u32>() {
                Ok(format) if format > FORMAT => bail!(
                    "the cache `{}` has format {format}, and this respline reads up to {FORMAT}; upgrade respline, or choose another with `--cache`",
                    root.display()
                ),
                // Each record states its own format, so an unreadable marker costs nothing.
                _ => {}
            }
        }
        Ok(Self { root: root.to_owned(), suspicious: AtomicBool::new(false) })
    }

    /// Call it before writing.
    pub fn prepare(&self) -> Result<()> {
        let prepare = || -> io::Result<()> {
            fs::create_dir_all(&self.root)?;
            let fresh = fs::read_dir(&self.root)?.next().is_none();
            fs::create_dir_all(self.root.join("tmp"))?;
            // A folder that holds other things must not be hidden from git or from backups.
            if fresh {
                self.place(&self.root.join(".gitignore"), b"*\n")?;
                self.place(&self.root.join("CACHEDIR.TAG"), CACHE_TAG.as_bytes())?;
            }
            self.place(&self.root.join("format"), format!("{FORMAT}\n").as_bytes())
        };
        prepare().with_context(|| format!("cannot write to the cache `{}`", self.root.display()))
    }

    pub fn put_blob(&self, name: &str, bytes: &[u8]) -> Result<Output> {
        let hash = Hash::of(bytes);
        // Writing even over an existing blob repairs it.
        self.place(&self.path("blobs", hash), bytes).context("cannot write to the cache")?;
        Ok(Output { name: name.to_owned(), hash, size: bytes.len() as u64 })
    }

    /// Fails with [`Damaged`] rather than return the wrong bytes.
    pub fn read_blob(&self, hash: Hash) -> Result<Vec<u8>> {
        let path = self.path("blobs", hash);
        match read_if_present(&path)? {
            Some(bytes) if Hash::of(&bytes) == hash => return Ok(bytes),
            Some(_) => {
                let aside = self.root.join("damaged");
                let set_aside =
                    fs::create_dir_all(&aside).and_then(|()| fs::rename(&path, aside.join(hash.to_string())));
                if let Some(error) = set_aside.err().filter(|error| error.kind() != ErrorKind::NotFound) {
                    bail!("blob {hash} of the cache is damaged, and cannot be set aside: {error}");
                }
            }
            None => {}
        }
        self.suspicious.store(true, Relaxed);
        Err(Damaged(hash).into())
    }

    /// Call it after the record's blobs are stored. It supersedes any earlier record of that key.
    pub fn put_record(&self, record: &Record) -> Result<()> {
        self.place(&self.path("records", record.key), &record.encode()).context("cannot write to the cache")
    }

    /// The record of `key`, if it is intact and all its blobs are there.
    pub fn lookup(&self, key: Hash) -> Result<Option<Record>> {
        let record = read_if_present(&self.path("records", key))?.and_then(|bytes| Record::decode(&bytes, key));
        let present = |output: &Output| match self.suspicious.load(Relaxed) {
            true => self.read_blob(output.hash).is_ok(),
            false => fs::metadata(self.path("blobs", output.hash)).is_ok_and(|blob| blob.len() == output.size),
        };
        Ok(record.filter(|record| record.outputs.iter().all(present)))
    }

    fn path(&self, kind: &str, hash: Hash) -> PathBuf {
        let name = hash.to_string();
        self.root.join(format!("v{FORMAT}/{kind}/{}/{name}", &name[..2]))
    }

    fn place(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        write_by_rename(&self.root.join("tmp"), path, bytes)
    }
}

/// Writes `bytes` in the folder `scratch` and renames the file to `path`, which must be on the same file system.
pub fn write_by_rename(scratch: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::Builder::new()
        .prefix(".respline-")
        .permissions(std::fs::Permissions::from_mode(0o666))
        .tempfile_in(scratch)?;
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
}

pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
