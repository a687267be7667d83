//! Interchangeable ways to take the same training steps.

mod candle;
mod deep;
mod dense;
mod grouped;
mod leap;
mod two_layers;

use anyhow::{Result, bail};
use pulp::Arch;
use respline_univariate::Activation;

pub use self::candle::open_gpu;
pub use self::dense::Dense;
pub use self::leap::{Leap, MAX_POINTS as MAX_LEAP_POINTS};
use crate::network::Network;
use crate::optimizer::Optimizer;

/// A network in training. The loss, the schedule and the stop rules are the caller's.
pub trait Backend {
    /// f at the training points.
    fn outputs(&self) -> &[f64];

    /// Takes one step, given ∂L/∂f at the training points.
    fn step(&mut self, gradient: &[f64], rate: f64) -> Result<()>;

    /// Takes many steps at once if it can, and returns how many.
    fn leap(&mut self, _rate: f64, _reach: Reach) -> Option<u64> {
        None
    }

    /// A copy of the parameters. Taking one never changes later steps.
    fn network(&self) -> Result<Network>;

    /// Lets later steps use this many threads of the current rayon pool. That never changes a result.
    fn spread(&mut self, _threads: usize) {}
}

/// How far a leap may go, so that the caller misses nothing that it must see.
#[derive(Clone, Copy)]
pub struct Reach {
    pub steps: u64,
    /// The loss must not end below this.
    pub loss: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    Grouped,
    Dense,
    Candle,
    /// With its tolerance.
    Leap(f64),
}

impl Kernel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Grouped => "grouped",
            Self::Dense => "dense",
            Self::Candle => "candle",
            Self::Leap(_) => "leap",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// The training points, increasing.
    pub x: &'a [f64],
    pub activation: Activation,
    pub optimizer: Optimizer,
    pub arch: Arch,
    /// The CUDA device, for candle.
    pub gpu: Option<usize>,
}

/// About the bytes of memory that a backend takes for the training points.
pub fn memory_for_points(kernel: Kernel, network: &Network, setup: &Setup) -> u64 {
    let units = match network {
        Network::Shallow(shallow) => shallow.units.len(),
        Network::Deep(layers) => layers.iter().map(|layer| layer.bias.len()).sum(),
    };
    let cells = units * setup.x.len();
    let bytes = match (kernel, network) {
        // candle takes the points in batches of a fixed size.
        (Kernel::Grouped | Kernel::Candle, _) => 0,
        (Kernel::Dense | Kernel::Leap(_), Network::Shallow(_)) => {
            Dense::memory_for_points(units, setup)
        }
        // Two or three numbers for each unit and point.
        (Kernel::Dense | Kernel::Leap(_), Network::Deep(_)) => 20 * cells,
    };
    bytes as u64
}

pub fn start<'a>(
    kernel: Kernel,
    network: &Network,
    setup: Setup<'a>,
) -> Result<Box<dyn Backend + 'a>> {
    Ok(
        match (kernel, network, setup.activation.leak(), setup.optimizer) {
            (Kernel::Candle, ..) => Box::new(candle::Candle::new(network, setup)?),
            (Kernel::Dense, Network::Shallow(shallow), ..) => Box::new(Dense::new(shallow, setup)),
            (Kernel::Dense, Network::Deep(layers), Some(leak), Optimizer::Gd)
                if layers.len() == 3 =>
            {
                Box::new(two_layers::TwoLayers::new(
                    layers[..].try_into()?,
                    leak,
                    setup,
                ))
            }
            (Kernel::Dense, Network::Deep(layers), ..) => Box::new(deep::Deep::new(layers, setup)),
            (Kernel::Grouped, Network::Shallow(shallow), Some(leak), Optimizer::Gd) => {
                Box::new(grouped::Grouped::<3>::new(shallow, leak, setup))
            }
            (Kernel::Grouped, Network::Shallow(shallow), Some(leak), Optimizer::Momentum) => {
                Box::new(grouped::Grouped::<6>::new(shallow, leak, setup))
            }
            (Kernel::Grouped | Kernel::Leap(_), ..) => bail!(
                "the backend `{}` does not apply to this network",
                kernel.name()
            ),
        },
    )
}
