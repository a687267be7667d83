use crate::project::Project;

fn paper() -> Project {
    let project = Project::new(
        "include: [studies/a.yaml, studies/b.yaml]
params: {seeds: 0..2, widths: [1, 2, 3]}
profiles: {quick: {seeds: [0]}}",
    );
    let network = "network: {uses: train, inputs: {data: data}, matrix: {width: $widths, seed: $seeds}, with: {stop: {max_steps: 1}}}";
    project.write(
        "studies/common.yaml",
        "stages: {data: {uses: dataset, with: {function: sine}}}",
    );
    project.write(
        "studies/a.yaml",
        format!("include: common.yaml\nstages:\n  {network}"),
    );
    let own =
        "params: {widths: [5, 6, 7, 8]}\nprofiles: {quick: {widths: [5]}, wide: {seeds: 0..5}}";
    project.write("studies/b.yaml", format!("include: [./common.yaml]\n{own}\nstages:\n  {network}\n  data: {{uses: dataset, with: {{function: square}}}}"));
    project
}

/// The task counts of `a/network` and `b/network`.
fn networks(project: &Project, line: &str) -> Vec<u64> {
    let stages = project.json(line);
    stages
        .as_array()
        .unwrap()
        .iter()
        .filter(|stage| stage["kind"] == "train")
        .map(|stage| stage["tasks"].as_u64().unwrap())
        .collect()
}

#[test]
fn a_bare_name_is_the_same_files_stage_or_the_only_one() {
    let project = paper();
    project
        .exits(2, "list")
        .says("several files have a stage `data`")
        .says("write `common/data` or `b/data`");
    project.write(
        "studies/a.yaml",
        project
            .read("studies/a.yaml")
            .replace("data: data", "data: common/data"),
    );
    assert_eq!(project.ran("b/network"), "b/data:1 b/network:8");
    project
        .exits(2, "run network")
        .says("write `a/network` or `b/network`");
}

#[test]
fn params_are_a_files_own_then_the_roots() {
    let project = paper();
    project.write(
        "studies/a.yaml",
        project
            .read("studies/a.yaml")
            .replace("data: data", "data: common/data"),
    );
    assert_eq!(networks(&project, "list"), [6, 8]);
    assert_eq!(networks(&project, "list --profile quick"), [3, 1]);
    assert_eq!(networks(&project, "list --profile wide"), [6, 20]);
    assert_eq!(
        networks(&project, "list --profile wide --set seeds=7"),
        [3, 4]
    );
    assert_eq!(networks(&project, "list --set a/widths=[9]"), [2, 8]);
    assert_eq!(
        networks(&project, "--set widths=[9] list --set seeds=0..3"),
        [3, 3]
    );
}

#[test]
fn paths_start_from_the_file_and_not_the_current_folder() {
    let project = Project::new("");
    project.write("paper/main.yaml", "include: parts/one.yaml");
    project.write(
        "paper/parts/one.yaml",
        "stages: {data: {uses: dataset, with: {function: sine}, publish: out}}",
    );
    project.ok("run -f paper/main.yaml paper/out");
    assert!(
        project.path("paper/out/points.parquet").is_file()
            && project.path("paper/cache/CACHEDIR.TAG").is_file()
    );
    assert_eq!(
        project.ran("-f paper/main.yaml --cache elsewhere"),
        "one/data:1"
    );
}

#[test]
fn broken_includes_are_refused() {
    let project = Project::new("include: a.yaml");
    project
        .exits(2, "list")
        .says("cannot read `a.yaml`")
        .says("pipeline.yaml:1:10");
    project.write("a.yaml", "include: pipeline.yaml");
    project
        .exits(2, "list")
        .says("these files include each other: pipeline.yaml -> a.yaml -> pipeline.yaml");
    project.write("a.yaml", "include: sub/a.yaml");
    project.write("sub/a.yaml", "");
    project.exits(2, "list").says("`a.yaml` is also called `a`");
}
