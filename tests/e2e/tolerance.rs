//! "Within tolerance" holds for every cell, or is not said.

use std::fs;

use crate::project::Project;

/// A project whose published column was locked as `old`, and is now `new`.
fn moved(old: &str, new: &str) -> Project {
    let pipeline = "stages: {a: {files: [t.csv], cmd: 'cp t.csv $out; cksum t.csv > $out/p.svg', publish: out}}";
    let project = Project::new(pipeline);
    let write =
        |values: &str| project.write("t.csv", format!("v\n{}\n", values.replace(' ', "\n")));
    write(old);
    project.ok("run");
    project.ok("lock");
    write(new);
    project.ok("run");
    project
}

fn verdict(project: &Project, flags: &str) -> String {
    let report = project.call(&format!("verify --json {flags}")).json();
    assert_eq!(report["ok"], report["lock"]["verdict"] != "differs");
    report["lock"]["verdict"].as_str().unwrap().to_owned()
}

fn forget_cache(project: &Project) {
    fs::remove_dir_all(project.path("cache")).unwrap();
}

#[test]
fn a_small_cell_is_measured_against_itself() {
    let project = moved("1000 1e-12", "1000 1e-4");
    assert_eq!(verdict(&project, ""), "differs");
    assert_eq!(
        verdict(&project, "--absolute-tolerance 1e-3"),
        "within tolerance"
    );
    forget_cache(&project);
    assert_eq!(verdict(&project, ""), "differs");
}

#[test]
fn swaps_that_no_summary_shows_are_found_or_the_verdict_is_weaker() {
    let project = moved("1 2 4 3 5 6", "2 1 3 4 5 6");
    project.ok("gc --keep-runs 0");
    assert_eq!(verdict(&project, ""), "differs");
    forget_cache(&project);
    assert_eq!(verdict(&project, ""), "summaries agree");
}

#[test]
fn a_fresh_clone_is_compared_cell_by_cell_with_the_files_that_came_with_it() {
    for (new, expected) in [
        ("1 2 4 3 5 6.0000001", "within tolerance"),
        ("2 1 3 4 5 6", "differs"),
    ] {
        let project = moved("1 2 4 3 5 6", "1 2 4 3 5 6");
        forget_cache(&project);
        project.write("t.csv", format!("v\n{}\n", new.replace(' ', "\n")));
        project.ok("run");
        assert_eq!(verdict(&project, ""), expected);
    }
}

#[test]
fn only_a_picture_is_excused_by_the_numbers_beside_it() {
    let project = moved("1 2", "1 2.0000001");
    assert_eq!(verdict(&project, ""), "within tolerance");
    project.edit("cksum t.csv > $out/p.svg", "echo yes > $out/answer.txt");
    project.ok("run");
    project.ok("lock");
    project.edit("yes", "no");
    project.write("t.csv", "v\n1\n2\n");
    project.ok("run");
    assert_eq!(verdict(&project, ""), "differs");
}

#[test]
fn the_same_numbers_in_other_rows_differ() {
    let project =
        Project::new("stages: {a: {cmd: 'seq 6 | xargs -n 3 > $out/m.txt', publish: out}}");
    project.ok("run");
    project.ok("lock");
    project.edit("-n 3", "-n 2");
    project.ok("run");
    assert_eq!(verdict(&project, ""), "differs");
}

#[test]
fn an_old_published_file_does_not_pass_for_a_new_result() {
    let project = Project::new("stages: {a: {cmd: 'echo 1 > $out/f', publish: out}}");
    project.ok("run");
    project.ok("lock");
    project.edit("echo 1 > $out/f", "echo 2 | tee $out/g > $out/f");
    project.ok("run");
    project.write("out/f", "1\n");
    assert_eq!(verdict(&project, ""), "differs");
    assert_eq!(
        project.call("verify --json").json()["lock"]["not_locked"],
        1
    );
}
