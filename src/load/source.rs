//! A text that the user wrote, and the files that it names.

use std::collections::HashMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::store::Hash;

const MAX_SNAPSHOT_BYTES: u64 = 256 << 20;

/// A pipeline file, or the value of an option.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// Where the paths in it start.
    pub folder: PathBuf,
    snapshots: Mutex<HashMap<String, Snapshot>>,
}

/// A file as it was when first read. Tasks see only this, so an edit during a run cannot reach their results.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub hash: Hash,
    pub bytes: Arc<[u8]>,
    pub executable: bool,
}

impl Source {
    pub fn new(name: String, text: &str, folder: PathBuf) -> Self {
        Self {
            name,
            text: text.strip_prefix('\u{feff}').unwrap_or(text).to_owned(),
            folder,
            snapshots: Mutex::default(),
        }
    }

    /// Reads the file that this text calls `path`, once.
    pub fn snapshot(&self, path: &str) -> Result<Snapshot, String> {
        let mut snapshots = self.snapshots.lock().expect("reading a file cannot panic");
        if !snapshots.contains_key(path) {
            let file = self.folder.join(path);
            let metadata = file.metadata().ok();
            if metadata
                .as_ref()
                .is_some_and(|metadata| !metadata.is_file())
            {
                return Err(format!("`{}` is not an ordinary file", file.display()));
            }
            let bytes = read_at_most(&file, MAX_SNAPSHOT_BYTES)?;
            let executable =
                metadata.is_some_and(|metadata| metadata.permissions().mode() & 0o100 != 0);
            snapshots.insert(
                path.to_owned(),
                Snapshot {
                    hash: Hash::of(&bytes),
                    bytes: bytes.into(),
                    executable,
                },
            );
        }
        Ok(snapshots[path].clone())
    }

    pub fn taken(&self, path: &str) -> Option<Snapshot> {
        self.snapshots
            .lock()
            .expect("reading a file cannot panic")
            .get(path)
            .cloned()
    }
}

pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("cannot read `{}`: {error}", path.display());
    let (file, mut bytes) = (std::fs::File::open(path).map_err(unreadable)?, Vec::new());
    // The stated size refuses a huge file at once, and `take` refuses an endless one.
    if file.metadata().map_err(unreadable)?.len() > limit
        || file
            .take(limit + 1)
            .read_to_end(&mut bytes)
            .map_err(unreadable)? as u64
            > limit
    {
        return Err(format!(
            "`{}` is larger than the limit of {} MiB",
            path.display(),
            limit >> 20
        ));
    }
    Ok(bytes)
}
