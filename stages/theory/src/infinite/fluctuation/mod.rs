//! The `fluctuation` stage.

mod gap;
mod population;

use anyhow::{Result, bail, ensure};
use faer::{Col, ColRef, Scale};
use respline_data::{Dataset, Fit, Init, Kinks, Prior, Samples, assumed_init};
use respline_stage::{Context, Cost, Count, Files, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::gap::Gap;

const MAX_POINTS: usize = 200;
const REFERENCE: &str = "reference";

/// Predicts, with nothing fitted, [how far](theory.md#the-error-at-any-width) a ReLU network with ASI ends from its
/// limit. At width n that gap is Bₙ(x) + G(x)/√n, for a bias Bₙ and a Gaussian process G. The data needs `adjust` with
/// `method: kernel` and the same `init`, and may have up to 200 training points.
///
/// Table `constants` has `max_constant` (the mean of max|G|, which is `variational_error` × √n), `rms_constant` (the root of
/// the mean of G², the same for `variational_rms`), and `norm_sq` (yᵀK⁻¹y: training adds `norm_sq`/n to the output
/// weights' sum of squares). Table `grid` has `x`, the limit `y`, and G's standard `deviation`.
///
/// With a `width`, `grid` also has the `bias`. `constants` then has that `width`, `max_bias`, and `expected_error`, which
/// is the mean of the largest gap to the limit, or to the input `reference`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fluctuation {
    /// As for `train`.
    init: Init,
    /// The number of hidden units, n. `onset` finds the greatest width at which `max_bias` is still `max_constant`/√n,
    /// or gives 100 if that is less.
    width: Option<Width>,
    /// With a `width`: whether `deviation` and `expected_error` allow for moving kinks, which damp G in narrow networks. It takes
    /// about ten times as long.
    moving: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a whole number from 1 to 1e9, or `onset`"
)]
#[schemars(inline)]
enum Width {
    Units(Count<1, 1_000_000_000>),
    Named(Onset),
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Onset {
    Onset,
}

impl Stage for Fluctuation {
    const KIND: &'static str = "fluctuation";
    const PORTS: &'static [Port] = &[Dataset::PORT, Prior::PORT, Port::one(REFERENCE).optional()];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            self.init.kinks == Kinks::Even,
            "init",
            "this stage predicts the noise of random kinks, which `kinks: even` does not have; for their \
             `max_bias`, write `w: {sphere: 1}` in its place",
        )?;
        Invalid::when(
            self.width.is_none() && (self.moving || ports.contains(&REFERENCE)),
            "width",
            "`moving` and the input `reference` need a `width`",
        )?;
        Prior::check(self.init, ports)
    }

    fn cost(&self) -> Cost {
        let is_slow = self.moving || matches!(self.width, Some(Width::Named(_)));
        Cost {
            seconds: if is_slow { 5.0 } else { 1.0 },
            bytes: 400 << 20,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        let Some(grid) = data.grid.as_ref().and_then(|grid| grid.x.on_line()) else {
            bail!(
                "the data has {} inputs, and the constant is known for one only",
                data.x.inputs()
            );
        };
        let Samples { x, y, .. } = data.to_interpolate()?;
        ensure!(
            x.len() <= MAX_POINTS,
            "the data has {} training points, and the limit is {MAX_POINTS}",
            x.len()
        );
        let prior = Prior::read(self.init, inputs, &data)?;
        inputs.read("data", |files| ensure_adjusted(files, &prior))?;

        let gap = Gap::new(&prior, self.init, [&x, &y], grid, context)?;
        let limit = gap.limit();
        let mut fluctuation = gap.frozen_fluctuation()?;
        let constant = fluctuation.mean_largest(&Col::zeros(grid.len()), context)?;
        let rms = fluctuation.deviations().norm_l2() / (grid.len() as f64).sqrt();
        let mut constants = Table::row([
            ("max_constant", constant.into()),
            ("rms_constant", rms.into()),
            ("norm_sq", gap.norm_sq().into()),
        ]);
        let mut on_grid = Table::new()
            .with("x", grid)
            .with("y", limit.iter().copied());

        if let Some(width) = self.width {
            let width = match width {
                Width::Units(Count(units)) => units as f64,
                Width::Named(Onset::Onset) => gap.onset(constant)?,
            };
            let bias = gap.bias(width)?;
            if self.moving {
                fluctuation = gap.moving_fluctuation(width)?;
            }
            let mut centre = bias.clone();
            if inputs.has(REFERENCE) {
                let reference = inputs.read(REFERENCE, |files| Fit::read(&data, files, "y"))?;
                centre += &limit - ColRef::from_slice(&reference.on_grid);
            }
            let root = width.sqrt();
            let error = fluctuation.mean_largest(&(Scale(root) * centre), context)? / root;
            constants = constants
                .with("width", [width as u64])
                .with("max_bias", [bias.norm_max()])
                .with("expected_error", [error]);
            on_grid = on_grid.with("bias", bias.iter().copied());
        }
        let on_grid = on_grid.with("deviation", fluctuation.deviations().iter().copied());
        Outputs::new()
            .table_with_csv("constants", &constants)?
            .table("grid", &on_grid)
    }
}

fn ensure_adjusted(data: &dyn Files, prior: &Prior) -> Result<()> {
    let Some(assumed) = assumed_init(data, "line")? else {
        bail!(
            "it lacks the `kernel` adjustment, without which a network's limit is no spline; give it \
             `adjust` with `method: kernel`"
        );
    };
    ensure!(
        assumed == prior.label(),
        "its `kernel` adjustment was made for {assumed}, and `init` is {} here; give both the same",
        prior.label()
    );
    Ok(())
}
