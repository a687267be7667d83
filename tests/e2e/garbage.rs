use std::process::Stdio;

use crate::project::{Project, wait_until};

const PIPELINE: &str = "params: {v: plain}\nprofiles: {p: {v: profiled}}\nstages: {a: {with: {v: $v}, cmd: echo $v > $out/f}}";

fn blobs(project: &Project) -> String {
    let mut blobs: Vec<_> = project
        .files("cache/v1/blobs")
        .into_values()
        .map(|bytes| String::from_utf8(bytes).unwrap().trim().to_owned())
        .collect();
    blobs.sort();
    blobs.join(" ")
}

#[test]
fn gc_keeps_what_any_project_or_profile_uses() {
    let (project, other) = (
        Project::new(&PIPELINE.replace("plain", "old")),
        Project::new(&PIPELINE.replace("plain", "theirs")),
    );
    let shared = format!("--cache {}", project.path("cache").display());
    project.ok("run");
    project.edit("old", "new");
    for line in ["run", "run --profile p", "run --set v=set"] {
        project.ok(line);
    }
    other.ok(&format!("run {shared}"));
    other.ok(&format!("gc {shared}"));
    project.ok("gc");
    assert_eq!(blobs(&project), "new profiled set theirs");
    assert_eq!(other.ran(&shared), "");
    drop(other);
    project.ok("gc --forget-set");
    assert_eq!(blobs(&project), "new profiled");
    assert_eq!(project.ran("") + &project.ran("--profile p"), "");
    project.ok("verify");
}

#[test]
fn a_dry_run_lists_exactly_what_goes_and_nothing_foreign_goes() {
    let (project, outside) = (Project::new(PIPELINE), Project::new(""));
    project.ok("run");
    project.edit("plain", "new");
    project.ok("run");
    for name in [
        "cache/notes.txt",
        "cache/tmp/notes.txt",
        "cache/v1/blobs/ab/notes.txt",
        "cache/tmp/.respline-left",
    ] {
        project.write(name, "mine");
    }
    outside.write(&"c".repeat(64), "elsewhere");
    std::os::unix::fs::symlink(outside.path(""), project.path("cache/v1/records/cc")).unwrap();
    let before = project.files("");
    let listed = project.json("gc --dry-run");
    assert!(project.files("") == before);
    project.ok("gc");
    let after = project.files("");
    let gone: Vec<_> = before
        .iter()
        .filter(|(name, _)| !after.contains_key(*name))
        .map(|(name, bytes)| (name.as_str(), bytes.len() as u64))
        .collect();
    let mut promised: Vec<_> = listed["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| {
            (
                file["path"].as_str().unwrap(),
                file["bytes"].as_u64().unwrap(),
            )
        })
        .collect();
    promised.sort();
    // A blob, its record, the older journal, its graph and the temporary file.
    assert_eq!((gone.len(), &gone), (5, &promised));
    assert_eq!(
        listed["bytes"],
        gone.iter().map(|(_, size)| size).sum::<u64>()
    );
    assert_eq!(outside.files("").len(), 2);
}

#[test]
fn gc_during_a_run_is_refused() {
    let project = Project::new("");
    let here = project.path("").display().to_string();
    let script = format!("touch {here}/begun; until test -e {here}/go; do sleep 0.01; done");
    project.write(
        "pipeline.yaml",
        format!("stages: {{a: {{resources: {{time: 60s}}, cmd: '{script}'}}}}"),
    );
    let mut run = project
        .command("run")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| project.path("begun").exists());
    project
        .exits(1, "gc")
        .says("another respline is using the cache");
    project.write("go", "");
    assert!(run.wait().unwrap().success());
    project.ok("gc");
    assert_eq!(project.ran(""), "");
}
