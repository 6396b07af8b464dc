//! Cross-validation, the curves that are drawn from it, and coefficient paths.

use polars::prelude::DataFrame;

use super::Equation;
use super::penalty::Penalty;
use super::score::mean_losses;
use super::solve::triangle::Triangle;
use crate::data::Random;
use crate::data::column::{self, from_counts, from_numbers};
use crate::data::summary::mean_and_spread;
use crate::error::fail;
use crate::formula::{Sample, Target};
use crate::notice::{Progress, Warning};
use crate::number::{counted, floats};
use crate::{Error, Number, Result};

/// How a kind of model is fitted. It cannot be named outside the crate.
pub trait Learner {
    fn sample(&self, frame: &DataFrame) -> Result<Sample>;
    fn learn(&self, sample: &Sample) -> Result<Equation>;
}

/// How a kind of model is fitted for many penalties at once. It cannot be named outside the crate.
pub trait PathLearner: Learner {
    fn learn_path(&self, sample: &Sample, penalties: &[Penalty]) -> Result<Vec<Equation>>;
    fn standardizes(&self) -> bool;
}

/// The settings of any model. Its loss is the mean squared error, or for `Logistic` the log loss.
///
/// Scaling is learned inside each fold, and a classifier's folds are stratified.
pub trait Model {
    #[doc(hidden)]
    fn learner(&self) -> &dyn Learner;

    /// Fits on all folds but one and scores on that one, for each of `folds` random folds.
    #[track_caller]
    fn cross_validate(&self, frame: &DataFrame, folds: usize, seed: u64) -> Result<CrossValidation> {
        cross_validate(self.learner(), frame, folds, seed)
    }

    /// The training and validation loss as the number of training rows grows.
    #[track_caller]
    fn learning_curve(&self, frame: &DataFrame, folds: usize, seed: u64) -> Result<LossCurve> {
        learning_curve(self.learner(), frame, folds, seed)
    }
}

/// A model that can be fitted for many penalties at little more than the cost of one.
///
/// ```
/// use fitbook::prelude::*;
///
/// let data = datasets::ridge(20, 42);
/// let model = Linear::new("y ~ poly(x, 10)").standardize();
/// let lambda = model.ridge_cv(&data, logspace(-4, 2, 25), 5, 1)?.best();
/// let fit = model.ridge(lambda).fit(&data)?;
/// # Ok::<(), Error>(())
/// ```
pub trait Penalized {
    #[doc(hidden)]
    fn path_learner(&self) -> &dyn PathLearner;

    /// The coefficients at each ridge penalty.
    #[track_caller]
    fn ridge_path(&self, frame: &DataFrame, lambdas: impl IntoIterator<Item = impl Number>) -> Result<CoefficientPath> {
        path(self.path_learner(), frame, Penalty::Ridge, floats(lambdas))
    }

    /// The coefficients at each lasso penalty.
    #[track_caller]
    fn lasso_path(&self, frame: &DataFrame, lambdas: impl IntoIterator<Item = impl Number>) -> Result<CoefficientPath> {
        path(self.path_learner(), frame, Penalty::Lasso, floats(lambdas))
    }

    /// The cross-validated loss at each ridge penalty. Its `best()` is the λ to choose.
    #[track_caller]
    fn ridge_cv(
        &self,
        frame: &DataFrame,
        lambdas: impl IntoIterator<Item = impl Number>,
        folds: usize,
        seed: u64,
    ) -> Result<LossCurve> {
        penalty_curve(self.path_learner(), frame, Penalty::Ridge, floats(lambdas), folds, seed)
    }

    /// The cross-validated loss at each lasso penalty. Its `best()` is the λ to choose.
    #[track_caller]
    fn lasso_cv(
        &self,
        frame: &DataFrame,
        lambdas: impl IntoIterator<Item = impl Number>,
        folds: usize,
        seed: u64,
    ) -> Result<LossCurve> {
        penalty_curve(self.path_learner(), frame, Penalty::Lasso, floats(lambdas), folds, seed)
    }
}

/// A model's loss in each fold.
#[derive(Clone, Debug)]
pub struct CrossValidation {
    pub(crate) loss_name: &'static str,
    /// On the rows that each fit was given.
    pub training: Vec<f64>,
    /// On the fold that it was not given.
    pub validation: Vec<f64>,
}

impl CrossValidation {
    /// The mean validation loss.
    pub fn mean(&self) -> f64 {
        mean_and_spread(&self.validation).0
    }

    /// The standard deviation of the folds' validation losses, over the root of their number.
    pub fn standard_error(&self) -> f64 {
        mean_and_spread(&self.validation).1 / (self.validation.len() as f64).sqrt()
    }

    /// One row per `fold`, with its `training` and `validation` loss.
    pub fn frame(&self) -> DataFrame {
        column::frame(vec![
            from_counts("fold", 1..=self.training.len()),
            from_numbers("training", self.training.iter().copied()),
            from_numbers("validation", self.validation.iter().copied()),
        ])
    }
}

/// Training and validation loss against a setting, or against the number of training rows.
#[derive(Clone, Debug)]
pub struct LossCurve {
    pub(crate) label: String,
    pub(crate) values: Vec<f64>,
    pub(crate) results: Vec<CrossValidation>,
    pub(crate) marks_best: bool,
}

impl LossCurve {
    /// The value with the least validation loss.
    pub fn best(&self) -> f64 {
        let loss =
            |place: &usize| Some(self.results[*place].mean()).filter(|loss| !loss.is_nan()).unwrap_or(f64::INFINITY);
        self.values[(0..self.values.len()).min_by(|a, b| loss(a).total_cmp(&loss(b))).unwrap_or(0)]
    }

    /// One row per value: the mean `training` and `validation` loss, and the latter's `std_error`.
    pub fn frame(&self) -> DataFrame {
        column::frame(vec![
            from_numbers(&self.label, self.values.iter().copied()),
            from_numbers("training", self.results.iter().map(|result| mean_and_spread(&result.training).0)),
            from_numbers("validation", self.results.iter().map(CrossValidation::mean)),
            from_numbers("std_error", self.results.iter().map(CrossValidation::standard_error)),
        ])
    }
}

/// A model's coefficients at each of many penalties.
#[derive(Clone, Debug)]
pub struct CoefficientPath {
    pub(crate) lambdas: Vec<f64>,
    pub(crate) terms: Vec<PathTerm>,
    pub(crate) standardized: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct PathTerm {
    pub(crate) name: String,
    pub(crate) coefficients: Vec<f64>,
    /// What turns a coefficient into the one that is penalised, or `None` for an intercept.
    pub(crate) unit: Option<f64>,
}

impl CoefficientPath {
    /// One row per `lambda`, and a column per term, in the formula's own units.
    pub fn frame(&self) -> DataFrame {
        let terms = self.terms.iter().map(|term| from_numbers(&term.name, term.coefficients.iter().copied()));
        column::frame([from_numbers("lambda", self.lambdas.iter().copied())].into_iter().chain(terms).collect())
    }
}

/// The cross-validated loss of the model that `model` builds from each of `values`, all on the same folds.
///
/// ```
/// use fitbook::prelude::*;
///
/// let data = datasets::quadratic(200, 7);
/// let curve = validation_curve("degree", 1..=6, &data, 5, 1, |d| Linear::new(format!("y ~ poly(x, {d})")))?;
/// assert!(curve.best() >= 2.0);
/// # Ok::<(), Error>(())
/// ```
#[track_caller]
pub fn validation_curve<V: Number, M: Model>(
    label: &str,
    values: impl IntoIterator<Item = V>,
    frame: &DataFrame,
    folds: usize,
    seed: u64,
    mut model: impl FnMut(V) -> M,
) -> Result<LossCurve> {
    let mut curve = LossCurve::empty(label);
    for value in values {
        curve.add(value.as_float(), model(value).learner(), frame, folds, seed)?;
    }
    curve.checked()
}

impl LossCurve {
    fn empty(label: &str) -> Self {
        Self { label: label.to_owned(), values: Vec::new(), results: Vec::new(), marks_best: true }
    }

    #[track_caller]
    fn add(&mut self, value: f64, learner: &dyn Learner, frame: &DataFrame, folds: usize, seed: u64) -> Result<()> {
        let result = cross_validate(learner, frame, folds, seed);
        self.results.push(result.map_err(|error| Error::new(format!("At {} = {value}: {error}", self.label)))?);
        self.values.push(value);
        Ok(())
    }

    fn checked(self) -> Result<Self> {
        if self.values.is_empty() {
            fail!("There are no values of {} to try.", self.label);
        }
        Ok(self)
    }
}

/// The sample's rows in a random order, class by class, so that dealing them out in turn stratifies the folds.
fn dealing_order(sample: &Sample, folds: usize, seed: u64) -> Result<Vec<usize>> {
    if !(2..=sample.len()).contains(&folds) {
        fail!(
            "Cross-validation needs from 2 folds to one per row, and there are {} for {folds}. Five folds is usual.",
            counted(sample.len(), "row")
        );
    }
    let mut order: Vec<_> = (0..sample.len()).collect();
    Random::new(seed).shuffle(&mut order);
    if sample.design.target != Target::Number {
        let targets = sample.targets();
        order.sort_by_key(|&place| targets[place] as usize);
    }
    Ok(order)
}

/// For each equation that `learn` gives, its losses in every fold.
#[track_caller]
fn over_folds(
    sample: &Sample,
    folds: usize,
    seed: u64,
    learn: &dyn Fn(&Sample) -> Result<Vec<Equation>>,
) -> Result<Vec<CrossValidation>> {
    let mut fold_of = vec![0; sample.len()];
    dealing_order(sample, folds, seed)?.into_iter().enumerate().for_each(|(turn, place)| fold_of[place] = turn % folds);
    let loss_name = if sample.design.target == Target::Number { "MSE" } else { "log loss" };
    let mut results = Vec::new();
    let mut progress = Progress::start();
    Warning::raise_all(&sample.warnings);
    let lone_levels = sample.levels_in_one_fold(&fold_of);
    if let Some((name, level, _)) = lone_levels.first() {
        let message = format!(
            "`{name}` is `{level}` in only one fold, so that fold is scored by a fit that never saw the level. Merge \
             rare levels, or leave out their rows."
        );
        Warning::new("rare level", message).raise();
    }
    for (fold, (training, held_out)) in sample.split_by(&fold_of, folds).enumerate() {
        progress.step(|| format!("Cross-validation: fold {} of {folds}", fold + 1));
        let equations = learn(&training)?;
        results.resize(equations.len(), CrossValidation { loss_name, training: Vec::new(), validation: Vec::new() });
        for ((result, equation), validation) in
            results.iter_mut().zip(&equations).zip(mean_losses(&equations, &held_out.by_row()))
        {
            result.training.push(equation.loss);
            result.validation.push(validation);
        }
        // A level that the fit never saw looks redundant to it.
        let is_explained =
            |warning: &Warning| warning.kind == "dependent" && lone_levels.iter().any(|lone| lone.2 == fold);
        for warning in equations.iter().flat_map(|equation| &equation.warnings).filter(|warning| !is_explained(warning))
        {
            warning.prefixed("In a fold of the cross-validation: ").raise();
        }
    }
    Ok(results)
}

#[track_caller]
fn cross_validate(learner: &dyn Learner, frame: &DataFrame, folds: usize, seed: u64) -> Result<CrossValidation> {
    Ok(over_folds(&learner.sample(frame)?.by_case(), folds, seed, &|rows| Ok(vec![learner.learn(&rows.by_row())?]))?
        .remove(0))
}

#[track_caller]
fn learning_curve(learner: &dyn Learner, frame: &DataFrame, folds: usize, seed: u64) -> Result<LossCurve> {
    let sample = learner.sample(frame)?.by_case();
    let most = sample.len() - sample.len().div_ceil(folds.max(1));
    let fewest = (most / 10).max(sample.design.width() + 2).min(most);
    let mut sizes: Vec<_> = (0..10).map(|step| fewest + (most - fewest) * step / 9).collect();
    sizes.dedup();
    let learn = |rows: &Sample| {
        let mut order: Vec<_> = (0..rows.len()).collect();
        Random::new(seed).shuffle(&mut order);
        let on_first = |&size: &usize| {
            let mut equation = learner.learn(&rows.subset(order[..size].iter().copied()).by_row())?;
            // That a fit on few rows is poor is what the curve is there to show.
            equation.warnings.retain(|_| size == most);
            Ok(equation)
        };
        sizes.iter().map(on_first).collect()
    };
    let results = over_folds(&sample, folds, seed, &learn)?;
    Ok(LossCurve { label: "training rows".to_owned(), values: floats(&sizes), results, marks_best: false })
}

fn penalties(kind: fn(f64) -> Penalty, lambdas: &[f64]) -> Result<Vec<Penalty>> {
    if lambdas.is_empty() {
        fail!("There are no penalties to try. `logspace(-4, 2, 25)` gives a good spread.");
    }
    lambdas.iter().map(|&lambda| kind(lambda).checked()).collect()
}

#[track_caller]
fn penalty_curve(
    learner: &dyn PathLearner,
    frame: &DataFrame,
    kind: fn(f64) -> Penalty,
    lambdas: Vec<f64>,
    folds: usize,
    seed: u64,
) -> Result<LossCurve> {
    let penalties = penalties(kind, &lambdas)?;
    let results = over_folds(&learner.sample(frame)?.by_case(), folds, seed, &|rows| {
        learner.learn_path(&rows.by_row(), &penalties)
    })?;
    Ok(LossCurve { label: "lambda".to_owned(), values: lambdas, results, marks_best: true })
}

#[track_caller]
fn path(
    learner: &dyn PathLearner,
    frame: &DataFrame,
    kind: fn(f64) -> Penalty,
    lambdas: Vec<f64>,
) -> Result<CoefficientPath> {
    let sample = learner.sample(frame)?;
    let equations = learner.learn_path(&sample, &penalties(kind, &lambdas)?)?;
    for equation in &equations {
        Warning::raise_all(&equation.warnings);
    }
    let design = &sample.design;
    let mut units = vec![1.0; design.width()];
    if learner.standardizes() {
        // These only scale the picture, so a part of a large sample will do.
        let (few, basis) = (sample.thinned(20_000), crate::formula::Basis::conditioned(&sample, false));
        units = Triangle::of(&few, &basis)?
            .spreads()
            .iter()
            .zip(&basis.scales)
            .map(|(spread, scale)| spread / scale)
            .collect();
    }
    let classes = design.classes();
    let columns = design.fitted_columns().cycle().take(equations[0].coefficients.len()).enumerate();
    let term = |(place, column): (usize, usize)| PathTerm {
        name: match classes.len() > 2 {
            true => format!("{}: {}", classes[1 + place / design.fitted_columns().len()], design.name(column)),
            false => design.name(column).to_owned(),
        },
        coefficients: equations.iter().map(|equation| equation.coefficients[place]).collect(),
        unit: (column > 0).then(|| units[column]),
    };
    Ok(CoefficientPath { terms: columns.map(term).collect(), lambdas, standardized: learner.standardizes() })
}
