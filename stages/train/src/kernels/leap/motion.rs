//! Where one leap ends.

use super::eigen::Spectrum;
use super::gains::{fitted, gain, gain_at_ends, gain_in_middle};
use super::momentum::{Sums, speed_up, sums};
use super::vectors::{difference, largest, mean_square, sum};
use super::weights::Weights;
use crate::setup::Setup;

/// Plain descent is unstable from hλ = 2. Just below, a small change of K has a large effect.
const STABLE: f64 = 1.98;
/// The most plain steps between two tries at leaping, in shortest leaps.
pub const MAX_PAUSE: u64 = 1024;
/// The next leap is this share of the length that would just meet the tolerance.
pub const SAFETY: f64 = 0.8;
/// The most that a leap may be shorter than the one before, as a factor.
pub const SHRINKING: f64 = 0.25;

/// Small targets get a tolerance that is as much smaller.
pub fn scaled_tolerance(setup: &Setup, start_outputs: &[f64]) -> f64 {
    setup.tolerance * largest(&difference(start_outputs, setup.y)).min(1.0)
}

/// Weights, and with momentum their velocity.
pub struct Motion<'a> {
    pub weights: Weights<'a>,
    pub velocity: Option<Weights<'a>>,
}

/// A motion, with the network's tangent there.
pub struct Position<'a> {
    pub motion: Motion<'a>,
    pub outputs: Vec<f64>,
    pub spectrum: Spectrum,
}

/// The network half way through a leap.
struct Middle<'a> {
    weights: Weights<'a>,
    spectrum: Spectrum,
    /// The residual that its tangent gives to the start.
    straight: Vec<f64>,
    /// The pull that makes up for what that tangent misses.
    correction: Vec<f64>,
}

/// The steps that a leap stands for.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub y: &'a [f64],
    pub rate: f64,
    pub momentum: Option<f64>,
}

impl<'a> Motion<'a> {
    pub fn position(self) -> Position<'a> {
        let tangent = self.weights.tangent(&self.weights);
        Position {
            motion: self,
            outputs: tangent.outputs,
            spectrum: Spectrum::of(tangent.kernel),
        }
    }

    /// θ + share·(θ − θ′), for the weights θ′ of `other`, and the same for the velocity.
    pub fn away_from(self, other: &Self, share: f64) -> Self {
        let away = |own: Weights<'a>, other: &Weights<'a>| {
            own.combined(other, |own, other| own + share * (own - other))
        };
        let velocities = self.velocity.zip(other.velocity.as_ref());
        Self {
            weights: away(self.weights, &other.weights),
            velocity: velocities.map(|(own, other)| away(own, other)),
        }
    }
}

impl Steps<'_> {
    fn h(self) -> f64 {
        2.0 * self.rate / self.y.len() as f64
    }

    /// The h of the plain descent that moves the mode with this eigenvalue as fast.
    fn like_h(self, value: f64) -> f64 {
        let h = self.h();
        self.momentum
            .map_or(h, |beta| h * speed_up(h * value, beta))
    }

    /// From this hλ on, a mode changes sign at each step.
    fn swinging_from(self) -> f64 {
        1.0 + self.momentum.unwrap_or(0.0)
    }

    pub fn is_stable(self, spectrum: &Spectrum) -> bool {
        let limit = STABLE * self.swinging_from();
        spectrum.values.iter().all(|value| self.h() * value < limit)
    }

    /// The loss in the modes that change sign at each step.
    pub fn swinging_loss(self, spectrum: &Spectrum, outputs: &[f64]) -> f64 {
        self.loss_in(spectrum, outputs, |value| {
            f64::from(self.h() * value > self.swinging_from())
        })
    }

    /// If the tangent stayed as it is.
    pub fn loss_after(self, spectrum: &Spectrum, outputs: &[f64], steps: u64) -> f64 {
        self.loss_in(spectrum, outputs, |value| {
            1.0 - fitted(self.like_h(value) * value, steps)
        })
    }

    fn loss_in(self, spectrum: &Spectrum, outputs: &[f64], share: impl Fn(f64) -> f64) -> f64 {
        mean_square(&spectrum.apply(share, &difference(outputs, self.y)))
    }

    /// S r: the pull of so many `steps`, if the tangent stayed as it is.
    pub fn whole_pull(self, spectrum: &Spectrum, residual: &[f64], steps: u64) -> Vec<f64> {
        self.pull(spectrum, |u| gain(u, steps), residual)
    }

    /// The pull that a `gain` of each mode gives for the `residual`.
    fn pull(self, spectrum: &Spectrum, gain: impl Fn(f64) -> f64, residual: &[f64]) -> Vec<f64> {
        let of_mode = |value: f64| self.like_h(value) * gain(self.like_h(value) * value);
        spectrum.apply(of_mode, residual)
    }

    /// A leap of second order. `None` if descent is unstable on the way.
    pub fn leap<'a>(self, from: &Position<'a>, steps: u64) -> Option<Motion<'a>> {
        if !self.is_stable(&from.spectrum) {
            return None;
        }
        let start = &from.motion.weights;
        let residual = difference(&from.outputs, self.y);
        // The steps start from the weights after 0 to k − 1 steps, whose middle is (k − 1)/2.
        let half_gain = |u| (gain(u, (steps - 1) / 2) + gain(u, steps / 2)) / 2.0;
        let half_pull = self.pull(&from.spectrum, half_gain, &residual);
        let half_way = start.moved(start, &half_pull);
        let tangent = half_way.tangent(start);
        let spectrum = Spectrum::of(tangent.kernel);
        if !self.is_stable(&spectrum) {
            return None;
        }
        let straight = difference(&difference(&tangent.outputs, &tangent.change), self.y);
        // The true residual differs from the tangent's by a parabola in time. That is `at_ends` at
        // the start and the end, and half of `kernel_change` in the middle: (K − J·J₀ᵀ)·`half_pull`,
        // with J₀ taken at the start. Without this correction, fast modes keep every leap short.
        let at_ends = difference(&residual, &straight);
        let kernel_change = sum(&spectrum.apply(|value| value, &half_pull), &tangent.change);
        let correction = sum(
            &self.pull(&spectrum, |u| gain_at_ends(u, steps), &at_ends),
            &self.pull(
                &spectrum,
                |u| gain_in_middle(u, steps) / 2.0,
                &kernel_change,
            ),
        );
        let middle = Middle {
            weights: half_way,
            spectrum,
            straight,
            correction,
        };
        Some(match self.momentum.zip(from.motion.velocity.as_ref()) {
            None => self.end(start, &middle, steps),
            Some((beta, velocity)) => self.end_with_momentum(start, velocity, beta, &middle, steps),
        })
    }

    fn end<'a>(self, start: &Weights<'a>, middle: &Middle<'a>, steps: u64) -> Motion<'a> {
        let pull = self.whole_pull(&middle.spectrum, &middle.straight, steps);
        Motion {
            weights: start.moved(&middle.weights, &sum(&pull, &middle.correction)),
            velocity: None,
        }
    }

    /// The weights would come to rest at θ − ηβv/(1 − β). That point takes plain steps at the rate
    /// η/(1 − β), so an error in the last velocity does not add up from leap to leap.
    fn end_with_momentum<'a>(
        self,
        start: &Weights<'a>,
        velocity: &Weights<'a>,
        beta: f64,
        middle: &Middle<'a>,
        steps: u64,
    ) -> Motion<'a> {
        let at = &middle.weights;
        let behind = at.clone().combined(velocity, |own, v| own - self.rate * v);
        let speed = at.tangent(&behind).change;
        // One of the sums of the residuals, times a factor.
        let summed = |which: fn(Sums) -> [f64; 2], factor: f64| {
            let factors = |value: f64| which(sums(self.h() * value, beta, steps));
            sum(
                &middle
                    .spectrum
                    .apply(|value| factor * factors(value)[0], &middle.straight),
                &middle
                    .spectrum
                    .apply(|value| factor * factors(value)[1], &speed),
            )
        };

        let left = libm::pow(beta, steps as f64);
        let faded = velocity.clone().combined(velocity, |v, _| left * v);
        let last = faded.moved(at, &summed(|sums| sums.recent, -self.h() / self.rate));
        let gained = last.clone().combined(velocity, |last, first| last - first);

        let pull = summed(|sums| sums.plain, self.h() / (1.0 - beta));
        let moved = start.moved(at, &sum(&pull, &middle.correction));
        let lag = self.rate * beta / (1.0 - beta);
        Motion {
            weights: moved.combined(&gained, |own, gained| own + lag * gained),
            velocity: Some(last),
        }
    }
}
