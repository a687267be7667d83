//! A project's past runs. Nothing here reads its pipeline, which may have changed or broken since.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::clock::utc;
use crate::hash::Hash;
use crate::overrides::Overrides;
use crate::problem::Problem;
use crate::store::{Git, Journal, Keys, Store, Variant};

/// A shorter number is an age, and not the start of a commit.
const COMMIT_DIGITS: usize = 7;

pub struct History {
    pub store: Arc<Store>,
    variant: Variant,
}

#[derive(Serialize)]
pub struct Run {
    /// As `--at` takes it.
    pub run: String,
    pub time: String,
    pub git: Option<Git>,
    pub changed: Vec<StageChange>,
}

/// How one stage differs from the run before.
#[derive(Serialize)]
pub struct StageChange {
    pub stage: String,
    pub added: usize,
    pub changed: usize,
    pub removed: usize,
    /// The ingredients, other than inputs, in which its first changed task differs.
    pub causes: Vec<String>,
    /// Whether that task's result was accepted, and not computed.
    pub accepted: bool,
}

impl History {
    pub fn new(store: Arc<Store>, root_file: &Path, overrides: &Overrides) -> Result<Self> {
        // The file itself may be gone.
        let project = fs_err::canonicalize(root_file).or_else(|_| {
            let folder = fs_err::canonicalize(Path::new(".").join(root_file.with_file_name("")))?;
            std::io::Result::Ok(folder.join(root_file.file_name().unwrap_or_default()))
        })?;
        Ok(Self {
            variant: store.variant(&project, overrides),
            store,
        })
    }

    pub fn latest(&self) -> Result<Option<Journal>> {
        self.store.journal(&self.variant, 0)
    }

    /// The run that `name` means: an age, a profile, a commit or a day, with or without an `@`.
    pub fn find(&self, name: &str) -> Result<Journal> {
        let bare = name.strip_prefix('@').unwrap_or(name);
        let found = match bare.parse() {
            Ok(age) if bare.len() < COMMIT_DIGITS => self.store.journal(&self.variant, age)?,
            _ => self.find_by_word(bare)?,
        };
        found.with_context(|| {
            format!(
                "the cache has no run {name} of this project; `respline history` lists its runs"
            )
        })
    }

    fn find_by_word(&self, word: &str) -> Result<Option<Journal>> {
        let profile = Variant {
            project: self.variant.project.clone(),
            overrides: Overrides {
                profile: Some(word.to_owned()),
                set: Vec::new(),
            },
        };
        if let Some(journal) = self.store.journal(&profile, 0)? {
            return Ok(Some(journal));
        }
        if word.is_empty() {
            return Err(Problem::new("expected a run, such as `@1`").into());
        }
        let day = word
            .parse::<chrono::NaiveDate>()
            .ok()
            .map(|day| day.to_string());
        let is_meant = |journal: &Journal| match (&day, &journal.git) {
            (Some(day), _) => utc(journal.time)[..day.len()] <= **day,
            (None, Some(git)) => word.len() >= COMMIT_DIGITS && git.commit.starts_with(word),
            (None, None) => false,
        };
        self.journals()
            .find(|journal| journal.as_ref().map_or(true, is_meant))
            .transpose()
    }

    /// This variant's intact journals, latest first.
    pub fn journals(&self) -> impl Iterator<Item = Result<Journal>> {
        let paths = self.store.history(&self.variant).into_iter();
        paths.filter_map(|path| Journal::read(&path).transpose())
    }

    /// Those, and then the ones of the project's other profiles and params.
    pub fn all_journals(&self) -> impl Iterator<Item = Result<Journal>> {
        let is_sibling = |journal: &Journal| {
            journal.variant != self.variant && journal.variant.project == self.variant.project
        };
        let histories = self.store.histories().into_iter();
        let others = histories.flat_map(move |paths| {
            let journals = paths
                .into_iter()
                .filter_map(|path| Journal::read(&path).transpose());
            journals.take_while(move |journal| journal.as_ref().map_or(true, is_sibling))
        });
        self.journals().chain(others)
    }

    /// As in "the run of 2026-01-31T12:00:00Z (@2)".
    pub fn describe(&self, journal: &Journal) -> String {
        let ages = self.store.history(&self.variant);
        let age = ages.iter().position(|path| *path == journal.path);
        let age = age.map(|age| format!(" (@{age})")).unwrap_or_default();
        format!("the run of {}{age}", utc(journal.time))
    }

    /// Latest first. Each is read only when it is asked for.
    pub fn runs(&self) -> impl Iterator<Item = Result<Run>> {
        let paths = self.store.history(&self.variant);
        (0..paths.len()).filter_map(move |age| {
            let read = |age: usize| paths.get(age).map_or(Ok(None), |path| Journal::read(path));
            let summarise = |journal: Journal| {
                let before = read(age + 1)?.map(|before| before.keys).unwrap_or_default();
                Ok(Run {
                    run: format!("@{age}"),
                    time: utc(journal.time),
                    changed: self.changes(&before, &journal.keys)?,
                    git: journal.git,
                })
            };
            Some(read(age).transpose()?.and_then(summarise))
        })
    }

    /// The stages with causes of their own come first.
    fn changes(&self, old: &Keys, new: &Keys) -> Result<Vec<StageChange>> {
        let gone = old.0.keys().filter(|stage| !new.0.contains_key(*stage));
        let none = Default::default();
        let mut changes = Vec::new();
        for stage in new.0.keys().chain(gone) {
            let [old, new] = [old, new].map(|keys| keys.0.get(stage).unwrap_or(&none));
            if old == new {
                continue;
            }
            let pairs = new
                .iter()
                .filter_map(|(place, &key)| Some([*old.get(place)?, key]));
            let (changed, same): (Vec<_>, Vec<_>) = pairs.partition(|[old, new]| old != new);
            let shared = changed.len() + same.len();
            let causes = changed.first().map(|&keys| self.causes(keys)).transpose()?;
            let first = changed
                .first()
                .map(|&[_, new]| self.store.result(new))
                .transpose()?;
            changes.push(StageChange {
                accepted: first
                    .flatten()
                    .is_some_and(|record| record.accepted.is_some()),
                stage: stage.clone(),
                added: new.len() - shared,
                changed: changed.len(),
                removed: old.len() - shared,
                causes: causes.unwrap_or_default(),
            });
        }
        changes.sort_by_key(|change| change.causes.is_empty());
        Ok(changes)
    }

    fn causes(&self, [old, new]: [Hash; 2]) -> Result<Vec<String>> {
        let Some((old, new)) = self.store.result(old)?.zip(self.store.result(new)?) else {
            return Ok(Vec::new());
        };
        let changes = old.ingredients.changes_to(&new.ingredients);
        let own = changes.into_iter().filter(|change| !change.is_input());
        Ok(own.map(|change| change.field).collect())
    }
}
