//! The bash that runs a command's text.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result};

use crate::scratch::Scratch;
use crate::script::{call, with_checks};

const STRICT: &str = "set -euo pipefail; shopt -s inherit_errexit";
const CHECKS: &str = include_str!("checks.bash");

static BASH: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/bin".into()]);
    let folders = folders.filter(|folder| folder.is_absolute());
    folders.map(|it| it.join("bash")).find(|it| is_strict(it))
});

/// Before 4.4, bash lacks `inherit_errexit`, and a failure inside `$(…)` goes unnoticed.
fn is_strict(bash: &Path) -> bool {
    let mut probe = Command::new(bash);
    probe.args(["--noprofile", "--norc", "-c", STRICT]);
    probe.env_clear().stdin(Stdio::null()).stderr(Stdio::null());
    bash.is_file() && probe.status().is_ok_and(|status| status.success())
}

/// The first bash on `PATH` that is new enough, without the user's settings.
pub fn bash() -> Result<Command> {
    let mut shell = Command::new(BASH.as_ref().context(
        "commands need bash 4.4 or later, and PATH has none; get one with `brew install bash` or \
         `conda install -c conda-forge bash`",
    )?);
    shell.args(["--noprofile", "--norc"]);
    Ok(shell)
}

/// Has `shell` run `script`. All that comes before the script shares its first line.
pub fn set_script(shell: &mut Command, script: &str, scratch: &Scratch) -> Result<()> {
    let checked = with_checks(script)?;
    // Loading the checks takes longer than a short command does.
    if checked.text == script {
        shell.args(["-c", &format!("{STRICT}; {script}"), "cmd"]);
        return Ok(());
    }
    let whole = format!("{STRICT}; eval \"$1\"; shift 2; {}", checked.text);
    if checked.has_jobs {
        // Under `-c`, bash forgets a job that ends before its `wait`.
        let finish = call("respline_finish");
        let file = scratch.script();
        fs_err::write(&file, format!("BASH_ARGV0=cmd; {whole}\n\n{finish}\n"))?;
        shell.arg(file);
    } else {
        shell.args(["-c", &whole, "cmd"]);
    }
    shell.arg(CHECKS).arg(scratch.ledger());
    Ok(())
}

/// What bash says of a mistake in `script`, without the checks that it would otherwise quote.
pub fn syntax_error(script: &str) -> Option<String> {
    let mut shell = bash().ok()?;
    shell.args(["-O", "extglob", "-n", "-c", script, "cmd"]);
    let output = shell.env_clear().output().ok()?;
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    (!output.status.success()).then_some(message)
}
