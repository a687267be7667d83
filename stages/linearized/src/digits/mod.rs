//! Double descent on handwritten digits.

mod features;
pub(crate) mod idx;
pub(crate) mod network;
pub(crate) mod sample;
mod source;

pub use features::DigitFeatures;
pub use network::DigitNetwork;
pub use source::Mnist;

const SIDE: usize = 28;
const PIXELS: usize = SIDE * SIDE;
const CLASSES: usize = 10;
/// The output of `mnist`.
const FILE: &str = "digits.safetensors";
