//! Files that a release wrote must open in every later one. Never regenerate these fixtures; add new ones.

use crate::project::Project;

#[test]
fn a_cache_and_a_lock_of_format_1_open_whole() {
    let project = upgraded("format-1");
    let report = project.exits(1, "verify --json").json();
    assert_eq!(
        [&report["store"]["blobs"], &report["store"]["records"]],
        [4, 4]
    );
    assert_eq!(as_locked(&report), 2);
    // Its keys may be stale by now, as the code has changed. Its journals, records and blobs must still be read.
    let tasks = project.json("diff")["tasks"].clone();
    assert_eq!(
        tasks[0]["changes"][0],
        serde_json::json!({"field": "with.variables.v", "old": "\"1\"", "new": "\"2\""})
    );
    assert_eq!(
        tasks[1]["outputs"][0]["columns"][0]["largest_difference"],
        1.0
    );
    assert!(!project.ok("run").stderr.contains("warning"));
}

/// How many published files are the locked ones. Today's code has made none of them.
pub fn as_locked(report: &serde_json::Value) -> usize {
    assert_eq!(report["store"]["damaged"], serde_json::json!([]));
    assert_eq!(report["lock"]["verdict"], "not made");
    let files = report["lock"]["files"].as_array().unwrap().iter();
    files
        .filter(|file| file["detail"] == "the published file is the locked one")
        .count()
}

/// Each release's fixture, with its numbers of blobs and records.
const RELEASES: [(&str, [u64; 2]); 2] =
    [("release-2df94f6", [16, 8]), ("release-7ef6b0b", [22, 10])];

#[test]
fn each_releases_cache_and_lock_open_whole() {
    for (release, counts) in RELEASES {
        let project = upgraded(release);
        let report = project.exits(1, "verify --json").json();
        assert_eq!(
            [&report["store"]["blobs"], &report["store"]["records"]],
            counts
        );
        assert_eq!(as_locked(&report), 3);
        assert_eq!(
            project.rows("losses --at @0").len(),
            project.read("out/losses/table.csv").lines().count() - 1
        );
        project
            .ok("lineage out/losses/table.csv")
            .prints("network (seed=1)");
    }
}

#[test]
fn a_run_is_compared_with_each_releases_lock_and_then_locked_anew() {
    for (release, _) in RELEASES {
        let project = upgraded(release);
        project.ok("run losses");
        project.ok("verify losses").prints("lock: ");
        project.edit_file("data/points.csv", "\n1,", "\n1.5,");
        project
            .exits(1, "verify --recompute losses")
            .prints("lock: differs");
        project.call("run --keep-going");
        project.ok("lock");
        // One of the second release's stages always fails.
        let report = project.call("verify --json").json();
        assert_eq!(report["lock"]["verdict"], "identical");
        let tasks = report["unpublished"]["tasks"].as_array().unwrap();
        let mut others = tasks.iter().filter(|task| task["stage"] != "failing");
        assert!(others.all(|task| task["verdict"] == "identical"));
    }
}

#[test]
fn what_a_release_published_is_still_known_as_ours() {
    for (release, _) in RELEASES {
        let project = upgraded(release);
        let published = project.files("out/losses");
        std::fs::remove_file(project.path("pipeline.lock")).unwrap();
        project.edit("seeds: [0, 1]", "seeds: [2]");
        assert!(!project.ok("run losses").stderr.contains("warning"));
        let now = project.files("out/losses");
        assert!(now.keys().eq(published.keys()) && now != published);
    }
}

#[test]
fn the_fields_that_the_second_release_added_are_read() {
    let project = upgraded("release-7ef6b0b");
    project
        .ok("history")
        .prints("a9114deaa3-dirty")
        .prints("1 accepted");
    project.ok("lineage scaled --at @0").prints("(a comment)");
    project
        .ok("lineage tool --at @0")
        .prints("warning: it left `notes.txt`");
    project.ok("export scaled old --sources --at @2");
    assert!(
        project
            .files("old")
            .values()
            .any(|script| script.starts_with(b"#!/bin/sh"))
    );
    project.ok("log 22bda78b0b92").prints("exit status: 3");
    // The changelog's way to keep a command's result.
    project.ok("accept tool").prints("contract 1");
    assert_eq!(project.ran("tool"), "");
}

#[test]
fn a_lock_of_format_2_its_remote_and_its_archive_open_whole() {
    let project = Project::fixture("lock-format-2");
    // The checksums must mean what they did, or a small move would be called a difference.
    for (value, verdict) in [("0.25000001", "cannot tell"), ("0.26", "differs")] {
        project.write("t.csv", format!("name,v\na,{value}\nb,-3\n"));
        for (flag, check) in [("--recompute", "lock"), ("--sample 1m", "sample")] {
            project
                .exits(1, &format!("verify {flag}"))
                .prints(&format!("{check}: {verdict}"));
        }
    }
    for (cache, past) in [
        ("a", "--at @lock --remote remote"),
        ("b", "--at @archive --remote all.zip"),
    ] {
        let flags = format!("{past} --cache {cache}");
        assert_eq!(
            project.cells(&format!("out/t.csv {flags}"), &["v"]),
            "0.25 -3.0"
        );
        project
            .ok(&format!("lineage all {flags}"))
            .prints("  fit (seed=1)");
    }
    project.ok("export fit then --sources --at @archive --remote all.zip");
    assert_eq!(project.read("then/t.csv"), "name,v\na,0.25\nb,-3\n");
}

/// The fixture, after the changelog's upgrade step.
fn upgraded(release: &str) -> Project {
    let project = Project::fixture(release);
    project.write(
        "pipeline.yaml",
        project.read("pipeline.yaml").replace("version: 1\n", ""),
    );
    project
}
