use indexmap::IndexMap;
use respline_stage::{Cell, Input, Outputs, Part};
use respline_table::prelude::*;
use respline_table::{Column, Reader, Table};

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
fn a_page_with_a_negative_count_is_refused() {
    let table = Table::new().with("x", [Some(0.5), None, Some(1.5)]);
    let mut bytes = table.to_parquet().unwrap();
    // A data page's header opens with its count. Thrift writes 3 as 6, and −3 as 5.
    let header = bytes.windows(3).position(|it| it == [0x2c, 0x15, 6]);
    bytes[header.unwrap() + 2] = 5;
    let error = Reader::default().read(&bytes).err().unwrap();
    assert_eq!(
        error.to_string(),
        "column `x`: the Parquet data is damaged, or has a type that cannot be read"
    );
}

#[test]
fn a_long_table_survives_dictionaries_and_groups_of_rows() {
    let rows = 0..(1_i64 << 18) + 3;
    let unless_fifth = |row: i64| Some(row).filter(|row| row % 5 != 0);
    let rows = || rows.clone().map(unless_fifth);
    let table = Table::new()
        .with("int", rows().map(|row| Some(row? % 7)))
        .with("float", rows().map(|row| Some(row? as f64 / 3.0)))
        .with(
            "text",
            rows().map(|row| Some(["a", "b"][row? as usize % 2])),
        )
        .with("flag", rows().map(|row| Some(row? % 3 == 0)));
    assert!(read(&table.to_parquet().unwrap()) == table);
}

#[test]
fn random_floats_in_a_text_keep_every_bit() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut cells = Vec::new();
    for _ in 0..2_000 {
        let any = f64::from_bits(random.u64(..f64::MAX.to_bits()));
        let digits = random.usize(1..25);
        cells.push(format!("{:.digits$e}", -any));
        cells.push(format!("{:.digits$}", 1e4 * random.f64()));
    }
    let found = read(format!("x\r\n{}", cells.join("\r\n")).as_bytes());
    let found = found.numbers("x").unwrap().into_iter().map(f64::to_bits);
    let expected = cells.iter().map(|it| it.parse::<f64>().unwrap().to_bits());
    assert!(found.eq(expected));
}

#[test]
fn random_rows_are_grouped_by_their_keys_in_order_of_appearance() {
    let texts = |texts: &[&str]| Vec::from_iter(texts.iter().map(|&text| Cell::from(text)));
    let choices = [
        vec![true.into(), false.into()],
        Vec::from_iter([0, 1, i64::MAX, i64::MAX - 1].map(Cell::from)),
        Vec::from_iter([0.0, -0.0, 0.5, f64::NAN, f64::INFINITY].map(Cell::from)),
        texts(&["", "\0", "K", "\u{212a}", "é", "e\u{301}"]),
        // polars packs up to 12 bytes, which the first has only once it is composed.
        texts(&[
            "0123456789e\u{301}",
            "0123456789é",
            "0123456789abc",
            "0123456789abd",
        ]),
    ];
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..200 {
        let height = random.usize(..100);
        let mut table = Table::new();
        for name in &["a", "b", "c"][..random.usize(1..=3)] {
            let own = random.choice(&choices).unwrap();
            let cells = (0..height).map(|_| own.get(random.usize(..=own.len())).cloned().into());
            table.set(name, Column::of(&Vec::from_iter(cells)).into_label());
        }
        let mut expected = IndexMap::<_, Vec<_>>::new();
        for row in 0..height {
            let key = Vec::from_iter(table.columns().map(|(_, column)| column.key(row)));
            expected.entry(key).or_default().push(row as u32);
        }
        let found = table.partition(&table.names()).unwrap();
        assert!(found.iter().eq(expected.values()), "{table:?}");
    }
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
