//! A table from delimited text.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::{Result, anyhow, bail, ensure};
use respline_stage::hint;

use super::header::{self, Header};
use super::layout::WHERE;
use super::locale::{self, Meant};
use super::records::{Record, Records};
use super::typing::{Builder, Built};
use super::{Decimal, Reader, Reading, footer};
use crate::Table;
use crate::columns::names::Names;

/// A text whose header has been found.
struct Sheet<'a> {
    text: &'a str,
    header: Header,
    /// The line of a row that sums up the others.
    totals: Option<usize>,
    /// If some bytes could not be decoded, what to say of a cell that has them.
    garbled: Option<&'a str>,
    reader: Reader<'a>,
}

/// What a row of the file is.
#[derive(PartialEq)]
enum Role {
    Data,
    /// A title, a comment or a summary.
    Remark,
    /// It starts with `#`, and yet could be data, as `#ff0000,3` could.
    Hashed,
    /// A blank row, or the header.
    Nothing,
}

pub fn read(text: &str, garbled: Option<&str>, reader: Reader) -> Result<Reading> {
    let text = with_line_feeds(text);
    let layout = reader.layout;
    let (mut text, mut notes) = footer::split_off_rows(&text, layout.footer.unwrap_or(0));
    let mut header = header::find(text, layout, reader.only);
    if let Ok(Header { dialect, names, .. }) = &header
        && layout.footer.is_none()
        && names.len() > 1
    {
        (text, notes) = footer::split_off_notes(text, dialect.separator.into());
        if !notes.is_empty() {
            header = header::find(text, layout, reader.only);
        }
    }
    let mut sheet = Sheet {
        text,
        header: header?,
        totals: None,
        garbled,
        reader,
    };
    let mut reading = sheet.read()?;
    if layout.footer.is_none()
        && reading.table.len() < reader.row_limit()
        && let Some(row) = footer::row_of_totals(&reading.table, |row| sheet.line_of(row))?
    {
        // Its label may have made text of a column of numbers.
        sheet.totals = Some(sheet.line_of(row));
        reading = sheet.read()?;
    }
    reading.skipped.extend(notes.lines().map(str::to_owned));
    if reader.wants_lines {
        reading.lines = sheet.lines().collect();
    }
    Ok(reading)
}

/// The parser ends a row at a lone carriage return too, but counts only line feeds.
fn with_line_feeds(text: &str) -> Cow<'_, str> {
    let is_lone = |&at: &usize| !text[at + 1..].starts_with(['\r', '\n']);
    let mut text_with_feeds = Cow::Borrowed(text);
    for at in memchr::memchr_iter(b'\r', text.as_bytes()).filter(is_lone) {
        text_with_feeds.to_mut().replace_range(at..=at, "\n");
    }
    text_with_feeds
}

impl Sheet<'_> {
    fn read(&self) -> Result<Reading> {
        let meanings = self.meanings()?;
        let capacity = self.capacity(meanings.iter().flatten().count())?;
        let start = |meant| match meant {
            Meant::Text => Builder::for_text(capacity),
            Meant::Numbers | Meant::Unsaid => Builder::new(capacity),
        };
        let mut reading = Reading::default();
        let builders = meanings.iter().map(|meant| meant.map(start));
        let mut built = self.scan(builders.collect(), &mut reading)?;

        let (separator, decimal) = (self.header.dialect.separator, self.reader.layout.decimal);
        // `1.234` is a thousand in some languages, whose files show other signs of them.
        let may_group = separator == b';'
            || decimal == Some(Decimal::Comma)
            || (separator != b',' && built.iter().flatten().any(locale::proves_comma));
        let needs_text = |built: &Option<Built>| match built {
            Some(Built::NeedsText) => true,
            Some(Built::Pointed { is_certain, .. }) => may_group && !is_certain,
            _ => false,
        };
        if built.iter().any(needs_text) {
            let again = built.iter().map(needs_text);
            let again = again.map(|is_needed| is_needed.then(|| Builder::for_text(capacity)));
            let texts = self.scan(again.collect(), &mut Reading::default())?;
            for (old, text) in built
                .iter_mut()
                .zip(texts)
                .filter(|(_, text)| text.is_some())
            {
                *old = text;
            }
        }
        let file = locale::Conventions {
            separator,
            decimal,
            line_of: &|row| self.line_of(row),
        };
        let candidates = built
            .into_iter()
            .flatten()
            .zip(meanings.iter().flatten().copied());
        let columns = locale::settle(candidates.collect(), &file);

        let names = self.distinct_names(&mut reading.warnings);
        let read = (0..names.len()).filter(|&index| meanings[index].is_some());
        for (index, column) in read.zip(columns) {
            if !self.header.names[index].is_empty() || !column.is_blank() {
                reading.table.set(&names[index], column);
            }
        }
        self.ensure_legible(&reading.table)?;
        // Beside labels, which a run has even if it fails, an empty row only sets others apart.
        if reading.table.columns().any(|(_, column)| column.is_text()) {
            reading.empty_rows = 0;
        }
        Ok(reading)
    }

    /// For each column that is to be read, what it is meant to hold.
    fn meanings(&self) -> Result<Vec<Option<Meant>>> {
        let Reader { only, .. } = self.reader;
        let known = Names::of(&self.header.names);
        let position = |name: &str| {
            let help = || hint(name, &self.header.names);
            let found = known.find(name)?;
            found.ok_or_else(|| anyhow!("there is no column `{name}`; {}", help()))
        };
        let mut meanings = vec![only.is_empty().then_some(Meant::Unsaid); self.header.names.len()];
        // The first column has the label of a row of totals.
        if let Some(first) = meanings.first_mut() {
            *first = Some(Meant::Unsaid);
        }
        for name in only {
            meanings[position(name)?] = Some(Meant::Unsaid);
        }
        for name in self.reader.as_numbers {
            meanings[position(name)?] = Some(Meant::Numbers);
        }
        for name in self.reader.as_text {
            meanings[position(name)?] = Some(Meant::Text);
        }
        Ok(meanings)
    }

    /// The most rows that there can be, once there is room for `width` cells of each.
    fn capacity(&self, width: usize) -> Result<usize> {
        let lines = memchr::memchr_iter(b'\n', self.text.as_bytes()).count() + 1;
        let rows = lines.min(self.reader.row_limit());
        self.reader.make_room(rows.saturating_mul(width))?;
        Ok(rows)
    }

    /// Gives each column's cells to its builder, if it has one.
    fn scan(
        &self,
        mut builders: Vec<Option<Builder>>,
        reading: &mut Reading,
    ) -> Result<Vec<Option<Built>>> {
        let mut records = Records::new(self.text, self.header.dialect);
        let width = builders.len();
        let mut last_line = None;
        let (mut rows, mut hashed) = (0, Vec::new());
        while let Some(record) = records.advance().filter(|_| rows < self.reader.row_limit()) {
            record.ensure_quotes_close()?;
            if self.reader.layout.quote.is_none() {
                record.ensure_quotes_are_meant(width)?;
            }
            match self.role(&record) {
                role @ (Role::Data | Role::Hashed) => {
                    hashed.extend((role == Role::Hashed).then_some(record.line));
                    self.push_row(&record, &mut builders)?;
                    // With one column, a missing value is a blank line, which the parser skips.
                    let last = last_line.filter(|_| width == 1 && rows > 0);
                    reading.empty_rows +=
                        last.map_or(0, |last: usize| record.line.saturating_sub(last + 1));
                    rows += 1;
                }
                role => {
                    let is_empty = record.is_blank() && record.cells().count() == width;
                    reading.empty_rows +=
                        usize::from(is_empty && record.line >= self.header.data_line);
                    let remark = (role == Role::Remark).then(|| record.raw.to_owned());
                    reading.skipped.extend(remark);
                }
            }
            last_line = Some(record.line);
        }
        if let Some(line) = hashed.first().filter(|_| hashed.len() < rows) {
            bail!(
                "row {line} starts with `#`, and may be a comment or data; set `comment` to `true` \
                 or `false` {WHERE}"
            );
        }
        let built = builders
            .into_iter()
            .map(|builder| builder.map(Builder::finish));
        Ok(built.collect())
    }

    fn push_row(&self, record: &Record, builders: &mut [Option<Builder>]) -> Result<()> {
        let mut cells = record.cells();
        let mut is_short = false;
        for builder in builders {
            let cell = cells.next();
            is_short = cell.is_none();
            if let Some(builder) = builder {
                builder.push(cell.unwrap_or(""));
            }
        }
        // Spaces cannot show which cell of a short row is the empty one.
        let is_unclear = is_short && self.header.dialect.separator == b' ';
        if is_unclear || cells.any(|cell| !cell.is_empty()) {
            let advice = match self.header.dialect.separator {
                b',' => "; quote a cell that has a comma, or separate the columns by semicolons",
                _ => "",
            };
            bail!(
                "row {} has {} cells, and the header has {}{advice}",
                record.line,
                record.cells().count(),
                self.header.names.len()
            );
        }
        Ok(())
    }

    #[inline(always)]
    fn role(&self, record: &Record) -> Role {
        let header = &self.header;
        if record.line == header.line || record.is_blank() {
            return Role::Nothing;
        }
        if record.line < header.data_line || self.totals == Some(record.line) {
            return Role::Remark;
        }
        if record.starts_as_comment() {
            return match self.reader.layout.comment {
                _ if !self.could_be_data(record) => Role::Remark,
                Some(true) => Role::Remark,
                Some(false) => Role::Data,
                None if self.is_name(record) => Role::Data,
                None => Role::Hashed,
            };
        }
        let repeats_header = header.has_numbers && record.cells().eq(&header.names);
        if repeats_header {
            Role::Nothing
        } else {
            Role::Data
        }
    }

    /// For a row that starts with `#`. Where only numbers are read, it is more likely to hide some.
    fn could_be_data(&self, record: &Record) -> bool {
        let Reader { only, .. } = self.reader;
        let has_labels = only.is_empty() || only.len() > self.reader.as_numbers.len();
        let width = self.header.names.len();
        has_labels
            && !self.header.starts_with_numbers
            && !record.raw.trim_start().starts_with("# ")
            && (width.min(2)..=width).contains(&record.cells().count())
    }

    /// Whether its `#` is part of a rank such as `#1`, or of a colour such as `#ff0000`.
    fn is_name(&self, record: &Record) -> bool {
        let name = record.cells().next().unwrap_or("").trim_start_matches('#');
        let is_colour = name.len() == 6 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_colour || name.starts_with(|c: char| c.is_ascii_digit()))
            && !self.header.starts_with_digits
    }

    /// Fails if a column that is needed has bytes that could not be decoded.
    fn ensure_legible(&self, table: &Table) -> Result<()> {
        let Some(advice) = self.garbled else {
            return Ok(());
        };
        let is_garbled = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
        let needed = match self.reader.only {
            [] => table.clone(),
            names => table.select(names)?,
        };
        for (name, column) in needed.columns() {
            ensure!(
                !is_garbled(name),
                "row {}: `{name}` {advice}",
                self.header.line
            );
            if let Some(row) =
                (0..column.len()).find(|&row| column.text(row).is_some_and(is_garbled))
            {
                bail!("row {}: `{}` {advice}", self.line_of(row), column.cell(row));
            }
        }
        Ok(())
    }

    /// The header's names, with those that are repeated replaced.
    fn distinct_names(&self, warnings: &mut Vec<String>) -> Vec<String> {
        let given = &self.header.names;
        let mut taken: HashSet<String> = given.iter().cloned().collect();
        let mut seen = HashSet::new();
        let mut names = Vec::new();
        for (number, name) in (1..).zip(given) {
            if seen.insert(name) {
                names.push(name.clone());
                continue;
            }
            let candidate = |attempt: usize| match name.is_empty() {
                true => format!("column_{number}{}", "_".repeat(attempt)),
                false => format!("{name}_duplicated_{attempt}"),
            };
            let fresh = (0..).map(candidate).find(|new| taken.insert(new.clone()));
            let fresh = fresh.expect("there is no end of names");
            if !name.is_empty() {
                warnings.push(format!(
                    "column {number} is also called `{name}`, and is read as `{fresh}`"
                ));
            }
            names.push(fresh);
        }
        names
    }

    /// The line that each row of the table came from.
    fn lines(&self) -> impl Iterator<Item = usize> {
        let mut records = Records::new(self.text, self.header.dialect);
        let data = std::iter::from_fn(move || {
            let record = records.advance()?;
            let is_data = matches!(self.role(&record), Role::Data | Role::Hashed);
            Some(is_data.then_some(record.line))
        });
        data.flatten().take(self.reader.row_limit())
    }

    fn line_of(&self, row: usize) -> usize {
        self.lines().nth(row).expect("each row came from a line")
    }
}
