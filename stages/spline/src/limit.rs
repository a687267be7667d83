//! Where an infinitely wide ReLU network ends, after the `kernel` adjustment.

use anyhow::{Result, bail, ensure};
use respline_data::sphere::length;
use respline_data::{Dataset, Distribution, Init, Prior, Samples};
use respline_stage::{Cell, Context};

use crate::affine::Affine;
use crate::polyharmonic::Polyharmonic;
use crate::variational::Variational;

pub enum Limit<'a> {
    Curve(Variational<'a>),
    Surface(Polyharmonic<'a>),
}

impl<'a> Limit<'a> {
    /// Through the `knots`, which are training points of the `data`.
    pub fn solve(
        prior: &'a Prior,
        data: &Dataset,
        knots: &'a Samples,
        context: &Context,
    ) -> Result<Self> {
        if knots.inputs == 1 {
            return Ok(Self::Curve(Variational::solve(prior, &knots.x, &knots.y)?));
        }
        ensure_polyharmonic(prior, data)?;
        Ok(Self::Surface(Polyharmonic::fit(knots, 3, 0.0, context)?))
    }

    pub fn at(&self, x: &[f64]) -> f64 {
        match self {
            Self::Curve(curve) => curve.at(x[0]),
            Self::Surface(surface) => surface.at(x),
        }
    }

    /// The line or plane of generalised least squares under the network's kernel.
    pub fn affine(&self) -> Affine {
        match self {
            Self::Curve(curve) => curve.line(),
            Self::Surface(surface) => surface.affine.clone(),
        }
    }
}

/// Let the weights be uniform on a sphere, and the biases uniform and at least as large as any w·x. Then the kernel
/// is a multiple of |s − t|³, plus terms in 1 and s·t that the spline's conditions on its weights remove.
fn ensure_polyharmonic(prior: &Prior, data: &Dataset) -> Result<()> {
    let inputs = data.x.inputs();
    let Prior::Independent(Init {
        w: Distribution::Sphere(radius),
        b: Distribution::Uniform(largest_bias),
        ..
    }) = prior
    else {
        bail!(
            "the data has {inputs} inputs, and with several the limit is known only for weights on a sphere \
             and uniform biases; give this stage and `train` `init: {{w: {{sphere: 1}}}}`"
        );
    };
    let mut x = data.x.all_numbers();
    x.extend(data.grid.iter().flat_map(|grid| grid.x.all_numbers()));
    let reach = radius.0 * x.chunks(inputs).map(length).fold(0.0, f64::max);
    ensure!(
        reach <= largest_bias.0,
        "the limit is known only where kinks reach, and w·x is up to {} on this data; give this stage and `train` \
         `b: {{uniform: {}}}` in `init`",
        Cell::from(reach).rounded(3),
        reach.ceil()
    );
    Ok(())
}
