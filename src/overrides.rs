//! The choices on the command line that change a pipeline's params.

use serde::{Deserialize, Serialize};

/// `--profile` and `--set`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides {
    pub profile: Option<String>,
    /// Each is `name=value`.
    pub set: Vec<String>,
}
