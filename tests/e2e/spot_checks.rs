//! What can be asked of a project that has a lock file and no cache.

use crate::project::Project;

const STUDY: &str = r#"stages:
  fit:
    matrix: {seed: 0..6}
    files: [value]
    cmd: echo "{\"loss\":$(cat value)$seed}" > "$out/scores.json"
  all: {uses: table, inputs: {table: fit}, gather: all, publish: reports/all}
"#;

/// As after `git clone`.
fn cloned() -> Project {
    let project = Project::new(STUDY);
    project.write("value", "1.000000000");
    project.ok("run");
    project.ok("lock");
    std::fs::remove_dir_all(project.path("cache")).unwrap();
    project
}

#[test]
fn lineage_and_list_work_before_anything_has_run() {
    let project = cloned();
    for target in ["all", "reports/all/table.csv"] {
        project
            .ok(&format!("lineage {target}"))
            .says("7 of these 7 tasks have not run here")
            .prints("fit (seed=5)  not run");
    }
    let lineage = project.json("lineage fit --where seed=2");
    assert_eq!(lineage["planned"], true);
    project.ok("run fit --where seed=2");
    assert_eq!(
        lineage["tasks"][0]["key"],
        project.json("lineage fit --where seed=2")["tasks"][0]["key"]
    );

    let list = project.json("list");
    assert!(list[1]["seconds"].as_f64() > list[0]["seconds"].as_f64());
    assert_eq!(list[1]["measured"], true);
    // The lock's time is of other tasks now, and a command has no estimate of its own.
    project.edit("0..6", "0..7");
    assert!(project.json("list")[1]["seconds"].is_null());
}

#[test]
fn recomputing_compares_with_the_lock_and_touches_nothing() {
    let project = cloned();
    let before = project.files("reports");
    project
        .ok("verify --recompute all")
        .prints("lock: identical (2 of 2 files)");
    project
        .ok("verify --recompute fit")
        .prints("unpublished: identical (6 of 6 tasks)");
    project.write("value", "1.000000100");
    project
        .ok("verify --recompute all")
        .prints("lock: within tolerance");
    project.write("value", "1.001000000");
    project
        .exits(1, "verify --recompute all")
        .prints("`loss` moved by 0.0010 of its size");
    assert!(project.files("reports") == before && !project.path("cache").exists());
}

#[test]
fn recomputing_takes_nothing_from_the_cache() {
    let project = Project::new("stages: {now: {cmd: 'date +%N > $out/now.txt', publish: out}}");
    project.ok("run");
    project.ok("lock");
    project.ok("verify");
    project
        .exits(1, "verify --recompute --tolerance 0")
        .prints("differs");
}

#[test]
fn a_sample_of_trials_is_compared_with_the_lock() {
    let project = cloned();
    project
        .ok("verify --sample 1m")
        .prints("sample: identical (6 of 6 trials), drawn from 6 in");
    let sample = project.json("verify --sample 1m fit --where seed=1,2 --seed 3");
    assert_eq!(sample["sample"]["runs"].as_array().unwrap().len(), 2);
    project.write("value", "1.000000100");
    project
        .exits(1, "verify --sample 1m")
        .prints("sample: cannot tell (6 of 6 trials)");
    project.write("value", "1.001000000");
    project
        .exits(1, "verify --sample 1m")
        .prints("differs: fit (seed=4)");
}

#[test]
fn a_sample_is_compared_cell_by_cell_where_a_cache_or_a_remote_has_the_locked_runs() {
    let project = cloned();
    project.ok("lock --run");
    project.write("value", "1.000000100");
    project
        .ok("verify --sample 1m")
        .prints("sample: within tolerance (6 of 6 trials)");
    project
        .exits(1, "verify --sample 1m --tolerance 1e-8")
        .prints("differs: fit (seed=4): scores.json: ");
}

#[test]
fn a_sample_leaves_out_runs_that_would_not_end_in_time() {
    let project = Project::new(
        "stages:
  slow: {cmd: 'sleep 3; echo 1 > $out/a', publish: slow}
  fast: {cmd: 'echo 1 > $out/a', publish: fast}",
    );
    project.ok("run");
    project.ok("lock");
    project
        .ok("verify --sample 2s")
        .prints("(1 of 1 trials), drawn from 2");
    project
        .exits(1, "verify --sample 2s slow")
        .says("nothing was compared");
}

#[test]
fn a_check_that_could_compare_nothing_fails() {
    let project = cloned();
    project.edit("0..6", "1..7");
    project
        .exits(1, "verify --sample 1m")
        .says("other tasks of `fit`");
    std::fs::remove_file(project.path("pipeline.lock")).unwrap();
    project.exits(2, "verify --recompute").says("no lock file");
}

#[test]
fn a_run_says_how_long_the_lock_expects_it_to_take() {
    let project = cloned();
    let mut lock: serde_json::Value = serde_json::from_str(&project.read("pipeline.lock")).unwrap();
    lock["stages"]["fit"]["runs"] = ["0:0:100"; 6].join(" ").into();
    lock["stages"]["all"]["seconds_each"] = 0.into();
    project.write("pipeline.lock", lock.to_string());
    project
        .ok("run -j 1")
        .says("7 tasks to run, in about 10 min 0 s");
}

#[test]
fn the_locks_times_hold_only_for_the_same_work_and_are_renewed_when_far_off() {
    let project = Project::new(
        "params: {n: 1}
stages:
  first: {with: {n: $n}, cmd: 'echo $n > $out/f'}
  after: {inputs: {first: first}, cmd: 'cp $first/f $out'}
  beside: {cmd: 'echo > $out/f', publish: out}",
    );
    project.ok("lock --run");
    let stages = project.json("list --set n=2");
    let measured = [0, 1, 2].map(|place| stages[place]["measured"] == true);
    assert_eq!(measured, [false, false, true]);

    let lock = || serde_json::from_str::<serde_json::Value>(&project.read("pipeline.lock"));
    let mut edited = lock().unwrap();
    let measured = edited["stages"]["first"].clone();
    edited["stages"]["first"]["seconds_each"] = 1000.into();
    let near = edited["stages"]["after"]["seconds_each"].as_f64().unwrap() + 1.0;
    edited["stages"]["after"]["seconds_each"] = near.into();
    project.write("pipeline.lock", edited.to_string());
    project.ok("lock");
    assert_eq!(lock().unwrap()["stages"]["first"], measured);
    assert_eq!(lock().unwrap()["stages"]["after"]["seconds_each"], near);
}

#[test]
fn a_sample_notices_moved_rows_and_columns_signs_text_and_infinities() {
    let project = Project::new("stages: {fit: {files: [t.csv], cmd: cp t.csv $out, publish: out}}");
    project.write("t.csv", "a,b,c,d\n0.1,0.9,0.0,u\n0.2,0.8,0.0,u\n");
    project.ok("run");
    project.ok("lock");
    for folder in ["cache", "out"] {
        std::fs::remove_dir_all(project.path(folder)).unwrap();
    }
    for rows in [
        "0.9,0.1,0.0,u\n0.8,0.2,0.0,u",
        "0.2,0.8,0.0,u\n0.1,0.9,0.0,u",
        "-0.1,0.9,0.0,u\n0.2,0.8,0.0,u",
        "0.1,0.9,inf,u\n0.2,0.8,inf,u",
        "0.1,0.9,0.0,u\n0.2,0.8,0.0,v",
    ] {
        project.write("t.csv", format!("a,b,c,d\n{rows}\n"));
        project
            .exits(1, "verify --sample 1m")
            .prints("sample: differs");
    }
}

#[test]
fn a_sample_reaches_the_tasks_that_a_list_decides() {
    let project = Project::new(
        r"stages:
  list: {cmd: printf 'id\n1\n2\n3\n' > $out/ids.csv}
  fit: {inputs: {list: list}, matrix: {id: $list.id}, cmd: echo $id > $out/a, publish: out}",
    );
    project.ok("run");
    project.ok("lock");
    project.ok("verify --sample 1m").prints("4 of 4 trials");
}

#[test]
fn recomputing_fails_for_files_that_the_lock_lacks_or_that_are_no_longer_made() {
    let project = cloned();
    project.edit("reports/all", "reports/moved");
    project
        .exits(1, "verify --recompute all")
        .prints("reports/moved/table.csv: it is not in the lock");
    project
        .exits(1, "verify --recompute")
        .prints("reports/all/table.csv: it is no longer made");
}

#[test]
fn a_time_is_not_called_measured_once_the_script_has_changed() {
    let project = cloned();
    project.edit("cmd: echo", "cmd: sleep 100; echo");
    assert_eq!(project.json("list")[0]["measured"], false);
}
