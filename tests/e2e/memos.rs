//! A run takes the results of a large stage from one file, and must still see every change.

use std::time::Duration;

use crate::project::{Project, finish};

const PIPELINE: &str = r#"params: {factor: 1}
stages:
  base: {files: [base.sh], cmd: 'sh base.sh > $out/n.csv'}
  rows: {uses: read, matrix: {file: {glob: data/*.csv}}}
  shifted: {uses: table, inputs: {table: rows, base: base}, with: {derive: {y: x * $factor + $base.n}}}
  total: {uses: table, inputs: {table: shifted}, gather: all, with: {aggregate: {y: {sum: y}}}, publish: out}
  times: {uses: table, inputs: {table: {from: rows, provenance: true}}, gather: all}"#;
const ALL_AFTER_BASE: &str = "base:1 shifted:64 total:1";

/// Its files hold 0 to 63, which add up to 2016. `base` reads the file `n` by its real path.
fn with_memos() -> Project {
    let project = Project::new(PIPELINE);
    for x in 0..64 {
        project.write(&format!("data/{x}.csv"), format!("x\n{x}\n"));
    }
    project.write("n", "n\n0\n");
    project.write("base.sh", format!("cat {}", project.path("n").display()));
    project.ok("run");
    renew_memos(&project);
    assert_eq!(project.files("cache/v1/memos").len(), 4);
    project
}

/// A memo relies only on folders that have been still for a tick of the clock.
fn renew_memos(project: &Project) {
    std::thread::sleep(Duration::from_millis(60));
    assert_eq!(project.ran(""), "");
}

#[track_caller]
fn gives(project: &Project, ran: &str, total: u32) {
    assert_eq!(project.ran(""), ran);
    assert_eq!(project.read("out/table.csv"), format!("y\n{total}.0\n"));
    renew_memos(project);
}

/// The record and the blob of one task of `shifted`.
fn files_of_a_task(project: &Project) -> [String; 2] {
    let mut records = project.files("cache/v1/records").into_iter();
    let body = |bytes: &[u8]| {
        let body = bytes.split(|&byte| byte == b'\n').nth(1).unwrap();
        serde_json::from_slice::<serde_json::Value>(body).unwrap()
    };
    let is_shifted = |(_, bytes): &(_, Vec<u8>)| body(bytes)["provenance"]["stage"] == "shifted";
    let (name, bytes) = records.find(is_shifted).unwrap();
    let record = body(&bytes);
    let blob = record["outputs"][0]["hash"].as_str().unwrap();
    [
        format!("cache/v1/records/{name}"),
        format!("cache/v1/blobs/{}/{blob}", &blob[..2]),
    ]
}

#[test]
fn every_ingredient_of_a_key_still_counts() {
    let project = with_memos();
    project.edit("factor: 1", "factor: 2");
    gives(&project, "shifted:64 total:1", 4032);
    project.write("data/0.csv", "x\n100\n");
    gives(&project, "rows:1 shifted:1 total:1 times:1", 4232);
    std::fs::remove_file(project.path("data/1.csv")).unwrap();
    project.write("data/1a.csv", "x\n1\n");
    gives(&project, "total:1 times:1", 4232);
    project.write("n", "n\n1\n");
    gives(&project, ALL_AFTER_BASE, 4296);
    assert_eq!(project.ran("--set factor=3"), "shifted:64 total:1");
}

#[test]
fn a_forced_or_an_accepted_result_takes_the_place_of_the_noted_one() {
    let project = with_memos();
    assert_eq!(project.ran("rows --force"), "rows:64");
    gives(&project, "times:1", 2016);

    project.write("base.sh", "echo n; echo 1");
    project.ok("accept base -m trial");
    gives(&project, "", 2016);
    assert_eq!(project.ran("base --force"), "base:1");
    gives(&project, "shifted:64 total:1", 2080);
}

#[test]
fn a_lost_record_or_blob_is_noticed_at_once() {
    let project = with_memos();
    for place in [0, 1] {
        std::fs::remove_file(project.path(&files_of_a_task(&project)[place])).unwrap();
        gives(&project, "shifted:1", 2016);
    }
}

#[test]
fn a_file_that_is_damaged_in_its_place_is_made_again_once_anything_has_read_it() {
    let project = with_memos();
    for file in files_of_a_task(&project) {
        std::fs::write(project.path(&file), "").unwrap();
        // That it goes unseen shows that the run opens no record.
        gives(&project, "", 2016);
        project.ok("status").prints("shifted");
        gives(&project, "shifted:1", 2016);
    }
    let [_, blob] = files_of_a_task(&project);
    std::fs::write(project.path(&blob), "").unwrap();
    project.ok("run total --force").says("was damaged");
    project.has_intact_cache();
}

#[test]
fn a_damaged_memo_is_not_used() {
    let project = with_memos();
    for (name, mut bytes) in project.files("cache/v1/memos") {
        let last_result = bytes.len() - 100;
        bytes[last_result] ^= 1;
        project.write(&format!("cache/v1/memos/{name}"), bytes);
    }
    std::fs::write(project.path(&files_of_a_task(&project)[0]), "").unwrap();
    gives(&project, "shifted:1", 2016);
}

#[test]
fn gc_pull_and_two_runs_at_once_leave_no_false_result() {
    let project = with_memos();
    project.ok("push --remote shared");
    let memos = project.files("cache/v1/memos");
    project.ok("gc");
    assert!(project.files("cache/v1/memos").is_empty());

    for (name, bytes) in memos {
        project.write(&format!("cache/v1/memos/{name}"), bytes);
    }
    for shelf in ["records", "blobs"] {
        std::fs::remove_dir_all(project.path(&format!("cache/v1/{shelf}"))).unwrap();
    }
    let forecast = project.ok("run --dry-run");
    forecast.says("0 cached, up to 131 to run");
    project.ok("pull --remote shared");
    gives(&project, "", 2016);

    project.edit("factor: 1", "factor: 2");
    for run in [project.start("run"), project.start("run")] {
        finish(run, 0);
    }
    gives(&project, "", 4032);
}
