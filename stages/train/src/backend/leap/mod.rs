//! Many steps of gradient descent on the squared error at once.
//!
//! While the Jacobian J stays as it is, k steps at the rate η on M points move the weights by
//!
//! ```text
//! Δθ = −Jᵀ S r,    S = (I − (I − hK)ᵏ) K⁻¹,    K = JJᵀ,    h = 2η/M,    r = f − y.
//! ```
//!
//! J does change, slowly in a wide network. So it is taken half way through a leap, and a leap is
//! kept only if two of half its length end near it. Where no leap is, plain steps are taken.
//!
//! A *mode* is an eigenvector of K. With the eigenvalue λ, each step multiplies its part of r by
//! 1 − hλ. A *pull* is a vector v, such as S r, that moves the weights by −Jᵀv.

mod eigen;
mod gains;
mod units;

use anyhow::Result;

use self::eigen::Spectrum;
use self::gains::{fitted, gain, gain_at_ends, gain_in_middle};
use self::units::Units;
use super::{Backend, Dense, Reach, Setup};
use crate::network::{Network, Shallow};

pub const MAX_POINTS: usize = 200;
/// Descent is unstable from hλ = 2. Just below, a small change of K has a large effect.
const STABLE: f64 = 1.98;
/// Of the grid's points, at which two leaps are compared.
const PROBES: usize = 24;
/// The most plain steps between two tries at leaping, in shortest leaps.
const MAX_PAUSE: u64 = 1024;

pub struct Leap<'a> {
    setup: Setup<'a>,
    y: &'a [f64],
    probes: Vec<f64>,
    tolerance: f64,
    /// A shorter leap takes longer than its steps would.
    shortest: u64,
    /// The next leap to try, and the plain steps to take if none succeeds.
    length: u64,
    pause: u64,
    /// The steps taken so far, plain or in leaps. No leap is longer.
    age: u64,
    state: State<'a>,
}

enum State<'a> {
    Leaping(Position<'a>),
    /// With the number of steps that are left before the next try.
    Stepping(Dense<'a>, u64),
}

/// Some weights, with the network's tangent there.
struct Position<'a> {
    units: Units<'a>,
    outputs: Vec<f64>,
    spectrum: Spectrum,
}

impl<'a> Leap<'a> {
    /// The `tolerance` is for the predictions at the training points and on `grid`.
    pub fn new(
        network: &Shallow,
        setup: Setup<'a>,
        y: &'a [f64],
        grid: &[f64],
        tolerance: f64,
    ) -> Self {
        let position = Position::at(Units::new(network, setup));
        let points = y.len() as u64;
        let shortest = 32 + 2 * points + 200 * points * points / network.units.len() as u64;
        let spread = (0..PROBES).map(|i| grid[i * (grid.len() - 1) / (PROBES - 1)]);
        // Small targets get a tolerance that is as much smaller.
        let size = largest(&difference(&position.outputs, y)).min(1.0);
        Self {
            setup,
            y,
            probes: setup.x.iter().copied().chain(spread).collect(),
            tolerance: tolerance * size,
            shortest,
            length: shortest,
            pause: shortest,
            age: 0,
            state: State::Leaping(position),
        }
    }

    /// Takes the longest leap that meets the tolerance, if that is worth it. Returns its length.
    fn try_to_leap(&mut self, h: f64, reach: Reach) -> Option<u64> {
        let State::Leaping(from) = &self.state else {
            return None;
        };
        let residual = difference(&from.outputs, self.y);
        // A mode that dies early in a leap gives the whole and its halves the same error, unseen.
        // In a leap no longer than the run so far, such a mode is dead from the start.
        let mut length = self.length.min(reach.steps).min(self.age);
        // A mode with hλ > 1 changes sign at each step. A leap misses the drift that this causes,
        // which goes with the square of its residual.
        let swinging = from
            .spectrum
            .apply(|value| f64::from(h * value > 1.0), &residual);
        if mean_square(&swinging) > self.tolerance {
            return None;
        }
        // The step at which the loss passes its target must be a plain one.
        let loss_after = |steps: u64| {
            mean_square(
                &from
                    .spectrum
                    .apply(|value| 1.0 - fitted(h * value, steps), &residual),
            )
        };
        while length > 0 && loss_after(length) < reach.loss {
            length /= 2;
        }
        while length >= self.shortest {
            let attempt = self.attempt(from, length, h);
            let attempt = attempt
                .filter(|(to, _)| mean_square(&difference(&to.outputs, self.y)) >= reach.loss);
            let error = attempt.as_ref().map_or(f64::INFINITY, |(_, error)| *error);
            // The error grows at most with the cube of the length.
            let factor = 0.8 * libm::cbrt(self.tolerance / error.max(f64::MIN_POSITIVE));
            let next = (length as f64 * factor.clamp(0.25, 4.0)) as u64;
            if let Some((to, _)) = attempt.filter(|_| error <= self.tolerance) {
                // A leap that was cut short says nothing against a longer one.
                let was_cut_short = length < self.length && factor > 1.0;
                self.length = next.max(if was_cut_short {
                    self.length
                } else {
                    self.shortest
                });
                self.state = State::Leaping(to);
                return Some(length);
            }
            length = next;
            self.length = next.max(self.shortest);
        }
        None
    }

    /// Where two leaps of half the length end, and how far that is from the end of one.
    fn attempt(&self, from: &Position<'a>, length: u64, h: f64) -> Option<(Position<'a>, f64)> {
        let whole = self.end_of_leap(from, length, h)?;
        let first = 2 * (length / 4);
        let middle = Position::at(self.end_of_leap(from, first, h)?);
        let halves = self.end_of_leap(&middle, length - first, h)?;
        let gaps = difference(
            &whole.outputs_at(&self.probes),
            &halves.outputs_at(&self.probes),
        );
        // The halves have a quarter of the whole's error, which is a third of the gap between them.
        let end = Position::at(halves.away_from(&whole, 1.0 / 3.0));
        let is_sound = is_stable(&end.spectrum, h) && gaps.iter().all(|gap| gap.is_finite());
        is_sound.then(|| (end, largest(&gaps)))
    }

    /// A leap of second order. `None` if descent is unstable on the way.
    fn end_of_leap(&self, from: &Position<'a>, steps: u64, h: f64) -> Option<Units<'a>> {
        if !is_stable(&from.spectrum, h) {
            return None;
        }
        let start = &from.units;
        let residual = difference(&from.outputs, self.y);
        // The steps start from the weights after 0 to k − 1 steps, whose middle is (k − 1)/2.
        let half_gain = |u| (gain(u, (steps - 1) / 2) + gain(u, steps / 2)) / 2.0;
        let half_pull = from
            .spectrum
            .apply(|value| h * half_gain(h * value), &residual);
        let half_way = start.moved(start, &half_pull);
        let tangent = half_way.tangent(start);
        let spectrum = Spectrum::of(tangent.kernel);
        if !is_stable(&spectrum, h) {
            return None;
        }
        // The residual that this tangent gives to the start.
        let straight = difference(&difference(&tangent.outputs, &tangent.change), self.y);
        // The true residual differs from the tangent's by a parabola in time. That is `at_ends` at
        // the start and the end, and half of `kernel_change` in the middle: (K − J·J₀ᵀ)·`half_pull`,
        // with J₀ taken at the start. Without this correction, fast modes keep every leap short.
        let at_ends = difference(&residual, &straight);
        let kernel_change = sum(&spectrum.apply(|value| value, &half_pull), &tangent.change);
        let pull_of = |gain: fn(f64, u64) -> f64, residual: &[f64]| {
            spectrum.apply(|value| h * gain(h * value, steps), residual)
        };
        let correction = sum(
            &pull_of(gain_at_ends, &at_ends),
            &pull_of(|u, steps| gain_in_middle(u, steps) / 2.0, &kernel_change),
        );
        let pull = sum(&pull_of(gain, &straight), &correction);
        Some(start.moved(&half_way, &pull))
    }

    fn shallow(&self) -> Shallow {
        match &self.state {
            State::Leaping(position) => position.units.network(),
            State::Stepping(dense, _) => dense.shallow(),
        }
    }
}

impl Backend for Leap<'_> {
    fn outputs(&self) -> &[f64] {
        match &self.state {
            State::Leaping(position) => &position.outputs,
            State::Stepping(dense, _) => dense.outputs(),
        }
    }

    fn leap(&mut self, rate: f64, reach: Reach) -> Option<u64> {
        if matches!(self.state, State::Stepping(_, 0)) && reach.steps >= self.shortest {
            self.state = State::Leaping(Position::at(Units::new(&self.shallow(), self.setup)));
        }
        let length = self.try_to_leap(2.0 * rate / self.y.len() as f64, reach)?;
        self.pause = self.shortest;
        self.age += length;
        Some(length)
    }

    fn step(&mut self, gradient: &[f64], rate: f64) -> Result<()> {
        if let State::Leaping(_) = self.state {
            self.state = State::Stepping(Dense::new(&self.shallow(), self.setup), self.pause);
            self.pause = (2 * self.pause).min(MAX_PAUSE * self.shortest);
        }
        self.age += 1;
        if let State::Stepping(dense, left) = &mut self.state {
            *left = left.saturating_sub(1);
            dense.step(gradient, rate)?;
        }
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        Ok(Network::Shallow(self.shallow()))
    }
}

impl<'a> Position<'a> {
    fn at(units: Units<'a>) -> Self {
        let tangent = units.tangent(&units);
        Self {
            units,
            outputs: tangent.outputs,
            spectrum: Spectrum::of(tangent.kernel),
        }
    }
}

fn is_stable(spectrum: &Spectrum, h: f64) -> bool {
    spectrum.values.iter().all(|value| h * value < STABLE)
}

fn sum(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

fn largest(values: &[f64]) -> f64 {
    values
        .iter()
        .fold(0.0, |largest, value| value.abs().max(largest))
}

fn mean_square(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64
}
