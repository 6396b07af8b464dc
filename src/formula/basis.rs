//! The shifted and scaled columns that solvers work on, and the way back to the formula's own units.

use std::cell::LazyCell;
use std::sync::OnceLock;

use polars::prelude::{PlHashSet, PlIndexSet};
use qd::Quad;
use rayon::prelude::*;

use super::design::{Atom, Design};
use super::span::Span;
use super::{Sample, Target};
use crate::data::summary::round_centre_and_scale;
use crate::hardware;

/// Working column j is `(Π (atom − shift)^power − centre) × scale`. The target has the last centre and scale.
#[derive(Clone, Debug)]
pub(crate) struct Basis {
    pub(super) shifts: Vec<f64>,
    pub(crate) centres: Vec<f64>,
    pub(crate) scales: Vec<f64>,
    expansions: OnceLock<Vec<Vec<(usize, Quad)>>>,
}

impl Basis {
    /// The columns just as they are written.
    pub(crate) fn raw(design: &Design) -> Self {
        let columns = design.width() + 1;
        Self::new(vec![0.0; design.atoms.len()], vec![0.0; columns], vec![1.0; columns])
    }

    fn new(shifts: Vec<f64>, centres: Vec<f64>, scales: Vec<f64>) -> Self {
        Self { shifts, centres, scales, expansions: OnceLock::new() }
    }

    /// Columns of like size around zero. With `mix`, powers and products are taken of centred values too, which spans
    /// the same models but mixes the terms, and so does not suit a penalty.
    pub(crate) fn conditioned(sample: &Sample, mix: bool) -> Self {
        let design = &sample.design;
        let pilot = sample.thinned((100_000 / design.width()).clamp(250, 1000));
        let mut basis = Self::raw(design);
        if mix {
            for atom in shiftable_atoms(design) {
                basis.shifts[atom] = round_centre_and_scale(&pilot.atom_values(atom), true).0;
            }
        }
        let scaled = design.width() + usize::from(design.target == Target::Number);
        let measure = |values: &mut Vec<f64>, column: usize| {
            pilot.fill_column(&basis, column, values);
            round_centre_and_scale(values, design.intercept)
        };
        let columns = (1..scaled).into_par_iter().with_min_len(hardware::columns_per_task(pilot.len()));
        let measured: Vec<_> = columns.map_init(|| vec![0.0; pilot.len()], measure).collect();
        for (column, pair) in (1..).zip(measured) {
            (basis.centres[column], basis.scales[column]) = pair;
        }
        basis
    }

    /// The basis of [`Sample::with_columns`].
    pub(crate) fn with_columns(&self, columns: &[usize]) -> Self {
        let chosen = |all: &[f64]| columns.iter().map(|&column| all[column]).chain(all.last().copied()).collect();
        Self::new(self.shifts.clone(), chosen(&self.centres), chosen(&self.scales))
    }

    /// The factor and then the offset that turn each column of `other`, which has the same shifts, into this one's.
    pub(crate) fn conversions_from(&self, other: &Self) -> impl Iterator<Item = (f64, f64)> {
        (0..self.scales.len()).map(|column| {
            let scale = self.scales[column];
            (scale / other.scales[column], (other.centres[column] - self.centres[column]) * scale)
        })
    }

    pub(crate) fn mixes_terms(&self) -> bool {
        self.shifts.iter().any(|&shift| shift != 0.0)
    }

    /// How far a working column lies from the stored numbers, in working units. Their rounding grows with it.
    pub(crate) fn offset(&self, design: &Design, column: usize) -> f64 {
        let shift = match design.columns[column].powers[..] {
            [(atom, 1)] => self.shifts[atom],
            _ => 0.0,
        };
        ((shift + self.centres[column]) * self.scales[column]).abs()
    }

    /// Each working column as a weighted sum of the written ones. It is kept, so the basis must not change afterwards.
    pub(crate) fn expansions(&self, design: &Design) -> &[Vec<(usize, Quad)>] {
        let span = LazyCell::new(|| Span::of(design));
        let expand = |column: usize| {
            let mut sum = vec![(Vec::new(), Quad::from_f64(self.scales[column]))];
            for &(atom, power) in &design.columns[column].powers {
                let times = |(kept, factor): (u32, Quad)| {
                    let power = (kept > 0).then_some((atom, kept));
                    sum.iter()
                        .map(move |(powers, weight)| (powers.iter().copied().chain(power).collect(), *weight * factor))
                };
                sum = binomial(-self.shifts[atom], power).into_iter().flat_map(times).collect::<Vec<(Vec<_>, _)>>();
            }
            let written = |(powers, weight): (Vec<_>, Quad)| {
                let parts = match powers == design.columns[column].powers {
                    true => vec![(column, 1.0)],
                    false => span.written(&powers).expect("an atom is shifted only if its lower powers are spanned"),
                };
                parts.into_iter().map(move |(part, sign)| (part, weight * Quad::from_f64(sign)))
            };
            let centre = design.intercept.then(|| (0, Quad::from_f64(-self.centres[column] * self.scales[column])));
            sum.into_iter().flat_map(written).chain(centre).collect()
        };
        self.expansions.get_or_init(|| (0..design.width()).map(expand).collect())
    }
}

/// (x + shift)^power, as pairs of a power of x and its factor.
fn binomial(shift: f64, power: u32) -> Vec<(u32, Quad)> {
    let next = |&(kept, factor): &(u32, Quad)| {
        let ratio = Quad::from_f64(kept.into()) / Quad::from_f64((power - kept + 1).into());
        (kept > 0 && shift != 0.0).then(|| (kept - 1, factor * ratio * Quad::from_f64(shift)))
    };
    std::iter::successors(Some((power, Quad::ONE)), next).collect()
}

/// The atoms that need a shift of their own, and whose every lower power the model spans too.
fn shiftable_atoms(design: &Design) -> Vec<usize> {
    // With an intercept, centring the column is enough for an atom that only occurs by itself.
    let products = design.columns.iter().filter(|column| !design.intercept || !matches!(column.powers[..], [(_, 1)]));
    let mut atoms: PlIndexSet<_> = products.flat_map(|column| &column.powers).map(|factor| factor.0).collect();
    atoms.retain(|&atom| matches!(design.atoms[atom], Atom::Value(_)));
    let span = LazyCell::new(|| Span::of(design));
    // Two shifts also lower both atoms at once, so every product that can be reached is tried.
    let mut waiting: Vec<_> = design.columns.iter().map(|column| column.powers.clone()).collect();
    let mut seen = PlHashSet::default();
    while let Some(powers) = waiting.pop() {
        for (place, &(atom, _)) in powers.iter().enumerate() {
            if !atoms.contains(&atom) {
                continue;
            }
            let mut lower = powers.clone();
            lower[place].1 -= 1;
            lower.retain(|factor| factor.1 > 0);
            if span.written(&lower).is_none() {
                atoms.swap_remove(&atom);
            } else if seen.insert(lower.clone()) {
                waiting.push(lower);
            }
        }
    }
    atoms.into_iter().collect()
}
