//! The shells that run a command's text.

use std::process::Command;

/// bash 3, which macOS has, lacks `inherit_errexit`.
const STRICT: &str = "set -eu; shopt -s inherit_errexit 2>&- || :";
const WATCH_PIPES: &str = include_str!("pipes.bash");

pub fn running(script: &str) -> Command {
    // Setting the trap takes longer than a short command does.
    let watch = if may_run_a_pipe(script) {
        WATCH_PIPES
    } else {
        "set -o pipefail"
    };
    // The watch sees the last pipe from an EXIT trap, which the script may remove.
    let end = if script.contains("trap") {
        "\n\nexit"
    } else {
        ""
    };
    // The script keeps its line numbers.
    let whole = format!("{STRICT}; eval \"$1\"; shift; {script}{end}");
    let mut shell = bash();
    shell.args(["-c", &whole, "cmd", watch]);
    shell
}

fn may_run_a_pipe(script: &str) -> bool {
    let mut words = script.split(|c: char| c.is_whitespace() || ";&({".contains(c));
    script.contains('|') || words.any(|word| [".", "source", "eval"].contains(&word))
}

/// bash, without the user's settings.
pub fn bash() -> Command {
    // A search of PATH would cost each task a slower way of starting.
    let usual = std::path::Path::new("/bin/bash").exists();
    let mut shell = Command::new(if usual { "/bin/bash" } else { "bash" });
    shell.args(["--noprofile", "--norc"]);
    shell
}
