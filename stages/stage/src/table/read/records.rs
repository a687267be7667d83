//! Delimited text as rows of cells.

use anyhow::{Result, ensure};
use csv::{ReaderBuilder, StringRecord};

/// The rows of a text under one separator. It reuses one buffer, so it is no `Iterator`.
pub struct Records<'a> {
    text: &'a str,
    separator: u8,
    reader: csv::Reader<&'a [u8]>,
    fields: StringRecord,
}

pub struct Record<'a> {
    /// Counted from 1.
    pub line: usize,
    /// Its first byte in the text.
    pub start: usize,
    /// As it stands in the file, without its line break.
    pub raw: &'a str,
    /// Whether it starts with a letter or a digit and has no line break, as most rows of data do.
    is_plain: bool,
    fields: &'a StringRecord,
    separator: u8,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(text.as_bytes());
        Self {
            text,
            separator,
            reader,
            fields: StringRecord::new(),
        }
    }

    pub fn advance(&mut self) -> Option<Record<'_>> {
        // Text in memory cannot fail to be read, and ragged rows are allowed.
        if !self.reader.read_record(&mut self.fields).ok()? {
            return None;
        }
        // A record's position is before any blank lines that precede it.
        let start = self.fields.position()?;
        let span = &self.text[start.byte() as usize..self.reader.position().byte() as usize];
        let raw = span.trim_start_matches(['\r', '\n']);
        let blanks = span[..span.len() - raw.len()]
            .bytes()
            .filter(|&byte| byte == b'\n');
        let line = start.line() as usize + blanks.count();
        // The reader may stop before or after the line feed that ends the row.
        let last_line = self.reader.position().line() as usize - usize::from(raw.ends_with('\n'));
        Some(Record {
            line,
            start: start.byte() as usize + span.len() - raw.len(),
            raw: raw.trim_end_matches(['\r', '\n']),
            is_plain: last_line == line
                && raw
                    .as_bytes()
                    .first()
                    .is_some_and(u8::is_ascii_alphanumeric)
                && !self.fields.as_slice().ends_with('\n'),
            fields: &self.fields,
            separator: self.separator,
        })
    }
}

impl<'a> Record<'a> {
    /// Without the spaces around them, unless those are quoted. A run of spaces is one separator.
    pub fn cells(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let keeps_empty = self.separator != b' ';
        let raw = self.raw;
        let cells = self.fields.iter().map(move |field| tidy(field, raw));
        cells.filter(move |cell| keeps_empty || !cell.is_empty())
    }

    /// Programs write `""` for a missing value that is alone in its row.
    pub fn is_blank(&self) -> bool {
        !self.is_plain && self.cells().all(str::is_empty) && self.raw != "\"\""
    }

    /// Whether it starts as a comment does. Spreadsheets' errors, such as `#N/A`, do not.
    pub fn starts_as_comment(&self) -> bool {
        if self.is_plain {
            return false;
        }
        let Some(rest) = self.raw.trim_start().strip_prefix('#') else {
            return false;
        };
        let is_own_cell =
            self.separator != b' ' && rest.as_bytes().first() == Some(&self.separator);
        let word = rest
            .split(char::from(self.separator))
            .next()
            .unwrap_or(rest);
        let is_error = word.starts_with(char::is_uppercase) && word == word.to_uppercase();
        !is_own_cell && !is_error
    }

    /// Fails if a stray quote has swallowed the rows that follow it.
    pub fn ensure_quotes_close(&self) -> Result<()> {
        if self.is_plain || !self.fields.as_slice().contains('\n') {
            return Ok(());
        }
        let is_closed = |field: &str| is_quoted(field, self.raw);
        ensure!(
            self.fields
                .iter()
                .filter(|field| field.contains('\n'))
                .all(is_closed),
            "row {} opens a quote that it does not close",
            self.line
        );
        Ok(())
    }
}

#[inline]
fn tidy<'a>(field: &'a str, raw: &str) -> &'a str {
    // Nearly every cell has nothing to trim, and this is the reader's innermost loop.
    let is_solid = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
    if is_solid(field.as_bytes().first()) && is_solid(field.as_bytes().last()) {
        return field;
    }
    let cell = field.trim();
    if cell != field && is_quoted(field, raw) && cell.parse::<f64>().is_err() {
        return field;
    }
    // After a space, the parser takes a quote for part of the cell.
    let quoted = field
        .starts_with(' ')
        .then(|| cell.strip_prefix('"')?.strip_suffix('"'));
    quoted.flatten().unwrap_or(cell)
}

/// The parser does not say whether it found `field` in quotes.
fn is_quoted(field: &str, raw: &str) -> bool {
    raw.contains('"') && raw.contains(&format!("\"{}\"", field.replace('"', "\"\"")))
}
