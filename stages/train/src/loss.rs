//! Losses, as means over the points. With several outputs they are PyTorch's: cross-entropy is
//! the mean over the points, and the others are means over the outputs too.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    #[default]
    Mse,
    Mae,
    Huber,
    CrossEntropy,
}

/// A loss with its settings.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    pub loss: Loss,
    /// Where Huber's loss turns from quadratic to linear.
    pub delta: f64,
    /// How many a point has. For cross-entropy, one output is the logit of the class y = 1 against
    /// y = −1, and several are the logits of one-hot targets.
    pub outputs: usize,
}

impl Objective {
    pub fn squared_error(outputs: usize) -> Self {
        Self {
            loss: Loss::Mse,
            delta: 1.0,
            outputs,
        }
    }

    /// What the sum of the terms is multiplied by, for a mean over so many points.
    pub fn weight(self, points: usize) -> f64 {
        match self.loss {
            Loss::CrossEntropy => 1.0 / points as f64,
            _ => 1.0 / (points * self.outputs) as f64,
        }
    }

    /// The loss of outputs that are all zero, for the targets `y`.
    pub fn of_zero(self, y: &[f64]) -> f64 {
        let zeros = vec![0.0; y.len()];
        let weight = self.weight(y.len() / self.outputs);
        self.evaluate(weight, &zeros, y, &mut zeros.clone())
    }

    /// Returns the sum of the terms times `weight`, and writes its gradient in `f` to `gradient`.
    #[inline(always)]
    pub fn evaluate(self, weight: f64, f: &[f64], y: &[f64], gradient: &mut [f64]) -> f64 {
        let terms = Terms {
            weight,
            f,
            y,
            gradient,
        };
        match self.loss {
            Loss::Mse => terms.sum(|f, y| ((f - y) * (f - y), 2.0 * (f - y))),
            Loss::Mae => terms.sum(|f, y| {
                let slope = if f == y { 0.0 } else { (f - y).signum() };
                ((f - y).abs(), slope)
            }),
            Loss::Huber => terms.sum(|f, y| {
                let clipped = (f - y).clamp(-self.delta, self.delta);
                (clipped * (f - y - 0.5 * clipped), clipped)
            }),
            Loss::CrossEntropy if self.outputs == 1 => terms.sum(logistic),
            Loss::CrossEntropy => terms.sum_of_softmax(self.outputs),
        }
    }
}

struct Terms<'a> {
    weight: f64,
    f: &'a [f64],
    y: &'a [f64],
    gradient: &'a mut [f64],
}

impl Terms<'_> {
    /// `term` gives one output's loss and slope.
    fn sum(self, term: impl Fn(f64, f64) -> (f64, f64)) -> f64 {
        let mut sum = 0.0;
        for ((&f, &y), gradient) in self.f.iter().zip(self.y).zip(self.gradient) {
            let (loss, slope) = term(f, y);
            sum += loss;
            *gradient = slope * self.weight;
        }
        sum * self.weight
    }

    /// −Σ yᵢ log pᵢ, with p = softmax(f) and the slope p − y.
    fn sum_of_softmax(self, outputs: usize) -> f64 {
        let points = self.f.chunks(outputs).zip(self.y.chunks(outputs));
        let mut sum = 0.0;
        for ((f, y), gradient) in points.zip(self.gradient.chunks_mut(outputs)) {
            let largest = f.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            for (power, f) in gradient.iter_mut().zip(f) {
                *power = libm::exp(f - largest);
            }
            let total: f64 = gradient.iter().sum();
            let log_total = libm::log(total);
            for ((power, f), y) in gradient.iter_mut().zip(f).zip(y) {
                sum += y * (largest - f + log_total);
                *power = (*power / total - y) * self.weight;
            }
        }
        sum * self.weight
    }
}

/// log(1 + exp(−yf)) and its slope, in a form that does not overflow.
fn logistic(f: f64, y: f64) -> (f64, f64) {
    let margin = y * f;
    let small = libm::exp(-margin.abs());
    let wrong = if margin > 0.0 { small } else { 1.0 } / (1.0 + small);
    ((-margin).max(0.0) + libm::log1p(small), -y * wrong)
}
