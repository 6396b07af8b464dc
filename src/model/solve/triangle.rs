//! All of a sample's rows compressed into one small triangular factor, on which least squares is the same problem.

use std::sync::Arc;

use faer::Mat;
use rayon::prelude::*;

use super::cholesky::Cholesky;
use super::dense::{self, View};
use crate::error::fail;
use crate::formula::{Basis, Design, Sample};
use crate::{Result, hardware};

/// Up to this many cells, the most accurate method takes about a millisecond, so it is always used.
const SMALL: usize = 100_000;

/// R, where RᵀR = AᵀA and A holds the weighted working columns: ones, the terms, and the target. With fewer rows than
/// terms there is nothing to compress, and only its first column is triangular.
#[derive(Clone, Debug)]
pub(in crate::model) struct Triangle {
    pub(in crate::model) r: Mat<f64>,
    pub(in crate::model) total_weight: f64,
    /// Whether it came from a well-conditioned Gram matrix, whose solution needs no refining.
    pub(in crate::model) is_easy: bool,
}

/// The columns that add something to those before them, and the problem on those alone.
#[derive(Clone, Debug)]
pub(in crate::model) struct Independent {
    pub(in crate::model) columns: Vec<usize>,
    /// Square and upper triangular.
    pub(in crate::model) r: Mat<f64>,
    pub(in crate::model) target: Vec<f64>,
    pub(in crate::model) residual_norm: f64,
}

impl Triangle {
    pub(in crate::model) fn of(sample: &Sample, basis: &Basis) -> Result<Self> {
        let size = sample.design.width() + 1;
        let is_large = sample.len() * size > SMALL && sample.len() > size;
        let easy = if is_large { by_gram(sample, basis) } else { None };
        let is_easy = easy.is_some();
        let r = match easy {
            Some(r) => r,
            None if sample.len() < sample.design.width() => by_reflection(sample, basis),
            None => by_qr(sample, basis, size),
        };
        let triangle = Self { r, total_weight: sample.total_weight(), is_easy };
        triangle.check_norms(&sample.design, f64::MAX).map(|()| triangle)
    }

    pub(in crate::model) fn check_norms(&self, design: &Design, most: f64) -> Result<()> {
        if let Some(column) = dense::column_norms(self.r.as_ref()).iter().position(|norm| norm.is_nan() || *norm > most)
        {
            let name =
                if column < self.target() { design.name(column).to_owned() } else { design.response.to_string() };
            fail!("`{name}` is too large to compute with. Use a larger unit for it, or a lower degree.");
        }
        Ok(())
    }

    pub(in crate::model) fn target(&self) -> usize {
        self.r.ncols() - 1
    }

    /// The columns less their means: the first row holds the part of each that lies along the ones.
    pub(in crate::model) fn centred(&self) -> View<'_> {
        self.r.as_ref().subrows(1, self.r.nrows() - 1)
    }

    pub(in crate::model) fn mean(&self, column: usize) -> f64 {
        self.r[(0, column)] / self.r[(0, 0)]
    }

    /// Each column's population standard deviation, or 0 where that is only rounding.
    pub(in crate::model) fn spreads(&self) -> Vec<f64> {
        let spreads = dense::column_norms(self.centred()).into_iter().map(|norm| norm / self.total_weight.sqrt());
        spreads
            .enumerate()
            .map(|(column, spread)| if spread > 1e-14 * self.mean(column).abs() { spread } else { 0.0 })
            .collect()
    }

    /// The target's sum of squares about its mean, or as in R about zero if there is no intercept.
    pub(in crate::model) fn total_squares(&self, design: &Design) -> f64 {
        let rows = if design.intercept { self.centred() } else { self.r.as_ref() };
        rows.col(self.target()).squared_norm_l2()
    }

    /// The residuals of `theta`, compressed like the rows.
    pub(in crate::model) fn residuals(&self, theta: &[f64]) -> Vec<f64> {
        dense::times(self.r.as_ref(), &[theta, &[-1.0]].concat())
    }

    pub(in crate::model) fn mean_squared_error(&self, theta: &[f64]) -> f64 {
        let residuals = self.residuals(theta);
        dense::dot(&residuals, &residuals) / self.total_weight
    }

    /// The same for each of many, a block of them at a time.
    pub(in crate::model) fn mean_squared_errors(&self, thetas: &[impl AsRef<[f64]> + Sync]) -> Vec<f64> {
        let of_some = |thetas: &[_]| {
            let value =
                |term: usize, place: usize| AsRef::<[f64]>::as_ref(&thetas[place]).get(term).map_or(-1.0, |x| *x);
            let residuals = dense::product(self.r.as_ref(), Mat::from_fn(self.r.ncols(), thetas.len(), value).as_ref());
            residuals.col_iter().map(|one| one.squared_norm_l2() / self.total_weight).collect::<Vec<_>>()
        };
        thetas.par_chunks((10_000_000 / self.r.ncols().pow(2)).max(50)).flat_map_iter(of_some).collect()
    }

    /// Goes through the columns as written, and leaves out each that the earlier ones explain to within its rounding.
    pub(in crate::model) fn independent(&self, design: &Design, basis: &Basis) -> Independent {
        let norms = dense::column_norms(self.r.as_ref());
        let mut inherited = 0.0_f64;
        let mut floor = |column: usize| {
            let rounding = 2.0 * f64::EPSILON * basis.offset(design, column) * self.total_weight.sqrt();
            let floor = rounding + norms[column] * (1e-11 + inherited);
            if rounding < norms[column] {
                inherited = inherited.max((rounding / norms[column]).min(1e-6));
            }
            floor
        };
        let floors: Vec<_> = (0..design.width()).map(&mut floor).collect();
        let is_clear = |column: usize| column < self.r.nrows() && self.r[(column, column)].abs() > floors[column];
        let (columns, reduced) = match design.intercept && design.fitted_columns().all(is_clear) {
            true => (design.fitted_columns().collect(), self.r.clone()),
            false => {
                let columns = select(self.r.as_ref(), design.fitted_columns(), &floors);
                let reduced = dense::triangle(
                    dense::columns(self.r.as_ref(), &[&columns[..], &[self.target()]].concat()).as_ref(),
                );
                (columns, reduced)
            }
        };
        let rank = columns.len();
        Independent {
            columns,
            r: reduced.as_ref().submatrix(0, 0, rank, rank).to_owned(),
            target: dense::column(reduced.as_ref().subrows(0, rank), rank),
            residual_norm: if reduced.nrows() > rank { reduced[(rank, rank)].abs() } else { 0.0 },
        }
    }
}

impl Independent {
    /// R⁻¹ with a row for each of `width` working columns: multiplying by it makes the weighted columns orthonormal.
    pub(in crate::model) fn whitening(&self, width: usize) -> Mat<f64> {
        let inverse = dense::invert_upper(self.r.as_ref());
        let mut whitening = Mat::zeros(width, self.columns.len());
        self.columns
            .iter()
            .enumerate()
            .for_each(|(place, &column)| whitening.row_mut(column).copy_from(inverse.row(place)));
        whitening
    }
}

/// The best-conditioned basis in which the columns that are left out are terms as written.
pub(in crate::model) fn compress_independent(sample: &Sample) -> Result<(Arc<Basis>, Triangle, Independent)> {
    let compress = |mix| {
        let basis = Basis::conditioned(sample, mix);
        let triangle = Triangle::of(sample, &basis)?;
        let problem = triangle.independent(&sample.design, &basis);
        Ok((Arc::new(basis), triangle, problem))
    };
    let mixed: (Arc<Basis>, _, Independent) = compress(true)?;
    let (basis, _, problem) = &mixed;
    let is_kept = |column: &usize| problem.columns.binary_search(column).is_ok();
    let leans_on_dropped = || {
        let expansions = basis.expansions(&sample.design);
        problem.columns.iter().any(|&column| expansions[column].iter().any(|(part, _)| !is_kept(part)))
    };
    if basis.mixes_terms() && leans_on_dropped() { compress(false) } else { Ok(mixed) }
}

/// Gram-Schmidt, which unlike a library's pivoted QR keeps the order in which the terms were written.
fn select(matrix: View<'_>, candidates: std::ops::Range<usize>, floors: &[f64]) -> Vec<usize> {
    let mut directions = Mat::zeros(matrix.nrows(), matrix.nrows());
    let mut kept = Vec::new();
    for candidate in candidates {
        if kept.len() == matrix.nrows() {
            break;
        }
        let mut rest = dense::column(matrix, candidate);
        // Twice, to remove what rounding leaves of the first pass.
        for _ in 0..2 {
            let known = directions.as_ref().subcols(0, kept.len());
            let explained = dense::times(known, &dense::times(known.transpose(), &rest));
            rest.iter_mut().zip(explained).for_each(|(value, explained)| *value -= explained);
        }
        let norm = dense::column_norms(dense::as_column(&rest))[0];
        if norm > floors[candidate] {
            directions.col_as_slice_mut(kept.len()).iter_mut().zip(&rest).for_each(|(out, value)| *out = value / norm);
            kept.push(candidate);
        }
    }
    kept
}

fn by_gram(sample: &Sample, basis: &Basis) -> Option<Mat<f64>> {
    let (gram, its_basis) = sample.gram_from_folds(basis).unwrap_or_else(|| (sample.gram(basis), basis));
    let mut r = Cholesky::sound(gram)?.upper().to_owned();
    // The first column is the ones, so moving another's centre changes only its first row.
    for (column, (factor, offset)) in basis.conversions_from(its_basis).enumerate().skip(1) {
        r.col_as_slice_mut(column).iter_mut().for_each(|value| *value *= factor);
        r[(0, column)] += offset * r[(0, 0)];
    }
    Some(r)
}

/// The first step of a QR factorisation, which gathers into the first row all that lies along the ones.
fn by_reflection(sample: &Sample, basis: &Basis) -> Mat<f64> {
    let roots = sample.root_weights();
    let mut mirror = roots.clone();
    mirror[0] += dense::dot(&roots, &roots).sqrt();
    let half_square = dense::dot(&mirror, &mirror) / 2.0;
    let mut r = hardware::zero_matrix(sample.len(), sample.design.width() + 1);
    sample.write_columns(basis, r.as_mut(), &|column| {
        hardware::with_wide_vectors(
            #[inline(always)]
            || {
                column.iter_mut().zip(&roots).for_each(|(value, root)| *value *= root);
                let along = dense::dot(&mirror, column) / half_square;
                column.iter_mut().zip(&mirror).for_each(|(value, mirror)| *value -= along * mirror);
            },
        )
    });
    r.col_as_slice_mut(0)[1..].fill(0.0);
    r
}

fn by_qr(sample: &Sample, basis: &Basis, size: usize) -> Mat<f64> {
    let parts = sample.fold(
        basis,
        || Mat::zeros(0, size),
        |r: &mut Mat<f64>, mut block| {
            block.apply_weights();
            *r = dense::stacked_triangle(r.as_ref(), block.all());
        },
    );
    join(parts)
}

/// One factor for the rows of several.
pub(in crate::model) fn join(parts: Vec<Mat<f64>>) -> Mat<f64> {
    parts
        .into_iter()
        .reduce(|a, b| dense::stacked_triangle(a.as_ref(), b.as_ref()))
        .expect("a sample has at least one part")
}
