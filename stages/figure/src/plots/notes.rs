//! What a panel says of the rows that it does not show.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;
use respline_table::{Counted, Runs, Status, Table};

use super::places::Places;
use super::split::agreeing;
use super::{Plot, Split};
use crate::scene::{Panel, Scene};
use crate::style::GREY;

pub fn count_runs(split: &Split, scene: &mut Scene, runs: &Table) {
    let endings = Runs::of(runs);
    if !runs.has("status") {
        return;
    }
    for (key, panel) in split.panels.keys().zip(&mut scene.panels) {
        let mut counts = BTreeMap::<_, usize>::new();
        let rows = agreeing(runs, &split.figure.panels, key);
        for status in rows.iter().filter_map(|&row| endings.status(row)) {
            let is_out_of_steps = status == Status::MaxSteps.name();
            *counts
                .entry(if is_out_of_steps {
                    "at the step limit"
                } else {
                    status
                })
                .or_default() += 1;
        }
        let parts: Vec<_> = counts
            .iter()
            .map(|(status, count)| format!("{count} {status}"))
            .collect();
        if !parts.is_empty() {
            panel
                .notes
                .push((format!("runs: {}", parts.join(", ")), GREY));
        }
        let dead = endings.count_dead(rows.into_iter()).unwrap_or(0);
        if dead > 0 {
            panel.notes.push((format!("{dead} of them dead"), GREY));
        }
    }
}

/// Applies the rule for missing values, and gives each panel its count.
pub fn count_missing(split: &Split, counted: &Counted, scene: &mut Scene) -> Result<()> {
    let Split { figure, table, .. } = split;
    let mut measured = Vec::new();
    let has_numbers = |k: usize| matches!(split.places[k], Places::Numbers);
    if matches!(figure.plot, Plot::Histogram | Plot::Scatter) && has_numbers(0) {
        measured.push(&figure.x);
    }
    if !matches!(figure.plot, Plot::Histogram | Plot::Heatmap) && has_numbers(1) {
        measured.push(&figure.y);
    }
    measured.extend(&figure.value);

    let mut lacks = vec![false; table.len()];
    for name in measured {
        let column = table.numeric(name)?;
        let rows: Vec<_> = (0..table.len())
            .filter(|&row| column.number(row).is_none())
            .collect();
        figure
            .missing
            .apply(split.names.context, name, rows.len(), table.len())?;
        rows.into_iter().for_each(|row| lacks[row] = true);
    }
    // The count of runs already tells of those that diverged.
    let runs = Runs::of(table);
    let is_told = |row| figure.counts && runs.is(row, Status::Diverged);
    figure
        .missing
        .apply_to_earlier(split.names.context, counted.total())?;
    let earlier = match counted.total() {
        0 => IndexMap::new(),
        _ => counted.split(&figure.panels)?,
    };
    let counts = counted.counts();
    for ((key, members), panel) in split.panels.iter().zip(&mut scene.panels) {
        let rows = members.values().flatten();
        let own = rows.filter(|&&row| lacks[row] && !is_told(row) && counts[row] == 0);
        let count = own.count() as u64 + earlier.get(key).map_or(0, Counted::total);
        if count > 0 {
            panel.notes.push((format!("{count} without a value"), GREY));
        }
    }
    Ok(())
}

/// Says that `count` values have no place on the axes.
pub fn note_hidden(panel: &mut Panel, count: usize) {
    if count > 0 {
        panel.notes.push((
            format!("{count} not shown: zero, negative or infinite"),
            GREY,
        ));
    }
}

/// Says that `count` values lie outside the range that was asked for.
pub fn note_beyond(panel: &mut Panel, count: usize) {
    if count > 0 {
        panel
            .notes
            .push((format!("{count} beyond the range"), GREY));
    }
}
