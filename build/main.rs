//! Computes each stage crate's code fingerprint, for `src/kinds.rs` to include.

mod fingerprint;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> anyhow::Result<()> {
    for watched in ["stages", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    let compiler = Command::new(env::var("RUSTC")?).arg("--version").output()?;
    anyhow::ensure!(compiler.status.success(), "cannot ask the compiler for its version");
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let fingerprints: Vec<_> = fingerprint::all(&root, &String::from_utf8(compiler.stdout)?)?.into_iter().collect();
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("fingerprints.rs"), format!("&{fingerprints:?}"))?;
    Ok(())
}
