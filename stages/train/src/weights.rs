//! A network as a safetensors file.
//!
//! A shallow network has `w`, `b` and `a`, and with ASI also `w_twin`, `b_twin` and `a_twin`. A deep
//! one has `<i>.weight` and `<i>.bias` for each layer from 0, and with layer normalisation
//! `<i>.norm.weight` and `<i>.norm.bias`. With `bias: false`, `b` and `<i>.bias` are left out. Matrices are indexed [output][input].

use anyhow::{Context, Result, bail, ensure};
use candle_core::safetensors::load_buffer;
use candle_core::{DType, Device};
use respline_stage::Files;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::network::{Layer, Model, Network};

pub const FILE: &str = "weights.safetensors";

/// A part of a network as the file has it.
struct Entry {
    name: String,
    shape: Vec<usize>,
}

/// One for each part that is not empty, in the order of [`Network::parameters`].
fn entries(network: &Network) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (stack, suffix) in network.stacks.iter().zip(["", "_twin"]) {
        for (index, layer) in stack.iter().enumerate() {
            let matrix = vec![layer.outputs(), layer.inputs];
            let vector = vec![layer.outputs()];
            let mut add = |name: String, shape: &[usize]| {
                let shape = shape.to_vec();
                entries.push(Entry { name, shape });
            };
            match (network.form.model, index) {
                (Model::Deep, _) => {
                    add(format!("{index}.weight"), &matrix);
                    if !layer.bias.is_empty() {
                        add(format!("{index}.bias"), &vector);
                    }
                    if !layer.gain.is_empty() {
                        add(format!("{index}.norm.weight"), &vector);
                        add(format!("{index}.norm.bias"), &vector);
                    }
                }
                // For one input `w` is a vector, as `a` is for one output.
                (_, 0) => {
                    add(format!("w{suffix}"), &matrix[..layer.inputs.min(2)]);
                    if !layer.bias.is_empty() {
                        add(format!("b{suffix}"), &vector);
                    }
                }
                _ => add(
                    format!("a{suffix}"),
                    &matrix[usize::from(layer.outputs() == 1)..],
                ),
            }
        }
    }
    entries
}

pub fn to_safetensors(network: &Network) -> Result<Vec<u8>> {
    let parts = network.stacks.iter().flatten().flat_map(Layer::parts);
    let to_bytes = |part: &Vec<f64>| Vec::from_iter(part.iter().flat_map(|it| it.to_le_bytes()));
    let bytes = Vec::from_iter(parts.filter(|part| !part.is_empty()).map(to_bytes));
    let mut views = Vec::new();
    for (Entry { name, shape }, bytes) in entries(network).into_iter().zip(&bytes) {
        views.push((name, TensorView::new(Dtype::F64, shape, bytes)?));
    }
    Ok(safetensors::serialize(views, None)?)
}

/// A network `like` this one, with the weights that a stage wrote.
pub fn read(files: &dyn Files, like: &Network) -> Result<Network> {
    ensure!(
        files.names().contains(&FILE),
        "it has no `{FILE}`; `train` writes that unless it diverges, and above width 10,000 only with `weights: true`"
    );
    from_safetensors(&files.read(FILE)?, like)
}

/// The same from the bytes of the `file`. Its numbers may have any precision.
pub fn from_safetensors(file: &[u8], like: &Network) -> Result<Network> {
    let tensors = load_buffer(file, &Device::Cpu);
    let mut tensors = tensors
        .ok()
        .with_context(|| format!("`{FILE}` is no safetensors file"))?;
    let mut found = Vec::from_iter(tensors.keys().map(|name| format!("`{name}`")));
    found.sort();
    let mut values = Vec::new();
    for Entry { name, shape } in entries(like) {
        let Some(tensor) = tensors.remove(&name) else {
            bail!(
                "this network needs the weights `{name}`, and there are only {}",
                found.join(", ")
            );
        };
        ensure!(
            tensor.dims() == shape,
            "`{name}` has the shape {:?}, and this network needs {shape:?}",
            tensor.dims()
        );
        let part: Vec<f64> = tensor.flatten_all()?.to_dtype(DType::F64)?.to_vec1()?;
        ensure!(
            part.iter().all(|value| value.is_finite()),
            "`{name}` holds a number that is not finite"
        );
        values.extend(part);
    }
    if let Some(name) = tensors.keys().min() {
        bail!("this network has no place for the weights `{name}`");
    }
    Ok(like.with_parameters(values.into_iter()))
}
