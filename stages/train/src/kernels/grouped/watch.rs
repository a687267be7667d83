//! The units of each group that are nearest to leaving it.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

/// With no more units than this, all are watched.
const ALWAYS: usize = 4096;
const FIRST_SPARSENESS: usize = 32;

/// Only the units of smallest margin are listed, as sorting all of them would dominate a regrouping.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Watch {
    /// Each unit's margin, rounded down. The caller fills it before [`sort`](Self::sort).
    pub margins: Vec<f32>,
    /// One in this many units is listed.
    sparseness: usize,
    /// (group, margin, unit), sorted. A margin is not negative, so its bits sort as it does.
    entries: Vec<(u32, u32, u32)>,
    /// What is left of each group's entries.
    left: Vec<Range<usize>>,
    /// No unlisted unit has a smaller margin than this.
    threshold: f32,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            margins: Vec::new(),
            sparseness: FIRST_SPARSENESS,
            entries: Vec::new(),
            left: Vec::new(),
            threshold: 0.0,
        }
    }

    /// Lists twice as many units from now on.
    pub fn widen(&mut self) {
        self.sparseness = self.sparseness.div_ceil(2);
    }

    pub fn sort(&mut self, group_of: &[u32], groups: usize) {
        self.threshold = f32::INFINITY;
        if self.margins.len() > ALWAYS && self.sparseness > 1 {
            // Any threshold is correct, so a sample is enough to choose it. An odd stride sees both of ASI's halves.
            let mut sample: Vec<f32> = self
                .margins
                .iter()
                .copied()
                .step_by((self.margins.len() / ALWAYS) | 1)
                .collect();
            let rank = sample.len() / self.sparseness;
            self.threshold = *sample.select_nth_unstable_by(rank, f32::total_cmp).1;
        }
        self.entries.clear();
        for ((unit, margin), &group) in (0..).zip(&self.margins).zip(group_of) {
            if *margin < self.threshold {
                self.entries.push((group, margin.to_bits(), unit));
            }
        }
        self.entries.sort_unstable();
        let start = |group: usize| {
            self.entries
                .partition_point(|entry| (entry.0 as usize) < group)
        };
        self.left = (0..groups)
            .map(|group| start(group)..start(group + 1))
            .collect();
    }

    /// A lower bound on the margins of the units still in `group`.
    pub fn limit(&self, group: usize) -> f64 {
        let next = self.left[group].clone().next();
        f64::from(next.map_or(self.threshold, |entry| {
            f32::from_bits(self.entries[entry].1)
        }))
    }

    /// The next listed unit of `group` whose margin `drift` has reached.
    pub fn pop(&mut self, group: usize, drift: f64) -> Option<u32> {
        if self.limit(group) <= drift {
            self.left[group].next().map(|entry| self.entries[entry].2)
        } else {
            None
        }
    }
}
