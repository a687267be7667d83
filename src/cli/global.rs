//! The options that every command takes, and the plan and the store that they lead to.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use super::terminal::{self, say};
use crate::key::Device;
use crate::load::kinds::open_gpu;
use crate::monitor::Monitor;
use crate::overrides::Overrides;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::store::{Remote, Store};
use crate::transport::Access;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The pipeline's root file
    #[arg(short, long, global = true, default_value = "pipeline.yaml")]
    pub file: PathBuf,
    /// The cache [default: cache/ beside the file]
    #[arg(long, global = true, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Use a profile's params, and publish under reports/variants/
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    #[arg(skip)]
    pub set: Vec<String>,
    /// Print data as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// `cuda` or `cuda:N` runs on a GPU the tasks that can use one. Their results have keys of
    /// their own
    #[arg(long, global = true, default_value = "cpu", value_parser = parse_device)]
    device: DeviceChoice,
    /// A shared cache to take results from, or to push to: a folder, s3://bucket/folder, an HTTP
    /// URL, or an archive
    #[arg(long, global = true, value_name = "URL")]
    pub remote: Option<String>,
    /// With no credentials for S3 in the environment, ask this cloud machine's metadata service
    #[arg(long, global = true)]
    instance_credentials: bool,
    #[arg(skip = terminal::monitor())]
    pub monitor: Monitor,
}

#[derive(Clone, Copy)]
struct DeviceChoice {
    class: Device,
    /// Without it, each task gets whichever GPU is free.
    number: Option<usize>,
}

fn parse_device(text: &str) -> Result<DeviceChoice, &'static str> {
    let (class, number) = match text.to_lowercase().as_str() {
        "cpu" => (Device::Cpu, None),
        "cuda" => (Device::Cuda, None),
        other => {
            let number = other.strip_prefix("cuda:");
            let number = number.and_then(|number| number.parse::<u16>().ok());
            let number = number.ok_or("expected `cpu`, `cuda` or `cuda:N`")?;
            (Device::Cuda, Some(number.into()))
        }
    };
    Ok(DeviceChoice { class, number })
}

impl Global {
    /// It is never dropped: the process ends sooner than a large plan could be freed.
    pub fn plan(&self) -> Result<&'static Plan> {
        let overrides = Overrides {
            profile: self.profile.clone(),
            set: self.set.clone(),
        };
        let mut plan = Plan::new(&self.file, &overrides)?;
        plan.device = self.device.class;
        for warning in &plan.warnings {
            say(&warning.as_warning());
        }
        Ok(Box::leak(Box::new(plan)))
    }

    pub fn only_gpu(&self) -> Option<usize> {
        self.device.number
    }

    pub fn check_device(&self) -> Result<(), Problem> {
        if self.device.class == Device::Cpu {
            return Ok(());
        }
        let opened = open_gpu(self.device.number.unwrap_or(0));
        opened.map_err(|error| Problem::new(format!("`--device`: {error:#}")))
    }

    pub fn open_remote(&self, to_write: bool) -> Result<Option<Remote>> {
        let access = Access {
            to_write,
            instance_credentials: self.instance_credentials,
        };
        let open = |name: &String| Remote::open(name, access, &self.monitor);
        self.remote.as_ref().map(open).transpose()
    }

    /// The cache, backed by the remote if there is one.
    pub fn store(&self) -> Result<Arc<Store>> {
        let store = self.local_store()?;
        Ok(Arc::new(match self.open_remote(false)? {
            Some(remote) => store.with_remote(remote)?,
            None => store,
        }))
    }

    pub fn local_store(&self) -> Result<Store> {
        let beside_file = self.file.with_file_name("cache");
        Store::open(
            self.cache.as_ref().unwrap_or(&beside_file),
            self.monitor.clone(),
        )
    }
}
