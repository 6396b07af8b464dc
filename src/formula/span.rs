//! Which products of atoms a design's columns can add up to.

use polars::prelude::{PlHashMap, PlIndexSet};

use super::design::{Atom, Design};

/// Pairs of an atom that is a number and its power, or of a category and its level. Both are sorted.
type Pairs = Vec<(usize, u32)>;

pub(super) struct Span<'a> {
    design: &'a Design,
    /// The first column with these powers and these levels.
    places: PlHashMap<(Pairs, Pairs), usize>,
    /// For each product of numbers, the sets of categories that multiply it in some column.
    crossings: PlHashMap<Pairs, PlIndexSet<Vec<usize>>>,
}

fn split(design: &Design, powers: &[(usize, u32)]) -> (Pairs, Pairs) {
    let (mut numbers, mut levels) = (Vec::new(), Vec::new());
    for &(atom, power) in powers {
        match design.atoms[atom] {
            Atom::Value(_) => numbers.push((atom, power)),
            Atom::Is { category, level } => levels.push((category, level)),
        }
    }
    levels.sort_unstable();
    (numbers, levels)
}

impl<'a> Span<'a> {
    pub(super) fn of(design: &'a Design) -> Self {
        let mut span = Self { design, places: PlHashMap::default(), crossings: PlHashMap::default() };
        for column in design.fitted_columns() {
            let (numbers, levels) = split(design, &design.columns[column].powers);
            span.crossings.entry(numbers.clone()).or_default().insert(levels.iter().map(|level| level.0).collect());
            span.places.entry((numbers, levels)).or_insert(column);
        }
        span
    }

    /// The product of `powers` as a weighted sum of the design's columns, if it is one.
    pub(super) fn written(&self, powers: &[(usize, u32)]) -> Option<Vec<(usize, f64)>> {
        let (numbers, levels) = split(self.design, powers);
        self.rewritten(&numbers, levels, 0)
    }

    /// A category's indicators add up to 1. Those from `first` on may be used to put a level in, or to take one out.
    fn rewritten(&self, numbers: &Pairs, levels: Pairs, first: usize) -> Option<Vec<(usize, f64)>> {
        if let Some(&column) = self.places.get(&(numbers.clone(), levels.clone())) {
            return Some(vec![(column, 1.0)]);
        }
        let crossings = self.crossings.get(numbers)?;
        (first..self.design.categories.len()).find_map(|category| {
            let (own, rest): (Pairs, Pairs) = levels.iter().partition(|level| level.0 == category);
            let holds_all =
                |set: &Vec<usize>| set.contains(&category) && rest.iter().all(|level| set.contains(&level.0));
            let (mut sum, sign) = match own[..] {
                [] if crossings.iter().any(holds_all) => (Vec::new(), 1.0),
                [_] => (self.rewritten(numbers, rest.clone(), category + 1)?, -1.0),
                _ => return None,
            };
            let others = (0..self.design.categories[category].len() as u32).map(|level| (category, level));
            for other in others.filter(|other| !own.contains(other)) {
                let mut levels = [&rest[..], &[other]].concat();
                levels.sort_unstable();
                let part = self.rewritten(numbers, levels, category + 1)?;
                sum.extend(part.into_iter().map(|(column, weight)| (column, sign * weight)));
            }
            Some(sum)
        })
    }
}
