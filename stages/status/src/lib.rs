//! How a training run ended. Trainers write it to the column `status`, and later stages read it.

use respline_stage::Cell;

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
