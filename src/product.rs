//! faer's matrix products, for any layer.

use faer::linalg::matmul;
use faer::linalg::matmul::triangular::BlockStructure;
use faer::{Accum, MatMut, MatRef, Par};

/// Around each call that may reach faer's product kernels.
pub(crate) fn by_faer<T>(work: impl FnOnce() -> T) -> T {
    let result = work();
    crate::hardware::clear_wide_registers();
    result
}

pub(crate) fn add_product(sum: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    by_faer(|| matmul::matmul(sum, Accum::Add, left, right, 1.0, Par::Seq));
}

/// Adds leftᵀ·right to the lower triangle of `sum`, for products that are known to be symmetric.
pub(crate) fn add_symmetric(sum: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    let (lower, whole, left) = (BlockStructure::TriangularLower, BlockStructure::Rectangular, left.transpose());
    by_faer(|| matmul::triangular::matmul(sum, lower, Accum::Add, left, whole, right, whole, 1.0, Par::Seq));
}

/// [`add_symmetric`] of `columns` with themselves, in four tiles of like size that go in parallel.
pub(crate) fn add_gram(sum: MatMut<'_, f64>, columns: MatRef<'_, f64>) {
    let half = columns.ncols() / 32 * 16;
    if half * half * columns.nrows() < 1_000_000 {
        return add_symmetric(sum, columns, columns);
    }
    let ((top, _, below, bottom), (first, second)) = (sum.split_at_mut(half, half), columns.split_at_col(half));
    let ((left, right), (for_left, for_right)) = (below.split_at_col_mut(half / 2), first.split_at_col(half / 2));
    rayon::scope(|scope| {
        scope.spawn(|_| add_symmetric(top, first, first));
        scope.spawn(|_| add_symmetric(bottom, second, second));
        scope.spawn(|_| add_product(left, second.transpose(), for_left));
        scope.spawn(|_| add_product(right, second.transpose(), for_right));
    });
}
