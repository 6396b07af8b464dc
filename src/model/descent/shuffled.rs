//! A sample's rows in a new random order for each epoch, each with its values side by side.

use faer::MatMut;

use crate::data::Random;
use crate::formula::{Basis, Block, Sample};
use crate::notice::checkpoint;

/// Picking rows out of columns takes six times as long as from a copy that runs row by row. So one is made if it holds
/// no more values than the first of these (128 MB), or up to the second (2 GB) if the inputs are half its size anyway.
const MOST_COPIED: (usize, usize) = (1 << 24, 1 << 28);
/// About this many values are used at a time, which the cache can hold.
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
    pub(super) fn epoch(&mut self, batch_size: usize, mut visit: impl FnMut(Run<'_>) -> bool) -> bool {
        self.random.shuffle(&mut self.order);
        let width = self.sample.design.width() + 1;
        self.order.chunks(RUN.div_ceil(batch_size * width) * batch_size).all(|places| {
            checkpoint();
            match &self.copy {
                Some(values) => visit(Run { values, places, width }),
                None => {
                    let values = &by_row(&self.sample.subset(places.iter().copied()), self.basis);
                    visit(Run { values, places: &(0..places.len()).collect::<Vec<_>>(), width })
                }
            }
        })
    }
}

/// Some rows in the order in which they are to be used.
pub(super) struct Run<'a> {
    values: &'a [f64],
    places: &'a [usize],
    width: usize,
}

impl Run<'_> {
    pub(super) fn len(&self) -> usize {
        self.places.len()
    }

    /// The working columns' values, and last the target.
    #[inline(always)]
    pub(super) fn row(&self, number: usize) -> &[f64] {
        &self.values[self.places[number] * self.width..][..self.width]
    }

    /// A row to fetch while this one is used, since the processor cannot foresee its place.
    #[inline(always)]
    pub(super) fn later_row(&self, number: usize) -> &[f64] {
        let ahead = if self.width < 64 { 16 } else { 3 };
        self.row((number + ahead).min(self.len() - 1))
    }
}
