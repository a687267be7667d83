//! The pictures of docs/reference/figures.md are the snapshots of the plots.

use crate::project::{Project, repository};

const PLOTS: [&str; 9] = [
    "bar",
    "box",
    "histogram",
    "scatter",
    "band",
    "curves",
    "fits",
    "scaling",
    "heatmap",
];

fn committed(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

#[test]
fn each_plot_is_as_the_gallery_shows_it() {
    let project = Project::new(&committed("docs/gallery/pipeline.yaml"));
    assert!(!project.ok("run").stderr.contains("warning"));
    for plot in PLOTS {
        let path = format!("{plot}/figure.svg");
        assert!(
            project.read(&path) == committed(&format!("docs/gallery/{path}")),
            "{plot} has changed; run `respline run -f docs/gallery/pipeline.yaml`, and look at it"
        );
    }
}

#[test]
fn the_gallery_has_every_plot_with_the_yaml_that_made_it() {
    let kinds = Project::new("").ok("schema --markdown").stdout;
    let choices = kinds
        .lines()
        .find(|line| line.starts_with("| `plot` |"))
        .unwrap();
    assert_eq!(
        choices.split('|').nth(2).unwrap().split(',').count(),
        PLOTS.len()
    );

    let page = committed("docs/reference/figures.md");
    let pipeline = committed("docs/gallery/pipeline.yaml");
    for plot in PLOTS {
        let start = pipeline.find(&format!("\n  {plot}:\n")).unwrap();
        let stage = pipeline[start + 1..].split("    publish:").next().unwrap();
        let unindented: String = stage
            .lines()
            .map(|line| format!("{}\n", &line[2..]))
            .collect();
        assert!(page.contains(&unindented), "{plot}");
        assert!(
            page.contains(&format!("(../gallery/{plot}/figure.svg)")),
            "{plot}"
        );
    }
}
