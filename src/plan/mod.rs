//! Turns a pipeline into tasks. Everything that can be checked without running is checked here.

mod axes;
mod choice;
mod exclusions;
mod ids;
mod join;
mod listed;
mod matrix;
mod parameters;
mod port;
mod stage;
mod target;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use respline_stage::Cell;

pub use self::axes::Axis;
pub use self::ids::{Id, PerStage, PerTask, StageId, TaskId, TaskRange, TaskSet};
use self::listed::Findings;
pub use self::listed::{Listed, Values};
pub use self::parameters::Parameters;
pub use self::port::{Port, Row};
pub use self::target::{Target, is_meant_by, is_root, split_condition};
use crate::hash::Hash;
use crate::key::Device;
use crate::label::{Labels, describe_axes, describe_task};
use crate::load::{FileEntry, FileList, Pipeline, StageSpec, has_wildcard};
use crate::overrides::Overrides;
use crate::problem::{Broken, Problem, Span};

pub const MAX_TASKS: usize = 1_000_000;

pub struct Plan {
    pub pipeline: Arc<Pipeline>,
    pub overrides: Overrides,
    /// Each comes after those it depends on.
    pub stages: PerStage<Stage>,
    /// In the order of `stages`.
    pub tasks: PerTask<Task>,
    /// For the built-in tasks that can use a GPU.
    pub device: Device,
    /// For each stage of the pipeline, its id.
    position: Vec<StageId>,
    findings: Findings,
}

pub struct Stage {
    pub name: String,
    pub axes: Vec<Axis>,
    pub ports: Vec<Port>,
    pub tasks: TaskRange,
    /// Its own axes that take their values from an input.
    pub listed: Vec<Listed>,
    /// Whether the values of one of its axes are not known yet.
    pub is_open: bool,
    /// Why an axis of its own can have no values, as when a `glob` matches nothing.
    pub fault: Option<Broken>,
    /// The patterns whose matches are the values of its own axes.
    pub globs: Vec<Arc<FileList>>,
    /// Relative to the root file's folder, and already moved aside if this run is a variant.
    pub publish: Option<PathBuf>,
    /// Whether its results depend on clocks or hosts.
    pub depends_on_clocks: bool,
    /// Whether an optional stage is behind it.
    pub follows_optional: bool,
    /// The parameters that the pipeline gives it, as text, with no defaults.
    pub written: IndexMap<String, String>,
    /// Its index among the pipeline's stages.
    spec: usize,
}

pub struct Task {
    pub stage: StageId,
    /// Its value on each of the stage's axes.
    pub labels: Vec<Cell>,
    /// For each of the stage's ports, which of that port's groups it receives.
    pub groups: Vec<usize>,
    pub parameters: Parameters,
    /// Those of a command's `files` that its axes name.
    pub files: Vec<FileEntry>,
}

impl Plan {
    pub fn new(path: &Path, overrides: &Overrides) -> Result<Self, Problem> {
        let pipeline = Pipeline::load(path, overrides)?;
        Self::of(Arc::new(pipeline), overrides, Findings::new())
    }

    fn of(
        pipeline: Arc<Pipeline>,
        overrides: &Overrides,
        findings: Findings,
    ) -> Result<Self, Problem> {
        let order = order(&pipeline)?;
        let mut position = vec![StageId::at(0); order.len()];
        for (index, &stage) in order.iter().enumerate() {
            position[stage] = StageId::at(index);
        }
        let mut plan = Self {
            pipeline,
            overrides: overrides.clone(),
            stages: PerStage::default(),
            tasks: PerTask::default(),
            device: Device::Cpu,
            position,
            findings,
        };
        let mut usage = parameters::Usage::default();
        for index in order {
            let (stage, tasks) = stage::plan(&plan, index, &mut usage)?;
            plan.stages.push(stage);
            tasks.into_iter().for_each(|task| plan.tasks.push(task));
        }
        usage.check()?;
        target::place_published(&mut plan);
        Ok(plan)
    }

    /// One hash for all that it was made from.
    pub fn fingerprint(&self) -> Hash {
        let mut pieces = vec![format!(
            "{:?} {:?}",
            self.overrides.arguments(),
            self.device
        )];
        for file in &self.pipeline.files {
            pieces.push(format!("{:?}", file.path.file_name()));
            pieces.push(file.document.text.clone());
        }
        // Only patterns and lists bring in values that are not written in the pipeline.
        let has_found_values = |stage: &&Stage| !stage.globs.is_empty() || !stage.listed.is_empty();
        for stage in self.stages.iter().filter(has_found_values) {
            let axes = stage.axes.iter();
            pieces.extend(axes.map(|axis| format!("{:?}", axis.values.keys())));
            let tasks = stage.tasks.iter();
            pieces.extend(tasks.map(|task| format!("{:?}", self.tasks[task].labels)));
        }
        Hash::of_pieces(pieces.iter().map(String::as_bytes))
    }

    pub fn spec(&self, stage: StageId) -> &StageSpec {
        &self.pipeline.stages[self.stages[stage].spec]
    }

    pub fn spec_of(&self, task: TaskId) -> &StageSpec {
        self.spec(self.tasks[task].stage)
    }

    pub fn stage_of(&self, task: TaskId) -> &Stage {
        &self.stages[self.tasks[task].stage]
    }

    /// The GPU slots that a task holds. One whose parameters are not known yet may turn out to
    /// need one.
    pub fn gpus(&self, task: TaskId) -> usize {
        let spec = self.spec_of(task);
        let can_use_one = match &self.tasks[task].parameters {
            Parameters::Known(job) => job.can_use_gpu(),
            Parameters::Deferred(..) => spec.command.is_none(),
        };
        let own = usize::from(can_use_one && self.device == Device::Cuda);
        spec.resources.gpus.max(own)
    }

    /// Each port of `task`, with the upstream tasks that it receives there.
    pub fn received(&self, task: TaskId) -> impl Iterator<Item = (&Port, &[Row])> {
        let ports = self.stage_of(task).ports.iter();
        let groups = ports.zip(&self.tasks[task].groups);
        groups.map(|(port, &group)| (port, port.groups[group].as_slice()))
    }

    /// The tasks whose outputs `task` receives. One may come more than once.
    pub fn parents(&self, task: TaskId) -> impl Iterator<Item = TaskId> {
        let rows = self.received(task).flat_map(|(_, rows)| rows);
        rows.map(|row| row.task)
    }

    pub fn set_of(&self, tasks: impl IntoIterator<Item = TaskId>) -> TaskSet {
        let mut set = self.tasks.map(|_| false);
        tasks.into_iter().for_each(|task| set[task] = true);
        set
    }

    /// `tasks`, and all the tasks behind them.
    pub fn with_ancestors(&self, tasks: impl IntoIterator<Item = TaskId>) -> TaskSet {
        let mut needed = self.set_of(tasks);
        for task in self.tasks.ids().rev() {
            if needed[task] {
                self.parents(task).for_each(|parent| needed[parent] = true);
            }
        }
        needed
    }

    /// All the stages, in groups that depend only on earlier groups.
    pub fn generations(&self) -> Vec<Vec<StageId>> {
        let mut depths = PerStage::<usize>::default();
        let mut generations = Vec::new();
        for stage in self.stages.ids() {
            let parents = self.stages[stage].ports.iter().flat_map(Port::tasks);
            let parents = parents.map(|task| self.tasks[task].stage);
            let depth = parents.map(|parent| depths[parent] + 1).max().unwrap_or(0);
            if depth == generations.len() {
                generations.push(Vec::new());
            }
            generations[depth].push(stage);
            depths.push(depth);
        }
        generations
    }

    /// A task's axis names with its values.
    pub fn labels(&self, task: TaskId) -> Labels {
        let own = |(axis, value): (&str, &Cell)| (axis.to_owned(), value.clone());
        self.named_labels(task).map(own).collect()
    }

    pub fn axes(&self, task: TaskId) -> IndexMap<String, Cell> {
        self.labels(task).into_iter().collect()
    }

    /// `stage (axis=value, …)`.
    pub fn describe(&self, task: TaskId) -> String {
        describe_task(
            &self.stage_of(task).name,
            &describe_axes(self.named_labels(task)),
        )
    }

    /// Tells a task from the others of its stage, whatever the order of the axes.
    pub fn place(&self, task: TaskId) -> String {
        crate::label::place(self.named_labels(task))
    }

    fn named_labels(&self, task: TaskId) -> impl Iterator<Item = (&str, &Cell)> {
        let names = self
            .stage_of(task)
            .axes
            .iter()
            .map(|axis| axis.name.as_str());
        names.zip(&self.tasks[task].labels)
    }

    fn find(&self, name: &str, from: usize, span: Option<&Span>) -> Result<StageId, Problem> {
        Ok(self.position[self.pipeline.find(name, from, span)?])
    }
}

/// The pipeline's stages as written, except that each follows its inputs.
fn order(pipeline: &Pipeline) -> Result<Vec<usize>, Problem> {
    let mut inputs = Vec::new();
    for spec in pipeline.stages.values() {
        let named = spec.inputs.iter().flat_map(|input| input.stages());
        inputs.push(
            named
                .map(|(name, span)| Ok((pipeline.find(name, spec.file, Some(span))?, span)))
                .collect::<Result<Vec<_>, Problem>>()?,
        );
    }
    let mut order = Vec::new();
    let (mut entered, mut placed) = (vec![false; inputs.len()], vec![false; inputs.len()]);
    for start in 0..inputs.len() {
        // An explicit stack, because a long chain of stages must not overflow the real one.
        let mut path = if placed[start] {
            Vec::new()
        } else {
            vec![start]
        };
        while let Some(&stage) = path.last() {
            entered[stage] = true;
            match inputs[stage].iter().find(|(input, _)| !placed[*input]) {
                Some(&(input, _)) if entered[input] => {
                    let links = path.iter().skip_while(|&&link| link != input);
                    let links = Vec::from_iter(links.copied().chain([input]));
                    return Err(cycle(pipeline, &links, &inputs));
                }
                Some(&(input, _)) => path.push(input),
                None => {
                    placed[stage] = true;
                    order.extend(path.pop());
                }
            }
        }
    }
    Ok(order)
}

/// `links` starts and ends with one stage. `inputs` has each stage's inputs, and where it names them.
fn cycle(pipeline: &Pipeline, links: &[usize], inputs: &[Vec<(usize, &Span)>]) -> Problem {
    let all = Vec::from_iter(pipeline.stages.keys().map(String::as_str));
    let names = Vec::from_iter(links.iter().map(|&link| all[link]));
    let mut problem = Problem::new(format!("these stages form a cycle: {}", names.join(" -> ")));
    for &[from, to] in links.array_windows() {
        let named = inputs[from].iter().find(|(input, _)| *input == to);
        problem.span = named.map(|&(_, span)| span.clone());
        if named.is_some_and(|(_, span)| has_wildcard(span.text())) {
            return problem.hint(format!("add \"!{}\" beside this pattern", all[to]));
        }
    }
    problem
}

fn too_many_tasks(span: &Span) -> Problem {
    Problem::at(
        span,
        format!("this makes more tasks than the limit of {MAX_TASKS}"),
    )
}
