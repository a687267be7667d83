//! A figure's content, in data coordinates.

use crate::style::{Colour, Marker, Stroke};

pub type Point = [f64; 2];

#[derive(Default)]
pub struct Scene {
    pub title: Option<String>,
    pub labels: [String; 2],
    pub logs: [bool; 2],
    pub y_range: Option<[f64; 2]>,
    pub share_y: bool,
    /// Whether the vertical axis spans at least a factor of ten, so that a flat curve looks flat.
    pub tall: bool,
    /// The names of the cells along x and y, if the axes count cells.
    pub categories: Option<[Vec<String>; 2]>,
    pub columns: usize,
    pub panels: Vec<Panel>,
    pub legend: Vec<Key>,
    pub colour_bar: Option<ColourBar>,
}

#[derive(Default)]
pub struct Panel {
    pub title: String,
    /// Lines of small text under the title.
    pub notes: Vec<(String, Colour)>,
    /// Drawn in order.
    pub marks: Vec<Mark>,
}

pub enum Mark {
    Line(Vec<Point>, Stroke),
    /// A line that does not stretch the axes.
    Guide([Point; 2], Stroke),
    Dot(Point, Marker),
    /// An error bar at x, from one y to another.
    Bar(f64, [f64; 2], Colour),
    /// A heat map's cell, by its centre.
    Tile(Point, Colour),
}

/// A legend entry.
#[derive(PartialEq)]
pub struct Key {
    pub label: String,
    pub stroke: Option<Stroke>,
    pub marker: Option<Marker>,
}

pub struct ColourBar {
    pub label: String,
    pub range: [f64; 2],
    pub log: bool,
}

impl Scene {
    /// Adds a legend entry, unless it is there already.
    pub fn explain(&mut self, label: &str, stroke: Option<Stroke>, marker: Option<Marker>) {
        let key = Key {
            label: label.to_owned(),
            stroke,
            marker,
        };
        if !label.is_empty() && !self.legend.contains(&key) {
            self.legend.push(key);
        }
    }

    /// Whether `point` has a place on the axes.
    pub fn can_show(&self, point: Point) -> bool {
        point
            .iter()
            .zip(self.logs)
            .all(|(value, log)| value.is_finite() && (!log || *value > 0.0))
    }
}

impl Panel {
    /// The points that the axes must cover.
    pub fn extent(&self) -> Vec<Point> {
        let points = |mark: &Mark| match mark {
            Mark::Line(points, _) => points.clone(),
            Mark::Guide(..) => Vec::new(),
            Mark::Dot(point, _) | Mark::Tile(point, _) => vec![*point],
            Mark::Bar(x, ends, _) => ends.map(|y| [*x, y]).to_vec(),
        };
        self.marks.iter().flat_map(points).collect()
    }
}
