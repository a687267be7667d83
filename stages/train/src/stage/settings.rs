//! The stage's parameters in the trainer's terms.

use respline_data::{Dataset, Points};
use respline_stage::Context;

use super::params::{OnDivergence, Train};
use crate::architecture::{Architecture, Norm, OuterScale};
use crate::batches::Batching;
use crate::descent::Descent;
use crate::kernels::Job;
use crate::loss::{Loss, Objective};
use crate::network::{Form, Model};
use crate::optimizer::{Optimizer, Rule};
use crate::schedule::{Pace, Schedule};
use crate::setup::Setup;

const MAX_HALVINGS: u64 = 20;
const PLANNED_POINTS: usize = 10;
/// The loss of outputs that miss by about 1, which is the size that `init` and the rates suit.
const UNIT_LOSS: f64 = 1.0;

impl Train {
    pub(super) fn architecture(&self, inputs: usize, outputs: usize) -> Architecture {
        let hidden = match self.model {
            Model::Deep => self.layers.sizes(self.width.get()),
            Model::Asi | Model::Shallow => vec![self.width.get()],
        };
        let mut form = Form {
            residual: self.residual,
            tied: self.tied,
            ..Form::new(self.model, self.activation)
        };
        if self.outer_scale == OuterScale::Ntk {
            form.scale /= (self.width.0 as f64).sqrt();
        }
        Architecture {
            form,
            inputs,
            hidden,
            outputs,
            inner_scale: self.inner_scale,
            outer_scale: self.outer_scale,
            has_biases: self.bias,
            outer_init: self.outer_init,
            norm: self.norm,
        }
    }

    pub(super) fn rule(&self) -> Rule {
        let usual = Rule::of(self.optimizer);
        Rule {
            momentum: self.momentum.map_or(usual.momentum, |own| own.0),
            betas: self.betas.map_or(usual.betas, |own| own.map(|beta| beta.0)),
            weight_decay: self.weight_decay.0,
            ..usual
        }
    }

    fn pace(&self) -> Pace {
        Pace {
            rate: self.lr.at(self.width.get()),
            schedule: self.schedule,
            every: self.schedule_every.map_or(1, |every| every.0),
            plateau: self.plateau,
        }
    }

    /// Whether every parameter takes steps of full-batch gradient descent on the squared error, at a constant rate.
    pub(super) fn is_plain(&self) -> bool {
        let is_constant = self.schedule == Schedule::Constant;
        let is_whole = self.batch_size.is_none() && !self.tied;
        self.rule().is_plain() && self.loss == Loss::Mse && is_constant && is_whole
    }

    /// Planning does not know the data, and takes it to be ten points on a line.
    pub(super) fn planned_job(&self) -> Job {
        let architecture = self.architecture(1, 1);
        Job {
            form: architecture.form,
            hidden_layers: architecture.hidden.len(),
            units: self.width.get() * architecture.form.stacks(),
            parameters: architecture.parameters(),
            has_biases: self.bias,
            has_norm: self.norm != Norm::None,
            inputs: 1,
            outputs: 1,
            points: PLANNED_POINTS,
            is_on_line: true,
            loss: self.loss,
            rule: self.rule(),
            precision: self.precision,
            batch_size: self.batch_size.map(|size| size.get()),
            has_steady_rate: self.pace().is_steady(),
        }
    }

    /// The steps of plain descent shrink with the residual, so only instability raises its loss.
    /// Other steps may move the outputs by far more than a small residual.
    fn harmless_loss(&self, setup: &Setup) -> f64 {
        let ignores_residual = self.optimizer == Optimizer::Adam
            || self.loss == Loss::Mae
            || self.weight_decay.0 > 0.0;
        match ignores_residual {
            true => setup.objective.of_zero(setup.y).max(UNIT_LOSS),
            false => 0.0,
        }
    }

    /// On the training points `x` and `y` of the `data`.
    pub(super) fn descent<'a>(
        &self,
        data: &'a Dataset,
        x: &'a Points,
        y: &'a [f64],
        context: &Context,
    ) -> Descent<'a> {
        let usual = Setup::new(x, y);
        let setup = Setup {
            objective: Objective {
                loss: self.loss,
                delta: self.delta.0,
                outputs: data.outputs(),
            },
            rule: self.rule(),
            precision: self.precision,
            backend: self.backend,
            tolerance: self.tolerance.map_or(usual.tolerance, |own| own.0),
            grid: data.grid.as_ref().map_or(x, |grid| &grid.x),
            gpu: context.gpu(),
            ..usual
        };
        let seed = self.seed.0;
        let size = self.batch_size.map(|size| size.get());
        let size = size.filter(|size| *size < x.count());
        let traced = self.trace.map(|trace| trace.steps(self.stop.max_steps.0));
        Descent {
            setup,
            batching: size.map(|size| Batching { size, seed }),
            pace: self.pace(),
            stop: self.stop,
            harmless_loss: self.harmless_loss(&setup),
            max_halvings: match self.on_divergence {
                OnDivergence::Record => 0,
                OnDivergence::Halve => MAX_HALVINGS,
            },
            traced: traced.unwrap_or_default(),
            measure: None,
        }
    }
}
