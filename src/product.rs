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
