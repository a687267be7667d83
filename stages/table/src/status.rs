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

/// The column `dead` of a table of runs: whether a network has no active unit left.
pub struct Deaths(Column);

impl Deaths {
    pub fn of(table: &Table) -> Option<Self> {
        let column = table.get("dead").cloned();
        column.filter(Column::is_boolean).map(Self)
    }

    pub fn is_dead(&self, row: usize) -> bool {
        self.0.cell(row).flag() == Some(true)
    }

    pub fn count(&self, rows: &[usize]) -> usize {
        rows.iter().filter(|&&row| self.is_dead(row)).count()
    }
}
