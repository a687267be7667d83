//! Tables from NumPy's `.npy` files, as `numpy.lib.format` describes them.

use anyhow::{Context, Result, bail, ensure};
use polars_arrow::types::NativeType;
use polars_utils::float16::pf16;
use respline_stage::Cell;
use serde::Deserialize;

use super::Reader;
use crate::number::{from_half, from_single};
use crate::{Column, Number, Table};

pub const MAGIC: &[u8] = b"\x93NUMPY";
const DAMAGED: &str = "the array is damaged or cut short";

#[derive(Deserialize)]
struct Preamble {
    descr: Description,
    fortran_order: bool,
    shape: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Description {
    Plain(String),
    /// The name and the type of each field of a record.
    Fields(Vec<(String, String)>),
}

/// A type such as `<f8`.
#[derive(Clone, Copy)]
struct Type {
    is_big_endian: bool,
    kind: char,
    size: usize,
}

/// Where a column's values are among the bytes.
struct Field {
    name: String,
    of: Type,
    start: usize,
    stride: usize,
}

/// A vector is one column, and a matrix has its own. Records give a column for each field.
pub fn read(bytes: &[u8], reader: Reader) -> Result<Table> {
    let (header, data) = split(bytes).context(DAMAGED)?;
    let header: Preamble = json5::from_str(&as_json(header))
        .ok()
        .context("the array is damaged, or its records hold further arrays")?;
    let (rows, width) = match (&header.shape[..], &header.descr) {
        ([], _) => (1, 1),
        (&[rows], _) => (rows, 1),
        (&[rows, width], Description::Plain(_)) => (rows, width),
        (shape, _) => bail!("an array of the shape {shape:?} is no table; reshape it first"),
    };
    reader.make_room(rows.max(1).saturating_mul(width))?;
    let fields = header.fields(rows, width, reader)?;
    let rows = rows.min(reader.row_limit());
    reader.make_room(rows.saturating_mul(fields.len()))?;

    let mut table = Table::new();
    for field in fields.iter().filter(|field| field.of.kind != 'V') {
        let cell = |row: usize| {
            let rest = data.get(field.start + row * field.stride..);
            let bytes = rest.and_then(|rest| rest.get(..field.of.size));
            field.of.cell(bytes.context(DAMAGED)?)
        };
        let cells: Vec<_> = (0..rows).map(cell).collect::<Result<_>>()?;
        ensure!(
            !table.has(&field.name),
            "`header` has `{}` twice",
            field.name
        );
        table.set(&field.name, Column::of(&cells));
    }
    Ok(table)
}

/// The header's text, and the values' bytes.
fn split(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match bytes[MAGIC.len()..] {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}

/// A Python literal is JSON5 but for its tuples and booleans. Every second piece is a quoted text.
fn as_json(literal: &str) -> String {
    let mut pieces = Vec::from_iter(literal.split('\'').map(str::to_owned));
    for piece in pieces.iter_mut().step_by(2) {
        *piece = piece.replace('(', "[").replace(')', "]").to_lowercase();
    }
    pieces.join("'")
}

impl Preamble {
    fn fields(&self, rows: usize, width: usize, reader: Reader) -> Result<Vec<Field>> {
        let typed: Vec<(String, Type)> = match &self.descr {
            Description::Plain(code) => {
                let (names, of) = (reader.layout.names(width), Type::parse(code)?);
                let count = names.len();
                ensure!(
                    count == width,
                    "`header` has {count} names, and the array has {width} columns"
                );
                names.into_iter().map(|name| (name, of)).collect()
            }
            Description::Fields(fields) => {
                let typed =
                    |(name, code): &(String, String)| Ok((name.clone(), Type::parse(code)?));
                fields.iter().map(typed).collect::<Result<_>>()?
            }
        };
        let is_by_column = self.fortran_order && width > 1;
        let row_size = typed.iter().map(|(_, of)| of.size).sum();
        let mut fields = Vec::new();
        let mut start = 0;
        for (name, of) in typed {
            let (stride, extent) = match is_by_column {
                true => (of.size, of.size * rows),
                false => (row_size, of.size),
            };
            fields.push(Field {
                name,
                of,
                start,
                stride,
            });
            start += extent;
        }
        Ok(fields)
    }
}

impl Type {
    fn parse(code: &str) -> Result<Self> {
        let mut letters = code.chars();
        let (order, kind) = (letters.next(), letters.next().unwrap_or_default());
        let size = match (kind, letters.as_str().parse::<u16>().map(usize::from)) {
            ('b', Ok(size @ 1)) | ('f', Ok(size @ (2 | 4 | 8))) => size,
            ('i' | 'u', Ok(size @ (1 | 2 | 4 | 8))) => size,
            // `V` pads a record.
            ('S' | 'V', Ok(size @ 1..)) => size,
            ('U', Ok(characters @ 1..)) => 4 * characters,
            _ => bail!("an array of the type `{code}` is not read; convert it to numbers or text"),
        };
        let is_big_endian = order == Some('>');
        Ok(Self {
            is_big_endian,
            kind,
            size,
        })
    }

    fn cell(self, bytes: &[u8]) -> Result<Cell> {
        let bits = |bytes: &[u8]| {
            let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
            match self.is_big_endian {
                true => bytes.iter().fold(0, append),
                false => bytes.iter().rev().fold(0, append),
            }
        };
        Ok(match (self.kind, self.size) {
            ('b', _) => (bytes[0] != 0).into(),
            ('u', _) => Number::Whole(bits(bytes).into()).cell(),
            ('i', size) => {
                let unused = 64 - 8 * size;
                ((bits(bytes) << unused).cast_signed() >> unused).into()
            }
            ('f', 2) => from_half(pf16::from_le_bytes((bits(bytes) as u16).to_le_bytes())).into(),
            ('f', 4) => from_single(f32::from_bits(bits(bytes) as u32)).into(),
            ('f', _) => f64::from_bits(bits(bytes)).into(),
            ('U', _) => {
                let text = bytes
                    .chunks(4)
                    .map(|code| char::from_u32(bits(code) as u32));
                let text: String = text.collect::<Option<_>>().context(DAMAGED)?;
                text.trim_end_matches('\0').into()
            }
            _ => {
                let length = bytes
                    .iter()
                    .rposition(|&byte| byte != 0)
                    .map_or(0, |last| last + 1);
                bytes[..length].escape_ascii().to_string().into()
            }
        })
    }
}
