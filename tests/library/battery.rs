//! Awkward data that every model goes through. Each gives a finite fit with a warning, or an error that says why.

use fitbook::prelude::*;

use crate::{assert_says, simulated};

/// Each model's name, and its warnings or its error. The target `c` holds 0 and 1.
fn fit_all(data: &DataFrame) -> Vec<(&'static str, Result<Vec<String>>)> {
    fn outcome(fit: Result<impl Fit + Show>) -> Result<Vec<String>> {
        let fit = fit?;
        assert!(fit.coefficients().iter().all(|value| value.is_finite()), "{:?}", fit.coefficients());
        fit.output()?;
        Ok(fit.warnings())
    }
    let (linear, logistic, descent) =
        (Linear::new("c ~ . - y"), Logistic::new("c ~ . - y"), GradientDescent::new("c ~ . - y"));
    vec![
        ("least squares", outcome(linear.fit(data))),
        ("robust", outcome(linear.robust_errors().fit(data))),
        ("ridge", outcome(linear.standardize().ridge(0.1).fit(data))),
        ("lasso", outcome(linear.lasso(0.01).fit(data))),
        ("batch descent", outcome(descent.standardize().learning_rate(0.01).fit(data))),
        ("stochastic descent", outcome(descent.batch_size(1).learning_rate(0.001).epochs(5).fit(data))),
        ("logistic", outcome(logistic.fit(data))),
        ("logistic ridge", outcome(logistic.ridge(0.1).fit(data))),
        ("logistic lasso", outcome(logistic.standardize().lasso(0.01).fit(data))),
    ]
}

#[track_caller]
fn assert_warns(name: &str, outcome: Result<Vec<String>>, words: &str) {
    let warnings = outcome.unwrap_or_else(|error| panic!("{name}: {error}"));
    assert!(warnings.iter().any(|warning| warning.contains(words)), "{name}: {warnings:?}");
}

fn with_cell(data: &DataFrame, column: &str, value: f64) -> DataFrame {
    let mut values = data.values(column).unwrap();
    values[3] = value;
    data.drop(column).unwrap().hstack(&[Column::new(column.into(), values)]).unwrap()
}

#[test]
fn no_rows() {
    fit_all(&simulated(0, 2, 1)).into_iter().for_each(|(_, outcome)| assert_says(outcome, &["no rows"]));
}

#[test]
fn one_row() {
    for (name, outcome) in fit_all(&simulated(1, 2, 1)) {
        match name {
            "least squares" | "robust" => assert_warns(name, outcome, "More terms than distinct points"),
            _ if name.starts_with("logistic") => assert_says(outcome, &["two classes"]),
            _ => assert!(outcome.is_ok(), "{name}"),
        }
    }
}

#[test]
fn one_class() {
    for (name, outcome) in fit_all(&simulated(50, 2, 1).derive("c", lit(1)).unwrap()) {
        match name {
            "least squares" | "robust" => assert_warns(name, outcome, "constant"),
            _ if name.starts_with("logistic") => assert_says(outcome, &["`c` is `1` in every row"]),
            _ => assert!(outcome.is_ok(), "{name}"),
        }
    }
}

#[test]
fn a_constant_column() {
    for (name, outcome) in fit_all(&simulated(80, 2, 1).derive("same", lit(0.1)).unwrap()) {
        match name.contains("ridge") || name.contains("lasso") {
            true => assert_eq!(outcome, Ok(Vec::new()), "{name}"),
            false => assert_warns(name, outcome, "`same`"),
        }
    }
}

#[test]
fn nan_is_dropped_and_counted() {
    for column in ["x0", "c"] {
        for (name, outcome) in fit_all(&with_cell(&simulated(80, 2, 1), column, f64::NAN)) {
            assert_warns(name, outcome, &format!("Dropped 1 row of 80 for missing values in `{column}`"));
        }
    }
}

#[test]
fn infinity_is_refused() {
    for (_, outcome) in fit_all(&with_cell(&simulated(80, 2, 1), "x1", f64::INFINITY)) {
        assert_says(outcome, &["`x1` is infinite in row 3"]);
    }
}

#[test]
fn more_columns_than_rows() {
    for (name, outcome) in fit_all(&simulated(8, 30, 2)) {
        match name {
            "least squares" | "robust" | "logistic" => assert_warns(name, outcome, "More terms than distinct points"),
            _ if name.contains("descent") => assert_warns(name, outcome, "Dependent"),
            _ => assert_eq!(outcome, Ok(Vec::new()), "{name}"),
        }
    }
}

#[test]
fn huge_and_tiny_units_fit_or_are_refused() {
    for unit in [1e150, 1e-150, 1e300] {
        for (name, outcome) in fit_all(&simulated(80, 2, 1).derive("x0", col("x0") * lit(unit)).unwrap()) {
            assert!(outcome.is_ok() || name == "stochastic descent", "{name} at {unit}: {outcome:?}");
        }
    }
}
