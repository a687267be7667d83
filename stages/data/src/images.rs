//! From the file of the `mnist` stage to a model's inputs.

use anyhow::{Context as _, Result, ensure};
use respline_stage::{Context, Files};
use respline_table::Table;
use respline_table::prelude::*;
use safetensors::SafeTensors;

use crate::points::Points;
use crate::sphere::rescale;

pub const FILE: &str = "digits.safetensors";
pub const SIDE: usize = 28;
pub const PIXELS: usize = SIDE * SIDE;
pub const DIGITS: usize = 10;

/// The pixels of the images with these indices. Those of `test_images` follow those of `images`.
pub fn read(files: &dyn Files, indices: &[f64]) -> Result<Vec<u8>> {
    let file = files.read(FILE)?;
    let tensors = SafeTensors::deserialize(&file)?;
    let mut images = Vec::new();
    for name in ["images", "test_images"] {
        if let Ok(tensor) = tensors.tensor(name) {
            images.extend(tensor.data().chunks_exact(PIXELS));
        }
    }
    let mut pixels = Vec::with_capacity(indices.len() * PIXELS);
    for &index in indices {
        let image = images.get(index as usize);
        pixels.extend_from_slice(image.with_context(|| format!("it has no image {index}"))?);
    }
    Ok(pixels)
}

/// What is done to images as they are read. Stored as numbers, each sample of them would take
/// eight times the file's size.
pub struct Preparation {
    /// Squares of this many pixels a side are averaged.
    pub pool: usize,
    /// Whether the training images' mean is subtracted, and each image is rescaled to length √d.
    pub normalize: bool,
}

impl Preparation {
    pub const TABLE: &str = "preparation";

    pub fn table(&self) -> Table {
        Table::row([
            ("pool", self.pool.into()),
            ("normalize", self.normalize.into()),
        ])
    }

    pub fn read(files: &dyn Files) -> Result<Self> {
        let table = files.table(Some(Self::TABLE))?;
        ensure!(table.len() == 1, "it is no `mnist` stage");
        let pool = table.numbers("pool")?[0] as usize;
        ensure!(SIDE.is_multiple_of(pool), "`pool` must divide {SIDE}");
        let normalize = table.cells("normalize")?[0].flag() == Some(true);
        Ok(Self { pool, normalize })
    }

    pub fn apply(&self, pixels: Vec<u8>, held_out: &[bool], context: &Context) -> Result<Points> {
        if self.pool == 1 && !self.normalize {
            return Ok(Points::of_pixels(PIXELS, pixels));
        }
        let inputs = PIXELS / self.pool.pow(2);
        context.reserve((size_of::<f64>() * inputs * held_out.len()) as u64)?;
        let mut x = vec![0.0; inputs * held_out.len()];
        for (image, means) in pixels.chunks(PIXELS).zip(x.chunks_mut(inputs)) {
            self.pool_into(image, means);
        }
        if self.normalize {
            normalize(&mut x, inputs, held_out);
        }
        Ok(Points::new(inputs, x))
    }

    fn pool_into(&self, image: &[u8], means: &mut [f64]) {
        let white_square = Points::WHITE * self.pool.pow(2) as f64;
        for (row, pixels) in image.chunks(SIDE).enumerate() {
            let means = &mut means[row / self.pool * (SIDE / self.pool)..];
            for (mean, pixels) in means.iter_mut().zip(pixels.chunks(self.pool)) {
                *mean += pixels.iter().map(|&pixel| f64::from(pixel)).sum::<f64>() / white_square;
            }
        }
    }
}

fn normalize(x: &mut [f64], inputs: usize, held_out: &[bool]) {
    let images = x.chunks(inputs).zip(held_out);
    let training = Vec::from_iter(images.filter(|(_, held_out)| !**held_out));
    let mut mean = vec![0.0; inputs];
    for (image, _) in &training {
        for (sum, value) in mean.iter_mut().zip(*image) {
            *sum += value / training.len() as f64;
        }
    }
    for image in x.chunks_mut(inputs) {
        for (value, mean) in image.iter_mut().zip(&mean) {
            *value -= mean;
        }
        rescale(image, (inputs as f64).sqrt());
    }
}
