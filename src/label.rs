//! How tasks and users' text are written for people.

use std::fmt::Write;

use respline_stage::Cell;

/// A task's axis values, or those by which a gathering port tells its tasks apart.
pub type Labels = Vec<(String, Cell)>;

/// `text` with its control characters spelt out, so that a label cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// `axis=value, …`.
pub fn describe_axes<'a>(labels: impl Iterator<Item = (&'a str, &'a Cell)>) -> String {
    let mut text = String::with_capacity(64);
    for (axis, label) in labels {
        let comma = if text.is_empty() { "" } else { ", " };
        write!(text, "{comma}{axis}={label}").expect("a string takes any text");
    }
    match text.contains(char::is_control) {
        true => printable(&text),
        false => text,
    }
}

/// Tells a task from the others of its stage, whatever the order of the axes.
pub fn place<'a>(labels: impl Iterator<Item = (&'a str, &'a Cell)>) -> String {
    let mut labels = Vec::from_iter(labels);
    labels.sort();
    describe_axes(labels.into_iter())
}

/// `stage (axis=value, …)`, given the result of [`describe_axes`].
pub fn describe_task(stage: &str, axes: &str) -> String {
    if axes.is_empty() {
        stage.to_owned()
    } else {
        format!("{stage} ({axes})")
    }
}

/// The first `most` of `items`, and a count of the others.
pub fn at_most(most: usize, items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let mut items = items.into_iter();
    let mut shown = Vec::from_iter(items.by_ref().take(most).map(|item| item.to_string()));
    if let rest @ 1.. = items.count() {
        shown.push(format!("and {rest} more"));
    }
    shown
}
