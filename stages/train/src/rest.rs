//! Noticing that a network can no longer move. Its remaining steps are then counted and not taken,
//! so it ends with the status, steps and trace that taking them would give.

use anyhow::Result;
use borsh::{BorshDeserialize, BorshSerialize};
use respline_stage::Context;

use crate::descent::Descent;
use crate::life::is_dead;
use crate::network::{Model, Network};
use crate::optimizer::Rule;
use crate::schedule::Schedule;

/// The steps without a change in the loss after which the weights are first compared.
const FIRST_WAIT: u64 = 256;

/// Says when to compare the weights before and after a step, which is too costly to do always.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Stillness {
    loss: f64,
    since: u64,
    wait: u64,
}

impl Stillness {
    pub fn new(loss: f64, rule: Rule) -> Self {
        Self {
            loss,
            since: 0,
            // Until then a velocity may be growing, or be hidden by a rate of zero.
            wait: FIRST_WAIT.max(rule.steps_to_forget()),
        }
    }

    #[inline]
    pub fn is_suspected(&mut self, steps: u64, loss: f64) -> bool {
        if loss != self.loss {
            self.loss = loss;
            self.since = steps;
        }
        let is_suspected = steps - self.since >= self.wait;
        if is_suspected {
            self.wait *= 2;
        }
        is_suspected
    }
}

/// Whether a `network` that one step has left as it was is left so by every later step.
pub fn stays(network: &Network, descent: &Descent, context: &Context) -> Result<bool> {
    // Otherwise the next step has another gradient, or may be longer.
    let steps_only_shrink = descent.batching.is_none()
        && descent.pace.schedule != Schedule::Cosine
        && descent.setup.rule.is_linear();
    // A deep network's last bias has a gradient whatever the layers below it do.
    let death_is_final =
        network.form.model != Model::Deep && descent.setup.rule.weight_decay == 0.0;
    Ok(steps_only_shrink || (death_is_final && is_dead(network, descent.setup.x, context)?))
}
