//! The quadratic problem with an absolute-value penalty that lies under both linear and logistic lasso.
//!
//! linfa-elasticnet cannot start from an earlier answer or leave the intercept unpenalised, and coordinate descent
//! alone takes millions of sweeps on the powers of a polynomial. So descent finds the likely non-zero coefficients, and
//! a linear solve on those finishes exactly.

use faer::Mat;

use super::dense;
use super::support::Support;
use crate::hardware;
use crate::notice::checkpoint;

/// Minimises ½θᵀGθ − bᵀθ + Σ tⱼ|θⱼ| from the `theta` given, and says whether it got there. `gram` is whole, and
/// `support` is new or comes from a call with the same one, which may have grown since.
pub(super) fn minimise(
    gram: &Mat<f64>,
    linear: &[f64],
    thresholds: &[f64],
    theta: &mut [f64],
    support: &mut Support,
) -> bool {
    let scales: Vec<_> = (0..theta.len()).map(|j| gram[(j, j)].sqrt()).collect();
    let largest =
        linear.iter().zip(&scales).filter(|pair| *pair.1 > 0.0).map(|(b, scale)| b.abs() / scale).fold(0.0, f64::max);
    for round in 0..500 {
        checkpoint();
        let mut slack = slack(gram, linear, theta);
        let size = largest + theta.iter().zip(&scales).map(|(theta, scale)| theta.abs() * scale).sum::<f64>();
        let is_optimal = |j: usize| {
            let excess = if theta[j] == 0.0 {
                slack[j].abs() - thresholds[j]
            } else {
                (slack[j] - thresholds[j] * theta[j].signum()).abs()
            };
            excess <= 1e-13 * size * scales[j]
        };
        if (0..theta.len()).all(is_optimal) {
            return true;
        }
        // Sweeps are cheap next to a factorisation once there are many terms, and weed out most of the false starts.
        for _ in 0..if round == 0 { 5 + 2 * theta.len().min(250) } else { 3 } {
            if sweep(gram, thresholds, theta, &mut slack) <= 1e-4 * largest {
                break;
            }
        }
        while !finish_on_support(gram, linear, thresholds, theta, support) {}
    }
    false
}

/// b − Gθ.
fn slack(gram: &Mat<f64>, linear: &[f64], theta: &[f64]) -> Vec<f64> {
    let mut slack = linear.to_vec();
    (0..theta.len()).filter(|&j| theta[j] != 0.0).for_each(|j| subtract(&mut slack, gram, j, theta[j]));
    slack
}

fn subtract(slack: &mut [f64], gram: &Mat<f64>, column: usize, amount: f64) {
    let values = gram.col_as_slice(column);
    hardware::with_wide_vectors(
        #[inline(always)]
        move || slack.iter_mut().zip(values).for_each(|(slack, value)| *slack -= value * amount),
    );
}

/// One pass of coordinate descent. Gives the largest move.
fn sweep(gram: &Mat<f64>, thresholds: &[f64], theta: &mut [f64], slack: &mut [f64]) -> f64 {
    let mut largest = 0.0_f64;
    for j in (0..theta.len()).filter(|&j| gram[(j, j)] > 0.0) {
        let pull = slack[j] + gram[(j, j)] * theta[j];
        let next = if pull.abs() > thresholds[j] { (pull - thresholds[j].copysign(pull)) / gram[(j, j)] } else { 0.0 };
        if next != theta[j] {
            largest = largest.max((next - theta[j]).abs() * gram[(j, j)].sqrt());
            subtract(slack, gram, j, next - theta[j]);
            theta[j] = next;
        }
    }
    largest
}

/// Moves toward the best θ with the present signs. Gives `false` if it had to stop where a coefficient reached zero.
fn finish_on_support(
    gram: &Mat<f64>,
    linear: &[f64],
    thresholds: &[f64],
    theta: &mut [f64],
    support: &mut Support,
) -> bool {
    let Some((support, factor)) = support.of(gram, theta) else { return true };
    let slack = slack(gram, linear, theta);
    let pull: Vec<_> = support.iter().map(|&j| slack[j] - thresholds[j] * theta[j].signum()).collect();
    let step = dense::solve_normal(factor, &pull);
    let crossings =
        support.iter().zip(&step).filter(|&(&j, step)| thresholds[j] > 0.0 && (theta[j] + step) * theta[j] < 0.0);
    let first = crossings.map(|(&j, step)| (-theta[j] / step, j)).min_by(|a, b| a.0.total_cmp(&b.0));
    support.iter().zip(&step).for_each(|(&j, step)| theta[j] += first.map_or(1.0, |first| first.0) * step);
    first.map(|(_, j)| theta[j] = 0.0).is_none()
}
