//! The options that every plot takes. A plot's own are in its module.

mod values;

use indexmap::IndexMap;
use respline_stage::{Count, File, Invalid, Many, Positive};
use respline_table::Missing;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::values::{Categories, Colours, Legend, Length, Overlay};
use crate::markup;

pub const PIXELS_IN_AN_INCH: f64 = 96.0;
/// The default `font_size`, at which the layout is not zoomed.
pub const USUAL_POINTS: f64 = 9.0;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Options {
    #[serde(flatten)]
    pub columns: Columns,
    #[serde(flatten)]
    pub appearance: Appearance,
    #[serde(flatten)]
    pub text: Text,
    #[serde(flatten)]
    pub axes: Axes,
}

/// What the table's columns mean.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Columns {
    /// The column on the horizontal axis.
    #[serde(default = "x")]
    pub x: String,
    /// The column on the vertical axis. A histogram has none.
    #[serde(default = "y")]
    pub y: String,
    /// One panel for each value of these columns.
    #[serde(default)]
    pub panels: Many<String>,
    /// One colour for each value of these columns.
    #[serde(default)]
    pub series: Many<String>,
    /// The column that tells repeats apart. `curves` and `fits` draw each, and the other plots summarise them.
    #[serde(default = "seed")]
    pub over: String,
    /// What to do about [missing values](tables.md#missing-values). The notes count them.
    #[serde(default)]
    pub missing: Missing,
}

/// What the figure looks like, and how it is written.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Appearance {
    /// The width, or `[width, height]`, such as `3.25in` or `[8cm, 6cm]`. By default it suits a page.
    #[serde(default)]
    pub size: Many<Length>,
    /// The size of the axes' labels and the legend in points, whatever `size` is. Other text is in proportion.
    #[serde(default = "nine")]
    pub font_size: Positive,
    /// A TrueType or OpenType file. DejaVu Sans serves for any character that it lacks.
    pub font: Option<File>,
    /// Panels in a row. By default up to three, or with several `panels` the number of values of the last.
    pub columns: Option<Count<1, 12>>,
    /// The legend's place. The corners are within the first panel.
    #[serde(default)]
    pub legend: Legend,
    /// The series in the order of the palette, or a map from series to `#rrggbb` or a colour's name.
    pub colours: Option<Colours>,
    /// Whether the notes and the remarks say how the trials ended.
    #[serde(default = "yes")]
    pub counts: bool,
    /// Round the numbers in the CSV files to this many significant digits, to make them smaller. Whole numbers stay.
    pub digits: Option<Count<1, 17>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Text {
    /// A heading inside the figure. Here and in every label, `$\alpha_1^2$` is typeset.
    pub title: Option<String>,
    /// The column's name by default.
    pub x_label: Option<String>,
    /// The column's name by default.
    pub y_label: Option<String>,
    /// What to print in place of some values or names of the columns in `series`, `panels` and categories.
    #[serde(default)]
    pub labels: IndexMap<String, String>,
    /// The legend's name for the input `reference`.
    #[serde(default = "reference")]
    pub reference_label: String,
    /// Two columns of the input `reference`, between which a band is shaded.
    pub reference_band: Option<[String; 2]>,
    /// The legend's name for that band.
    #[serde(default = "band")]
    pub band_label: String,
    /// For the input `overlay`.
    #[serde(default)]
    pub overlay: Overlay,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Axes {
    /// True by default for `scaling` only.
    pub log_x: Option<bool>,
    /// True by default for `scaling` only.
    pub log_y: Option<bool>,
    /// Whether the values of `x` are evenly spaced names, or a list of them in order. Text is, and so is any `x` of `bar` and `box`.
    pub categories: Option<Categories>,
    /// `[low, high]` for the horizontal axis. By default it fits the data.
    pub x_range: Option<[f64; 2]>,
    /// The same for the vertical axis.
    pub y_range: Option<[f64; 2]>,
    /// Whether all panels have the same horizontal axis.
    #[serde(default)]
    pub share_x: bool,
    /// Whether all panels have the same vertical axis.
    #[serde(default)]
    pub share_y: bool,
}

fn x() -> String {
    "x".into()
}

fn y() -> String {
    "y".into()
}

pub fn seed() -> String {
    "seed".into()
}

fn reference() -> String {
    "reference".into()
}

fn band() -> String {
    "band".into()
}

fn nine() -> Positive {
    Positive(USUAL_POINTS)
}

fn yes() -> bool {
    true
}

impl Options {
    /// Each group takes its own keys from `map`, and passes over the others.
    pub fn parse<'de, D: Deserializer<'de> + Copy>(map: D) -> Result<Self, D::Error> {
        Ok(Self {
            columns: Columns::deserialize(map)?,
            appearance: Appearance::deserialize(map)?,
            text: Text::deserialize(map)?,
            axes: Axes::deserialize(map)?,
        })
    }

    /// `logs` says which axes are logarithmic.
    pub fn check(&self, logs: [bool; 2]) -> Result<(), Invalid> {
        let Self {
            appearance,
            text,
            axes,
            ..
        } = self;
        Invalid::when(
            appearance.size.len() > 2,
            "size",
            "must be a width, or [width, height]",
        )?;
        let is_readable = (4.0..=48.0).contains(&appearance.font_size.0);
        Invalid::when(!is_readable, "font_size", "must be from 4 to 48")?;
        if let Some(Err(message)) = appearance.colours.as_ref().map(Colours::assignments) {
            Invalid::when(true, "colours", message)?;
        }
        check_label("title", text.title.as_ref())?;
        check_label("x_label", text.x_label.as_ref())?;
        check_label("y_label", text.y_label.as_ref())?;
        check_label("reference_label", Some(&text.reference_label))?;
        check_label("band_label", Some(&text.band_label))?;
        check_label("overlay", text.overlay.label.as_ref())?;
        for label in text.labels.values() {
            check_label("labels", Some(label))?;
        }
        check_range("x_range", axes.x_range, logs[0])?;
        check_range("y_range", axes.y_range, logs[1])
    }
}

impl Axes {
    /// Whether x and y are on log axes. `usual` is the plot's default.
    pub fn logs(&self, usual: bool) -> [bool; 2] {
        [self.log_x, self.log_y].map(|log| log.unwrap_or(usual))
    }
}

pub fn check_label(option: &'static str, label: Option<&String>) -> Result<(), Invalid> {
    let Some(command) = label.and_then(|label| markup::unknown_command(label)) else {
        return Ok(());
    };
    let message = format!("`{command}` cannot be typeset; write the sign itself");
    Invalid::when(true, option, message)
}

pub fn check_range(
    option: &'static str,
    range: Option<[f64; 2]>,
    is_log: bool,
) -> Result<(), Invalid> {
    let Some([low, high]) = range else {
        return Ok(());
    };
    Invalid::when(low >= high, option, "must be [low, high]")?;
    Invalid::when(
        is_log && low <= 0.0,
        option,
        "must be above 0 on a log axis",
    )
}
