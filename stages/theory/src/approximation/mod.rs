//! The `approximation` stage.

mod aligned;
pub(crate) mod gram;
mod predicted;

use anyhow::{Context as _, Result, ensure};
use faer::{ColRef, Mat};
use respline_data::sphere::{Degree, Polynomial, length};
use respline_data::{Activation, Dataset, Fit, Stream, Units};
use respline_stage::{
    Amount, Cell, Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage,
};
use respline_table::prelude::*;
use respline_table::{Rows, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::gram::{Features, Step};
use self::predicted::Spectrum;
use crate::algebra;
use crate::draw;
use crate::params::{Dimension, Sweep};

/// For `rf` and `nt`.
const MAX_NEURONS: f64 = 1e6;
/// Of the number of `scales`, and of each.
const MAX_SCALES: f64 = 100.0;
/// How far rounding may move a number of about 1.
const ROUNDING: f64 = 1e-9;

/// The least squared error that a model can reach on a polynomial of one direction v, on the sphere of radius √d. It is
/// computed from series up to degree 40, or by quadrature, with no sampling of inputs.
///
/// For `rf` and `nt` one factorisation serves all numbers of neurons. With the inputs `network` (a `train` stage with
/// `keep_start`) and `data` (its `dataset` with `degrees`), they have that network's starting weights and that data's v.
/// The data needs the same `d` and `degrees`, and the default `radius` and `scale`.
///
/// Table `errors` has `neurons` and `error`. But for `aligned` it also has `parameters`; `exponent`, the e with dᵉ
/// parameters; and `plateau`, the squared norm of the target's degrees above e. `rf` and `nt` add `singular`, which is
/// true once the features are dependent to within rounding error, so that `error` is an upper bound. Their table `needed`
/// has `goal`, and the `neurons` at which the error falls to it, interpolated, or empty if it never does.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approximation {
    /// `rf` is Σ aᵢσ(wᵢ·x), and `nt` the neural tangent model Σ σ′(wᵢ·x)(bᵢ·x), each with fixed random unit vectors wᵢ.
    /// `rf-predicted` predicts the error of `rf` from its kernel's spectrum, at any size. `aligned` is Σ aᵢσ(wᵢ·x) with each wᵢ
    /// along v. It is built and not trained, so it shows what a network can express.
    #[serde(default)]
    model: Model,
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// The dimension.
    d: Dimension,
    /// The target has norm 1, in equal parts of these degrees.
    degrees: Sweep<Degree>,
    /// A sweep of N, for all but `aligned`. `rf` and `nt` round it, and take up to a million.
    neurons: Option<Sweep<Positive>>,
    /// For `aligned`: each length s gives two neurons, with w = ±sv. There may be 100, each at most 100.
    scales: Option<Sweep<Amount>>,
    /// For `rf` and `nt` without inputs: the error is a mean over this many random v.
    #[serde(default = "Count::<1, 10_000>::of::<16>")]
    directions: Count<1, 10_000>,
    /// The error, below 1, that the table `needed` asks for.
    #[serde(default = "half")]
    goal: Positive,
    /// It decides the weights and the directions.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Model {
    #[default]
    Rf,
    Nt,
    RfPredicted,
    Aligned,
}

fn half() -> Positive {
    Positive(0.5)
}

impl Stage for Approximation {
    const KIND: &'static str = "approximation";
    const PORTS: &'static [Port] = &[Dataset::PORT.optional(), Port::one("network").optional()];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        let is_aligned = self.model == Model::Aligned;
        Invalid::when(
            self.scales.is_some() != is_aligned || self.neurons.is_some() == is_aligned,
            "model",
            "`aligned` takes `scales`, and the other models take `neurons`",
        )?;
        Invalid::when(
            !ports.is_empty() && (ports.len() == 1 || self.features().is_none()),
            "model",
            "the inputs `data` and `network` go together, and with `rf` or `nt` only",
        )?;
        if let Some(scales) = &self.scales {
            let message = format!("takes up to {MAX_SCALES} values, each at most {MAX_SCALES}");
            let is_too_much = scales.count().max(scales.largest()) > MAX_SCALES;
            Invalid::when(is_too_much, "scales", message)?;
        }
        if let (Some(_), Some(neurons)) = (self.features(), &self.neurons) {
            let is_valid = neurons.values().all(|n| (1.0..=MAX_NEURONS).contains(&n));
            let message = format!("must be from 1 to {MAX_NEURONS} for this model");
            Invalid::when(!is_valid, "neurons", message)?;
        }
        Invalid::when(
            self.goal.0 >= 1.0,
            "goal",
            "must be below 1, which is the error with no neurons",
        )
    }

    fn cost(&self) -> Cost {
        /// The operations that sum the series for one entry of the Gram matrix.
        const FOR_ENTRY: f64 = 500.0;
        /// Each scale adds two neurons, and two pieces of 200 nodes for each neuron.
        const ENTRIES_FOR_SCALES: f64 = 1600.0;
        if let Some(scales) = &self.scales {
            let entries = ENTRIES_FOR_SCALES * scales.count().powi(2);
            return algebra::cost(20.0 * entries * scales.count(), 4.0 * entries);
        }
        let (Some(features), Some(neurons)) = (self.features(), &self.neurons) else {
            return Cost::SMALL;
        };
        let (neurons, directions) = (neurons.largest(), self.directions.0 as f64);
        let size = neurons * features.per_neuron(self.d.get()) as f64;
        algebra::cost(
            size * size * (size / 3.0 + FOR_ENTRY),
            size * (size + directions) + self.d.0 as f64 * (neurons + directions),
        )
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let d = self.d.0 as f64;
        let target = Polynomial::of_degrees(self.degrees.sizes());
        if let Some(scales) = &self.scales {
            let w = Vec::from_iter(scales.values().flat_map(|scale| [scale, -scale]));
            let error = aligned::error(self.activation, d, &target, &w)?;
            let errors = Table::row([("neurons", w.len().into()), ("error", error.into())]);
            return Outputs::new().table("errors", &errors);
        }
        let neurons = self.neurons.as_ref().context("`neurons` is missing")?;
        let f = &target.coefficients;
        if let Some(features) = self.features() {
            return self.exact(features, &target, &neurons.whole(), inputs, context);
        }
        let spectrum = Spectrum::new(self.activation, d);
        let mut errors = Rows::new();
        for neurons in neurons.values() {
            let cells = [
                ("neurons", neurons.into()),
                ("parameters", neurons.into()),
                ("error", spectrum.error(f, neurons).into()),
            ];
            errors.push(cells.into_iter().chain(position(f, d, neurons)));
        }
        Outputs::new().table("errors", &errors.finish())
    }
}

impl Approximation {
    fn features(&self) -> Option<Features> {
        match self.model {
            Model::Rf => Some(Features::Rf),
            Model::Nt => Some(Features::Nt),
            Model::RfPredicted | Model::Aligned => None,
        }
    }

    /// For these increasing numbers of neurons.
    fn exact(
        &self,
        features: Features,
        target: &Polynomial,
        sizes: &[usize],
        inputs: &Inputs,
        context: &Context,
    ) -> Result<Outputs> {
        let f = &target.coefficients;
        let (d, most) = (self.d.get(), sizes[sizes.len() - 1]);
        let [w, v] = match inputs.has("network") {
            true => self.given(target, most, inputs, context)?,
            false => [
                draw::on_sphere(self.seed, Stream::Weights, [d, most], 1.0),
                draw::on_sphere(self.seed, Stream::Target, [d, self.directions.get()], 1.0),
            ],
        };
        let steps = features.errors(self.activation, f, w.as_ref(), v.as_ref())?;
        let mut errors = Rows::new();
        for &neurons in sizes {
            let step = &steps[neurons - 1];
            let parameters = neurons * features.per_neuron(d);
            let mut cells = vec![
                ("neurons", neurons.into()),
                ("parameters", parameters.into()),
                ("error", step.error.into()),
            ];
            cells.extend(position(f, d as f64, parameters as f64));
            cells.push(("singular", step.singular.into()));
            errors.push(cells);
        }
        let goal = self.goal.0;
        let needed = Table::row([
            ("goal", goal.into()),
            ("neurons", needed(&steps, goal).into()),
        ]);
        Outputs::new()
            .table("errors", &errors.finish())?
            .table("needed", &needed)
    }

    /// The starting weights of the network's first `neurons` units, and the data's direction.
    fn given(
        &self,
        target: &Polynomial,
        neurons: usize,
        inputs: &Inputs,
        context: &Context,
    ) -> Result<[Mat<f64>; 2]> {
        let data = Dataset::read(inputs, context)?;
        inputs.read("network", |files| Fit::read(&data, files, "y"))?;
        let units = inputs.read("network", Units::read)?;
        let direction = inputs.read("data", |files| {
            let table = files.find_table(Some(Polynomial::DIRECTION))?;
            let table = table.context("it is no `dataset` with `degrees`")?;
            table.numbers("v")
        })?;
        ensure!(
            [units.w.inputs(), direction.len()] == [self.d.get(); 2],
            "`d` is {}, and the network has {} inputs and the data {}",
            self.d.0,
            units.w.inputs(),
            direction.len()
        );
        inputs.read("data", |_| ensure_target(&data, target, &direction))?;
        ensure!(
            units.activation == self.activation,
            "`activation` is not the network's; give both the same"
        );
        ensure!(
            neurons <= units.a.len(),
            "`neurons` is {neurons}, and the network has {}",
            units.a.len()
        );
        let w = algebra::as_columns(&units.w.select(0..neurons));
        let is_unit = |w: ColRef<f64>| (w.norm_l2() - 1.0).abs() < ROUNDING;
        ensure!(
            units.b.is_empty() && w.col_iter().all(is_unit),
            "the network needs `bias: false` and `init: {{w: {{sphere: 1}}}}`"
        );
        Ok([w, ColRef::from_slice(&direction).as_mat().to_owned()])
    }
}

/// Fails unless the data's true function is the `target` along `v`, on the sphere of radius √d.
fn ensure_target(data: &Dataset, target: &Polynomial, v: &[f64]) -> Result<()> {
    let grid = data.grid.as_ref().context("it has no grid")?;
    let d = v.len() as f64;
    let is_near = |a: f64, b: f64| (a - b).abs() <= ROUNDING * b.abs().max(1.0);
    for (x, &y) in grid.x.all_numbers().chunks(v.len()).zip(&grid.y) {
        ensure!(
            is_near(length(x), d.sqrt()),
            "the error is known only on the sphere of radius √d; leave out its `radius`"
        );
        let along = x.iter().zip(v).map(|(x, v)| x * v).sum();
        ensure!(
            is_near(y, target.at(d, along)),
            "its y is not this stage's target; give both the same `degrees`, and leave out its `scale`"
        );
    }
    Ok(())
}

/// The number of neurons, interpolated, at which the error falls to `goal`.
fn needed(steps: &[Step], goal: f64) -> Option<f64> {
    let last = steps.iter().position(|step| step.error <= goal)?;
    let before = if last == 0 {
        1.0
    } else {
        steps[last - 1].error
    };
    Some(last as f64 + (before - goal) / (before - steps[last].error))
}

/// Where a model stands on the staircase. With dᵉ parameters it fits only the degrees up to e, as d grows
/// (Ghorbani et al. 2019).
fn position(f: &[f64], d: f64, parameters: f64) -> [(&'static str, Cell); 2] {
    let is_unreached = |(k, _): &(u32, _)| libm::pow(d, f64::from(*k)) > parameters;
    let unreached = (0..).zip(f).filter(is_unreached);
    let plateau = unreached.fold(0.0, |sum, (_, f)| sum + f * f);
    [
        ("exponent", (libm::log(parameters) / libm::log(d)).into()),
        ("plateau", plateau.into()),
    ]
}
