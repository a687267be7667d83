use crate::project::Project;

const CLEAN: &str = "x,y\n-1.5,2\n0,0.25\n1000.5,-3\n";

fn with_file(content: impl AsRef<[u8]>, more: &str) -> Project {
    let project = Project::new(&format!(
        "stages:\n  data: {{uses: dataset, with: {{file: points.csv, {more}}}}}"
    ));
    project.write("points.csv", content);
    project
}

fn points(content: impl AsRef<[u8]>, more: &str) -> String {
    let project = with_file(content, more);
    project.ok("run");
    project.cells("data", &["raw_x", "y"])
}

#[test]
fn files_as_people_save_them_give_the_same_points() {
    let expected = "-1.5/2.0 0.0/0.25 1000.5/-3.0";
    for content in [
        CLEAN,
        "\u{feff}x,y\r\n-1.5,2\r\n0,0.25\r\n1000.5,-3\r\n",
        "x,y\r-1.5,2\r0,0.25\r1000.5,-3",
        "sep=;\nX;Y\n-1,5;2\n0;0,25\n1.000,5;-3\n",
        "x\ty\n-1.5\t2\n0\t0.25\n1000.5\t-3\n",
        "  x    y\n-1.5   2\n 0     0.25\n1000.5 -3\n",
        "Measured y against x, in May\n,,\n\nid, Y ,x,note\n1,2,−1.5,\"a, b\"\n\n,,,\n2,0.25,0\n3,-3e0,\"1,000.5\",,\n",
        "# x,y\nx,y\n1000.5,-3\n# a remark\n-1.5,2\nx,y\n0,0.25\n",
        "x,y\n\"-1,5\",2\n0,\"0,25\"\n\"1 000,5\",-3\n",
    ] {
        assert_eq!(points(content, ""), expected, "from {content:?}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(points(utf16, ""), expected);
    assert_eq!(
        points(
            CLEAN.replace("x,y", "Time (s),Höhe"),
            "x: time (s), y: HÖHE"
        ),
        expected
    );
    assert_eq!(
        points("x;y\n1,234;1\n2,345;2", "decimal: comma"),
        "1.234/1.0 2.345/2.0"
    );
}

#[test]
fn parquet_is_read_too() {
    let project = with_file(CLEAN, "");
    project.ok("run");
    project.ok("export data out");
    assert_eq!(
        points(&project.files("out")["points.parquet"], "x: RAW_X"),
        points(CLEAN, "")
    );
    with_file(&project.files("out")["points.parquet"][..200], "")
        .exits(1, "run")
        .says("in its `file`");
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..200 {
        let mut bytes = project.files("out")["points.parquet"].clone();
        let at = random.usize(4..bytes.len());
        bytes[at] = random.u8(..);
        let printed = with_file(bytes, "").call("run");
        assert!(
            printed.code <= 1
                && !printed.stderr.contains("panicked")
                && !printed.stderr.contains("crashed"),
            "{}",
            printed.stderr
        );
    }
}

#[test]
fn bad_or_ambiguous_files_are_refused_with_the_row() {
    for (content, part) in [
        (
            "title\nx,y\n1,2\n3,NaN\n",
            "row 4: `y` is empty, or marks a missing value",
        ),
        ("x,y\n1,2\ninf,3\n", "row 3: `x` is `inf`"),
        ("x,y\n1,2\n#N/A,3\n4,5", "row 3: `x` is empty"),
        ("x,y\r\n1,2\r\n\r\n3,\r\n", "row 4: `y` is empty"),
        ("x,y\n1,2\n", "row 2 is the only point"),
        ("x,y\n", "there are no points"),
        ("x,y\n1,5,2,5\n", "row 2 has 4 cells, and the header has 2"),
        (
            "x;y\n1,234;1\n2,345;2",
            "row 2: `1,234` may have a decimal mark or a thousands separator",
        ),
        (
            "x;y\n1.5;1\n2,5;2",
            "row 2: `1.5` has a decimal point, and `2,5` in row 3 a decimal comma",
        ),
        ("x,y,y\n1,2,3\n", "columns 2 and 3 are both called `y`"),
        (
            "time,height\n1,2\n",
            "the header in row 1 has no column `x`",
        ),
        ("1,2\n3,4\n", "set `header` to a list"),
        ("", "no header row"),
    ] {
        with_file(content, "").exits(1, "run").says(part);
    }
}

#[test]
fn a_files_content_is_in_the_key_and_its_name_is_not() {
    let project = with_file(CLEAN, "");
    project.ok("run");
    project.write("moved.csv", CLEAN);
    project.edit("points.csv", "moved.csv");
    assert_eq!(project.ran(""), "");
    project.write("moved.csv", CLEAN.replace("0.25", "0.26"));
    assert_eq!(project.ran(""), "data:1");
}

#[test]
fn without_a_true_function_validation_uses_the_held_out_points() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {file: points.csv}, matrix: {split: [baseline, extrapolation]}}
  spline: {uses: spline, inputs: {data: data}}
  errors: {uses: errors, inputs: {data: data, network: spline, reference: spline}}",
    );
    // The first seven are on a line, and the last three are 2 above it.
    project.write(
        "points.csv",
        (0..10).fold("x,y\n".to_owned(), |text, x| {
            format!("{text}{x},{}\n", if x < 7 { x } else { x + 2 })
        }),
    );
    project.ok("run");
    let rows = project.rows("errors");
    assert!(rows[0]["validation_error"].is_null());
    assert!((rows[1]["validation_error"].as_f64().unwrap() - 2.0).abs() < 1e-12);
}

#[test]
fn noise_and_clusters_follow_their_seed() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, matrix: {seed: [1, 2]}, with: {function: constant, points: 4000, noise: 0.5, clusters: 2, spread: 0.01}}",
    );
    project.ok("run");
    project.ok("verify --rerun");
    let [one, two] = [1, 2].map(|seed| project.rows(&format!("data --where seed={seed}")));
    assert_ne!(one[9]["x"], two[9]["x"]);
    let deviation = (one
        .iter()
        .map(|row| (row["y"].as_f64().unwrap() - 1.0).powi(2))
        .sum::<f64>()
        / 4000.0)
        .sqrt();
    assert!((deviation - 0.5).abs() < 0.02);
    // Two clusters of ±4σ and the two ends touch at most 22 of 101 bins.
    let bins: std::collections::BTreeSet<i64> = one
        .iter()
        .map(|row| (50.0 * row["x"].as_f64().unwrap()).round() as i64)
        .collect();
    assert!(bins.len() <= 22 && bins.contains(&-50) && bins.contains(&50));
}
