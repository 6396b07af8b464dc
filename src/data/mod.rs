//! Bundled and generated data, files, and the verbs that look at a frame and tidy it.

mod codes;
pub(crate) mod column;
pub(crate) mod correlation;
pub mod datasets;
mod distinct;
mod expression;
pub(crate) mod levels;
mod mistyped;
mod random;
mod read;
mod sampling;
pub(crate) mod summary;
mod tidy;
pub(crate) mod write;

use polars::prelude::{DataFrame, Expr};

pub use random::Random;
pub(crate) use read::date::iso_days;
pub use read::{TableReader, read_table};
pub use summary::Info;
pub use write::write_table;

use crate::{Number, Result};

/// `count` evenly spaced values from `first` to `last`.
///
/// ```
/// assert_eq!(fitbook::data::linspace(0, 1, 3), [0.0, 0.5, 1.0]);
/// ```
pub fn linspace(first: impl Number, last: impl Number, count: usize) -> Vec<f64> {
    spaced(first.as_float(), last.as_float(), count)
}

/// `count` values from 10^`first` to 10^`last`, evenly spaced on a log scale, as in NumPy.
///
/// ```
/// assert_eq!(fitbook::data::logspace(-1, 1, 3), [0.1, 1.0, 10.0]);
/// ```
pub fn logspace(first: impl Number, last: impl Number, count: usize) -> Vec<f64> {
    powers_of_ten(linspace(first, last, count))
}

fn spaced(first: f64, last: f64, count: usize) -> Vec<f64> {
    let steps = count.saturating_sub(1).max(1) as f64;
    let value = |step: f64| if step == steps { last } else { first + (last - first) / steps * step };
    (0..count).map(|step| value(step as f64)).collect()
}

fn powers_of_ten(exponents: Vec<f64>) -> Vec<f64> {
    exponents.into_iter().map(|exponent| 10f64.powf(exponent)).collect()
}

/// Verbs for looking at a frame, tidying it and sampling from it. None changes the frame that it is called on.
///
/// ```
/// use fitbook::prelude::*;
///
/// let young = datasets::heights()?
///     .keep_rows(col("age").lt(30))?
///     .derive("metres", col("height") / lit(100))?
///     .sort_by("weight")?;
/// assert_eq!(young.shape(), (769, 5));
/// # Ok::<(), Error>(())
/// ```
pub trait DataVerbs {
    /// The frame's size, and each column's type and count of missing values.
    fn info(&self) -> Info;
    /// One row per numeric column: count, mean, sample standard deviation, extremes and quartiles.
    fn describe(&self) -> DataFrame;
    /// How many values each column lacks. NaN counts as missing.
    fn missing_counts(&self) -> DataFrame;
    /// How often each value of `column` occurs, commonest first.
    fn value_counts(&self, column: &str) -> Result<DataFrame>;
    /// Counts of each pair of values: a row per value of `rows`, a column per value of `columns`.
    fn cross_table(&self, rows: &str, columns: &str) -> Result<DataFrame>;
    /// What `describe` says of `column`, for each value of `by`.
    fn group_summary(&self, by: &str, column: &str) -> Result<DataFrame>;
    /// Pearson's correlation of each pair of numeric columns, on the rows that have both.
    fn correlations(&self) -> Result<DataFrame>;

    /// A column as numbers, with NaN for missing values. Booleans are 0 and 1; dates are days since 1970.
    fn values(&self, column: &str) -> Result<Vec<f64>>;
    /// The frame with `values` as a new or replaced column. NaN becomes a missing value.
    fn with_values(&self, column: &str, values: impl AsRef<[f64]>) -> Result<DataFrame>;
    /// The first `count` rows.
    fn first_rows(&self, count: usize) -> DataFrame;
    /// The rows where `condition` holds, as in `df.keep_rows(col("age").gt(20))?`.
    fn keep_rows(&self, condition: Expr) -> Result<DataFrame>;
    /// These columns, in this order.
    fn keep_columns<'a>(&self, columns: impl AsRef<[&'a str]>) -> Result<DataFrame>;
    /// All but these columns.
    fn drop_columns<'a>(&self, columns: impl AsRef<[&'a str]>) -> Result<DataFrame>;
    /// The rows that have no missing value.
    fn drop_missing(&self) -> Result<DataFrame>;
    /// The frame with one column renamed.
    fn rename_column(&self, from: &str, to: &str) -> Result<DataFrame>;
    /// The frame with a new or replaced column, as in `df.derive("metres", col("cm") / lit(100))?`.
    /// Dividing whole numbers keeps the fraction.
    fn derive(&self, column: &str, value: Expr) -> Result<DataFrame>;
    /// The frame with a text column read as numbers. Cells that are not numbers become missing.
    fn as_numbers(&self, column: &str) -> Result<DataFrame>;
    /// The rows from smallest to largest `column`. Ties keep their order, and missing values come last.
    fn sort_by(&self, column: &str) -> Result<DataFrame>;
    /// The rows from largest to smallest `column`. Ties keep their order, and missing values come last.
    fn sort_by_descending(&self, column: &str) -> Result<DataFrame>;
    /// Every row of this frame, with the columns of the row of `other` that has the same `key`.
    #[track_caller]
    fn join_on(&self, other: &DataFrame, key: &str) -> Result<DataFrame>;

    /// `count` different rows, chosen at random. The same seed gives the same rows everywhere.
    fn random_rows(&self, count: usize, seed: u64) -> Result<DataFrame>;
    /// Splits the rows at random into `(train, test)`. The test part gets `test_share` of them, rounded up.
    fn train_test_split(&self, test_share: impl Number, seed: u64) -> Result<(DataFrame, DataFrame)>;
    /// Like `train_test_split`, but each value of `by` keeps its share in both parts.
    fn stratified_split(&self, by: &str, test_share: impl Number, seed: u64) -> Result<(DataFrame, DataFrame)>;
    /// Every row where `outcome` is `case`, and `controls_per_case` of the other rows for each, chosen at random.
    fn case_control(
        &self,
        outcome: &str,
        case: impl ToString,
        controls_per_case: usize,
        seed: u64,
    ) -> Result<DataFrame>;
    /// `statistic` of each of `count` resamples, each as large as the frame and drawn with replacement.
    fn bootstrap(&self, count: usize, seed: u64, statistic: impl FnMut(&DataFrame) -> Result<f64>) -> Result<Vec<f64>>;
}

impl DataVerbs for DataFrame {
    fn info(&self) -> Info {
        summary::info(self)
    }
    fn describe(&self) -> DataFrame {
        summary::describe(self)
    }
    fn missing_counts(&self) -> DataFrame {
        summary::missing_counts(self)
    }
    fn value_counts(&self, column: &str) -> Result<DataFrame> {
        summary::value_counts(self, column)
    }
    fn cross_table(&self, rows: &str, columns: &str) -> Result<DataFrame> {
        summary::cross_table(self, rows, columns)
    }
    fn group_summary(&self, by: &str, column: &str) -> Result<DataFrame> {
        summary::group_summary(self, by, column)
    }
    fn correlations(&self) -> Result<DataFrame> {
        correlation::table(self)
    }
    fn values(&self, column: &str) -> Result<Vec<f64>> {
        column::numbers(self, column).map(std::borrow::Cow::into_owned)
    }
    fn with_values(&self, column: &str, values: impl AsRef<[f64]>) -> Result<DataFrame> {
        tidy::with_values(self, column, values.as_ref())
    }
    fn first_rows(&self, count: usize) -> DataFrame {
        self.head(Some(count))
    }
    fn keep_rows(&self, condition: Expr) -> Result<DataFrame> {
        tidy::keep_rows(self, condition)
    }
    fn keep_columns<'a>(&self, columns: impl AsRef<[&'a str]>) -> Result<DataFrame> {
        tidy::keep_columns(self, columns.as_ref())
    }
    fn drop_columns<'a>(&self, columns: impl AsRef<[&'a str]>) -> Result<DataFrame> {
        tidy::drop_columns(self, columns.as_ref())
    }
    fn drop_missing(&self) -> Result<DataFrame> {
        tidy::drop_missing(self)
    }
    fn rename_column(&self, from: &str, to: &str) -> Result<DataFrame> {
        tidy::rename_column(self, from, to)
    }
    fn derive(&self, column: &str, value: Expr) -> Result<DataFrame> {
        tidy::derive(self, column, value)
    }
    fn as_numbers(&self, column: &str) -> Result<DataFrame> {
        tidy::as_numbers(self, column)
    }
    fn sort_by(&self, column: &str) -> Result<DataFrame> {
        tidy::sort(self, column, false)
    }
    fn sort_by_descending(&self, column: &str) -> Result<DataFrame> {
        tidy::sort(self, column, true)
    }
    fn join_on(&self, other: &DataFrame, key: &str) -> Result<DataFrame> {
        tidy::join_on(self, other, key)
    }
    fn random_rows(&self, count: usize, seed: u64) -> Result<DataFrame> {
        sampling::random_rows(self, count, seed)
    }
    fn train_test_split(&self, test_share: impl Number, seed: u64) -> Result<(DataFrame, DataFrame)> {
        sampling::split(self, None, test_share.as_float(), seed)
    }
    fn stratified_split(&self, by: &str, test_share: impl Number, seed: u64) -> Result<(DataFrame, DataFrame)> {
        sampling::split(self, Some(by), test_share.as_float(), seed)
    }
    fn case_control(
        &self,
        outcome: &str,
        case: impl ToString,
        controls_per_case: usize,
        seed: u64,
    ) -> Result<DataFrame> {
        sampling::case_control(self, outcome, &case.to_string(), controls_per_case, seed)
    }
    fn bootstrap(
        &self,
        count: usize,
        seed: u64,
        mut statistic: impl FnMut(&DataFrame) -> Result<f64>,
    ) -> Result<Vec<f64>> {
        sampling::bootstrap(self, count, seed, &mut statistic)
    }
}
