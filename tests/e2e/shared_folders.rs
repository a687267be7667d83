//! Several stages that publish to one folder, the project's own included.

use std::fs;

use crate::project::Project;

const TWO: &str = "stages:
  a: {cmd: 'echo same > $out/a.txt; echo old > $out/old.txt', publish: FOLDER}
  b: {cmd: 'echo same > $out/b.txt', publish: FOLDER/}
";

/// Runs `check` with a shared folder and with the project's own, and gives it that folder's name.
fn in_both(check: impl Fn(Project, &dyn Fn(&str) -> String)) {
    for folder in ["out", "."] {
        let project = Project::new(&TWO.replace("FOLDER", folder));
        let path = |name: &str| format!("{folder}/{name}");
        project.write(&path("mine.txt"), "mine");
        check(project, &path);
    }
}

#[test]
fn each_stage_keeps_and_removes_only_its_own_files() {
    in_both(|project, path| {
        project.ok("run");
        project.edit("; echo old > $out/old.txt", "");
        project.edit("same > $out/b.txt", "new > $out/b.txt");
        assert_eq!(project.ran("a"), "a:1");
        assert!(!project.path(&path("old.txt")).exists());
        assert_eq!(project.read(&path("b.txt")), "same\n");
        assert_eq!(project.ran(&path("b.txt")), "b:1");
        assert_eq!(project.read(&path("b.txt")), "new\n");
        assert_eq!(project.read(&path("a.txt")), "same\n");

        project.edit("  b: {", "  # b: {");
        project.ok("run");
        assert!(!project.path(&path("b.txt")).exists());
        assert_eq!(project.read(&path("mine.txt")), "mine");
        project.exits(2, "run typo").says("unknown target");
    });
}

#[test]
fn a_clash_stops_the_run_and_replaces_nothing() {
    in_both(|project, path| {
        project.ok("run");
        project.edit("same > $out/b.txt", "other > $out/a.txt");
        for line in ["run", "run b"] {
            project.exits(1, line).says("b and a both publish");
        }
        project.edit(
            "echo other > $out/a.txt",
            "mkdir $out/a.txt; echo > $out/a.txt/f",
        );
        project.exits(1, "run").says("b and a both publish");
        assert_eq!(project.read(&path("a.txt")), "same\n");
        assert_eq!(project.read(&path("b.txt")), "same\n");

        // A file may move from one stage to the other.
        project.edit("same > $out/a.txt", "same > $out/c.txt");
        project.edit(
            "mkdir $out/a.txt; echo > $out/a.txt/f",
            "echo moved > $out/a.txt",
        );
        project.ok("run");
        assert_eq!(project.read(&path("a.txt")), "moved\n");
    });
}

#[test]
fn the_lock_and_the_audit_tell_the_stages_apart() {
    in_both(|project, path| {
        project.ok("lock --run");
        project
            .ok("verify")
            .prints("lock: identical (3 of 3 files)");
        project.ok("verify b").prints("identical (1 of 1 files)");
        project
            .ok("verify --recompute a")
            .prints("identical (2 of 2 files)");
        for at in ["", "--at @lock", "--at @0"] {
            let name = path("b.txt");
            let name = name.trim_start_matches("./");
            let lineage = project.ok(&format!("lineage {name} {at}"));
            assert!(!lineage.prints("b.txt").stdout.contains("a.txt"), "{at}");
        }
        project.edit("; echo old > $out/old.txt", "");
        project.ok("run");
        project.ok("verify b");
        for line in ["verify a", "verify"] {
            let found = project.exits(1, line);
            found.prints("old.txt: it is no longer made");
        }
    });
}

#[test]
fn a_result_in_the_projects_folder_is_never_a_source() {
    for files in ["[.]", "['*.txt']"] {
        let project = Project::new(&format!(
            "stages:
  a: {{files: {files}, cmd: 'ls *.txt > $out/list.txt', publish: .}}
  b: {{cmd: 'echo > $out/b.txt', publish: .}}"
        ));
        project.write("mine.txt", "mine");
        project.ok("lock --run");
        assert_eq!(project.ran(""), "", "{files}");
        project.commit();

        let clone = project.cloned();
        assert_eq!(clone.ran(""), "a:1 b:1");
        assert_eq!(clone.ran(""), "", "{files}");
        clone.ok("verify");

        // Nor is one that is no longer made.
        project.edit("b.txt", "c.txt");
        project.ok("run");
        assert_eq!(project.ran(""), "", "{files}");
        assert!(!project.path("b.txt").exists());
        assert_eq!(project.read("list.txt"), "mine.txt\n");

        project.edit(files, "[c.txt]");
        project.exits(2, "run").says("inputs: {b: b}");
    }
}

#[test]
fn no_file_of_the_users_is_lost_in_the_projects_folder() {
    let project = Project::new("stages: {a: {cmd: 'echo made > $out/notes.md', publish: .}}");
    project.write("notes.md", "mine");
    project.ok("run").says("it is kept as `notes.edited-");
    assert!(project.files("").values().any(|it| it == b"mine"));

    for (name, place) in [
        ("pipeline.yaml", "pipeline.yaml"),
        ("pipeline.lock", "pipeline.lock"),
        (".git/config", ".git"),
        ("cache/x", "cache"),
    ] {
        let cmd = format!("mkdir $out/.git $out/cache; echo > $out/{name}");
        let pipeline = format!("stages: {{a: {{cmd: '{cmd}', publish: .}}}}");
        project.write("pipeline.yaml", &pipeline);
        let refusal = format!("a would publish over `{place}`");
        project.exits(1, "run").says(&refusal);
        assert_eq!(project.read("pipeline.yaml"), pipeline);
    }

    project.write("run.sh", "echo new > $out/run.sh");
    project.write(
        "pipeline.yaml",
        "stages: {a: {files: [run.sh], cmd: sh run.sh, publish: .}}",
    );
    project.exits(2, "run").says("is computed from that file");
    assert_eq!(project.read("run.sh"), "echo new > $out/run.sh");
}

#[test]
fn only_an_edit_of_the_users_makes_a_run_dirty() {
    let project = Project::new(&TWO.replace("FOLDER", "."));
    project.write("mine.txt", "mine");
    project.ok("run");
    project.commit();
    let is_dirty = |stage: &str| {
        project.ok(&format!("run --force {stage}"));
        let lineage = project.json(&format!("lineage {stage}")).to_string();
        lineage.contains("\"dirty\":true")
    };
    fs::remove_file(project.path("old.txt")).unwrap();
    assert!(!is_dirty("a"));
    project.write("mine.txt", "edited");
    assert!(is_dirty("b"));
}
