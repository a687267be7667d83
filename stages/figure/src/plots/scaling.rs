//! Runs, their means and a power law, usually on log axes.

use anyhow::Result;
use respline_stage::Invalid;
use respline_table::statistics::{mean, standard_error};
use respline_table::{Runs, Status, Table};

use super::means::by_place;
use super::notes::note_hidden;
use super::power_law::PowerLaw;
use super::{Plot, Split};
use crate::axis;
use crate::scene::{Mark, Point, Scene};
use crate::stage::Figure;
use crate::style::{GREY, INK, Marker, Stroke};

const DEAD_RADIUS: f64 = 2.6;

pub fn check(figure: &Figure, ports: &[&str]) -> Result<(), Invalid> {
    let takes_fit =
        figure.plot == Plot::Scaling && figure.logs() == [true; 2] && figure.categories.is_none();
    Invalid::when(
        ports.contains(&"fit") && !takes_fit,
        "plot",
        "only `scaling` on log axes takes the input `fit`",
    )
}

pub fn draw(split: &Split, scene: &mut Scene, fit: Option<&Table>) -> Result<()> {
    let figure = split.figure;
    let x = split.x()?;
    let y = split.table.optional_numbers(&figure.y)?;
    let endings = Runs::of(split.table);
    let mut any_dead = false;
    // Hollow markers mean something only where convergence was the goal.
    let goal = (0..x.len()).any(|row| endings.is(row, Status::Converged));
    let marker = |series| split.marker(series, 3.6);
    let (mut any_bar, mut any_hollow, mut any_fit) = (false, false, false);
    for series in 0..split.series.len() {
        scene.explain(&split.series_label(series), None, Some(marker(series)));
    }
    let guide = figure.guide.filter(|_| scene.logs == [true; 2]);

    scene.tall = guide.is_some();

    for (index, (key, members)) in split.panels.iter().enumerate() {
        let (mut behind, mut front, mut notes, mut hidden, mut anchor) =
            (Vec::new(), Vec::new(), Vec::new(), 0, None);
        let mut crosses = Vec::new();
        for (&series, rows) in members {
            let colour = split.colour(series);
            let mut means: Vec<Point> = Vec::new();
            for (x, mut runs) in by_place(rows, &x) {
                let x = x.real();
                runs.retain(|&row| y[row].is_some());
                let values: Vec<f64> = runs.iter().filter_map(|&row| y[row]).collect();
                hidden += values.iter().filter(|&&y| !scene.can_show([x, y])).count();
                let Some(mean) = mean(&values).filter(|&mean| scene.can_show([x, mean])) else {
                    continue;
                };
                for (&row, &y) in runs.iter().zip(&values) {
                    if !scene.can_show([x, y]) {
                        continue;
                    }
                    if endings.is_dead(row) {
                        crosses.push(Mark::Dot([x, y], Marker::cross(INK, DEAD_RADIUS)));
                    } else if values.len() > 1 {
                        behind.push(Mark::Dot([x, y], Marker::round(colour.faded(0.3), 1.8)));
                    }
                }
                if let Some(error) = standard_error(&values) {
                    // One run far above the others takes the bar's foot to zero, which a log axis
                    // cannot show.
                    let foot = if scene.logs[1] {
                        (mean - error).max(mean / 100.0)
                    } else {
                        mean - error
                    };
                    front.push(Mark::Bar(x, [foot, mean + error], colour));
                    any_bar = true;
                }
                let hollow = goal && runs.iter().any(|&row| endings.is_unconverged(row));
                any_hollow |= hollow;
                front.push(Mark::Dot(
                    [x, mean],
                    Marker {
                        hollow,
                        ..marker(series)
                    },
                ));
                means.push([x, mean]);
            }
            let span = means
                .first()
                .zip(means.last())
                .map(|(first, last)| [first[0], last[0]]);
            let power_law = fit
                .map(|fit| PowerLaw::find(split, fit, key, series))
                .transpose()?
                .flatten();
            let fitted = power_law.as_ref().and_then(|law| law.ends(span?));
            if let Some(ends) = fitted {
                behind.push(Mark::Guide(ends, Stroke::solid(colour, 1.5)));
                any_fit = true;
            }
            // Where no line is fitted, the means are joined.
            let [from, to] = fitted.map_or([f64::INFINITY; 2], |ends| ends.map(|end| end[0]));
            let before = means.iter().filter(|mean| mean[0] <= from);
            let after = means.iter().filter(|mean| mean[0] >= to);
            for part in [Vec::from_iter(before.copied()), after.copied().collect()] {
                if part.len() > 1 {
                    behind.push(Mark::Line(part, Stroke::solid(colour.faded(0.6), 1.0)));
                }
            }
            let captions = power_law.into_iter().flat_map(|law| law.captions);
            notes.extend(captions.map(|caption| (caption, colour)));
            anchor = anchor.or(span.map(|span| (span, means[means.len() - 1][1])));
        }
        let panel = &mut scene.panels[index];
        if let (Some(slope), Some(([from, to], y))) = (guide, anchor) {
            // It passes through the last mean, where an asymptotic rate should hold best.
            let ends = [[from, y * libm::pow(from / to, slope)], [to, y]];
            panel.marks.push(Mark::Guide(ends, guide_stroke()));
        }
        any_dead |= !crosses.is_empty();
        panel
            .marks
            .extend(behind.into_iter().chain(front).chain(crosses));
        panel.notes.extend(notes);
        note_hidden(panel, hidden);
    }

    let neutral = if split.series.len() == 1 {
        split.colour(0)
    } else {
        INK
    };
    if any_bar {
        scene.explain(
            "mean ± standard error",
            None,
            Some(Marker::round(neutral, 3.6)),
        );
        scene.explain(
            "one run",
            None,
            Some(Marker::round(neutral.faded(0.3), 1.8)),
        );
    }
    if any_dead {
        scene.explain("dead network", None, Some(Marker::cross(INK, DEAD_RADIUS)));
    }
    if any_hollow {
        scene.explain(
            "has an unconverged run",
            None,
            Some(Marker {
                hollow: true,
                ..Marker::round(neutral, 3.6)
            }),
        );
    }
    if any_fit {
        scene.explain("fit", Some(Stroke::solid(neutral, 1.5)), None);
    }
    if let Some(slope) = guide {
        let slope = if slope == -0.5 {
            "−1/2".to_owned()
        } else {
            axis::number(slope)
        };
        scene.explain(&format!("slope {slope}"), Some(guide_stroke()), None);
    }
    Ok(())
}

fn guide_stroke() -> Stroke {
    Stroke::dashed(GREY, 1.0, [5.0, 4.0])
}
