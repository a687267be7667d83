use crate::project::Project;

const PIPELINE: &str = "params: {seeds: [0, 1]}
stages:
  fit: {matrix: {seed: $seeds}, files: [lib.sh], cmd: '. ./lib.sh; echo $((v + seed)) > $out/f'}
  sum: {inputs: {fit: fit}, gather: all, cmd: 'cat $fit/*/f > $out/f'}
  paper: {inputs: {sum: sum}, files: [lib.sh], cmd: '. ./lib.sh; cp $sum/f $out', publish: out}";

fn edited_to(library: &str) -> Project {
    let project = Project::new(PIPELINE);
    project.write("lib.sh", "v=1 # teh value");
    project.ok("run");
    project.write("lib.sh", library);
    project
}

#[test]
fn accepted_results_are_hits_and_everything_says_so() {
    let project = edited_to("v=1 # the value");
    project
        .ok("accept fit paper -m typo")
        .prints("accepted fit (seed=0) and 1 more, despite\n  with.files.\"lib.sh\"");
    assert_eq!(project.ran(""), "");
    for line in [
        "run",
        "status",
        "lock",
        "push --remote remote",
        "verify --rerun",
        "run --cache new --remote remote",
    ] {
        project
            .ok(line)
            .says("of fit, paper were accepted after an edit and not computed, 3 in all");
    }
    assert!(
        project
            .read("pipeline.lock")
            .contains("\"accepted\": [\n        \"fit (seed=0)\"")
    );
    project
        .ok("lineage paper")
        .prints("(typo), and computed as");
    assert_eq!(
        project.json("lineage paper")["tasks"][0]["accepted"]["reason"],
        "typo"
    );
    project
        .exits(1, "verify")
        .prints("which was accepted and not computed");
    project.ok("history").prints("fit (2 accepted: ");
    project.ok("diff").prints("+v=1 # the value");

    project.write("lib.sh", "v=1");
    project.ok("accept fit paper");
    project.ok("gc --keep-runs 0");
    project.ok("export fit then --sources");
    assert_eq!(project.read("then/lib.sh"), "v=1 # teh value");
    assert!(!project.ok("run --force").stderr.contains("accepted"));
}

#[test]
fn verify_finds_an_edit_that_did_matter() {
    let project = edited_to("v=2");
    project.ok("accept fit paper");
    project
        .exits(1, "verify --rerun")
        .prints("differs: fit (seed=1): it was accepted, but gives other bytes");
}

#[test]
fn a_push_keeps_a_computed_result_in_place_of_an_accepted_one() {
    let project = edited_to("v=2");
    project.ok("run --cache other");
    project.ok("push --cache other --remote remote");
    project.ok("accept fit paper --from @0");
    project
        .ok("push --remote remote --replace")
        .says("fit (seed=0): your accepted result differs from the remote's computed one");
    project.ok("run --cache third --remote remote");
    assert_eq!(project.read("out/f"), "2\n3\n");
}

#[test]
fn nothing_is_accepted_unless_all_can_be() {
    let project = edited_to("v=2");
    project.exits(2, "accept");
    project
        .exits(1, "accept paper")
        .says("run or accept that first");
    project.edit("seeds: [0, 1]", "seeds: [0]");
    project
        .exits(1, "accept fit sum")
        .says("made from other inputs");
    assert_eq!(project.json("status fit")["to_run"], 1);
    project.edit("seeds: [0]", "seeds: [0, 5]");
    project.ok("accept fit").says("1 tasks have never run");
    assert_eq!(project.ran("fit"), "fit:1");
}

#[test]
fn a_changed_cell_of_an_input_is_a_changed_input() {
    let project = Project::new(crate::fan_out::BY_ROW);
    project.write("subjects.csv", "id,age\nzoe,30\n");
    project.ok("run");
    project.write("subjects.csv", "id,age\nzoe,99\n");
    project.ok("run list");
    project
        .exits(1, "accept each")
        .says("made with other parameters (with.variables.age");
}

const TRAINING: &str = "stages: {fit: {matrix: {seed: [0]}, with: {width: 10}, files: [lib.sh], cmd: '. ./lib.sh; echo $momentum $width > $out/f', publish: out}}";

/// It has run with each of `scripts` in turn, and now has the script `now`.
fn after_runs(scripts: &[&str], now: &str) -> Project {
    let project = Project::new(TRAINING);
    for script in scripts {
        project.write("lib.sh", script);
        project.ok("run");
    }
    project.write("lib.sh", now);
    project
}

#[track_caller]
fn published_without_running(project: &Project) -> String {
    assert_eq!(project.ran(""), "");
    project.read("out/seed=0/f")
}

#[test]
fn another_branchs_later_result_is_not_taken() {
    let project = after_runs(&[], "# Teh rate.\nmomentum=0.9\n");
    project.write(".gitignore", "out\n");
    let main = project.commit();
    project.ok("run");
    project.tool("git checkout -q -b trial");
    project.edit_file("lib.sh", "0.9", "0.5");
    project.commit();
    project.ok("run");
    project.tool("git checkout -q -");
    project.edit_file("lib.sh", "Teh", "The");

    let before = project.files("");
    let foreseen = project.ok("accept fit --dry-run").stdout;
    assert!(project.files("") == before);
    let printed = project.ok("accept fit");
    printed
        .prints("  in lib.sh:\n    @@ -1,2 +1,2 @@\n    -# Teh rate.\n    +# The rate.\n     momentum=0.9\n")
        .prints(&format!("commit {}\n", &main[..10]));
    assert_eq!(foreseen.replace("would accept", "accepted"), printed.stdout);
    assert_eq!(published_without_running(&project), "0.9 10\n");
}

#[test]
fn the_nearest_result_is_found_within_a_line_a_command_or_the_parameters() {
    let runs = ["momentum=0.1", "momentum=0.9 # teh", "momentum=0.5 # teh"];
    let project = after_runs(&runs, "momentum=0.9 # the");
    project.ok("accept fit");
    assert_eq!(published_without_running(&project), "0.9 10\n");

    for (main, branch) in [("width: 10", "width: 500"), ("echo $m", "echo other $m")] {
        let project = after_runs(&["momentum=0.9"], "momentum=0.9");
        project.edit(main, branch);
        project.ok("run");
        project.edit(branch, main);
        project.edit("$out/f'", "$out/f # a comment'");
        project.ok("accept fit");
        assert_eq!(published_without_running(&project), "0.9 10\n");
    }
}

#[test]
fn it_stops_where_a_smaller_edit_may_be_the_one_that_matters() {
    let commented = |momentum| format!("# A long account of the rate.\nmomentum={momentum}\n");
    let project = after_runs(&["momentum=0.9\n", &commented(0.5)], &commented(0.9));
    project
        .exits(1, "accept fit")
        .says("the runs @0 (")
        .says(" and @1 (")
        .says("choose with `--from`");
    assert_eq!(project.json("status")["to_run"], 1);
    project
        .ok("accept fit --from @0 --dry-run")
        .prints("-momentum=0.5\n    +momentum=0.9\n");
    project.exits(1, "accept fit --from @7").says("@7");
    let accepted = project.json("accept fit --from @1")["accepted"].clone();
    assert_eq!(
        accepted[0]["edits"][0]["lines"][1],
        "+# A long account of the rate."
    );
    assert_eq!(published_without_running(&project), "0.9 10\n");
}

#[test]
fn it_stops_where_the_right_result_has_no_sources_to_compare() {
    let project = after_runs(&[], "momentum=0.9 # teh");
    project.ok("run --cache author");
    project.ok("push --cache author --remote remote");
    project.ok("run --remote remote");
    project.write("lib.sh", "momentum=0.5 # teh");
    project.ok("run");
    project.write("lib.sh", "momentum=0.9 # the");
    project.exits(1, "accept fit").says("choose with `--from`");
}

#[test]
fn a_task_that_ran_only_on_another_branch_does_not_join_the_others() {
    let project = after_runs(&["momentum=0.9 # teh"], "momentum=0.5 # teh");
    project.edit("[0]", "[0, 1]");
    project.ok("run");
    project.write("lib.sh", "momentum=0.9 # the");
    project
        .exits(1, "accept fit")
        .says("fit (seed=1) cannot be accepted")
        .says("another `with.files.\"lib.sh\"`");
    project
        .ok("accept fit --from @1")
        .says("1 tasks are not in @1");
    assert_eq!(project.ran(""), "fit:1");
    assert_eq!(project.read("out/seed=1/f"), "0.9 10\n");
}

#[test]
fn changed_parameters_are_refused() {
    let built_in = "stages:
  data: {uses: dataset, with: {function: sine}}
  fit: {uses: train, inputs: {data: data}, with: {width: 10, stop: {max_steps: 2}}}";
    for (pipeline, edited, named) in [
        (built_in, "width: 500", "with.width: 10 -> 500"),
        (
            TRAINING,
            "width: 500",
            "with.variables.width: \"10\" -> \"500\"",
        ),
        (TRAINING, "width: 10.0", "with.variables.width"),
        (
            TRAINING,
            "width: 10, momentum: 1",
            "with.variables.momentum",
        ),
    ] {
        let project = after_runs(&[], "momentum=${momentum-0.9}");
        project.write("pipeline.yaml", pipeline);
        project.ok("run");
        project.edit("width: 10", edited);
        for line in ["accept fit", "accept fit --from @0"] {
            let refusal = format!("made with other parameters ({named}");
            project.exits(1, line).says(&refusal);
        }
        assert_eq!(project.ran(""), "fit:1");
    }
}

#[test]
fn every_other_stage_that_gets_the_result_is_named() {
    let project = Project::new(
        "stages:
  before: {files: [lib.sh], cmd: 'sh lib.sh > $out/f'}
  a: {files: [lib.sh], cmd: 'sh lib.sh > $out/f'}
  b: {files: [lib.sh], cmd: 'sh lib.sh > $out/f'}
  other: {files: [lib.sh], with: {v: 1}, cmd: 'sh lib.sh > $out/f'}",
    );
    project.write("lib.sh", "echo 1");
    project.ok("run");
    project.write("lib.sh", "echo 1 # one");
    assert_eq!(project.json("accept a --dry-run")["twins"][1]["stage"], "b");
    project.ok("accept a").prints(
        "accepted before too, as the very same work\naccepted b too, as the very same work\n",
    );
    assert_eq!(project.ran(""), "other:1");
}

#[test]
fn a_change_at_the_end_of_a_long_command_is_shown() {
    let padding = "true; ".repeat(30);
    let project = Project::new(&format!(
        "stages: {{a: {{cmd: ': teh; {padding} echo 0.91 > $out/f'}}}}"
    ));
    project.ok("run");
    project.edit("teh", "the");
    project.edit("0.91", "0.12");
    project.ok("accept a --dry-run").prints("echo 0.12");
}

#[test]
fn a_computed_result_takes_an_accepted_ones_place_in_a_remote() {
    let project = edited_to("v=2");
    project.ok("accept fit paper");
    project.ok("push --remote remote");
    project.ok("run --cache other");
    project
        .ok("push --cache other --remote remote")
        .says("fit (seed=0): the remote's result was accepted and differs");
    project.ok("run --cache third --remote remote");
    assert_eq!(project.read("out/f"), "2\n3\n");
}

#[test]
fn a_branchs_result_is_not_taken_where_the_history_lacks_mains() {
    let script = |value: &str| format!("echo {value} > $out/f\n");
    for (publish, first) in [("", "lock --run"), (", publish: out", "run")] {
        let author = Project::new(&format!(
            "stages: {{fit: {{files: [fit.sh], cmd: sh fit.sh{publish}}}}}"
        ));
        author.write("fit.sh", script("0.91"));
        author.ok(first);
        author.commit();
        let (_shared, remote) = crate::commits::remote();
        author.ok(&format!("push {remote}"));
        let clone = author.cloned();
        clone.tool("git switch -qc other");
        clone.write("fit.sh", script("0.12"));
        clone.ok("run");
        clone.commit();
        clone.tool("git switch -q main");
        clone.write("fit.sh", script("0.91") + "# a comment\n");
        clone.exits(1, "accept fit").says("another branch's");
        if first == "run" {
            continue;
        }
        clone.ok(&format!("accept fit {remote}"));
        clone.ok("export fit now");
        assert_eq!(clone.read("now/f"), "0.91\n");
    }
}
