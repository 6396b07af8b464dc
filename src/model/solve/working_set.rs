//! The linear lasso on those terms that have asked to enter, which in a wide problem are few.

use faer::Mat;

use super::dense::{self, View};
use super::lasso;
use super::support::Support;

/// No more terms than this all enter at once. Otherwise this many may, or half as many as are in already.
pub(super) const INTAKE: usize = 100;

pub(super) struct WorkingSet<'a> {
    inputs: View<'a>,
    /// Each column of `inputs` times the target.
    linear: &'a [f64],
    terms: Vec<usize>,
    /// The columns of `terms`, their Gram matrix and their coefficients.
    columns: Mat<f64>,
    gram: Mat<f64>,
    theta: Vec<f64>,
    support: Support,
}

impl<'a> WorkingSet<'a> {
    pub(super) fn new(inputs: View<'a>, linear: &'a [f64]) -> Self {
        let columns = Mat::zeros(inputs.nrows(), 0);
        let mut set = Self {
            inputs,
            linear,
            terms: Vec::new(),
            columns,
            gram: Mat::new(),
            theta: Vec::new(),
            support: Support::new(),
        };
        if linear.len() <= INTAKE {
            set.admit(&(0..linear.len()).collect::<Vec<_>>());
        }
        set
    }

    /// θ for every term, found from the last answer, and whether the solver converged.
    pub(super) fn minimise(&mut self, thresholds: &[f64]) -> (Vec<f64>, bool) {
        loop {
            let of_terms = |all: &[f64]| self.terms.iter().map(|&term| all[term]).collect::<Vec<_>>();
            let converged = lasso::minimise(
                &self.gram,
                &of_terms(self.linear),
                &of_terms(thresholds),
                &mut self.theta,
                &mut self.support,
            );
            let entering = self.entering(thresholds);
            if entering.is_empty() {
                let mut theta = vec![0.0; thresholds.len()];
                self.terms.iter().zip(&self.theta).for_each(|(&term, &value)| theta[term] = value);
                return (theta, converged);
            }
            self.admit(&entering);
        }
    }

    /// The terms outside whose pull is furthest past their threshold.
    fn entering(&self, thresholds: &[f64]) -> Vec<usize> {
        if self.terms.len() == thresholds.len() {
            return Vec::new();
        }
        let explained = dense::times(self.inputs.transpose(), &dense::times(self.columns.as_ref(), &self.theta));
        let mut pulls: Vec<_> =
            (0..thresholds.len()).map(|term| (self.linear[term] - explained[term]).abs() / thresholds[term]).collect();
        self.terms.iter().for_each(|&term| pulls[term] = 0.0);
        let mut entering: Vec<_> = (0..pulls.len()).filter(|&term| pulls[term] > 1.0).collect();
        entering.sort_by(|&a, &b| pulls[b].total_cmp(&pulls[a]));
        entering.truncate(INTAKE.max(self.terms.len() / 2));
        entering
    }

    fn admit(&mut self, entering: &[usize]) {
        let (old, size) = (self.terms.len(), self.terms.len() + entering.len());
        self.terms.extend(entering);
        self.theta.resize(size, 0.0);
        self.columns.resize_with(self.inputs.nrows(), size, |row, place| self.inputs[(row, self.terms[place])]);
        let new = dense::product(self.columns.transpose(), self.columns.as_ref().subcols(old, entering.len()));
        self.gram.resize_with(size, size, |a, b| new[(a.min(b), a.max(b) - old)]);
    }
}
