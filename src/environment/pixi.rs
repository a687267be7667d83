//! `pixi.lock`: its environment `default`, on this platform.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use fs_err as fs;

use super::pins::Pins;
use super::tool::Tool;
use crate::load::{EnvironmentFile, Node, read_yaml};
use crate::problem::Problem;
use crate::store::Store;

pub fn read(file: &EnvironmentFile) -> Result<Pins> {
    let pins = read_yaml(&file.location).and_then(|lock| parse(&lock, file));
    pins.map_err(|problem| anyhow!(problem.brief()))
}

fn parse(lock: &Node, file: &EnvironmentFile) -> Result<Pins, Problem> {
    let platform = platform();
    let mut path = ["environments", "default", "packages", &platform].into_iter();
    let listed = path.try_fold(lock, Node::get).ok_or_else(|| {
        Problem::new(format!(
            "it has no packages for `{platform}` in the environment `default`"
        ))
    })?;
    let described = lock.get("packages").map_or(&[][..], Node::items);
    let mut pins = Pins::new(Tool::Pixi);
    for entry in listed.items() {
        if let Some(address) = entry.get("pypi") {
            add_from_pypi(&address.text()?, described, file, &mut pins)?;
            continue;
        }
        let address = entry
            .get("conda")
            .map(Node::text)
            .transpose()?
            .unwrap_or_default();
        let (channel, name) = address.rsplit_once('/').unwrap_or_default();
        pins.circumstances.insert(channel.to_owned());
        let stem = name
            .strip_suffix(".conda")
            .or(name.strip_suffix(".tar.bz2"));
        match Vec::from_iter(stem.unwrap_or_default().rsplitn(3, '-'))[..] {
            [build, version, name] => pins.add(name, &format!("{version}={build}")),
            _ => return Err(entry.expected("a built conda package, or one from PyPI")),
        }
    }
    Ok(pins)
}

fn add_from_pypi(
    address: &str,
    described: &[Node],
    file: &EnvironmentFile,
    pins: &mut Pins,
) -> Result<(), Problem> {
    let text = |node: &Node, key: &str| node.get(key)?.text().ok();
    let package = described
        .iter()
        .find(|package| text(package, "pypi").as_deref() == Some(address));
    let field = |key| package.and_then(|package| text(package, key));
    let name = field("name")
        .ok_or_else(|| Problem::new("it lists a package that it does not describe"))?;
    if file.folder().join(address).is_dir() {
        pins.add_local(&name, file, address);
    } else {
        pins.circumstances.extend(field("sha256"));
        // A repository's address ends with its commit.
        let commit = address
            .rsplit_once('#')
            .map(|(_, commit)| commit.to_owned());
        let words = field("version").into_iter().chain(commit);
        pins.add(&name, &Vec::from_iter(words).join(" "));
    }
    Ok(())
}

/// pixi installs beside its manifest, so it gets a copy in `folder`. Returns the prefix.
pub fn install(
    file: &EnvironmentFile,
    pins: &Pins,
    folder: &Path,
    store: &Store,
) -> Result<PathBuf> {
    let mut names = ["pixi.toml", "pyproject.toml"].into_iter();
    let manifest = names.find(|name| file.folder().join(name).exists());
    let manifest = manifest.context("there is no `pixi.toml` or `pyproject.toml` beside it")?;
    fs::copy(file.folder().join(manifest), folder.join(manifest))?;
    fs::copy(&file.location, folder.join("pixi.lock"))?;
    let mut install = Tool::Pixi.call(
        "install --frozen --environment default",
        folder,
        &store.monitor,
    );
    for name in pins.local.keys() {
        install = install.with("--skip", name);
    }
    install
        .with("--manifest-path", folder.join(manifest))
        .run()?;
    Ok(folder.join(".pixi/envs/default"))
}

/// conda's name for it.
fn platform() -> String {
    match (OS, ARCH) {
        ("macos", "aarch64") => "osx-arm64".to_owned(),
        ("macos", _) => "osx-64".to_owned(),
        (_, "x86_64") => format!("{OS}-64"),
        _ => format!("{OS}-{ARCH}"),
    }
}
