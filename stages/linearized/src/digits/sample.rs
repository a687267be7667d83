//! A seeded training set, and the scores of a model on it and on the test images.

use anyhow::{Result, ensure};
use faer::{Mat, MatRef};
use respline_stage::{Amount, Cell, Context, Count, Inputs, Invalid, Seed};
use respline_univariate::Images;

use super::{CLASSES, PIXELS, SIDE};
use crate::draw::{Draw, Stream, rescale};
use crate::params::Size;

/// Test images go through a model this many at a time, which bounds the memory.
pub const BATCH: usize = 500;

/// How the training set is made.
pub struct Recipe {
    pub samples: Size,
    pub pool: Count<1, 14>,
    pub label_noise: Amount,
    pub seed: Seed,
}

pub struct Sample {
    /// One column for each training image.
    pub x: Mat<f64>,
    /// One row for each, one-hot.
    pub y: Mat<f64>,
    pool: usize,
    mean: Vec<f64>,
    test_images: Vec<u8>,
    test_labels: Vec<u8>,
}

impl Recipe {
    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::when(
            !SIDE.is_multiple_of(self.pool.get()),
            "pool",
            "must divide 28",
        )?;
        Invalid::when(
            self.label_noise.0 > 1.0,
            "label_noise",
            "is a share, so it must be at most 1",
        )
    }

    /// The number of inputs.
    pub fn d(&self) -> usize {
        PIXELS / self.pool.get().pow(2)
    }

    pub fn draw(&self, inputs: &Inputs) -> Result<Sample> {
        let (images, tests) = inputs.read("data", Images::read)?;
        let mut train = Vec::from_iter(images.iter());
        let n = self.samples.get();
        ensure!(
            n <= train.len(),
            "`samples` is {n}, but the input has only {} images",
            train.len()
        );
        let mut order = Draw::new(self.seed, Stream::Order);
        for i in 0..n {
            let pick = i + order.below(train.len() - i);
            train.swap(i, pick);
        }
        let rest = train.split_off(n);
        let test = tests.as_ref().map_or(rest, |tests| tests.iter().collect());
        ensure!(
            !test.is_empty(),
            "`samples` is {n}, which leaves no image to test on"
        );

        let mut noise = Draw::new(self.seed, Stream::Noise);
        let noisy = (self.label_noise.0 * n as f64).round() as usize;
        train[..noisy]
            .iter_mut()
            .for_each(|(_, label)| *label = noise.below(CLASSES) as u8);
        let mut mean = vec![0.0; self.d()];
        for (image, _) in &train {
            mean.iter_mut()
                .zip(pooled(image, self.pool.get()))
                .for_each(|(sum, value)| *sum += value / n as f64);
        }
        let mut sample = Sample {
            x: Mat::new(),
            y: Mat::from_fn(n, CLASSES, |i, class| {
                f64::from(usize::from(train[i].1) == class)
            }),
            pool: self.pool.get(),
            mean,
            test_images: test.iter().flat_map(|(image, _)| *image).copied().collect(),
            test_labels: test.iter().map(|(_, label)| *label).collect(),
        };
        sample.x = sample.prepare(train.iter().map(|(image, _)| *image));
        Ok(sample)
    }
}

impl Sample {
    /// Pools each image, subtracts the training mean, and rescales it to length √d.
    fn prepare<'a>(&self, images: impl ExactSizeIterator<Item = &'a [u8]>) -> Mat<f64> {
        let mut x = Mat::zeros(self.mean.len(), images.len());
        for (j, image) in images.enumerate() {
            let column = x.col_as_slice_mut(j);
            column
                .iter_mut()
                .zip(pooled(image, self.pool))
                .zip(&self.mean)
                .for_each(|((x, value), mean)| *x = value - mean);
            rescale(column, (self.mean.len() as f64).sqrt());
        }
        x
    }

    /// The scores of several models. `predict` gives a row for each image, with ten columns for each model.
    pub fn score(
        &self,
        context: &Context,
        predict: impl Fn(MatRef<f64>) -> Result<Mat<f64>>,
    ) -> Result<Vec<[(&'static str, Cell); 4]>> {
        let fitted = predict(self.x.as_ref())?;
        let models = || (0..fitted.ncols()).step_by(CLASSES);
        let mut test = vec![[0.0; 2]; models().len()];
        for (images, labels) in self
            .test_images
            .chunks(BATCH * PIXELS)
            .zip(self.test_labels.chunks(BATCH))
        {
            context.proceed()?;
            let f = predict(self.prepare(images.chunks(PIXELS)).as_ref())?;
            let y = Mat::from_fn(labels.len(), CLASSES, |i, class| {
                f64::from(usize::from(labels[i]) == class)
            });
            for (sums, first) in test.iter_mut().zip(models()) {
                let [wrong, loss] = tally(f.subcols(first, CLASSES), y.as_ref());
                *sums = [sums[0] + wrong, sums[1] + loss];
            }
        }
        let scores = |(test, first): ([f64; 2], usize)| {
            let train = tally(fitted.subcols(first, CLASSES), self.y.as_ref());
            let finite = (train[1] + test[1]).is_finite();
            let mean = |sum: f64, count: usize| finite.then_some(sum / count as f64).into();
            let (n, tests) = (self.y.nrows(), self.test_labels.len());
            [
                ("test_error", mean(test[0], tests)),
                ("train_error", mean(train[0], n)),
                ("test_loss", mean(test[1], tests)),
                ("train_loss", mean(train[1], n)),
            ]
        };
        Ok(test.into_iter().zip(models()).map(scores).collect())
    }
}

/// The number of rows whose largest output is not their label's, and the sum of squared errors.
fn tally(f: MatRef<f64>, y: MatRef<f64>) -> [f64; 2] {
    let guess = |i: usize| {
        (0..CLASSES)
            .max_by(|&a, &b| f[(i, a)].total_cmp(&f[(i, b)]))
            .unwrap_or(0)
    };
    [
        (0..f.nrows()).map(|i| 1.0 - y[(i, guess(i))]).sum(),
        (f - y).squared_norm_l2(),
    ]
}

/// The mean of each square of `pool` pixels a side.
fn pooled(image: &[u8], pool: usize) -> Vec<f64> {
    let side = SIDE / pool;
    let mut means = vec![0.0; side * side];
    for (row, pixels) in image.chunks(SIDE).enumerate() {
        for (mean, pixels) in means[row / pool * side..]
            .iter_mut()
            .zip(pixels.chunks(pool))
        {
            *mean +=
                pixels.iter().map(|&pixel| f64::from(pixel)).sum::<f64>() / (pool * pool) as f64;
        }
    }
    means
}
