//! The small pieces for working a model by hand in a lecture.

use super::Matrix;
use crate::data::summary::mean_and_spread;
use crate::error::fail;
use crate::{Number, Result};

/// The odds of a probability: p / (1 − p).
pub fn odds(probability: f64) -> f64 {
    probability / (1.0 - probability)
}

/// The log odds of a probability.
pub fn logit(probability: f64) -> f64 {
    odds(probability).ln()
}

/// The probability with these log odds: 1 / (1 + e⁻ˣ).
///
/// ```
/// use fitbook::prelude::*;
///
/// assert!((logistic(logit(0.75)) - 0.75).abs() < 1e-15);
/// ```
pub fn logistic(log_odds: impl Number) -> f64 {
    1.0 / (1.0 + (-log_odds.as_float()).exp())
}

/// The mean of `values`.
pub fn average(values: &[f64]) -> f64 {
    mean_and_spread(values).0
}

/// The sample standard deviation of `values`, which divides by one less than their number.
pub fn standard_deviation(values: &[f64]) -> f64 {
    mean_and_spread(values).1
}

/// The sample covariance of `xs` and `ys`. That of a list with itself is its variance.
pub fn covariance(xs: &[f64], ys: &[f64]) -> Result<f64> {
    if xs.len() != ys.len() || xs.len() < 2 {
        fail!("A covariance needs two lists of one length, 2 or more, and these have {} and {}.", xs.len(), ys.len());
    }
    let (x_mean, y_mean) = (average(xs), average(ys));
    Ok(xs.iter().zip(ys).map(|(x, y)| (x - x_mean) * (y - y_mean)).sum::<f64>() / (xs.len() - 1) as f64)
}

/// The mean squared error of θ: (1/m) ‖Xθ − y‖².
pub fn mse_loss(x: &Matrix, y: &Matrix, theta: &Matrix) -> f64 {
    let errors = x.dot(theta) - y;
    errors.t().dot(&errors)[0] / y.shape().0 as f64
}

/// The gradient of the mean squared error at θ: (2/m) Xᵀ(Xθ − y).
pub fn mse_gradient(x: &Matrix, y: &Matrix, theta: &Matrix) -> Matrix {
    x.t().dot(x.dot(theta) - y) * (2.0 / y.shape().0 as f64)
}

/// Σ y ln p + (1 − y) ln(1 − p), for outcomes y of 0 or 1 and their probabilities p of being 1.
pub fn log_likelihood(outcomes: &[f64], probabilities: &[f64]) -> Result<f64> {
    if outcomes.len() != probabilities.len() {
        fail!("Each outcome needs one probability, and there are {} and {}.", outcomes.len(), probabilities.len());
    }
    let term = |(row, (&outcome, &chance)): (usize, (&f64, &f64))| match outcome {
        _ if !(0.0..=1.0).contains(&chance) => fail!("A probability lies between 0 and 1, and row {row} has {chance}."),
        1.0 => Ok(chance.ln()),
        0.0 => Ok((-chance).ln_1p()),
        _ => fail!("An outcome is 0 or 1, and row {row} has {outcome}."),
    };
    outcomes.iter().zip(probabilities).enumerate().map(term).sum()
}
