//! A table from delimited text.

use std::borrow::Cow;
use std::collections::HashSet;

use anyhow::{Result, anyhow, bail, ensure};

use super::doubts::{self, Gaps, Hashed};
use super::header::{self, Header};
use super::locale::{self, Candidate};
use super::records::{Record, Records};
use super::typing::{Builder, Built};
use super::{Reader, Reading};
use crate::hint;
use crate::table::{Table, find_name};

/// A text whose header has been found.
struct Sheet<'a> {
    text: &'a str,
    header: Header,
    /// Whether the file had bytes that are not UTF-8.
    is_garbled: bool,
    reader: Reader<'a>,
}

/// What a row of the file is.
pub enum Role {
    Data,
    /// A title or a comment.
    Remark,
    /// A blank row, or the header.
    Nothing,
}

pub fn read(text: &str, is_garbled: bool, reader: Reader) -> Result<Reading> {
    // The parser ends a row at a lone carriage return too, but counts only line feeds.
    let first_break = text.find(['\r', '\n']).map_or("", |at| &text[at..]);
    let text = match first_break.as_bytes() {
        [b'\r', next, ..] if !b"\r\n".contains(next) => {
            Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
        }
        _ if !text.contains('\n') => Cow::Owned(text.replace('\r', "\n")),
        _ => Cow::Borrowed(text),
    };
    let header = match reader.only_numbers {
        [] => header::find(&text)?,
        names => header::find_with(&text, names)?,
    };
    let sheet = Sheet {
        text: &text,
        header,
        is_garbled,
        reader,
    };
    let mut reading = match reader.only_numbers {
        [] => sheet.read_all()?,
        names => sheet.read_numbers(names)?,
    };
    if reader.wants_lines {
        reading.lines = sheet.lines().collect();
    }
    Ok(reading)
}

impl Sheet<'_> {
    fn read_all(&self) -> Result<Reading> {
        let width = self.header.names.len();
        let capacity = self.capacity(width)?;
        let kept = self.positions(self.reader.as_text)?;
        let start = |index| match kept.contains(&index) {
            true => Some(Builder::for_text(capacity)),
            false => Some(Builder::new(capacity)),
        };
        let mut reading = Reading::default();
        let mut built = self.scan((0..width).map(start).collect(), &mut reading)?;

        // `1.234` is a thousand in some languages, whose files show other signs of them.
        let may_group = self.header.separator == b';'
            || self.reader.decimal == Some(super::Decimal::Comma)
            || (self.header.separator != b',' && built.iter().flatten().any(locale::proves_comma));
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
        let names = self.distinct_names(&mut reading.warnings)?;
        let candidates = built.into_iter().flatten().zip(&names).enumerate();
        let candidates = candidates.map(|(index, (built, name))| Candidate {
            name,
            built,
            stays_text: kept.contains(&index),
        });
        let columns = locale::settle(candidates.collect(), self, &mut reading.warnings)?;
        let columns = names.iter().zip(columns).zip(&self.header.names);
        let filled = columns.filter(|((_, column), given)| !given.is_empty() || !column.is_blank());
        reading.table = Table::of(filled.map(|(named, _)| named));
        reading.warnings.extend(self.header.warning.clone());
        if doubts::ends_in_total(&reading.table) {
            reading
                .warnings
                .push("the last row looks like a total, and is taken for data".to_owned());
        }
        Ok(reading)
    }

    fn read_numbers(&self, names: &[&str]) -> Result<Reading> {
        let capacity = self.capacity(names.len())?;
        let positions = self.positions(names)?;
        let start = |index| {
            positions
                .contains(&index)
                .then(|| Builder::for_text(capacity))
        };
        let mut reading = Reading::default();
        let width = self.header.names.len();
        let built = self.scan((0..width).map(start).collect(), &mut reading)?;
        let candidates = names
            .iter()
            .zip(positions)
            .map(|(name, position)| Candidate {
                name,
                built: built[position].clone().expect("it was scanned"),
                stays_text: false,
            });
        let columns = locale::settle(candidates.collect(), self, &mut reading.warnings)?;
        reading.table = Table::of(names.iter().zip(columns));
        Ok(reading)
    }

    /// The most rows that there can be, once there is room for `width` cells of each.
    fn capacity(&self, width: usize) -> Result<usize> {
        let lines = memchr::memchr_iter(b'\n', self.text.as_bytes()).count() + 1;
        let rows = lines.min(self.reader.row_limit());
        self.reader.make_room(rows.saturating_mul(width))?;
        Ok(rows)
    }

    fn positions<S: AsRef<str>>(&self, names: &[S]) -> Result<Vec<usize>> {
        let known = &self.header.names;
        let position = |name: &S| {
            let name = name.as_ref();
            let found = find_name(known, name)?;
            found.ok_or_else(|| anyhow!("there is no column `{name}`; {}", hint(name, known)))
        };
        names.iter().map(position).collect()
    }

    /// Gives each column's cells to its builder, if it has one.
    fn scan(
        &self,
        mut builders: Vec<Option<Builder>>,
        reading: &mut Reading,
    ) -> Result<Vec<Option<Built>>> {
        let mut records = Records::new(self.text, self.header.separator);
        let mut rows = 0;
        let mut hashed = Hashed::default();
        let mut gaps = Gaps::default();
        while let Some(record) = records.advance().filter(|_| rows < self.reader.row_limit()) {
            record.ensure_quotes_close()?;
            let role = self.role(&record);
            if self.is_doubtful_comment(&record) {
                hashed.note(record.line, &role);
            }
            gaps.note(&record, &role, builders.len());
            match role {
                Role::Data => self.push_row(&record, &mut builders)?,
                Role::Remark => reading.skipped.push(record.raw.to_owned()),
                Role::Nothing => {}
            }
            rows += usize::from(matches!(role, Role::Data));
        }
        reading.warnings.extend(hashed.warning(rows));
        reading.warnings.extend(gaps.warning());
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
                self.ensure_legible(cell.unwrap_or(""), record.line)?;
                builder.push(cell.unwrap_or(""));
            }
        }
        // Spaces cannot show which cell of a short row is the empty one.
        let is_unclear = is_short && self.header.separator == b' ';
        if is_unclear || cells.any(|cell| !cell.is_empty()) {
            let advice = match self.header.separator {
                b',' => "; quote a cell that has a comma, or separate the columns by semicolons",
                _ => "",
            };
            bail!(
                "row {} has {} cells, and the header in row {} has {}{advice}",
                record.line,
                record.cells().count(),
                self.header.line,
                self.header.names.len()
            );
        }
        Ok(())
    }

    fn role(&self, record: &Record) -> Role {
        let header = &self.header;
        if record.start == header.start || record.is_blank() {
            return Role::Nothing;
        }
        if record.start < header.start {
            return Role::Remark;
        }
        if record.starts_as_comment() {
            // A data set has no use for labels, so a `#` there is more likely to hide a point.
            let is_label = self.is_doubtful_comment(record)
                && !header.starts_with_numbers
                && self.reader.only_numbers.is_empty();
            return if is_label { Role::Data } else { Role::Remark };
        }
        let repeats_header = header.has_numbers && record.cells().eq(&header.names);
        if repeats_header {
            Role::Nothing
        } else {
            Role::Data
        }
    }

    /// Whether it starts with `#`, and yet could be data, as `#ff0000,3` could.
    fn is_doubtful_comment(&self, record: &Record) -> bool {
        if !record.starts_as_comment() || record.start <= self.header.start {
            return false;
        }
        let first = record
            .cells()
            .next()
            .unwrap_or_default()
            .trim_start_matches('#');
        let count = record.cells().count();
        if self.header.starts_with_numbers {
            return first.parse::<f64>().is_ok();
        }
        let width = self.header.names.len();
        count == width || ((2..width).contains(&count) && !first.starts_with(' '))
    }

    fn ensure_legible(&self, cell: &str, line: usize) -> Result<()> {
        ensure!(
            !self.is_garbled || !cell.contains(char::REPLACEMENT_CHARACTER),
            "row {line}: `{cell}` is not UTF-8 text; save the file as UTF-8"
        );
        Ok(())
    }

    /// The header's names, with those that are repeated replaced.
    fn distinct_names(&self, warnings: &mut Vec<String>) -> Result<Vec<String>> {
        let given = &self.header.names;
        let mut taken: HashSet<String> = given.iter().cloned().collect();
        let mut seen = HashSet::new();
        let mut names = Vec::new();
        for (number, name) in (1..).zip(given) {
            self.ensure_legible(name, self.header.line)?;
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
        Ok(names)
    }

    /// The line that each row of the table came from.
    fn lines(&self) -> impl Iterator<Item = usize> {
        let mut records = Records::new(self.text, self.header.separator);
        let data = std::iter::from_fn(move || {
            let record = records.advance()?;
            Some(matches!(self.role(&record), Role::Data).then_some(record.line))
        });
        data.flatten().take(self.reader.row_limit())
    }
}

impl locale::File for Sheet<'_> {
    fn separator(&self) -> u8 {
        self.header.separator
    }

    fn reader(&self) -> Reader<'_> {
        self.reader
    }

    fn line_of(&self, row: usize) -> usize {
        self.lines().nth(row).expect("each row came from a line")
    }
}
