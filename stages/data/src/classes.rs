//! Class labels, and the numbers that stand for them.

use anyhow::Result;
use respline_stage::{Cell, Files};
use respline_table::Table;
use respline_table::prelude::*;

/// The labels of a dataset, in order.
///
/// A class has a *code*, which stands in the column `y`. Two classes have the codes −1 and 1, which
/// one output learns. More have 0, 1, 2 and so on, and an output each.
#[derive(Clone, Debug)]
pub struct Classes(pub Vec<Cell>);

impl Classes {
    /// The name of the dataset's table that lists them, in its column `class`.
    pub const TABLE: &str = "classes";
    /// The column of a model's `summary` that says whether its outputs are logits, or aim at the codes.
    pub const LOGITS: &str = "logits";

    pub(crate) fn read(files: &dyn Files) -> Result<Option<Self>> {
        let table = files.find_table(Some(Self::TABLE))?;
        table
            .map(|table| table.cells("class").map(Self))
            .transpose()
    }

    /// That table, for points with these `codes`.
    pub(crate) fn table(&self, codes: &[f64], held_out: &[bool]) -> Table {
        let mut counts = vec![[0_usize; 2]; self.0.len()];
        for (&code, &held_out) in codes.iter().zip(held_out) {
            counts[self.index(code)][usize::from(held_out)] += 1;
        }
        Table::new()
            .with("class", self.0.iter().cloned())
            .with("y", self.0.iter().map(|label| self.code(label)))
            .with("train", counts.iter().map(|[train, _]| *train))
            .with("test", counts.iter().map(|[_, test]| *test))
    }

    /// How many outputs a network needs for them.
    pub fn outputs(&self) -> usize {
        match self.0.len() {
            2 => 1,
            count => count,
        }
    }

    pub fn code(&self, label: &Cell) -> Option<f64> {
        let index = self.0.binary_search(label).ok()?;
        Some(self.code_at(index))
    }

    /// The place of the class that has this code.
    pub fn index(&self, code: f64) -> usize {
        match self.outputs() {
            1 => usize::from(code > 0.0),
            _ => code as usize,
        }
    }

    pub fn label(&self, code: f64) -> Cell {
        self.0.get(self.index(code)).cloned().into()
    }

    /// The code of the class that a network's `outputs` choose. The first class wins a tie.
    pub fn chosen(&self, outputs: &[f64]) -> Option<f64> {
        let index = match outputs {
            [only] => usize::from(*only > 0.0),
            _ => (0..outputs.len())
                .rev()
                .max_by(|&a, &b| outputs[a].total_cmp(&outputs[b]))?,
        };
        let is_known = outputs.iter().all(|output| output.is_finite());
        is_known.then(|| self.code_at(index))
    }

    /// −log softmax(`logits`) at the class that has this `code`. One logit is that of the second
    /// class against the first.
    pub fn cross_entropy(&self, logits: &[f64], code: f64) -> f64 {
        let logits = match logits {
            [only] => &[0.0, *only],
            several => several,
        };
        let largest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let total: f64 = logits.iter().map(|f| libm::exp(f - largest)).sum();
        largest - logits[self.index(code)] + libm::log(total)
    }

    fn code_at(&self, index: usize) -> f64 {
        match self.outputs() {
            1 => 2.0 * index as f64 - 1.0,
            _ => index as f64,
        }
    }
}
