//! `respline init`.

use anyhow::Result;
use clap::Args;

use super::{Global, print, say};
use crate::disk::write_whole;
use crate::problem::Problem;

/// The root file comes first in each.
const STARTER: &[(&str, &[u8])] = &[(
    "pipeline.yaml",
    include_bytes!("../../examples/starter/pipeline.yaml"),
)];
const PAPER: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/paper.rs"));

#[derive(Args)]
pub struct Init {
    /// Write the whole paper's pipeline, and not a small starter
    #[arg(long)]
    paper: bool,
}

impl Init {
    pub fn run(self, global: &Global) -> Result<u8> {
        let sources = if self.paper { PAPER } else { STARTER };
        let mut files: Vec<_> = sources
            .iter()
            .map(|&(name, bytes)| (global.file.with_file_name(name), bytes))
            .collect();
        files[0].0 = global.file.clone();
        if let Some((path, _)) = files
            .iter()
            .find(|(path, _)| path.symlink_metadata().is_ok())
        {
            return Err(Problem::new(format!(
                "`{}` exists already, so nothing was written",
                path.display()
            ))
            .into());
        }
        let ignore = global.file.with_file_name(".gitignore");
        files.extend(
            ignore
                .symlink_metadata()
                .is_err()
                .then_some((ignore, &b"/cache/\n/reports/variants/\n"[..])),
        );
        files
            .iter()
            .try_for_each(|(path, bytes)| write_whole(path, bytes))?;
        say(&format!(
            "wrote {}; `respline run` makes its results",
            global.file.display()
        ));
        print::files(
            global.json,
            &Vec::from_iter(files.into_iter().map(|(path, _)| path)),
        )
    }
}
