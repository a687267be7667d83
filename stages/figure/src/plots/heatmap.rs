//! A grid of cells, one for each pair of values of x and y.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use indexmap::IndexSet;
use respline_stage::Cell;

use super::{Split, spoken, written};
use crate::axis::Axis;
use crate::scene::{ColourBar, Mark, Point, Scene};
use crate::style::{Colour, GREY, PALE};

pub fn draw(split: &Split, scene: &mut Scene) -> Result<()> {
    let figure = split.figure;
    let name = figure.value.as_deref().unwrap_or_default();
    let values = split.table.optional_numbers(name)?;
    let (x, y) = (
        split.table.column(&figure.x)?,
        split.table.column(&figure.y)?,
    );
    let (across, up) = (levels(x), levels(y));
    let place = |levels: &IndexSet<&Cell>, cell: &Cell| {
        levels.get_index_of(cell).expect("every value is a level")
    };

    let mut means = Vec::new();
    for (index, members) in split.panels.values().enumerate() {
        let mut cells = BTreeMap::<_, Vec<f64>>::new();
        for &row in members.values().flatten() {
            cells
                .entry([place(&across, &x[row]), place(&up, &y[row])])
                .or_default()
                .extend(values[row]);
        }
        means.extend(cells.into_iter().map(|(cell, values)| {
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            (
                index,
                cell,
                Some(mean).filter(|mean| mean.is_finite() && (!figure.log_value || *mean > 0.0)),
            )
        }));
    }
    let known = || means.iter().filter_map(|(.., mean)| *mean);
    let range = [known().reduce(f64::min), known().reduce(f64::max)].map(|end| end.unwrap_or(1.0));
    let scale = Axis::around(range.into_iter(), figure.log_value, 0.0);
    for (index, cell, mean) in &means {
        let panel = &mut scene.panels[*index];
        panel.marks.push(Mark::Tile(
            cell.map(|i| i as f64),
            mean.map_or(PALE, |mean| Colour::ramp(scale.share(mean))),
        ));
        if mean.is_none() && panel.notes.is_empty() {
            panel
                .notes
                .push(("grey cells have no value on this scale".to_owned(), GREY));
        }
    }
    scene.categories = Some([across, up].map(|levels| names(&levels)));
    scene.colour_bar = Some(ColourBar {
        label: figure.value_label.clone().unwrap_or_else(|| spoken(name)),
        range,
        log: figure.log_value,
    });
    Ok(())
}

/// Large numbers lose all but three digits, if that keeps them apart.
fn names(levels: &IndexSet<&Cell>) -> Vec<String> {
    let short = |cell: &&Cell| {
        let rounded = cell
            .number()
            .filter(|number| number.abs() >= 1e5)
            .and_then(|number| format!("{number:.2e}").parse::<f64>().ok());
        written(&rounded.map_or((*cell).clone(), Cell::from))
    };
    let short: IndexSet<String> = levels.iter().map(short).collect();
    if short.len() == levels.len() {
        short.into_iter().collect()
    } else {
        levels.iter().copied().map(written).collect()
    }
}

/// The values along each axis, which must be numbers.
pub fn numeric_levels(split: &Split) -> Result<[Vec<f64>; 2]> {
    let sorted = |name: &String| -> Result<Vec<f64>> {
        split.table.numbers(name)?;
        Ok(levels(split.table.column(name)?)
            .into_iter()
            .filter_map(Cell::number)
            .collect())
    };
    Ok([sorted(&split.figure.x)?, sorted(&split.figure.y)?])
}

/// Where a point falls among the cells, whose centres are at 0, 1, 2, ….
pub fn place(levels: &[Vec<f64>; 2], point: Point) -> Point {
    [0, 1].map(|k| {
        let (levels, value) = (&levels[k], point[k]);
        let i = levels
            .partition_point(|&level| level <= value)
            .min(levels.len() - 1)
            .saturating_sub(1);
        i as f64
            + levels
                .get(i + 1)
                .map_or(0.0, |next| (value - levels[i]) / (next - levels[i]))
    })
}

/// Numbers in increasing order, and anything else as it comes.
fn levels(cells: &[Cell]) -> IndexSet<&Cell> {
    if cells.iter().all(|cell| cell.number().is_some()) {
        cells.iter().collect::<BTreeSet<_>>().into_iter().collect()
    } else {
        cells.iter().collect()
    }
}
