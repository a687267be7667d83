//! Auditing results that the pipeline no longer gives.

use serde_json::Value;

use crate::project::Project;

const PIPELINE: &str = r#"stages:
  fit: {matrix: {lr: [0.1, 1e-3]}, files: [fit.sh], cmd: sh fit.sh}
  best: {uses: table, inputs: {table: fit}, gather: all, with: {best: {max: lr}}}
  data: {uses: dataset, inputs: {table: points}}
  points: {cmd: 'printf "x,y\n0,1\n1,2\n" > $out/t.csv'}
  paper: {inputs: {best: best}, with: {loss: $best.loss}, cmd: echo loss $loss > $out/paper.txt, publish: out}"#;

fn script(loss: u32) -> String {
    format!("# Fits.\necho fitting {loss}\necho '{{\"loss\": {loss}}}' > $out/m.json\n")
}

/// It has run with the losses 1 and then 2, and `sent.txt` is a copy of the first paper.
fn run_twice() -> Project {
    let project = Project::new(PIPELINE);
    project.write("fit.sh", script(1));
    project.ok("run");
    project.write("sent.txt", project.read("out/paper.txt"));
    project.write("fit.sh", script(2));
    project.ok("run");
    project
}

fn lineage(project: &Project, arguments: &str) -> Vec<Value> {
    project.json(&format!("lineage {arguments}"))["tasks"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn past_runs_can_be_read_whatever_has_become_of_the_pipeline() {
    let project = run_twice();
    let current = lineage(&project, "paper");
    std::fs::remove_file(project.path("fit.sh")).unwrap();
    project.write("pipeline.yaml", "stages: [broken");
    assert_eq!(lineage(&project, "paper --at @0"), current);
    assert_eq!(lineage(&project, "out/paper.txt"), current);
    assert_eq!(lineage(&project, "out"), current);
    assert_eq!(
        project.cells("fit --at @1", &["lr", "loss"]),
        "0.1/1 0.001/1"
    );
    assert_eq!(project.cells("fit --at 0 --where lr=1e-3", &["loss"]), "2");
    project.ok("log fit --at @1").prints("fitting 1");
    project.ok("export out/paper.txt old --at @1");
    assert_eq!(project.read("old/paper.txt"), "loss 1\n");
    project.ok("diff").prints("+echo fitting 2");
    project.exits(1, "show fit --at @2").says("no run @2");
    project
        .exits(2, "show fti --at @1")
        .says("did you mean `fit`?");
    project.exits(2, "show fit").says("`--at @0`");
}

#[test]
fn a_file_is_traced_by_its_content_to_the_script_as_it_was() {
    let project = run_twice();
    project
        .ok("export sent.txt then --sources --lineage")
        .says("this is `out/paper.txt` as of the run of")
        .says("(@1)");
    assert_eq!(project.read("then/fit/fit.sh"), script(1));

    // A partial run leaves the paper behind.
    project.write("fit.sh", script(3));
    project.ok("run fit");
    project.ok("gc --keep-runs 1");
    project.ok("export out/paper.txt now --sources --lineage");
    assert_eq!(project.read("now/fit/fit.sh"), script(2));
    assert_eq!(project.cells("fit --at @0", &["loss"]), "3 3");

    project.write("out/paper.txt", "edited by hand");
    project
        .ok("lineage out/paper.txt")
        .says("no result in the cache has the content");
    project
        .exits(2, "lineage sent.txt")
        .says("no result in the cache has the content");
}

#[test]
fn every_hash_that_lineage_prints_is_a_target() {
    let project = run_twice();
    let tasks = lineage(&project, "paper --at @1");
    let start = |hash: &Value| hash.as_str().unwrap()[..12].to_owned();
    let (fit, paper) = (&tasks[0], tasks.last().unwrap());
    assert_eq!(project.cells(&start(&fit["key"]), &["lr", "loss"]), "0.1/1");
    project
        .ok(&format!("log {}", start(&fit["key"])))
        .prints("fitting 1");
    project.ok(&format!("export {} a", start(&paper["inputs"]["best"])));
    assert_eq!(project.read("a/table.csv"), "lr,loss\n0.1,1\n");
    project.ok(&format!("export {} b", start(&paper["outputs"][0]["hash"])));
    assert_eq!(project.read("b/paper.txt"), "loss 1\n");
    project.ok(&format!(
        "export {} c",
        start(&fit["parameters"]["files.\"fit.sh\""])
    ));
    assert_eq!(project.read("c/fit.sh"), script(1));
    project.exits(2, "show 0123456789ab");
}

#[test]
fn diff_shows_each_changed_line_once() {
    let project = run_twice();
    let printed = project.ok("diff");
    printed.prints("  in fit.sh:\n    @@ -1,3 +1,3 @@\n     # Fits.\n    -echo fitting 1\n");
    assert_eq!(printed.stdout.matches("in fit.sh:").count(), 1);
    project
        .ok("diff sent.txt out/paper.txt")
        .prints("-echo fitting 1");
}

#[test]
fn history_and_lineage_give_the_commit_and_whether_the_tree_was_dirty() {
    let project = Project::new(PIPELINE);
    project.write("fit.sh", script(1));
    let commit = project.commit();
    project.ok("run");
    project.ok("run");
    project.write("fit.sh", script(2));
    project.ok("run");
    let runs = project.json("history")["runs"].clone();
    assert_eq!(runs.as_array().unwrap().len(), 2);
    assert_eq!(
        [&runs[0]["git"]["dirty"], &runs[1]["git"]["dirty"]],
        [true, false]
    );
    assert_eq!(runs[1]["git"]["commit"], commit);
    project.ok("history").prints(&format!(
        "{}-dirty  fit (2 changed: files.\"fit.sh\")",
        &commit[..10]
    ));
    assert_eq!(project.json("history points")["runs"][0]["run"], "@1");
    project
        .ok("lineage fit --at @1")
        .prints(&format!("commit {}\n", &commit[..10]));
    for (run, loss) in [(&commit[..8], "1"), ("2999-01-01", "2")] {
        assert_eq!(project.cells(&format!("best --at {run}"), &["loss"]), loss);
    }
    project.exits(1, "show best --at 1999-01-01");

    // What a run has published does not make the next one dirty.
    project.write("fit.sh", script(1));
    project.ok("run --force");
    assert_eq!(project.json("history")["runs"][0]["git"]["dirty"], false);
}

#[test]
fn gc_keeps_past_runs_by_count_or_age() {
    let project = run_twice();
    for loss in 3..15 {
        project.write("fit.sh", script(loss));
        project.ok("run");
    }
    let runs = || project.json("history")["runs"].as_array().unwrap().len();
    project.exits(2, "gc --keep-for 30");
    project.ok("gc --keep-for 1d");
    assert_eq!(runs(), 14);
    project.ok("export sent.txt first --sources --lineage");
    project.ok("gc --keep-runs 3");
    assert_eq!(runs(), 3);
    project.ok("export fit then --at @2 --sources");
    assert_eq!(project.read("then/fit.sh"), script(12));
    project.exits(2, "lineage sent.txt");

    // The older two are made a week old.
    for (name, sealed) in project.files("cache/v1/runs") {
        if name.ends_with("/12") || name.ends_with("/13") {
            let (_, body) = str::from_utf8(&sealed).unwrap().split_once('\n').unwrap();
            let mut journal: Value = serde_json::from_str(body).unwrap();
            journal["time"] = (journal["time"].as_u64().unwrap() - 7 * 86_400).into();
            project.write(
                &format!("cache/v1/runs/{name}"),
                crate::project::seal(&journal),
            );
        }
    }
    project.ok("gc --keep-for 2w");
    assert_eq!(runs(), 3);
    project.ok("gc --keep-for 6d");
    assert_eq!(runs(), 1);
    project.ok("verify");
}

#[test]
fn the_first_releases_runs_can_be_audited_too() {
    let project = Project::fixture("release-2df94f6");
    let run = project.json("history")["runs"][0].clone();
    for change in run["changed"].as_array().unwrap() {
        let stage = change["stage"].as_str().unwrap();
        assert!(!lineage(&project, &format!("{stage} --at @0")).is_empty());
    }
    let (name, bytes) = project.files("out").pop_first().unwrap();
    project.ok(&format!("export out/{name} copy"));
    assert!(
        project
            .files("copy")
            .into_values()
            .any(|copy| copy == bytes)
    );
    assert!(lineage(&project, &format!("out/{name}")).len() > 1);
}

#[test]
fn a_forced_run_that_gives_other_bytes_leaves_the_past_as_it_was() {
    let project = Project::new(
        "stages:
  a: {cmd: 'date +%N | tee $out/a'}
  b: {inputs: {a: a}, cmd: 'cp $a/a $out/b', publish: out}",
    );
    project.ok("run");
    let first = project.read("out/b");
    project.ok("run --force a");
    project.ok("diff").prints("a: changed\n  a: ");
    project.ok("log a --at @1").prints(&first);
    project.ok("gc --keep-runs 1");
    project.ok("export out/b then --lineage");
    assert_eq!(
        [project.read("then/a/a"), project.read("then/b/b")],
        [first.as_str(); 2]
    );
    project.ok("run");
    assert_ne!(project.read("out/b"), first);
    project.ok("gc --keep-runs 1");
    assert!(project.files("cache/v1/replaced").is_empty());
}

#[test]
fn what_is_ambiguous_or_contradictory_is_said_to_be() {
    let project =
        Project::new("stages: {a: {matrix: {i: [1, 2]}, cmd: 'echo same > $out/f', publish: out}}");
    project.ok("run");
    project.write("sent", "same\n");
    project
        .ok("lineage sent")
        .says("2 published files have had this content");
    let key = lineage(&project, "out/i=1/f")[0]["key"]
        .as_str()
        .unwrap()
        .to_owned();
    project.exits(2, &format!("lineage {key} --where i=2"));
    project.edit("echo same", "echo other");
    project.ok("run");
    project
        .ok(&format!("diff {key}"))
        .prints("a (i=1): changed");
}

#[test]
fn diff_gives_each_changed_key_with_both_values() {
    let deep = |number| format!("{}{number}{}", "[".repeat(50_000), "]".repeat(50_000));
    let (deep_before, deep_after) = (deep(1), deep(2));
    for (name, before, after, expected) in [
        (
            "m.json",
            r#"{"n": 20, "same": 1, "tests": [{"p": 0.10, "name": "t"}], "a.b": NaN, "gone": []}"#,
            r#"{"same": 1, "n": 23, "tests": [{"p": 0.009, "name": "u"}], "a.b": null, "new": true}"#,
            r#"n: 20 -> 23; tests[0].p: 0.1 -> 0.009; tests[0].name: "t" -> "u"; "a.b": NaN -> null; gone: [] -> (absent); new: (absent) -> true"#,
        ),
        (
            "m.json",
            "{\"id\": 9007199254740992}",
            "{\"id\": 9007199254740993}",
            "id: 9007199254740992 -> 9007199254740993",
        ),
        (
            "m.json",
            "{\"p\": 1}",
            "{\"p\":  1}",
            "its shape, text or empty cells differ",
        ),
        (
            "m.jsonl",
            "{\"p\": 1}\n{\"p\": 2}\n",
            "{\"p\": 1}\n{\"p\": 1e-9}\n",
            "[1].p: 2 -> 1e-9",
        ),
        (
            "m.yaml",
            "test: {p: 0.1}",
            "test: {p: 0.009}",
            "test.p: 0.1 -> 0.009",
        ),
        (
            "m.toml",
            "[test]\np = 0.1",
            "[test]\np = 0.009",
            "test.p: 0.1 -> 0.009",
        ),
        (
            "m.json",
            &deep_before,
            &deep_after,
            "`numbers` moved by up to 1 (row 1: 1 -> 2)",
        ),
    ] {
        let project = Project::new(&format!(
            "stages: {{a: {{files: [f], cmd: 'cp f $out/{name}'}}}}"
        ));
        for text in [before, after] {
            project.write("f", text);
            project.ok("run");
        }
        project
            .ok("diff")
            .prints(&format!("\n  {name}: {expected}\n"));
    }
}
