//! What a task printed: in files while it runs, and then in its record.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;
use fs_err as fs;
use respline_stage::Stream;
use serde::{Deserialize, Serialize};

use super::{Damaged, Output, Store};
use crate::disk::unless_missing;
use crate::hash::Hash;

/// A record holds this much of each stream itself.
const INLINE_BYTES: u64 = 64 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Log {
    stdout: String,
    stderr: String,
    /// The streams of which the text above is only the end, or not the very bytes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub whole: Vec<Output>,
    /// The end of `stderr` that is respline's own: warnings, and why the task failed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub remarks: String,
}

/// The warnings among a log's `remarks`.
pub(super) fn warnings_in(remarks: &str) -> Vec<String> {
    let lines = format!("\n{}", remarks.trim_end());
    let warnings = lines.split("\nwarning: ").skip(1);
    warnings.map(str::to_owned).collect()
}

impl Log {
    pub fn warnings(&self) -> Vec<String> {
        warnings_in(&self.remarks)
    }

    /// With `reason` in place of all that the task printed.
    pub fn withheld(&self, reason: &str) -> Self {
        Self {
            stdout: String::new(),
            stderr: format!("[the log is left out, as {reason}]\n{}", self.remarks),
            whole: Vec::new(),
            remarks: self.remarks.clone(),
        }
    }

    pub fn remark(&mut self, lines: &str) {
        self.stderr += lines;
        self.remarks += lines;
    }

    /// Why the task failed, if it did.
    pub fn error(&self) -> Option<&str> {
        let (_, error) = self.stderr.trim_end().rsplit_once("error: ")?;
        Some(error)
    }

    /// Fills in one stream from the file at `path`.
    pub(super) fn take(&mut self, stream: Stream, path: &Path, store: &Store) -> Result<()> {
        let mut file = fs::File::open(path)?;
        let skipped = file.metadata()?.len().saturating_sub(INLINE_BYTES);
        file.seek(SeekFrom::Start(skipped))?;
        let mut ending = Vec::new();
        file.take(INLINE_BYTES).read_to_end(&mut ending)?;
        let mut text = String::from_utf8_lossy(&ending).into_owned();
        if skipped > 0 {
            text.insert_str(0, &format!("[{skipped} earlier bytes are left out]\n"));
        }
        // After an interrupt no copy is made, and the ending has to do.
        if text.as_bytes() != ending && !store.monitor.is_interrupted() {
            let blob = store.put_copy(path, stream.name())?;
            self.whole
                .push(Output::new(stream.name().into(), blob, false));
        }
        match stream {
            Stream::Stdout => self.stdout = text,
            Stream::Stderr => self.stderr = text,
        }
        Ok(())
    }

    fn inline(&self, stream: Stream) -> &str {
        match stream {
            Stream::Stdout => &self.stdout,
            Stream::Stderr => {
                let own = self.stderr.strip_suffix(&self.remarks);
                own.unwrap_or(&self.stderr)
            }
        }
    }
}

impl Store {
    /// Copies what a task printed, less the first `skipped` bytes.
    pub fn copy_log(
        &self,
        log: &Log,
        stream: Stream,
        skipped: u64,
        sink: &mut dyn Write,
    ) -> Result<()> {
        let mut copy = |content: &mut dyn Read| {
            io::copy(&mut content.take(skipped), &mut io::sink())?;
            io::copy(content, sink)?;
            Ok(())
        };
        if let Some(whole) = log.whole.iter().find(|whole| whole.name == stream.name()) {
            // It is checked first, so that nothing is printed twice.
            match self.open_blob(whole.blob()) {
                Ok(mut file) => return copy(&mut file),
                Err(error) if error.is::<Damaged>() => {}
                Err(error) => return Err(error),
            }
        }
        copy(&mut log.inline(stream).as_bytes())
    }

    /// The file to which `key` prints. It is there while the task runs, and after a try that was
    /// killed or has left a checkpoint.
    pub fn open_live_log(&self, key: Hash, stream: Stream) -> Result<Option<fs::File>> {
        Ok(unless_missing(fs::File::open(self.live_log(key, stream)))?)
    }
}
