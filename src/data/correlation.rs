//! Pearson's correlation of each pair of numeric columns, over the rows where both are finite.

use faer::{Mat, MatRef};
use polars::prelude::{DataFrame, IdxSize, Series};
use rayon::prelude::*;

use super::column::{self, Numeric, from_numbers, from_text};
use super::summary::{round_centre_and_scale, sum_of_pairs};
use crate::error::fail;
use crate::notice::checkpoint;
use crate::{Result, hardware, product};

/// The names of the numeric columns, and the correlation of each pair.
pub(crate) fn matrix(frame: &DataFrame) -> Result<(Vec<String>, Vec<Vec<f64>>)> {
    let numeric = column::numeric_columns(frame);
    if numeric.is_empty() {
        fail!("The table has no numeric columns to correlate. `df.info()` lists its columns' types.");
    }
    let (rows, count) = (frame.height(), numeric.len());
    let per_task = hardware::columns_per_task(rows);
    let columns = numeric.par_iter().with_min_len(per_task).map(|series| Scaled::new(series));
    let mut columns = columns.collect::<Result<Vec<_>>>()?;
    let mut sums = Sums::of(&columns, rows);
    // NaN and infinity are rare, and show in a column's squares, so they are not searched for beforehand.
    let spoilt: Vec<_> = (0..count).filter(|&column| !sums.products[(column, column)].is_finite()).collect();
    if !spoilt.is_empty() {
        spoilt.into_iter().for_each(|column| columns[column].has_gaps = true);
        sums = Sums::of(&columns, rows);
    }
    let pair = |i: usize, j: usize| {
        let by_itself = || from_own_means(&columns[i].values.range(0, rows), &columns[j].values.range(0, rows));
        sums.correlation(i, j).unwrap_or_else(by_itself).clamp(-1.0, 1.0)
    };
    let lower = (0..count).into_par_iter().with_min_len(per_task).map(|i| (0..=i).map(|j| pair(i, j)).collect());
    let lower: Vec<Vec<_>> = lower.collect();
    let full = (0..count).map(|i| (0..count).map(|j| lower[i.max(j)][i.min(j)]).collect()).collect();
    Ok((numeric.iter().map(|series| series.name().to_string()).collect(), full))
}

/// A column, and what roughly standardises it.
struct Scaled {
    values: Numeric,
    centre: f64,
    scale: f64,
    has_gaps: bool,
}

impl Scaled {
    fn new(series: &Series) -> Result<Self> {
        let (values, has_gaps) = (Numeric::new(series)?, series.null_count() > 0);
        let some_rows: Vec<_> = (0..series.len() as IdxSize).step_by(series.len() / 500 + 1).collect();
        let mut some = values.gather(&some_rows);
        some.retain(|value| value.is_finite());
        let (centre, scale) = round_centre_and_scale(&some, true);
        Ok(Self { values, centre, scale, has_gaps })
    }
}

/// Every sum over the rows that two columns share, from one pass.
///
/// Z holds the scaled columns, with zero in their gaps. P holds a column of ones, and then for each column with gaps
/// one that is 1 where it has a value.
struct Sums {
    /// The lower triangle of AᵀA, where A is Z beside P.
    products: Mat<f64>,
    /// The squares of Z's cells, summed over the rows that each column of P past the first marks.
    squares: Mat<f64>,
    /// For each column, which column of P marks its values.
    marks: Vec<usize>,
}

impl Sums {
    fn of(columns: &[Scaled], rows: usize) -> Self {
        let (count, mut gappy) = (columns.len(), 0);
        let mark = |column: &Scaled| {
            gappy += usize::from(column.has_gaps);
            if column.has_gaps { gappy } else { 0 }
        };
        let marks: Vec<_> = columns.iter().map(mark).collect();
        let width = count + 1 + gappy;
        let block_rows = hardware::block_rows(width, 512);
        // Parts whose number does not depend on the machine, and so neither does the sum. Each holds a square.
        let share = rows.div_ceil((50_000_000 / width.pow(2)).clamp(1, 4)).max(4 * block_rows);
        let zeros = || (Mat::zeros(width, width), Mat::zeros(count, gappy));
        let part = |start: usize| {
            let ((mut products, mut squares), end) = (zeros(), rows.min(start + share));
            let mut buffer = vec![0.0; block_rows.min(rows) * width];
            for first in (start..end).step_by(block_rows) {
                checkpoint();
                let length = block_rows.min(end - first);
                let (z, p) = buffer[..length * width].split_at_mut(length * count);
                p[..length].fill(1.0);
                for ((column, &mark), out) in columns.iter().zip(&marks).zip(z.chunks_mut(length)) {
                    let (centre, scale) = (column.centre, column.scale);
                    let values = column.values.range(first, length);
                    hardware::map_run(&values, out, move |value| (value - centre) * scale);
                    if column.has_gaps {
                        for ((out, present), value) in out.iter_mut().zip(&mut p[mark * length..]).zip(&*values) {
                            (*out, *present) = if value.is_finite() { (*out, 1.0) } else { (0.0, 0.0) };
                        }
                    }
                }
                let block = MatRef::from_column_major_slice(&buffer[..length * width], length, width);
                product::add_symmetric(products.as_mut(), block, block);
                if gappy > 0 {
                    buffer[..length * count].iter_mut().for_each(|value| *value *= *value);
                    let block = MatRef::from_column_major_slice(&buffer[..length * width], length, width);
                    product::add_product(
                        squares.as_mut(),
                        block.subcols(0, count).transpose(),
                        block.subcols(count + 1, gappy),
                    );
                }
            }
            (products, squares)
        };
        let add = |mut sum: (Mat<f64>, Mat<f64>), part: (Mat<f64>, Mat<f64>)| {
            sum.0 += part.0;
            sum.1 += part.1;
            sum
        };
        let parts: Vec<_> = (0..rows).into_par_iter().step_by(share).map(part).collect();
        let (products, squares) = parts.into_iter().reduce(add).unwrap_or_else(zeros);
        Self { products, squares, marks }
    }

    /// For `j` up to `i`. `None` where the shared rows lie so far from a column's centre that too many digits are lost.
    fn correlation(&self, i: usize, j: usize) -> Option<f64> {
        let (ones, i_mark, j_mark) = (self.marks.len(), self.marks[i], self.marks[j]);
        let rows = self.products[(ones + i_mark.max(j_mark), ones + i_mark.min(j_mark))];
        let moments = |column: usize, mark: usize| {
            let sum = self.products[(ones + mark, column)];
            let squares =
                if mark == 0 || i == j { self.products[(column, column)] } else { self.squares[(column, mark - 1)] };
            (sum, squares, squares - sum * sum / rows)
        };
        let ((i_sum, i_squares, i_spread), (j_sum, j_squares, j_spread)) = (moments(i, j_mark), moments(j, i_mark));
        if rows < 2.0 || i_squares == 0.0 || j_squares == 0.0 {
            return Some(f64::NAN);
        }
        let size = (i_spread * j_spread).sqrt();
        (i_spread > 0.01 * i_squares && j_spread > 0.01 * j_squares && size.is_normal())
            .then(|| (self.products[(i, j)] - i_sum * j_sum / rows) / size)
    }
}

fn from_own_means(a: &[f64], b: &[f64]) -> f64 {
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
    let size = sum(a, b, |a, _| (a - a_mean).powi(2)).sqrt() * sum(a, b, |_, b| (b - b_mean).powi(2)).sqrt();
    if size.is_normal() { products / size } else { f64::NAN }
}

pub(super) fn table(frame: &DataFrame) -> Result<DataFrame> {
    let (names, matrix) = matrix(frame)?;
    let columns = names.iter().zip(matrix).map(|(name, values)| from_numbers(name, values));
    Ok(column::frame(std::iter::once(from_text("column", &names)).chain(columns).collect()))
}
