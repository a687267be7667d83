//! The `figure` stage's parameters and outputs.

use anyhow::{Result, ensure};
use respline_stage::{Context, Cost, Count, Inputs, Invalid, Many, Outputs, Port, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{export, layout, plots};

/// Draws a table. It writes `figure.svg`, `figure.png`, `figure.pdf`, and what it drew as `data.csv`.
///
/// Only `table` is required. `fit` takes slopes, for `scaling`. `points`, `reference` and `truth` are drawn as dots,
/// dashed lines and a grey line, from the same columns `x` and `y`. Each panel counts its runs by the column `status`
/// of `runs`, or else of `table`. A row of these inputs goes to every panel that it agrees with, and a
/// `reference` that has the columns of `series` takes their colours.
///
/// Rows that would land on one spot are an error unless they differ in `over`, so experiments are never mixed unseen.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    /// `scaling` shows each run, and the mean with its standard error, on log axes. `curves` joins points by lines, and
    /// `fits` is the same with the legend of a fitted network. `heatmap` colours cells by the mean of `value`.
    pub(crate) plot: Plot,
    /// The column on the horizontal axis.
    #[serde(default = "x")]
    pub(crate) x: String,
    /// The column on the vertical axis.
    #[serde(default = "y")]
    pub(crate) y: String,
    /// The column that colours a heat map.
    pub(crate) value: Option<String>,
    /// One panel for each value of these columns.
    #[serde(default)]
    pub(crate) panels: Many<String>,
    /// One colour for each value of these columns.
    #[serde(default)]
    pub(crate) series: Many<String>,
    /// The column that tells repeats apart. `curves` and `fits` draw each, and the other plots average them.
    #[serde(default = "seed")]
    pub(crate) over: String,
    /// Panels in a row. By default up to three, or with several `panels` the number of values of the last.
    pub(crate) columns: Option<Count<1, 12>>,
    /// A heading inside the figure.
    pub(crate) title: Option<String>,
    /// The column's name by default.
    pub(crate) x_label: Option<String>,
    /// The column's name by default.
    pub(crate) y_label: Option<String>,
    /// The same for a heat map's colours.
    pub(crate) value_label: Option<String>,
    /// The legend's name for the input `reference`.
    #[serde(default = "reference")]
    pub(crate) reference_label: String,
    /// True by default for `scaling` only.
    pub(crate) log_x: Option<bool>,
    /// True by default for `scaling` only.
    pub(crate) log_y: Option<bool>,
    /// Whether a heat map's colours follow the logarithm.
    #[serde(default)]
    pub(crate) log_value: bool,
    /// `[low, high]` for the vertical axis. By default it fits the data.
    pub(crate) y_range: Option<[f64; 2]>,
    /// Whether all panels have the same vertical axis.
    #[serde(default)]
    pub(crate) share_y: bool,
    /// The slope of the dashed guide in `scaling`, or `null` for none.
    #[serde(default = "minus_half")]
    pub(crate) guide: Option<f64>,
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

fn minus_half() -> Option<f64> {
    Some(-0.5)
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Plot {
    Scaling,
    Curves,
    Fits,
    Heatmap,
}

impl Figure {
    /// Whether x and y are on log axes.
    pub(crate) fn logs(&self) -> [bool; 2] {
        [self.log_x, self.log_y].map(|log| log.unwrap_or(self.plot == Plot::Scaling))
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
        Port::table("runs").optional(),
    ];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            ports.contains(&"fit") && (self.plot != Plot::Scaling || self.logs() != [true; 2]),
            "plot",
            "only `scaling` on log axes takes the input `fit`",
        )?;
        let heatmap = self.plot == Plot::Heatmap;
        Invalid::when(
            heatmap != self.value.is_some(),
            "value",
            "a heat map needs `value`, and no other plot takes it",
        )?;
        Invalid::when(
            heatmap && !self.series.is_empty(),
            "series",
            "a heat map has no series; use `panels`",
        )?;
        let Some([low, high]) = self.y_range else {
            return Ok(());
        };
        Invalid::when(heatmap, "y_range", "a heat map has no `y_range`")?;
        Invalid::when(low >= high, "y_range", "must be [low, high]")?;
        Invalid::when(
            low <= 0.0 && self.logs()[1],
            "y_range",
            "must be above 0 on a log axis",
        )
    }

    fn cost(&self) -> Cost {
        Cost {
            seconds: 0.3,
            bytes: 200 << 20,
        }
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let table = inputs.table("table")?;
        ensure!(!table.is_empty(), "the table has no rows");
        let (scene, drawn) = plots::compose(self, &table, inputs)?;
        let svg = layout::draw(&scene)?;
        let tree = export::parse(&svg)?;
        let mut outputs = Outputs::new()
            .file("figure.svg", svg)
            .file("figure.png", export::png(&tree)?)
            .file("figure.pdf", export::pdf(&tree)?);
        for (name, table) in drawn {
            outputs = outputs.file(format!("{name}.csv"), table.to_csv()?);
        }
        Ok(outputs)
    }
}
