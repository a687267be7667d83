//! A *family* is the results of one command that differ at most in the files that they had. It is
//! where to look for a result that an edit has not touched.

use std::io::Write;

use anyhow::Result;
use fs_err as fs;
use indexmap::IndexSet;

use super::{Record, ResultId, Shelf, Store};
use crate::disk::{read_if_present, unless_missing};
use crate::hash::Hash;

/// Older results are not tried, so that a miss stays quick.
const MOST_TRIED: usize = 32;

impl Store {
    /// Without this note a result is only computed again, so a failure is not reported.
    pub(super) fn add_to_family(&self, record: &Record) {
        if record.watched.is_none() {
            return;
        }
        let path = self.path(Shelf::Families, record.ingredients.family());
        let line = serde_json::json!(ResultId::of(record)).to_string() + "\n";
        let open = || fs::OpenOptions::new().create(true).append(true).open(&path);
        let file =
            open().or_else(|_| fs::create_dir_all(path.with_file_name("")).and_then(|()| open()));
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .ok();
    }

    /// The latest first. Some may have left the cache.
    pub fn family(&self, family: Hash) -> Result<Vec<ResultId>> {
        let bytes = read_if_present(&self.path(Shelf::Families, family))?.unwrap_or_default();
        let lines = bytes.rsplit(|&byte| byte == b'\n');
        let members = IndexSet::<ResultId>::from_iter(lines.flat_map(serde_json::from_slice));
        Ok(members.into_iter().take(MOST_TRIED).collect())
    }

    /// A run keeps to a result that it has made, though what the command read may have changed since.
    pub fn note_just_made(&self, key: Hash) {
        self.just_made
            .lock()
            .expect("inserting cannot panic")
            .insert(key);
    }

    pub fn is_just_made(&self, key: Hash) -> bool {
        self.just_made
            .lock()
            .expect("inserting cannot panic")
            .contains(&key)
    }

    /// Makes `record` the result of its key. One that it replaces stays in its family.
    pub fn supersede(&self, shelf: Shelf, record: &Record) -> Result<()> {
        self.keep_replaced(record)?;
        self.put_record(shelf, record)?;
        if shelf == Shelf::Borrowed {
            unless_missing(fs::remove_file(self.path(Shelf::Records, record.key)))?;
        }
        if record.sources.is_some() {
            self.add_to_family(record);
        }
        Ok(())
    }
}
