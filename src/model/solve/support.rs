//! The terms whose coefficients are not zero, with the Cholesky factor of their Gram matrix.
//!
//! From one step of the lasso to the next few terms change, and those that leave are mostly late comers. So the terms
//! stay in the order in which they came, and the factor is redone only from the first change on.

use faer::Mat;

use super::cholesky::Cholesky;
use super::dense::{self, View};

pub(super) struct Support {
    terms: Vec<usize>,
    /// The factor is in its top left corner.
    upper: Mat<f64>,
}

impl Support {
    pub(super) fn new() -> Self {
        Self { terms: Vec::new(), upper: Mat::new() }
    }

    /// The terms of `theta` and their upper factor, if they have one.
    pub(super) fn of(&mut self, gram: &Mat<f64>, theta: &[f64]) -> Option<(&[usize], View<'_>)> {
        let kept = self.terms.iter().take_while(|&&term| theta[term] != 0.0).count();
        self.terms.truncate(kept);
        let mut is_new: Vec<_> = theta.iter().map(|&value| value != 0.0).collect();
        self.terms.iter().for_each(|&term| is_new[term] = false);
        let mut new: Vec<_> = (0..theta.len()).filter(|&term| is_new[term]).collect();
        // The weakest are the likeliest to leave, so they go last.
        let strength = |term: usize| theta[term].abs() * gram[(term, term)].sqrt();
        new.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)));

        let among = |rows: &[usize]| Mat::from_fn(rows.len(), new.len(), |row, column| gram[(rows[row], new[column])]);
        let above = dense::solve_transposed(self.upper.as_ref().submatrix(0, 0, kept, kept), among(&self.terms));
        let mut rest = among(&new);
        // The slight damping lets dependent columns through, and the lasso's later rounds undo its bias.
        (0..new.len()).for_each(|place| rest[(place, place)] *= 1.0 + 1e-13);
        dense::add_symmetric(rest.as_mut(), (-&above).as_ref(), above.as_ref());
        let corner = Cholesky::of(rest)?;

        if self.upper.nrows() < theta.len() {
            self.upper.resize_with(theta.len(), theta.len(), |_, _| 0.0);
        }
        self.upper.as_mut().submatrix_mut(0, kept, kept, new.len()).copy_from(above);
        self.upper.as_mut().submatrix_mut(kept, kept, new.len(), new.len()).copy_from(corner.upper());
        self.terms.extend(new);
        Some((&self.terms, self.upper.as_ref().submatrix(0, 0, self.terms.len(), self.terms.len())))
    }
}
