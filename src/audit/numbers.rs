//! The numbers in an output.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Cell;
use respline_table::{Reader, Reading};
use safetensors::{Dtype, SafeTensors};

use super::steady::without_keys;
use crate::hash::Hash;
use crate::load::Volatile;

/// A larger file is compared by its hash alone, since decoding takes many times its size.
pub const MAX_BYTES: u64 = 64 << 20;
/// A float cannot tell a larger integer from the next.
pub const MAX_EXACT: u64 = (1 << 53) - 1;

/// By column or tensor. An empty cell is NaN.
type Series = IndexMap<String, Vec<f64>>;

/// A file, split into its numbers and all the rest.
pub struct Numbers {
    pub series: Series,
    /// Covers names, lengths, text, and where the numbers are not finite.
    pub rest: Hash,
    /// Covers separators, tensors' shapes, and the digits of integers that no float holds.
    pub layout: Hash,
    /// The names in `volatile` whose columns or keys it is without.
    pub left_out: BTreeSet<String>,
}

impl Numbers {
    /// `None` for a picture, a very large file, or one whose numbers cannot be read.
    pub fn read(
        name: &str,
        size: u64,
        volatile: &Volatile,
        read: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Option<Self>> {
        let extension = name.rsplit('.').next().unwrap_or_default();
        if size > MAX_BYTES || matches!(extension, "svg" | "pdf" | "png") {
            return Ok(None);
        }
        let bytes = read()?;
        let table = || {
            Some(of_table(
                Reader::as_it_stands().read(&bytes).ok()?,
                volatile,
            ))
        };
        let text = || str::from_utf8(&bytes).ok();
        Ok(match extension {
            "safetensors" => of_tensors(&bytes),
            "csv" | "parquet" => table(),
            "tsv" if !volatile.is_empty() => table(),
            "json" | "jsonl" | "ndjson" if !volatile.is_empty() => {
                text().map(|text| of_json(text, volatile))
            }
            _ => text().map(of_text),
        })
    }

    /// A hash of all of it, if something is left out.
    pub fn steady_hash(&self) -> Option<Hash> {
        if self.left_out.is_empty() {
            return None;
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.rest.as_bytes());
        hasher.update(self.layout.as_bytes());
        // `rest` has those that are not finite.
        for value in self.series.values().flatten().filter(|it| it.is_finite()) {
            hasher.update(&value.to_le_bytes());
        }
        Some(hasher.finalize().into())
    }

    fn new(series: Series, mut rest: Vec<String>, layout: &str) -> Self {
        for (name, values) in &series {
            rest.push(format!("{name} {}", values.len()));
            let unusual = values
                .iter()
                .enumerate()
                .filter(|(_, value)| !value.is_finite());
            rest.extend(unusual.map(|(row, value)| format!("{row} {value}")));
        }
        Self {
            series,
            rest: Hash::of_pieces(rest.iter().map(String::as_bytes)),
            layout: Hash::of(layout.as_bytes()),
            left_out: BTreeSet::new(),
        }
    }
}

fn of_tensors(bytes: &[u8]) -> Option<Numbers> {
    let mut shapes = BTreeMap::new();
    let mut series = Series::new();
    for (name, tensor) in SafeTensors::deserialize(bytes).ok()?.iter() {
        shapes.insert(name.to_owned(), tensor.shape().to_vec());
        let data = tensor.data();
        let values = match tensor.dtype() {
            Dtype::F64 => decode(data, f64::from_le_bytes),
            Dtype::F32 => decode(data, |bytes| f32::from_le_bytes(bytes).into()),
            _ => return None,
        };
        series.insert(name.to_owned(), values);
    }
    series.sort_keys();
    Some(Numbers::new(series, Vec::new(), &format!("{shapes:?}")))
}

fn decode<const N: usize>(data: &[u8], number: fn([u8; N]) -> f64) -> Vec<f64> {
    data.as_chunks().0.iter().copied().map(number).collect()
}

fn of_table(reading: Reading, volatile: &Volatile) -> Numbers {
    let mut series = Series::new();
    let mut text = reading.skipped;
    let mut layout = String::new();
    let mut left_out = BTreeSet::new();
    for (name, column) in reading.table.columns() {
        let cells = column.cells();
        let names = volatile.of_column(name);
        if !names.is_empty() {
            // It must still be there, and be as long.
            text.push(format!("{name}: {} volatile cells", cells.len()));
            left_out.extend(names);
        } else if column.is_numeric() && !column.is_blank() {
            let values = cells.iter().map(|cell| cell.number().unwrap_or(f64::NAN));
            series.insert(name.to_owned(), values.collect());
            let integers = cells.iter().filter(|cell| matches!(cell, Cell::Int(_)));
            layout.extend(
                integers
                    .map(Cell::to_string)
                    .filter(|it| is_long_integer(it)),
            );
        } else {
            text.push(name.to_owned());
            text.extend(cells.iter().map(Cell::to_string));
        }
    }
    Numbers {
        left_out,
        ..Numbers::new(series, text, &layout)
    }
}

fn of_json(text: &str, volatile: &Volatile) -> Numbers {
    match without_keys(text, volatile) {
        Some((steady, left_out)) => Numbers {
            left_out,
            ..of_text(&steady)
        },
        None => of_text(text),
    }
}

fn is_long_integer(word: &str) -> bool {
    let digits = word.trim_start_matches(['-', '+']);
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && digits
            .parse()
            .is_ok_and(|size: f64| size > MAX_EXACT as f64)
}

/// What stands in double quotes is text, and so is a word such as `007`.
fn of_text(text: &str) -> Numbers {
    let (mut numbers, mut words, mut layout) = (Vec::new(), Vec::new(), String::new());
    let is_separator = |c: char| c.is_whitespace() || ",;:=[](){}\"".contains(c);
    let mut is_quoted = false;
    let separators = text.matches(is_separator).chain([""]);
    for (word, separator) in text.split(is_separator).zip(separators) {
        let is_padded = matches!(word.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let number = word
            .parse::<f64>()
            .ok()
            .filter(|_| !is_quoted && !is_padded);
        numbers.extend(number);
        words.push(number.map_or(word, |_| "#").to_owned());
        layout += separator;
        let escapes = word.len() - word.trim_end_matches('\\').len();
        is_quoted ^= separator == "\"" && escapes.is_multiple_of(2);
    }
    layout.extend(text.split(is_separator).filter(|it| is_long_integer(it)));
    let series = (!numbers.is_empty()).then(|| ("numbers".to_owned(), numbers));
    Numbers::new(series.into_iter().collect(), words, &layout)
}
