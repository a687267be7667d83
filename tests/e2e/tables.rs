//! Reshaping tables.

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
    project
        .exits(1, "run --keep-going")
        .says("cannot join `rows`: it matches no row");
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
