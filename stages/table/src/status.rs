//! How a training run ended. Trainers write it to the column `status`, and later stages read it.

use respline_stage::Cell;

use crate::{Column, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The loss fell below its target.
    Converged,
    /// The loss stopped falling.
    Stalled,
    MaxSteps,
    Diverged,
}

impl Status {
    pub const ALL: [Self; 4] = [
        Self::Converged,
        Self::Stalled,
        Self::MaxSteps,
        Self::Diverged,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::Stalled => "stalled",
            Self::MaxSteps => "max_steps",
            Self::Diverged => "diverged",
        }
    }

    /// Whether `cell` of a `status` column says this.
    pub fn is_in(self, cell: &Cell) -> bool {
        cell.text() == Some(self.name())
    }
}

impl From<Status> for Cell {
    fn from(status: Status) -> Self {
        status.name().into()
    }
}

/// What a table of runs says of each in its columns `status` and `dead`. Either may be absent.
pub struct Runs {
    statuses: Option<Column>,
    deaths: Option<Column>,
}

impl Runs {
    pub fn of(table: &Table) -> Self {
        Self {
            statuses: table.get("status").filter(|it| !it.is_blank()).cloned(),
            deaths: table.get("dead").filter(|it| it.is_boolean()).cloned(),
        }
    }

    pub fn have_statuses(&self) -> bool {
        self.statuses.is_some()
    }

    /// A user's table may have other words than those of [`Status`].
    pub fn status(&self, row: usize) -> Option<&str> {
        self.statuses.as_ref()?.text(row)
    }

    pub fn is(&self, row: usize, status: Status) -> bool {
        self.status(row) == Some(status.name())
    }

    /// Whether it ended above its target without diverging.
    pub fn is_unconverged(&self, row: usize) -> bool {
        self.is(row, Status::Stalled) || self.is(row, Status::MaxSteps)
    }

    /// Whether its network has no active unit left.
    pub fn is_dead(&self, row: usize) -> bool {
        let flag = self.deaths.as_ref().and_then(|it| it.cell(row).flag());
        flag == Some(true)
    }

    /// `None` if the table does not say.
    pub fn count_dead(&self, rows: impl Iterator<Item = usize>) -> Option<usize> {
        self.deaths.as_ref()?;
        Some(rows.filter(|&row| self.is_dead(row)).count())
    }
}
