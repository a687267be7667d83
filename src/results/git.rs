//! Asks git about the project: where it stands, and what it has been.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::tree::Hashes;
use crate::store::Git;

/// How the mode of an ordinary file starts. Of a link, git tracks only where it leads.
const FILE_MODE: &[u8] = b"100";

/// Every path that it takes or gives starts at the project's root. A question that git cannot
/// answer has an empty answer, unless its method can fail.
#[derive(Clone)]
pub struct Repository {
    pub(super) root: PathBuf,
    /// By the files' ids in git.
    pub(super) hashes: Arc<Mutex<HashMap<String, Hashes>>>,
}

pub struct Commit {
    pub id: String,
    /// Seconds since 1970.
    pub time: u64,
}

/// A content that some commit has had.
pub struct Version {
    id: String,
    pub size: u64,
    /// One of the paths that it has had, from the top of the repository.
    pub path: PathBuf,
}

impl Repository {
    /// The one that holds the project with this root file.
    pub fn around(root_file: &Path) -> Option<Self> {
        let root = Path::new(".").join(root_file.with_file_name(""));
        let root = root.canonicalize().ok()?;
        // Looking is quicker than starting git to find none.
        let is_in_one = root.ancestors().any(|it| it.join(".git").exists());
        let hashes = Arc::default();
        is_in_one.then_some(Self { root, hashes })
    }

    /// `None` before the first commit. Each run may change the `published` folders and files, which
    /// says nothing of what it ran.
    pub fn state(&self, published: &[PathBuf]) -> Option<Git> {
        let left_out = published.iter();
        let left_out = left_out.map(|path| prefixed(":(exclude,literal)", path));
        let mut status = self.git("status --porcelain=v2 --branch --untracked-files=normal -- :/");
        let text = text_of(status.args(left_out))?;
        let commit = text
            .lines()
            .find_map(|line| line.strip_prefix("# branch.oid "))?;
        (commit != "(initial)").then(|| Git {
            commit: commit.to_owned(),
            dirty: text.lines().any(|line| !line.starts_with('#')),
        })
    }

    /// What git takes `name` for: a tag, a branch, `HEAD~2`, the start of a commit, and so on.
    pub fn commit(&self, name: &str) -> Option<Commit> {
        let object = text_of(self.git("rev-parse --verify --end-of-options").arg(name))?;
        let commit = format!("{}^{{commit}}", object.trim());
        let text = text_of(self.git("rev-list --timestamp --no-walk").arg(commit))?;
        let (time, id) = text.trim().split_once(' ')?;
        Some(Commit {
            id: id.to_owned(),
            time: time.parse().ok()?,
        })
    }

    /// Each tag's name, with the commit or the tree that it points to.
    pub fn tags(&self) -> Result<Vec<(String, String)>> {
        // The fields with a star are of what an annotated tag points to, and else empty.
        let format =
            "--format=%(refname:strip=2) %(objecttype) %(objectname) %(*objecttype) %(*objectname)";
        let lines = answer_of(self.git("for-each-ref").args([format, "refs/tags"]))?;
        let tag = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
            [name, .., kind, id] if kind != "blob" => Some((name.to_owned(), id.to_owned())),
            _ => None,
        };
        Ok(String::from_utf8_lossy(&lines)
            .lines()
            .filter_map(tag)
            .collect())
    }

    /// The commits that have added `text` to a file with this `name` or removed it, latest first.
    pub fn commits_changing(&self, text: &str, name: &Path) -> Vec<String> {
        let mut log = self.git("log --all -m --no-patch --no-show-signature --format=%H -S");
        let anywhere = prefixed(":(top,glob)**/", name);
        let text = text_of(log.args([text, "--"]).arg(anywhere));
        let mut commits = Vec::from_iter(text.unwrap_or_default().lines().map(str::to_owned));
        commits.dedup();
        commits
    }

    /// The files whose contents git tracks now.
    pub fn tracked(&self) -> HashSet<PathBuf> {
        let top = text_of(&mut self.git("rev-parse --show-cdup")).unwrap_or_default();
        let mut listing = self.git("ls-files --stage --recurse-submodules -z --");
        files_listed_by(listing.arg(format!("./{}", top.trim())))
    }

    /// Those of `paths` that git is told to ignore, whether or not they exist.
    pub fn ignored(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        let mut list = tempfile::tempfile()?;
        for path in paths {
            list.write_all(&[b"./", path.as_os_str().as_bytes(), b"\0"].concat())?;
        }
        list.rewind()?;
        let answer = output_of(self.git("check-ignore --stdin -z").stdin(list)).unwrap_or_default();
        let names = answer
            .split(|&byte| byte == 0)
            .filter_map(|it| it.strip_prefix(b"./"));
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// The files that a merge has left in conflict.
    pub fn unmerged(&self) -> HashSet<PathBuf> {
        files_listed_by(&mut self.git("ls-files --unmerged -z"))
    }

    /// The files that git tracks, or has tracked in a commit behind this one, and whether those are
    /// all. A shallow clone knows only some.
    pub fn ever_tracked(&self) -> (HashSet<PathBuf>, bool) {
        let top = text_of(&mut self.git("rev-parse --show-cdup")).unwrap_or_default();
        let top = self.root.join(top.trim());
        let mut log = self.git(
            "log -m --root --format= --no-show-signature --no-renames --no-relative \
             --diff-filter=A --name-only -z",
        );
        let names = output_of(&mut log);
        let shallow = text_of(&mut self.git("rev-parse --is-shallow-repository"));
        let are_all = names.is_some() && shallow.is_some_and(|it| it.trim() == "false");
        let names = names.unwrap_or_default();
        let paths = names.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let paths = paths.map(|path| crate::disk::path_from(&self.root, &top.join(path)));
        (paths.chain(self.tracked()).collect(), are_all)
    }

    /// Those of every branch and tag.
    pub fn versions(&self) -> Vec<Version> {
        let mut objects = self.git("rev-list --all --objects --missing=allow-any");
        let Ok(mut objects) = objects.stdout(Stdio::piped()).spawn() else {
            return Vec::new();
        };
        let mut sizes = self.git("cat-file");
        sizes.arg("--batch-check=%(objecttype) %(objectname) %(objectsize) %(rest)");
        let text = objects
            .stdout
            .take()
            .and_then(|it| text_of(sizes.stdin(it)));
        // It holds the pipe open, so `rev-list` would wait for ever if `cat-file` has failed.
        drop(sizes);
        objects.wait().ok();
        let version = |line: &str| {
            let mut fields = line.strip_prefix("blob ")?.splitn(3, ' ');
            Some(Version {
                id: fields.next()?.to_owned(),
                size: fields.next()?.parse().ok()?,
                path: fields.next()?.into(),
            })
        };
        text.unwrap_or_default()
            .lines()
            .filter_map(version)
            .collect()
    }

    /// Streams a content through `consume`.
    pub fn read<T>(
        &self,
        version: &Version,
        consume: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let mut command = self.git("cat-file blob");
        let mut child = command.arg(&version.id).stdout(Stdio::piped()).spawn()?;
        let value = consume(&mut child.stdout.take().context("git has no output")?);
        child.wait()?;
        value
    }

    /// `words` are split at spaces, so users' text must be added as arguments of its own.
    pub(super) fn git(&self, words: &str) -> Command {
        let mut git = Command::new("git");
        git.arg("--no-optional-locks").args(words.split(' '));
        git.current_dir(&self.root).stderr(Stdio::null());
        git
    }
}

pub(super) fn prefixed(prefix: &str, path: &Path) -> OsString {
    OsString::from_iter([prefix.as_ref(), path.as_os_str()])
}

pub(super) fn answer_of(git: &mut Command) -> Result<Vec<u8>> {
    let output = git.stderr(Stdio::piped()).output();
    let output = output.context("cannot start `git`")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "git failed: {}", complaint.trim());
    Ok(output.stdout)
}

fn output_of(git: &mut Command) -> Option<Vec<u8>> {
    answer_of(git).ok()
}

/// A file, since a pipe could fill up while git's output does.
pub(super) fn input_of(pieces: impl Iterator<Item = Vec<u8>>) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(&Vec::from_iter(pieces.flatten()))?;
    file.rewind()?;
    Ok(file)
}

pub(super) fn text_of(git: &mut Command) -> Option<String> {
    Some(String::from_utf8_lossy(&output_of(git)?).into_owned())
}

fn files_listed_by(git: &mut Command) -> HashSet<PathBuf> {
    let listing = output_of(git).unwrap_or_default();
    entries(&listing).map(|(_, path)| path).collect()
}

/// The ordinary files of a listing. Each has some fields, of which its mode is first, a tab and a path.
pub(super) fn entries(listing: &[u8]) -> impl Iterator<Item = (&str, PathBuf)> {
    let entries = listing.split(|&byte| byte == 0);
    let files = entries.filter(|entry| entry.starts_with(FILE_MODE));
    files.filter_map(|entry| {
        let tab = entry.iter().position(|&byte| byte == b'\t')?;
        let path = OsStr::from_bytes(&entry[tab + 1..]);
        Some((str::from_utf8(&entry[..tab]).ok()?, path.into()))
    })
}

pub(super) fn paths_in(listing: &[u8]) -> impl Iterator<Item = PathBuf> {
    let names = listing.split(|&byte| byte == 0);
    names.map(|name| OsStr::from_bytes(name).into())
}
