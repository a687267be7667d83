//! "Within tolerance" holds for every cell, or is not said.

use std::fs;

use crate::project::Project;

/// A project that publishes the file `name`, which was locked as `old` and is now `new`.
fn changed(name: &str, old: &str, new: &str) -> Project {
    let pipeline =
        format!("stages: {{a: {{files: [{name}], cmd: 'cp {name} $out', publish: out}}}}");
    let project = Project::new(&pipeline);
    project.write(name, old);
    project.ok("lock --run");
    project.write(name, new);
    project.ok("run");
    project
}

fn column(values: &str) -> String {
    format!("v\n{}\n", values.replace(' ', "\n"))
}

fn moved(old: &str, new: &str) -> Project {
    changed("t.csv", &column(old), &column(new))
}

fn verdict(project: &Project, flags: &str) -> String {
    let printed = project.call(&format!("verify --json {flags}"));
    let report = printed.json();
    let check = report.get("lock").unwrap_or(&report["sample"]);
    let verdict = check["verdict"].as_str().unwrap();
    let passes = ["identical", "within tolerance"].contains(&verdict);
    assert_eq!(
        (&report["ok"], printed.code),
        (&passes.into(), (!passes).into())
    );
    verdict.to_owned()
}

/// Each way of checking that compares with the lock must agree.
fn verdict_of_all(project: &Project) -> String {
    let [plain, others @ ..] = ["", "--recompute", "--sample 1m"].map(|it| verdict(project, it));
    assert_eq!(others, [plain.as_str(); 2]);
    plain
}

/// Only the lock is then left of the old results.
fn forget_the_locked_files(project: &Project) {
    fs::remove_dir_all(project.path("cache")).unwrap();
    project.ok("run");
}

#[test]
fn a_small_cell_is_measured_against_itself_with_or_without_the_locked_file() {
    let losses = |loss: &str| format!("1e8 0.02 {}", [loss; 8].join(" "));
    for (old, new) in [
        (losses("0.02"), losses("75")),
        ("1000 1e-12".into(), "1000 1e-4".into()),
        ("1e-14".into(), "5e-13".into()),
        ("0.5 1e-30".into(), "0.5 -1e-30".into()),
        ("0.5 0".into(), "0.5 1e-300".into()),
        ("1.5 2.5 4.5 3.5".into(), "2.5 1.5 3.5 4.5".into()),
    ] {
        let project = moved(&old, &new);
        assert_eq!(verdict_of_all(&project), "differs", "{new}");
        forget_the_locked_files(&project);
        assert_eq!(verdict_of_all(&project), "differs", "{new}");
    }
}

#[test]
fn a_small_move_passes_only_if_the_locked_file_is_at_hand() {
    let project = moved("1 2 4 3 5 6", "1 2 4 3 5 6.0000001");
    assert_eq!(verdict_of_all(&project), "within tolerance");
    forget_the_locked_files(&project);
    assert_eq!(verdict_of_all(&project), "cannot tell");

    let project = moved("1000 1e-12", "1000 1e-4");
    let flag = "--absolute-tolerance 1e-3";
    assert_eq!(verdict(&project, flag), "within tolerance");
    forget_the_locked_files(&project);
    assert_eq!(verdict(&project, flag), "cannot tell");
    project.exits(2, "verify --tolerance nan");
}

#[test]
fn the_locked_file_is_found_in_a_clone_in_gits_history_and_in_a_remote() {
    let author = moved("1.5 2.5", "1.5 2.5");
    author.commit();
    let shared = Project::empty();
    let remote = format!("--remote {}", shared.path("").display());
    author.ok(&format!("push {remote}"));

    let clone = author.cloned();
    clone.write("t.csv", column("1.5 2.5000001"));
    assert_eq!(verdict(&clone, "--recompute"), "within tolerance");
    clone.ok("run");
    assert_eq!(verdict(&clone, ""), "within tolerance");
    clone.commit();
    forget_the_locked_files(&clone);
    assert_eq!(verdict_of_all(&clone), "within tolerance");
    fs::remove_dir_all(clone.path(".git")).unwrap();
    assert_eq!(verdict(&clone, ""), "cannot tell");
    assert_eq!(verdict(&clone, &remote), "within tolerance");
}

#[test]
fn integers_are_exact() {
    for (name, old, new) in [
        ("t.csv", "day\n20240101\n", "day\n20240119\n"),
        ("t.csv", "day\n20240101\n", "day\n20240119.5\n"),
        ("t.csv", "v\n0.5\n20240101\n", "v\n0.5\n20240102\n"),
        ("t.csv", "id\n9007199254740992\n", "id\n9007199254740993\n"),
        ("m.json", "{\"steps\": 10000000}", "{\"steps\": 10000001}"),
        (
            "m.json",
            "{\"id\": 9007199254740992}",
            "{\"id\": 9007199254740993}",
        ),
        (
            "log.txt",
            "seed 18446744073709551615",
            "seed 18446744073709551614",
        ),
    ] {
        let project = changed(name, old, new);
        assert_eq!(verdict_of_all(&project), "differs", "{new}");
        assert_eq!(verdict(&project, "--absolute-tolerance 100"), "differs");
    }
    // These are floats, though each is whole.
    let project = moved("1e20", "1.0000001e20");
    assert_eq!(verdict(&project, ""), "within tolerance");
}

#[test]
fn text_that_looks_like_a_number_is_exact() {
    for (name, old, new) in [
        ("m.json", r#"{"v": "1.10"}"#, r#"{"v": "1.1"}"#),
        ("m.json", r#"{"v": "a \"1.10\""}"#, r#"{"v": "a \"1.1\""}"#),
        ("m.yaml", "id: 0123", "id: 123"),
        ("t.csv", "id\n0123\n", "id\n123\n"),
    ] {
        assert_eq!(verdict_of_all(&changed(name, old, new)), "differs", "{new}");
    }
    let json = |loss: &str| format!(r#"{{"a": "\" \\", "loss": {loss}}}"#);
    let project = changed("m.json", &json("0.5"), &json("0.50000001"));
    assert_eq!(verdict_of_all(&project), "within tolerance");
}

#[test]
fn a_file_is_not_excused_by_the_numbers_beside_it() {
    for (name, old, new) in [
        ("p.png", "pixels", ""),
        ("p.svg", "<svg/>", "<svg></svg>"),
        ("answer.txt", "yes", "no"),
    ] {
        let project = Project::new("stages: {a: {files: [in], cmd: 'cp in/* $out', publish: out}}");
        for (content, values, line) in [(old, "0.5", "lock --run"), (new, "0.50000000001", "run")] {
            project.write(&format!("in/{name}"), content);
            project.write("in/t.csv", column(values));
            project.ok(line);
        }
        assert_eq!(verdict_of_all(&project), "differs", "{name}");
        project.call("verify").prints("within tolerance: out/t.csv");
    }
}

#[test]
fn an_executable_bit_counts() {
    let project = Project::knowing_its_path(
        "stages: {a: {cmd: 'cp HERE/go.sh $out', watch: false, publish: out}}",
    );
    project.write("go.sh", "exit 0");
    project.ok("lock --run");
    project.tool("chmod +x out/go.sh");
    project
        .exits(1, "verify")
        .prints("its executable bit differs");
    project.ok("run");
    project.tool("chmod +x go.sh");
    project
        .exits(1, "verify --rerun")
        .prints("its executable bit differs");
    project.ok("run --force");
    assert_eq!(verdict_of_all(&project), "differs");
}

#[test]
fn the_same_numbers_in_other_rows_differ() {
    let project = changed("m.txt", "1 2 3\n4 5 6\n", "1 2\n3 4\n5 6\n");
    assert_eq!(verdict_of_all(&project), "differs");
    forget_the_locked_files(&project);
    assert_eq!(verdict_of_all(&project), "differs");
}
