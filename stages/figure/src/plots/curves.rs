//! One line for each series and repeat.

use anyhow::Result;
use indexmap::IndexMap;

use super::notes::note_hidden;
use super::{Plot, Split};
use crate::scene::{Mark, Point, Scene};
use crate::style::{Marker, Stroke};

pub fn draw(split: &Split, scene: &mut Scene) -> Result<()> {
    let figure = split.figure;
    let x = split.x()?;
    let y = split.table.optional_numbers(&figure.y)?;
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
        let mut hidden = 0;
        for (&series, rows) in members {
            let mut lines = IndexMap::<_, Vec<_>>::new();
            for &row in rows {
                lines
                    .entry(repeats.as_ref().map(|repeats| repeats.key(row)))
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
                hidden += count_hidden(scene, &line);
                let marks = marks(scene, line, stroke);
                scene.panels[index].marks.extend(marks);
            }
        }
        note_hidden(&mut scene.panels[index], hidden);
    }
    Ok(())
}

/// The points of `line` that have a value and no place on the axes.
pub fn count_hidden(scene: &Scene, line: &[(f64, Option<f64>)]) -> usize {
    // A trace starts at step 0, and nobody looks for that on a log axis.
    let is_start = |x: f64| x == 0.0 && scene.logs[0];
    let is_hidden =
        |(x, y): &&(f64, Option<f64>)| !is_start(*x) && y.is_some_and(|y| !scene.can_show([*x, y]));
    line.iter().filter(is_hidden).count()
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
