//! The values that differ between two JSON, YAML or TOML files, by their keys.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::key::Change;

/// Decoding takes many times a file's size.
const MAX_BYTES: u64 = 16 << 20;
/// The JSON5 reader has no limit of its own, and each level takes stack.
const MAX_DEPTH: usize = 128;

/// Each value as text, by a name such as `runs[0].loss`.
pub struct KeyedValues(IndexMap<String, String>);

/// Unlike serde_json's own value, it can hold the `NaN` and `Infinity` that Python writes.
#[derive(Deserialize)]
#[serde(untagged)]
enum Value {
    Null(()),
    Flag(bool),
    Whole(i64),
    LargeWhole(u64),
    Real(f64),
    Text(String),
    List(Vec<Self>),
    Fields(IndexMap<String, Self>),
}

impl KeyedValues {
    /// `None` for any other kind of file, a very large one, or one that cannot be decoded.
    pub fn read<E>(
        name: &str,
        size: u64,
        read: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Option<Self>, E> {
        let decode: fn(&str) -> Option<Value> = match name.rsplit('.').next() {
            _ if size > MAX_BYTES => return Ok(None),
            Some("json") => of_json,
            Some("jsonl" | "ndjson") => |text| {
                let lines = text.lines().filter(|line| !line.trim().is_empty());
                lines.map(of_json).collect::<Option<_>>().map(Value::List)
            },
            Some("yaml" | "yml") => |text| serde_saphyr::from_str(text).ok(),
            Some("toml") => |text| toml::from_str(text).ok(),
            _ => return Ok(None),
        };
        let Some(value) = str::from_utf8(&read()?).ok().and_then(decode) else {
            return Ok(None);
        };
        let mut values = Self(IndexMap::new());
        values.add(String::new(), &value);
        Ok(Some(values))
    }

    fn add(&mut self, name: String, value: &Value) {
        let text = match value {
            Value::List(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.add(format!("{name}[{index}]"), item);
                }
                return;
            }
            Value::Fields(fields) if !fields.is_empty() => {
                let dot = if name.is_empty() { "" } else { "." };
                for (key, value) in fields {
                    // Quoting keeps the key `a.b` apart from the key `b` of `a`.
                    match key.is_empty() || key.contains(['.', '[', '"']) {
                        true => self.add(format!("{name}{dot}{key:?}"), value),
                        false => self.add(format!("{name}{dot}{key}"), value),
                    }
                }
                return;
            }
            Value::List(_) => "[]".to_owned(),
            Value::Fields(_) => "{}".to_owned(),
            Value::Null(()) => "null".to_owned(),
            Value::Flag(flag) => flag.to_string(),
            Value::Whole(number) => number.to_string(),
            Value::LargeWhole(number) => number.to_string(),
            Value::Real(number) => format!("{number:?}"),
            Value::Text(text) => format!("{text:?}"),
        };
        self.0.insert(name, text);
    }

    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        Change::between(&self.0, &new.0)
    }
}

fn of_json(text: &str) -> Option<Value> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' if depth == MAX_DEPTH => return None,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    json5::from_str(text).ok()
}
