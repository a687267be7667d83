//! Where a function is sampled, and its true values.

use anyhow::{Context as _, Result, bail};

use super::functions::{Function, values_of};
use super::params::{DatasetStage, Sphere};
use super::spacing::{apart, clustered, densify};
use crate::file::Point;
use crate::random::{Random, Stream};
use crate::sphere::Polynomial;

/// With `apart`, each point is chosen among this many.
const CANDIDATES: usize = 10;
/// With `avoid`, up to this many times the points that are needed may be drawn.
const MOST_ROUNDS: usize = 100;

impl DatasetStage {
    /// With one input they are in order of x.
    pub(super) fn sample(&self, jitter: &mut Random) -> Result<Vec<Point>> {
        let count = self.points.get();
        let places = match self.inputs() {
            1 => self.on_line()?.into_iter().map(|x| vec![x]).collect(),
            _ if self.apart => apart(self.allowed(CANDIDATES * count, jitter)?, CANDIDATES),
            _ => self.allowed(count, &mut Random::of(self.seed, Stream::Points))?,
        };
        let truth = self.truth(&columns_of(&places))?;
        let mut points = Vec::new();
        for (mut values, y) in places.into_iter().zip(truth) {
            let y = y.with_context(|| {
                let place = self.describe(&values);
                format!("the formula is undefined or too large at {place}")
            })?;
            values.push(y);
            points.push(Point {
                row: points.len() + 1,
                values,
                label: self.classes.then_some(y).into(),
            });
        }
        Ok(points)
    }

    /// The true function, where it is known. `x` has a column for each input.
    pub(super) fn truth(&self, x: &[Vec<f64>]) -> Result<Vec<Option<f64>>> {
        if let Some(formula) = &self.formula {
            return values_of(formula, &self.variables(), x);
        }
        let rows = 0..x[0].len();
        let Some(sphere) = self.sphere else {
            let place = |row: usize| Vec::from_iter(x.iter().map(|column| column[row]));
            let at = |row| self.function.map(|function| function.at(&place(row)));
            return Ok(rows.map(at).collect());
        };
        let polynomial = Polynomial::of_degrees(self.degrees.iter().map(|degree| degree.get()));
        let direction = self.direction(sphere);
        let d = sphere.d.0 as f64;
        let at = |row: usize| {
            let along: f64 = x.iter().zip(&direction).map(|(x, v)| x[row] * v).sum();
            Some(polynomial.at(d, along * d.sqrt() / sphere.radius()))
        };
        Ok(rows.map(at).collect())
    }

    /// Of the polynomial.
    pub(super) fn direction(&self, sphere: Sphere) -> Vec<f64> {
        Random::of(self.seed, Stream::Direction).on_sphere(sphere.d.get(), 1.0)
    }

    /// What several inputs are each drawn from.
    pub(super) fn sampled_range(&self) -> [f64; 2] {
        self.range.unwrap_or([-1.0, 1.0])
    }

    /// A column for each input.
    pub(super) fn random_grid(&self) -> Vec<Vec<f64>> {
        let mut random = Random::of(self.seed, Stream::Grid);
        columns_of(&self.at_random(self.grid.get(), &mut random))
    }

    /// Uniform on the sphere, or over the range. More places leave the earlier ones as they were.
    fn at_random(&self, count: usize, random: &mut Random) -> Vec<Vec<f64>> {
        let [from, to] = self.sampled_range();
        let place = |_| match self.sphere {
            Some(sphere) => random.on_sphere(sphere.d.get(), sphere.radius()),
            None => Vec::from_iter((0..self.inputs()).map(|_| from + (to - from) * random.unit())),
        };
        (0..count).map(place).collect()
    }

    /// Random places that are not to be avoided.
    fn allowed(&self, count: usize, random: &mut Random) -> Result<Vec<Vec<f64>>> {
        let Some(avoid) = &self.avoid else {
            return Ok(self.at_random(count, random));
        };
        let mut allowed = Vec::new();
        for _ in 0..MOST_ROUNDS {
            let drawn = self.at_random(count, random);
            let conditions = values_of(avoid, &self.variables(), &columns_of(&drawn))?;
            let pairs = drawn.into_iter().zip(conditions);
            let kept = pairs.filter(|(_, holds)| *holds == Some(0.0));
            allowed.extend(kept.map(|(place, _)| place));
            if allowed.len() >= count {
                allowed.truncate(count);
                return Ok(allowed);
            }
        }
        bail!("`avoid` leaves less than a hundredth of the room for the points")
    }

    fn on_line(&self) -> Result<Vec<f64>> {
        if !self.at.is_empty() {
            return Ok(self.at.clone());
        }
        let own = self.function.and_then(Function::ten_points);
        let own = own.unwrap_or(self.sampled_range().to_vec());
        let Some(clusters) = self.clusters else {
            return Ok(densify(&own, self.points.get()));
        };
        clustered(
            [own[0], own[own.len() - 1]],
            self.points.get(),
            clusters.get(),
            self.spread,
            &mut Random::of(self.seed, Stream::Clusters),
        )
    }

    fn describe(&self, place: &[f64]) -> String {
        let pairs = self.variables().into_iter().zip(place);
        Vec::from_iter(pairs.map(|(name, value)| format!("{name} = {value}"))).join(", ")
    }
}

fn columns_of(places: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let column = |input: usize| Vec::from_iter(places.iter().map(|place| place[input]));
    (0..places[0].len()).map(column).collect()
}
