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

/// The loss past which a descent has run away.
pub(super) struct Limit<'a> {
    triangle: &'a Triangle,
    /// The mean squared length of a row, which by Cauchy and Schwarz gives a cheap bound on the loss.
    mean_square: f64,
    /// The larger of the first loss and that of θ = 0.
    pub(super) reference: f64,
}

impl<'a> Limit<'a> {
    pub(super) fn new(triangle: &'a Triangle, theta: &[f64]) -> Self {
        let reference = triangle.mean_squared_error(theta).max(triangle.mean_squared_error(&vec![0.0; theta.len()]));
        Self { triangle, mean_square: triangle.r.squared_norm_l2() / triangle.total_weight, reference }
    }

    fn allows(&self, loss: f64) -> bool {
        loss <= 1e12 * self.reference
    }

    /// Whether it allows every θ whose squares add up to no more than `squares`.
    pub(super) fn surely_allows(&self, squares: f64) -> bool {
        self.allows(self.mean_square * (1.0 + squares))
    }
}

pub(super) struct Path<'a> {
    /// Without one, only overflow stops the descent.
    limit: Option<&'a Limit<'a>>,
    pub(super) kept: Vec<Step>,
    pub(super) updates: usize,
    /// A power of two: every update that is a multiple of it is kept.
    stride: usize,
    /// The most that the squares of a θ that was looked at add up to.
    pub(super) most_squares: f64,
    pub(super) escaped: bool,
}

impl<'a> Path<'a> {
    pub(super) fn new(limit: Option<&'a Limit<'a>>, theta: &[f64]) -> Self {
        let kept = vec![Step { update: 0, theta: theta.to_vec() }];
        Self { limit, kept, updates: 0, stride: 1, most_squares: 0.0, escaped: false }
    }

    /// Notes one more update. Gives `false` once the loss has run away, before it can overflow.
    #[inline(always)]
    pub(super) fn record(&mut self, theta: &[f64], is_last: bool) -> bool {
        self.updates += 1;
        (self.updates & (self.stride - 1) != 0 && !is_last) || self.keep(theta)
    }

    fn keep(&mut self, theta: &[f64]) -> bool {
        let squares = dense::dot(theta, theta);
        self.most_squares = if squares.is_nan() { f64::INFINITY } else { self.most_squares.max(squares) };
        let (is_finite, is_allowed) = match self.limit.filter(|limit| !limit.surely_allows(squares)) {
            Some(limit) => {
                let loss = limit.triangle.mean_squared_error(theta);
                (loss.is_finite(), limit.allows(loss))
            }
            None => (squares.is_finite(), squares.is_finite()),
        };
        if self.kept.len() == MOST_PATH_POINTS {
            self.stride *= 2;
            self.kept.retain(|step| step.update % self.stride == 0);
        }
        if is_finite {
            self.kept.push(Step { update: self.updates, theta: theta.to_vec() });
        }
        self.escaped = !is_allowed;
        is_allowed
    }
}
