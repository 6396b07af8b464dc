//! A wide ridge problem in as many parameters as it has rows, and an intercept: its answer lies in the rows' span.

use faer::Mat;

use super::dense::{self, View};
use crate::formula::{Basis, Sample};

/// With W the working columns over their units, the parameters lie along the orthonormal Q of Wᵀ = QR.
#[derive(Debug)]
pub(in crate::model) struct RowSpan {
    /// Ones, and then Rᵀ: the rows as the parameters see them.
    pub(super) inputs: Mat<f64>,
    units: Vec<f64>,
    /// Q is the transpose of this over `units`, divided by `upper`. Working that out would cost as much as the fit.
    directions: Mat<f64>,
    upper: Mat<f64>,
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
        let (r, upper) = match dense::sound_cholesky(dense::gram_of_rows(directions.as_ref(), &units).as_ref()) {
            Some(r) => (r.clone(), r),
            None => {
                let (q, r) = dense::thin_qr(dense::in_units(directions.as_ref(), &units).transpose());
                directions = Mat::from_fn(rows, units.len(), |row, term| q[(term, row)] * units[term]);
                (r, Mat::identity(rows, rows))
            }
        };
        let inputs = Mat::from_fn(rows, rows + 1, |row, place| if place == 0 { 1.0 } else { r[(place - 1, row)] });
        Self { inputs, units, directions, upper }
    }

    /// The working columns' θ for each column of `parameters`.
    pub(super) fn theta(&self, parameters: View<'_>) -> Mat<f64> {
        let mixed = dense::solve_upper(self.upper.as_ref(), parameters.subrows(1, self.upper.ncols()));
        let along = dense::product(self.directions.transpose(), mixed.as_ref());
        Mat::from_fn(along.nrows(), along.ncols(), |term, class| {
            along[(term, class)] / self.units[term] / self.units[term]
                + if term == 0 { parameters[(0, class)] } else { 0.0 }
        })
    }
}
