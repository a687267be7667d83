//! A list of files, folders and patterns, as in a command's `files`.

use std::path::{Component, Path, PathBuf};

use ::glob::{MatchOptions, Pattern};
use respline_stage::list_files;

use super::files::check_ordinary;
use super::{Node, Value, glob};
use crate::problem::{Problem, Span};

#[derive(Default)]
pub struct FileList {
    /// With each pattern replaced by its matches.
    pub entries: Vec<FileEntry>,
    /// The axes whose values are paths, and where they are named.
    pub axes: Vec<(String, Span)>,
    left_out: Vec<Pattern>,
}

/// A file or a folder.
#[derive(Clone)]
pub struct FileEntry {
    /// From the folder of the file that names it.
    pub path: PathBuf,
    pub span: Span,
}

impl FileList {
    /// No wildcard enters the `avoided` folders, which are absolute paths.
    pub fn parse(items: &[Node], avoided: &[PathBuf]) -> Result<Self, Problem> {
        let mut list = Self::default();
        for item in items {
            match &item.value {
                Value::Reference(axis) => list.axes.push((axis.clone(), item.span.clone())),
                _ => list.add(item, avoided)?,
            }
        }
        let mut entries = std::mem::take(&mut list.entries);
        entries.retain(|entry| !entry.path.ancestors().any(|path| list.leaves_out(path)));
        Ok(Self { entries, ..list })
    }

    fn add(&mut self, item: &Node, avoided: &[PathBuf]) -> Result<(), Problem> {
        let span = &item.span;
        let text = item.text().map_err(|problem| {
            problem.hint("in YAML, text that starts with `!` or `*` needs quotes")
        })?;
        // A file may well be called `a[1].csv`.
        let exists = span.source.folder.join(&text).exists();
        if let Some(pattern) = text.strip_prefix('!').filter(|_| !exists) {
            let path = relative_path(pattern, span)?;
            // As in .gitignore, a bare name counts at any depth.
            let is_bare = !pattern.trim_end_matches('/').contains('/');
            let depth = if is_bare { "**/" } else { "" };
            let pattern = format!("{depth}{}", path.display());
            self.left_out.push(glob::parse(&pattern, span)?);
        } else if glob::has_wildcard(&text) && !exists {
            let root = &span.source.folder;
            let found = glob::Search {
                root,
                avoided,
                span,
            }
            .find(&relative_path(&text, span)?)?;
            if found.is_empty() {
                let problem = Problem::at(span, format!("no file matches `{text}`"));
                return Err(problem.hint("a pattern starts from the folder of its pipeline file"));
            }
            self.entries.extend(found.into_iter().map(|path| FileEntry {
                path,
                span: span.clone(),
            }));
        } else {
            self.entries.push(FileEntry::new(&text, span)?);
        }
        Ok(())
    }

    fn leaves_out(&self, path: &Path) -> bool {
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let mut patterns = self.left_out.iter();
        patterns.any(|pattern| pattern.matches_path_with(path, options))
    }

    /// Each file that `entry` names: its path for the command, and its path for us.
    pub fn expand(&self, entry: &FileEntry) -> Result<Vec<(String, PathBuf)>, Problem> {
        let both = |path: &Path| {
            let name = path.to_string_lossy().into_owned();
            (name, entry.span.source.folder.join(path))
        };
        if !entry.is_folder() {
            return Ok(vec![both(&entry.path)]);
        }
        let folder = Path::new(".").join(entry.location());
        let is_wanted = |path: &str, may_be_folder: bool| {
            let name = path.rsplit('/').next().unwrap_or(path);
            let is_cache = may_be_folder && glob::is_cache(&folder.join(path));
            !glob::is_clutter(name) && !is_cache && !self.leaves_out(&entry.path.join(path))
        };
        let names = list_files(&folder, is_wanted)
            .map_err(|error| Problem::at(&entry.span, format!("{error:#}")))?;
        let paths = names.iter().map(|name| entry.path.join(name));
        Ok(paths.map(|path| both(&path)).collect())
    }
}

impl FileEntry {
    /// Fails unless there is a file or a folder at the path `text`.
    pub fn new(text: &str, span: &Span) -> Result<Self, Problem> {
        let entry = Self {
            path: relative_path(text, span)?,
            span: span.clone(),
        };
        if !entry.is_folder() {
            check_ordinary(&entry.location()).map_err(|why| Problem::at(span, why))?;
        }
        Ok(entry)
    }

    /// Where the file or folder is.
    pub fn location(&self) -> PathBuf {
        self.span.source.folder.join(&self.path)
    }

    fn is_folder(&self) -> bool {
        Path::new(".").join(self.location()).is_dir()
    }
}

fn relative_path(text: &str, span: &Span) -> Result<PathBuf, Problem> {
    let parts = Path::new(text).components();
    let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    let mut rest = path
        .components()
        .skip_while(|part| *part == Component::ParentDir);
    if !rest.all(|part| matches!(part, Component::Normal(_))) {
        let message = "this path must be relative, with any `..` at its start";
        return Err(Problem::at(span, message));
    }
    Ok(path)
}
