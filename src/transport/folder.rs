//! A folder on a mounted file system.

use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;

use super::Transport;
use crate::disk::{Draft, pump, unless_missing};

pub struct Folder(pub PathBuf);

impl Transport for Folder {
    fn get(&self, name: &str, sink: &mut dyn Write) -> Result<bool> {
        let Some(size) = self.size(name)? else {
            return Ok(false);
        };
        pump(fs::File::open(self.0.join(name))?, size, sink)?;
        Ok(true)
    }

    fn size(&self, name: &str) -> Result<Option<u64>> {
        let found = unless_missing(fs::metadata(self.0.join(name)))?;
        Ok(found.filter(|file| file.is_file()).map(|file| file.len()))
    }

    fn put(&self, name: &str, content: &mut dyn Read, size: u64) -> Result<()> {
        let mut draft = Draft::new(&self.0.join(name))?;
        pump(content, size, draft.file())?;
        draft.replace()?;
        Ok(())
    }

    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        let mut draft = Draft::new(&self.0.join(name))?;
        draft.file().write_all(bytes)?;
        match draft.create() {
            Ok(_) => {}
            Err((error, _)) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            // Some file systems can only replace.
            Err((_, draft)) => drop(draft.replace()?),
        }
        Ok(true)
    }

    fn is_empty(&self) -> bool {
        let entries = self.0.read_dir();
        entries.is_ok_and(|mut entries| entries.next().is_none())
    }
}
