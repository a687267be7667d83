//! `table` against a slow, obvious version, on random tables.

use std::cmp::Ordering;

use fastrand::Rng;
use respline_analysis::Reshape;
use respline_stage::{Cell, Context, Input, Inputs, Outputs, Part, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use serde_json::{Value, json};

const TRIALS: u64 = 150;
const LARGE: i64 = 1 << 53;

/// A value as a file spells it. Two are equal if they are spelt alike, and `None` is missing.
type Spelt = Option<String>;
type Row = Vec<Spelt>;

/// Small integers, large ones, floats, names that look like numbers, and a mixture.
fn pool(random: &mut Rng) -> Vec<String> {
    let words = |words: &str| words.split(' ').map(str::to_owned).collect();
    match random.u8(..5) {
        0 => words("0 1 2 -3"),
        1 => (-1..3).map(|step| (LARGE + step).to_string()).collect(),
        2 => words("0.5 -1.25 2 1e-7"),
        3 => words("007 7 07 x"),
        _ => words("1 0.001 1/n all 10 9007199254740993"),
    }
}

fn draw(random: &mut Rng, pool: &[String]) -> Spelt {
    (random.u8(..6) > 0).then(|| pool[random.usize(..pool.len())].clone())
}

/// Rows of `id`, the keys `a` and `b`, and the number `v`.
fn random_rows(random: &mut Rng) -> Vec<Row> {
    let numbers = match random.bool() {
        true => Vec::from_iter((-2..3).map(|step| (LARGE + step).to_string())),
        false => Vec::from_iter((-8..8).map(|quarters| (f64::from(quarters) / 4.0).to_string())),
    };
    let pools = [pool(random), pool(random), numbers];
    let count = random.usize(1..40);
    let mut row = |id: usize| {
        let mut row = vec![Some(id.to_string())];
        row.extend(pools.iter().map(|pool| draw(random, pool)));
        row
    };
    (0..count).map(&mut row).collect()
}

/// The rows as several CSV files, each of which gets its own types.
fn gathered(header: &str, rows: &[Row], random: &mut Rng) -> Input<'static> {
    let part = |rows: &[Row]| {
        let line = |row: &Row| {
            Vec::from_iter(row.iter().map(|cell| cell.clone().unwrap_or_default())).join(",")
        };
        let lines: Vec<_> = rows.iter().map(line).collect();
        let files = Outputs::new().file("t.csv", format!("{header}\n{}\n", lines.join("\n")));
        Part {
            labels: Vec::new(),
            files: Box::new(files),
            is_command: true,
        }
    };
    let parts = rows.chunks(random.usize(1..=rows.len())).map(part);
    Input::new(parts.collect(), None)
}

fn run(parameters: Value, inputs: Inputs) -> Vec<Row> {
    let stage: Reshape = serde_json::from_value(parameters).unwrap();
    let table: Table =
        ReadFiles::table(&stage.run(&inputs, &Context::default()).unwrap(), None).unwrap();
    let spelt = |cell: Cell| (!cell.is_null()).then(|| cell.to_string());
    let row = |row| {
        table
            .columns()
            .map(|(_, column)| spelt(column.cell(row)))
            .collect()
    };
    (0..table.len()).map(row).collect()
}

fn check(property: impl Fn(&[Row], Inputs, &mut Rng) -> [Vec<Row>; 2]) {
    for seed in 0..TRIALS {
        let mut random = Rng::with_seed(seed);
        let rows = random_rows(&mut random);
        let inputs = Inputs::new().with("table", gathered("id,a,b,v", &rows, &mut random));
        let [found, expected] = property(&rows, inputs, &mut random);
        assert_eq!(found, expected, "seed {seed}: {rows:?}");
    }
}

/// In units of 10⁻⁷, which hold every number of the pools exactly.
fn exact(text: &str) -> Option<i128> {
    let whole = text.parse::<i128>().ok().map(|whole| whole * 10_000_000);
    whole.or_else(|| Some((text.parse::<f64>().ok()? * 1e7).round() as i128))
}

fn spell(units: i128) -> String {
    match units % 10_000_000 {
        0 => (units / 10_000_000).to_string(),
        _ => (units as f64 / 1e7).to_string(),
    }
}

fn groups(rows: &[Row], columns: &[usize]) -> Vec<Vec<Row>> {
    let mut groups: Vec<Vec<Row>> = Vec::new();
    for row in rows {
        match groups
            .iter_mut()
            .find(|group| columns.iter().all(|&k| group[0][k] == row[k]))
        {
            Some(group) => group.push(row.clone()),
            None => groups.push(vec![row.clone()]),
        }
    }
    groups
}

fn value(row: &Row) -> Option<i128> {
    exact(row[3].as_ref()?)
}

#[test]
fn gathering_changes_no_value() {
    check(|rows, inputs, _| [run(json!({}), inputs), rows.to_vec()]);
}

#[test]
fn filters() {
    check(|rows, inputs, random| {
        let [one, other] = [0; 2].map(|_| &rows[random.usize(..rows.len())]);
        let typed = |cell: &Spelt| {
            cell.as_ref()
                .map(|text| serde_json::from_str(text).unwrap_or(json!(text)))
        };
        let conditions = json!({"a": [typed(&one[1])], "b": {"not": [typed(&other[2])]}, "v": {"min": typed(&other[3])}});
        let meets =
            |row: &&Row| row[1] == one[1] && row[2] != other[2] && value(row) >= value(other);
        [
            run(json!({"where": conditions}), inputs),
            rows.iter().filter(meets).cloned().collect(),
        ]
    });
}

#[test]
fn groups_and_their_totals() {
    check(|rows, inputs, _| {
        let aggregate = json!({"count": {"count": "v"}, "max": {"max": "v"}, "min": {"min": "v"}, "sum": {"sum": "v"}});
        let summarise = |group: &Vec<Row>| {
            let values: Vec<_> = group.iter().filter_map(value).collect();
            let all = || values.iter().copied();
            let mut row = group[0][1..3].to_vec();
            row.push(Some(values.len().to_string()));
            row.extend(
                [all().max(), all().min(), all().reduce(|a, b| a + b)]
                    .map(|units| units.map(spell)),
            );
            row.push(Some((group.len() - values.len()).to_string()));
            row
        };
        let parameters = json!({"group": ["a", "b"], "aggregate": aggregate, "missing": "skip"});
        [
            run(parameters, inputs),
            groups(rows, &[1, 2]).iter().map(summarise).collect(),
        ]
    });
}

#[test]
fn the_best_of_each_group() {
    check(|rows, inputs, _| {
        let valued: Vec<_> = rows
            .iter()
            .filter(|row| row[3].is_some())
            .cloned()
            .collect();
        if valued.is_empty() {
            return Default::default();
        }
        let best = |group: Vec<Row>| {
            let most = group.iter().map(value).max();
            group
                .into_iter()
                .find(|row| Some(value(row)) == most)
                .unwrap()
        };
        let parameters = json!({"where": {"v": {"not": [null]}}, "best": {"max": "v"}, "per": "a", "columns": ["id", "a", "b", "v"]});
        [
            run(parameters, inputs),
            groups(&valued, &[1]).into_iter().map(best).collect(),
        ]
    });
}

#[test]
fn sorts() {
    // Numbers come before text, and missing values last, in either direction.
    let compare = |a: &Spelt, b: &Spelt, turn: fn(Ordering) -> Ordering| {
        let number = |cell: &Spelt| exact(cell.as_ref()?);
        let class = |cell: &Spelt| (cell.is_none(), number(cell).is_none());
        class(a)
            .cmp(&class(b))
            .then(turn((number(a), a).cmp(&(number(b), b))))
    };
    check(|rows, inputs, _| {
        let mut sorted = rows.to_vec();
        sorted.sort_by(|p, q| {
            compare(&p[1], &q[1], Ordering::reverse).then(compare(&p[2], &q[2], |order| order))
        });
        [run(json!({"sort": ["-a", "b"]}), inputs), sorted]
    });
}

#[test]
fn joins() {
    check(|rows, inputs, random| {
        let firsts = groups(rows, &[1, 2])
            .into_iter()
            .map(|group| group[0][..3].to_vec());
        let mut others: Vec<Row> = firsts.collect();
        random.shuffle(&mut others);
        others.truncate(random.usize(1..=others.len()));
        let extend = |row: &Row| {
            let partner = others.iter().find(|other| other[1..3] == row[1..3]);
            [&row[..], &[partner.and_then(|other| other[0].clone())]].concat()
        };
        let inputs = inputs.with("join", gathered("partner,a,b", &others, random));
        [
            run(json!({"on": ["a", "b"]}), inputs),
            rows.iter().map(extend).collect(),
        ]
    });
}

#[test]
fn groups_are_whole_across_the_slices_of_a_long_table() {
    let keys = (0..300_000_i64).map(|row| (row % 1000 > 0).then_some(row * row % 70_001));
    let table = Table::new().with("k", keys.clone());
    let mut expected = indexmap::IndexMap::<_, Vec<usize>>::new();
    for (row, key) in keys.enumerate() {
        expected.entry(vec![Cell::from(key)]).or_default().push(row);
    }
    assert!(table.groups(&["k"]).unwrap().into_iter().eq(expected));
}
