//! The limits of wide networks: infinite width, its fluctuations, random features, the tangent model and mean field.
//!
//! Nothing here trains a network, and a stage that needs a trained one takes it as an input. faer is built without its
//! thread pool, so no result depends on the number of threads.

mod algebra;
mod approximation;
mod descent;
mod draw;
mod features;
mod infinite;
mod linear;
mod mean_field;
mod params;
mod series;
mod sphere;
mod tangent;
#[cfg(test)]
mod tests;

pub use approximation::Approximation;
pub use features::{FeatureRegression, FeatureSimulation, FeatureTheory};
pub use infinite::{Fluctuation, InfiniteWidth};
pub use linear::LinearModel;
pub use mean_field::MeanField;
pub use tangent::Tangent;
