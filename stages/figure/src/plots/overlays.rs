//! The optional inputs that are drawn with the main table: `truth`, `reference`, `points` and
//! `overlay`.

use anyhow::{Context, Result, bail};
use respline_stage::{Cell, Inputs};
use respline_table::prelude::*;
use respline_table::{Column, Matcher, Table};

use super::notes::{note_beyond, note_hidden};
use super::places::levels;
use super::split::agreeing;
use super::{Plot, Split, curves, heatmap};
use crate::scene::{Mark, Point, Scene};
use crate::style::{GREY, INK, Marker, PALE, Stroke};

const DASHES: [[f64; 2]; 4] = [[5.0, 3.5], [1.2, 2.2], [11.0, 3.0], [3.0, 7.0]];
const DIAMOND: usize = 3;

/// One of those inputs.
struct Layer<'a> {
    split: &'a Split<'a>,
    table: Table,
    x: Vec<f64>,
    y: Vec<Option<f64>>,
    /// The series of each row, if the input has the columns of `series`.
    series: Vec<Option<usize>>,
}

/// Draws `port` if it is connected, and returns what was drawn.
pub fn draw(
    split: &Split,
    scene: &mut Scene,
    inputs: &Inputs,
    port: &'static str,
) -> Result<Option<(&'static str, Table)>> {
    if !inputs.has(port) {
        return Ok(None);
    }
    let figure = split.figure;
    let table = inputs.table(port)?;
    let mut axes = inputs.get(port)?.axes();
    let groups = figure.panels.iter().chain(figure.series.iter());
    axes.extend(groups.filter(|name| table.has(name)).cloned());
    let layer =
        Layer::new(split, &table, &axes, port).with_context(|| format!("input `{port}`"))?;
    match port {
        "points" => layer.draw_points(scene)?,
        "overlay" => layer.draw_overlay(scene)?,
        _ => layer.draw_lines(scene, axes, port == "truth")?,
    }
    Ok(Some((port, layer.table)))
}

impl<'a> Layer<'a> {
    fn new(split: &'a Split, table: &Table, axes: &[String], port: &str) -> Result<Self> {
        let figure = split.figure;
        let own = |name: &'a Option<String>| name.as_ref().filter(|_| port == "overlay");
        let x = own(&figure.overlay.x).unwrap_or(&figure.x);
        let y = own(&figure.overlay.y).unwrap_or(&figure.y);
        let role = table.has("role").then(|| "role".to_owned());
        let columns: Vec<_> = axes.iter().chain([x, y]).chain(&role).collect();
        let table = table.select(&columns)?;
        ensure_no_stray_value(split, &table)?;
        Ok(Self {
            split,
            x: split.places[0].required(&table, x)?,
            y: split.places[1].optional(&table, y)?,
            series: series_of_rows(split, &table)?,
            table,
        })
    }

    fn rows_in(&self, panel: usize) -> Vec<usize> {
        agreeing(
            &self.table,
            &self.split.figure.panels,
            &self.split.panels.keys()[panel],
        )
    }

    /// Each row of `panel` that has a value, with its place.
    fn points_in(&self, panel: usize) -> Result<Vec<(usize, Point)>> {
        let is_heatmap = self.split.figure.plot == Plot::Heatmap;
        let levels = is_heatmap
            .then(|| heatmap::numeric_levels(self.split))
            .transpose()?;
        let placed = |row: usize| {
            let point = [self.x[row], self.y[row]?];
            Some((
                row,
                levels
                    .as_ref()
                    .map_or(point, |levels| heatmap::place(levels, point)),
            ))
        };
        Ok(self.rows_in(panel).into_iter().filter_map(placed).collect())
    }

    fn draw_points(&self, scene: &mut Scene) -> Result<()> {
        let roles = self
            .table
            .column("role")
            .ok()
            .filter(|_| self.table.has("role"));
        for panel in 0..scene.panels.len() {
            for (row, point) in self.points_in(panel)? {
                let role = roles.as_ref().map(|roles| roles.text(row));
                let is_held_out = role == Some(Some("test"));
                let name = match role {
                    _ if is_held_out => "held-out point",
                    Some(_) => "training point",
                    None => "point",
                };
                let marker = Marker {
                    hollow: is_held_out || self.split.figure.plot == Plot::Heatmap,
                    ..Marker::round(INK, 3.2)
                };
                if scene.can_show(point) {
                    scene.panels[panel].marks.push(Mark::Dot(point, marker));
                    scene.explain(name, None, Some(marker));
                }
            }
        }
        Ok(())
    }

    fn draw_overlay(&self, scene: &mut Scene) -> Result<()> {
        let Split { figure, names, .. } = self.split;
        let marker = Marker {
            shape: DIAMOND,
            hollow: true,
            ..Marker::round(INK, 3.8)
        };
        let has_slots = matches!(figure.plot, Plot::Bar | Plot::Box);
        for panel in 0..scene.panels.len() {
            let mut hidden = 0;
            let mut beyond = 0;
            for (row, [x, y]) in self.points_in(panel)? {
                let (x, colour) = match self.series[row] {
                    // Its place tells its series there, and a bar would hide its colour.
                    Some(series) if has_slots => (x + self.split.slot(series)[0], INK),
                    Some(series) => (x, self.split.colour(series)),
                    None if has_series(self.split, &self.table) => continue,
                    None => (x, INK),
                };
                let mut ranges = scene.ranges.iter().zip([x, y]);
                beyond += usize::from(
                    ranges
                        .any(|(range, at)| range.is_some_and(|[low, high]| at < low || high < at)),
                );
                hidden += usize::from(!scene.can_show([x, y]));
                scene.panels[panel]
                    .marks
                    .push(Mark::Dot([x, y], Marker { colour, ..marker }));
            }
            note_hidden(&mut scene.panels[panel], hidden);
            note_beyond(&mut scene.panels[panel], beyond);
            let rows = self.rows_in(panel).into_iter();
            let empty = rows.filter(|&row| self.y[row].is_none()).count();
            if empty > 0 {
                let note = format!("{empty} of the overlay without a value");
                scene.panels[panel].notes.push((note, GREY));
            }
        }
        let label = names.typeset(figure.overlay.label.as_deref().unwrap_or("published"));
        scene.explain(&label, None, Some(marker));
        Ok(())
    }

    fn draw_lines(&self, scene: &mut Scene, mut axes: Vec<String>, is_truth: bool) -> Result<()> {
        let Split { figure, names, .. } = self.split;
        let colours = if has_series(self.split, &self.table) {
            &figure.series[..]
        } else {
            &[]
        };
        // An axis that varies, and that neither the panels nor the colours use, sets the dashes.
        let varies = |axis: &String| {
            self.table
                .partition(&[axis])
                .is_ok_and(|groups| groups.iter().len() > 1)
        };
        axes.retain(|axis| {
            !figure.panels.contains(axis) && !colours.contains(axis) && varies(axis)
        });
        let variants = self.table.groups(&axes)?;
        for panel in 0..scene.panels.len() {
            let rows = self.rows_in(panel);
            for (key, members) in self.table.take(&rows).groups(&[&axes, colours].concat())? {
                let variant = &key[..axes.len()];
                let dash = DASHES[variants.get_index_of(variant).unwrap_or(0) % DASHES.len()];
                let (name, stroke) = match axes[..] {
                    _ if is_truth => ("true function".to_owned(), Stroke::solid(PALE, 3.5)),
                    [] => (
                        names.typeset(&figure.reference_label),
                        Stroke::dashed(INK, 1.1, dash),
                    ),
                    _ => (
                        names.of_group(&axes, variant),
                        Stroke::dashed(INK, 1.1, dash),
                    ),
                };
                let series = self.series[rows[members[0]]].filter(|_| !is_truth);
                let colour = series.map_or(stroke.colour, |series| self.split.colour(series));
                let line = members
                    .iter()
                    .map(|&member| (self.x[rows[member]], self.y[rows[member]]));
                let marks = curves::marks(scene, line.collect(), Stroke { colour, ..stroke });
                scene.panels[panel].marks.extend(marks);
                scene.explain(&name, Some(stroke), None);
            }
        }
        Ok(())
    }
}

/// Rows for panels and series that the figure lacks are plainly not wanted, unless the figure also
/// has one that `layer` lacks. The two may then be spellings of one value.
fn ensure_no_stray_value(split: &Split, layer: &Table) -> Result<()> {
    let figure = split.figure;
    let series = figure.series.iter().filter(|_| has_series(split, layer));
    for name in figure
        .panels
        .iter()
        .filter(|name| layer.has(name))
        .chain(series)
    {
        let columns = [split.table.column(name)?, layer.column(name)?];
        let [own, theirs] = &columns;
        if let Some(stray) = first_unmatched(theirs, own)
            && let Some(lacking) = first_unmatched(own, theirs)
        {
            bail!(
                "its rows with `{stray}` in `{name}` fit no panel or series, and it has none with \
                 `{lacking}`; give them the figure's spelling, or leave them out with `where`"
            );
        }
    }
    Ok(())
}

/// The first value of `column` that `other` does not have.
fn first_unmatched(column: &Column, other: &Column) -> Option<Cell> {
    let matcher = Matcher::new(other);
    let known = levels(other);
    let mut values = levels(column).into_iter();
    values.find(|value| !value.is_missing() && !known.contains(&matcher.key(value)))
}

fn has_series(split: &Split, table: &Table) -> bool {
    let names = &split.figure.series;
    !names.is_empty() && names.iter().all(|name| table.has(name))
}

fn series_of_rows(split: &Split, table: &Table) -> Result<Vec<Option<usize>>> {
    let mut series = vec![None; table.len()];
    if !has_series(split, table) {
        return Ok(series);
    }
    let names = &split.figure.series;
    let matchers = names
        .iter()
        .map(|name| Ok(Matcher::new(&split.table.column(name)?)));
    let matchers: Vec<_> = matchers.collect::<Result<_>>()?;
    for (key, rows) in table.groups(names)? {
        let key: Vec<Cell> = matchers
            .iter()
            .zip(&key)
            .map(|(matcher, cell)| matcher.key(cell))
            .collect();
        let index = split.series.iter().position(|own| *own == key);
        rows.into_iter().for_each(|row| series[row] = index);
    }
    Ok(series)
}
