//! The `adjust` stage.

use anyhow::Result;
use respline_data::{Dataset, Init, Points, Prior, assumed_init, numbered};
use respline_stage::{Context, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::affine::Affine;
use crate::limit::Limit;

/// Subtracts a line or plane u·x + v, fitted on the training points alone, from `y` everywhere.
///
/// Tables: `points` and `grid` as from `dataset`, and `line` (`u`, or `u1`, `u2` and so on; `v`; and the `init` that
/// `kernel` assumed).
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Adjust {
    /// `least-squares` is the thesis's line. `kernel` is the one for which an infinitely wide ASI network ends
    /// exactly on the `variational` solution, and takes the same data and `init` as that stage.
    method: Method,
    /// The initialisation that `kernel` assumes, unless there is an input `zeta`. Give `train` the same one.
    init: Init,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Method {
    None,
    #[default]
    LeastSquares,
    Kernel,
}

impl Stage for Adjust {
    const KIND: &'static str = "adjust";
    const PORTS: &'static [Port] = &[Dataset::PORT, Prior::PORT];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Prior::check(self.init, ports)
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        let training = data.training()?;
        let (affine, init) = match self.method {
            Method::None => {
                let u = vec![0.0; training.inputs];
                // The data is as it was, and so is what it assumes.
                let init = inputs.read("data", |files| assumed_init(files, "line"))?;
                (Affine { u, v: 0.0 }, init)
            }
            Method::LeastSquares => (Affine::least_squares(&training)?, None),
            Method::Kernel => {
                let knots = data.to_interpolate()?;
                let prior = Prior::read(self.init, inputs, &data)?;
                let limit = Limit::solve(&prior, &data, &knots, context)?;
                (limit.affine(), Some(prior.label()))
            }
        };

        let adjusted = |name: &str, x: &Points, y: &[f64]| -> Result<Table> {
            let mut table = inputs.read("data", |files| files.table(Some(name)))?;
            // The new y is no class's code.
            table.remove("class");
            let x = x.all_numbers();
            let points = x.chunks(training.inputs).zip(y);
            let left = points.map(|(x, y)| y - affine.at(x));
            Ok(table.with("y", left.map(|y| y.is_finite().then_some(y))))
        };
        let mut outputs = Outputs::new().table("points", &adjusted("points", &data.x, &data.y)?)?;
        if let Some(grid) = &data.grid {
            outputs = outputs.table("grid", &adjusted("grid", &grid.x, &grid.y)?)?;
        }
        let mut line = Table::new();
        for (name, u) in numbered("u", training.inputs).iter().zip(&affine.u) {
            line = line.with(name, [u]);
        }
        outputs.table("line", &line.with("v", [affine.v]).with("init", [init]))
    }
}
