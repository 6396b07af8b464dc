//! Counts and summaries of a frame's columns.

use std::borrow::Cow;

use polars::prelude::*;
use rayon::prelude::*;

use super::column::{self, from_counts, from_numbers, from_text};
use super::distinct;
use super::levels::Levels;
use crate::error::fail;
use crate::{Result, hardware};

const MOST_CROSS_TABLE_CELLS: usize = 10_000_000;

/// A frame's size and columns.
#[derive(Clone, Debug)]
pub struct Info {
    /// How many rows the frame has.
    pub rows: usize,
    /// One row per column: `column`, `type`, `present` and `missing`.
    pub columns: DataFrame,
}

fn present_counts(frame: &DataFrame) -> Vec<usize> {
    let columns = frame.columns().par_iter().with_min_len(hardware::columns_per_task(frame.height()));
    columns.map(|values| column::present(values.as_materialized_series()).num_trues()).collect()
}

pub(super) fn info(frame: &DataFrame) -> Info {
    let present = present_counts(frame);
    let columns = column::frame(vec![
        from_text("column", column::names(frame)),
        from_text("type", frame.dtypes().iter().map(column::type_name)),
        from_counts("present", present.iter().copied()),
        from_counts("missing", present.iter().map(|present| frame.height() - present)),
    ]);
    Info { rows: frame.height(), columns }
}

pub(super) fn missing_counts(frame: &DataFrame) -> DataFrame {
    info(frame).columns.drop_many(["type", "present"])
}

/// The sum of `term` over the pairs that `a` and `b` make, in eight lanes so that it vectorises.
#[inline(always)]
pub(crate) fn sum_of_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let count = a.len().min(b.len());
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a[..count].as_chunks::<8>(), b[..count].as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        lanes.iter_mut().zip(a).zip(b).for_each(|((lane, &a), &b)| *lane += term(a, b));
    }
    a_rest.iter().zip(b_rest).fold(lanes.iter().sum(), |sum, (&a, &b)| sum + term(a, b))
}

pub(crate) fn sum_by(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    sum_of_pairs(values, values, |value, _| term(value))
}

/// The mean and the sample standard deviation.
pub(crate) fn mean_and_spread(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let rough = sum_by(values, |value| value) / count;
    // A second pass removes the first one's rounding, so that a constant column has no spread.
    let mean = if rough.is_finite() { rough + sum_by(values, |value| value - rough) / count } else { rough };
    let squares = sum_by(values, |value| (value - mean).powi(2));
    (mean, if values.len() < 2 { f64::NAN } else { (squares / (count - 1.0)).sqrt() })
}

/// A centre with few digits and a power of two near 1 / spread, so that using them rounds as little as can be.
pub(crate) fn round_centre_and_scale(values: &[f64], centred: bool) -> (f64, f64) {
    let first = values.first().copied().filter(|_| centred).unwrap_or(0.0);
    // Unlike `f64::max`, a bare comparison has no NaN to look out for.
    let reach =
        values.iter().map(|value| (value - first).abs()).fold(0.0, |most, gap| if gap > most { gap } else { most });
    if !reach.is_normal() {
        return (first, 1.0);
    }
    let unit = f64::from_bits(reach.to_bits() & f64::INFINITY.to_bits());
    let share = 1.0 / values.len() as f64;
    let mean = first + sum_by(values, |value| (value - first) * share);
    // A mean that a few huge values have set would round all the others to one number.
    let is_mostly_small = || 2 * values.iter().filter(|value| value.abs() < unit / 1024.0).count() > values.len();
    (if centred && !is_mostly_small() { (mean / unit * 64.0).round() / 64.0 * unit } else { 0.0 }, 1.0 / unit)
}

/// The least value, the three quartiles and the greatest, interpolated as in R and pandas. Reorders `values`.
pub(crate) fn quartiles(values: &mut [f64]) -> [f64; 5] {
    fn least(values: &[f64]) -> f64 {
        values.iter().copied().fold(f64::NAN, f64::min)
    }
    let Some(last) = values.len().checked_sub(1) else { return [f64::NAN; 5] };
    let (min, max) = (least(values), values.iter().copied().fold(f64::NAN, f64::max));
    let mut settled = 0;
    let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| {
        let place = share * last as f64;
        let (_, &mut below, above) = values[settled..].select_nth_unstable_by(place as usize - settled, f64::total_cmp);
        settled = place as usize;
        let next = if place.fract() == 0.0 { below } else { least(above) };
        if next == below { below } else { below * (1.0 - place.fract()) + next * place.fract() }
    });
    [min, lower, median, upper, max]
}

/// The count, and the figures that `describe` gives. Reorders `values`.
fn summarise(values: &mut Vec<f64>) -> (usize, [f64; 7]) {
    values.retain(|value| !value.is_nan());
    let (mean, spread) = mean_and_spread(values);
    let [min, lower, median, upper, max] = quartiles(values);
    (values.len(), [mean, spread, min, lower, median, upper, max])
}

fn described(labels: Column, rows: &[(usize, [f64; 7])]) -> DataFrame {
    let mut columns = vec![labels, from_counts("count", rows.iter().map(|row| row.0))];
    for (place, name) in ["mean", "std", "min", "25%", "median", "75%", "max"].into_iter().enumerate() {
        columns.push(from_numbers(name, rows.iter().map(|row| row.1[place])));
    }
    column::frame(columns)
}

fn numbers_of<'a>(series: &&'a Series) -> Cow<'a, [f64]> {
    column::series_numbers(series).expect("only numeric columns are passed")
}

pub(super) fn describe(frame: &DataFrame) -> DataFrame {
    let numeric = column::numeric_columns(frame);
    let names = from_text("column", numeric.iter().map(|series| series.name()));
    let row = |series: &&Series| summarise(&mut numbers_of(series).into_owned());
    described(names, &numeric.par_iter().with_max_len(1).map(row).collect::<Vec<_>>())
}

/// The levels of a column, missing values included, and a column that holds one of each.
fn grouped(frame: &DataFrame, by: &str) -> Result<(Levels, Column)> {
    let levels = Levels::counting_missing(frame, by)?;
    let labels = column::take_cells(column::find(frame, by)?, levels.first_rows.iter().copied())?;
    Ok((levels, labels))
}

pub(super) fn group_summary(frame: &DataFrame, by: &str, name: &str) -> Result<DataFrame> {
    let (levels, labels) = grouped(frame, by)?;
    let values = column::numbers(frame, name)?;
    let mut groups = vec![Vec::new(); levels.names.len()];
    levels.codes.iter().zip(values.iter()).for_each(|(&code, &value)| groups[code as usize].push(value));
    Ok(described(labels, &groups.par_iter_mut().map(summarise).collect::<Vec<_>>()))
}

pub(super) fn value_counts(frame: &DataFrame, name: &str) -> Result<DataFrame> {
    let series = column::find(frame, name)?;
    let mut counts = distinct::counts(series)?;
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    Ok(column::frame(vec![
        column::take_cells(series, counts.iter().map(|&(row, _)| row))?,
        from_counts("count", counts.iter().map(|&(_, count)| count)),
        from_numbers("share", counts.iter().map(|&(_, count)| count as f64 / frame.height() as f64)),
    ]))
}

pub(super) fn cross_table(frame: &DataFrame, rows: &str, columns: &str) -> Result<DataFrame> {
    let (down, across) = rayon::join(|| grouped(frame, rows), || grouped(frame, columns));
    let ((down, labels), (across, _)) = (down?, across?);
    let (height, width) = (down.names.len(), across.names.len());
    if height * width > MOST_CROSS_TABLE_CELLS {
        fail!(
            "`{rows}` has {height} values and `{columns}` has {width}: too many for a cross table. Choose columns of categories."
        );
    }
    let mut counts = vec![vec![0; height]; width];
    down.codes.iter().zip(&across.codes).for_each(|(&row, &column)| counts[column as usize][row as usize] += 1);
    let counts = across.names.iter().zip(counts).map(|(name, counts)| from_counts(name, counts));
    Ok(column::frame(std::iter::once(labels).chain(counts).collect()))
}
