//! Whether what a command read beyond its `files` is still as it was.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::observer::{bare_name, find_program, is_the_systems, names_in};
use super::{Checkout, Results};
use crate::disk::path_from;
use crate::key::Change;
use crate::load::kinds::path_in;
use crate::store::{Blob, HOST, Reads, State, States, Unseen, Watched, disguise_name};

/// How a list of reads is held against this machine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Project,
    /// The project's files in a result from elsewhere, whose author may have had data that we lack.
    OthersProject,
    ThisHost,
    /// A cluster's node, or another machine on this cache. Its system and its disks may differ.
    OtherHost,
}

/// Each list is checked once, however many tasks share it.
#[derive(Default)]
pub(super) struct Checked(Mutex<HashMap<(Blob, Scope), Changes>>);
type Changes = Arc<OnceLock<Vec<Change>>>;

impl Results<'_> {
    /// What has changed of all that a task on `host` read by a real path.
    pub fn outdated(&self, watched: &Watched, host: &str) -> Result<Vec<Change>> {
        let project = match watched.is_from_here() {
            true => Scope::Project,
            false => Scope::OthersProject,
        };
        let local = if host == *HOST {
            Scope::ThisHost
        } else {
            Scope::OtherHost
        };
        let lists = watched.project.iter().map(|list| (list.blob(), project));
        let mut changes = Vec::<Change>::new();
        for list in lists.chain(watched.local.iter().map(|&list| (list, local))) {
            let known = || self.checked.0.lock().expect("inserting cannot panic");
            let checked = known().entry(list).or_default().clone();
            // An error is an interrupt, or a remote that cannot be reached.
            let mut failure = Ok(());
            let found = checked.get_or_init(|| {
                self.check_list(list).unwrap_or_else(|error| {
                    failure = Err(error);
                    vec![lost_list()]
                })
            });
            failure?;
            changes.extend(found.iter().cloned());
        }
        // A file of the project is in two lists.
        let mut fields = BTreeSet::new();
        changes.retain(|change| fields.insert(change.field.clone()));
        Ok(changes)
    }

    /// `watched` with all its files as they are now, for a result that a person accepts. The edited
    /// code may read other files, so all `files` count from here on.
    pub fn brought_up_to_date(&self, watched: &Watched) -> Result<Reads> {
        let mut reads = self.store.reads_of(watched)?;
        for (name, state) in &mut reads.project {
            *state = self.state_now(name, state, false)?.disguised();
        }
        for (name, state) in &mut reads.local {
            *state = self.state_now(name, state, !name.contains('/'))?;
        }
        reads.unseen = Some(Unseen::Accepted);
        reads.working.clear();
        Ok(reads)
    }

    fn check_list(&self, (list, scope): (Blob, Scope)) -> Result<Vec<Change>> {
        let Some(states) = self.store.read_list::<States>(list)? else {
            return Ok(vec![lost_list()]);
        };
        let mut changes = Vec::new();
        for (name, old) in &states {
            let is_local = matches!(scope, Scope::ThisHost | Scope::OtherHost);
            let is_program = is_local && !name.contains('/');
            let new = self.state_now(name, old, is_program)?;
            let path = self.path_of(name);
            if let (State::Listed(old), State::Listed(new)) = (old, &new) {
                let old = match is_local {
                    true => old.clone(),
                    false => self.names_behind(old, &path, new),
                };
                let entries = old.symmetric_difference(new);
                let entries = entries.map(|it| (path.join(bare_name(it)), new.contains(it)));
                changes
                    .extend(entries.filter_map(|(entry, is_new)| {
                        self.change_in_folder(&entry, is_new, scope)
                    }));
            } else if new != *old && !self.is_excused(&path, old, &new, scope)? {
                changes.push(Change {
                    field: match is_program {
                        true => format!("program {name}"),
                        false => self.field_of(&path),
                    },
                    old: Some(old.to_string()),
                    new: Some(new.to_string()),
                });
            }
        }
        Ok(changes)
    }

    /// In the terms of `old`.
    fn state_now(&self, name: &str, old: &State, is_program: bool) -> Result<State> {
        if is_program {
            return Ok(State::of_program(find_program(name.as_ref())));
        }
        let path = self.path_of(name);
        let must_hash = old.blob().is_some();
        Ok(match (old, self.observer.state(&path, must_hash)?) {
            (State::Listed(_), State::Folder) => State::Listed(names_in(&path)),
            (_, state) => state,
        })
    }

    /// The names in a folder's `disguised` listing that are there `now`, or that git has tracked. Any other
    /// was its author's data.
    fn names_behind(
        &self,
        disguised: &BTreeSet<String>,
        folder: &Path,
        now: &BTreeSet<String>,
    ) -> BTreeSet<String> {
        let is_listed = |name: &String| disguised.contains(&disguise_name(name));
        let mut names = BTreeSet::from_iter(now.iter().filter(|it| is_listed(it)).cloned());
        if names.len() < disguised.len() {
            let folder = path_from(self.real_root(), folder);
            let entry = |tracked: &PathBuf| {
                let mut parts = tracked.strip_prefix(&folder).ok()?.iter();
                let name = parts.next()?.to_string_lossy();
                Some(format!("{name}{}", parts.next().map_or("", |_| "/")))
            };
            names.extend(
                self.ever_tracked()
                    .0
                    .iter()
                    .filter_map(entry)
                    .filter(is_listed),
            );
        }
        names
    }

    fn change_in_folder(&self, entry: &Path, is_new: bool, scope: Scope) -> Option<Change> {
        let is_excused = self.published.is_resplines(entry)
            || (scope == Scope::OthersProject && self.checkout().name_of(entry).is_none());
        let side = |is_there: bool| is_there.then(|| "in a listed folder".to_owned());
        (!is_excused).then(|| Change {
            field: self.field_of(entry),
            old: side(!is_new),
            new: side(is_new),
        })
    }

    fn is_excused(&self, path: &Path, old: &State, new: &State, scope: Scope) -> Result<bool> {
        let is_systems_or_absent = |state: &State| match state {
            State::Program(program) => is_the_systems(program.as_ref()),
            state => *state == State::Absent,
        };
        Ok(match scope {
            _ if *old == State::Changing => false,
            Scope::Project | Scope::ThisHost => false,
            Scope::OthersProject => *new == State::Absent && self.is_data(path)?,
            Scope::OtherHost => {
                *new == State::Absent
                    || is_the_systems(path)
                    || (is_systems_or_absent(old) && is_systems_or_absent(new))
            }
        })
    }

    /// Whether git ignores a file of the project, or has never tracked it.
    fn is_data(&self, path: &Path) -> Result<bool> {
        let name = path_from(self.real_root(), path);
        Ok(self.which_are_data(&[name])? == [Some(true)])
    }

    fn field_of(&self, path: &Path) -> String {
        match path.starts_with(&self.checkout().top) {
            true => format!("file {}", path_from(self.real_root(), path).display()),
            false => format!("file {}", path.display()),
        }
    }

    /// `name` is absolute, or starts from the project's root.
    pub(super) fn path_of(&self, name: &str) -> PathBuf {
        match name.starts_with('/') {
            true => name.into(),
            false => path_in(self.real_root(), name),
        }
    }

    fn checkout(&self) -> &Checkout {
        self.checkout
            .get_or_init(|| Checkout::around(self.real_root()))
    }

    pub fn real_root(&self) -> &Path {
        &self.published.root
    }
}

fn lost_list() -> Change {
    Change {
        field: "the list of what it read".to_owned(),
        old: Some("in the cache".to_owned()),
        new: None,
    }
}
