//! A hidden layer after the first, with its weights to the next. It takes the points a *tile* at a time.

use std::array::from_fn;

use pulp::Simd;

use super::weights::Weights;
use crate::kernels::pointwise::Line;
use crate::network::Layer;
use crate::optimizer::Update;
use crate::simd::{Lanes, Real, Vector, parts};

/// Points in a tile. The last tile is padded with points at which all values and deltas are zero.
const TILE: usize = 10;
/// The pass forward reads so many rows of weights side by side, which a CPU can still fetch ahead.
const ROWS_AT_ONCE: usize = 16;

type Tile<T> = [Lanes<T>; TILE];

/// A number for each point and each unit of a layer.
#[derive(Clone)]
pub struct AtPoints<T: Real> {
    blocks: usize,
    /// Indexed [tile][block].
    tiles: Vec<Tile<T>>,
}

impl<T: Real> AtPoints<T> {
    #[inline(always)]
    pub fn at(&self, point: usize, block: usize) -> &Lanes<T> {
        &self.tiles[point / TILE * self.blocks + block][point % TILE]
    }

    #[inline(always)]
    pub fn at_mut(&mut self, point: usize, block: usize) -> &mut Lanes<T> {
        &mut self.tiles[point / TILE * self.blocks + block][point % TILE]
    }

    #[inline(always)]
    fn of_unit(&self, tile: usize, unit: usize) -> [T; TILE] {
        let block = &self.tile(tile)[unit / T::LANES];
        from_fn(|j| block[j].0[unit % T::LANES])
    }

    #[inline(always)]
    fn tile(&self, tile: usize) -> &[Tile<T>] {
        &self.tiles[tile * self.blocks..][..self.blocks]
    }

    #[inline(always)]
    fn tile_mut(&mut self, tile: usize) -> &mut [Tile<T>] {
        &mut self.tiles[tile * self.blocks..][..self.blocks]
    }
}

pub struct Hidden<T: Real> {
    /// Without the constant one.
    units: usize,
    points: usize,
    leak: f64,
    /// z, and then φ(z).
    pub values: AtPoints<T>,
    /// ∂L/∂φ, and then ∂L/∂z.
    pub deltas: AtPoints<T>,
    /// For each tile, the units that a pass must visit. A third of a ReLU network's have a value and a
    /// slope of 0 at every point, and add nothing to any sum.
    live_units: Vec<Vec<usize>>,
    /// The weights to the next layer. Those to the one output are a single row, along the units.
    pub out: Weights<T>,
}

impl<T: Real> Hidden<T> {
    /// `above` has its weights to the next layer.
    pub fn new(above: &Layer, is_last: bool, line: &Line) -> Self {
        let (tiles, blocks) = (
            line.x.len().div_ceil(TILE),
            (above.inputs + 1).div_ceil(T::LANES),
        );
        let zeros = AtPoints {
            blocks,
            tiles: vec![Default::default(); tiles * blocks],
        };
        let in_one_row = || Layer::new(0, Vec::new(), [&above.weights[..], &above.bias].concat());
        Self {
            units: above.inputs,
            points: line.x.len(),
            leak: line.leak(),
            values: zeros.clone(),
            deltas: zeros,
            live_units: vec![Vec::new(); tiles],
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

    /// Replaces z by φ(z).
    #[inline(always)]
    pub fn activate<S: Simd>(&mut self, simd: S) {
        for values in self.values.tiles.iter_mut() {
            for part in 0..parts::<S, T>() {
                let (value, _) = Vector::load_all(simd, values, part).leaky_relu(self.leak);
                value.store_all(values, part);
            }
        }
        for point in 0..self.points {
            self.values.at_mut(point, self.units / T::LANES).0[self.units % T::LANES] =
                T::near(1.0);
        }
    }

    /// Writes the next layer's `z`.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, z: &mut AtPoints<T>) {
        for tile in 0..self.live_units.len() {
            self.find_live_units(simd, tile);
            let z = &mut z.tile_mut(tile)[..self.out.blocks()];
            z.fill(Default::default());
            for units in self.live_units[tile].chunks(ROWS_AT_ONCE) {
                let mut rows = [(&[][..], [T::default(); TILE]); ROWS_AT_ONCE];
                for (row, &unit) in rows.iter_mut().zip(units) {
                    *row = (self.out.row(unit), self.values.of_unit(tile, unit));
                }
                let rows = &rows[..units.len()];
                // Two blocks share the values that they load, if the CPU has the registers for it.
                let pairs = if S::REGISTER_COUNT >= 32 {
                    z.len() / 2
                } else {
                    0
                };
                for pair in 0..pairs {
                    add_rows::<S, T, 2>(simd, rows, z, 2 * pair);
                }
                for block in 2 * pairs..z.len() {
                    add_rows::<S, T, 1>(simd, rows, z, block);
                }
            }
        }
    }

    #[inline(always)]
    fn find_live_units<S: Simd>(&mut self, simd: S, tile: usize) {
        let live_units = &mut self.live_units[tile];
        live_units.clear();
        for (block, values) in self.values.tile(tile).iter().enumerate() {
            let mut sizes = Lanes::<T>::default();
            for part in 0..parts::<S, T>() {
                let mut size = Vector::splat(simd, T::near(self.leak));
                for values in values {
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
                for (weights, values) in self.out.row(0).iter().zip(self.values.tile(tile)) {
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
        for (point, &pull) in pulls.iter().enumerate() {
            let pull = Vector::splat(simd, T::near(pull));
            for (block, (weights, sum)) in weights.iter().zip(&mut *gradient).enumerate() {
                for part in 0..parts::<S, T>() {
                    let delta = Vector::load(simd, weights, part) * pull;
                    delta.store(self.deltas.at_mut(point, block), part);
                    Vector::load(simd, self.values.at(point, block), part)
                        .accumulate(pull, sum, part);
                }
            }
        }
        self.out.descend(simd, update);
    }

    /// Sets ∂L/∂φ and steps the weights to the next layer, given that layer's ∂L/∂z.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, above: &AtPoints<T>, update: Update) {
        let tiles = self.live_units.len();
        let zero = Vector::splat(simd, T::default());
        for (tile, live_units) in self.live_units.iter().enumerate() {
            let above = above.tile(tile);
            for &unit in live_units {
                let values = self.values.of_unit(tile, unit);
                let mut totals = Tile::<T>::default();
                for part in 0..parts::<S, T>() {
                    let mut row = RowPass::new(simd, values);
                    if tiles == 1 {
                        let (weights, memory) = self.out.row_mut(unit);
                        for (block, (weights, deltas)) in weights.iter_mut().zip(above).enumerate()
                        {
                            let weight = Vector::load(simd, weights, part);
                            let gradient = row.take(simd, weight, deltas, part);
                            let memory = &mut memory[block * update.rule.slots()..];
                            weight
                                .updated(&update, gradient, memory, part)
                                .store(weights, part);
                        }
                    } else {
                        let (weights, sums) = self.out.row_and_gradient(unit);
                        for ((weights, sum), deltas) in weights.iter().zip(sums).zip(above) {
                            let gradient =
                                row.take(simd, Vector::load(simd, weights, part), deltas, part);
                            (Vector::load(simd, sum, part) + gradient).store(sum, part);
                        }
                    }
                    Vector::join(row.pulls).store_all(&mut totals, part);
                }
                let deltas = &mut self.deltas.tile_mut(tile)[unit / T::LANES];
                for (delta, total) in deltas.iter_mut().zip(&totals) {
                    delta.0[unit % T::LANES] = total.fold();
                }
            }
        }
        if tiles > 1 {
            self.out.descend(simd, update);
        } else if !update.rule.is_plain() {
            // The weights of the other units move without a gradient.
            let mut live_units = self.live_units[0].iter().peekable();
            for unit in (0..self.units).filter(|unit| live_units.next_if_eq(&unit).is_none()) {
                let (weights, memory) = self.out.row_mut(unit);
                for (block, weights) in weights.iter_mut().enumerate() {
                    let memory = &mut memory[block * update.rule.slots()..];
                    for part in 0..parts::<S, T>() {
                        let weight = Vector::load(simd, weights, part);
                        weight
                            .updated(&update, zero, memory, part)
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
        for point in 0..self.points {
            self.deltas.at_mut(point, self.units / T::LANES).0[self.units % T::LANES] =
                T::default();
        }
    }
}

/// Adds each of the `rows` of weights, times its unit's values, to `W` blocks of `z` from the `first` on.
#[inline(always)]
fn add_rows<S: Simd, T: Real, const W: usize>(
    simd: S,
    rows: &[(&[Lanes<T>], [T; TILE])],
    z: &mut [Tile<T>],
    first: usize,
) {
    let z = &mut z[first..][..W];
    for part in 0..parts::<S, T>() {
        let zero = Vector::splat(simd, T::default());
        let mut sums = [[zero; TILE]; W];
        for (sums, z) in sums.iter_mut().zip(&*z) {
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
        for (sums, z) in sums.into_iter().zip(&mut *z) {
            Vector::join(sums).store_all(z, part);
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
        let mut values = pulls;
        for j in 0..TILE {
            values[j] = Vector::splat(simd, of_unit[j]);
        }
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
