//! What someone meets who ports a project, shares it and audits a number.

use crate::project::Project;

const SWEEP: &str = r#"stages:
  train:
    matrix: {alpha: [0.1, 1.0], seed: [0, 1]}
    cmd: mkdir results; echo "{\"rmse\":$alpha$seed}" > results/metrics.json; seq 3 | sed 1s/.*/y/ > results/predictions.csv
    outputs: [results]
  plot:
    inputs: {fit: {from: train, pick: {alpha: 1.0, seed: 1}, at: .}}
    cmd: cp results/metrics.json $out/seen.json
    publish: out
  chosen:
    uses: table
    inputs: {table: {from: train, pick: {alpha: 1.0}, output: results/metrics}}
    gather: all
    with: {columns: [seed, rmse]}
  site:
    uses: report
    audit: true
    inputs: {chosen: chosen, one: {from: train, pick: {alpha: 0.1, seed: 1}, output: results/metrics}}
    publish: site
"#;

#[test]
fn pick_takes_one_value_of_an_axis_and_drops_the_axis() {
    let project = Project::new(SWEEP);
    project.ok("run");
    assert_eq!(project.read("out/seen.json"), "{\"rmse\":1.01}\n");
    assert_eq!(project.cells("chosen", &["seed", "rmse"]), "0/1.0 1/1.01");
    let tasks = &project.json("lineage out/seen.json")["tasks"];
    assert_eq!(tasks.as_array().unwrap().len(), 2);
    assert_eq!(tasks[0]["axes"]["seed"], 1);
    assert!(project.path("site/lineage.html").is_file());
    project.ok("lock");
    project.ok("verify");

    project.edit("{alpha: 1.0, seed: 1}", "{alpha: 1.0, seed: [0, 1]}");
    project
        .exits(2, "run")
        .says("`pick` takes one value of `seed`");
}

#[test]
fn pick_takes_a_value_that_a_list_gives() {
    let project = Project::new(
        r#"stages:
  list: {cmd: 'printf "id\na\nb\n" > $out/ids.csv'}
  each: {inputs: {list: list}, matrix: {id: $list.id}, cmd: echo $id > $out/id}
  one: {inputs: {it: {from: each, pick: {id: b}}}, cmd: cp $it/id $out, publish: out}"#,
    );
    project.ok("run");
    assert_eq!(project.read("out/id"), "b\n");
}

#[test]
fn a_missing_column_names_the_table_that_was_read_and_the_others() {
    let project = Project::new(SWEEP);
    project.edit("1.0}, output: results/metrics", "1.0}");
    project
        .exits(1, "run chosen")
        .says("there is no column `rmse`")
        .says("input `table` is `results/predictions.csv`; for another table, add `output: results/metrics`");
}

/// An archive of `targets`, unpacked.
fn unpacked(project: &Project, targets: &str) -> Project {
    let printed = project.ok(&format!("export {targets} a.zip --archive --force"));
    assert!(!printed.stderr.contains("left out"), "{}", printed.stderr);
    let (reader, file) = (Project::empty(), project.path("a.zip"));
    let mut zip = zip::ZipArchive::new(std::fs::File::open(&file).unwrap()).unwrap();
    zip.extract(reader.path("")).unwrap();
    std::fs::rename(file, reader.path("a.zip")).unwrap();
    reader
}

#[test]
fn a_renamed_source_leaves_under_the_path_that_its_pipeline_names() {
    let project = Project::new(
        "include: [old/more.yaml]
stages:
  t: {uses: read, with: {file: old.csv}, publish: out/t}
  twin: {uses: read, with: {file: copy.csv}, publish: out/twin}
  page: {uses: report, inputs: {t: t}, with: {pages: {a.md: old.md}}, publish: out/page}",
    );
    let more = "stages: {note: {files: [n.txt], cmd: cp n.txt $out, publish: out/note}}";
    project.write("old/more.yaml", more);
    project.write("old/n.txt", "note");
    project.write("old.csv", "x\n1\n");
    project.write("copy.csv", "x\n1\n");
    project.write("old.md", "{{ row(\"t\").x }}");
    project.ok("lock --run");
    project.commit();
    for ending in ["", ".csv", ".md"] {
        project.tool(&format!("mv old{ending} new{ending}"));
    }
    project.edit("old", "new");
    assert_eq!(project.ran(""), "");
    project.ok("lock");
    project.commit();

    for (at, name) in [("", "new"), ("--at @HEAD", "new"), ("--at @HEAD~1", "old")] {
        let reader = unpacked(&project, &format!("out {at}"));
        assert_eq!(reader.read("project/copy.csv"), "x\n1\n");
        reader.ok("export page code --sources --remote a.zip");
        assert!(reader.path(&format!("code/{name}.md")).is_file());
        reader.ok("-f project/pipeline.yaml verify --recompute");
    }
    project.ok("export t code --sources");
    assert_eq!(Vec::from_iter(project.files("code").keys()), ["new.csv"]);

    // The lock's result was not made from what the pipeline names now.
    project.write("other.csv", "x\n2\n");
    project.edit("new.csv", "other.csv");
    project.ok("export t locked --sources --at @lock");
    assert!(!project.path("locked/other.csv").exists());
}

#[test]
fn an_archive_tells_a_reader_with_no_project_what_to_do() {
    let project = Project::new("stages: {a: {matrix: {n: [1, 2]}, cmd: echo $n > $out/n}}");
    project.ok("run");
    let reader = unpacked(&project, "a");
    assert_eq!(reader.json("list --remote a.zip")[0]["tasks"], 2);
    reader.ok("list --remote a.zip").prints("target");
    assert!(reader.read("README.md").contains("respline list --remote"));
    assert!(!reader.path("cache").exists());
    reader.exits(2, "verify --remote a.zip").says("`list`");
}

#[test]
fn verify_names_the_key_that_moved_and_mentions_volatile() {
    let project = Project::knowing_its_path(
        "stages: {a: {cmd: cp HERE/next.json $out/m.json, watch: false, volatile: [id], publish: out}}",
    );
    project.write(
        "next.json",
        r#"{"id": "a", "host": "a", "time": {"seconds": 1.5}}"#,
    );
    project.ok("lock --run");
    project.edit_file("next.json", "1.5", "2.5");
    project
        .exits(1, "verify --recompute")
        .prints("`time.seconds` moved by 0.40 of its size")
        .says("`volatile`");
    project.edit_file("next.json", "\"a\"", "\"b\"");
    project.exits(1, "verify --recompute").prints("at `host`");
}

#[test]
fn a_template_that_its_page_would_replace_is_to_be_renamed() {
    let project =
        Project::new("stages: {r: {uses: report, with: {pages: {a.md: a.md}}, publish: .}}");
    project.write("a.md", "{{ 1 + 1 }}");
    let printed = project.exits(2, "run");
    assert!(!printed.says("rename").stderr.contains("delete"));
    assert_eq!(project.read("a.md"), "{{ 1 + 1 }}");
}

#[test]
fn a_leftover_beside_published_files_is_not_taken_for_a_result() {
    let project = Project::new(
        "stages: {a: {cmd: echo a > $out/a, publish: out}, b: {cmd: echo b > $out/b, publish: out}}",
    );
    project.write("out/old.json", "{}");
    project.ok("run");
    project
        .exits(2, "lineage out/old.json")
        .says("respline did not make `out/old.json`");
    project
        .exits(2, "lineage out")
        .says("name one of them: a, b");
}

#[test]
fn diff_shows_the_changed_lines_of_prose() {
    let project = Project::new("stages: {a: {cmd: echo It is 1.5 now > $out/a.md}}");
    project.ok("run");
    project.edit("1.5", "2.5");
    project.ok("run");
    project
        .ok("diff")
        .prints("-It is 1.5 now")
        .prints("+It is 2.5 now");
}

#[test]
#[cfg(can_watch)]
fn a_file_that_a_task_never_read_is_no_cause() {
    let project = Project::new(
        "stages:
  prepare: {files: [scripts], cmd: . scripts/both.sh; . scripts/prepare.sh}
  train: {inputs: {data: prepare}, files: [scripts], cmd: . scripts/both.sh; . scripts/train.sh}",
    );
    project.write("scripts/both.sh", "rate=1\n");
    project.write("scripts/prepare.sh", "echo 1 > $out/data\n");
    project.write("scripts/train.sh", "echo $rate 1 > $out/fit\n");
    project.ok("run");
    project.edit_file("scripts/train.sh", "1", "2");
    project.ok("run");
    let printed = project.ok("diff");
    assert!(!printed.prints("+echo $rate 2").stdout.contains("prepare"));
    let history = project.json("history prepare");
    assert!(!history.to_string().contains("train.sh"), "{history}");

    project.edit_file("scripts/both.sh", "1", "3");
    project.edit_file("scripts/prepare.sh", "echo", "builtin echo");
    let why = project.ok("why train").stdout;
    assert_eq!(why.matches("prepare.sh").count(), 1, "{why}");
    project.ok("run");
    let printed = project.ok("diff").stdout;
    let (_, of_train) = printed.split_once("train: changed").unwrap();
    assert!(of_train.contains("+rate=3") && !of_train.contains("prepare.sh"));
}

#[test]
fn pick_does_not_drop_a_member_of_a_union_that_lacks_its_axis() {
    let project = Project::new(
        r#"stages:
  net: {matrix: {seed: [0, 1]}, cmd: 'printf "y\n$seed\n" > $out/y.csv'}
  baseline: {cmd: 'printf "y\n7\n" > $out/y.csv'}
  both:
    uses: table
    inputs: {table: {union: {net: net, baseline: baseline}, as: model, pick: {seed: 1}}}
    gather: all"#,
    );
    project.exits(2, "run").says("on each member");
    project.edit(", pick: {seed: 1}", "");
    project.edit("net: net", "net: {from: net, pick: {seed: 1}}");
    project.ok("run");
    assert_eq!(project.cells("both", &["model", "y"]), "net/1 baseline/7");
}
