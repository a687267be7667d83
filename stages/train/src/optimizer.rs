//! Update rules, as in PyTorch. Each is written once, for vectors, arrays and tensors alike.

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const EPSILON: f64 = 1e-8;
/// exp(−40) is below the rounding of f64.
const FORGETTING: f64 = 40.0;
/// Adam's βᵗ stops falling here, before it becomes a slow subnormal number.
const LEAST_POWER: f64 = 1e-100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Optimizer {
    #[default]
    Gd,
    Momentum,
    Adam,
}

/// An optimiser with its settings.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub optimizer: Optimizer,
    pub momentum: f64,
    pub betas: [f64; 2],
    /// This share of a parameter is added to its gradient.
    pub weight_decay: f64,
}

impl Rule {
    pub fn of(optimizer: Optimizer) -> Self {
        Self {
            optimizer,
            momentum: 0.9,
            betas: [0.9, 0.999],
            weight_decay: 0.0,
        }
    }

    /// How many numbers it remembers for each parameter.
    pub fn slots(self) -> usize {
        match self.optimizer {
            Optimizer::Gd => 0,
            Optimizer::Momentum => 1,
            Optimizer::Adam => 2,
        }
    }

    /// After so many steps, the mean gradient that it remembers has no digit of earlier ones left.
    pub fn steps_to_forget(self) -> u64 {
        let kept = match self.optimizer {
            Optimizer::Gd => 0.0,
            Optimizer::Momentum => self.momentum,
            Optimizer::Adam => self.betas[0],
        };
        (FORGETTING / (1.0 - kept)) as u64
    }

    /// Whether a step is a sum of gradients, with factors that do not depend on them.
    pub fn is_linear(self) -> bool {
        matches!(self.optimizer, Optimizer::Gd | Optimizer::Momentum)
    }

    /// Whether a step is just the gradient times the rate.
    pub fn is_plain(self) -> bool {
        self.optimizer == Optimizer::Gd && self.weight_decay == 0.0
    }
}

/// Some parameters, or one number for each of them.
pub trait Values: Clone {
    type Error;

    fn scaled(self, factor: f64) -> Result<Self, Self::Error>;
    /// `self·factor + other`.
    fn scaled_add(self, factor: f64, other: Self) -> Result<Self, Self::Error>;
    fn squared(self) -> Result<Self, Self::Error>;
    /// `self/(√square·factor + offset)`.
    fn over_root(self, square: Self, factor: f64, offset: f64) -> Result<Self, Self::Error>;
}

/// A rule at one step: what all parameters share.
#[derive(Clone, Copy)]
pub struct Update {
    pub rule: Rule,
    /// The learning rate. For Adam it includes the first moment's bias correction.
    rate: f64,
    /// The factor that corrects the bias of the root of Adam's second moment.
    correction: f64,
    pub age: Age,
}

/// β₁ᵗ and β₂ᵗ after t steps.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Age([f64; 2]);

impl Update {
    pub fn new(rule: Rule) -> Self {
        Self {
            rule,
            rate: 0.0,
            correction: 1.0,
            age: Age([1.0; 2]),
        }
    }

    /// If the rule [is plain](Rule::is_plain): the same update, in a form that lets the compiler drop
    /// the other rules from a loop.
    #[inline(always)]
    pub fn as_plain(self) -> Option<Self> {
        let rule = Rule::of(Optimizer::Gd);
        self.rule.is_plain().then_some(Self { rule, ..self })
    }

    /// Moves on to the next step.
    pub fn advance(&mut self, rate: f64) {
        self.rate = rate;
        if self.rule.optimizer == Optimizer::Adam {
            for (power, beta) in self.age.0.iter_mut().zip(self.rule.betas) {
                *power = (*power * beta).max(LEAST_POWER);
            }
            self.rate /= 1.0 - self.age.0[0];
            self.correction = 1.0 / (1.0 - self.age.0[1]).sqrt();
        }
    }

    /// The parameters after this step.
    ///
    /// `remember(slot, factor, new)` must set one of the [`slots`](Rule::slots) to
    /// factor·slot + new, and return that.
    #[inline(always)]
    pub fn apply<V: Values>(
        &self,
        value: V,
        mut gradient: V,
        mut remember: impl FnMut(usize, f64, V) -> Result<V, V::Error>,
    ) -> Result<V, V::Error> {
        let rule = &self.rule;
        if rule.weight_decay != 0.0 {
            gradient = value.clone().scaled_add(rule.weight_decay, gradient)?;
        }
        let direction = match rule.optimizer {
            Optimizer::Gd => gradient,
            Optimizer::Momentum => remember(0, rule.momentum, gradient)?,
            Optimizer::Adam => {
                let [beta1, beta2] = rule.betas;
                let first = remember(0, beta1, gradient.clone().scaled(1.0 - beta1)?)?;
                let second = remember(1, beta2, gradient.squared()?.scaled(1.0 - beta2)?)?;
                first.over_root(second, self.correction, EPSILON)?
            }
        };
        direction.scaled_add(-self.rate, value)
    }
}
