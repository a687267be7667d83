//! What goes into a task's key.

use std::fmt;

use indexmap::IndexMap;
use respline_stage::Cell;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kinds::{Job, Kind};
use crate::store::Hash;

/// Everything that a task can see, as named pieces of text. Its key is their hash, and its record keeps them.
///
/// A stage's name, paths, times and thread counts are never among them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ingredients(pub IndexMap<String, String>);

/// What a task receives at one port.
pub struct Received<'a> {
    pub port: &'a str,
    pub output: Option<&'a str>,
    /// The labels that it sees for each upstream task, and the digest of that task's outputs.
    pub parts: Vec<(Vec<(String, Cell)>, Hash)>,
}

impl Ingredients {
    /// `versions` has what each of a command's `versions` printed.
    pub fn list(
        kind: &Kind,
        job: &Job,
        on_gpu: bool,
        versions: &[(String, String)],
        inputs: &[Received],
    ) -> Self {
        let mut list = IndexMap::from([
            ("kind".to_owned(), kind.name.to_owned()),
            ("code".to_owned(), kind.fingerprint().to_owned()),
        ]);
        list.extend(on_gpu.then(|| ("device".to_owned(), "cuda".to_owned())));
        list.extend(Self::of_parameters(&job.parameters).0);
        list.extend(
            versions
                .iter()
                .map(|(command, printed)| (format!("versions.{command}"), printed.clone())),
        );
        for Received {
            port,
            output,
            parts,
        } in inputs
        {
            list.extend(output.map(|output| (format!("output.{port}"), output.to_owned())));
            for (labels, digest) in parts {
                let labels: Vec<_> = labels
                    .iter()
                    .map(|(axis, value)| format!("{axis}={}", serde_json::json!(value)))
                    .collect();
                let name = if labels.is_empty() {
                    format!("inputs.{port}")
                } else {
                    format!("inputs.{port}[{}]", labels.join(", "))
                };
                let repeated = list.insert(name, digest.to_string());
                assert!(
                    repeated.is_none(),
                    "the parts of an input have distinct labels"
                );
            }
        }
        Self(list)
    }

    pub fn of_parameters(json: &str) -> Self {
        let mut list = IndexMap::new();
        flatten(
            "with".to_owned(),
            &serde_json::from_str(json).expect("it was written as JSON"),
            &mut list,
        );
        Self(list)
    }

    /// Each parameter's dotted name, and its value as JSON.
    pub fn parameters(&self) -> IndexMap<String, String> {
        self.0
            .iter()
            .filter_map(|(name, value)| {
                Some((name.strip_prefix("with.")?.to_owned(), value.clone()))
            })
            .collect()
    }

    /// Each of a command's `versions`, and what it printed.
    pub fn versions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .filter_map(|(name, printed)| Some((name.strip_prefix("versions.")?, printed.as_str())))
    }

    /// The name and the digest of each upstream task's outputs.
    pub fn inputs(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0
            .iter()
            .filter(|(name, _)| name.starts_with("inputs."))
    }

    /// It is empty only if the keys are equal.
    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        let names = self
            .0
            .keys()
            .chain(new.0.keys().filter(|name| !self.0.contains_key(*name)));
        let all = names.map(|name| Change {
            field: name.clone(),
            old: self.0.get(name).cloned(),
            new: new.0.get(name).cloned(),
        });
        let mut changes: Vec<_> = all.filter(|change| change.old != change.new).collect();
        if let Some((old, new)) = self
            .0
            .keys()
            .zip(new.0.keys())
            .find(|(old, new)| changes.is_empty() && old != new)
        {
            changes.push(Change {
                field: "inputs.order".to_owned(),
                old: Some(format!("{old} first")),
                new: Some(format!("{new} first")),
            });
        }
        changes
    }

    pub fn key(&self) -> Hash {
        Hash::of_pieces(
            self.0
                .iter()
                .flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]),
        )
    }
}

/// An ingredient that differs between two tasks. A side is `None` if it lacks it.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Change {
    pub field: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Change {
    pub fn is_input(&self) -> bool {
        self.field.starts_with("inputs.") || self.field.starts_with("output.")
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [mut old, mut new] =
            [&self.old, &self.new].map(|side| side.as_deref().unwrap_or("(absent)"));
        // Show long values from near their first difference.
        let common = old
            .chars()
            .zip(new.chars())
            .take_while(|(a, b)| a == b)
            .map(|(c, _)| c.len_utf8())
            .sum::<usize>();
        let skipped = if common > 60 {
            old.floor_char_boundary(common - 20)
        } else {
            0
        };
        (old, new) = (&old[skipped..], &new[skipped..]);
        let cut = if skipped > 0 { "…" } else { "" };
        write!(
            f,
            "{}: {cut}{} -> {cut}{}",
            self.field,
            abridged(old),
            abridged(new)
        )
    }
}

/// An ingredient's value for people: a hash by its start, and long text cut short.
pub fn abridged(value: &str) -> String {
    match value.trim_matches('"').parse::<Hash>() {
        Ok(hash) => hash.short(),
        Err(_) if value.chars().count() > 100 => value.chars().take(99).chain(['…']).collect(),
        Err(_) => value.to_owned(),
    }
}

fn flatten(name: String, value: &Value, list: &mut IndexMap<String, String>) {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => {
            for (field, value) in fields {
                // Quoting keeps the field `a.b` apart from the field `b` of `a`.
                let plain = field
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_-".contains(c));
                flatten(
                    if plain {
                        format!("{name}.{field}")
                    } else {
                        format!("{name}.{}", Value::from(field.as_str()))
                    },
                    value,
                    list,
                );
            }
        }
        None => drop(list.insert(name, value.to_string())),
    }
}
