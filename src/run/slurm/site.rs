//! What differs from one cluster to the next. None of it is in any key.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use respline_stage::{Count, Many};
use serde::Deserialize;

use crate::load::read_yaml;

#[derive(Args)]
#[command(next_help_heading = "Slurm options")]
#[group(id = "slurm-options")]
pub struct SiteOptions {
    /// A YAML file with `partition`, `account`, `flags`, `retries` and `max_jobs` [default: slurm.yaml beside the pipeline, if there is one]
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// The partition to submit to
    #[arg(long, value_name = "NAME")]
    partition: Option<String>,
    /// The account to charge
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// One more argument for sbatch, such as --qos=long
    #[arg(long = "sbatch", value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// How often to submit a task again after its job was cancelled, killed or out of time [default: 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=100))]
    retries: Option<u64>,
    /// The most jobs to have in Slurm's queue at once [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=100_000))]
    max_jobs: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SiteFile {
    partition: Option<String>,
    account: Option<String>,
    flags: Many<String>,
    retries: Option<Count<0, 100>>,
    max_jobs: Option<Count<1, 100_000>>,
}

#[derive(Clone)]
pub struct Site {
    /// For sbatch, which lets a later one override an earlier.
    pub flags: Vec<String>,
    pub retries: u64,
    pub max_jobs: usize,
}

impl SiteOptions {
    pub fn any(&self) -> bool {
        let given = [
            self.site.is_some(),
            self.partition.is_some(),
            self.account.is_some(),
            !self.flags.is_empty(),
        ];
        given.contains(&true) || self.retries.or(self.max_jobs).is_some()
    }

    /// Options come before the file.
    pub fn resolve(self, pipeline: &Path) -> Result<Site> {
        let path = self
            .site
            .or_else(|| Some(pipeline.with_file_name("slurm.yaml")).filter(|path| path.exists()));
        let node = path
            .map(|path| read_yaml(&path))
            .transpose()?
            .filter(|node| !node.is_null());
        let file: SiteFile = node
            .map(|node| node.parse())
            .transpose()
            .map_err(|error| error.problem)?
            .unwrap_or_default();
        let named = [
            ("partition", self.partition.or(file.partition)),
            ("account", self.account.or(file.account)),
        ];
        let named = named
            .into_iter()
            .filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        Ok(Site {
            flags: file
                .flags
                .0
                .into_iter()
                .chain(named)
                .chain(self.flags)
                .collect(),
            retries: self
                .retries
                .or(file.retries.map(|count| count.0))
                .unwrap_or(2),
            max_jobs: self
                .max_jobs
                .or(file.max_jobs.map(|count| count.0))
                .unwrap_or(64) as usize,
        })
    }
}
