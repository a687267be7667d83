use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::json;

use super::dataset;
use crate::mnist::idx;
use crate::sphere::length;
use crate::{Mnist, Role};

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
    let [clean, noisy] = [0.0, 0.5].map(|noise| {
        dataset::<Mnist>(json!({"samples": 60, "pool": 4, "normalize": true, "label_noise": noise}))
    });
    let x = clean.x.all_numbers();
    assert!(x == noisy.x.all_numbers() && clean.held_out == noisy.held_out);
    assert!(
        x.chunks(49)
            .all(|image| (length(image) - 7.0).abs() < 1e-13)
    );
    let labels = clean.part(Role::Train, &clean.y);
    assert!(labels.len() == 60 && (0..10).all(|digit| labels.contains(&digit.into())));
    // Of the 30 labels that are drawn again, about 3 come out as they were.
    let has_changed = |index: &usize| clean.y[*index] != noisy.y[*index];
    assert!((20..=30).contains(&clean.indices(Role::Train).filter(has_changed).count()));
    assert_eq!(clean.indices(Role::Test).filter(has_changed).count(), 0);
}

#[test]
fn pooling_averages_squares_of_pixels() {
    let [whole, pooled] = [1, 14].map(|pool| dataset::<Mnist>(json!({"pool": pool})));
    let pixels = whole.x.to_numbers(7..8);
    let upper_right = (0..14).flat_map(|row| &pixels[28 * row + 14..][..14]);
    let expected = upper_right.sum::<f64>() / 196.0;
    assert!(expected > 0.0 && (pooled.x.to_numbers(7..8)[1] - expected).abs() < 1e-14);
}
