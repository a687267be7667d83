//! Which classes a column of labels has.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, nearest};

use crate::classes::Classes;
use crate::file::Point;

const MAX_CLASSES: usize = 10_000;
/// Up to this many classes may have a single point each.
const FEW: usize = 10;
/// Labels that differ only in these, or in letter case, are probably meant to be one.
const IGNORED: [char; 3] = [' ', '.', '_'];
/// Labels shorter than this are codes, such as `AB`, and each is near every other.
const SHORTEST_WORD: usize = 3;
/// The most labels that a message lists.
const MOST_LISTED: usize = 100;

/// The rows that have each label.
type Rows<'a> = BTreeMap<&'a Cell, Vec<usize>>;

/// The classes of the `points`, whose labels come from the column `name`. Those in `kept` are no
/// mistakes, whatever they look like.
pub fn classes_of(points: &[Point], name: &str, kept: &[String]) -> Result<Classes> {
    let mut labels = Rows::new();
    for Point { row, label, .. } in points {
        if label.is_missing() {
            bail!("row {row}: `{name}` is empty");
        }
        if label.number().is_some() && label.whole().is_none() {
            bail!(
                "row {row}: `{name}` is {label}, which is no class; labels are text, booleans or whole numbers"
            );
        }
        labels.entry(label).or_default().push(*row);
    }
    let count = labels.len();
    ensure!(
        count > 1,
        "every `{name}` is `{}`; at least 2 classes are needed",
        points[0].label
    );
    ensure!(
        count <= FEW.max(points.len() / 2),
        "`{name}` has {count} different values in {} rows, so they are no classes",
        points.len()
    );
    ensure!(
        count <= MAX_CLASSES,
        "`{name}` has {count} classes, and the limit is {MAX_CLASSES}"
    );
    refuse_mistakes(&labels, name, kept)?;
    Ok(Classes(labels.into_keys().cloned().collect()))
}

/// A mistyped label would be a class of its own, and nothing later would show that.
fn refuse_mistakes(labels: &Rows, name: &str, kept: &[String]) -> Result<()> {
    let mut doubts = doubts(labels);
    doubts.retain(|(label, _)| !kept.iter().any(|kept| kept == label));
    let Some((first, reason)) = doubts.first() else {
        return Ok(());
    };
    let doubtful = doubts.iter().map(|(label, _)| *label).take(MOST_LISTED);
    let all = BTreeSet::from_iter(doubtful.chain(kept.iter().map(String::as_str)));
    bail!(
        "the label `{first}` of `{name}` {reason}; correct or filter out its rows, or if it is a \
         class set `keep_labels: {:?}`",
        Vec::from_iter(all)
    )
}

/// The labels that may be mistakes, each with the reason.
fn doubts<'a>(labels: &Rows<'a>) -> Vec<(&'a str, String)> {
    // `run_1` is no slip for `run_2`.
    let is_word = |text: &&str| !text.contains(|c: char| c.is_ascii_digit());
    let repeated = labels.iter().filter(|(_, rows)| rows.len() > 1);
    let common = repeated.filter_map(|(label, _)| label.text());
    let common = Vec::from_iter(
        common
            .filter(is_word)
            .filter(|text| text.len() >= SHORTEST_WORD),
    );

    let mut spellings = HashMap::new();
    let mut doubts = Vec::new();
    for (&label, rows) in labels {
        let Some(text) = label.text() else { continue };
        let letters = text.to_lowercase().replace(IGNORED, "");
        if let Some(twin) = spellings.insert(letters, text) {
            doubts.push((text, format!("may be another spelling of `{twin}`")));
        } else if respline_table::marks_missing(text) {
            doubts.push((text, "may mark a missing value".to_owned()));
        } else if let [row] = rows[..]
            && let Some(near) = nearest(text, &common)
            && !near.eq_ignore_ascii_case(text)
        {
            let reason = format!("is only in row {row}, and may be a slip for `{near}`");
            doubts.push((text, reason));
        }
    }
    doubts
}
