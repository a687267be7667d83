//! The paths that a command has touched, each as it was at first. It follows links as the kernel does.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::places::{Place, Places};
use crate::results::{names_in, search_path};
use crate::store::{Look, Unseen};

/// Linux's own limits, for the links in a path and for the `#!` line of a script.
const MOST_LINKS: usize = 40;
const FIRST_LINE_BYTES: u64 = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// It reads the file, or asks about it. Python asks only for a module's size and time, and then
    /// reads its bytecode, so the two count alike.
    Look,
    Run,
    List,
    Connect,
    /// It opens the file to read and to write.
    Update,
    Write,
    /// It makes or removes the name itself, and follows no link there.
    Change,
    /// The same, where what a folder holds matters too.
    Move,
}

pub struct Trail {
    pub places: Arc<Places>,
    /// By their real paths.
    pub touched: HashMap<PathBuf, Touched>,
    /// For a name, the folders of `PATH` in which it was looked for.
    pub searches: HashMap<OsString, HashSet<PathBuf>>,
    pub unseen: Option<Unseen>,
    /// Why watching has changed what the command does, if it has.
    pub spoilt: Option<Unseen>,
    /// Whether it has made or removed a name, and so perhaps made a link.
    pub has_changed_names: bool,
    /// Real paths of folders, which need no second look.
    folders: HashSet<PathBuf>,
    /// Real paths that it has looked at since it last changed a name.
    repeats: HashSet<OsString>,
}

#[derive(Default)]
pub struct Touched {
    /// `None` if nothing was there.
    pub first: Option<Metadata>,
    pub target: Option<PathBuf>,
    /// What a folder held when it was first listed.
    pub names: Option<BTreeSet<String>>,
    pub look: Look,
    pub is_read: bool,
    pub is_written: bool,
    is_run: bool,
}

impl Trail {
    pub fn new(places: Arc<Places>) -> Self {
        Self {
            places,
            touched: HashMap::new(),
            searches: HashMap::new(),
            unseen: None,
            spoilt: None,
            has_changed_names: false,
            folders: HashSet::new(),
            repeats: HashSet::new(),
        }
    }

    pub fn lose_sight(&mut self, why: Unseen) {
        self.unseen.get_or_insert(why);
    }

    /// `path` is absolute, as `thread` would give it.
    pub fn note(&mut self, thread: u32, path: &Path, access: Access) {
        if let Some((folder, name)) = path.parent().zip(path.file_name())
            && search_path()
                .iter()
                .any(|it| it.as_os_str() == folder.as_os_str())
        {
            let folders = self.searches.entry(name.to_owned()).or_default();
            folders.insert(folder.to_owned());
        }
        let needs_a_look = matches!(access, Access::Run | Access::Connect);
        if !needs_a_look && self.places.is_plainly_the_systems(path) {
            return;
        }
        let keeps_last_link = matches!(access, Access::Change | Access::Move);
        // Most of Python's looks are such, and tell nothing new.
        if access == Access::Look && (self.repeats.contains(path.as_os_str()) || is_bytecode(path))
        {
            return;
        }
        if keeps_last_link {
            self.has_changed_names = true;
            self.repeats = HashSet::new();
        }
        let (real, found) = self.resolve(thread, path, keeps_last_link);
        if access == Access::Move && found.as_ref().is_some_and(Metadata::is_dir) {
            self.folders.clear();
        }
        let place = self.places.of(&real);
        match access {
            Access::Connect if place != Place::Ours && found.is_some() => {
                self.lose_sight(Unseen::Server)
            }
            Access::Run => self.run(thread, &real, found),
            _ if place == Place::System => {}
            _ => self.touch(&real, found, access),
        }
        // What is absent, a link, or about to be changed may be something else at the next look.
        let is_settled = |it: &Touched| it.first.is_some() && it.is_read && !it.is_written;
        if real == path && self.touched.get(&real).is_some_and(is_settled) {
            self.repeats.insert(path.into());
        }
    }

    fn touch(&mut self, real: &Path, found: Option<Metadata>, access: Access) {
        let is_ours = self.places.of(real) == Place::Ours;
        let touched = self.entry(real, found);
        touched.is_read |= !matches!(access, Access::Write | Access::Change | Access::Move);
        match access {
            Access::Look | Access::Run | Access::Connect => {}
            Access::List => {
                touched.look = touched.look.max(Look::Listed);
                if !is_ours {
                    touched.names.get_or_insert_with(|| names_in(real));
                }
            }
            Access::Move => (touched.look, touched.is_written) = (Look::Whole, true),
            Access::Update | Access::Write | Access::Change => touched.is_written = true,
        }
    }

    fn entry(&mut self, real: &Path, found: Option<Metadata>) -> &mut Touched {
        self.touched.entry(real.to_owned()).or_insert_with(|| {
            let link = found.as_ref().filter(|it| it.is_symlink());
            Touched {
                target: link.and_then(|_| real.read_link().ok()),
                first: found,
                ..Touched::default()
            }
        })
    }

    /// The kernel opens a script's interpreter with no call that we could see.
    fn run(&mut self, thread: u32, real: &Path, found: Option<Metadata>) {
        let is_file = found.as_ref().is_some_and(Metadata::is_file);
        if found.as_ref().is_some_and(|file| is_privileged(real, file)) {
            self.spoilt = Some(Unseen::Privileged);
        }
        // `execvp` tries each folder of `PATH`, and that search is noted by its name.
        if !is_file && self.places.of(real) == Place::System {
            return;
        }
        let touched = self.entry(real, found);
        touched.is_read = true;
        let is_known = std::mem::replace(&mut touched.is_run, true) && !touched.is_written;
        if is_file
            && !is_known
            && let Some(interpreter) = interpreter_of(real)
        {
            let start = PathBuf::from(format!("/proc/{thread}/cwd"));
            let interpreter = self.resolve(thread, &start.join(interpreter), false);
            if !self.touched.get(&interpreter.0).is_some_and(|it| it.is_run) {
                self.run(thread, &interpreter.0, interpreter.1);
            }
        }
    }

    /// The path without links, as far as it exists, and what is there. Each link on the way counts as read.
    fn resolve(
        &mut self,
        thread: u32,
        path: &Path,
        keeps_last_link: bool,
    ) -> (PathBuf, Option<Metadata>) {
        let known = path.parent().filter(|it| self.folders.contains(*it));
        let mut real = known.map_or(PathBuf::new(), Path::to_owned);
        let mut rest = backwards(path.strip_prefix(&real).unwrap_or(path));
        let mut links = 0;
        while let Some(part) = rest.pop() {
            if part == ".." {
                self.pass_through(&real);
                real.pop();
                continue;
            }
            real.push(part);
            if real.as_os_str() == "/proc/self" || real.as_os_str() == "/proc/thread-self" {
                real.set_file_name(thread.to_string());
            }
            if !rest.is_empty() && self.folders.contains(&real) {
                continue;
            }
            let found = real.symlink_metadata().ok();
            let follows = !(rest.is_empty() && keeps_last_link) && links < MOST_LINKS;
            let link = found.as_ref().filter(|it| it.is_symlink() && follows);
            if let Some(target) = link.and_then(|_| real.read_link().ok()) {
                links += 1;
                if self.places.of(&real) != Place::System {
                    self.touch(&real, found, Access::Look);
                }
                real.pop();
                rest.extend(backwards(&target));
            } else if rest.is_empty() {
                return (real, found);
            } else if found.is_some_and(|it| it.is_dir()) {
                self.folders.insert(real.clone());
            } else {
                real.extend(rest.iter().rev());
                return (real, None);
            }
        }
        let found = real.symlink_metadata().ok();
        (real, found)
    }

    /// `a/../b` needs the folder `a`.
    fn pass_through(&mut self, folder: &Path) {
        if self.places.of(folder) != Place::System {
            self.touch(folder, folder.symlink_metadata().ok(), Access::Look);
        }
    }
}

fn is_bytecode(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "pyc")
        && path.with_file_name("").ends_with("__pycache__")
}

/// The parts of `path`, last first.
fn backwards(path: &Path) -> Vec<OsString> {
    let parts = path
        .components()
        .rev()
        .filter(|it| *it != Component::CurDir);
    parts.map(|part| part.as_os_str().to_owned()).collect()
}

fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    let file = File::open(program).ok()?;
    file.take(FIRST_LINE_BYTES).read_to_end(&mut start).ok()?;
    let mut words = start.strip_prefix(b"#!")?.split(u8::is_ascii_whitespace);
    let word = words.find(|word| !word.is_empty())?;
    Some(std::ffi::OsStr::from_bytes(word).into())
}

/// Whether running it gives rights that the filter would withhold, as for `sudo`.
fn is_privileged(program: &Path, file: &Metadata) -> bool {
    const SET_USER: u32 = 0o4000;
    const SET_GROUP: u32 = 0o2000;
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    let has_capabilities =
        || rustix::fs::getxattr(program, "security.capability", &mut [0_u8; 0][..]).is_ok();
    file.is_file()
        && ((file.mode() & SET_USER != 0 && file.uid() != user.as_raw())
            || (file.mode() & SET_GROUP != 0 && file.gid() != group.as_raw())
            || (!user.is_root() && has_capabilities()))
}
