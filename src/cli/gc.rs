//! `respline gc`.

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::json;

use super::{Global, print, say};
use crate::audit::garbage;

#[derive(Args)]
pub struct Gc {
    /// List what would go, with sizes, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Also drop what only this project's runs with --set use
    #[arg(long)]
    forget_set: bool,
}

impl Gc {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        store.monopolise()?;
        let paths = if store.root.join("lock").exists() {
            garbage(&plan, &store, self.forget_set)?
        } else {
            Vec::new()
        };
        let files: Vec<_> = paths
            .into_iter()
            .map(|path| Ok((fs_err::metadata(&path)?.len(), path)))
            .collect::<Result<_>>()?;
        let bytes = files.iter().map(|(size, _)| size).sum();
        if !self.dry_run {
            files
                .iter()
                .try_for_each(|(_, path)| fs_err::remove_file(path))?;
        }
        if global.json {
            let files: Vec<_> = files
                .iter()
                .map(|(size, path)| json!({"path": path.to_string_lossy(), "bytes": size}))
                .collect();
            print::json(&json!({"removed": !self.dry_run, "bytes": bytes, "files": files}))?;
        } else if self.dry_run {
            print::lines(
                files
                    .iter()
                    .map(|(size, path)| format!("{size:>10}  {}", path.display())),
            )?;
        }
        say(&format!(
            "{} {} files, {}",
            if self.dry_run {
                "would remove"
            } else {
                "removed"
            },
            files.len(),
            HumanBytes(bytes)
        ));
        Ok(0)
    }
}
