//! Questions about results: why one is stale, how two differ, and whether they can be trusted.

mod accept;
mod changes;
mod checksum;
mod diff;
mod earlier;
mod edits;
mod finder;
mod garbage;
mod history;
mod live;
mod lock;
mod locked;
mod numbers;
mod project;
mod query;
mod search;
mod selection;
mod staleness;
mod tags;
mod values;
pub mod verify;

pub use accept::{Acceptance, Request, Taken, accept};
pub use changes::FileChange;
pub use diff::{Difference, Presence, Stages, between_runs, between_tasks};
pub use edits::Edit;
pub use garbage::{Fate, Garbage, PastRun, Policy};
pub use history::{History, Run, StageChange};
pub use lock::{refuse_variant, write_lock};
pub use project::Project;
pub use query::Query;
pub use selection::Selection;
pub use staleness::{Reason, Stale, State, stale_tasks};
