use std::process::Stdio;
use std::time::Duration;

use crate::project::{Project, files, repository, signal, wait_until};

fn example(folder: &str) -> Project {
    let project = Project::new("");
    for (name, bytes) in files(&repository(folder))
        .into_iter()
        .filter(|(name, _)| !name.contains('/'))
    {
        project.write(&name, bytes);
    }
    project
}

#[test]
fn the_commands_example_runs_as_written() {
    let project = example("examples");
    assert_eq!(project.ran("-f commands.yaml"), "square:1000 total:1");
    assert_eq!(
        project.read("reports/total/total.txt"),
        format!("{}\n", (0..1000).map(|i| i * i).sum::<u64>())
    );
    assert_eq!(project.ran("-f commands.yaml"), "");
}

#[test]
fn the_penguins_are_weighed_and_classified() {
    let project = example("examples/penguins");
    project.ok("run");
    let score = |stage: &str, name: &str| project.rows(stage)[0][name].as_f64().unwrap();
    // The mean scores 0, and the commonest species 0.44.
    assert!(score("mass-scores", "r2") > 0.7);
    assert!(score("species-scores", "accuracy") > 0.9);
    assert!(project.path("reports/species/figure.svg").exists());
}

#[test]
fn a_python_script_sits_between_built_in_stages() {
    let project = example("examples/python");
    project.ok("run");
    // A window of one changes nothing.
    assert_eq!(
        project.cells("data --where window=1", &["y"]),
        project.cells("noisy", &["y"])
    );
    assert_ne!(
        project.cells("data --where window=7", &["y"]),
        project.cells("noisy", &["y"])
    );
    project.write("smooth.py", project.read("smooth.py") + "# A comment.\n");
    assert_eq!(project.ran(""), "smoothed:2");
}

#[test]
fn values_stay_text() {
    let project = Project::new(
        r#"stages:
  echo:
    matrix: {value: ["; rm -rf x", "$(id)", "`id` 'a' \"b\"", "-n", "two\nlines"]}
    with: {nested-list: [1, {b: 2, a: x}]}
    cmd: printf %s "$value" > "$out/value"; printf %s "$nested_list" > "$out/list"
  all: {inputs: {parts: echo}, gather: all, cmd: 'cp -r "$parts"/. "$out"', publish: out}"#,
    );
    project.ok("run");
    let files = project.files("out");
    assert_eq!(files["value=%3B%20rm%20-rf%20x/value"], b"; rm -rf x");
    assert_eq!(files["value=%24%28id%29/value"], b"$(id)");
    assert_eq!(files["value=two%0Alines/value"], b"two\nlines");
    assert_eq!(files["value=-n/list"], br#"[1,{"a":"x","b":2}]"#);
    assert!(
        project
            .read("out/index.csv")
            .starts_with("value,folder\n; rm -rf x,value=%3B%20rm%20-rf%20x\n")
    );
}

#[test]
fn a_command_sees_only_what_it_declares_and_all_of_that_is_in_its_key() {
    let project = Project::new("include: sub/stages.yaml");
    project.write(
        "sub/stages.yaml",
        r#"stages:
  look:
    files: [folder, ../top.txt, tool.txt]
    env: [SEEN]
    versions: [cat tool.txt]
    watch: false
    cmd: echo $(find .. -type f | sort) "$SEEN" "${UNSEEN-}" > "$out/saw"
    publish: out"#,
    );
    for name in [
        "sub/folder/a.txt",
        "sub/undeclared.txt",
        "sub/tool.txt",
        "top.txt",
    ] {
        project.write(name, "1");
    }
    let ran = |seen: &str, unseen: &str| {
        let output = project
            .command("run --json")
            .env("SEEN", seen)
            .env("UNSEEN", unseen)
            .output()
            .unwrap();
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["ran"] == 1
    };
    assert!(ran("s3cret", "x"));
    assert_eq!(
        project.read("out/saw"),
        "../top.txt ../work/folder/a.txt ../work/tool.txt s3cret \n"
    );
    assert!(
        project
            .files("cache/v1/records")
            .values()
            .all(|record| !String::from_utf8_lossy(record).contains("s3cret"))
    );
    project.write("sub/undeclared.txt", "2");
    assert!(!ran("s3cret", "y") && ran("other", "y"));
    for name in [
        "sub/folder/a.txt",
        "sub/folder/new.txt",
        "sub/tool.txt",
        "top.txt",
    ] {
        project.write(name, "2");
        assert!(ran("other", "y"), "{name}");
    }
    std::fs::set_permissions(
        project.path("top.txt"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    assert!(ran("other", "y") && !ran("other", "y"));
}

#[test]
fn a_file_edited_during_a_run_never_gives_a_stale_hit() {
    let project = Project::new("");
    let original = project.path("input.txt").display().to_string();
    project.write(
        "pipeline.yaml",
        format!(
            "stages:\n  copy: {{files: [input.txt], publish: out, cmd: 'echo edited > {original}; cp input.txt $out'}}"
        ),
    );
    project.write("input.txt", "first\n");
    project.ok("run");
    assert_eq!(project.read("out/input.txt"), "first\n");
    assert_eq!(project.ran(""), "copy:1");
    assert_eq!(project.read("out/input.txt"), "edited\n");
    project.write("input.txt", "first\n");
    assert_eq!(project.ran(""), "");
    assert_eq!(project.read("out/input.txt"), "first\n");
}

#[test]
fn writing_to_an_input_cannot_damage_the_cache() {
    let project = Project::new(
        "stages:\n  a: {cmd: echo 1 > $out/f, publish: out}\n  b: {inputs: {a: a}, cmd: echo 2 >> $a/f}",
    );
    project.ok("run");
    project.ok("verify --rerun");
    assert_eq!(project.read("out/f"), "1\n");
}

#[test]
fn a_failure_in_the_middle_of_a_script_fails_the_task_and_keeps_its_log() {
    let project = Project::new(
        "stages:\n  a: {cmd: 'echo begun; echo half > $out/f; cat undeclared.txt; echo done', publish: out}",
    );
    project
        .exits(1, "run")
        .says("a failed: the command ended with exit status: 1")
        .says("undeclared.txt");
    assert!(!project.path("out").exists());
    assert!(
        project
            .ok("log a")
            .stdout
            .starts_with("--- a, failed: stdout\nbegun\n--- a, failed: stderr\ncat: ")
    );
    project.edit("cat undeclared.txt; ", "");
    project
        .exits(1, "log a")
        .says("has not run as it now stands");
    project.ok("run");
    assert_eq!(project.json("log a")[0]["stdout"], "begun\ndone\n");
}

#[test]
fn a_log_keeps_each_stream_however_it_is_written() {
    let project = Project::new(
        "stages:
  named: {cmd: 'echo a >&2; echo b > /dev/stderr; sleep 600 & echo c'}
  closed: {cmd: 'exec >/dev/null 2>&1; sleep 0.1; echo late > $out/f', publish: out}
  long: {cmd: 'seq 1000000'}",
    );
    project.ok("run");
    let named = &project.json("log named")[0];
    assert_eq!(
        (&named["stdout"], &named["stderr"]),
        (&"c\n".into(), &"a\nb\n".into())
    );
    assert_eq!(project.read("out/f"), "late\n");
    let all: String = (1..=1_000_000)
        .map(|number| format!("{number}\n"))
        .collect();
    assert!(project.json("log long")[0]["stdout"] == all);
}

#[test]
fn independent_tasks_run_in_parallel() {
    let project = Project::new("");
    let meeting = project.path("").display().to_string();
    let script = format!(
        "touch {meeting}/$i; until test -e {meeting}/0 -a -e {meeting}/1; do sleep 0.01; done"
    );
    project.write(
        "pipeline.yaml",
        format!(
            "stages:\n  meet: {{matrix: {{i: 0..2}}, resources: {{time: 60s}}, cmd: '{script}'}}"
        ),
    );
    assert_eq!(project.ran("-j 2"), "meet:2");
}

/// A command whose grandchild ignores SIGTERM and appends to `beat` for as long as it lives.
fn beating(resources: &str) -> Project {
    let project = Project::new("");
    let beat = project.path("beat").display().to_string();
    let script =
        format!("(trap '' TERM; for i in $(seq 3000); do echo >> {beat}; sleep 0.02; done) & wait");
    project.write(
        "pipeline.yaml",
        format!("stages:\n  a: {{resources: {{{resources}}}, cmd: \"{script}\"}}"),
    );
    project
}

fn assert_stopped(project: &Project) {
    let beats = project.read("beat");
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(project.read("beat"), beats);
}

#[test]
fn a_time_limit_ends_the_whole_process_group() {
    let project = beating("time: 1s");
    project.exits(1, "run").says("ran past the time limit");
    assert_stopped(&project);
}

#[test]
fn an_interrupt_ends_the_whole_process_group() {
    let project = beating("");
    let mut child = project
        .command("run")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| project.path("beat").exists());
    signal(&child, "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_stopped(&project);
}

#[test]
fn wrong_commands_are_refused() {
    for (stage, part) in [
        ("{cmd: 'true', uses: table}", "needs either `uses` or `cmd`"),
        ("{uses: table, files: [a]}", "only a stage with `cmd`"),
        (
            "{cmd: 'true', files: [missing.txt]}",
            "cannot read `missing.txt`",
        ),
        ("{cmd: 'true', files: [/etc]}", "must be relative"),
        (
            "{cmd: 'true', with: {out: 1}}",
            "the variable `out` is set both by respline",
        ),
        (
            "{cmd: 'true', with: {a-b: 1, a_b: 2}}",
            "the variable `a_b` is set both",
        ),
        (
            "{cmd: 'true', with: {'a b': 1}}",
            "cannot name a shell variable",
        ),
    ] {
        Project::new(&format!("stages:\n  a: {stage}"))
            .exits(2, "run")
            .says(part);
    }
    Project::new("stages:\n  a: {cmd: 'true', versions: [exit 3]}")
        .exits(1, "run")
        .says("`exit 3`, in its `versions`");
    Project::new("stages:\n  a: {cmd: mkfifo $out/pipe}")
        .exits(1, "run")
        .says("`pipe` is neither a file nor a folder");
}

#[test]
fn a_command_sees_nothing_of_the_one_before_and_leaves_no_folder() {
    let litter = [
        "true",
        "touch a",
        "touch $HOME/a",
        "touch ../a",
        "touch $TMPDIR/a",
        "rmdir $HOME; ln -s $out $HOME",
        "chmod 500 .",
        "true",
    ];
    let stage = |(i, litter)| {
        format!(
            "  s{i}: {{cmd: 'test $(ls -A .. . $HOME $TMPDIR $out | grep -c \"^[^./]\") = 4; touch $out/f; test ! -L $HOME; stat -c %A . | grep -q ^drwx; {litter}; : {i}'}}\n"
        )
    };
    let project = Project::new(&format!(
        "stages:\n{}",
        litter.iter().enumerate().map(stage).collect::<String>()
    ));
    std::fs::create_dir(project.path("tmp")).unwrap();
    assert!(
        project
            .command("run -j 1")
            .env("TMPDIR", project.path("tmp"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(project.path("tmp").read_dir().unwrap().count(), 0);
}
