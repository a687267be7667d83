//! Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Number;

/// The decimal mark. The other mark may group thousands.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    pub(super) fn parse(self, text: &str) -> Option<Number> {
        Number::parse(&self.normalise(text)?)
    }

    /// `text` with a decimal point and no grouping, if its groups are those of a number.
    pub(super) fn normalise(self, text: &str) -> Option<String> {
        let (mark, grouping) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        let whole = text.split(mark).next()?;
        let mut groups = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
        let first = groups.next()?;
        let mut plain = first.replace('−', "-");
        let digits = plain.trim_start_matches(['-', '+']);
        let can_lead = (1..=3).contains(&digits.len()) && !digits.starts_with('0');
        for group in groups {
            if !can_lead || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            plain += group;
        }
        if let Some(fraction) = text[whole.len()..].strip_prefix(mark) {
            if fraction.is_empty() && self == Self::Comma {
                return None;
            }
            plain.push('.');
            plain.extend(fraction.chars().map(|c| if c == '−' { '-' } else { c }));
        }
        Some(plain)
    }
}

/// What the cells of a column say of their decimal mark. Each field is the first such row.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub needs_point: Option<usize>,
    pub needs_comma: Option<usize>,
    /// It is a different number under each mark, as `1,234` is.
    pub doubtful: Option<usize>,
    pub no_number: Option<usize>,
    /// Whether a cell with a comma cannot be a list of whole numbers, as `64,64` can.
    pub is_no_list: bool,
    /// Lists of sizes, such as `128,256,512`, are even, and thousands seldom all are.
    pub has_odd_item: bool,
}

impl Evidence {
    pub fn of<'a>(cells: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let mut evidence = Self::default();
        for (row, cell) in cells {
            if cell.contains(',') {
                evidence.is_no_list |= !could_be_list(cell);
                let is_odd = |item: &str| item.ends_with(['1', '3', '5', '7', '9']);
                evidence.has_odd_item |= cell.split(',').any(is_odd);
            }
            let finding = match (Decimal::Point.parse(cell), Decimal::Comma.parse(cell)) {
                (Some(point), Some(comma)) if point == comma => continue,
                (Some(_), Some(_)) => &mut evidence.doubtful,
                (Some(_), None) => &mut evidence.needs_point,
                (None, Some(_)) => &mut evidence.needs_comma,
                (None, None) => {
                    evidence.no_number = Some(row);
                    break;
                }
            };
            finding.get_or_insert(row);
        }
        evidence
    }

    /// The mark that these cells prove.
    pub fn mark(self) -> Option<Decimal> {
        match (self.needs_point, self.needs_comma, self.no_number) {
            (Some(_), None, None) => Some(Decimal::Point),
            (None, Some(_), None) => Some(Decimal::Comma),
            _ => None,
        }
    }
}

/// No list pads its items, and one that starts with 0, such as the devices `0,1`, has single digits.
fn could_be_list(cell: &str) -> bool {
    let is_item = |item: &str| {
        let is_padded = item.len() > 1 && (item.starts_with('0') || cell.starts_with('0'));
        !is_padded && item.bytes().all(|byte| byte.is_ascii_digit())
    };
    cell.split(',').all(is_item)
}
