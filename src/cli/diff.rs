//! `respline diff`.

use anyhow::Result;
use clap::Args;

use super::{Global, print};
use crate::audit::{Difference, Edit, FileChange, Presence, differences};
use crate::label::at_most;

/// Tasks of one stage, and lines about one task.
const MOST_SHOWN: usize = 6;
/// Of the changes in one file.
const MOST_LINES: usize = 200;

#[derive(Args)]
#[command(
    after_help = "With no argument, it compares the latest run that changed anything with the \
                  one before.\n\
                  With a target, it does that for the target and what is behind it.\n\
                  With two arguments, it compares two runs or two tasks. A run is @0 for the \
                  latest, @1 for the one before, or\n\
                  @TAG, @COMMIT, @PROFILE or @DAY. A task is a key from `lineage`, a published path, or a stage with \
                  its axes: network:width=10,seed=0."
)]
pub struct Diff {
    #[arg(num_args = 0..=2, value_name = "WHAT")]
    sides: Vec<String>,
}

impl Diff {
    pub fn run(self, global: &Global) -> Result<u8> {
        let differences = differences(&global.project_to_read()?, &self.sides)?;
        if global.json {
            print::json(&serde_json::json!({"tasks": differences}))?;
        } else if differences.is_empty() {
            print::lines(["no difference".to_owned()])?;
        } else {
            print::lines(
                differences
                    .chunk_by(|a, b| a.stage == b.stage)
                    .flat_map(stage_lines),
            )?;
        }
        Ok(0)
    }
}

fn stage_lines(differences: &[Difference]) -> Vec<String> {
    let mut lines = Vec::new();
    for difference in differences.iter().take(MOST_SHOWN) {
        let Difference {
            task,
            state,
            changes,
            edits,
            outputs,
            ..
        } = difference;
        let is_same = *state == Presence::Changed && outputs.is_empty();
        let remark = if is_same {
            ", with the same outputs"
        } else {
            ""
        };
        lines.push(format!("{task}: {}{remark}", print::word(state)));
        let mut details = at_most(MOST_SHOWN, changes);
        details.extend(edits.iter().flat_map(|edit| edit_lines(edit, MOST_LINES)));
        details.extend(outputs.iter().take(MOST_SHOWN).flat_map(output_lines));
        details.extend(at_most(0, outputs.iter().skip(MOST_SHOWN)));
        lines.extend(print::indented(details));
    }
    if differences.len() > MOST_SHOWN {
        let (rest, stage) = (differences.len() - MOST_SHOWN, &differences[0].stage);
        lines.push(format!(
            "and {rest} more tasks of {stage}, which `--json` lists"
        ));
    }
    lines
}

pub fn output_lines(change: &FileChange) -> impl Iterator<Item = String> + use<> {
    let hunks = print::indented(at_most(MOST_LINES, &change.lines));
    [change.to_string()].into_iter().chain(hunks)
}

pub fn edit_lines(edit: &Edit, most: usize) -> impl Iterator<Item = String> + use<> {
    let hunks = print::indented(at_most(most, &edit.lines));
    [format!("in {}:", edit.file)].into_iter().chain(hunks)
}
