//! The options that every command takes, and the plan and the store that they lead to.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use clap::Args;

use super::terminal;
use crate::audit::Project;
use crate::disk::ScratchFolder;
use crate::execute::Gpus;
use crate::key::Device;
use crate::monitor::Monitor;
use crate::overrides::Overrides;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::results::current_plan;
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
    #[arg(skip)]
    store: OnceLock<Arc<Store>>,
    #[arg(skip)]
    plan: OnceLock<&'static Plan>,
    #[arg(skip)]
    scratch: OnceLock<ScratchFolder>,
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
    pub fn overrides(&self) -> Overrides {
        Overrides {
            profile: self.profile.clone(),
            set: self.set.clone(),
        }
    }

    pub fn plan(&self) -> Result<&'static Plan> {
        if let Some(plan) = self.plan.get() {
            return Ok(plan);
        }
        let plan = current_plan(&self.file, &self.overrides(), self.device.class, || {
            self.store()
        })?;
        Ok(self.plan.get_or_init(|| plan))
    }

    pub fn project(&self) -> Result<Project> {
        Ok(self.project_with(self.store()?))
    }

    pub fn project_with(&self, store: Arc<Store>) -> Project {
        Project::new(&self.file, self.overrides(), self.device.class, store)
    }

    pub fn only_gpu(&self) -> Option<usize> {
        self.device.number
    }

    pub fn check_device(&self) -> Result<(), Problem> {
        if self.device.class == Device::Cpu {
            return Ok(());
        }
        let opened = Gpus::new(self.device.number).check();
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
        if let Some(store) = self.store.get() {
            return Ok(store.clone());
        }
        let mut store = self.local_store()?;
        if let Some(remote) = self.open_remote(false)? {
            store = store.with_remote(remote)?;
        }
        Ok(self.store.get_or_init(|| Arc::new(store)).clone())
    }

    /// For a command that only reads. Where there is no project, as beside an archive, it leaves no
    /// cache behind.
    pub fn project_to_read(&self) -> Result<Project> {
        let has_place = self.cache.is_some() || self.file.exists() || self.cache_folder().exists();
        if self.remote.is_some() && !has_place {
            self.scratch
                .set(ScratchFolder::within(&std::env::temp_dir())?)
                .ok();
        }
        self.project()
    }

    pub fn local_store(&self) -> Result<Store> {
        Store::open(&self.cache_folder(), self.monitor.clone())
    }

    fn cache_folder(&self) -> PathBuf {
        match (&self.cache, self.scratch.get()) {
            (Some(folder), _) => folder.clone(),
            (None, Some(scratch)) => scratch.path().join("cache"),
            (None, None) => self.file.with_file_name("cache"),
        }
    }
}
