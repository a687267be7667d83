//! What we know of a column beyond its values.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Column, Table};

/// The key in a Parquet file's metadata under which its columns' notes are saved.
pub(crate) const METADATA_KEY: &str = "respline";
/// A column with more decimals than this is one of measurements, and only its clashes are saved.
const MAX_SAVED_TENTHS: usize = 32;

#[derive(Clone, Debug, Default)]
pub(crate) struct Note {
    /// Whether it is text only because it mixes types, as the axis `lr: [0.01, 1/n]` does.
    pub is_mixed: bool,
    /// See [`Column::is_label`].
    pub is_label: bool,
    pub stray: Option<Arc<Stray>>,
    pub tenths: Option<Arc<Tenths>>,
}

/// The cell of a file that kept its column from being numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stray {
    pub text: String,
    pub line: usize,
    /// The file, in words.
    pub origin: Option<String>,
    /// What is wrong, if there is more to say than that it is no number.
    pub reason: Option<String>,
    pub is_among_numbers: bool,
}

impl Stray {
    pub fn place(&self) -> String {
        match &self.origin {
            Some(origin) => format!("row {} of {origin}", self.line),
            None => format!("row {}", self.line),
        }
    }
}

/// How a file spelt its numbers of one decimal, by their number of tenths. `3.1` and `3.10` are one
/// number, but two versions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tenths(BTreeMap<u32, Spelling>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Spelling {
    Short,
    Padded,
    Both,
}

impl Tenths {
    #[inline]
    pub fn note(&mut self, cell: &str) {
        // The whole part of a version or a month has up to four digits.
        let (whole, digit, spelling) = match *cell.as_bytes() {
            [ref whole @ .., b'.', digit @ b'1'..=b'9'] => (whole, digit, Spelling::Short),
            [ref whole @ .., b'.', digit @ b'1'..=b'9', b'0'] => (whole, digit, Spelling::Padded),
            _ => return,
        };
        if let Ok(whole @ 0..=9999) = cell[..whole.len()].parse::<u32>() {
            self.add(10 * whole + u32::from(digit - b'0'), spelling);
        }
    }

    fn add(&mut self, tenths: u32, spelling: Spelling) {
        let known = self.0.entry(tenths).or_insert(spelling);
        if *known != spelling {
            *known = Spelling::Both;
        }
    }

    /// Whether `number` was spelt in both ways.
    pub fn is_clash(&self, number: f64) -> bool {
        let tenths = (10.0 * number).round() as u32;
        f64::from(tenths) / 10.0 == number && self.0.get(&tenths) == Some(&Spelling::Both)
    }

    pub fn shared(self) -> Option<Arc<Self>> {
        (!self.0.is_empty()).then(|| Arc::new(self))
    }
}

impl Note {
    /// For the column that is made of `pieces`, but for what depends on its type.
    pub fn of_all(pieces: &[Column]) -> Self {
        let notes = || pieces.iter().map(|piece| &piece.note);
        let mut tenths = Tenths::default();
        for own in notes().filter_map(|note| note.tenths.as_deref()) {
            for (&number, &spelling) in &own.0 {
                tenths.add(number, spelling);
            }
        }
        let could_be_label = |piece: &Column| piece.is_label() || piece.is_blank();
        Self {
            is_mixed: false,
            is_label: pieces.iter().any(Column::is_label) && pieces.iter().all(could_be_label),
            stray: notes().find_map(|note| note.stray.clone()),
            tenths: tenths.shared(),
        }
    }
}

/// The part of a note that later stages need.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Saved {
    is_label: bool,
    stray: Option<Stray>,
    tenths: Tenths,
}

impl Saved {
    fn of(note: &Note) -> Self {
        let mut tenths = note.tenths.as_deref().cloned().unwrap_or_default();
        if tenths.0.len() > MAX_SAVED_TENTHS {
            tenths.0.retain(|_, spelling| *spelling == Spelling::Both);
        }
        let stray = note.stray.as_deref().cloned();
        Self {
            is_label: note.is_label,
            stray: stray.filter(|stray| stray.reason.is_some() || stray.is_among_numbers),
            tenths,
        }
    }
}

impl Table {
    /// Makes messages about its cells name `origin`, the file or task that they came from.
    pub fn coming_from(mut self, origin: &str) -> Self {
        let columns = self.columns.values_mut();
        for stray in columns.filter_map(|column| column.note.stray.as_mut()) {
            let stray = Arc::make_mut(stray);
            stray.origin.get_or_insert_with(|| origin.to_owned());
        }
        self
    }

    /// Its notes as JSON, if it has any.
    pub(crate) fn saved_notes(&self) -> Option<String> {
        let columns = self.columns.iter();
        let mut notes = BTreeMap::from_iter(columns.map(|(name, it)| (name, Saved::of(&it.note))));
        notes.retain(|_, note| *note != Saved::default());
        let json = || serde_json::to_string(&notes).expect("a note is plain data");
        (!notes.is_empty()).then(json)
    }

    /// Another program may have rewritten the file, so notes that do not fit are passed over.
    pub(crate) fn restore_notes(&mut self, json: &str) {
        let notes: BTreeMap<String, Saved> = serde_json::from_str(json).unwrap_or_default();
        for (name, saved) in notes {
            if let Some(Column { note, .. }) = self.columns.get_mut(&name) {
                note.is_label = saved.is_label;
                note.stray = saved.stray.map(Arc::new);
                note.tenths = saved.tenths.shared();
            }
        }
    }
}
