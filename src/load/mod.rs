//! Reads a pipeline's files, and applies the profile and `--set`.

mod absence;
mod command;
mod config;
mod download;
mod environment;
mod file_list;
mod files;
mod formula;
mod glob;
mod input;
mod job;
pub mod kinds;
mod node;
mod params;
mod resources;
mod spelling;
mod stage;
#[cfg(test)]
mod tests;
mod typed;
mod union;
mod volatile;
mod yaml;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

pub use self::absence::{not_on_path, restate, tells_of_absence, what_is_absent};
pub use self::command::CommandSpec;
pub use self::config::{ConfigFile, ConfigFormat, Settings};
pub use self::download::without_queries;
pub use self::environment::{EnvironmentFile, EnvironmentFormat};
pub use self::file_list::{FileEntry, FileList};
pub use self::files::{check_source, read_text};
pub use self::glob::is_clutter;
pub use self::input::{InputSpec, Origin};
pub use self::job::{Job, Template};
pub use self::kinds::has_wildcard;
pub use self::node::{Entry, Node, Value, check_identifier};
pub use self::params::Scope;
pub use self::resources::{Resources, parse_size, parse_time};
pub use self::stage::StageSpec;
pub use self::typed::ParseError;
pub use self::volatile::Volatile;
pub use self::yaml::parse_option;
use crate::overrides::Overrides;
use crate::problem::{Document, Problem, Span};

/// Where runs with `--profile` or `--set` publish.
pub const VARIANTS: &str = "reports/variants";
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_INCLUDE_DEPTH: usize = 32;

pub struct Pipeline {
    /// The root file comes first.
    pub files: Vec<File>,
    /// By full name.
    pub stages: IndexMap<String, StageSpec>,
}

pub struct File {
    pub path: PathBuf,
    identity: PathBuf,
    pub document: Arc<Document>,
    pub stem: String,
    params: IndexMap<String, Node>,
    profiles: Vec<Entry>,
    stages: Vec<Entry>,
}

impl Pipeline {
    pub fn load(path: &Path, overrides: &Overrides) -> Result<Self, Problem> {
        let mut files = Vec::new();
        read(path, None, &mut files, &mut Vec::new())?;
        params::apply(&mut files, overrides)?;
        let mut stages = IndexMap::new();
        for (index, file) in files.iter().enumerate() {
            for entry in &file.stages {
                let name = if index == 0 {
                    entry.name.clone()
                } else {
                    format!("{}/{}", file.stem, entry.name)
                };
                stages.insert(name, StageSpec::parse(entry, index, &files)?);
            }
        }
        let mut pipeline = Self { files, stages };
        params::apply_to_stages(&mut pipeline, overrides)?;
        Ok(pipeline)
    }

    pub fn root_file(&self) -> &Path {
        &self.files[0].path
    }

    /// The folder of the root file.
    pub fn root(&self) -> &Path {
        self.files[0].path.parent().unwrap_or(Path::new(""))
    }

    /// The root file's canonical path.
    pub fn identity(&self) -> &Path {
        &self.files[0].identity
    }

    /// The folders that its runs publish to, as absolute paths.
    pub fn published_folders(&self) -> Vec<PathBuf> {
        let declared = self
            .stages
            .values()
            .filter_map(|spec| spec.publish.as_ref());
        let folders = declared
            .map(|(folder, _)| folder.as_path())
            .chain([Path::new(VARIANTS)]);
        folders
            .flat_map(|folder| std::path::absolute(self.root().join(folder)))
            .collect()
    }

    pub fn profiles(&self) -> BTreeSet<String> {
        self.files
            .iter()
            .flat_map(|file| &file.profiles)
            .map(|profile| profile.name.clone())
            .collect()
    }

    /// The index of the stage that `name` means in the file `from`.
    pub fn find(&self, name: &str, from: usize, span: Option<&Span>) -> Result<usize, Problem> {
        let in_file = |file: usize, name: &str| match file {
            0 => self.stages.get_index_of(name),
            _ => self
                .stages
                .get_index_of(&format!("{}/{name}", self.files[file].stem)),
        };
        let exact = match name.split_once('/') {
            Some((stem, bare)) => self
                .files
                .iter()
                .position(|file| file.stem == stem)
                .and_then(|file| in_file(file, bare)),
            None => in_file(from, name),
        };
        if let Some(index) = exact {
            return Ok(index);
        }
        let namesakes: Vec<_> = (0..self.files.len())
            .filter_map(|file| Some((file, in_file(file, name)?)))
            .collect();
        match namesakes[..] {
            [(_, index)] => Ok(index),
            [] => {
                let bare = self.stages.keys().map(|full| {
                    if name.contains('/') {
                        full
                    } else {
                        full.rsplit('/').next().unwrap_or(full)
                    }
                });
                let known: indexmap::IndexSet<&str> = bare.collect();
                Err(Problem::unknown(
                    span,
                    if span.is_some() { "stage" } else { "target" },
                    name,
                    &Vec::from_iter(known),
                ))
            }
            _ => {
                let full: Vec<_> = namesakes
                    .iter()
                    .map(|&(file, _)| format!("`{}/{name}`", self.files[file].stem))
                    .collect();
                let mut problem = Problem::new(format!("several files have a stage `{name}`"))
                    .hint(format!("write {}", full.join(" or ")));
                problem.span = span.cloned();
                Err(problem)
            }
        }
    }
}

/// There is one language, whose number may be left out.
fn check_version(node: &Node) -> Result<(), Problem> {
    match node.text().as_deref() {
        Ok("2" | "2.0") => Ok(()),
        Ok("1" | "1.0") => Err(Problem::at(&node.span, "`version: 1` is no longer read").hint(
            "delete this line. Commands then run in bash, where a failure in a pipe or an unset \
             variable fails the task; CHANGELOG.md lists the other differences",
        )),
        _ => Err(node.expected("version 2, the only one that this respline reads")),
    }
}

pub fn read_yaml(path: &Path) -> Result<Node, Problem> {
    let bytes = files::read_at_most(path, MAX_FILE_BYTES).map_err(Problem::new)?;
    let text = String::from_utf8(bytes).map_err(|_| {
        Problem::new(format!("`{}` is not UTF-8 text", path.display())).hint("save it as UTF-8")
    })?;
    yaml::parse(Document::new(
        path.display().to_string(),
        &text,
        path.with_file_name(""),
    ))
}

/// Adds the file at `path` and what it includes. `chain` holds the indexes of the files that led
/// here.
fn read(
    path: &Path,
    named_at: Option<&Span>,
    files: &mut Vec<File>,
    chain: &mut Vec<usize>,
) -> Result<(), Problem> {
    let problem = |message: String| {
        named_at.map_or_else(
            || Problem::new(&message),
            |span| Problem::at(span, &message),
        )
    };
    let unreadable =
        |error: std::io::Error| problem(format!("cannot read `{}`: {error}", path.display()));
    let identity = path.canonicalize().map_err(unreadable)?;
    if let Some(index) = files.iter().position(|file| file.identity == identity) {
        let Some(start) = chain.iter().position(|&link| link == index) else {
            return Ok(());
        };
        let names: Vec<_> = chain[start..]
            .iter()
            .chain([&index])
            .map(|&link| files[link].path.display().to_string())
            .collect();
        return Err(problem(format!(
            "these files include each other: {}",
            names.join(" -> ")
        )));
    }
    let stem = path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    if let Some(other) = files.iter().find(|file| file.stem == stem) {
        return Err(problem(format!(
            "`{}` is also called `{stem}`, so their stages' names would clash",
            other.path.display()
        )));
    }
    if !chain.is_empty() && !stage::is_name(&stem) {
        return Err(
            problem(format!("`{stem}` cannot start the names of stages"))
                .hint("name the file with letters, digits, `_`, `-` and `.`"),
        );
    }
    if chain.len() > MAX_INCLUDE_DEPTH {
        return Err(problem(format!(
            "includes are nested more than {MAX_INCLUDE_DEPTH} deep"
        )));
    }
    let document = read_yaml(path).map_err(|mut error| {
        error.span = error.span.or(named_at.cloned());
        error
    })?;
    let [version, include, params, profiles, stages] =
        document.fields(["version", "include", "params", "profiles", "stages"])?;
    version.map_or(Ok(()), check_version)?;
    if chain.is_empty() && include.is_none() && stages.is_none() {
        return Err(problem(format!(
            "`{}` has no `stages` and no `include`",
            path.display()
        )));
    }
    let entries = |node: Option<&Node>| {
        node.map_or(Ok(Vec::new()), |node| node.entries().map(<[Entry]>::to_vec))
    };
    let mut file = File {
        path: path.to_owned(),
        identity,
        document: document.span.document.clone(),
        stem,
        params: IndexMap::new(),
        profiles: entries(profiles)?,
        stages: entries(stages)?,
    };
    for param in entries(params)? {
        check_identifier(&param.name, &param.key.span, "a param")?;
        file.params.insert(param.name, param.value);
    }
    chain.push(files.len());
    files.push(file);
    for item in include.map_or(&[][..], Node::items) {
        read(
            &path.with_file_name("").join(item.text()?),
            Some(&item.span),
            files,
            chain,
        )?;
    }
    chain.pop();
    Ok(())
}
