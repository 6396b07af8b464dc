//! A column read as categories.

use polars::prelude::*;
use rayon::prelude::*;

use super::column;
use super::distinct::{Distinct, Values, part_size};
use crate::error::{fail, suggestion};
use crate::{Result, hardware};

/// The code of a row that has no value.
pub(crate) const MISSING: u32 = u32::MAX;

/// A column's distinct values in sort order, and which of them each row holds.
#[derive(Clone, Debug)]
pub(crate) struct Levels {
    pub(crate) names: Vec<String>,
    pub(crate) codes: Vec<u32>,
    /// For each level, a row that holds it.
    pub(crate) first_rows: Vec<usize>,
}

impl Levels {
    pub(crate) fn of(series: &Series) -> Result<Self> {
        Self::find(series, false)
    }

    pub(crate) fn named(frame: &DataFrame, name: &str) -> Result<Self> {
        Self::of(column::find(frame, name)?)
    }

    /// With the missing values as a last level of their own, so that no row goes uncounted.
    pub(crate) fn counting_missing(frame: &DataFrame, name: &str) -> Result<Self> {
        Self::find(column::find(frame, name)?, true)
    }

    fn find(series: &Series, counts_missing: bool) -> Result<Self> {
        let (values, size) = (Values::of(series)?, part_size(series.len()));
        let mut codes = hardware::zeros(series.len());
        let parts = (0..).step_by(size).zip(codes.chunks_mut(size));
        let mut parts: Vec<_> = parts.map(|(start, codes)| (start..start + codes.len(), codes)).collect();
        let Distinct { mut first_rows, ranks } = values.distinct(&mut parts, |rest, codes| {
            rest.split_off_mut(..codes.len()).unwrap_or_default().copy_from_slice(codes)
        });
        first_rows.pop_if(|row| !counts_missing && values.is_missing(*row));
        codes.par_chunks_mut(size).zip(ranks).for_each(|(codes, mut ranks)| {
            ranks.iter_mut().filter(|rank| **rank as usize == first_rows.len()).for_each(|rank| *rank = MISSING);
            codes.iter_mut().for_each(|code| *code = ranks[*code as usize]);
        });
        let name = |&row: &usize| match &values {
            _ if values.is_missing(row) => "(missing)".to_owned(),
            Values::Decimal(values) => (values[row] + 0.0).to_string(),
            Values::Whole(values) if series.dtype().is_signed_integer() => values.value(row).to_string(),
            Values::Whole(_) => cell_text(series, row),
            Values::Text(values) => values.value(row).to_owned(),
        };
        Ok(Self { names: first_rows.iter().map(name).collect(), codes, first_rows })
    }

    /// The rows of each level.
    pub(crate) fn groups(&self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.names.len()];
        for (row, &code) in self.codes.iter().enumerate().filter(|(_, code)| **code != MISSING) {
            groups[code as usize].push(row);
        }
        groups
    }
}

/// Where `level` stands among the `names` of `column`'s levels.
pub(crate) fn position(names: &[String], level: &str, column: &str) -> Result<usize> {
    match names.iter().position(|name| name == level) {
        Some(position) => Ok(position),
        None => fail!(
            "`{column}` has no value `{level}`. {}",
            suggestion(level, "values", names.iter().map(String::as_str))
        ),
    }
}

/// One cell as text, with no quotes around it.
pub(crate) fn cell_text(series: &Series, row: usize) -> String {
    series.get(row).map(|value| value.str_value().into_owned()).unwrap_or_default()
}
