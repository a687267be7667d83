//! What goes into a task's key.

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
    pub fn list(kind: &Kind, job: &Job, inputs: &[Received]) -> Self {
        let mut list = IndexMap::from([
            ("kind".to_owned(), kind.name.to_owned()),
            ("code".to_owned(), kind.fingerprint().to_owned()),
        ]);
        flatten("with".to_owned(), &serde_json::from_str(&job.parameters).expect("it was written as JSON"), &mut list);
        for Received { port, output, parts } in inputs {
            list.extend(output.map(|output| (format!("inputs.{port}.output"), output.to_owned())));
            for (labels, digest) in parts {
                let labels: Vec<_> =
                    labels.iter().map(|(axis, value)| format!("{axis}={}", serde_json::json!(value))).collect();
                let name = if labels.is_empty() {
                    format!("inputs.{port}")
                } else {
                    format!("inputs.{port}[{}]", labels.join(", "))
                };
                let repeated = list.insert(name, digest.to_string());
                assert!(repeated.is_none(), "the parts of an input have distinct labels");
            }
        }
        Self(list)
    }

    pub fn key(&self) -> Hash {
        Hash::of_pieces(self.0.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]))
    }
}

fn flatten(name: String, value: &Value, list: &mut IndexMap<String, String>) {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => {
            for (field, value) in fields {
                // Quoting keeps the field `a.b` apart from the field `b` of `a`.
                let plain = field.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
                flatten(
                    if plain { format!("{name}.{field}") } else { format!("{name}.{}", Value::from(field.as_str())) },
                    value,
                    list,
                );
            }
        }
        None => drop(list.insert(name, value.to_string())),
    }
}
