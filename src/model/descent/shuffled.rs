//! A sample's rows in a new random order for each epoch, each with its values side by side.

use faer::MatMut;

use crate::data::Random;
use crate::formula::{Basis, Block, Sample};
use crate::notice::checkpoint;

/// Picking rows out of columns takes six times as long as from a copy that runs row by row. So one is made if it holds
/// no more values than the first of these (128 MB), or up to the second (2 GB) if the inputs are half its size anyway.
const MOST_COPIED: (usize, usize) = (1 << 24, 1 << 28);
/// About this many values are gathered at a time, which the cache can hold.
const RUN: usize = 1 << 17;

pub(super) struct Shuffled<'a> {
    sample: &'a Sample,
    basis: &'a Basis,
    copy: Option<Vec<f64>>,
    order: Vec<usize>,
    random: Random,
}

fn by_row(sample: &Sample, basis: &Basis) -> Vec<f64> {
    let width = sample.design.width() + 1;
    sample.collect(basis, width, |block: Block<'_>, rows: &mut [f64]| {
        MatMut::from_row_major_slice_mut(rows, block.rows, width).copy_from(block.all());
    })
}

impl<'a> Shuffled<'a> {
    pub(super) fn new(sample: &'a Sample, basis: &'a Basis, seed: u64) -> Self {
        let room = (2 * sample.len() * (sample.design.inputs().count() + 1)).clamp(MOST_COPIED.0, MOST_COPIED.1);
        let copy = (sample.len() * (sample.design.width() + 1) <= room).then(|| by_row(sample, basis));
        Self { sample, basis, copy, order: (0..sample.len()).collect(), random: Random::new(seed) }
    }

    /// Gives every row to `visit`, in runs of whole batches, until it answers `false`. Says whether it got to the end.
    pub(super) fn epoch(&mut self, batch_size: usize, visit: &mut (dyn FnMut(&[f64]) -> bool + Send)) -> bool {
        self.random.shuffle(&mut self.order);
        let batches = RUN.div_ceil(batch_size * (self.sample.design.width() + 1));
        let mut runs = self.order.chunks(batches * batch_size);
        let (mut now, mut next) = (Vec::new(), Vec::new());
        self.gather(runs.next().unwrap_or_default(), &mut now);
        if runs.len() == 0 {
            return visit(&now);
        }
        let visit_and_gather = |places| {
            checkpoint();
            let (goes_on, ()) = rayon::join(|| visit(&now), || self.gather(places, &mut next));
            std::mem::swap(&mut now, &mut next);
            goes_on
        };
        // From inside the pool, where a `join` wakes no thread.
        rayon::scope(|_| runs.all(visit_and_gather)) && visit(&now)
    }

    fn gather(&self, places: &[usize], rows: &mut Vec<f64>) {
        let width = self.sample.design.width() + 1;
        rows.clear();
        match &self.copy {
            Some(copy) => places.iter().for_each(|place| rows.extend_from_slice(&copy[place * width..][..width])),
            None => *rows = by_row(&self.sample.subset(places.iter().copied()), self.basis),
        }
    }
}
