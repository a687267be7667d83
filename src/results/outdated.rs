//! Whether what a command read beyond its `files` is still as it was.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::observer::{bare_name, find_program, is_the_systems, names_in};
use super::{Results, SourceFile};
use crate::key::Change;
use crate::store::{Blob, HOST, Reads, State, States, Unseen, Watched};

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
pub(super) struct Checked(Mutex<HashMap<(Blob, Scope), Arc<OnceLock<Vec<Change>>>>>);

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
        for (name, state) in reads.project.iter_mut().chain(&mut reads.local) {
            let is_program = matches!(state, State::Program(_));
            *state = self.state_now(name, state, is_program)?;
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
            let is_program =
                matches!(scope, Scope::ThisHost | Scope::OtherHost) && !name.contains('/');
            let new = self.state_now(name, old, is_program)?;
            let path = self.real_root().join(name);
            if let (State::Listed(old), State::Listed(new)) = (old, &new) {
                for entry in old.symmetric_difference(new) {
                    changes.extend(self.change_in_folder(
                        &path.join(bare_name(entry)),
                        new.contains(entry),
                        scope,
                    )?);
                }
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

    /// In the terms of `old`. `name` is absolute, or starts from the project's root.
    fn state_now(&self, name: &str, old: &State, is_program: bool) -> Result<State> {
        if is_program {
            return Ok(State::of_program(find_program(name.as_ref())));
        }
        let path = self.real_root().join(name);
        let must_hash = old.blob().is_some();
        Ok(match (old, self.observer.state(&path, must_hash)?) {
            (State::Listed(_), State::Folder) => State::Listed(names_in(&path)),
            (_, state) => state,
        })
    }

    fn change_in_folder(&self, entry: &Path, is_new: bool, scope: Scope) -> Result<Option<Change>> {
        let [old, new] =
            [!is_new, is_new].map(|is_there| is_there.then(|| "in a listed folder".to_owned()));
        let is_excused = match (scope, is_new) {
            _ if self.published.is_resplines(entry) => true,
            (Scope::OthersProject, true) => !self.is_common_to_copies(entry),
            (Scope::OthersProject, false) => self.is_data(entry)?,
            _ => false,
        };
        let field = self.field_of(entry);
        Ok((!is_excused).then_some(Change { field, old, new }))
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
        let name = self.name_of(path).to_string_lossy().into_owned();
        let found =
            self.which_are_data(&[SourceFile::unlisted(name, crate::hash::Hash::of(&[]))])?;
        Ok(found == [Some(true)] || !self.is_common_to_copies(path))
    }

    fn is_common_to_copies(&self, path: &Path) -> bool {
        super::in_project(self.real_root(), path).is_some()
    }

    fn field_of(&self, path: &Path) -> String {
        format!("file {}", self.name_of(path).display())
    }

    fn name_of(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.real_root())
            .unwrap_or(path)
            .to_owned()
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
