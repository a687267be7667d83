//! `environment.yml`.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::pins::Pins;
use super::tool::Tool;
use super::{Resolving, resolved};
use crate::load::{EnvironmentFile, Node, read_yaml};
use crate::problem::Problem;
use crate::store::Store;

/// What such a file asks for.
#[derive(Default)]
struct Wishes {
    channels: Vec<String>,
    conda: Vec<String>,
    pip: Vec<String>,
}

pub fn read(file: &EnvironmentFile, resolving: Resolving, store: &Store) -> Result<Pins> {
    let wishes = Wishes::read(&file.location)?;
    for line in &wishes.pip {
        // What is installed is later known by its name alone, which may be a stranger's on PyPI.
        ensure!(
            !line.starts_with(['-', '.']) && !line.contains(['/', '@']),
            "its `pip` list may only name packages of the index, and not `{line}`; put your own \
             code in `files`, or use a `pixi.lock`"
        );
    }
    let all = [json!([wishes.channels, wishes.conda, wishes.pip]).to_string()];
    resolved::get(file, &all, resolving, store, |_| {
        resolve(file, &wishes, store)
    })?;
    let exact = Wishes::read(&resolved::path(file))?;
    let mut pins = Pins::new(Tool::Micromamba);
    pins.circumstances.insert(exact.channels.join(" "));
    for line in exact.conda.iter().chain(&exact.pip) {
        let (name, version) = line.split_once('=').unwrap_or((line, ""));
        pins.add(name, version.trim_start_matches('='));
    }
    Ok(pins)
}

/// pip chooses only as it installs, so this makes an environment and lists what it holds.
fn resolve(file: &EnvironmentFile, wishes: &Wishes, store: &Store) -> Result<String> {
    let folder = store.folder_for_links()?;
    let prefix = folder.path().join("prefix");
    create(&file.location, &prefix, store)?;
    let export = Tool::Micromamba.call("env export --json", &file.folder(), &store.monitor);
    let listing: Value = serde_json::from_str(&export.with("--prefix", &prefix).run()?)?;
    // JSON is YAML too.
    let items = |values: &Value| {
        let values = values.as_array().into_iter().flatten();
        String::from_iter(values.map(|value| format!("  - {value}\n")))
    };
    let channels = match wishes.channels.is_empty() {
        true => items(&listing["channels"]),
        false => items(&json!(wishes.channels)),
    };
    Ok(format!(
        "channels:\n{channels}dependencies:\n{}",
        items(&listing["dependencies"])
    ))
}

pub fn install(file: &EnvironmentFile, prefix: &Path, store: &Store) -> Result<()> {
    create(&resolved::path(file), prefix, store)
}

fn create(list: &Path, prefix: &Path, store: &Store) -> Result<()> {
    let create = Tool::Micromamba.call(
        "create --yes --quiet",
        &list.with_file_name(""),
        &store.monitor,
    );
    create
        .with("--file", list)
        .with("--prefix", prefix)
        .run()
        .map(drop)
}

impl Wishes {
    fn read(path: &Path) -> Result<Self> {
        let wishes = read_yaml(path).and_then(|document| Self::parse(&document));
        wishes.map_err(|problem| anyhow!(problem.brief()))
    }

    fn parse(document: &Node) -> Result<Self, Problem> {
        let texts = |list: &Node| {
            list.items()
                .iter()
                .map(Node::text)
                .collect::<Result<Vec<_>, _>>()
        };
        let mut wishes = Self::default();
        if let Some(channels) = document.get("channels") {
            wishes.channels = texts(channels)?;
        }
        let dependencies = document.get("dependencies");
        let dependencies =
            dependencies.ok_or_else(|| document.expected("a map with `dependencies`"))?;
        for item in dependencies.items() {
            match item.get("pip") {
                Some(list) => wishes.pip.extend(texts(list)?),
                None => wishes.conda.push(item.text()?),
            }
        }
        Ok(wishes)
    }
}
