//! Ridge and lasso penalties, on the lecture's scale, and the settings that linear and logistic models share.

use crate::Result;
use crate::error::fail;
use crate::number::significant;

/// What is added to the mean loss for each coefficient but the intercept.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Penalty {
    #[default]
    None,
    /// (λ/2)θ²
    Ridge(f64),
    /// λ|θ|
    Lasso(f64),
}

impl Penalty {
    pub(super) fn lambda(self) -> f64 {
        match self {
            Self::None => 0.0,
            Self::Ridge(lambda) | Self::Lasso(lambda) => lambda,
        }
    }

    pub(super) fn of(self, coefficient: f64) -> f64 {
        match self {
            Self::Lasso(lambda) => lambda * coefficient.abs(),
            _ => self.lambda() / 2.0 * coefficient * coefficient,
        }
    }

    /// As in "ridge, λ = 0.1", unless there is none.
    pub(super) fn label(self) -> Option<String> {
        let kind = if matches!(self, Self::Lasso(_)) { "lasso" } else { "ridge" };
        (self.lambda() > 0.0).then(|| format!("{kind}, λ = {}", significant(self.lambda(), 4)))
    }

    /// The penalty if λ is valid, and no penalty if λ is 0.
    pub(super) fn checked(self) -> Result<Self> {
        match self.lambda() {
            0.0 => Ok(Self::None),
            lambda if lambda > 0.0 && lambda.is_finite() => Ok(self),
            lambda => fail!("The penalty λ must be a finite number, 0 or more, and {lambda} is not."),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub(super) formula: String,
    pub(super) penalty: Penalty,
    pub(super) standardize: bool,
    pub(super) weights: Option<String>,
}

impl Settings {
    pub(super) fn new(formula: &str) -> Self {
        Self { formula: formula.to_owned(), ..Self::default() }
    }

    pub(super) fn is_penalised(&self) -> bool {
        self.penalty.lambda() > 0.0
    }

    /// Lines for a summary. `loss` names what the penalty is added to.
    pub(super) fn facts(&self, loss: &str) -> Vec<(&'static str, String)> {
        let terms = if self.standardize { ", on standardised terms" } else { "" };
        let sum = if matches!(self.penalty, Penalty::Lasso(_)) { "λΣ|θ|" } else { "(λ/2)Σθ²" };
        let penalty = self.penalty.label().map_or("none".to_owned(), |label| format!("{label}: {loss} + {sum}{terms}"));
        [("Penalty", penalty)].into_iter().chain(self.weights.clone().map(|weights| ("Weights", weights))).collect()
    }
}

/// The builder methods that `Linear` and `Logistic` share.
macro_rules! settings_methods {
    () => {
        /// Adds (λ/2)Σθ² to the mean loss. The intercept is not penalised. It replaces any earlier penalty.
        pub fn ridge(&self, lambda: impl $crate::Number) -> Self {
            let mut model = self.clone();
            model.settings.penalty = $crate::model::penalty::Penalty::Ridge(lambda.as_float());
            model
        }

        /// Adds λΣ|θ| to the mean loss. The intercept is not penalised. It replaces any earlier penalty.
        pub fn lasso(&self, lambda: impl $crate::Number) -> Self {
            let mut model = self.clone();
            model.settings.penalty = $crate::model::penalty::Penalty::Lasso(lambda.as_float());
            model
        }

        /// Applies the penalty to terms scaled to a standard deviation of 1. Coefficients stay in the formula's units.
        pub fn standardize(&self) -> Self {
            let mut model = self.clone();
            model.settings.standardize = true;
            model
        }

        /// Weights each row by the numbers in `column`.
        pub fn weights(&self, column: &str) -> Self {
            let mut model = self.clone();
            model.settings.weights = Some(column.to_owned());
            model
        }
    };
}
pub(super) use settings_methods;
