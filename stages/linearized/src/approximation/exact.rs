//! The `approximation` stage.

use anyhow::Result;
use respline_stage::{Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage};
use respline_table::prelude::*;
use respline_table::{Rows, Table};
use respline_univariate::Activation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gram::Features;
use super::{Degrees, position, target};
use crate::algebra;
use crate::draw::{Draw, Stream};
use crate::params::{Dimension, Size, Sweep};

/// The least squared error that a linearised network can reach on a polynomial of one direction, on the sphere of
/// radius √d. It is computed from series up to degree 40, with no sampling of inputs. One factorisation serves all
/// numbers of neurons.
///
/// Table `errors`: `neurons`, `parameters`, `error`; `exponent`, the e with dᵉ parameters; `plateau`, the squared norm
/// of the target's degrees above e; and `singular`, which is true once the features are dependent to within rounding
/// error, so that `error` is an upper bound. Table `needed`: `goal`, and the `neurons` at which the error falls to it,
/// interpolated, or empty if it never does.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approximation {
    /// `rf` is Σ aᵢσ(wᵢ·x), and `nt` the neural tangent model Σ σ′(wᵢ·x)(bᵢ·x). Each wᵢ is a fixed random unit vector.
    #[serde(default)]
    model: Features,
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// The dimension.
    d: Dimension,
    /// The target has norm 1, in equal parts of these degrees.
    degrees: Degrees,
    /// A sweep of N.
    neurons: Sweep<Size>,
    /// The error is a mean over this many random directions of the target.
    #[serde(default = "Count::<1, 10_000>::of::<16>")]
    directions: Count<1, 10_000>,
    /// The error, below 1, that the table `needed` asks for.
    #[serde(default = "half")]
    goal: Positive,
    /// It decides the weights and the directions.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

fn half() -> Positive {
    Positive(0.5)
}

impl Stage for Approximation {
    const KIND: &'static str = "approximation";
    const PORTS: &'static [Port] = &[];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            self.goal.0 >= 1.0,
            "goal",
            "must be below 1, which is the error with no neurons",
        )
    }

    fn cost(&self) -> Cost {
        let (d, neurons, directions) = (
            self.d.0 as f64,
            self.neurons.largest(),
            self.directions.0 as f64,
        );
        let size = neurons * self.model.per_neuron(self.d.get()) as f64;
        algebra::cost(
            size * size * (size / 3.0 + 500.0),
            size * (size + directions) + d * (neurons + directions),
        )
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let (d, f) = (self.d.get(), target(&self.degrees));
        let w =
            Draw::new(self.seed, Stream::Weights).sphere(d, self.neurons.largest() as usize, 1.0);
        let v = Draw::new(self.seed, Stream::Target).sphere(d, self.directions.get(), 1.0);
        let steps = self
            .model
            .errors(self.activation, &f, w.as_ref(), v.as_ref())?;
        context.proceed()?;
        let mut errors = Rows::new();
        for neurons in self.neurons.sizes() {
            let (step, parameters) = (&steps[neurons - 1], neurons * self.model.per_neuron(d));
            let cells = [
                ("neurons", neurons.into()),
                ("parameters", parameters.into()),
                ("error", step.error.into()),
            ];
            let cells = cells
                .into_iter()
                .chain(position(&f, d as f64, parameters as f64));
            errors.push(cells.chain([("singular", step.singular.into())]));
        }
        let needed = steps
            .iter()
            .position(|step| step.error <= self.goal.0)
            .map(|i| {
                let before = i.checked_sub(1).map_or(1.0, |before| steps[before].error);
                i as f64 + (before - self.goal.0) / (before - steps[i].error)
            });
        let needed = Table::row([("goal", self.goal.0.into()), ("neurons", needed.into())]);
        Outputs::new()
            .table("errors", &errors.finish())?
            .table("needed", &needed)
    }
}
