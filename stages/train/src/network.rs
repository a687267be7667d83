//! A network's parameters, in the form that every backend starts from and gives back.

use std::f64::consts::FRAC_1_SQRT_2;

#[derive(Clone, Debug, PartialEq)]
pub enum Network {
    Shallow(Shallow),
    /// Hidden layers, then a linear layer with one output.
    Deep(Vec<Layer>),
}

/// f(x) = scale·Σ aᵢφ(wᵢx + bᵢ).
#[derive(Clone, Debug, PartialEq)]
pub struct Shallow {
    /// (w, b, a) for each unit.
    pub units: Vec<[f64; 3]>,
    /// With ASI, each unit is followed by its twin, whose a holds the minus sign. Every
    /// optimiser treats a and −a alike, so nothing else needs to know about twins.
    pub asi: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub inputs: usize,
    /// Indexed [output][input], as in PyTorch.
    pub weights: Vec<f64>,
    pub bias: Vec<f64>,
}

impl Network {
    pub fn parameters(&self) -> usize {
        match self {
            Self::Shallow(shallow) => 3 * shallow.units.len(),
            Self::Deep(layers) => layers
                .iter()
                .map(|layer| layer.weights.len() + layer.bias.len())
                .sum(),
        }
    }
}

impl Shallow {
    /// `units`, with an equal twin each if `asi`.
    pub fn new(units: impl Iterator<Item = [f64; 3]>, asi: bool) -> Self {
        let units = if asi {
            units
                .flat_map(|[w, b, a]| [[w, b, a], [w, b, -a]])
                .collect()
        } else {
            units.collect()
        };
        Self { units, asi }
    }

    pub fn scale(&self) -> f64 {
        if self.asi { FRAC_1_SQRT_2 } else { 1.0 }
    }

    /// [w, b, a] as the model's formula has them, followed with ASI by [w′, b′, a′].
    pub fn halves(&self) -> Vec<[Vec<f64>; 3]> {
        let count = 1 + usize::from(self.asi);
        let column = |half: usize, k: usize| {
            let sign = if half == 1 && k == 2 { -1.0 } else { 1.0 };
            self.units
                .iter()
                .skip(half)
                .step_by(count)
                .map(|unit| sign * unit[k])
                .collect()
        };
        (0..count)
            .map(|half| [0, 1, 2].map(|k| column(half, k)))
            .collect()
    }

    /// The inverse of [`halves`](Self::halves).
    pub fn from_halves(halves: &[[Vec<f64>; 3]]) -> Self {
        let unit = |i: usize| {
            halves
                .iter()
                .zip([1.0, -1.0])
                .map(move |([w, b, a], sign)| [w[i], b[i], sign * a[i]])
        };
        Self {
            units: (0..halves[0][0].len()).flat_map(unit).collect(),
            asi: halves.len() == 2,
        }
    }
}

/// On which of the increasing points x a unit has wx + b > 0. That is always a prefix or a suffix.
///
/// With M points, pattern k ≤ M is the first k of them, and pattern M + k is all but the first k.
#[inline(always)]
pub fn pattern(w: f64, b: f64, x: &[f64]) -> usize {
    let active = |x: f64| w.mul_add(x, b) > 0.0;
    let first = active(x[0]);
    if first == active(x[x.len() - 1]) {
        return usize::from(first) * x.len();
    }
    x.partition_point(|&x| active(x) == first) + usize::from(!first) * x.len()
}

/// Adds to `f` the sum of one line (slope, intercept) for each [`pattern`]: all of it
/// on the pattern's points, and the share `leak` of it on the others.
#[inline(always)]
pub fn add_lines(lines: &[[f64; 2]], x: &[f64], leak: f64, scale: f64, f: &mut [f64]) {
    let m = x.len();
    let (prefixes, suffixes, f) = (&lines[1..=m], &lines[m + 1..2 * m], &mut f[..m]);
    let (kept, leaked) = (scale * (1.0 - leak), scale * leak);
    let mut sum = [0.0; 2];
    for j in (0..m).rev() {
        sum = [sum[0] + prefixes[j][0], sum[1] + prefixes[j][1]];
        f[j] += kept * (sum[0] * x[j] + sum[1]);
    }
    let of_prefixes = sum;
    sum = [0.0; 2];
    for j in 1..m {
        sum = [sum[0] + suffixes[j - 1][0], sum[1] + suffixes[j - 1][1]];
        f[j] += kept * (sum[0] * x[j] + sum[1]);
    }
    if leak != 0.0 {
        let all = [0, 1].map(|k| lines[0][k] + of_prefixes[k] + sum[k]);
        for j in 0..m {
            f[j] += leaked * (all[0] * x[j] + all[1]);
        }
    }
}
