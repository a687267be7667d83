//! Slurm's commands. `sacct` is not among them, as many clusters lack it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The states from which a job never runs again. Any other, known or not, counts as under way.
const ENDED: [&str; 9] = [
    "COMPLETED",
    "CANCELLED",
    "FAILED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
];

/// One task of a job array, as `squeue` shows it.
pub struct Listed {
    pub id: String,
    pub state: String,
}

impl Listed {
    pub fn has_ended(&self) -> bool {
        ENDED.contains(&self.state.as_str())
    }
}

/// The most tasks in one array.
pub fn array_limit() -> Result<usize> {
    let config = call("scontrol", ["show", "config"].map(Into::into))?;
    // The second is among `SchedulerParameters`.
    let setting = |name: &str| {
        let rest = config.split_once(name)?.1.trim_start_matches([' ', '=']);
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse::<usize>()
            .ok()
    };
    let limit = ["MaxArraySize", "max_array_tasks"]
        .into_iter()
        .filter_map(setting)
        .min()
        .unwrap_or(1001);
    ensure!(limit > 0, "this Slurm has job arrays turned off");
    Ok(limit)
}

/// Returns the job's id.
pub fn submit(arguments: Vec<OsString>) -> Result<String> {
    let printed = call("sbatch", ["--parsable".into()].into_iter().chain(arguments))?;
    Ok(printed
        .trim()
        .split(';')
        .next()
        .unwrap_or_default()
        .to_owned())
}

/// By name and index in the array. Slurm forgets a job some minutes after it ends. Asking for its name then gives
/// nothing, where asking for its id would be an error.
pub fn list(names: &[&str]) -> Result<HashMap<(String, usize), Listed>> {
    let flags = [
        "--noheader",
        "--all",
        "--array",
        "--states=all",
        "--format=%j|%K|%i|%T",
        &format!("--name={}", names.join(",")),
    ];
    let parse = |line: &str| {
        let [name, index, id, state] = line.trim().split('|').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some((
            (name.to_owned(), index.parse().ok()?),
            Listed {
                id: id.to_owned(),
                state: state.to_owned(),
            },
        ))
    };
    Ok(call("squeue", flags.map(Into::into))?
        .lines()
        .filter_map(parse)
        .collect())
}

pub fn cancel(name: &str, only_pending: bool) -> Result<()> {
    let state = only_pending.then(|| "--state=PENDING".into());
    call(
        "scancel",
        ["--quiet".into(), format!("--name={name}").into()]
            .into_iter()
            .chain(state),
    )
    .map(drop)
}

fn call(program: &str, arguments: impl IntoIterator<Item = OsString>) -> Result<String> {
    let mut command = Command::new(program);
    // In a group of its own, Ctrl-C cannot end it between submitting a job and saying so.
    command
        .args(arguments)
        .stdin(Stdio::null())
        .process_group(0);
    // Such defaults could hide our jobs, or stop to ask a question.
    let defaults = |name: &OsString| {
        ["SQUEUE_", "SCANCEL_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
    };
    for name in std::env::vars_os().map(|(name, _)| name).filter(defaults) {
        command.env_remove(name);
    }
    let output = command
        .output()
        .with_context(|| format!("cannot start Slurm's `{program}`"))?;
    let said = String::from_utf8_lossy(if output.stderr.is_empty() {
        &output.stdout
    } else {
        &output.stderr
    });
    ensure!(
        output.status.success(),
        "`{program}` failed: {}",
        said.trim().replace('\n', "; ")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
