//! Update rules, as in PyTorch.

use pulp::Simd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::simd::{Lanes, Vector};

pub const MOMENTUM: f64 = 0.9;
pub const BETAS: [f64; 2] = [0.9, 0.999];
pub const EPSILON: f64 = 1e-8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Optimizer {
    #[default]
    Gd,
    Momentum,
    Adam,
}

impl Optimizer {
    /// How many numbers it remembers for each parameter.
    pub fn slots(self) -> usize {
        match self {
            Self::Gd => 0,
            Self::Momentum => 1,
            Self::Adam => 2,
        }
    }
}

/// An optimiser at one step: what all parameters share.
#[derive(Clone, Copy)]
pub struct Update {
    pub optimizer: Optimizer,
    /// The learning rate. For Adam it includes the first moment's bias correction.
    pub rate: f64,
    /// The factor that corrects the bias of the root of Adam's second moment.
    pub correction: f64,
    /// β₁ᵗ and β₂ᵗ.
    decayed: [f64; 2],
}

impl Update {
    pub fn new(optimizer: Optimizer) -> Self {
        Self {
            optimizer,
            rate: 0.0,
            correction: 1.0,
            decayed: [1.0; 2],
        }
    }

    /// Moves on to the next step.
    pub fn advance(&mut self, rate: f64) {
        self.rate = rate;
        if self.optimizer == Optimizer::Adam {
            for (decayed, beta) in self.decayed.iter_mut().zip(BETAS) {
                *decayed = (*decayed * beta).max(1e-100);
            }
            self.rate /= 1.0 - self.decayed[0];
            self.correction = 1.0 / (1.0 - self.decayed[1]).sqrt();
        }
    }

    /// The parameters after this step. `memory` has [`Optimizer::slots`] entries.
    #[inline(always)]
    pub fn apply<S: Simd, const N: usize>(
        &self,
        simd: S,
        value: Vector<S, N>,
        gradient: Vector<S, N>,
        memory: &mut [[Lanes; N]],
        part: usize,
    ) -> Vector<S, N> {
        let direction = match self.optimizer {
            Optimizer::Gd => gradient,
            Optimizer::Momentum => decay(simd, &mut memory[0], part, MOMENTUM, gradient),
            Optimizer::Adam => {
                let first = decay(
                    simd,
                    &mut memory[0],
                    part,
                    BETAS[0],
                    gradient * value.of(1.0 - BETAS[0]),
                );
                let second = decay(
                    simd,
                    &mut memory[1],
                    part,
                    BETAS[1],
                    gradient * gradient * value.of(1.0 - BETAS[1]),
                );
                first
                    / second
                        .sqrt()
                        .mul_add(value.of(self.correction), value.of(EPSILON))
            }
        };
        direction.mul_add(value.of(-self.rate), value)
    }
}

/// `slot = factor·slot + new`.
#[inline(always)]
fn decay<S: Simd, const N: usize>(
    simd: S,
    slot: &mut [Lanes; N],
    part: usize,
    factor: f64,
    new: Vector<S, N>,
) -> Vector<S, N> {
    let value = Vector::load_all(simd, slot, part)
        .mul_add(new.of(factor), new)
        .flush();
    value.store_all(slot, part);
    value
}
