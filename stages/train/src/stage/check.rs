//! The combinations of parameters that `train` refuses when planning.

use respline_data::{Init, Kinks, Prior};
use respline_stage::Invalid;

use super::params::{START, Train};
use crate::architecture::{Norm, OuterInit, OuterScale};
use crate::kernels::Kernel;
use crate::layers::{Layers, MAX_LAYERS};
use crate::network::Model;
use crate::optimizer::Optimizer;
use crate::setup::Backend;

pub fn all(train: &Train, ports: &[&str]) -> Result<(), Invalid> {
    Prior::check(train.init, ports)?;
    let has_zeta = ports.contains(&Prior::PORT.name);
    Invalid::when(
        has_zeta && train.model == Model::Deep,
        "model",
        "`deep` does not take the input `zeta`",
    )?;
    Invalid::when(
        has_zeta && ports.contains(&START),
        "init",
        "give either the input `zeta` or the input `start`",
    )?;
    Invalid::when(
        !train.bias && (has_zeta || train.init.kinks == Kinks::Even),
        "bias",
        "without biases every kink is at 0, so `zeta` and `kinks: even` need them",
    )?;
    Invalid::when(
        !train.bias && train.init.b != Init::default().b,
        "init",
        "`b` has no effect with `bias: false`",
    )?;
    Invalid::when(
        train.tied && train.model != Model::Asi,
        "tied",
        "this applies to `model: asi` only",
    )?;
    match train.model {
        Model::Deep => deep(train)?,
        Model::Asi | Model::Shallow => shallow(train)?,
    }
    optimizer(train)?;
    backend(train)?;
    train.stop.check()?;
    let max_steps = train.stop.max_steps.0;
    train.trace.map_or(Ok(()), |trace| trace.check(max_steps))
}

fn shallow(train: &Train) -> Result<(), Invalid> {
    for (name, is_set) in [
        ("layers", matches!(train.layers, Layers::Shares(_))),
        ("outer_init", train.outer_init != OuterInit::Init),
        ("residual", train.residual),
        ("norm", train.norm != Norm::None),
    ] {
        Invalid::when(is_set, name, "this applies to `model: deep` only")?;
    }
    Ok(())
}

fn deep(train: &Train) -> Result<(), Invalid> {
    for (name, value, is_set) in [
        ("init", "kinks: even", train.init.kinks == Kinks::Even),
        ("outer_scale", "ntk", train.outer_scale == OuterScale::Ntk),
        ("keep_start", "true", train.keep_start),
    ] {
        let message = format!("`{value}` applies to `asi` and `shallow` only");
        Invalid::when(is_set, name, message)?;
    }
    Invalid::when(
        train.outer_init == OuterInit::Pytorch && train.outer_scale != OuterScale::Root,
        "outer_scale",
        "give either this or `outer_init`",
    )?;
    let count = train.layers.count();
    Invalid::when(
        !(1..=MAX_LAYERS as usize).contains(&count),
        "layers",
        format!("give from 1 to {MAX_LAYERS} shares"),
    )?;
    Invalid::when(
        train.width.get() < count,
        "width",
        format!("{count} layers need at least as many units"),
    )?;
    let sizes = train.layers.sizes(train.width.get());
    Invalid::when(
        sizes.contains(&0),
        "width",
        format!("each layer needs a unit, and these shares give {sizes:?}"),
    )?;
    Invalid::when(
        train.residual && sizes.iter().any(|size| *size != sizes[0]),
        "residual",
        format!("this needs layers of one size, and `width` and `layers` give {sizes:?}"),
    )
}

fn optimizer(train: &Train) -> Result<(), Invalid> {
    Invalid::when(
        train.momentum.is_some() && train.optimizer != Optimizer::Momentum,
        "momentum",
        "this applies to `optimizer: momentum` only",
    )?;
    Invalid::when(
        train.betas.is_some() && train.optimizer != Optimizer::Adam,
        "betas",
        "this applies to `optimizer: adam` only",
    )?;
    let rule = train.rule();
    Invalid::when(rule.momentum >= 1.0, "momentum", "must be below 1")?;
    let is_too_large = rule.betas.iter().any(|beta| *beta >= 1.0);
    Invalid::when(is_too_large, "betas", "each must be below 1")
}

fn backend(train: &Train) -> Result<(), Invalid> {
    let refusal = Kernel::choose(train.backend, &train.planned_job()).err();
    let refusal = refusal.map(|error| error.to_string());
    Invalid::when(refusal.is_some(), "backend", refusal.unwrap_or_default())?;
    Invalid::when(
        train.tolerance.is_some() && train.backend != Backend::Leap,
        "tolerance",
        "this applies to `backend: leap` only",
    )
}
