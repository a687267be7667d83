//! What differs from one cluster to the next. None of it is in any key.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use respline_stage::{Count, Many};
use serde::Deserialize;

use super::batch::Needs;
use super::flags::{Flags, GpuRequest};
use crate::load::read_yaml;

#[derive(Args)]
#[command(next_help_heading = "Slurm options")]
#[group(id = "slurm-options")]
pub struct SiteOptions {
    /// A YAML file with `partition`, `account`, `flags`, `retries` and `max_jobs` [default:
    /// slurm.yaml beside the pipeline, if there is one]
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
    /// How often to submit a task again after its job was cancelled, killed or out of time
    /// [default: 2]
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
    /// Without the request for GPUs.
    flags: Flags,
    gpus: GpuRequest,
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
        let mut flags = Flags::from_environment();
        flags
            .0
            .extend(file.flags.0.into_iter().chain(named).chain(self.flags));
        Ok(Site {
            gpus: flags.take_gpu_request()?,
            flags,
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

impl Site {
    /// The cluster that the flags choose, or several with commas between.
    pub fn cluster(&self) -> Option<String> {
        let chosen = ["--clusters", "--cluster", "-M"]
            .iter()
            .find_map(|name| self.flags.value_of(name));
        chosen.or_else(|| std::env::var("SBATCH_CLUSTERS").ok())
    }

    /// The site's flags, and then those for jobs of up to this many tasks.
    pub fn flags_for(&self, needs: Needs, tasks: usize) -> Vec<String> {
        let mut given = self.flags.clone();
        if needs.gpus == 0 {
            given.drop_those_about_gpus();
        }
        let mut flags = given.0.clone();
        flags.push(cores_flag(&given, needs));
        flags.extend(needs.bytes.map(|bytes| memory_flag(&given, bytes, needs)));
        if let Some(time) = needs.time {
            // The worker holds each task to its own limit, and needs a minute for itself.
            let each = time + needs.grace.unwrap_or_default();
            let mut minutes = (each.as_secs_f64() * tasks as f64 / 60.0).ceil() + 1.0;
            if needs.grace.is_some() {
                // Slurm may send the signal below a minute early.
                minutes += 1.0;
            }
            flags.push(format!("--time={minutes}"));
        }
        if let Some(grace) = needs.grace {
            // It goes to the worker alone, this long before the job's time is up.
            let seconds = grace.as_secs_f64().ceil().min(u16::MAX.into());
            flags.push(format!("--signal=B:TERM@{seconds}"));
        }
        if needs.gpus > 0 {
            flags.push(self.gpus.flag(needs.gpus));
        }
        flags
    }
}

/// sbatch refuses two ways to ask for one thing, so ours takes the form of the site's.
fn cores_flag(given: &Flags, needs: Needs) -> String {
    let per_gpu = given.value_of("--cpus-per-gpu");
    match per_gpu.and_then(|count| count.parse::<usize>().ok()) {
        Some(count) => {
            let needed = needs.threads.div_ceil(needs.gpus);
            format!("--cpus-per-gpu={}", needed.max(count))
        }
        None => format!("--cpus-per-task={}", needs.threads),
    }
}

fn memory_flag(given: &Flags, bytes: u64, needs: Needs) -> String {
    let shares = [
        ("--mem-per-cpu", needs.threads),
        ("--mem-per-gpu", needs.gpus),
    ];
    let used = shares
        .into_iter()
        .find(|(flag, _)| given.value_of(flag).is_some());
    let (flag, count) = used.unwrap_or(("--mem", 1));
    format!("{flag}={}M", bytes.div_ceil(1 << 20).div_ceil(count as u64))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const NEEDS: Needs = Needs {
        threads: 4,
        bytes: Some(3 << 30),
        time: Some(Duration::from_secs(900)),
        gpus: 1,
        grace: None,
    };

    fn site(flags: &str) -> Site {
        let mut flags = Flags(flags.split_whitespace().map(str::to_owned).collect());
        Site {
            gpus: flags.take_gpu_request().unwrap(),
            flags,
            retries: 0,
            max_jobs: 1,
        }
    }

    #[test]
    fn needs_become_flags() {
        let expected = "--cpus-per-task=4 --mem=3072M --time=31 --gpus=1";
        assert_eq!(site("").flags_for(NEEDS, 2).join(" "), expected);
    }

    #[test]
    fn grace_asks_for_a_signal_and_for_the_time_to_heed_it() {
        let needs = Needs {
            grace: Some(Duration::from_secs(120)),
            ..NEEDS
        };
        let flags = site("").flags_for(needs, 1).join(" ");
        assert!(flags.contains("--time=19 --signal=B:TERM@120"), "{flags}");
    }

    #[test]
    fn memory_and_cores_are_asked_for_in_the_sites_own_form() {
        let flags = |site_flags| site(site_flags).flags_for(NEEDS, 1).join(" ");
        assert!(flags("--mem-per-cpu 2G").contains("--mem-per-cpu=768M"));
        assert!(!flags("--mem-per-cpu=2G").contains("--mem="));
        assert!(flags("--mem-per-gpu=9G").contains("--mem-per-gpu=3072M"));
        assert!(!flags("--cpus-per-gpu=2").contains("--cpus-per-task"));
    }

    #[test]
    fn a_gpus_type_is_kept_and_only_gpu_jobs_ask_for_one() {
        let two_gpus = Needs {
            gpus: 2,
            ..Needs::PLAIN
        };
        for (given, with_gpus, without) in [
            ("--gres=gpu:a100:1", "--gres=gpu:a100:2", ""),
            ("--gres gpu:2080ti", "--gres=gpu:2080ti:2", ""),
            ("--gres=gpu", "--gres=gpu:2", ""),
            ("--gres=gres/gpu:4", "--gres=gpu:2", ""),
            (
                "--gres=gpu:t4:1 --gres=gpu:1g.5gb:1",
                "--gres=gpu:1g.5gb:2",
                "",
            ),
            (
                "--gres=gpu:t4:1,disk:9",
                "--gres=disk:9,gpu:t4:2",
                "--gres=disk:9",
            ),
            ("--gres=gpumem:9", "--gpus=2", "--gres=gpumem:9"),
            ("--gpus=a100:1 --qos=x", "--gpus=a100:2", "--qos=x"),
            ("-G a100:1", "--gpus=a100:2", ""),
            ("-G4 --gpu-bind closest --mem-per-gpu=1G", "--gpus=2", ""),
            ("--gpus-per-node=v100:4", "--gpus-per-node=v100:2", ""),
            (
                "--gpus-per-task 1 --cpus-per-gpu=8",
                "--gpus-per-task=2",
                "",
            ),
        ] {
            let site = site(given);
            let mut flags = site.flags_for(two_gpus, 1);
            assert_eq!(flags.pop().unwrap(), with_gpus);
            let asks = |flag: &String| flag.contains("gpu:") || flag.starts_with("--gpus");
            assert!(!flags.iter().any(asks), "{flags:?}");
            let flags = site.flags_for(Needs::PLAIN, 1).join(" ");
            assert_eq!(flags, format!("{without} --cpus-per-task=1").trim());
        }
    }

    #[test]
    fn a_cluster_is_found_however_it_is_written() {
        for flags in [
            "--clusters=x",
            "--clusters x",
            "-M x",
            "-Mx",
            "-M y --qos=a -M x",
        ] {
            assert_eq!(site(flags).cluster().as_deref(), Some("x"), "{flags}");
        }
    }
}
