//! A stage's `resources`, and the sizes and times in them.

use std::time::Duration;

use respline_stage::Count;
use serde::{Deserialize, Serialize};

use super::Node;
use crate::problem::Problem;

const DEFAULT_GRACE: Duration = Duration::from_millis(500);
/// With more, a deadline or a doubled size could overflow.
const MAX_BYTES: u64 = 1 << 53;
const MAX_TIME: Duration = Duration::from_secs(1 << 43);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Resources {
    pub threads: Option<usize>,
    pub memory: Option<u64>,
    pub time: Option<Duration>,
    pub gpus: usize,
    pub grace: Option<Duration>,
    /// How many more tries a failed command gets. In an action, how many are left.
    pub retries: usize,
}

impl Resources {
    pub(super) fn parse(node: Option<&Node>) -> Result<Self, Problem> {
        let [threads, memory, time, gpu, grace, retries] = node.map_or(Ok([None; 6]), |node| {
            node.fields(["threads", "memory", "time", "gpu", "grace", "retries"])
        })?;
        Ok(Self {
            threads: threads
                .map(Node::parse::<Count<1, 4096>>)
                .transpose()?
                .map(Count::get),
            memory: with_unit(memory, parse_size)?,
            time: with_unit(time, parse_time)?,
            grace: with_unit(grace, parse_time)?,
            gpus: gpu
                .map(Node::parse::<Count<0, 64>>)
                .transpose()?
                .map_or(0, Count::get),
            retries: retries
                .map(Node::parse::<Count<0, 100>>)
                .transpose()?
                .map_or(0, Count::get),
        })
    }

    pub fn threads(&self) -> usize {
        self.threads.unwrap_or(1)
    }

    /// The time between SIGTERM and SIGKILL.
    pub fn grace(&self) -> Duration {
        self.grace.unwrap_or(DEFAULT_GRACE)
    }
}

fn with_unit<T>(
    node: Option<&Node>,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Problem> {
    let read = |node: &Node| parse(&node.text()?).map_err(|why| Problem::at(&node.span, why));
    node.map(read).transpose()
}

/// `512M`, `2 GB` or `1.5GiB` in bytes. All units are powers of 1,024, and a bare number would be
/// ambiguous.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let has_unit = text.ends_with(char::is_alphabetic);
    match parse_size::Config::new().with_binary().parse_size(text) {
        Ok(bytes @ 1..=MAX_BYTES) if has_unit => Ok(bytes),
        _ => Err(format!(
            "expected a size such as `500M` or `2G`, found `{text}`"
        )),
    }
}

/// A bare number is seconds, and `M` is minutes as `m` is.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
    };
    time.filter(|time| !time.is_zero() && *time <= MAX_TIME)
        .ok_or_else(|| format!("expected a time such as `30s`, `10m` or `2h`, found `{text}`"))
}
