//! A network's values at many points.

use anyhow::Result;
use pulp::Arch;
use respline_stage::Context;
use respline_univariate::Activation;

use crate::backend::{self, Kernel, Setup};
use crate::network::{Network, Shallow, add_lines, pattern};
use crate::optimizer::Optimizer;
use crate::simd::with_fma;

/// Points per pass of a dense kernel. This bounds its memory.
const CHUNK: usize = 100;

/// f at the increasing points `x`.
pub fn predict(
    network: &Network,
    activation: Activation,
    x: &[f64],
    context: &Context,
) -> Result<Vec<f64>> {
    let arch = Arch::new();
    if let (Network::Shallow(shallow), Some(leak)) = (network, activation.leak()) {
        return Ok(with_fma(
            arch,
            #[inline(always)]
            || piecewise_linear(shallow, leak, x),
        ));
    }
    let mut f = Vec::with_capacity(x.len());
    for x in x.chunks(CHUNK) {
        context.proceed()?;
        let setup = Setup {
            x,
            activation,
            optimizer: Optimizer::Gd,
            arch,
            gpu: None,
        };
        f.extend_from_slice(backend::start(Kernel::Dense, network, setup)?.outputs());
    }
    Ok(f)
}

/// Buckets the units by where their kinks fall, so the cost is units + points and not their product.
#[inline(always)]
fn piecewise_linear(shallow: &Shallow, leak: f64, x: &[f64]) -> Vec<f64> {
    let mut lines = vec![[0.0; 2]; 2 * x.len()];
    for &[w, b, a] in &shallow.units {
        let line = &mut lines[pattern(w, b, x)];
        *line = [line[0] + a * w, line[1] + a * b];
    }
    let mut f = vec![0.0; x.len()];
    add_lines(&lines, x, leak, shallow.scale(), &mut f);
    f
}
