//! A sample dealt into folds. Their Gram matrices add up to that of any training part, so each is found only once.

use std::sync::{Arc, OnceLock};

use faer::Mat;
use rayon::prelude::*;

use super::sample::Columns;
use super::{Basis, Sample, Target};
use crate::notice::Warning;

/// Matrices are kept for no more folds than the first of these, with no more values in all than the second (128 MB).
const MOST_SHARED: (usize, usize) = (20, 1 << 24);

/// The most cases that counted rows are split into.
const MOST_CASES: f64 = 1e7;

#[derive(Debug)]
pub(super) struct Folds {
    members: Vec<Sample>,
    /// In the basis that was first asked for.
    grams: OnceLock<(Basis, Vec<Mat<f64>>)>,
}

impl Sample {
    /// Where a classifier's weights are counts, a row for each case, so that those of one row can go to different folds.
    pub(crate) fn by_case(mut self) -> Self {
        let Some(weights) = self.weights().filter(|_| self.design.target != Target::Number) else { return self };
        if weights.iter().any(|weight| weight.fract() != 0.0) {
            return self;
        } else if self.total_weight() > MOST_CASES {
            let message = "The weights count over 10,000,000 cases, so those of each row stay together in one fold.";
            self.warnings.push(Warning::new("counts", message.to_owned()));
            return self;
        }
        let places = weights.iter().enumerate().flat_map(|(place, &count)| std::iter::repeat_n(place, count as usize));
        Self { columns: Arc::new(Columns { weights: None, ..Columns::clone(&self.columns) }), ..self.subset(places) }
    }

    /// Undoes [`by_case`](Self::by_case) for some of the cases, so that their fit costs no more than that of the rows.
    pub(crate) fn by_row(&self) -> Self {
        if self.weight_column.is_none() || self.columns.weights.is_some() {
            return self.clone();
        }
        let mut counts = vec![0.0; self.frame.height()];
        (0..self.len()).for_each(|place| counts[self.row(place)] += 1.0);
        let rows = (0..).zip(&counts).filter(|(_, count)| **count > 0.0).map(|(row, _)| row).collect();
        let columns = Arc::new(Columns { weights: Some(counts), ..Columns::clone(&self.columns) });
        Self { columns, rows: Some(rows), all_but_fold: None, ..self.clone() }
    }

    /// Each level whose rows are all in one fold, between its category and that fold.
    pub(crate) fn levels_in_one_fold(&self, fold_of: &[usize]) -> Vec<(&str, &str, usize)> {
        let mut found = Vec::new();
        for ((name, levels), codes) in self.design.categories.iter().zip(&self.columns.codes) {
            let mut spans = vec![(usize::MAX, 0); levels.len()];
            for (place, &fold) in fold_of.iter().enumerate() {
                let (first, last) = &mut spans[codes[self.row(place)] as usize];
                (*first, *last) = (fold.min(*first), fold.max(*last));
            }
            let lone = levels.iter().zip(spans).filter(|(_, (first, last))| first == last);
            found.extend(lone.map(|(level, (fold, _))| (name.as_str(), level.as_str(), fold)));
        }
        found
    }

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
