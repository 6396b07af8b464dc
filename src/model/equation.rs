//! What every fitted model is at heart: coefficients on a design, which predict and can be scored.

use std::sync::Arc;

use faer::Mat;
use polars::prelude::{DataFrame, PlHashSet};
use qd::Quad;

use super::by_hand::logistic;
use super::solve::dense::{self, View};
use super::solve::newton::softmax;
use crate::Result;
use crate::error::listed;
use crate::formula::{Basis, Design, Sample, Target};
use crate::notice::Warning;
use crate::number::counted;

/// A fitted model's coefficients, with the data that they came from.
#[derive(Clone, Debug)]
pub struct Equation {
    pub(crate) sample: Sample,
    pub(super) basis: Arc<Basis>,
    /// θ on the working columns: one column for a number, or one for each class but the first.
    pub(super) theta: Mat<f64>,
    /// In the formula's own units, class after class.
    pub(super) coefficients: Vec<f64>,
    /// The mean squared error or log loss on `sample`, with no penalty.
    pub(super) loss: f64,
    /// The columns that were left out for depending on others.
    pub(super) dependent: Vec<usize>,
    pub(super) warnings: Vec<Warning>,
}

impl Equation {
    /// `loss` is the mean, in working units.
    pub(super) fn new(sample: &Sample, basis: &Arc<Basis>, theta: View<'_>, loss: f64) -> Self {
        let exact = |class| theta.col(class).iter().map(|&value| Quad::from_f64(value)).collect();
        Self::exact(sample, basis, &(0..theta.ncols()).map(exact).collect::<Vec<_>>(), loss)
    }

    pub(super) fn exact(sample: &Sample, basis: &Arc<Basis>, thetas: &[Vec<Quad>], loss: f64) -> Self {
        let design = &sample.design;
        let expansions = basis.expansions(design);
        let (centre, scale) = (basis.centres[design.width()], basis.scales[design.width()]);
        let written = |theta: &Vec<Quad>| {
            let mut sums = vec![Quad::ZERO; design.width()];
            sums[0] = Quad::from_f64(centre * scale);
            for (expansion, &theta) in expansions.iter().zip(theta) {
                expansion.iter().for_each(|&(column, weight)| sums[column] += theta * weight);
            }
            design.fitted_columns().map(move |column| sums[column].0 / scale + 0.0)
        };
        Self {
            sample: sample.clone(),
            basis: basis.clone(),
            theta: Mat::from_fn(design.width(), thetas.len(), |column, class| thetas[class][column].0),
            coefficients: thetas.iter().flat_map(written).collect(),
            loss: loss / scale / scale,
            dependent: Vec::new(),
            warnings: sample.warnings.clone(),
        }
    }

    pub(crate) fn design(&self) -> &Design {
        &self.sample.design
    }

    pub(super) fn warn(&mut self, kind: &'static str, message: String) {
        self.warnings.push(Warning::new(kind, message));
    }

    /// The rows whose class the model is not all but sure of.
    pub(super) fn undecided_rows(&self) -> Sample {
        let (classes, chances, actual) =
            (self.design().classes().len(), self.chances(&self.sample), self.sample.targets());
        self.sample.subset((0..actual.len()).filter(|&row| chances[row * classes + actual[row] as usize] < 1.0 - 1e-7))
    }

    /// How many coefficients of each class were really estimated.
    pub(crate) fn rank(&self) -> usize {
        self.design().fitted_columns().len() - self.dependent.len()
    }

    /// The target's unit, in which a working residual of 1 is this large.
    pub(super) fn target_unit(&self) -> f64 {
        1.0 / self.basis.scales[self.design().width()]
    }

    /// Records which columns were left out, and says why.
    pub(super) fn note_dependent(&mut self, kept: &[usize]) {
        self.dependent = self.design().fitted_columns().filter(|column| kept.binary_search(column).is_err()).collect();
        if self.dependent.is_empty() {
            return;
        }
        let terms = self.design().fitted_columns().len();
        let names = listed(self.dependent.iter().map(|&column| self.design().name(column)), 8);
        let points = self.distinct_points(terms);
        if points < terms {
            let (terms, points) = (counted(terms, "term"), counted(points, "distinct point"));
            let message = format!(
                "More terms than distinct points: {terms} for {points}, so many fits are equally good. Left out, with \
                 coefficient 0: {names}. Use fewer terms, more data, or a penalty such as `.ridge(0.1)`."
            );
            return self.warn("too many terms", message);
        }
        let message = format!(
            "Dependent columns: {names} {} redundant, being constant or a combination of the terms before, and so left \
             out with coefficient 0. Remove {} from the formula.",
            if self.dependent.len() == 1 { "is" } else { "are" },
            if self.dependent.len() == 1 { "it" } else { "them" }
        );
        self.warn("dependent", message);
    }

    /// How many different rows of inputs there are, counting no further than `enough`.
    fn distinct_points(&self, enough: usize) -> usize {
        let parts = self.sample.fold(&self.basis, PlHashSet::default, |seen: &mut PlHashSet<Vec<u64>>, block| {
            for row in block.inputs().row_iter() {
                if seen.len() < enough {
                    seen.insert(row.iter().map(|value| value.to_bits()).collect());
                }
            }
        });
        parts.into_iter().flatten().collect::<PlHashSet<_>>().len()
    }

    /// From a score on the working columns to the predicted number, or with two classes the probability of the positive one.
    pub(super) fn score_to_mean(&self) -> impl Fn(f64) -> f64 + Sync {
        let (centre, unit) = (self.basis.centres[self.design().width()], self.target_unit());
        let is_number = self.design().target == Target::Number;
        move |score| if is_number { centre + score * unit } else { logistic(score) }
    }

    /// The mean for each row of `sample`.
    pub(super) fn means(&self, sample: &Sample) -> Vec<f64> {
        let mean = self.score_to_mean();
        sample.collect(&self.basis, 1, |block, means| {
            let scores = dense::times(block.inputs(), self.theta.col_as_slice(0));
            means.iter_mut().zip(scores).for_each(|(out, score)| *out = mean(score));
        })
    }

    /// For each row of `sample`, the probability of every class in turn.
    pub(super) fn chances(&self, sample: &Sample) -> Vec<f64> {
        let classes = self.design().classes().len();
        sample.collect(&self.basis, classes, |block, chances| {
            let scores = dense::product(block.inputs(), self.theta.as_ref());
            for (row, chances) in chances.chunks_mut(classes).enumerate() {
                (1..classes).for_each(|class| chances[class] = scores[(row, class - 1)]);
                softmax(chances);
            }
        })
    }

    /// Every row of `frame`, through the fit's design.
    pub(super) fn rows_of(&self, frame: &DataFrame) -> Result<Sample> {
        Sample::for_predicting(&self.sample.design, frame)
    }

    pub(crate) fn predict(&self, frame: &DataFrame) -> Result<Vec<f64>> {
        Ok(self.means(&self.rows_of(frame)?))
    }

    /// The complete rows of `frame`, with a warning if there are others.
    #[track_caller]
    pub(super) fn judged(&self, frame: &DataFrame) -> Result<Sample> {
        let sample = self.sample.for_judging(frame)?;
        Warning::raise_all(&sample.warnings);
        Ok(sample)
    }
}
