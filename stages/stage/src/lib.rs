//! The interface between respline's engine and its stages.
//!
//! A stage is a function from typed parameters and inputs to named outputs. It
//! knows nothing about caches, YAML or paths. Here an output is a file of bytes;
//! the crate `table` reads and writes those that are tables.

mod cell;
mod context;
mod files;
mod folders;
mod inputs;
mod memory;
mod outputs;
mod params;
mod suggest;
mod workplace;

pub use cell::Cell;
pub use context::{Context, Cores, Snapshot, Snapshots, Stopped};
pub use files::{Files, Seekable};
pub use folders::{file_name, folder_name, list_files, remove_empty_folder};
pub use inputs::{Input, Inputs, Part};
pub use memory::{Allowance, NeedsMemory};
pub use outputs::{Outputs, UNGUARDED};
pub use params::{Amount, Count, FORMULA_FORMAT, File, Invalid, Many, Positive, Seed};
pub use suggest::{hint, nearest};
pub use workplace::{Packages, Setting, Stream, Workplace};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

/// A stage kind. The implementing struct is its parameters.
///
/// The serialised struct goes into the task's key, so it must hold everything
/// that `run` depends on besides its inputs.
pub trait Stage: DeserializeOwned + Serialize + JsonSchema + Send + Sync + 'static {
    /// The name that follows `uses:`.
    const KIND: &'static str;
    const PORTS: &'static [Port];
    /// Whether ports of any other name are accepted too. They may all gather.
    const ANY_PORT: bool = false;

    /// Reads the parameters as the user wrote them. A kind with `#[serde(flatten)]` parts may read
    /// `map` once for each, since serde's own way loses a value's spelling and its place in the file.
    fn parse<'de, D: Deserializer<'de> + Copy>(map: D) -> Result<Self, D::Error> {
        Self::deserialize(map)
    }

    /// Refuses parameters that are valid one by one but not together, or not with these connected
    /// ports.
    fn check(&self, _ports: &[&str]) -> Result<(), Invalid> {
        Ok(())
    }

    /// A guess for the scheduler. It never affects a result.
    fn cost(&self) -> Cost {
        Cost::SMALL
    }

    /// Whether it runs on the GPU when the user asks for one. The class of the device is then in
    /// its key.
    fn can_use_gpu(&self) -> bool {
        false
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> anyhow::Result<Outputs>;
}

/// A named input of a stage kind.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub name: &'static str,
    pub required: bool,
    /// Whether it can receive several tasks at once.
    pub gathers: bool,
}

impl Port {
    /// A port for exactly one task's outputs.
    pub const fn one(name: &'static str) -> Self {
        Self {
            name,
            required: true,
            gathers: false,
        }
    }

    /// A port for a table, which may be gathered from many tasks.
    pub const fn table(name: &'static str) -> Self {
        Self {
            name,
            required: true,
            gathers: true,
        }
    }

    pub const fn optional(self) -> Self {
        Self {
            required: false,
            ..self
        }
    }
}

/// What one task is expected to take on one core.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub seconds: f64,
    pub bytes: u64,
}

impl Cost {
    pub const SMALL: Self = Self {
        seconds: 0.005,
        bytes: 16 << 20,
    };
}
