//! `environment.yml`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use fs_err as fs;
use serde_json::{Value, json};

use super::activation::Activation;
use super::pins::{Kind, Package, Pins};
use super::requirement::Origin;
use super::tool::{CUDA_OVERRIDE, Tool};
use super::{Hardware, Resolving, contents, passwords, resolved};
use crate::load::{EnvironmentFile, Node, read_yaml};
use crate::problem::Problem;
use crate::store::Store;

/// What the GPU's driver is taken to support, on a machine that has none.
const ASSUMED_CUDA: &str = "12";

/// What such a file asks for.
#[derive(Default)]
struct Wishes {
    channels: Vec<String>,
    conda: Vec<String>,
    pip: Vec<String>,
    variables: BTreeMap<String, String>,
}

pub fn read(
    file: &EnvironmentFile,
    hardware: Hardware,
    resolving: Resolving,
    store: &Store,
) -> Result<Pins> {
    let wishes = Wishes::read(&file.location)?;
    for line in &wishes.pip {
        // What is installed is later known by its name alone, which may be a stranger's on PyPI.
        ensure!(
            !line.starts_with(['-', '.']) && !line.contains(['/', '@']),
            "its `pip` list may only name packages of the index, and not `{line}`; put your own \
             code in `files`, or use a `pixi.lock`"
        );
    }
    // Builds for a GPU also serve a profile that asks for none.
    let settings: &[&str] = match hardware {
        Hardware::Cpu => &["cpu", "gpu"],
        Hardware::Gpu => &["gpu"],
    };
    resolved::get(
        file,
        &[wishes.summary()],
        settings,
        resolving,
        store,
        |_| resolve(file, hardware, &wishes, store),
    )?;

    let exact = Wishes::read(&resolved::path(file))?;
    let mut pins = Pins::new(Tool::Micromamba);
    for (kind, lines) in [(Kind::Conda, &exact.conda), (Kind::Python, &exact.pip)] {
        for line in lines {
            let (name, version) = line.split_once('=').unwrap_or((line, ""));
            let package = match kind {
                Kind::Python => Package::python(name, version.trim_start_matches('=')),
                Kind::Conda => Package {
                    kind,
                    name: name.to_owned(),
                    version: version.to_owned(),
                },
            };
            pins.packages.push(package.into());
        }
    }
    let own_channels = wishes.own_channels();
    pins.add_circumstance(&json!([exact.channels, own_channels, wishes.variables]).to_string());
    for channel in exact
        .channels
        .iter()
        .map(String::as_str)
        .chain(own_channels.into_values())
    {
        let is_path = channel.starts_with(['.', '/']) || channel.starts_with("file:");
        if is_path && let Origin::Disk(folder) = Origin::at(channel) {
            pins.add_archives_in(file, &folder, store)?;
        }
    }
    Ok(pins)
}

/// pip chooses only as it installs, so this makes an environment and lists what it holds.
fn resolve(
    file: &EnvironmentFile,
    hardware: Hardware,
    wishes: &Wishes,
    store: &Store,
) -> Result<String> {
    let folder = store.folder_for_links()?;
    let prefix = folder.path().join("prefix");
    create(file, &file.location, hardware, &prefix, store)?;
    let mut channels = json!(wishes.channels);
    if wishes.channels.is_empty() {
        let export = Tool::Micromamba.call("env export --json", &file.folder(), &store.monitor);
        let listing: Value = serde_json::from_str(&export.with("--prefix", &prefix).run()?)?;
        channels = listing["channels"].clone();
    }
    // JSON is YAML too.
    let mut text = format!("channels: {channels}\ndependencies:\n");
    let mut pip = String::new();
    for found in contents::list(&prefix)?.iter().filter(|it| !it.is_covered) {
        let Package {
            kind,
            name,
            version,
        } = &found.package;
        match kind {
            Kind::Conda => text += &format!("  - {name}={version}\n"),
            Kind::Python => pip += &format!("    - {name}=={version}\n"),
        }
    }
    Ok(if pip.is_empty() {
        text
    } else {
        format!("{text}  - pip:\n{pip}")
    })
}

pub fn install(
    file: &EnvironmentFile,
    hardware: Hardware,
    folder: &Path,
    prefix: &Path,
    store: &Store,
) -> Result<Activation> {
    let wishes = Wishes::read(&file.location)?;
    let exact = Wishes::read(&resolved::path(file))?;
    let own_channels = wishes.own_channels();
    let with_channel = |line: &String| match own_channels.get(package_name(line)) {
        Some(channel) => json!(format!("{channel}::{line}")),
        None => json!(line),
    };
    let mut dependencies = Vec::from_iter(exact.conda.iter().map(with_channel));
    dependencies.extend((!exact.pip.is_empty()).then(|| json!({"pip": exact.pip})));
    let list = json!({"channels": exact.channels, "dependencies": dependencies}).to_string();
    // Only its owner can read this file.
    let private = tempfile::NamedTempFile::with_suffix(".yml")?;
    fs::write(&private, passwords::restore(&list, &wishes.summary()))?;
    create(file, private.path(), hardware, prefix, store).with_context(|| {
        let name = resolved::name(file);
        format!("if `{name}` was made on another platform, delete it")
    })?;

    let mut activate = Tool::Micromamba.call("shell activate --shell bash", folder, &store.monitor);
    // The user's root would put the user's own `conda` on `PATH`.
    activate.command.env("MAMBA_ROOT_PREFIX", prefix);
    let script = activate.with("--prefix", prefix).run()?;
    let mut activation = Activation::of_script(&script, file, folder, prefix)?;
    activation.variables.extend(wishes.variables);
    Ok(activation)
}

fn create(
    file: &EnvironmentFile,
    list: &Path,
    hardware: Hardware,
    prefix: &Path,
    store: &Store,
) -> Result<()> {
    let call = |words| Tool::Micromamba.call(words, &file.folder(), &store.monitor);
    let mut create = call("create --yes --always-copy");
    let must_assume_driver = hardware == Hardware::Gpu
        && std::env::var_os(CUDA_OVERRIDE).is_none()
        && !call("info --json").run()?.contains("\"__cuda=");
    if must_assume_driver {
        create.command.env(CUDA_OVERRIDE, ASSUMED_CUDA);
    }
    create
        .with("--file", list)
        .with("--prefix", prefix)
        .run()
        .map(drop)
}

/// `line` is such as `numpy>=2`.
fn package_name(line: &str) -> &str {
    let mut parts = line.split([' ', '=', '<', '>', '!', '~', '[']);
    parts.next().unwrap_or(line)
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
        if let Some(variables) = document.get("variables") {
            for entry in variables.entries()? {
                wishes
                    .variables
                    .insert(entry.name.clone(), entry.value.text()?);
            }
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

    /// All that decides the versions.
    fn summary(&self) -> String {
        json!([self.channels, self.conda, self.pip]).to_string()
    }

    /// By package, the channel that it is asked for from, as `channel::name`.
    fn own_channels(&self) -> BTreeMap<&str, &str> {
        let pairs = self.conda.iter().filter_map(|line| line.rsplit_once("::"));
        pairs
            .map(|(channel, rest)| (package_name(rest), channel))
            .collect()
    }
}
