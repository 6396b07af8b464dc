//! Least squares, gradient descent and logistic regression, and the ways to judge them. Numbers only.

mod at;
mod by_hand;
mod classification;
mod comparison;
mod descent;
mod diagnostics;
mod equation;
mod fit;
mod inference;
mod linear;
mod logistic;
mod matrix;
mod penalty;
mod score;
mod solve;
mod validation;

use linfa::Dataset;
use ndarray::{Array1, Array2, Axis, Ix1, ShapeBuilder};
use polars::prelude::DataFrame;

pub use at::At;
pub use by_hand::{
    average, covariance, log_likelihood, logistic, logit, mse_gradient, mse_loss, odds, standard_deviation,
};
pub use classification::{Calibration, ConfusionMatrix, Roc};
pub use comparison::{compare, compare_nested};
pub use descent::{DescentFit, GradientDescent};
pub(crate) use equation::Equation;
pub use fit::{Fit, Regression, Summary};
pub(crate) use inference::{Interval, Uncertainty, normal_quantile};
pub use linear::{Linear, LinearFit};
pub use logistic::{Logistic, LogisticFit};
pub use matrix::Matrix;
pub use validation::{CoefficientPath, CrossValidation, LossCurve, Model, Penalized, validation_curve};

use crate::Result;
use crate::formula::{Basis, Outcome, Sample};
use crate::notice::Warning;

/// From a frame to the numbers that a model sees. Rows with missing values are left out, with a warning.
pub trait ModelVerbs {
    /// The design matrix X of `formula`, whose first column is the intercept's ones, and the target y as a column.
    ///
    /// ```
    /// use fitbook::prelude::*;
    ///
    /// let (x, y) = datasets::happiness()?.design("score ~ gdp")?;
    /// let theta = x.t().dot(&x).inverse()?.dot(&x.t()).dot(&y);
    /// assert!((theta[1] - 2.1842).abs() < 1e-4);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    fn design(&self, formula: &str) -> Result<(Matrix, Matrix)>;
    /// A linfa dataset with the terms of `formula` as named features, and a numeric target.
    #[track_caller]
    fn to_linfa(&self, formula: &str) -> Result<Dataset<f64, f64, Ix1>>;
    /// A linfa dataset with the terms of `formula` as named features, and class labels as the target.
    #[track_caller]
    fn to_linfa_classes(&self, formula: &str) -> Result<Dataset<f64, String, Ix1>>;
}

#[track_caller]
fn written_columns(frame: &DataFrame, formula: &str, outcome: Outcome<'_>) -> Result<(Sample, Vec<f64>)> {
    let sample = Sample::for_fitting(formula, frame, outcome, None)?;
    Warning::raise_all(&sample.warnings);
    let mut values = crate::hardware::zeros(sample.len() * sample.design.width());
    let matrix = faer::MatMut::from_column_major_slice_mut(&mut values, sample.len(), sample.design.width());
    sample.write_columns(&Basis::raw(&sample.design), matrix, &|_| {});
    Ok((sample, values))
}

#[track_caller]
fn dataset<T>(
    frame: &DataFrame,
    formula: &str,
    outcome: Outcome<'_>,
    label: impl Fn(&Sample, f64) -> T,
) -> Result<Dataset<f64, T, Ix1>> {
    let (sample, values) = written_columns(frame, formula, outcome)?;
    let all =
        Array2::from_shape_vec((sample.len(), sample.design.width()).f(), values).expect("the sample's own shape");
    // Row by row, since linfa's own splitting panics on any other layout.
    let records = all.slice_axis(Axis(1), (1..).into()).as_standard_layout().into_owned();
    let targets: Array1<T> = sample.targets().iter().map(|&target| label(&sample, target)).collect();
    let names = (1..sample.design.width()).map(|column| sample.design.name(column)).collect();
    Ok(Dataset::new(records, targets).with_feature_names::<&str>(names))
}

impl ModelVerbs for DataFrame {
    fn design(&self, formula: &str) -> Result<(Matrix, Matrix)> {
        let (sample, mut values) = written_columns(self, formula, Outcome::Number)?;
        values.drain(..sample.len() * sample.design.fitted_columns().start);
        let x = Matrix::from_columns(sample.len(), values).named(&sample.design.term_names());
        let y = Matrix::from_columns(sample.len(), sample.targets().into_owned());
        Ok((x, y.named(&[&sample.design.response.to_string()])))
    }

    fn to_linfa(&self, formula: &str) -> Result<Dataset<f64, f64, Ix1>> {
        dataset(self, formula, Outcome::Number, |_, target| target)
    }

    fn to_linfa_classes(&self, formula: &str) -> Result<Dataset<f64, String, Ix1>> {
        dataset(self, formula, Outcome::Classes { positive: None }, |sample, class| {
            sample.design.classes()[class as usize].clone()
        })
    }
}
