//! Whether a curve is a power law at all, and its slopes where it is not.

use respline_table::statistics::{margin, mean};

use super::fit::{Level, Line, PowerLaw, Sample, fit, levels};

/// The slope between two neighbouring values of x.
pub struct Local {
    pub ends: [f64; 2],
    pub law: Option<PowerLaw>,
}

pub fn local_slopes(samples: &[Sample], floor: f64) -> Vec<Local> {
    let between = |[from, to]: &[Level; 2]| {
        let both = from.samples.iter().chain(&to.samples);
        let both = Vec::from_iter(both.map(|&sample| sample.clone()));
        Local {
            ends: [from.x, to.x],
            law: fit(&both, floor).ok(),
        }
    };
    levels(samples).array_windows().map(between).collect()
}

/// The largest factor by which the `line` misses the 95% interval of a mean. It is 1 if it misses none.
pub fn misfit(samples: &[Sample], line: Line) -> f64 {
    let mut largest: f64 = 1.0;
    for level in levels(samples) {
        let values = level.values();
        let centre = mean(&values).expect("a level has a sample");
        let half = margin(&values).unwrap_or(0.0);
        let on_line = libm::exp(line.intercept + line.slope * libm::log(level.x));
        largest = largest.max(on_line / (centre + half));
        largest = largest.max((centre - half) / on_line);
    }
    largest
}
