//! One line for each series and repeat.

use anyhow::Result;
use indexmap::IndexMap;

use super::{Split, note_hidden};
use crate::scene::{Mark, Point, Scene};
use crate::stage::Plot;
use crate::style::{GREY, Marker, Stroke};

pub fn draw(split: &Split, scene: &mut Scene) -> Result<()> {
    let figure = split.figure;
    let (x, y) = (
        split.table.numbers(&figure.x)?,
        split.table.optional_numbers(&figure.y)?,
    );
    let repeats = split
        .over
        .map(|over| split.table.column(over))
        .transpose()?;
    for series in 0..split.series.len() {
        let label = if figure.series.is_empty() && figure.plot == Plot::Fits {
            "network".to_owned()
        } else {
            split.series_label(series)
        };
        scene.explain(&label, Some(Stroke::solid(split.colour(series), 1.6)), None);
    }
    for (index, members) in split.panels.values().enumerate() {
        let (mut hidden, mut empty) = (0, 0);
        for (&series, rows) in members {
            let mut lines = IndexMap::<_, Vec<_>>::new();
            for &row in rows {
                lines
                    .entry(repeats.map(|cells| &cells[row]))
                    .or_default()
                    .push((x[row], y[row]));
            }
            let colour = split.colour(series);
            let stroke = if lines.len() > 1 {
                Stroke::solid(colour.faded(0.75), 1.2)
            } else {
                Stroke::solid(colour, 1.6)
            };
            for line in lines.into_values() {
                empty += usize::from(line.iter().all(|(_, y)| y.is_none()));
                // A trace starts at step 0, and nobody looks for that on a log axis.
                hidden += line
                    .iter()
                    .filter(|(x, y)| *x != 0.0 && y.is_some_and(|y| !scene.can_show([*x, y])))
                    .count();
                let marks = marks(scene, line, stroke);
                scene.panels[index].marks.extend(marks);
            }
        }
        let panel = &mut scene.panels[index];
        note_hidden(panel, hidden);
        if empty > 0 {
            panel
                .notes
                .push((format!("curves with no values: {empty}"), GREY));
        }
    }
    Ok(())
}

/// A line in order of x, broken wherever a point cannot be shown.
pub fn marks(scene: &Scene, mut line: Vec<(f64, Option<f64>)>, stroke: Stroke) -> Vec<Mark> {
    line.sort_by(|a, b| a.0.total_cmp(&b.0));
    let points: Vec<Option<Point>> = line
        .into_iter()
        .map(|(x, y)| y.map(|y| [x, y]).filter(|point| scene.can_show(*point)))
        .collect();
    let mark = |piece: &[Option<Point>]| match piece {
        [] => None,
        [alone] => alone.map(|point| Mark::Dot(point, Marker::round(stroke.colour, 2.0))),
        _ => Some(Mark::Line(
            piece.iter().flatten().copied().collect(),
            stroke,
        )),
    };
    points.split(Option::is_none).filter_map(mark).collect()
}
