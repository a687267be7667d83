use crate::project::Project;

const PIPELINE: &str = "params: {seeds: [0, 1]}
stages:
  fit: {matrix: {seed: $seeds}, files: [lib.sh], cmd: '. ./lib.sh; echo $((v + seed)) > $out/f'}
  sum: {inputs: {fit: fit}, gather: all, cmd: 'cat $fit/*/f > $out/f'}
  paper: {inputs: {sum: sum}, files: [lib.sh], cmd: 'cp $sum/f $out', publish: out}";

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
        "verify",
        "run --cache new --remote remote",
    ] {
        project
            .ok(line)
            .says("of fit, paper were accepted after an edit and not computed, 3 in all");
    }
    assert!(
        project
            .read("pipeline.lock")
            .contains("\"accepted\": [\n    \"fit (seed=0)\"")
    );
    project
        .ok("lineage paper")
        .prints("(typo), and computed as");
    assert_eq!(
        project.json("lineage paper")["tasks"][0]["accepted"]["reason"],
        "typo"
    );
    assert_eq!(project.json("verify --rerun")["rerun"]["accepted"], 3);
    project.ok("history").prints("fit (2 accepted: ");
    project.ok("diff").prints("+v=1 # the value");

    project.write("lib.sh", "v=1");
    project.ok("accept fit paper");
    project.ok("gc");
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
        .prints("accepted, but gives other bytes: fit (seed=1)");
}

#[test]
fn a_push_keeps_a_computed_result_in_place_of_an_accepted_one() {
    let project = edited_to("v=2");
    project.ok("run --cache other");
    project.ok("push --cache other --remote remote");
    project.ok("accept fit paper");
    project.ok("push --remote remote");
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
        .says("made from other inputs (with.variables.age");
}
