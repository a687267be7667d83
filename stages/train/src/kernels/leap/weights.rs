//! A shallow network's outputs and its Jacobian J, which is never stored.

use rayon::prelude::*;

use super::passes::{Block, Change, Linearise, Move};
use crate::kernels::pointwise::Line;
use crate::network::Network;
use crate::simd::{Lanes, blocks_of, unit_in};

/// The fewest blocks in a chunk, and the most chunks. Each chunk has sums of its own, and they are
/// added in order, so that threads can share them out without changing a bit.
const CHUNK: usize = 32;
const MAX_CHUNKS: usize = 32;

#[derive(Clone)]
pub struct Weights<'a> {
    line: Line<'a>,
    blocks: Vec<Block>,
    count: usize,
    /// Of the current rayon pool, for a pass over these units or those that are made from them.
    pub threads: usize,
}

/// The network to first order about some weights θ, at the training points.
pub struct Tangent {
    pub outputs: Vec<f64>,
    /// K = JJᵀ.
    pub kernel: Vec<Vec<f64>>,
    /// J·(θ − θ₀), for the weights θ₀ that it was asked for.
    pub change: Vec<f64>,
}

impl<'a> Weights<'a> {
    pub fn new(network: &Network, line: Line<'a>) -> Self {
        let units = network.units().map(|[w, b, a]| [w, b, a, 1.0]);
        Self {
            line,
            blocks: blocks_of(units),
            count: network.unit_count(),
            threads: 1,
        }
    }

    pub fn network(&self) -> Network {
        let units = (0..self.count).map(|index| unit_in(&self.blocks, index));
        Network::of_units(
            self.line.form,
            self.count,
            units.map(|[w, b, a, _]| [w, b, a]),
        )
    }

    /// J·(θ − θ₀) at the points `x`, for the weights θ₀ of `origin`.
    pub fn change_at(&self, origin: &Self, x: &[f64]) -> Vec<f64> {
        let line = Line { x, ..self.line };
        self.summed(origin, |blocks, origins| {
            line.arch.dispatch(Change {
                line,
                blocks,
                origins,
            })
        })
    }

    pub fn tangent(&self, origin: &Self) -> Tangent {
        let line = self.line;
        let sums = self.summed(origin, |blocks, origins| {
            line.arch.dispatch(Linearise {
                line,
                blocks,
                origins,
            })
        });
        let points = line.x.len();
        let (outputs, rest) = sums.split_at(points);
        let (change, products) = rest.split_at(points);
        let entry = |i: usize, j: usize| {
            let [outer, inner] = products.as_chunks().0[i.max(j) * points + i.min(j)];
            line.form.scale * (outer + (1.0 + line.x[i] * line.x[j]) * inner)
        };
        let row = |i| Vec::from_iter((0..points).map(|j| entry(i, j)));
        Tangent {
            outputs: outputs.to_vec(),
            kernel: (0..points).map(row).collect(),
            change: change.to_vec(),
        }
    }

    /// θ − Jᵀv, with J taken at the weights `at`.
    pub fn moved(&self, at: &Self, v: &[f64]) -> Self {
        let line = self.line;
        let pulls = &Vec::from_iter(v.iter().map(|v| -line.form.scale * v));
        let mut moved = self.clone();
        let chunks = moved.blocks.chunks_mut(self.in_chunk()).zip(at.chunks());
        self.share_out(chunks.collect(), |(blocks, at)| {
            line.arch.dispatch(Move {
                line,
                blocks,
                at,
                pulls,
            });
        });
        moved
    }

    /// Each weight replaced by `combine` of it and its like in `other`. Two zeros must give zero.
    pub fn combined(mut self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        for (own, other) in self.blocks.iter_mut().zip(&other.blocks) {
            let own = own[..3].iter_mut().flatten();
            for (own, other) in own.zip(other.iter().flatten()) {
                for (own, other) in own.0.iter_mut().zip(other.0) {
                    *own = combine(*own, other);
                }
            }
        }
        self
    }

    fn in_chunk(&self) -> usize {
        self.blocks.len().div_ceil(MAX_CHUNKS).max(CHUNK)
    }

    fn chunks(&self) -> impl Iterator<Item = &[Block]> {
        self.blocks.chunks(self.in_chunk())
    }

    fn share_out<T: Send, R: Send>(&self, chunks: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        if self.threads == 1 {
            return chunks.into_iter().map(work).collect();
        }
        let share = chunks.len() / self.threads;
        chunks
            .into_par_iter()
            .with_min_len(share)
            .map(&work)
            .collect()
    }

    /// The sums that `pass` makes of each chunk and its like in `other`, added up and times the model's scale.
    fn summed(
        &self,
        other: &Self,
        pass: impl Fn(&[Block], &[Block]) -> Vec<Lanes> + Sync,
    ) -> Vec<f64> {
        let chunks = self.chunks().zip(other.chunks()).collect();
        let of_chunks = self.share_out(chunks, |(own, other)| {
            Vec::from_iter(pass(own, other).iter().map(Lanes::sum))
        });
        let total = |index: usize| of_chunks.iter().map(|sums| sums[index]).sum::<f64>();
        Vec::from_iter((0..of_chunks[0].len()).map(|index| self.line.form.scale * total(index)))
    }
}
