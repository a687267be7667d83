//! The bar that says which colour is which value.

use anyhow::Result;

use super::LABEL_TEXT;
use crate::canvas::{Align, Canvas};
use crate::panel::TICK_TEXT;
use crate::scene::{ColourBar, Point, Scene};
use crate::style::INK;
use crate::typeface::Typeface;

const BANDS: u8 = 64;

/// With its ticks and its label.
pub fn width(bar: &ColourBar, scene: &Scene, typeface: &Typeface) -> f64 {
    if scene.inches.is_empty() {
        return 100.0;
    }
    40.0 + typeface.widest(bar.axis.labels(), TICK_TEXT)
}

pub fn draw(
    canvas: &Canvas,
    bar: &ColourBar,
    [x, top]: Point,
    [width, length]: Point,
) -> Result<()> {
    let y = |share: f64| top + (1.0 - share) * length;
    for band in (0..BANDS).rev().map(f64::from) {
        let share = |offset: f64| (band + offset) / f64::from(BANDS);
        // The overlap hides seams between bands.
        let bottom = y(share(0.0)) + 0.3;
        canvas.fill(
            [x, y(share(1.0))],
            [x + 14.0, bottom],
            bar.colour_at(share(0.5)),
        )?;
    }
    for tick in &bar.axis.ticks {
        let label = tick.label.as_deref().unwrap_or_default();
        canvas.text(label, [x + 19.0, y(tick.at)], TICK_TEXT, INK, Align::Left)?;
    }
    let label = canvas.typeface.shorten(&bar.label, LABEL_TEXT, length);
    let inset = if width < 100.0 { 9.0 } else { 16.0 };
    canvas.text(
        &label,
        [x + width - inset, y(0.5)],
        LABEL_TEXT,
        INK,
        Align::Up,
    )
}
