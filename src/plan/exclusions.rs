//! A stage's `exclude`, arranged so that a task is not held against each of thousands of entries.

use std::collections::{BTreeMap, HashSet};

use respline_stage::Cell;

use super::Axis;
use super::axes::Conditions;
use crate::load::Node;
use crate::problem::Problem;

/// An entry that names more combinations than this stays as it is written.
const MAX_LISTED: usize = 64;

#[derive(Default)]
pub struct Exclusions {
    /// For some axes, each combination of their values that is excluded.
    listed: BTreeMap<Vec<usize>, HashSet<Vec<Cell>>>,
    broad: Vec<Conditions>,
}

impl Exclusions {
    pub fn parse(entries: &[Node], axes: &[Axis]) -> Result<Self, Problem> {
        let mut all = Self::default();
        for entry in entries {
            all.add(Conditions::parse(entry.entries()?, axes, false)?);
        }
        Ok(all)
    }

    fn add(&mut self, conditions: Conditions) {
        let sizes = conditions.0.iter().map(|(_, values)| values.len().max(1));
        if sizes.fold(1, usize::saturating_mul) > MAX_LISTED {
            return self.broad.push(conditions);
        }
        let mut combinations = vec![Vec::new()];
        for (_, values) in &conditions.0 {
            let extended = |start: Vec<Cell>| {
                values
                    .iter()
                    .map(move |value| [&start[..], std::slice::from_ref(value)].concat())
            };
            combinations = combinations.into_iter().flat_map(extended).collect();
        }
        let axes = conditions.0.iter().map(|(axis, _)| *axis).collect();
        self.listed.entry(axes).or_default().extend(combinations);
    }

    pub fn matches(&self, labels: &[Cell]) -> bool {
        let own = |axes: &[usize]| Vec::from_iter(axes.iter().map(|&axis| labels[axis].clone()));
        self.listed
            .iter()
            .any(|(axes, all)| all.contains(&own(axes)))
            || self
                .broad
                .iter()
                .any(|conditions| conditions.matches(labels))
    }
}
