//! How many runs stand behind a result.

use respline_stage::Cell;
use respline_table::{Runs, Status, Table};

pub const RUN_COUNTS: [&str; 3] = ["runs", "diverged", "unconverged"];

pub const DEAD_RUNS: &str = "dead_runs";

/// The [`RUN_COUNTS`] of these rows.
pub fn of_rows(
    runs: &Runs,
    rows: impl ExactSizeIterator<Item = usize> + Clone,
) -> [(&'static str, Cell); 3] {
    let diverged = rows.clone().filter(|&row| runs.is(row, Status::Diverged));
    let unconverged = rows.clone().filter(|&row| runs.is_unconverged(row));
    let if_known = |count: usize| runs.have_statuses().then_some(count).into();
    [
        (RUN_COUNTS[0], rows.len().into()),
        (RUN_COUNTS[1], if_known(diverged.count())),
        (RUN_COUNTS[2], if_known(unconverged.count())),
    ]
}

/// The runs behind `table`: its rows themselves, or those that its rows summarise.
pub fn behind(table: &Table) -> [(&'static str, Cell); 3] {
    let runs = Runs::of(table);
    match runs.have_statuses() {
        true => of_rows(&runs, 0..table.len()),
        false => RUN_COUNTS.map(|name| (name, total(table, name).into())),
    }
}

/// The same for dead runs.
pub fn dead_behind(table: &Table) -> Cell {
    match Runs::of(table).count_dead(0..table.len()) {
        Some(count) => count.into(),
        None => total(table, DEAD_RUNS).into(),
    }
}

/// The total of a column of counts that an earlier stage wrote, if `table` has it.
pub fn total(table: &Table, name: &str) -> Option<u64> {
    let counts = table.numbers(name).ok().filter(|_| table.has(name))?;
    Some(counts.iter().sum::<f64>() as u64)
}
