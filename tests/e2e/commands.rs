use crate::project::{Project, STUDY, repository};

#[test]
fn the_stage_reference_is_current() {
    let committed = std::fs::read_to_string(repository("docs/reference/stages.md")).unwrap();
    assert!(
        Project::new("").ok("schema --markdown").stdout == committed,
        "run `respline schema --markdown > docs/reference/stages.md`"
    );
}

#[test]
fn list_gives_titles_and_task_counts() {
    // The times depend on the number of cores.
    let timeless = |line: &str| match line.split_once('~') {
        Some((start, rest)) => format!("{start}TIME{}\n", rest.split_once(" s").unwrap().1),
        None => line.replace("time     ", "time  ") + "\n",
    };
    assert_eq!(
        String::from_iter(Project::new(STUDY).ok("list").stdout.lines().map(timeless)),
        "\
target    kind     tasks  time  title
data      dataset      2  TIME
adjusted  adjust       2  TIME
network   train        8  TIME
spline    spline       2  TIME
errors    errors       8  TIME
slopes    slope        2  TIME
figure    figure       1  TIME  The figure
"
    );
}

#[test]
fn show_needs_every_task_and_runs_none() {
    let project = Project::new(STUDY);
    project.ok("run data --where function=sine");
    let printed = project.exits(1, "show data");
    printed.says("there is no result yet for data (function=square)");
    assert_eq!(printed.stdout, "");
}

#[test]
fn show_prints_a_table_three_ways() {
    let project = Project::new(STUDY);
    project.ok("run adjusted");
    let line = "adjusted --output line --where function=square";
    assert_eq!(
        project.ok(&format!("show {line}")).stdout,
        "function         u       v  init\nsquare    -0.08182  0.3000\n"
    );
    let u = project.rows(line)[0]["u"].as_f64().unwrap();
    assert!((u + 9.0 / 110.0).abs() < 1e-15);
    assert!(
        project
            .ok(&format!("show {line} --csv"))
            .stdout
            .starts_with(&format!("function,u,v,init\nsquare,{u},"))
    );
    project
        .ok("show data --output grid")
        .says("the first 200 rows");
    assert_eq!(
        project
            .ok("show data --output grid --csv")
            .stdout
            .lines()
            .count(),
        2003
    );
    project
        .exits(1, "show data --output gird")
        .says("did you mean `grid`?");
}

#[test]
fn export_writes_ordinary_files_and_overwrites_nothing() {
    let project = Project::new(STUDY);
    project.ok("run network");
    let line = "export network out --where function=sine --where width=40";
    assert_eq!(project.json(line)["files"].as_array().unwrap().len(), 8);
    let weights = "out/function=sine,width=40,seed=1/weights.safetensors";
    assert!(
        String::from_utf8_lossy(&std::fs::read(project.path(weights)).unwrap())
            .contains(r#""a_twin":{"dtype":"F64","shape":[40]"#)
    );
    project.write(weights, "mine");
    project.exits(1, line).says("exists and differs");
    assert_eq!(project.read(weights), "mine");
    project.ok(&format!("{line} --force"));
    assert_eq!(project.ran("network"), "");
}
