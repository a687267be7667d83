//! Reshaping tables, and what becomes of missing values.

use crate::project::Project;

/// A `table` stage called `t` on what a command copies from `name`.
pub fn reshaping_file(name: &str, content: impl AsRef<[u8]>, with: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  made: {{files: [{name}], cmd: 'cp {name} \"$out\"'}}
  t: {{uses: table, inputs: {{table: made}}, with: {{{with}}}, publish: out}}"
    ));
    project.write(name, content);
    project
}

pub fn reshaping(csv: &str, with: &str) -> Project {
    reshaping_file("m.csv", csv, with)
}

#[track_caller]
pub fn result(csv: &str, with: &str) -> String {
    let project = reshaping(csv, with);
    project.ok("run");
    project.read("out/table.csv")
}

#[test]
fn marks_of_a_missing_value_leave_a_column_numeric() {
    for mark in ["nan", "NaN", "NA", "#N/A", "null", "\"\""] {
        let csv = format!("v\n10.0\n{mark}\n2.0\n");
        assert_eq!(
            result(&csv, "sort: v, derive: {k: 1}"),
            "v,k\n2.0,1.0\n10.0,1.0\n,1.0\n"
        );
        assert_eq!(result(&csv, "where: {v: 2}"), "v\n2.0\n");
        assert_eq!(
            result(&csv, "aggregate: {m: {mean: v}}"),
            "m,missing_values\n6.0,1\n"
        );
    }
    assert_eq!(
        result("v\n10.0\nInf\n2.0\n", "sort: -v"),
        "v\ninf\n10.0\n2.0\n"
    );
    assert_eq!(result("country\nNA\nDE\n", ""), "country\nNA\nDE\n");
}

const DIVERGING: &str = "lr,seed,loss\n0.1,0,0.5\n0.1,1,0.5\n0.1,2,0.5\n1,0,0.1\n1,1,\n1,2,\n";

#[test]
fn missing_values_are_counted_warned_of_and_refused_on_request() {
    let project = reshaping(
        DIVERGING,
        "group: lr, aggregate: {m: {mean: loss}}, best: {min: m}",
    );
    project
        .ok("run")
        .says("2 of 6 values of `loss` are missing")
        .says("may only seem best");
    assert_eq!(
        project.read("out/table.csv"),
        "lr,m,missing_values\n1.0,0.1,2\n"
    );
    assert_eq!(
        result(DIVERGING, "best: {min: loss}"),
        "lr,seed,loss,missing_rivals\n1.0,0,0.1,2\n"
    );
    project.edit("best:", "missing: skip, best:");
    assert!(!project.ok("run").stderr.contains("warning"));
    project.edit("missing: skip", "missing: error");
    project
        .exits(1, "run")
        .says("2 of 6 values of `loss` are missing");
}

#[test]
fn slopes_and_claims_follow_the_same_rule() {
    let project = reshaping(
        "x,seed,y\n1,0,1\n1,1,1.1\n1,2,nan\n1,3,nan\n2,0,2\n2,1,2.1\n",
        "",
    );
    let pipeline = project.read("pipeline.yaml");
    let claim = "{id: c, statement: s, input: made, where: {x: 1}, value: y, inside: {min: 0}}";
    let with = |rule: &str| {
        project.write(
            "pipeline.yaml",
            format!(
                "{pipeline}
  s: {{uses: slope, inputs: {{table: made}}, with: {{x: x, y: y, missing: {rule}}}}}
  c: {{uses: claims, inputs: {{made: made}}, with: {{claims: [{claim}], missing: {rule}}}}}"
            ),
        );
    };
    with("warn");
    project
        .ok("run")
        .says("2 of 6 values of `y`")
        .says("claim `c`: 2 of 4 values of `y`");
    assert_eq!(project.cells("s", &["missing_values"]), "2");
    assert_eq!(
        project.cells("c", &["verdict", "missing_values"]),
        "inconclusive/2"
    );
    with("skip");
    project.ok("run");
    assert_eq!(
        project.cells("c", &["verdict", "missing_values"]),
        "reproduced/2"
    );
    with("error");
    for stage in ["s", "c"] {
        project
            .exits(1, &format!("run {stage}"))
            .says("`missing` is `error`");
    }
}

#[test]
fn names_that_look_like_numbers_stay_as_they_are() {
    let ids = "id,v\n007,1\n7,2\n07,3\n";
    assert_eq!(
        result(ids, "group: id, aggregate: {v: {sum: v}}"),
        "id,v\n007,1.0\n7,2.0\n07,3.0\n"
    );
    assert_eq!(result(ids, "where: {id: 7}"), "id,v\n7,2\n");
    assert_eq!(
        result(ids, "rows: [{id: 7, w: x}]"),
        "id,v,w\n007,1,\n7,2,x\n07,3,\n"
    );
    for commit in ["12e345", "1234e56", "12345678901234567890123"] {
        assert_eq!(
            result(&format!("c\n{commit}\n"), ""),
            format!("c\n{commit}\n")
        );
    }
    let months = "month\n01\n10\n02\n";
    assert_eq!(result(months, "where: {month: 1}"), "month\n01\n");
    assert_eq!(result(months, "aggregate: {s: {sum: month}}"), "s\n13.0\n");
}

#[test]
fn filters_groups_and_joins_agree_on_what_is_equal() {
    let project = Project::new(
        r#"stages:
  parts:
    matrix: {k: [0, 1]}
    cmd: if [ $k = 0 ]; then printf 'g,v\n1,10\n'; else printf 'g,v\n1.0,20\nall,5\n'; fi > $out/t.csv
  sums: {uses: table, inputs: {table: parts}, gather: k, with: {group: g, aggregate: {v: {sum: v}}}}
  rates: {matrix: {lr: [0.001, 1/n]}, cmd: 'printf "v\n1\n" > $out/t.csv'}
  once: {uses: table, inputs: {table: rates}, gather: lr}
  joined: {uses: table, inputs: {table: once}, with: {rows: [{lr: 1e-3, w: 5}, {lr: 1/n, w: 6}]}}
  lonely: {uses: table, inputs: {table: once}, with: {rows: [{lr: 2, w: 5}]}}"#,
    );
    project.ok("run").says("`rows` matches no row");
    assert_eq!(project.cells("sums", &["g", "v"]), "1.0/30.0 all/5.0");
    assert_eq!(project.cells("joined", &["w"]), "5 6");
    assert_eq!(project.rows("rates")[0]["lr"], 0.001);
}

#[test]
fn only_people_get_the_spreadsheet_guard() {
    let project = Project::new(
        r#"stages:
  build: {matrix: {flag: [-O2]}, cmd: 'printf "v\n1\n" > $out/t.csv'}
  all: {uses: table, inputs: {table: build}, gather: flag, publish: out}
  copy:
    inputs: {all: all, build: build}
    gather: flag
    cmd: ls -A $all > $out/names; cat $all/table.csv $build/index.csv > $out/seen
    publish: seen"#,
    );
    project.ok("run");
    assert_eq!(
        project.read("seen/seen"),
        "flag,v\n-O2,1\nflag,folder\n-O2,flag=-O2\n"
    );
    assert_eq!(project.read("seen/names"), "table.csv\ntable.parquet\n");
    project.ok("export all exported");
    for folder in ["out", "exported"] {
        assert_eq!(
            project.read(&format!("{folder}/table.csv")),
            "flag,v\n'-O2,1\n"
        );
        assert_eq!(project.files(folder).len(), 2);
    }
    project.ok("lock");
    assert_eq!(project.json("verify")["lock"]["verdict"], "identical");
}

#[test]
fn large_integers_are_exact_and_extreme_values_keep_their_spread() {
    let large = "k,v\na,9007199254740992\nb,9007199254740993\n";
    assert_eq!(result(large, "best: {max: v}"), "k,v\nb,9007199254740993\n");
    assert_eq!(
        result(large, "where: {v: {min: 9007199254740993}}, columns: k"),
        "k\nb\n"
    );
    assert_eq!(
        result(
            large,
            "aggregate: {most: {max: v}, spread: {std: v}, total: {sum: v}}"
        ),
        "most,spread,total\n9007199254740993,0.7071067811865476,18014398509481985\n"
    );
    for unit in [1e200, 1e-200] {
        let project = reshaping(
            &format!("v\n{unit:e}\n{:e}\n{:e}\n", 2.0 * unit, 3.0 * unit),
            "aggregate: {s: {std: v}}",
        );
        project.ok("run");
        assert!((project.rows("t")[0]["s"].as_f64().unwrap() / unit - 1.0).abs() < 1e-14);
    }
}

#[test]
fn what_would_overwrite_a_label_or_match_nothing_is_refused() {
    reshaping("a,b\n1,2\n", "rows: [{a: 1, b: 2, w: 3}, {a: 1, w: 4}]")
        .exits(1, "run")
        .says("entry 2 has no `b`");
    let project = reshaping("x,n,e\n1,1,1\n", "x: n, y: e, by: x");
    project.edit("uses: table", "uses: slope");
    project.exits(2, "run").says("has a column `x` of its own");
}

#[test]
fn formulas_quantiles_pivots_and_descending_sorts() {
    let csv = "g,k,a\np,1,4\np,2,16\nq,1,9\nq,2,\n";
    assert_eq!(
        result(
            csv,
            "derive: {z: a / sqrt(a), b: -z^2 + k}, columns: [z, b]"
        ),
        "z,b\n2.0,-3.0\n4.0,-14.0\n3.0,-8.0\n,\n"
    );
    assert_eq!(
        result(csv, "aggregate: {q: {quantile: [a, 0.75]}}"),
        "q,missing_values\n12.5,1\n"
    );
    assert_eq!(
        result(csv, "pivot: {rows: g, columns: k, values: a}, sort: -g"),
        "g,1,2\nq,9,\np,4,16\n"
    );
    reshaping(csv, "pivot: {columns: k, values: a}")
        .exits(1, "run")
        .says("they differ in `g`");
    reshaping(csv, "derive: {z: sqr(a)}")
        .exits(2, "run")
        .says("`sqrt`");
    reshaping(csv, "derive: {z: 2 * aa}")
        .exits(1, "run")
        .says("cannot derive `z`: there is no column `aa`");
}

#[test]
fn results_are_the_same_bytes_on_any_number_of_threads() {
    let mut random = fastrand::Rng::with_seed(0);
    let rows =
        (0..150_000).map(|_| format!("k{},{},{}\n", random.u8(..), random.u8(..9), random.f64()));
    let with =
        "group: [a, b], aggregate: {m: {mean: v}, s: {std: v}}, rows: [{b: 1, w: 2}], sort: [-b]";
    let project = reshaping(&format!("a,b,v\n{}", String::from_iter(rows)), with);
    let results = ["1", "7"].map(|threads| {
        let mut command = project.command(&format!("run --force -j {threads}"));
        assert!(
            command
                .env("POLARS_MAX_THREADS", threads)
                .output()
                .unwrap()
                .status
                .success()
        );
        project.files("out")
    });
    assert!(results[0] == results[1]);
    assert_eq!(project.rows("t").len(), 256 * 9);
}

#[test]
fn the_count_of_missing_values_reaches_later_stages_and_spares_a_users_column() {
    let project = reshaping(DIVERGING, "group: lr, aggregate: {m: {mean: loss}}");
    project.write("pipeline.yaml", project.read("pipeline.yaml") + "
  all: {uses: table, inputs: {table: t}, with: {aggregate: {m: {mean: m}}}}
  c: {uses: claims, inputs: {t: t}, with: {claims: [{id: c, statement: s, input: t, over: lr, value: m, inside: {max: 99}}]}}");
    project.ok("run");
    assert_eq!(project.cells("all", &["missing_values"]), "2");
    assert_eq!(
        project.cells("c", &["verdict", "missing_values"]),
        "inconclusive/2"
    );
    assert_eq!(
        result("missing,v\n10,1\n20,2\n", "rows: [{missing: 10, w: 7}]"),
        "missing,v,w\n10,1,7\n20,2,\n"
    );
}
