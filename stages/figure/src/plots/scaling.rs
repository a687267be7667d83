//! Runs, their means and a power law, usually on log axes.

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Invalid, Table};
use respline_statistics::{mean, standard_error};
use respline_status::Status;

use super::means::by_place;
use super::notes::note_hidden;
use super::split::agreeing;
use super::{Plot, Split};
use crate::axis;
use crate::scene::{Mark, Point, Scene};
use crate::stage::Figure;
use crate::style::{GREY, INK, Marker, Stroke};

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
    let statuses = split.table.column("status").ok();
    let has_status = |row: usize, status: Status| {
        statuses.as_ref().and_then(|statuses| statuses.text(row)) == Some(status.name())
    };
    // Hollow markers mean something only where convergence was the goal.
    let goal = (0..x.len()).any(|row| has_status(row, Status::Converged));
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
                if let Some(error) = standard_error(&values) {
                    let shown = values.iter().filter(|&&y| scene.can_show([x, y]));
                    behind.extend(
                        shown.map(|&y| Mark::Dot([x, y], Marker::round(colour.faded(0.3), 1.8))),
                    );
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
                let hollow = goal
                    && runs.iter().any(|&row| {
                        has_status(row, Status::Stalled) || has_status(row, Status::MaxSteps)
                    });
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
            match (power_law.as_ref().and_then(|law| law.line), span) {
                (Some([slope, intercept]), Some(span)) => {
                    let ends = span.map(|x| [x, libm::exp(intercept + slope * libm::log(x))]);
                    behind.push(Mark::Guide(ends, Stroke::solid(colour, 1.5)));
                    any_fit = true;
                }
                _ => behind.push(Mark::Line(
                    means.clone(),
                    Stroke::solid(colour.faded(0.6), 1.0),
                )),
            }
            notes.extend(power_law.map(|law| (law.caption, colour)));
            anchor = anchor.or(span.map(|span| (span, means[means.len() - 1][1])));
        }
        let panel = &mut scene.panels[index];
        if let (Some(slope), Some(([from, to], y))) = (guide, anchor) {
            // It passes through the last mean, where an asymptotic rate should hold best.
            let ends = [[from, y * libm::pow(from / to, slope)], [to, y]];
            panel.marks.push(Mark::Guide(ends, guide_stroke()));
        }
        panel.marks.extend(behind.into_iter().chain(front));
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

struct PowerLaw {
    /// The slope and the intercept.
    line: Option<[f64; 2]>,
    caption: String,
}

impl PowerLaw {
    fn find(split: &Split, fit: &Table, panel: &[Cell], series: usize) -> Result<Option<Self>> {
        let figure = split.figure;
        let names = [&figure.panels[..], &figure.series[..]].concat();
        let fit = fit.take(&agreeing(
            fit,
            &names,
            &[panel, &split.series[series]].concat(),
        ));
        if fit.is_empty() {
            return Ok(None);
        }
        ensure!(
            fit.len() == 1,
            "{} rows of `fit` belong to one series; narrow that input as `table` is narrowed",
            fit.len()
        );
        for (column, ours) in [("x", &figure.x), ("y", &figure.y)] {
            let theirs = fit.column(column).ok().map(|names| names.cell(0));
            if let Some(theirs) = theirs
                .as_ref()
                .and_then(Cell::text)
                .filter(|theirs| theirs != ours)
            {
                bail!("`fit` was made for {column}: {theirs}, but the figure has {column}: {ours}");
            }
        }
        let number = |name: &str| fit.optional_numbers(name).map(|numbers| numbers[0]);
        let line = number("slope")?
            .zip(number("intercept")?)
            .map(<[f64; 2]>::from);
        let two_places = |value: f64| {
            format!("{value:.2}")
                .replace("-0.00", "0.00")
                .replace('-', "−")
        };
        let caption = match (
            line,
            number("ci_low")
                .ok()
                .flatten()
                .zip(number("ci_high").ok().flatten()),
        ) {
            (Some([slope, _]), Some((low, high))) => {
                format!(
                    "slope {} (95%: {} to {})",
                    two_places(slope),
                    two_places(low),
                    two_places(high)
                )
            }
            (Some([slope, _]), None) => format!("slope {}", two_places(slope)),
            (None, _) => fit
                .cells("note")
                .map_or("no slope".to_owned(), |cells| cells[0].to_string()),
        };
        Ok(Some(Self { line, caption }))
    }
}
