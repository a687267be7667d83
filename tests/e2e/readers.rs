//! A reader has a clone and a remote, and neither the raw data nor the tools.

use crate::commits::remote;
use crate::project::{Printed, Project};

const RAW: &str = "x,y\n0,1\n1,3\n";

/// An author who has run `first` on data that git ignores, and has locked, pushed and committed.
fn author(first: &str, remote: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  first: {first}
  table: {{uses: table, inputs: {{table: first}}, gather: all, publish: out/table}}
  site: {{uses: report, audit: true, inputs: {{table: table}}, publish: site}}"
    ));
    project.write(".gitignore", "/raw/\n/out/\n/site/\n");
    project.write("raw/a.csv", RAW);
    project.write("copy.sh", "cp raw/a.csv $out\n");
    project.ok("lock --run");
    project.ok(&format!("push {remote}"));
    project.commit();
    project
}

#[test]
fn a_reader_without_the_raw_data_gets_the_locked_results_however_it_is_named() {
    for first in [
        "{files: [copy.sh, raw/a.csv], cmd: sh copy.sh}",
        "{files: [copy.sh, raw], cmd: sh copy.sh}",
        "{files: [copy.sh, 'raw/*.csv'], cmd: sh copy.sh}",
        "{matrix: {f: [raw/a.csv]}, files: [copy.sh, $f], cmd: sh copy.sh}",
        "{uses: read, with: {file: raw/a.csv}}",
    ] {
        let (_shared, remote) = remote();
        let author = author(first, &remote);
        assert_eq!(
            author.cloned().rows(&format!("first {remote}")),
            author.rows("first"),
            "{first}"
        );
        author.cloned().ok(&format!("pull {remote}"));

        let reader = author.cloned();
        reader.exits(2, "run").says("raw");
        let printed = reader.ok(&format!("run {remote}"));
        printed.says("`first` has its locked results").says("0 ran");
        assert!(reader.files("out") == author.files("out"));
        assert!(reader.files("site") == author.files("site"));
        reader.ok("gc --keep-runs 0");
        reader.ok("verify").prints("lock: identical");

        // What lies downstream can be changed.
        reader.edit("gather: all,", "gather: all, with: {derive: {z: 2 * y}},");
        assert_eq!(reader.ran(&format!("table {remote}")), "table:1");
        assert_eq!(reader.cells("table", &["z"]), "2.0 6.0");
    }
}

#[test]
fn a_task_that_is_not_the_locked_one_gets_no_result() {
    let (_shared, remote) = remote();
    let author = author(
        "{files: [copy.sh, 'raw/*.csv'], with: {k: 1}, cmd: sh copy.sh}",
        &remote,
    );
    for (file, from, to) in [
        ("copy.sh", "cp", "ln"),
        ("pipeline.yaml", "sh copy", "bash copy"),
        ("pipeline.yaml", "k: 1", "k: 2"),
        ("pipeline.yaml", "raw/*.csv", "raw/b*.csv"),
        ("pipeline.yaml", "[copy.sh,", "[copy.sh, raw/more.txt,"),
        ("pipeline.yaml", "[copy.sh,", "[copy.sh, .gitignore,"),
    ] {
        let reader = author.cloned();
        reader.edit_file(file, from, to);
        reader.exits(2, &format!("run {remote}")).says("raw");
        reader
            .exits(1, &format!("show first {remote}"))
            .says("`--at @lock`");
        assert_eq!(
            reader.rows(&format!("first --at @lock {remote}")),
            author.rows("first")
        );
    }
    // Data of the reader's own is used, and the author must hear that theirs has gone.
    let reader = author.cloned();
    reader.write("raw/a.csv", "x,y\n0,7\n");
    reader.ok(&format!("run {remote}"));
    assert_eq!(reader.cells("table", &["y"]), "7");
    std::fs::remove_dir_all(author.path("raw")).unwrap();
    author.exits(2, "run").says("raw");
}

#[test]
fn a_folder_counts_as_absent_data_only_if_it_lacks_all_that_git_ignores() {
    let (author, (_shared, remote)) = (
        Project::new("stages:
  count: {files: [data], cmd: 'echo n > $out/t.csv; find data -name \"*.csv\" | wc -l >> $out/t.csv'}
  site: {uses: report, audit: true, inputs: {table: count}, publish: site}"),
        remote(),
    );
    author.write(".gitignore", "*.csv\n");
    for name in ["README", "a.csv", "b.csv"] {
        author.write(&format!("data/{name}"), name);
    }
    author.ok("lock --run");
    author.ok(&format!("push {remote}"));
    author.commit();
    let count = |project: &Project, flags: &str| {
        project.ok(&format!("run {flags}"));
        project.cells("count", &["n"])
    };
    let reader = author.cloned();
    reader
        .ok(&format!("run {remote}"))
        .says("the data that git ignores is absent")
        .says("0 ran");
    assert_eq!(count(&reader, ""), "2");
    reader.write("data/a.csv", "a.csv");
    assert_eq!(count(&reader, &remote), "1");

    let reader = author.cloned();
    reader.tool("git rm -q data/README");
    reader.write("data/NOTES", "");
    assert_eq!(count(&reader, &remote), "0");
    author.tool("rm data/a.csv data/b.csv");
    assert_eq!(count(&author, &remote), "0");
}

#[test]
fn the_lock_names_the_tasks_of_a_glob_that_matches_nothing_here() {
    let (_shared, remote) = remote();
    let first = "{matrix: {f: {glob: raw/*.csv}}, files: [copy.sh, $f], cmd: sh copy.sh}";
    let author = author(first, &remote);
    let reader = author.cloned();
    reader
        .exits(1, &format!("show table {remote}"))
        .says("`--at @lock`");
    assert_eq!(
        reader.rows(&format!("table --at @lock {remote}")),
        author.rows("table")
    );
}

#[test]
fn a_reader_without_a_tool_gets_the_locked_results_and_cannot_run_under_their_key() {
    let author = Project::new(
        "stages: {fit: {versions: [solver --version], cmd: 'solver > $out/t.csv', publish: out}}",
    );
    let (tools, (_shared, remote)) = (Project::empty(), remote());
    tools.write("solver", "#!/bin/sh\necho v; echo 3\n");
    tools.tool("chmod +x solver");
    let path = format!(
        "{}:{}",
        tools.path("").display(),
        std::env::var("PATH").unwrap()
    );
    for line in ["lock --run".to_owned(), format!("push {remote}")] {
        Printed::of(author.command(&line).env("PATH", &path)).expecting(0, &line);
    }
    author.commit();
    let reader = author.cloned();
    assert_eq!(reader.ran(&remote), "");
    assert_eq!(reader.cells("fit", &["v"]), "3");
    reader
        .exits(1, &format!("run --force {remote}"))
        .says("solver");
    reader.exits(1, "verify --rerun").prints("cannot tell: fit");
}

#[test]
fn a_clone_finds_sources_by_their_hashes_and_only_a_push_with_sources_sends_them() {
    let (shared, remote) = remote();
    let author = author("{files: [copy.sh, raw], cmd: sh copy.sh}", &remote);
    let holds = |text: &str| shared.files("").values().any(|it| it == text.as_bytes());
    assert!(!holds("cp raw/a.csv $out\n"));
    author.write("raw/private.txt", "names");
    author.write("raw/login.txt", "https://me:hunter2@example.org/data");
    author.ok("lock --run");
    author.ok(&format!("push {remote}"));
    let locked = author.commit();
    assert!(!holds("names"));
    author.tool("git mv copy.sh renamed.sh");
    author.commit();
    let in_working_tree = author.cloned();
    author.write("renamed.sh", "something else");
    author.commit();

    let line = format!("export first code --sources --at @{locked} {remote}");
    let shallow = Project::empty();
    shallow.tool(&format!(
        "git clone -q --depth 1 file://{} .",
        in_working_tree.path("").display()
    ));
    let shallow_line = line.replace(&locked, "HEAD");
    for (clone, line) in [(author.cloned(), &line), (shallow, &shallow_line)] {
        clone
            .exits(1, line)
            .says("`raw/private.txt`")
            .says("push --sources");
        assert_eq!(clone.read("code/copy.sh"), "cp raw/a.csv $out\n");
    }
    author
        .ok(&format!("push --sources --at @{locked} {remote}"))
        .says("left out raw/login.txt: it holds an address with a password");
    let clone = author.cloned();
    clone.exits(1, &line).says("`raw/login.txt`");
    assert_eq!(clone.read("code/raw/private.txt"), "names");
}

#[test]
fn a_reader_is_not_told_to_run_what_cannot_run() {
    let (_shared, remote) = remote();
    let reader = author("{files: [copy.sh, raw/a.csv], cmd: sh copy.sh}", &remote).cloned();
    reader.write("copy.sh", "cp raw/a.csv $out # edited\n");
    let printed = reader.exits(1, &format!("show first {remote}"));
    printed.says("cannot read `raw/a.csv`").says("`--at @lock`");
    assert!(!printed.stderr.contains("respline run"));
}
