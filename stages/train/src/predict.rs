//! A network's values at many points.

use anyhow::Result;
use respline_data::Points;
use respline_stage::Context;

use crate::kernels::patterns::{add_lines, patterns};
use crate::kernels::{Job, Kernel, MOST_INPUTS, POINTS_IN_PREDICTION};
use crate::network::{Model, Network};
use crate::setup::{Backend, Precision, Setup};
use crate::simd::with_fma;

/// The kernels for many inputs bound their own memory, and are slow to start.
const MANY_POINTS: usize = 10_000;

/// f at the points `x`, one point after another, computed on the CPU.
pub fn predict(
    network: &Network,
    x: &Points,
    precision: Precision,
    context: &Context,
) -> Result<Vec<f64>> {
    if matches!(&network.stacks[..], [stack, twin] if stack == twin) {
        return Ok(vec![0.0; x.count() * network.outputs()]);
    }
    let whole = setup(x, &[], precision);
    let job = Job::new(network, &whole);
    let has_units = job.form.model != Model::Deep && job.has_biases && job.outputs == 1;
    if has_units
        && let Some(leak) = job.form.activation.leak()
        && let Some(x) = x.on_line()
    {
        return Ok(with_fma(
            whole.arch,
            #[inline(always)]
            || piecewise_linear(network, leak, x),
        ));
    }
    let kernel = Kernel::choose(Backend::Auto, &job)?;
    let in_pass = if job.inputs <= MOST_INPUTS {
        POINTS_IN_PREDICTION
    } else {
        MANY_POINTS
    };
    let mut f = Vec::new();
    for first in (0..x.count()).step_by(in_pass) {
        context.proceed()?;
        let part = x.select(first..x.count().min(first + in_pass));
        let no_targets = vec![0.0; part.count() * network.outputs()];
        let setup = setup(&part, &no_targets, precision);
        let mut stepper = kernel.start(network, setup)?;
        stepper.spread(context.threads().min(kernel.useful_threads(&job)));
        f.extend(stepper.outputs()?);
    }
    Ok(f)
}

fn setup<'a>(x: &'a Points, y: &'a [f64], precision: Precision) -> Setup<'a> {
    Setup {
        precision,
        ..Setup::new(x, y)
    }
}

/// Buckets the units by where their kinks fall, so the cost is units + points and not their product.
#[inline(always)]
fn piecewise_linear(network: &Network, leak: f64, x: &[f64]) -> Vec<f64> {
    let mut lines = vec![[0.0; 2]; 2 * x.len()];
    for (stack, sign) in network.stacks.iter().zip([1.0, -1.0]) {
        let [w, b, a] = [&stack[0].weights, &stack[0].bias, &stack[1].weights].map(Vec::as_slice);
        let patterns = patterns(w.len(), |unit| [w[unit], b[unit]], x);
        let mut own = vec![[0.0; 2]; lines.len()];
        for (unit, &pattern) in patterns.iter().enumerate() {
            let line = &mut own[pattern as usize];
            *line = [line[0] + a[unit] * w[unit], line[1] + a[unit] * b[unit]];
        }
        for (line, own) in lines.iter_mut().zip(own) {
            *line = [line[0] + sign * own[0], line[1] + sign * own[1]];
        }
    }
    let mut f = vec![0.0; x.len()];
    add_lines(&lines, x, leak, network.form.scale, &mut f);
    f
}
