//! Reading tables, as commands write them and people save them.

use crate::project::{Project, repository};
use crate::tables::{reshaping_file, result};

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
            let names_file =
                message.contains("m.csv") || message.contains("the file that `read` took");
            assert!(
                names_file && message.contains(row) && message.contains(cause),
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
fn parquet_of_rarer_kinds_is_right_or_its_column_is_refused() {
    let fixture =
        |name: &str| std::fs::read(repository(&format!("tests/fixtures/tables/{name}"))).unwrap();
    let project = reshaping_file("m.parquet", fixture("rare.parquet"), "");
    project.ok("run").says("column `broken` is left out");
    for (column, expected) in [
        ("run.loss", "0.5 null 0.7"),
        ("run.took", "1.5 null 2.0"),
        ("old_list", "[0, 1] [] [2]"),
        ("old_time", "9999-12-31 03:00:00 1500-01-01 00:00:00 null"),
        ("half", "-2.0 0.1 null"),
        ("lr", "0.1 0.001 null"),
    ] {
        assert_eq!(project.cells("t", &[column]), expected, "{column}");
    }
    project.edit("with: {}", "with: {where: {lr: 0.1}}");
    project.ok("run");
    assert_eq!(project.cells("t", &["run.loss"]), "0.5");
    project.edit("lr: 0.1", "broken: 1");
    project.exits(1, "run").says("there is no column `broken`");
}

#[test]
fn an_array_from_numpy_is_a_table_or_a_dataset() {
    let array = |header: &str, values: &[f32]| {
        let mut bytes = [
            b"\x93NUMPY\x01\x00",
            &[header.len() as u8, 0][..],
            header.as_bytes(),
        ]
        .concat();
        bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        bytes
    };
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }\n";
    let project = reshaping_file("m.npy", array(header, &[0.1, 2.0, 3.0, 4.0]), "");
    project.edit(
        "  t:",
        "  own: {uses: dataset, with: {file: m.npy, header: [x, y]}}\n  t:",
    );
    project.ok("run");
    assert_eq!(
        project.read("out/table.csv"),
        "column_1,column_2\n0.1,2.0\n3.0,4.0\n"
    );
    assert_eq!(project.cells("own", &["raw_x", "y"]), "0.1/2.0 3.0/4.0");
    for (from, to, cause) in [
        ("(2, 2)", "(3, 2)", "cut short"),
        ("(2, 2)", "(1, 2, 2)", "reshape it"),
        ("(2, 2)", "(99999999999, 99999999999)", "the limit"),
        ("<f4", "|O", "`|O` is not read"),
    ] {
        project.write("m.npy", array(&header.replace(from, to), &[0.0; 4]));
        project.exits(1, "run t").says(cause);
    }
}

#[test]
fn where_a_command_has_several_tables_the_user_chooses() {
    let with_files = |files: &[(&str, &str)]| {
        let project = Project::new(
            "stages:
  made: {files: [in], cmd: cp in/* $out}
  t: {uses: table, inputs: {table: made}, with: {best: {min: loss}}}",
        );
        for (name, content) in files {
            project.write(&format!("in/{name}"), content);
        }
        project
    };
    let train = ("train.csv", "loss\n1\n");
    for val in [
        ("val.csv", "loss\n2\n"),
        ("val.jsonl", "{\"loss\": 2}"),
        ("val.json", "{\"loss\": 2}"),
    ] {
        let project = with_files(&[train, val]);
        project
            .exits(1, "run")
            .says(val.0)
            .says("choose one with `output`");
        project
            .exits(1, "show made")
            .says("choose one with `output`");
        project.edit("table: made", "table: {from: made, output: val}");
        project.ok("run");
        assert_eq!(project.cells("t", &["loss"]), "2");
    }
    let plain = with_files(&[train, ("config.json", "{\"lr\": 1}"), ("weights.npy", "")]);
    assert!(!plain.ok("run").stderr.contains("warning"));
    assert_eq!(plain.cells("t", &["loss"]), "1");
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
        ("model,v\nbert,OOM\ngpt,3\n", "model,v\nbert,OOM\ngpt,3\n"),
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
