//! From a command's trail to what its result rests on.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use super::places::Place;
use super::trail::{Touched, Trail};
use crate::disk::Stamp;
use crate::results::{bare_name, find_program, is_passing, listed_name, search_path};
use crate::store::{Reads, State, Unseen};

impl Trail {
    /// `working` is the folder whose subfolder `work` holds the command's `files`. Each file is given by
    /// the stamp that it had, as a command that was interrupted must not wait for their hashes.
    pub fn reads(&self, working: &Path) -> Reads {
        let mut reads = Reads {
            unseen: self.unseen,
            ..Reads::default()
        };
        let written = self.written_by_folder();
        for (path, touched) in &self.touched {
            if self.places.of(path) == Place::Ours {
                let inside = path.strip_prefix(working).ok();
                let inside = inside.filter(|it| it.starts_with("work") && !is_passing(it));
                reads
                    .working
                    .extend(inside.map(|it| (text(it), touched.look)));
                continue;
            }
            if is_passing(path) {
                continue;
            }
            let now = path.symlink_metadata().ok();
            if touched.is_its_own(now.as_ref()) {
                // It may be a request to a program that we do not see. Semaphores are files too.
                if !path.starts_with("/dev/shm") {
                    reads.unseen.get_or_insert(Unseen::Writes);
                }
                continue;
            }
            let state = touched.state(path, now.as_ref(), &written);
            if !touched.is_read || (state == State::Folder && self.places.leads_to_ours(path)) {
                continue;
            }
            let in_project = self.places.project.name_of(path);
            // Where a link leads may be private, and may differ between copies of the project.
            let is_shared = !matches!(&touched.target, Some(target) if target.is_absolute());
            if let Some(name) = in_project.filter(|_| is_shared) {
                reads.project.insert(text(&name), state.clone().disguised());
            }
            reads.local.insert(text(path), state);
        }
        self.add_programs(&mut reads);
        reads
    }

    /// A name that was looked for in each folder of `PATH`, up to the first that has it.
    fn add_programs(&self, reads: &mut Reads) {
        for (name, searched) in &self.searches {
            let found = find_program(name.as_ref());
            let folders = search_path();
            let count = found.as_ref().map_or(folders.len(), |(place, _)| place + 1);
            let was_searched = |folder: &PathBuf| searched.contains(folder) || !folder.exists();
            if folders[..count].iter().all(was_searched) {
                // The search stands for these, so a folder that has left `PATH` no longer matters.
                for folder in folders {
                    let path = text(&folder.join(name));
                    if reads.local.get(&path) == Some(&State::Absent) {
                        reads.local.remove(&path);
                    }
                }
                reads
                    .local
                    .insert(text(name.as_ref()), State::of_program(found));
            }
        }
    }

    /// The project's files that it has written by their real paths.
    pub fn written_in_project(&self) -> Vec<String> {
        let written = self.touched.iter().filter(|(_, it)| it.is_written);
        let files = written.filter(|(path, _)| path.is_file() && !is_passing(path));
        let names = files.filter_map(|(path, _)| self.places.project.name_of(path));
        let mut names = Vec::from_iter(names.map(|name| text(&name)));
        names.sort();
        names
    }

    fn written_by_folder(&self) -> HashMap<&Path, Vec<&Path>> {
        let mut written = HashMap::<_, Vec<_>>::new();
        for (path, _) in self.touched.iter().filter(|(_, it)| it.is_written) {
            written
                .entry(path.parent().unwrap_or(path))
                .or_default()
                .push(&**path);
        }
        written
    }
}

impl Touched {
    /// Whether the command has written it. `mkdir -p` and a database's reader only seem to write, and leave
    /// all as it was. So does a write to a pipe, or to a file that is then removed, but those are real.
    fn is_its_own(&self, now: Option<&Metadata>) -> bool {
        let kind = self.first.as_ref().map(Metadata::file_type);
        let is_stored = kind.is_some_and(|it| it.is_file() || it.is_dir() || it.is_symlink());
        self.is_written && !(is_stored && is_unchanged(self.first.as_ref(), now))
    }

    fn state(
        &self,
        path: &Path,
        now: Option<&Metadata>,
        written: &HashMap<&Path, Vec<&Path>>,
    ) -> State {
        match (&self.first, &self.target) {
            (None, _) => State::Absent,
            (Some(first), _) if first.is_dir() => listing(path, self, written),
            (first, _) if !is_unchanged(first.as_ref(), now) => State::Changing,
            (Some(first), _) if first.is_file() => {
                State::Stamped(Stamp::of(first).digest_of_content())
            }
            (_, Some(target)) => State::Link(text(target)),
            _ => State::Special,
        }
    }
}

/// A folder as the command found it, and as the command's own writes have left it.
fn listing(folder: &Path, touched: &Touched, written: &HashMap<&Path, Vec<&Path>>) -> State {
    let Some(mut names) = touched.names.clone() else {
        return State::Folder;
    };
    let own = written.get(folder).into_iter().flatten();
    let own = HashSet::<_>::from_iter(own.filter_map(|path| path.file_name()));
    names.retain(|name| !own.contains(OsStr::new(bare_name(name))));
    for name in own {
        let now = folder.join(name).symlink_metadata();
        names.extend(now.ok().and_then(|it| listed_name(name, it.file_type())));
    }
    State::Listed(names)
}

fn is_unchanged(first: Option<&Metadata>, now: Option<&Metadata>) -> bool {
    match (first, now) {
        (Some(first), Some(now)) if first.is_file() || first.is_symlink() => {
            let [first, now] = [first, now].map(Stamp::of);
            now.is_same_file(&first) && !now.is_rewrite_of(&first)
        }
        _ => first.map(Metadata::file_type) == now.map(Metadata::file_type),
    }
}

/// A name that is not UTF-8 then matches no file, so its task is never taken as up to date.
fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
