//! Drawing in fractions of a pixel, on plotters.

use std::sync::LazyLock;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use ttf_parser::Face;

use crate::scene::Point;
use crate::style::{Colour, Marker, Stroke, WHITE};

/// plotters rounds to whole units, so we draw this much larger and let the `viewBox` shrink it.
const FINENESS: f64 = 20.0;

static FONT: LazyLock<Face> =
    LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the embedded font is valid"));

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Centre,
    Right,
    /// Centred, and reading upwards.
    Up,
}

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

impl Canvas<'_> {
    /// The SVG of what `draw` puts on a white canvas of `size` pixels.
    pub fn svg(size: Point, draw: impl FnOnce(&Canvas) -> Result<()>) -> Result<String> {
        let [width, height] = size.map(f64::ceil);
        let (across, down) = fine([width, height]);
        let mut svg = String::new();
        {
            let canvas = Canvas(
                SVGBackend::with_string(&mut svg, (across as u32, down as u32)).into_drawing_area(),
            );
            canvas.fill([0.0, 0.0], [width, height], WHITE)?;
            draw(&canvas)?;
            canvas.0.present()?;
        }
        let shown = format!(r#"<svg width="{width}" height="{height}" stroke-linejoin="round""#);
        // With `opacity`, each faint dot would be a transparency group of its own in the PDF. Text cannot hold a quote.
        let svg = svg
            .replace(r#" opacity="1""#, "")
            .replace(r#" stroke="none" stroke-width="1""#, "");
        let svg = svg
            .replace(
                r#"fill="none" opacity=""#,
                r#"fill="none" stroke-opacity=""#,
            )
            .replace(r#" opacity=""#, r#" fill-opacity=""#);
        Ok(svg.replacen(
            &format!(r#"<svg width="{across}" height="{down}""#),
            &shown,
            1,
        ))
    }

    pub fn fill(&self, from: Point, to: Point, colour: Colour) -> Result<()> {
        Ok(self.0.draw(&Rectangle::new(
            [fine(from), fine(to)],
            rgba(colour).filled(),
        ))?)
    }

    pub fn line(&self, points: &[Point], stroke: Stroke) -> Result<()> {
        let mut points: Vec<_> = points.iter().copied().map(fine).collect();
        points.dedup();
        let style = pen(stroke.colour, stroke.width);
        match stroke.dash.map(fine) {
            Some((dash, gap)) => self
                .0
                .draw(&DashedPathElement::new(points, dash, gap, style))?,
            None => self.0.draw(&PathElement::new(points, style))?,
        }
        Ok(())
    }

    pub fn marker(&self, [x, y]: Point, marker: Marker) -> Result<()> {
        let corners: &[Point] = match marker.shape % 5 {
            0 => &[],
            1 => &[[-0.85, -0.85], [0.85, -0.85], [0.85, 0.85], [-0.85, 0.85]],
            2 => &[[0.0, -1.25], [1.1, 0.75], [-1.1, 0.75]],
            3 => &[[0.0, -1.2], [1.2, 0.0], [0.0, 1.2], [-1.2, 0.0]],
            _ => &[[0.0, 1.25], [1.1, -0.75], [-1.1, -0.75]],
        };
        let core = marker.hollow.then_some((WHITE, 0.6 * marker.radius));
        for (colour, radius) in [(marker.colour, marker.radius)].into_iter().chain(core) {
            let style = rgba(colour).filled();
            if corners.is_empty() {
                self.0.draw(&Circle::new(
                    fine([x, y]),
                    (radius * FINENESS) as i32,
                    style,
                ))?;
            } else {
                let corners: Vec<_> = corners
                    .iter()
                    .map(|[dx, dy]| fine([x + dx * radius, y + dy * radius]))
                    .collect();
                self.0.draw(&Polygon::new(corners, style))?;
            }
        }
        Ok(())
    }

    /// One line of text, vertically centred on `at`.
    pub fn text(
        &self,
        text: &str,
        at: Point,
        size: f64,
        colour: Colour,
        align: Align,
    ) -> Result<()> {
        let (anchor, turn) = match align {
            Align::Left => (HPos::Left, FontTransform::None),
            Align::Centre => (HPos::Center, FontTransform::None),
            Align::Right => (HPos::Right, FontTransform::None),
            Align::Up => (HPos::Center, FontTransform::Rotate270),
        };
        // plotters divides font sizes by 1.24.
        let font = ("DejaVu Sans, Verdana, sans-serif", size * FINENESS * 1.24)
            .into_font()
            .transform(turn);
        let style = font
            .color(&rgba(colour))
            .pos(Pos::new(anchor, VPos::Center));
        // plotters escapes markup, but XML cannot hold these at all.
        let text = text.replace(
            |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
            " ",
        );
        Ok(self.0.draw(&Text::new(text, fine(at), style))?)
    }
}

pub fn text_width(text: &str, size: f64) -> f64 {
    let em = f64::from(FONT.units_per_em());
    let advance = |c| {
        FONT.glyph_index(c)
            .and_then(|glyph| FONT.glyph_hor_advance(glyph))
            .map_or(em, f64::from)
    };
    text.chars().map(advance).sum::<f64>() * size / em
}

/// `text` broken at spaces into at most three lines that fit `width`. What cannot fit becomes an ellipsis.
pub fn wrap(text: &str, size: f64, width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let full = lines.len() == 3;
        match lines.last_mut() {
            Some(line) if full || text_width(&format!("{line} {word}"), size) <= width => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
        .iter()
        .map(|line| shorten(line, size, width))
        .collect()
}

pub fn shorten(text: &str, size: f64, width: f64) -> String {
    if text_width(text, size) <= width {
        return text.to_owned();
    }
    let mut used = text_width("…", size);
    let fits = |c: &char| {
        used += text_width(c.encode_utf8(&mut [0; 4]), size);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

fn fine([x, y]: Point) -> (i32, i32) {
    ((x * FINENESS).round() as i32, (y * FINENESS).round() as i32)
}

fn rgba(Colour([red, green, blue], opacity): Colour) -> RGBAColor {
    RGBAColor(red, green, blue, opacity)
}

fn pen(colour: Colour, width: f64) -> ShapeStyle {
    rgba(colour).stroke_width((width * FINENESS) as u32)
}
