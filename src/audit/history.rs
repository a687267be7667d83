//! A project's past runs. Nothing here reads its pipeline, which may have changed or broken since.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::edits::causes;
use crate::clock::utc;
use crate::hash::Hash;
use crate::overrides::Overrides;
use crate::store::{Git, Journal, Keys, Store, Variant};

pub struct History {
    pub store: Arc<Store>,
    variant: Variant,
}

#[derive(Serialize)]
pub struct RunSummary {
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

    /// The run that is `age` changes older than the latest.
    pub fn at_age(&self, age: usize) -> Result<Option<Journal>> {
        self.store.journal(&self.variant, age)
    }

    /// The latest run with the profile `word`, or up to the end of the day `word`.
    pub fn by_profile_or_day(&self, word: &str) -> Result<Option<Journal>> {
        let profile = Variant {
            project: self.variant.project.clone(),
            overrides: Overrides {
                profile: Some(word.to_owned()),
                set: Vec::new(),
            },
        };
        let with_profile = self.store.journal(&profile, 0)?;
        let day = word.parse::<chrono::NaiveDate>().map(|day| day.to_string());
        match day {
            Ok(day) if with_profile.is_none() => {
                self.latest_where(|journal| utc(journal.time)[..day.len()] <= *day)
            }
            _ => Ok(with_profile),
        }
    }

    pub fn latest_where(&self, is_meant: impl Fn(&Journal) -> bool) -> Result<Option<Journal>> {
        let mut journals = self.journals();
        let found = journals.find(|journal| journal.as_ref().map_or(true, &is_meant));
        found.transpose()
    }

    /// This variant's intact journals, latest first.
    pub fn journals(&self) -> impl Iterator<Item = Result<Journal>> {
        intact(self.store.history(&self.variant))
    }

    /// Those, and then the ones of the project's other profiles and params.
    pub fn all_journals(&self) -> impl Iterator<Item = Result<Journal>> {
        let is_sibling = |journal: &Journal| {
            journal.variant != self.variant && journal.variant.project == self.variant.project
        };
        let histories = self.store.histories().into_iter();
        let others = histories.flat_map(move |paths| {
            intact(paths).take_while(move |journal| journal.as_ref().map_or(true, is_sibling))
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
    pub fn runs(&self) -> impl Iterator<Item = Result<RunSummary>> {
        let paths = self.store.history(&self.variant);
        (0..paths.len()).filter_map(move |age| {
            let read = |age: usize| paths.get(age).map_or(Ok(None), |path| Journal::read(path));
            let summarise = |journal: Journal| {
                let before = read(age + 1)?.map(|before| before.keys).unwrap_or_default();
                Ok(RunSummary {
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
        let changes = causes(&self.store, &old, &new)?;
        if changes.is_empty() {
            return Ok(vec!["only files that it never read".to_owned()]);
        }
        let own = changes.into_iter().filter(|change| !change.is_input());
        Ok(own.map(|change| change.field).collect())
    }
}

fn intact(paths: Vec<PathBuf>) -> impl Iterator<Item = Result<Journal>> {
    let paths = paths.into_iter();
    paths.filter_map(|path| Journal::read(&path).transpose())
}
