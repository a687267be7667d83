//! The mean over repeats as a bar, for each category.

use anyhow::Result;
use respline_table::Table;

use super::notes::note_hidden;
use super::{Split, means};
use crate::scene::{Key, Mark, Scene};
use crate::style::{INK, Stroke};

pub fn draw(split: &Split, scene: &mut Scene) -> Result<Table> {
    let (all, summary) = means::compute(split)?;
    scene.stands_on_zero = true;
    for series in (0..split.series.len()).filter(|_| !split.colours_categories()) {
        scene.add_key(Key::patch(
            &split.series_label(series),
            split.colour(series),
        ));
    }
    if let Some(meaning) = means::meaning(split.figure, &all) {
        scene.explain(meaning, Some(Stroke::solid(INK, 1.1)), None);
    }
    let mut hidden = vec![0; scene.panels.len()];
    for means in &all {
        let [offset, width] = split.slot(means.series);
        for point in &means.points {
            let x = point.x + offset;
            let Some(y) = point.y else { continue };
            if !scene.can_show([x, y]) {
                hidden[means.panel] += 1;
                continue;
            }
            let marks = &mut scene.panels[means.panel].marks;
            let sides = [x - 0.46 * width, x + 0.46 * width];
            marks.push(Mark::rectangle(sides, [0.0, y], split.colour(means.series)));
            let interval = point
                .interval
                .filter(|ends| ends.iter().all(|end| end.is_finite()));
            marks.extend(interval.map(|ends| Mark::Bar(x, ends, INK)));
        }
    }
    for (panel, count) in scene.panels.iter_mut().zip(hidden) {
        note_hidden(panel, count);
    }
    Ok(summary)
}
