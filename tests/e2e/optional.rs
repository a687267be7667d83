//! Stages that are skipped where a file or a tool is absent.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::project::{Printed, Project, files, repository};

fn with_extra(stage: &str) -> Project {
    Project::new(&format!(
        "stages:
  first: {{cmd: 'echo 1 > $out/f'}}
  extra: {{optional: true, {stage}, publish: extra}}
  after: {{inputs: {{extra: extra}}, gather: all, files: [late.txt], cmd: 'echo 2 > $out/f'}}
  last: {{inputs: {{first: first}}, cmd: 'echo 3 > $out/f', publish: out}}"
    ))
}

/// A run with bash as the only program on `PATH`.
fn run_without_tools(project: &Project, code: i32) -> Printed {
    let tools = Project::empty();
    let path = std::env::var("PATH").unwrap();
    let mut places = path.split(':').map(|it| Path::new(it).join("bash"));
    symlink(places.find(|it| it.exists()).unwrap(), tools.path("bash")).unwrap();
    let printed = project.with_variable("PATH", tools.path("").to_str().unwrap(), "run");
    printed.expecting(code, "run")
}

#[test]
fn what_is_absent_skips_the_stage_and_those_after_it_with_one_line() {
    let cases = [
        ("cmd: 'true', files: [raw.csv]", "cannot read `raw.csv`"),
        ("cmd: 'true', files: ['*.csv']", "no file matches `*.csv`"),
        ("cmd: 'true', matrix: {f: {glob: '*.csv'}}", "`*.csv`"),
        ("uses: read, with: {file: raw.csv}", "`raw.csv`"),
        ("cmd: 'true', environment: pixi.lock", "`pixi.lock`"),
        (
            "cmd: 'true', environment: requirements.txt",
            "pip install uv",
        ),
        (
            "cmd: 'true', environment: environment.yml",
            "-c conda-forge",
        ),
        ("cmd: 'true', versions: typst -V", "it needs `typst`"),
        ("cmd: 'typst c | true'", "it needs `typst`"),
        ("cmd: '/usr/bin/env typst'", "it needs `typst`"),
        ("cmd: '/bin/sh -c typst'", "it needs `typst`"),
    ];
    for (stage, absent) in cases {
        let project = with_extra(stage);
        project.write("late.txt", "");
        project.write("requirements.txt", "six\n");
        project.write("environment.yml", "dependencies: [typst]\n");
        for _ in 0..2 {
            let printed = run_without_tools(&project, 0);
            let lines = printed.stderr.lines().filter(|it| it.contains("extra`"));
            let [line] = Vec::from_iter(lines)[..] else {
                panic!("{stage}: {}", printed.stderr)
            };
            assert!(line.starts_with("skipped the optional stage `extra`, and all after it: "));
            assert!(line.contains(absent), "{line}");
            printed.says("0 failed, 2 skipped");
        }
        assert_eq!(project.read("out/f"), "3\n");

        project.edit("optional: true", "optional: false");
        let code = if stage.contains(".csv") || stage.contains("pixi") {
            2
        } else {
            1
        };
        run_without_tools(&project, code);
    }
}

#[test]
fn a_skipped_stage_is_not_made_and_keeps_what_it_published() {
    let project = with_extra("files: [raw.csv], cmd: 'cp raw.csv $out'");
    // What is skipped anyway need not have its files either.
    project.ok("run");
    project.write("raw.csv", "1");
    project.exits(2, "run").says("late.txt");
    project.write("late.txt", "");
    assert_eq!(project.ran(""), "extra:1 after:1");
    project.ok("lock");

    std::fs::remove_file(project.path("raw.csv")).unwrap();
    project.ok("run").says("skipped the optional stage");
    assert_eq!(project.read("extra/raw.csv"), "1");
    project.ok("status").prints("cannot read `raw.csv`");
    for line in ["verify", "verify --recompute", "verify --sample 1m"] {
        project.exits(1, line).prints("not made: ");
    }
}

/// `paper` needs the program `typesetter`, which only [`with_typesetter`] has.
fn with_paper() -> Project {
    Project::new(
        "stages:
  text: {cmd: 'echo first > $out/text', publish: out}
  paper: {optional: true, inputs: {text: text}, cmd: 'typesetter $text/text > $out/paper', publish: out}",
    )
}

fn with_typesetter(project: &Project, line: &str) {
    let tools = Project::empty();
    symlink("/bin/cat", tools.path("typesetter")).unwrap();
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}:{path}", tools.path("").display());
    project
        .with_variable("PATH", &path, line)
        .expecting(0, line);
}

#[test]
fn status_tells_a_missing_program_from_a_failure() {
    let project = with_paper();
    project.ok("run");
    let printed = project.ok("status");
    printed.prints("skipped: it needs `typesetter`, which is not on PATH");
    assert!(!printed.stdout.contains("failed"), "{}", printed.stdout);
    project.edit("optional: true", "optional: false");
    project.ok("status").prints("failed: it needs `typesetter`");
}

#[test]
fn the_lock_leaves_out_what_an_optional_stage_has_never_made() {
    let project = with_paper();
    project
        .ok("lock --run")
        .says("the lock leaves out what `paper` has not made")
        .says("locked 1 files");
    project.exits(1, "verify").prints("not made: ");
}

#[test]
fn a_clone_without_the_tool_keeps_the_file_and_knows_when_it_is_stale() {
    let author = with_paper();
    with_typesetter(&author, "lock --run");
    author.commit();
    let clone = author.cloned();
    let printed = clone.ok("lock --run");
    assert!(
        !printed.stderr.contains("out of date"),
        "{}",
        printed.stderr
    );
    let stages = |project: &Project| {
        let lock: serde_json::Value = serde_json::from_str(&project.read("pipeline.lock")).unwrap();
        (lock["results"].clone(), lock["stages"]["paper"].clone())
    };
    assert_eq!(stages(&clone), stages(&author));

    clone.edit("echo first", "echo second");
    let stale = "`out/paper` may be out of date";
    clone.ok("run").says(&format!("not on PATH; {stale}"));
    clone.exits(1, "lock").says(stale);
    clone.exits(1, "verify");
    assert_eq!(clone.read("out/paper"), "first\n");

    std::fs::remove_file(clone.path("out/paper")).unwrap();
    clone.ok("lock").says("locked 1 files");
}

#[test]
fn a_file_after_a_skipped_stage_is_locked_for_as_long_as_it_is_current() {
    let author = with_paper();
    let after = "stages:
  copy: {inputs: {paper: paper}, cmd: 'cp $paper/paper $out/copy'}
  count: {inputs: {copy: copy}, cmd: 'wc -c < $copy/copy > $out/count', publish: counted}";
    author.edit("stages:", after);
    with_typesetter(&author, "lock --run");
    author.commit();
    let clone = author.cloned();
    clone.ok("run paper");
    clone.ok("lock --run").says("locked 3 files");

    std::fs::remove_file(clone.path("out/paper")).unwrap();
    for (from, to) in [("wc -c", "wc -l"), ("cp ", "cp -p "), ("first", "second")] {
        clone.edit(from, to);
        let stale = "`counted/count` may be out of date, so nothing was locked";
        clone.exits(1, "lock --run").says(stale);
        clone.edit(to, from);
    }
}

/// Its key needs no tool, so the absence shows only when it is to be installed.
#[test]
fn a_locked_environment_whose_tool_is_absent_is_skipped() {
    let project = Project::empty();
    for (name, bytes) in files(&repository("examples/ml")) {
        project.write(&name, bytes);
    }
    let stage = "{optional: true, environment: uv.lock, files: [src], cmd: 'true'}";
    project.write("pipeline.yaml", format!("stages: {{a: {stage}}}"));
    let printed = run_without_tools(&project, 0);
    printed.says("all after it: it needs `uv`, which is not on PATH; get it");
    assert!(!printed.stderr.contains("installing"), "{}", printed.stderr);
}

#[test]
fn an_environment_that_is_locked_for_other_platforms_is_skipped() {
    let project =
        Project::new("stages: {a: {optional: true, environment: pixi.lock, cmd: 'true'}}");
    project.write("pixi.toml", "");
    project.write(
        "pixi.lock",
        "environments: {default: {packages: {win-64: []}}}",
    );
    project.ok("run").says("run `pixi workspace platform add ");
}

#[test]
fn a_real_failure_is_still_a_failure() {
    for cmd in [
        "exit 3",
        "exit 127",
        "typst || true; exit 1",
        "./forgotten.sh",
    ] {
        let project = with_extra(&format!("cmd: '{cmd}'"));
        project.write("late.txt", "");
        run_without_tools(&project, 1).says("1 failed");
    }
    let twins = "stages: {a: {optional: true, cmd: typst}, b: {cmd: typst}}";
    run_without_tools(&Project::new(twins), 1).says("1 failed");
}

#[test]
fn only_the_tasks_that_lack_a_file_are_skipped() {
    let project = with_extra("matrix: {f: [a, b]}, files: [$f], cmd: 'cp $f $out'");
    project.write("b", "here");
    project
        .ok("run")
        .says("skipped 1 of 2 tasks of the optional stage `extra`");
    assert_eq!(project.read("extra/f=b/b"), "here");
}

#[test]
fn a_stage_whose_list_is_skipped_is_skipped_too() {
    let project = Project::new(
        "stages:
  list: {optional: true, cmd: no-such-tool}
  each: {inputs: {list: list}, matrix: {id: $list.id}, cmd: 'echo $id > $out/f'}
  other: {cmd: 'echo > $out/f', publish: out}",
    );
    let printed = project.ok("run");
    assert_eq!(printed.stderr.matches("no-such-tool").count(), 1);
    assert_eq!(project.read("out/f"), "\n");
}

#[test]
fn the_lock_takes_the_new_result_of_a_task_beside_a_skipped_one() {
    let stage = r#"{optional: true, matrix: {t: [1, 2]}, publish: out, cmd: '((t == 1)) || typesetter /dev/null; date +%N > $out/o'}"#;
    let author = Project::new(&format!("stages: {{paper: {stage}}}"));
    with_typesetter(&author, "lock --run");
    author.commit();
    let clone = author.cloned();
    clone.ok("lock --run");
    let lock = |project: &Project| {
        let lock: serde_json::Value = serde_json::from_str(&project.read("pipeline.lock")).unwrap();
        ["out/t=1", "out/t=2"].map(|folder| lock["results"][folder].clone())
    };
    let ([made, skipped], [earlier, kept]) = (lock(&clone), lock(&author));
    assert!(made != earlier && skipped == kept && !kept.is_null());
}

#[test]
fn a_file_after_a_skipped_stage_is_stale_once_an_optional_stage_before_that_gives_other_outputs() {
    let project = Project::new(
        r#"stages:
  live: {optional: true, cmd: 'echo $RANDOM$RANDOM > $out/live', publish: live}
  fit: {optional: true, inputs: {live: live}, cmd: 'typesetter $live/live > $out/fit'}
  plot: {inputs: {fit: fit}, cmd: 'cp $fit/fit $out/plot', publish: plots}"#,
    );
    with_typesetter(&project, "lock --run");
    project.commit();
    let clone = project.cloned();
    clone.exits(1, "lock --run").says("may be out of date");
}
