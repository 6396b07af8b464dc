//! Pearson's correlation of each pair of numeric columns, over the rows where both are finite.

use faer::Mat;
use polars::prelude::DataFrame;
use rayon::prelude::*;

use super::column::{self, from_numbers, from_text};
use super::summary::{mean_and_spread, numbers_of, sum_of_pairs};
use crate::error::fail;
use crate::notice::checkpoint;
use crate::{Result, hardware, product};

/// A column with no gaps, with its mean and standard deviation.
type Whole<'a> = (&'a [f64], (f64, f64));

/// The names of the numeric columns, and the correlation of each pair.
pub(crate) fn matrix(frame: &DataFrame) -> Result<(Vec<String>, Vec<Vec<f64>>)> {
    let numeric = column::numeric_columns(frame);
    if numeric.is_empty() {
        fail!("The table has no numeric columns to correlate. `df.info()` lists its columns' types.");
    }
    let per_task = hardware::columns_per_task(frame.height());
    let columns: Vec<_> = numeric.par_iter().with_min_len(per_task).map(numbers_of).collect();
    let moments: Vec<_> = columns.par_iter().with_min_len(per_task).map(|values| mean_and_spread(values)).collect();
    let whole: Vec<_> = (0..columns.len()).filter(|&index| moments[index].0.is_finite()).collect();
    let products = products(&whole.iter().map(|&index| (&*columns[index], moments[index])).collect::<Vec<_>>());
    let pair = |i: usize, j: usize| match (whole.binary_search(&i), whole.binary_search(&j)) {
        (Ok(a), Ok(b)) => products[(a, b)] / (products[(a, a)] * products[(b, b)]).sqrt(),
        _ => with_gaps(&columns[i], &columns[j]),
    };
    let row =
        |i: usize| (0..i + 1).into_par_iter().with_min_len(per_task).map(|j| pair(i, j).clamp(-1.0, 1.0)).collect();
    let count = columns.len();
    let lower: Vec<Vec<_>> = (0..count).into_par_iter().with_min_len(per_task).map(row).collect();
    let full = (0..count).map(|i| (0..count).map(|j| lower[i.max(j)][i.min(j)]).collect()).collect();
    Ok((numeric.iter().map(|series| series.name().to_string()).collect(), full))
}

/// The lower triangle of ZᵀZ, where Z holds the columns standardised.
fn products(columns: &[Whole<'_>]) -> Mat<f64> {
    const BLOCK: usize = 520;
    let rows = columns.first().map_or(0, |column| column.0.len());
    // Parts whose number does not depend on the machine, and so neither does the sum.
    let share = rows.div_ceil(4).max(8 * BLOCK);
    let part = |start: usize| {
        let (mut sum, end) = (Mat::zeros(columns.len(), columns.len()), rows.min(start + share));
        let mut block = Mat::zeros(BLOCK.min(rows), columns.len());
        for first in (start..end).step_by(BLOCK) {
            checkpoint();
            let count = BLOCK.min(end - first);
            for (place, &(values, (mean, spread))) in columns.iter().enumerate() {
                let (out, scale) = (&mut block.col_as_slice_mut(place)[..count], 1.0 / spread);
                hardware::map_run(&values[first..first + count], out, move |value| (value - mean) * scale);
            }
            let block = block.as_ref().subrows(0, count);
            product::add_symmetric(sum.as_mut(), block, block);
        }
        sum
    };
    let parts: Vec<_> = (0..rows).into_par_iter().step_by(share).map(part).collect();
    parts.into_iter().reduce(|a, b| a + b).unwrap_or_else(Mat::new)
}

fn with_gaps(a: &[f64], b: &[f64]) -> f64 {
    fn sum(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
        // Zero times NaN or infinity is NaN.
        sum_of_pairs(a, b, |a, b| if a * 0.0 == b * 0.0 { term(a, b) } else { 0.0 })
    }
    checkpoint();
    // Measured from the first pair, a constant has no spread however it rounds.
    let Some((&a_first, &b_first)) = a.iter().zip(b).find(|(a, b)| a.is_finite() && b.is_finite()) else {
        return f64::NAN;
    };
    let count = sum(a, b, |_, _| 1.0);
    let a_mean = a_first + sum(a, b, |a, _| a - a_first) / count;
    let b_mean = b_first + sum(a, b, |_, b| b - b_first) / count;
    let products = sum(a, b, |a, b| (a - a_mean) * (b - b_mean));
    products / sum(a, b, |a, _| (a - a_mean).powi(2)).sqrt() / sum(a, b, |_, b| (b - b_mean).powi(2)).sqrt()
}

pub(super) fn table(frame: &DataFrame) -> Result<DataFrame> {
    let (names, matrix) = matrix(frame)?;
    let columns = names.iter().zip(matrix).map(|(name, values)| from_numbers(name, values));
    Ok(column::frame(std::iter::once(from_text("column", &names)).chain(columns).collect()))
}
