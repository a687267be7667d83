//! The shipped pipelines, as `init` writes them.

use crate::project::{Project, repository};

#[test]
fn the_starter_runs() {
    let project = Project::initialised("");
    project.ok("run --profile quick");
    assert!(
        project
            .path("reports/variants/quick/figures/convergence/figure.svg")
            .is_file()
    );
}

#[test]
fn the_quick_profile_makes_every_target_and_a_report_without_broken_links() {
    let project = Project::initialised("--paper");
    let first = project.ran("fig-5.4 --profile quick");
    assert!(
        first
            .split(' ')
            .all(|stage| stage.starts_with("ablations/")),
        "{first}"
    );
    project.ok("lineage reports/figures/fig-5.4/figure.svg --profile quick");
    let summary = project.json("run --profile quick");
    // A third of its networks are those of fig-5.4, and so are some of the baseline's.
    assert_eq!(summary["stages"]["ablations/optimizers"]["ran"], 0);
    assert!(summary["stages"]["baseline/network"]["cached"].as_u64() >= Some(6));

    let files = project.files("reports/variants/quick");
    assert_eq!(files.len(), project.files("reports").len());
    let numbered = [("4", 2), ("5", 9), ("a", 8)]
        .into_iter()
        .flat_map(|(chapter, last)| (1..=last).map(move |n| format!("fig-{chapter}.{n}")));
    let page = project.read("reports/variants/quick/index.html");
    for figure in numbered {
        assert!(
            page.contains(&format!("respline run {figure} --profile quick"))
                && page.contains(&format!("figures/{figure}/data.csv")),
            "{figure}"
        );
    }
    assert!(page.contains("This is a quick run."));
    let lineage = project.read("reports/variants/quick/lineage.html");
    for link in page
        .split(['<', ' '])
        .filter_map(|word| word.strip_prefix("href=\"").or(word.strip_prefix("src=\"")))
    {
        let link = link.split('"').next().unwrap();
        match link.split_once('#') {
            Some((file, id)) => {
                assert!(
                    if file.is_empty() { &page } else { &lineage }
                        .contains(&format!("id=\"{id}\"")),
                    "{link}"
                )
            }
            None => assert!(link == "data:," || files.contains_key(link), "{link}"),
        }
    }
}

#[test]
fn the_committed_results_match_the_committed_lock() {
    let (project, pipeline) = (Project::new(""), repository("pipeline.yaml"));
    assert_eq!(
        project.json(&format!("verify --cache cache -f {}", pipeline.display()))["lock"]["verdict"],
        "identical"
    );
}
