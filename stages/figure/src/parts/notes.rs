//! What a panel says of the rows that it does not show.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;
use respline_table::{Counted, Runs, Status, Table};

use crate::scene::Scene;
use crate::split::{Along, Places, RowsAre, Split, agreeing};

pub fn count_runs(split: &Split, scene: &mut Scene, runs: &Table) {
    let endings = Runs::of(runs);
    if !runs.has("status") {
        return;
    }
    for (key, panel) in split.panels.keys().zip(&mut scene.panels) {
        let mut counts = BTreeMap::<_, usize>::new();
        let rows = agreeing(runs, &split.columns.panels, key);
        for status in rows.iter().filter_map(|&row| endings.status(row)) {
            let words = match status == Status::MaxSteps.name() {
                true => "at the step limit",
                false => status,
            };
            *counts.entry(words).or_default() += 1;
        }
        let parts: Vec<_> = counts
            .iter()
            .map(|(status, count)| format!("{count} {status}"))
            .collect();
        if !parts.is_empty() {
            panel.note(format!("runs: {}", parts.join(", ")));
        }
        let dead = endings.count_dead(rows.into_iter());
        panel.note_count(dead.unwrap_or(0), "of them dead");
    }
}

/// Applies the rule for missing values, and gives each panel its count.
pub fn count_missing(split: &Split, counted: &Counted, scene: &mut Scene) -> Result<()> {
    let Split {
        columns,
        needs,
        table,
        ..
    } = split;
    let mut measured = Vec::new();
    let has_numbers = |k: usize| matches!(split.places[k], Places::Numbers);
    if needs.rows == RowsAre::Observations && has_numbers(0) {
        measured.push(&columns.x);
    }
    if !matches!(needs.along[1], Along::Counts | Along::Cells) && has_numbers(1) {
        measured.push(&columns.y);
    }
    measured.extend(needs.value);

    let mut lacks = vec![false; table.len()];
    for name in measured {
        let column = table.numeric(name)?;
        let rows: Vec<_> = (0..table.len())
            .filter(|&row| column.number(row).is_none())
            .collect();
        columns
            .missing
            .apply(split.names.context, name, rows.len(), table.len())?;
        rows.into_iter().for_each(|row| lacks[row] = true);
    }
    // The count of runs already tells of those that diverged.
    let runs = Runs::of(table);
    let is_told = |row| split.options.appearance.counts && runs.is(row, Status::Diverged);
    columns
        .missing
        .apply_to_earlier(split.names.context, counted.total())?;
    let earlier = match counted.total() {
        0 => IndexMap::new(),
        _ => counted.split(&columns.panels)?,
    };
    let counts = counted.counts();
    for ((key, members), panel) in split.panels.iter().zip(&mut scene.panels) {
        let rows = members.values().flatten();
        let own = rows.filter(|&&row| lacks[row] && !is_told(row) && counts[row] == 0);
        let count = own.count() as u64 + earlier.get(key).map_or(0, Counted::total);
        panel.note_count(count as usize, "without a value");
    }
    Ok(())
}
