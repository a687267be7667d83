//! Values from axes, params and inputs within a formula.

use crate::project::Project;
use crate::tables::reshaping;

#[test]
fn a_formula_takes_axes_params_and_cells() {
    let project = Project::new(
        r#"params: {shift: -3, my-rate: 1e-5, metric: v + 1, shared: v * $k}
stages:
  made: {cmd: 'printf "v,\$k\n2,7\n" > $out/t.csv'}
  t:
    uses: table
    inputs: {table: made, other: made}
    matrix: {k: [1, 2]}
    with:
      derive:
        whole: $k
        square: $shift^2 + $k-1
        braced: round(1 / ${my-rate})
        nested: 2 * $metric
        cell: $other.v * v
        quoted: '"$k" + $k'
        given: $shared
  points:
    uses: dataset
    matrix: {slope: [2], shape: {line: {formula: $slope * x}}}
    with: {at: [1, 2]}"#,
    );
    project.ok("run");
    assert_eq!(
        project.cells(
            "t",
            &[
                "whole", "square", "braced", "nested", "cell", "quoted", "given"
            ]
        ),
        "1.0/9.0/100000.0/6.0/4.0/8.0/2.0 2.0/10.0/100000.0/6.0/4.0/9.0/4.0"
    );
    assert_eq!(project.cells("points", &["y"]), "2.0 4.0");
    project.edit("shift: -3", "shift: -4");
    assert_eq!(project.ran(""), "t:2");
}

#[test]
fn a_name_that_has_no_single_value_is_refused_before_anything_runs() {
    let project = reshaping("v\n1\n", "derive: {a: v * $widht}");
    project.edit("stages:", "params: {width: [1, 2]}\nstages:");
    project.exits(2, "run").says("did you mean `width`?");
    project.edit("$widht", "$width");
    project
        .exits(2, "run")
        .says("expected a number or text for each `$name`");
}

#[test]
fn the_form_with_two_operands_says_what_to_write() {
    reshaping("a,b\n1,2\n", "derive: {c: {ratio: [a, b]}}")
        .exits(2, "run")
        .says("write `a / b`");
}
