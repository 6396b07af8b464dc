//! Least squares with no penalty, refined in double-double precision where the problem is small or hard.

use qd::Quad;

use super::dense;
use super::triangle::{Independent, Triangle};
use crate::formula::{Basis, Sample};

pub(in crate::model) struct Solution {
    /// One per working column. Converting a polynomial to its written powers needs the extra digits.
    pub(in crate::model) theta: Vec<Quad>,
    /// The weighted sum of squared residuals, in working units.
    pub(in crate::model) squared_error: f64,
}

pub(in crate::model) fn solve(sample: &Sample, basis: &Basis, triangle: &Triangle, problem: &Independent) -> Solution {
    let mut solution =
        Solution { theta: vec![Quad::ZERO; sample.design.width()], squared_error: problem.residual_norm.powi(2) };
    let add = |theta: &mut [Quad], step: &[f64]| {
        problem.columns.iter().zip(step).for_each(|(&column, &step)| theta[column] += Quad::from_f64(step));
    };
    if problem.columns.is_empty() {
        return solution;
    }
    let first = dense::triangular_least_squares(problem.r.as_ref(), &problem.target);
    add(&mut solution.theta, &first);
    let mut last_size = dense::dot(&first, &first);
    let small_enough = last_size * 1e-36;
    for _ in 0..if triangle.is_easy { 0 } else { 3 } {
        let (squared_error, gradient) = exact_gradient(sample, basis, &solution.theta);
        let gradient: Vec<_> = problem.columns.iter().map(|&column| gradient[column].0).collect();
        let step = dense::solve_normal(problem.r.as_ref(), &gradient);
        let size = dense::dot(&step, &step);
        if size >= last_size {
            break;
        }
        add(&mut solution.theta, &step);
        solution.squared_error = (squared_error - dense::dot(&step, &gradient)).max(0.0);
        // Each step shrinks by about the same factor, so the next one's size can be foreseen.
        if size * (size / last_size) <= small_enough {
            break;
        }
        last_size = size;
    }
    solution
}

/// The weighted sum of squared residuals r, and Xᵀr, both without the cancellation that spoils them in `f64`.
fn exact_gradient(sample: &Sample, basis: &Basis, theta: &[Quad]) -> (f64, Vec<Quad>) {
    let start = || (0.0, vec![Quad::ZERO; theta.len()]);
    let parts = sample.fold(basis, start, |(squares, gradient), block| {
        let mut residuals: Vec<_> = block.targets().iter().map(|&target| Quad::from_f64(target)).collect();
        for (column, &weight) in block.values.chunks(block.rows).zip(theta) {
            residuals.iter_mut().zip(column).for_each(|(residual, &value)| *residual -= weight * Quad::from_f64(value));
        }
        for (row, residual) in residuals.iter_mut().enumerate() {
            *squares += block.weight(row) * residual.0 * residual.0;
            *residual *= Quad::from_f64(block.weight(row));
        }
        for (column, sum) in block.values.chunks(block.rows).zip(gradient) {
            residuals.iter().zip(column).for_each(|(&residual, &value)| *sum += residual * Quad::from_f64(value));
        }
    });
    parts.into_iter().fold(start(), |(squares, gradient), part| {
        (squares + part.0, gradient.into_iter().zip(part.1).map(|(a, b)| a + b).collect())
    })
}
