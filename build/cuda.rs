//! What the CUDA build needs in order to start on any machine.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// Writes a `libcuda.a` from driver.c into `generated`, where the linker looks before the toolkit.
pub fn link(root: &Path, generated: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed=build/driver.c");
    println!("cargo::rerun-if-env-changed=CUDA_HOME");
    println!("cargo::rerun-if-env-changed=NVCC");
    // A toolkit from conda or from a cluster's module is not where the loader looks.
    if let Ok(toolkit) = env::var("CUDA_HOME") {
        println!("cargo::rustc-link-arg-bins=-Wl,-rpath,{toolkit}/lib:{toolkit}/lib64");
    }
    let tool = |variable: &str, usual: &str| {
        let mut command = Command::new(env::var(variable).unwrap_or(usual.to_owned()));
        command.current_dir(generated);
        command
    };

    fs::write(generated.join("header.c"), "#include <cuda.h>\n")?;
    let header = run(tool("NVCC", "nvcc").args(["-E", "header.c"]))?;
    let functions = functions_in(&header).into_iter();
    let list = String::from_iter(functions.map(|name| format!("FUNCTION({name})\n")));
    fs::write(generated.join("functions.h"), list)?;

    let source = root.join("build/driver.c");
    run(tool("CC", "cc")
        .args(["-c", "-fPIC", "-I.", "-o", "driver.o"])
        .arg(source))?;
    run(tool("AR", "ar").args(["rcs", "libcuda.a", "driver.o"]))?;
    println!("cargo::rustc-link-search=native={}", generated.display());
    Ok(())
}

/// Each is declared as `CUresult cuName(…)`.
fn functions_in(header: &str) -> BTreeSet<&str> {
    let declared = header.split("CUresult").filter_map(|rest| {
        let (name, _) = rest.split_once('(')?;
        Some(name.trim())
    });
    let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    declared
        .filter(|name| name.starts_with("cu"))
        .filter(is_name)
        .collect()
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {complaint}");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
