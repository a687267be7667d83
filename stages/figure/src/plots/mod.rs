//! From tables to a scene: what the plots share.

mod curves;
mod heatmap;
mod overlays;
mod scaling;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use respline_stage::{Cell, Inputs, Table};
use respline_status::Status;

use crate::axis;
use crate::scene::{Panel, Scene};
use crate::stage::{Figure, Plot, seed};
use crate::style::{Colour, GREY};

const MAX_PANELS: usize = 60;
const MAX_SERIES: usize = 40;

/// The scene, and the tables behind it by name.
pub fn compose(
    figure: &Figure,
    table: &Table,
    inputs: &Inputs,
) -> Result<(Scene, Vec<(&'static str, Table)>)> {
    let split = Split::new(figure, table)?;
    let mut scene = Scene {
        title: figure.title.clone(),
        labels: [(&figure.x_label, &figure.x), (&figure.y_label, &figure.y)]
            .map(|(label, name)| label.clone().unwrap_or_else(|| spoken(name))),
        logs: figure.logs(),
        y_range: figure.y_range,
        share_y: figure.share_y,
        columns: split.columns(),
        panels: split
            .panels
            .keys()
            .map(|key| Panel {
                title: label(&figure.panels, key),
                ..Panel::default()
            })
            .collect(),
        ..Scene::default()
    };
    let optional = |port| inputs.has(port).then(|| inputs.table(port)).transpose();
    let (fit, runs) = (optional("fit")?, optional("runs")?);
    let mut drawn = vec![(
        "data",
        if figure.plot == Plot::Scaling {
            table.clone()
        } else {
            table.select(&split.used_columns())?
        },
    )];

    drawn.extend(overlays::draw(&split, &mut scene, inputs, "truth")?);
    match figure.plot {
        Plot::Scaling => scaling::draw(&split, &mut scene, fit.as_ref())?,
        Plot::Curves | Plot::Fits => curves::draw(&split, &mut scene)?,
        Plot::Heatmap => heatmap::draw(&split, &mut scene)?,
    }
    drawn.extend(overlays::draw(&split, &mut scene, inputs, "reference")?);
    drawn.extend(overlays::draw(&split, &mut scene, inputs, "points")?);
    count_runs(&split, &mut scene, runs.as_ref().unwrap_or(table))?;
    drawn.extend(fit.map(|fit| ("fit", fit)));
    Ok((scene, drawn))
}

/// The main table's rows, by panel and series.
struct Split<'a> {
    figure: &'a Figure,
    table: &'a Table,
    /// For each panel, the rows of each series that it has.
    panels: IndexMap<Vec<Cell>, IndexMap<usize, Vec<usize>>>,
    series: Vec<Vec<Cell>>,
    /// The `over` column, if the table has it.
    over: Option<&'a String>,
}

impl<'a> Split<'a> {
    fn new(figure: &'a Figure, table: &'a Table) -> Result<Self> {
        let series = table.groups(&figure.series)?;
        ensure!(
            series.len() <= MAX_SERIES,
            "`series` has {} values; the limit is {MAX_SERIES}",
            series.len()
        );
        let mut panels = IndexMap::<_, IndexMap<_, _>>::new();
        for (mut key, rows) in table.groups(&[&figure.panels[..], &figure.series[..]].concat())? {
            let index = series
                .get_index_of(&key.split_off(figure.panels.len()))
                .expect("every row is in a series");
            panels.entry(key).or_default().insert(index, rows);
        }
        ensure!(
            panels.len() <= MAX_PANELS,
            "`panels` has {} values; the limit is {MAX_PANELS}",
            panels.len()
        );
        let over = (table.has(&figure.over) || figure.over != seed()).then_some(&figure.over);
        let split = Self {
            figure,
            table,
            panels,
            series: series.into_keys().collect(),
            over,
        };
        let mut spot = split.identity();
        spot.extend((figure.plot == Plot::Heatmap).then_some(&figure.y));
        table.ensure_distinct(&spot, "`series` or `panels`")?;
        Ok(split)
    }

    fn identity(&self) -> Vec<&'a String> {
        self.figure
            .panels
            .iter()
            .chain(self.figure.series.iter())
            .chain(self.over)
            .chain([&self.figure.x])
            .collect()
    }

    fn used_columns(&self) -> Vec<&'a String> {
        self.identity()
            .into_iter()
            .chain([&self.figure.y])
            .chain(&self.figure.value)
            .collect()
    }

    fn columns(&self) -> usize {
        let count = self.panels.len();
        let in_first_row = || {
            self.panels
                .keys()
                .take_while(|key| {
                    key.split_last().map(|(_, row)| row)
                        == self.panels.keys()[0].split_last().map(|(_, row)| row)
                })
                .count()
        };
        let default = if self.figure.panels.len() > 1 && (2..=7).contains(&in_first_row()) {
            in_first_row()
        } else if count == 4 {
            2
        } else {
            3
        };
        self.figure
            .columns
            .map_or(default, |columns| columns.get())
            .min(count)
    }

    fn colour(&self, series: usize) -> Colour {
        Colour::of_series(series, self.series.len())
    }

    fn series_label(&self, series: usize) -> String {
        label(&self.figure.series, &self.series[series])
    }
}

/// The rows of `table` that have `values` in whichever of the columns `names` it has.
fn agreeing(table: &Table, names: &[String], values: &[Cell]) -> Vec<usize> {
    let tests: Vec<_> = names
        .iter()
        .zip(values)
        .filter_map(|(name, value)| Some((table.column(name).ok()?, value)))
        .collect();
    (0..table.len())
        .filter(|&row| {
            tests
                .iter()
                .all(|(cells, value)| cells[row].is_null() || cells[row].matches(value))
        })
        .collect()
}

fn count_runs(split: &Split, scene: &mut Scene, runs: &Table) -> Result<()> {
    let Ok(statuses) = runs.column("status") else {
        return Ok(());
    };
    for (key, panel) in split.panels.keys().zip(&mut scene.panels) {
        let mut counts = std::collections::BTreeMap::<_, usize>::new();
        for status in agreeing(runs, &split.figure.panels, key)
            .into_iter()
            .filter_map(|row| statuses[row].text())
        {
            *counts
                .entry(if status == Status::MaxSteps.name() {
                    "out of steps"
                } else {
                    status
                })
                .or_default() += 1;
        }
        let parts: Vec<_> = counts
            .iter()
            .map(|(status, count)| format!("{count} {status}"))
            .collect();
        if !parts.is_empty() {
            panel
                .notes
                .push((format!("runs: {}", parts.join(", ")), GREY));
        }
    }
    Ok(())
}

/// Says that `count` values have no place on the axes.
fn note_hidden(panel: &mut Panel, count: usize) {
    if count > 0 {
        panel.notes.push((
            format!("{count} not shown: zero, negative or infinite"),
            GREY,
        ));
    }
}

/// Text stands for itself, and a number needs its column's name.
fn label(names: &[String], values: &[Cell]) -> String {
    let part = |(name, value): (&String, &Cell)| match value.text() {
        Some(text) if !text.starts_with(|c: char| c.is_ascii_digit()) => text.to_owned(),
        _ => format!("{} = {}", spoken(name), written(value)),
    };
    names
        .iter()
        .zip(values)
        .filter(|(_, value)| !value.is_null())
        .map(part)
        .collect::<Vec<_>>()
        .join(", ")
}

fn written(value: &Cell) -> String {
    value
        .number()
        .map_or_else(|| value.to_string(), axis::number)
}

fn spoken(name: &str) -> String {
    name.replace('_', " ")
}
