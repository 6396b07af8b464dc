//! From a formula's text to terms, from terms to columns, and from a frame to blocks of numbers.

mod basis;
mod bind;
mod design;
mod expression;
mod folds;
mod parse;
mod sample;
mod span;
mod tokens;

pub(crate) use basis::Basis;
pub(crate) use bind::Outcome;
pub(crate) use design::{Design, Target};
pub(crate) use sample::Block;
pub use sample::Sample;
