//! The check that another machine has the tools that a key states.

use anyhow::{Result, ensure};
use fs_err as fs;

use super::{Action, Machine};
use crate::load::kinds::Command;
use crate::results::{Asker, read_listing};
use crate::store::{Output, Shelf};

impl Machine {
    /// An executor calls it where the action runs, unless that is where it was made.
    pub fn check_tools(&self, action: &Action) -> Result<()> {
        let store = &self.store;
        let packages = action
            .environment
            .as_ref()
            .map(|packages| packages.require(store));
        let packages = packages.transpose()?;
        if action.ingredients.versions().next().is_none() {
            return Ok(());
        }
        let sources = match &action.sources {
            Some(listing) => read_listing(store, listing)?,
            None => Vec::new(),
        };
        // A blob is not executable, so a program needs a copy.
        let programs = tempfile::tempdir_in(self.scratch.path())?;
        let locate = |file: Output| {
            let mut path = store.path(Shelf::Blobs, file.hash);
            if file.executable {
                path = programs.path().join(file.hash.to_string());
                store.copy_out(&file, fs::File::create(&path)?.file_mut())?;
            }
            Ok((file.name, path))
        };
        let mut command: Command = serde_json::from_str(&action.parameters)?;
        command.variables.clear();
        let asker = Asker {
            command,
            files: sources.into_iter().map(locate).collect::<Result<_>>()?,
            packages,
            monitor: &store.monitor,
        };
        for (script, expected) in action.ingredients.versions() {
            let printed = asker.ask(script)?;
            ensure!(
                printed == expected,
                "`{script}` prints `{printed}` on the node, but `{expected}` where respline was \
                 started"
            );
        }
        Ok(())
    }
}
