//! Data for lectures, built into the crate. `datasets/README.md` gives each set's source and licence.

use polars::prelude::DataFrame;

use super::{Random, TableReader, column};
use crate::Result;

macro_rules! bundled {
    ($file:literal) => {
        TableReader::new($file).separator(',').parse(include_bytes!(concat!("../../datasets/", $file)))
    };
}

/// World Happiness Report 2017, 155 countries: `country`, `rank`, `score`, the six factors `gdp`, `family`, `health`,
/// `freedom`, `generosity` and `trust`, and `dystopia_residual`.
///
/// Two columns are derived: `rank` from the order of the scores, and the residual as the score less the six factors.
pub fn happiness() -> Result<DataFrame> {
    bundled!("happiness.csv")
}

/// Five applicants: `credit_score`, and `result`, which is 1 for a pass.
pub fn credit_scores() -> Result<DataFrame> {
    bundled!("credit_scores.csv")
}

/// 5,175 adults from NHANES 2017-2018: `sex`, `age` in years, `height` in cm and `weight` in kg.
pub fn heights() -> Result<DataFrame> {
    bundled!("heights.csv")
}

/// 1,000 loans from Hofmann's German credit data. The outcome, `creditability`, is "good" or "bad".
pub fn german_credit() -> Result<DataFrame> {
    bundled!("german_credit.csv")
}

/// 344 penguins of three species from Palmer Station, with a few missing values.
pub fn penguins() -> Result<DataFrame> {
    bundled!("penguins.csv")
}

/// `x` uniform in [−3, 3], and `y` = 0.5x² + x + 2 + standard normal noise.
pub fn quadratic(rows: usize, seed: u64) -> DataFrame {
    generated(rows, seed, (-3.0, 3.0), |x, noise| 0.5 * x * x + x + 2.0 + noise)
}

/// `x` uniform in [0, 3], and `y` = 1 + 0.5x + standard normal noise / 1.5.
pub fn ridge(rows: usize, seed: u64) -> DataFrame {
    generated(rows, seed, (0.0, 3.0), |x, noise| 1.0 + 0.5 * x + noise / 1.5)
}

fn generated(rows: usize, seed: u64, (low, high): (f64, f64), y: fn(f64, f64) -> f64) -> DataFrame {
    let mut random = Random::new(seed);
    let x = random.uniform(rows, low, high).expect("a constant, valid range");
    let noise = random.normal(rows, 0, 1).expect("a constant, valid spread");
    let y = column::from_numbers("y", x.iter().zip(noise).map(|(&x, noise)| y(x, noise)));
    column::frame(vec![column::from_numbers("x", x), y])
}
