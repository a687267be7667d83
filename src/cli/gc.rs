//! `respline gc`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::json;

use super::{Global, print, say};
use crate::audit::{Garbage, Policy, garbage};
use crate::disk::ScratchFolder;
use crate::load::parse_time;

#[derive(Args)]
pub struct Gc {
    /// List what would go, with sizes, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Also drop what only this project's runs with --set use
    #[arg(long)]
    forget_set: bool,
    /// Keep the latest N runs of each project and profile whole, for `history` and `--at`
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    keep_runs: usize,
    /// Keep whole the runs of this last stretch of time, such as 30d or 12w
    #[arg(long, value_name = "TIME", value_parser = parse_age)]
    keep_for: Option<Duration>,
}

impl Gc {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        store.monopolise()?;
        let mut found = Vec::new();
        if store.exists() {
            let policy = Policy {
                forget_set: self.forget_set,
                runs: self.keep_runs,
                age: self.keep_for,
            };
            found = garbage(plan, &store, &policy)?;
        }
        let bytes = found.iter().map(|garbage| garbage.bytes).sum();
        if !self.dry_run {
            found.iter().try_for_each(Garbage::remove)?;
            ScratchFolder::sweep(&std::env::temp_dir());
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
        let is_checkpoint = |one: &&Garbage| {
            one.bytes > 0 && one.path.extension().is_some_and(|it| it == "checkpoint")
        };
        for one in found.iter().filter(is_checkpoint) {
            say(&format!(
                "the checkpoint `{}` is of no more use",
                one.path.display()
            ));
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

/// `30` could be meant as days and `3m` as months, and a slip here would remove a history.
fn parse_age(text: &str) -> Result<Duration, String> {
    match parse_time(text) {
        Ok(age) if text.to_lowercase().ends_with(['h', 'd', 'w']) => Ok(age),
        _ => Err("expected hours, days or weeks, such as `12h`, `30d` or `8w`".to_owned()),
    }
}
