//! The variables that respline sets for a command, before the command's own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use respline_stage::{Packages, Setting};

use crate::scratch::Scratch;

/// No parameter, axis or port may have one of these names.
pub const RESERVED: [&str; 6] = ["out", "PATH", "HOME", "TMPDIR", "LC_ALL", "TZ"];
pub const GPUS: &str = "CUDA_VISIBLE_DEVICES";
/// Stands for the command's working folder in what an environment sets.
pub const WORKING_FOLDER: &str = "/{working-folder}";

const START_OF_1980: &str = "315532800";

/// Where programs and libraries look for the number of threads that they may use.
const THREADS: [&str; 12] = [
    "threads",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "JULIA_NUM_THREADS",
    // XLA, and so JAX.
    "NPROC",
];

#[derive(Default)]
pub struct Variables(pub BTreeMap<String, OsString>);

/// What stands for the value of an environment variable, which may be a secret, in any file.
pub fn disguise(value: &str) -> String {
    blake3::hash(value.as_bytes()).to_string()
}

impl Variables {
    pub fn standard(scratch: &Scratch, setting: &Setting) -> Self {
        let mut variables = Self::default();
        variables.set("LC_ALL", "C.UTF-8");
        variables.set("TZ", "UTC");
        // Into a pipe, Python would otherwise print nothing until it ends.
        variables.set("PYTHONUNBUFFERED", "1");
        // matplotlib, LaTeX and Typst then write the same bytes each time. Zip files know no earlier date.
        variables.set("SOURCE_DATE_EPOCH", START_OF_1980);
        variables.set("out", scratch.out());
        variables.set("HOME", scratch.home());
        variables.set("TMPDIR", scratch.temporary());
        variables.pass_on("PATH");
        if let Some(count) = setting.threads {
            for name in THREADS {
                variables.set(name, count.to_string());
            }
        }
        if let Some(gpus) = &setting.gpus {
            variables.set(GPUS, gpus);
        }
        if setting.gpus.as_deref() != Some("") {
            // It decides which card a number means.
            variables.pass_on("CUDA_DEVICE_ORDER");
        }
        variables
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.to_owned(), value.into());
    }

    /// Gives the command this process's value, if there is one.
    pub fn pass_on(&mut self, name: &str) {
        if let Some(value) = std::env::var_os(name) {
            self.set(name, value);
        }
    }

    /// Puts `packages` before anything else that the command could find.
    pub fn activate(&mut self, packages: &Packages, work: &Path) -> Result<()> {
        // Without a slash at its end.
        let work = work.components().as_path();
        let in_work = |text: &str| text.replace(WORKING_FOLDER, &work.to_string_lossy());
        for (name, value) in &packages.variables {
            self.set(name, in_work(value));
        }
        for folder in in_work(&packages.programs.to_string_lossy()).rsplit(':') {
            self.prepend("PATH", Path::new(folder))?;
        }
        for package in &packages.local {
            self.prepend("PYTHONPATH", &work.join(package))?;
            self.prepend("PYTHONPATH", &work.join(package).join("src"))?;
        }
        Ok(())
    }

    fn prepend(&mut self, name: &str, folder: &Path) -> Result<()> {
        let rest = self.0.get(name).into_iter().flat_map(std::env::split_paths);
        let joined = std::env::join_paths([folder.to_owned()].into_iter().chain(rest))?;
        self.set(name, joined);
        Ok(())
    }
}
