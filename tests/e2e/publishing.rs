use crate::project::{Project, STUDY};

#[test]
fn a_variant_never_overwrites_the_paper() {
    let project = Project::new(STUDY);
    project.ok("run");
    let paper = project.files("reports/figures");
    assert_eq!(
        paper.keys().collect::<Vec<_>>(),
        ["study/data.csv", "study/figure.pdf", "study/figure.png", "study/figure.svg", "study/fit.csv"]
    );
    assert_eq!(project.ran("--profile tiny reports/figures/study"), "slopes:2 figure:1");
    assert!(project.path("reports/variants/tiny/figures/study/figure.svg").is_file());
    project.ok("run --set steps=5");
    project.ok("run --set steps=6");
    assert_eq!(project.files("reports/variants").len(), 3 * paper.len());
    assert!(project.files("reports/figures") == paper);
}

#[test]
fn a_deleted_file_comes_back_from_the_cache() {
    let project = Project::new(STUDY);
    project.ok("run");
    std::fs::remove_file(project.path("reports/figures/study/figure.png")).unwrap();
    assert_eq!(project.ran("reports/figures/study/figure.png"), "");
    assert!(project.path("reports/figures/study/figure.png").is_file());
}

#[test]
fn each_task_gets_a_safe_folder_of_its_own() {
    let long = "x".repeat(300);
    let labels =
        ["../../up", "a/b", "a%2Fb", &long, &format!("{long}y")].map(|label| format!("'{label}': {{function: sine}}"));
    let project = Project::new(&format!(
        "stages:\n  data: {{uses: dataset, publish: out, matrix: {{name: {{{}}}}}}}",
        labels.join(", ")
    ));
    project.ok("run");
    let files = project.files("out");
    assert_eq!(files.len(), 10);
    assert!(files.contains_key("name=%2E.%2F..%2Fup/grid.parquet") && files.contains_key("name=a%252Fb/grid.parquet"));
    assert_eq!(project.rows("out/name=a%2Fb")[0]["name"], "a/b");
}

#[test]
fn a_link_cannot_lead_publishing_out_of_the_project() {
    let (project, outside) = (Project::new(STUDY), Project::new(""));
    std::os::unix::fs::symlink(outside.path(""), project.path("reports")).unwrap();
    project.exits(1, "run").says("leads outside the project");
    assert_eq!(outside.files("").len(), 1);
}

#[test]
fn two_stages_cannot_share_a_folder() {
    let project = Project::new(&format!(
        "{STUDY}  other: {{uses: table, inputs: {{table: errors}}, publish: ./reports/figures/study/}}"
    ));
    project.exits(2, "run").says("stage `figure` publishes to `reports/figures/study` too");
}
