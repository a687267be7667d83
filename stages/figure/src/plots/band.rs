//! The mean over repeats as a line, within a band.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Plot;
use crate::parts::lines;
use crate::parts::means::{Averaging, Mean};
use crate::scene::{Key, Mark, Scene};
use crate::split::{Needs, Split};
use crate::style::{Colour, GREY, Stroke};

const OPACITY: f64 = 0.22;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Band(Averaging);

impl Plot for Band {
    fn needs(&self) -> Needs<'_> {
        self.0.needs()
    }

    fn draw(&self, split: &Split, scene: &mut Scene) -> Result<()> {
        let (all, summary) = self.0.compute(split)?;
        let stroke = |series| Stroke::solid(split.colour(series), 1.6);
        for series in 0..split.series.len() {
            scene.explain(&split.series_label(series), Some(stroke(series)), None);
        }
        if let Some(meaning) = self.0.meaning(&all) {
            let colour = split.common_colour(GREY);
            scene.add_key(Key::patch(meaning, colour.faded(OPACITY)));
        }
        // Every band lies behind every line.
        for means in &all {
            let bands = bands(scene, &means.points, split.colour(means.series));
            scene.panels[means.panel].marks.extend(bands);
        }
        let mut hidden = vec![0; scene.panels.len()];
        for means in &all {
            let line: Vec<_> = means
                .points
                .iter()
                .map(|point| (point.x, point.y))
                .collect();
            hidden[means.panel] += lines::count_hidden(scene, &line);
            let marks = lines::marks(scene, line, stroke(means.series));
            scene.panels[means.panel].marks.extend(marks);
        }
        for (panel, count) in scene.panels.iter_mut().zip(hidden) {
            panel.note_hidden(count);
        }
        scene.tables.push(("summary", summary));
        Ok(())
    }
}

/// One area for each stretch of points that have an interval.
fn bands(scene: &Scene, points: &[Mean], colour: Colour) -> Vec<Mark> {
    let ends = |point: &Mean| {
        let [low, high] = point.interval?;
        let is_shown = scene.can_show([point.x, high]) && low.is_finite();
        is_shown.then_some((point.x, [low, high]))
    };
    let ends: Vec<_> = points.iter().map(ends).collect();
    let mark = |stretch: &[Option<(f64, [f64; 2])>]| match stretch {
        [] => None,
        [alone] => alone.map(|(x, ends)| Mark::Bar(x, ends, colour)),
        _ => {
            let edge = |k: usize| stretch.iter().flatten().map(move |(x, ends)| [*x, ends[k]]);
            Some(Mark::Area(
                edge(1).chain(edge(0).rev()).collect(),
                colour.faded(OPACITY),
            ))
        }
    };
    ends.split(Option::is_none).filter_map(mark).collect()
}
