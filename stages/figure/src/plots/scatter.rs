//! One dot for each row.

use anyhow::Result;

use super::notes::note_hidden;
use super::{Split, colour_scale};
use crate::scene::{Mark, Scene};
use crate::style::{GREY, Marker, PALE};

pub fn draw(split: &Split, scene: &mut Scene) -> Result<()> {
    let Split { figure, table, .. } = split;
    let x = split.places[0].optional(table, &figure.x)?;
    let y = split.places[1].optional(table, &figure.y)?;
    let values = figure
        .value
        .as_ref()
        .map(|name| table.optional_numbers(name))
        .transpose()?;
    let bar = values
        .as_ref()
        .map(|values| colour_scale::over(split, values.iter().flatten().copied()));
    let radius = match table.len() / split.panels.len() {
        0..300 => 2.8,
        300..3000 => 1.8,
        _ => 1.1,
    };
    for series in 0..split.series.len() {
        let marker = split.marker(series, 2.8);
        // With `value`, only its shape tells a series.
        let colour = if bar.is_some() { GREY } else { marker.colour };
        scene.explain(
            &split.series_label(series),
            None,
            Some(Marker { colour, ..marker }),
        );
    }
    for (index, members) in split.panels.values().enumerate() {
        // In the table's order, so that no series lies wholly on top of another.
        let rows = members
            .iter()
            .flat_map(|(&series, rows)| rows.iter().map(move |&row| (row, series)));
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable();
        let mut hidden = 0;
        let mut has_grey = false;
        for (row, series) in rows {
            let Some(point) = x[row].zip(y[row]).map(<[f64; 2]>::from) else {
                continue;
            };
            if !scene.can_show(point) {
                hidden += 1;
                continue;
            }
            let mut marker = split.marker(series, radius);
            marker.colour = match bar.as_ref().zip(values.as_ref()) {
                Some((bar, values)) => values[row]
                    .and_then(|value| bar.colour_of(value))
                    .unwrap_or(PALE),
                None => marker.colour.faded(0.75),
            };
            has_grey |= marker.colour == PALE;
            scene.panels[index].marks.push(Mark::Dot(point, marker));
        }
        let panel = &mut scene.panels[index];
        note_hidden(panel, hidden);
        if has_grey {
            panel
                .notes
                .push(("grey dots have no value on this scale".to_owned(), GREY));
        }
    }
    scene.colour_bar = bar;
    Ok(())
}
