//! The rows of a frame that a model uses, handed to solvers a block at a time so that they need no copy of the data.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, MatMut, MatRef};
use polars::prelude::{Column, DataFrame, IdxSize, IntoColumn, PlHashMap};
use rayon::prelude::*;

use super::Basis;
use super::design::{Atom, Design};
use super::folds::Folds;
use crate::Result;
use crate::data::column::{self, Numeric};
use crate::data::levels::MISSING;
use crate::notice::{Warning, checkpoint};
use crate::{hardware, product};

/// Work is cut into this many parts whatever the number of cores, so that sums do not depend on the machine.
const MOST_PARTS: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Columns {
    pub(super) numbers: PlHashMap<String, Numeric>,
    pub(super) codes: Vec<Vec<u32>>,
    /// Empty when only predicting.
    pub(super) targets: Vec<f64>,
    pub(super) weights: Option<Vec<f64>>,
}

/// Rows of a frame, seen through a design.
#[derive(Clone, Debug)]
pub struct Sample {
    pub(crate) design: Arc<Design>,
    pub(crate) frame: DataFrame,
    pub(super) columns: Arc<Columns>,
    /// The rows in use, in order, unless all are.
    pub(super) rows: Option<Arc<[IdxSize]>>,
    /// In a training part of a cross-validation, the folds and which of them it lacks.
    pub(super) all_but_fold: Option<(Arc<Folds>, usize)>,
    pub(super) weight_column: Option<String>,
    pub(crate) warnings: Vec<Warning>,
}

/// Some rows as working columns, one after the other: ones, the terms, and last the target.
pub(crate) struct Block<'a> {
    pub(crate) values: &'a mut [f64],
    pub(crate) rows: usize,
    pub(crate) weights: Option<&'a [f64]>,
}

impl Block<'_> {
    pub(crate) fn all(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(self.values, self.rows, self.values.len() / self.rows)
    }

    pub(crate) fn inputs(&self) -> MatRef<'_, f64> {
        self.all().subcols(0, self.values.len() / self.rows - 1)
    }

    pub(crate) fn targets(&self) -> &[f64] {
        &self.values[self.values.len() - self.rows..]
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Multiplies each row by the root of its weight, which turns weighted least squares into the plain kind.
    pub(crate) fn apply_weights(&mut self) {
        if let Some(weights) = self.weights.take() {
            let roots: Vec<_> = weights.iter().map(|weight| weight.sqrt()).collect();
            self.values
                .chunks_mut(self.rows)
                .for_each(|column| column.iter_mut().zip(&roots).for_each(|(value, root)| *value *= root));
        }
    }
}

/// The frame's rows that one block holds.
#[derive(Clone, Copy)]
enum Rows<'a> {
    Run { start: usize, count: usize },
    Listed(&'a [IdxSize]),
}

impl Rows<'_> {
    fn len(self) -> usize {
        match self {
            Self::Run { count, .. } => count,
            Self::Listed(rows) => rows.len(),
        }
    }

    fn of<T: Copy>(self, values: &[T]) -> Cow<'_, [T]> {
        match self {
            Self::Run { start, count } => Cow::Borrowed(&values[start..start + count]),
            Self::Listed(rows) => rows.iter().map(|&row| values[row as usize]).collect(),
        }
    }
}

impl Sample {
    pub(crate) fn len(&self) -> usize {
        self.rows.as_ref().map_or(self.frame.height(), |rows| rows.len())
    }

    /// Which row of the frame is the sample's row `place`.
    pub(crate) fn row(&self, place: usize) -> usize {
        self.rows.as_ref().map_or(place, |rows| rows[place] as usize)
    }

    fn span(&self, start: usize, count: usize) -> Rows<'_> {
        self.rows.as_ref().map_or(Rows::Run { start, count }, |rows| Rows::Listed(&rows[start..start + count]))
    }

    pub(crate) fn targets(&self) -> Cow<'_, [f64]> {
        self.span(0, self.len()).of(&self.columns.targets)
    }

    pub(crate) fn weights(&self) -> Option<Cow<'_, [f64]>> {
        self.columns.weights.as_ref().map(|weights| self.span(0, self.len()).of(weights))
    }

    pub(crate) fn weight_column(&self) -> Option<&str> {
        self.weight_column.as_deref()
    }

    /// What each row is multiplied by to turn weighted least squares into the plain kind.
    pub(crate) fn root_weights(&self) -> Vec<f64> {
        self.weights()
            .map_or_else(|| vec![1.0; self.len()], |weights| weights.iter().map(|weight| weight.sqrt()).collect())
    }

    pub(crate) fn total_weight(&self) -> f64 {
        self.weights().map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    /// The sample's rows at `places`.
    pub(crate) fn subset(&self, places: impl Iterator<Item = usize>) -> Self {
        Self {
            rows: Some(places.map(|place| self.row(place) as IdxSize).collect()),
            all_but_fold: None,
            ..self.clone()
        }
    }

    /// The same rows through some of the design's `columns`, of which the intercept's is the first.
    pub(crate) fn with_columns(&self, columns: &[usize]) -> Self {
        let columns = columns.iter().map(|&column| self.design.columns[column].clone()).collect();
        Self { design: Arc::new(Design { columns, ..Design::clone(&self.design) }), all_but_fold: None, ..self.clone() }
    }

    /// At most `most` rows, spread over the whole sample.
    pub(crate) fn thinned(&self, most: usize) -> Self {
        if self.len() <= most {
            return self.clone();
        }
        // Uneven steps, so that data which repeats in a cycle is not always met at one phase.
        let place = |step: usize| {
            let (from, to) = (step * self.len() / most, (step + 1) * self.len() / most);
            from + ((step as f64 * 0.618_033_988_75).fract() * (to - from) as f64) as usize
        };
        self.subset((0..most).map(place))
    }

    /// One value per row of the sample, spread out to one per row of the frame, with NaN for the rows not used.
    pub(crate) fn lined_up(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut all = vec![f64::NAN; self.frame.height()];
        values.into_iter().enumerate().for_each(|(place, value)| all[self.row(place)] = value);
        all
    }

    /// An input's mean, or its commonest level, as a column of one row.
    pub(crate) fn typical(&self, input: &str) -> Result<Column> {
        let all = self.span(0, self.len());
        let Some((category, _, levels)) = self.design.categories.get_full(input) else {
            return Ok(column::from_numbers(
                input,
                [crate::data::summary::mean_and_spread(&self.numbers(input, all)).0],
            ));
        };
        let codes = all.of(&self.columns.codes[category]);
        let mut counts = vec![0; levels.len()];
        codes.iter().for_each(|&code| counts[code as usize] += 1);
        let commonest =
            (0..codes.len()).min_by_key(|&place| (std::cmp::Reverse(counts[codes[place] as usize]), codes[place]));
        Ok(column::find(&self.frame, input)?.slice(self.row(commonest.unwrap_or(0)) as i64, 1).into_column())
    }

    fn numbers(&self, name: &str, rows: Rows<'_>) -> Cow<'_, [f64]> {
        match rows {
            Rows::Run { start, count } => self.columns.numbers[name].range(start, count),
            Rows::Listed(rows) => self.columns.numbers[name].gather(rows).into(),
        }
    }

    fn atom(&self, atom: usize, rows: Rows<'_>) -> Cow<'_, [f64]> {
        match &self.design.atoms[atom] {
            Atom::Value(expression) => expression.evaluate(rows.len(), &|name| self.numbers(name, rows)),
            Atom::Is { category, level } => {
                let indicator = |&code: &u32| if code == MISSING { f64::NAN } else { f64::from(code == *level) };
                rows.of(&self.columns.codes[*category]).iter().map(indicator).collect()
            }
        }
    }

    pub(super) fn atom_values(&self, atom: usize) -> Cow<'_, [f64]> {
        self.atom(atom, self.span(0, self.len()))
    }

    fn fill(&self, basis: &Basis, rows: Rows<'_>, index: usize, column: &mut [f64]) {
        let (centre, scale) = (basis.centres[index], basis.scales[index]);
        let mut set = |values: &[f64], shift: f64| {
            hardware::map_run(values, column, move |value| (value - shift - centre) * scale);
        };
        match self.design.columns.get(index).map(|column| &column.powers[..]) {
            Some(&[(atom, 1)]) => set(&self.atom(atom, rows), basis.shifts[atom]),
            Some(powers) => {
                let mut product = vec![1.0; rows.len()];
                for &(atom, power) in powers {
                    let values = self.atom(atom, rows);
                    for _ in 0..power {
                        product
                            .iter_mut()
                            .zip(values.iter())
                            .for_each(|(out, value)| *out *= value - basis.shifts[atom]);
                    }
                }
                set(&product, 0.0);
            }
            None if self.columns.targets.is_empty() => {}
            None => set(&rows.of(&self.columns.targets), 0.0),
        }
    }

    /// Working column `index`, or past the last of them the target, into `column`.
    pub(super) fn fill_column(&self, basis: &Basis, index: usize, column: &mut [f64]) {
        self.fill(basis, self.span(0, self.len()), index, column);
    }

    /// All the working columns, and last the target.
    pub(crate) fn matrix(&self, basis: &Basis) -> Mat<f64> {
        let mut matrix = hardware::zero_matrix(self.len(), self.design.width() + 1);
        self.write_columns(basis, matrix.as_mut(), &|_| {});
        matrix
    }

    /// As many of those as `matrix` holds, each put through `change` while it is in the cache.
    pub(crate) fn write_columns(&self, basis: &Basis, matrix: MatMut<'_, f64>, change: &(dyn Fn(&mut [f64]) + Sync)) {
        let columns: Vec<_> = matrix.col_iter_mut().collect();
        columns.into_par_iter().enumerate().with_min_len(hardware::columns_per_task(self.len())).for_each(
            |(index, column)| {
                let column = column.try_as_col_major_mut().expect("matrices are stored by column").as_slice_mut();
                self.fill_column(basis, index, column);
                change(column);
            },
        );
    }

    /// For each working column, the sums of what `term` makes of each run of its rows.
    pub(crate) fn column_sums<const N: usize>(
        &self,
        basis: &Basis,
        term: impl Fn(Range<usize>, &[f64]) -> [f64; N] + Sync,
    ) -> Vec<[f64; N]> {
        const RUN: usize = 1024;
        let of_column = |index: usize| {
            checkpoint();
            let mut buffer = [0.0; RUN];
            (0..self.len()).step_by(RUN).fold([0.0; N], |sums, first| {
                let values = &mut buffer[..RUN.min(self.len() - first)];
                self.fill(basis, self.span(first, values.len()), index, values);
                let more = term(first..first + values.len(), values);
                std::array::from_fn(|place| sums[place] + more[place])
            })
        };
        (0..self.design.width()).into_par_iter().map(of_column).collect()
    }

    fn block_rows(&self) -> usize {
        let columns = self.design.width() + 1;
        hardware::block_rows(columns, 2 * columns)
    }

    /// Each has several blocks, since its state may be a square as wide as the design.
    fn parts(&self) -> impl Iterator<Item = Range<usize>> {
        // A power of two, which cores share evenly.
        let parts = 1 << (self.len() / (4 * self.block_rows())).clamp(1, MOST_PARTS).ilog2();
        (0..parts).map(move |part| part * self.len() / parts..(part + 1) * self.len() / parts)
    }

    fn blocks(&self, basis: &Basis, part: Range<usize>, mut step: impl FnMut(Block<'_>)) {
        let (columns, block_rows) = (self.design.width() + 1, self.block_rows());
        let mut buffer = vec![0.0; block_rows.min(part.len()) * columns];
        for first in part.clone().step_by(block_rows) {
            checkpoint();
            let rows = self.span(first, block_rows.min(part.end - first));
            let values = &mut buffer[..rows.len() * columns];
            values.chunks_mut(rows.len()).enumerate().for_each(|(index, column)| self.fill(basis, rows, index, column));
            let weights = self.columns.weights.as_ref().map(|weights| rows.of(weights));
            step(Block { values, rows: rows.len(), weights: weights.as_deref() });
        }
    }

    /// Feeds the rows to `step` block by block, in parallel, and gives each part's state in the order of the rows.
    pub(crate) fn fold<S: Send>(
        &self,
        basis: &Basis,
        start: impl Fn() -> S + Sync,
        step: impl Fn(&mut S, Block<'_>) + Sync,
    ) -> Vec<S> {
        let part = |part: Range<usize>| {
            let mut state = start();
            self.blocks(basis, part, |block| step(&mut state, block));
            state
        };
        self.parts().collect::<Vec<_>>().into_par_iter().map(part).collect()
    }

    /// The lower triangle of AᵀA, where A holds the weighted working columns and last the target.
    pub(crate) fn gram(&self, basis: &Basis) -> Mat<f64> {
        let size = self.design.width() + 1;
        hardware::expect_large_columns();
        let add = |gram: &mut Mat<f64>, mut block: Block<'_>| {
            block.apply_weights();
            product::add_symmetric(gram.as_mut(), block.all(), block.all());
        };
        let mut parts = self.fold(basis, || Mat::zeros(size, size), add).into_iter();
        let mut sum = parts.next().expect("a sample has at least one part");
        parts.for_each(|part| sum += part);
        sum
    }

    /// The `each` values that `write` gives for every row of a block, joined in the order of the rows.
    pub(crate) fn collect<T: Default + Clone + Send>(
        &self,
        basis: &Basis,
        each: usize,
        write: impl Fn(Block<'_>, &mut [T]) + Sync,
    ) -> Vec<T> {
        let mut all = hardware::zeros(self.len() * each);
        let mut rest = &mut all[..];
        let shares = self.parts().map(|rows| (rest.split_off_mut(..rows.len() * each).unwrap_or_default(), rows));
        shares.collect::<Vec<_>>().into_par_iter().for_each(|(mut share, rows)| {
            self.blocks(basis, rows, |block| {
                let out = share.split_off_mut(..block.rows * each).unwrap_or_default();
                write(block, out)
            })
        });
        all
    }
}
