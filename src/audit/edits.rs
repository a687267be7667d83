//! The lines that changed in what two tasks read.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use similar::TextDiff;

use crate::hash::Hash;
use crate::results::read_listing;
use crate::store::{Output, Record, Store};

/// A larger file is data, and its hash has to do.
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// Past this, the lines shown are still right, but may be more than need be.
const TIME_LIMIT: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct Edit {
    /// A source's path, or `cmd`.
    pub file: String,
    /// The hunks of a unified diff.
    pub lines: Vec<String>,
}

/// Finds each edit once, however many tasks it has reached.
#[derive(Default)]
pub struct Edits {
    seen: HashSet<[Hash; 2]>,
}

impl Edits {
    pub fn between(&mut self, store: &Store, old: &Record, new: &Record) -> Result<Vec<Edit>> {
        let mut edits = Vec::from_iter(self.in_command(old, new));
        let Some((old, new)) = old.sources.as_ref().zip(new.sources.as_ref()) else {
            return Ok(edits);
        };
        // A result from a remote comes without its sources.
        let is_at_hand = |file: &Output| store.has_blob(file.blob());
        if !self.is_news([old.hash, new.hash]) || !is_at_hand(old) || !is_at_hand(new) {
            return Ok(edits);
        }
        let before = read_listing(store, old)?;
        let before: HashMap<_, _> = before.iter().map(|file| (&file.name, file)).collect();
        for new in read_listing(store, new)? {
            let Some(&old) = before.get(&new.name) else {
                continue;
            };
            let can_be_read = |file: &Output| file.size <= MAX_TEXT_BYTES && is_at_hand(file);
            if self.is_news([old.hash, new.hash]) && can_be_read(old) && can_be_read(&new) {
                let old = String::from_utf8(store.read_blob(old.blob())?);
                let text = String::from_utf8(store.read_blob(new.blob())?);
                edits.extend(
                    old.ok()
                        .zip(text.ok())
                        .map(|(old, text)| edit(&new.name, &old, &text)),
                );
            }
        }
        Ok(edits)
    }

    /// A command of one line is shown whole among the changed ingredients.
    fn in_command(&mut self, old: &Record, new: &Record) -> Option<Edit> {
        let script = |record: &Record| {
            serde_json::from_str::<String>(record.ingredients.0.get("with.cmd")?).ok()
        };
        let scripts = [script(old)?, script(new)?];
        let is_long = scripts
            .iter()
            .any(|script| script.trim_end().contains('\n'));
        let hashes = scripts.each_ref().map(|script| Hash::of(script.as_bytes()));
        (is_long && self.is_news(hashes)).then(|| edit("cmd", &scripts[0], &scripts[1]))
    }

    fn is_news(&mut self, [old, new]: [Hash; 2]) -> bool {
        old != new && self.seen.insert([old, new])
    }
}

fn edit(file: &str, old: &str, new: &str) -> Edit {
    let diff = TextDiff::configure()
        .timeout(TIME_LIMIT)
        .diff_lines(old, new);
    let hunks = diff.unified_diff().context_radius(2).to_string();
    Edit {
        file: file.to_owned(),
        lines: hunks.lines().map(str::to_owned).collect(),
    }
}
