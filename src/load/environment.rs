//! A command's `environment`: the file that lists its packages.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Node;
use crate::problem::Problem;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EnvironmentFile {
    pub format: EnvironmentFormat,
    /// From the folder of the pipeline file.
    pub name: PathBuf,
    /// An absolute path.
    pub location: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum EnvironmentFormat {
    Requirements,
    UvLock,
    PixiLock,
    Conda,
}

impl EnvironmentFile {
    pub(super) fn parse(node: &Node) -> Result<Self, Problem> {
        let name = PathBuf::from(node.text()?);
        let file_name = name.file_name().unwrap_or_default().to_string_lossy();
        let unknown =
            || node.expected("a `requirements.txt`, `uv.lock`, `pixi.lock` or `environment.yml`");
        let format = match file_name.to_lowercase().rsplit_once('.') {
            Some(("uv", "lock")) => EnvironmentFormat::UvLock,
            Some(("pixi", "lock")) => EnvironmentFormat::PixiLock,
            Some((_, "txt" | "in")) => EnvironmentFormat::Requirements,
            Some((_, "yml" | "yaml")) => EnvironmentFormat::Conda,
            Some((_, "toml")) => {
                return Err(unknown()
                    .hint("run `uv lock` or `pixi lock`, and name the file that it writes"));
            }
            _ => return Err(unknown()),
        };
        let at_node = |why: String| Problem::at(&node.span, why);
        let location = node.span.document.folder.join(&name);
        Ok(Self {
            format,
            name,
            location: std::path::absolute(location).map_err(|error| at_node(error.to_string()))?,
        })
    }

    /// The folder that it is in.
    pub fn folder(&self) -> PathBuf {
        self.location.with_file_name("")
    }
}
