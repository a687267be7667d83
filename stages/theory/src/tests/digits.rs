use std::io::Write;

use faer::Mat;
use flate2::write::GzEncoder;
use respline_stage::{Amount, Context, Count, Input, Inputs};
use respline_table::prelude::*;
use serde_json::json;

use super::{assert_near, outputs, parse};
use crate::digits::idx;
use crate::digits::sample::Recipe;
use crate::draw::{Draw, Stream};
use crate::{DigitFeatures, DigitNetwork, Mnist};

fn digits() -> Inputs<'static> {
    Inputs::new().with(
        "data",
        Input::one(outputs::<Mnist>(json!({}), &Inputs::new())),
    )
}

fn recipe(label_noise: f64) -> Recipe {
    Recipe {
        samples: Count(60),
        pool: Count(4),
        label_noise: Amount(label_noise),
        seed: Count(0),
    }
}

#[test]
fn idx_files_are_read_whole_or_refused_with_the_cause() {
    let file = |header: &[u32], body: &[u8]| {
        header
            .iter()
            .flat_map(|n| n.to_be_bytes())
            .chain(body.iter().copied())
            .collect::<Vec<_>>()
    };
    let pixels: Vec<u8> = (0..2 * 784).map(|i| (i % 251) as u8).collect();
    let plain = file(&[0x803, 2, 28, 28], &pixels);
    let mut zipped = GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(&plain).unwrap();
    for whole in [plain.clone(), zipped.finish().unwrap()] {
        assert_eq!(idx::images(&whole).unwrap(), pixels);
        for end in 0..whole.len() {
            assert!(
                idx::images(&whole[..end])
                    .unwrap_err()
                    .to_string()
                    .contains("cut short"),
                "{end}"
            );
        }
    }
    for (result, cause) in [
        (idx::labels(&plain), "holds images, not labels"),
        (
            idx::images(&file(&[0x801, 1], &[3])),
            "holds labels, not images",
        ),
        (idx::labels(&file(&[0x801, 2], &[3, 12])), "label 2 is 12"),
        (
            idx::labels(&file(&[0x801, 1], &[3, 4])),
            "more than the 1 bytes",
        ),
        (
            idx::images(&file(&[0x803, u32::MAX, 28, 28], &[])),
            "4294967295 items",
        ),
        (idx::images(&file(&[0x803, 1, 32, 32], &[])), "32×32"),
        (idx::images(b"<html>404</html>"), "no IDX file"),
    ] {
        assert!(result.unwrap_err().to_string().contains(cause), "{cause}");
    }
}

#[test]
fn a_sample_is_shuffled_and_normalised_and_its_noise_changes_only_labels() {
    let data = digits();
    assert_eq!(
        data.table("data").unwrap().numbers("images").unwrap(),
        [500.0; 10]
    );
    let [clean, noisy] = [0.0, 0.5].map(|noise| recipe(noise).draw(&data).unwrap());
    assert!(clean.x == noisy.x && clean.y.col_iter().all(|class| class.sum() > 0.0));
    clean
        .x
        .col_iter()
        .for_each(|image| assert_near(image.norm_l2(), 7.0, 1e-14));
    // Of the 30 labels that are drawn again, about 3 come out as they were.
    assert!((20.0..=30.0).contains(&((&clean.y - &noisy.y).squared_norm_l2() / 2.0)));
}

#[test]
fn one_factorisation_gives_each_size_its_own_pseudoinverse() {
    let (data, sizes) = (digits(), [5, 30, 50, 80, 200]);
    let ours =
        outputs::<DigitFeatures>(json!({"features": sizes, "samples": 60, "pool": 4}), &data);
    let ours = respline_table::prelude::ReadFiles::table(&ours, None).unwrap();
    let sample = recipe(0.0).draw(&data).unwrap();
    for (row, features) in sizes.into_iter().enumerate() {
        let w = Draw::new(Count(0), Stream::Weights).sphere(49, features, 1.0);
        let z = |x: faer::MatRef<f64>| crate::algebra::map_products(x, w.as_ref(), |u| u.max(0.0));
        let a = z(sample.x.as_ref()).thin_svd().unwrap().pseudoinverse() * &sample.y;
        for (name, score) in sample
            .score(&Context::default(), |x| Ok(z(x) * &a))
            .unwrap()
            .remove(0)
        {
            assert!(
                (ours.numbers(name).unwrap()[row] - score.number().unwrap()).abs() < 1e-5,
                "{name} at {features}"
            );
        }
    }
    let [test, train] = ["test_error", "train_error"].map(|name| ours.numbers(name).unwrap()[4]);
    assert!(train == 0.0 && (0.2..0.5).contains(&test), "{test}");
}

#[test]
fn the_network_takes_the_steps_of_adam_written_out() {
    let [x, y] = [(Stream::Inputs, 5, 12), (Stream::Noise, 12, 10)]
        .map(|(stream, m, n)| Draw::new(Count(0), stream).gaussian(m, n, 1.0));
    let stage: DigitNetwork = parse(json!({"width": 7, "steps": 40}));
    let mut weights = stage.start(5);
    let mut memory = weights
        .each_ref()
        .map(|w| [(); 2].map(|()| Mat::<f64>::zeros(w.nrows(), w.ncols())));
    let hidden =
        |w: &Mat<f64>| crate::algebra::map_products(x.as_ref(), w.as_ref(), |u| u.max(0.0));
    for t in 1..=40 {
        let h = hidden(&weights[0]);
        let pull = (&h * &weights[1] - &y) * (2.0 / 120.0);
        let back = &pull * weights[1].transpose();
        let gradients = [
            &x * Mat::from_fn(12, 7, |i, j| back[(i, j)] * f64::from(h[(i, j)] > 0.0)),
            h.transpose() * &pull,
        ];
        for ((w, [m, v]), g) in weights.iter_mut().zip(&mut memory).zip(gradients) {
            for at in (0..g.nrows()).flat_map(|i| (0..g.ncols()).map(move |j| (i, j))) {
                (m[at], v[at]) = (
                    0.9 * m[at] + 0.1 * g[at],
                    0.999 * v[at] + 0.001 * g[at] * g[at],
                );
                let direction = m[at]
                    / (1.0 - 0.9_f64.powi(t))
                    / ((v[at] / (1.0 - 0.999_f64.powi(t))).sqrt() + 1e-8);
                w[at] -= 0.01 * f64::from(41 - t) / 40.0 * direction;
            }
        }
    }
    let ours = stage
        .train(x.as_ref(), y.as_ref(), &Context::default())
        .unwrap();
    assert!(
        (crate::adam::outputs(&ours, x.as_ref(), &Context::default()).unwrap()
            - hidden(&weights[0]) * &weights[1])
            .norm_max()
            < 1e-10
    );
}
