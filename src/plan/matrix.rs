//! The axes that a stage declares.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use respline_stage::Cell;

use super::{Axis, MAX_TASKS, too_many_tasks};
use crate::load::{Entry, FileEntry, FileList, Node, Pipeline, Scope, Value, check_identifier};
use crate::problem::Problem;

pub struct Declared {
    pub axis: Axis,
    pub key: Node,
    /// For an axis written as a map, each label's parameters.
    pub bundles: Vec<Vec<Entry>>,
    /// For an axis written as `$port.column`: the port's place, and the column.
    pub column: Option<(usize, String)>,
    /// Why its `glob` gives no values as the project now stands.
    pub fault: Option<Problem>,
    /// The patterns of its `glob`, if they have given it values.
    pub glob: Option<Arc<FileList>>,
}

impl Declared {
    /// A bundle may refer to `axes` and `ports`, as `with` may.
    pub fn parse(
        entry: &Entry,
        pipeline: &Pipeline,
        scope: &Scope,
        axes: &[&str],
        ports: &[&str],
        is_command: bool,
    ) -> Result<Self, Problem> {
        check_identifier(&entry.name, &entry.key.span, "an axis")?;
        // In `width: $width` the name can only mean the param.
        let others: Vec<_> = axes
            .iter()
            .copied()
            .filter(|axis| *axis != entry.name)
            .collect();
        let node = match entry.value.value {
            Value::Map(_) => scope.resolve(&entry.value, &others, ports)?,
            _ => scope.resolve(&entry.value, &[], ports)?,
        };
        if let Value::Reference(reference) = &node.value
            && let Some((port, column)) = reference.split_once('.')
        {
            let port = ports.iter().position(|name| *name == port);
            let column = port.map(|port| (port, column.to_owned()));
            return Ok(Self {
                column,
                ..Self::open(entry, &node)
            });
        }
        let mut glob = None;
        let (labels, bundles) = match &node.value {
            Value::Map(_) if let Some(patterns) = glob_of(&node) => {
                let list = FileList::parse(patterns.items(), &pipeline.published_folders())?;
                if let fault @ Some(_) = list.fault_or_absence() {
                    return Ok(Self {
                        fault,
                        ..Self::open(entry, &node)
                    });
                }
                (matches(glob.insert(Arc::new(list)))?, Vec::new())
            }
            Value::Map(entries) => {
                let bundles = entries
                    .iter()
                    .map(|entry| entry.value.entries().map(<[Entry]>::to_vec))
                    .collect::<Result<_, _>>()?;
                (
                    entries.iter().map(|entry| entry.key.clone()).collect(),
                    bundles,
                )
            }
            _ => (values(&node)?, Vec::new()),
        };
        let mut values = IndexMap::new();
        let mut spellings = std::collections::HashSet::new();
        for label in if is_command {
            with_names(labels)?
        } else {
            labels
        } {
            let cell = label.cell().map_err(|problem| {
                problem.hint(
                    "to vary a list or a map, give each choice a label: \
                     `axis: {label: {parameter: value}}`",
                )
            })?;
            if !spellings.insert(cell.to_string()) {
                return Err(Problem::at(
                    &label.span,
                    format!("axis `{}` has the value `{cell}` twice", entry.name),
                ));
            }
            values.insert(cell.clone(), label.span.clone());
        }
        if values.is_empty() {
            return Err(Problem::at(
                &node.span,
                format!("axis `{}` has no values", entry.name),
            ));
        }
        Ok(Self {
            axis: Axis::new(&entry.name, values),
            bundles,
            glob,
            ..Self::open(entry, &node)
        })
    }

    /// One whose values are not known.
    fn open(entry: &Entry, node: &Node) -> Self {
        Self {
            axis: Axis::open(&entry.name, &node.span),
            key: entry.key.clone(),
            bundles: Vec::new(),
            column: None,
            fault: None,
            glob: None,
        }
    }

    /// Gives an open axis the values that its port's groups list.
    pub fn close(&mut self, groups: &[Vec<Cell>]) {
        self.axis.values = Arc::default();
        for value in groups.iter().flatten() {
            self.axis.add(value, &self.key.span);
        }
        self.axis.is_open = false;
    }
}

/// A command's labels. A number becomes text, as if it had quotes, where its spelling matters: it
/// may be a name, or the axis has that number in another spelling too.
fn with_names(mut labels: Vec<Node>) -> Result<Vec<Node>, Problem> {
    let mut counts = HashMap::<Cell, usize>::new();
    for cell in labels.iter().flat_map(Node::cell) {
        *counts.entry(cell.clone()).or_default() += 1;
    }
    for label in labels.iter_mut().filter(|label| label.literal().is_some()) {
        let (cell, typed) = (label.cell()?, label.as_typed()?);
        if label.may_be_a_name() || (counts[cell] > 1 && typed != cell.to_string()) {
            label.value = Value::Scalar(typed.into());
        }
    }
    Ok(labels)
}

/// The patterns of `{glob: …}`. A bundle with that label would be a map.
fn glob_of(node: &Node) -> Option<&Node> {
    let patterns = node.get("glob")?;
    let is_alone = node.entries().is_ok_and(|entries| entries.len() == 1);
    (is_alone && patterns.entries().is_err()).then_some(patterns)
}

/// The paths in `list`, in order. Were results among them, each run would add tasks.
fn matches(list: &FileList) -> Result<Vec<Node>, Problem> {
    if let Some((_, span)) = list.axes.first() {
        return Err(Problem::at(
            span,
            "a pattern cannot come from an axis or an input",
        ));
    }
    let mut paths = BTreeMap::new();
    for FileEntry { path, span, .. } in &list.entries {
        let not_text = || Problem::at(span, format!("the name {path:?} is not UTF-8"));
        paths.insert(path.to_str().ok_or_else(not_text)?, span);
    }
    let label = |(path, span): (&str, _)| Node::scalar(path.into(), span);
    Ok(paths.into_iter().map(label).collect())
}

/// The items of a list, the numbers of a half-open range `a..b`, or a lone value.
pub fn values(node: &Node) -> Result<Vec<Node>, Problem> {
    let Some((from, to)) = node
        .cell()
        .ok()
        .and_then(Cell::text)
        .and_then(|text| text.split_once(".."))
        // `../data` and `a..b` are no attempts at a range.
        .filter(|(from, _)| from.trim().parse::<f64>().is_ok())
    else {
        return Ok(node.items().to_vec());
    };
    let whole = |text: &str| Cell::from(text.trim().parse::<f64>().ok()).whole();
    let (from, to) = whole(from)
        .zip(whole(to))
        .ok_or_else(|| node.expected("a range of whole numbers, such as `0..10`"))?;
    if to.saturating_sub(from) > MAX_TASKS as i64 {
        return Err(too_many_tasks(&node.span));
    }
    Ok((from..to)
        .map(|value| Node::scalar(value.into(), &node.span))
        .collect())
}
