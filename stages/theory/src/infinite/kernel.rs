//! The kernel K(s, t) = E[φ(Ws + B)·φ(Wt + B)] of a shallow network with one input.
//!
//! The hidden weights add E[a²]·E[φ′(Ws + B)·φ′(Wt + B)]·(st + 1) to the tangent kernel. That vanishes at infinite width if
//! the output weights a are of size 1/√n.

use std::f64::consts::SQRT_2;

use anyhow::{Context as _, Result};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use respline_data::{Activation, Distribution, Prior, legendre};
use respline_stage::{Context, Positive};

use crate::algebra::increasing_root;

/// Nodes at a time, which bounds the memory.
const BLOCK: usize = 256;
/// Of the quadrature over |W|.
const SIZE_NODES: u32 = 200;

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
    by_quadrature(
        activation,
        |(value, _)| value,
        prior,
        [s, t],
        reach,
        context,
    )
}

/// The same for E[φ′(Ws + B)·φ′(Wt + B)].
pub fn slope_kernel(
    activation: Activation,
    prior: &Prior,
    [s, t]: [&[f64]; 2],
    reach: f64,
    context: &Context,
) -> Result<Mat<f64>> {
    let Some(leak) = activation.leak() else {
        return by_quadrature(
            activation,
            |(_, slope)| slope,
            prior,
            [s, t],
            reach,
            context,
        );
    };
    let [s, t] = [s, t].map(|x| kinks_below(prior, x));
    Ok(Mat::from_fn(s.len(), t.len(), |i, j| {
        two_slopes(leak, (s[i] - t[j]).abs())
    }))
}

/// E[φ′(s)φ′(t)], if this share of the units has its kink `between` s and t. Half of the others are active at both.
pub fn two_slopes(leak: f64, between: f64) -> f64 {
    between * leak + (1.0 - between) * 0.5 * (1.0 + leak * leak)
}

/// The share of the kinks below each x. B is symmetric, so that is P(B < |W|x).
fn kinks_below(prior: &Prior, x: &[f64]) -> Vec<f64> {
    let init = match prior {
        Prior::Independent(init) => init,
        Prior::Kinks(density) => {
            let share = |x: &f64| increasing_root(|share| density.quantile(share) - x, 1.0);
            return x.iter().map(share).collect();
        }
    };
    let rule = legendre(SIZE_NODES).into_iter();
    let rule = rule.map(|(node, weight)| (0.5 * (node + 1.0), weight));
    // The values of |W|, with weights in proportion to their probabilities.
    let sizes: Vec<(f64, f64)> = match init.w {
        Distribution::Sphere(Positive(radius)) => vec![(radius, 1.0)],
        Distribution::Uniform(Positive(end)) => rule.map(|(u, weight)| (end * u, weight)).collect(),
        law @ Distribution::Normal(Positive(sigma)) => rule
            .map(|(u, weight)| (law.reach() / sigma * u, weight))
            .map(|(z, weight)| (sigma * z, weight * libm::exp(-0.5 * z * z)))
            .collect(),
    };
    let biases_below = |z: f64| match init.b {
        Distribution::Uniform(Positive(end)) => (0.5 + 0.5 * z / end).clamp(0.0, 1.0),
        Distribution::Normal(Positive(sigma)) => 0.5 * libm::erfc(-z / (SQRT_2 * sigma)),
        Distribution::Sphere(_) => unreachable!("`Init::check` refuses such biases"),
    };
    let total: f64 = sizes.iter().map(|(_, weight)| weight).sum();
    let share = |x: &f64| {
        let terms = sizes
            .iter()
            .map(|(size, weight)| weight * biases_below(size * x));
        terms.sum::<f64>() / total
    };
    x.iter().map(share).collect()
}

/// The mean product at s and t of one `part` of a smooth activation's value and slope.
fn by_quadrature(
    activation: Activation,
    part: fn((f64, f64)) -> f64,
    prior: &Prior,
    [s, t]: [&[f64]; 2],
    reach: f64,
    context: &Context,
) -> Result<Mat<f64>> {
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
        let feature =
            |x: f64, [w, b, weight]: [f64; 3]| weight.sqrt() * part(activation.at(w * x + b));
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
