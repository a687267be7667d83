//! Turns a pipeline into tasks. Everything that can be checked without running is checked here.

mod axes;
mod join;
mod matrix;
mod parameters;
mod port;
mod stage;
mod target;

use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use respline_stage::Cell;

pub use self::axes::{Axis, describe_task};
pub use self::parameters::Parameters;
pub use self::port::Port;
pub use self::target::Target;
use crate::load::{Overrides, Pipeline, StageSpec};
use crate::problem::{Problem, Span};

const MAX_TASKS: usize = 1_000_000;

pub struct Plan {
    pub pipeline: Pipeline,
    pub overrides: Overrides,
    /// Each comes after those it depends on.
    pub stages: Vec<Stage>,
    /// In the order of `stages`.
    pub tasks: Vec<Task>,
    pub warnings: Vec<Problem>,
    /// The CUDA device for the tasks that can use one.
    pub gpu: Option<usize>,
    /// For each stage of the pipeline, its index in `stages`.
    position: Vec<usize>,
}

pub struct Stage {
    pub name: String,
    pub axes: Vec<Axis>,
    pub ports: Vec<Port>,
    pub tasks: Range<usize>,
    /// Relative to the root file's folder, and already moved aside if this run is a variant.
    pub publish: Option<PathBuf>,
    /// Whether its results depend on clocks or hosts.
    pub volatile: bool,
}

pub struct Task {
    pub stage: usize,
    /// Its value on each of the stage's axes.
    pub labels: Vec<Cell>,
    /// For each of the stage's ports, which of that port's groups it receives.
    pub groups: Vec<usize>,
    pub parameters: Parameters,
}

impl Plan {
    pub fn new(path: &Path, overrides: &Overrides) -> Result<Self, Problem> {
        let pipeline = Pipeline::load(path, overrides)?;
        let order = order(&pipeline)?;
        let mut position = vec![0; order.len()];
        for (index, &stage) in order.iter().enumerate() {
            position[stage] = index;
        }
        let mut plan = Self {
            pipeline,
            overrides: overrides.clone(),
            stages: Vec::new(),
            tasks: Vec::new(),
            warnings: Vec::new(),
            gpu: None,
            position,
        };
        let mut usage = parameters::Usage::default();
        for index in order {
            let (stage, tasks) = stage::plan(&plan, index, &mut usage)?;
            plan.stages.push(stage);
            plan.tasks.extend(tasks);
        }
        plan.warnings = usage.check()?;
        target::place_published(&mut plan, overrides)?;
        Ok(plan)
    }

    pub fn spec(&self, stage: usize) -> &StageSpec {
        &self.pipeline.stages[&self.stages[stage].name]
    }

    pub fn stage_of(&self, task: usize) -> &Stage {
        &self.stages[self.tasks[task].stage]
    }

    /// The GPU slots that a task holds. One whose parameters are not known yet may turn out to need one.
    pub fn gpus(&self, task: usize) -> usize {
        let (task, spec) = (&self.tasks[task], self.spec(self.tasks[task].stage));
        let can = match &task.parameters {
            Parameters::Known(job) => job.can_use_gpu,
            Parameters::Deferred(..) => spec.command.is_none(),
        };
        spec.resources
            .gpus
            .max(usize::from(can && self.gpu.is_some()))
    }

    /// The tasks whose outputs `task` receives. One may come more than once.
    pub fn parents(&self, task: usize) -> impl Iterator<Item = usize> {
        let groups = self
            .stage_of(task)
            .ports
            .iter()
            .zip(&self.tasks[task].groups);
        groups.flat_map(|(port, &group)| port.groups[group].iter().map(|row| row.task))
    }

    /// Which tasks are among `tasks` or behind them.
    pub fn with_ancestors(&self, tasks: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut needed = vec![false; self.tasks.len()];
        for task in tasks {
            needed[task] = true;
        }
        for task in (0..needed.len()).rev() {
            if needed[task] {
                self.parents(task).for_each(|parent| needed[parent] = true);
            }
        }
        needed
    }

    /// All the tasks, in groups that depend only on earlier groups.
    pub fn generations(&self) -> Vec<Vec<usize>> {
        let (mut depths, mut generations) = (Vec::<usize>::new(), Vec::new());
        for task in 0..self.tasks.len() {
            let depth = self
                .parents(task)
                .map(|parent| depths[parent] + 1)
                .max()
                .unwrap_or(0);
            if depth == generations.len() {
                generations.push(Vec::new());
            }
            generations[depth].push(task);
            depths.push(depth);
        }
        generations
    }

    /// A task's axis names with its values.
    pub fn labels(&self, task: usize) -> Vec<(String, Cell)> {
        self.stage_of(task)
            .axes
            .iter()
            .map(|axis| axis.name.clone())
            .zip(self.tasks[task].labels.iter().cloned())
            .collect()
    }

    pub fn axes(&self, task: usize) -> IndexMap<String, Cell> {
        self.labels(task).into_iter().collect()
    }

    /// `stage (axis=value, …)`.
    pub fn describe(&self, task: usize) -> String {
        let stage = self.stage_of(task);
        describe_task(
            &stage.name,
            axes::names(&stage.axes)
                .into_iter()
                .zip(&self.tasks[task].labels),
        )
    }

    /// Tells a task from the others of its stage, whatever the order of the axes.
    pub fn place(&self, task: usize) -> String {
        let mut labels: Vec<_> = axes::names(&self.stage_of(task).axes)
            .into_iter()
            .zip(&self.tasks[task].labels)
            .collect();
        labels.sort();
        axes::describe(labels.into_iter())
    }

    fn find(&self, name: &str, from: usize, span: Option<&Span>) -> Result<usize, Problem> {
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
                Some(&(input, span)) if entered[input] => {
                    let cycle = path
                        .iter()
                        .skip_while(|&&link| link != input)
                        .chain([&input]);
                    let names: Vec<_> = cycle
                        .filter_map(|&link| Some(pipeline.stages.get_index(link)?.0.as_str()))
                        .collect();
                    return Err(Problem::at(
                        span,
                        format!("these stages form a cycle: {}", names.join(" -> ")),
                    ));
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

fn too_many_tasks(span: &Span) -> Problem {
    Problem::at(
        span,
        format!("this makes more tasks than the limit of {MAX_TASKS}"),
    )
}
