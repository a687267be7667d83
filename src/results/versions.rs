//! What a command's `versions` print, when they see what the command will see.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use fs_err as fs;
use respline_stage::{Context, Packages, Setting, Snapshots, Stream, Workplace};

use crate::disk::ScratchFolder;
use crate::load::kinds::Command;
use crate::monitor::Monitor;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_PRINTED_BYTES: usize = 1 << 20;
/// They are asked on each run, so of very many files they see only those nearest the top.
const MOST_FILES: usize = 10_000;

pub struct Asker<'a> {
    /// Without variables, since one answer serves all the stage's tasks.
    pub command: Command,
    /// Each file's path for the command, and where it is.
    pub files: Vec<(String, PathBuf)>,
    pub packages: Option<Packages>,
    pub monitor: &'a Monitor,
}

/// A scratch folder with links to the command's files.
struct Linked {
    scratch: ScratchFolder,
    files: Vec<(String, PathBuf)>,
    setting: Setting,
    /// The folder around the working one, whose name is random.
    root: Mutex<PathBuf>,
    printed: Mutex<[Vec<u8>; 2]>,
}

impl Asker<'_> {
    pub fn ask(&self, script: &str) -> Result<String> {
        self.run(script)
            .with_context(|| format!("`{script}`, in its `versions`"))
    }

    fn run(&self, script: &str) -> Result<String> {
        let mut files = self.files.clone();
        files.sort_by_key(|(name, _)| name.matches('/').count());
        files.truncate(MOST_FILES);
        let linked = Arc::new(Linked {
            scratch: ScratchFolder::within(&std::env::temp_dir())?,
            files,
            setting: Setting {
                packages: self.packages.clone(),
                ..Setting::default()
            },
            root: Mutex::default(),
            printed: Mutex::default(),
        });
        let deadline = Some(Instant::now() + TIME_LIMIT);
        let context = Context::new(Snapshots::new(), self.monitor.interrupt.clone(), deadline);
        self.command.ask(script, &context.at(linked.clone()))?;
        Ok(linked.answer())
    }
}

impl Linked {
    fn answer(&self) -> String {
        let printed = self.printed.lock().expect("copying cannot panic").concat();
        let root = self.root.lock().expect("copying cannot panic");
        let text = String::from_utf8_lossy(&printed);
        text.trim_end()
            .replace(&*root.to_string_lossy(), "<scratch>")
    }
}

impl Workplace for Linked {
    fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    fn file_names(&self) -> Vec<&str> {
        Vec::from_iter(self.files.iter().map(|(name, _)| name.as_str()))
    }

    fn place_files(&self, folder: &Path) -> Result<()> {
        let is_root = |path: &&Path| path.parent() == Some(self.scratch.path());
        let root = folder.ancestors().find(is_root).unwrap_or(folder);
        *self.root.lock().expect("copying cannot panic") = root.to_owned();
        for (name, file) in &self.files {
            let link = folder.join(name);
            fs::create_dir_all(link.with_file_name(""))?;
            fs::os::unix::fs::symlink(std::path::absolute(file)?, link)?;
        }
        Ok(())
    }

    fn setting(&self) -> &Setting {
        &self.setting
    }

    fn print(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        let kept = &mut self.printed.lock().expect("copying cannot panic")[stream as usize];
        kept.extend(bytes);
        kept.drain(..kept.len().saturating_sub(MAX_PRINTED_BYTES));
        Ok(())
    }
}
