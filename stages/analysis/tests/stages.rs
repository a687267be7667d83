use respline_analysis::{Reshape, Slope};
use respline_stage::{Cell, Context, Input, Inputs, Outputs, Stage};
use respline_table::prelude::*;
use respline_table::{Rows, Table};
use serde_json::{Value, json};

fn run<S: Stage>(parameters: Value, table: &Table) -> anyhow::Result<Table> {
    let inputs = Inputs::new().with("table", Input::one(Outputs::new().table("input", table)?));
    ReadFiles::table(
        &serde_json::from_value::<S>(parameters)?.run(&inputs, &Context::default())?,
        None,
    )
}

fn number(table: &Table, name: &str) -> f64 {
    table.numbers(name).unwrap()[0]
}

fn runs(seeds: i64, mut error: impl FnMut(f64, i64) -> (Option<f64>, &'static str)) -> Table {
    let mut table = Rows::new();
    for (width, seed) in [10.0, 100.0, 1e3, 1e4]
        .into_iter()
        .flat_map(|width| (0..seeds).map(move |seed| (width, seed)))
    {
        let (error, status) = error(width, seed);
        table.push([
            ("width", width.into()),
            ("seed", seed.into()),
            ("error", error.into()),
            ("status", status.into()),
        ]);
    }
    table.finish()
}

fn slope(table: &Table) -> Table {
    run::<Slope>(json!({"x": "width", "y": "error"}), table).unwrap()
}

#[test]
fn slope_and_interval_match_scipy() {
    // From scipy.stats.linregress on each leave-one-out table, and scipy.stats.t.
    let fit = slope(&runs(3, |width, seed| {
        (
            Some((1.0 + seed as f64) / width.powf(0.4 + 0.1 * seed as f64)),
            "converged",
        )
    }));
    for (name, expected) in [
        ("slope", -0.4983569301),
        ("intercept", 0.6111816512),
        ("r2", 0.9998318767),
        ("ci_low", -0.7291610992),
        ("ci_high", -0.2675527609),
    ] {
        assert!((number(&fit, name) - expected).abs() < 1e-8, "{name}");
    }
}

#[test]
fn the_interval_covers_the_true_slope_about_95_times_in_100() {
    let mut random = fastrand::Rng::with_seed(0);
    for seeds in [3, 5] {
        // Skewed noise of the same shape at each width, as the errors of trained networks have.
        let mut noisy = |width: f64, _| {
            (
                Some((0.6 * (0..3).map(|_| random.f64()).sum::<f64>()).exp() / width.sqrt()),
                "converged",
            )
        };
        let mut tables = Vec::new();
        for trial in 0..2000_i64 {
            let runs = runs(seeds, &mut noisy);
            tables.push(runs.clone().with("trial", vec![trial; runs.len()]));
        }
        let table = Table::concat(tables);
        let fits =
            run::<Slope>(json!({"x": "width", "y": "error", "by": "trial"}), &table).unwrap();
        let intervals = fits
            .numbers("ci_low")
            .unwrap()
            .into_iter()
            .zip(fits.numbers("ci_high").unwrap());
        let coverage = intervals
            .filter(|(low, high)| (*low..*high).contains(&-0.5))
            .count() as f64
            / 2000.0;
        assert!(
            (0.93..0.97).contains(&coverage),
            "{seeds} seeds cover {coverage}"
        );
    }
}

#[test]
fn diverged_runs_are_counted_and_stalled_ones_stay_in() {
    let fit = slope(&runs(3, |width, seed| match (width, seed) {
        (10.0, _) => (Some(100.0), "stalled"),
        (100.0, 0) => (None, "diverged"),
        _ => (Some(width.powf(-0.5)), "converged"),
    }));
    assert_eq!(
        ["runs", "diverged", "unconverged"].map(|name| number(&fit, name)),
        [12.0, 1.0, 3.0]
    );
    assert!((number(&fit, "slope") + 1.25).abs() < 1e-12);
    assert!((number(&fit, "converged_slope") + 0.5).abs() < 1e-12);
}

#[test]
fn a_missing_slope_or_interval_says_why() {
    let note = |table: Table| slope(&table).cells("note").unwrap()[0].to_string();
    assert_eq!(
        note(runs(3, |_, _| (Some(1e-16), "converged"))),
        "no slope: the mean at width=10 is at rounding level"
    );
    assert_eq!(
        note(runs(3, |_, _| (None, "diverged"))),
        "no slope: fewer than two values of `width` have a result"
    );
    assert_eq!(
        note(runs(1, |width, _| (Some(width), "converged"))),
        "no interval: too few values of `seed`"
    );
}

#[test]
fn slope_refuses_to_pool_different_experiments() {
    let one =
        |function: &str| runs(1, |_, _| (Some(1.0), "converged")).with("function", [function; 4]);
    let table = Table::concat([one("sine"), one("square")]);
    let error = run::<Slope>(json!({"x": "width", "y": "error"}), &table)
        .unwrap_err()
        .to_string();
    assert_eq!(
        error,
        "2 rows have width=10, seed=0; they differ in `function`, so name that in `by` or narrow the input"
    );
}

#[test]
fn table_filters_groups_and_aggregates() {
    let table = runs(4, |width, seed| {
        if seed == 3 {
            (None, "diverged")
        } else {
            (Some(width * [1.0, 2.0, 6.0][seed as usize]), "stalled")
        }
    });
    let functions = [
        "mean", "std", "median", "min", "max", "sum", "count", "ci_high",
    ];
    let aggregate: serde_json::Map<_, _> = functions
        .iter()
        .map(|name| (name.to_string(), json!({*name: "error"})))
        .collect();
    let summary = run::<Reshape>(
        json!({"where": {"width": {"below": 1000, "not": 100}}, "group": "width", "aggregate": aggregate}),
        &table,
    )
    .unwrap();
    assert_eq!(summary.len(), 1);
    let std = 700f64.sqrt();
    for (name, expected) in functions.into_iter().zip([
        30.0,
        std,
        20.0,
        10.0,
        60.0,
        90.0,
        3.0,
        30.0 + 4.302_652_73 * std / 3f64.sqrt(),
    ]) {
        assert!((number(&summary, name) - expected).abs() < 1e-6, "{name}");
    }
    assert_eq!(
        ["runs", "diverged", "unconverged"].map(|name| number(&summary, name)),
        [4.0, 1.0, 3.0]
    );
}

#[test]
fn table_picks_the_best_row_of_each_group() {
    let table = runs(3, |width, seed| {
        (
            (seed > 0).then(|| (width.log10() - seed as f64).abs()),
            "stalled",
        )
    });
    let best = run::<Reshape>(
        json!({"group": "width", "best": {"min": "error"}, "sort": ["seed"], "columns": ["seed"]}),
        &table,
    )
    .unwrap();
    assert_eq!(
        best,
        Table::new().with("seed", [1_i64, 2, 2, 2].map(Cell::from))
    );
    let error =
        run::<Reshape>(json!({"best": {"min": "error"}, "per": "seed"}), &table).unwrap_err();
    assert_eq!(
        error.to_string(),
        "no row with seed=0 has a value in `error`, so none is best"
    );
}

#[test]
fn table_stacks_columns_and_finds_rises_and_peaks() {
    let table = Table::new()
        .with("a", [4.0, 2.0, 6.0, 5.0])
        .with("b", [4.0, 3.0, 2.0, 1.0])
        .with("k", 0..4_i64);
    let stack = json!({"columns": {"second": "b", "first": "a"}, "as": "which", "into": "value"});
    let stacked = run::<Reshape>(json!({"stack": stack}), &table).unwrap();
    assert_eq!(stacked.names(), ["k", "which", "value"]);
    assert_eq!(
        stacked.numbers("value").unwrap(),
        [4.0, 3.0, 2.0, 1.0, 4.0, 2.0, 6.0, 5.0]
    );
    let aggregate = json!({"rise": {"rise": "value"}, "peak": {"peak": "value"}});
    let shapes =
        run::<Reshape>(json!({"group": "which", "aggregate": aggregate}), &stacked).unwrap();
    assert_eq!(
        ["rise", "peak"].map(|name| shapes.numbers(name).unwrap()),
        [[1.0, 3.0], [1.0, 1.2]]
    );
    let clash = run::<Reshape>(
        json!({"stack": {"columns": {"a": "a"}, "as": "k", "into": "v"}}),
        &table,
    );
    assert_eq!(
        clash.unwrap_err().to_string(),
        "`stack` would overwrite the column `k`"
    );
}

#[test]
fn a_slope_says_when_rows_have_no_value() {
    let table = runs(3, |width, seed| {
        (
            (width < 1e4).then(|| (1 + seed) as f64 / width),
            "converged",
        )
    });
    let fit = run::<Slope>(json!({"x": "width", "y": "error"}), &table).unwrap();
    assert_eq!(
        fit.cells("note").unwrap(),
        [Cell::from("3 rows have no `error`, and are left out")]
    );
}

#[test]
fn the_jackknife_matches_refitting_without_each_seed() {
    let mut random = fastrand::Rng::with_seed(1);
    for seeds in 3..12 {
        // One run is 10²⁰ times the others, and some are missing.
        let table = runs(seeds, |width, seed| {
            let error = if (width, seed) == (100.0, 1) {
                1e20
            } else {
                random.f64() / width
            };
            (
                (seed < 2 || random.u8(..5) > 0).then_some(error),
                "converged",
            )
        });
        let all = table.cells("seed").unwrap();
        let without = |seed: i64| {
            number(
                &slope(&table.filter(|row| all[row] != seed.into())),
                "slope",
            )
        };
        let errors = table.cells("error").unwrap();
        let has_value = |&seed: &i64| {
            (0..table.len()).any(|row| all[row] == seed.into() && !errors[row].is_null())
        };
        let slopes: Vec<_> = (0..seeds).filter(has_value).map(without).collect();
        let half = respline_table::statistics::margin(&slopes).unwrap() * (slopes.len() - 1) as f64;
        let fit = slope(&table);
        assert!(((number(&fit, "ci_high") - number(&fit, "slope")) / half - 1.0).abs() < 1e-9);
    }
}
