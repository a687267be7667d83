//! Which rows a group, a join or a filter takes for alike.

use crate::project::Project;
use crate::tables::{reshaping, result};

const COUNT: &str = "group: k, aggregate: {n: {count: v}}";

/// The stage `t` on the file `m.csv` as `read` takes it, with the parameters `reading`.
pub fn reading(content: impl AsRef<[u8]>, reading: &str, with: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  taken: {{uses: read, with: {{file: m.csv, {reading}}}}}
  t: {{uses: table, inputs: {{table: taken}}, with: {{{with}}}, publish: out}}"
    ));
    project.write("m.csv", content);
    project
}

/// The table that `t` makes, without a warning.
#[track_caller]
pub fn quietly(project: Project) -> String {
    let printed = project.ok("run");
    assert!(!printed.stderr.contains("warning"), "{}", printed.stderr);
    project.read("out/table.csv")
}

fn joining(ours: &str, theirs: &str, with: &str) -> Project {
    let project = reading(ours, "", with);
    project.edit("table: taken}", "table: taken, join: other}");
    project.edit(
        "  t:",
        "  other: {uses: read, with: {file: other.csv}}\n  t:",
    );
    project.write("other.csv", theirs);
    project
}

#[test]
fn values_that_may_be_one_stop_every_step_that_compares_them() {
    let cases = [
        ("3.1", "3.10", "`numbers` or in `text`"),
        ("control", "CONTROL", "`tidy`"),
        ("north", "north.", "`tidy`"),
    ];
    for (first, second, advice) in cases {
        let csv = format!("k,v\n{first},1\n{second},2\n{first},4\n");
        for with in [
            COUNT.to_owned(),
            "best: {min: v}, per: k".to_owned(),
            "pivot: {rows: v, columns: k, values: v}".to_owned(),
            format!("where: {{k: {first}}}"),
            format!("where: {{k: {{not: {first}}}}}"),
            format!("rows: [{{k: {first}, w: 1}}]"),
        ] {
            for project in [reshaping(&csv, &with), reading(&csv, "", &with)] {
                project.exits(1, "run").says(second).says(advice);
            }
        }
        assert_eq!(
            quietly(reading(&csv, "text: k", COUNT)),
            format!("k,n\n{first},2\n{second},1\n")
        );
        assert_eq!(
            quietly(reading(&csv, "", "aggregate: {s: {sum: v}}")),
            "s\n7.0\n"
        );
    }
    assert_eq!(
        quietly(reading("k,v\n3.1,1\n3.10,2\n", "numbers: k", COUNT)),
        "k,n\n3.1,2\n"
    );
    assert_eq!(
        quietly(reading("k,v\nÉa,1\néA,2\n", "tidy: k", COUNT)),
        "k,n\néa,2\n"
    );
    assert_eq!(
        result("k,v\n1,1\n1.0,1\n0.10,2\n0.20,2\n", COUNT),
        "k,n\n1.0,2\n0.1,1\n0.2,1\n"
    );
}

#[test]
fn versions_from_several_tasks_are_not_pooled_and_an_axis_is_as_typed() {
    let project = Project::new(
        r#"stages:
  runs: {matrix: {name: [a, A], python: ["3.1", "3.10"]}, cmd: 'printf "k,v\n$python,1\n" > $out/t.csv'}
  t: {uses: table, inputs: {table: runs}, gather: all, with: {group: k}}"#,
    );
    project.exits(1, "run").says("`3.1` and `3.10`");
    project.edit("group: k", "group: [name, python]");
    project.ok("run");
    assert_eq!(project.rows("t").len(), 4);
}

#[test]
fn both_unicode_forms_of_a_letter_are_one_value() {
    let csv = "k,v\ncaf\u{e9},1\ncafe\u{301},2\n";
    assert_eq!(result(csv, COUNT), "k,n\ncafé,2\n");
    for wanted in ["caf\u{e9}", "cafe\u{301}"] {
        let with =
            format!("where: {{k: {wanted}}}, rows: [{{k: {wanted}, w: 5}}], columns: [v, w]");
        assert_eq!(result(csv, &with), "v,w\n1,5\n2,5\n");
    }
}

#[test]
fn a_filter_stops_at_a_text_that_its_column_never_has() {
    let csv = "opt,status,v\nadam,converged,1\nsgd,converged,2\n";
    for (condition, cause) in [
        ("opt: [adam, SGD]", "`SGD` and `sgd`"),
        ("opt: {not: SGD}", "`SGD` and `sgd`"),
        ("opt: [adam, sdg]", "did you mean `sgd`?"),
        ("v: two", "no row has `two` in `v`"),
    ] {
        reshaping(csv, &format!("where: {{{condition}}}"))
            .exits(1, "run")
            .says(cause);
    }
    let with =
        "where: {opt: {any: [adam, lion], not: lamb}, status: [converged, stalled]}, columns: v";
    assert_eq!(quietly(reshaping(csv, with)), "v\n1\n");
}

#[test]
fn a_join_stops_if_it_matches_nothing_or_only_nearly() {
    joining("k,v\na,1\n", "k,w\nb,1\n", "")
        .exits(1, "run")
        .says("it matches no row");
    joining("k,v\na,1\nb,2\n", "k,w\na,1\nB,2\n", "")
        .exits(1, "run")
        .says("`B` and `b`");
    assert_eq!(
        quietly(joining("k,v\n1,1\n2,2\n", "k,w\n01,5\n", "columns: [v, w]")),
        "v,w\n1,5\n2,\n"
    );
}

#[test]
fn a_column_that_both_tables_happen_to_have_is_no_key() {
    let ours = "model,epochs,seconds,v\na,10,1,1\nb,20,1,2\nc,30,1,3\n";
    for theirs in [
        "model,epochs,w\na,10,4\nb,50,5\nc,50,6\n",
        "epochs,model,w\n10,a,4\n50,b,5\n60,c,6\n",
        "model,epochs,seconds,w\na,10,1,4\nb,50,7,5\nc,50,7,6\n",
    ] {
        joining(ours, theirs, "")
            .exits(1, "run")
            .says("both tables have `epochs`")
            .says(r#"`on: ["model"]`"#);
        let named = joining(ours, theirs, "on: model, columns: [epochs, w]");
        assert_eq!(quietly(named), "epochs,w\n10,4\n20,5\n30,6\n");
    }
    assert_eq!(
        quietly(joining("k,n\na,1\n", "k,n\na,2\n", "on: k")),
        "k,n,n_right\na,1,2\n"
    );
    let published = "rows: [{k: a, n: 2, w: 5}, {k: b, n: 2, w: 6}], columns: w";
    assert_eq!(result("k,n\na,1\na,2\nb,2\n", published), "w\n\n5\n6\n");
    // Each key is needed to tell their rows apart, so a row without a partner has none.
    let grid = "k,n,w\na,1,1\na,2,2\nb,1,3\n";
    assert_eq!(
        quietly(joining("k,n\na,2\nb,2\n", grid, "")),
        "k,n,w\na,2,2\nb,2,\n"
    );
}

#[test]
fn a_join_adds_the_counts_of_missing_values() {
    let theirs = "k,w,missing_values\na,1,2\nb,1,0\n";
    assert_eq!(
        quietly(joining("k\na\nb\n", theirs, "columns: w")),
        "w,missing_values\n1,2\n1,0\n"
    );
}

#[test]
fn thousands_of_columns_are_joined() {
    let wide = |prefix: &str| {
        let names = String::from_iter((0..5000).map(|index| format!(",{prefix}{index}")));
        let values = String::from_iter((0..5000).map(|index| format!(",{index}")));
        format!("k{names}\na{values}\n")
    };
    let project = joining(&wide("x"), &wide("y"), "columns: [x7, y4999]");
    assert_eq!(quietly(project), "x7,y4999\n7,4999\n");
}
