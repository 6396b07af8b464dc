//! The linear lasso on many rows and many terms, of which it keeps few.
//!
//! Compressing the rows takes time in the square of the terms. So only the likeliest terms are compressed, and one pass
//! over the others then shows whether any of them would enter. If none would, the answer is that of the whole problem.

use super::dense;
use super::shrinkage::{self, Shrunk};
use super::working_set::INTAKE;
use crate::Result;
use crate::data::summary::sum_of_pairs;
use crate::formula::{Basis, Block, Sample};
use crate::model::penalty::Penalty;

/// `None` where compressing all the terms is as quick.
pub(in crate::model) fn lasso(
    sample: &Sample,
    basis: &Basis,
    standardize: bool,
    lambda: f64,
) -> Result<Option<Shrunk>> {
    let width = sample.design.width();
    if width < 3 * INTAKE || sample.len() < 4 * width {
        return Ok(None);
    }
    let thresholds = thresholds(sample, basis, standardize, lambda);
    let mut terms = vec![0];
    loop {
        let (part, its_basis) = (sample.with_columns(&terms), basis.with_columns(&terms));
        let found = shrinkage::solve(&part, &its_basis, standardize, &[Penalty::Lasso(lambda)])?.remove(0);
        let residuals = part.collect(&its_basis, 1, |block: Block<'_>, out: &mut [f64]| {
            let residuals = dense::times(block.all(), &[&found.theta[..], &[-1.0]].concat());
            out.iter_mut()
                .zip(residuals)
                .enumerate()
                .for_each(|(row, (out, residual))| *out = block.weight(row) * residual);
        });
        // A working column's spread is about a third, so this is what chance alone gives it. Then most would enter.
        let chance = dense::dot(&residuals, &residuals).sqrt() / 3.0;
        if thresholds.iter().filter(|&&threshold| threshold < chance).count() > width / 2 {
            return Ok(None);
        }
        let pulls = sample.column_sums(basis, |rows, values| [dense::dot(values, &residuals[rows])]);
        let urge = |term: usize| pulls[term][0].abs() / thresholds[term];
        let stays_out =
            |term: usize| pulls[term][0].abs() <= (1.0 - 1e-6) * thresholds[term] || terms.binary_search(&term).is_ok();
        let mut entering: Vec<_> = (1..width).filter(|&term| !stays_out(term)).collect();
        if entering.is_empty() {
            let mut theta = vec![0.0; width];
            terms.iter().zip(&found.theta).for_each(|(&term, &value)| theta[term] = value);
            return Ok(Some(Shrunk { theta, ..found }));
        }
        // At first, every term that goes with one that matters asks to enter too.
        let is_first = terms.len() == 1;
        entering.sort_by(|&a, &b| urge(b).total_cmp(&urge(a)));
        entering.truncate(if is_first { INTAKE } else { width });
        terms.extend(entering);
        terms.sort_unstable();
        if terms.len() > width / 2 {
            return Ok(None);
        }
    }
}

/// For each working column, the product with the residuals past which it enters.
fn thresholds(sample: &Sample, basis: &Basis, standardize: bool, lambda: f64) -> Vec<f64> {
    let (weight, width) = (sample.total_weight(), sample.design.width());
    let mut units = basis.scales[..width].to_vec();
    if standardize {
        let weights = sample.weights().unwrap_or_else(|| vec![1.0; sample.len()].into());
        let sums = sample.column_sums(basis, |rows, values| {
            let weights = &weights[rows];
            [dense::dot(values, weights), sum_of_pairs(values, weights, |value, weight| weight * value * value)]
        });
        // Where rounding leaves the spread in doubt, the term is let in.
        let spread =
            |[sum, squares]: [f64; 2]| Some(squares - sum * sum / weight).filter(|left| *left > 1e-6 * squares);
        units = sums.into_iter().map(|sums| spread(sums).map_or(0.0, |left| (left / weight).sqrt())).collect();
    }
    let strength = shrinkage::strength(Penalty::Lasso(lambda), weight, basis);
    units.iter().map(|unit| unit * strength).collect()
}
