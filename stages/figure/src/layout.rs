//! Places a scene's title, legend and panels. All text is outside the frames, so it covers no data.

use anyhow::Result;

use crate::axis::Axis;
use crate::canvas::{Align, Canvas, shorten, text_width, wrap};
use crate::panel::{Frame, TICK_TEXT};
use crate::scene::{ColourBar, Key, Mark, Panel, Point, Scene};
use crate::style::{Colour, INK};

const MARGIN: f64 = 10.0;
const TITLE_TEXT: f64 = 15.0;
const HEADING_TEXT: f64 = 13.0;
const LABEL_TEXT: f64 = 12.0;
const NOTE_TEXT: f64 = 10.5;
const LEADING: f64 = 1.35;
/// Below a frame: its ticks, its label, and the gap to the next row.
const FOOT: f64 = 54.0;
const RIGHT_GAP: f64 = 20.0;
const KEY_SAMPLE: f64 = 30.0;
const COLOUR_BAR: f64 = 100.0;

/// A line of text with its size.
type Line = (String, f64, Colour);

pub fn draw(scene: &Scene) -> Result<String> {
    let size = match scene.columns {
        1 => [460.0, 300.0],
        2 => [360.0, 250.0],
        _ => [270.0, 205.0],
    };
    let axes: Vec<_> = scene
        .panels
        .iter()
        .map(|panel| axes(scene, panel, size))
        .collect();
    let tick_labels = axes
        .iter()
        .flat_map(|[_, y]| &y.ticks)
        .filter_map(|tick| tick.label.as_ref());
    let left = 28.0
        + tick_labels
            .map(|label| text_width(label, TICK_TEXT))
            .fold(0.0, f64::max);
    let pitch = left + size[0] + RIGHT_GAP;
    let inner_width = pitch * scene.columns as f64;

    let title: Vec<Line> = lines(
        scene.title.as_deref().unwrap_or(""),
        TITLE_TEXT,
        INK,
        inner_width,
    )
    .collect();
    let legend = flow(&scene.legend, inner_width - left);
    let headings: Vec<Vec<Line>> = scene
        .panels
        .iter()
        .map(|panel| heading(panel, size[0] + RIGHT_GAP))
        .collect();
    let legend_top = MARGIN + height(&title);
    let mut bottom = legend_top + legend.last().map_or(0.0, |(at, ..)| at[1] + 28.0);
    let mut tops = Vec::new();
    for row in headings.chunks(scene.columns) {
        let top = bottom
            + row
                .iter()
                .map(|heading| height(heading))
                .fold(0.0, f64::max)
            + 5.0;
        tops.push((bottom, top));
        bottom = top + size[1] + FOOT;
    }

    let width = MARGIN
        + inner_width
        + if scene.colour_bar.is_some() {
            COLOUR_BAR
        } else {
            0.0
        };
    Canvas::svg([width, bottom - 6.0], |canvas| {
        write(canvas, &title, [MARGIN, MARGIN])?;
        for ([x, y], label, key) in &legend {
            draw_key(
                canvas,
                key,
                label,
                [MARGIN + left + x, legend_top + y + 9.0],
            )?;
        }
        for (i, panel) in scene.panels.iter().enumerate() {
            let (x, (heading_top, y)) = (
                MARGIN + (i % scene.columns) as f64 * pitch + left,
                tops[i / scene.columns],
            );
            write(canvas, &headings[i], [x, heading_top])?;
            Frame {
                canvas,
                corner: [x, y],
                size,
                axes: &axes[i],
            }
            .draw(&panel.marks)?;
            let [x_label, y_label] =
                [0, 1].map(|k| shorten(&scene.labels[k], LABEL_TEXT, size[k] + 40.0));
            canvas.text(
                &x_label,
                [x + size[0] / 2.0, y + size[1] + 32.0],
                LABEL_TEXT,
                INK,
                Align::Centre,
            )?;
            if i % scene.columns == 0 {
                canvas.text(
                    &y_label,
                    [x - left + 7.0, y + size[1] / 2.0],
                    LABEL_TEXT,
                    INK,
                    Align::Up,
                )?;
            }
        }
        scene.colour_bar.as_ref().map_or(Ok(()), |bar| {
            draw_colour_bar(canvas, bar, [MARGIN + inner_width, tops[0].1], size[1])
        })
    })
}

fn axes(scene: &Scene, panel: &Panel, size: Point) -> [Axis; 2] {
    if let Some(names) = &scene.categories {
        let [x, y]: [Vec<String>; 2] = names.each_ref().map(|names| {
            names
                .iter()
                .map(|name| shorten(name, TICK_TEXT, 110.0))
                .collect()
        });
        let widest = x
            .iter()
            .map(|name| text_width(name, TICK_TEXT))
            .fold(0.0, f64::max);
        return [
            Axis::of_cells(&x, (size[0] / (widest + 8.0)) as usize),
            Axis::of_cells(&y, (size[1] / 16.0) as usize),
        ];
    }
    let own = panel.extent();
    let y = match scene.y_range {
        Some(range) => Axis::around(range.into_iter(), scene.logs[1], 0.0),
        None => {
            let points = if scene.share_y {
                scene.panels.iter().flat_map(Panel::extent).collect()
            } else {
                own.clone()
            };
            let heights = || points.iter().map(|[_, y]| *y);
            let middle = heights()
                .reduce(f64::min)
                .zip(heights().reduce(f64::max))
                .map(|(low, high)| low.sqrt() * high.sqrt());
            let decade = middle
                .filter(|_| scene.tall)
                .into_iter()
                .flat_map(|middle| [middle / 3.2, middle * 3.2]);
            Axis::around(heights().chain(decade), scene.logs[1], 0.06)
        }
    };
    let dotted = panel.marks.iter().any(|mark| matches!(mark, Mark::Dot(..)));
    let mut x = Axis::around(
        own.iter().map(|[x, _]| *x),
        scene.logs[0],
        if dotted { 0.05 } else { 0.02 },
    );
    // Drop labels that would touch the one before.
    let mut free = f64::NEG_INFINITY;
    for tick in &mut x.ticks {
        let half = tick
            .label
            .as_ref()
            .map_or(0.0, |label| text_width(label, TICK_TEXT) / 2.0 + 3.0);
        if tick.at * size[0] - half < free {
            tick.label = None;
        } else if half > 0.0 {
            free = tick.at * size[0] + half;
        }
    }
    [x, y]
}

fn heading(panel: &Panel, width: f64) -> Vec<Line> {
    let notes = panel
        .notes
        .iter()
        .flat_map(|(note, colour)| lines(note, NOTE_TEXT, *colour, width));
    lines(&panel.title, HEADING_TEXT, INK, width)
        .chain(notes)
        .collect()
}

fn lines(text: &str, size: f64, colour: Colour, width: f64) -> impl Iterator<Item = Line> {
    wrap(text, size, width)
        .into_iter()
        .map(move |line| (line, size, colour))
}

fn height(lines: &[Line]) -> f64 {
    lines.iter().map(|(_, size, _)| size * LEADING).sum()
}

fn write(canvas: &Canvas, lines: &[Line], [x, mut y]: Point) -> Result<()> {
    for (text, size, colour) in lines {
        canvas.text(
            text,
            [x, y + size * LEADING / 2.0],
            *size,
            *colour,
            Align::Left,
        )?;
        y += size * LEADING;
    }
    Ok(())
}

/// Each legend entry's offset and label, in rows of at most `width`.
fn flow(keys: &[Key], width: f64) -> Vec<(Point, String, &Key)> {
    let [mut x, mut y] = [0.0; 2];
    let mut placed = Vec::new();
    for key in keys {
        let label = shorten(&key.label, LABEL_TEXT, width - KEY_SAMPLE);
        let length = KEY_SAMPLE + text_width(&label, LABEL_TEXT);
        if x > 0.0 && x + length > width {
            (x, y) = (0.0, y + 18.0);
        }
        placed.push(([x, y], label, key));
        x += length + 18.0;
    }
    placed
}

fn draw_key(canvas: &Canvas, key: &Key, label: &str, [x, y]: Point) -> Result<()> {
    if let Some(stroke) = key.stroke {
        canvas.line(&[[x, y], [x + KEY_SAMPLE - 6.0, y]], stroke)?;
    }
    if let Some(marker) = key.marker {
        canvas.marker([x + KEY_SAMPLE / 2.0 - 3.0, y], marker)?;
    }
    canvas.text(label, [x + KEY_SAMPLE, y], LABEL_TEXT, INK, Align::Left)
}

fn draw_colour_bar(canvas: &Canvas, bar: &ColourBar, [x, top]: Point, length: f64) -> Result<()> {
    const BANDS: u8 = 64;
    let y = |share: f64| top + (1.0 - share) * length;
    for band in (0..BANDS).rev().map(f64::from) {
        let share = |offset: f64| (band + offset) / f64::from(BANDS);
        canvas.fill(
            [x, y(share(1.0))],
            [x + 14.0, y(share(0.0)) + 0.3],
            Colour::ramp(share(0.5)),
        )?;
    }
    for tick in Axis::around(bar.range.into_iter(), bar.log, 0.0).ticks {
        canvas.text(
            &tick.label.unwrap_or_default(),
            [x + 19.0, y(tick.at)],
            TICK_TEXT,
            INK,
            Align::Left,
        )?;
    }
    canvas.text(
        &shorten(&bar.label, LABEL_TEXT, length),
        [x + COLOUR_BAR - 16.0, y(0.5)],
        LABEL_TEXT,
        INK,
        Align::Up,
    )
}
