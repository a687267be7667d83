//! One number for some files, which can show that their numbers have moved when only it is at hand.
//! It cannot show that they have not.
//!
//! It is h + Σ wᵢ ln|xᵢ| / Σ wᵢ, over the numbers xᵢ that are finite and not zero. h is a hash of the
//! signs and of all that is no number. The weights differ by position, so order counts. If each xᵢ
//! moves by no more than the share δ < 1 of its size, the checksum moves by at most −ln(1 − δ).

use anyhow::Result;

use super::numbers::Numbers;
use crate::hash::Hash;
use crate::load::Volatile;
use crate::store::Output;

/// It is rounded to a multiple of one over this.
const STEPS: f64 = 1e8;

/// It leaves out what is `volatile`, and is `None` if the files have no numbers.
pub fn of<'a>(
    files: impl IntoIterator<Item = &'a Output>,
    volatile: &Volatile,
    read: impl Fn(&Output) -> Result<Vec<u8>>,
) -> Result<Option<f64>> {
    let mut exact = blake3::Hasher::new();
    let (mut count, mut weights, mut logarithms) = (0.0, 0.0, 0.0);
    for file in files
        .into_iter()
        .filter(|it| !volatile.takes_file(&it.name))
    {
        exact.update(Hash::of(file.name.as_bytes()).as_bytes());
        exact.update(&[file.executable.into()]);
        let Some(numbers) = Numbers::read(&file.name, file.size, volatile, || read(file))? else {
            exact.update(file.hash.as_bytes());
            continue;
        };
        exact.update(numbers.rest.as_bytes());
        exact.update(numbers.layout.as_bytes());
        let values = numbers.series.values().flatten();
        let sign = |&x: &f64| u8::from(x > 0.0) + 2 * u8::from(x < 0.0);
        exact.update(&Vec::from_iter(values.clone().map(sign)));
        for x in values.filter(|x| x.is_finite() && **x != 0.0) {
            let weight = 0.5 + (count * std::f64::consts::GOLDEN_RATIO).fract();
            count += 1.0;
            weights += weight;
            logarithms += weight * x.abs().ln();
        }
    }
    let [a, b, c, d, ..] = *exact.finalize().as_bytes();
    let hash = f64::from(u32::from_le_bytes([a, b, c, d])) / f64::from(u32::MAX);
    Ok((count > 0.0).then(|| ((hash + logarithms / weights) * STEPS).round() / STEPS))
}

/// Whether two checksums prove that something has moved by more than the share `tolerance`.
pub fn prove_a_move(old: f64, new: f64, tolerance: f64) -> bool {
    (old - new).abs() > -(-tolerance).ln_1p() + 2.0 / STEPS
}
