use respline_data::{Activation, Distribution, Init, Kinks, OutputInit, Points};
use respline_stage::Positive;

use super::descent;
use super::problem::{self, Problem, architecture};
use crate::architecture::OuterInit;
use crate::network::{Model, Network};
use crate::weights::{from_safetensors, to_safetensors};

fn draw(model: Model, width: usize, init: Init, seed: u64) -> Network {
    let hidden = match model {
        Model::Deep => vec![width / 2; 2],
        _ => vec![width],
    };
    problem::draw(&architecture(model, hidden), init, seed)
}

/// In the order in which they are drawn.
fn parameters(network: &Network) -> Vec<f64> {
    match network.form.model {
        Model::Deep => network.parameters().collect(),
        _ => network.units::<3>().flatten().collect(),
    }
}

const NORMAL: Init = Init {
    w: Distribution::Normal(Positive(1.0)),
    b: Distribution::Normal(Positive(3.0)),
    a: None,
    kinks: Kinks::Random,
};

/// If this fails, every published number has changed.
#[test]
fn starting_weights_are_pinned() {
    assert_eq!(
        parameters(&draw(Model::Shallow, 2, Init::default(), 0)),
        [
            0.9485768318391024,
            0.4671781371750128,
            -0.6303510444772713,
            0.7966736177827731,
            0.2758108692655399,
            0.1223676679806592
        ]
    );
    assert_eq!(
        parameters(&draw(Model::Asi, 1, NORMAL, 7)),
        [
            -0.4606796176463315,
            2.2058132073492946,
            0.6090193333944263,
            -0.4606796176463315,
            2.2058132073492946,
            -0.6090193333944263
        ]
    );
    assert_eq!(
        parameters(&draw(Model::Deep, 2, Init::default(), 1)),
        [
            -0.2476844774429212,
            -1.5606184966705712,
            -0.18709436037548244,
            -0.952614537579767,
            0.6984574630955372,
            0.5673587299626126
        ]
    );
}

#[test]
fn starting_weights_have_the_stated_moments() {
    let width = 200_000;
    for (init, variances) in [
        (Init::default(), [1.0 / 3.0, 4.0 / 3.0]),
        (NORMAL, [1.0, 9.0]),
    ] {
        let values = parameters(&draw(Model::Shallow, width, init, 3));
        for (k, variance) in variances
            .into_iter()
            .chain([1.0 / (3.0 * width as f64)])
            .enumerate()
        {
            let moment = |power| {
                values
                    .iter()
                    .skip(k)
                    .step_by(3)
                    .map(|value| value.powi(power))
                    .sum::<f64>()
                    / width as f64
            };
            assert!(
                moment(1).abs() < 0.01 * variance.sqrt()
                    && (moment(2) / variance - 1.0).abs() < 0.015
            );
        }
    }
}

#[test]
fn asi_starts_at_exactly_zero() {
    let network = draw(Model::Asi, 333, Init::default(), 0);
    let x = Points::new(1, vec![-1.0, 0.3, 1.0]);
    let mut run = descent(&x, &[0.0; 3], 0.0, 0);
    for activation in [Activation::LeakyRelu, Activation::Gelu] {
        let network = network.clone().with(activation);
        for backend in run.backends(&network) {
            run.setup.backend = backend;
            let kernel = run.kernel(&network).unwrap();
            let outputs = kernel.start(&network, run.setup).unwrap().outputs();
            assert_eq!(outputs.unwrap(), [0.0; 3]);
        }
    }
}

#[test]
fn the_output_weights_scale_changes_nothing_else() {
    let usual = parameters(&draw(Model::Shallow, 50, Init::default(), 3));
    for scale in [0.0, 4.0] {
        let init = Init {
            a: Some(OutputInit::Uniform(scale)),
            ..Init::default()
        };
        let factors = [1.0, 1.0, scale].into_iter().cycle();
        let expected = Vec::from_iter(
            usual
                .iter()
                .zip(factors)
                .map(|(value, factor)| value * factor),
        );
        assert_eq!(parameters(&draw(Model::Shallow, 50, init, 3)), expected);
    }
}

#[test]
fn pytorchs_outer_layers_are_uniform_up_to_one_over_the_root_of_their_inputs() {
    let mut architecture = architecture(Model::Deep, vec![400, 100]);
    architecture.inputs = 25;
    architecture.outputs = 300;
    architecture.outer_init = OuterInit::Pytorch;
    let network = problem::draw(&architecture, Init::default(), 0);
    let bounds = [[0.2, 0.2], [1.0, 2.0], [0.1, 0.1]];
    for (layer, bounds) in network.layers().iter().zip(bounds) {
        for (values, bound) in layer.parts().into_iter().zip(bounds) {
            let largest = values.iter().fold(0.0, |largest, it| it.abs().max(largest));
            assert!((0.9 * bound..=bound).contains(&largest), "{largest}");
        }
    }
}

#[test]
fn any_network_comes_back_from_its_file() {
    for seed in 0..100 {
        let network = Problem::of_any_shape(seed).start;
        let numbered = network.with_parameters((0..).map(f64::from));
        let file = to_safetensors(&numbered).unwrap();
        assert!(from_safetensors(&file, &network).unwrap() == numbered);
    }
}
