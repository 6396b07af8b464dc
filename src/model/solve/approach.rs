//! A first guess for Newton's method where there are so many parameters that one Hessian costs many gradients.
//!
//! This is L-BFGS from the curvature at zero, which is known already. linfa-logistic's cannot be given that, and needs a
//! copy of all the rows. It decides nothing: Newton's method still says whether the fit has converged.

use super::cholesky::Cholesky;
use super::dense;
use super::newton::Problem;
use crate::formula::{Basis, Sample};
use crate::model::penalty::Penalty;
use crate::notice::Progress;

/// From this many parameters on, it is quicker to come close this way.
pub(in crate::model) const MANY_PARAMETERS: usize = 100;
const MOST_STEPS: usize = 30;
/// A step in the log odds after which Newton's method needs only one Hessian.
const CLOSE: f64 = 1e-3;

/// A step, and the change in the gradient that it made.
type Secant = (Vec<f64>, Vec<f64>);

fn plus(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

/// `gradient` over the curvature: that which `solve` divides by, corrected by each of `secants` in turn.
fn over_curvature(gradient: &[f64], secants: &[Secant], solve: &dyn Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let Some(((step, change), earlier)) = secants.split_last() else { return solve(gradient) };
    let curvature = dense::dot(step, change);
    let along = dense::dot(step, gradient) / curvature;
    let rest = over_curvature(&plus(gradient, -along, change), earlier, solve);
    plus(&rest, along - dense::dot(change, &rest) / curvature, step)
}

impl Problem {
    pub(in crate::model) fn approach(&self, sample: &Sample, basis: &Basis) -> Option<Vec<f64>> {
        let mut parameters = vec![0.0; self.width() * self.scored()];
        if parameters.len() < MANY_PARAMETERS || matches!(self.penalty, Penalty::Lasso(_)) {
            return None;
        }
        let weight = sample.total_weight();
        let ridge: Vec<_> = self.units.iter().map(|unit| weight * self.penalty.lambda() * unit * unit).collect();
        let chance = 1.0 / self.classes as f64;
        let mut curvature = dense::gram(self.metric.as_ref());
        curvature *= faer::Scale(weight * chance * (1.0 - chance));
        ridge.iter().enumerate().for_each(|(place, ridge)| curvature[(place, place)] += ridge);
        let factor = Cholesky::of(curvature)?;
        let solve =
            |all: &[f64]| -> Vec<f64> { all.chunks(self.width()).flat_map(|class| factor.solve(class)).collect() };
        let evaluate = |parameters: &[f64]| {
            let (loss, mut gradient) = self.rough_slope(sample, basis, parameters);
            let pulls = parameters.iter().zip(ridge.iter().cycle()).map(|(parameter, ridge)| parameter * ridge);
            gradient.iter_mut().zip(pulls).for_each(|(slope, pull)| *slope += pull);
            (loss + self.penalty_of(parameters, weight), gradient)
        };
        let (mut loss, mut gradient) = evaluate(&parameters);
        let (mut secants, mut scale, mut progress) = (Vec::new(), 1.0, Progress::start());
        for number in 1..=MOST_STEPS {
            progress.step(|| format!("Logistic fit: first guess, step {number}"));
            let uphill = over_curvature(&gradient, &secants, &|all| solve(all).iter().map(|x| x * scale).collect());
            if self.size(&uphill) < CLOSE {
                return Some(plus(&parameters, -1.0, &uphill));
            }
            let tries = [1.0, 0.25, 0.05].into_iter().map(|length| plus(&parameters, -length, &uphill));
            let Some(((lower, slope), next)) = tries.map(|next| (evaluate(&next), next)).find(|at| at.0.0 < loss)
            else {
                break;
            };
            let (step, change) = (plus(&next, -1.0, &parameters), plus(&slope, -1.0, &gradient));
            scale = dense::dot(&step, &change) / dense::dot(&change, &solve(&change));
            secants.push((step, change));
            (parameters, loss, gradient) = (next, lower, slope);
        }
        Some(parameters)
    }
}
