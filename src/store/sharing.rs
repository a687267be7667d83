//! What the store takes from a remote, and gives to a remote.
//!
//! A key needs only the records of the tasks upstream. So a record is *borrowed* without its
//! blobs, and a blob is fetched when it is first read.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Result, ensure};

use super::{Blob, Done, Output, Provenance, Record, Remote, ResultId, Shelf, Store, Watched};
use crate::hash::Hash;

/// Room for the names of a few million outputs.
const MAX_RECORD_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub(super) struct Sharing {
    remote: Option<Remote>,
    has_borrowed: AtomicBool,
    downloaded: Mutex<Traffic>,
    /// The records and blobs that the remote has failed to give.
    lost: Mutex<HashSet<Hash>>,
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub blobs: u64,
    pub bytes: u64,
}

/// What has become of a record that was pushed.
pub enum Offer {
    Taken,
    /// The remote has that result, or a better one.
    Known,
    /// The remote keeps other outputs under its key, which were made so.
    Clashes(Box<Provenance>),
}

impl Traffic {
    pub fn add(&mut self, blob: Blob) {
        self.blobs += 1;
        self.bytes += blob.size;
    }
}

impl Store {
    pub fn with_remote(mut self, remote: Remote) -> Result<Self> {
        self.prepare()?;
        self.sharing.remote = Some(remote);
        Ok(self)
    }

    pub fn has_remote(&self) -> bool {
        self.sharing.remote.is_some()
    }

    /// Whether some result that was looked up may lack its blobs.
    pub fn has_borrowed(&self) -> bool {
        self.sharing.has_borrowed.load(Relaxed)
    }

    pub fn downloaded(&self) -> Traffic {
        *self.sharing.downloaded.lock().expect("adding cannot panic")
    }

    /// How many things the remote has failed to give.
    pub fn losses(&self) -> usize {
        self.lost().len()
    }

    /// Makes sure that a blob of a borrowed record is in the cache.
    pub fn fetch(&self, blob: Blob) -> Result<()> {
        if !self.has_borrowed() || self.has_blob(blob) || self.download(blob)? {
            return Ok(());
        }
        self.check_blob(blob)
    }

    /// Whether `blob` is in the cache, once the remote has been asked. This is for a blob that is no
    /// output, so no result is lost without it.
    pub fn obtain(&self, blob: Blob) -> Result<bool> {
        Ok(self.has_blob(blob) || self.obtain_from(&Shelf::Blobs.name(blob.hash), blob)?)
    }

    /// Takes the remote's file `name`, if that is `blob`.
    pub fn obtain_from(&self, name: &str, blob: Blob) -> Result<bool> {
        let Some(remote) = &self.sharing.remote else {
            return Ok(false);
        };
        self.receive(blob, |sink| remote.get(name, blob.size, sink).map(drop))
    }

    /// A small file of the remote, if there is one.
    pub(super) fn remote_file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let get = |remote: &Remote| remote.get(name, MAX_RECORD_BYTES, &mut bytes);
        let exists = self.sharing.remote.as_ref().map_or(Ok(false), get)?;
        Ok(exists.then_some(bytes))
    }

    /// A result whose blobs need not be here.
    pub fn borrow(&self, key: Hash) -> Result<Option<Done>> {
        let mut done = self.if_usable(self.done(Shelf::Borrowed, key)?)?;
        if done.is_none() {
            done = self.if_usable(self.download_record(key)?.map(Done::from))?;
        }
        self.sharing.has_borrowed.fetch_or(done.is_some(), Relaxed);
        Ok(done)
    }

    /// A result that another has replaced, here or in the remote. Its blobs need not be here.
    pub(super) fn borrow_replaced(&self, id: ResultId) -> Result<Option<Record>> {
        let mut record = self.replaced(id)?;
        if record.is_none()
            && let Some(name) = id.name()
            && let Some(bytes) = self.remote_file(&Shelf::Replaced.name(name))?
        {
            let is_sound = |it: &Record| it.ingredients.key() == id.key && ResultId::of(it) == id;
            record = Record::decode(&bytes, id.key)
                .filter(is_sound)
                .map(Record::without_local_reads);
            if let Some(record) = &record {
                self.write(&self.path(Shelf::Replaced, name), &record.encode())?;
            }
        }
        self.sharing
            .has_borrowed
            .fetch_or(record.is_some(), Relaxed);
        Ok(record)
    }

    /// Once a blob has been missed, a result counts only if all its blobs are within reach.
    fn if_usable(&self, done: Option<Done>) -> Result<Option<Done>> {
        if self.is_suspicious() {
            for output in done.iter().flat_map(|done| &done.outputs) {
                if !self.is_within_reach(output.blob())? {
                    return Ok(None);
                }
            }
        }
        Ok(done)
    }

    fn is_within_reach(&self, blob: Blob) -> Result<bool> {
        if self.has_blob(blob) {
            return Ok(true);
        }
        let Some(remote) = self.remote_for(blob.hash) else {
            return Ok(false);
        };
        let is_there = remote.size(&Shelf::Blobs.name(blob.hash))? == Some(blob.size);
        if !is_there {
            self.lose(blob.hash, "blob", "is missing or damaged");
        }
        Ok(is_there)
    }

    fn download_record(&self, key: Hash) -> Result<Option<Record>> {
        let record = self.remote_record(key)?;
        if let Some(record) = &record {
            self.put_record(Shelf::Borrowed, record)?;
            self.add_to_family(record);
        }
        Ok(record)
    }

    /// What the remote has under `key` now. It is not kept.
    pub fn remote_record(&self, key: Hash) -> Result<Option<Record>> {
        let Some(remote) = self.remote_for(key) else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        if !remote.get(&Shelf::Records.name(key), MAX_RECORD_BYTES, &mut bytes)? {
            return Ok(None);
        }
        let record = Record::decode(&bytes, key).filter(|record| record.ingredients.key() == key);
        if record.is_none() {
            self.lose(key, "record", "is damaged");
        }
        // The remote may be somebody's cache.
        Ok(record.map(Record::without_local_reads))
    }

    /// Brings a blob from the remote into the cache. Returns whether the remote had it, intact.
    pub(super) fn download(&self, blob: Blob) -> Result<bool> {
        let Some(remote) = self.remote_for(blob.hash) else {
            return Ok(false);
        };
        let mut exists = false;
        let received = self.receive(blob, |sink| {
            exists = remote.get(&Shelf::Blobs.name(blob.hash), blob.size, sink)?;
            Ok(())
        })?;
        if received {
            let downloaded = &self.sharing.downloaded;
            downloaded.lock().expect("adding cannot panic").add(blob);
        } else {
            let fault = if exists {
                "fails its hash"
            } else {
                "is missing"
            };
            self.lose(blob.hash, "blob", fault);
        }
        Ok(received)
    }

    /// The remote, unless it has failed to give `name` before.
    fn remote_for(&self, name: Hash) -> Option<&Remote> {
        let remote = self.sharing.remote.as_ref();
        remote.filter(|_| !self.lost().contains(&name))
    }

    /// Warns the first time.
    fn lose(&self, name: Hash, what: &str, fault: &str) {
        if self.lost().insert(name) {
            self.monitor.warn(&format!(
                "{what} {} of the remote {fault}, so its task counts as not run",
                name.short()
            ));
        }
    }

    fn lost(&self) -> MutexGuard<'_, HashSet<Hash>> {
        self.sharing.lost.lock().expect("inserting cannot panic")
    }

    /// Uploads a blob unless `remote` has it. Returns whether it did.
    pub fn push_blob(&self, remote: &Remote, output: &Output, force: bool) -> Result<bool> {
        let name = Shelf::Blobs.name(output.hash);
        let is_forced = force && self.has_blob(output.blob());
        let is_needed = is_forced || remote.size(&name)? != Some(output.size);
        if is_needed {
            let work = format!("uploading `{}`", output.name);
            self.stream_blob(output.blob(), work, |content| {
                remote.put(&name, content, output.size)
            })?;
        }
        Ok(is_needed)
    }

    /// The long logs of `record` and the lists of its sources and reads, if they are in the cache.
    pub fn extras_at_hand<'a>(&self, record: &'a Record) -> impl Iterator<Item = &'a Output> {
        let extras = record.log.whole.iter().chain(&record.sources);
        let extras = extras.chain(record.watched.iter().flat_map(Watched::shared_lists));
        extras.filter(|file| self.has_blob(file.blob()))
    }

    /// Uploads a record, unless `remote` has a result under its key that should stay. Call it
    /// once its blobs are there.
    pub fn push_record(&self, remote: &Remote, ours: &Record, replace: bool) -> Result<Offer> {
        let (name, bytes) = (Shelf::Records.name(ours.key), ours.encode());
        let mut theirs = Vec::new();
        if !remote.get(&name, MAX_RECORD_BYTES, &mut theirs)? {
            if remote.create(&name, &bytes)? {
                return Ok(Offer::Taken);
            }
            // Another push has just got there first.
            ensure!(
                remote.get(&name, MAX_RECORD_BYTES, &mut theirs)?,
                "the remote has the record {}, and denies access to it",
                ours.key.short()
            );
        }
        if let Some(theirs) = Record::decode(&theirs, ours.key) {
            // A result that was computed is worth more than one that was accepted.
            let worth = |record: &Record| record.accepted.is_none();
            let task = ours.provenance.describe();
            let project =
                |record: &Record| record.watched.as_ref().and_then(|it| it.project.clone());
            match (
                theirs.outputs == ours.outputs,
                worth(ours).cmp(&worth(&theirs)),
            ) {
                // Its key lacks the files that it read by their real paths, so this is no clash but an edit.
                _ if project(ours).is_some() && project(ours) != project(&theirs) => {}
                (true, Ordering::Greater) => {}
                (true, _) => return Ok(Offer::Known),
                _ if !has_outputs(remote, &theirs)? => {}
                (false, Ordering::Greater) => self.monitor.warn(&format!(
                    "{task}: the remote's result was accepted and differs, so yours replaces it"
                )),
                (false, Ordering::Less) => {
                    self.monitor.warn(&format!(
                        "{task}: your accepted result differs from the remote's computed one, which stays"
                    ));
                    set_aside(remote, ours)?;
                    return Ok(Offer::Known);
                }
                (false, Ordering::Equal) if replace => {}
                (false, Ordering::Equal) => {
                    set_aside(remote, ours)?;
                    return Ok(Offer::Clashes(Box::new(theirs.provenance)));
                }
            }
            if theirs.outputs != ours.outputs {
                set_aside(remote, &theirs)?;
            }
        }
        remote.put(&name, &mut bytes.as_slice(), bytes.len() as u64)?;
        Ok(Offer::Taken)
    }
}

/// Keeps a result that is not its key's, since some commit's lock may name it.
fn set_aside(remote: &Remote, record: &Record) -> Result<()> {
    let name = ResultId::of(record).name().expect("it has a digest");
    let bytes = record.encode();
    remote.put(
        &Shelf::Replaced.name(name),
        &mut bytes.as_slice(),
        bytes.len() as u64,
    )
}

/// A record whose blobs have gone serves nobody.
fn has_outputs(remote: &Remote, record: &Record) -> Result<bool> {
    for output in &record.outputs {
        if remote.size(&Shelf::Blobs.name(output.hash))? != Some(output.size) {
            return Ok(false);
        }
    }
    Ok(true)
}
