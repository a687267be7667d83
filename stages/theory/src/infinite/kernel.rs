//! The kernel K(s, t) = E[φ(Ws + B)·φ(Wt + B)] of a shallow network with one input.
//!
//! The output weights are of size 1/√n, so at infinite width the hidden layer adds nothing to the tangent kernel.

use anyhow::{Context as _, Result};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use respline_data::{Activation, Prior};
use respline_stage::Context;

/// Nodes at a time, which bounds the memory.
const BLOCK: usize = 256;

/// For each of the increasing `s`, a row of K against the increasing `t`.
pub fn kernel(
    activation: Activation,
    prior: &Prior,
    [s, t]: [&[f64]; 2],
    reach: f64,
    context: &Context,
) -> Result<Mat<f64>> {
    if let Some(leak) = activation.leak() {
        return Ok(two_lines(leak, prior, s, t));
    }
    // One rule for all pairs makes this the exact kernel of a finite set of weighted units, so that its errors are not
    // amplified by the inversion. ELU's second derivative jumps, so it needs more nodes.
    let panels = match activation {
        Activation::Elu => 3.0,
        _ => 1.0,
    };
    let nodes = prior.nodes(reach, panels);
    let nodes = nodes
        .context("`init` or the data is too wide for the quadrature of a smooth activation")?;
    let mut kernel = Mat::zeros(s.len(), t.len());
    for nodes in nodes.chunks(BLOCK) {
        context.proceed()?;
        let feature = |x: f64, [w, b, weight]: [f64; 3]| weight.sqrt() * activation.at(w * x + b).0;
        let [left, right] =
            [s, t].map(|x| Mat::from_fn(x.len(), nodes.len(), |i, k| feature(x[i], nodes[k])));
        matmul(
            kernel.as_mut(),
            Accum::Add,
            &left,
            right.transpose(),
            1.0,
            Par::Seq,
        );
    }
    Ok(kernel)
}

/// (W, B) and (−W, −B) are equally likely. So for ReLU, 2K is the mean of (Ws + B)(Wt + B) over the units whose kink c is
/// not between s and t, which is the mean over all plus ∫ₛᵗ ζ(c)(c − s)(t − c) dc. Leaky ReLU mixes that with a line.
fn two_lines(leak: f64, prior: &Prior, s: &[f64], t: &[f64]) -> Mat<f64> {
    let mut knots = [s, t].concat();
    knots.sort_by(f64::total_cmp);
    knots.dedup();
    // ∫ζ, ∫ζu and ∫ζu² between neighbouring knots, where u is the distance from the left one.
    let moments = |&[a, b]: &[f64; 2]| {
        [0, 1, 2].map(|power| prior.weighted(a, b, &|share| (share * (b - a)).powi(power)))
    };
    let pieces: Vec<[f64; 3]> = knots.array_windows().map(moments).collect();
    let [ww, wb, bb] = prior.second_moments();
    let place = |x: f64| knots.partition_point(|&knot| knot < x);
    let mut kernel = Mat::zeros(s.len(), t.len());
    for (j, &t) in t.iter().enumerate() {
        // ∫ζ(c)(c − t) and ∫ζ(c)(c − t)², from t to each knot.
        let piece = |k: usize| {
            let (offset, [m0, m1, m2]) = (knots[k] - t, pieces[k]);
            [m1 + offset * m0, m2 + offset * (2.0 * m1 + offset * m0)]
        };
        let mut sums = vec![[0.0; 2]; knots.len()];
        for k in place(t)..pieces.len() {
            sums[k + 1] = [0, 1].map(|i| sums[k][i] + piece(k)[i]);
        }
        for k in (0..place(t)).rev() {
            sums[k] = [0, 1].map(|i| sums[k + 1][i] - piece(k)[i]);
        }
        for (i, &s) in s.iter().enumerate() {
            let [first, second] = sums[place(s)];
            let line = ww * s * t + wb * (s + t) + bb;
            let between = ((s - t) * first - second).abs();
            kernel[(i, j)] = leak * line + 0.5 * (1.0 - leak).powi(2) * (line + between);
        }
    }
    kernel
}
