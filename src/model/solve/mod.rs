//! The solvers. They work on a sample's working columns, and know nothing of names or messages.

pub(super) mod approach;
pub(super) mod cholesky;
pub(super) mod dense;
mod lasso;
pub(super) mod least_squares;
pub(super) mod newton;
mod row_span;
pub(super) mod screening;
pub(super) mod shrinkage;
mod support;
pub(super) mod triangle;
mod working_set;
