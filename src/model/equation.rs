//! What every fitted model is at heart: coefficients on a design, which predict and can be scored.

use std::sync::Arc;

use faer::Mat;
use polars::prelude::{DataFrame, PlHashSet};
use qd::Quad;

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
    /// The columns that were left out for depending on others.
    pub(super) dependent: Vec<usize>,
    pub(super) warnings: Vec<Warning>,
}

impl Equation {
    pub(super) fn new(sample: &Sample, basis: &Arc<Basis>, theta: View<'_>) -> Self {
        let exact = |class| theta.col(class).iter().map(|&value| Quad::from_f64(value)).collect();
        Self::exact(sample, basis, &(0..theta.ncols()).map(exact).collect::<Vec<_>>())
    }

    pub(super) fn exact(sample: &Sample, basis: &Arc<Basis>, thetas: &[Vec<Quad>]) -> Self {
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

    /// How many coefficients of each class were really estimated.
    pub(super) fn rank(&self) -> usize {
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

    /// For each row of `sample`: the predicted number, or the probability of every class in turn.
    pub(super) fn outputs(&self, sample: &Sample) -> Vec<f64> {
        let classes = self.design().classes().len();
        let centre = self.basis.centres[self.design().width()];
        sample.collect(&self.basis, |block| {
            let scores = dense::product(block.inputs(), self.theta.as_ref());
            if classes == 0 {
                return scores.col_as_slice(0).iter().map(|score| centre + score * self.target_unit()).collect();
            }
            let mut chances = vec![0.0; block.rows * classes];
            for (row, chances) in chances.chunks_mut(classes).enumerate() {
                (1..classes).for_each(|class| chances[class] = scores[(row, class - 1)]);
                softmax(chances);
            }
            chances
        })
    }

    pub(crate) fn predict(&self, frame: &DataFrame) -> Result<Vec<f64>> {
        Ok(self.outputs(&Sample::for_predicting(&self.sample.design, frame)?))
    }

    /// The complete rows of `frame`, with a warning if there are others.
    #[track_caller]
    pub(super) fn judged(&self, frame: &DataFrame) -> Result<Sample> {
        let sample = self.sample.for_judging(frame)?;
        Warning::raise_all(&sample.warnings);
        Ok(sample)
    }
}

/// Each equation's mean squared error or log loss on `sample`, in one pass for those that share a basis.
pub(super) fn mean_losses(equations: &[Equation], sample: &Sample) -> Vec<f64> {
    let is_number = sample.design.target == Target::Number;
    let total_weight = sample.total_weight();
    let losses = |group: &[Equation]| {
        let each = group[0].theta.ncols();
        let thetas = Mat::from_fn(sample.design.width(), group.len() * each, |row, column| {
            group[column / each].theta[(row, column % each)]
        });
        let parts = sample.fold(
            &group[0].basis,
            || vec![0.0; group.len()],
            |sums, block| {
                let scores = dense::product(block.inputs(), thetas.as_ref());
                let mut chances = vec![0.0; each + 1];
                for (model, sum) in sums.iter_mut().enumerate() {
                    for (row, (&target, score)) in
                        block.targets().iter().zip(scores.col_as_slice(model * each)).enumerate()
                    {
                        let loss = if is_number {
                            (score - target).powi(2)
                        } else {
                            chances[0] = 0.0;
                            (0..each).for_each(|class| chances[class + 1] = scores[(row, model * each + class)]);
                            let own = chances[target as usize];
                            softmax(&mut chances) - own
                        };
                        *sum += block.weight(row) * loss;
                    }
                }
            },
        );
        let unit = group[0].target_unit();
        (0..group.len())
            .map(move |model| parts.iter().map(|sums| sums[model]).sum::<f64>() / total_weight * unit * unit)
    };
    equations.chunk_by(|a, b| Arc::ptr_eq(&a.basis, &b.basis)).flat_map(losses).collect()
}
