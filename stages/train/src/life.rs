//! Whether a network has died.
//!
//! A unit is *live* if its value or its slope is other than zero at some training point. A network
//! is *dead* if every way from its inputs to its outputs leads through a layer with no live unit.

use anyhow::Result;
use respline_data::Points;
use respline_stage::Context;

use crate::network::{Form, Layer, NORM_EPSILON, Network};

/// This is slow only for a dead network, as a point or two show that a network lives.
pub fn is_dead(network: &Network, x: &Points, context: &Context) -> Result<bool> {
    let form = network.form;
    for stack in &network.stacks {
        // A residual network has a way around each layer but the first.
        let needed = if form.residual { 1 } else { stack.len() - 1 };
        let mut lives = vec![false; needed];
        for point in 0..x.count() {
            context.proceed()?;
            mark_live_layers(form, stack, x.to_numbers(point..point + 1), &mut lives);
            if !lives.contains(&false) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

fn mark_live_layers(form: Form, stack: &[Layer], mut values: Vec<f64>, lives: &mut [bool]) {
    let last = lives.len() - 1;
    let is_live = |z: f64| form.activation.at(z) != (0.0, 0.0);
    for (index, layer) in stack[..=last].iter().enumerate() {
        let mut z = (0..layer.outputs()).map(|unit| before_norm(layer, unit, &values));
        // The first live unit of a wide layer is soon found.
        if index == last && layer.gain.is_empty() {
            lives[index] |= z.any(is_live);
            return;
        }
        let z = normalised(layer, z.collect());
        lives[index] |= z.iter().copied().any(is_live);
        values = z.iter().map(|&z| form.activation.at(z).0).collect();
    }
}

fn before_norm(layer: &Layer, unit: usize, inputs: &[f64]) -> f64 {
    let weights = &layer.weights[unit * layer.inputs..];
    let product: f64 = weights.iter().zip(inputs).map(|(w, x)| w * x).sum();
    product + layer.bias.get(unit).unwrap_or(&0.0)
}

fn normalised(layer: &Layer, z: Vec<f64>) -> Vec<f64> {
    if layer.gain.is_empty() {
        return z;
    }
    let mean = z.iter().sum::<f64>() / z.len() as f64;
    let variance = z.iter().map(|z| (z - mean) * (z - mean)).sum::<f64>() / z.len() as f64;
    let deviation = (variance + NORM_EPSILON).sqrt();
    let scaled = |unit: usize| (z[unit] - mean) / deviation * layer.gain[unit] + layer.shift[unit];
    (0..z.len()).map(scaled).collect()
}
