//! What is at a path now, in the terms in which a command's reads are kept.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{DirEntry, FileType};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use rayon::prelude::*;

use crate::disk::{Stamp, is_executable};
use crate::load::is_clutter;
use crate::store::{Blob, FileIndex, Found, Reads, State, Store};

/// Outside the project, a larger file is known by its stamp, as a command may read little of it.
const MOST_HASHED_BYTES: u64 = 1 << 30;
/// A larger file of the project is data, and is not copied into the cache unless `files` names it.
const MOST_KEPT_BYTES: u64 = 16 << 20;
/// Fewer are hashed sooner than another thread wakes.
const FILES_FOR_A_THREAD: usize = 32;

/// What the system installs or makes up. Users install into `/usr/local`, so that is not among them.
const SYSTEM_FOLDERS: [&str; 22] = [
    "/bin",
    "/dev",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/proc",
    "/run",
    "/sbin",
    "/snap",
    "/sys",
    "/usr/bin",
    "/usr/include",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/sbin",
    "/usr/share",
    "/var/cache",
    "/var/lib",
    "/var/run",
];

pub struct Observer {
    store: Arc<Store>,
    pub index: FileIndex,
}

impl Observer {
    /// Stands for a project in the name of its index, which all of a cache's projects share.
    pub const INDEX: &str = "watched";

    pub fn new(store: Arc<Store>) -> Self {
        Self {
            index: FileIndex::new(store.clone(), Path::new(Self::INDEX)),
            store,
        }
    }

    /// Gives the files of `reads` their hashes in place of their stamps, and keeps those of the project at
    /// `root` as its other sources are kept.
    pub fn hash(&self, reads: &mut Reads, root: &Path) -> Result<()> {
        let is_as_stamped = |path: &Path, stamp| {
            path.metadata()
                .is_ok_and(|it| Stamp::of(&it).digest_of_content() == stamp)
        };
        let hash = |name: &String, state: &mut State, is_source: bool| {
            let State::Stamped(stamp) = *state else {
                return Ok(());
            };
            let path = root.join(name);
            let now = path
                .metadata()
                .ok()
                .filter(|it| Stamp::of(it).digest_of_content() == stamp);
            if let Some(known) = now.and_then(|it| self.index.recall(&path, &it))
                && !is_source
                && known.blob.size <= MOST_HASHED_BYTES
            {
                *state = known.into();
                return Ok(());
            }
            *state = self.state(&path, is_source)?;
            let is_to_keep =
                |blob: Blob| blob.size <= MOST_KEPT_BYTES && !self.store.has_blob(blob);
            if is_source && state.blob().is_some_and(is_to_keep) {
                self.store.put_copy(&path, name)?;
            }
            if !is_as_stamped(&path, stamp) {
                *state = State::Changing;
            }
            Ok(())
        };
        let sources = reads.project.iter_mut().map(|entry| (entry, true));
        let mut files =
            Vec::from_iter(sources.chain(reads.local.iter_mut().map(|entry| (entry, false))));
        let each = files.par_iter_mut().with_min_len(FILES_FOR_A_THREAD);
        each.try_for_each(|((name, state), is_source)| hash(name, state, *is_source))
    }

    /// It follows no link at the end of `path`, and lists no folder.
    pub fn state(&self, path: &Path, must_hash: bool) -> Result<State> {
        let Ok(found) = path.symlink_metadata() else {
            return Ok(State::Absent);
        };
        Ok(if found.is_dir() {
            State::Folder
        } else if found.is_symlink() {
            let target = path.read_link().unwrap_or_default();
            State::Link(target.to_string_lossy().into_owned())
        } else if found.len() > MOST_HASHED_BYTES && !must_hash {
            State::Stamped(Stamp::of(&found).digest())
        } else {
            match self.index.look_at(path) {
                Ok(file) => file.into(),
                Err(_) => self.store.monitor.proceed().map(|()| State::Special)?,
            }
        })
    }
}

impl From<Found> for State {
    fn from(file: Found) -> Self {
        match file.executable {
            true => Self::Executable(file.blob),
            false => Self::File(file.blob),
        }
    }
}

impl State {
    pub fn of_program(found: Option<(usize, PathBuf)>) -> Self {
        found.map_or(Self::Absent, |(_, path)| {
            Self::Program(path.to_string_lossy().into_owned())
        })
    }
}

/// The folders of `PATH`. A relative one means a command's own folder, and is left out.
pub fn search_path() -> &'static [PathBuf] {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let path = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&path)
            .map(|folder| PathBuf::from_iter(&folder))
            .filter(|it| it.is_absolute())
            .collect()
    });
    &FOLDERS
}

/// The place in `PATH` of the first folder that has the program, and the program's path. A link at
/// its end is kept, since two virtual environments may link to one Python.
pub fn find_program(name: &Path) -> Option<(usize, PathBuf)> {
    let has_it = |folder: &PathBuf| {
        let found = folder.join(name).metadata();
        found.is_ok_and(|it| it.is_file() && is_executable(&it))
    };
    let place = search_path().iter().position(has_it)?;
    Some((place, search_path()[place].canonicalize().ok()?.join(name)))
}

pub fn is_the_systems(path: &Path) -> bool {
    let is_in = |folder: &&str| is_under(path, folder.as_ref());
    SYSTEM_FOLDERS.iter().any(is_in) && !["/dev/shm", "/run/media", "/run/user"].iter().any(is_in)
}

/// Like `Path::starts_with` for real paths, and quick enough for each of a command's calls.
pub fn is_under(path: &Path, folder: &Path) -> bool {
    let rest = path
        .as_os_str()
        .as_bytes()
        .strip_prefix(folder.as_os_str().as_bytes());
    rest.is_some_and(|rest| rest.first().is_none_or(|&byte| byte == b'/'))
}

/// Whether it is in a folder where Python or Java keeps what it can make again.
pub fn is_passing(path: &Path) -> bool {
    let mut names = path.iter().map(|name| name.to_string_lossy());
    names.any(|name| name == "__pycache__" || name.starts_with("hsperfdata_"))
}

/// What a folder holds, but for what tools leave there.
pub fn names_in(folder: &Path) -> BTreeSet<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let name = |entry: DirEntry| listed_name(&entry.file_name(), entry.file_type().ok()?);
    entries.filter_map(name).collect()
}

/// A listing tells each entry's kind too, so a `/` follows the name of any but a plain file.
pub fn listed_name(name: &OsStr, kind: FileType) -> Option<String> {
    let name = name.to_string_lossy();
    let mark = match (kind.is_file(), kind.is_dir()) {
        (true, _) => "",
        (_, true) => "/",
        _ => "/link",
    };
    (!is_clutter(&name) && !is_passing(Path::new(&*name))).then(|| format!("{name}{mark}"))
}

/// The name in one of [`names_in`].
pub fn bare_name(listed: &str) -> &str {
    listed.split('/').next().unwrap_or(listed)
}
