//! A project's files as git has them at a commit.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};

use super::Repository;
use super::git::{answer_of, entries, input_of, paths_in, prefixed, text_of};
use crate::disk::path_from;
use crate::hash::Hash;

/// Every path that it takes or gives starts at the project's root, wherever that was then.
pub struct Tree {
    repository: Repository,
    pub commit: String,
    /// The project's root, from the top of the repository.
    folder: PathBuf,
    /// Each file's id in git, by its path from the top.
    ids: HashMap<PathBuf, String>,
}

/// A file's hash as git has it, and with the `\r` before each `\n` that git may have dropped.
pub type Hashes = [Hash; 2];

impl Repository {
    /// `root_name` is that of the project's root file.
    pub fn tree(&self, commit: &str, root_name: &Path) -> Result<Tree> {
        let listing = answer_of(self.git("ls-tree --full-tree -r -z").arg(commit))?;
        let id = |(fields, path): (&str, PathBuf)| Some((path, fields.rsplit(' ').next()?.into()));
        let ids = HashMap::from_iter(entries(&listing).filter_map(id));
        let prefix = String::from_utf8(answer_of(&mut self.git("rev-parse --show-prefix"))?)?;
        let mut folder = PathBuf::from(prefix.trim_end_matches('\n'));
        if !ids.contains_key(&folder.join(root_name)) {
            let mut log = self.git("log --follow --name-only --no-show-signature --format= -z --");
            let names = answer_of(log.arg(prefixed(":(literal)", root_name))).unwrap_or_default();
            // git follows copies too. What is still there is another project.
            let top = self.root.ancestors().nth(folder.iter().count());
            let has_gone = |path: &Path| top.is_some_and(|top| !top.join(path).exists());
            let former = paths_in(&names).find(|path| ids.contains_key(path) && has_gone(path));
            folder = former.map_or(folder, |path| path.with_file_name(""));
        }
        Ok(Tree {
            repository: self.clone(),
            commit: commit.to_owned(),
            folder,
            ids,
        })
    }
}

impl Tree {
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let root = top().join(&self.folder);
        let paths = self.ids.keys();
        paths.map(move |path| path_from(&root, &top().join(path)))
    }

    /// The path from the top of the repository.
    pub fn place(&self, path: &Path) -> PathBuf {
        path_from(top(), &top().join(&self.folder).join(path))
    }

    /// For small files only.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let read = |id| answer_of(self.repository.git("cat-file blob").arg(id));
        self.ids.get(&self.place(path)).map(read).transpose()
    }

    /// Of those of `paths` that it has.
    pub fn hashes<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path>,
    ) -> Result<HashMap<&'a Path, Hashes>> {
        let with_id = |path| Some((path, self.ids.get(&self.place(path))?));
        let files = HashMap::<_, _>::from_iter(paths.filter_map(with_id));
        let mut known = self.repository.hashes.lock().expect("hashing cannot panic");
        let new = Vec::from_iter(files.values().filter(|id| !known.contains_key(**id)));
        if !new.is_empty() {
            let mut batch = self.repository.git("cat-file --batch=%(objectsize)");
            batch.stdin(input_of(
                new.iter().map(|id| format!("{id}\n").into_bytes()),
            )?);
            let mut child = batch.stdout(Stdio::piped()).spawn()?;
            let mut output = BufReader::new(child.stdout.take().context("git has no output")?);
            let hashes: Result<Vec<_>> = new.iter().map(|_| hash_next(&mut output)).collect();
            drop(output);
            child.wait()?;
            let hashes = hashes.context("git cannot give the files of a commit")?;
            known.extend(new.into_iter().map(|id| (*id).clone()).zip(hashes));
        }
        Ok(files.iter().map(|(&path, &id)| (path, known[id])).collect())
    }

    /// Whether git keeps something else in the file's place, as Git LFS has it do.
    pub fn is_filtered(&self, path: &Path) -> bool {
        let mut attribute = self.repository.git("check-attr -z filter --");
        let answer = text_of(attribute.arg(path)).unwrap_or_default();
        let value = answer.split('\0').nth(2);
        value.is_some_and(|value| !["unspecified", "unset"].contains(&value))
    }
}

impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        self.commit == other.commit
    }
}

/// Stands for the top of the repository, where only paths are compared.
fn top() -> &'static Path {
    Path::new("/repository")
}

/// `git cat-file --batch` gives a line with a file's size, the file, and a newline.
fn hash_next(output: &mut impl BufRead) -> Result<Hashes> {
    let mut size = String::new();
    output.read_line(&mut size)?;
    let mut hashers = Hashers::default();
    io::copy(&mut output.take(size.trim().parse()?), &mut hashers)?;
    output.read_exact(&mut [0])?;
    Ok([hashers.plain, hashers.with_returns].map(|it| it.finalize().into()))
}

#[derive(Default)]
struct Hashers {
    plain: blake3::Hasher,
    with_returns: blake3::Hasher,
}

impl Write for Hashers {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.plain.update(bytes);
        let lines = Vec::from_iter(bytes.split(|&byte| byte == b'\n'));
        self.with_returns.update(&lines.join(&b"\r\n"[..]));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
