//! The optional inputs that are drawn with the main table: `truth`, `reference` and `points`.

use anyhow::{Context, Result, ensure};
use respline_stage::{Inputs, Table};

use super::{Split, agreeing, curves, heatmap, label};
use crate::scene::{Mark, Scene};
use crate::stage::Plot;
use crate::style::{INK, Marker, PALE, Stroke};

const DASHES: [[f64; 2]; 4] = [[5.0, 3.5], [1.2, 2.2], [11.0, 3.0], [3.0, 7.0]];

/// Draws `port` if it is connected, and returns what was drawn.
pub fn draw(
    split: &Split,
    scene: &mut Scene,
    inputs: &Inputs,
    port: &'static str,
) -> Result<Option<(&'static str, Table)>> {
    if !inputs.has(port) {
        return Ok(None);
    }
    let figure = split.figure;
    let heatmap = figure.plot == Plot::Heatmap;
    ensure!(
        !heatmap || port == "points",
        "a heat map does not take the input `{port}`"
    );
    let table = inputs.table(port)?;
    let mut axes = inputs.get(port)?.axes();
    axes.extend(
        figure
            .panels
            .iter()
            .chain(figure.series.iter())
            .filter(|name| table.has(name))
            .cloned(),
    );
    let role = table.has("role").then(|| "role".to_owned());
    let columns: Vec<_> = axes
        .iter()
        .chain([&figure.x, &figure.y])
        .chain(&role)
        .collect();
    let table = table
        .select(&columns)
        .with_context(|| format!("input `{port}`"))?;
    // An axis that neither the panels nor the colours use, and that varies, gives several styles of dashes.
    let coloured = !figure.series.is_empty() && figure.series.iter().all(|name| table.has(name));
    let colours = if coloured { &figure.series[..] } else { &[] };
    let varies = |axis: &String| table.groups(&[axis]).is_ok_and(|groups| groups.len() > 1);
    axes.retain(|axis| !figure.panels.contains(axis) && !colours.contains(axis) && varies(axis));
    let levels = if heatmap {
        heatmap::numeric_levels(split)?
    } else {
        Default::default()
    };
    let variants = table.groups(&axes)?;

    for (index, key) in split.panels.keys().enumerate() {
        let part = table.take(&agreeing(&table, &figure.panels, key));
        let (x, y) = (part.numbers(&figure.x)?, part.optional_numbers(&figure.y)?);
        if port == "points" {
            for (row, point) in (0..part.len()).filter_map(|row| Some((row, [x[row], y[row]?]))) {
                let hollow = part
                    .column("role")
                    .is_ok_and(|roles| roles[row].text() == Some("test"));
                let point = if heatmap {
                    heatmap::place(&levels, point)
                } else {
                    point
                };
                let marker = Marker {
                    hollow: hollow || heatmap,
                    ..Marker::round(INK, 3.2)
                };
                if scene.can_show(point) {
                    scene.panels[index].marks.push(Mark::Dot(point, marker));
                    scene.explain(
                        if hollow {
                            "held-out point"
                        } else if role.is_some() {
                            "training point"
                        } else {
                            "point"
                        },
                        None,
                        Some(marker),
                    );
                }
            }
            continue;
        }
        for (mut variant, rows) in part.groups(&[&axes, colours].concat())? {
            let series = variant.split_off(axes.len());
            let series = split
                .series
                .iter()
                .position(|key| coloured && *key == series);
            let (name, stroke) = match port {
                "truth" => ("true function".to_owned(), Stroke::solid(PALE, 3.5)),
                _ => {
                    let dash = DASHES[variants.get_index_of(&variant).unwrap_or(0) % DASHES.len()];
                    (
                        if axes.is_empty() {
                            figure.reference_label.clone()
                        } else {
                            label(&axes, &variant)
                        },
                        Stroke::dashed(INK, 1.1, dash),
                    )
                }
            };
            let colour = series
                .filter(|_| port == "reference")
                .map_or(stroke.colour, |series| split.colour(series));
            let line = rows.iter().map(|&row| (x[row], y[row])).collect();
            let marks = curves::marks(scene, line, Stroke { colour, ..stroke });
            scene.panels[index].marks.extend(marks);
            scene.explain(&name, Some(stroke), None);
        }
    }
    Ok(Some((port, table)))
}
