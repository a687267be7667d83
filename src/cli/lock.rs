//! `respline lock`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::run::MachineShare;
use super::{Global, print, say};
use crate::audit::{Query, refuse_variant, write_lock};

#[derive(Args)]
pub struct Lock {
    /// First run what is missing and publish, as `run` does. This mends what a merge has left
    #[arg(long)]
    run: bool,
    #[command(flatten)]
    machine: MachineShare,
}

impl Lock {
    pub fn run(self, global: &Global) -> Result<u8> {
        let project = global.project()?;
        refuse_variant(&project, "`lock`")?;
        if self.run {
            self.machine.make(global, &Query::default())?;
        }
        let files = write_lock(&project)?.ledger().len();
        let path = crate::store::Lock::path(&global.file);
        if global.json {
            print::json(&json!({"path": path.to_string_lossy(), "files": files}))?;
        }
        say(&format!("locked {files} files in {}", path.display()));
        Ok(0)
    }
}
