//! Asks git where the project stands.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::load::VARIANTS;
use crate::plan::Plan;
use crate::store::Git;

/// `None` without git, a repository or a commit.
pub fn state(plan: &Plan) -> Option<Git> {
    let root = plan.pipeline.identity().parent()?;
    // Looking is quicker than starting git to find none.
    root.ancestors()
        .find(|folder| folder.join(".git").exists())?;
    // Each run may change what it publishes, which says nothing of what it ran.
    let declared = plan
        .stages
        .ids()
        .filter_map(|stage| plan.spec(stage).publish.as_ref());
    let published = declared.map(|(folder, _)| folder.as_path());
    let left_out = published.chain([Path::new(VARIANTS)]).map(|folder| {
        let mut pattern = OsString::from(":(exclude,literal)");
        pattern.push(folder);
        pattern
    });
    let mut git = Command::new("git");
    git.args([
        "--no-optional-locks",
        "status",
        "--porcelain=v2",
        "--branch",
    ]);
    git.args(["--untracked-files=normal", "--", ":/"])
        .args(left_out);
    let output = git.current_dir(root).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let commit = text
        .lines()
        .find_map(|line| line.strip_prefix("# branch.oid "))?;
    (output.status.success() && commit != "(initial)").then(|| Git {
        commit: commit.to_owned(),
        dirty: text.lines().any(|line| !line.starts_with('#')),
    })
}
