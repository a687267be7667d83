use crate::project::{Project, STUDY};

/// [`STUDY`] with another figure.
fn figure(inputs: &str, with: &str) -> Project {
    Project::new(&format!(
        "{STUDY}  other: {{uses: figure, inputs: {{{inputs}}}, gather: all, with: {{{with}}}, publish: out}}"
    ))
}

fn texts(project: &Project, folder: &str) -> Vec<String> {
    let svg = project.read(&format!("{folder}/figure.svg"));
    svg.lines()
        .filter(|line| !line.starts_with('<'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_scaling_plot_states_its_slopes_and_counts_its_runs() {
    let project = Project::new(STUDY);
    project.ok("run");
    let texts = texts(&project, "reports/figures/study");
    for fit in project.rows("slopes") {
        let [slope, low, high] =
            ["slope", "ci_low", "ci_high"].map(|name| fit[name].as_f64().unwrap());
        assert!(
            texts.contains(
                &format!("slope {slope:.2} (95%: {low:.2} to {high:.2})")
                    .replace("-0.00", "0.00")
                    .replace('-', "−")
            ),
            "{texts:?}"
        );
    }
    assert!(
        [
            "sine",
            "runs: 4 out of steps",
            "slope −1/2",
            "variational error"
        ]
        .iter()
        .all(|text| texts.iter().any(|line| line == text))
    );
    let files = project.files("reports/figures/study");
    assert!(
        files["figure.png"].starts_with(b"\x89PNG") && files["figure.pdf"].starts_with(b"%PDF")
    );
}

#[test]
fn diverged_runs_are_counted_even_if_nothing_is_left_to_draw() {
    let project = Project::new(&STUDY.replace("lr: 0.001", "lr: 1e4"));
    project.ok("run");
    assert!(texts(&project, "reports/figures/study").contains(&"runs: 4 diverged".to_owned()));
}

#[test]
fn fits_show_the_network_with_its_data_and_reference() {
    let inputs = "table: {from: network, output: grid}, points: adjusted, reference: spline, truth: {from: adjusted, output: grid}, runs: network";
    let project = figure(
        inputs,
        "plot: fits, panels: [function, width], reference_label: spline",
    );
    project.ok("run other");
    let texts = texts(&project, "out");
    assert_eq!(
        texts[..4],
        ["true function", "network", "spline", "training point"]
    );
    assert!(
        texts.contains(&"square, width = 160".to_owned())
            && texts.contains(&"runs: 2 out of steps".to_owned())
    );
}

#[test]
fn a_heat_map_has_a_cell_for_each_pair() {
    let project = figure(
        "table: errors",
        "plot: heatmap, x: width, y: function, value: train_loss, log_value: true",
    );
    project.ok("run other");
    // The background, four cells and the colour bar's bands.
    assert_eq!(
        project.read("out/figure.svg").matches("<rect").count(),
        1 + 4 + 64
    );
}

#[test]
fn users_text_stays_text() {
    let project = figure(
        "table: errors",
        r#"plot: curves, x: width, y: steps, series: function, title: "<script>a & \u0001b</script>", y_label: $$cost"#,
    );
    project.ok("run other");
    let texts = texts(&project, "out");
    assert_eq!(texts[0], "&lt;script&gt;a &amp;  b&lt;/script&gt;");
    assert!(texts.contains(&"$cost".to_owned()));
}

#[test]
fn a_figure_refuses_what_would_mislead() {
    figure("table: errors", "plot: scaling, x: width, y: steps")
        .exits(1, "run other")
        .says("they differ in `function`");
    let wrong_fit = figure(
        "table: errors, fit: slopes",
        "plot: scaling, x: width, y: train_loss, panels: function",
    );
    wrong_fit
        .exits(1, "run other")
        .says("`fit` was made for y: variational_error, but the figure has y: train_loss");
}
