//! An axis: its range, and ticks that read well.

use respline_table::notation::power_of_ten;

pub struct Axis {
    log: bool,
    /// The ends, as logarithms on a log axis.
    ends: [f64; 2],
    pub ticks: Vec<Tick>,
    /// Whether its labels read upwards, as they would not fit side by side.
    pub is_upright: bool,
}

pub struct Tick {
    /// From 0 to 1 along the axis.
    pub at: f64,
    /// Minor ticks have none.
    pub label: Option<String>,
}

impl Axis {
    /// An axis that covers `values`, with `margin` times its length to spare at each end.
    pub fn around(values: impl Iterator<Item = f64>, log: bool, margin: f64) -> Self {
        let values = values.map(|value| {
            if log {
                libm::log10(value)
            } else {
                value.clamp(-1e300, 1e300)
            }
        });
        let (low, high) = values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let ends = if low > high {
            [0.0, 1.0]
        } else if high - low <= 1e-9 * high.abs().max(1e-290) {
            let spare = if log {
                0.5
            } else if high.abs() < 1e-290 {
                1.0
            } else {
                0.5 * high.abs()
            };
            [low - spare, high + spare]
        } else {
            [low - margin * (high - low), high + margin * (high - low)]
        };
        let mut axis = Self {
            log,
            ends,
            ticks: Vec::new(),
            is_upright: false,
        };
        let ticks = if log && ends[1] - ends[0] > 0.7 {
            axis.log_ticks()
        } else {
            axis.round_ticks()
        };
        let ticks = ticks.into_iter().map(|(value, label)| Tick {
            at: axis.share(value),
            label,
        });
        axis.ticks = ticks
            .filter(|tick| (-1e-9..=1.0 + 1e-9).contains(&tick.at))
            .collect();
        axis
    }

    /// An axis of cells at 0, 1, 2, …, of which at most `most` are labelled.
    pub fn of_cells(names: &[String], most: usize) -> Self {
        let count = names.len() as f64;
        let tick = |(i, name): (usize, &String)| Tick {
            at: (i as f64 + 0.5) / count,
            label: Some(name.clone()),
        };
        // A stride that ends on the last cell gives round numbers on an even grid.
        let least = names.len().div_ceil(most.max(1));
        let stride = (least..2 * least)
            .find(|stride| (names.len() - 1).is_multiple_of(*stride))
            .unwrap_or(least);
        let ticks = names.iter().enumerate().step_by(stride).map(tick).collect();
        Self {
            log: false,
            ends: [-0.5, count - 0.5],
            ticks,
            is_upright: false,
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.ticks.iter().filter_map(|tick| tick.label.as_deref())
    }

    pub fn can_show(&self, value: f64) -> bool {
        value.is_finite() && (!self.log || value > 0.0)
    }

    /// Where `value` falls, from 0 to 1 if it is in range. Zero is far below a log axis.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.log {
            libm::log10(value.max(0.0))
        } else {
            value
        };
        ((value - self.ends[0]) / (self.ends[1] - self.ends[0])).clamp(-1e6, 1e6)
    }

    fn log_ticks(&self) -> Vec<(f64, Option<String>)> {
        let decades = self.ends[1] - self.ends[0];
        let stride = (decades / 7.0).ceil() as i32;
        let mut ticks = Vec::new();
        for power in self.ends[0].floor() as i32..=self.ends[1].ceil() as i32 {
            for digit in 1..if decades < 9.0 { 10 } else { 2 } {
                let value = f64::from(digit) * libm::exp10(f64::from(power));
                let label = match digit {
                    1 | 2 | 5 if decades < 2.0 => Some(number(value)),
                    1 if power % stride == 0 => Some(power_of_ten(power)),
                    _ => None,
                };
                ticks.push((value, label));
            }
        }
        ticks
    }

    /// Multiples of 1, 2 or 5 times a power of ten.
    fn round_ticks(&self) -> Vec<(f64, Option<String>)> {
        let [low, high] = self
            .ends
            .map(|end| if self.log { libm::exp10(end) } else { end });
        let least = (high - low) / 6.0;
        let unit = libm::exp10(libm::log10(least).floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .find(|factor| factor * unit >= least)
            .unwrap_or(10.0)
            * unit;
        let first = (low / step).floor();
        (0..9)
            .map(|i| (first + f64::from(i)) * step)
            .map(|value| (value, Some(number(value))))
            .collect()
    }
}

/// A number as a reader would write it: 0.25, 1000, 10⁶, 2×10⁻⁵.
pub fn number(value: f64) -> String {
    // Twelve digits hide the rounding error of a computed tick.
    let scientific = format!("{value:.11e}");
    let Some((mantissa, power)) = scientific.split_once('e') else {
        return value.to_string();
    };
    let power: i32 = power.parse().expect("an exponent is a number");
    let text = match mantissa.trim_end_matches('0').trim_end_matches('.') {
        _ if (-3..5).contains(&power) => (scientific
            .parse::<f64>()
            .expect("it was printed from a number")
            + 0.0)
            .to_string(),
        "1" => power_of_ten(power),
        mantissa => format!("{mantissa}×{}", power_of_ten(power)),
    };
    text.replace('-', "−")
}
