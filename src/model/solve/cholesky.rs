//! The Cholesky factorisation, and whether it can be trusted.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::{Mat, Par};

use super::dense::{View, dot, inflation, solve_normal};
use crate::data::Random;
use crate::product::by_faer;

/// The Cholesky factor of a symmetric matrix.
#[derive(Debug)]
pub(in crate::model) struct Cholesky {
    lower: Mat<f64>,
}

impl Cholesky {
    /// Of the matrix whose lower triangle is given, if it is positive definite.
    pub(in crate::model) fn of(mut lower: Mat<f64>) -> Option<Self> {
        let room = llt::cholesky_in_place_scratch::<f64>(lower.nrows(), Par::Seq, Default::default());
        let (mut room, exactly) = (MemBuffer::new(room), Default::default());
        let room = MemStack::new(&mut room);
        by_faer(|| llt::cholesky_in_place(lower.as_mut(), exactly, Par::Seq, room, Default::default())).ok()?;
        (0..lower.ncols()).for_each(|column| lower.col_as_slice_mut(column)[..column].fill(0.0));
        Some(Self { lower })
    }

    /// Of a Gram matrix, unless that would lose more than six digits.
    pub(in crate::model) fn sound(lower: Mat<f64>) -> Option<Self> {
        let norms: Vec<_> = lower.diagonal().column_vector().iter().map(|square| square.sqrt()).collect();
        Self::of(lower).filter(|factor| factor.is_plainly_sound(&norms) || inflation(factor.upper()) < 1e6)
    }

    /// Saves inverting a large factor. No inflation exceeds the greatest eigenvalue of the inverse of the correlations,
    /// and from a random start a few rounds of the power method come well within a factor of 100 of that.
    fn is_plainly_sound(&self, norms: &[f64]) -> bool {
        let scaled = |vector: &[f64], by: f64| vector.iter().zip(norms).map(|(a, b)| a * b * by).collect::<Vec<_>>();
        if norms.len() <= 200 {
            return false;
        }
        let mut vector = Random::new(0).normal(norms.len(), 0, 1).expect("the spread is positive");
        let grows_little = |_| {
            vector = scaled(&self.solve(&scaled(&vector, dot(&vector, &vector).sqrt().recip())), 1.0);
            dot(&vector, &vector).sqrt() < 1e4
        };
        (0..3).all(grows_little)
    }

    /// The R with RᵀR equal to the matrix.
    pub(in crate::model) fn upper(&self) -> View<'_> {
        self.lower.transpose()
    }

    /// The x that the matrix turns into `right`.
    pub(in crate::model) fn solve(&self, right: &[f64]) -> Vec<f64> {
        solve_normal(self.upper(), right)
    }
}
