//! `respline gc`.

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::json;

use super::{Global, print, say};
use crate::audit::{Garbage, garbage};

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
        let mut found = Vec::new();
        if store.exists() {
            found = garbage(plan, &store, self.forget_set)?;
        }
        let bytes = found.iter().map(|garbage| garbage.bytes).sum();
        if !self.dry_run {
            found.iter().try_for_each(Garbage::remove)?;
        }
        if global.json {
            let item =
                |one: &Garbage| json!({"path": one.path.to_string_lossy(), "bytes": one.bytes});
            let files = Vec::from_iter(found.iter().map(item));
            print::json(&json!({"removed": !self.dry_run, "bytes": bytes, "files": files}))?;
        } else if self.dry_run {
            let line = |one: &Garbage| format!("{:>10}  {}", one.bytes, one.path.display());
            print::lines(found.iter().map(line))?;
        }
        let verb = if self.dry_run {
            "would remove"
        } else {
            "removed"
        };
        say(&format!(
            "{verb} {} files, {}",
            found.len(),
            HumanBytes(bytes)
        ));
        Ok(0)
    }
}
