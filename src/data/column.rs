//! Finding a column, and reading it as numbers.

use std::borrow::Cow;

use polars::prelude::*;
use polars_buffer::Buffer;

use super::mistyped::{is_mostly_numbers, odd_cells};
use super::summary::sum_by;
use crate::Result;
use crate::error::{fail, listed, suggestion};

pub(crate) fn names(frame: &DataFrame) -> impl Iterator<Item = &str> {
    frame.columns().iter().map(|column| column.name().as_str())
}

pub(crate) fn find<'a>(frame: &'a DataFrame, name: &str) -> Result<&'a Series> {
    match frame.get_column_index(name) {
        Some(index) => Ok(frame.columns()[index].as_materialized_series()),
        None => fail!("There is no column `{name}`. {}", suggestion(name, "columns", names(frame))),
    }
}

pub(crate) fn is_number(series: &Series) -> bool {
    series.dtype().is_primitive_numeric() || series.dtype().is_decimal()
}

pub(crate) fn is_date(series: &Series) -> bool {
    matches!(series.dtype(), DataType::Date | DataType::Datetime(..))
}

pub(crate) fn is_text(series: &Series) -> bool {
    series.dtype().is_string() || series.dtype().is_categorical() || series.dtype().is_enum()
}

pub(crate) fn numeric_columns(frame: &DataFrame) -> Vec<&Series> {
    frame.materialized_column_iter().filter(|series| is_number(series)).collect()
}

fn plain_floats(series: &Series) -> Option<&Buffer<f64>> {
    let values = series.try_f64().filter(|values| values.chunks().len() == 1 && values.null_count() == 0)?;
    Some(values.downcast_as_array().values())
}

/// A column that is known to hold numbers, booleans or dates.
#[derive(Clone, Debug)]
pub(crate) enum Numeric {
    /// Decimal numbers in one piece and with no gaps, which are never copied.
    Plain(Buffer<f64>),
    Other(Series),
}

impl Numeric {
    pub(crate) fn new(series: &Series) -> Result<Self> {
        if let Some(values) = plain_floats(series) {
            return Ok(Self::Plain(values.clone()));
        }
        let name = series.name();
        if series.null_count() == series.len() {
            return Ok(Self::Other(Series::full_null(name.clone(), series.len(), &DataType::Float64)));
        }
        if is_number(series) || is_date(series) || series.dtype().is_bool() {
            return Ok(Self::Other(series.clone()));
        }
        if let Some(error) = odd_cells(series) {
            return Err(error);
        }
        let examples = super::levels::Levels::of(series).map(|levels| format!(" ({})", listed(&levels.names, 3)));
        fail!(
            "Column `{name}` holds {}{}, and numbers are needed here. Choose a numeric column; `df.info()` lists them.",
            type_name(series.dtype()),
            examples.unwrap_or_default()
        )
    }

    /// Rows `start..start + count`, with NaN for missing values.
    pub(crate) fn range(&self, start: usize, count: usize) -> Cow<'_, [f64]> {
        let part = match self {
            Self::Plain(values) => return Cow::Borrowed(&values[start..start + count]),
            Self::Other(series) => series.slice(start as i64, count),
        };
        let per_day = match part.dtype() {
            DataType::Datetime(TimeUnit::Milliseconds, _) => 864e5,
            DataType::Datetime(TimeUnit::Microseconds, _) => 864e8,
            DataType::Datetime(TimeUnit::Nanoseconds, _) => 864e11,
            _ => 1.0,
        };
        let part = if is_date(&part) { part.to_physical_repr().into_owned() } else { part };
        let floats = part.cast(&DataType::Float64).expect("`new` admits only types that cast to f64");
        let mut values = Vec::with_capacity(count);
        for chunk in floats.f64().expect("just cast").downcast_iter() {
            match chunk.validity() {
                None => values.extend_from_slice(chunk.values()),
                Some(_) => values.extend(chunk.iter().map(|value| value.copied().unwrap_or(f64::NAN))),
            }
        }
        if per_day != 1.0 {
            values.iter_mut().for_each(|value| *value /= per_day);
        }
        Cow::Owned(values)
    }

    pub(crate) fn gather(&self, rows: &[IdxSize]) -> Vec<f64> {
        match self {
            Self::Plain(values) => rows.iter().map(|&row| values[row as usize]).collect(),
            Self::Other(series) => {
                Self::Other(series.take_slice(rows).expect("rows of this frame")).range(0, rows.len()).into_owned()
            }
        }
    }
}

pub(crate) fn numbers<'a>(frame: &'a DataFrame, name: &str) -> Result<Cow<'a, [f64]>> {
    series_numbers(find(frame, name)?)
}

pub(crate) fn weights<'a>(frame: &'a DataFrame, name: &str) -> Result<Cow<'a, [f64]>> {
    let weights = numbers(frame, name)?;
    if let Some(row) = weights.iter().position(|&weight| weight < 0.0) {
        fail!("Weights cannot be negative, and `{name}` is {} in row {row}.", weights[row]);
    }
    Ok(weights)
}

pub(crate) fn series_numbers(series: &Series) -> Result<Cow<'_, [f64]>> {
    match plain_floats(series) {
        Some(values) => Ok(Cow::Borrowed(values)),
        None => Ok(Cow::Owned(Numeric::new(series)?.range(0, series.len()).into_owned())),
    }
}

/// Text that is mostly numbers is not one, so that using it names the odd cells.
pub(crate) fn is_category(series: &Series) -> bool {
    series.dtype().is_bool() || (is_text(series) && !is_mostly_numbers(series))
}

/// Whether a numeric column has a value that is missing or not finite.
pub(crate) fn has_gaps(series: &Series) -> Result<bool> {
    // Zero times NaN or infinity is NaN, so one quick sum clears a column.
    Ok(series.null_count() > 0
        || (series.dtype().is_float() && sum_by(&series_numbers(series)?, |value| value * 0.0) != 0.0))
}

/// True where the column has a value. NaN is not one.
pub(crate) fn present(series: &Series) -> BooleanChunked {
    match series.dtype().is_float().then(|| series.is_not_nan()) {
        Some(Ok(not_nan)) => not_nan & series.is_not_null(),
        _ => series.is_not_null(),
    }
}

/// A column of decimal numbers in which NaN is a missing value.
pub(crate) fn from_numbers(name: &str, values: impl IntoIterator<Item = f64>) -> Column {
    let values: Float64Chunked = values.into_iter().map(|value| (!value.is_nan()).then_some(value)).collect();
    values.with_name(name.into()).into_column()
}

pub(crate) fn from_counts(name: &str, counts: impl IntoIterator<Item = usize>) -> Column {
    Int64Chunked::from_vec(name.into(), counts.into_iter().map(|count| count as i64).collect()).into_column()
}

pub(crate) fn from_text<S: AsRef<str>>(name: &str, cells: impl IntoIterator<Item = S>) -> Column {
    StringChunked::from_iter_values(name.into(), cells.into_iter()).into_column()
}

/// A frame of columns of one length. A name that is already taken gets a number, as in `count_2`.
pub(crate) fn frame(mut columns: Vec<Column>) -> DataFrame {
    let given: PlHashSet<_> = columns.iter().map(|column| column.name().clone()).collect();
    let mut uses = PlHashMap::new();
    for column in &mut columns {
        let name = column.name().clone();
        let count = uses.entry(name.clone()).or_insert(0);
        *count += 1;
        if *count > 1 {
            while given.contains(format!("{name}_{count}").as_str()) {
                *count += 1;
            }
            column.rename(format!("{name}_{count}").into());
        }
    }
    DataFrame::new_infer_height(columns).expect("callers pass columns of one length")
}

pub(crate) fn take_cells(series: &Series, rows: impl Iterator<Item = usize>) -> Result<Column> {
    Ok(series.take_slice(&rows.map(|row| row as IdxSize).collect::<Vec<_>>())?.into_column())
}

pub(crate) fn take_rows(frame: &DataFrame, rows: &[usize]) -> Result<DataFrame> {
    Ok(frame.take(&IdxCa::from_vec(PlSmallStr::EMPTY, rows.iter().map(|&row| row as IdxSize).collect()))?)
}

/// A column's type in a beginner's words.
pub(crate) fn type_name(dtype: &DataType) -> String {
    match dtype {
        DataType::String => "text",
        DataType::Boolean => "boolean",
        DataType::Date => "date",
        DataType::Datetime(..) => "date and time",
        _ if dtype.is_integer() => "integer",
        _ if dtype.is_float() || dtype.is_decimal() => "decimal",
        _ => return dtype.to_string(),
    }
    .to_owned()
}
