//! Saving a run under way, so that it goes on to the same bytes.
//!
//! The file is a hash, and then the run's state as its `keep` methods list it. It is named after
//! the kernel, so that no other kernel reads it.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use borsh::{BorshDeserialize, BorshSerialize};
use fs_err as fs;
use respline_stage::Context;

/// The hash depends on this. Change it with the state's layout, and older files are set aside.
const LAYOUT: &str = "respline training state 2";

/// State on its way to or from a file. One list of fields serves both ways, so they cannot differ.
pub enum Tape<'a> {
    Writing(&'a mut Vec<u8>),
    Reading(&'a [u8]),
}

impl Tape<'_> {
    pub fn keep<T: BorshSerialize + BorshDeserialize>(&mut self, value: &mut T) -> Result<()> {
        match self {
            Self::Writing(bytes) => value.serialize(bytes)?,
            Self::Reading(bytes) => *value = T::deserialize(bytes)?,
        }
        Ok(())
    }
}

/// When a run is saved.
#[derive(Clone, Copy)]
pub struct Saving {
    pub every: Duration,
    /// A run that is stopped sooner has too little to lose.
    pub when_stopped_after: Duration,
}

impl Default for Saving {
    fn default() -> Self {
        Self {
            every: Duration::from_secs(60),
            when_stopped_after: Duration::from_secs(1),
        }
    }
}

pub struct Checkpoint {
    file: PathBuf,
    saving: Saving,
    last: Instant,
    /// How long saving took then.
    took: Duration,
}

impl Checkpoint {
    pub fn new(folder: &Path, kernel: &str, saving: Saving) -> Self {
        Self {
            file: folder.join(format!("{kernel}.state")),
            saving,
            last: Instant::now(),
            took: Duration::ZERO,
        }
    }

    /// Saving takes at most a twentieth of a run's time.
    pub fn is_due(&self, is_stopping: bool) -> bool {
        let wait = match is_stopping {
            true => self.saving.when_stopped_after,
            false => self.saving.every.max(20 * self.took),
        };
        self.last.elapsed() >= wait
    }

    /// A failure leaves the last file as it was, and is no reason to end the run.
    pub fn save(&mut self, keep: impl FnOnce(&mut Tape) -> Result<()>, context: &Context) {
        let began = Instant::now();
        if let Err(error) = self.write(keep) {
            context.warn(format!("could not save a checkpoint: {error:#}"));
        }
        self.took = began.elapsed();
        self.last = Instant::now();
    }

    fn write(&self, keep: impl FnOnce(&mut Tape) -> Result<()>) -> Result<()> {
        let mut state = Vec::new();
        keep(&mut Tape::Writing(&mut state))?;
        let draft = self.file.with_file_name("draft");
        let mut file = fs::File::create(&draft)?;
        file.write_all(&blake3::derive_key(LAYOUT, &state))?;
        file.write_all(&state)?;
        file.sync_all()?;
        Ok(fs::rename(draft, &self.file)?)
    }

    /// Reads the saved state into `keep`, if there is one that is whole.
    pub fn restore(
        &self,
        keep: impl FnOnce(&mut Tape) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let bytes = match fs::read(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            bytes => bytes?,
        };
        let parts = bytes.split_first_chunk();
        let whole = parts.filter(|(hash, state)| **hash == blake3::derive_key(LAYOUT, state));
        let Some((_, state)) = whole else {
            context.warn("its checkpoint is damaged, so it starts afresh");
            return Ok(());
        };
        let mut tape = Tape::Reading(state);
        keep(&mut tape)?;
        ensure!(
            matches!(tape, Tape::Reading([])),
            "its checkpoint is of another run"
        );
        Ok(())
    }
}
