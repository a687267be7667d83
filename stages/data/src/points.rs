//! The inputs of a model at many points.

use std::ops::Range;

/// Points with the same number of coordinates each.
#[derive(Clone, Debug)]
pub struct Points {
    inputs: usize,
    coordinates: Coordinates,
}

/// All those of the first point, then those of the second.
#[derive(Clone, Debug)]
pub enum Coordinates {
    Numbers(Vec<f64>),
    /// Each stands for a share of [`Points::WHITE`]. As numbers they would take eight times the memory.
    Pixels(Vec<u8>),
}

impl Points {
    /// The pixel that stands for 1.
    pub const WHITE: f64 = 255.0;

    pub fn new(inputs: usize, numbers: Vec<f64>) -> Self {
        let coordinates = Coordinates::Numbers(numbers);
        Self {
            inputs,
            coordinates,
        }
    }

    pub fn of_pixels(inputs: usize, pixels: Vec<u8>) -> Self {
        let coordinates = Coordinates::Pixels(pixels);
        Self {
            inputs,
            coordinates,
        }
    }

    /// The number of coordinates that a point has.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn count(&self) -> usize {
        let coordinates = match &self.coordinates {
            Coordinates::Numbers(numbers) => numbers.len(),
            Coordinates::Pixels(pixels) => pixels.len(),
        };
        coordinates / self.inputs
    }

    pub fn coordinates(&self) -> &Coordinates {
        &self.coordinates
    }

    /// The coordinates, unless they are pixels.
    pub fn numbers(&self) -> Option<&[f64]> {
        match &self.coordinates {
            Coordinates::Numbers(numbers) => Some(numbers),
            Coordinates::Pixels(_) => None,
        }
    }

    /// The points' x, if they have one input and are in order.
    pub fn on_line(&self) -> Option<&[f64]> {
        self.numbers().filter(|x| self.inputs == 1 && x.is_sorted())
    }

    /// Where the point with this index has its coordinates.
    pub fn place(&self, index: usize) -> Range<usize> {
        index * self.inputs..(index + 1) * self.inputs
    }

    /// The coordinates of the points with these indices, as numbers.
    pub fn to_numbers(&self, indices: impl Iterator<Item = usize>) -> Vec<f64> {
        match self.select(indices).coordinates {
            Coordinates::Numbers(numbers) => numbers,
            Coordinates::Pixels(pixels) => {
                let share = |pixel| f64::from(pixel) / Self::WHITE;
                pixels.into_iter().map(share).collect()
            }
        }
    }

    /// All the coordinates, as numbers.
    pub fn all_numbers(&self) -> Vec<f64> {
        self.to_numbers(0..self.count())
    }

    /// The points with these indices.
    pub fn select(&self, indices: impl Iterator<Item = usize>) -> Self {
        fn gather<T: Copy>(all: &[T], places: impl Iterator<Item = Range<usize>>) -> Vec<T> {
            Vec::from_iter(places.map(|place| &all[place])).concat()
        }
        let places = indices.map(|index| self.place(index));
        match &self.coordinates {
            Coordinates::Numbers(numbers) => Self::new(self.inputs, gather(numbers, places)),
            Coordinates::Pixels(pixels) => Self::of_pixels(self.inputs, gather(pixels, places)),
        }
    }
}
