//! Axes, and conditions on them.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use respline_stage::Cell;

use super::choice::chosen;
use super::listed::UNKNOWN;
use crate::load::{Entry, Node};
use crate::problem::{Problem, Span};

#[derive(Clone)]
pub struct Axis {
    pub name: String,
    /// Its values in their declared order, with where each was written. Some may have no task left.
    pub values: Arc<IndexMap<Cell, Span>>,
    /// Whether a `where` has dropped values, here or upstream, so that a join may miss them.
    pub narrowed: bool,
    /// Whether its values are listed in an input that has not been read.
    pub is_open: bool,
    /// Its values by their spelling, and by that of their number. It is made when first needed.
    spellings: Arc<OnceLock<HashMap<String, Cell>>>,
}

impl Axis {
    pub fn new(name: &str, values: IndexMap<Cell, Span>) -> Self {
        Self {
            name: name.to_owned(),
            values: Arc::new(values),
            narrowed: false,
            is_open: false,
            spellings: Arc::default(),
        }
    }

    /// `span` is where it is declared.
    pub fn open(name: &str, span: &Span) -> Self {
        Self {
            is_open: true,
            ..Self::new(name, [(UNKNOWN.into(), span.clone())].into())
        }
    }

    /// Adds a value, and says whether it is new.
    pub fn add(&mut self, value: &Cell, span: &Span) -> bool {
        self.spellings = Arc::default();
        let values = Arc::make_mut(&mut self.values);
        values.insert(value.clone(), span.clone()).is_none()
    }

    /// For sorting by declared order.
    pub fn rank(&self, value: &Cell) -> usize {
        self.values.get_index_of(value).unwrap_or(usize::MAX)
    }

    /// `value`, with the place where it was written.
    pub fn node(&self, value: &Cell) -> Option<Node> {
        Some(Node::scalar(value.clone(), self.values.get(value)?))
    }

    /// The declared value that `wanted` stands for.
    pub fn find(&self, wanted: &Cell, span: Option<&Span>) -> Result<Cell, Problem> {
        self.value_for(wanted).ok_or_else(|| {
            let known: Vec<_> = self.values.keys().map(Cell::to_string).collect();
            Problem::unknown(
                span,
                &format!("`{}`", self.name),
                &wanted.to_string(),
                &known,
            )
        })
    }

    /// The same, where it may have none.
    pub fn value_for(&self, wanted: &Cell) -> Option<Cell> {
        if let Some((value, _)) = self.values.get_key_value(wanted) {
            return Some(value.clone());
        }
        // No text is spelt with this mark first.
        let by_number = |value: &Cell| as_number(value).map(|number| format!("\0{}", number + 0.0));
        let spellings = self.spellings.get_or_init(|| {
            let names = |value: &Cell| by_number(value).into_iter().chain([value.to_string()]);
            // Of values that share a name, the first is inserted last.
            let values = self.values.keys().rev();
            values
                .flat_map(|value| names(value).map(|name| (name, value.clone())))
                .collect()
        });
        // On the command line, and in quotes, a number is text.
        let found = spellings.get(&wanted.to_string());
        found
            .or_else(|| spellings.get(&by_number(wanted)?))
            .cloned()
    }
}

/// A command's axis may hold a number as text, to keep its spelling.
pub fn as_number(value: &Cell) -> Option<f64> {
    value.number().or_else(|| value.text()?.parse().ok())
}

/// The value that `node` names in a `where` or an `exclude`.
pub fn named_by(node: &Node) -> Result<Cell, Problem> {
    match node.literal() {
        Some(typed) if node.may_be_a_name() || typed.ends_with(".0") => Ok(typed.into()),
        _ => node.cell().cloned(),
    }
}

pub fn index_of(axes: &[Axis], name: &str) -> Option<usize> {
    axes.iter().position(|axis| axis.name == name)
}

pub fn names(axes: &[Axis]) -> Vec<&str> {
    axes.iter().map(|axis| axis.name.as_str()).collect()
}

/// Allowed values for some axes, as in `where` and `exclude`.
pub struct Conditions(pub Vec<(usize, HashSet<Cell>)>);

impl Conditions {
    /// If `strict`, naming a value that the axis lacks is an error.
    pub fn parse(entries: &[Entry], axes: &[Axis], strict: bool) -> Result<Self, Problem> {
        let mut conditions = Vec::new();
        for entry in entries {
            let index = index_of(axes, &entry.name).ok_or_else(|| {
                Problem::unknown(Some(&entry.key.span), "axis", &entry.name, &names(axes))
            })?;
            let values = if axes[index].is_open {
                // The task that stands in meets every `where`, and no `exclude`.
                HashSet::from_iter(strict.then(|| UNKNOWN.into()))
            } else {
                chosen(&entry.value, &axes[index], strict)?
            };
            conditions.push((index, values));
        }
        Ok(Self(conditions))
    }

    pub fn matches(&self, labels: &[Cell]) -> bool {
        self.0
            .iter()
            .all(|(index, values)| values.contains(&labels[*index]))
    }
}
