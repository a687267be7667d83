//! Means, intervals, and counts of runs.

use respline_stage::{Cell, Table};
use respline_status::Status;
use statrs::distribution::{ContinuousCDF, StudentsT};

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The sample standard deviation, with n − 1.
pub fn deviation(values: &[f64]) -> Option<f64> {
    let mean = mean(values).filter(|_| values.len() > 1)?;
    Some(
        (values
            .iter()
            .map(|value| (value - mean) * (value - mean))
            .sum::<f64>()
            / (values.len() - 1) as f64)
            .sqrt(),
    )
}

/// The half-width of the 95% interval of the mean.
pub fn margin(values: &[f64]) -> Option<f64> {
    let n = values.len() as f64;
    half_width(deviation(values)? / n.sqrt(), n - 1.0)
}

/// The half-width of a 95% interval by Student's t.
pub fn half_width(standard_error: f64, degrees_of_freedom: f64) -> Option<f64> {
    let t = StudentsT::new(0.0, 1.0, degrees_of_freedom)
        .ok()?
        .inverse_cdf(0.975);
    // statrs uses the platform's maths library. Rounding keeps its last bits out of our tables.
    Some((t * 1e8).round() / 1e8 * standard_error)
}

/// The `status` of each row, if the table is one of training runs.
pub struct Statuses<'a>(Option<&'a [Cell]>);

impl<'a> Statuses<'a> {
    pub fn of(table: &'a Table) -> Self {
        Self(
            table
                .column("status")
                .ok()
                .filter(|cells| cells.iter().any(|cell| !cell.is_null())),
        )
    }

    pub fn known(&self) -> bool {
        self.0.is_some()
    }

    pub fn is(&self, row: usize, status: Status) -> bool {
        self.0.is_some_and(|cells| status.is_in(&cells[row]))
    }

    /// `runs`, `diverged` and `unconverged`. The last counts runs that ended for any reason but their `loss` target.
    pub fn counts(&self, rows: &[usize]) -> [(&'static str, Cell); 3] {
        let count = |statuses: &[Status]| {
            let count = rows
                .iter()
                .filter(|&&row| statuses.iter().any(|&status| self.is(row, status)))
                .count();
            self.known().then_some(count).into()
        };
        [
            ("runs", rows.len().into()),
            ("diverged", count(&[Status::Diverged])),
            ("unconverged", count(&[Status::Stalled, Status::MaxSteps])),
        ]
    }
}
