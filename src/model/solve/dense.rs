//! The few operations on small dense matrices that the solvers share.

use faer::linalg::solvers::{DenseSolveCore, SolveLstsq};
use faer::linalg::{triangular_inverse, triangular_solve};
use faer::{Mat, MatMut, MatRef, Par};
use linfa::traits::Fit;
use ndarray::{Array1, Array2};
use rayon::prelude::*;

use crate::data::summary::sum_of_pairs;
use crate::hardware::{columns_per_task, zero_matrix};
use crate::notice::checkpoint;
use crate::product::{add_gram, by_faer};
pub(in crate::model) use crate::product::{add_product, add_symmetric};

pub(in crate::model) type View<'a> = MatRef<'a, f64>;

pub(in crate::model) fn as_column(values: &[f64]) -> View<'_> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

pub(in crate::model) fn product(left: View<'_>, right: View<'_>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    add_product(product.as_mut(), left, right);
    product
}

/// The lower triangle of MᵀM.
pub(in crate::model) fn gram(matrix: View<'_>) -> Mat<f64> {
    let mut sum = zero_matrix(matrix.ncols(), matrix.ncols());
    add_gram(sum.as_mut(), matrix);
    sum
}

/// The lower triangle of W·Wᵀ, where W is `wide` with each column divided by its unit.
pub(in crate::model) fn gram_of_rows(wide: View<'_>, units: &[f64]) -> Mat<f64> {
    const STRIP: usize = 500;
    let (mut sum, mut strip) =
        (zero_matrix(wide.nrows(), wide.nrows()), zero_matrix(wide.nrows(), STRIP.min(units.len())));
    // From inside the pool, where starting tasks wakes no thread.
    rayon::scope(|_| {
        for (first, units) in (0..).step_by(STRIP).zip(units.chunks(STRIP)) {
            checkpoint();
            let mut scaled = strip.as_mut().subcols_mut(0, units.len());
            write_in_units(scaled.as_mut(), wide.subcols(first, units.len()), units);
            add_gram(sum.as_mut(), scaled.as_ref().transpose());
        }
    });
    sum
}

/// `matrix` with each column divided by its unit.
pub(in crate::model) fn in_units(matrix: View<'_>, units: &[f64]) -> Mat<f64> {
    let mut scaled = Mat::zeros(matrix.nrows(), matrix.ncols());
    write_in_units(scaled.as_mut(), matrix, units);
    scaled
}

fn write_in_units(scaled: MatMut<'_, f64>, matrix: View<'_>, units: &[f64]) {
    let columns: Vec<_> = scaled.col_iter_mut().zip(matrix.col_iter()).zip(units).collect();
    columns.into_par_iter().with_min_len(columns_per_task(matrix.nrows())).for_each(|((out, column), unit)| {
        let factor = 1.0 / unit;
        faer::zip!(out, column).for_each(|faer::unzip!(out, value)| *out = value * factor);
    });
}

pub(in crate::model) fn times(matrix: View<'_>, vector: &[f64]) -> Vec<f64> {
    let mut result = vec![0.0; matrix.nrows()];
    add_product(MatMut::from_column_major_slice_mut(&mut result, matrix.nrows(), 1), matrix, as_column(vector));
    result
}

#[inline(always)]
pub(in crate::model) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of_pairs(a, b, |a, b| a * b)
}

pub(in crate::model) fn column(matrix: View<'_>, column: usize) -> Vec<f64> {
    matrix.col(column).iter().copied().collect()
}

pub(in crate::model) fn columns(matrix: View<'_>, chosen: &[usize]) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), chosen.len(), |row, column| matrix[(row, chosen[column])])
}

pub(in crate::model) fn row_norms(matrix: View<'_>) -> Vec<f64> {
    let mut squares = vec![0.0; matrix.nrows()];
    for column in matrix.col_iter() {
        squares.iter_mut().zip(column.iter()).for_each(|(sum, value)| *sum += value * value);
    }
    squares.into_iter().map(f64::sqrt).collect()
}

pub(in crate::model) fn column_norms(matrix: View<'_>) -> Vec<f64> {
    let columns = (0..matrix.ncols()).into_par_iter().with_min_len(4 * columns_per_task(matrix.nrows()));
    columns.map(|column| matrix.col(column).norm_l2()).collect()
}

/// R of the QR factorisation of `top` stacked on `bottom`.
pub(in crate::model) fn stacked_triangle(top: View<'_>, bottom: View<'_>) -> Mat<f64> {
    let mut both = Mat::zeros(top.nrows() + bottom.nrows(), top.ncols());
    both.as_mut().subrows_mut(0, top.nrows()).copy_from(top);
    both.as_mut().subrows_mut(top.nrows(), bottom.nrows()).copy_from(bottom);
    by_faer(|| both.qr()).thin_R().to_owned()
}

pub(in crate::model) fn triangle(matrix: View<'_>) -> Mat<f64> {
    stacked_triangle(matrix, matrix.subrows(0, 0))
}

pub(in crate::model) fn thin_qr(matrix: View<'_>) -> (Mat<f64>, Mat<f64>) {
    let qr = matrix.qr();
    (by_faer(|| qr.compute_thin_Q()), qr.thin_R().to_owned())
}

pub(in crate::model) fn invert_upper(upper: View<'_>) -> Mat<f64> {
    let mut inverse = Mat::zeros(upper.nrows(), upper.nrows());
    by_faer(|| triangular_inverse::invert_upper_triangular(inverse.as_mut(), upper, Par::Seq));
    inverse
}

pub(in crate::model) fn solve_upper(upper: View<'_>, right: View<'_>) -> Mat<f64> {
    let mut solution = right.to_owned();
    by_faer(|| triangular_solve::solve_upper_triangular_in_place(upper, solution.as_mut(), Par::Seq));
    solution
}

/// Solves Rᵀ·X = `right`.
pub(in crate::model) fn solve_transposed(upper: View<'_>, mut right: Mat<f64>) -> Mat<f64> {
    by_faer(|| triangular_solve::solve_lower_triangular_in_place(upper.transpose(), right.as_mut(), Par::Seq));
    right
}

/// Solves RᵀR·x = `right`.
pub(in crate::model) fn solve_normal(upper: View<'_>, right: &[f64]) -> Vec<f64> {
    column(solve_upper(upper, solve_transposed(upper, as_column(right).to_owned()).as_ref()).as_ref(), 0)
}

/// The largest variance inflation among the columns that the square `upper` factors: about its condition, squared.
pub(in crate::model) fn inflation(upper: View<'_>) -> f64 {
    let each =
        row_norms(invert_upper(upper).as_ref()).into_iter().zip(column_norms(upper)).map(|(a, b)| (a * b).powi(2));
    each.map(|inflation| if inflation.is_nan() { f64::INFINITY } else { inflation }).fold(0.0, f64::max)
}

pub(in crate::model) fn invert(square: View<'_>) -> Mat<f64> {
    by_faer(|| square.partial_piv_lu().inverse())
}

/// U, the singular values and V of the thin decomposition.
pub(in crate::model) fn singular_values(matrix: View<'_>) -> Option<(Mat<f64>, Vec<f64>, Mat<f64>)> {
    let svd = by_faer(|| matrix.thin_svd()).ok()?;
    Some((svd.U().to_owned(), svd.S().column_vector().iter().copied().collect(), svd.V().to_owned()))
}

pub(in crate::model) fn to_ndarray(matrix: View<'_>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |place| matrix[place])
}

/// The least-squares solution of a problem that has been compressed to few rows and independent columns.
pub(in crate::model) fn small_least_squares(matrix: View<'_>, target: &[f64]) -> Vec<f64> {
    by_linfa(matrix, target)
        .unwrap_or_else(|| column(by_faer(|| matrix.qr().solve_lstsq(as_column(target))).as_ref(), 0))
}

/// The same where the matrix is square and upper triangular already.
pub(in crate::model) fn triangular_least_squares(upper: View<'_>, target: &[f64]) -> Vec<f64> {
    by_linfa(upper, target).unwrap_or_else(|| column(solve_upper(upper, as_column(target)).as_ref(), 0))
}

fn by_linfa(matrix: View<'_>, target: &[f64]) -> Option<Vec<f64>> {
    // linfa's QR is not blocked, and falls far behind past this size.
    if !(1..=64).contains(&matrix.ncols()) {
        return None;
    }
    let data = linfa::Dataset::new(to_ndarray(matrix), Array1::from(target.to_vec()));
    Some(linfa_linear::LinearRegression::new().with_intercept(false).fit(&data).ok()?.params().to_vec())
}
