//! Values that may or may not be meant as one, which no group, join or filter may decide.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use icu_normalizer::ComposingNormalizerBorrowed;
use indexmap::IndexSet;
use respline_stage::Cell;

use super::equality::composed;
use super::{Column, Matcher};

impl Column {
    /// Fails if `rows` have two texts that are one once they are [`tidied`], or a number that
    /// its file spelt both as `3.1` and as `3.10`.
    pub(crate) fn ensure_clear_keys(&self, name: &str, rows: &[usize]) -> Result<()> {
        if self.is_label() {
            return Ok(());
        }
        let numbers = rows.iter().filter_map(|&row| self.number(row));
        self.ensure_one_spelling(name, numbers.map(|number| number.real()))?;
        let texts = || rows.iter().filter_map(|&row| self.text(row));
        // Of two texts that are one once tidied, at least one is not tidy yet.
        let untidy = texts().filter(|text| tidied(text) != *text);
        ensure_no_twins(name, untidy, texts())
    }

    /// Fails if one of `wanted` may or may not mean a value of this column.
    pub fn ensure_clear_match(&self, name: &str, wanted: &[Cell]) -> Result<()> {
        self.ensure_one_spelling(name, wanted.iter().filter_map(Cell::number))?;
        let wanted = IndexSet::<_>::from_iter(wanted.iter().filter_map(Cell::text).map(composed));
        if wanted.is_empty() {
            return Ok(());
        }
        let own = self.distinct_texts();
        // A label is spelt as it was meant, so a wanted text that equals one is no slip.
        let is_settled = |text: &str| self.is_label() && own.contains(text);
        let doubtful = wanted.iter().map(|text| &**text);
        let unwanted = own.iter().filter(|text| !wanted.contains(text.as_str()));
        ensure_no_twins(
            name,
            doubtful.filter(|text| !is_settled(text)),
            unwanted.map(String::as_str),
        )
    }

    /// The same for a join, in which `other` has the values that are wanted.
    pub fn ensure_clear_partners(&self, name: &str, other: &Self) -> Result<()> {
        let numbers = (0..self.len()).filter_map(|row| self.number(row));
        self.ensure_one_spelling(name, numbers.map(|number| number.real()))?;
        let wanted = other.distinct_texts().into_iter().map(Cell::from);
        self.ensure_clear_match(name, &Vec::from_iter(wanted))
    }

    /// Those of `wanted` that no row has.
    pub fn lacking<'a>(&self, wanted: &'a [Cell]) -> Vec<&'a Cell> {
        let matcher = Matcher::new(self);
        let keys = Vec::from_iter(wanted.iter().map(|value| matcher.key(value)));
        let mut unseen = HashSet::<_>::from_iter(keys.iter().cloned());
        for row in 0..self.len() {
            if unseen.is_empty() {
                break;
            }
            unseen.remove(&self.key(row));
        }
        let pairs = wanted.iter().zip(&keys);
        let lacking = pairs.filter(|(_, key)| unseen.contains(key));
        lacking.map(|(value, _)| value).collect()
    }

    /// With its texts [`tidied`].
    pub fn tidy(self) -> Self {
        let tidy = |cell: Cell| {
            cell.text()
                .map(|text| Cell::from(&*tidied(text)))
                .unwrap_or(cell)
        };
        Self::of(&Vec::from_iter(self.cells().into_iter().map(tidy)))
    }

    pub fn distinct_texts(&self) -> IndexSet<String> {
        let texts = IndexSet::<_>::from_iter((0..self.len()).filter_map(|row| self.text(row)));
        texts.iter().map(|text| composed(text).into()).collect()
    }

    fn ensure_one_spelling(&self, name: &str, mut used: impl Iterator<Item = f64>) -> Result<()> {
        let tenths = self.note.tenths.as_ref();
        if let Some(number) = tenths.and_then(|tenths| used.find(|&it| tenths.is_clash(it))) {
            bail!(
                "column `{name}` has `{number}` and `{number}0`, which may be one number or two \
                 names; in a `read` stage, list it in `numbers` or in `text`"
            );
        }
        Ok(())
    }
}

/// `text` without what people vary and may not mean: letter case, the width of letters, spaces around
/// it and a full stop after it.
fn tidied(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    let text = text.strip_suffix('.').unwrap_or(text);
    if text.is_ascii() && !text.contains(char::is_uppercase) {
        return text.into();
    }
    let plain = ComposingNormalizerBorrowed::new_nfkc().normalize(text);
    plain.to_lowercase().into()
}

/// Fails if one of `these` differs from one of `others`, but not once both are tidied.
fn ensure_no_twins<'a>(
    name: &str,
    these: impl Iterator<Item = &'a str>,
    others: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let known = HashMap::<_, _>::from_iter(these.map(|text| (tidied(text), text)));
    if known.is_empty() {
        return Ok(());
    }
    for other in others {
        if let Some(twin) = known.get(&tidied(other))
            && composed(twin) != composed(other)
        {
            bail!(
                "`{twin}` and `{other}` may or may not be one value of `{name}`; spell them alike, \
                 or in a `read` stage list the column in `tidy` to make them one, or in \
                 `text` to keep them apart"
            );
        }
    }
    Ok(())
}
