//! Draws one panel's axes and marks.

use anyhow::Result;

use crate::axis::Axis;
use crate::canvas::{Align, Canvas};
use crate::scene::{Mark, Point};
use crate::style::{GREY, GRID, INK, Stroke};

pub const TICK_TEXT: f64 = 11.0;

/// A panel's plotting area.
pub struct Frame<'a, 'c> {
    pub canvas: &'a Canvas<'c>,
    /// The top left corner.
    pub corner: Point,
    pub size: Point,
    pub axes: &'a [Axis; 2],
}

impl Frame<'_, '_> {
    pub fn draw(&self, marks: &[Mark]) -> Result<()> {
        self.draw_ticks()?;
        for mark in marks {
            self.draw_mark(mark)?;
        }
        let outline = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0]];
        self.canvas.line(
            &outline.map(|corner| self.pixel(corner)),
            Stroke::solid(GREY, 0.8),
        )
    }

    fn draw_ticks(&self) -> Result<()> {
        for (axis, horizontal) in self.axes.iter().zip([true, false]) {
            for tick in &axis.ticks {
                let across = |share: f64| {
                    self.pixel(if horizontal {
                        [tick.at, share]
                    } else {
                        [share, tick.at]
                    })
                };
                let [x, y] = across(0.0);
                let outside = |by: f64| if horizontal { [x, y + by] } else { [x - by, y] };
                self.canvas.line(
                    &[
                        [x, y],
                        outside(if tick.label.is_some() { 4.0 } else { 2.0 }),
                    ],
                    Stroke::solid(GREY, 0.8),
                )?;
                if let Some(label) = &tick.label {
                    self.canvas
                        .line(&[[x, y], across(1.0)], Stroke::solid(GRID, 0.8))?;
                    let (gap, align) = if horizontal {
                        (14.0, Align::Centre)
                    } else {
                        (7.0, Align::Right)
                    };
                    self.canvas
                        .text(label, outside(gap), TICK_TEXT, INK, align)?;
                }
            }
        }
        Ok(())
    }

    fn draw_mark(&self, mark: &Mark) -> Result<()> {
        match mark {
            Mark::Line(points, stroke) => self.draw_line(points, *stroke),
            Mark::Guide(points, stroke) => self.draw_line(points, *stroke),
            Mark::Dot(point, marker) if inside(self.share(*point)) => {
                self.canvas.marker(self.pixel(self.share(*point)), *marker)
            }
            Mark::Dot(..) => Ok(()),
            Mark::Bar(x, ends, colour) => {
                let (ends, stroke) = (ends.map(|y| [*x, y]), Stroke::solid(*colour, 1.1));
                for [x, y] in ends
                    .into_iter()
                    .map(|end| self.share(end))
                    .filter(|end| inside(*end))
                    .map(|end| self.pixel(end))
                {
                    self.canvas.line(&[[x - 3.0, y], [x + 3.0, y]], stroke)?;
                }
                self.draw_line(&ends, stroke)
            }
            Mark::Tile([x, y], colour) => {
                let (from, [right, bottom]) = (
                    self.pixel(self.share([x - 0.5, y + 0.5])),
                    self.pixel(self.share([x + 0.5, y - 0.5])),
                );
                // The overlap hides seams between tiles.
                self.canvas.fill(from, [right + 0.3, bottom + 0.3], *colour)
            }
        }
    }

    /// Draws the pieces of a line that are inside the frame.
    fn draw_line(&self, points: &[Point], stroke: Stroke) -> Result<()> {
        let mut pieces: Vec<Vec<Point>> = Vec::new();
        for segment in points
            .windows(2)
            .filter_map(|ends| clip(self.share(ends[0]), self.share(ends[1])))
        {
            let [from, to] = segment.map(|end| self.pixel(end));
            match pieces.last_mut() {
                Some(piece) if piece.last() == Some(&from) => piece.push(to),
                _ => pieces.push(vec![from, to]),
            }
        }
        pieces
            .iter()
            .try_for_each(|piece| self.canvas.line(&thin(piece), stroke))
    }

    fn share(&self, [x, y]: Point) -> Point {
        [self.axes[0].share(x), self.axes[1].share(y)]
    }

    fn pixel(&self, [x, y]: Point) -> Point {
        [
            self.corner[0] + x * self.size[0],
            self.corner[1] + (1.0 - y) * self.size[1],
        ]
    }
}

fn inside(point: Point) -> bool {
    point.iter().all(|share| (0.0..=1.0).contains(share))
}

/// The part of a segment inside the unit square, by Liang and Barsky's method.
fn clip(from: Point, to: Point) -> Option<[Point; 2]> {
    let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
    for k in 0..2 {
        let change = to[k] - from[k];
        if change != 0.0 {
            let (a, b) = (-from[k] / change, (1.0 - from[k]) / change);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        } else if !(0.0..=1.0).contains(&from[k]) {
            return None;
        }
    }
    let at = |t: f64| {
        if t == 1.0 {
            to
        } else {
            [0, 1].map(|k| from[k] + t * (to[k] - from[k]))
        }
    };
    (enter < leave).then(|| [at(enter), at(leave)])
}

/// Drops the points that lie within a twentieth of a pixel of the line without them (Douglas and Peucker).
fn thin(points: &[Point]) -> Vec<Point> {
    let mut kept = vec![points[0]];
    // Starting from short spans keeps the worst case linear.
    let mut spans: Vec<_> = (0..points.len() - 1)
        .step_by(256)
        .map(|from| (from, (from + 256).min(points.len() - 1)))
        .rev()
        .collect();
    while let Some((from, to)) = spans.pop() {
        let ([x, y], [dx, dy]) = (
            points[from],
            [0, 1].map(|k| points[to][k] - points[from][k]),
        );
        let gap = |i: usize| {
            let (px, py) = (points[i][0] - x, points[i][1] - y);
            let t = ((px * dx + py * dy) / (dx * dx + dy * dy).max(1e-12)).clamp(0.0, 1.0);
            libm::hypot(px - t * dx, py - t * dy)
        };
        match (from + 1..to)
            .map(|i| (gap(i), i))
            .max_by(|a, b| a.0.total_cmp(&b.0))
        {
            Some((gap, farthest)) if gap > 0.05 => spans.extend([(farthest, to), (from, farthest)]),
            _ => kept.push(points[to]),
        }
    }
    kept
}
