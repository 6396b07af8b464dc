//! The shifted and scaled columns that solvers work on, and the way back to the formula's own units.

use polars::prelude::PlHashMap;
use qd::Quad;

use super::design::{Atom, Design};
use super::{Sample, Target};

/// Working column j is `(Π (atom − shift)^power − centre) × scale`. The target has the last centre and scale.
#[derive(Clone, Debug)]
pub(crate) struct Basis {
    pub(super) shifts: Vec<f64>,
    pub(crate) centres: Vec<f64>,
    pub(crate) scales: Vec<f64>,
}

/// A centre with few digits and a power of two near 1 / spread, so that using them rounds as little as can be.
fn round_centre_and_scale(values: &[f64], centred: bool) -> (f64, f64) {
    let first = if centred { values[0] } else { 0.0 };
    let reach = values.iter().fold(0.0, |reach: f64, value| reach.max((value - first).abs()));
    if !reach.is_normal() {
        return (first, 1.0);
    }
    let unit = f64::from_bits(reach.to_bits() & f64::INFINITY.to_bits());
    let mean = first + values.iter().map(|value| (value - first) / values.len() as f64).sum::<f64>();
    (if centred { (mean / unit * 64.0).round() / 64.0 * unit } else { 0.0 }, 1.0 / unit)
}

impl Basis {
    /// The columns just as they are written.
    pub(crate) fn raw(design: &Design) -> Self {
        let columns = design.width() + 1;
        Self { shifts: vec![0.0; design.atoms.len()], centres: vec![0.0; columns], scales: vec![1.0; columns] }
    }

    /// Columns of like size around zero. With `mix`, powers and products are taken of centred values too, which spans
    /// the same models but mixes the terms, and so does not suit a penalty.
    pub(crate) fn conditioned(sample: &Sample, mix: bool) -> Self {
        let design = &sample.design;
        let pilot = sample.thinned(1000);
        let mut basis = Self::raw(design);
        if mix && design.intercept {
            for atom in shiftable_atoms(design) {
                basis.shifts[atom] = round_centre_and_scale(&pilot.atom_values(atom), true).0;
            }
        }
        let columns = pilot.matrix(&basis);
        let scaled = design.width() + usize::from(design.target == Target::Number);
        for (column, values) in columns.chunks(pilot.len()).enumerate().take(scaled).skip(1) {
            (basis.centres[column], basis.scales[column]) = round_centre_and_scale(values, design.intercept);
        }
        basis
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

    /// Each working column as a weighted sum of the written ones.
    pub(crate) fn expansions(&self, design: &Design) -> Vec<Vec<(usize, Quad)>> {
        let places = places(design);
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
            let place = |powers: &[(usize, u32)]| {
                if *powers == design.columns[column].powers { column } else { places[powers] }
            };
            let centre = (0, Quad::from_f64(-self.centres[column] * self.scales[column]));
            sum.iter().map(|(powers, weight)| (place(powers), *weight)).chain([centre]).collect()
        };
        (0..design.width()).map(expand).collect()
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

fn places(design: &Design) -> PlHashMap<&[(usize, u32)], usize> {
    design.columns.iter().enumerate().rev().map(|(place, column)| (&column.powers[..], place)).collect()
}

/// The atoms that occur in powers or products, where every lower power is in the model too.
fn shiftable_atoms(design: &Design) -> Vec<usize> {
    let places = places(design);
    let mut helps = vec![false; design.atoms.len()];
    let mut allowed: Vec<_> = design.atoms.iter().map(|atom| matches!(atom, Atom::Value(_))).collect();
    for powers in design.columns.iter().map(|column| &column.powers) {
        for (place, &(atom, power)) in powers.iter().enumerate() {
            let mut lower = powers.clone();
            lower[place].1 -= 1;
            lower.retain(|factor| factor.1 > 0);
            allowed[atom] &= places.contains_key(&lower[..]);
            helps[atom] |= power > 1 || powers.len() > 1;
        }
    }
    (0..design.atoms.len()).filter(|&atom| helps[atom] && allowed[atom]).collect()
}
