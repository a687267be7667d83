use std::process::Stdio;

use crate::project::{Project, wait_until};

const PIPELINE: &str = "params: {v: plain}\nprofiles: {p: {v: profiled}}\nstages: {a: {with: {v: $v}, watch: false, cmd: echo $v > $out/f}}";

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
    assert_eq!(blobs(&project), "new old profiled set theirs");
    project.ok("gc --keep-runs 0");
    assert_eq!(blobs(&project), "new profiled set theirs");
    assert_eq!(other.ran(&shared), "");
    drop(other);
    project.ok("gc --forget-set");
    assert_eq!(blobs(&project), "new profiled theirs");
    project.ok("gc --keep-runs 0");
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
    let listed = project.json("gc --keep-runs 1 --dry-run");
    assert!(project.files("") == before);
    assert_eq!(listed["runs"][0]["run"], "@1");
    project
        .ok("gc --keep-runs 1")
        .says("forgetting @1 of pipeline.yaml (20");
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
        format!("stages: {{a: {{resources: {{time: 60s}}, watch: false, cmd: '{script}'}}}}"),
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

const PAPER: &str = "stages:
  fit: {files: [fit.sh], cmd: 'sh fit.sh > $out/loss'}
  paper: {inputs: {fit: fit}, cmd: 'echo loss $(cat $fit/loss) > $out/paper.txt', publish: out}";

fn run_with(project: &Project, script: &str) {
    project.write("fit.sh", script);
    project.ok("run");
}

/// It has tagged its second run as `sent`, whose paper is `sent.txt`, and has run twice since.
fn submitted() -> Project {
    let project = Project::new(PAPER);
    run_with(&project, "echo 1");
    run_with(&project, "echo 2");
    project.ok("lock");
    project.commit();
    project.tool("git -c user.name=a -c user.email=a@example.org tag --no-sign -m sent sent");
    project.write("sent.txt", project.read("out/paper.txt"));
    run_with(&project, "echo 3");
    run_with(&project, "echo 4");
    project.ok("lock");
    project
}

#[track_caller]
fn script_behind_sent(project: &Project) -> String {
    project.ok("export sent.txt then --sources --lineage --force");
    project.read("then/fit/fit.sh")
}

#[test]
fn a_bare_gc_forgets_no_run_and_no_result() {
    let project = submitted();
    project.write("fit.sh", "echo killed");
    project.ok("run fit");
    let journals = project.files("cache/v1/runs").into_keys();
    for name in journals.filter(|name| name.ends_with("/5") || name.ends_with("/5.graph")) {
        std::fs::remove_file(project.path(&format!("cache/v1/runs/{name}"))).unwrap();
    }
    project.write("fit.sh", "echo 4");
    let before = project.files("cache/v1");
    project.ok("gc").says("3 past runs stay; `--keep-runs N`");
    project.ok("gc --keep-for 1d");
    project.ok("gc --forget-set");
    assert!(project.files("cache/v1") == before);
    project.ok("gc --keep-runs 9");
    assert!(!blobs(&project).contains("killed"));
}

#[test]
fn a_renamed_projects_results_go_only_when_their_runs_are_forgotten() {
    let (project, other) = (
        Project::new(PIPELINE),
        Project::new(&PIPELINE.replace("plain", "theirs")),
    );
    let shared = format!("--cache {}", project.path("cache").display());
    other.ok(&format!("run {shared}"));
    std::fs::rename(other.path("pipeline.yaml"), other.path("renamed.yaml")).unwrap();
    for line in ["gc", "gc --keep-runs 1", "gc --keep-for 1d"] {
        project.ok(line);
        assert_eq!(blobs(&project), "theirs", "{line}");
    }
    project.ok("gc --keep-runs 0").says("forgetting @0 of /");
    assert_eq!(blobs(&project), "");
}

#[test]
fn a_tagged_run_stays_until_its_tag_is_given_up() {
    let project = submitted();
    project
        .ok("gc --keep-runs 1 --forget-tag draft-*")
        .says("forgetting @1 of")
        .says("keeping, for the tag sent, @2 of")
        .says("forgetting @3 of");
    assert_eq!(blobs(&project).matches("echo").count(), 2);
    assert_eq!(script_behind_sent(&project), "echo 2");
    project.write("fit.sh", "echo 2");
    assert_eq!(project.json("status")["to_run"], 0);

    project.write("fit.sh", "echo 4");
    project.exits(2, "gc --forget-tag sent");
    project.ok("gc --keep-runs 1 --forget-tag se*");
    assert_eq!(blobs(&project).matches("echo").count(), 1);
}

#[test]
fn a_tag_counts_from_another_project_on_the_cache_and_after_a_move() {
    let (project, other) = (submitted(), Project::new(PIPELINE));
    let cache = project.path("cache");
    other.ok(&format!("gc --keep-runs 0 --cache {}", cache.display()));
    assert_eq!(script_behind_sent(&project), "echo 2");

    std::fs::create_dir(project.path("paper")).unwrap();
    project.tool("mv cache out fit.sh pipeline.yaml pipeline.lock paper");
    project.ok("gc --keep-runs 0 -f paper/pipeline.yaml");
    project.tool("mv paper/cache paper/pipeline.yaml .");
    assert_eq!(script_behind_sent(&project), "echo 2");
}

#[test]
fn the_code_of_the_tags_day_stays_though_other_code_gave_the_same_files() {
    let project = Project::new(PAPER);
    run_with(&project, "echo 1 # before");
    run_with(&project, "echo 1 # tagged");
    project.ok("lock");
    project.commit();
    project.tool("git tag sent");
    run_with(&project, "echo 1 # after");
    run_with(&project, "echo 2");
    project.ok("lock");
    project.ok("gc --keep-runs 0");
    project.write("fit.sh", "echo 1 # tagged");
    assert_eq!(project.ran(""), "");
}

#[test]
fn a_tags_results_stay_though_no_run_here_has_published_them() {
    let project = submitted();
    std::fs::remove_dir_all(project.path("cache/v1/runs")).unwrap();
    project.ok("gc --keep-runs 0");
    assert_eq!(script_behind_sent(&project), "echo 2");
    assert_eq!(blobs(&project).matches("echo").count(), 2);
}

#[test]
fn nothing_is_forgotten_while_a_tag_cannot_be_read() {
    let project = submitted();
    project.write("pipeline.lock", "<<<<<<< HEAD\n");
    project.commit();
    project.tool("git tag broken");
    project.tool("git tag a-file HEAD:fit.sh");
    let before = project.files("cache/v1");
    project.ok("gc");
    project
        .exits(1, "gc --keep-runs 1")
        .says("cannot read `pipeline.lock` of the tag `broken`")
        .says("--forget-tag");
    project
        .with_variable("PATH", "", "gc --keep-runs 1")
        .expecting(1, "gc")
        .says("cannot start `git`");
    assert!(project.files("cache/v1") == before);
    project.ok("gc --keep-runs 1 --forget-tag broken");
    assert_eq!(script_behind_sent(&project), "echo 2");
    project
        .with_variable("PATH", "", "gc --keep-runs 1 --forget-tag *")
        .expecting(0, "gc");
}

#[test]
fn the_tagged_locks_of_earlier_releases_keep_their_results() {
    for release in ["release-2df94f6", "release-7ef6b0b"] {
        let project = Project::fixture(release);
        project.write(".gitignore", "cache\n");
        project.commit();
        project.tool("git tag sent");
        project.write("sent.csv", project.read("out/losses/table.csv"));
        let trail = project.json("lineage sent.csv");
        project.write("pipeline.yaml", PIPELINE);
        project.ok("run");
        project.ok("lock");
        project.ok("gc --keep-runs 0").says("for the tag sent");
        assert_eq!(project.json("lineage sent.csv"), trail, "{release}");
        project.ok("export sent.csv then --lineage");
    }
}

#[test]
fn the_run_behind_a_tagged_file_stays_whatever_the_lock_says() {
    for first in ["run", "lock --run"] {
        let project = Project::new(PAPER);
        project.write("fit.sh", "echo 1");
        project.ok(first);
        run_with(&project, "echo 2");
        project.commit();
        project.tool("git tag sent");
        project.write("sent.txt", project.read("out/paper.txt"));
        run_with(&project, "echo 3");
        run_with(&project, "echo 4");
        project
            .ok("gc --keep-runs 1")
            .says("forgetting @1 of")
            .says("keeping, for the tag sent, @2 of");
        assert_eq!(script_behind_sent(&project), "echo 2");
    }
}
