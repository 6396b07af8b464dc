//! Ridge and lasso on the compressed rows, for any number of penalties.

use std::cell::LazyCell;

use faer::Mat;
use rayon::prelude::*;

use super::cholesky::Cholesky;
use super::dense::{self, View};
use super::triangle::Triangle;
use super::working_set::{INTAKE, WorkingSet};
use crate::formula::{Basis, Sample};
use crate::model::penalty::Penalty;
use crate::notice::checkpoint;
use crate::{Result, hardware};

/// For each working column, what its θ is multiplied by to give the coefficient that the penalty is taken of.
pub(in crate::model) fn penalty_units(triangle: &Triangle, basis: &Basis, standardize: bool) -> Vec<f64> {
    let mut units = basis.scales.clone();
    if standardize {
        units.iter_mut().zip(triangle.spreads()).filter(|pair| pair.1 > 0.0).for_each(|(unit, spread)| *unit = spread);
    }
    units.pop();
    units[0] = 0.0;
    units
}

/// What multiplies the penalty in working units.
pub(super) fn strength(penalty: Penalty, total_weight: f64, basis: &Basis) -> f64 {
    // MSE + (λ/2)Σθ² is, times m, the sum of squares + (mλ/2)Σθ². Lasso's is halved too, for the same factor. It grows
    // with the target's scale but once, and the sum of squares twice.
    let scale = if let Penalty::Lasso(_) = penalty { basis.scales[basis.scales.len() - 1] } else { 1.0 };
    penalty.lambda() * total_weight / 2.0 * scale
}

/// The answer for one penalty, in working units.
pub(in crate::model) struct Shrunk {
    pub(in crate::model) theta: Vec<f64>,
    pub(in crate::model) converged: bool,
    pub(in crate::model) mean_squared_error: f64,
    /// The target's, for R².
    pub(in crate::model) total_squares: f64,
}

/// The answer for each penalty. They are all of one kind.
pub(in crate::model) fn solve(
    sample: &Sample,
    basis: &Basis,
    standardize: bool,
    penalties: &[Penalty],
) -> Result<Vec<Shrunk>> {
    let (triangle, intercept) = (&Triangle::of(sample, basis)?, sample.design.intercept);
    let units = penalty_units(triangle, basis, standardize);
    let rows = if intercept { triangle.centred() } else { triangle.r.as_ref() };
    let (inputs, target) = (rows.subcols(1, units.len() - 1), dense::column(rows, triangle.target()));
    let strengths: Vec<_> = penalties.iter().map(|&penalty| strength(penalty, triangle.total_weight, basis)).collect();
    let slopes = match penalties.first() {
        _ if inputs.nrows() == 0 || inputs.ncols() == 0 => vec![(vec![0.0; inputs.ncols()], true); penalties.len()],
        Some(Penalty::Lasso(_)) => lasso_path(inputs, &target, &units[1..], &strengths),
        _ => {
            let quickly = triangle.is_easy.then(|| easy_ridge_path(inputs, &target, &units[1..], &strengths));
            let path = quickly.flatten().unwrap_or_else(|| ridge_path(inputs, &target, &units[1..], &strengths));
            path.into_iter().map(|slopes| (slopes, true)).collect()
        }
    };
    let with_intercept = |(slopes, _): &(Vec<f64>, bool)| {
        let explained: f64 = (1..).zip(slopes).map(|(column, slope)| triangle.mean(column) * slope).sum();
        [&[if intercept { triangle.mean(triangle.target()) - explained } else { 0.0 }], &slopes[..]].concat()
    };
    let thetas: Vec<_> = slopes.iter().map(with_intercept).collect();
    let (errors, total_squares) = (triangle.mean_squared_errors(&thetas), triangle.total_squares(&sample.design));
    let shrunk =
        |((theta, mean_squared_error), (_, converged))| Shrunk { theta, converged, mean_squared_error, total_squares };
    Ok(thetas.into_iter().zip(errors).zip(slopes).map(shrunk).collect())
}

/// By the normal equations, which suit columns that are well conditioned even with no penalty.
fn easy_ridge_path(inputs: View<'_>, target: &[f64], units: &[f64], strengths: &[f64]) -> Option<Vec<Vec<f64>>> {
    // Past this many, one singular value decomposition is quicker.
    let gram = (strengths.len() <= 100).then(|| dense::gram(inputs))?;
    let linear = dense::times(inputs.transpose(), target);
    let solve = |strength: &f64| {
        checkpoint();
        let mut square = gram.clone();
        units.iter().enumerate().for_each(|(term, unit)| square[(term, term)] += strength * unit * unit);
        Some(Cholesky::of(square)?.solve(&linear))
    };
    strengths.par_iter().with_min_len(hardware::columns_per_task(units.len().pow(2))).map(solve).collect()
}

fn ridge_path(inputs: View<'_>, target: &[f64], units: &[f64], strengths: &[f64]) -> Vec<Vec<f64>> {
    let (rows, terms) = inputs.shape();
    let unscaled = |slopes: Vec<f64>| slopes.iter().zip(units).map(|(slope, unit)| slope / unit).collect();
    let (is_wide, is_long) = (terms > rows, strengths.len() > 4);
    // A wide problem's answer is a sum of its rows, so a square as small as they are few is enough.
    let by_rows = |strength: f64| {
        let mut square = dense::gram_of_rows(inputs, units);
        (0..rows).for_each(|row| square[(row, row)] += strength);
        let sum = dense::times(inputs.transpose(), &Cholesky::sound(square)?.solve(target));
        Some(unscaled(unscaled(sum)))
    };
    // One decomposition serves every penalty.
    let decomposed = LazyCell::new(|| {
        (is_long || is_wide).then(|| dense::singular_values(dense::in_units(inputs, units).as_ref())).flatten()
    });
    let solve = |&strength: &f64| {
        if let Some(slopes) = (is_wide && !is_long).then(|| by_rows(strength)).flatten() {
            return slopes;
        }
        // Its error is relative to the largest singular value, which must not dwarf the smallest that matters.
        if let Some((u, values, v)) = &*decomposed
            && values[0].powi(2) < 1e10 * (values[values.len() - 1].powi(2) + strength)
        {
            let along = dense::times(u.transpose(), target);
            let shrunk: Vec<_> =
                along.iter().zip(values).map(|(along, value)| along * value / (value * value + strength)).collect();
            return unscaled(dense::times(v.as_ref(), &shrunk));
        }
        let stacked = Mat::from_fn(rows + terms, terms, |row, term| match row.checked_sub(rows) {
            None => inputs[(row, term)],
            Some(place) if place == term => strength.sqrt() * units[term],
            Some(_) => 0.0,
        });
        dense::small_least_squares(stacked.as_ref(), &[target, &vec![0.0; terms]].concat())
    };
    strengths.iter().map(solve).collect()
}

fn lasso_path(inputs: View<'_>, target: &[f64], units: &[f64], strengths: &[f64]) -> Vec<(Vec<f64>, bool)> {
    let linear = dense::times(inputs.transpose(), target);
    let strongest = linear.iter().zip(units).map(|(pull, unit)| pull.abs() / unit).fold(0.0, f64::max);
    // From the strongest penalty down, in steps, so that each answer starts close to the next.
    let walk = |stretch: &[usize]| {
        let (mut working, mut reached) = (WorkingSet::new(inputs, &linear), strongest);
        let mut solve = |strength: f64| working.minimise(&units.iter().map(|unit| unit * strength).collect::<Vec<_>>());
        let answer = |&index: &usize| {
            while reached / 3.0 > strengths[index].max(strongest * 1e-9) {
                reached /= 3.0;
                solve(reached);
            }
            reached = strengths[index];
            (index, solve(reached))
        };
        stretch.iter().map(answer).collect::<Vec<_>>()
    };
    let mut order: Vec<_> = (0..strengths.len()).collect();
    order.sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
    // A long path over many terms is walked in stretches, in parallel.
    let stretch = if units.len() > INTAKE { order.len().div_ceil(4).max(25) } else { order.len().max(1) };
    let mut answers: Vec<_> = order.par_chunks(stretch).flat_map_iter(walk).collect();
    answers.sort_by_key(|answer| answer.0);
    answers.into_iter().map(|answer| answer.1).collect()
}
