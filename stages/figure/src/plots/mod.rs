//! From tables to a scene. Each type of plot has a module, which checks its own options.

mod band;
mod bar;
mod boxes;
mod colour_scale;
mod curves;
mod heatmap;
mod histogram;
mod means;
mod names;
mod notes;
mod overlays;
mod places;
mod power_law;
mod scaling;
mod scatter;
mod split;

use anyhow::Result;
use respline_stage::{Context, Inputs, Invalid};
use respline_table::prelude::*;
use respline_table::{Counted, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::means::Interval;
use self::split::Split;
use crate::scene::{Panel, Scene};
use crate::stage::Figure;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Plot {
    Scaling,
    Curves,
    Fits,
    Band,
    Bar,
    Box,
    Histogram,
    Scatter,
    Heatmap,
}

/// Refuses the options and inputs that belong to another type of plot.
pub fn check(figure: &Figure, ports: &[&str]) -> Result<(), Invalid> {
    scaling::check(figure, ports)?;
    heatmap::check(figure, ports)?;
    histogram::check(figure)?;
    means::check(figure)?;
    colour_scale::check(figure)
}

/// The scene, and the tables behind it by name.
pub fn compose(
    figure: &Figure,
    counted: &Counted,
    inputs: &Inputs,
    context: &Context,
) -> Result<(Scene, Vec<(&'static str, Table)>)> {
    let table = counted.rows();
    let split = Split::new(figure, table, context)?;
    let mut scene = empty_scene(&split);
    let optional = |port| inputs.has(port).then(|| inputs.table(port)).transpose();
    let fit = optional("fit")?;
    let runs = optional("runs")?;
    let data = match figure.plot {
        Plot::Scaling => table.clone(),
        _ => table.select(&split.used_columns())?,
    };
    let mut drawn = vec![("data", data)];

    drawn.extend(overlays::draw(&split, &mut scene, inputs, "truth")?);
    let mut summary = None;
    match figure.plot {
        Plot::Scaling => scaling::draw(&split, &mut scene, fit.as_ref())?,
        Plot::Curves | Plot::Fits => curves::draw(&split, &mut scene)?,
        Plot::Scatter => scatter::draw(&split, &mut scene)?,
        Plot::Heatmap => heatmap::draw(&split, &mut scene)?,
        Plot::Band => summary = Some(band::draw(&split, &mut scene)?),
        Plot::Bar => summary = Some(bar::draw(&split, &mut scene)?),
        Plot::Box => summary = Some(boxes::draw(&split, &mut scene)?),
        Plot::Histogram => summary = Some(histogram::draw(&split, &mut scene)?),
    }
    for port in ["reference", "points", "overlay"] {
        drawn.extend(overlays::draw(&split, &mut scene, inputs, port)?);
    }
    notes::count_missing(&split, counted, &mut scene)?;
    if figure.counts {
        notes::count_runs(&split, &mut scene, runs.as_ref().unwrap_or(table));
    }
    drawn.extend(summary.map(|summary| ("summary", summary)));
    drawn.extend(fit.map(|fit| ("fit", fit)));
    Ok((scene, drawn))
}

fn empty_scene(split: &Split) -> Scene {
    let figure = split.figure;
    let names = &split.names;
    let panel = |key: &Vec<_>| Panel {
        title: names.of_group(&figure.panels, key),
        ..Panel::default()
    };
    let categories = split.places.each_ref().map(|places| places.names(names));
    let mut logs = figure.logs();
    for (is_log, categories) in logs.iter_mut().zip(&categories) {
        *is_log &= categories.is_none();
    }
    Scene {
        title: figure.title.as_deref().map(|title| names.typeset(title)),
        labels: [
            names.of_axis(&figure.x_label, &figure.x),
            names.of_axis(&figure.y_label, &figure.y),
        ],
        logs,
        ranges: [figure.x_range, figure.y_range],
        shares: [figure.share_x, figure.share_y],
        categories,
        inches: figure.size.iter().map(|side| side.inches).collect(),
        font_size: figure.font_size.0,
        legend_place: figure.legend,
        columns: split.columns(),
        panels: split.panels.keys().map(panel).collect(),
        ..Scene::default()
    }
}
