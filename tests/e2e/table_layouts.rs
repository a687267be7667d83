//! Headers, footers, quotes and encodings: what is plain is read, and the rest is asked about.

use crate::project::Project;
use crate::table_keys::{quietly, reading};

const SUM: &str = "aggregate: {s: {sum: n}}";

#[track_caller]
fn read(content: impl AsRef<[u8]>, parameters: &str) -> String {
    quietly(reading(content, parameters, ""))
}

#[track_caller]
fn asks(content: impl AsRef<[u8]>, advice: &str) {
    reading(content, "", "")
        .exits(1, "run")
        .says("m.csv")
        .says(advice);
}

#[test]
fn a_row_of_totals_is_not_counted_twice() {
    let rows = "a,1\nb,2\nc,3\n";
    for csv in [
        format!("site,n\n{rows}Total,6\n"),
        format!("site,n\n{rows}\nTOTAL:,6\n"),
        format!("site,n\nTotal,6\n{rows}"),
        format!("site,n\n{rows}Total,6\n\nSource: our survey\n"),
        "year,n\n2001,1\n2002,2\n2003,3\nTotal,6\n".to_owned(),
    ] {
        assert_eq!(quietly(reading(&csv, "", SUM)), "s\n6.0\n", "{csv}");
    }
    for last in ["Sum,6", ",6", "Total,7", "mean,2", "All sites,6"] {
        let csv = format!("site,n\n{rows}{last}\n");
        asks(
            &csv,
            "row 5 may be data, or sum up the other rows; set `footer: 1`",
        );
        assert_eq!(read(&csv, "footer: 1"), format!("site,n\n{rows}"));
        assert_eq!(read(&csv, "footer: 0"), csv);
    }
    asks(
        "site,n,m\na,1,5\nb,2,1\nc,3,1\nInsgesamt,6,7\n",
        "`footer: 1`",
    );
    asks("fold,n\n0,1\n1,2\n2,6\nmean,3\nstd,2.6\n", "`footer: 2`");
    asks(
        "k,n\na,.71\nb,.65\nc,.68\nd,.75\ne,.72\nmean,0.70\n",
        "`footer: 1`",
    );
    asks(
        "phase,n\nload,1.2\ntrain,3.5\neval,2.1\nsum,6.9\n",
        "`footer: 1`",
    );
    for data in [
        "tuned,a,b\nhead,0.9905,0.9981\nlora,0.9912,0.9985\nbias,0.9909,0.9983\nall layers,0.9921,0.9992\n",
        "epoch,step\n0,0\n1,391\n2,782\n3,1173\n",
        "site,n\na,1\nb,2\nc,3\nd,6\n",
        "pool,n\nfirst,1\nlast,7\nmean,2\nsum,3\n",
        "film,n\nAlien,1\nHeat,2\nTotal Recall,9\n",
        "sex,n\nf,1\nm,2\nTotal,3\nf,2\nm,2\nTotal,4\n",
    ] {
        assert_eq!(read(data, ""), data);
    }
}

#[test]
fn a_first_row_that_is_like_the_others_is_no_header() {
    let iris = "5.1,3.5,setosa\n4.9,3.1,setosa\n7.1,3.2,versicolor\n";
    for csv in [
        iris,
        "1,2\n3,4\n",
        "0.93\n",
        "a,1,2\nb,3,4\n",
        "e,x,s\np,x,y\ne,b,s\n",
        "1 2\n3 4\n",
        "2019,5\n2020,6\n",
        "?,1\n2,3\n",
        "sgd,0,1\nadam,0.5,0.8\n",
        "0,1,2\n1,5,7\n2,4,9\n",
    ] {
        asks(
            csv,
            "row 1 looks like data, and not like a header; set `header`",
        );
    }
    assert_eq!(read(iris, "header: [a, b, c]"), format!("a,b,c\n{iris}"));
    assert_eq!(
        read("# note\n1 2\n", "header: false"),
        "column_1,column_2\n1,2\n"
    );
    assert_eq!(read("1,2\n3,4\n", "header: true"), "1,2\n3,4\n");
    reading(iris, "header: [a, b]", "")
        .exits(1, "run")
        .says("has 2 names, and the file has 3 columns");
    for csv in [
        "country,2019,2020\nPeru,5,6\n",
        "2019,2020\n5,6\n",
        "0,1,2\n7,8,9\n",
        "model,10,100\na,0.5,0.25\n",
        "lr,0.1,0.2\n1,2,3\n",
    ] {
        assert_eq!(read(csv, ""), csv);
    }
}

#[test]
fn of_two_rows_that_may_be_the_header_the_user_chooses() {
    let csv = "x,y\nm,s\n1,2\n";
    asks(csv, "row 1 or row 2 may be the header");
    asks("Place,,Size\nsite,day,n\na,Mon,1\n", "row 1 or row 2");
    assert_eq!(read(csv, "header: [1, 2]"), "x,y\n1,2\n");
    assert_eq!(read(csv, "header: 2"), "m,s\n1,2\n");
    assert_eq!(read(csv, "header: 1"), csv);
    assert_eq!(read("Run,3\n\nx,y\n1,2\n", ""), "x,y\n1,2\n");
    reading(csv, "header: 9", "")
        .exits(1, "run")
        .says("names row 9");
    let long_title = "a note\n".repeat(300);
    assert_eq!(read(long_title + "x;y\n1;2\n", "header: 301"), "x,y\n1,2\n");
}

#[test]
fn a_row_that_starts_with_a_hash_is_asked_about_among_labels() {
    let csv = "tag,v\nplain,1\n#rust,2\n# a remark\n";
    asks(csv, "row 3 starts with `#`");
    assert_eq!(read(csv, "comment: true"), "tag,v\nplain,1\n");
    assert_eq!(read(csv, "comment: false"), "tag,v\nplain,1\n#rust,2\n");
    for data in [
        "song,v\n#9 Dream,1\nHelp,2\n",
        "colour,v\nred,1\n#ff0000,2\n",
    ] {
        assert_eq!(read(data, ""), data);
    }
    asks("day,v\n2020-01-01,1\n#2020-01-02,2\n", "`comment`");
    assert_eq!(read("rank,v\n1,2\n#2,3\n", ""), "rank,v\n1,2\n");
}

#[test]
fn what_may_be_a_list_stays_text_until_it_is_called_a_number() {
    for csv in [
        "n,v\n\"64,64\",1\n\"32,10\",2\n\"32,1\",3\n",
        "n,v\n\"128,256\",1\n\"128,256,512\",2\n",
        "n,v\n\"0,1\",1\n\"2,3\",2\n",
    ] {
        assert_eq!(read(csv, ""), csv);
        reading(csv, "", SUM).exits(1, "run").says("set `decimal`");
    }
    for parameters in ["decimal: comma", "numbers: n"] {
        assert_eq!(read("n\tv\n64,5\t1\n", parameters), "n,v\n64.5,1\n");
    }
    assert_eq!(read("n\tv\n1.200\t0,25\n", ""), "n,v\n1200,0.25\n");
    reading("n;v\n1.200;1\n", "", SUM)
        .exits(1, "run")
        .says("set `decimal`");
    assert_eq!(read("n\tv\n64,5\t0,25\n", ""), "n,v\n64.5,0.25\n");
    assert_eq!(read("n,v\n\"1,234,567\",1\n", ""), "n,v\n1234567,1\n");
}

#[test]
fn quotes_that_may_be_plain_text_join_no_rows() {
    let tsv = "id\ttext\n1\t\"so\n2\tplain\n3\tit goes\"\n4\tend\n";
    for text in [
        tsv,
        &tsv.replace('\t', ","),
        "id\ttext\n1\t\"Hi\" she said\n",
    ] {
        asks(text, "set `quote` to `none`");
    }
    assert_eq!(
        read(tsv, "quote: none"),
        "id,text\n1,\"\"\"so\"\n2,plain\n3,\"it goes\"\"\"\n4,end\n"
    );
    assert_eq!(
        quietly(reading(tsv, "quote: '\"'", "columns: id")),
        "id\n1\n4\n"
    );
    assert_eq!(
        read("id\ttext\n1\t\"two\nlines\"\n", ""),
        "id,text\n1,\"two\nlines\"\n"
    );
    assert_eq!(
        read("id,text\n1,'a, b'\n", "quote: \"'\""),
        "id,text\n1,\"a, b\"\n"
    );
}

#[test]
fn a_file_in_another_encoding_is_read_once_that_is_named() {
    let western = b"town,n\nK\xf6ln \x80,1\n";
    asks(western, "is not UTF-8 text; set `encoding`");
    assert_eq!(
        read(western, "encoding: windows-1252"),
        "town,n\nKöln €,1\n"
    );
    assert_eq!(
        read(b"{\"a\": \"\x93\xfa\"}", "encoding: Shift_JIS"),
        "a\n日\n"
    );
    let unmarked = Vec::from_iter("a,n\nx,1\n".encode_utf16().flat_map(u16::to_le_bytes));
    asks(&unmarked, "set `encoding`");
    assert_eq!(read(&unmarked, "encoding: utf-16"), "a,n\nx,1\n");
    reading(b"a\n\xff\n", "encoding: shift_jis", "")
        .exits(1, "run")
        .says("is not Shift_JIS text");
    reading(western, "encoding: klingon", "")
        .exits(2, "run")
        .says("no `encoding` called `klingon`");
}

#[test]
fn the_names_of_rows_that_r_writes_get_a_column() {
    let written = "\"x\" \"kind\"\n\"1\" 0.5 \"a b\"\n\"2\" NA \"c\"\n";
    let expected = "\"\",x,kind\n1,0.5,a b\n2,,c\n";
    assert_eq!(read(written, ""), expected);
    assert_eq!(
        read("\"x\",\"kind\"\n\"1\",0.5,\"a b\"\n\"2\",NA,\"c\"\n", ""),
        expected
    );
    assert_eq!(read("a\tb\ngene\t1\t2\n", ""), "\"\",a,b\ngene,1,2\n");
    asks("x,y\n1,2,5\n2,3,5\n", "row 2 has 3 cells");
}

#[test]
fn a_dataset_and_a_commands_output_take_the_same_parameters() {
    let project = Project::new(
        r#"stages:
  own: {uses: dataset, with: {file: m.csv, header: [site, x, y], footer: 1, quote: none, encoding: latin1}}
  summed: {uses: dataset, with: {file: summed.csv}}
  made: {matrix: {seed: [0, 1]}, cmd: 'echo $seed 0.5 > $out/loss.csv'}
  taken: {uses: read, inputs: {table: made}, gather: all, with: {header: [step, loss]}}"#,
    );
    project.write("m.csv", b"\"\xe9,1,2\nb,3,4\nthe end\n");
    project.write("summed.csv", "site,x,y\na,1,2\nb,3,4\nTotal,4,6\n");
    project.ok("run");
    for stage in ["own", "summed"] {
        assert_eq!(project.cells(stage, &["raw_x", "y"]), "1.0/2.0 3.0/4.0");
    }
    assert_eq!(
        project.cells("taken", &["seed", "step", "loss"]),
        "0/0/0.5 1/1/0.5"
    );
}
