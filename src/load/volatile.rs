//! A stage's `volatile`: the columns, JSON keys and files that `verify` does not compare.

use ::glob::Pattern;

use super::{Node, glob};
use crate::problem::Problem;

#[derive(Default)]
pub struct Volatile(Vec<Name>);

/// It may stand for a column, a key or a file.
struct Name {
    text: String,
    pattern: Pattern,
}

impl Volatile {
    pub(super) fn parse(list: Option<&Node>) -> Result<Self, Problem> {
        let name = |node: &Node| {
            if node.parse::<bool>().is_ok() {
                return Err(node.expected("columns, JSON keys or file patterns"));
            }
            let text = node.text().map_err(|problem| {
                problem.hint("in YAML, text that starts with `*` needs quotes")
            })?;
            let path = text.trim_start_matches("./").trim_end_matches('/');
            let pattern = glob::parse(path, &node.span)?;
            Ok(Name { text, pattern })
        };
        let items = list.into_iter().flat_map(Node::items);
        items.map(name).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As they are written.
    pub fn names(&self) -> Vec<String> {
        self.matching(|_| true)
    }

    /// The names that take the output at `path`: by that path or its last part, or by those of a
    /// folder around it.
    pub fn of_file(&self, path: &str) -> Vec<String> {
        let takes = |name: &Name, path| glob::takes(&name.pattern, path);
        self.matching(|name| takes(name, path) || path.split('/').any(|part| takes(name, part)))
    }

    pub fn takes_file(&self, path: &str) -> bool {
        !self.of_file(path).is_empty()
    }

    pub fn of_column(&self, column: &str) -> Vec<String> {
        self.matching(|name| name.is(column))
    }

    /// `path` has the keys from the outermost on. A name is the last, or the last few with dots.
    pub fn of_key(&self, path: &[&str]) -> Vec<String> {
        self.matching(|name| (0..path.len()).any(|start| name.is(&path[start..].join("."))))
    }

    fn matching(&self, test: impl Fn(&Name) -> bool) -> Vec<String> {
        let names = self.0.iter().filter(|name| test(name));
        names.map(|name| name.text.clone()).collect()
    }
}

impl Name {
    /// A column may well be called `time [s]`.
    fn is(&self, text: &str) -> bool {
        self.text == text || self.pattern.matches(text)
    }
}
