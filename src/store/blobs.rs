//! Files named by their hash. They stream in and out, and are checked whenever they are read.

use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

use super::{CANNOT_WRITE, Output, Shelf, Store, TEMPORARY, install};
use crate::disk::{Hashing, Stamp, pump, set_executable, unless_missing};
use crate::hash::Hash;
use crate::monitor::{Meter, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blob {
    pub hash: Hash,
    pub size: u64,
}

impl Blob {
    pub fn of(bytes: &[u8]) -> Self {
        Self {
            hash: Hash::of(bytes),
            size: bytes.len() as u64,
        }
    }

    /// What has passed through `stream`.
    pub(super) fn seen_by<T>(stream: &Hashing<T>) -> Self {
        Self {
            hash: stream.hash(),
            size: stream.count(),
        }
    }
}

/// A blob that is missing or fails its hash. It counts as absent from now on.
#[derive(Debug)]
pub struct Damaged(pub Hash);

impl fmt::Display for Damaged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "blob {} of the cache is damaged or missing; `respline run` computes it again, or \
             `--remote` may fetch it",
            self.0
        )
    }
}

impl std::error::Error for Damaged {}

impl Store {
    /// Whether a file of the right size is in the blob's place.
    pub fn has_blob(&self, blob: Blob) -> bool {
        let size = self.size_of(blob.hash);
        if size.is_some_and(|size| size != blob.size) {
            self.forget_memos();
        }
        size == Some(blob.size)
    }

    /// The size of the file in the place of the blob `hash`.
    pub fn size_of(&self, hash: Hash) -> Option<u64> {
        Some(self.path(Shelf::Blobs, hash).metadata().ok()?.len())
    }

    pub fn put_bytes(&self, bytes: &[u8]) -> Result<Blob> {
        let blob = Blob::of(bytes);
        // Many tasks share an output, and ext4 writes a file to disk as it replaces another.
        if !(self.has_blob(blob) && self.is_intact(blob.hash)) {
            self.write(&self.path(Shelf::Blobs, blob.hash), bytes)?;
        }
        Ok(blob)
    }

    /// Stores a copy of the file at `path`. Messages call it `name`.
    pub fn put_copy(&self, path: &Path, name: &str) -> Result<Blob> {
        let content = fs::File::open(path)?;
        let size = content.metadata()?.len();
        let meter = self.meter("storing", name, size);
        let mut content = Hashing::new(meter.wrap(content));
        let mut copy = self.temporary_file()?;
        pump(&mut content, size, CacheWriter(copy.as_file_mut()))?;
        self.install_blob(copy.into_temp_path(), Blob::seen_by(&content))
    }

    /// Stores `content`, if that is `blob`.
    pub fn put_if_same(&self, blob: Blob, content: &mut dyn Read) -> Result<bool> {
        self.prepare()?;
        self.receive(blob, |sink| Ok(pump(content, blob.size, sink)?))
    }

    /// Takes over the file at `path`, which nobody needs there any more, and copies it only if
    /// it cannot be moved. No folder on the way to it may be a symbolic link.
    pub fn adopt(&self, path: &Path, name: &str) -> Result<Blob> {
        let found = fs::symlink_metadata(path)?;
        let usual = self.usual_file()?;
        // Whoever holds another link could still write to it.
        if !found.is_file() || found.nlink() > 1 || found.uid() != usual.uid() {
            return self.put_copy(path, name);
        }
        let moved = tempfile::Builder::new()
            .prefix(TEMPORARY)
            .make_in(self.temporary_folder(), |place| {
                std::fs::rename(path, place)
            });
        let Ok(place) = moved.map(NamedTempFile::into_temp_path) else {
            return self.put_copy(path, name);
        };
        make_like(&place, &found, usual).context(CANNOT_WRITE)?;
        let (blob, _) = self.hash_file(&place, name)?;
        self.install_blob(place, blob)
    }

    /// Fails if the file changes meanwhile. Also returns its metadata as it was hashed.
    pub fn hash_file(&self, path: &Path, name: &str) -> Result<(Blob, Metadata)> {
        let file = fs::File::open(path)?;
        let before = file.metadata()?;
        let meter = self.meter("hashing", name, before.len());
        // A file that grows faster than we read would never end.
        let mut content = Hashing::new(meter.wrap((&file).take(before.len())));
        pump(&mut content, before.len(), io::sink())?;
        ensure!(
            Stamp::of(&file.metadata()?) == Stamp::of(&before),
            "`{name}` changed while it was being hashed; run again when nothing writes to it"
        );
        Ok((Blob::seen_by(&content), before))
    }

    /// Gives `consume` a reader that fails at its end if the blob is damaged. If the remote has
    /// a good copy, `consume` is then called again. Otherwise the error is [`Damaged`].
    pub fn stream_blob<T>(
        &self,
        blob: Blob,
        work: String,
        mut consume: impl FnMut(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let meter = self.monitor.meter(work, Unit::Bytes, blob.size);
        if let Some(value) = self.stream_local(blob.hash, &meter, &mut consume)? {
            return Ok(value);
        }
        if self.download(blob)?
            && let Some(value) = self.stream_local(blob.hash, &meter, &mut consume)?
        {
            return Ok(value);
        }
        self.suspicious.store(true, Relaxed);
        Err(Damaged(blob.hash).into())
    }

    /// `None` if the blob is missing, or was damaged and is now set aside.
    fn stream_local<T>(
        &self,
        hash: Hash,
        meter: &Meter,
        consume: &mut impl FnMut(&mut dyn Read) -> Result<T>,
    ) -> Result<Option<T>> {
        let path = self.path(Shelf::Blobs, hash);
        let Some(file) = unless_missing(fs::File::open(&path))? else {
            return Ok(None);
        };
        let mut reader = Verifying {
            content: Hashing::new(meter.wrap(file)),
            expected: hash,
            is_damaged: false,
        };
        let consumed = consume(&mut reader);
        if !reader.is_damaged {
            return consumed.map(Some);
        }
        self.set_aside(&path, hash)
            .with_context(|| format!("blob {hash} of the cache is damaged"))?;
        Ok(None)
    }

    /// The whole blob, for a stage or a command that must decode it.
    pub fn read_blob(&self, blob: Blob) -> Result<Vec<u8>> {
        let work = format!("reading blob {}", blob.hash.short());
        self.stream_blob(blob, work, |content| {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(blob.size as usize)?;
            content.read_to_end(&mut bytes)?;
            Ok(bytes)
        })
    }

    /// For a look at a part of a blob. All of it is checked first.
    pub fn open_blob(&self, blob: Blob) -> Result<fs::File> {
        self.check_blob(blob)?;
        Ok(fs::File::open(self.path(Shelf::Blobs, blob.hash))?)
    }

    /// Fills the empty `file` with `output`, and makes it executable if that is.
    pub fn copy_out(&self, output: &Output, file: &mut File) -> Result<()> {
        let work = format!("copying `{}`", output.name);
        let mut is_empty = true;
        self.stream_blob(output.blob(), work, |content| {
            if !std::mem::take(&mut is_empty) {
                file.set_len(0)?;
                file.rewind()?;
            }
            Ok(pump(content, output.size, &mut *file)?)
        })?;
        if output.executable {
            set_executable(file, true)?;
        }
        Ok(())
    }

    /// Reads the blob to its end, and so fails if it is damaged.
    pub(super) fn read_through(&self, blob: Blob) -> Result<()> {
        let work = format!("checking blob {}", blob.hash.short());
        self.stream_blob(blob, work, |content| {
            Ok(pump(content, blob.size, io::sink())?)
        })
    }

    /// Whether the cache's own copy has the right hash. It changes nothing.
    pub fn is_intact(&self, hash: Hash) -> bool {
        let hashed = || -> io::Result<Hash> {
            let file = File::open(self.path(Shelf::Blobs, hash))?;
            let size = file.metadata()?.len();
            let meter = self.meter("checking", &hash.short(), size);
            let mut content = Hashing::new(meter.wrap(file));
            pump(&mut content, size, io::sink())?;
            Ok(content.hash())
        };
        hashed().is_ok_and(|found| found == hash)
    }

    /// Stores what `fill` writes, if that is the `expected` blob.
    pub(super) fn receive(
        &self,
        expected: Blob,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<bool> {
        let mut file = self.temporary_file()?;
        let meter = self.meter("downloading", &expected.hash.short(), expected.size);
        let mut sink = Hashing::new(meter.wrap(CacheWriter(file.as_file_mut())));
        fill(&mut sink)?;
        let is_expected = Blob::seen_by(&sink) == expected;
        if is_expected {
            self.install_blob(file.into_temp_path(), expected)?;
        }
        Ok(is_expected)
    }

    fn install_blob(&self, file: TempPath, blob: Blob) -> Result<Blob> {
        let path = self.path(Shelf::Blobs, blob.hash);
        self.unless_lent(blob, || install(file, &path))?;
        Ok(blob)
    }

    /// What a new file of the cache is like.
    fn usual_file(&self) -> Result<&Metadata> {
        if let Some(usual) = self.usual_file.get() {
            return Ok(usual);
        }
        let usual = self.temporary_file()?.as_file().metadata()?;
        Ok(self.usual_file.get_or_init(|| usual))
    }

    fn meter(&self, verb: &str, name: &str, size: u64) -> Meter<'_> {
        self.monitor
            .meter(format!("{verb} `{name}`"), Unit::Bytes, size)
    }
}

/// Gives an adopted file the mode and the group that a new file of the cache would have.
fn make_like(path: &Path, found: &Metadata, usual: &Metadata) -> io::Result<()> {
    if found.gid() != usual.gid() {
        // We may not belong to the folder's group. The file then keeps ours.
        std::os::unix::fs::chown(path, None, Some(usual.gid())).ok();
    }
    if found.permissions() != usual.permissions() {
        fs::set_permissions(path, usual.permissions())?;
    }
    Ok(())
}

/// Fails in place of ending, if what was read has the wrong hash.
struct Verifying<R> {
    content: Hashing<R>,
    expected: Hash,
    is_damaged: bool,
}

impl<R: Read> Read for Verifying<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        if count == 0 && !buffer.is_empty() && self.content.hash() != self.expected {
            self.is_damaged = true;
            return Err(io::Error::other(Damaged(self.expected)));
        }
        Ok(count)
    }
}

/// Says in its errors that the trouble is with the cache, and not with what is being copied.
struct CacheWriter<'a>(&'a mut File);

impl Write for CacheWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .write(bytes)
            .map_err(|error| io::Error::new(error.kind(), format!("{CANNOT_WRITE}: {error}")))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
