//! What every fitted model offers.

use polars::prelude::{Column, DataFrame};

use super::Equation;
use super::equation::mean_losses;
use super::inference::{Interval, Uncertainty, term_table};
use crate::data::column::{self, from_counts, from_numbers, from_text};
use crate::data::summary::{mean_and_spread, sum_by};
use crate::error::{fail, listed, suggestion};
use crate::number::counted;
use crate::{Number, Result};

/// A fit in words and figures, as a notebook shows it.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The kind of model, and its formula.
    pub title: String,
    /// What the fit did: the rows used, the penalty and so on.
    pub facts: Vec<(&'static str, String)>,
    /// The table of [`Fit::terms`].
    pub terms: DataFrame,
    /// The measures of the whole fit, under their names in a textbook.
    pub measures: Vec<(&'static str, f64)>,
    /// Reasons not to believe it.
    pub warnings: Vec<String>,
}

/// One figure for a whole fit: its column in [`Fit::statistics`], its label in a summary, and its value.
pub(super) type Measure = (&'static str, &'static str, f64);

/// The parts that differ between the kinds of fit. It cannot be named outside the crate.
pub trait Fitted: Sync {
    fn equation(&self) -> &Equation;
    fn uncertainty(&self) -> Result<&Uncertainty>;
    fn kind(&self) -> &'static str;
    fn facts(&self) -> Vec<(&'static str, String)>;
    fn measures(&self) -> Vec<Measure>;
}

/// A fitted model of any kind.
pub trait Fit {
    #[doc(hidden)]
    fn fitted(&self) -> &dyn Fitted;

    /// The coefficients in the formula's own units, the intercept first. With more than two classes: those of the
    /// second class against the first, then those of the third, and so on.
    fn coefficients(&self) -> Vec<f64> {
        self.fitted().equation().coefficients.clone()
    }

    /// The coefficient of one term, named as in the summary: `"intercept"`, `"gdp"`, `"x^2"` or `"sex=male"`.
    fn coefficient(&self, term: &str) -> Result<f64> {
        self.fitted().coefficient(term)
    }

    /// The coefficients' standard errors, in the same order. A penalised or separated fit has none.
    fn standard_errors(&self) -> Result<Vec<f64>> {
        Ok(self.fitted().uncertainty()?.standard_errors(self.fitted().equation()))
    }

    /// The two-sided p-value of each coefficient, against zero.
    fn p_values(&self) -> Result<Vec<f64>> {
        Ok(self.fitted().uncertainty()?.p_values(self.fitted().equation()))
    }

    /// The ends of each coefficient's confidence interval, at a level such as 0.95.
    fn coefficient_intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        self.fitted().uncertainty()?.coefficient_intervals(self.fitted().equation(), level)
    }

    /// For each row of `frame`: the predicted `mean`, and the `low` and `high` ends of its confidence interval.
    fn confidence_intervals(&self, frame: &DataFrame, level: f64) -> Result<DataFrame> {
        self.fitted().intervals(frame, Interval::Confidence, level)
    }

    /// One row per term: `term`, `estimate`, and where they exist `std_error`, `t` or `z`, `p_value`, `low_95`,
    /// `high_95` and `odds_ratio`.
    fn terms(&self) -> DataFrame {
        term_table(self.fitted().equation(), self.fitted().uncertainty().ok())
    }

    /// One row for the whole model: `model`, `rows`, `terms`, and its measures, such as `r_squared` and `aic`.
    fn statistics(&self) -> DataFrame {
        statistics(&[self.fitted()])
    }

    /// One of the numbers in [`statistics`](Fit::statistics), as in `line.statistic("aic")?`.
    fn statistic(&self, name: &str) -> Result<f64> {
        self.fitted().statistic(name)
    }

    /// All that a notebook shows of the fit.
    fn summary(&self) -> Summary {
        self.fitted().summary()
    }

    /// The reasons not to believe the fit, if there are any.
    fn warnings(&self) -> Vec<String> {
        self.fitted().warnings()
    }

    /// Starts a prediction for one case, as in `plane.at("gdp", 1.2).at("freedom", 0.5).predict()?`.
    fn at(&self, input: &str, value: impl Value) -> At
    where
        Self: Sized,
    {
        At::new(self.fitted()).at(input, value)
    }
}

impl<F: Fit> Fit for &F {
    fn fitted(&self) -> &dyn Fitted {
        (**self).fitted()
    }
}

impl dyn Fitted + '_ {
    fn coefficient(&self, term: &str) -> Result<f64> {
        let equation = self.equation();
        let names = equation.design().term_names();
        if equation.design().classes().len() > 2 {
            fail!("With more than two classes each has its own coefficient of `{term}`. `fit.terms()` lists them.");
        }
        let plain = term.strip_prefix("I(").and_then(|inner| inner.strip_suffix(')')).unwrap_or(term).trim_matches('`');
        match names.iter().position(|name| *name == term || *name == plain) {
            Some(place) => Ok(equation.coefficients[place]),
            None => fail!("The model has no term `{term}`. {}", suggestion(term, "terms", names)),
        }
    }

    pub(super) fn statistic(&self, name: &str) -> Result<f64> {
        let measures = self.measures();
        match measures.iter().find(|measure| measure.0 == name) {
            Some(measure) => Ok(measure.2),
            None => fail!(
                "This fit has no statistic `{name}`. {}",
                suggestion(name, "statistics", measures.iter().map(|measure| measure.0))
            ),
        }
    }

    pub(super) fn intervals(&self, frame: &DataFrame, kind: Interval, level: f64) -> Result<DataFrame> {
        let rows = self.uncertainty()?.around(self.equation(), frame, kind, level)?;
        let columns = ["mean", "low", "high"].into_iter().enumerate();
        Ok(column::frame(columns.map(|(place, name)| from_numbers(name, rows.iter().map(|row| row[place]))).collect()))
    }

    fn warnings(&self) -> Vec<String> {
        self.equation().warnings.iter().map(|warning| warning.message.clone()).collect()
    }

    fn summary(&self) -> Summary {
        let sample = &self.equation().sample;
        let rows = match sample.frame.height() - sample.len() {
            0 => counted(sample.len(), "row"),
            _ => format!("{} of {}", sample.len(), counted(sample.frame.height(), "row")),
        };
        Summary {
            title: format!("{}: {}", self.kind(), sample.design.text),
            facts: [vec![("Fitted on", rows)], self.facts()].concat(),
            terms: term_table(self.equation(), self.uncertainty().ok()),
            measures: self
                .measures()
                .into_iter()
                .filter(|measure| !measure.2.is_nan())
                .map(|measure| (measure.1, measure.2))
                .collect(),
            warnings: self.warnings(),
        }
    }
}

/// One row per fit, with every measure that any of them has.
pub(super) fn statistics(fits: &[&dyn Fitted]) -> DataFrame {
    let measures: Vec<_> = fits.iter().map(|fit| fit.measures()).collect();
    let names: polars::prelude::PlIndexSet<_> = measures.iter().flatten().map(|measure| measure.0).collect();
    let label = |fit: &&dyn Fitted| {
        let penalty = fit
            .facts()
            .into_iter()
            .find(|fact| fact.0 == "Penalty")
            .and_then(|fact| Some(fact.1.split_once(':')?.0.to_owned()));
        penalty
            .into_iter()
            .fold(fit.equation().design().text.clone(), |formula, penalty| format!("{formula} ({penalty})"))
    };
    let mut columns = vec![
        from_text("model", fits.iter().map(label)),
        from_counts("rows", fits.iter().map(|fit| fit.equation().sample.len())),
        from_counts("terms", fits.iter().map(|fit| fit.equation().rank())),
    ];
    for name in names {
        let value =
            |own: &Vec<Measure>| own.iter().find(|measure| measure.0 == name).map_or(f64::NAN, |measure| measure.2);
        columns.push(from_numbers(name, measures.iter().map(value)));
    }
    column::frame(columns)
}

/// A fitted model that predicts a number. With a transformed target, such as `log(y)`, all is on that scale.
pub trait Regression: Fit {
    /// One prediction for each row of `frame`, with NaN where an input is missing.
    fn predict(&self, frame: &DataFrame) -> Result<Vec<f64>> {
        self.fitted().equation().predict(frame)
    }

    /// Actual less predicted, for each row that the fit was given, with NaN for the rows it dropped.
    fn residuals(&self) -> Vec<f64> {
        let equation = self.fitted().equation();
        equation.sample.lined_up(equation.errors(&equation.sample))
    }

    /// The mean squared error on `frame`.
    #[track_caller]
    fn mse(&self, frame: &DataFrame) -> Result<f64> {
        self.fitted().equation().mean_loss(frame)
    }

    /// The root of the mean squared error on `frame`, which is in the target's own unit.
    #[track_caller]
    fn rmse(&self, frame: &DataFrame) -> Result<f64> {
        self.mse(frame).map(f64::sqrt)
    }

    /// The mean absolute error on `frame`.
    #[track_caller]
    fn mae(&self, frame: &DataFrame) -> Result<f64> {
        self.fitted().equation().mean_absolute_error(frame)
    }

    /// The share of the target's variance in `frame` that the model explains. On new data it can be negative.
    #[track_caller]
    fn r_squared(&self, frame: &DataFrame) -> Result<f64> {
        self.fitted().equation().r_squared(frame)
    }
}

impl Equation {
    pub(super) fn errors(&self, sample: &crate::formula::Sample) -> Vec<f64> {
        sample.targets().iter().zip(self.outputs(sample)).map(|(actual, predicted)| actual - predicted).collect()
    }

    #[track_caller]
    pub(super) fn mean_loss(&self, frame: &DataFrame) -> Result<f64> {
        Ok(mean_losses(std::slice::from_ref(self), &self.judged(frame)?)[0])
    }

    #[track_caller]
    fn mean_absolute_error(&self, frame: &DataFrame) -> Result<f64> {
        let errors = self.errors(&self.judged(frame)?);
        Ok(sum_by(&errors, f64::abs) / errors.len() as f64)
    }

    #[track_caller]
    fn r_squared(&self, frame: &DataFrame) -> Result<f64> {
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

/// A number, a boolean or text, as the value of an input.
pub trait Value {
    /// The value as a column of one row.
    fn to_column(self, name: &str) -> Column;
}

impl<N: Number> Value for N {
    fn to_column(self, name: &str) -> Column {
        one_number(name, self.as_float())
    }
}

fn one_number(name: &str, value: f64) -> Column {
    from_numbers(name, [value])
}

impl Value for &str {
    fn to_column(self, name: &str) -> Column {
        from_text(name, [self])
    }
}

impl Value for bool {
    fn to_column(self, name: &str) -> Column {
        Column::new(name.into(), [self])
    }
}

/// One case to predict, built by [`Fit::at`]. Every input of the model needs a value.
#[derive(Clone, Debug)]
pub struct At {
    equation: Equation,
    uncertainty: Result<Uncertainty>,
    inputs: Vec<Column>,
}

impl At {
    fn new(fit: &dyn Fitted) -> Self {
        Self { equation: fit.equation().clone(), uncertainty: fit.uncertainty().cloned(), inputs: Vec::new() }
    }

    /// Sets another input.
    pub fn at(self, input: &str, value: impl Value) -> Self {
        self.with(value.to_column(input))
    }

    fn with(mut self, input: Column) -> Self {
        self.inputs.retain(|earlier| earlier.name() != input.name());
        self.inputs.push(input);
        self
    }

    fn frame(&self) -> Result<DataFrame> {
        let needed: Vec<_> = self.equation.design().inputs().collect();
        let given: Vec<_> = self.inputs.iter().map(|input| input.name().as_str()).collect();
        if let Some(unknown) = given.iter().find(|name| !needed.contains(name)) {
            fail!("The model has no input `{unknown}`. {}", suggestion(unknown, "inputs", needed));
        }
        let lacking: Vec<_> = needed.iter().filter(|name| !given.contains(name)).collect();
        if let Some(first) = lacking.first() {
            fail!("The model also needs {}. Add `.at({first:?}, …)`.", listed(&lacking, 10));
        }
        Ok(column::frame(self.inputs.clone()))
    }

    /// The predicted mean of the target. For a logistic fit, that is the probability of the positive class.
    pub fn predict(&self) -> Result<f64> {
        match self.equation.predict(&self.frame()?)?[..] {
            [mean] | [_, mean] => Ok(mean),
            _ => fail!("With more than two classes each has a probability. Use `fit.class_probabilities(&frame)`."),
        }
    }

    /// The ends of the confidence interval for the mean, at a level such as 0.95.
    pub fn confidence_interval(&self, level: f64) -> Result<(f64, f64)> {
        self.interval(Interval::Confidence, level)
    }

    /// The ends of the interval for one new observation, at a level such as 0.95.
    pub fn prediction_interval(&self, level: f64) -> Result<(f64, f64)> {
        self.interval(Interval::Prediction, level)
    }

    fn interval(&self, kind: Interval, level: f64) -> Result<(f64, f64)> {
        let uncertainty = self.uncertainty.as_ref().map_err(Clone::clone)?;
        let [_, low, high] = uncertainty.around(&self.equation, &self.frame()?, kind, level)?[0];
        Ok((low, high))
    }
}
