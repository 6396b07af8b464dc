//! The record of a descent, thinned as it grows.

use crate::model::solve::dense;
use crate::model::solve::triangle::Triangle;

/// A longer path is thinned to between half this and this many points.
const MOST_PATH_POINTS: usize = 2048;

/// θ after some number of updates, on the columns that descent works on.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) update: usize,
    pub(crate) theta: Vec<f64>,
}

pub(super) struct Path<'a> {
    triangle: &'a Triangle,
    pub(super) kept: Vec<Step>,
    /// The mean squared length of a row, which by Cauchy and Schwarz gives a cheap bound on the loss.
    mean_square: f64,
    pub(super) updates: usize,
    /// A power of two: every update that is a multiple of it is kept.
    stride: usize,
    /// The larger of the first loss and that of θ = 0.
    pub(super) reference: f64,
    pub(super) escaped: bool,
}

impl<'a> Path<'a> {
    pub(super) fn new(triangle: &'a Triangle, theta: &[f64]) -> Self {
        let loss = triangle.mean_squared_error(theta);
        let reference = loss.max(triangle.mean_squared_error(&vec![0.0; theta.len()]));
        Self {
            triangle,
            kept: vec![Step { update: 0, theta: theta.to_vec() }],
            mean_square: triangle.r.squared_norm_l2() / triangle.total_weight,
            updates: 0,
            stride: 1,
            reference,
            escaped: false,
        }
    }

    /// Notes one more update. Gives `false` once the loss has run away, before it can overflow.
    #[inline(always)]
    pub(super) fn record(&mut self, theta: &[f64], is_last: bool) -> bool {
        self.updates += 1;
        (self.updates & (self.stride - 1) != 0 && !is_last) || self.keep(theta)
    }

    fn keep(&mut self, theta: &[f64]) -> bool {
        let limit = 1e12 * self.reference;
        let ceiling = self.mean_square * (1.0 + dense::dot(theta, theta));
        let loss = if ceiling <= limit { ceiling } else { self.triangle.mean_squared_error(theta) };
        if self.kept.len() == MOST_PATH_POINTS {
            self.stride *= 2;
            self.kept.retain(|step| step.update % self.stride == 0);
        }
        if loss.is_finite() {
            self.kept.push(Step { update: self.updates, theta: theta.to_vec() });
        }
        self.escaped = loss.is_nan() || loss > limit;
        !self.escaped
    }
}
