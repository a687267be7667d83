//! An entry `{path, keys, set}` of a command's `files`: a configuration file, of which each task gets
//! a copy with only some keys, and with some values set.

use std::collections::BTreeMap;

use respline_stage::Cell;

use super::{Entry, FileEntry, Node, Value};
use crate::problem::{Problem, Span};

/// The parameter under which the values of `set` go through a stage's `with`, so that `$name` means
/// the same in both. It can name no variable.
pub const SETTINGS: &str = "files.set";

/// By a file's path and then a dotted name, a value as JSON.
pub type Settings = BTreeMap<String, Vec<(String, String)>>;

pub struct ConfigFile {
    pub entry: FileEntry,
    pub format: ConfigFormat,
    /// `None` keeps all.
    pub keys: Option<Vec<(String, Span)>>,
    pub set: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ConfigFormat {
    Yaml,
    Json,
    Toml,
}

impl ConfigFile {
    /// The entries of `files` that are maps with `keys` or `set`, and the other entries' paths.
    pub(super) fn split_off(items: &[Node]) -> Result<(Vec<Self>, Vec<Node>), Problem> {
        let (mut configs, mut paths) = (Vec::<Self>::new(), Vec::new());
        for item in items {
            if !matches!(item.value, Value::Map(_)) {
                paths.push(item.clone());
                continue;
            }
            let [path, keys, set] = item.fields(["path", "keys", "set"])?;
            let path = path
                .ok_or_else(|| Problem::at(&item.span, "this entry of `files` needs a `path`"))?;
            if keys.or(set).is_none() {
                paths.push(path.clone());
                continue;
            }
            let config = Self::parse(path, keys, set)?;
            if configs.iter().any(|it| it.entry.path == config.entry.path) {
                let problem = Problem::at(&path.span, "this file is in `files` twice");
                return Err(problem.hint("give all its `keys` and `set` in one entry"));
            }
            configs.push(config);
        }
        Ok((configs, paths))
    }

    fn parse(path: &Node, keys: Option<&Node>, set: Option<&Node>) -> Result<Self, Problem> {
        let entry = FileEntry::new(&path.text()?, &path.span)?;
        let ending = entry
            .path
            .extension()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let format = match ending.to_str() {
            Some("yaml" | "yml") => ConfigFormat::Yaml,
            Some("json") => ConfigFormat::Json,
            Some("toml") => ConfigFormat::Toml,
            _ => {
                let message =
                    "`keys` and `set` need a file that ends in .yaml, .yml, .json or .toml";
                return Err(Problem::at(&path.span, message));
            }
        };
        let key = |node: &Node| Ok::<_, Problem>((node.text()?, node.span.clone()));
        let keys = keys.map(|keys| keys.items().iter().map(key).collect());
        Ok(Self {
            entry,
            format,
            keys: keys.transpose()?,
            set: dotted(set.map_or(Ok(&[][..]), Node::entries)?),
        })
    }

    /// Its path in the working folder.
    pub fn name(&self) -> String {
        self.entry.path.to_string_lossy().into_owned()
    }

    /// The entry [`SETTINGS`] of a stage with these files, if they set anything.
    pub(super) fn parameter(configs: &[Self]) -> Option<Entry> {
        let entry = |name: String, entries, span| Entry {
            key: Node::scalar(name.as_str().into(), span),
            value: Node::map(entries, span),
            name,
        };
        let setting = configs.iter().filter(|config| !config.set.is_empty());
        let span = &setting.clone().next()?.entry.span;
        let files = setting.map(|it| entry(it.name(), it.set.clone(), &it.entry.span));
        Some(entry(SETTINGS.to_owned(), files.collect(), span))
    }
}

/// `train: {lr: 1}` means `train.lr: 1`, and leaves the rest of `train` as it is.
fn dotted(entries: &[Entry]) -> Vec<Entry> {
    let mut flat = Vec::new();
    for entry in entries {
        match &entry.value.value {
            Value::Map(inner) if !inner.is_empty() => {
                flat.extend(dotted(inner).into_iter().map(|it| Entry {
                    name: format!("{}.{}", entry.name, it.name),
                    ..it
                }))
            }
            _ => flat.push(entry.clone()),
        }
    }
    flat
}

/// From the parameter [`SETTINGS`], with its references filled in.
pub(super) fn settings(parameter: &Node) -> Result<Settings, Problem> {
    let value = |entry: &Entry| Ok((entry.name.clone(), with_numbers(&entry.value).as_json()?));
    let file = |file: &Entry| {
        let values = file.value.entries()?.iter().map(value);
        Ok((file.name.clone(), values.collect::<Result<_, Problem>>()?))
    };
    parameter.entries()?.iter().map(file).collect()
}

/// A command's axis keeps `0.10` as text, for its spelling. Unless it was quoted, it is a number here.
fn with_numbers(node: &Node) -> Node {
    let value = match &node.value {
        Value::List(items) => Value::List(items.iter().map(with_numbers).collect()),
        Value::Scalar(Cell::Text(text)) if !node.span.text().starts_with(['"', '\'']) => match text
            .parse::<serde_json::Number>()
            .ok()
            .and_then(|it| it.as_f64())
        {
            Some(number) => return Node::scalar(number.into(), &Span::of_text("set", text)),
            None => node.value.clone(),
        },
        other => other.clone(),
    };
    Node {
        value,
        span: node.span.clone(),
    }
}
