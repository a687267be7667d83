//! Files, figures and pages that are very large: each is made, or refused with its limit.

use crate::project::Project;

#[test]
fn a_file_that_needs_too_much_memory_is_refused_before_it_is_copied() {
    for kind in ["read", "dataset"] {
        let project = Project::new(&format!(
            "stages: {{data: {{uses: {kind}, with: {{file: t.csv}}}}}}"
        ));
        let padding = "z".repeat(5 << 20);
        project.write("t.csv", format!("x,y,note\n1,2,{padding}\n2,3,{padding}\n"));
        project
            .exits(2, "run --memory 50M")
            .says("needs about 96.00 MiB of memory, and this run has 50.00 MiB")
            .says("`--memory`");
        let stored = project.files("cache").into_values();
        assert!(stored.map(|bytes| bytes.len()).sum::<usize>() < 1 << 20);

        project.ok("run --memory 1G");
        // A result that is there needs no memory.
        assert_eq!(project.ran("--memory 50M"), "");
    }
}

#[test]
fn a_template_that_runs_away_is_stopped_at_a_limit() {
    let looped = |body: &str| {
        let each = "{% for _ in range(100000) %}";
        format!("{each}{each}{body}{{% endfor %}}{{% endfor %}}")
    };
    let steps = "it takes more steps than the limit of 20000000";
    let size = "its page is larger than the limit of 100 MiB";
    let in_macro = format!(
        "{{% macro m() %}}{}{{% endmacro %}}{{{{ m() }}}}",
        looped("x")
    );
    let recursive = "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(50) }}";
    for (template, limit) in [
        (looped(""), steps),
        (in_macro, steps),
        (recursive.to_owned(), steps),
        (looped(&"text ".repeat(100)), size),
        (looped("{{ 'x' * 1000000 }}"), size),
    ] {
        let project = Project::new("stages: {report: {uses: report, with: {template: t.html}}}");
        project.write("t.html", template);
        project
            .exits(1, "run")
            .says(&format!("in the template of index.html: {limit}"));
    }
}

/// A figure of `rows`, which have an x, a y and a v.
fn drawing(rows: impl Iterator<Item = [u32; 3]>, with: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  data: {{uses: read, with: {{file: t.csv}}}}
  figure: {{uses: figure, inputs: {{table: data}}, with: {{{with}}}, publish: out}}"
    ));
    let lines = String::from_iter(rows.map(|[x, y, v]| format!("{x},{y},{v}\n")));
    project.write("t.csv", format!("x,y,v\n{lines}"));
    project
}

#[test]
fn a_heat_map_of_a_million_cells_is_drawn() {
    // The top left quarter is high, and the bottom right one is absent.
    let cells = (0..1000).flat_map(|x| (0..1000).map(move |y| [x, y]));
    let cells = cells.filter(|&[x, y]| x < 500 || y >= 500);
    let rows = cells.map(|[x, y]| [x, y, u32::from(x < 500 && y >= 500)]);
    let project = drawing(rows, "plot: heatmap, value: v, size: [4in, 4in]");
    project.ok("run");
    let files = project.files("out");
    assert!(files["figure.svg"].len() < 100_000);
    assert!(String::from_utf8_lossy(&files["figure.pdf"]).contains("/Width 1000"));

    let decoder = png::Decoder::new(std::io::Cursor::new(&files["figure.png"]));
    let mut dots = vec![0; 4 * 1200 * 1200];
    decoder.read_info().unwrap().next_frame(&mut dots).unwrap();
    let at = |x: usize, y: usize| &dots[4 * (1200 * y + x)..][..3];
    // The ends of viridis.
    let [low, high] = [[68, 1, 84], [253, 231, 37]];
    assert_eq!([at(300, 300), at(800, 300), at(300, 800)], [high, low, low]);
    assert!(at(800, 800).iter().all(|part| *part > 230));
}

#[test]
fn a_figure_with_too_many_cells_or_shapes_is_refused_with_the_limit() {
    drawing((0..6000).map(|i| [i, i, i]), "plot: heatmap, value: v")
        .exits(1, "run")
        .says("`x` has 6000 values and `y` has 6000")
        .says("the limit of 25000000");
    let lattice = (0..640_000).map(|i| [i % 800, i / 800, 0]);
    drawing(lattice, "plot: scatter, size: [12in, 12in]")
        .exits(1, "run")
        .says("more dots and lines than the limit of 600000");
}
