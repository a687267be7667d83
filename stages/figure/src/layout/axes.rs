//! Each panel's two axes, with labels that do not touch.

use std::collections::HashSet;

use respline_table::statistics;

use crate::axis::Axis;
use crate::markup;
use crate::panel::{TICK_LEADING, TICK_TEXT};
use crate::scene::{Mark, Panel, Point, Scene};
use crate::typeface::{CUT, Typeface};

/// The room for a category's name, in a figure that has a `size`.
const NAME_IN_PRINT: f64 = 110.0;
/// The same in one that grows with its text.
const NAME_ON_SCREENS: f64 = 440.0;

/// A label may overhang the right of a frame by `overhang`.
pub fn of_panels(
    scene: &Scene,
    frame: Point,
    overhang: f64,
    typeface: &Typeface,
) -> Vec<[Axis; 2]> {
    let shown = |panel: &Panel| {
        Vec::from_iter(
            panel
                .extent()
                .into_iter()
                .filter(|point| scene.can_show(*point)),
        )
    };
    let longest = match scene.inches[..] {
        [] => NAME_ON_SCREENS,
        _ => NAME_IN_PRINT,
    };
    let own: Vec<_> = scene.panels.iter().map(shown).collect();
    let has_dots = |panel: &Panel| panel.marks.iter().any(|mark| matches!(mark, Mark::Dot(..)));
    let axes = |(index, panel): (usize, &Panel)| {
        let values = |k: usize| {
            let covered = if scene.shares[k] {
                &own[..]
            } else {
                &own[index..=index]
            };
            covered.iter().flatten().map(move |point| point[k])
        };
        let is_dotted = match scene.shares[0] {
            true => scene.panels.iter().any(has_dots),
            false => has_dots(panel),
        };
        let x = match (&scene.categories[0], scene.ranges[0]) {
            (Some(names), _) => named_across(names, scene.is_grid, frame[0], longest, typeface),
            (_, Some(range)) => Axis::around(range.into_iter(), scene.logs[0], 0.0),
            _ => Axis::around(
                values(0),
                scene.logs[0],
                if is_dotted { 0.05 } else { 0.02 },
            ),
        };
        let y = match (&scene.categories[1], scene.ranges[1]) {
            (Some(names), _) => Axis::of_cells(
                &shortened(names, longest, typeface),
                (frame[1] / 16.0) as usize,
            ),
            (_, Some(range)) => Axis::around(range.into_iter(), scene.logs[1], 0.0),
            _ => fitted_height(scene, values(1)),
        };
        let mut axes = [x, y];
        if scene.categories[0].is_none() {
            thin_labels(&mut axes[0], frame[0], overhang + 3.0, |label| {
                typeface.width(label, TICK_TEXT) + 6.0
            });
        }
        thin_labels(&mut axes[1], frame[1], TICK_TEXT, |_| TICK_TEXT + 2.0);
        axes
    };
    scene.panels.iter().enumerate().map(axes).collect()
}

fn fitted_height(scene: &Scene, heights: impl Iterator<Item = f64> + Clone) -> Axis {
    match statistics::range(heights.clone()) {
        Some([low, high]) if scene.tall => {
            let middle = low.sqrt() * high.sqrt();
            Axis::around(
                heights.chain([middle / 3.2, middle * 3.2]),
                scene.logs[1],
                0.06,
            )
        }
        Some([0.0, high]) if scene.stands_on_zero && high > 0.0 => {
            Axis::around([0.0, 1.06 * high].into_iter(), false, 0.0)
        }
        // On a log axis the shortest bar would have no length.
        Some([low, high]) if scene.stands_on_zero && scene.logs[1] => {
            Axis::around([low / 2.0, high].into_iter(), true, 0.06)
        }
        _ => Axis::around(heights, scene.logs[1], 0.06),
    }
}

/// A grid's names are left out where they would touch. Others are wrapped, or stood upright.
fn named_across(
    names: &[String],
    is_grid: bool,
    width: f64,
    longest: f64,
    typeface: &Typeface,
) -> Axis {
    let short = shortened(names, longest, typeface);
    if is_grid {
        let widest = typeface.widest(&short, TICK_TEXT);
        return Axis::of_cells(&short, (width / (widest + 8.0)) as usize);
    }
    let room = width / names.len() as f64 - 4.0;
    let wrapped = names
        .iter()
        .map(|name| typeface.wrap(name, TICK_TEXT, room).join("\n"));
    let wrapped: Vec<_> = wrapped.collect();
    let is_whole = |(wrapped, name): (&String, &String)| {
        wrapped.split_whitespace().eq(name.split_whitespace())
    };
    if wrapped.iter().zip(names).all(is_whole) {
        return Axis::of_cells(&wrapped, names.len());
    }
    let mut axis = Axis::of_cells(&short, (width / TICK_LEADING) as usize);
    axis.is_upright = true;
    axis
}

/// Names that would be cut to the same start lose their middles instead.
fn shortened(names: &[String], longest: f64, typeface: &Typeface) -> Vec<String> {
    let cut = |name: &str, width| typeface.shorten(&name.replace('\n', " "), TICK_TEXT, width);
    let starts: Vec<_> = names.iter().map(|name| cut(name, longest)).collect();
    if HashSet::<&String>::from_iter(&starts).len() == starts.len() {
        return starts;
    }
    let reversed = |text: &str| {
        let characters: Vec<_> = markup::characters(text).collect();
        markup::text_of(characters.into_iter().rev())
    };
    let ends = |name: &String| {
        if typeface.width(name, TICK_TEXT) <= longest {
            return cut(name, longest);
        }
        let end = reversed(&cut(&reversed(name), 0.7 * longest));
        cut(name, 0.4 * longest) + end.trim_start_matches(CUT)
    };
    names.iter().map(ends).collect()
}

/// How much more than one line the labels of a horizontal axis take.
pub fn extra_depth(axis: &Axis, typeface: &Typeface) -> f64 {
    if axis.is_upright {
        return (typeface.widest(axis.labels(), TICK_TEXT) - TICK_TEXT).max(0.0);
    }
    let breaks = axis.labels().map(|label| label.matches('\n').count()).max();
    breaks.unwrap_or(0) as f64 * TICK_LEADING
}

/// Drops each label that would touch the one before, or run off the page.
/// `room` is what one takes along the axis.
fn thin_labels(axis: &mut Axis, length: f64, overhang: f64, room: impl Fn(&str) -> f64) {
    let mut free = f64::NEG_INFINITY;
    for tick in &mut axis.ticks {
        let Some(half) = tick.label.as_ref().map(|label| room(label) / 2.0) else {
            continue;
        };
        if tick.at * length - half < free || tick.at * length + half > length + overhang {
            tick.label = None;
        } else {
            free = tick.at * length + half;
        }
    }
}
