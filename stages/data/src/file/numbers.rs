//! Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The decimal mark. The other mark may group thousands.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// The one mark under which all of `rows` read as numbers, or under which they read the same.
    pub fn infer<const N: usize>(rows: &[(usize, [String; N])], separator: u8) -> Result<Self> {
        let cells = || {
            rows.iter().flat_map(|(row, cells)| {
                cells
                    .iter()
                    .map(move |cell| (row, cell, Self::Point.parse(cell), Self::Comma.parse(cell)))
            })
        };
        let needs_point = cells().find(|(.., point, comma)| point.is_some() && comma.is_none());
        let needs_comma = cells().find(|(.., point, comma)| point.is_none() && comma.is_some());
        // Semicolons are the mark of a spreadsheet whose language may group thousands by points.
        let doubtful = cells().find(|(_, cell, point, comma)| {
            point
                .zip(*comma)
                .is_some_and(|(a, b)| a.is_finite() && a != b)
                && (separator == b';' || cell.contains(','))
        });
        match (needs_point, needs_comma, doubtful) {
            (Some((a, point, ..)), Some((b, comma, ..)), _) => {
                bail!(
                    "row {a} has a decimal point (`{point}`), and row {b} a decimal comma (`{comma}`)"
                )
            }
            (None, Some(_), _) => Ok(Self::Comma),
            (None, None, Some((row, cell, ..))) => bail!(
                "row {row}: `{cell}` may have a decimal mark or a thousands separator; set `decimal` to `point` or `comma`"
            ),
            _ => Ok(Self::Point),
        }
    }

    pub fn parse(self, text: &str) -> Option<f64> {
        let (mark, grouping) = if matches!(self, Self::Point) {
            ('.', ',')
        } else {
            (',', '.')
        };
        let text = text.replace('−', "-");
        let (whole, fraction) = text
            .split_once(mark)
            .map_or((text.as_str(), None), |(whole, fraction)| {
                (whole, Some(fraction))
            });
        let groups: Vec<&str> = whole
            .split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’'])
            .collect();
        let first = groups[0].trim_start_matches(['-', '+']);
        let in_threes = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups[1..]
                .iter()
                .all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
        if groups.len() > 1 && !in_threes {
            return None;
        }
        (groups.concat() + &fraction.map_or(String::new(), |fraction| format!(".{fraction}")))
            .parse()
            .ok()
    }
}
