//! Text and values for LaTeX.

mod escape;
mod macros;

pub use escape::{escape, is_beyond_pdflatex};
pub use macros::Macros;
