//! Which of the project's files a task takes, and what happens when one is absent.

use std::fs;
use std::os::unix::fs::symlink;

use crate::project::Project;

const CLEAN: &str = "stages:
  clean: {files: [data/raw.csv], cmd: 'cp data/raw.csv $out/clean.csv', publish: data}\n";
const INPUTS: &str =
    "write `inputs: {clean: clean}`, which a command reads as \"$clean/clean.csv\"";

fn cleaning(reader: &str) -> Project {
    let project = Project::new(&format!("{CLEAN}  fit: {reader}"));
    project.write("data/raw.csv", "x,y\n0,1\n1,2\n");
    project
}

#[test]
fn a_published_result_is_refused_as_a_source_however_it_is_named() {
    for reader in [
        "{files: [data/clean.csv], cmd: 'true'}",
        "{files: [data/clean*], cmd: 'true'}",
        "{files: [link.csv], cmd: 'true'}",
        "{matrix: {f: [data/clean.csv]}, files: [$f], cmd: 'true'}",
        "{uses: dataset, with: {file: data/clean.csv}}",
    ] {
        let project = cleaning(reader);
        symlink("data/clean.csv", project.path("link.csv")).unwrap();
        project.exits(2, "run");
        project.ok("run clean");
        project.write("data/raw.csv", "x,y\n0,1\n1,3\n");
        for line in ["run", "run fit"] {
            project.exits(2, line).says(INPUTS);
        }
    }
}

#[test]
fn a_result_that_came_with_the_project_is_refused_with_or_without_a_lock() {
    for (has_lock, old) in [(true, None), (false, None), (false, Some("older"))] {
        let project = cleaning("{cmd: 'true'}");
        project.ok("run");
        if has_lock {
            project.ok("lock");
        }
        old.iter()
            .for_each(|old| project.write("data/clean.csv", old));
        fs::remove_dir_all(project.path("cache")).unwrap();
        project.edit(
            "{cmd: 'true'}",
            "{files: [data/clean.csv], cmd: 'cp data/clean.csv $out', publish: r}",
        );
        project.exits(2, "run").says(INPUTS);
        assert!(project.files("r").is_empty());
        project.ok("run clean");
        project.exits(2, "run fit").says(INPUTS);
    }
}

#[test]
fn folders_and_patterns_leave_out_what_respline_writes() {
    for (files, publish) in [
        ("'**/*.csv'", "reports"),
        (".", "reports"),
        ("data", "data/all"),
    ] {
        let project = Project::new(&format!(
            "params: {{p: 1}}
stages: {{a: {{files: [{files}], cmd: 'cat $(find . -name \"*.csv\" -o -name \"*.lock\") > $out/all.csv', publish: {publish}}}}}"
        ));
        project.write("data/a.csv", "1\n2\n3\n");
        let result = format!("{publish}/all.csv");
        project.ok("run");
        project.ok("run --set p=2");
        project.write(&result, "edited");
        for line in ["run", "run", "lock"] {
            project.ok(line);
        }
        assert_eq!(project.ran(""), "");
        fs::remove_dir_all(project.path("cache")).unwrap();
        fs::remove_file(project.path("pipeline.lock")).unwrap();
        project.ok("run");
        assert_eq!(project.read(&result), "1\n2\n3\n", "{files}");
    }
}

#[test]
fn a_pattern_leaves_out_the_results_in_a_folder_that_is_no_longer_published_to() {
    let project = Project::new(
        "stages: {a: {files: ['**/*.csv'], cmd: 'cat */*.csv > $out/all.csv', publish: reports}}",
    );
    project.write("data/a.csv", "1\n");
    project.ok("run");
    project.edit("publish: reports", "publish: results");
    for _ in 0..2 {
        assert_eq!(project.ran(""), "");
        assert_eq!(project.read("results/all.csv"), "1\n");
    }
    // A pattern that starts there takes them over.
    project.write(
        "pipeline.yaml",
        "stages: {b: {files: ['results/*.csv'], cmd: 'true'}}",
    );
    project.ok("run");
    assert_eq!(project.read("results/all.csv"), "1\n");
}

#[test]
fn a_users_file_in_a_published_folder_is_never_left_out_unsaid() {
    let project = Project::new(
        "stages: {a: {files: ['**/*.csv'], cmd: 'cat */*.csv > $out/all.csv', publish: data}}",
    );
    project.write("data/a.csv", "1\n");
    project.write("more/b.csv", "2\n");
    project
        .exits(2, "run")
        .says("`data/a.csv`, which is in a published folder");
    assert!(!project.path("data/all.csv").exists());
    project.edit("'**/*.csv'", "'**/*.csv', data");
    for _ in 0..2 {
        project.ok("run");
        assert_eq!(project.read("data/all.csv"), "1\n2\n");
    }
}

fn listing(files: &str) -> Project {
    let project = Project::new(&format!(
        "stages: {{a: {{files: [{files}], cmd: 'find * -type f | sort | xargs > $out/f', publish: r}}}}"
    ));
    for name in [
        "src/a.py",
        "src/notes.md",
        "src/prompt.md",
        "disk/2024/b.csv",
        "data/a.csv",
    ] {
        project.write(name, "");
    }
    project
}

#[test]
fn a_named_file_is_there_whatever_is_left_out() {
    for files in [
        "src, '!*.md', src/prompt.md",
        "src/prompt.md, '!src', src/a.py",
    ] {
        let project = listing(files);
        project.ok("run");
        assert_eq!(project.read("r/f"), "src/a.py src/prompt.md\n");
    }
}

#[test]
fn a_pattern_follows_links_and_refuses_a_circle() {
    let project = listing("'data/**/*.csv'");
    symlink("../disk/2024", project.path("data/2024")).unwrap();
    project.ok("run");
    assert_eq!(project.read("r/f"), "data/2024/b.csv data/a.csv\n");
    symlink("../../data", project.path("disk/2024/back")).unwrap();
    project
        .exits(2, "run")
        .says("the link `data/2024/back` leads in a circle");
    project.edit("csv'", "csv', '!./data/2024/back'");
    assert_eq!(project.ran(""), "");
}

#[test]
fn an_absent_file_breaks_only_its_stage_and_those_after_it() {
    for stage in [
        "{files: [raw.csv], cmd: 'cp raw.csv $out'}",
        "{files: ['raw*'], cmd: 'cp raw.csv $out'}",
        "{matrix: {f: [raw.csv]}, files: [$f], cmd: 'cp $f $out'}",
        "{matrix: {f: {glob: 'raw*'}}, files: [$f], cmd: 'cp $f $out'}",
        "{uses: read, with: {file: raw.csv}}",
    ] {
        let project = Project::new(&format!(
            "stages:
  private: {stage}
  after: {{uses: table, inputs: {{table: private}}, publish: after}}
  open: {{cmd: 'echo 1 > $out/f', publish: open}}"
        ));
        project.write("raw.csv", "x\n1\n");
        project.ok("run after");
        let published = project.files("after");
        fs::remove_file(project.path("raw.csv")).unwrap();

        project.exits(2, "run").says("raw").says("pipeline.yaml:2");
        assert!(!project.path("open").exists());
        assert_eq!(project.exits(1, "run --keep-going --json").json()["ran"], 1);
        project.ok("status").prints("raw");
        for line in ["run open", "list", "graph", "lineage open", "gc"] {
            project.ok(line);
        }
        assert!(project.files("after") == published);
        project.write("raw.csv", "x\n1\n");
        assert_eq!(project.ran(""), "", "{stage}");
    }
    let project =
        Project::new("stages: {a: {environment: uv.lock, cmd: 'true'}, b: {cmd: 'true'}}");
    project.ok("run b");
    project.exits(2, "run").says("cannot read `uv.lock`");
}

#[test]
fn a_folder_leaves_out_a_resolved_file_and_a_killed_runs_scratch() {
    let project = Project::new(
        "stages:
  unused: {environment: requirements.txt, cmd: 'true'}
  killed: {cmd: 'echo 1 > $out/f; kill -9 $PPID'}
  a: {files: [., '!pipeline.yaml'], cmd: 'find . -type f > $out/f', publish: r}",
    );
    project.write("requirements.txt", "");
    project.write("requirements.lock.txt", "");
    project.start("run killed --scratch tmp").wait().unwrap();
    assert!(!project.files("tmp").is_empty());
    project.ok("run a");
    assert_eq!(project.read("r/f"), "./requirements.txt\n");
}
