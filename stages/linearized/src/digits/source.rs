//! The `mnist` stage.

use std::io::read_to_string;

use anyhow::{Context as _, Result, ensure};
use flate2::read::GzDecoder;
use respline_stage::{Context, Cost, File, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use respline_univariate::Images;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CLASSES, PIXELS, SIDE, idx};

/// See assets/NOTICE.md for its source and licence.
const SUBSET: &[u8] = include_bytes!("../../assets/mnist_5k.csv.gz");

/// Handwritten digits: the 5,000 of MNIST that respline carries (LeCun and Cortes, CC BY-SA 3.0), or IDX files, gzipped
/// or not, of up to 300,000 images of 28×28 pixels.
///
/// Table `counts` has each `digit`'s number of `images` and `test_images`. `digits.safetensors` has `images` and
/// `labels`, and if they were given `test_images` and `test_labels`. It can be the `data` of `train` and
/// `errors`, for which a pixel runs from 0 to 1. They hold out the test images, or without any every fifth image.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mnist {
    /// Such as `train-images-idx3-ubyte.gz`.
    images: Option<File>,
    /// Such as `train-labels-idx1-ubyte.gz`.
    labels: Option<File>,
    /// Such as `t10k-images-idx3-ubyte.gz`. Without it, a model is tested on the images that it was not trained on.
    test_images: Option<File>,
    /// Such as `t10k-labels-idx1-ubyte.gz`.
    test_labels: Option<File>,
}

impl Stage for Mnist {
    const KIND: &'static str = "mnist";
    const PORTS: &'static [Port] = &[];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let [images, labels, test_images, test_labels] = [
            &self.images,
            &self.labels,
            &self.test_images,
            &self.test_labels,
        ]
        .map(Option::is_some);
        Invalid::when(
            images != labels,
            "images",
            "`images` and `labels` go together",
        )?;
        Invalid::when(
            test_images != test_labels,
            "test_images",
            "`test_images` and `test_labels` go together",
        )?;
        Invalid::when(
            test_images && !images,
            "test_images",
            "needs `images`, as the built-in digits may be among them",
        )
    }

    fn cost(&self) -> Cost {
        Cost {
            seconds: 0.2,
            bytes: if self.images.is_some() {
                256 << 20
            } else {
                64 << 20
            },
        }
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let read = |prefix: &str, images: &Option<File>, labels: &Option<File>| {
            let Some((images, labels)) = images.as_ref().zip(labels.as_ref()) else {
                return Ok(None);
            };
            let images = idx::images(context.file(images))
                .with_context(|| format!("cannot read `{prefix}images`"))?;
            let labels = idx::labels(context.file(labels))
                .with_context(|| format!("cannot read `{prefix}labels`"))?;
            let count = images.len() / PIXELS;
            ensure!(
                count == labels.len(),
                "`{prefix}images` has {count} items but `{prefix}labels` {}",
                labels.len()
            );
            Ok(Some((images, labels)))
        };
        let train = read("", &self.images, &self.labels)?.map_or_else(subset, Ok)?;
        let test = read("test_", &self.test_images, &self.test_labels)?;
        let (mut counts, mut tensors) = (Table::new().with("digit", 0..CLASSES), Vec::new());
        for (prefix, (images, labels)) in [("", &train)]
            .into_iter()
            .chain(test.iter().map(|test| ("test_", test)))
        {
            let count = |digit: usize| {
                labels
                    .iter()
                    .filter(|&&label| usize::from(label) == digit)
                    .count()
            };
            counts = counts.with(&format!("{prefix}images"), (0..CLASSES).map(count));
            tensors.push((
                format!("{prefix}images"),
                TensorView::new(Dtype::U8, vec![labels.len(), SIDE, SIDE], images)?,
            ));
            tensors.push((
                format!("{prefix}labels"),
                TensorView::new(Dtype::U8, vec![labels.len()], labels)?,
            ));
        }
        Ok(Outputs::new()
            .table("counts", &counts)?
            .file(Images::FILE, safetensors::serialize(tensors, None)?))
    }
}

fn subset() -> Result<(Vec<u8>, Vec<u8>)> {
    let (mut images, mut labels) = (Vec::new(), Vec::new());
    for line in read_to_string(GzDecoder::new(SUBSET))?.lines() {
        for cell in line.split(',') {
            images.push(cell.parse()?);
        }
        labels.extend(images.pop());
    }
    Ok((images, labels))
}
