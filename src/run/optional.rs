//! Skips the tasks of an `optional` stage that lack a file or a tool.

use super::{Outcome, Outcomes};
use crate::load::what_is_absent;
use crate::monitor::Monitor;
use crate::plan::{Plan, TaskId, TaskSet};
use crate::results::Results;

/// The outcome of `task`, if `error` skips it.
pub fn excuse(plan: &Plan, task: TaskId, error: &anyhow::Error) -> Option<Outcome> {
    let absent = what_is_absent(error).filter(|_| plan.spec_of(task).optional)?;
    Some(Outcome::Absent(absent.into()))
}

/// The same, from what can be told before it runs.
pub fn known_excuse(results: &Results, task: TaskId) -> Option<Outcome> {
    let (plan, stage) = (results.plan, results.plan.stage_of(task));
    let error = match &stage.fault {
        _ if !plan.spec_of(task).optional => return None,
        Some(fault) => fault.clone().into(),
        None => results.check_files(task).err()?,
    };
    excuse(plan, task, &error)
}

/// The tasks of optional stages whose `glob` matches nothing, and those after them.
pub fn without_values(plan: &Plan) -> TaskSet {
    let mut skipped = plan.set_of([]);
    if plan.stages.iter().all(|stage| stage.fault.is_none()) {
        return skipped;
    }
    for task in plan.tasks.ids() {
        let fault = plan.stage_of(task).fault.clone();
        let is_excused = fault.is_some_and(|fault| excuse(plan, task, &fault.into()).is_some());
        skipped[task] = is_excused || plan.parents(task).any(|parent| skipped[parent]);
    }
    skipped
}

/// One line for each stage that was skipped.
pub fn mention(plan: &Plan, outcomes: &Outcomes, monitor: &Monitor) {
    for stage in plan.stages.iter() {
        let absences = stage.tasks.iter().filter_map(|task| match &outcomes[task] {
            Some(Outcome::Absent(absent)) => Some(absent),
            _ => None,
        });
        let absences = Vec::from_iter(absences);
        let Some(first) = absences.first() else {
            continue;
        };
        let share = match (absences.len(), stage.tasks.iter().count()) {
            (count, all) if count < all => format!("{count} of {all} tasks of "),
            _ => String::new(),
        };
        let name = &stage.name;
        monitor.note(&format!(
            "skipped {share}the optional stage `{name}`, and all after it: {first}"
        ));
    }
}
