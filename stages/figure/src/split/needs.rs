//! What a plot asks of its table.

#[derive(Clone, Copy)]
pub struct Needs<'a> {
    /// For x and y.
    pub along: [Along; 2],
    pub rows: RowsAre,
    /// A third column that it measures, as by a colour.
    pub value: Option<&'a String>,
    /// The further columns that `data.csv` has, or `None` for all.
    pub more_columns: Option<&'a [String]>,
    /// The default of `log_x` and `log_y`.
    pub is_log: bool,
    /// Whether it draws the input `fit`.
    pub takes_fit: bool,
}

impl Needs<'_> {
    /// A number y for each repeat at each x.
    pub const USUAL: Self = Self {
        along: [Along::NumbersOrNames, Along::Numbers],
        rows: RowsAre::Repeats,
        value: None,
        more_columns: Some(&[]),
        is_log: false,
        takes_fit: false,
    };
}

/// What lies along an axis.
#[derive(Clone, Copy, PartialEq)]
pub enum Along {
    Numbers,
    /// Categories if the column is text, or if `categories` asks for them.
    NumbersOrNames,
    /// Categories, in each of which the series stand side by side.
    Names,
    /// The cells of a grid, one for each value.
    Cells,
    /// What the plot counts. The axis has no column.
    Counts,
}

/// What it means if several rows of a series have one x.
#[derive(Clone, Copy, PartialEq)]
pub enum RowsAre {
    /// They must differ in `over`.
    Repeats,
    /// The same if the table has that column. Otherwise any rows may.
    RepeatsIfNamed,
    /// Any rows may, as x is measured too.
    Observations,
}
