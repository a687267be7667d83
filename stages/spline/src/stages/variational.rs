//! The `variational` stage.

use anyhow::Result;
use respline_data::{Dataset, Fit, Init, Prior, ensure_same_init};
use respline_stage::{Context, Inputs, Invalid, Outputs, Port, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evaluate::evaluate;
use crate::limit::Limit;

/// The curve through the training points that minimises ∫ g″²/ζ, for the ζ of an initialisation. A wide ReLU network
/// ends there after the `kernel` adjustment. Beyond the points it continues as a line.
///
/// With several inputs the solution is known only for `w: {sphere: r}` and a `uniform` `b` of at least r|x| over the points
/// and the grid. It is then the polyharmonic `spline`.
///
/// A network without ASI keeps its starting function. Give it as the input `network`, and the curve is that function
/// plus the solution for what it leaves of y.
///
/// Tables: `grid` and `points`, as for `spline`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Solution {
    /// As for `train`. For the default, the solution is the natural cubic spline.
    init: Init,
    /// Whether `init` is meant to differ from that of the data's `kernel` adjustment, or of the `network`.
    other_init: bool,
}

impl Stage for Solution {
    const KIND: &'static str = "variational";
    const PORTS: &'static [Port] = &[Dataset::PORT, Port::one("network").optional(), Prior::PORT];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Prior::check(self.init, ports)
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        let prior = Prior::read(self.init, inputs, &data)?;
        let ensure_same = |port: &str, table: &str| match self.other_init {
            true => Ok(()),
            false => inputs.read(port, |files| ensure_same_init(&prior.label(), files, table)),
        };
        data.ensure_one_output()?;
        ensure_same("data", "line")?;
        let start = match inputs.has("network") {
            true => {
                let start = inputs.read("network", |files| Fit::read(&data, files, "start"))?;
                ensure_same("network", "summary")?;
                start
            }
            false => evaluate(&data, context, |_| 0.0)?,
        };

        let mut left = data.clone();
        add(&mut left.y, -1.0, &start.at_points);
        let knots = left.to_interpolate()?;
        let limit = Limit::solve(&prior, &data, &knots, context)?;
        let mut fit = evaluate(&data, context, |x| limit.at(x))?;
        add(&mut fit.at_points, 1.0, &start.at_points);
        add(&mut fit.on_grid, 1.0, &start.on_grid);
        fit.write(&data, None, Outputs::new())
    }
}

fn add(values: &mut [f64], factor: f64, terms: &[f64]) {
    for (value, term) in values.iter_mut().zip(terms) {
        *value += factor * term;
    }
}
