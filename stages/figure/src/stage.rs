//! The `figure` stage's parameters and outputs.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use respline_stage::{
    Cell, Context, Cost, Count, File, Inputs, Invalid, Many, Outputs, Port, Positive, Stage,
};
use respline_table::prelude::*;
use respline_table::{Missing, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::options::{Categories, Colours, Legend, Length, Overlay};
use crate::plots::{self, Interval, Plot};
use crate::style::Scale;
use crate::typeface::Typeface;
use crate::{export, layout, markup};

/// Draws a table. It writes `figure.svg`, `figure.png`, `figure.pdf`, and what it drew as `data.csv`.
/// [figures.md](figures.md) shows each plot.
///
/// Only `table` is required. `fit` takes slopes, for `scaling`. `points`, `reference` and `truth` are drawn as dots,
/// dashed lines and a grey line, from the same columns `x` and `y`, and `overlay` as open diamonds. Each panel counts
/// its runs by the column `status` of `runs`, or else of `table`. A row of these inputs goes to every panel that it
/// agrees with, and a `reference` or `overlay` that has the columns of `series` takes their colours.
///
/// Rows that would land on one spot are an error unless they differ in `over`, so experiments are never mixed unseen.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    /// The type of plot.
    pub(crate) plot: Plot,
    /// The column on the horizontal axis.
    #[serde(default = "x")]
    pub(crate) x: String,
    /// The column on the vertical axis. A histogram has none.
    #[serde(default = "y")]
    pub(crate) y: String,
    /// One panel for each value of these columns.
    #[serde(default)]
    pub(crate) panels: Many<String>,
    /// One colour for each value of these columns.
    #[serde(default)]
    pub(crate) series: Many<String>,
    /// The column that tells repeats apart. `curves` and `fits` draw each, and the other plots summarise them.
    #[serde(default = "seed")]
    pub(crate) over: String,
    /// What to do about [missing values](tables.md#missing-values). Each panel counts its own.
    #[serde(default)]
    pub(crate) missing: Missing,

    /// The width, or `[width, height]`, such as `3.25in` or `[8cm, 6cm]`. By default it grows with the panels.
    #[serde(default)]
    pub(crate) size: Many<Length>,
    /// The size of the axes' labels and the legend in points, whatever `size` is. Other text is in proportion.
    #[serde(default = "nine")]
    pub(crate) font_size: Positive,
    /// A TrueType or OpenType file. DejaVu Sans serves for any character that it lacks.
    pub(crate) font: Option<File>,
    /// Panels in a row. By default up to three, or with several `panels` the number of values of the last.
    pub(crate) columns: Option<Count<1, 12>>,
    /// The legend's place. The corners are within the first panel.
    #[serde(default)]
    pub(crate) legend: Legend,
    /// The series in the order of the palette, or a map from series to `#rrggbb` or a colour's name.
    pub(crate) colours: Option<Colours>,
    /// Whether each panel says how its runs ended.
    #[serde(default = "yes")]
    pub(crate) counts: bool,

    /// A heading inside the figure. Here and in every label, `$\alpha_1^2$` is typeset.
    pub(crate) title: Option<String>,
    /// The column's name by default.
    pub(crate) x_label: Option<String>,
    /// The column's name by default.
    pub(crate) y_label: Option<String>,
    /// The same for the colours of `value`.
    pub(crate) value_label: Option<String>,
    /// What to print in place of some values or names of the columns in `series`, `panels` and categories.
    #[serde(default)]
    pub(crate) labels: IndexMap<String, String>,
    /// The legend's name for the input `reference`.
    #[serde(default = "reference")]
    pub(crate) reference_label: String,
    /// For the input `overlay`.
    #[serde(default)]
    pub(crate) overlay: Overlay,

    /// True by default for `scaling` only.
    pub(crate) log_x: Option<bool>,
    /// True by default for `scaling` only.
    pub(crate) log_y: Option<bool>,
    /// Whether the values of `x` are evenly spaced names, or a list of them in order. Text is, and so is any `x` of `bar` and `box`.
    pub(crate) categories: Option<Categories>,
    /// `[low, high]` for the horizontal axis. By default it fits the data.
    pub(crate) x_range: Option<[f64; 2]>,
    /// The same for the vertical axis.
    pub(crate) y_range: Option<[f64; 2]>,
    /// Whether all panels have the same horizontal axis.
    #[serde(default)]
    pub(crate) share_x: bool,
    /// Whether all panels have the same vertical axis.
    #[serde(default)]
    pub(crate) share_y: bool,

    /// For `heatmap` and `scatter`: the column that gives the colours.
    pub(crate) value: Option<String>,
    /// With `value`: whether the colours follow the logarithm.
    #[serde(default)]
    pub(crate) log_value: bool,
    /// With `value`: `sequential` by default. `diverging` is blue below `centre` and red above.
    pub(crate) scale: Option<Scale>,
    /// With `diverging`: by default 0, or with `log_value` 1.
    pub(crate) centre: Option<f64>,
    /// With `value`: `[low, high]` for the colours. Values beyond take the colour of the end.
    pub(crate) value_range: Option<[f64; 2]>,
    /// For `scaling`: the slope of the dashed guide, or `null` for none.
    #[serde(default = "minus_half")]
    pub(crate) guide: Option<f64>,
    /// For `band` and `bar`: by default `ci`, the mean's 95% interval. A list names the two columns that hold the ends.
    pub(crate) interval: Option<Interval>,
    /// For `histogram`: the number of bins. By default it grows with the cube root of the number of values.
    pub(crate) bins: Option<Count<1, 1000>>,
    /// For `histogram`: whether each series has the area 1, and not its count.
    pub(crate) density: Option<bool>,
    /// Round the numbers in the CSV files to this many significant digits, to make them smaller. Whole numbers stay.
    digits: Option<Count<1, 17>>,
}

fn x() -> String {
    "x".into()
}

fn y() -> String {
    "y".into()
}

pub(crate) fn seed() -> String {
    "seed".into()
}

fn reference() -> String {
    "reference".into()
}

fn nine() -> Positive {
    Positive(layout::USUAL_POINTS)
}

fn yes() -> bool {
    true
}

fn minus_half() -> Option<f64> {
    Some(-0.5)
}

impl Figure {
    /// Whether x and y are on log axes.
    pub(crate) fn logs(&self) -> [bool; 2] {
        [self.log_x, self.log_y].map(|log| log.unwrap_or(self.plot == Plot::Scaling))
    }

    fn check_labels(&self) -> Result<(), Invalid> {
        let single = [
            ("title", self.title.as_ref()),
            ("x_label", self.x_label.as_ref()),
            ("y_label", self.y_label.as_ref()),
            ("value_label", self.value_label.as_ref()),
            ("reference_label", Some(&self.reference_label)),
            ("overlay", self.overlay.label.as_ref()),
        ];
        let replacements = self.labels.values().map(|label| ("labels", Some(label)));
        for (name, label) in single.into_iter().chain(replacements) {
            if let Some(command) = label.and_then(|label| markup::unknown_command(label)) {
                let message = format!("`{command}` cannot be typeset; write the sign itself");
                return Invalid::when(true, name, message);
            }
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<(), Invalid> {
        let [log_x, log_y] = self.logs();
        for (name, range, is_log) in [
            ("x_range", self.x_range, log_x),
            ("y_range", self.y_range, log_y),
            ("value_range", self.value_range, self.log_value),
        ] {
            let Some([low, high]) = range else { continue };
            Invalid::when(low >= high, name, "must be [low, high]")?;
            Invalid::when(is_log && low <= 0.0, name, "must be above 0 on a log axis")?;
        }
        Ok(())
    }
}

impl Stage for Figure {
    const KIND: &'static str = "figure";
    const PORTS: &'static [Port] = &[
        Port::table("table"),
        Port::table("fit").optional(),
        Port::table("points").optional(),
        Port::table("reference").optional(),
        Port::table("truth").optional(),
        Port::table("overlay").optional(),
        Port::table("runs").optional(),
    ];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        plots::check(self, ports)?;
        Invalid::when(
            self.size.len() > 2,
            "size",
            "must be a width, or [width, height]",
        )?;
        Invalid::when(
            !(4.0..=48.0).contains(&self.font_size.0),
            "font_size",
            "must be from 4 to 48",
        )?;
        if let Some(Err(message)) = self.colours.as_ref().map(Colours::assignments) {
            Invalid::when(true, "colours", message)?;
        }
        self.check_labels()?;
        self.check_ranges()
    }

    fn cost(&self) -> Cost {
        let side = self.size.iter().map(|side| side.inches).fold(0.0, f64::max);
        let pixels = (side * export::DOTS_IN_AN_INCH).powi(2) as u64;
        Cost {
            seconds: 0.3,
            bytes: (200 << 20) + export::BYTES_FOR_A_DOT * pixels,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let table = inputs.counted("table")?;
        ensure!(!table.rows().is_empty(), "the table has no rows");
        let typeface = Typeface::new(self.font.as_ref().map(|font| context.file(font)))?;
        let (scene, drawn) = plots::compose(self, &table, inputs, context)?;
        let picture = layout::draw(&scene, &typeface)?;
        ensure!(
            picture.undrawable.is_empty(),
            "the font has no `{}`; give a `font` that has, or other text in `labels`",
            String::from_iter(picture.undrawable.iter().take(40))
        );
        if let Some(text) = &picture.first_cut {
            context.warn(format!(
                "`{text}` is cut short to fit; shorten it, or give the figure more room"
            ));
        }
        context.reserve(picture.memory_to_parse())?;
        let tree = export::parse(&picture.svg, &typeface)?;
        let png = match self.size[..] {
            [] => {
                context.reserve(export::memory_for_screens(&tree))?;
                export::png_for_screens(&tree)?
            }
            _ => export::png_for_print(&tree)?,
        };
        let mut outputs = Outputs::new()
            .file("figure.svg", picture.svg)
            .file("figure.png", png)
            .file("figure.pdf", export::pdf(&tree)?);
        for (name, table) in drawn {
            let table = match self.digits {
                Some(digits) => rounded(&table, digits.get()),
                None => table,
            };
            outputs = outputs.csv(name, &table)?;
        }
        Ok(outputs)
    }
}

fn rounded(table: &Table, digits: usize) -> Table {
    let round = |cell: Cell| match cell {
        Cell::Float(number) if number.fract() != 0.0 => {
            let text = format!("{number:.*e}", digits - 1);
            text.parse().map_or(cell, Cell::Float)
        }
        _ => cell,
    };
    let mut result = Table::new();
    for (name, column) in table.columns() {
        result = result.with(name, column.cells().into_iter().map(round));
    }
    result
}
