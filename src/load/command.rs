//! The keys that only a `cmd` stage has.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};

use respline_stage::{Cell, list_files};

use super::{Entry, Node, Value};
use crate::kinds::RESERVED_VARIABLES;
use crate::problem::{Problem, Span};

const MAX_FILE_BYTES: usize = 1 << 30;

pub struct CommandSpec {
    /// The parameters that all its tasks share.
    shared: Vec<Entry>,
    pub env: Vec<(String, Option<String>)>,
    pub versions: Vec<String>,
    pub span: Span,
}

impl CommandSpec {
    pub(super) fn parse(cmd: &Node, [files, env, versions]: [&[Node]; 3]) -> Result<Self, Problem> {
        let span = &cmd.span;
        let script = match &cmd.value {
            Value::Reference(name) => format!("${name}"),
            _ => cmd.text().map_err(|_| cmd.expected("a shell command"))?,
        };
        let (mut named, mut executable, mut size) = (Vec::new(), Vec::new(), 0);
        for (path, span) in expand(files)? {
            let snapshot = span
                .source
                .snapshot(&path)
                .map_err(|message| Problem::at(span, message))?;
            size += snapshot.bytes.len();
            if size > MAX_FILE_BYTES {
                return Err(Problem::at(
                    span,
                    format!(
                        "these `files` are larger than the limit of {} GiB",
                        MAX_FILE_BYTES >> 30
                    ),
                ));
            }
            executable.extend(snapshot.executable.then(|| text(&path, span)));
            named.push(entry(&path, text(&path, span)));
        }
        let mut variables = BTreeMap::new();
        for node in env {
            let name = node.text()?;
            if name.is_empty() || name.contains(['=', '\0']) || name == "out" {
                return Err(node.expected("the name of an environment variable"));
            }
            let value = std::env::var_os(&name)
                .map(|value| value.into_string())
                .transpose();
            variables.insert(
                name.clone(),
                value
                    .map_err(|_| Problem::at(&node.span, format!("`{name}` is not UTF-8 text")))?,
            );
        }
        let values = variables
            .iter()
            .map(|(name, value)| entry(name, Node::scalar(value.as_deref().into(), span)));
        let shared = vec![
            entry("cmd", text(&script, span)),
            entry("files", Node::map(named, span)),
            entry(
                "executable",
                Node {
                    value: Value::List(executable),
                    span: span.clone(),
                },
            ),
            entry("env", Node::map(values.collect(), span)),
        ];
        let mut versions: Vec<String> =
            versions.iter().map(Node::text).collect::<Result<_, _>>()?;
        versions.sort();
        Ok(Self {
            shared,
            env: variables.into_iter().collect(),
            versions,
            span: span.clone(),
        })
    }

    /// The command kind's parameters, for a task whose `with` and axes are `values`.
    pub fn parameters(&self, values: &Node, ports: &[&str]) -> Result<Node, Problem> {
        let mut taken: HashMap<String, &str> = RESERVED_VARIABLES
            .map(|name| (name.to_owned(), "respline"))
            .into();
        taken.extend(self.env.iter().map(|(name, _)| (name.clone(), "`env`")));
        let mut claim = |name: &str, span: &Span, owner| {
            let variable = name.replace('-', "_");
            if variable.starts_with(|c: char| c.is_ascii_digit())
                || variable.is_empty()
                || !variable
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '_')
            {
                return Err(Problem::at(
                    span,
                    format!("`{name}` cannot name a shell variable"),
                ));
            }
            match taken.insert(variable.clone(), owner) {
                Some(other) => Err(Problem::at(
                    span,
                    format!("the variable `{variable}` is set both by {other} and by {owner}"),
                )),
                None => Ok(variable),
            }
        };
        for port in ports {
            claim(port, &self.span, "an input")?;
        }
        let mut variables = Vec::new();
        for Entry { name, key, value } in values.entries()? {
            let written = match &value.value {
                Value::Scalar(cell) => cell.to_string(),
                _ => {
                    let mut json: serde_json::Value = value.parse()?;
                    json.sort_all_objects();
                    json.to_string()
                }
            };
            if written.contains('\0') {
                return Err(Problem::at(
                    &value.span,
                    "an environment variable cannot hold a NUL character",
                ));
            }
            variables.push(entry(
                &claim(name, &key.span, "a parameter or an axis")?,
                text(&written, &value.span),
            ));
        }
        Ok(Node::map(
            [
                &self.shared[..],
                &[entry("variables", Node::map(variables, &self.span))],
            ]
            .concat(),
            &self.span,
        ))
    }
}

/// Each file that `files` names, itself or through a folder, with where it is named.
fn expand(files: &[Node]) -> Result<BTreeMap<String, &Span>, Problem> {
    let mut expanded = BTreeMap::new();
    for node in files {
        let path: PathBuf = Path::new(&node.text()?)
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect();
        if !path
            .components()
            .skip_while(|part| *part == Component::ParentDir)
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(Problem::at(
                &node.span,
                "a path in `files` must be relative, with any `..` at its start",
            ));
        }
        let real = Path::new(".").join(&node.span.source.folder).join(&path);
        // Caches and version control change with every run, and are nobody's input.
        let enter =
            |folder: &Path| !folder.ends_with(".git") && !folder.join("CACHEDIR.TAG").exists();
        let paths = match real.is_dir() {
            true => list_files(&real, enter)
                .map_err(|error| Problem::at(&node.span, format!("{error:#}")))?
                .iter()
                .map(|name| path.join(name))
                .collect(),
            false => vec![path],
        };
        expanded.extend(
            paths
                .iter()
                .map(|path| (path.to_string_lossy().into_owned(), &node.span)),
        );
    }
    Ok(expanded)
}

fn text(text: &str, span: &Span) -> Node {
    Node::scalar(Cell::from(text), span)
}

fn entry(name: &str, value: Node) -> Entry {
    Entry {
        name: name.to_owned(),
        key: text(name, &value.span),
        value,
    }
}
