//! A shell in which a person can try a command's task by hand. Nothing that it does is kept.

use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::Result;
use respline_stage::Workplace;

use super::workplace::Provider;
use super::{Action, Machine};
use crate::disk::copy_tree;
use crate::load::kinds::Command;

impl Machine {
    /// `greet` is told, just before the shell starts, whether its folder is as an earlier try left it.
    pub fn enter(&self, action: &Arc<Action>, greet: impl FnOnce(bool)) -> Result<ExitStatus> {
        let store = &self.store;
        let lease = self.gpus.lease(action.resources.gpus);
        let provider = Arc::new(Provider::new(
            self,
            action,
            &lease,
            Arc::default(),
            None,
            None,
        )?);
        let context = self.context(action, &provider, &lease)?;
        let restore = |work: &Path, out: &Path| {
            // It gets a copy, so that no experiment reaches the task's result.
            if let Some(copy) = provider
                .checkpoint()?
                .filter(|_| store.has_checkpoint(action.key))
            {
                copy_tree(&store.checkpoint(action.key), &copy)?;
            }
            greet(store.restore_folders(action.owner.task, action.key, work, out)?);
            Ok(())
        };
        let command: Command = serde_json::from_str(&action.parameters)?;
        let status = command.enter(&provider.inputs(), &context, restore)?;
        provider.recall_loans()?;
        Ok(status)
    }
}
