use serde_json::json;

use crate::project::{Project, STUDY};

fn finished() -> Project {
    let project = Project::new(STUDY);
    project.ok("run");
    project
}

#[test]
fn why_gives_the_old_and_new_value_without_running() {
    let project = finished();
    assert_eq!(
        project.ok("why figure").stdout,
        "nothing would run: every task is cached\n"
    );
    project.edit("lr: 0.001", "lr: 2e-3");
    project.edit("panels: function", "series: function");
    let before = project.files("");
    assert_eq!(
        project.ok("why figure").stdout,
        r#"network (function=sine, width=40, seed=0) and 7 more
  with.lr: 0.001 -> 0.002
errors (function=sine, width=40, seed=0) and 7 more
  waits for network
slopes (function=sine) and 1 more
  waits for errors
figure
  with.panels: ["function"] -> []
  with.series: [] -> ["function"]
  waits for slopes, errors
"#
    );
    assert_eq!(
        project.json("why network")["tasks"][0]["changes"],
        json!([{"field": "with.lr", "old": "0.001", "new": "0.002"}])
    );
    let status = project.json("status");
    assert_eq!(
        [&status["cached"], &status["to_run"], &status["waiting"]],
        [6, 9, 10]
    );
    assert!(project.files("") == before);
}

#[test]
fn why_names_new_tasks_changed_files_and_a_changed_order() {
    let project = finished();
    assert!(
        project
            .ok("why network --set seeds=0..3")
            .stdout
            .contains("seed=2) and 3 more\n  never run before")
    );
    project.edit("[sine, square]", "[square, sine]");
    assert!(
        project
            .ok("why")
            .stdout
            .starts_with("figure\n  inputs.order: ")
    );
    let project = Project::new("stages: {a: {cmd: 'true', files: [f.txt]}}");
    project.write("f.txt", "1");
    project.ok("run");
    project.write("f.txt", "2");
    assert_eq!(
        project.json("why a")["tasks"][0]["changes"][0]["field"],
        r#"with.files."f.txt""#
    );
}

#[test]
fn a_sweep_is_one_node_of_the_graph() {
    let project = Project::new(
        "stages:\n  sweep: {matrix: {i: 0..10000}, cmd: 'true'}\n  sum: {inputs: {s: sweep}, gather: i, cmd: 'true'}",
    );
    assert_eq!(
        project.ok("graph").stdout,
        "sweep (cmd, 10000 tasks)\nsum (cmd, 1 task) <- sweep\n"
    );
    assert_eq!(
        project.ok("graph --format mermaid").stdout,
        "flowchart LR\n  s0[\"sweep (cmd, 10000 tasks)\"]\n  s1[\"sum (cmd, 1 task)\"]\n  s0 --> s1\n"
    );
    assert!(
        project
            .ok("graph --format dot")
            .stdout
            .ends_with("  s0 -> s1;\n}\n")
    );
    assert_eq!(
        project.json("graph sweep --where i=0..5"),
        json!({"stages": [{"name": "sweep", "kind": "cmd", "tasks": 5, "inputs": []}]})
    );
}

#[test]
fn a_path_selects_the_innermost_published_folder() {
    let project = Project::new(
        "stages:
  page: {cmd: 'echo > $out/index.html', publish: reports}
  one: {cmd: 'echo 1 > $out/f', publish: reports/figures/one}
  sweep: {matrix: {i: 0..3}, cmd: 'echo $i > $out/f', publish: reports/figures/sweep}",
    );
    for (path, expected) in [
        ("reports/index.html", "page (cmd, 1 task)\n"),
        ("reports/figures/one/f", "one (cmd, 1 task)\n"),
        ("reports/figures/sweep/i=1/f", "sweep (cmd, 1 task)\n"),
        (
            "reports/figures",
            "one (cmd, 1 task)\nsweep (cmd, 3 tasks)\n",
        ),
        (
            "reports",
            "page (cmd, 1 task)\none (cmd, 1 task)\nsweep (cmd, 3 tasks)\n",
        ),
    ] {
        assert_eq!(
            project.ok(&format!("graph {path}")).stdout,
            expected,
            "{path}"
        );
    }
    project.ok("run");
    for at in ["", "--at @0"] {
        assert_eq!(
            project.json(&format!("lineage reports {at}"))["tasks"][0]["stage"],
            "page"
        );
        project
            .exits(2, &format!("lineage reports/figures {at}"))
            .says("2 stages");
    }
    project
        .exits(2, "run reports/figures/onee")
        .says("did you mean `reports/figures/one`?");
}

#[test]
fn two_commands_lead_from_a_figure_to_a_runs_weights() {
    let project = finished();
    let lineage = project
        .ok("lineage reports/figures/study/figure.svg")
        .stdout;
    assert!(lineage.contains("lr: 0.001") && lineage.contains("stop.max_steps: 200"));
    let line = lineage
        .lines()
        .find(|line| line.contains("network (function=square, width=160, seed=1)"))
        .unwrap();
    project.ok(&format!(
        "export {} out",
        line.split_whitespace().next().unwrap()
    ));
    let files = project.files("out/function=square,width=160,seed=1");
    assert!(files.contains_key("weights.safetensors") && files.contains_key("summary.parquet"));
    let tasks = project
        .json("lineage network --where function=sine --where width=40 --where seed=1")["tasks"]
        .clone();
    assert_eq!(
        (
            tasks.as_array().unwrap().len(),
            &tasks[2]["parameters"]["seed"]
        ),
        (3, &json!(1))
    );
}

#[test]
fn diff_shows_what_changed_upstream_and_how_far_the_numbers_moved() {
    let project = Project::new(
        "params: {v: 2}
profiles: {big: {v: 9}}
stages:
  source: {matrix: {k: [1, 3]}, with: {v: $v}, cmd: 'printf \"a,b\\n1,$v\\n$k,7\\n\" > $out/t.csv'}
  copy: {uses: table, inputs: {table: source}}",
    );
    project.ok("run");
    project.exits(1, "diff").says("has no run @1");
    project.edit("{v: 2}", "{v: 2.5}");
    project.ok("run");
    project.ok("run");
    let expected = "source (k=1): changed\n  with.variables.v: \"2\" -> \"2.5\"\n  t.csv: `b` moved by up to 0.500 (row 1: 2 -> 2.50000)\n";
    assert!(project.ok("diff").stdout.starts_with(expected));
    assert_eq!(
        project.json("diff source")["tasks"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let tasks = project.json("diff copy:k=1 copy:k=3")["tasks"].clone();
    assert_eq!(
        tasks[0]["outputs"][0]["columns"][0]["largest_difference"],
        2.0
    );
    assert_eq!(tasks[1]["changes"][0]["field"], "with.variables.k");
    project.ok("run --profile big");
    assert_eq!(
        project.json("diff @0 @big")["tasks"][0]["outputs"][0]["columns"][0]["new"],
        9.0
    );
    project
        .exits(2, "diff copy source")
        .says("is 2 tasks, not one");
}

#[test]
fn verify_finds_any_flipped_bit_and_the_next_run_repairs_it() {
    let project = finished();
    let (blobs, mut random) = (project.files("cache/v1/blobs"), fastrand::Rng::with_seed(0));
    for folder in ["cache/v1/blobs", "cache/v1/records"] {
        for name in project.files(folder).into_keys().step_by(2) {
            let path = format!("{folder}/{name}");
            let mut bytes = std::fs::read(project.path(&path)).unwrap();
            // Half the flips are in the first bytes, where a record has its header.
            let reach = if random.bool() { 90 } else { usize::MAX };
            let place = random.usize(..bytes.len().min(reach));
            bytes[place] ^= 1 << random.u8(..8);
            project.write(&path, bytes);
            let report = project.exits(1, "verify --json").json();
            let damage = &report["store"]["damaged"][0];
            assert_eq!(damage["path"], path);
            let stage = damage["tasks"][0]
                .as_str()
                .unwrap()
                .split(' ')
                .next()
                .unwrap();
            assert!(project.ran("").contains(&format!("{stage}:")));
        }
    }
    project.ok("verify");
    assert!(project.files("cache/v1/blobs") == blobs);
}

#[test]
fn verify_rerun_catches_a_task_that_is_not_deterministic() {
    finished()
        .ok("verify --rerun")
        .prints("rerun: identical (25 of 25 tasks)");
    let project = Project::new("");
    let outside = project.path("clock").display().to_string();
    project.write(
        "pipeline.yaml",
        format!("stages:\n  leaky: {{cmd: 'cp {outside} $out/t.csv', watch: false, publish: out}}\n  fine: {{cmd: 'true'}}"),
    );
    project.write("clock", "t\n1\n10\n");
    project.ok("run");
    project.write("clock", "t\n1\n10.25\n");
    project
        .exits(1, "verify --rerun")
        .prints("differs: leaky: it is not deterministic\n  t.csv: `t` moved by up to 0.250 (row 2: 10 -> 10.2500)\n")
        .prints("rerun: differs (1 of 2 tasks), 1 identical");
    assert_eq!(project.cells("leaky", &["t"]), "1 10");
}

#[test]
fn the_lock_tells_identical_from_close_from_different() {
    let project = Project::new(
        "stages:\n  a: {cmd: 'printf \"name,v\\nx,1.0\\ny,2.0\\n\" > $out/t.csv; echo 7 > $out/p.svg', publish: out}",
    );
    project.exits(1, "lock").says("no result yet");
    project.ok("run");
    assert!(!project.path("pipeline.lock").exists());
    project.ok("lock");
    let lock = project.read("pipeline.lock");
    for (from, to, code, verdict) in [
        ("1.0", "1.0", 0, "identical"),
        ("1.0", "1.000000001", 0, "within tolerance"),
        ("1.000000001", "1.01", 1, "differs"),
        ("1.01", "1.0", 0, "identical"),
        ("echo 7", "echo 2", 1, "differs"),
        ("echo 2", "echo 7", 0, "identical"),
        ("nx,", "nz,", 1, "differs"),
    ] {
        project.edit(from, to);
        project.ok("run");
        assert_eq!(
            project.exits(code, "verify --json").json()["lock"]["verdict"],
            verdict,
            "with {to}"
        );
    }
    assert_eq!(project.read("pipeline.lock"), lock);
}

#[test]
fn completions_and_schema_need_no_pipeline() {
    let project = Project::new("not a pipeline");
    assert!(
        project
            .ok("completions bash")
            .stdout
            .contains("--keep-going")
    );
    assert!(
        project.json("schema")["properties"]["stages"]
            .to_string()
            .contains("max_steps")
    );
}
