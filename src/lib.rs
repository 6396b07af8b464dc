//! Load, split, fit and plot: regression for teaching, on polars, linfa and plotters.
//!
//! ```
//! use fitbook::prelude::*;
//!
//! let df = datasets::happiness()?;
//! let (train, test) = df.train_test_split(0.2, 42)?;
//! let line = Linear::new("score ~ gdp").fit(&train)?;
//! assert!(line.rmse(&test)? < 1.0);
//!
//! let figure = train.scatter("gdp", "score").model(&line, "least squares");
//! assert!(figure.to_svg()?.contains("least squares"));
//! # Ok::<(), Error>(())
//! ```
//!
//! Each layer uses only those after it: [`display`], [`figure`], [`model`], `formula`, [`data`].

#![deny(unsafe_code)]
#![warn(missing_docs)]

pub mod data;
pub mod display;
mod error;
pub mod figure;
mod formula;
mod hardware;
pub mod model;
pub mod notice;
mod number;
mod product;

pub use data::datasets;
pub use error::{Error, Result};
pub use number::Number;
pub use {chrono, linfa, linfa_linear, linfa_logistic, ndarray, plotters, polars};

/// Everything that a lecture uses, polars' own prelude included.
pub mod prelude {
    pub use polars::df;
    pub use polars::prelude::*;

    pub use crate::data::{DataVerbs, Random, TableReader, linspace, logspace, read_table, write_table};
    pub use crate::display::{Sealed, Show, check, show};
    pub use crate::figure::{
        Drawing, Figure, FigureVerbs, Slider, contours, curve, drawing, histogram, panels, slider, sliders,
    };
    pub use crate::model::{
        DescentFit, Fit, GradientDescent, Linear, LinearFit, Logistic, LogisticFit, Matrix, Model, ModelVerbs,
        Penalized, Regression, average, compare, compare_nested, covariance, log_likelihood, logistic, logit,
        mse_gradient, mse_loss, odds, standard_deviation, validation_curve,
    };
    // Also without their names, which clash when linfa's prelude is imported too.
    pub use crate::{Error, Number, Result, datasets};
    pub use crate::{chrono, linfa, linfa_linear, linfa_logistic, ndarray, plotters, polars};
    pub use {crate::model::Fit as _, linfa::traits::Fit as _};
}
