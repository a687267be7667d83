//! The `figure` stage's parameters and outputs.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use respline_stage::{Cell, Context, Cost, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::prelude::*;
use respline_table::{Table, statistics};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use crate::compose::compose;
use crate::options::Options;
use crate::plots::AnyPlot;
use crate::typeface::Typeface;
use crate::{export, layout};

/// Draws a table. It writes `figure.svg`, `figure.png`, `figure.pdf`, `narrow.svg` for a phone, and what it drew as
/// `data.csv`. `notes.txt` says how the trials ended and what is not shown, and `notes.csv` counts that by panel.
/// [figures.md](figures.md) shows each plot.
///
/// Only `table` is required. `fit` takes slopes, for `scaling`. `points`, `reference` and `truth` are drawn as dots,
/// dashed lines and a grey line, from the same columns `x` and `y`, and `overlay` as open diamonds. The notes count
/// the trials by the column `status` of `runs`, or else of `table`. A row of these inputs goes to every panel that it
/// agrees with, and a `reference` or `overlay` that has the columns of `series` takes their colours.
///
/// Rows that would land on one spot are an error unless they differ in `over`, so experiments are never mixed unseen.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("additionalProperties" = false))]
pub struct Figure {
    #[serde(flatten)]
    plot: AnyPlot,
    #[serde(flatten)]
    options: Options,
    /// The names to which the user gave a value.
    #[serde(skip)]
    given: Vec<String>,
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

    fn parse<'de, D: Deserializer<'de> + Copy>(map: D) -> Result<Self, D::Error> {
        let mut given = IndexMap::<String, Option<IgnoredAny>>::deserialize(map)?;
        given.retain(|_, value| value.is_some());
        Ok(Self {
            options: Options::parse(map)?,
            plot: AnyPlot::parse(map)?,
            given: given.into_keys().collect(),
        })
    }

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        self.plot.refuse_options_of_others(&self.given)?;
        let plot = self.plot.get();
        let needs = plot.needs();
        let logs = self.options.axes.logs(needs.is_log);
        let takes_fit =
            needs.takes_fit && logs == [true; 2] && self.options.axes.categories.is_none();
        Invalid::when(
            ports.contains(&"fit") && !takes_fit,
            "plot",
            "only `scaling` on log axes takes the input `fit`",
        )?;
        plot.check(&self.options, ports)?;
        Invalid::when(
            self.options.text.reference_band.is_some() && !ports.contains(&"reference"),
            "reference_band",
            "this needs the input `reference`",
        )?;
        self.options.check(logs)
    }

    fn cost(&self) -> Cost {
        let sides = self.options.appearance.size.iter();
        let side = sides.map(|side| side.inches).fold(0.0, f64::max);
        let pixels = (side * export::DOTS_IN_AN_INCH).powi(2) as u64;
        Cost {
            seconds: 0.3,
            bytes: (200 << 20) + export::BYTES_FOR_A_DOT * pixels,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let table = inputs.counted("table")?;
        ensure!(!table.rows().is_empty(), "the table has no rows");
        let appearance = &self.options.appearance;
        let typeface = Typeface::new(appearance.font.as_ref().map(|font| context.file(font)))?;
        let scene = compose(self.plot.get(), &self.options, &table, inputs, context)?;
        let picture = layout::wide(&scene, &typeface)?;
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
        let png = match appearance.size[..] {
            [] => {
                context.reserve(export::memory_for_screens(&tree))?;
                export::png_for_screens(&tree)?
            }
            _ => export::png_for_print(&tree)?,
        };
        let narrow = layout::narrow(&scene, &typeface).map(|narrow| narrow.svg);
        let narrow = narrow.unwrap_or_else(|error| {
            context.warn(format!(
                "`narrow.svg` is the wide figure, since on a phone {error}"
            ));
            picture.svg.clone()
        });
        // Whoever shows a task takes its first picture.
        let mut outputs = Outputs::new()
            .file("figure.svg", picture.svg)
            .file("figure.png", png)
            .file("figure.pdf", export::pdf(&tree)?)
            .file("narrow.svg", narrow)
            .file("notes.txt", scene.sentence);
        for (name, table) in scene.tables {
            let table = match appearance.digits {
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
        Cell::Float(number) if number.fract() != 0.0 => statistics::rounded(number, digits).into(),
        _ => cell,
    };
    let mut result = Table::new();
    for (name, column) in table.columns() {
        result = result.with(name, column.cells().into_iter().map(round));
    }
    result
}
