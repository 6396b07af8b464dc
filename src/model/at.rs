//! Predicting one case.

use polars::prelude::{Column, DataFrame};

use super::Equation;
use super::fit::Fitted;
use super::inference::{Interval, Uncertainty};
use crate::data::column::{self, from_numbers, from_text};
use crate::data::iso_days;
use crate::error::{fail, listed, suggestion};
use crate::{Number, Result};

/// A number, a boolean, text or a date such as `"2021-03-14"`, as the value of an input.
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
    pub(super) fn new(fit: &dyn Fitted) -> Self {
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
        let is_known = |name: &str| needed.contains(&name) || self.equation.sample.weight_column() == Some(name);
        if let Some(unknown) = given.iter().find(|name| !is_known(name)) {
            fail!("The model has no input `{unknown}`. {}", suggestion(unknown, "inputs", needed));
        }
        let lacking: Vec<_> = needed.iter().filter(|name| !given.contains(name)).collect();
        if let Some(first) = lacking.first() {
            fail!("The model also needs {}. Add `.at({first:?}, …)`.", listed(&lacking, 10));
        }
        Ok(column::frame(self.inputs.iter().map(|input| self.typed(input)).collect::<Result<_>>()?))
    }

    /// A date that was given as text, in days.
    fn typed(&self, input: &Column) -> Result<Column> {
        let (name, sample) = (input.name().as_str(), &self.equation.sample);
        let is_number = sample.design.numbers.iter().any(|number| number == name);
        let Some(text) = input.try_str().and_then(|text| text.get(0)).filter(|_| is_number) else {
            return Ok(input.clone());
        };
        match (column::is_date(column::find(&sample.frame, name)?), iso_days(text)) {
            (true, Some(days)) => Ok(one_number(name, days)),
            (true, None) => fail!("`{name}` holds dates. Write one as in `.at({name:?}, \"2021-03-14\")`."),
            (false, _) => fail!("`{name}` is a number in this model, and {text:?} is text. Write it with no quotes."),
        }
    }

    /// The predicted mean of the target. For a logistic fit, that is the probability of the positive class.
    pub fn predict(&self) -> Result<f64> {
        if self.equation.design().classes().len() > 2 {
            fail!("With more than two classes each has a probability. Use `fit.class_probabilities(&frame)`.");
        }
        Ok(self.equation.predict(&self.frame()?)?[0])
    }

    /// The ends of the confidence interval for the mean, at a level such as 0.95.
    pub fn confidence_interval(&self, level: f64) -> Result<(f64, f64)> {
        self.interval(Interval::Confidence, level)
    }

    /// The ends of the interval for one new observation, at a level such as 0.95.
    #[track_caller]
    pub fn prediction_interval(&self, level: f64) -> Result<(f64, f64)> {
        self.interval(Interval::Prediction, level)
    }

    #[track_caller]
    fn interval(&self, kind: Interval, level: f64) -> Result<(f64, f64)> {
        let uncertainty = self.uncertainty.as_ref().map_err(Clone::clone)?;
        let [_, low, high] = uncertainty.around(&self.equation, &self.frame()?, kind, level)?[0];
        Ok((low, high))
    }
}
