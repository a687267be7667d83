//! `respline init`.

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::{Global, print, say};
use crate::disk::write_whole;
use crate::problem::Problem;
use crate::store::Lock;

/// The names and contents of some files in a folder of examples/.
macro_rules! example_files {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("../../examples/", $folder, "/", $name)))),*]
    };
}

/// The root file comes first in each, and in the paper its lock comes next.
const STARTER: &[(&str, &[u8])] = example_files!("starter": "pipeline.yaml");
const ML: &[(&str, &[u8])] = example_files!(
    "ml":
    "pipeline.yaml",
    "paper.tex",
    "config.toml",
    "pyproject.toml",
    "uv.lock",
    ".python-version",
    "data/spring.csv",
    "data/valve.csv",
    "src/tinynet/__init__.py",
    "src/tinynet/__main__.py",
    "src/tinynet/curve.py",
    "src/tinynet/model.py"
);
const PAPER: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/paper.rs"));

#[derive(Args)]
pub struct Init {
    /// Write the whole paper's pipeline, and not a small starter
    #[arg(long)]
    paper: bool,
    /// Write a small project of another kind
    #[arg(
        long,
        value_enum,
        value_name = "NAME",
        conflicts_with = "paper",
        ignore_case = true
    )]
    example: Option<Example>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Example {
    /// A Python package in a locked environment, from a sweep to a PDF. It needs uv and pdflatex
    Ml,
}

impl Init {
    pub fn run(self, global: &Global) -> Result<u8> {
        let example = match self.example {
            Some(Example::Ml) => ML,
            None if self.paper => PAPER,
            None => STARTER,
        };
        let mut files: Vec<_> = example
            .iter()
            .map(|&(name, bytes)| (global.file.with_file_name(name), bytes))
            .collect();
        files[0].0 = global.file.clone();
        if self.paper {
            files[1].0 = Lock::path(&global.file);
        }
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
