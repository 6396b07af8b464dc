//! Several fits side by side.

use polars::prelude::DataFrame;

use super::Fit;
use super::fit::{Fitted, statistics};
use super::inference::{chi_squared_tail, f_tail};
use crate::Result;
use crate::data::column::{self, from_numbers};
use crate::error::fail;
use crate::notice::Warning;

fn same_data(a: &dyn Fitted, b: &dyn Fitted) -> bool {
    let (a, b) = (&a.equation().sample, &b.equation().sample);
    a.design.classes().len() == b.design.classes().len() && a.targets() == b.targets() && a.weights() == b.weights()
}

/// One row per fit, with its measures, as in `compare(&[&line, &plane])`.
#[track_caller]
pub fn compare(fits: &[&dyn Fit]) -> DataFrame {
    let fits: Vec<_> = fits.iter().map(|fit| fit.fitted()).collect();
    if fits.windows(2).any(|pair| !same_data(pair[0], pair[1])) {
        let message =
            "These fits differ in their rows, targets or weights, so their R², AIC and BIC cannot be compared.";
        Warning::new("incomparable", message.to_owned()).raise();
    }
    let is_uncentred = |fit: &&dyn Fitted| !fit.equation().design().intercept && fit.statistic("r_squared").is_ok();
    if fits.iter().any(is_uncentred) && !fits.iter().all(is_uncentred) {
        let message = "Without an intercept, R² measures against 0 and not the mean. Compare these fits by AIC.";
        Warning::new("uncentred", message.to_owned()).raise();
    }
    statistics(&fits)
}

/// Tests each fit against the one before it, whose terms it must include: by an F test for linear fits, as R's `anova`
/// does, and by the likelihood ratio for logistic ones.
pub fn compare_nested(fits: &[&dyn Fit]) -> Result<DataFrame> {
    let fits: Vec<_> = fits.iter().map(|fit| fit.fitted()).collect();
    let [_, .., largest] = fits[..] else { fail!("A test needs at least two fits, the smaller first.") };
    fits.windows(2).try_for_each(|pair| check_nested(pair[0], pair[1]))?;
    let sample = &largest.equation().sample;
    let freedom = largest.uncertainty()?.freedom;
    if largest.has_robust_errors() {
        fail!(
            "The F test assumes equal variances, and `robust_errors` does not. Fit without it, or read each term's p-value."
        );
    }
    let loss = |fit: &&dyn Fitted| match freedom {
        Some(_) => Ok(fit.statistic("mse")? * sample.total_weight()),
        None => fit.statistic("deviance"),
    };
    let losses = fits.iter().map(loss).collect::<Result<Vec<_>>>()?;
    let parameters = |place: usize| (fits[place].equation().rank() * fits[place].equation().theta.ncols()) as f64;
    let test = |place: usize| {
        let (gain, extra) = ((losses[place - 1] - losses[place]).max(0.0), parameters(place) - parameters(place - 1));
        match freedom {
            Some(freedom) => {
                let f = gain / extra / (losses[fits.len() - 1] / freedom);
                (f, f_tail(f, extra, freedom))
            }
            None => (gain, chi_squared_tail(gain, extra)),
        }
    };
    let tests: Vec<_> = [(f64::NAN, f64::NAN)].into_iter().chain((1..fits.len()).map(test)).collect();
    let [loss_name, test_name] = if freedom.is_some() { ["squared_error", "f"] } else { ["deviance", "chi_squared"] };
    let mut columns = statistics(&fits).select(["model", "terms", "aic"])?.into_columns();
    columns.extend([
        from_numbers(loss_name, losses.iter().copied()),
        from_numbers(test_name, tests.iter().map(|test| test.0)),
        from_numbers("p_value", tests.iter().map(|test| test.1)),
    ]);
    Ok(column::frame(columns))
}

fn check_nested(smaller: &dyn Fitted, larger: &dyn Fitted) -> Result<()> {
    smaller.uncertainty().and(larger.uncertainty())?;
    let (small, large) = (smaller.equation().design(), larger.equation().design());
    if smaller.kind() != larger.kind() {
        fail!("`{}` and `{}` are different kinds of model, and a test needs two of one kind.", small.text, large.text);
    } else if !same_data(smaller, larger) {
        fail!(
            "`{}` and `{}` were not fitted on the same rows, target and weights. If missing values are why, fit both on \
             `df.drop_missing()?`.",
            small.text,
            large.text
        );
    }
    let key = |name: &str| {
        let mut parts: Vec<_> = name.split(':').map(str::to_owned).collect();
        parts.sort();
        parts
    };
    let known: Vec<_> = large.term_names().into_iter().map(key).collect();
    if let Some(term) = small.term_names().into_iter().find(|name| !known.contains(&key(name))) {
        fail!(
            "`{}` lacks the term `{term}` of `{}`. Give the smaller model first, or use `compare` for AIC.",
            large.text,
            small.text
        );
    }
    if larger.equation().rank() <= smaller.equation().rank() {
        fail!("`{}` adds nothing to `{}`, so there is nothing to test.", large.text, small.text);
    }
    Ok(())
}
