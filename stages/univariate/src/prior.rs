//! Where a shallow network's units start: by independent laws for weight and bias, or by a table of ζ.

use anyhow::{Context as _, Result, bail, ensure};
use respline_stage::{Cell, Files, Inputs, Invalid, Port};
use respline_table::Table;
use respline_table::prelude::*;

use crate::OutputInit;
use crate::quadrature::{integrate, legendre};
use crate::{Distribution, Init, Source};

pub enum Prior {
    Independent(Init),
    /// W = ±1, and the kink −B/W has this density, which is then ζ.
    Kinks(Density),
}

/// A density that is linear between its knots, and zero beyond them.
pub struct Density {
    x: Vec<f64>,
    values: Vec<f64>,
    /// The mass below each knot.
    below: Vec<f64>,
}

impl Prior {
    /// The optional input that takes the place of `init`.
    pub const PORT: Port = Port::table("zeta").optional();

    pub fn check(init: Init, ports: &[&str]) -> Result<(), Invalid> {
        let is_negative = matches!(init.a, Some(OutputInit::Uniform(scale) | OutputInit::Normal(scale)) if scale < 0.0);
        Invalid::when(is_negative, "init", "the scale of `a` cannot be negative")?;
        let hidden = Init { a: None, ..init };
        let both = ports.contains(&Self::PORT.name) && hidden != Init::default();
        Invalid::when(both, "init", "give either `init` or the input `zeta`")
    }

    /// For the sorted training points `x`.
    pub fn read(init: Init, inputs: &Inputs, x: &[f64]) -> Result<Self> {
        if !inputs.has(Self::PORT.name) {
            return Ok(Self::Independent(init));
        }
        let table = inputs.table(Self::PORT.name)?;
        let read = || Density::new(table.numbers("x")?, table.numbers("zeta")?);
        let density = read().context("input `zeta`")?;
        if let Some([a, b]) = x
            .array_windows()
            .find(|[a, b]| a < b && density.is_zero_between(*a, *b))
        {
            let [a, b] = [a, b].map(|x| Cell::from(x).rounded(4));
            bail!(
                "ζ is zero between the training points at x = {a} and {b}, so no unit could bend there; its x is the dataset's, after the mapping to [−1, 1]"
            );
        }
        Ok(Self::Kinks(density))
    }

    /// Curvature at x is penalised by 1/ζ(x).
    pub fn zeta(&self, x: f64) -> f64 {
        match self {
            Self::Independent(init) => init.zeta(x),
            Self::Kinks(density) => density.at(x),
        }
    }

    /// ∫ |W|⁵ p(W, −Wx) dW. It weighs products of four units as ζ weighs products of two.
    pub fn quartic_zeta(&self, x: f64) -> f64 {
        let Self::Independent(Init { w, b, .. }) = self else {
            return self.zeta(x);
        };
        let end = w.extent().0.min(b.extent().0 / x.abs());
        let density = |t: f64| t.powi(5) * w.density(t) * b.density(t * x);
        2.0 * integrate(&density, 0.0, end, &[])
    }

    /// ∫ ζ(x)·weight(t) dx from a to b, where x = a + t(b − a) and the weight has one sign.
    pub fn weighted(&self, a: f64, b: f64, weight: &dyn Fn(f64) -> f64) -> f64 {
        let corners = match self {
            Self::Independent(init) => &init.landmarks()[..],
            Self::Kinks(density) => &density.x[density.segment(a)..=density.segment(b) + 1],
        };
        let breaks: Vec<f64> = corners.iter().map(|x| (x - a) / (b - a)).collect();
        (b - a)
            * integrate(
                &|t| self.zeta(a + t * (b - a)) * weight(t),
                0.0,
                1.0,
                &breaks,
            )
    }

    /// One unit's w and b.
    pub fn sample(&self, source: &mut Source) -> [f64; 2] {
        match self {
            Self::Independent(init) => [init.w, init.b].map(|from| source.sample(from)),
            Self::Kinks(density) => {
                let w = if source.unit() < 0.5 { -1.0 } else { 1.0 };
                [w, -w * density.quantile(source.unit())]
            }
        }
    }

    /// EW², EWB and EB².
    pub fn second_moments(&self) -> [f64; 3] {
        let nodes = self.nodes(1.0, 0.0).unwrap_or_default();
        let mean = |product: fn(f64, f64) -> f64| {
            nodes
                .iter()
                .map(|&[w, b, weight]| weight * product(w, b))
                .sum()
        };
        [mean(|w, _| w * w), mean(|w, b| w * b), mean(|_, b| b * b)]
    }

    /// A quadrature rule as (w, b, weight), with `panels` of twelve nodes for each unit that wx + b changes by, up to
    /// |x| = `reach`. It is `None` if that takes more than four million nodes.
    pub fn nodes(&self, reach: f64, panels: f64) -> Option<Vec<[f64; 3]>> {
        const MOST: f64 = 4e6;
        let rule = legendre(12);
        let line = |from: f64, to: f64, count: f64, density: &dyn Fn(f64) -> f64| {
            let half = 0.5 * (to - from) / count;
            let centres = (0..count as u64).map(|panel| from + (2 * panel + 1) as f64 * half);
            let nodes = centres.flat_map(|centre| {
                rule.iter()
                    .map(move |(x, weight)| (centre + half * x, half * weight))
            });
            (12.0 * count <= MOST).then(|| {
                nodes
                    .map(|(x, weight)| (x, weight * density(x)))
                    .collect::<Vec<_>>()
            })
        };
        match self {
            Self::Independent(init) => {
                let axis = |law: Distribution, reach: f64| {
                    let (end, fewest) = law.extent();
                    line(
                        -end,
                        end,
                        (2.0 * end * reach * panels).ceil().max(fewest),
                        &|t| law.density(t),
                    )
                };
                let (w, b) = (axis(init.w, reach)?, axis(init.b, 1.0)?);
                ((w.len() * b.len()) as f64 <= MOST).then(|| {
                    w.iter()
                        .flat_map(|&(w, p)| b.iter().map(move |&(b, q)| [w, b, p * q]))
                        .collect()
                })
            }
            Self::Kinks(density) => {
                let mut nodes = Vec::new();
                for &[from, to] in density.x.array_windows() {
                    let kinks = line(from, to, ((to - from) * panels).ceil().max(1.0), &|x| {
                        density.at(x)
                    })?;
                    nodes.extend(
                        kinks
                            .into_iter()
                            .flat_map(|(c, p)| [[1.0, -c, 0.5 * p], [-1.0, c, 0.5 * p]]),
                    );
                    (nodes.len() as f64 <= MOST).then_some(())?;
                }
                Some(nodes)
            }
        }
    }

    /// The text by which one stage tells the next what it assumed.
    pub fn label(&self) -> String {
        match self {
            Self::Independent(init) => init.label(),
            Self::Kinks(density) => {
                let mut hasher = blake3::Hasher::new();
                for value in density.x.iter().chain(&density.values) {
                    hasher.update(&value.to_le_bytes());
                }
                format!("the ζ table {}", &hasher.finalize().to_hex()[..8])
            }
        }
    }

    /// The [label](Self::label) that `upstream` records in its `table`, if any.
    pub fn assumed_by(upstream: &dyn Files, table: &str) -> Result<Option<String>> {
        let table = upstream.find_table(Some(table))?;
        let Some(table) = table.filter(|table| table.has("init")) else {
            return Ok(None);
        };
        let cells = table.cells("init")?;
        Ok(cells.first().and_then(Cell::text).map(str::to_owned))
    }

    /// Fails if `upstream` records another `init` than this one in its `table`.
    pub fn ensure_same(&self, upstream: &dyn Files, table: &str) -> Result<()> {
        let own = self.label();
        match Self::assumed_by(upstream, table)? {
            Some(theirs) if theirs != own => bail!(
                "it was made for {theirs}, and `init` is {own} here; give both the same `init` or \
                 `zeta`, or set `other_init: true` if they are meant to differ"
            ),
            _ => Ok(()),
        }
    }
}

impl Density {
    pub const MAX_KNOTS: usize = 100_000;

    /// It scales the `values` to a mass of 1.
    pub fn new(x: Vec<f64>, values: Vec<f64>) -> Result<Self> {
        ensure!(
            (2..=Self::MAX_KNOTS).contains(&x.len()),
            "ζ needs from 2 to {} rows",
            Self::MAX_KNOTS
        );
        ensure!(
            x.iter().chain(&values).all(|value| value.abs() <= 1e150),
            "ζ and its x must be finite"
        );
        ensure!(
            x.is_sorted_by(|a, b| a < b),
            "the x of ζ must be increasing"
        );
        if let Some((x, value)) = x.iter().zip(&values).find(|(_, value)| **value < 0.0) {
            bail!(
                "ζ is {} at x = {}, but a density cannot be negative",
                Cell::from(value),
                Cell::from(x)
            );
        }
        let mut below = vec![0.0];
        for i in 1..x.len() {
            below.push(below[i - 1] + 0.5 * (x[i] - x[i - 1]) * (values[i] + values[i - 1]));
        }
        let total = below[x.len() - 1];
        ensure!(total > 0.0, "ζ is zero everywhere");
        let scaled = |values: Vec<f64>| values.into_iter().map(|value| value / total).collect();
        Ok(Self {
            x,
            values: scaled(values),
            below: scaled(below),
        })
    }

    pub fn table(&self) -> Table {
        Table::new().with("x", &self.x).with("zeta", &self.values)
    }

    /// The one that holds `x`, or else the nearest.
    fn segment(&self, x: f64) -> usize {
        self.x
            .partition_point(|&knot| knot <= x)
            .clamp(1, self.x.len() - 1)
            - 1
    }

    fn at(&self, x: f64) -> f64 {
        let i = self.segment(x);
        let t = (x - self.x[i]) / (self.x[i + 1] - self.x[i]);
        if (0.0..=1.0).contains(&t) {
            (1.0 - t) * self.values[i] + t * self.values[i + 1]
        } else {
            0.0
        }
    }

    fn is_zero_between(&self, a: f64, b: f64) -> bool {
        let overlaps = |i: &usize| self.x[*i] < b && a < self.x[i + 1];
        (self.segment(a)..=self.segment(b))
            .filter(overlaps)
            .all(|i| self.values[i] + self.values[i + 1] == 0.0)
    }

    /// The x with the mass `share` below it, for a share in [0, 1).
    fn quantile(&self, share: f64) -> f64 {
        let i = self.below.partition_point(|&below| below <= share) - 1;
        let (mass, length) = (share - self.below[i], self.x[i + 1] - self.x[i]);
        let (p, slope) = (
            self.values[i],
            (self.values[i + 1] - self.values[i]) / length,
        );
        // The root of ps + ½·slope·s² = mass, in the form that does not cancel.
        self.x[i]
            + (2.0 * mass / (p + (p * p + 2.0 * slope * mass).max(0.0).sqrt()))
                .max(0.0)
                .min(length)
    }
}
