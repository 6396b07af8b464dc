//! Standard errors, tests and intervals, from the covariance of the coefficients.

use std::borrow::Cow;

use faer::Mat;
use polars::prelude::{Column, DataFrame};
use rayon::prelude::*;
use statrs::distribution::{ChiSquared, Continuous, ContinuousCDF, FisherSnedecor, Normal, StudentsT};

use super::Equation;
use super::fit::Measure;
use super::solve::dense;
use crate::data::column::{self, from_numbers, from_text};
use crate::error::fail;
use crate::notice::Warning;
use crate::number::significant;
use crate::{Error, Result};

/// Which uncertainty an interval around a prediction holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interval {
    /// That of the mean.
    Confidence,
    /// That of one new observation.
    Prediction,
}

#[derive(Clone, Debug)]
pub struct Uncertainty {
    /// The covariance of the working θ, class after class, is root·rootᵀ.
    pub(super) root: Mat<f64>,
    /// The residual degrees of freedom for Student's t, or `None` for the normal distribution.
    pub(super) freedom: Option<f64>,
    /// The standard deviation of a new observation around its mean, in working units.
    pub(super) noise: f64,
}

pub(crate) fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability)
}

pub(super) fn f_tail(statistic: f64, numerator: f64, denominator: f64) -> f64 {
    match FisherSnedecor::new(numerator, denominator) {
        Ok(distribution) if !statistic.is_nan() => distribution.sf(statistic.max(0.0)),
        _ => f64::NAN,
    }
}

pub(super) fn chi_squared_tail(statistic: f64, freedom: f64) -> f64 {
    match ChiSquared::new(freedom) {
        Ok(distribution) if !statistic.is_nan() => distribution.sf(statistic.max(0.0)),
        _ => f64::NAN,
    }
}

impl Uncertainty {
    fn p_value(&self, statistic: f64) -> f64 {
        match self.freedom {
            Some(freedom) => f_tail(statistic * statistic, 1.0, freedom),
            None => chi_squared_tail(statistic * statistic, 1.0),
        }
    }

    /// How many standard errors an interval of this level reaches to each side.
    fn reach(&self, level: f64) -> Result<f64> {
        if !(level > 0.0 && level < 1.0) {
            fail!("The level of an interval lies between 0 and 1, and {level} does not. For 95%, write 0.95.");
        }
        let mut reach = normal_quantile(0.5 + level / 2.0);
        if let Some(Ok(student)) = self.freedom.map(|freedom| StudentsT::new(0.0, 1.0, freedom)) {
            // The tail is convex, so Newton's method climbs safely from the normal quantile. statrs' own inverse is
            // slow and rough with many degrees of freedom.
            for _ in 0..200 {
                let step = (self.p_value(reach) - (1.0 - level)) / 2.0 / student.pdf(reach);
                reach += step;
                if step < 1e-12 * reach {
                    break;
                }
            }
        }
        Ok(reach)
    }

    pub(super) fn standard_errors(&self, equation: &Equation) -> Vec<f64> {
        let design = equation.design();
        let expansions = equation.basis.expansions(design);
        let mut errors = Vec::new();
        for class in 0..equation.theta.ncols() {
            let mut written = Mat::<f64>::zeros(self.root.ncols(), design.width());
            for (working, expansion) in expansions.iter().enumerate() {
                let row = self.root.row(class * design.width() + working);
                for &(column, weight) in expansion {
                    written
                        .col_as_slice_mut(column)
                        .iter_mut()
                        .zip(row.iter())
                        .for_each(|(sum, value)| *sum += value * weight.0);
                }
            }
            let norms = dense::column_norms(written.as_ref());
            let error = |column| {
                if equation.dependent.contains(&column) { f64::NAN } else { norms[column] * equation.target_unit() }
            };
            errors.extend(design.fitted_columns().map(error));
        }
        errors
    }

    pub(super) fn coefficient_intervals(&self, equation: &Equation, level: f64) -> Result<Vec<(f64, f64)>> {
        let reach = self.reach(level)?;
        let pairs = equation.coefficients.iter().zip(self.standard_errors(equation));
        Ok(pairs.map(|(estimate, error)| (estimate - reach * error, estimate + reach * error)).collect())
    }

    pub(super) fn statistics(&self, equation: &Equation) -> Vec<f64> {
        equation
            .coefficients
            .iter()
            .zip(self.standard_errors(equation))
            .map(|(estimate, error)| estimate / error)
            .collect()
    }

    pub(super) fn p_values(&self, equation: &Equation) -> Vec<f64> {
        self.statistics(equation).into_iter().map(|statistic| self.p_value(statistic)).collect()
    }

    /// Each row's prediction with the ends of its interval. A probability's is made on the scale of the log odds.
    #[track_caller]
    pub(crate) fn around(
        &self,
        equation: &Equation,
        frame: &DataFrame,
        kind: Interval,
        level: f64,
    ) -> Result<Vec<[f64; 3]>> {
        let classes = equation.design().classes().len();
        if classes > 2 || (classes == 2 && kind == Interval::Prediction) {
            fail!(
                "A logistic fit has confidence intervals for a probability, with two classes, and no other intervals."
            );
        }
        let reach = self.reach(level)?;
        let weights = if kind == Interval::Prediction { new_weights(equation, frame)? } else { None };
        let noise = |row: usize| match kind {
            Interval::Prediction => self.noise / weights.as_ref().map_or(1.0, |weights| weights[row].sqrt()),
            Interval::Confidence => 0.0,
        };
        let output = equation.score_to_mean();
        let mut rows = equation.rows_of(frame)?.collect(&equation.basis, 1, |block, out| {
            let scores = dense::times(block.inputs(), equation.theta.col_as_slice(0));
            let errors = dense::row_norms(dense::product(block.inputs(), self.root.as_ref()).as_ref());
            out.iter_mut()
                .zip(scores.into_iter().zip(errors))
                .for_each(|(out, (score, error))| *out = [score, error, 0.0])
        });
        rows.par_iter_mut().with_min_len(10_000).enumerate().for_each(|(row, ends)| {
            let (score, half) = (ends[0], reach * ends[1].hypot(noise(row)));
            *ends = [score, score - half, score + half].map(&output);
        });
        Ok(rows)
    }
}

/// The weights of new observations, if the fit has weights and `frame` has their column.
#[track_caller]
fn new_weights<'a>(equation: &Equation, frame: &'a DataFrame) -> Result<Option<Cow<'a, [f64]>>> {
    let Some(name) = equation.sample.weight_column() else { return Ok(None) };
    if frame.get_column_index(name).is_some() {
        return column::weights(frame, name).map(Some);
    }
    let message = format!(
        "No `{name}` is given, so the prediction interval is for an observation of weight 1. The fit's weights \
         average {}.",
        significant(equation.sample.total_weight() / equation.sample.len() as f64, 3)
    );
    Warning::new("weight", message).raise();
    Ok(None)
}

/// One row per term. Without `uncertainty` it holds the estimates alone.
pub(super) fn term_table(equation: &Equation, uncertainty: Option<&Uncertainty>) -> DataFrame {
    let design = equation.design();
    let names = design.term_names();
    let mut columns: Vec<Column> = Vec::new();
    if design.classes().len() > 2 {
        columns.push(from_text("class", design.classes()[1..].iter().flat_map(|class| vec![class; names.len()])));
    }
    columns.push(from_text("term", names.iter().cycle().take(equation.coefficients.len())));
    columns.push(from_numbers("estimate", equation.coefficients.iter().copied()));
    let intervals = uncertainty.and_then(|uncertainty| uncertainty.coefficient_intervals(equation, 0.95).ok());
    if let Some((uncertainty, intervals)) = uncertainty.zip(intervals) {
        columns.extend([
            from_numbers("std_error", uncertainty.standard_errors(equation)),
            from_numbers(if uncertainty.freedom.is_some() { "t" } else { "z" }, uncertainty.statistics(equation)),
            from_numbers("p_value", uncertainty.p_values(equation)),
            from_numbers("low_95", intervals.iter().map(|ends| ends.0)),
            from_numbers("high_95", intervals.iter().map(|ends| ends.1)),
        ]);
    }
    if !design.classes().is_empty() {
        columns.push(from_numbers("odds_ratio", equation.coefficients.iter().map(|estimate| estimate.exp())));
    }
    column::frame(columns)
}

pub(super) fn penalised_has_no_errors() -> Error {
    Error::new(
        "A penalty biases the coefficients, so the usual errors, tests and diagnostics do not apply. Fit without it, or use `bootstrap`.",
    )
}

/// As in statsmodels. R also counts a linear model's variance as a parameter.
pub(super) fn likelihood_measures(log_likelihood: f64, parameters: f64, rows: f64) -> [Measure; 3] {
    [
        ("log_likelihood", "Log-likelihood", log_likelihood),
        ("aic", "AIC", 2.0 * parameters - 2.0 * log_likelihood),
        ("bic", "BIC", rows.ln() * parameters - 2.0 * log_likelihood),
    ]
}
