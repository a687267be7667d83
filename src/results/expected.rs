//! How long tasks should take, before they have run here.

use crate::hash::Hash;
use crate::plan::{PerStage, PerTask, Plan, Port, StageId, TaskId};
use crate::store::{Lock, LockedStage};

/// The times that the lock file has for a plan's stages, and else the stages' own estimates.
pub struct Expected<'a> {
    plan: &'a Plan,
    measured: PerTask<Option<f64>>,
}

impl<'a> Expected<'a> {
    /// A lock that cannot be read only costs its times here. `verify` reports it.
    pub fn new(plan: &'a Plan) -> Self {
        let lock = Lock::versions(plan.pipeline.root_file()).pop();
        Self::from_lock(plan, &lock.unwrap_or_else(Lock::empty))
    }

    pub fn from_lock(plan: &'a Plan, lock: &Lock) -> Self {
        let mut measured = plan.tasks.map(|_| None);
        let mut is_as_locked = PerStage::default();
        for stage in plan.stages.ids() {
            let planned = &plan.stages[stage];
            let mut parents = planned.ports.iter().flat_map(Port::tasks);
            // Other parameters here or upstream make other work.
            let has_same_inputs = parents.all(|task| is_as_locked[plan.tasks[task].stage]);
            let locked = lock.stages.get(&planned.name);
            let locked = locked
                .filter(|it| has_same_inputs && it.parameters == parameters_hash(plan, stage));
            is_as_locked.push(locked.is_some());
            let Some(locked) = locked.filter(|it| it.tasks == tasks_hash(plan, stage)) else {
                continue;
            };
            let mut runs = locked.runs();
            for task in planned.tasks.iter() {
                let own = runs.next().flatten().map(|run| run.seconds);
                measured[task] = own.or(Some(locked.seconds_each));
            }
        }
        Self { plan, measured }
    }

    /// What `lock` says of `stage`, if that is about the same tasks. It never is about a variant.
    pub fn locked<'b>(plan: &Plan, lock: &'b Lock, stage: StageId) -> Option<&'b LockedStage> {
        let locked = lock.stages.get(&plan.stages[stage].name)?;
        let is_same = !plan.overrides.is_variant() && locked.tasks == tasks_hash(plan, stage);
        is_same.then_some(locked)
    }

    /// `None` for a command that the lock has not timed.
    pub fn seconds(&self, task: TaskId) -> Option<f64> {
        let estimate = || self.plan.tasks[task].parameters.cost().seconds;
        let is_built_in = !self.plan.spec_of(task).kind.is_command();
        self.measured[task].or_else(|| is_built_in.then(estimate))
    }

    pub fn is_measured(&self, task: TaskId) -> bool {
        self.measured[task].is_some()
    }
}

/// It changes if the stage's tasks, or their order, do.
pub fn tasks_hash(plan: &Plan, stage: StageId) -> String {
    let places = Vec::from_iter(plan.stages[stage].tasks.iter().map(|task| plan.place(task)));
    Hash::of_pieces(places.iter().map(String::as_bytes)).short()
}

/// It changes with the stage's script, or with the parameters that the pipeline gives it.
pub fn parameters_hash(plan: &Plan, stage: StageId) -> String {
    let written = plan.stages[stage].written.iter();
    let script = plan
        .spec(stage)
        .command
        .iter()
        .map(|command| &command.script);
    let pieces = written
        .flat_map(|(name, value)| [name, value])
        .chain(script);
    Hash::of_pieces(pieces.map(String::as_bytes)).short()
}
