//! Delimited text as rows of cells.

use std::borrow::Cow;

use anyhow::{Result, bail};

use super::layout::WHERE;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// How a text's cells are set apart.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub quote: Option<u8>,
}

/// The rows of a text under one separator. It reuses one buffer, so it is no `Iterator`.
///
/// It splits as the crate `csv` does, but copies only a field with a quote inside it.
pub struct Records<'a> {
    text: &'a str,
    dialect: Dialect,
    /// The next byte, and its line.
    at: usize,
    line: usize,
    block: Block,
    fields: Vec<Cow<'a, str>>,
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
    fields: &'a [Cow<'a, str>],
    dialect: Dialect,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        Self {
            text,
            dialect,
            at: 0,
            line: 1,
            block: Block::at(text, 0, dialect.separator),
            fields: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Option<Record<'_>> {
        self.skip_line_breaks();
        let (start, line) = (self.at, self.line);
        if start == 0 && self.text.starts_with(BYTE_ORDER_MARK) {
            self.at = BYTE_ORDER_MARK.len();
            self.skip_line_breaks();
        }
        self.peek()?;
        self.fields.clear();
        loop {
            // With one `push` for both, each field would take a slow detour through memory.
            if let Some(quote) = self.dialect.quote.filter(|&it| self.peek() == Some(it)) {
                let field = self.quoted_field(quote);
                self.fields.push(field);
            } else {
                let field = self.rest_of_field();
                self.fields.push(field.into());
            }
            if self.peek() != Some(self.dialect.separator) {
                break;
            }
            self.at += 1;
        }
        let raw = &self.text[start..self.at];
        Some(Record {
            line,
            start,
            raw: raw.trim_end_matches(['\r', '\n']),
            is_plain: self.line == line && raw.as_bytes()[0].is_ascii_alphanumeric(),
            fields: &self.fields,
            dialect: self.dialect,
        })
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn skip_line_breaks(&mut self) {
        while let Some(byte @ (b'\r' | b'\n')) = self.peek() {
            self.at += 1;
            self.line += usize::from(byte == b'\n');
        }
    }

    /// All up to the next separator or line break.
    #[inline(always)]
    fn rest_of_field(&mut self) -> &'a str {
        let start = self.at;
        loop {
            if self.at >= self.block.start + Block::SIZE {
                self.block = Block::at(self.text, self.at, self.dialect.separator);
            }
            let ends = self.block.ends >> (self.at - self.block.start);
            if ends != 0 {
                self.at += ends.trailing_zeros() as usize;
                return &self.text[start..self.at];
            }
            self.at = self.block.start + Block::SIZE;
        }
    }

    /// Two quotes stand for one, and a quote that is never closed takes the rest of the text.
    fn quoted_field(&mut self, quote: u8) -> Cow<'a, str> {
        let mut field = Cow::Borrowed("");
        loop {
            let inside = &self.text[self.at + 1..];
            let length = memchr::memchr(quote, inside.as_bytes());
            let piece = &inside[..length.unwrap_or(inside.len())];
            field += piece;
            self.line += piece.bytes().filter(|&byte| byte == b'\n').count();
            self.at = self.text.len().min(self.at + piece.len() + 2);
            if self.peek() != Some(quote) {
                return field + self.rest_of_field();
            }
            field.to_mut().push(quote.into());
        }
    }
}

/// Where fields may end among 64 bytes of a text. Cells are too short to search each by `memchr`.
struct Block {
    start: usize,
    /// A bit for each separator, line break and byte beyond the text.
    ends: u64,
}

impl Block {
    const SIZE: usize = 64;

    fn at(text: &str, start: usize, separator: u8) -> Self {
        let rest = &text.as_bytes()[start..];
        let padded = || std::array::from_fn(|index| rest.get(index).copied().unwrap_or(separator));
        let bytes: [u8; Self::SIZE] = rest.first_chunk().copied().unwrap_or_else(padded);
        let flags = bytes.map(|it| u8::from((it == separator) | (it == b'\r') | (it == b'\n')));
        // The product has the lowest bits of eight bytes side by side in its highest byte.
        let pack = |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let eights = flags.as_chunks().0.iter();
        let ends = eights.rfold(0, |ends, &eight| ends << 8 | pack(eight));
        Self { start, ends }
    }
}

impl<'a> Record<'a> {
    /// Without the spaces around them, unless those are quoted. A run of spaces is one separator.
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let keeps_empty = self.dialect.separator != b' ';
        let (raw, quote) = (self.raw, self.dialect.quote);
        let cells = self.fields.iter().map(move |field| tidy(field, raw, quote));
        cells.filter(move |cell| keeps_empty || !cell.is_empty())
    }

    /// Programs write `""` for a missing value that is alone in its row.
    #[inline]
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
        if self.is_plain {
            return Ok(());
        }
        let is_open = |field: &Cow<str>| !is_quoted(field, self.raw, self.dialect.quote);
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

#[inline(always)]
fn tidy<'a>(field: &'a str, raw: &str, quote: Option<u8>) -> &'a str {
    // Nearly every cell has nothing to trim, and this is the reader's innermost loop.
    let is_solid = |end: Option<&u8>| end.is_some_and(u8::is_ascii_graphic);
    if is_solid(field.as_bytes().first()) && is_solid(field.as_bytes().last()) {
        return field;
    }
    trimmed(field, raw, quote)
}

#[cold]
fn trimmed<'a>(field: &'a str, raw: &str, quote: Option<u8>) -> &'a str {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row's line, its text in the file and its fields.
    type Rows = Vec<(usize, String, Vec<String>)>;

    fn by_us(text: &str, dialect: Dialect) -> Rows {
        let mut records = Records::new(text, dialect);
        let mut rows = Vec::new();
        while let Some(record) = records.advance() {
            assert!(text[record.start..].starts_with(record.raw));
            let fields = record.fields.iter().map(Cow::to_string).collect();
            rows.push((record.line, record.raw.to_owned(), fields));
        }
        rows
    }

    fn by_the_library(text: &str, dialect: Dialect) -> Rows {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(dialect.separator)
            .quoting(dialect.quote.is_some())
            .quote(dialect.quote.unwrap_or_default())
            .from_reader(text.as_bytes());
        let mut fields = csv::StringRecord::new();
        let mut rows = Vec::new();
        while reader.read_record(&mut fields).unwrap() {
            let end = reader.position().byte() as usize;
            let span = &text[fields.position().unwrap().byte() as usize..end];
            let raw = span.trim_start_matches(['\r', '\n']);
            let line = 1 + text[..end - raw.len()].matches('\n').count();
            let raw = raw.trim_end_matches(['\r', '\n']).to_owned();
            rows.push((line, raw, fields.iter().map(str::to_owned).collect()));
        }
        rows
    }

    #[test]
    fn random_texts_split_as_the_csv_crate_splits_them() {
        let pieces = Vec::from_iter(
            ",/,/,/;/ /\t/\"/\"/'/\n/\n/\r/\r\n/a/é/\u{feff}/1.25/0.123456789012345".split('/'),
        );
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..5_000 {
            let length = random.usize(..80);
            let text = String::from_iter((0..length).map(|_| *random.choice(&pieces).unwrap()));
            let dialect = Dialect {
                separator: random.choice(*b",,;\t ").unwrap(),
                quote: random.choice([Some(b'"'), Some(b'\''), None]).unwrap(),
            };
            let expected = by_the_library(&text, dialect);
            assert_eq!(by_us(&text, dialect), expected, "{text:?}");
        }
    }
}
