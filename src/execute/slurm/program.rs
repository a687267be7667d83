//! The respline that jobs run: a copy of this one, which may be reinstalled while they wait.

use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::disk::set_executable;

pub struct Program {
    /// Where it was when it started.
    pub installed: PathBuf,
    /// Open since then, so it is still this program whatever is at that path now.
    file: File,
    last_copy: Mutex<Option<PathBuf>>,
}

impl Program {
    pub fn running() -> Result<Self> {
        let installed = std::env::current_exe().context("cannot find respline's own file")?;
        Ok(Self {
            file: fs::File::open(&installed)?.into_file(),
            installed,
            last_copy: Mutex::new(None),
        })
    }

    /// Puts the program at `path`, as a link to the last copy if that still exists.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let mut last_copy = self.last_copy.lock().expect("copying does not panic");
        let linked = last_copy
            .as_ref()
            .map(|last| std::fs::hard_link(last, path));
        if !matches!(linked, Some(Ok(()))) {
            let mut copy = fs::File::create_new(path)?.into_file();
            (&self.file).rewind()?;
            std::io::copy(&mut &self.file, &mut copy).context("cannot write to the cache")?;
            set_executable(&copy, true)?;
        }
        *last_copy = Some(path.to_owned());
        Ok(())
    }
}
