//! Leaps for smooth activations.
//!
//! J is taken half way through a leap, and a leap is kept only if two of half its length end near it.

use anyhow::Result;

use super::motion::{MAX_PAUSE, Motion, Position, SAFETY, SHRINKING, Steps, scaled_tolerance};
use super::vectors::{difference, largest, mean_square};
use super::weights::Weights;
use crate::checkpoint::Tape;
use crate::kernels::pointwise::{Line, Pointwise, with_loss};
use crate::kernels::stepper::Started;
use crate::kernels::units::UnitsOnLine;
use crate::network::Network;
use crate::optimizer::Optimizer;
use crate::setup::Setup;
use crate::stop::{MOST_STEPS, Reach};

/// Of the grid's points, at which two leaps are compared.
const PROBES: usize = 24;
/// Under momentum a swing dies away in about this many times 1/(1 − β) steps.
const SETTLING: f64 = 30.0;
/// The most that a leap may be longer than the one before, as a factor.
const GROWTH: f64 = 4.0;
/// A leap takes as long as this many steps, and so many more for each point.
const STEPS_IN_LEAP: u64 = 32;
const STEPS_FOR_POINT: u64 = 2;
/// Its spectra take as long as a step of this many units does, for each pair of points.
const UNITS_FOR_PAIR: u64 = 200;

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    let line = Line::new(network, &setup)?;
    Ok(with_loss(SmoothLeap::new(network, line, setup), setup))
}

/// A shorter leap would take longer than its steps, or would end in the middle of a swing.
fn shortest_leap(units: u64, line: &Line) -> u64 {
    let points = line.x.len() as u64;
    let for_spectra = UNITS_FOR_PAIR * points * points / units;
    let worthwhile = STEPS_IN_LEAP + STEPS_FOR_POINT * points + for_spectra;
    let settled = momentum(line).map_or(0.0, |beta| SETTLING / (1.0 - beta));
    worthwhile.max(settled.min(MOST_STEPS as f64) as u64)
}

struct SmoothLeap<'a> {
    line: Line<'a>,
    setup: Setup<'a>,
    probes: Vec<f64>,
    tolerance: f64,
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
    Stepping(UnitsOnLine, u64),
}

impl<'a> State<'a> {
    /// It is stepping if there are `steps_left`.
    fn new(
        network: &Network,
        velocity: Option<Network>,
        steps_left: Option<u64>,
        line: Line<'a>,
        setup: &Setup,
    ) -> Self {
        if let Some(left) = steps_left {
            let mut units = UnitsOnLine::new(network, setup);
            if let Some(velocity) = &velocity {
                units.set_velocity(velocity);
            }
            return Self::Stepping(units, left);
        }
        let motion = Motion {
            weights: Weights::new(network, line),
            velocity: velocity.map(|velocity| Weights::new(&velocity, line)),
        };
        Self::Leaping(motion.position())
    }

    fn velocity(&self) -> Option<Network> {
        match self {
            Self::Leaping(position) => position.motion.velocity.as_ref().map(Weights::network),
            Self::Stepping(units, _) => units.velocity(),
        }
    }

    fn outputs(&self) -> &[f64] {
        match self {
            Self::Leaping(position) => &position.outputs,
            Self::Stepping(units, _) => units.outputs(),
        }
    }
}

fn momentum(line: &Line) -> Option<f64> {
    (line.rule.optimizer == Optimizer::Momentum).then_some(line.rule.momentum)
}

impl<'a> SmoothLeap<'a> {
    fn new(network: &Network, line: Line<'a>, setup: Setup<'a>) -> Self {
        let grid = setup.grid.on_line().unwrap_or(line.x);
        let at_rest = momentum(&line).map(|_| network.with_parameters(std::iter::repeat(0.0)));
        let state = State::new(network, at_rest, None, line, &setup);
        let shortest = shortest_leap(network.unit_count() as u64, &line);
        let spread = (0..PROBES).map(|i| grid[i * (grid.len() - 1) / (PROBES - 1)]);
        Self {
            line,
            setup,
            probes: line.x.iter().copied().chain(spread).collect(),
            tolerance: scaled_tolerance(&setup, state.outputs()),
            shortest,
            length: shortest,
            pause: shortest,
            age: 0,
            state,
        }
    }

    /// Goes on from the same weights, by plain steps if there are `steps_left`.
    fn switch(&mut self, steps_left: Option<u64>) {
        let velocity = self.state.velocity();
        self.state = State::new(
            &self.network(),
            velocity,
            steps_left,
            self.line,
            &self.setup,
        );
    }

    /// Takes the longest leap that meets the tolerance, if that is worth it. Returns its length.
    fn try_to_leap(&mut self, steps: Steps, reach: Reach) -> Option<u64> {
        let State::Leaping(from) = &self.state else {
            return None;
        };
        // A mode that dies early in a leap gives the whole and its halves the same error, unseen.
        // In a leap no longer than the run so far, such a mode is dead from the start.
        let mut length = self.length.min(reach.steps).min(self.age);
        // A leap misses the drift that a swinging mode causes, which goes with its loss.
        if steps.swinging_loss(&from.spectrum, &from.outputs) > self.tolerance {
            return None;
        }
        // The step at which the loss passes its target must be a plain one.
        while length > 0 && steps.loss_after(&from.spectrum, &from.outputs, length) < reach.loss {
            length /= 2;
        }
        while length >= self.shortest {
            let attempt = self.attempt(from, length, steps);
            let attempt = attempt.filter(|(to, _)| {
                mean_square(&difference(&to.outputs, self.setup.y)) >= reach.loss
            });
            let error = attempt.as_ref().map_or(f64::INFINITY, |(_, error)| *error);
            // The error grows at most with the cube of the length.
            let factor = SAFETY * libm::cbrt(self.tolerance / error.max(f64::MIN_POSITIVE));
            let next = (length as f64 * factor.clamp(SHRINKING, GROWTH)) as u64;
            if let Some((to, _)) = attempt.filter(|_| error <= self.tolerance) {
                // A leap that was cut short says nothing against a longer one.
                let was_cut_short = length < self.length && factor > 1.0;
                let least = if was_cut_short {
                    self.length
                } else {
                    self.shortest
                };
                self.length = next.max(least);
                self.state = State::Leaping(to);
                return Some(length);
            }
            length = next;
            self.length = next.max(self.shortest);
        }
        None
    }

    /// Where two leaps of half the length end, and how far that is from the end of one.
    fn attempt(
        &self,
        from: &Position<'a>,
        length: u64,
        steps: Steps,
    ) -> Option<(Position<'a>, f64)> {
        let whole = steps.leap(from, length)?;
        let first = 2 * (length / 4);
        let middle = steps.leap(from, first)?.position();
        let halves = steps.leap(&middle, length - first)?;
        let gaps = halves.weights.change_at(&whole.weights, &self.probes);
        // The halves have a quarter of the whole's error, which is a third of the gap between them.
        let end = halves.away_from(&whole, 1.0 / 3.0).position();
        let is_sound = steps.is_stable(&end.spectrum) && gaps.iter().all(|gap| gap.is_finite());
        is_sound.then(|| (end, largest(&gaps)))
    }
}

impl<'a> Pointwise for SmoothLeap<'a> {
    fn outputs(&self) -> &[f64] {
        self.state.outputs()
    }

    fn leap(&mut self, rate: f64, reach: Reach) -> Option<u64> {
        if matches!(self.state, State::Stepping(_, 0)) && reach.steps >= self.shortest {
            self.switch(None);
        }
        let steps = Steps {
            y: self.setup.y,
            rate,
            momentum: momentum(&self.line),
        };
        let length = self.try_to_leap(steps, reach)?;
        self.pause = self.shortest;
        self.age += length;
        Some(length)
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        if let State::Leaping(_) = self.state {
            self.switch(Some(self.pause));
            self.pause = (2 * self.pause).min(MAX_PAUSE * self.shortest);
        }
        self.age += 1;
        if let State::Stepping(units, left) = &mut self.state {
            *left = left.saturating_sub(1);
            units.step(gradient, rate);
        }
    }

    fn network(&self) -> Network {
        match &self.state {
            State::Leaping(position) => position.motion.weights.network(),
            State::Stepping(units, _) => units.network(),
        }
    }

    fn spread(&mut self, threads: usize) {
        match &mut self.state {
            State::Leaping(position) => position.motion.weights.threads = threads,
            State::Stepping(units, _) => units.spread(threads),
        }
    }

    /// Either state follows from the weights and their velocity.
    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        let mut kept = |network: Network| -> Result<Network> {
            let mut parameters = Vec::from_iter(network.parameters());
            tape.keep(&mut parameters)?;
            Ok(network.with_parameters(parameters.into_iter()))
        };
        let network = kept(self.network())?;
        let velocity = self.state.velocity().map(kept).transpose()?;
        let mut steps_left = match self.state {
            State::Leaping(_) => None,
            State::Stepping(_, left) => Some(left),
        };
        tape.keep(&mut steps_left)?;
        self.state = State::new(&network, velocity, steps_left, self.line, &self.setup);
        tape.keep(&mut self.length)?;
        tape.keep(&mut self.pause)?;
        tape.keep(&mut self.age)
    }
}
