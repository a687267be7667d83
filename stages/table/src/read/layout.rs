//! What a user may say of how a file is written.

use anyhow::ensure;
use encoding_rs::Encoding;
use respline_stage::Cell;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Decimal;

/// Each is needed only where a stage stops and asks for it.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct Layout {
    /// The number of the header's row, or a list of them if it has several, of which the first has the names. `true`
    /// takes a row that could be data. For a file with no header, a list of names, or `false` for `column_1` and so on.
    pub(super) header: Option<HeaderChoice>,
    /// How many rows at the end are not data. With 0, a row of totals is data too.
    pub(super) footer: Option<usize>,
    /// The character around a cell that holds a separator, or `none`. By default `"`.
    pub(super) quote: Option<Quote>,
    /// Whether a row that starts with `#`, and could be data, is a comment.
    pub(super) comment: Option<bool>,
    /// The decimal mark, if the numbers could be read in several ways.
    pub(super) decimal: Option<Decimal>,
    /// The text's encoding, such as `windows-1252` or `shift_jis`. By default UTF-8, or what a byte-order mark says.
    pub(super) encoding: Option<EncodingName>,
}

impl Layout {
    pub(super) const UNSAID: Self = Self {
        header: None,
        footer: None,
        quote: None,
        comment: None,
        decimal: None,
        encoding: None,
    };

    /// Takes every row for data and never asks, for a file that is only shown or compared.
    pub const AS_IT_STANDS: Self = Self {
        header: Some(HeaderChoice::Exists(true)),
        footer: Some(0),
        quote: Some(Quote(Some(b'"'))),
        comment: Some(false),
        decimal: None,
        encoding: None,
    };

    pub fn with_decimal(decimal: Option<Decimal>) -> Self {
        Self {
            decimal,
            ..Self::UNSAID
        }
    }

    pub(super) fn quote(&self) -> Option<u8> {
        self.quote.map_or(Some(b'"'), |quote| quote.0)
    }

    pub(super) fn encoding(&self) -> &'static Encoding {
        self.encoding.map_or(encoding_rs::UTF_8, |name| name.0)
    }

    /// For a `format` that has its own names and only data.
    pub(super) fn ensure_no_rows_are_named(&self, format: &str) -> anyhow::Result<()> {
        let has_own_header = matches!(self.header, None | Some(HeaderChoice::Exists(true)));
        ensure!(
            has_own_header && self.footer.unwrap_or(0) == 0,
            "`header` and `footer` do not apply to {format}"
        );
        Ok(())
    }

    /// The names for `count` columns that have none of their own.
    pub(super) fn names(&self, count: usize) -> Vec<String> {
        match &self.header {
            Some(HeaderChoice::Names(names)) => names.iter().map(Cell::to_string).collect(),
            _ => Vec::from_iter((1..=count).map(|number| format!("column_{number}"))),
        }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "`header` must be true, false, a row's number, a list of those, or a list of names"
)]
#[schemars(inline)]
pub(super) enum HeaderChoice {
    Exists(bool),
    Row(usize),
    Rows(Vec<usize>),
    Names(Vec<Cell>),
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub(super) struct Quote(Option<u8>);

impl TryFrom<String> for Quote {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_bytes() {
            b"none" | b"" => Ok(Self(None)),
            &[mark] if mark.is_ascii_punctuation() && !b",;|".contains(&mark) => {
                Ok(Self(Some(mark)))
            }
            _ => Err(format!(
                "`quote` must be a mark such as `'`, or `none`, and not `{text}`"
            )),
        }
    }
}

impl From<Quote> for String {
    fn from(quote: Quote) -> Self {
        quote
            .0
            .map_or("none".into(), |mark| char::from(mark).into())
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub(super) struct EncodingName(&'static Encoding);

impl TryFrom<String> for EncodingName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let known = Encoding::for_label_no_replacement(name.as_bytes());
        known.map(Self).ok_or_else(|| {
            format!(
                "there is no `encoding` called `{name}`; some are `utf-8`, `utf-16`, \
                 `windows-1252`, `latin1`, `macintosh`, `shift_jis` and `gbk`"
            )
        })
    }
}

impl From<EncodingName> for String {
    fn from(name: EncodingName) -> Self {
        name.0.name().to_owned()
    }
}

/// The end of a message that asks for a parameter of the layout.
pub(super) const WHERE: &str = "in the `read` or `dataset` stage that takes this file";
