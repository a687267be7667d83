//! A *memo* is one file with all the results of a large stage, so that a run need not open each
//! record. It only repeats the records, and losing it costs nothing but time.
//!
//! A record or a blob comes, goes and is replaced by a change to its folder. So a result in a memo
//! stands for as long as the folders of its record and its blobs have the stamps that they had.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use borsh::{BorshDeserialize, BorshSerialize};

use super::survey::named_by_hash;
use super::{Done, FORMAT, Shelf, Store};
use crate::disk::Stamp;
use crate::hash::Hash;

/// Another build may derive other keys, or lay a memo out in another way. So each reads only its own.
static THIS_PROGRAM: LazyLock<Option<Hash>> = LazyLock::new(|| {
    let program = std::env::current_exe().ok()?.metadata().ok()?;
    Some(Stamp::of(&program).digest())
});

pub struct Memo {
    /// The hash of all that the keys were derived from.
    pub basis: Hash,
    /// As they were before the results were looked up.
    pub folders: Folders,
    /// One for each task. All their blobs were in the cache.
    pub results: Vec<Arc<Done>>,
}

/// The stamps of the folders of two shelves, by the first byte of the hashes in them. A folder has
/// none if it could still change unseen.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Folders {
    records: Vec<Option<Hash>>,
    blobs: Vec<Option<Hash>>,
}

impl Memo {
    /// By key, the results that a lookup would give `now` too.
    pub fn standing(&self, now: &Folders) -> HashMap<Hash, &Arc<Done>> {
        let is_unchanged = |then: &[Option<Hash>], now: &[Option<Hash>], name: Hash| {
            let folder = usize::from(name.as_bytes()[0]);
            then[folder].is_some() && then[folder] == now[folder]
        };
        let then = &self.folders;
        let stands = |done: &&Arc<Done>| {
            let mut blobs = done.outputs.iter().map(|output| output.hash);
            is_unchanged(&then.records, &now.records, done.key)
                && blobs.all(|blob| is_unchanged(&then.blobs, &now.blobs, blob))
        };
        let standing = self.results.iter().filter(stands);
        standing.map(|done| (done.key, done)).collect()
    }
}

impl Store {
    /// `None` if memos are of no use: the cache cannot be written, or every blob must be checked.
    pub fn folders(&self) -> Option<Folders> {
        if self.is_suspicious() {
            return None;
        }
        // Opening it makes NFS ask its server.
        let stamp = |folder| Some(Stamp::of(&File::open(folder).ok()?.metadata().ok()?));
        // This reads the file system's own clock. Where folders keep no times, none is older.
        drop(self.temporary_file().ok()?);
        let now = stamp(self.temporary_folder())?;
        let of_shelf = |shelf| {
            let folders = (0..=u8::MAX).map(|byte| self.path(shelf, [byte; 32].into()));
            let stamps = folders.map(|file| stamp(file.with_file_name("")));
            let settled = stamps.map(|it| it.filter(|it| it.is_a_tick_before(&now)));
            settled.map(|it| Some(it?.digest())).collect()
        };
        Some(Folders {
            records: of_shelf(Shelf::Records),
            blobs: of_shelf(Shelf::Blobs),
        })
    }

    /// `None` unless this program wrote it and it is intact.
    pub fn memo(&self, name: Hash) -> Option<Memo> {
        let bytes = std::fs::read(self.memo_folder().join(name.to_string())).ok()?;
        let (body, stated) = bytes.split_last_chunk()?;
        if checksum(body)?.as_bytes() != stated {
            return None;
        }
        let (basis, folders, results): (_, _, Vec<Done>) = borsh::from_slice(body).ok()?;
        Some(Memo {
            basis,
            folders,
            results: results.into_iter().map(Arc::new).collect(),
        })
    }

    /// Without it the next run is only slower, so nobody need report a failure.
    pub fn put_memo(&self, name: Hash, memo: &Memo) -> Option<()> {
        let results = Vec::from_iter(memo.results.iter().map(Arc::as_ref));
        let mut bytes = borsh::to_vec(&(memo.basis, &memo.folders, results)).ok()?;
        bytes.extend(checksum(&bytes)?.as_bytes());
        let path = self.memo_folder().join(name.to_string());
        self.write(&path, &bytes).ok()
    }

    pub fn memos(&self) -> Vec<PathBuf> {
        named_by_hash(&self.memo_folder())
    }

    /// Call it on meeting a file that was damaged in its place, which its folder does not show.
    pub(super) fn forget_memos(&self) {
        for path in self.memos() {
            std::fs::remove_file(path).ok();
        }
    }

    fn memo_folder(&self) -> PathBuf {
        self.root.join(format!("v{FORMAT}/memos"))
    }
}

fn checksum(body: &[u8]) -> Option<Hash> {
    Some(blake3::keyed_hash(THIS_PROGRAM.as_ref()?.as_bytes(), body).into())
}
