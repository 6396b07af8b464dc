//! What every fitted model offers.

use std::sync::OnceLock;

use polars::prelude::DataFrame;

use super::Equation;
use super::at::{At, Value};
use super::inference::{Interval, Uncertainty, term_table};
use super::penalty::Penalty;
use crate::Result;
use crate::data::column::{self, from_counts, from_numbers, from_text};
use crate::error::{fail, suggestion};
use crate::number::counted;

/// `get_or_init`, with no lock held during `find`: a thread that waits for its parallel parts may be handed another job
/// that asks for the same value, and would then wait for itself.
pub(super) fn kept<T>(place: &OnceLock<T>, find: impl FnOnce() -> T) -> &T {
    place.get().unwrap_or_else(|| {
        let value = find();
        place.get_or_init(|| value)
    })
}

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

    fn penalty(&self) -> Penalty {
        Penalty::None
    }

    fn has_robust_errors(&self) -> bool {
        false
    }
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

    #[track_caller]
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
        let formula = &fit.equation().design().text;
        fit.penalty().label().map_or_else(|| formula.clone(), |penalty| format!("{formula} ({penalty})"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_be_asked_for_while_it_is_being_found() {
        let place = OnceLock::new();
        assert_eq!(*kept(&place, || kept(&place, || 1) + 1), 1);
    }
}
