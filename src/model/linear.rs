//! Linear regression by least squares.

use std::f64::consts::TAU;
use std::sync::Arc;

use faer::Mat;
use polars::prelude::DataFrame;
use rayon::prelude::*;

use super::fit::{Fitted, Measure};
use super::inference::{Interval, Uncertainty, f_tail, likelihood_measures, penalised_has_no_errors};
use super::penalty::{Penalty, Settings, settings_methods};
use super::solve::shrinkage::{self, Shrunk};
use super::solve::triangle::{Independent, compress_independent};
use super::solve::{dense, least_squares, screening};
use super::validation::{Learner, PathLearner};
use super::{Equation, Fit, Model, Penalized, Regression};
use crate::formula::{Basis, Outcome, Sample};
use crate::notice::Warning;
use crate::{Error, Result};

/// The settings of a linear model.
///
/// ```
/// use fitbook::prelude::*;
///
/// let line = Linear::new("score ~ gdp").fit(&datasets::happiness()?)?;
/// assert!((line.at("gdp", 1.2).predict()? - 5.8242).abs() < 1e-4);
///
/// let smooth = Linear::new("y ~ poly(x, 10)").standardize().ridge(0.1).fit(&datasets::quadratic(200, 7))?;
/// assert_eq!(smooth.coefficients().len(), 11);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "settings do nothing until `.fit(…)`, and each method gives a changed copy"]
pub struct Linear {
    settings: Settings,
    robust: bool,
}

/// A fitted linear model. Most of its methods are those of [`Fit`] and [`Regression`].
#[derive(Clone)]
pub struct LinearFit(pub(super) Arc<Parts>);

pub(super) struct Parts {
    pub(super) model: Linear,
    pub(super) equation: Equation,
    /// The weighted sums of squares of the residuals and of the target, in working units.
    pub(super) squared_error: f64,
    total_squares: f64,
    /// R⁻¹ with a row for every working column, unless there is a penalty.
    pub(super) whitening: Option<Mat<f64>>,
    uncertainty: Result<Uncertainty>,
    /// The Wald test of the slopes, where the errors are robust.
    robust_f: Option<f64>,
}

impl Linear {
    /// A model of `formula`, such as `"score ~ gdp + freedom"`, which minimises the mean squared error.
    pub fn new(formula: impl AsRef<str>) -> Self {
        Self { settings: Settings::new(formula.as_ref()), robust: false }
    }

    settings_methods!();

    /// Uses HC3 standard errors, which hold when the residuals' spread is unequal.
    pub fn robust_errors(&self) -> Self {
        let mut model = self.clone();
        model.robust = true;
        model
    }

    /// Fits the model to the rows of `frame` that have every value it needs.
    #[track_caller]
    pub fn fit(&self, frame: &DataFrame) -> Result<LinearFit> {
        let parts = self.solve(&self.sample(frame)?)?;
        Warning::raise_all(&parts.equation.warnings);
        Ok(LinearFit(Arc::new(parts)))
    }

    fn solve(&self, sample: &Sample) -> Result<Parts> {
        let penalty = self.settings.penalty.checked()?;
        if penalty == Penalty::None {
            return self.unpenalised(sample);
        }
        let (equation, shrunk) = self.shrunk(sample, &[penalty])?.remove(0);
        Ok(Parts {
            model: self.clone(),
            squared_error: shrunk.mean_squared_error * sample.total_weight(),
            total_squares: shrunk.total_squares,
            equation,
            whitening: None,
            uncertainty: Err(penalised_has_no_errors()),
            robust_f: None,
        })
    }

    fn shrunk(&self, sample: &Sample, penalties: &[Penalty]) -> Result<Vec<(Equation, Shrunk)>> {
        let (basis, standardize) = (Arc::new(Basis::conditioned(sample, false)), self.settings.standardize);
        let solved = match *penalties {
            [Penalty::Lasso(lambda)] if let Some(found) = screening::lasso(sample, &basis, standardize, lambda)? => {
                vec![found]
            }
            _ => shrinkage::solve(sample, &basis, standardize, penalties)?,
        };
        let with_equation = |shrunk: Shrunk| {
            let mut equation =
                Equation::new(sample, &basis, dense::as_column(&shrunk.theta), shrunk.mean_squared_error);
            if !shrunk.converged {
                let message =
                    "No convergence: the lasso stopped short of its minimum. Try `.standardize()`, or a larger λ.";
                equation.warn("convergence", message.to_owned());
            }
            (equation, shrunk)
        };
        Ok(solved.into_par_iter().with_min_len(1000 / sample.design.width() + 1).map(with_equation).collect())
    }

    fn unpenalised(&self, sample: &Sample) -> Result<Parts> {
        let (basis, triangle, problem) = compress_independent(sample)?;
        let solution = least_squares::solve(sample, &basis, &triangle, &problem);
        let mut equation =
            Equation::exact(sample, &basis, &[solution.theta], solution.squared_error / triangle.total_weight);
        equation.note_dependent(&problem.columns);
        let (squared_error, total_squares) = (solution.squared_error, triangle.total_squares(&sample.design));
        let freedom = (sample.len() - problem.columns.len()) as f64;
        warn_of_perfection(&mut equation, squared_error, total_squares, freedom);

        let whitening = problem.whitening(sample.design.width());
        let noise = (squared_error / freedom).sqrt();
        let mut robust_f = None;
        let root = match self.robust {
            _ if freedom == 0.0 => {
                Err(Error::new("There are no more rows than terms, so nothing is left to estimate the errors from."))
            }
            false => Ok(&whitening * faer::Scale(noise)),
            true => super::diagnostics::robust_factor(&equation, &whitening).map(|factor| {
                robust_f = Some(wald_f(&problem, &factor, sample.design.intercept));
                dense::product(whitening.as_ref(), factor.transpose())
            }),
        };
        let uncertainty = root.map(|root| Uncertainty { root, freedom: Some(freedom), noise });
        Ok(Parts {
            model: self.clone(),
            equation,
            squared_error,
            total_squares,
            whitening: Some(whitening),
            uncertainty,
            robust_f,
        })
    }
}

fn wald_f(problem: &Independent, robust_factor: &Mat<f64>, intercept: bool) -> f64 {
    let slopes = &problem.target[usize::from(intercept)..];
    let factor = dense::triangle(robust_factor.as_ref().subcols(usize::from(intercept), slopes.len()));
    dense::dot(slopes, &dense::solve_normal(factor.as_ref(), slopes)) / slopes.len() as f64
}

fn warn_of_perfection(equation: &mut Equation, squared_error: f64, total_squares: f64, freedom: f64) {
    let target = equation.design().response.to_string();
    if freedom == 0.0 && equation.dependent.is_empty() {
        let message = "As many terms as rows: the fit passes through every point, whatever they are. Use fewer terms or more data.";
        equation.warn("too many terms", message.to_owned());
    } else if freedom > 0.0 && total_squares == 0.0 {
        equation.warn("constant", format!("The target `{target}` is constant, so there is nothing to explain."));
    } else if freedom > 0.0 && squared_error < 1e-6 * total_squares {
        let message = format!(
            "A near-perfect fit (1 − R² is under 1e-6). Real data is rarely so kind: has the target leaked into the \
             inputs? Check whether one of them was computed from `{target}`, or `{target}` from them."
        );
        equation.warn("perfect", message);
    }
}

impl Learner for Linear {
    fn sample(&self, frame: &DataFrame) -> Result<Sample> {
        Sample::for_fitting(&self.settings.formula, frame, Outcome::Number, self.settings.weights.as_deref())
    }

    fn learn(&self, sample: &Sample) -> Result<Equation> {
        Ok(self.solve(sample)?.equation)
    }
}

impl PathLearner for Linear {
    fn learn_path(&self, sample: &Sample, penalties: &[Penalty]) -> Result<Vec<Equation>> {
        let positive: Vec<_> = penalties.iter().copied().filter(|penalty| *penalty != Penalty::None).collect();
        let mut shrunk = self.shrunk(sample, &positive)?.into_iter().map(|found| found.0);
        let equation = |penalty: &Penalty| match penalty {
            Penalty::None => Ok(self.unpenalised(sample)?.equation),
            _ => Ok(shrunk.next().expect("one for each positive penalty")),
        };
        penalties.iter().map(equation).collect()
    }

    fn standardizes(&self) -> bool {
        self.settings.standardize
    }
}

impl Model for Linear {
    fn learner(&self) -> &dyn Learner {
        self
    }
}

impl Penalized for Linear {
    fn path_learner(&self) -> &dyn PathLearner {
        self
    }
}

impl LinearFit {
    /// For each row of `frame`: the predicted `mean`, and the `low` and `high` ends of the interval for one new
    /// observation. In a weighted fit its weight is that in `frame`, or 1 if `frame` lacks the column.
    #[track_caller]
    pub fn prediction_intervals(&self, frame: &DataFrame, level: f64) -> Result<DataFrame> {
        self.fitted().intervals(frame, Interval::Prediction, level)
    }
}

impl Fitted for Parts {
    fn equation(&self) -> &Equation {
        &self.equation
    }

    fn uncertainty(&self) -> Result<&Uncertainty> {
        self.uncertainty.as_ref().map_err(Clone::clone)
    }

    fn penalty(&self) -> Penalty {
        self.model.settings.penalty
    }

    fn has_robust_errors(&self) -> bool {
        self.robust_f.is_some()
    }

    fn kind(&self) -> &'static str {
        "Linear regression"
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let robust = self.robust_f.map(|_| ("Standard errors", "HC3 (robust)".to_owned()));
        self.model.settings.facts("MSE").into_iter().chain(robust).collect()
    }

    fn measures(&self) -> Vec<Measure> {
        let sample = &self.equation.sample;
        let unit = self.equation.target_unit();
        let unexplained = if self.total_squares > 0.0 { self.squared_error / self.total_squares } else { f64::NAN };
        let mut measures = vec![("r_squared", "R²", 1.0 - unexplained), ("mse", "MSE", self.equation.loss)];
        let (rows, terms) = (sample.len() as f64, self.equation.rank() as f64);
        if self.model.settings.is_penalised() || rows == terms {
            return measures;
        }
        let constant = f64::from(sample.design.intercept);
        let (slopes, freedom) = (terms - constant, rows - terms);
        let classical_f = (1.0 - unexplained) / unexplained * freedom / slopes;
        let f = if slopes > 0.0 { self.robust_f.unwrap_or(classical_f) } else { f64::NAN };
        let log_weights = sample.weights().map_or(0.0, |weights| weights.iter().map(|weight| weight.ln()).sum());
        let log_likelihood =
            (log_weights - rows * ((TAU * self.squared_error / rows).ln() + 2.0 * unit.ln() + 1.0)) / 2.0;
        measures.insert(1, ("adjusted_r_squared", "Adjusted R²", 1.0 - unexplained * (rows - constant) / freedom));
        measures.extend([
            ("residual_sd", "Residual SD", (self.squared_error / freedom).sqrt() * unit),
            ("f_statistic", "F", f),
            ("f_p_value", "p-value of F", f_tail(f, slopes, freedom)),
        ]);
        measures.extend(likelihood_measures(log_likelihood, terms, rows));
        measures
    }
}

impl Fit for LinearFit {
    fn fitted(&self) -> &dyn Fitted {
        &*self.0
    }
}

impl Regression for LinearFit {}
