//! A number for each point and each unit of a layer.

use crate::simd::{Lanes, Real, array};

/// Points in a *tile*, whose sums are kept in registers side by side.
pub const TILE: usize = 10;

/// One block of units at the points of a tile.
pub type Tile<T> = [Lanes<T>; TILE];

/// The last tile is padded with points at which all numbers are zero.
pub struct AtPoints<T: Real> {
    points: usize,
    tiles_in_block: usize,
    /// Indexed [block][tile].
    pub tiles: Vec<Tile<T>>,
}

impl<T: Real> AtPoints<T> {
    pub fn zeros(points: usize, units: usize) -> Self {
        let tiles_in_block = points.div_ceil(TILE);
        Self {
            points,
            tiles_in_block,
            tiles: vec![Default::default(); tiles_in_block * units.div_ceil(T::LANES)],
        }
    }

    /// At each point.
    #[inline(always)]
    pub fn block(&self, block: usize) -> &[Lanes<T>] {
        &self.tiles[block * self.tiles_in_block..].as_flattened()[..self.points]
    }

    #[inline(always)]
    pub fn block_mut(&mut self, block: usize) -> &mut [Lanes<T>] {
        &mut self.tiles[block * self.tiles_in_block..].as_flattened_mut()[..self.points]
    }

    #[inline(always)]
    pub fn tile(&self, block: usize, tile: usize) -> &Tile<T> {
        &self.tiles[block * self.tiles_in_block + tile]
    }

    #[inline(always)]
    pub fn tile_mut(&mut self, block: usize, tile: usize) -> &mut Tile<T> {
        &mut self.tiles[block * self.tiles_in_block + tile]
    }

    #[inline(always)]
    pub fn of_unit(&self, unit: usize, tile: usize) -> [T; TILE] {
        let tile = self.tile(unit / T::LANES, tile);
        array!(j in TILE => tile[j].0[unit % T::LANES])
    }

    /// Gives the `unit` this `value` at every point.
    #[inline(always)]
    pub fn fill_unit(&mut self, unit: usize, value: f64) {
        for lanes in self.block_mut(unit / T::LANES) {
            lanes.0[unit % T::LANES] = T::near(value);
        }
    }
}
