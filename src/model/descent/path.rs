//! The record of a descent, thinned as it grows.

use std::sync::OnceLock;

use crate::Result;
use crate::formula::{Basis, Sample};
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

/// The compressed rows, and the loss past which a descent on them has run away.
pub(super) struct Limit {
    pub(super) triangle: Triangle,
    /// The mean squared length of a row, which by Cauchy and Schwarz gives a cheap bound on the loss.
    mean_square: f64,
    /// The larger of the first loss and that of θ = 0.
    pub(super) reference: f64,
}

impl Limit {
    pub(super) fn new(sample: &Sample, basis: &Basis, theta: &[f64]) -> Result<Self> {
        let triangle = Triangle::of(sample, basis)?;
        // Descent does not scale its columns, and needs their squares.
        triangle.check_norms(&sample.design, 1e140)?;
        let reference = triangle.mean_squared_error(theta).max(triangle.mean_squared_error(&vec![0.0; theta.len()]));
        Ok(Self { mean_square: triangle.r.squared_norm_l2() / triangle.total_weight, triangle, reference })
    }

    fn allows(&self, loss: f64) -> bool {
        loss <= 1e12 * self.reference
    }

    /// Whether it allows every θ whose squares add up to no more than `squares`.
    fn surely_allows(&self, squares: f64) -> bool {
        self.allows(self.mean_square * (1.0 + squares))
    }
}

pub(super) struct Path<'a> {
    /// Another thread may still be finding it.
    limit: &'a OnceLock<Result<Limit>>,
    /// Of each θ that was kept before the limit came, the most that its squares add up to.
    unjudged: Option<f64>,
    pub(super) kept: Vec<Step>,
    pub(super) updates: usize,
    /// A power of two: every update that is a multiple of it is kept.
    stride: usize,
    pub(super) escaped: bool,
}

impl<'a> Path<'a> {
    pub(super) fn new(limit: &'a OnceLock<Result<Limit>>, theta: &[f64]) -> Self {
        let kept = vec![Step { update: 0, theta: theta.to_vec() }];
        Self { limit, unjudged: None, kept, updates: 0, stride: 1, escaped: false }
    }

    /// Whether it is the path that it would have been with `limit` known from the start.
    pub(super) fn stands_under(&self, limit: &Limit) -> bool {
        self.unjudged.is_none_or(|squares| limit.surely_allows(squares))
    }

    /// Notes one more update. Gives `false` once the loss has run away, before it can overflow.
    #[inline(always)]
    pub(super) fn record(&mut self, theta: &[f64], is_last: bool) -> bool {
        self.updates += 1;
        (self.updates & (self.stride - 1) != 0 && !is_last) || self.keep(theta)
    }

    fn keep(&mut self, theta: &[f64]) -> bool {
        let squares = dense::dot(theta, theta);
        let (is_finite, is_allowed) = match self.limit.get() {
            None => {
                self.unjudged =
                    Some(if squares.is_nan() { f64::INFINITY } else { squares.max(self.unjudged.unwrap_or(0.0)) });
                (true, squares.is_finite())
            }
            Some(Ok(limit)) if self.stands_under(limit) => {
                let loss = (!limit.surely_allows(squares)).then(|| limit.triangle.mean_squared_error(theta));
                (loss.is_none_or(f64::is_finite), loss.is_none_or(|loss| limit.allows(loss)))
            }
            Some(_) => return false,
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
