//! How well a model can approximate a polynomial of one direction, given all the data there is.

mod aligned;
mod exact;
pub(crate) mod gram;
mod theory;

pub use aligned::AlignedNetwork;
pub use exact::Approximation;
pub use theory::ApproximationTheory;

use respline_stage::{Cell, Count};

use crate::params::Sweep;

type Degrees = Sweep<Count<0, 12>>;

/// The coefficients fₖ of a target of norm 1, with equal parts of these degrees.
fn target(degrees: &Degrees) -> Vec<f64> {
    let mut f = vec![0.0; degrees.largest() as usize + 1];
    degrees
        .sizes()
        .for_each(|k| f[k] = 1.0 / degrees.count().sqrt());
    f
}

/// Where a model stands on the staircase. With dᵉ parameters it fits only the degrees up to e, as d grows
/// (Ghorbani et al. 2019).
fn position(f: &[f64], d: f64, parameters: f64) -> [(&'static str, Cell); 2] {
    let unreached = (0..)
        .zip(f)
        .filter(|(k, _)| libm::pow(d, f64::from(*k)) > parameters);
    let plateau = unreached.fold(0.0, |sum, (_, f)| sum + f * f);
    [
        ("exponent", (libm::log(parameters) / libm::log(d)).into()),
        ("plateau", plateau.into()),
    ]
}
