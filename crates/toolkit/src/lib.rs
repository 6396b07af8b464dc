//! All of fitbook as one Rust dylib, with the little that notebook cells need at run time.
//!
//! Linked statically, each cell would get its own copy of polars with its own hash seeds, and would no longer find the
//! columns of a frame that an earlier cell made.

#![forbid(unsafe_code)]

pub use fitbook::*;

#[doc(hidden)]
pub mod cell;
