//! Leaps for (leaky) ReLU, at a cost that does not depend on the width.
//!
//! A leap is one step of the kernel `grouped`, with the pull S r in place of the gradient. Kinks cross
//! points on the way, so a leap of higher order would be no better, and none can be taken back.
//! Instead each forecasts where it ends, and how far it misses that sets the length of the next.
//! A point may draw a kink from both sides. A leap then holds the kink on it, as plain steps do on average.

use anyhow::Result;

use super::eigen::Spectrum;
use super::motion::{MAX_PAUSE, SAFETY, SHRINKING, Steps, scaled_tolerance};
use super::vectors::{difference, largest};
use crate::checkpoint::Tape;
use crate::kernels::grouped::Grouped;
use crate::kernels::pointwise::{Line, Pointwise, with_loss};
use crate::kernels::stepper::Started;
use crate::network::Network;
use crate::setup::Setup;
use crate::stop::Reach;

/// Leaps that share one spectrum, which costs as much as several of them.
const LEAPS_OF_SPECTRUM: u64 = 16;
/// A leap covers at most one part in so many of the steps before it.
const PARTS_OF_AGE: u64 = 32;
/// The most that a leap may be longer than the one before, as a factor.
const GROWTH: f64 = 1.25;
/// A leap takes as long as this many steps, besides its share of a spectrum.
const STEPS_IN_LEAP: u64 = 8;

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    let line = Line::new(network, &setup)?;
    Ok(with_loss(KinkedLeap::new(network, line, &setup), setup))
}

struct KinkedLeap<'a> {
    grouped: Grouped<'a, 3>,
    y: &'a [f64],
    tolerance: f64,
    /// A shorter leap takes longer than its steps would.
    shortest: u64,
    /// The next leap to try, and the plain steps to take if it fails.
    length: u64,
    pause: u64,
    /// The steps taken so far, and the number before which no leap is tried.
    age: u64,
    next_try: u64,
    /// With the leaps that it may still serve.
    spectrum: Option<(Spectrum, u64)>,
}

impl<'a> KinkedLeap<'a> {
    fn new(network: &Network, line: Line<'a>, setup: &Setup<'a>) -> Self {
        let grouped = Grouped::new(network, line);
        let points = setup.y.len() as u64;
        let shortest = STEPS_IN_LEAP + points * points / LEAPS_OF_SPECTRUM;
        Self {
            tolerance: scaled_tolerance(setup, grouped.outputs()),
            grouped,
            y: setup.y,
            shortest,
            length: shortest,
            pause: shortest,
            age: 0,
            next_try: PARTS_OF_AGE * shortest,
            spectrum: None,
        }
    }

    /// Takes plain steps for a while, and for longer each time until leaps succeed again.
    fn wait(&mut self) {
        self.next_try = self.age + self.pause;
        self.pause = (2 * self.pause).min(MAX_PAUSE * self.shortest);
        self.length = self.shortest;
        self.spectrum = None;
    }

    /// Sets the next length, after a leap of this `length` has missed its forecast by `miss`.
    fn adapt(&mut self, length: u64, miss: f64) {
        // The miss grows at most with the square of the length.
        let factor = SAFETY * (self.tolerance / miss.max(f64::MIN_POSITIVE)).sqrt();
        let next = (length as f64 * factor.clamp(SHRINKING, GROWTH)) as u64;
        if next < self.shortest {
            self.wait();
        } else if factor < 1.0 {
            self.length = next;
        } else {
            // A leap that was cut short says nothing against a longer one.
            self.length = self.length.max(next);
        }
        if self.length >= 2 * self.shortest {
            self.pause = self.shortest;
        }
    }
}

impl Pointwise for KinkedLeap<'_> {
    fn outputs(&self) -> &[f64] {
        self.grouped.outputs()
    }

    fn leap(&mut self, rate: f64, reach: Reach) -> Option<u64> {
        if self.age < self.next_try || reach.steps < self.shortest {
            return None;
        }
        let steps = Steps {
            y: self.y,
            rate,
            momentum: None,
        };
        let is_first = self.age == self.next_try;
        let (spectrum, uses) = match self.spectrum.take() {
            Some((spectrum, uses)) if uses > 0 => (spectrum, uses),
            _ => (
                Spectrum::of(self.grouped.tangent_kernel()),
                LEAPS_OF_SPECTRUM,
            ),
        };
        let outputs = self.grouped.outputs();
        let mut length = self.length.min(reach.steps).min(self.age / PARTS_OF_AGE);
        // The step at which the loss passes its target must be a plain one.
        while length >= self.shortest && steps.loss_after(&spectrum, outputs, length) < reach.loss {
            length /= 2;
        }
        let is_swinging = steps.swinging_loss(&spectrum, outputs) > self.tolerance.powi(2);
        if length < self.shortest || is_swinging || !steps.is_stable(&spectrum) {
            self.wait();
            return None;
        }
        let pull = steps.whole_pull(&spectrum, &difference(outputs, self.y), length);
        let forecast = difference(outputs, &spectrum.apply(|value| value, &pull));
        self.grouped.pull_by(&pull);
        self.age += length;
        let miss = largest(&difference(self.outputs(), &forecast));
        // After a miss, kinks have crossed points or come to be held on them, which changes the kernel.
        self.spectrum = (miss <= self.tolerance).then_some((spectrum, uses - 1));
        // Kinks come to be held only in a leap, so the first after plain steps cannot foresee it.
        if !is_first {
            self.adapt(length, miss);
        }
        Some(length)
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        self.age += 1;
        self.grouped.step(gradient, rate);
    }

    fn network(&self) -> Network {
        self.grouped.network()
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        self.grouped.keep(tape)?;
        tape.keep(&mut self.length)?;
        tape.keep(&mut self.pause)?;
        tape.keep(&mut self.age)?;
        tape.keep(&mut self.next_try)?;
        tape.keep(&mut self.spectrum)
    }
}
