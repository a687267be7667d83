//! Questions about results: why one is stale, how two differ, and whether they can be trusted.

mod garbage;
mod integrity;
mod lock;
mod numbers;
mod staleness;

pub use garbage::garbage;
pub use integrity::check_store;
pub use lock::{Lock, Verdict};
pub use numbers::{FileChange, compare_outputs};
pub use staleness::{Reason, Stale, stale_tasks};
