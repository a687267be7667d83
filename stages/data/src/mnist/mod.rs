//! The `mnist` stage.

pub(crate) mod idx;

use std::io::read_to_string;

use anyhow::{Context as _, Result, ensure};
use flate2::read::GzDecoder;
use respline_stage::{
    Amount, Cell, Context, Cost, Count, File, Inputs, Invalid, Outputs, Port, Seed, Stage,
};
use respline_table::Table;
use respline_table::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::classes::Classes;
use crate::columns::roles;
use crate::images::{self, DIGITS, PIXELS, Preparation, SIDE};
use crate::random::{Random, Stream};

/// See assets/NOTICE.md for its source and licence.
const SUBSET: &[u8] = include_bytes!("../../assets/mnist_5k.csv.gz");
/// Without `samples` or test images, one image in this many is held out.
const HELD_OUT_IMAGE: usize = 5;

/// A dataset of handwritten digits: the 5,000 of MNIST that respline carries (LeCun and Cortes, CC BY-SA 3.0), or IDX
/// files, gzipped or not, of up to 300,000 images of 28×28 pixels. For a model, a pixel runs from 0 to 1. The test images
/// are held out. Without any, those beyond `samples` are, or else every fifth image.
///
/// Table `counts` has each `digit`'s number of `images` and `test_images`. `digits.safetensors` has `images` and `labels` as
/// they were read, and if they were given `test_images` and `test_labels`. Table `points` has each `image` that is used, by its
/// index among all those, with its `y` and `role`. Table `classes` is as for `dataset`, and `preparation` has `pool` and `normalize`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mnist {
    /// Such as `train-images-idx3-ubyte.gz`.
    images: Option<File>,
    /// Such as `train-labels-idx1-ubyte.gz`.
    labels: Option<File>,
    /// Such as `t10k-images-idx3-ubyte.gz`.
    test_images: Option<File>,
    /// Such as `t10k-labels-idx1-ubyte.gz`.
    test_labels: Option<File>,
    /// Train on this many images, drawn at random.
    samples: Option<Count<2, 1_000_000>>,
    /// The share of training labels that are drawn again at random.
    label_noise: Amount,
    /// Average squares of this many pixels a side.
    pool: Count<1, 14>,
    /// Subtract the training images' mean from each image, and rescale it to length √d for its d inputs.
    normalize: bool,
    /// For `samples` and `label_noise`.
    seed: Seed,
}

impl Default for Mnist {
    fn default() -> Self {
        Self {
            images: None,
            labels: None,
            test_images: None,
            test_labels: None,
            samples: None,
            label_noise: Amount(0.0),
            pool: Count(1),
            normalize: false,
            seed: Count(0),
        }
    }
}

#[derive(Default)]
struct Labelled {
    /// One image after another, row by row.
    pixels: Vec<u8>,
    labels: Vec<u8>,
}

impl Stage for Mnist {
    const KIND: &'static str = "mnist";
    const PORTS: &'static [Port] = &[];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            self.images.is_some() != self.labels.is_some(),
            "images",
            "`images` and `labels` go together",
        )?;
        Invalid::when(
            self.test_images.is_some() != self.test_labels.is_some(),
            "test_images",
            "`test_images` and `test_labels` go together",
        )?;
        Invalid::when(
            self.test_images.is_some() && self.images.is_none(),
            "test_images",
            "needs `images`, as the built-in digits may be among them",
        )?;
        let divides = SIDE.is_multiple_of(self.pool.get());
        Invalid::when(!divides, "pool", format!("must divide {SIDE}"))?;
        Invalid::when(
            self.label_noise.0 > 1.0,
            "label_noise",
            "is a share, so it must be at most 1",
        )
    }

    fn cost(&self) -> Cost {
        let megabytes = if self.images.is_some() { 256 } else { 64 };
        Cost {
            seconds: 0.1,
            bytes: megabytes << 20,
        }
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let own = match (&self.images, &self.labels) {
            (Some(images), Some(labels)) => Labelled::read("", images, labels, context)?,
            _ => Labelled::built_in()?,
        };
        let tests = match (&self.test_images, &self.test_labels) {
            (Some(images), Some(labels)) => Labelled::read("test_", images, labels, context)?,
            _ => Labelled::default(),
        };
        let mut counts = Table::new().with("digit", 0..DIGITS);
        let mut tensors = Vec::new();
        for (prefix, Labelled { pixels, labels }) in [("", &own), ("test_", &tests)] {
            if labels.is_empty() {
                continue;
            }
            let count = |digit| {
                labels
                    .iter()
                    .filter(|&&it| usize::from(it) == digit)
                    .count()
            };
            counts = counts.with(&format!("{prefix}images"), (0..DIGITS).map(count));
            let images = TensorView::new(Dtype::U8, vec![labels.len(), SIDE, SIDE], pixels)?;
            let labels = TensorView::new(Dtype::U8, vec![labels.len()], labels)?;
            tensors.push((format!("{prefix}images"), images));
            tensors.push((format!("{prefix}labels"), labels));
        }
        let preparation = Preparation {
            pool: self.pool.get(),
            normalize: self.normalize,
        };
        let outputs = Outputs::new()
            .table("counts", &counts)?
            .table(Preparation::TABLE, &preparation.table())?
            .file(images::FILE, safetensors::serialize(tensors, None)?);
        self.add_points(outputs, &own.labels, &tests.labels)
    }
}

impl Mnist {
    /// Adds `points` and `classes`, for images and test images with these labels.
    fn add_points(&self, outputs: Outputs, own: &[u8], tests: &[u8]) -> Result<Outputs> {
        let training = self.training_images(own.len(), !tests.is_empty())?;
        let mut labels = Vec::from_iter(own.iter().chain(tests).map(|&label| f64::from(label)));
        let noisy = (self.label_noise.0 * training.len() as f64).round() as usize;
        let mut random = Random::of(self.seed, Stream::Noise);
        for &image in &training[..noisy] {
            labels[image] = random.below(DIGITS) as f64;
        }
        let mut is_training = vec![false; labels.len()];
        for image in training {
            is_training[image] = true;
        }
        let is_used = |&image: &usize| is_training[image] || tests.is_empty() || image >= own.len();
        let used = Vec::from_iter((0..labels.len()).filter(is_used));
        let y = Vec::from_iter(used.iter().map(|&image| labels[image]));
        let held_out = Vec::from_iter(used.iter().map(|&image| !is_training[image]));
        let classes = Classes((0..DIGITS).map(Cell::from).collect());
        let points = Table::new()
            .with("image", used)
            .with("y", &y)
            .with("role", roles(&held_out));
        outputs
            .table("points", &points)?
            .table(Classes::TABLE, &classes.table(&y, &held_out))
    }

    /// Their indices among the `count` images, in a random order.
    fn training_images(&self, count: usize, has_tests: bool) -> Result<Vec<usize>> {
        let mut images = Random::of(self.seed, Stream::Order).order(count);
        let Some(samples) = self.samples.map(Count::get) else {
            images.retain(|image| has_tests || !(image + 1).is_multiple_of(HELD_OUT_IMAGE));
            return Ok(images);
        };
        ensure!(
            samples <= count,
            "`samples` is {samples}, but there are only {count} images"
        );
        ensure!(
            has_tests || samples < count,
            "`samples` is {samples}, which leaves no image to test on"
        );
        images.truncate(samples);
        Ok(images)
    }
}

impl Labelled {
    /// The names of their parameters start with `prefix`.
    fn read(prefix: &str, images: &File, labels: &File, context: &Context) -> Result<Self> {
        let pixels = idx::images(context.file(images))
            .with_context(|| format!("cannot read `{prefix}images`"))?;
        let labels = idx::labels(context.file(labels))
            .with_context(|| format!("cannot read `{prefix}labels`"))?;
        let count = pixels.len() / PIXELS;
        ensure!(
            count == labels.len(),
            "`{prefix}images` has {count} items but `{prefix}labels` {}",
            labels.len()
        );
        Ok(Self { pixels, labels })
    }

    fn built_in() -> Result<Self> {
        let mut digits = Self::default();
        for line in read_to_string(GzDecoder::new(SUBSET))?.lines() {
            for cell in line.split(',') {
                digits.pixels.push(cell.parse()?);
            }
            digits.labels.extend(digits.pixels.pop());
        }
        Ok(digits)
    }
}
