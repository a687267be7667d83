use crate::project::{Project, STUDY};

#[test]
fn an_error_shows_file_line_caret_and_nearest_name() {
    let project = Project::new(&STUDY.replace("uses: train", "uses: trian"));
    assert_eq!(
        project.exits(2, "run").stderr,
        "\
error: unknown kind `trian`
  --> pipeline.yaml:11:11
   |
11 |     uses: trian
   |           ^^^^^
hint: did you mean `train`?
"
    );
}

/// Each row is: what to replace, with what, the line that the error must point at, and parts of its message.
const MISTAKES: &[(&str, &str, u32, &[&str])] = &[
    (
        "stages:",
        "stagse:",
        5,
        &["unknown key `stagse`", "did you mean `stages`?"],
    ),
    ("version: 2", "version: 3", 1, &["expected version 2"]),
    ("version: 2", "version: 1", 1, &["delete this line"]),
    (
        "    matrix: {width",
        "    matrx: {width",
        13,
        &["unknown key `matrx`", "`matrix`?"],
    ),
    (
        "lr: 0.001",
        "modle: asi",
        14,
        &["unknown parameter `modle`", "`model`?"],
    ),
    (
        "max_steps:",
        "max_step:",
        14,
        &["unknown parameter `max_step`", "`max_steps`?"],
    ),
    (
        "seed: $seeds}",
        "seed: $seeds, optimiser: [adam]}",
        13,
        &["unknown parameter `optimiser`", "`optimizer`?"],
    ),
    (
        "[sine, square]",
        "[sine, sqare]",
        8,
        &["unknown value `sqare`", "`square`?"],
    ),
    (
        "reference: spline",
        "refrence: spline",
        16,
        &["unknown port `refrence`", "`reference`?"],
    ),
    (
        "network: network, ",
        "",
        16,
        &["`errors` needs the input `network`"],
    ),
    (
        "reference: spline",
        "reference: splin",
        16,
        &["unknown stage `splin`", "`spline`?"],
    ),
    (
        "$widths",
        "$widts",
        13,
        &["unknown param `widts`", "`widths`?"],
    ),
    (
        "tiny: {seeds",
        "tiny: {seed",
        4,
        &["unknown param `seed`", "`seeds`?"],
    ),
    (
        "gather: [width, seed]",
        "gather: [width, sed]",
        20,
        &["unknown input axis `sed`", "`seed`?"],
    ),
    (
        "{table: errors}",
        "{table: {from: errors, where: {function: sin}}}",
        19,
        &["unknown `function` `sin`", "`sine`?"],
    ),
    (
        "    with: {lr",
        "    exclude: [{function: sinne}]\n    with: {lr",
        14,
        &["`sine`?"],
    ),
    (
        "[40, 160]",
        "[40, wide]",
        2,
        &["`width`: expected a whole number, found the text `wide`"],
    ),
    (
        "[40, 160]",
        "[40, 0]",
        2,
        &["`width`: must be at least 1, not 0"],
    ),
    (
        "[40, 160]",
        "[40, -3]",
        2,
        &["`width`: must be at least 1, not -3"],
    ),
    (
        "[40, 160]",
        "[40, 2.5]",
        2,
        &["`width`: expected a whole number"],
    ),
    (
        "[40, 160]",
        "[1e30]",
        2,
        &["`width`: this number is too large"],
    ),
    (
        "[40, 160]",
        "[40, 4e1]",
        2,
        &["axis `width` has the value `40` twice"],
    ),
    ("[40, 160]", "[]", 2, &["axis `width` has no values"]),
    (
        "[40, 160]",
        "$widths",
        2,
        &["these params refer to each other: widths -> widths"],
    ),
    (
        "seeds: [0, 1]",
        "seeds: 0..1e12",
        2,
        &["more tasks than the limit"],
    ),
    (
        "width: $widths, seed: $seeds",
        "width: 1..9000, seed: 0..9000",
        13,
        &["more tasks than the limit"],
    ),
    (
        "lr: 0.001",
        "lr: .nan",
        14,
        &["`.nan` is not a finite number"],
    ),
    (
        "lr: 0.001",
        "lr: NaN",
        14,
        &["`lr`: must be a number above 0"],
    ),
    (
        "lr: 0.001",
        "lr: -1/n",
        14,
        &["`lr`: must be a number above 0"],
    ),
    ("lr: 0.001", "delta: 1e999", 14, &["1e999"]),
    (
        "lr: 0.001",
        "init: {w: uniform}",
        14,
        &["expected `{uniform: …}`"],
    ),
    (
        "lr: 0.001",
        "init: {w: {normal: 0}}",
        14,
        &["must be above 0"],
    ),
    (
        "lr: 0.001",
        "lr: 0.001, lr: 0.002",
        14,
        &["duplicate key `lr`"],
    ),
    (
        "lr: 0.001",
        "seed: 3",
        14,
        &["`seed` is set both here and by the axis"],
    ),
    (
        "lr: 0.001",
        "backend: grouped, optimizer: adam",
        14,
        &["`grouped` needs"],
    ),
    ("lr: 0.001", "lr: $best.lr", 14, &["unknown input `best`"]),
    (
        "{width: $widths, seed",
        "{seed",
        10,
        &["missing parameter `width`"],
    ),
    (
        "{width: $widths,",
        "{function: [sine], width: $widths,",
        13,
        &["axis `function` already comes from input `data`"],
    ),
    ("  spline: {", "  data: {", 15, &["duplicate key `data`"]),
    (
        "adjust, inputs: {data: data}",
        "adjust, inputs: {data: spline}",
        15,
        &["cycle: adjusted -> spline -> adjusted"],
    ),
    (
        "adjust, inputs",
        "adjust, gather: all, inputs",
        9,
        &["port `data` of `adjust` takes one task"],
    ),
    (
        "reports/figures/study",
        "../study",
        28,
        &["`publish` must be a folder inside the project"],
    ),
    (
        "reports/figures/study",
        "/study",
        28,
        &["`publish` must be a folder inside the project"],
    ),
    (
        "    title: The figure",
        "    resources: {memory: lots}",
        23,
        &["expected a size"],
    ),
    ("    title: The figure", "\ttitle: The figure", 23, &["tab"]),
    (
        "[40, 160]",
        "[40, 1e9]",
        10,
        &["width=1000000000, seed=0) needs about"],
    ),
];

#[test]
fn mistakes_are_refused_before_anything_runs() {
    for (from, to, line, parts) in MISTAKES {
        let project = Project::new(STUDY);
        project.edit(from, to);
        let printed = project.exits(2, "run --memory 8G");
        for part in parts
            .iter()
            .chain(&[&format!("pipeline.yaml:{line}:")[..], "^"])
        {
            printed.says(part);
        }
        assert_eq!(project.files("").len(), 1, "`{to}` left files behind");
    }
}

#[test]
fn wrong_command_lines_are_refused() {
    let project = Project::new(STUDY);
    for (line, part) in [
        ("run figrue", "did you mean `figure`?"),
        (
            "run reports/figures/studdy",
            "did you mean `reports/figures/study`?",
        ),
        ("run --profile tinny", "did you mean `tiny`?"),
        ("run --set seed=1", "did you mean `seeds`?"),
        ("run --set seeds", "needs the form name=value"),
        ("run --set widths=[1,0]", "--set widths:1:4"),
        ("run network --where widht=40", "did you mean `width`?"),
        ("run network --where width=7", "choose from `40`, `160`"),
        ("run --where width=40", "needs a target"),
        ("run -j 0", "--jobs"),
        ("run -f missing.yaml", "cannot read `missing.yaml`"),
    ] {
        project.exits(2, line).says(part);
    }
}

#[test]
fn files_that_are_no_pipeline_are_refused() {
    let aliases: String = (1..30)
        .map(|i| format!("  p{i}: &p{i} [*p{0}, *p{0}, *p{0}]\n", i - 1))
        .collect();
    let params: String = (1..15)
        .map(|i| format!("  p{i}: [{}]\n", format!("$p{}, ", i - 1).repeat(9)))
        .collect();
    for (content, part) in [
        (Vec::new(), "has no `stages`"),
        (b"- a list".to_vec(), "expected a map"),
        (b"\xff\xfes\0t\0".to_vec(), "is not UTF-8 text"),
        (vec![b'#'; 9 << 20], "larger than the limit"),
        ("[".repeat(10_000).into_bytes(), "pipeline.yaml:1"),
        (
            format!("params:\n  p0: &p0 1\n{aliases}").into_bytes(),
            "pipeline.yaml:",
        ),
        (
            format!("params:\n  p0: 1\n{params}stages: {{a: {{uses: dataset, with: $p14}}}}")
                .into_bytes(),
            "expand to",
        ),
    ] {
        let project = Project::new("");
        project.write("pipeline.yaml", content);
        project.exits(2, "list").says(part);
    }
}

#[test]
fn no_random_edit_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(0);
    let pieces = [
        "", "$", "{", "}", "[", "]", ":", ",", " ", "\n", "é", "null", "0", "..", "&a ", "*a",
        "<<: ", "!!str ", "'", "all",
    ];
    let project = Project::new("");
    for _ in 0..300 {
        let mut pipeline = STUDY.to_owned();
        let start = random.usize(..pipeline.len() - 12);
        pipeline.replace_range(
            start..start + random.usize(..12),
            pieces[random.usize(..pieces.len())],
        );
        project.write("pipeline.yaml", &pipeline);
        let printed = project.call("run --dry-run");
        assert!(
            [0, 2].contains(&printed.code),
            "{pipeline}\n{}",
            printed.stderr
        );
    }
}
