//! Which classes a column of labels has.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Context};
use respline_univariate::Classes;

use crate::file::Point;

const MAX_CLASSES: usize = 10_000;
/// Up to this many classes may have a single point each.
const FEW: usize = 10;
/// Labels that differ only in these, or in letter case, are probably meant to be one.
const IGNORED: [char; 3] = [' ', '.', '_'];

/// The rows that have each label.
type Rows<'a> = BTreeMap<&'a Cell, Vec<usize>>;

/// The classes of the `points`, whose labels come from the column `name`.
pub fn classes_of(points: &[Point], name: &str, context: &Context) -> Result<Classes> {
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
    warn_of_mistakes(&labels, name, context);
    Ok(Classes(labels.into_keys().cloned().collect()))
}

/// A mistyped label is a class of its own, and nothing later would show that.
fn warn_of_mistakes(labels: &Rows, name: &str, context: &Context) {
    let mut spellings = HashMap::new();
    for (label, rows) in labels {
        let letters = |text: &str| text.to_lowercase().replace(IGNORED, "");
        let twin = label
            .text()
            .and_then(|text| spellings.insert(letters(text), label));
        if let Some(twin) = twin {
            context.warn(format!(
                "`{twin}` and `{label}` count as two classes of `{name}`"
            ));
        } else if label.looks_missing() {
            context.warn(format!(
                "`{label}` counts as a class of `{name}`; if it marks a missing value, filter those rows out first"
            ));
        } else if let [row] = rows[..] {
            context.warn(format!(
                "row {row} is the only one whose `{name}` is `{label}`"
            ));
        }
    }
}
