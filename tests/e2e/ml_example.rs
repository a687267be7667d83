//! A week in the life of `respline init --example ml`. These need uv, PyPI and pdflatex.

use crate::project::{Project, finish, signal, wait_until};

const MODEL: &str = "src/tinynet/model.py";

fn example() -> Project {
    Project::initialised("--example ml")
}

fn finished() -> Project {
    let project = example();
    assert_eq!(
        project.ran(""),
        "sweep:18 best:2 final:2 curve:2 figure:1 curves:1 text:1 pdf:1"
    );
    project
}

#[test]
#[ignore = "needs uv, PyPI and pdflatex"]
fn it_runs_from_nothing_to_a_pdf_and_a_new_file_runs_only_its_own_training() {
    let project = example();
    let printed = project.ok("run");
    assert!(!printed.stderr.contains("warning"), "{}", printed.stderr);
    let text = project.tool("pdftotext -layout reports/paper.pdf -");
    for row in project.rows("final") {
        // The data's noise has a variance of 0.0025.
        assert!(row["validation_loss"].as_f64().unwrap() < 0.02, "{row}");
        assert_eq!(
            text.matches(row["data"].as_str().unwrap()).count(),
            3,
            "{text}"
        );
    }
    project.ok("verify --rerun pdf");

    let points = String::from_iter((0..40).map(|i| format!("{},{}\n", f64::from(i) / 40.0, i % 7)));
    project.write("data/saw.csv", format!("x,y\n{points}"));
    assert_eq!(
        project.ran(""),
        "sweep:9 best:1 final:1 curve:1 figure:1 curves:1 text:1 pdf:1"
    );
    assert!(
        project
            .tool("pdftotext reports/paper.pdf -")
            .contains("data/saw.csv")
    );
}

#[test]
#[ignore = "needs uv, PyPI and pdflatex"]
fn an_interrupted_training_resumes_to_the_same_bytes() {
    let project = example();
    project.edit_file("config.toml", "steps = 10000", "steps = 100000");
    let task = "final --where data=data/valve.csv";
    let run = project.start(&format!("run {task}"));
    wait_until(|| {
        project
            .call(&format!("log {task}"))
            .stdout
            .contains("step 4000")
    });
    signal(&run, "INT");
    finish(run, 130);
    project.ok("status").prints("goes on from its checkpoint");
    project
        .ok(&format!("run {task} --stream"))
        .says("resuming after step");
    project.ok(&format!("verify --rerun {task}"));
}

#[test]
#[ignore = "needs uv, PyPI and pdflatex"]
fn edits_and_a_new_package_rerun_only_what_they_reach() {
    let project = finished();
    project.edit_file("src/tinynet/curve.py", "%.6g", "%.5g");
    project.edit_file("config.toml", "points = 101", "points = 51");
    assert_eq!(project.ran(""), "curve:2 curves:1 pdf:1");

    project.edit_file(MODEL, "The rows are", "Its rows are");
    assert_eq!(project.json("status")["to_run"], 20);
    project.ok("accept sweep final curve");
    assert_eq!(project.ran(""), "");
    project.ok("verify --rerun final");

    project.tool("uv lock --upgrade-package numpy<2.4");
    project.ok("why").prints("environment.packages.numpy: 2.4");
    let stale = project.json("why")["tasks"].clone();
    for task in stale
        .as_array()
        .unwrap()
        .iter()
        .filter(|task| task["state"] != "waiting")
    {
        assert!(task["stage"] == "sweep" || task["stage"] == "curve");
    }
    let ran = project.ran("");
    // Later stages run only if the new numpy moves a last digit.
    assert!(
        ran.starts_with("sweep:18") && ran.contains("final:2"),
        "{ran}"
    );
}

#[test]
#[ignore = "needs uv, PyPI and pdflatex"]
fn a_failure_is_debugged_in_a_shell() {
    let project = example();
    project.edit_file("data/valve.csv", "x,y\n", "x,y\n0.5,oops\n");
    let printed = project.exits(1, "run");
    printed.says("could not convert string 'oops'");
    let key = &printed.stderr.split_once("`respline shell ").unwrap().1[..12];
    let script = "python -c 'import numpy, tinynet'; grep -n oops $data; sed -i /oops/d $data; eval \"$RESPLINE_CMD\"; ls results";
    assert_eq!(
        project.shell(key, script).stdout,
        "2:0.5,oops\nmetrics.json\nweights.npy\n"
    );
    project.exits(1, "run");
    project.edit_file("data/valve.csv", "0.5,oops\n", "");
    project.ok("run");
}

#[test]
#[ignore = "needs uv, PyPI and pdflatex"]
fn last_weeks_pdf_is_traced_to_the_script_as_it_was() {
    let project = finished();
    let script = project.read(MODEL);
    std::fs::copy(project.path("reports/paper.pdf"), project.path("sent.pdf")).unwrap();
    project.edit_file(MODEL, "[[2.0], [2.0],", "[[1.0], [2.0],");
    project.ok("run");
    project.edit_file(MODEL, "[[1.0], [2.0],", "[[3.0], [2.0],");
    project.ok("gc --keep-for 4w");

    project
        .ok("lineage sent.pdf")
        .prints("environment python 3.11, numpy 2.")
        .says("(@1)");
    project.ok("export sent.pdf then --sources --lineage");
    // Each task had its own copy of config.toml, and so has a folder.
    let then = format!("then/final/data=data%2Fvalve.csv/{MODEL}");
    assert_eq!(project.read(&then), script);
    project
        .ok("diff sent.pdf reports/paper.pdf")
        .prints("-    scales = np.array([[2.0], [2.0],")
        .prints("+    scales = np.array([[1.0], [2.0],");
}
