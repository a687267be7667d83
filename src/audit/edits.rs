//! The lines that changed in what two tasks read.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use similar::{DiffTag, TextDiff};

use super::finder::Finder;
use crate::hash::Hash;
use crate::key::{Ingredients, abridged};
use crate::results::{Sources, read_listing, sources_of};
use crate::store::{Blob, Output, Record, Store};

/// A larger file is data, and its hash has to do.
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// Past this, the lines shown are still right, but may be more than need be.
const TIME_LIMIT: Duration = Duration::from_secs(1);
/// The ingredient that holds a command's text.
const COMMAND: &str = "with.cmd";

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
    /// Where the project has the small files that the cache may not have yet.
    in_project: HashMap<Hash, PathBuf>,
    /// By the hashes of an ingredient's two values.
    distances: HashMap<[Hash; 2], Option<usize>>,
}

impl Edits {
    pub fn between(&mut self, finder: &Finder, old: &Record, new: &Record) -> Result<Vec<Edit>> {
        let store = &finder.project.store;
        let listings = old.sources.as_ref().zip(new.sources.as_ref());
        let mut files = Vec::new();
        if listings.is_some_and(|(old, new)| self.is_news([old.hash, new.hash])) {
            bring_edited(finder, [old, new])?;
            files = listed_sources(store, new)?;
        }
        self.since(store, old, &new.ingredients, &files)
    }

    /// From `old` to a task with these `ingredients` and source `files`.
    pub fn since(
        &mut self,
        store: &Store,
        old: &Record,
        ingredients: &Ingredients,
        files: &[Output],
    ) -> Result<Vec<Edit>> {
        let mut edits = Vec::from_iter(self.in_command(&old.ingredients, ingredients));
        let is_news = |old: &Output| self.is_news([old.hash, Output::digest(files)]);
        if files.is_empty() || !old.sources.as_ref().is_some_and(is_news) {
            return Ok(edits);
        }
        let before = listed_sources(store, old)?;
        let before: HashMap<_, _> = before.iter().map(|it| (&it.name, it.hash)).collect();
        for new in files {
            if let Some(&old) = before.get(&new.name)
                && self.is_news([old, new.hash])
                && let Some(old) = self.text(store, old)?
                && let Some(text) = self.text(store, new.hash)?
            {
                edits.push(edit(&new.name, &old, &text));
            }
        }
        Ok(edits)
    }

    /// Lets it read these sources without the cache.
    pub fn know_of(&mut self, sources: &Sources) {
        for (file, path) in sources.files.iter().zip(&sources.paths) {
            if file.size <= MAX_TEXT_BYTES {
                let known = self.in_project.entry(file.hash);
                known.or_insert_with(|| path.clone());
            }
        }
    }

    /// How many words differ between two values of the ingredient `field`. `None` unless they are
    /// commands, or the hashes of text files that are at hand.
    pub fn distance(
        &mut self,
        store: &Store,
        field: &str,
        old: Option<&String>,
        new: Option<&String>,
    ) -> Result<Option<usize>> {
        let (Some(old), Some(new)) = (old, new) else {
            return Ok(None);
        };
        let pair = [old, new].map(|value| Hash::of(value.as_bytes()));
        if let Some(&known) = self.distances.get(&pair) {
            return Ok(known);
        }
        let text = |value: &str| match serde_json::from_str(value) {
            _ if field == COMMAND => Ok(serde_json::from_str(value).ok()),
            Ok(hash) => self.text(store, hash),
            Err(_) => Ok(None),
        };
        let texts = text(old)?.zip(text(new)?);
        let distance = texts.map(|(old, new)| changed_words(&old, &new));
        self.distances.insert(pair, distance);
        Ok(distance)
    }

    /// The file with this hash, if it is a small text and at hand.
    fn text(&self, store: &Store, hash: Hash) -> Result<Option<String>> {
        let bytes = match (self.in_project.get(&hash), store.size_of(hash)) {
            (Some(path), _) => fs_err::read(path)?,
            (None, Some(size @ ..=MAX_TEXT_BYTES)) => store.read_blob(Blob { hash, size })?,
            (None, _) => return Ok(None),
        };
        // The project's file may have been edited again.
        let is_meant = Hash::of(&bytes) == hash;
        Ok(String::from_utf8(bytes).ok().filter(|_| is_meant))
    }

    /// A short command of one line is shown whole among the changed ingredients.
    fn in_command(&mut self, old: &Ingredients, new: &Ingredients) -> Option<Edit> {
        let values = [old.0.get(COMMAND)?, new.0.get(COMMAND)?];
        let [old, new] = values.map(|value| serde_json::from_str::<String>(value).ok());
        let scripts = [old?, new?];
        let is_long = values.iter().any(|value| abridged(value) != **value)
            || scripts.iter().any(|it| it.trim_end().contains('\n'));
        let hashes = scripts.each_ref().map(|script| Hash::of(script.as_bytes()));
        (is_long && self.is_news(hashes)).then(|| edit("cmd", &scripts[0], &scripts[1]))
    }

    fn is_news(&mut self, [old, new]: [Hash; 2]) -> bool {
        old != new && self.seen.insert([old, new])
    }
}

/// Finds the small files that only one of two tasks read. The cache may have only their hashes.
pub fn bring_edited(finder: &Finder, records: [&Record; 2]) -> Result<()> {
    let listed = |record| sources_of(&finder.project.store, record).unwrap_or_default();
    let [old, new] = records.map(listed);
    for (own, other) in [(&old, &new), (&new, &old)] {
        let others = HashSet::<_>::from_iter(other.iter().map(|file| file.hash));
        for file in own.iter().filter(|file| !others.contains(&file.hash)) {
            if file.size.is_some_and(|size| size <= MAX_TEXT_BYTES) {
                finder.source(file)?;
            }
        }
    }
    Ok(())
}

/// A result from a remote may come without them.
fn listed_sources(store: &Store, record: &Record) -> Result<Vec<Output>> {
    match &record.sources {
        Some(listing) if store.has_blob(listing.blob()) => read_listing(store, listing),
        _ => Ok(Vec::new()),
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

/// Those removed, and those added.
fn changed_words(old: &str, new: &str) -> usize {
    let diff = TextDiff::configure()
        .timeout(TIME_LIMIT)
        .diff_words(old, new);
    let changes = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    changes
        .map(|op| op.old_range().len() + op.new_range().len())
        .sum()
}
