//! A fitted function on a dataset.

use anyhow::Result;
use respline_data::{Dataset, Fit};
use respline_stage::Context;

/// `function` at each of the points, and on the grid.
pub fn evaluate(
    data: &Dataset,
    context: &Context,
    function: impl Fn(&[f64]) -> f64,
) -> Result<Fit> {
    Fit::of(data, |points| {
        let mut values = Vec::new();
        for x in points.all_numbers().chunks(points.inputs()) {
            context.proceed()?;
            values.push(function(x));
        }
        Ok(values)
    })
}
