//! Ridge regression on random features, in the limit and at finite size.

mod asymptotics;
mod simulation;
mod theory;

pub use simulation::FeatureSimulation;
pub use theory::FeatureTheory;
