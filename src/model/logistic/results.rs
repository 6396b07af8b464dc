//! What a fitted logistic model predicts and reports.

use faer::Mat;
use polars::prelude::DataFrame;

use super::{LogisticFit, Parts, class_weights};
use crate::data::column::{self, from_numbers, from_text};
use crate::error::{fail, listed};
use crate::model::fit::{Fitted, Measure, kept};
use crate::model::inference::{Uncertainty, chi_squared_tail, likelihood_measures, penalised_has_no_errors};
use crate::model::penalty::Penalty;
use crate::model::solve::cholesky::Cholesky;
use crate::model::solve::dense;
use crate::model::solve::newton::Ending;
use crate::model::{Equation, Fit};
use crate::number::significant;
use crate::{Error, Number, Result};

impl LogisticFit {
    /// The classes. With two, the second is the positive one.
    pub fn classes(&self) -> Vec<String> {
        self.parts.equation.design().classes().to_vec()
    }

    /// e to the power of each coefficient: what the odds are multiplied by when its term grows by 1.
    pub fn odds_ratios(&self) -> Vec<f64> {
        self.coefficients().into_iter().map(f64::exp).collect()
    }

    /// The probability of the positive class for each row of `frame`, with NaN where an input is missing.
    pub fn probabilities(&self, frame: &DataFrame) -> Result<Vec<f64>> {
        self.require_two_classes("A single probability")?;
        self.parts.equation.predict(frame)
    }

    /// The probability of every class, as a frame with a column per class and a row per row of `frame`.
    pub fn class_probabilities(&self, frame: &DataFrame) -> Result<DataFrame> {
        let (classes, chances) = (self.classes(), self.chances(frame)?);
        let of = |class: usize| chances.iter().copied().skip(class).step_by(classes.len());
        Ok(column::frame(classes.iter().enumerate().map(|(class, name)| from_numbers(name, of(class))).collect()))
    }

    /// The predicted class of each row of `frame`, or `None` where an input is missing.
    pub fn predict(&self, frame: &DataFrame) -> Result<Vec<Option<String>>> {
        let classes = self.classes();
        Ok(self.choices(&self.chances(frame)?)?.into_iter().map(|class| Some(classes[class?].clone())).collect())
    }

    /// The same fit, predicting the positive class where its probability is `threshold` or more. The default is 0.5.
    pub fn threshold(&self, threshold: impl Number) -> Self {
        Self { parts: self.parts.clone(), threshold: threshold.as_float() }
    }

    /// One row for each that the fit was given: the `actual` and `predicted` class, the `probability` of the positive
    /// class (with more than two, of the actual one), and the `deviance` that the row adds.
    pub fn observations(&self) -> Result<DataFrame> {
        let (sample, classes) = (&self.parts.equation.sample, self.classes());
        let (chances, actual, weights) = (self.parts.equation.chances(sample), sample.targets(), sample.weights());
        let chance = |row: usize, class: f64| chances[row * classes.len() + class as usize];
        let shown = (0..sample.len()).map(|row| chance(row, if classes.len() == 2 { 1.0 } else { actual[row] }));
        let deviance =
            |row: usize| -2.0 * weights.as_ref().map_or(1.0, |weights| weights[row]) * chance(row, actual[row]).ln();
        let labels = |name, places: Vec<f64>| -> Result<_> {
            let places = from_numbers(name, sample.lined_up(places)).cast(&polars::prelude::IDX_DTYPE)?;
            Ok(from_text(name, &classes).take(places.idx()?)?)
        };
        Ok(column::frame(vec![
            labels("actual", actual.to_vec())?,
            labels(
                "predicted",
                self.choices(&chances)?.into_iter().map(|class| class.map_or(f64::NAN, |class| class as f64)).collect(),
            )?,
            from_numbers("probability", sample.lined_up(shown)),
            from_numbers("deviance", sample.lined_up((0..sample.len()).map(deviance))),
        ]))
    }

    fn chances(&self, frame: &DataFrame) -> Result<Vec<f64>> {
        Ok(self.parts.equation.chances(&self.parts.equation.rows_of(frame)?))
    }

    pub(in crate::model) fn require_two_classes(&self, what: &str) -> Result<()> {
        let classes = self.classes();
        if classes.len() > 2 {
            fail!(
                "{what} needs two classes, and this fit has {}. Use `class_probabilities`, or set one class against the rest \
                 with `.positive({:?})`.",
                listed(&classes, 10),
                classes[0]
            );
        }
        Ok(())
    }

    /// The class chosen for each row, from the probabilities of all classes, row after row.
    pub(in crate::model) fn choices(&self, chances: &[f64]) -> Result<Vec<Option<usize>>> {
        if !(0.0..=1.0).contains(&self.threshold) {
            fail!("A threshold is a probability, between 0 and 1, and {} is not.", self.threshold);
        } else if self.threshold != 0.5 {
            self.require_two_classes("A threshold")?;
        }
        let choose = |row: &[f64]| match row {
            _ if row.iter().any(|chance| chance.is_nan()) => None,
            [_, positive] => Some(usize::from(*positive >= self.threshold)),
            _ => (0..row.len()).rev().max_by(|&a, &b| row[a].total_cmp(&row[b])),
        };
        Ok(chances.chunks(self.classes().len()).map(choose).collect())
    }
}

impl Parts {
    fn find_uncertainty(&self) -> Result<Uncertainty> {
        match self.ending {
            _ if self.settings.is_penalised() => return Err(penalised_has_no_errors()),
            Ending::Separated(_) => {
                fail!("Under separation the standard errors and p-values mean nothing. Add a penalty, or more data.")
            }
            Ending::OutOfSteps => fail!("The fit did not converge, so it has no standard errors."),
            Ending::Converged => {}
        }
        let hessian =
            self.problem.evaluate(&self.equation.sample, &self.equation.basis, &self.parameters, true).hessian;
        let factor =
            Cholesky::of(hessian).ok_or_else(|| Error::new("The likelihood is too flat to give standard errors."))?;
        let inverse = dense::invert_upper(factor.upper());
        let (width, scored) = (self.equation.design().width(), self.problem.scored());
        let columns: Vec<_> =
            (0..inverse.ncols()).map(|column| self.problem.contrasts(inverse.col_as_slice(column))).collect();
        let root =
            Mat::from_fn(width * scored, columns.len(), |row, column| columns[column][(row % width, row / width)]);
        Ok(Uncertainty { root, freedom: None, noise: 0.0 })
    }
}

impl Fitted for Parts {
    fn equation(&self) -> &Equation {
        &self.equation
    }

    fn uncertainty(&self) -> Result<&Uncertainty> {
        kept(&self.uncertainty, || self.find_uncertainty()).as_ref().map_err(Clone::clone)
    }

    fn penalty(&self) -> Penalty {
        self.settings.penalty
    }

    fn kind(&self) -> &'static str {
        "Logistic regression"
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let (classes, weights) = (self.equation.design().classes(), class_weights(&self.equation.sample));
        let class = |place: usize| format!("{} ({} rows)", classes[place], significant(weights[place], 4));
        let roles = match classes.len() {
            2 => ("Positive class", format!("{}, against {}", class(1), class(0))),
            _ => ("Base class", class(0)),
        };
        [vec![roles], self.settings.facts("mean log loss")].concat()
    }

    fn measures(&self) -> Vec<Measure> {
        let (sample, design) = (&self.equation.sample, self.equation.design());
        let (total, contrasts) = (sample.total_weight(), design.classes().len() as f64 - 1.0);
        let share = |weight: f64| if design.intercept { weight / total } else { 1.0 / (contrasts + 1.0) };
        let null: f64 = class_weights(sample)
            .into_iter()
            .filter(|&weight| weight > 0.0)
            .map(|weight| weight * share(weight).ln())
            .sum();
        let parameters = self.equation.rank() as f64 * contrasts;
        let [log_likelihood, aic, bic] = likelihood_measures(self.log_likelihood, parameters, total);
        let mut measures = vec![
            log_likelihood,
            ("deviance", "Deviance", -2.0 * self.log_likelihood),
            ("null_deviance", "Null deviance", -2.0 * null),
            ("pseudo_r_squared", "McFadden's R²", 1.0 - self.log_likelihood / null),
        ];
        if !self.settings.is_penalised() && self.ending == Ending::Converged {
            let slopes = parameters - f64::from(design.intercept) * contrasts;
            measures.extend([
                (
                    "lr_p_value",
                    "p-value against the null",
                    chi_squared_tail(2.0 * (self.log_likelihood - null), slopes),
                ),
                aic,
                bic,
            ]);
        }
        measures
    }
}

impl Fit for LogisticFit {
    fn fitted(&self) -> &dyn Fitted {
        &*self.parts
    }
}
