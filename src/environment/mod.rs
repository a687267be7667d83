//! A command's packages: their exact versions for its key, and their installation by uv, pixi or
//! micromamba. A key needs no installation, so a reader of cached results needs none either.

mod conda;
mod install;
mod pins;
mod pixi;
mod requirements;
mod resolved;
mod tool;
mod uv;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use respline_stage::Packages;
use serde::{Deserialize, Serialize};

pub use self::install::folder_for;
use self::pins::Pins;
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::{EnvironmentFile, EnvironmentFormat};
use crate::store::Store;

#[derive(Clone, Serialize, Deserialize)]
pub struct Environment {
    file: EnvironmentFile,
    /// The hash of its pins.
    id: Hash,
    /// The project's own packages, from the command's working folder.
    local: Vec<PathBuf>,
    /// A failure is kept too, so that it is not repeated for each task.
    #[serde(skip)]
    installed: Arc<OnceLock<Result<Packages, String>>>,
}

/// Whether a file that leaves versions open may be resolved, which writes a file beside it.
#[derive(Clone, Copy, PartialEq)]
pub enum Resolving {
    Allowed,
    Forbidden,
}

impl Environment {
    /// Also returns what it adds to a key.
    pub fn read(
        file: &EnvironmentFile,
        resolving: Resolving,
        store: &Store,
    ) -> Result<(Self, Ingredients)> {
        let pins = read_pins(file, resolving, store)
            .with_context(|| format!("its environment, `{}`", file.name.display()))?;
        let ingredients = pins.ingredients();
        let environment = Self {
            file: file.clone(),
            id: ingredients.key(),
            local: pins.local.into_values().collect(),
            installed: Arc::default(),
        };
        Ok((environment, ingredients))
    }
}

fn read_pins(file: &EnvironmentFile, resolving: Resolving, store: &Store) -> Result<Pins> {
    match file.format {
        EnvironmentFormat::Requirements => requirements::read(file, resolving, store),
        EnvironmentFormat::UvLock => uv::read(file, store),
        EnvironmentFormat::PixiLock => pixi::read(file),
        EnvironmentFormat::Conda => conda::read(file, resolving, store),
    }
}
