//! The stages behind some results, as data and as a drawing.

use std::fmt::Write;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use minijinja::{HtmlEscape, Value};
use serde::{Deserialize, Serialize};

const BOX_HEIGHT: usize = 20;
const ROW_PITCH: usize = 27;
const COLUMN_GAP: usize = 46;
/// The advance of a character of the 11-pixel monospaced font, rounded up.
const CHARACTER: usize = 7;

/// An item of the column `run.lineage`.
#[derive(Serialize, Deserialize)]
pub struct Ancestor {
    name: String,
    kind: String,
    code: String,
    tasks: usize,
    seconds: f64,
    inputs: Vec<String>,
    parameters: IndexMap<String, String>,
}

/// The stages behind `rows`, each after its inputs. Of a stage's several appearances, that with most tasks is kept.
pub fn lineage(rows: &[Value]) -> Result<Vec<Ancestor>> {
    let mut stages = IndexMap::<String, Ancestor>::new();
    for row in rows {
        let text = row.get_attr("run.lineage")?;
        for stage in serde_json::from_str::<Vec<Ancestor>>(
            text.as_str().context("give the input `lineage: true`")?,
        )? {
            if stages
                .get(&stage.name)
                .is_none_or(|seen| seen.tasks < stage.tasks)
            {
                stages.insert(stage.name.clone(), stage);
            }
        }
    }
    Ok(stages.into_values().collect())
}

/// An SVG with one box for each stage, to the right of all its inputs. Task counts are true only of a single result.
pub fn draw(stages: &[Ancestor], with_counts: bool) -> Result<String> {
    let index: IndexMap<&str, usize> = stages
        .iter()
        .zip(0..)
        .map(|(stage, index)| (stage.name.as_str(), index))
        .collect();
    let inputs = |stage: usize| {
        stages[stage]
            .inputs
            .iter()
            .filter_map(|name| index.get(name.as_str()).copied())
    };
    let label = |stage: usize| {
        stages[stage].name.clone()
            + &if with_counts {
                format!(" ×{}", stages[stage].tasks)
            } else {
                String::new()
            }
    };
    let width = |stage: usize| CHARACTER * label(stage).chars().count() + 8;

    let (mut depth, mut columns) = (vec![0; stages.len()], Vec::<Vec<usize>>::new());
    for stage in 0..stages.len() {
        depth[stage] = inputs(stage)
            .map(|input| depth[input] + 1)
            .max()
            .unwrap_or(0);
        columns.resize(columns.len().max(depth[stage] + 1), Vec::new());
        columns[depth[stage]].push(stage);
    }
    let height = ROW_PITCH * columns.iter().map(Vec::len).max().unwrap_or(0);
    let (mut place, mut right) = (vec![(0, 0); stages.len()], 1);
    for column in &mut columns {
        // Near the mean height of its inputs, a box has the fewest crossing lines.
        column.sort_by_key(|&stage| {
            inputs(stage).map(|input| place[input].1).sum::<usize>() / inputs(stage).count().max(1)
        });
        for (row, &stage) in column.iter().enumerate() {
            place[stage] = (right, height * (2 * row + 1) / (2 * column.len()));
        }
        right += column.iter().map(|&stage| width(stage)).max().unwrap_or(0) + COLUMN_GAP;
    }

    let right = (right + 1).saturating_sub(COLUMN_GAP);
    let mut svg = format!(
        r#"<svg width="{right}" height="{height}" viewBox="0 0 {right} {height}" role="img" aria-label="The graph of stages" font-family="monospace" font-size="11">"#
    );
    for (stage, input) in
        (0..stages.len()).flat_map(|stage| inputs(stage).map(move |input| (stage, input)))
    {
        let ((x, y), (to_x, to_y)) = (place[input], place[stage]);
        let (x, bend) = (x + width(input), to_x - COLUMN_GAP);
        write!(
            svg,
            r##"<path d="M{x} {y}C{} {y} {bend} {to_y} {to_x} {to_y}" fill="none" stroke="#0072b2" stroke-opacity=".35"/>"##,
            x + COLUMN_GAP
        )?;
    }
    for (stage, &(x, y)) in place.iter().enumerate() {
        let top = y - BOX_HEIGHT / 2;
        write!(
            svg,
            r##"<rect x="{x}" y="{top}" width="{}" height="{BOX_HEIGHT}" rx="3" fill="#f4f7fa" stroke="#888"/>"##,
            width(stage)
        )?;
        write!(
            svg,
            r#"<text x="{}" y="{}">{}</text>"#,
            x + 4,
            y + 4,
            HtmlEscape(&label(stage))
        )?;
    }
    Ok(svg + "</svg>")
}
