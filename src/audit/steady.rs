//! The *steady* part of some outputs is all that their stage's `volatile` does not name.

use std::collections::BTreeSet;

use anyhow::Result;

use super::numbers::Numbers;
use crate::hash::Hash;
use crate::load::Volatile;
use crate::store::Output;

pub struct Steady {
    /// `None` if the whole file is volatile, and the file's own hash if none of it is.
    pub hash: Option<Hash>,
    /// The names in `volatile` that match something in it.
    pub left_out: BTreeSet<String>,
}

impl Steady {
    pub fn of(
        file: &Output,
        volatile: &Volatile,
        read: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let left_out = BTreeSet::from_iter(volatile.of_file(&file.name));
        let has_names = !volatile.is_empty() && has_columns_or_keys(&file.name);
        if !left_out.is_empty() || !has_names {
            let hash = left_out.is_empty().then_some(file.hash);
            return Ok(Self { hash, left_out });
        }
        let numbers = Numbers::read(&file.name, file.size, volatile, read)?;
        let hash = numbers.as_ref().and_then(Numbers::steady_hash);
        Ok(Self {
            hash: hash.or(Some(file.hash)),
            left_out: numbers.map(|it| it.left_out).unwrap_or_default(),
        })
    }
}

/// One hash for the steady part of all of `files`.
pub fn digest<'a>(
    files: impl IntoIterator<Item = &'a Output>,
    volatile: &Volatile,
    read: impl Fn(&Output) -> Result<Vec<u8>>,
) -> Result<Hash> {
    let mut parts = Vec::new();
    for file in files {
        if let Some(hash) = Steady::of(file, volatile, || read(file))?.hash {
            parts.push(format!("{hash} {} {}", file.executable, file.name));
        }
    }
    Ok(Hash::of_pieces(parts.iter().map(String::as_bytes)))
}

fn has_columns_or_keys(name: &str) -> bool {
    let extension = name.rsplit('.').next().unwrap_or_default();
    ["csv", "tsv", "parquet", "json", "jsonl", "ndjson"].contains(&extension)
}

/// JSON or JSON Lines without the values of its volatile keys, and the names that matched those.
/// `None` if its brackets do not close.
///
/// It cuts the text, since a parser would lose Python's `NaN` and the digits of long integers.
pub fn without_keys(json: &str, volatile: &Volatile) -> Option<(String, BTreeSet<String>)> {
    let (mut kept, mut left_out) = (String::new(), BTreeSet::new());
    // For each open bracket, the key whose value is being read.
    let mut keys: Vec<Option<String>> = Vec::new();
    // The depth of the key whose value is being left out.
    let mut hidden_at = None;
    let mut last_string = "";
    for token in tokens(json) {
        if hidden_at == Some(keys.len()) && [",", "}"].contains(&token) {
            hidden_at = None;
        }
        if hidden_at.is_none() {
            kept += token;
        }
        match token {
            "{" | "[" => keys.push(None),
            "}" | "]" => drop(keys.pop()?),
            ":" if hidden_at.is_none() => {
                *keys.last_mut()? = serde_json::from_str(last_string).ok();
                let path = Vec::from_iter(keys.iter().flatten().map(String::as_str));
                let names = volatile.of_key(&path);
                hidden_at = (!names.is_empty()).then_some(keys.len());
                left_out.extend(names);
            }
            _ if token.starts_with('"') => last_string = token,
            _ => {}
        }
    }
    (keys.is_empty() && hidden_at.is_none()).then_some((kept, left_out))
}

/// Each string with its quotes, and each other character.
fn tokens(mut json: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut letters = json.chars();
        if letters.next()? == '"' {
            while let Some(letter) = letters.next().filter(|&letter| letter != '"') {
                if letter == '\\' {
                    letters.next();
                }
            }
        }
        let token = &json[..json.len() - letters.as_str().len()];
        json = letters.as_str();
        Some(token)
    })
}
