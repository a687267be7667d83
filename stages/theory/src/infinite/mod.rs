//! The `infinite-width` stage.

mod adam;
mod classify;
mod deep;
mod fluctuation;
mod iterate;
pub(crate) mod kernel;
mod params;
pub(crate) mod several;

use anyhow::{Result, ensure};
use faer::{Col, ColRef, Mat};
use respline_data::{
    Classes, Dataset, Distribution, Fit, Init, Points, Prior, Samples, ensure_same_init,
};
use respline_stage::{Context, Cost, Inputs, Invalid, Outputs, Port, Positive, Stage};
use respline_table::prelude::*;
use respline_table::{Status, Table};

use self::adam::FixedUnits;
use self::deep::Deep;
pub use self::fluctuation::Fluctuation;
use self::iterate::{End, Goal, Targets};
use self::kernel::{kernel, slope_kernel};
pub use self::params::InfiniteWidth;
use self::params::{NETWORK, Objective, Optimizer, OuterInit, OuterScale};
use self::several::ArcCosine;
use crate::descent::{DIVERGENCE, KernelDescent};

const MAX_POINTS: usize = 2000;
/// Of PyTorch's weights and biases, times the root of a layer's inputs.
const PYTORCH: Distribution = Distribution::Uniform(Positive(1.0));

impl Stage for InfiniteWidth {
    const KIND: &'static str = "infinite-width";
    const PORTS: &'static [Port] = &[Dataset::PORT, Port::one(NETWORK).optional(), Prior::PORT];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        self.check_known(ports)
    }

    fn cost(&self) -> Cost {
        let takes_steps =
            self.optimizer == Optimizer::Adam || self.objective == Objective::CrossEntropy;
        Cost {
            seconds: if takes_steps { 1.0 } else { 0.05 },
            bytes: 300 << 20,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        ensure!(
            data.y.len() <= MAX_POINTS,
            "the data has more points than the limit of {MAX_POINTS}"
        );
        let (training, repeats) = data.distinct()?;
        let prior = Prior::read(self.init, inputs, &data)?;
        if !self.other_init {
            let label = prior.label();
            inputs.read("data", |files| ensure_same_init(&label, files, "line"))?;
            if inputs.has(NETWORK) {
                inputs.read(NETWORK, |files| ensure_same_init(&label, files, "summary"))?;
            }
        }
        let start = || inputs.read(NETWORK, |files| Fit::read(&data, files, "start"));
        let problem = Problem {
            start: inputs.has(NETWORK).then(start).transpose()?,
            data: &data,
            training,
            repeats,
            context,
        };
        match data.x.inputs() {
            1 => self.with_one_input(&problem, &prior),
            _ => self.with_several_inputs(&problem),
        }
    }
}

struct Problem<'a> {
    data: &'a Dataset,
    /// The distinct points.
    training: Samples,
    repeats: Vec<f64>,
    start: Option<Fit>,
    context: &'a Context,
}

/// The kernel between some points and the training points.
type KernelToTraining<'a> = &'a dyn Fn(&[f64]) -> Result<Mat<f64>>;

impl Problem<'_> {
    fn targets(&self) -> Targets {
        Targets::new(&self.training.y, &self.repeats)
    }

    /// A fit's values at the distinct training points.
    fn at_training(&self, fit: &Fit) -> Col<f64> {
        let (all, inputs) = (self.data.x.all_numbers(), self.data.x.inputs());
        let value = |point: &[f64]| {
            let index = all.chunks(inputs).position(|other| other == point);
            fit.at_points[index.expect("a training point is one of the points")]
        };
        Col::from_iter(self.training.x.chunks(inputs).map(value))
    }

    /// Writes the starting function plus `change`, which is unknown if training diverged.
    fn write(
        &self,
        status: Status,
        change: impl Fn(&[f64]) -> Result<Col<f64>>,
    ) -> Result<Outputs> {
        let mut fit = Fit::of(self.data, |at: &Points| match status {
            Status::Diverged => Ok(vec![f64::NAN; at.count()]),
            _ => Ok(change(&at.all_numbers())?.iter().copied().collect()),
        })?;
        if let Some(start) = &self.start {
            let values = fit.at_points.iter_mut().chain(&mut fit.on_grid);
            for (value, start) in values.zip(start.at_points.iter().chain(&start.on_grid)) {
                *value += start;
            }
        }
        fit.write(self.data, None, Outputs::new())
    }

    /// For classes, `summary` says whether the outputs are logits.
    fn label(&self, summary: Table, are_logits: bool) -> Table {
        match self.data.classes {
            Some(_) => summary.with(Classes::LOGITS, [are_logits]),
            None => summary,
        }
    }
}

impl InfiniteWidth {
    fn with_one_input(&self, problem: &Problem, prior: &Prior) -> Result<Outputs> {
        let Problem { data, context, .. } = *problem;
        let x = data.to_interpolate()?.x;
        let all = data.x.all_numbers();
        let reach = all.iter().fold(0.0, |far, x| x.abs().max(far));
        let units = || FixedUnits::new(self.activation, prior, &x, reach, context);
        match (self.optimizer, self.deep()) {
            (Optimizer::Adam, _) => {
                let units = units()?;
                let (outputs, end) = units.adam(
                    &problem.targets(),
                    self.rate.0,
                    self.goal(&problem.targets()),
                    context,
                )?;
                let change = |at: &[f64]| Ok(units.sum(at, outputs.as_mat()).col(0).to_owned());
                let summary = problem.label(end.summary(), false);
                problem
                    .write(end.status, change)?
                    .table("summary", &summary)
            }
            (Optimizer::Normalized, _) => {
                let units = units()?;
                let outputs = units.normalized(&problem.targets());
                self.fit(problem, &|at| Ok(units.sum(at, outputs.as_ref())))
            }
            (Optimizer::Gd, Some((deep, first_layer))) => {
                let first = |s: &[f64], t: &[f64]| {
                    kernel(self.activation, &first_layer, [s, t], reach, context)
                };
                let diagonal = |at: &[f64]| -> Result<Vec<f64>> {
                    at.chunks(1).map(|s| Ok(first(s, s)?[(0, 0)])).collect()
                };
                self.fit(problem, &|at| {
                    let (ss, st, tt) = (diagonal(at)?, first(at, &x)?, diagonal(&x)?);
                    let entry = |i: usize, j: usize| deep.kernel([ss[i], st[(i, j)], tt[j]]);
                    Ok(Mat::from_fn(at.len(), x.len(), entry))
                })
            }
            (Optimizer::Gd, None) => self.fit(problem, &|at| {
                let outer = kernel(self.activation, prior, [at, &x], reach, context)?;
                let Some(rho) = self.rho() else {
                    return Ok(outer);
                };
                let slopes = slope_kernel(self.activation, prior, [at, &x], reach, context)?;
                let entry = |i: usize, j: usize| {
                    outer[(i, j)] + rho * slopes[(i, j)] * (at[i] * x[j] + 1.0)
                };
                Ok(Mat::from_fn(at.len(), x.len(), entry))
            }),
        }
    }

    fn with_several_inputs(&self, problem: &Problem) -> Result<Outputs> {
        let Problem {
            data,
            training,
            context,
            ..
        } = problem;
        let count = data.x.inputs();
        ensure!(
            self.optimizer == Optimizer::Gd && self.layers.is_none(),
            "`optimizer` and `layers` are for data with one input, and this has {count}"
        );
        let kernel = ArcCosine::new(self.activation, self.init, count, self.rho().unwrap_or(0.0))?;
        context.reserve((size_of::<f64>() * data.grid_size() * training.y.len()) as u64)?;
        self.fit(problem, &|at| Ok(kernel.between(at, &training.x)))
    }

    /// The weight of the hidden weights' kernel, if they have any. It is the mean square of an output weight.
    fn rho(&self) -> Option<f64> {
        (self.outer_scale == OuterScale::Ntk).then(|| variance(self.init.output(1.0)))
    }

    /// A deep network's later layers, and the units of its first.
    fn deep(&self) -> Option<(Deep, Prior)> {
        let layers = self.layers?.get();
        let (first_layer, output) = match self.outer_init {
            OuterInit::Init => (self.init, self.init.output((layers as f64).sqrt())),
            OuterInit::Pytorch => (
                Init {
                    w: PYTORCH,
                    b: PYTORCH,
                    ..self.init
                },
                PYTORCH,
            ),
        };
        let deep = Deep {
            layers,
            leak: self.activation.leak()?,
            weight_variance: variance(self.init.w),
            bias_variance: variance(self.init.b),
            output_variance: variance(output),
        };
        Some((deep, Prior::Independent(first_layer)))
    }

    fn goal(&self, targets: &Targets) -> Goal {
        // As for `train`, a step of Adam may take a tiny loss up to about 1 without harm.
        let start = targets.mean(targets.y.iter().map(|y| y * y));
        Goal {
            limit: DIVERGENCE * start.max(1.0),
            steps: self.steps.0,
            loss: self.loss.map(|goal| goal.0),
        }
    }

    fn fit(&self, problem: &Problem, against_training: KernelToTraining) -> Result<Outputs> {
        match self.objective {
            Objective::Mse => self.descend(problem, against_training),
            Objective::CrossEntropy | Objective::Margin => self.classify(problem, against_training),
        }
    }

    fn classify(&self, problem: &Problem, against_training: KernelToTraining) -> Result<Outputs> {
        let targets = problem.targets();
        ensure!(
            problem.data.classes.is_some() && targets.y.iter().all(|y| y.abs() == 1.0),
            "this `objective` needs data with two classes; give `dataset` `classes: true`"
        );
        let y = targets.y.as_diagonal();
        let q = y * against_training(&problem.training.x)? * y;
        let (alpha, status, summary) = if self.objective == Objective::Margin {
            let alpha = classify::greatest_margin(q.as_ref(), problem.context)?;
            let status = Status::Converged;
            (alpha, status, Table::row([("status", status.into())]))
        } else {
            let (alpha, end) = classify::cross_entropy(
                q.as_ref(),
                &targets,
                self.rate.0,
                self.goal(&problem.targets()),
                problem.context,
            )?;
            (alpha, end.status, end.summary())
        };
        let weights = y * alpha;
        problem
            .write(status, |at| Ok(against_training(at)? * &weights))?
            .table("summary", &problem.label(summary, true))
    }

    /// A repeated point would make K singular, so it adds to its weight in the loss instead.
    /// With the repeats on the diagonal of R², this is descent with the kernel RKR on the targets Ry.
    fn descend(&self, problem: &Problem, against_training: KernelToTraining) -> Result<Outputs> {
        let Problem {
            training, repeats, ..
        } = problem;
        let roots = Col::from_iter(repeats.iter().map(|count| count.sqrt()));
        let r = roots.as_diagonal();
        let kernel = r * against_training(&training.x)? * r;
        let mut residual = ColRef::from_slice(&training.y).to_owned();
        if let Some(start) = &problem.start {
            residual -= problem.at_training(start);
        }
        let targets = r * residual;
        let count: f64 = repeats.iter().sum();
        let descent = KernelDescent::new(kernel.as_ref(), targets.as_ref(), self.rate.0, count)?;
        let (steps, status) = self.end_of(&descent);

        let values = &descent.eigenvalues;
        let slowest = self.loss.map(|goal| {
            let fall = libm::log(descent.loss(0) / goal.0);
            (fall / (2.0 * descent.pull * values[0])).max(0.0)
        });
        let loss = descent.loss(steps);
        let summary = End {
            status,
            steps,
            loss,
        }
        .summary()
        .with("smallest", [values[0]])
        .with("largest", [values[values.len() - 1]])
        .with("slowest_steps", [slowest]);
        let losses = descent.modes.iter().map(|mode| mode * mode / count);
        let spectrum = Table::new().with("eigenvalue", values).with("loss", losses);
        let weights = r * descent.weights(steps);
        problem
            .write(status, |at| Ok(against_training(at)? * &weights))?
            .table("summary", &problem.label(summary, false))?
            .table("spectrum", &spectrum)
    }

    /// The loss is a sum of exponentials, so it falls and then perhaps rises, and bisection finds where a run ends.
    fn end_of(&self, descent: &KernelDescent) -> (u64, Status) {
        let largest = descent.eigenvalues[descent.eigenvalues.len() - 1];
        let is_unstable = descent.pull * largest > 2.0;
        let rises = |steps: u64| {
            let (now, next) = (descent.loss(steps), descent.loss(steps + 1));
            next.total_cmp(&now).is_ge()
        };
        let lowest = first(self.steps.0, |steps| is_unstable && rises(steps));
        let has_converged = |steps| self.loss.is_some_and(|goal| descent.loss(steps) < goal.0);
        if has_converged(lowest) {
            return (first(lowest, has_converged), Status::Converged);
        }
        let steps = first(self.steps.0, |steps| descent.has_diverged(steps));
        match descent.has_diverged(steps) {
            true => (steps, Status::Diverged),
            false => (steps, Status::MaxSteps),
        }
    }
}

/// The first step at which `holds`, which must then stay true, or else `last`.
fn first(last: u64, holds: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, last);
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) {
            high = middle
        } else {
            low = middle + 1
        }
    }
    low
}

/// Of a single number that is drawn from `law`.
fn variance(law: Distribution) -> f64 {
    match law {
        Distribution::Uniform(Positive(end)) => end * end / 3.0,
        Distribution::Normal(Positive(size)) | Distribution::Sphere(Positive(size)) => size * size,
    }
}
