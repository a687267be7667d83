//! A hidden layer after the first, with its weights to the next. It takes the points a tile at a time.

use anyhow::Result;
use pulp::Simd;

use super::at_points::{AtPoints, TILE, Tile};
use super::weights::Weights;
use crate::checkpoint::Tape;
use crate::kernels::pointwise::Line;
use crate::network::Layer;
use crate::optimizer::Update;
use crate::simd::{Lanes, Real, Vector, array, parts};

/// The pass forward reads so many rows of weights side by side, which a CPU can still fetch ahead.
const ROWS_AT_ONCE: usize = 16;

pub struct Hidden<T: Real> {
    /// Without the constant one.
    units: usize,
    leak: f64,
    /// z, and then φ(z).
    pub values: AtPoints<T>,
    /// ∂L/∂φ, and then ∂L/∂z.
    pub deltas: AtPoints<T>,
    /// For each tile, the units that a pass must visit. A third of a ReLU network's have a value and a
    /// slope of 0 at every point, and add nothing to any sum.
    live_units: Vec<Vec<usize>>,
    /// Whether a unit's weights move without a gradient: by decay, or by the memory of an earlier one.
    is_coasting: Vec<bool>,
    /// The weights to the next layer. Those to the one output are a single row, along the units.
    out: Weights<T>,
}

impl<T: Real> Hidden<T> {
    /// `above` has its weights to the next layer.
    pub fn new(above: &Layer, is_last: bool, line: &Line) -> Self {
        let zeros = || AtPoints::zeros(line.x.len(), above.inputs + 1);
        let in_one_row = || Layer::new(0, Vec::new(), [&above.weights[..], &above.bias].concat());
        Self {
            units: above.inputs,
            leak: line.leak(),
            values: zeros(),
            deltas: zeros(),
            live_units: vec![Vec::new(); line.x.len().div_ceil(TILE)],
            is_coasting: vec![line.rule.weight_decay != 0.0; above.inputs + 1],
            out: match is_last {
                true => Weights::new(&in_one_row(), line.rule),
                false => Weights::new(above, line.rule),
            },
        }
    }

    /// The layer that `out` stands for.
    pub fn above(&self) -> Layer {
        let mut layer = self.out.layer();
        if layer.inputs > 0 {
            return layer;
        }
        let bias = layer.bias.split_off(self.units);
        Layer::new(self.units, layer.bias, bias)
    }

    pub fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        self.out.keep(tape)?;
        tape.keep(&mut self.is_coasting)
    }

    /// Replaces z by φ(z).
    #[inline(always)]
    pub fn activate<S: Simd>(&mut self, simd: S) {
        for values in &mut self.values.tiles {
            for part in 0..parts::<S, T>() {
                let (value, _) = Vector::load_all(simd, values, part).leaky_relu(self.leak);
                value.store_all(values, part);
            }
        }
        self.values.fill_unit(self.units, 1.0);
    }

    /// Writes the next layer's `z`.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, z: &mut AtPoints<T>) {
        let blocks = self.out.blocks();
        // Two blocks share the values that they load, if the CPU has the registers for it.
        let pairs = usize::from(S::REGISTER_COUNT >= 32) * (blocks / 2);
        z.tiles.fill(Default::default());
        for tile in 0..self.live_units.len() {
            self.find_live_units(simd, tile);
            let mut rows = [(&[][..], [T::default(); TILE]); ROWS_AT_ONCE];
            for units in self.live_units[tile].chunks(ROWS_AT_ONCE) {
                for (row, &unit) in rows.iter_mut().zip(units) {
                    *row = (self.out.row(unit), self.values.of_unit(unit, tile));
                }
                let rows = &rows[..units.len()];
                for pair in 0..pairs {
                    add_rows::<S, T, 2>(simd, rows, z, 2 * pair, tile);
                }
                for block in 2 * pairs..blocks {
                    add_rows::<S, T, 1>(simd, rows, z, block, tile);
                }
            }
        }
    }

    #[inline(always)]
    fn find_live_units<S: Simd>(&mut self, simd: S, tile: usize) {
        let live_units = &mut self.live_units[tile];
        live_units.clear();
        for block in 0..=self.units / T::LANES {
            let mut sizes = Lanes::<T>::default();
            for part in 0..parts::<S, T>() {
                let mut size = Vector::splat(simd, T::near(self.leak));
                for values in self.values.tile(block, tile) {
                    size = size + Vector::load(simd, values, part).abs();
                }
                size.store(&mut sizes, part);
            }
            for (unit, size) in (block * T::LANES..self.units + 1).zip(sizes.0.as_ref()) {
                if *size != T::default() {
                    live_units.push(unit);
                }
            }
        }
    }

    #[inline(always)]
    pub fn write_outputs<S: Simd>(&self, simd: S, outputs: &mut [f64]) {
        for (tile, outputs) in outputs.chunks_mut(TILE).enumerate() {
            let mut totals = Tile::<T>::default();
            for part in 0..parts::<S, T>() {
                let mut sums = Vector::splat(simd, T::default());
                for (block, weights) in self.out.row(0).iter().enumerate() {
                    let values = self.values.tile(block, tile);
                    let weight = Vector::join([Vector::load(simd, weights, part); TILE]);
                    sums = Vector::load_all(simd, values, part).mul_add(weight, sums);
                }
                sums.store_all(&mut totals, part);
            }
            for (output, total) in outputs.iter_mut().zip(&totals) {
                *output = total.fold().widened();
            }
        }
    }

    /// Sets ∂L/∂φ and steps the weights to the output, given ∂L/∂f.
    #[inline(always)]
    pub fn learn_outputs<S: Simd>(&mut self, simd: S, pulls: &[f64], update: Update) {
        let (weights, gradient) = self.out.row_and_gradient(0);
        for (block, (weights, gradient)) in weights.iter().zip(gradient).enumerate() {
            for part in 0..parts::<S, T>() {
                let weight = Vector::load(simd, weights, part);
                let mut sum = weight.of(0.0);
                let points = self
                    .values
                    .block(block)
                    .iter()
                    .zip(self.deltas.block_mut(block));
                for ((value, delta), &pull) in points.zip(pulls) {
                    let pull = weight.of(pull);
                    (weight * pull).store(delta, part);
                    sum = Vector::load(simd, value, part).mul_add(pull, sum);
                }
                sum.store(gradient, part);
            }
        }
        self.out.descend(simd, update);
    }

    /// Sets ∂L/∂φ and steps the weights to the next layer, given that layer's ∂L/∂z.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, above: &AtPoints<T>, update: Update) {
        let tiles = self.live_units.len();
        for (tile, live_units) in self.live_units.iter().enumerate() {
            for &unit in live_units {
                let values = self.values.of_unit(unit, tile);
                let mut totals = Tile::<T>::default();
                for part in 0..parts::<S, T>() {
                    let mut row = RowPass::new(simd, values);
                    if tiles == 1 {
                        let (weights, memory) = self.out.row_mut(unit);
                        for (block, weights) in weights.iter_mut().enumerate() {
                            let weight = Vector::load(simd, weights, part);
                            let gradient = row.take(simd, weight, above.tile(block, tile), part);
                            let memory = &mut memory[block * update.rule.slots()..];
                            weight
                                .updated(&update, gradient, memory, part)
                                .store(weights, part);
                        }
                    } else {
                        let (weights, sums) = self.out.row_and_gradient(unit);
                        for (block, (weights, sum)) in weights.iter().zip(sums).enumerate() {
                            let weight = Vector::load(simd, weights, part);
                            let gradient = row.take(simd, weight, above.tile(block, tile), part);
                            (Vector::load(simd, sum, part) + gradient).store(sum, part);
                        }
                    }
                    Vector::join(row.pulls).store_all(&mut totals, part);
                }
                let deltas = self.deltas.tile_mut(unit / T::LANES, tile);
                for (delta, total) in deltas.iter_mut().zip(&totals) {
                    delta.0[unit % T::LANES] = total.fold();
                }
            }
        }
        if tiles > 1 {
            self.out.descend(simd, update);
        } else if !update.rule.is_plain() {
            self.coast(simd, update);
        }
    }

    /// Steps the weights of the units that are not live in the one tile.
    #[inline(always)]
    fn coast<S: Simd>(&mut self, simd: S, update: Update) {
        let mut live_units = self.live_units[0].iter().peekable();
        for (unit, is_coasting) in self.is_coasting.iter_mut().enumerate() {
            if live_units.next_if_eq(&&unit).is_some() {
                *is_coasting = true;
            } else if *is_coasting {
                let (weights, memory) = self.out.row_mut(unit);
                for (block, weights) in weights.iter_mut().enumerate() {
                    let memory = &mut memory[block * update.rule.slots()..];
                    for part in 0..parts::<S, T>() {
                        let weight = Vector::load(simd, weights, part);
                        weight
                            .updated(&update, weight.of(0.0), memory, part)
                            .store(weights, part);
                    }
                }
            }
        }
    }

    /// Turns ∂L/∂φ into ∂L/∂z, which is zero for the constant unit and the padding.
    #[inline(always)]
    pub fn gate<S: Simd>(&mut self, simd: S) {
        for (deltas, values) in self.deltas.tiles.iter_mut().zip(&self.values.tiles) {
            for part in 0..parts::<S, T>() {
                let (_, slope) = Vector::load_all(simd, values, part).leaky_relu(self.leak);
                (Vector::load_all(simd, deltas, part) * slope).store_all(deltas, part);
            }
        }
        self.deltas.fill_unit(self.units, 0.0);
    }
}

/// Adds each of the `rows` of weights, times its unit's values, to `W` blocks of `z` from the `first` on.
#[inline(always)]
fn add_rows<S: Simd, T: Real, const W: usize>(
    simd: S,
    rows: &[(&[Lanes<T>], [T; TILE])],
    z: &mut AtPoints<T>,
    first: usize,
    tile: usize,
) {
    for part in 0..parts::<S, T>() {
        let zero = Vector::splat(simd, T::default());
        let mut sums = [[zero; TILE]; W];
        for (w, sums) in sums.iter_mut().enumerate() {
            let z = z.tile(first + w, tile);
            for j in 0..TILE {
                sums[j] = Vector::load(simd, &z[j], part);
            }
        }
        for (weights, values) in rows {
            let weights = &weights[first..][..W];
            for j in 0..TILE {
                let value = Vector::splat(simd, values[j]);
                for w in 0..W {
                    sums[w][j] = Vector::load(simd, &weights[w], part).mul_add(value, sums[w][j]);
                }
            }
        }
        for (w, sums) in sums.into_iter().enumerate() {
            Vector::join(sums).store_all(z.tile_mut(first + w, tile), part);
        }
    }
}

/// The pass back along one unit's row of weights. Each delta that it loads serves two products.
struct RowPass<S: Simd, T: Real> {
    /// The unit's φ and ∂L/∂φ at the points of a tile. The latter's lanes are yet to be summed.
    values: [Vector<S, 1, T>; TILE],
    pulls: [Vector<S, 1, T>; TILE],
}

impl<S: Simd, T: Real> RowPass<S, T> {
    #[inline(always)]
    fn new(simd: S, of_unit: [T; TILE]) -> Self {
        let pulls = [Vector::splat(simd, T::default()); TILE];
        let values = array!(j in TILE => Vector::splat(simd, of_unit[j]));
        Self { values, pulls }
    }

    /// Takes in a `weight` and the `deltas` that it leads to, and returns its gradient.
    #[inline(always)]
    fn take(
        &mut self,
        simd: S,
        weight: Vector<S, 1, T>,
        deltas: &Tile<T>,
        part: usize,
    ) -> Vector<S, 1, T> {
        // Two sums, so that each waits for half as many terms.
        let mut sums = [weight.of(0.0); 2];
        for j in 0..TILE {
            let delta = Vector::load(simd, &deltas[j], part);
            self.pulls[j] = delta.mul_add(weight, self.pulls[j]);
            sums[j % 2] = delta.mul_add(self.values[j], sums[j % 2]);
        }
        sums[0] + sums[1]
    }
}
