//! A sample dealt into folds. Their Gram matrices add up to that of any training part, so each is found only once.

use std::sync::{Arc, OnceLock};

use faer::Mat;
use rayon::prelude::*;

use super::{Basis, Sample};

/// Matrices are kept for no more folds than the first of these, with no more values in all than the second (128 MB).
const MOST_SHARED: (usize, usize) = (20, 1 << 24);

#[derive(Debug)]
pub(super) struct Folds {
    members: Vec<Sample>,
    /// In the basis that was first asked for.
    grams: OnceLock<(Basis, Vec<Mat<f64>>)>,
}

impl Sample {
    /// The other rows and its own, for each of `count` folds. `fold_of` has a fold for each row.
    pub(crate) fn split_by(&self, fold_of: &[usize], count: usize) -> impl Iterator<Item = (Self, Self)> {
        let mut places = vec![Vec::new(); count];
        fold_of.iter().enumerate().for_each(|(place, &fold)| places[fold].push(place));
        let own = move |fold: usize| self.subset(places[fold].iter().copied());
        let is_shared = count <= MOST_SHARED.0 && count * (self.design.width() + 1).pow(2) <= MOST_SHARED.1;
        let folds =
            is_shared.then(|| Arc::new(Folds { members: (0..count).map(&own).collect(), grams: OnceLock::new() }));
        (0..count).map(move |fold| {
            let others = self.subset((0..self.len()).filter(|&place| fold_of[place] != fold));
            let held_out = folds.as_ref().map_or_else(|| own(fold), |folds| folds.members[fold].clone());
            (Self { all_but_fold: folds.clone().map(|folds| (folds, fold)), ..others }, held_out)
        })
    }

    /// For a training part, its [`gram`](Self::gram) in a basis that differs from `basis` only in centres and scales.
    pub(crate) fn gram_from_folds(&self, basis: &Basis) -> Option<(Mat<f64>, &Basis)> {
        let (folds, left_out) = self.all_but_fold.as_ref()?;
        let find = || (basis.clone(), folds.members.par_iter().map(|fold| fold.gram(basis)).collect());
        let (shared, grams) = Some(folds.grams.get_or_init(find)).filter(|found| found.0.shifts == basis.shifts)?;
        let mut sum = Mat::zeros(grams[0].nrows(), grams[0].ncols());
        // Taking the one from the whole would lose the others' digits to an outlier in it.
        grams.iter().enumerate().filter(|(fold, _)| fold != left_out).for_each(|(_, gram)| sum += gram);
        Some((sum, shared))
    }
}
