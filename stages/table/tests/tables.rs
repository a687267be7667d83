use respline_stage::{Cell, Input, Outputs, Part};
use respline_table::prelude::*;
use respline_table::{Reader, Table};

fn read(bytes: &[u8]) -> Table {
    Reader::default().read(bytes).unwrap().table
}

#[test]
fn parquet_keeps_every_type_and_every_bit() {
    let table = Table::new()
        .with("int", [Some(i64::MAX), None, Some(-3)])
        .with("float", [Some(0.1 + 0.2), Some(f64::INFINITY), None])
        .with("text", [Some("=a,\"b\"\n"), Some(""), None])
        .with("flag", [Some(true), None, Some(false)])
        .with("empty", [Cell::Null, Cell::Null, Cell::Null]);
    assert_eq!(read(&table.to_parquet().unwrap()), table);
    assert_eq!(
        read(&table.take(&[]).to_parquet().unwrap()).names(),
        table.names()
    );
}

#[test]
fn csv_has_full_precision_and_no_live_formulas() {
    let table = Table::new()
        .with("=x", [0.1 + 0.2, -1e-300, 5.0])
        .with("label", ["=1+1", "-2", "a,b"]);
    let csv = table.to_guarded_csv().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&csv),
        "'=x,label\n0.30000000000000004,'=1+1\n-1e-300,-2\n5.0,\"a,b\"\n"
    );
    assert_eq!(read(&csv).cells("'=x").unwrap(), table.cells("=x").unwrap());
}

#[test]
fn gathering_loses_no_column_to_an_axis_of_its_name() {
    let part = |steps: i64, taken: i64| Part {
        labels: vec![
            ("steps".into(), steps.into()),
            ("seed".into(), 1_i64.into()),
        ],
        is_command: false,
        files: Box::new(
            Outputs::new()
                .table(
                    "t",
                    &Table::row([("steps", taken.into()), ("seed", 1_i64.into())]),
                )
                .unwrap(),
        ),
    };
    let table = Input::new(vec![part(10, 10), part(20, 15)], None)
        .table()
        .unwrap();
    assert_eq!(
        table,
        Table::new()
            .with("steps", [10_i64, 20])
            .with("seed", [1_i64, 1])
            .with("own_steps", [10_i64, 15])
    );
}

#[test]
fn numbers_round_for_people() {
    let shown = [0.009_203_6, 1e6, 99_999.7, -1.234_56e-7, 0.0, 2.5e12]
        .map(|number| Cell::from(number).rounded(3));
    assert_eq!(
        shown,
        ["0.00920", "1000000", "100000", "-1.23e-7", "0", "2.50e12"]
    );
}
