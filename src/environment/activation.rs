//! What activating an installation does to a shell. It is found once, and given to each command.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::load::EnvironmentFile;
use crate::load::kinds::WORKING_FOLDER;

/// The beginnings of names that only an interactive shell needs, or that describe respline's own.
const LEFT_OUT: [&str; 4] = ["PS1", "PIXI_EXE", "CONDA_ENV_SHLVL_", "CONDA_SHLVL"];
const THE_SHELLS: [&str; 4] = ["PWD", "OLDPWD", "SHLVL", "_"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Activation {
    /// The folders that go first on `PATH`, joined as there.
    pub programs: String,
    pub variables: BTreeMap<String, String>,
}

impl Activation {
    pub fn of_virtual_environment(prefix: &Path) -> Self {
        Self {
            programs: prefix.join("bin").display().to_string(),
            variables: [("VIRTUAL_ENV".to_owned(), prefix.display().to_string())].into(),
        }
    }

    /// Runs the `script` that a tool printed, in a shell that has none of the user's variables.
    /// `folder` holds `prefix`, and stands for the folder of `file`.
    pub fn of_script(
        script: &str,
        file: &EnvironmentFile,
        folder: &Path,
        prefix: &Path,
    ) -> Result<Self> {
        let own_path = std::env::var("PATH").unwrap_or_default();
        let output = Command::new("bash")
            .args(["--noprofile", "--norc", "-c"])
            .args([r#"eval "$1" >&2; /usr/bin/env -0"#, "activation", script])
            .current_dir(folder)
            .env_clear()
            .env("PATH", &own_path)
            .output()?;
        let (folder, prefix) = (folder.to_string_lossy(), prefix.to_string_lossy());
        let listing = String::from_utf8(output.stdout)?;
        let printed = String::from_utf8_lossy(&output.stderr);
        // Packages' scripts are not written for `set -e`. But bash starts its complaints with the
        // script's path, which shows where one of the project's went wrong.
        let is_complaint = |line: &str| line.starts_with(&*folder) && !line.starts_with(&*prefix);
        ensure!(
            output.status.success() && !listing.is_empty() && !printed.lines().any(is_complaint),
            "its activation failed; a script there sees no other file of the project\n{printed}"
        );

        let project = Path::new(WORKING_FOLDER).join(&file.name);
        let project = project.parent().unwrap_or(&project).to_string_lossy();
        let for_command = |value: &str| {
            let parts = value
                .split(&*prefix)
                .map(|part| part.replace(&*folder, &project));
            Vec::from_iter(parts).join(&prefix)
        };
        let is_kept = |name: &str| {
            !THE_SHELLS.contains(&name) && !LEFT_OUT.iter().any(|start| name.starts_with(start))
        };
        let pairs = listing.split('\0').filter_map(|pair| pair.split_once('='));
        let pairs = pairs.filter(|(name, _)| is_kept(name));
        let pairs = pairs.map(|(name, value)| (name.to_owned(), for_command(value)));
        let mut variables = BTreeMap::from_iter(pairs);
        let path = variables.remove("PATH").unwrap_or_default();
        let is_added = |entry: &&str| !own_path.split(':').any(|own| own == *entry);
        Ok(Self {
            programs: Vec::from_iter(path.split(':').filter(is_added)).join(":"),
            variables,
        })
    }
}
