//! A network and its weights, as every backend takes it and gives it back.

use std::f64::consts::FRAC_1_SQRT_2;

use respline_data::Activation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What layer normalisation adds to the variance, as in PyTorch.
pub const NORM_EPSILON: f64 = 1e-5;

/// f(x) = scale·(g(x) − g′(x)), where g and g′ are *stacks* of layers. Only `asi` has a g′.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub form: Form,
    /// Each has hidden layers, and then a linear one that gives the outputs.
    pub stacks: Vec<Vec<Layer>>,
}

/// What training leaves as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub model: Model,
    pub activation: Activation,
    pub scale: f64,
    /// Whether each hidden layer after the first adds its input to its output.
    pub residual: bool,
    /// Whether ASI's twins share their hidden layer.
    pub tied: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    #[default]
    Asi,
    Shallow,
    Deep,
}

/// z = Wx + b. Layer normalisation then gives z a mean of 0 and a variance of 1, multiplies it by
/// `gain` and adds `shift`. A part that the layer lacks is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layer {
    pub inputs: usize,
    /// Indexed [output][input], as in PyTorch.
    pub weights: Vec<f64>,
    pub bias: Vec<f64>,
    pub gain: Vec<f64>,
    pub shift: Vec<f64>,
}

impl Form {
    pub fn new(model: Model, activation: Activation) -> Self {
        let scale = match model {
            Model::Asi => FRAC_1_SQRT_2,
            Model::Shallow | Model::Deep => 1.0,
        };
        Self {
            model,
            activation,
            scale,
            residual: false,
            tied: false,
        }
    }

    /// What each stack's outputs are multiplied by.
    pub fn factors(self) -> [f64; 2] {
        [self.scale, -self.scale]
    }

    pub fn stacks(self) -> usize {
        1 + usize::from(self.model == Model::Asi)
    }
}

impl Layer {
    pub fn new(inputs: usize, weights: Vec<f64>, bias: Vec<f64>) -> Self {
        Self {
            inputs,
            weights,
            bias,
            ..Self::default()
        }
    }

    pub fn outputs(&self) -> usize {
        self.weights.len() / self.inputs
    }

    pub fn parts(&self) -> [&Vec<f64>; 4] {
        [&self.weights, &self.bias, &self.gain, &self.shift]
    }

    pub fn parts_mut(&mut self) -> [&mut Vec<f64>; 4] {
        [
            &mut self.weights,
            &mut self.bias,
            &mut self.gain,
            &mut self.shift,
        ]
    }
}

impl Network {
    /// `stack`, and for `asi` an equal twin.
    pub fn new(form: Form, stack: Vec<Layer>) -> Self {
        let stacks = vec![stack; form.stacks()];
        Self { form, stacks }
    }

    /// The first stack's.
    pub fn layers(&self) -> &[Layer] {
        &self.stacks[0]
    }

    pub fn outputs(&self) -> usize {
        self.layers().last().map_or(0, Layer::outputs)
    }

    /// The hidden units of all the stacks.
    pub fn unit_count(&self) -> usize {
        let hidden = self.layers()[1..].iter().map(|above| above.inputs);
        self.stacks.len() * hidden.sum::<usize>()
    }

    pub fn parameter_count(&self) -> usize {
        let layers = self.stacks.iter().flatten();
        layers.flat_map(Layer::parts).map(Vec::len).sum()
    }

    /// All the parameters, layer by layer.
    pub fn parameters(&self) -> impl Iterator<Item = f64> {
        let layers = self.stacks.iter().flatten();
        layers.flat_map(Layer::parts).flatten().copied()
    }

    /// This network with other [`parameters`](Self::parameters).
    pub(crate) fn with_parameters(&self, values: impl Iterator<Item = f64>) -> Self {
        let mut network = self.clone();
        let layers = network.stacks.iter_mut().flatten();
        for (parameter, value) in layers.flat_map(Layer::parts_mut).flatten().zip(values) {
            *parameter = value;
        }
        network
    }

    /// For one hidden layer and one output: each unit's K − 2 weights w, its b and its a.
    ///
    /// With ASI each unit is followed by its twin, whose a holds the minus sign. Every optimiser
    /// treats a and −a alike, so a kernel that works on units needs to know nothing of twins.
    #[inline(always)]
    pub(crate) fn units<const K: usize>(&self) -> impl ExactSizeIterator<Item = [f64; K]> {
        let form = self.form;
        let parts = [0, self.stacks.len() - 1].map(|stack| {
            let layers = &self.stacks[stack];
            [&layers[0].weights, &layers[0].bias, &layers[1].weights].map(Vec::as_slice)
        });
        (0..self.unit_count()).map(
            #[inline(always)]
            move |index| {
                let (stack, unit, sign) = form.place_of_unit(index);
                let [w, b, a] = parts[stack];
                let mut values = [sign * a[unit]; K];
                values[..K - 2].copy_from_slice(&w[unit * (K - 2)..][..K - 2]);
                values[K - 2] = b[unit];
                values
            },
        )
    }

    /// The inverse of [`units`](Self::units).
    pub(crate) fn of_units<const K: usize>(
        form: Form,
        count: usize,
        units: impl Iterator<Item = [f64; K]>,
    ) -> Self {
        let width = count / form.stacks();
        let room = |_| [K - 2, 1, 1].map(|size| Vec::with_capacity(size * width));
        let mut parts = Vec::from_iter((0..form.stacks()).map(room));
        for (index, values) in units.enumerate() {
            let (stack, _, sign) = form.place_of_unit(index);
            let [w, b, a] = &mut parts[stack];
            w.extend_from_slice(&values[..K - 2]);
            b.push(values[K - 2]);
            a.push(sign * values[K - 1]);
        }
        let layers = |[w, b, a]: [Vec<f64>; 3]| {
            vec![Layer::new(K - 2, w, b), Layer::new(width, a, Vec::new())]
        };
        let stacks = parts.into_iter().map(layers).collect();
        Self { form, stacks }
    }

    #[inline(always)]
    pub(crate) fn set_unit<const K: usize>(&mut self, index: usize, values: [f64; K]) {
        let (stack, unit, sign) = self.form.place_of_unit(index);
        let stack = &mut self.stacks[stack];
        stack[0].weights[unit * (K - 2)..][..K - 2].copy_from_slice(&values[..K - 2]);
        stack[0].bias[unit] = values[K - 2];
        stack[1].weights[unit] = sign * values[K - 1];
    }
}

impl Form {
    /// The stack of one of the [`units`](Network::units), its place there, and its sign.
    #[inline(always)]
    fn place_of_unit(self, index: usize) -> (usize, usize, f64) {
        match self.model {
            Model::Asi => (index % 2, index / 2, [1.0, -1.0][index % 2]),
            Model::Shallow | Model::Deep => (0, index, 1.0),
        }
    }
}
