//! Gradient descent on the mean squared error, just as a lecture states it.

mod path;
mod shuffled;

use std::sync::{Arc, OnceLock};

use polars::prelude::DataFrame;

use super::fit::{Fitted, Measure, kept};
use super::inference::Uncertainty;
use super::solve::dense;
use super::solve::triangle::Triangle;
use super::validation::Learner;
use super::{Equation, Fit, Model, Regression};
use crate::data::column::{self, from_counts, from_numbers};
use crate::error::{fail, listed};
use crate::formula::{Basis, Outcome, Sample};
use crate::notice::{Progress, Warning};
use crate::number::{counted, floats, significant};
use crate::{Number, Result, hardware};
use path::{Limit, Path, Step};
use shuffled::{Run, Shuffled};

/// With more values than this, compressing the rows takes long enough to be done beside the descent.
const MANY_VALUES: usize = 1_000_000;

/// The settings of gradient descent: θ ← θ − η (2/m) Xᵀ(Xθ − y), with no hidden scaling, so that it can diverge.
///
/// ```
/// use fitbook::prelude::*;
///
/// let descent = GradientDescent::new("score ~ gdp").learning_rate(0.3).epochs(500).fit(&datasets::happiness()?)?;
/// assert!((descent.coefficient("gdp")? - 2.1842).abs() < 1e-4);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "settings do nothing until `.fit(…)`, and each method gives a changed copy"]
pub struct GradientDescent {
    formula: String,
    learning_rate: f64,
    batch_size: Option<usize>,
    epochs: usize,
    start: Option<Vec<f64>>,
    seed: u64,
    standardize: bool,
}

/// A linear model fitted by descent, with the path that it took. It also has the methods of [`Fit`] and [`Regression`].
#[derive(Clone)]
pub struct DescentFit(Arc<Parts>);

struct Parts {
    model: GradientDescent,
    equation: Equation,
    triangle: Triangle,
    path: Vec<Step>,
    /// The loss at each step, found when first needed.
    losses: OnceLock<Vec<f64>>,
    diverged: bool,
}

impl GradientDescent {
    /// Batch descent on `formula`, from θ = 0, with a learning rate of 0.1 for 1,000 epochs.
    pub fn new(formula: impl AsRef<str>) -> Self {
        let formula = formula.as_ref().to_owned();
        Self { formula, learning_rate: 0.1, batch_size: None, epochs: 1000, start: None, seed: 0, standardize: false }
    }

    /// η, which the gradient is multiplied by at each update.
    pub fn learning_rate(&self, rate: impl Number) -> Self {
        let mut model = self.clone();
        model.learning_rate = rate.as_float();
        model
    }

    /// How many rows each update uses: 1 for stochastic descent, more for mini-batches. The default is all of them.
    pub fn batch_size(&self, rows: usize) -> Self {
        let mut model = self.clone();
        model.batch_size = Some(rows);
        model
    }

    /// How many times to go through the rows.
    pub fn epochs(&self, epochs: usize) -> Self {
        let mut model = self.clone();
        model.epochs = epochs;
        model
    }

    /// The starting θ, the intercept first. With `standardize` it is θ on the standardised terms.
    pub fn start(&self, theta: impl IntoIterator<Item = impl Number>) -> Self {
        let mut model = self.clone();
        model.start = Some(floats(theta));
        model
    }

    /// The seed for shuffling the rows before each epoch. The default is 0.
    pub fn seed(&self, seed: u64) -> Self {
        let mut model = self.clone();
        model.seed = seed;
        model
    }

    /// Descends on terms with mean 0 and standard deviation 1. Coefficients stay in the formula's units.
    pub fn standardize(&self) -> Self {
        let mut model = self.clone();
        model.standardize = true;
        model
    }

    /// Runs the descent on the rows of `frame` that have every value it needs.
    #[track_caller]
    pub fn fit(&self, frame: &DataFrame) -> Result<DescentFit> {
        let parts = self.solve(&self.sample(frame)?)?;
        Warning::raise_all(&parts.equation.warnings);
        Ok(DescentFit(Arc::new(parts)))
    }

    fn first_theta(&self, sample: &Sample) -> Result<Vec<f64>> {
        if !(self.learning_rate > 0.0 && self.learning_rate.is_finite()) {
            fail!("The learning rate must be above 0, and {} is not. Try 0.1.", self.learning_rate);
        } else if self.batch_size == Some(0) {
            fail!("A batch needs at least one row. Use `.batch_size(1)` for stochastic descent.");
        }
        let names = sample.design.term_names();
        let start = self.start.clone().unwrap_or_else(|| vec![0.0; names.len()]);
        if start.len() != names.len() || start.iter().any(|value| !value.is_finite()) {
            fail!("`start` needs one finite number for each of {}, and got {start:?}.", listed(names, 10));
        }
        Ok([vec![0.0; sample.design.fitted_columns().start], start].concat())
    }

    fn basis(&self, sample: &Sample) -> Result<Basis> {
        let mut basis = Basis::raw(&sample.design);
        if self.standardize {
            let rough = Basis::conditioned(sample, false);
            let triangle = Triangle::of(sample, &rough)?;
            for (column, spread) in triangle.spreads().into_iter().enumerate().take(sample.design.width()).skip(1) {
                let mean = rough.centres[column] + triangle.mean(column) / rough.scales[column];
                basis.centres[column] = if sample.design.intercept { mean } else { 0.0 };
                basis.scales[column] = if spread > 0.0 { rough.scales[column] / spread } else { 1.0 };
            }
        }
        Ok(basis)
    }

    fn solve(&self, sample: &Sample) -> Result<Parts> {
        let theta = self.first_theta(sample)?;
        let basis = Arc::new(self.basis(sample)?);
        let batch_size = self.batch_size.filter(|&rows| rows < sample.len());
        let (steps, escaped, Limit { triangle, reference, .. }) = self.descend(sample, &basis, batch_size, &theta)?;
        let [first, before_last, last] = [0, steps.len().saturating_sub(2), steps.len() - 1]
            .map(|place| triangle.mean_squared_error(&steps[place].theta));
        // On all rows the loss only ever rises if the rate is too large. On batches it also jitters.
        let rises = last > before_last * (1.0 + 1e-9) + 1e-20 * reference;
        let diverged = escaped || if batch_size.is_none() { rises } else { last > 2.0 * reference };
        let mut equation = Equation::new(sample, &basis, dense::as_column(&steps[steps.len() - 1].theta), last);
        let problem = triangle.independent(&sample.design, &basis);
        let least = problem.residual_norm.powi(2) / triangle.total_weight;
        let variance = triangle.spreads()[triangle.target()].powi(2) + 1e-12 * reference;
        let allowance =
            if batch_size.is_none() { 0.01 * least + 1e-6 * variance } else { 0.5 * least + 0.01 * variance };
        let [from, to, least_text] = [first, last, least].map(|loss| significant(loss, 4));
        if diverged {
            let limit = significant(largest_stable_rate(&triangle, sample), 3);
            let message = format!(
                "Gradient descent diverged: the loss is rising, from {from} at the start to {to}. Use a smaller learning rate \
                 (on all rows at once, any below {limit} converges), or scale the features with `.standardize()`."
            );
            equation.warn("divergence", message);
        } else if last > least + allowance {
            let message = format!(
                "No convergence yet: the loss is {to}, and its minimum is {least_text}. Use more epochs, another learning \
                 rate, or `.standardize()`."
            );
            equation.warn("convergence", message);
        }
        let redundant: Vec<_> =
            sample.design.fitted_columns().filter(|column| !problem.columns.contains(column)).collect();
        if !redundant.is_empty() {
            let names = listed(redundant.iter().map(|&column| sample.design.name(column)), 8);
            equation.warn(
                "dependent",
                format!("Dependent columns: with {names} redundant, where descent ends depends on where it starts."),
            );
        }
        Ok(Parts { model: self.clone(), equation, triangle, path: steps, losses: OnceLock::new(), diverged })
    }

    /// The steps that are kept, and whether they ran past the limit.
    fn descend(
        &self,
        sample: &Sample,
        basis: &Basis,
        batch_size: Option<usize>,
        start: &[f64],
    ) -> Result<(Vec<Step>, bool, Limit)> {
        let found = OnceLock::new();
        let find = || kept(&found, || Limit::new(sample, basis, start));
        let (path, shuffled) = (|| Path::new(&found, start), || Shuffled::new(sample, basis, self.seed));
        // Batches use one core, so the others compress the rows meanwhile. A thread of the pool might be left to do both.
        let is_worth_sharing = sample.len() * start.len() > MANY_VALUES && rayon::current_thread_index().is_none();
        let early = batch_size.filter(|_| is_worth_sharing).map(|size| {
            let rows = shuffled();
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| _ = find());
                self.descend_on_batches(sample, rows, size, path())
            })
        });
        let limit = find().as_ref().map_err(Clone::clone)?;
        let Path { kept: steps, escaped, .. } = match (early, batch_size) {
            (Some(early), _) if early.stands_under(limit) => early,
            (_, Some(size)) => self.descend_on_batches(sample, shuffled(), size, path()),
            (_, None) => self.descend_on_all(sample, &limit.triangle, path()),
        };
        Ok((steps, escaped, found.into_inner().expect("it was just found")?))
    }

    /// The compressed rows give the same gradient as all of them.
    fn descend_on_all<'a>(&self, sample: &Sample, triangle: &Triangle, mut path: Path<'a>) -> Path<'a> {
        let mut theta = path.kept[0].theta.clone();
        let step = 2.0 * self.learning_rate / sample.len() as f64;
        let mut progress = Progress::start();
        for epoch in 1..=self.epochs {
            progress.step(|| format!("Gradient descent: epoch {epoch} of {}", self.epochs));
            let gradient = dense::times(triangle.r.transpose(), &triangle.residuals(&theta));
            sample.design.fitted_columns().for_each(|column| theta[column] -= step * gradient[column]);
            if !path.record(&theta, epoch == self.epochs) {
                break;
            }
        }
        path
    }

    fn descend_on_batches<'a>(
        &self,
        sample: &Sample,
        mut rows: Shuffled<'_>,
        batch_size: usize,
        mut path: Path<'a>,
    ) -> Path<'a> {
        let mut theta = path.kept[0].theta.clone();
        let (width, first) = (theta.len(), sample.design.fitted_columns().start);
        let last_update = self.epochs.saturating_mul(sample.len().div_ceil(batch_size));
        let mut errors = vec![0.0; batch_size];
        let mut update = |run: Run<'_>| {
            hardware::with_wide_vectors(
                #[inline(always)]
                || {
                    for start in (0..run.len()).step_by(batch_size) {
                        let batch = start..run.len().min(start + batch_size);
                        for (number, error) in batch.clone().zip(&mut errors) {
                            let (row, later) = (run.row(number), run.later_row(number));
                            // Asking for all of a long row at once stalls, so the update below asks for most of it.
                            hardware::fetch(&later[if batch_size == 1 { width.saturating_sub(64) } else { 0 }..]);
                            *error = dense::dot(row, &theta) - row[width];
                        }
                        let rate = 2.0 * self.learning_rate / batch.len() as f64;
                        for (number, step) in batch.zip(errors.iter().map(|error| rate * error)) {
                            let (row, later) = (&run.row(number)[first..width], run.later_row(number).as_ptr());
                            hardware::update_fetching(&mut theta[first..], row, later, |theta, value| {
                                theta - step * value
                            });
                        }
                        if !path.record(&theta, path.updates + 1 == last_update) {
                            return false;
                        }
                    }
                    true
                },
            )
        };
        let mut progress = Progress::start();
        for epoch in 1..=self.epochs {
            progress.step(|| format!("Gradient descent: epoch {epoch} of {}", self.epochs));
            if !rows.epoch(batch_size, &mut update) {
                break;
            }
        }
        path
    }
}

/// 1 over the largest eigenvalue of XᵀX / m.
fn largest_stable_rate(triangle: &Triangle, sample: &Sample) -> f64 {
    let fitted = sample.design.fitted_columns();
    let values = dense::singular_values(triangle.r.as_ref().subcols(fitted.start, fitted.len()));
    values.map_or(f64::NAN, |(_, values, _)| triangle.total_weight / values[0].powi(2))
}

impl Learner for GradientDescent {
    fn sample(&self, frame: &DataFrame) -> Result<Sample> {
        Sample::for_fitting(&self.formula, frame, Outcome::Number, None)
    }

    fn learn(&self, sample: &Sample) -> Result<Equation> {
        Ok(self.solve(sample)?.equation)
    }
}

impl Model for GradientDescent {
    fn learner(&self) -> &dyn Learner {
        self
    }
}

impl DescentFit {
    /// One row per `update`, from the start: the `loss` on all rows, and each coefficient in the formula's units.
    /// A path of more than 2,048 updates is thinned evenly.
    pub fn path(&self) -> DataFrame {
        let path = &self.0.path;
        let coefficients: Vec<_> = (0..path.len()).map(|place| self.equation_at(place).coefficients).collect();
        let mut columns = vec![
            from_counts("update", path.iter().map(|step| step.update)),
            from_numbers("loss", self.losses().iter().copied()),
        ];
        let names = self.0.equation.design().term_names().into_iter().enumerate();
        columns.extend(names.map(|(term, name)| from_numbers(name, coefficients.iter().map(|row| row[term]))));
        column::frame(columns)
    }

    /// Whether the loss ran away and did not settle.
    pub fn diverged(&self) -> bool {
        self.0.diverged
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.0.path
    }

    pub(crate) fn losses(&self) -> &[f64] {
        let thetas = || self.0.path.iter().map(|step| &step.theta).collect::<Vec<_>>();
        kept(&self.0.losses, || self.0.triangle.mean_squared_errors(&thetas())).as_slice()
    }

    pub(crate) fn is_standardized(&self) -> bool {
        self.0.model.standardize
    }

    pub(crate) fn loss_at(&self, theta: &[f64]) -> f64 {
        self.0.triangle.mean_squared_error(theta)
    }

    /// The θ with the least loss, on the columns that descent works on.
    pub(crate) fn optimum(&self) -> Vec<f64> {
        let problem = self.0.triangle.independent(self.0.equation.design(), &self.0.equation.basis);
        dense::times(problem.whitening(self.0.equation.design().width()).as_ref(), &problem.target)
    }

    /// The equation at `place` among the steps.
    pub(crate) fn equation_at(&self, place: usize) -> Equation {
        let (last, theta) = (&self.0.equation, dense::as_column(&self.0.path[place].theta));
        Equation::new(&last.sample, &last.basis, theta, self.losses()[place])
    }
}

impl Fitted for Parts {
    fn equation(&self) -> &Equation {
        &self.equation
    }

    fn uncertainty(&self) -> Result<&Uncertainty> {
        fail!(
            "Descent only approaches the least-squares fit, so it has no standard errors. Fit with `Linear` for those."
        )
    }

    fn kind(&self) -> &'static str {
        "Gradient descent"
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let model = &self.model;
        let method = match model.batch_size.filter(|&rows| rows < self.equation.sample.len()) {
            None => "batch".to_owned(),
            Some(1) => "stochastic".to_owned(),
            Some(rows) => format!("mini-batches of {rows} rows"),
        };
        let updates = counted(self.path[self.path.len() - 1].update, "update");
        vec![
            ("Method", format!("{method}{}", if model.standardize { ", on standardised terms" } else { "" })),
            ("Learning rate", significant(model.learning_rate, 4)),
            ("Length", if self.diverged { updates } else { format!("{}, {updates}", counted(model.epochs, "epoch")) }),
        ]
    }

    fn measures(&self) -> Vec<Measure> {
        let loss = self.equation.loss;
        let variance = self.triangle.total_squares(self.equation.design()) / self.triangle.total_weight;
        let spread = self.triangle.spreads()[self.triangle.target()];
        let varies = if self.equation.design().intercept { spread > 0.0 } else { variance > 0.0 };
        vec![("r_squared", "R²", if varies { 1.0 - loss / variance } else { f64::NAN }), ("mse", "MSE", loss)]
    }
}

impl Fit for DescentFit {
    fn fitted(&self) -> &dyn Fitted {
        &*self.0
    }
}

impl Regression for DescentFit {}
