//! Logistic regression, with two classes or more.

mod results;

use std::sync::{Arc, OnceLock};

use faer::Mat;
use polars::prelude::DataFrame;

use super::inference::Uncertainty;
use super::penalty::{Penalty, Settings, settings_methods};
use super::solve::approach::MANY_PARAMETERS;
use super::solve::newton::{Ending, Problem};
use super::solve::triangle::{Triangle, compress_independent};
use super::solve::{dense, shrinkage};
use super::validation::{Learner, PathLearner};
use super::{Equation, Model, Penalized};
use crate::Result;
use crate::error::{fail, listed};
use crate::formula::{Basis, Outcome, Sample};
use crate::notice::Warning;
use crate::number::counted;

const MOST_PARAMETERS: usize = 10_000;
const MOST_RESCALINGS: usize = 4;
/// A fit on this many rows per term lies close to the fit on all.
const ROWS_PER_TERM: usize = 200;

/// The settings of a logistic model: plain maximum likelihood, unless a penalty is chosen.
///
/// ```
/// use fitbook::prelude::*;
///
/// let credit = datasets::credit_scores()?;
/// let risk = Logistic::new("result ~ credit_score").fit(&credit)?;
/// assert!((risk.probabilities(&credit)?[0] - 0.9756).abs() < 1e-4);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "settings do nothing until `.fit(…)`, and each method gives a changed copy"]
pub struct Logistic {
    settings: Settings,
    positive: Option<String>,
}

/// A fitted logistic model. It also has the methods of [`Fit`](super::Fit).
#[derive(Clone)]
pub struct LogisticFit {
    pub(super) parts: Arc<Parts>,
    pub(super) threshold: f64,
}

pub(super) struct Parts {
    settings: Settings,
    pub(super) equation: Equation,
    problem: Problem,
    parameters: Vec<f64>,
    ending: Ending,
    log_likelihood: f64,
    /// Found when first needed, since it takes another pass over the rows.
    uncertainty: OnceLock<Result<Uncertainty>>,
}

/// A part of the rows that is enough to get close, so that only the last steps need them all. Failing that, with many
/// terms, one that is enough to show how they go together.
fn warm_up_rows(sample: &Sample) -> Sample {
    let width = sample.design.width();
    let to_get_close = (sample.len() / 24).max(ROWS_PER_TERM * width).max(10_000);
    let sizes = [to_get_close].into_iter().chain((width >= MANY_PARAMETERS).then_some(16 * width));
    sample.thinned(sizes.into_iter().find(|size| sample.len() > 3 * size).unwrap_or(sample.len()))
}

fn class_weights(sample: &Sample) -> Vec<f64> {
    let mut totals = vec![0.0; sample.design.classes().len()];
    let weights = sample.weights();
    for (row, &class) in sample.targets().iter().enumerate() {
        totals[class as usize] += weights.as_ref().map_or(1.0, |weights| weights[row]);
    }
    totals
}

impl Logistic {
    /// A model of `formula`, whose target may hold numbers, booleans or text. With two classes, the last in sort order
    /// is the positive one. With more, each is set against the first.
    pub fn new(formula: impl AsRef<str>) -> Self {
        Self { settings: Settings::new(formula.as_ref()), positive: None }
    }

    settings_methods!();

    /// Chooses the positive class, as in `.positive("bad")` or `.positive(0)`. All others form the negative one.
    pub fn positive(&self, class: impl ToString) -> Self {
        let mut model = self.clone();
        model.positive = Some(class.to_string());
        model
    }

    /// Fits the model to the rows of `frame` that have every value it needs.
    #[track_caller]
    pub fn fit(&self, frame: &DataFrame) -> Result<LogisticFit> {
        let parts = self.solve(&self.sample(frame)?, self.settings.penalty.checked()?)?;
        Warning::raise_all(&parts.equation.warnings);
        Ok(LogisticFit { parts: Arc::new(parts), threshold: 0.5 })
    }

    fn solve(&self, sample: &Sample, penalty: Penalty) -> Result<Parts> {
        let mut warm_up = warm_up_rows(sample);
        let mut tried = Vec::new();
        loop {
            let parts = self.solve_from(sample, &warm_up, penalty)?;
            if parts.is_settled() {
                return Ok(parts);
            }
            // One huge input, such as a code for "unknown", sets the scale of its column, yet its row soon drops out of
            // the likelihood. That looks like separation, so the scale is taken again from the rows that still count.
            tried.push(warm_up.len());
            warm_up = parts.equation.undecided_rows();
            if warm_up.len() == 0 || tried.contains(&warm_up.len()) || tried.len() == MOST_RESCALINGS {
                return Ok(parts);
            }
        }
    }

    /// Takes the columns' scale and a first guess from the rows of `warm_up`.
    fn solve_from(&self, sample: &Sample, warm_up: &Sample, penalty: Penalty) -> Result<Parts> {
        if penalty != Penalty::None {
            let (basis, problem) = self.penalised(sample, warm_up, penalty)?;
            return Ok(self.finish(sample, &basis, start(&problem, sample, warm_up, &basis), problem));
        }
        // Columns that are independent in some rows are independent in all.
        let (mut basis, mut triangle, mut independent) = compress_independent(warm_up)?;
        let design = &sample.design;
        if independent.columns.len() < design.fitted_columns().len() && warm_up.len() < sample.len() {
            (basis, triangle, independent) = compress_independent(sample)?;
        }
        let (rank, root_weight) = (independent.columns.len(), triangle.total_weight.sqrt());
        if rank == 0 {
            fail!(
                "Every term of `{}` is zero, so there is nothing to fit. Add an intercept or another input.",
                design.text
            );
        }
        // Whitening doubles the cost of a pass, which only matters when there are many rows or terms.
        let is_small = rank < MANY_PARAMETERS && (sample.len() <= 30_000 || warm_up.len() == sample.len());
        let whiten = is_small || rank < design.width() || dense::inflation(independent.r.as_ref()) > 1e4;
        let problem = Problem {
            classes: design.classes().len(),
            symmetric: false,
            transform: whiten.then(|| independent.whitening(design.width()) * faer::Scale(root_weight)),
            row_span: None,
            metric: if whiten { Mat::identity(rank, rank) } else { &independent.r * faer::Scale(1.0 / root_weight) },
            penalty,
            units: vec![0.0; rank],
        };
        let mut parts = self.finish(sample, &basis, start(&problem, sample, warm_up, &basis), problem);
        parts.equation.note_dependent(&independent.columns);
        if parts.ending == Ending::Converged {
            warn_of_few_events(&mut parts.equation);
        }
        Ok(parts)
    }

    fn penalised(&self, sample: &Sample, warm_up: &Sample, penalty: Penalty) -> Result<(Arc<Basis>, Problem)> {
        let design = &sample.design;
        let basis = Basis::conditioned(warm_up, false);
        let triangle = Triangle::of(warm_up, &basis)?;
        let of_all = self.settings.standardize && warm_up.len() < sample.len();
        let of_all = of_all.then(|| Triangle::of(sample, &basis)).transpose()?;
        let fitted = design.fitted_columns();
        let units = shrinkage::penalty_units(of_all.as_ref().unwrap_or(&triangle), &basis, self.settings.standardize);
        let is_wide = design.intercept && warm_up.len() == sample.len() && 2 * sample.len() < design.width();
        let reducible =
            is_wide && matches!(penalty, Penalty::Ridge(_)) && units[1..].iter().all(|unit| unit.is_normal());
        let problem = Problem {
            classes: design.classes().len(),
            symmetric: design.classes().len() > 2,
            transform: (!design.intercept)
                .then(|| Mat::from_fn(design.width(), fitted.len(), |row, column| f64::from(row == column + 1))),
            row_span: None,
            metric: Mat::new(),
            penalty,
            units: units[fitted.clone()].to_vec(),
        };
        let problem = if reducible {
            problem.within_rows(sample, &basis)
        } else {
            let compressed = triangle.r.as_ref().subcols(fitted.start, fitted.len());
            Problem { metric: compressed * faer::Scale(1.0 / triangle.total_weight.sqrt()), ..problem }
        };
        Ok((Arc::new(basis), problem))
    }

    fn finish(&self, sample: &Sample, basis: &Arc<Basis>, mut parameters: Vec<f64>, problem: Problem) -> Parts {
        let (ending, loss) = problem.minimise(sample, basis, &mut parameters);
        let mut equation =
            Equation::new(sample, basis, problem.contrasts(&parameters).as_ref(), loss / sample.total_weight());
        match &ending {
            Ending::Converged => {}
            Ending::OutOfSteps => {
                let message = "No convergence: the likelihood was still changing when the solver gave up, so the coefficients \
                               are not to be trusted. Try `.standardize()` with a larger penalty, or fewer terms.";
                equation.warn("convergence", message.to_owned());
            }
            Ending::Separated(direction) => {
                let kind = if loss < 1e-6 * sample.total_weight() / sample.len() as f64 {
                    "Complete"
                } else {
                    "Quasi-complete"
                };
                let message = format!(
                    "{kind} separation: {} tell classes apart without error in some or all rows, so the likelihood has no \
                     maximum and the fit cannot converge. The coefficients' sizes mean nothing, and p-values are withheld. \
                     Add a penalty, such as `.ridge(0.01)`, or more data.",
                    runaway_terms(&equation, &problem.contrasts(direction))
                );
                equation.warn("separation", message);
            }
        }
        Parts {
            settings: self.settings.clone(),
            equation,
            problem,
            parameters,
            ending,
            log_likelihood: -loss,
            uncertainty: OnceLock::new(),
        }
    }
}

fn start(problem: &Problem, sample: &Sample, warm_up: &Sample, basis: &Basis) -> Vec<f64> {
    let is_too_thin = problem.width() >= MANY_PARAMETERS && warm_up.len() < ROWS_PER_TERM * problem.width();
    let warm_up = if is_too_thin { sample } else { warm_up };
    let zero = vec![0.0; problem.width() * problem.scored()];
    let loss = |parameters: &[f64]| problem.evaluate(warm_up, basis, parameters, false).loss;
    let from_linfa = || problem.first_guess(warm_up, basis).filter(|guess| loss(guess) < loss(&zero));
    let mut guess = problem.approach(warm_up, basis).or_else(from_linfa).unwrap_or_else(|| zero.clone());
    if warm_up.len() < sample.len() && problem.minimise(warm_up, basis, &mut guess).0 != Ending::Converged {
        return zero;
    }
    guess
}

fn runaway_terms(equation: &Equation, direction: &Mat<f64>) -> String {
    let sizes = dense::row_norms(direction.as_ref());
    let largest = sizes[1..].iter().copied().fold(0.0, f64::max);
    let names: Vec<_> = (1..sizes.len())
        .filter(|&column| sizes[column] > 0.05 * largest)
        .map(|column| equation.design().name(column))
        .collect();
    if names.is_empty() { "the inputs".to_owned() } else { format!("the values of {}", listed(names, 5)) }
}

fn warn_of_few_events(equation: &mut Equation) {
    let predictors = equation.rank() - usize::from(equation.design().intercept);
    let (class, events) = class_weights(&equation.sample)
        .into_iter()
        .enumerate()
        .rev()
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap_or_default();
    if events < 10.0 * predictors as f64 {
        let message = format!(
            "Fewer than ten events per predictor: the rarer class, `{}`, has {} for {}. The coefficients will be unstable \
             and too large. Use more data, fewer terms or a penalty.",
            equation.design().classes()[class],
            counted(events.round() as usize, "row"),
            counted(predictors, "predictor")
        );
        equation.warn("events", message);
    }
}

impl Learner for Logistic {
    fn sample(&self, frame: &DataFrame) -> Result<Sample> {
        let outcome = Outcome::Classes { positive: self.positive.as_deref() };
        let sample = Sample::for_fitting(&self.settings.formula, frame, outcome, self.settings.weights.as_deref())?;
        let parameters = sample.design.width() * sample.design.classes().len();
        if parameters > MOST_PARAMETERS + 2 {
            fail!(
                "Terms times classes comes to {parameters}, and the limit is {MOST_PARAMETERS}. Use fewer of either."
            );
        }
        Ok(sample)
    }

    fn learn(&self, sample: &Sample) -> Result<Equation> {
        Ok(self.solve(sample, self.settings.penalty.checked()?)?.equation)
    }
}

impl PathLearner for Logistic {
    fn learn_path(&self, sample: &Sample, penalties: &[Penalty]) -> Result<Vec<Equation>> {
        let mut order: Vec<_> = (0..penalties.len()).collect();
        order.sort_by(|&a, &b| penalties[b].lambda().total_cmp(&penalties[a].lambda()));
        let (basis, problem) = self.penalised(sample, &warm_up_rows(sample), penalties[order[0]])?;
        let mut parameters = vec![0.0; problem.width() * problem.scored()];
        let mut equations = Vec::new();
        for index in order {
            let penalty = penalties[index];
            let continued = (penalty != Penalty::None)
                .then(|| self.finish(sample, &basis, parameters.clone(), Problem { penalty, ..problem.clone() }));
            let equation = match continued.filter(Parts::is_settled) {
                Some(parts) => {
                    parameters = parts.parameters;
                    parts.equation
                }
                None => self.solve(sample, penalty)?.equation,
            };
            equations.push((index, equation));
        }
        equations.sort_by_key(|equation| equation.0);
        Ok(equations.into_iter().map(|equation| equation.1).collect())
    }

    fn standardizes(&self) -> bool {
        self.settings.standardize
    }
}

impl Model for Logistic {
    fn learner(&self) -> &dyn Learner {
        self
    }
}

impl Penalized for Logistic {
    fn path_learner(&self) -> &dyn PathLearner {
        self
    }
}

impl Parts {
    /// Whether it converged, to log odds that are small enough to leave the curvature its digits.
    fn is_settled(&self) -> bool {
        self.ending == Ending::Converged && self.problem.size(&self.parameters) < 1e3
    }
}
