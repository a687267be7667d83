//! Reading the files in which a project lists its packages.

use std::path::Path;

use anyhow::{Context, Result};

use crate::disk::read_if_present;

/// An empty table if there is no such file.
pub fn read_toml(path: &Path) -> Result<toml::Value> {
    let text = decode(&read_if_present(path)?.unwrap_or_default());
    let name = path.file_name().unwrap_or_default().display();
    toml::from_str(&text).with_context(|| format!("cannot read `{name}`"))
}

/// PowerShell writes what `pip freeze` prints as UTF-16.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The lines that say something, without comments and with continued ones joined.
pub fn statements(text: &str) -> Vec<String> {
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let statement = |line: &str| {
        let words = line
            .split_whitespace()
            .take_while(|word| !word.starts_with('#'));
        Vec::from_iter(words).join(" ")
    };
    text.lines()
        .map(statement)
        .filter(|line| !line.is_empty())
        .collect()
}
