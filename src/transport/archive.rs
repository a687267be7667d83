//! Zip files.

use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind, Read, Write};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result, bail};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::Transport;
use crate::disk::pump;

type Zip = ZipArchive<BufReader<File>>;

pub struct Archive {
    zip: Mutex<Zip>,
    /// What starts every name, if the archive was unpacked and its folder zipped again.
    prefix: String,
}

impl Archive {
    /// The folder that holds the outermost file called `landmark` counts as the archive's root.
    pub fn open(file: File, landmark: &str) -> Result<Self> {
        let zip = ZipArchive::new(BufReader::new(file))?;
        let names = zip.file_names().flatten();
        let prefixes = names.filter_map(|name| name.strip_suffix(landmark).map(str::to_owned));
        let folders = prefixes.filter(|prefix| prefix.is_empty() || prefix.ends_with('/'));
        Ok(Self {
            prefix: folders.min_by_key(String::len).unwrap_or_default(),
            zip: Mutex::new(zip),
        })
    }

    fn zip(&self) -> MutexGuard<'_, Zip> {
        self.zip.lock().expect("reading does not panic")
    }
}

impl Transport for Archive {
    fn get(&self, name: &str, sink: &mut dyn Write) -> Result<bool> {
        let mut zip = self.zip();
        let entry = match zip.by_name(&format!("{}{name}", self.prefix)) {
            Err(ZipError::FileNotFound | ZipError::InvalidArchive(_)) => return Ok(false),
            entry => entry.context("only plain or deflated entries can be read")?,
        };
        let size = entry.size();
        match pump(entry, size, sink) {
            // A damaged entry is as good as none, and spoils no other.
            Err(error) if is_damage(error.kind()) => Ok(false),
            copied => Ok(copied.map(|()| true)?),
        }
    }

    fn size(&self, name: &str) -> Result<Option<u64>> {
        let mut zip = self.zip();
        let entry = zip.by_name(&format!("{}{name}", self.prefix));
        Ok(entry.ok().map(|entry| entry.size()))
    }

    fn put(&self, _: &str, _: &mut dyn Read, _: u64) -> Result<()> {
        bail!("it is an archive, which only `export --archive` writes")
    }
}

fn is_damage(kind: ErrorKind) -> bool {
    use ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    matches!(kind, InvalidData | InvalidInput | UnexpectedEof)
}

pub struct ArchiveWriter<'a>(ZipWriter<BufWriter<&'a mut File>>);

impl<'a> ArchiveWriter<'a> {
    pub fn new(file: &'a mut File) -> Self {
        Self(ZipWriter::new(BufWriter::new(file)))
    }

    /// If `content` fails, the entry is left out and may be added again.
    pub fn add(
        &mut self,
        name: &str,
        content: &mut dyn Read,
        size: u64,
        executable: bool,
    ) -> Result<()> {
        // Most outputs are compressed already.
        let options = SimpleFileOptions::DEFAULT
            .compression_method(CompressionMethod::Stored)
            .unix_permissions(if executable { 0o755 } else { 0o644 })
            .large_file(size >= u32::MAX.into());
        self.0.start_file(name, options)?;
        if let Err(error) = pump(content, size, &mut self.0) {
            self.0.abort_file().ok();
            return Err(error.into());
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?.flush()?)
    }
}
