//! Computes each stage crate's code fingerprint for `src/kinds.rs`, and lists the paper's files for `init`.

mod fingerprint;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> anyhow::Result<()> {
    for watched in ["stages", "Cargo.toml", "Cargo.lock", "experiments"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    let compiler = Command::new(env::var("RUSTC")?).arg("--version").output()?;
    anyhow::ensure!(
        compiler.status.success(),
        "cannot ask the compiler for its version"
    );
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let fingerprints: Vec<_> = fingerprint::all(&root, &String::from_utf8(compiler.stdout)?)?
        .into_iter()
        .collect();
    fs::write(
        PathBuf::from(env::var("OUT_DIR")?).join("fingerprints.rs"),
        format!("&{fingerprints:?}"),
    )?;
    fs::write(
        PathBuf::from(env::var("OUT_DIR")?).join("paper.rs"),
        paper(&root)?,
    )?;
    Ok(())
}

/// Code that embeds the paper's files, for `respline init --paper`.
fn paper(root: &Path) -> anyhow::Result<String> {
    let mut names = vec![PathBuf::from("pipeline.yaml")];
    for entry in fs::read_dir(root.join("experiments"))? {
        let name = entry?.file_name();
        names.extend(
            (!name.to_string_lossy().starts_with('.')).then(|| Path::new("experiments").join(name)),
        );
    }
    names[1..].sort();
    let items: String = names
        .iter()
        .map(|name| format!("({name:?}, include_bytes!({:?})),", root.join(name)))
        .collect();
    Ok(format!("&[{items}]"))
}
