//! The hashes of a project's own files, so that each is read only when its stamp has changed.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::{Blob, FORMAT, Output, Store};
use crate::disk::{Stamp, is_executable};
use crate::hash::Hash;

/// The work of opening a file, in bytes hashed.
const COST_OF_A_FILE: u64 = 32 << 10;
/// Less work than this is quicker done again than waited for or written down.
const MUCH_WORK: u64 = 32 << 20;

/// Half a hash, which is enough to tell paths or stamps apart.
type Digest = u128;
/// By path: the stamp that the file had, and its hash then.
type Entries = HashMap<Digest, (Digest, Hash)>;

pub struct FileIndex {
    store: Arc<Store>,
    /// The project's root file, as a canonical path.
    project: PathBuf,
    saved: OnceLock<Entries>,
    new: Mutex<Entries>,
    /// The work behind the `new` entries.
    work: AtomicU64,
}

/// A file as it was when it was looked at.
#[derive(Clone, Copy, PartialEq)]
pub struct Found {
    pub blob: Blob,
    pub executable: bool,
}

impl Found {
    pub fn named(self, name: String) -> Output {
        Output::new(name, self.blob, self.executable)
    }
}

impl FileIndex {
    pub fn new(store: Arc<Store>, project: &Path) -> Self {
        Self {
            store,
            project: project.to_owned(),
            saved: OnceLock::new(),
            new: Mutex::default(),
            work: AtomicU64::new(0),
        }
    }

    pub fn look_at(&self, path: &Path) -> Result<Found> {
        let file = ordinary_file(path)?;
        match self.recall(path, &file) {
            Some(found) => Ok(found),
            None => self.hash(path, Stamp::of(&file)),
        }
    }

    /// [`look_at`](Self::look_at) for many files, in parallel.
    pub fn look_at_all(&self, paths: &[PathBuf]) -> Result<Vec<Found>> {
        let meter = self.store.monitor.count("hashing", paths.len());
        let look_at = |path: &PathBuf| {
            meter.advance(1)?;
            self.look_at(path)
        };
        paths.par_iter().map(look_at).collect()
    }

    /// Notes a file that we have written ourselves, and [backdated](Stamp::backdate).
    pub fn note(&self, path: &Path, file: &Metadata, hash: Hash) {
        let stamp = Stamp::of(file);
        let entry = (digest(stamp.digest()), hash);
        let mut new = self.new.lock().expect("inserting cannot panic");
        new.insert(self.name(path), entry);
        self.work.fetch_add(COST_OF_A_FILE + stamp.size, Relaxed);
    }

    /// Whether so much was hashed that even a command that only reads should save the index.
    pub fn is_worth_saving(&self) -> bool {
        self.work.load(Relaxed) >= MUCH_WORK
    }

    /// Without the index everything still works, so a failure to write it is not reported.
    pub fn save(&self) {
        let new = self.new.lock().expect("inserting cannot panic");
        if self.work.swap(0, Relaxed) == 0 {
            return;
        }
        let kept = self
            .saved()
            .iter()
            .filter(|(path, _)| !new.contains_key(path));
        let bytes = encode(kept.chain(new.iter()));
        let path = self.store.index_of(&self.project);
        let prepared = self.store.prepare();
        prepared.and_then(|()| self.store.write(&path, &bytes)).ok();
    }

    /// The file at `path`, if it has been hashed as it is now.
    pub fn recall(&self, path: &Path, file: &Metadata) -> Option<Found> {
        let name = self.name(path);
        let stamp = digest(Stamp::of(file).digest());
        let matching = |entries: &Entries| entries.get(&name).copied().filter(|e| e.0 == stamp);
        let (_, hash) = matching(self.saved())
            .or_else(|| matching(&self.new.lock().expect("inserting cannot panic")))?;
        Some(Found {
            blob: Blob {
                hash,
                size: file.len(),
            },
            executable: is_executable(file),
        })
    }

    /// A file that has just changed may change again and keep its stamp: within the same tick, or
    /// through a page that a program has mapped and already written to. A large one is made safe
    /// from both, and a small one is hashed each time until it is old.
    fn hash(&self, path: &Path, stamp: Stamp) -> Result<Found> {
        // Once its pages are on disk, the next write to any of them moves the mtime.
        let write_out = || File::open(path)?.sync_data();
        let is_settled = stamp.size >= MUCH_WORK && write_out().is_ok();
        if is_settled && !stamp.is_old() {
            std::thread::sleep(stamp.tick());
        }
        let (blob, file) = self.store.hash_file(path, &path.to_string_lossy())?;
        if Stamp::of(&file) == stamp && (is_settled || stamp.is_old()) {
            self.note(path, &file, blob.hash);
        }
        Ok(Found {
            blob,
            executable: is_executable(&file),
        })
    }

    fn name(&self, path: &Path) -> Digest {
        let absolute = std::path::absolute(path);
        let path = absolute.as_deref().unwrap_or(path);
        digest(Hash::of(path.as_os_str().as_bytes()))
    }

    fn saved(&self) -> &Entries {
        self.saved.get_or_init(|| {
            let bytes = std::fs::read(self.store.index_of(&self.project));
            decode(&bytes.unwrap_or_default()).unwrap_or_default()
        })
    }
}

impl Store {
    /// Where the index of a project, given by its canonical root file, is kept.
    pub fn index_of(&self, project: &Path) -> PathBuf {
        let name = Hash::of(project.as_os_str().as_bytes());
        self.index_folder().join(name.to_string())
    }

    pub(super) fn index_folder(&self) -> PathBuf {
        self.root.join(format!("v{FORMAT}/index"))
    }
}

fn ordinary_file(path: &Path) -> Result<Metadata> {
    let name = path.display();
    let file = path
        .metadata()
        .with_context(|| format!("cannot read `{name}`"))?;
    ensure!(file.is_file(), "`{name}` is not an ordinary file");
    Ok(file)
}

fn digest(hash: Hash) -> Digest {
    let (halves, _) = hash.as_bytes().as_chunks();
    Digest::from_le_bytes(halves[0])
}

/// 64 bytes for each file, and then the hash of all that.
fn encode<'a>(entries: impl Iterator<Item = (&'a Digest, &'a (Digest, Hash))>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (path, (stamp, hash)) in entries {
        bytes.extend(path.to_le_bytes());
        bytes.extend(stamp.to_le_bytes());
        bytes.extend(hash.as_bytes());
    }
    bytes.extend(Hash::of(&bytes).as_bytes());
    bytes
}

fn decode(bytes: &[u8]) -> Option<Entries> {
    let (body, checksum) = bytes.split_last_chunk::<32>()?;
    if Hash::of(body).as_bytes() != checksum {
        return None;
    }
    let entry = |bytes: &[u8; 64]| {
        let (path, rest) = bytes.split_first_chunk()?;
        let (stamp, hash) = rest.split_first_chunk()?;
        let hash: [u8; 32] = hash.try_into().ok()?;
        let [path, stamp] = [*path, *stamp].map(Digest::from_le_bytes);
        Some((path, (stamp, hash.into())))
    };
    body.as_chunks().0.iter().map(entry).collect()
}
