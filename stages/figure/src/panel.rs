//! Draws one panel's axes and marks.

use std::collections::HashSet;

use anyhow::Result;

use crate::axis::Axis;
use crate::canvas::{Align, Canvas};
use crate::export;
use crate::geometry::{clip, clip_polygon, inside, thin};
use crate::scene::{Cells, Mark, Point};
use crate::style::{GREY, GRID, INK, Stroke};

pub const TICK_TEXT: f64 = 11.0;
pub const TICK_LEADING: f64 = 12.5;
/// Beyond this many marks, dots that others would cover are left out.
const MOST_MARKS: usize = 20_000;
/// A heat map with more cells is an image, with a pixel for each.
const MOST_TILES: usize = 5_000;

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
        for mark in self.visible(marks) {
            self.draw_mark(mark)?;
        }
        let outline = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0]];
        self.canvas.line(
            &outline.map(|corner| self.pixel(corner)),
            Stroke::solid(GREY, 0.8),
        )
    }

    /// Of the dots on one pixel, a crowded panel keeps the uppermost.
    fn visible<'m>(&self, marks: &'m [Mark]) -> Vec<&'m Mark> {
        let mut covered = HashSet::new();
        let mut shows = |mark: &&Mark| match mark {
            Mark::Dot(point, _) if marks.len() > MOST_MARKS => {
                covered.insert(self.pixel(self.share(*point)).map(|side| side as i32))
            }
            _ => true,
        };
        let mut visible: Vec<_> = marks.iter().rev().filter(|mark| shows(mark)).collect();
        visible.reverse();
        visible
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
                    let (gap, align) = match (horizontal, axis.is_upright) {
                        (true, true) => (7.0, Align::UpTo),
                        (true, false) => (14.0, Align::Centre),
                        (false, _) => (7.0, Align::Right),
                    };
                    for (index, line) in label.lines().enumerate() {
                        let at = outside(gap + index as f64 * TICK_LEADING);
                        self.canvas.text(line, at, TICK_TEXT, INK, align)?;
                    }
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
            Mark::Area(corners, colour) => {
                let corners =
                    clip_polygon(corners.iter().map(|corner| self.share(*corner)).collect());
                let pixels: Vec<_> = corners
                    .into_iter()
                    .map(|corner| self.pixel(corner))
                    .collect();
                match pixels.len() {
                    0..3 => Ok(()),
                    _ => self.canvas.polygon(&thin(&pixels), *colour),
                }
            }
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
            Mark::Cells(cells) => self.draw_cells(cells),
        }
    }

    fn draw_cells(&self, cells: &Cells) -> Result<()> {
        if cells.colours.len() > MOST_TILES {
            let png = export::png_of_cells(cells)?;
            return self.canvas.image(&png, self.corner, self.size);
        }
        for &(cell, colour) in &cells.colours {
            let [x, y] = cell.map(|index| index as f64);
            let from = self.pixel(self.share([x - 0.5, y + 0.5]));
            let [right, bottom] = self.pixel(self.share([x + 0.5, y - 0.5]));
            // The overlap hides seams between tiles.
            self.canvas
                .fill(from, [right + 0.3, bottom + 0.3], colour)?;
        }
        Ok(())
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
