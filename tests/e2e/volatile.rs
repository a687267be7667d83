//! What `verify` leaves out.

use crate::project::Project;

/// `n` counts its runs, which no key holds, and neither does the file `score`.
const TIMED: &str = r#"stages:
  train:
    cmd: |
      echo >> HERE/tally; n=$(wc -l < HERE/tally); score=$(cat HERE/score)
      printf 'epoch,time [s],loss\n1,%s.5,%s\n' $n $score > $out/history.csv
      printf 'epoch\tseconds\n1\t%s\n' $n > $out/history.tsv
      echo "{\"a\\\"}\": NaN, \"timing\": {\"total\": [$n, {\"x\": \"$n,}\"}]}, \"total\": $score}" > $out/m.json
      printf '{"seconds": %s, "step": %s}\n' $n 1 $n 2 > $out/steps.jsonl
      mkdir $out/logs; echo $n > $out/logs/$n.log
      echo fixed > $out/model
    watch: false
    volatile: [seconds, "time [s]", timing.total, "*.log"]
    publish: out
"#;
const METHODS: [&str; 4] = ["", "--rerun", "--recompute", "--sample 1m"];

fn timed(pipeline: &str) -> Project {
    let project = Project::knowing_its_path(pipeline);
    project.write("score", "0.25");
    project.write(".gitignore", "tally\n");
    project
}

#[test]
fn every_method_leaves_out_what_is_named_and_checks_the_rest() {
    for pipeline in [TIMED, &TIMED.replace("    publish: out\n", "")] {
        let author = timed(pipeline);
        author.ok("lock --run");
        author.commit();
        // The clone has none of the unpublished files.
        let clone = author.cloned();
        for project in [&author, &clone] {
            project.ok("run --force");
            for method in METHODS {
                project
                    .ok(&format!("verify {method}"))
                    .prints("left out of train: `seconds` in history.tsv, steps.jsonl; ")
                    .prints("`time [s]` in history.csv; `timing.total` in m.json; `*.log` in logs/")
                    .prints(": same but for volatile (");
            }
        }
        author.write("score", "0.5");
        for project in [&author, &clone] {
            for method in &METHODS[1..] {
                let found = project.exits(1, &format!("verify {method}"));
                found.prints("differs: ");
            }
            project.ok("run --force");
            project.exits(1, "verify").prints("differs: ");
        }
    }
}

#[test]
fn it_is_in_no_key_and_serves_a_lock_from_before_it() {
    let line = TIMED.lines().find(|it| it.contains("volatile")).unwrap();
    let project = timed(&TIMED.replace(line, "#later"));
    project.ok("lock --run");
    project.exits(1, "verify --recompute");
    project.edit("#later", line);
    assert_eq!(project.ran(""), "");
    let report = project.json("verify --recompute");
    assert_eq!(report["lock"]["verdict"], "same but for volatile");
    assert_eq!(report["volatile"]["train"]["timing.total"][0], "m.json");
}

#[test]
fn a_key_or_a_column_of_that_name_elsewhere_or_gone_still_counts() {
    let project = timed(&TIMED.replace("$n $score", "$n 1"));
    project.ok("lock --run");
    project.write("score", "0.5");
    let found = project.exits(1, "verify --recompute");
    found.prints("differs: out/m.json").prints("differs (1 of");

    project.write("score", "0.25");
    project.write("out/history.csv", "epoch,loss\n1,1\n");
    project
        .exits(1, "verify")
        .prints("differs: out/history.csv");
}

#[test]
fn a_name_that_matches_nothing_is_refused() {
    let project = timed(TIMED);
    project.ok("lock --run");
    project.edit("[seconds,", "[secs, seconds,");
    let lines = METHODS.map(|method| format!("verify {method}"));
    for line in lines.iter().map(String::as_str).chain(["lock"]) {
        let refusal = project.exits(2, line);
        refusal.says("`secs` in `volatile` matches nothing");
    }
    project.edit("[secs,", "[true,");
    project.exits(2, "run").says("expected columns, JSON keys");
}

#[test]
fn a_check_that_leaves_out_everything_fails() {
    for publish in ["", ", publish: out"] {
        let project = Project::new(&format!(
            "stages: {{a: {{cmd: 'date +%N > $out/t', volatile: t{publish}}}}}"
        ));
        project.ok("lock --run");
        project.ok("run --force");
        for method in METHODS {
            let found = project.exits(1, &format!("verify {method}"));
            found
                .prints("left out of a: `t`")
                .prints(": left out (1 of 1");
        }
    }
}
