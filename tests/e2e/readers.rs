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
        "{files: [copy.sh, 'raw/**', '*/a.c?v'], cmd: sh copy.sh}",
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

/// An author who has locked, pushed and committed a sum of 111: 1 from a file that git tracks, and the
/// rest from two that it ignores. `sum` is a stage without its command.
fn summed(sum: &str, remote: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  sum: {{{sum}, cmd: sh src/sum.sh}}
  total: {{inputs: {{sum: sum}}, gather: all, publish: out, cmd: 'cat $(find $sum/ -name s) | awk -f src/add > $out/s', files: [src/add]}}"
    ));
    project.write(".gitignore", "raw*\n");
    project.write("src/add", "{s += $1} END {print s}");
    project.write("src/sum.sh", "cat d/*.csv | awk -f src/add > $out/s\n");
    project.write("src/helper.sh", "");
    for (name, value) in [("a", "1\n"), ("raw1", "10\n"), ("raw2", "100\n")] {
        project.write(&format!("d/{name}.csv"), value);
    }
    project.ok("lock --run");
    project.ok(&format!("push {remote}"));
    project.commit();
    assert_eq!(project.read("out/s"), "111\n");
    project
}

#[test]
fn nothing_is_computed_from_a_folder_that_lacks_the_locked_data() {
    for sum in ["files: [src, d]", "files: [src, 'd/*.csv']"] {
        let (_shared, remote) = remote();
        let author = summed(sum, &remote);
        let edits: [fn(&Project); 5] = [
            |reader| reader.edit_file("src/sum.sh", "cat", "true; cat"),
            |reader| reader.edit("sum: {files", "sum: {matrix: {seed: [1]}, files"),
            |reader| reader.write("d/raw1.csv", "10\n"),
            |reader| reader.write("d/mine.csv", "5\n"),
            |reader| drop(reader.tool("git rm -q src/helper.sh")),
        ];
        for edit in edits {
            let reader = author.cloned();
            reader.ok(&format!("run {remote}")).says("0 ran");
            edit(&reader);
            for line in ["run", &format!("run {remote}"), "run --force sum"] {
                reader.exits(2, line).says(".csv` is absent");
            }
            assert_eq!(reader.read("out/s"), "111\n");
        }
        // The hint's way to do without them.
        let reader = author.cloned();
        reader.edit("[src, ", "[src, '!d/raw1.csv', '!d/raw2.csv', ");
        reader.ok(&format!("run {remote}"));
        assert_eq!(reader.read("out/s"), "1\n");
        // An author's folder is what it is.
        author.tool("rm d/raw1.csv d/raw2.csv");
        author.ok(&format!("run {remote}"));
        assert_eq!(author.read("out/s"), "1\n");
    }
}

#[test]
fn nothing_is_computed_from_a_glob_that_matches_less_than_it_did() {
    let (_shared, remote) = remote();
    let author = summed("matrix: {f: {glob: [d/*.csv]}}, files: [src, $f]", &remote);
    let reader = author.cloned();
    reader
        .exits(2, &format!("run {remote}"))
        .says(".csv` is absent")
        .says("`--at @lock`");
    reader.edit("[d/*.csv]", "[d/*.csv, '!raw*']");
    reader.ok(&format!("run {remote}"));
    assert_eq!(reader.read("out/s"), "1\n");
}

#[test]
fn a_deleted_script_is_an_edit_and_only_data_may_be_absent() {
    let (_shared, remote) = remote();
    let author = summed("files: [src, d/raw1.csv, d/raw2.csv, d/a.csv]", &remote);
    let shallow = |origin: &Project| {
        let (clone, path) = (Project::empty(), origin.path(""));
        clone.tool(&format!(
            "git clone -q --depth 1 file://{} .",
            path.display()
        ));
        clone
    };
    let has_result = |reader: &Project| {
        let codes = ["run", "verify", "lock"].map(|it| reader.call(&format!("{it} {remote}")).code);
        assert!(codes == [0, 0, 0] || codes == [2, 1, 1], "{codes:?}");
        codes[0] == 0
    };
    assert!(has_result(&shallow(&author)));
    let reader = author.cloned();
    reader.tool("rm src/helper.sh");
    assert!(!has_result(&reader));
    reader.commit();
    assert!(!has_result(&reader));
    assert!(!has_result(&shallow(&reader)));
    reader.tool("rm -rf .git");
    assert!(!has_result(&reader));

    // Data need not be ignored, if git has never had it.
    let reader = author.cloned();
    reader.write(".gitignore", "");
    assert!(has_result(&reader));
}

#[test]
fn a_result_that_was_made_here_never_gives_way_to_the_locked_one() {
    let (_shared, remote) = remote();
    let author = summed("files: [src, d/raw1.csv, d/raw2.csv, d/a.csv]", &remote);
    let co_author = author.cloned();
    co_author.ok(&format!("run {remote}"));
    for project in [author, co_author] {
        project.write("d/raw1.csv", "20\n");
        project.write("d/raw2.csv", "200\n");
        project.ok("run");
        project.tool("rm d/raw1.csv d/raw2.csv");
        project
            .exits(2, &format!("run {remote}"))
            .says("d/raw1.csv");
        project.exits(1, &format!("verify {remote}"));
        assert_eq!(project.read("out/s"), "221\n");
    }
}

#[test]
fn the_lock_names_the_tasks_of_a_glob_that_matches_nothing_here() {
    let (_shared, remote) = remote();
    let first = "{matrix: {f: {glob: raw/*.csv}}, files: [copy.sh, $f], cmd: sh copy.sh}";
    let author = author(first, &remote);
    let reader = author.cloned();
    for (code, line) in [(2, "run"), (1, "show table")] {
        reader
            .exits(code, &format!("{line} {remote}"))
            .says("`--at @lock`");
    }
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
