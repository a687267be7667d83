//! One number for some files, which can show that their numbers have moved when only it is at hand.
//! It cannot show that they have not.
//!
//! It is h + Σ wᵢ ln|xᵢ| / Σ wᵢ, over the numbers xᵢ that are finite and not zero. h is a hash of the
//! signs and of all that is no number. The weights differ by position, so order counts. If each xᵢ
//! moves by no more than the share δ < 1 of its size, the checksum moves by at most −ln(1 − δ).

use anyhow::Result;

use super::numbers::Numbers;
use crate::hash::Hash;
use crate::store::{Output, Store};

/// It is rounded to a multiple of one over this.
const STEPS: f64 = 1e8;

#[derive(Default)]
pub struct Checksum {
    exact: blake3::Hasher,
    count: usize,
    weights: f64,
    logarithms: f64,
}

impl Checksum {
    /// `None` if the files have no numbers.
    pub fn of<'a>(
        store: &Store,
        files: impl IntoIterator<Item = &'a Output>,
    ) -> Result<Option<f64>> {
        let mut checksum = Self::default();
        for file in files {
            let numbers = Numbers::read(&file.name, file.size, || store.read_blob(file.blob()))?;
            checksum.add(file, numbers.as_ref());
        }
        Ok(checksum.value())
    }

    pub fn add(&mut self, file: &Output, numbers: Option<&Numbers>) {
        self.exact.update(Hash::of(file.name.as_bytes()).as_bytes());
        self.exact.update(&[file.executable.into()]);
        let Some(numbers) = numbers else {
            self.exact.update(file.hash.as_bytes());
            return;
        };
        self.exact.update(numbers.rest.as_bytes());
        self.exact.update(numbers.layout.as_bytes());
        for values in numbers.series.values() {
            let signs = values
                .iter()
                .map(|&x| u8::from(x > 0.0) + 2 * u8::from(x < 0.0));
            self.exact.update(&Vec::from_iter(signs));
            for x in values.iter().filter(|x| x.is_finite() && **x != 0.0) {
                let weight = 0.5 + (self.count as f64 * std::f64::consts::GOLDEN_RATIO).fract();
                self.count += 1;
                self.weights += weight;
                self.logarithms += weight * x.abs().ln();
            }
        }
    }

    pub fn value(&self) -> Option<f64> {
        let [a, b, c, d, ..] = *self.exact.finalize().as_bytes();
        let hash = f64::from(u32::from_le_bytes([a, b, c, d])) / f64::from(u32::MAX);
        let value = hash + self.logarithms / self.weights;
        (self.count > 0).then(|| (value * STEPS).round() / STEPS)
    }

    /// Whether two checksums prove that something has moved by more than the share `tolerance`.
    pub fn prove_a_move(old: f64, new: f64, tolerance: f64) -> bool {
        (old - new).abs() > -(-tolerance).ln_1p() + 2.0 / STEPS
    }
}
