//! Lines that break where a point has no place.

use crate::scene::{Mark, Point, Scene};
use crate::style::{Marker, Stroke};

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
