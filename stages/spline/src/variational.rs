//! The `variational` stage.

use anyhow::Result;
use respline_stage::{Context, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::prelude::*;
use respline_univariate::{Data, Examples, Fit, Init, Prior, Variational};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The curve through the training points that minimises ∫ g″²/ζ, for the ζ of an initialisation. A wide ReLU network
/// ends there after the `kernel` adjustment. Beyond the points it continues as a line.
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
    const PORTS: &'static [Port] = &[
        Port::one("data"),
        Port::one("network").optional(),
        Prior::PORT,
    ];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Prior::check(self.init, ports)
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Data::read)?;
        let prior = Prior::read(self.init, inputs, &data.to_interpolate()?.0)?;
        if !self.other_init {
            inputs.read("data", |files| prior.ensure_same(files, "line"))?;
        }
        let mut start = [&data.grid, &data.points].map(|samples| vec![0.0; samples.x.len()]);
        if inputs.has("network") {
            let examples = inputs.read("data", Examples::read)?;
            start = inputs.read("network", |files| {
                examples.read_fit(files)?;
                if !self.other_init {
                    prior.ensure_same(files, "summary")?;
                }
                Ok([
                    files.table(Some("grid"))?.numbers("start")?,
                    files.table(Some("points"))?.numbers("start")?,
                ])
            })?;
        }
        let mut left = data.clone();
        for (y, start) in left.points.y.iter_mut().zip(&start[1]) {
            *y = y.map(|y| y - start);
        }
        let (x, y) = left.to_interpolate()?;
        let solution = Variational::solve(&prior, &x, &y)?;
        let mut fit = Fit::of(&data, |x| {
            x.iter()
                .map(|&x| Ok(context.proceed().map(|()| solution.at(x))?))
                .collect()
        })?;
        for (values, start) in [&mut fit.grid, &mut fit.points].into_iter().zip(start) {
            values
                .iter_mut()
                .zip(start)
                .for_each(|(value, start)| *value = value.map(|value| value + start));
        }
        let (grid, points) = fit.tables(&data);
        Outputs::new()
            .table("grid", &grid)?
            .table("points", &points)
    }
}
