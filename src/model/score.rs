//! How far an equation's predictions are from the truth.

use std::sync::Arc;

use faer::Mat;
use polars::prelude::DataFrame;

use super::Equation;
use super::solve::dense;
use super::solve::newton::softmax;
use crate::Result;
use crate::data::summary::{mean_and_spread, sum_by};
use crate::error::fail;
use crate::formula::{Sample, Target};

impl Equation {
    pub(super) fn errors(&self, sample: &Sample) -> Vec<f64> {
        sample.targets().iter().zip(self.means(sample)).map(|(actual, predicted)| actual - predicted).collect()
    }

    #[track_caller]
    pub(super) fn mean_loss(&self, frame: &DataFrame) -> Result<f64> {
        Ok(mean_losses(std::slice::from_ref(self), &self.judged(frame)?)[0])
    }

    #[track_caller]
    pub(super) fn mean_absolute_error(&self, frame: &DataFrame) -> Result<f64> {
        let errors = self.errors(&self.judged(frame)?);
        Ok(sum_by(&errors, f64::abs) / errors.len() as f64)
    }

    #[track_caller]
    pub(super) fn r_squared(&self, frame: &DataFrame) -> Result<f64> {
        let sample = self.judged(frame)?;
        let (_, spread) = mean_and_spread(&sample.targets());
        if spread.is_nan() || spread == 0.0 {
            fail!(
                "R² needs a target that varies, and `{}` has one value in these rows. Use `mse`.",
                self.design().response
            );
        }
        Ok(1.0 - sum_by(&self.errors(&sample), |error| (error / spread).powi(2)) / (sample.len() - 1) as f64)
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
