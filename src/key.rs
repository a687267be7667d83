//! What goes into a task's key.

use std::fmt;

use indexmap::IndexMap;
use respline_stage::Cell;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::hash::Hash;

/// The class of device that a task runs on. Results differ between classes by rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    Cpu,
    Cuda,
}

/// Everything that a task can see, as named pieces of text. Its key is their hash, and its record
/// keeps them.
///
/// A stage's name, paths, times and thread counts are never among them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ingredients(pub IndexMap<String, String>);

impl Ingredients {
    /// The first ingredients. The others are added in the order of the methods below.
    pub fn new(kind: &str, code: &str, device: Device) -> Self {
        let mut list = Self(IndexMap::with_capacity(12));
        list.add("kind".into(), kind.into());
        list.add("code".into(), code.into());
        if device == Device::Cuda {
            list.add("device".into(), "cuda".into());
        }
        list
    }

    /// One ingredient for each value within the object `parameters`.
    pub fn add_parameters(&mut self, parameters: &Value) {
        self.flatten("with".into(), parameters);
    }

    pub fn add_all(&mut self, others: &Self) {
        self.0.extend(others.0.clone());
    }

    /// One fact about a command's environment, such as a package's version.
    pub fn add_pin(&mut self, name: &str, value: &str) {
        self.add(format!("environment.{name}"), value.into());
    }

    /// What one of a command's `versions` printed.
    pub fn add_version(&mut self, script: &str, printed: &str) {
        self.add(format!("versions.{script}"), printed.into());
    }

    /// The table that a port takes in place of the main one.
    pub fn add_chosen_output(&mut self, port: &str, output: &str) {
        self.add(format!("output.{port}"), output.into());
    }

    /// Where in a command's working folder a port's files appear.
    pub fn add_place(&mut self, port: &str, place: &str) {
        self.add(format!("at.{port}"), format!("./{place}"));
    }

    /// One upstream task: the labels that the port sees it by, and the digest of its outputs.
    pub fn add_input(&mut self, port: &str, labels: &[(String, Cell)], digest: Hash) {
        let mut name = format!("inputs.{port}");
        if !labels.is_empty() {
            let spell = |(axis, value): &(String, Cell)| format!("{axis}={}", json!(value));
            name += &format!("[{}]", Vec::from_iter(labels.iter().map(spell)).join(", "));
        }
        let repeated = self.0.insert(name, digest.to_string());
        assert!(
            repeated.is_none(),
            "the parts of an input have distinct labels"
        );
    }

    /// All that a report with `audit` is told of the tasks behind its inputs.
    pub fn add_audit(&mut self, digest: Hash) {
        self.add("audit".into(), digest.to_string());
    }

    fn add(&mut self, name: String, value: String) {
        self.0.insert(name, value);
    }

    fn flatten(&mut self, name: String, value: &Value) {
        let Some(fields) = value.as_object().filter(|fields| !fields.is_empty()) else {
            return self.add(name, value.to_string());
        };
        for (field, value) in fields {
            // Quoting keeps the field `a.b` apart from the field `b` of `a`.
            if field
                .chars()
                .all(|c| c.is_alphanumeric() || "_-".contains(c))
            {
                self.flatten([&name, ".", field].concat(), value);
            } else {
                self.flatten(format!("{name}.{}", json!(field)), value);
            }
        }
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

    /// What was given to [`add_pin`](Self::add_pin).
    pub fn pins(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .filter_map(|(name, value)| Some((name.strip_prefix("environment.")?, value.as_str())))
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

    /// Whether the port of one of its [`inputs`](Self::inputs) has `output`.
    pub fn has_chosen_output(&self, input: &str) -> bool {
        let port = input.trim_start_matches("inputs.").split('[').next();
        self.0
            .contains_key(&format!("output.{}", port.unwrap_or_default()))
    }

    /// It is empty only if the keys are equal.
    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        let mut changes = Change::between(&self.0, &new.0);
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
        hash_of(self.0.iter())
    }

    /// The hash of all but a command's `files`.
    pub fn family(&self) -> Hash {
        hash_of(self.0.iter().filter(|(name, _)| !is_of_files(name)))
    }
}

fn hash_of<'a>(ingredients: impl Iterator<Item = (&'a String, &'a String)>) -> Hash {
    Hash::of_pieces(ingredients.flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]))
}

/// Whether an ingredient of a command tells of its `files`.
pub fn is_of_files(name: &str) -> bool {
    let mut parts = name.split('.');
    parts.next() == Some("with") && matches!(parts.next(), Some("files" | "executable" | "own"))
}

/// An ingredient that differs between two tasks. A side is `None` if it lacks it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Change {
    pub field: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Change {
    /// The fields that differ between two lists of named values, whatever their order.
    pub fn between(old: &IndexMap<String, String>, new: &IndexMap<String, String>) -> Vec<Self> {
        let added = new.keys().filter(|name| !old.contains_key(*name));
        let names = old.keys().chain(added);
        let differing = names.filter(|name| old.get(*name) != new.get(*name));
        let change = |name: &String| Self {
            field: name.clone(),
            old: old.get(name).cloned(),
            new: new.get(name).cloned(),
        };
        differing.map(change).collect()
    }

    pub fn is_input(&self) -> bool {
        let starts = ["inputs.", "output.", "at."];
        starts.iter().any(|start| self.field.starts_with(start))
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

/// The parameters that have one value in all of `lists`.
pub fn shared_parameters(lists: impl Iterator<Item = Ingredients>) -> IndexMap<String, String> {
    let common = lists
        .map(|list| list.parameters())
        .reduce(|mut common, other| {
            common.retain(|name, value| other.get(name) == Some(value));
            common
        });
    common.unwrap_or_default()
}
