//! Axes whose values are listed in a column of an input, and so are known only once that has run.
//!
//! Until then such an axis is *open*, and has the one value [`UNKNOWN`]. So its stage, and those
//! that inherit it, are planned and checked like any other. Their tasks only stand in for the
//! real ones, and are never keyed or run.

use std::collections::HashMap;
use std::sync::Arc;

use respline_stage::Cell;

use super::{Plan, StageId, TaskId, TaskSet};
use crate::problem::Problem;

pub const UNKNOWN: &str = "?";

/// `axis: $port.column`.
pub struct Listed {
    /// Among the stage's axes.
    pub axis: usize,
    /// Among the stage's ports.
    pub port: usize,
    pub column: String,
}

/// For each of a stage's listed axes, by its place among the axes: the values in each group of its
/// port.
pub type Values = HashMap<usize, Vec<Vec<Cell>>>;

/// For each stage whose lists have been read: its values, or why it can have no tasks.
pub type Findings = HashMap<StageId, Result<Arc<Values>, String>>;

impl Plan {
    /// The plan with the tasks that `found` gives to `stage`. If those cannot be planned, as when
    /// they are too many, the stage stays open and has that as its [obstacle](Self::obstacle).
    pub fn with_values(
        &self,
        stage: StageId,
        found: Result<Values, String>,
    ) -> Result<Self, Problem> {
        let with = |finding| {
            let mut findings = self.findings.clone();
            findings.insert(stage, finding);
            self.with_findings(findings)
        };
        with(found.map(Arc::new)).or_else(|problem| with(Err(problem.brief())))
    }

    /// The plan as it was before any list was read.
    pub fn reopened(&self) -> Result<Self, Problem> {
        self.with_findings(Findings::new())
    }

    fn with_findings(&self, findings: Findings) -> Result<Self, Problem> {
        let plan = Self::of(self.pipeline.clone(), &self.overrides, findings)?;
        Ok(Self {
            device: self.device,
            ..plan
        })
    }

    /// Why a stage stays open: its `glob` or its lists can give it no tasks.
    pub fn obstacle(&self, stage: StageId) -> Option<String> {
        let of_lists = || self.findings.get(&stage)?.clone().err();
        let fault = self.stages[stage].fault.as_ref();
        fault.map(ToString::to_string).or_else(of_lists)
    }

    /// The stages whose lists have not been read.
    pub fn undecided(&self) -> impl Iterator<Item = StageId> {
        let ids = self.stages.ids();
        ids.filter(|id| !self.stages[*id].listed.is_empty() && !self.findings.contains_key(id))
    }

    /// The tasks that give `stage` its lists.
    pub fn lists_of(&self, stage: StageId) -> impl Iterator<Item = TaskId> {
        let stage = &self.stages[stage];
        let groups = stage
            .listed
            .iter()
            .flat_map(|listed| &stage.ports[listed.port].groups);
        groups.flatten().map(|row| row.task)
    }

    /// Whether running `tasks` again could give some stage other tasks.
    pub fn decides_tasks(&self, tasks: &[TaskId]) -> bool {
        let behind = self.with_ancestors(self.stages.ids().flat_map(|stage| self.lists_of(stage)));
        tasks.iter().any(|&task| behind[task])
    }

    /// The tasks that stand in for others, and those downstream of them.
    pub fn unsettled(&self) -> TaskSet {
        let mut unsettled = self.tasks.map(|task| self.stages[task.stage].is_open);
        if unsettled.contains(&true) {
            for task in self.tasks.ids() {
                unsettled[task] |= self.parents(task).any(|parent| unsettled[parent]);
            }
        }
        unsettled
    }
}
