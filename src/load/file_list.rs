//! A list of files, folders and patterns, as in a command's `files`.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use ::glob::{MatchOptions, Pattern};
use respline_stage::list_files;

use super::{Node, Value, check_source, glob};
use crate::problem::{Problem, Span};

#[derive(Default)]
pub struct FileList {
    /// With each pattern replaced by its matches.
    pub entries: Vec<FileEntry>,
    /// The axes whose values are paths, and where they are named.
    pub axes: Vec<(String, Span)>,
    /// Why the list cannot be used as the project now stands, as when a pattern matches nothing.
    pub fault: Option<Problem>,
    patterns: Vec<Pattern>,
    left_out: Vec<Pattern>,
}

/// A file or a folder.
#[derive(Clone)]
pub struct FileEntry {
    /// From the folder of the file that names it.
    pub path: PathBuf,
    /// If a pattern has matched it, the folder before that pattern's first wildcard.
    matched_in: Option<PathBuf>,
    pub span: Span,
}

impl FileList {
    /// No wildcard enters the `avoided` folders, which are absolute paths.
    pub fn parse(items: &[Node], avoided: &[PathBuf]) -> Result<Self, Problem> {
        Self::default().with(items, avoided)
    }

    /// Its folders and patterns leave out the `paths`.
    pub fn parse_without(
        items: &[Node],
        paths: impl Iterator<Item = String>,
    ) -> Result<Self, Problem> {
        let escaped = paths.map(|path| Pattern::escape(&path));
        let list = Self {
            left_out: escaped.flat_map(|path| Pattern::new(&path)).collect(),
            ..Self::default()
        };
        list.with(items, &[])
    }

    fn with(self, items: &[Node], avoided: &[PathBuf]) -> Result<Self, Problem> {
        let mut list = self;
        let mut patterns = Vec::new();
        for item in items {
            let span = &item.span;
            if let Value::Reference(axis) = &item.value {
                list.axes.push((axis.clone(), span.clone()));
                continue;
            }
            let text = item.text().map_err(|problem| {
                problem.hint("in YAML, text that starts with `!` or `*` needs quotes")
            })?;
            // A file may well be called `a[1].csv`.
            let exists = span.document.folder.join(&text).exists();
            if let Some(pattern) = text.strip_prefix('!').filter(|_| !exists) {
                list.leave_out(pattern, span)?;
            } else if super::has_wildcard(&text) && !exists {
                let path = relative_path(&text, span)?;
                list.patterns
                    .push(glob::parse(&path.to_string_lossy(), span)?);
                patterns.push((path, span));
            } else {
                list.entries.push(FileEntry::new(&text, span)?);
            }
        }
        for (pattern, span) in patterns {
            match list.matches(&pattern, span, avoided) {
                Ok(entries) => list.entries.extend(entries),
                Err(problem) => list.fault = list.fault.or(Some(problem)),
            }
        }
        Ok(list)
    }

    /// Its fault, or else that an entry leads to nothing.
    pub fn fault_or_absence(&self) -> Option<Problem> {
        let absence = |entry: &FileEntry| {
            let fault = check_source(&entry.location(), &entry.span).err();
            fault.filter(|_| !entry.is_folder())
        };
        self.fault
            .clone()
            .or_else(|| self.entries.iter().find_map(absence))
    }

    /// Whether it would take a file called `name`, were that there. `own` are a task's further entries.
    pub fn would_take(&self, name: &str, own: &[FileEntry]) -> bool {
        let is_named = self.entries.iter().chain(own).any(|it| it.holds(name))
            || self.patterns.iter().any(|it| glob::takes(it, name));
        is_named && !Path::new(name).ancestors().any(|it| self.leaves_out(it))
    }

    /// Whether each pattern would match something, if there were files with these `names`.
    pub fn is_met_by<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> bool {
        let is_met = |pattern| names.clone().any(|name| glob::takes(pattern, name));
        self.fault.is_none() || self.patterns.iter().all(is_met)
    }

    fn leave_out(&mut self, pattern: &str, span: &Span) -> Result<(), Problem> {
        let path = relative_path(pattern, span)?;
        // As in .gitignore, a bare name counts at any depth.
        let is_bare = !pattern.trim_end_matches('/').contains('/');
        let depth = if is_bare { "**/" } else { "" };
        let pattern = format!("{depth}{}", path.display());
        self.left_out.push(glob::parse(&pattern, span)?);
        Ok(())
    }

    fn matches(
        &self,
        pattern: &Path,
        span: &Span,
        avoided: &[PathBuf],
    ) -> Result<Vec<FileEntry>, Problem> {
        let search = glob::Search {
            root: &span.document.folder,
            avoided,
            is_left_out: &|path| self.leaves_out(path),
            span,
        };
        let mut found = search.find(pattern)?;
        found.retain(|path| !path.ancestors().any(|path| self.leaves_out(path)));
        if found.is_empty() {
            let problem = Problem::at(span, format!("no file matches `{}`", pattern.display()));
            return Err(problem.of_absence().hint(
                "a pattern starts from the folder of its pipeline file; for a stage's results, use `inputs`",
            ));
        }
        let is_plain = |part: &&OsStr| !super::has_wildcard(&part.to_string_lossy());
        let start = PathBuf::from_iter(pattern.iter().take_while(is_plain));
        let entry = |path| FileEntry {
            path,
            matched_in: Some(start.clone()),
            span: span.clone(),
        };
        Ok(found.into_iter().map(entry).collect())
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
            (name, entry.span.document.folder.join(path))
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
    /// Whether there is anything at the path `text` shows only when a task needs it.
    pub fn new(text: &str, span: &Span) -> Result<Self, Problem> {
        Ok(Self {
            path: relative_path(text, span)?,
            matched_in: None,
            span: span.clone(),
        })
    }

    /// Where the search for its files starts. `None` if it names one file.
    pub fn searched_folder(&self) -> Option<PathBuf> {
        let own = self.is_folder().then_some(&self.path);
        let folder = self.matched_in.as_ref().or(own)?;
        Some(Path::new(".").join(&self.span.document.folder).join(folder))
    }

    /// Whether it is the file called `name`, or a folder around it.
    pub fn holds(&self, name: &str) -> bool {
        Path::new(name).starts_with(&self.path)
    }

    /// Where the file or folder is.
    pub fn location(&self) -> PathBuf {
        self.span.document.folder.join(&self.path)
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
