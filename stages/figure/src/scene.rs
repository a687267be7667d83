//! A figure's content, in data coordinates.

use respline_table::Table;

use crate::axis::Axis;
use crate::options::Legend;
use crate::style::{Colour, GREY, Marker, Scale, Stroke};

pub type Point = [f64; 2];

#[derive(Default)]
pub struct Scene {
    pub title: Option<String>,
    pub labels: [String; 2],
    pub logs: [bool; 2],
    pub ranges: [Option<[f64; 2]>; 2],
    /// Whether all panels have the same axis.
    pub shares: [bool; 2],
    /// Whether the vertical axis spans at least a factor of ten, so that a flat curve looks flat.
    pub tall: bool,
    /// Whether its marks rise from zero, so that the axis needs no margin below that.
    pub stands_on_zero: bool,
    /// The names at 0, 1, 2, … along an axis that has categories.
    pub categories: [Option<Vec<String>>; 2],
    /// Whether those are the cells of a grid, of which not all need be named.
    pub is_grid: bool,
    /// The width and perhaps the height, if it is made for print.
    pub inches: Vec<f64>,
    /// In points.
    pub font_size: f64,
    pub legend_place: Legend,
    pub columns: usize,
    pub panels: Vec<Panel>,
    pub legend: Vec<Key>,
    pub colour_bar: Option<ColourBar>,
    /// The numbers that it shows, each with the name of its CSV file.
    pub tables: Vec<(&'static str, Table)>,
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
    /// A heat map, which fills the frame.
    Cells(Cells),
    /// A filled polygon.
    Area(Vec<Point>, Colour),
}

/// Cells whose centres are at 0, 1, 2, … along each axis.
pub struct Cells {
    /// How many there are across and upwards.
    pub counts: [usize; 2],
    /// The cells that have a colour, by their place.
    pub colours: Vec<([usize; 2], Colour)>,
}

impl Mark {
    pub fn rectangle([left, right]: [f64; 2], [bottom, top]: [f64; 2], colour: Colour) -> Self {
        Self::Area(
            vec![[left, bottom], [right, bottom], [right, top], [left, top]],
            colour,
        )
    }
}

/// A legend entry.
#[derive(PartialEq)]
pub struct Key {
    pub label: String,
    pub stroke: Option<Stroke>,
    pub marker: Option<Marker>,
    pub fill: Option<Colour>,
}

impl Key {
    pub fn patch(label: &str, colour: Colour) -> Self {
        Self {
            label: label.to_owned(),
            stroke: None,
            marker: None,
            fill: Some(colour),
        }
    }
}

pub struct ColourBar {
    pub label: String,
    pub axis: Axis,
    /// How far along the axis its palest colour is, if it diverges.
    pub middle: Option<f64>,
}

impl ColourBar {
    pub fn colour_of(&self, value: f64) -> Option<Colour> {
        self.axis
            .can_show(value)
            .then(|| self.colour_at(self.axis.share(value)))
    }

    pub fn colour_at(&self, share: f64) -> Colour {
        let Some(middle) = self.middle else {
            return Scale::Sequential.at(share);
        };
        // Equal distances from the middle get equally strong colours.
        Scale::Diverging.at(0.5 + 0.5 * (share - middle) / middle.max(1.0 - middle))
    }
}

impl Scene {
    /// Adds a legend entry for a line, a marker, or both.
    pub fn explain(&mut self, label: &str, stroke: Option<Stroke>, marker: Option<Marker>) {
        let label = label.to_owned();
        self.add_key(Key {
            label,
            stroke,
            marker,
            fill: None,
        });
    }

    /// Adds a legend entry, unless it is there already.
    pub fn add_key(&mut self, key: Key) {
        if !key.label.is_empty() && !self.legend.contains(&key) {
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
    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.push((text.into(), GREY));
    }

    /// Notes "`count` `what`", unless the count is 0.
    pub fn note_count(&mut self, count: usize, what: &str) {
        if count > 0 {
            self.note(format!("{count} {what}"));
        }
    }

    /// Says that `count` values have no place on the axes.
    pub fn note_hidden(&mut self, count: usize) {
        self.note_count(count, "not shown: zero, negative or infinite");
    }

    /// The points that the axes must cover.
    pub fn extent(&self) -> Vec<Point> {
        let points = |mark: &Mark| match mark {
            Mark::Line(points, _) | Mark::Area(points, _) => points.clone(),
            Mark::Guide(..) | Mark::Cells(_) => Vec::new(),
            Mark::Dot(point, _) => vec![*point],
            Mark::Bar(x, ends, _) => ends.map(|y| [*x, y]).to_vec(),
        };
        self.marks.iter().flat_map(points).collect()
    }
}
