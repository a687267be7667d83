//! Where a shallow network's units start: by independent laws for weight and bias, or by a table of ζ.

use std::sync::LazyLock;

use anyhow::{Context as _, Result, bail, ensure};
use respline_stage::{Cell, Files, Inputs, Invalid, Port};
use respline_table::prelude::*;

use crate::dataset::{Dataset, Role};
use crate::density::Density;
use crate::init::{Distribution, Init, Kinks};
use crate::quadrature::{integrate, legendre};
use crate::random::Random;

const NODES_IN_PANEL: u32 = 12;
static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| legendre(NODES_IN_PANEL));
/// Of a quadrature over the units.
const MOST_NODES: f64 = 4e6;

/// But for [`label`](Self::label), its methods are for one input.
pub enum Prior {
    Independent(Init),
    /// W = ±1, and the kink −B/W has this density, which is then ζ.
    Kinks(Density),
}

impl Prior {
    /// The optional input that takes the place of `init`.
    pub const PORT: Port = Port::table("zeta").optional();

    /// It follows the [label](Self::label) of a network that has no biases.
    pub const WITHOUT_BIASES: &str = " with `bias: false`";

    pub fn check(init: Init, ports: &[&str]) -> Result<(), Invalid> {
        init.check()?;
        let usual = Init::default();
        let both = ports.contains(&Self::PORT.name) && (init.w, init.b) != (usual.w, usual.b);
        Invalid::when(both, "init", "give either `init` or the input `zeta`")
    }

    pub fn read(mut init: Init, inputs: &Inputs, data: &Dataset) -> Result<Self> {
        let count = data.x.inputs();
        if init.kinks == Kinks::Even {
            ensure!(
                count == 1,
                "`kinks: even` is for data with one input, and this has {count}"
            );
            init.w = Distribution::SIGN;
        }
        if !inputs.has(Self::PORT.name) {
            return Ok(Self::Independent(init));
        }
        ensure!(
            count == 1,
            "the input `zeta` is for data with one input, and this has {count}"
        );
        let table = inputs.table(Self::PORT.name)?;
        let read = || Density::new(table.numbers("x")?, table.numbers("zeta")?);
        let density = read().context("input `zeta`")?;
        let x = data.x.to_numbers(data.indices(Role::Train));
        let is_bare = |[a, b]: &&[f64; 2]| a < b && density.is_zero_between(*a, *b);
        if let Some(ends) = x.array_windows().find(is_bare) {
            let [a, b] = ends.map(|x| Cell::from(x).rounded(4));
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
        if let Distribution::Sphere(radius) = w {
            return radius.0.powi(2) * self.zeta(x);
        }
        let end = w.reach().min(b.reach() / x.abs());
        let density = |t: f64| t.powi(5) * w.density(t) * b.density(t * x);
        2.0 * integrate(&density, 0.0, end, &[])
    }

    /// ∫ ζ(x)·weight(t) dx from a to b, where x = a + t(b − a) and the weight has one sign.
    pub fn weighted(&self, a: f64, b: f64, weight: &dyn Fn(f64) -> f64) -> f64 {
        let corners = match self {
            Self::Independent(init) => &init.landmarks()[..],
            Self::Kinks(density) => &density.x[density.segment(a)..=density.segment(b) + 1],
        };
        let breaks = Vec::from_iter(corners.iter().map(|x| (x - a) / (b - a)));
        let integrand = |t| self.zeta(a + t * (b - a)) * weight(t);
        (b - a) * integrate(&integrand, 0.0, 1.0, &breaks)
    }

    /// One unit's w and b.
    pub fn sample(&self, random: &mut Random) -> [f64; 2] {
        match self {
            Self::Independent(init) => [init.w, init.b].map(|from| random.sample(from)),
            Self::Kinks(density) => {
                let w = random.sample(Distribution::SIGN);
                [w, -w * density.quantile(random.unit())]
            }
        }
    }

    /// The w and b of one of `width` units, for `kinks: even`.
    pub fn evenly(&self, unit: usize, width: usize) -> [f64; 2] {
        let share = ((unit / 2) as f64 + 0.5) / width.div_ceil(2) as f64;
        let kink = match self {
            Self::Independent(init) => init.b.scale() * (2.0 * share - 1.0),
            Self::Kinks(density) => density.quantile(share),
        };
        let w = if unit.is_multiple_of(2) { 1.0 } else { -1.0 };
        [w, -w * kink]
    }

    /// EW², EWB and EB².
    pub fn second_moments(&self) -> [f64; 3] {
        let nodes = self.nodes(1.0, 0.0).unwrap_or_default();
        let mean = |product: fn(f64, f64) -> f64| {
            let terms = nodes.iter().map(|&[w, b, weight]| weight * product(w, b));
            terms.sum()
        };
        [mean(|w, _| w * w), mean(|w, b| w * b), mean(|_, b| b * b)]
    }

    /// A quadrature rule as (w, b, weight), with so many `panels` for each unit that wx + b changes by, up to
    /// |x| = `reach`. It is `None` if that takes too many nodes.
    pub fn nodes(&self, reach: f64, panels: f64) -> Option<Vec<[f64; 3]>> {
        let mut nodes = Vec::new();
        match self {
            Self::Independent(init) => {
                let weights = nodes_of(init.w, reach * panels)?;
                let biases = nodes_of(init.b, panels)?;
                if (weights.len() * biases.len()) as f64 > MOST_NODES {
                    return None;
                }
                for (w, p) in weights {
                    nodes.extend(biases.iter().map(|&(b, q)| [w, b, p * q]));
                }
            }
            Self::Kinks(density) => {
                for &[from, to] in density.x.array_windows() {
                    let count = ((to - from) * panels).ceil().max(1.0);
                    for (kink, p) in nodes_between(from, to, count, |x| density.at(x))? {
                        nodes.extend([[1.0, -kink, 0.5 * p], [-1.0, kink, 0.5 * p]]);
                    }
                    if nodes.len() as f64 > MOST_NODES {
                        return None;
                    }
                }
            }
        }
        Some(nodes)
    }

    /// The text by which one stage tells the next what it assumed.
    pub fn label(&self) -> String {
        match self {
            Self::Independent(init) => init.label(),
            Self::Kinks(density) => format!("the ζ table {}", density.digest()),
        }
    }
}

/// Values with their probabilities, from at least so many `panels` for each unit of length.
fn nodes_of(law: Distribution, panels: f64) -> Option<Vec<(f64, f64)>> {
    let end = law.reach();
    if let Distribution::Sphere(_) = law {
        return Some(vec![(-end, 0.5), (end, 0.5)]);
    }
    // The law's own shape needs a panel for each twice its scale.
    let count = (2.0 * end * panels).ceil().max(end / law.scale());
    nodes_between(-end, end, count, |t| law.density(t))
}

fn nodes_between(
    from: f64,
    to: f64,
    panels: f64,
    density: impl Fn(f64) -> f64,
) -> Option<Vec<(f64, f64)>> {
    if f64::from(NODES_IN_PANEL) * panels > MOST_NODES {
        return None;
    }
    let half = 0.5 * (to - from) / panels;
    let mut nodes = Vec::new();
    for panel in 0..panels as u64 {
        let centre = from + (2 * panel + 1) as f64 * half;
        for (offset, weight) in RULE.iter() {
            let x = centre + half * offset;
            nodes.push((x, half * weight * density(x)));
        }
    }
    Some(nodes)
}

/// The [label](Prior::label) that `upstream` records in its `table`, if any.
pub fn assumed_init(upstream: &dyn Files, table: &str) -> Result<Option<String>> {
    let table = upstream.find_table(Some(table))?;
    let Some(table) = table.filter(|table| table.has("init")) else {
        return Ok(None);
    };
    let cells = table.cells("init")?;
    Ok(cells.first().and_then(Cell::text).map(str::to_owned))
}

/// Fails if `upstream` records another label than `own` in its `table`.
pub fn ensure_same_init(own: &str, upstream: &dyn Files, table: &str) -> Result<()> {
    let lacks_biases = |label: &str| label.ends_with(Prior::WITHOUT_BIASES);
    match assumed_init(upstream, table)? {
        Some(theirs) if lacks_biases(own) || lacks_biases(&theirs) => bail!(
            "the limit is known only with biases, and the network has `bias: false`; remove that, or set \
             `other_init: true` to use the limit of a network with biases"
        ),
        Some(theirs) if theirs != own => bail!(
            "it was made for {theirs}, and `init` is {own} here; give both the same `init` or \
             `zeta`, or set `other_init: true` if they are meant to differ"
        ),
        _ => Ok(()),
    }
}
