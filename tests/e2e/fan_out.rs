//! One task for each file, and one for each row of a table.

use serde_json::Value;

use crate::project::Project;

const BY_FILE: &str = r#"stages:
  count:
    matrix: {file: {glob: ["data/*.csv", "!draft*"]}}
    files: [$file, "lib/**/*.sh", docs, "!docs/*.md", "!big"]
    cmd: echo "{\"files\":\"$(find . -type f | sort | xargs)\"}" > $out/seen.json
  rows: {uses: read, matrix: {file: {glob: data/*.csv}}}"#;

fn with_files() -> Project {
    let project = Project::new(BY_FILE);
    for name in
        "data/b.csv data/a.csv data/draft.csv data/.h.csv data/sub/c.csv lib/x.sh lib/in/y.sh \
                 lib/z.py docs/a.md docs/a.txt docs/sub/b.md docs/sub/big/f"
            .split_whitespace()
    {
        project.write(name, format!("name\n{name}\n"));
    }
    project
}

#[test]
fn a_glob_gives_a_task_for_each_file_and_a_new_file_runs_only_its_own() {
    let project = with_files();
    assert_eq!(project.ran(""), "count:2 rows:3");
    assert_eq!(project.cells("count", &["file"]), "data/a.csv data/b.csv");
    assert_eq!(
        project.rows("count")[1]["files"],
        "./data/b.csv ./docs/a.txt ./docs/sub/b.md ./lib/in/y.sh ./lib/x.sh"
    );
    assert_eq!(
        project.cells("rows --where file=data/b.csv", &["name"]),
        "data/b.csv"
    );
    project.write("data/new one.csv", "name\nnew\n");
    project.write("docs/a.md", "edited");
    assert_eq!(project.ran(""), "count:1 rows:1");
    project.write("data/a.csv", "name\nedited\n");
    // `count` only lists that file.
    assert_eq!(project.ran(""), "rows:1");
    project.write("lib/in/new.sh", "");
    assert_eq!(project.ran(""), "count:3");
}

#[test]
fn an_empty_glob_is_an_error_that_loses_nothing() {
    let project = with_files();
    project.ok("run");
    for (from, to) in [
        ("glob: data/*.csv", "glob: data/*.tsv"),
        ("**/*.sh", "**/*.rb"),
    ] {
        project.edit(from, to);
        project.exits(2, "run").says("no file matches");
        project.edit(to, from);
    }
    assert_eq!(project.ran(""), "");
    project.edit("$file,", "$fiel,");
    project.exits(2, "run").says("did you mean `file`?");
}

#[test]
fn names_that_only_look_like_patterns_keep_their_meaning() {
    let project = Project::new(
        "params: {script: '!s'}\nstages: {a: {files: ['a[1].csv', $script], matrix: {m: {glob: {x: 1}}}, cmd: 'cat a[[]1].csv ./!s'}}",
    );
    project.write("a[1].csv", "");
    project.write("!s", "");
    assert_eq!(project.ran(""), "a:1");
}

pub const BY_ROW: &str = r#"stages:
  list: {files: [subjects.csv], cmd: cp subjects.csv $out}
  each:
    inputs: {list: list}
    matrix: {subject: $list.id, seed: [0, 1]}
    with: {age: $list.age}
    cmd: echo "{\"score\":$((age + seed))}" > $out/m.json
    publish: out/each
  mean:
    uses: table
    inputs: {table: each}
    gather: [seed]
    with: {aggregate: {score: {mean: score}}}
  all: {uses: table, inputs: {table: mean}, gather: all, publish: out/all}
  other: {cmd: 'true'}"#;
pub const SUBJECTS: &str = "id,age\nzoe,30\n007,40\nzoe,30\n";

fn with_subjects() -> Project {
    let project = Project::new(BY_ROW);
    project.write("subjects.csv", SUBJECTS);
    project
}

#[test]
fn a_table_gives_a_task_for_each_value_and_a_new_row_runs_only_its_own() {
    let project = with_subjects();
    assert_eq!(project.ran(""), "list:1 each:4 mean:2 all:1 other:1");
    assert_eq!(
        project.read("out/all/table.csv"),
        "subject,score\nzoe,30.5\n007,40.5\n"
    );
    assert_eq!(project.json("history")["runs"].as_array().unwrap().len(), 1);
    project.write("subjects.csv", "id,age\nnew,1\nzoe,30\n007,40\n");
    assert_eq!(project.ran(""), "list:1 each:2 mean:1 all:1");
    project.write("subjects.csv", "id,age\nnew,2\nzoe,30\n");
    assert_eq!(
        project.ran("each --where subject=new --where seed=1"),
        "list:1 each:1"
    );
    assert_eq!(project.ran(""), "each:1 mean:1 all:1");
    assert_eq!(project.files("out/each").len(), 4);
    assert_eq!(project.ran("--force"), "list:1 each:4 mean:2 all:1 other:1");
    project.ok("verify --rerun");
}

#[test]
fn every_command_copes_before_the_list_has_run() {
    let project = with_subjects();
    project
        .ok("graph")
        .prints("each (cmd, tasks not known yet) <- list");
    assert_eq!(project.json("list")[1]["tasks"], Value::Null);
    project
        .ok("status")
        .prints("waits for list, and its tasks are known only then");
    project.ok("run --dry-run");
    assert_eq!(project.ran("other"), "other:1");
    project.ok("run list");
    project.ok("graph").prints("each (cmd, 4 tasks) <- list");
    assert_eq!(project.json("status each")["to_run"], 4);
    project.edit("aggregate", "agregate");
    project.write("subjects.csv", "id,age\nx,1\n");
    project.exits(2, "run").says("did you mean `aggregate`?");
}

#[test]
fn while_the_list_is_stale_its_tasks_results_stay_published_and_cached() {
    let project = with_subjects();
    project.ok("run");
    let published = project.files("out");
    project.write("subjects.csv", format!("{SUBJECTS}new,1\n"));
    project.ok("run other --force");
    project.ok("gc --keep-runs 0");
    project.exits(1, "lock");
    assert!(project.files("out") == published);
    assert_eq!(project.cells("mean --at @0", &["subject"]), "zoe 007");
    assert_eq!(project.ran(""), "list:1 each:2 mean:1 all:1");
}

#[test]
fn a_remote_and_an_archive_serve_the_list_and_its_tasks() {
    let author = with_subjects();
    author.ok("run");
    author.ok("push --remote remote");
    author.ok("export all --archive all.zip");
    for remote in ["remote", "all.zip"] {
        let reader = with_subjects();
        assert_eq!(
            reader.ran(&format!("all --remote {}", author.path(remote).display())),
            ""
        );
        assert_eq!(
            reader.read("out/all/table.csv"),
            author.read("out/all/table.csv")
        );
    }
}

#[test]
fn a_list_that_can_give_no_tasks_is_a_clear_error_that_loses_nothing() {
    let project = with_subjects();
    project.ok("run");
    let published = project.files("out");
    let many = String::from_iter((0..600_000).map(|id| format!("{id},1\n")));
    for (subjects, cause) in [
        ("id,age\n", "has no rows"),
        ("name,age\nx,1\n", "`id`"),
        ("id,age\nx,1\n,2\n", "in row 2"),
        (&format!("id,age\n{many}"), "more tasks than the limit"),
    ] {
        project.write("subjects.csv", subjects);
        project.exits(1, "run").says("each failed").says(cause);
        assert_eq!(project.ran("list"), "");
        project.ok("status").prints(cause);
    }
    assert!(project.files("out") == published);
    project.write("subjects.csv", "id,age\nx,1\nx,2\n");
    project.exits(1, "run").says("differ in that column");
    project.write("subjects.csv", SUBJECTS);
    assert_eq!(project.ran(""), "");
}

#[test]
fn lists_may_differ_by_task_and_follow_each_other() {
    let project = Project::new(
        "stages:
  top: {cmd: 'printf \"n\\n2\\n3\\n\" > $out/t.csv'}
  middle: {inputs: {top: top}, matrix: {n: $top.n}, cmd: '(echo k; seq $n) > $out/t.csv'}
  fixed: {matrix: {k: 1..4}, cmd: 'echo $((10 * k)) > $out/f'}
  low: {inputs: {middle: middle}, matrix: {k: $middle.k}, cmd: 'true'}
  joined:
    inputs: {low: {from: low, where: {k: [2, 3]}}, fixed: fixed}
    exclude: [{n: 2}]
    cmd: (echo v; cat $fixed/f) > $out/t.csv",
    );
    assert_eq!(
        project.ran("joined"),
        "top:1 middle:2 fixed:2 low:2 joined:2"
    );
    assert_eq!(project.cells("joined", &["n", "k", "v"]), "3/2/20 3/3/30");
    assert_eq!(project.json("list")[3]["tasks"], 5);
}

#[test]
fn a_command_gets_each_id_as_its_list_spells_it() {
    let project = with_subjects();
    project.write("subjects.csv", "ID,age\n3.10,1\n3.1,2\n12E4,3\n5,4\n");
    assert_eq!(project.ran("each --where seed=0"), "list:1 each:4");
    let rows = project.json("lineage each --where seed=0")["tasks"].clone();
    let ids = Vec::from_iter((1..5).map(|task| rows[task]["axes"]["subject"].to_string()));
    assert_eq!(ids, ["\"3.10\"", "3.1", "\"12E4\"", "5"]);
    project.write(
        "subjects.csv",
        "ID,age\n3.10,1\n3.1,2\n12E4,3\n5,4\npilot,5\n",
    );
    assert_eq!(project.ran("each --where seed=0"), "list:1 each:1");
}

#[test]
fn a_wildcard_stays_out_of_published_folders() {
    let project = Project::new(
        "stages:
  a: {matrix: {file: {glob: '**/*.csv'}}, files: [$file], cmd: 'cp $file $out/o.csv', publish: reports/a}
  b: {matrix: {file: {glob: 'data/**'}}, files: [$file], cmd: 'cat $file'}",
    );
    project.write("data/a.csv", "a");
    project.write("data/sub/b.csv", "b");
    assert_eq!(project.ran(""), "a:2 b:2");
    assert_eq!(project.ran(""), "");
}
