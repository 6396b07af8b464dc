//! Newton's method for the logistic log-likelihood, with two classes or more.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, MatRef};
use linfa::traits::Fit;

use super::approach::MANY_PARAMETERS;
use super::cholesky::Cholesky;
use super::dense::{self, View};
use super::lasso;
use super::row_span::RowSpan;
use super::support::Support;
use crate::formula::{Basis, Sample};
use crate::hardware;
use crate::model::penalty::Penalty;
use crate::notice::Progress;

const MOST_STEPS: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::model) enum Ending {
    Converged,
    /// The likelihood still rises, ever more slowly, along this direction.
    Separated(Vec<f64>),
    OutOfSteps,
}

/// The parameters are one run of `width` numbers for each scored class.
#[derive(Clone, Debug)]
pub(in crate::model) struct Problem {
    pub(in crate::model) classes: usize,
    /// Whether the first class has a score too. Otherwise its score is 0. A penalty must treat all classes alike.
    pub(in crate::model) symmetric: bool,
    /// From parameters to the working columns' θ, unless they are the same. It whitens, or leaves columns out.
    pub(in crate::model) transform: Option<Mat<f64>>,
    /// In place of `transform`, where the rows are far fewer than the terms.
    pub(in crate::model) row_span: Option<Arc<RowSpan>>,
    /// Multiplying by it turns a step in the parameters into one whose length is the typical change in the log odds.
    pub(in crate::model) metric: Mat<f64>,
    pub(in crate::model) penalty: Penalty,
    /// What each parameter of a class is multiplied by for the penalty.
    pub(in crate::model) units: Vec<f64>,
}

pub(in crate::model) struct Evaluation {
    /// The negative log-likelihood.
    pub(in crate::model) loss: f64,
    gradient: Mat<f64>,
    /// Its lower triangle. Empty unless it was asked for.
    pub(in crate::model) hessian: Mat<f64>,
    /// The Cholesky factor of the Hessian with the penalty, once a step has needed it.
    factor: OnceCell<Option<Cholesky>>,
}

impl Evaluation {
    fn slopes(&self) -> impl Iterator<Item = f64> {
        self.gradient.col_iter().flat_map(|class| class.iter().copied())
    }
}

/// Turns class scores into probabilities in place, and gives the log of the sum that they were divided by.
pub(in crate::model) fn softmax(scores: &mut [f64]) -> f64 {
    let (top, &highest) =
        scores.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).expect("there are two classes or more");
    let mut others = 0.0;
    for (class, score) in scores.iter_mut().enumerate() {
        *score = if class == top { 1.0 } else { (*score - highest).exp() };
        others += if class == top { 0.0 } else { *score };
    }
    let share = if highest.is_nan() { f64::NAN } else { 1.0 / (1.0 + others) };
    scores.iter_mut().for_each(|score| *score *= share);
    // `ln` is quicker, and as exact unless one class has nearly all the probability.
    highest + if others > 0.01 { (1.0 + others).ln() } else { others.ln_1p() }
}

impl Problem {
    pub(in crate::model) fn width(&self) -> usize {
        self.metric.ncols()
    }

    pub(in crate::model) fn scored(&self) -> usize {
        self.classes - usize::from(!self.symmetric)
    }

    /// The same ridge problem with an intercept, in the parameters of a [`RowSpan`].
    pub(in crate::model) fn within_rows(self, sample: &Sample, basis: &Basis) -> Self {
        let span = RowSpan::of(sample, basis, &self.units);
        let root = sample.total_weight().sqrt();
        let shares: Vec<_> = sample.root_weights().iter().map(|weight| weight / root).collect();
        let mut metric = hardware::zero_matrix(shares.len(), shares.len() + 1);
        for place in 0..metric.ncols() {
            let pairs = span.inputs.col_as_slice(place).iter().zip(&shares);
            metric.col_as_slice_mut(place).iter_mut().zip(pairs).for_each(|(out, (value, share))| *out = value * share);
        }
        Self {
            metric,
            units: (0..=sample.len()).map(|place| f64::from(place > 0)).collect(),
            row_span: Some(Arc::new(span)),
            ..self
        }
    }

    fn as_matrix<'a>(&self, parameters: &'a [f64]) -> View<'a> {
        MatRef::from_column_major_slice(parameters, self.width(), self.scored())
    }

    /// The typical log odds that `parameters` give, or the typical change in them that a step makes.
    pub(in crate::model) fn size(&self, parameters: &[f64]) -> f64 {
        dense::product(self.metric.as_ref(), self.as_matrix(parameters)).norm_l2()
    }

    /// The working columns' θ for each class but the first, against the first.
    pub(in crate::model) fn contrasts(&self, parameters: &[f64]) -> Mat<f64> {
        let own = self.as_matrix(parameters);
        let own = match self.symmetric {
            true => Mat::from_fn(self.width(), self.classes - 1, |row, class| own[(row, class + 1)] - own[(row, 0)]),
            false => own.to_owned(),
        };
        match (&self.row_span, &self.transform) {
            (Some(span), _) => span.theta(own.as_ref()),
            (_, Some(transform)) => dense::product(transform.as_ref(), own.as_ref()),
            _ => own,
        }
    }

    pub(in crate::model) fn evaluate(
        &self,
        sample: &Sample,
        basis: &Basis,
        parameters: &[f64],
        with_hessian: bool,
    ) -> Evaluation {
        self.sum_rows(sample, basis, self.transform.as_ref(), self.as_matrix(parameters), with_hessian)
    }

    /// The loss and its gradient, with `transform` applied to the parameters and not to every row, which may lose digits.
    pub(super) fn rough_slope(&self, sample: &Sample, basis: &Basis, parameters: &[f64]) -> (f64, Vec<f64>) {
        let own = self.as_matrix(parameters);
        let theta = self.transform.as_ref().map(|transform| dense::product(transform.as_ref(), own));
        let mut at = self.sum_rows(sample, basis, None, theta.as_ref().map_or(own, Mat::as_ref), false);
        if let Some(transform) = &self.transform {
            at.gradient = dense::product(transform.transpose(), at.gradient.as_ref());
        }
        (at.loss, at.slopes().collect())
    }

    fn sum_rows(
        &self,
        sample: &Sample,
        basis: &Basis,
        transform: Option<&Mat<f64>>,
        parameters: View<'_>,
        with_hessian: bool,
    ) -> Evaluation {
        let size = if with_hessian { parameters.nrows() * parameters.ncols() } else { 0 };
        let start = || {
            let gradient = Mat::zeros(parameters.nrows(), parameters.ncols());
            (
                Evaluation { loss: 0.0, gradient, hessian: hardware::zero_matrix(size, size), factor: OnceCell::new() },
                Vec::new(),
            )
        };
        let parts = match &self.row_span {
            Some(span) => {
                let (targets, weights, half) = (sample.targets(), sample.weights(), sample.len() / 2);
                let part = |rows: Range<usize>| {
                    let (mut state, inputs) = (start(), span.inputs.as_ref().subrows(rows.start, rows.len()));
                    let weights = weights.as_ref().map(|weights| &weights[rows.clone()]);
                    self.add_rows(&mut state.0, &mut state.1, inputs, &targets[rows], weights, parameters);
                    state
                };
                <[_; 2]>::from(rayon::join(|| part(0..half), || part(half..sample.len()))).into()
            }
            None => sample.fold(basis, start, |(sum, scratch), block| {
                let transformed = transform.map(|transform| dense::product(block.inputs(), transform.as_ref()));
                let inputs = transformed.as_ref().map_or(block.inputs(), Mat::as_ref);
                self.add_rows(sum, scratch, inputs, block.targets(), block.weights, parameters)
            }),
        };
        let add = |mut sum: Evaluation, part: Evaluation| {
            sum.loss += part.loss;
            sum.gradient += part.gradient;
            sum.hessian += part.hessian;
            sum
        };
        parts.into_iter().map(|(part, _)| part).reduce(add).expect("a sample has at least one part")
    }

    fn add_rows(
        &self,
        sum: &mut Evaluation,
        scratch: &mut Vec<f64>,
        inputs: View<'_>,
        targets: &[f64],
        weights: Option<&[f64]>,
        parameters: View<'_>,
    ) {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let (rows, scored, first) = (targets.len(), self.scored(), self.classes - self.scored());
        let scores = dense::product(inputs, parameters);
        // Each class's probability, and that of all the others, which 1 − p would round to zero near separation.
        let mut chances = vec![(0.0, 0.0); rows * scored];
        let mut errors = vec![0.0; rows * scored];
        let mut row_chances = vec![0.0; self.classes];
        for (row, &actual) in targets.iter().enumerate() {
            row_chances[0] = 0.0;
            (0..scored).for_each(|class| row_chances[first + class] = scores[(row, class)]);
            let own_score = row_chances[actual as usize];
            sum.loss += weight(row) * (softmax(&mut row_chances) - own_score);
            for class in 0..scored {
                let chance = row_chances[first + class];
                let others = row_chances[..first + class].iter().chain(&row_chances[first + class + 1..]).sum::<f64>();
                chances[class * rows + row] = (chance, others);
                errors[class * rows + row] =
                    weight(row) * if actual as usize == first + class { -others } else { chance };
            }
        }
        dense::add_product(
            sum.gradient.as_mut(),
            inputs.transpose(),
            MatRef::from_column_major_slice(&errors, rows, scored),
        );
        if sum.hessian.nrows() == 0 {
            return;
        }
        let width = self.width();
        scratch.resize(rows * width, 0.0);
        for (a, b) in (0..scored).flat_map(|a| (0..=a).map(move |b| (a, b))) {
            let curvature = |row: usize| {
                let (chance, others) = chances[a * rows + row];
                weight(row) * chance * if a == b { others } else { -chances[b * rows + row].0 }
            };
            let curvatures: Vec<_> = (0..rows).map(curvature).collect();
            for (out, column) in scratch.chunks_mut(rows).zip(inputs.col_iter()) {
                let column = column.try_as_col_major().expect("blocks are stored by column").as_slice();
                out.iter_mut()
                    .zip(column)
                    .zip(&curvatures)
                    .for_each(|((out, value), curvature)| *out = value * curvature);
            }
            let weighted = MatRef::from_column_major_slice(scratch, rows, width);
            let part = sum.hessian.as_mut().submatrix_mut(a * width, b * width, width, width);
            if a == b {
                dense::add_symmetric(part, inputs, weighted)
            } else {
                dense::add_product(part, inputs.transpose(), weighted)
            }
        }
    }

    /// A first guess from linfa on a few rows, whose default penalty keeps it finite. Only for whitened parameters.
    pub(in crate::model) fn first_guess(&self, sample: &Sample, basis: &Basis) -> Option<Vec<f64>> {
        let transform = self.transform.as_ref().filter(|_| self.classes == 2 && self.penalty == Penalty::None)?;
        let few = sample.thinned(200);
        let whitened = dense::product(few.matrix(basis).as_ref().subcols(0, transform.nrows()), transform.as_ref());
        let labels = few.targets().iter().map(|&class| class == 1.0).collect::<ndarray::Array1<_>>();
        let data = linfa::Dataset::new(dense::to_ndarray(whitened.as_ref()), labels);
        let fit =
            linfa_logistic::LogisticRegression::<f64>::new().with_intercept(false).max_iterations(5).fit(&data).ok()?;
        // linfa takes the commoner label as the positive one.
        let sign = if fit.labels().pos.class { 1.0 } else { -1.0 };
        Some(fit.params().iter().map(|parameter| parameter * sign).collect())
    }

    pub(super) fn penalty_of(&self, parameters: &[f64], total_weight: f64) -> f64 {
        let sizes = parameters.iter().zip(self.units.iter().cycle()).map(|(parameter, unit)| parameter * unit);
        total_weight * sizes.map(|size| self.penalty.of(size)).sum::<f64>()
    }

    /// The step to the minimum of the local quadratic with its penalty, or `None` if the curvature has vanished.
    fn step(&self, at: &Evaluation, parameters: &[f64], total_weight: f64) -> Option<Vec<f64>> {
        let size = parameters.len();
        let unit = |place: usize| self.units[place % self.width()];
        let strength = |place: usize| total_weight * self.penalty.lambda() * unit(place);
        let curvature = || {
            let mut hessian = at.hessian.clone();
            if self.symmetric && self.units[0] == 0.0 {
                // Adding one number to every intercept changes nothing, so hold the first still.
                hessian[(0, 0)] += total_weight;
            }
            hessian
        };
        if let Penalty::Lasso(_) = self.penalty {
            let lower = curvature();
            let hessian = Mat::from_fn(size, size, |a, b| lower[(a.max(b), a.min(b))]);
            let linear: Vec<_> =
                dense::times(hessian.as_ref(), parameters).iter().zip(at.slopes()).map(|(a, b)| a - b).collect();
            let mut next = parameters.to_vec();
            let thresholds: Vec<_> = (0..size).map(strength).collect();
            lasso::minimise(&hessian, &linear, &thresholds, &mut next, &mut Support::new());
            return Some(next.iter().zip(parameters).map(|(next, now)| next - now).collect());
        }
        let factor = at.factor.get_or_init(|| {
            let mut hessian = curvature();
            (0..size).for_each(|place| hessian[(place, place)] += strength(place) * unit(place));
            Cholesky::of(hessian)
        });
        let pull = |(place, slope): (usize, f64)| -slope - strength(place) * unit(place) * parameters[place];
        Some(factor.as_ref()?.solve(&at.slopes().enumerate().map(pull).collect::<Vec<_>>()))
    }

    /// Improves `parameters` until they settle. Gives how it ended, and the negative log-likelihood.
    pub(in crate::model) fn minimise(
        &self,
        sample: &Sample,
        basis: &Basis,
        parameters: &mut Vec<f64>,
    ) -> (Ending, f64) {
        let total_weight = sample.total_weight();
        let is_costly = sample.len() * parameters.len() > 1_000_000 || parameters.len() >= MANY_PARAMETERS;
        let objective = |at: &Evaluation, parameters: &[f64]| at.loss + self.penalty_of(parameters, total_weight);
        let mut at = self.evaluate(sample, basis, parameters, true);
        let (mut is_fresh, mut last_size, mut last_step) = (true, f64::INFINITY, parameters.clone());
        let mut progress = Progress::start();
        for number in 1..=MOST_STEPS {
            progress.step(|| format!("Logistic fit: Newton step {number}"));
            let Some(mut step) = self.step(&at, parameters, total_weight) else {
                return (
                    if self.penalty == Penalty::None { Ending::Separated(last_step) } else { Ending::OutOfSteps },
                    at.loss,
                );
            };
            let size = self.size(&step);
            let slope: f64 = step
                .chunks(self.width().max(1))
                .enumerate()
                .map(|(class, step)| dense::dot(step, at.gradient.col_as_slice(class)))
                .sum();
            let moved = |step: &[f64]| parameters.iter().zip(step).map(|(now, step)| now + step).collect::<Vec<_>>();
            // A step that is short for typical rows may still be long for one with a huge input, and the gain shows that.
            let gain_per_row = -slope / total_weight;
            // What is left after this step is its square, or with an old Hessian the ratio at which the steps shrink.
            let is_close = if is_fresh { size < 1e-6 } else { size * size / last_size < 1e-9 };
            if is_close && gain_per_row < 1e-11 {
                *parameters = moved(&step);
                return (Ending::Converged, at.loss + slope / 2.0);
            }
            // At a true maximum the steps shrink with the gain. Here they stay long while the gain dies away.
            if self.penalty == Penalty::None && gain_per_row < 1e-13 && size > 1e-4 && size > last_size / 2.0 {
                return (Ending::Separated(step), at.loss);
            }
            // Near the answer the Hessian hardly changes, and it costs more than all the rest.
            is_fresh = !is_costly || size > 0.1 || size > last_size / 4.0;
            let ceiling = objective(&at, parameters) * (1.0 + 1e-12) + 1e-14 * total_weight;
            let mut next = self.evaluate(sample, basis, &moved(&step), is_fresh);
            for _ in 0..60 {
                if objective(&next, &moved(&step)) <= ceiling {
                    break;
                }
                step.iter_mut().for_each(|step| *step /= 2.0);
                next = self.evaluate(sample, basis, &moved(&step), is_fresh);
            }
            at = if is_fresh { next } else { Evaluation { hessian: at.hessian, factor: at.factor, ..next } };
            *parameters = moved(&step);
            (last_size, last_step) = (size, step);
        }
        (Ending::OutOfSteps, at.loss)
    }
}
