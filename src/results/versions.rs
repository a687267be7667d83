//! What a command's `versions` print.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use respline_stage::{Context, Snapshots};

use crate::load::kinds::tool_version;
use crate::monitor::Monitor;

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub fn ask_version(
    script: &str,
    folder: &Path,
    env: &BTreeMap<String, Option<String>>,
    monitor: &Monitor,
) -> Result<String> {
    let deadline = Instant::now() + TIME_LIMIT;
    let context = Context::new(Snapshots::new(), monitor.interrupt.clone(), Some(deadline));
    tool_version(script, folder, env, &context)
        .with_context(|| format!("`{script}`, in its `versions`"))
}
