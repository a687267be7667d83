//! The `train` stage.

mod check;
mod cost;
mod params;
mod rate;
mod results;
mod run;
mod settings;

use anyhow::Result;
use respline_data::{Dataset, Prior};
use respline_stage::{Context, Cost, Inputs, Invalid, Outputs, Port, Stage};

use self::params::START;
pub use self::params::Train;
use crate::kernels::Kernel;
use crate::setup::Backend;

impl Stage for Train {
    const KIND: &'static str = "train";
    const PORTS: &'static [Port] = &[Dataset::PORT, Prior::PORT, Port::one(START).optional()];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        check::all(self, ports)
    }

    fn cost(&self) -> Cost {
        cost::planned(self)
    }

    fn can_use_gpu(&self) -> bool {
        match self.backend {
            _ if self.tied => false,
            Backend::Auto => Kernel::choose(Backend::Grouped, &self.planned_job()).is_err(),
            chosen => chosen == Backend::Candle,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        run::train(self, inputs, context)
    }
}
