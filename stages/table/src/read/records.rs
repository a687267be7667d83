//! Delimited text as rows of cells.

use anyhow::{Result, bail};
use csv::{ReaderBuilder, StringRecord};

use super::layout::WHERE;

/// How a text's cells are set apart.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
}

/// The rows of a text under one separator. It reuses one buffer, so it is no `Iterator`.
pub struct Records<'a> {
    text: &'a str,
    dialect: Dialect,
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
    dialect: Dialect,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(dialect.separator)
            .quoting(dialect.quote.is_some())
            .quote(dialect.quote.unwrap_or_default())
            .from_reader(text.as_bytes());
        Self {
            text,
            dialect,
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
            dialect: self.dialect,
        })
    }
}

impl<'a> Record<'a> {
    /// Without the spaces around them, unless those are quoted. A run of spaces is one separator.
    pub fn cells(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let keeps_empty = self.dialect.separator != b' ';
        let (raw, quote) = (self.raw, self.dialect.quote);
        let cells = self.fields.iter().map(move |field| tidy(field, raw, quote));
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
        let separator = char::from(self.dialect.separator);
        let is_own_cell = separator != ' ' && rest.starts_with(separator);
        let word = rest.split(separator).next().unwrap_or(rest);
        let is_error = word.starts_with(char::is_uppercase) && word == word.to_uppercase();
        !is_own_cell && !is_error
    }

    /// Fails if a stray quote has swallowed the rows that follow it.
    pub fn ensure_quotes_close(&self) -> Result<()> {
        if self.is_plain || !self.fields.as_slice().contains('\n') {
            return Ok(());
        }
        let is_open = |field: &str| !is_quoted(field, self.raw, self.dialect.quote);
        let mut of_several_lines = self.fields.iter().filter(|field| field.contains('\n'));
        if of_several_lines.any(is_open) {
            bail!(
                "row {} opens a quote that it does not close; if quotes are plain text here, set \
                 `quote: none` {WHERE}",
                self.line
            );
        }
        Ok(())
    }

    /// Fails if its quotes may as well be plain text, since each line has `width` cells without them.
    pub fn ensure_quotes_are_meant(&self, width: usize) -> Result<()> {
        let separator = char::from(self.dialect.separator);
        // Programs that separate by tabs often do no quoting. With others it is rare.
        let is_suspect = match separator {
            '\t' => self.raw.contains('"'),
            // Two lines of prose may well have a comma each.
            _ => {
                !self.is_plain && self.raw.contains('\n') && self.raw.matches(separator).count() > 2
            }
        };
        let lines = || self.raw.lines().map(|line| line.split(separator));
        let is_lone = |cell: &str| {
            let rest = cell.trim_end().strip_prefix('"');
            rest.is_some_and(|rest| !rest.ends_with('"'))
        };
        if is_suspect
            && width > 1
            && lines().all(|cells| cells.count() == width)
            && lines().flatten().any(is_lone)
        {
            bail!(
                "row {} has a quote that may be plain text, or join cells; set `quote` to `none` or \
                 to `'\"'` {WHERE}",
                self.line
            );
        }
        Ok(())
    }
}

#[inline]
fn tidy<'a>(field: &'a str, raw: &str, quote: Option<u8>) -> &'a str {
    // Nearly every cell has nothing to trim, and this is the reader's innermost loop.
    let is_solid = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
    if is_solid(field.as_bytes().first()) && is_solid(field.as_bytes().last()) {
        return field;
    }
    let cell = field.trim();
    if cell != field && is_quoted(field, raw, quote) && cell.parse::<f64>().is_err() {
        return field;
    }
    // After a space, the parser takes a quote for part of the cell.
    let quote = quote.map(char::from).filter(|_| field.starts_with(' '));
    let inner = quote.and_then(|quote| cell.strip_prefix(quote)?.strip_suffix(quote));
    inner.unwrap_or(cell)
}

/// The parser does not say whether it found `field` in quotes.
fn is_quoted(field: &str, raw: &str, quote: Option<u8>) -> bool {
    let Some(quote) = quote.map(char::from).filter(|&quote| raw.contains(quote)) else {
        return false;
    };
    let escaped = field.replace(quote, &format!("{quote}{quote}"));
    raw.contains(&format!("{quote}{escaped}{quote}"))
}
