//! The tables of runs on the subjects' pages.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use minijinja::{Value, context};
use respline_stage::{Cell, Input, Part};
use respline_table::{Reader, Table};

use super::subject::{Subject, arguments};
use crate::format::Format;
use crate::graph::Ancestor;

/// A stage with more runs than this is not listed again if an earlier page has them all.
const MOST_REPEATED: usize = 100;
/// The most runs on one page, which keep it under 2 MB.
const MOST_LISTED: usize = 12_000;
const MOST_LISTED_FOR_A_TABLE: usize = 1000;
/// A subject with more, such as the table of all claims, rests on nearly every run. Its page leaves
/// out their parameters, and for a table the runs.
pub const MOST_DESCRIBED_STAGES: usize = 60;
/// The first column whose name holds one of these, tried in turn, is shown as a run's loss.
const LOSS_WORDS: [&str; 3] = ["loss", "error", "risk"];

struct Run {
    key: String,
    /// As `--where` takes them.
    axes: Vec<(String, String)>,
    status: Option<String>,
    /// The column's name, and the value.
    loss: Option<(String, String)>,
}

/// The runs of one stage that some page lists.
struct Listing<'a> {
    subject: &'a Subject,
    stage: &'a str,
    places: BTreeSet<usize>,
}

/// For each subject, a list with an entry for each stage of runs behind it.
pub fn tables(input: &Input, subjects: &[Subject]) -> Result<Vec<Value>> {
    let runs: HashMap<_, _> = input.parts.iter().map(Run::read).collect::<Result<_>>()?;
    let mut listings = Vec::<Listing>::new();
    let mut all = Vec::new();
    for subject in subjects {
        let mut entries = Vec::new();
        let mut room = match subject.about.port {
            Some(_) if subject.about.stages.len() > MOST_DESCRIBED_STAGES => 0,
            Some(_) => MOST_LISTED_FOR_A_TABLE,
            None => MOST_LISTED,
        };
        for stage in subject.about.stages.iter().filter(|it| !it.runs.is_empty()) {
            let total = stage.runs.len();
            let has_all = |listing: &&Listing| {
                listing.stage == stage.name
                    && stage.runs.iter().all(|it| listing.places.contains(it))
            };
            let may_repeat = total <= MOST_REPEATED && subject.about.port.is_none();
            if let Some(earlier) = listings.iter().find(has_all).filter(|_| !may_repeat) {
                entries.push(context! {stage => stage.name, total, listed_by => earlier.subject});
                continue;
            }
            let places = &stage.runs[..total.min(room)];
            room -= places.len();
            let listed = places
                .iter()
                .map(|&place| runs.get(&(stage.name.clone(), place)));
            let listed: Vec<_> = listed
                .collect::<Option<_>>()
                .context("a run is not described")?;
            entries.push(table(stage, &listed, &subject.about.options)?);
            listings.push(Listing {
                subject,
                stage: &stage.name,
                places: places.iter().copied().collect(),
            });
        }
        all.push(Value::from(entries));
    }
    Ok(all)
}

/// An axis with one value has no column, and stands in the command alone.
fn table(stage: &Ancestor, runs: &[&Run], options: &[String]) -> Result<Value> {
    let varies = |axis: &str| stage.axes[axis].len() > 1;
    let loss = runs.iter().find_map(|run| Some(&run.loss.as_ref()?.0));
    let has_status = runs.iter().any(|run| run.status.is_some());
    let row = |run: &&Run| {
        let axes = run.axes.iter().filter(|(axis, _)| varies(axis));
        let mut cells = Vec::from_iter(axes.map(|(_, value)| value.as_str()));
        cells.extend(has_status.then(|| run.status.as_deref().unwrap_or_default()));
        let own_loss = run.loss.as_ref().filter(|(name, _)| Some(name) == loss);
        cells.extend(loss.map(|_| own_loss.map_or("", |(_, value)| value)));
        cells.push(&run.key);
        // HTML needs no closing tags here, and there are many rows.
        let cells = cells
            .iter()
            .map(|cell| format!("<td>{}", Format::Html.escape(cell)));
        format!("<tr>{}\n", String::from_iter(cells))
    };

    let mut options = options.to_vec();
    let has_weights = stage.kind == "train";
    if has_weights {
        options.extend(["--set".to_owned(), format!("{}:weights=true", stage.name)]);
    }
    let command = |axes: &[(String, String)]| {
        anyhow::Ok(format!(
            "respline export --run {} exported",
            arguments(&stage.name, axes, &options)?
        ))
    };
    let first = runs.first().map_or(&[][..], |run| &run.axes);
    let fixed = Vec::from_iter(first.iter().filter(|(axis, _)| !varies(axis)).cloned());
    Ok(context! {
        stage => stage.name,
        total => stage.runs.len(),
        listed => runs.len(),
        axes => Vec::from_iter(stage.axes.keys().filter(|axis| varies(axis))),
        has_status,
        loss,
        rows => Value::from_safe_string(runs.iter().map(row).collect()),
        has_weights,
        first_command => command(first)?,
        shared_command => command(&fixed)?,
    })
}

impl Run {
    /// With its stage and its place there.
    fn read(part: &Part) -> Result<((String, usize), Self)> {
        let ([(_, stage), (_, place), (_, key)], axes) = part
            .labels
            .split_first_chunk()
            .context("a run lacks its labels")?;
        let summary = summary(part)?;
        let cell = |name: &str| Some(summary.column(name).ok()?.cell(0));
        let mut names = summary.names();
        names.retain(|name| cell(name).is_some_and(|cell| cell.text().is_none()));
        let column_with =
            |word: &&str| names.iter().find(|name| name.to_lowercase().contains(word));
        let loss = LOSS_WORDS.iter().find_map(column_with);
        let run = Self {
            key: key.to_string(),
            axes: Vec::from_iter(
                axes.iter()
                    .map(|(axis, value)| (axis.clone(), value.to_string())),
            ),
            status: cell("status").map(|status| as_text(&status, 3)),
            loss: loss.and_then(|name| Some((name.to_string(), as_text(&cell(name)?, 3)))),
        };
        let place = place.whole().context("a run lacks its place")?;
        Ok(((stage.to_string(), place as usize), run))
    }
}

/// A run's main table if that has one row, and else an empty one.
fn summary(part: &Part) -> Result<Table> {
    let Some(file) = part.files.names().pop() else {
        return Ok(Table::new());
    };
    // A command's JSON need not be a table.
    let reading = Reader::as_it_stands().read(&part.files.read(file)?).ok();
    let table = reading.map(|reading| reading.table);
    Ok(table.filter(|table| table.len() == 1).unwrap_or_default())
}

/// In a form that a script can sort as a number.
pub fn as_text(cell: &Cell, digits: usize) -> String {
    match cell {
        _ if cell.is_missing() => String::new(),
        Cell::Float(_) => cell.rounded(digits),
        _ => cell.to_string(),
    }
}
