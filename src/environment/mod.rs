//! A command's packages: their exact versions for its key, and their installation by uv, pixi or
//! micromamba. A key needs no installation, so a reader of cached results needs none either.

mod activation;
mod conda;
mod contents;
mod install;
mod passwords;
mod pins;
mod pixi;
mod requirement;
mod requirements;
mod resolved;
mod stamp;
mod text;
mod tool;
mod uv;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::install::State;
pub use self::install::folder_for;
use self::pins::Pins;
pub use self::resolved::path as resolved_path;
use crate::disk::path_from;
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::{EnvironmentFile, EnvironmentFormat, restate};
use crate::plan::Plan;
use crate::problem::Broken;
use crate::store::Store;

#[derive(Clone, Serialize, Deserialize)]
pub struct Environment {
    file: EnvironmentFile,
    hardware: Hardware,
    /// The hash of its pins.
    id: Hash,
    /// The project's own packages, from the command's working folder.
    local: Vec<PathBuf>,
    #[serde(skip)]
    state: Arc<Mutex<State>>,
}

/// Whether a file that leaves versions open may be resolved, which writes a file beside it.
#[derive(Clone, Copy, PartialEq)]
pub enum Resolving {
    Allowed,
    Forbidden,
}

/// What an environment's packages are built for, where there is a choice. The stages decide it, and
/// not the machine, which may be a cluster's login node.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Hardware {
    Cpu,
    Gpu,
}

impl Environment {
    /// Also returns what it adds to a key.
    pub fn read(
        file: &EnvironmentFile,
        plan: &Plan,
        resolving: Resolving,
        store: &Store,
    ) -> Result<(Self, Ingredients), Broken> {
        let hardware = Hardware::of(file, plan);
        let pins = Pins::read(file, hardware, resolving, store).map_err(|error| {
            let message = format!("its environment, `{}`: {error:#}", file.name.display());
            restate(&error, passwords::hide(&message))
        })?;
        let ingredients = pins.ingredients();
        let environment = Self {
            file: file.clone(),
            hardware,
            id: ingredients.key(),
            local: pins.local.into_values().collect(),
            state: Arc::default(),
        };
        Ok((environment, ingredients))
    }
}

/// The pipeline's files, its environments' and its configuration files, from the project's root.
pub fn defining_files(plan: &Plan) -> Vec<PathBuf> {
    let pipeline = &plan.pipeline;
    let commands = pipeline.stages.values().flat_map(|spec| &spec.command);
    let environments = commands.clone().flat_map(|command| &command.environment);
    let configs = commands.flat_map(|command| &command.configs);
    let own = pipeline.files.iter().map(|file| file.path.clone());
    let all = own.chain(environments.flat_map(files));
    let all = all.chain(configs.map(|config| config.entry.location()));
    let paths = all.map(|file| path_from(pipeline.root(), &file));
    Vec::from_iter(BTreeSet::from_iter(paths))
}

/// The project's files that say what is in an environment.
fn files(file: &EnvironmentFile) -> Vec<PathBuf> {
    let beside = ["pyproject.toml", "pixi.toml", ".python-version"];
    let beside = beside.map(|name| file.location.with_file_name(name));
    let all = [file.location.clone(), resolved_path(file)].into_iter();
    all.chain(beside).filter(|path| path.is_file()).collect()
}

/// Whether a text has an address with a password or a token in it.
pub fn holds_password(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| text.contains("://") && passwords::are_in(text))
}

impl Hardware {
    /// All the stages that name `file` share its packages, so one that has a GPU decides.
    fn of(file: &EnvironmentFile, plan: &Plan) -> Self {
        let specs = plan.stages.ids().map(|stage| plan.spec(stage));
        let with_gpu = specs.filter(|spec| spec.resources.gpus > 0);
        let mut files = with_gpu.filter_map(|spec| spec.command.as_ref()?.environment.as_ref());
        let real = |file: &EnvironmentFile| file.location.canonicalize().ok();
        match files.any(|other| real(other) == real(file)) {
            true => Self::Gpu,
            false => Self::Cpu,
        }
    }
}

impl Pins {
    fn read(
        file: &EnvironmentFile,
        hardware: Hardware,
        resolving: Resolving,
        store: &Store,
    ) -> Result<Self> {
        match file.format {
            EnvironmentFormat::Requirements => requirements::read(file, resolving, store),
            EnvironmentFormat::UvLock => uv::read(file, store),
            EnvironmentFormat::PixiLock => pixi::read(file, hardware, store),
            EnvironmentFormat::Conda => conda::read(file, hardware, resolving, store),
        }
    }
}
