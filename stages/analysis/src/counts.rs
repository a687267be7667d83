//! How many runs stand behind a result.

use respline_stage::Cell;
use respline_table::Status;
use respline_table::{Column, Table};

pub const RUN_COUNTS: [&str; 3] = ["runs", "diverged", "unconverged"];

pub const DEAD_RUNS: &str = "dead_runs";

/// The `status` of each row, if the table is one of training runs.
pub struct Statuses(Option<Column>);

impl Statuses {
    pub fn of(table: &Table) -> Self {
        Self(table.get("status").filter(|it| !it.is_blank()).cloned())
    }

    pub fn known(&self) -> bool {
        self.0.is_some()
    }

    pub fn is(&self, row: usize, status: Status) -> bool {
        self.0.as_ref().and_then(|column| column.text(row)) == Some(status.name())
    }

    /// The [`RUN_COUNTS`]. `unconverged` runs ended for any reason but their `loss` target.
    pub fn counts(
        &self,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> [(&'static str, Cell); 3] {
        let count = |statuses: &[Status]| {
            let has_one = |&row: &usize| statuses.iter().any(|&status| self.is(row, status));
            self.known()
                .then(|| rows.clone().filter(has_one).count())
                .into()
        };
        let [runs, diverged, unconverged] = RUN_COUNTS;
        [
            (runs, rows.len().into()),
            (diverged, count(&[Status::Diverged])),
            (unconverged, count(&[Status::Stalled, Status::MaxSteps])),
        ]
    }
}

/// The total of a column of counts that an earlier stage wrote, if `table` has it.
pub fn total(table: &Table, name: &str) -> Option<u64> {
    let counts = table.numbers(name).ok().filter(|_| table.has(name))?;
    Some(counts.iter().sum::<f64>() as u64)
}
