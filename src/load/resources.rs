//! A stage's `resources`, and the sizes and times in them.

use std::time::Duration;

use respline_stage::Count;
use serde::{Deserialize, Serialize};

use super::Node;
use crate::problem::Problem;

const DEFAULT_GRACE: Duration = Duration::from_millis(500);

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
        let with_unit = |node: &Node, parse: fn(&str) -> Result<u64, String>| {
            parse(&node.text()?).map_err(|message| Problem::at(&node.span, message))
        };
        let duration = |node| with_unit(node, parse_milliseconds).map(Duration::from_millis);
        Ok(Self {
            threads: threads
                .map(Node::parse::<Count<1, 4096>>)
                .transpose()?
                .map(Count::get),
            memory: memory.map(|node| with_unit(node, parse_size)).transpose()?,
            time: time.map(duration).transpose()?,
            grace: grace.map(duration).transpose()?,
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

/// `512M`, `2 GB` or `1.5GiB` in bytes. All units are powers of 1,024, and a bare number would be
/// ambiguous.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let lower = text.to_lowercase();
    let units = [
        ("k", 1 << 10),
        ("m", 1 << 20),
        ("g", 1 << 30),
        ("t", 1 << 40),
    ];
    quantity(lower.trim_end_matches(['i', 'b']), &units)
        .ok_or_else(|| format!("expected a size such as `500M` or `2G`, found `{text}`"))
}

pub fn parse_time(text: &str) -> Result<Duration, String> {
    parse_milliseconds(text).map(Duration::from_millis)
}

fn parse_milliseconds(text: &str) -> Result<u64, String> {
    let units = [
        ("", 1000),
        ("ms", 1),
        ("s", 1000),
        ("m", 60_000),
        ("min", 60_000),
        ("h", 3_600_000),
        ("d", 86_400_000),
        ("w", 604_800_000),
    ];
    quantity(&text.to_lowercase(), &units)
        .ok_or_else(|| format!("expected a time such as `30s`, `10m` or `2h`, found `{text}`"))
}

fn quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let (_, unit) = units
        .iter()
        .find(|(name, _)| *name == &text[number.len()..])?;
    let amount = number.trim().parse::<f64>().ok()? * *unit as f64;
    (1.0..1e16).contains(&amount).then_some(amount as u64)
}
