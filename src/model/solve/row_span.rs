//! A wide ridge problem in as many parameters as it has rows, and an intercept: its answer lies in the rows' span.

use faer::Mat;

use super::cholesky::Cholesky;
use super::dense::{self, View};
use crate::formula::{Basis, Sample};
use crate::hardware;

/// With W the working columns over their units, the parameters lie along the orthonormal Q of Wᵀ = QR.
#[derive(Debug)]
pub(in crate::model) struct RowSpan {
    /// Ones, and then Rᵀ: the rows as the parameters see them.
    pub(super) inputs: Mat<f64>,
    units: Vec<f64>,
    /// Q is the transpose of this over `units`, divided by `factor`. Working that out would cost as much as the fit.
    directions: Mat<f64>,
    factor: Option<Cholesky>,
}

impl RowSpan {
    /// `units` has one for each working column. The intercept's is not used.
    pub(super) fn of(sample: &Sample, basis: &Basis, units: &[f64]) -> Self {
        let (rows, mut units) = (sample.len(), units.to_vec());
        let mut directions = sample.matrix(basis);
        directions.truncate(rows, units.len());
        // Centred rows sum to zero, and the ones keep them independent. Beside a free intercept they change no answer.
        // They take a middling unit, since a column of huge numbers must not make them all but free too.
        let mut others = units[1..].to_vec();
        units[0] = *others.select_nth_unstable_by((units.len() - 1) / 2, f64::total_cmp).1;
        let factor = Cholesky::sound(dense::gram_of_rows(directions.as_ref(), &units));
        let mut inputs = hardware::zero_matrix(rows, rows + 1);
        inputs.col_mut(0).fill(1.0);
        let mut after_ones = inputs.as_mut().subcols_mut(1, rows);
        match &factor {
            Some(factor) => after_ones.copy_from(factor.upper().transpose()),
            None => {
                let (q, r) = dense::thin_qr(dense::in_units(directions.as_ref(), &units).transpose());
                directions = Mat::from_fn(rows, units.len(), |row, term| q[(term, row)] * units[term]);
                after_ones.copy_from(r.transpose());
            }
        }
        Self { inputs, units, directions, factor }
    }

    /// The working columns' θ for each column of `parameters`.
    pub(super) fn theta(&self, parameters: View<'_>) -> Mat<f64> {
        let slopes = parameters.subrows(1, self.inputs.nrows());
        let mixed = self.factor.as_ref().map(|factor| dense::solve_upper(factor.upper(), slopes));
        let along = dense::product(self.directions.transpose(), mixed.as_ref().map_or(slopes, Mat::as_ref));
        Mat::from_fn(along.nrows(), along.ncols(), |term, class| {
            along[(term, class)] / self.units[term] / self.units[term]
                + if term == 0 { parameters[(0, class)] } else { 0.0 }
        })
    }
}
