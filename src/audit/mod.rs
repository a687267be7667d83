//! Questions about results: why one is stale, how two differ, and whether they can be trusted.

mod accept;
mod changes;
mod diff;
mod earlier;
mod edits;
mod garbage;
mod history;
mod integrity;
mod live;
mod lock;
mod locked;
mod numbers;
mod recheck;
mod sample;
mod search;
mod selection;
mod staleness;
mod tags;
mod values;

pub use accept::{Acceptance, Request, Taken, accept};
pub use changes::FileChange;
pub use diff::{Difference, Presence, Stages, between_runs, between_tasks};
pub use edits::Edit;
pub use garbage::{Fate, Garbage, PastRun, Policy};
pub use history::{History, Run, StageChange};
pub use integrity::check_store;
pub use lock::{
    Finding, Tolerance, Verdict, compare_outputs_with_lock, compare_with_lock, count_unlocked,
    lock_of, no_longer_published,
};
pub use recheck::{Recheck, recheck};
pub use sample::Sample;
pub use selection::Selection;
pub use staleness::{Reason, Stale, State, stale_tasks};
