//! Scripts that read and write paths of their own choosing: `outputs` and `at`.

use crate::project::{Project, noise};

fn names(project: &Project, folder: &str) -> String {
    Vec::from_iter(project.files(folder).into_keys()).join(" ")
}

#[test]
fn outputs_are_taken_from_the_working_folder_and_put_back_at_their_paths() {
    let project = Project::new(
        r#"stages:
  train:
    matrix: {seed: [1, 2]}
    cmd: |
      echo "{\"loss\": $seed}" > results/metrics.json
      mkdir models; echo $seed > models/3.pt; ln -s 3.pt models/last.pt
      echo > logs/a.txt; echo > logs/b.tmp; echo > plots/p; echo > "$out/own"
    outputs: [results/metrics.json, ./models, "logs/*.txt", plots/]
    publish: r
  evaluate:
    inputs: {train: {from: train, at: .}}
    cmd: cat models/last.pt "$train/models/3.pt" > score
    outputs: score
    publish: e
  all:
    inputs: {train: {from: train, at: runs, gather: seed, output: models}}
    cmd: cat runs/index.csv runs/*/models/3.pt > "$out/all"
    publish: a"#,
    );
    let printed = project.ok("run");
    assert!(!printed.stderr.contains("warning"), "{}", printed.stderr);
    assert_eq!(
        names(&project, "r/seed=2"),
        "logs/a.txt models/3.pt models/last.pt own plots/p results/metrics.json"
    );
    assert_eq!(project.cells("train", &["seed", "loss"]), "1/1 2/2");
    assert_eq!(project.read("e/seed=2/score"), "2\n2\n");
    assert_eq!(
        project.read("a/all"),
        "seed,folder\n1,seed=1\n2,seed=2\n1\n2\n"
    );
    // What it wrote besides is not lost.
    assert_eq!(
        project
            .shell("train --where seed=1", "ls logs/*.tmp")
            .stdout,
        "logs/b.tmp\n"
    );
    project.ok("verify --rerun");
    project.edit("at: runs", "at: other");
    project.ok("why").prints("at.train: ./runs -> ./other");
}

#[test]
fn old_results_in_the_project_are_neither_sources_nor_outputs() {
    let project = Project::new(
        r#"stages:
  raw: {files: [big], cmd: 'cp big "$out/download.bin"'}
  clean:
    inputs: {raw: {from: raw, at: data/raw.bin}}
    files: [data]
    cmd: '[ ! -e data/clean.csv ]; wc -c < data/raw.bin > data/clean.csv; echo > data/new.txt'
    outputs: [data/clean.csv, "data/*.txt"]
    publish: r"#,
    );
    project.write("big", noise(0, 2 << 20));
    for name in ["raw.bin", "clean.csv", "notes.txt"] {
        project.write(&format!("data/{name}"), "old");
    }
    project.ok("run");
    assert_eq!(names(&project, "r"), "data/clean.csv data/new.txt");
    assert_eq!(project.read("r/data/clean.csv").trim(), "2097152");
    assert_eq!(project.read("data/raw.bin"), "old");
    project.edit("; echo > data/new.txt", "");
    project
        .exits(1, "run")
        .says("it did not write `data/*.txt`");
    project.has_intact_cache();
}

#[test]
fn a_file_in_a_folder_of_outputs_must_be_called_old_or_a_source() {
    let project = Project::new(
        "stages:
  a: {files: [.], cmd: 'ls data/raw > data/list', outputs: [data]}
  b: {inputs: {a: {from: a, at: .}}, files: ['.'], cmd: 'ls data > \"$out/x\"', publish: r}",
    );
    project.write("data/raw/1.csv", "");
    project.write("data/old", "");
    project.exits(2, "run a").says("add \"!./data\"");
    project.edit("[.]", "[., '!./data', data/raw]");
    project.ok("run a");
    project
        .exits(2, "run")
        .says("`data` is a folder of `outputs`");
    project.edit("['.']", "[., '!./data']");
    project.ok("run");
    assert_eq!(project.read("r/x"), "list\n");
}

#[test]
fn a_file_can_be_changed_in_place() {
    let project = Project::new(
        "stages: {a: {files: [n.ipynb], outputs: [n.ipynb], cmd: 'echo 2 > n.ipynb', publish: r}}",
    );
    project.write("n.ipynb", "1\n");
    project.ok("run");
    assert_eq!(
        [project.read("n.ipynb"), project.read("r/n.ipynb")],
        ["1\n", "2\n"]
    );
}

#[test]
fn mistakes_are_named_and_lose_nothing() {
    for (stage, code, message) in [
        (
            "outputs: [../x], cmd: 'true'",
            2,
            "`outputs` must stay inside",
        ),
        (
            "outputs: [a/../../x], cmd: 'true'",
            2,
            "`outputs` must stay inside",
        ),
        (
            "outputs: [/tmp/x], cmd: 'true'",
            2,
            "`outputs` must stay inside",
        ),
        (
            "outputs: [.], cmd: 'true'",
            2,
            "a file, a folder or a pattern",
        ),
        (
            "outputs: [runs/$seed.csv], cmd: 'true'",
            2,
            "takes a pattern",
        ),
        (
            "inputs: {i: {from: one, at: ..}}, cmd: 'true'",
            2,
            "`at` must stay inside",
        ),
        (
            "inputs: {i: {from: one, at: /data}}, cmd: 'true'",
            2,
            "`at` must stay inside",
        ),
        (
            "inputs: {table: {from: one, at: x}}, uses: table",
            2,
            "a stage with `cmd` takes `at`",
        ),
        (
            "inputs: {i: {from: one, at: d}, j: {from: one, at: d}}, cmd: 'true'",
            1,
            "two of its inputs have a file `x`",
        ),
        (
            "outputs: [x], cmd: 'echo > x; echo > $out/x'",
            1,
            "both as one of its `outputs` and in `$out`",
        ),
        (
            "outputs: [model.pt], cmd: 'echo > model.pth'",
            1,
            "it wrote `model.pth`",
        ),
    ] {
        let project = Project::new(&format!(
            "stages:\n  one: {{cmd: 'echo > $out/x'}}\n  a: {{{stage}}}"
        ));
        project.exits(code, "run").says(message);
    }
    let project = Project::new("stages: {a: {outputs: [x, y], cmd: 'echo kept > x'}}");
    project.exits(1, "run").says("it did not write `y`");
    assert_eq!(project.shell("a", "cat x").stdout, "kept\n");
}
