//! How much each row and each term sways a least-squares fit.

use faer::Mat;
use polars::prelude::DataFrame;

use super::inference::penalised_has_no_errors;
use super::solve::dense;
use super::solve::triangle::{self, Triangle};
use super::{Equation, LinearFit, Regression};
use crate::Result;
use crate::data::column::{self, from_numbers, from_text};
use crate::error::fail;
use crate::formula::{Basis, Block};

/// A leverage this near to 1 means that the fit passes through the row, whatever its target.
const PINNED: f64 = 1.0 - 1e-10;

/// The block's whitened rows, and for each its leverage and its weighted residual.
fn influence(equation: &Equation, whitening: &Mat<f64>, mut block: Block<'_>) -> (Mat<f64>, Vec<(f64, f64)>) {
    block.apply_weights();
    let whitened = dense::product(block.inputs(), whitening.as_ref());
    let leverages = dense::row_norms(whitened.as_ref()).into_iter().map(|norm| (norm * norm).min(1.0));
    let fitted = dense::times(block.inputs(), equation.theta.col_as_slice(0));
    let rows = leverages.zip(block.targets().iter().zip(fitted).map(|(actual, fitted)| actual - fitted)).collect();
    (whitened, rows)
}

/// The triangular factor of HC3's Σ uuᵀe²/(1 − h)², where u is a whitened row.
pub(super) fn robust_factor(equation: &Equation, whitening: &Mat<f64>) -> Result<Mat<f64>> {
    let start = || (Mat::zeros(0, whitening.ncols()), false);
    let parts = equation.sample.fold(&equation.basis, start, |(factor, pinned), block| {
        let (whitened, rows) = influence(equation, whitening, block);
        *pinned |= rows.iter().any(|row| row.0 > PINNED);
        let scaled = Mat::from_fn(rows.len(), whitened.ncols(), |row, column| {
            whitened[(row, column)] * rows[row].1 / (1.0 - rows[row].0)
        });
        *factor = dense::stacked_triangle(factor.as_ref(), scaled.as_ref());
    });
    if parts.iter().any(|part| part.1) {
        fail!(
            "HC3 errors do not exist here: a row has leverage 1, as the only row of a level does. Merge or drop rare levels."
        );
    }
    Ok(triangle::join(parts.into_iter().map(|part| part.0).collect()))
}

/// One row's leverage, standardised residual and Cook's distance.
type Influence = [f64; 3];

impl LinearFit {
    fn influences(&self) -> Result<Vec<Influence>> {
        let (equation, whitening) = (&self.0.equation, self.0.whitening.as_ref().ok_or_else(penalised_has_no_errors)?);
        let terms = equation.rank() as f64;
        let noise = (self.0.squared_error / (equation.sample.len() as f64 - terms)).sqrt();
        let measure = |(leverage, residual): (f64, f64)| {
            let standardised = if leverage > PINNED { f64::NAN } else { residual / noise / (1.0 - leverage).sqrt() };
            [leverage, standardised, standardised * standardised / terms * leverage / (1.0 - leverage)]
        };
        Ok(equation.sample.collect(&equation.basis, 1, |block, out| {
            out.iter_mut().zip(influence(equation, whitening, block).1).for_each(|(out, row)| *out = measure(row))
        }))
    }

    fn lined_up(&self, influences: &[Influence], measure: usize) -> Vec<f64> {
        self.0.equation.sample.lined_up(influences.iter().map(|row| row[measure]))
    }

    /// How far each row's inputs lie from the rest, from 0 to 1. NaN for the rows that the fit dropped.
    pub fn leverage(&self) -> Result<Vec<f64>> {
        Ok(self.lined_up(&self.influences()?, 0))
    }

    /// How far leaving out each row would move the fit. NaN for the rows that the fit dropped.
    pub fn cooks_distance(&self) -> Result<Vec<f64>> {
        Ok(self.lined_up(&self.influences()?, 2))
    }

    /// One row for each that the fit was given: `actual`, `fitted`, `residual`, and without a penalty `leverage`,
    /// `standardized` (the residual over its standard error) and `cooks_distance`.
    pub fn observations(&self) -> DataFrame {
        let equation = &self.0.equation;
        let mut columns = vec![
            from_numbers("actual", equation.sample.lined_up(equation.sample.targets().iter().copied())),
            from_numbers("fitted", equation.sample.lined_up(equation.means(&equation.sample))),
            from_numbers("residual", self.residuals()),
        ];
        if let Ok(influences) = self.influences() {
            let names = ["leverage", "standardized", "cooks_distance"].into_iter().enumerate();
            columns.extend(names.map(|(measure, name)| from_numbers(name, self.lined_up(&influences, measure))));
        }
        column::frame(columns)
    }

    /// For each `term` but the intercept, its `vif`: how many times the other terms inflate its coefficient's variance.
    pub fn variance_inflation(&self) -> Result<DataFrame> {
        let sample = &self.0.equation.sample;
        let design = &sample.design;
        let basis = Basis::conditioned(sample, false);
        let triangle = Triangle::of(sample, &basis)?;
        let problem = triangle.independent(design, &basis);
        let inverse_norms = dense::row_norms(problem.whitening(design.width()).as_ref());
        let norms = dense::column_norms(if design.intercept { triangle.centred() } else { triangle.r.as_ref() });
        let inflation = |column: usize| match problem.columns.contains(&column) {
            true => (inverse_norms[column] * norms[column]).powi(2),
            false => f64::INFINITY,
        };
        let terms = 1..design.width();
        Ok(column::frame(vec![
            from_text("term", terms.clone().map(|column| design.name(column))),
            from_numbers("vif", terms.map(inflation)),
        ]))
    }
}
