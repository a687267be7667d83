//! A network as a safetensors file.

use anyhow::Result;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::network::Network;

/// Shallow networks have `w`, `b` and `a`, and with ASI also `w_twin`, `b_twin` and `a_twin`. Deep ones
/// have `<i>.weight`, indexed [output][input], and `<i>.bias` for each layer from 0.
pub fn to_safetensors(network: &Network) -> Result<Vec<u8>> {
    let mut tensors = Vec::new();
    let mut add = |name: String, shape: Vec<usize>, values: &[f64]| {
        tensors.push((
            name,
            shape,
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect::<Vec<u8>>(),
        ));
    };
    match network {
        Network::Shallow(shallow) => {
            for (half, suffix) in shallow.halves().iter().zip(["", "_twin"]) {
                for (values, name) in half.iter().zip(["w", "b", "a"]) {
                    add(format!("{name}{suffix}"), vec![values.len()], values);
                }
            }
        }
        Network::Deep(layers) => {
            for (i, layer) in layers.iter().enumerate() {
                add(
                    format!("{i}.weight"),
                    vec![layer.bias.len(), layer.inputs],
                    &layer.weights,
                );
                add(format!("{i}.bias"), vec![layer.bias.len()], &layer.bias);
            }
        }
    }
    let views = tensors
        .iter()
        .map(|(name, shape, bytes)| Ok((name, TensorView::new(Dtype::F64, shape.clone(), bytes)?)));
    Ok(safetensors::serialize(
        views.collect::<Result<Vec<_>>>()?,
        None,
    )?)
}
