//! Labelled images, as the `mnist` stage gives them.

use anyhow::{Context, Result, ensure};
use respline_stage::Files;
use safetensors::SafeTensors;

pub struct Images {
    /// One image after another, row by row.
    pub pixels: Vec<u8>,
    pub labels: Vec<u8>,
}

impl Images {
    pub const FILE: &str = "digits.safetensors";
    pub const SIDE: usize = 28;
    pub const PIXELS: usize = Self::SIDE * Self::SIDE;
    pub const CLASSES: usize = 10;

    /// The training images, and the test images if there are any.
    pub fn read(files: &dyn Files) -> Result<(Self, Option<Self>)> {
        let file = files.read(Self::FILE).context("it is no `mnist` stage")?;
        let tensors = SafeTensors::deserialize(&file)?;
        let set = |prefix: &str| {
            let pixels = tensors.tensor(&format!("{prefix}images"))?.data().to_vec();
            let labels = tensors.tensor(&format!("{prefix}labels"))?.data().to_vec();
            let is_class = |label: &u8| usize::from(*label) < Self::CLASSES;
            ensure!(
                pixels.len() == Self::PIXELS * labels.len() && labels.iter().all(is_class),
                "it does not hold labelled digits"
            );
            Ok(Self { pixels, labels })
        };
        let has_tests = tensors.names().contains(&"test_images");
        Ok((set("")?, has_tests.then(|| set("test_")).transpose()?))
    }

    /// Each image with its label.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u8)> {
        let images = self.pixels.chunks(Self::PIXELS);
        images.zip(self.labels.iter().copied())
    }
}
