//! Finds a column by a name that a user has typed.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::equality::composed;

/// The names of some columns, with their positions by how they are spelt when only letters count.
pub(crate) struct Names<'a>(HashMap<String, Vec<(usize, &'a str)>>);

impl<'a> Names<'a> {
    pub fn of<S: AsRef<str>>(names: &'a [S]) -> Self {
        let mut known = HashMap::<_, Vec<_>>::new();
        for (index, name) in names.iter().map(S::as_ref).enumerate() {
            known.entry(loosely(name)).or_default().push((index, name));
        }
        Self(known)
    }

    /// Which of them is `wanted`: exactly, or else but for letter case or a comment's `#`.
    pub fn find(&self, wanted: &str) -> Result<Option<usize>> {
        let mut found = self.0.get(&loosely(wanted)).cloned().unwrap_or_default();
        if found.iter().any(|(_, name)| name.trim() == wanted) {
            found.retain(|(_, name)| name.trim() == wanted);
        }
        if let [(first, _), (second, _), ..] = found[..] {
            let (first, second) = (first + 1, second + 1);
            bail!("columns {first} and {second} are both called `{wanted}`");
        }
        Ok(found.first().map(|(index, _)| *index))
    }
}

fn loosely(name: &str) -> String {
    composed(name.trim_start_matches('#').trim()).to_lowercase()
}
