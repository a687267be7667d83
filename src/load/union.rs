//! The members of a union that is written as patterns of stage names.

use std::collections::HashSet;

use super::{Entry, File, Node, glob};
use crate::problem::{Problem, Span};

/// The stages that one stage's unions may match: all but itself.
#[derive(Clone, Copy)]
pub(super) struct Candidates<'a> {
    pub files: &'a [File],
    pub except: &'a Entry,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    /// The name that the pattern has matched: the full one if the pattern has a `/`.
    label: String,
    full_name: String,
}

impl Candidates<'_> {
    /// The map from label to stage that the patterns in `union` stand for. `uses` names the only
    /// kind that they match.
    pub fn members(self, union: &Node, uses: Option<&Node>) -> Result<Vec<Entry>, Problem> {
        let kind = uses.map(super::stage::kind).transpose()?.map(|it| it.name);
        let mut wanted = Vec::new();
        let mut passed_over = HashSet::new();
        for item in union.items() {
            let text = item.text().map_err(|problem| {
                problem.hint("in YAML, text that starts with `!` or `*` needs quotes")
            })?;
            let found = self.matches(text.trim_start_matches('!'), kind, &item.span)?;
            if text.starts_with('!') {
                passed_over.extend(found.into_iter().map(|it| it.full_name));
            } else {
                wanted.extend(found.into_iter().map(|it| (it, &item.span)));
            }
        }

        let mut members = Vec::new();
        let mut labels = HashSet::new();
        for (Match { label, full_name }, span) in wanted {
            // A stage that several patterns match comes where the first has put it.
            if !passed_over.insert(full_name.clone()) {
                continue;
            }
            if !labels.insert(label.clone()) {
                let message = format!("several files have a stage `{label}`");
                let hint = format!(
                    "a pattern with a `/` gives full names as labels, and \"!{full_name}\" leaves \
                     one out"
                );
                return Err(Problem::at(span, message).hint(hint));
            }
            members.push(Entry {
                key: Node::scalar(label.as_str().into(), span),
                name: label,
                value: Node::scalar(full_name.into(), span),
            });
        }
        if members.is_empty() {
            return Err(Problem::at(&union.span, "this union is left no stage"));
        }
        Ok(members)
    }

    /// They are sorted, so that moving a stage changes no key. There is at least one.
    fn matches(self, text: &str, kind: Option<&str>, span: &Span) -> Result<Vec<Match>, Problem> {
        let pattern = glob::parse(text, span)?;
        let mut found = Vec::new();
        for file in self.files {
            for stage in &file.stages {
                let full_name = format!("{}/{}", file.stem, stage.name);
                let label = match text.contains('/') {
                    true => full_name.clone(),
                    false => stage.name.clone(),
                };
                let is_candidate =
                    !std::ptr::eq(stage, self.except) && kind.is_none_or(|it| uses(stage, it));
                if is_candidate && pattern.matches(&label) {
                    found.push(Match { label, full_name });
                }
            }
        }
        if found.is_empty() {
            let of_kind = kind.map_or(String::new(), |kind| format!(" that uses `{kind}`"));
            let message = format!("`{text}` matches no other stage{of_kind}");
            return Err(Problem::at(span, message));
        }
        found.sort();
        Ok(found)
    }
}

fn uses(stage: &Entry, kind: &str) -> bool {
    let written = stage.value.get("uses").and_then(|node| node.text().ok());
    written.is_some_and(|written| written.eq_ignore_ascii_case(kind))
}
