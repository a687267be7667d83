//! `verify` exits 0 only for what it has checked.

use std::fs;

use crate::project::Project;

const STUDY: &str = "stages:
  fit: {files: [fit.sh], cmd: 'sh fit.sh > $out/m.csv'}
  table: {uses: table, inputs: {table: fit}, publish: out/table}
  other: {cmd: 'echo 1 > $out/f', publish: out/other}";

fn finished(line: &str) -> Project {
    let project = Project::new(STUDY);
    project.write("fit.sh", "echo accuracy; echo 0.91");
    project.ok(line);
    project.ok("verify");
    project
}

#[test]
fn files_that_todays_pipeline_has_not_made_do_not_pass() {
    let undo: [fn(&Project); 4] = [
        |project| project.edit_file("fit.sh", "0.91", "0.12"),
        |project| project.edit("sh fit.sh", "bash fit.sh"),
        |project| fs::remove_file(project.path("fit.sh")).unwrap(),
        |project| fs::remove_dir_all(project.path("cache")).unwrap(),
    ];
    for (start, check) in [("lock --run", "lock"), ("run", "published")] {
        for undo in undo {
            let project = finished(start);
            undo(&project);
            for flags in ["", "table", "--rerun"] {
                let printed = project.exits(1, &format!("verify {flags}"));
                assert!(
                    printed.stdout.starts_with("not made: "),
                    "{}",
                    printed.stdout
                );
                printed.prints(&format!("{check}: not made"));
            }
        }
    }
}

#[test]
fn a_target_is_checked_apart_from_what_is_not_made() {
    let project = finished("lock --run");
    project.edit_file("fit.sh", "0.91", "0.12");
    project
        .ok("verify other")
        .prints("lock: identical (1 of 1 files)");
    project
        .exits(1, "verify")
        .prints("lock: not made (2 of 3 files), 1 identical\n");
    project.ok("run");
    project
        .exits(1, "verify")
        .prints("differs: out/table/table.csv: `accuracy` moved by 0.87 of its size");
}

#[test]
fn a_published_file_must_be_the_result_too() {
    for start in ["lock --run", "run"] {
        let project = finished(start);
        project.write("out/table/table.csv", "accuracy\n0.99\n");
        project
            .exits(1, "verify")
            .prints("in the published file, `accuracy` moved");
        fs::remove_file(project.path("out/table/table.csv")).unwrap();
        project
            .exits(1, "verify")
            .prints("out/table/table.csv: it is missing");
    }
    let project = finished("lock --run");
    project.edit("echo 1 > $out/f", "echo 2 | tee $out/g > $out/f");
    project.ok("run");
    project.write("out/other/f", "1\n");
    project
        .exits(1, "verify")
        .prints("differs: out/other/f: ")
        .prints("differs: out/other/g: it is not in the lock");
    project.edit("out/other", "out/moved");
    project
        .exits(1, "verify")
        .prints("differs: out/other/f: it is no longer made");
}

#[test]
fn with_nothing_to_check_it_fails() {
    let project = Project::new("stages: {a: {cmd: 'true'}}");
    project.exits(1, "verify").prints("no result to check");
    project.ok("run");
    project.ok("verify");
    project
        .exits(1, "verify a")
        .prints("cannot tell: a: no lock");
    project.ok("verify a --rerun");
    project.edit("true", "true; true");
    project.exits(1, "verify").prints("not made: a");
}

#[test]
fn a_stage_that_is_not_published_is_held_to_the_lock() {
    let project = finished("lock --run");
    project.edit(", publish: out/table", "");
    project.ok("lock --run");
    let lines = [
        "",
        "fit",
        "table",
        "--rerun",
        "--recompute",
        "--recompute table",
    ];
    let check = |code, verdict: &str, lines: &[&str]| {
        for line in lines {
            let printed = project.exits(code, &format!("verify {line}"));
            printed.prints(&format!("unpublished: {verdict}"));
        }
    };
    check(0, "identical", &lines);
    project.edit_file("fit.sh", "0.91", "0.12");
    check(1, "not made", &lines[..4]);
    project.ok("run");
    check(1, "differs", &lines);
    project.edit_file("fit.sh", "0.12", "0.9100000001");
    project.ok("run");
    check(0, "within tolerance", &lines);

    // A clone has only the lock.
    for (from, to, code, verdicts) in [
        ("0.9100000001", "0.91", 0, ["identical", "identical"]),
        ("0.91", "0.9100000001", 1, ["cannot tell", "cannot tell"]),
        ("0.9100000001", "0.12", 1, ["differs", "cannot tell"]),
    ] {
        fs::remove_dir_all(project.path("cache")).unwrap();
        project.edit_file("fit.sh", from, to);
        project.ok("run");
        check(code, verdicts[0], &["", "fit"]);
        check(code, verdicts[1], &["table"]);
    }
    project.edit("  table:", "  renamed:");
    project
        .exits(1, "verify renamed")
        .prints("differs: renamed: it is not in the lock");
}

#[test]
fn in_a_clone_the_published_files_answer_for_runs_that_may_have_moved_a_little() {
    let project = finished("lock --run");
    project.commit();
    let clone = project.cloned();
    clone.edit_file("fit.sh", "0.91", "0.9100000001");
    clone.ok("run");
    clone.ok("verify").prints("lock: within tolerance");
}

#[test]
fn the_tasks_of_a_list_that_has_not_run_are_not_made() {
    let project = Project::new(
        r"stages:
  list: {cmd: printf 'id\n1\n2\n3\n' > $out/ids.csv}
  fit: {inputs: {list: list}, matrix: {id: $list.id}, cmd: echo $id > $out/a, publish: out}",
    );
    project.ok("lock --run");
    project
        .ok("verify")
        .prints("lock: identical (3 of 3 files)");
    fs::remove_dir_all(project.path("cache")).unwrap();
    project
        .exits(1, "verify")
        .prints("lock: not made (3 of 3 files)");
    project.ok("verify --recompute");
}
