//! The lines that changed in what two tasks read.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use similar::{DiffTag, TextDiff};

use super::finder::Finder;
use crate::hash::Hash;
use crate::key::{Change, Ingredients, abridged, is_of_files};
use crate::results::{Sources, edits_noticed, read_listing, sources_of};
use crate::store::{Blob, Output, Record, Store};

/// A larger file is data, and its hash has to do.
pub const MAX_TEXT_BYTES: u64 = 1 << 20;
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
    /// In the command, and in the files that these `changes` between the two are about.
    pub fn between(
        &mut self,
        finder: &Finder,
        [old, new]: [&Record; 2],
        changes: &[Change],
    ) -> Result<Vec<Edit>> {
        let store = &finder.project.store;
        let listings = old.sources.as_ref().zip(new.sources.as_ref());
        let named = Vec::from_iter(changes.iter().filter(|it| names_a_file(it)));
        let both = |new: &Output| {
            let fields = named.iter().map(|it| it.field.as_bytes());
            Hash::of_pieces(fields.chain([&new.hash.as_bytes()[..]]))
        };
        let mut files = Vec::new();
        if listings.is_some_and(|(old, new)| old != new && self.is_news([old.hash, both(new)])) {
            bring_edited(finder, [old, new])?;
            files = listed_sources(store, new)?;
            // One hash stands for files that are too many to name.
            if new.is_command() && !changes.iter().any(|it| it.field.ends_with(".files")) {
                files.retain(|file| named.iter().any(|it| is_about(it, &file.name)));
            }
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

/// How the ingredients of two tasks differ, but for `files` that neither looked at.
pub fn causes(store: &Store, old: &Record, new: &Record) -> Result<Vec<Change>> {
    let mut changes = old.ingredients.changes_to(&new.ingredients);
    let noticed = |record, other: &Record| {
        let files = other
            .sources
            .as_ref()
            .map(|it| store.read_list::<Vec<Output>>(it.blob()));
        match files.transpose()?.flatten() {
            Some(files) => edits_noticed(store, record, &files),
            None => Ok(None),
        }
    };
    if changes.iter().any(|it| is_of_files(&it.field))
        && let Some(mut names) = noticed(old, new)?
        && let Some(others) = noticed(new, old)?
    {
        names.extend(others);
        changes.retain(|change| match names_a_file(change) {
            true => names.iter().any(|name| is_about(change, name)),
            false => !is_of_files(&change.field) || !names.is_empty(),
        });
    }
    Ok(changes)
}

fn names_a_file(change: &Change) -> bool {
    is_of_files(&change.field) && change.field.contains(".files.")
}

/// Whether `change` is in the content of the command's file `name`.
pub fn is_about(change: &Change, name: &str) -> bool {
    let endings = [format!("files.{}", json!(name)), format!("files.{name}")];
    names_a_file(change) && endings.iter().any(|it| change.field.ends_with(it))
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
    Edit {
        file: file.to_owned(),
        lines: hunks(old, new),
    }
}

/// The lines of a unified diff.
pub fn hunks(old: &str, new: &str) -> Vec<String> {
    let diff = TextDiff::configure()
        .timeout(TIME_LIMIT)
        .diff_lines(old, new);
    let hunks = diff.unified_diff().context_radius(2).to_string();
    hunks.lines().map(str::to_owned).collect()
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
