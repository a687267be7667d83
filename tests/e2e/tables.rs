//! Tables as commands write them and people save them.

use crate::project::{Project, repository};

/// A `table` stage called `t` on what a command copies from `name`.
fn reshaping_file(name: &str, content: impl AsRef<[u8]>, with: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  made: {{files: [{name}], cmd: 'cp {name} \"$out\"'}}
  t: {{uses: table, inputs: {{table: made}}, with: {{{with}}}, publish: out}}"
    ));
    project.write(name, content);
    project
}

fn reshaping(csv: &str, with: &str) -> Project {
    reshaping_file("m.csv", csv, with)
}

#[track_caller]
fn result(csv: &str, with: &str) -> String {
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

/// The points of `content` through `dataset`, through `read` and through a command, or the messages.
fn three_ways(content: &[u8]) -> [Result<String, String>; 3] {
    let project = Project::new(
        "stages:
  own: {uses: dataset, with: {file: m.csv}}
  taken: {uses: read, with: {file: m.csv}}
  made: {files: [m.csv], cmd: cp m.csv $out}
  read: {uses: dataset, inputs: {table: taken}}
  command: {uses: dataset, inputs: {table: made}}",
    );
    project.write("m.csv", content);
    ["own", "read", "command"].map(|stage| match project.call(&format!("run {stage}")) {
        printed if printed.code == 0 => Ok(project.cells(stage, &["raw_x", "y"])),
        printed => Err(printed.stderr),
    })
}

#[test]
fn every_way_in_reads_a_file_alike() {
    let utf16: Vec<u8> = "\u{feff}x\ty\r\n-1.5\t2\r\n0\t0.25\r\n1000.5\t-3\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        "x,y\n-1.5,2\n0,0.25\n1000.5,-3\n",
        "\u{feff}x,y\r\n-1.5,2\r\n0,0.25\r\n1000.5,-3\r\n",
        "x,y\r-1.5,2\r0,0.25\r1000.5,-3",
        "x, y\n-1.5, 2\n   \n0, 0.25\n1000.5, -3\n",
        "sep=;\nX;Y\n-1,5;2\n0;0,25\n1.000,5;-3\n",
        "x|y\n-1.5|2\n0|0.25\n1000.5|-3\n",
        "  x    y\n-1.5   2\n 0     0.25\n1000.5 -3\n",
        "# x y\n-1.5 2\n0 0.25\n1000.5 -3\n",
        "Results\nx,y\n-1.5,2\n0,0.25\n1000.5,-3\n",
        "Results, second try\nx,y\n-1.5,2\n0,0.25\n1000.5,-3\n",
        "Run,3\n\nx,y\n-1.5,2\n0,0.25\n1000.5,-3\n",
        "Measured y against x, in May\n,,\n\nid, Y ,x,note\n1,2,−1.5,\"a, b\"\n\n,,,\n2,0.25,0\n3,-3e0,\"1,000.5\",,\n",
        "# x,y\nx,y\n-1.5,2\n# a remark\n0,0.25\nx,y\n1000.5,-3\n",
        "x,y\n\"-1,5\",2\n0,\"0,25\"\n\"1 000,5\",-3\n",
        ",x,y,x^2,part\n0,-1.5,2,2.25,5\" pipe\n1,0,0.25,0,\"two\nlines\"\n2,1000.5,-3,1e6,\n",
        "{\"x\": -1.5, \"y\": 2}\n{\"x\": 0, \"y\": 0.25, \"z\": NaN}\n\n{\"y\": -3, \"x\": 1000.5}\n",
        "[{\"x\": -1.5, \"y\": 2},\n{\"x\": 0, \"y\": 0.25},\n{\"x\": 1000.5, \"y\": -3}]",
    ];
    for content in texts.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        for points in three_ways(content) {
            let expected = Ok("-1.5/2.0 0.0/0.25 1000.5/-3.0");
            assert_eq!(
                points.as_deref(),
                expected,
                "{:?}",
                String::from_utf8_lossy(content)
            );
        }
    }
}

#[test]
fn every_way_in_names_the_file_the_row_and_the_cause() {
    for (content, row, cause) in [
        (&b"x,y\n1,2\n\n3,4,5\n"[..], "row 4", "has 3 cells"),
        (b"title\nx,y\n1,2\n2,3\n3,4O\n", "row 5", "`4O`"),
        (
            b"x;y\n1,234;1\n2,345;2",
            "row 2",
            "a decimal mark or a thousands separator",
        ),
        (b"x;y\n1.5;1\n2,5;2", "row 2", "a decimal comma"),
        (b"x,y,n\n1,2,\"5 pipe\n2,3,a\n", "row 2", "opens a quote"),
        (b"x,y\n1,2\n2,\xe9\n", "row 3", "not UTF-8"),
        (
            b"{\"x\": 1, \"y\": 2}\n{\"x\": 2, \"y\"\n",
            "row 2",
            "not valid JSON",
        ),
    ] {
        for message in three_ways(content).map(Result::unwrap_err) {
            assert!(
                ["m.csv", row, cause]
                    .iter()
                    .all(|part| message.contains(part)),
                "{message}"
            );
        }
    }
}

#[test]
fn a_json_object_is_one_row_with_its_keys_joined() {
    let json = r#"{"loss": NaN, "top": Infinity, "val": {"acc": 0.9, "by": {"class": [1, 2]}}, "id": "007"}"#;
    let project = reshaping_file(
        "metrics.json",
        json,
        "derive: {error: round(100 - 100 * val.acc)}",
    );
    project.ok("run");
    assert_eq!(
        project.read("out/table.csv"),
        "loss,top,val.acc,val.by.class,id,error\n,inf,0.9,\"[1, 2]\",007,10.0\n"
    );
    reshaping_file("m.json", "{\"a\":".repeat(100_000), "")
        .exits(1, "run")
        .says("nested more than 64 deep");
}

#[test]
fn parquet_from_pandas_is_read_whatever_its_types() {
    let bytes = std::fs::read(repository("tests/fixtures/tables/types.parquet")).unwrap();
    let project = reshaping_file("m.parquet", &bytes, "sort: [-day, when]");
    project.ok("run");
    for (column, expected) in [
        ("small", "3 1 2"),
        ("huge", "7 18446744073709551615 0"),
        ("single", "null 0.5 1.5"),
        ("half", "2.0 0.5 1.0"),
        ("day", "2024-10-01 2024-02-29 2024-02-29"),
        ("when", "null 2024-01-02 03:04:05 2024-01-02 03:04:05.250"),
        (
            "zoned",
            "null 2024-01-02 02:00:00 UTC 2024-06-02 01:00:00 UTC",
        ),
        ("clock", "null 01:02:03 23:59:59"),
        ("took", "null 1.5 2.0"),
        ("kind", "b b a"),
        ("price", "null 1.25 -0.1"),
        ("sizes", "null [1, 2] []"),
        ("model.depth", "null 2 3"),
        ("model.name", "null x y"),
        ("nothing", "null null null"),
    ] {
        assert_eq!(project.cells("t", &[column]), expected, "{column}");
    }
    let grouped = reshaping_file(
        "m.parquet",
        &bytes,
        "where: {day: {max: 2024-03-01}}, group: [day, kind], aggregate: {n: {count: small}}",
    );
    grouped.ok("run");
    assert_eq!(
        grouped.cells("t", &["day", "kind", "n"]),
        "2024-02-29/b/1 2024-02-29/a/1"
    );
}

#[test]
fn where_a_command_has_several_tables_the_one_taken_is_named() {
    let project = Project::new(
        r#"stages:
  made: {cmd: 'echo "{\"a\": 1}" > $out/config.json; printf "b\n2\n" > $out/metrics.csv'}
  t: {uses: table, inputs: {table: made}}"#,
    );
    let note = "`metrics.csv` is taken and not `config.json`";
    project.ok("run").says(note);
    project.ok("show made").says(note);
    project.edit("table: made", "table: {from: made, output: config}");
    assert!(!project.ok("run").stderr.contains("warning"));
    assert_eq!(project.cells("t", &["a"]), "1");
}

#[test]
fn show_reads_only_the_start_of_a_long_table() {
    // Reading the last row would fail.
    let project =
        Project::new("stages:\n  long: {cmd: '(echo v; seq 2000000; echo 1,2) > $out/t.csv'}");
    project.ok("run");
    let shown = project.ok("show long");
    shown.says("the first 200 rows");
    assert_eq!(shown.stdout.lines().last(), Some("200"));
    project
        .exits(1, "show long --csv")
        .says("row 2000002 has 2 cells");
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
fn no_row_is_lost_and_no_cell_changed_for_looking_like_something_else() {
    for (csv, expected) in [
        (
            "m,v\na,1\nb,2\n\nm,v\nc,3\nd,4\n",
            "m,v\na,1\nb,2\nc,3\nd,4\n",
        ),
        (
            "m,v\na,1\nb,2\n\nc,diverged\nd,4\n",
            "m,v\na,1\nb,2\nc,diverged\nd,4\n",
        ),
        ("model, v\nbert,OOM\ngpt,3\n", "model,v\nbert,OOM\ngpt,3\n"),
        ("a,b,\nA,sgd,x\nB,adam,1\n", "a,b,\"\"\nA,sgd,x\nB,adam,1\n"),
        ("# params,model\n7B,llama\n", "# params,model\n7B,llama\n"),
        ("# of layers,v\n2,5\n", "# of layers,v\n2,5\n"),
        ("t,n\n\" the\",1\nthe,2\n", "t,n\n the,1\nthe,2\n"),
        ("a,b\r1,2\r3,4\n", "a,b\n1,2\n3,4\n"),
        ("title\na,b\r1,2\r3,4\n", "a,b\n1,2\n3,4\n"),
        ("run,v,note\n#1,5,a\n#2,6\n", "run,v,note\n#1,5,a\n#2,6,\n"),
        ("top 1 accuracy\n0.5\n", "top 1 accuracy\n0.5\n"),
        ("[0],[1]\n1,2\n", "[0],[1]\n1,2\n"),
        ("code\n+49\n49\n", "code\n+49\n49\n"),
        ("shape,v\n\"3,3\",71.512\n", "shape,v\n\"3,3\",71.512\n"),
        ("layers\tv\n128,256\t0.51\n", "layers,v\n\"128,256\",0.51\n"),
    ] {
        assert_eq!(result(csv, ""), expected);
    }
}

#[test]
fn a_guess_about_a_row_or_a_number_is_a_warning() {
    for (csv, warning) in [
        ("v\n1\n\n3\n", "row 3 is empty"),
        ("a,b\n1,2\n,\n3,4\n", "row 3 is empty"),
        (
            "rank,v\n1,2\n#2,3\n",
            "row 3 starts with `#`, and is taken for a comment",
        ),
        ("Run,3\n\nx,y\n1,2\n", "row 1 for a title"),
        ("x,y\nm,s\n1,2\n", "row 2 for data"),
        ("k,v\na,1\nb,2\nTotal,3\n", "looks like a total"),
        ("1,2\n3,4\n", "it holds only numbers"),
        (
            "layers\tv\n64,64\t1\n",
            "taken for a number with a decimal comma",
        ),
    ] {
        reshaping(csv, "").ok("run").says(warning);
    }
    assert!(
        !reshaping("v\r\n1\r\n3\r\n\r\n", "")
            .ok("run")
            .stderr
            .contains("warning")
    );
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
