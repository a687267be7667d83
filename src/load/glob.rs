//! Patterns such as `data/*.csv`, and what is never anybody's input.

use std::path::{Path, PathBuf};

use glob::Pattern;

use super::kinds::{AS_IN_A_SHELL, has_wildcard};
use crate::problem::{Problem, Span};

pub fn parse(text: &str, span: &Span) -> Result<Pattern, Problem> {
    Pattern::new(text).map_err(|error| Problem::at(span, format!("bad pattern: {}", error.msg)))
}

/// Whether `pattern` matches the file called `name`, or a folder around it.
pub fn takes(pattern: &Pattern, name: &str) -> bool {
    let mut paths = Path::new(name).ancestors();
    paths.any(|path| pattern.matches_path_with(path, AS_IN_A_SHELL))
}

/// A search for the paths that a pattern matches.
pub struct Search<'a> {
    /// Where the pattern starts.
    pub root: &'a Path,
    /// Absolute paths of folders that no wildcard enters.
    pub avoided: &'a [PathBuf],
    /// Whether a path from the root is one that `!` leaves out.
    pub is_left_out: &'a dyn Fn(&Path) -> bool,
    pub span: &'a Span,
}

impl Search<'_> {
    /// The files and folders that `pattern` matches, by their paths from the root, in no order.
    pub fn find(&self, pattern: &Path) -> Result<Vec<PathBuf>, Problem> {
        if pattern.ends_with("**") {
            let mut found = self.find(&pattern.join("*"))?;
            found.retain(|path| !self.locate(path).is_dir());
            return Ok(found);
        }
        let mut found = vec![PathBuf::new()];
        for part in pattern {
            let part = part.to_string_lossy();
            found = if part == "**" {
                self.with_subfolders(found)?
            } else if has_wildcard(&part) {
                let pattern = parse(&part, self.span)?;
                let is_match = |name: &str| pattern.matches_with(name, AS_IN_A_SHELL);
                let each = found.iter().map(|path| self.children(path, is_match));
                each.collect::<Result<Vec<_>, _>>()?.concat()
            } else {
                let joined = found.iter().map(|path| path.join(&*part));
                joined.filter(|path| self.locate(path).exists()).collect()
            };
        }
        Ok(found)
    }

    /// It follows links, and enters no hidden folder.
    fn with_subfolders(&self, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>, Problem> {
        let mut next = 0;
        while let Some(path) = paths.get(next) {
            let mut inside = self.children(path, |name| !name.starts_with('.'))?;
            inside.retain(|path| self.locate(path).is_dir());
            inside
                .iter()
                .try_for_each(|folder| self.refuse_loop(folder))?;
            paths.extend(inside);
            next += 1;
        }
        Ok(paths)
    }

    fn refuse_loop(&self, folder: &Path) -> Result<(), Problem> {
        if !self.locate(folder).is_symlink() {
            return Ok(());
        }
        let real = |path: &Path| self.locate(path).canonicalize().unwrap_or_default();
        let target = real(folder);
        let mut around = folder.ancestors().skip(1);
        if !around.any(|path| real(path).starts_with(&target)) {
            return Ok(());
        }
        let link = folder.display();
        let problem = Problem::at(self.span, format!("the link `{link}` leads in a circle"));
        Err(problem.hint(format!("leave it out with \"!./{link}\"")))
    }

    fn children(
        &self,
        folder: &Path,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<PathBuf>, Problem> {
        let unreadable = |error: std::io::Error| Problem::at(self.span, error.to_string());
        let location = std::path::absolute(self.locate(folder)).map_err(unreadable)?;
        if !location.is_dir() {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for entry in fs_err::read_dir(location).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name();
            let text = name.to_string_lossy();
            let is_avoided = || is_cache(&entry.path()) || self.avoided.contains(&entry.path());
            let path = folder.join(&name);
            if is_wanted(&text) && !is_clutter(&text) && !is_avoided() && !(self.is_left_out)(&path)
            {
                found.push(path);
            }
        }
        Ok(found)
    }

    fn locate(&self, path: &Path) -> PathBuf {
        Path::new(".").join(self.root).join(path)
    }
}

/// What editors, file managers, Python and git leave among people's files.
pub fn is_clutter(name: &str) -> bool {
    const NAMES: [&str; 7] = [
        ".git",
        ".DS_Store",
        ".ipynb_checkpoints",
        ".directory",
        "__pycache__",
        "Thumbs.db",
        "desktop.ini",
    ];
    // macOS's forks, Emacs's and LibreOffice's and Word's locks, and NFS's deleted files.
    const STARTS: [&str; 5] = ["._", ".#", ".~lock.", "~$", ".nfs0"];
    let is_vims = name.starts_with('.')
        && [".swp", ".swo", ".swx"]
            .iter()
            .any(|end| name.ends_with(end));
    let is_backup = name.ends_with('~') || (name.starts_with('#') && name.ends_with('#'));
    NAMES.contains(&name)
        || STARTS.iter().any(|start| name.starts_with(start))
        || is_vims
        || is_backup
}

/// A virtual environment, or a folder that says of itself that it is a cache, as ours does.
pub fn is_cache(folder: &Path) -> bool {
    ["CACHEDIR.TAG", "pyvenv.cfg"]
        .iter()
        .any(|mark| folder.join(mark).exists())
}
