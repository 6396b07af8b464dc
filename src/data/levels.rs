//! A column read as categories.

use std::hash::Hash;

use polars::prelude::*;
use polars_arrow::array::{Array, StaticArray, View};
use rayon::prelude::*;

use super::column;
use crate::error::{fail, suggestion};
use crate::{Result, hardware};

/// The code of a row that has no value.
pub(crate) const MISSING: u32 = u32::MAX;

const PART: usize = 1 << 16;

/// A column's distinct values in sort order, and which of them each row holds.
#[derive(Clone, Debug)]
pub(crate) struct Levels {
    pub(crate) names: Vec<String>,
    pub(crate) codes: Vec<u32>,
    /// For each level, a row that holds it.
    pub(crate) first_rows: Vec<usize>,
}

impl Levels {
    /// Numbers and dates sort by value, and text alphabetically whatever its case.
    pub(crate) fn of(series: &Series) -> Result<Self> {
        if series.dtype().is_float() {
            let values = column::series_numbers(series)?;
            let (codes, mut firsts) =
                encode(values.len(), |row| (!values[row].is_nan()).then(|| (values[row] + 0.0).to_bits()));
            firsts.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
            return Ok(Self::ordered(codes, firsts, |row| (values[row] + 0.0).to_string()));
        }
        if series.dtype().is_integer() || series.dtype().is_bool() || series.dtype().is_temporal() {
            let whole = series.to_physical_repr().cast(&DataType::Int64)?;
            let whole = whole.i64()?.rechunk();
            let whole = whole.downcast_as_array();
            let (codes, mut firsts) = encode(whole.len(), |row| whole.get(row));
            firsts.par_sort_by_cached_key(|&row| whole.get(row));
            let is_plain = series.dtype().is_signed_integer();
            let name = |row| if is_plain { whole.value(row).to_string() } else { cell_text(series, row) };
            return Ok(Self::ordered(codes, firsts, name));
        }
        let Ok(text) = series.cast(&DataType::String) else {
            fail!("Column `{}` holds {}, which cannot serve as categories.", series.name(), series.dtype())
        };
        let text = text.str()?.rechunk();
        let text = text.downcast_as_array();
        let name = |row| text.value(row);
        // Short text lies inside its view, which is quicker to hash and compare than a string.
        let views = &text.views()[..];
        let key = |row: usize| match views[row] {
            _ if text.is_null(row) => None,
            view if view.is_inline() => Some(Ok(view.as_u128())),
            _ => Some(Err(name(row))),
        };
        let (codes, mut firsts) =
            match text.null_count() == 0 && views.par_iter().with_min_len(PART).all(View::is_inline) {
                true => encode(series.len(), |row| Some(views[row].as_u128())),
                false => encode(series.len(), key),
            };
        firsts.par_sort_by_cached_key(|&row| (name(row).to_lowercase(), name(row)));
        Ok(Self::ordered(codes, firsts, |row| name(row).to_owned()))
    }

    pub(crate) fn named(frame: &DataFrame, name: &str) -> Result<Self> {
        Self::of(column::find(frame, name)?)
    }

    fn ordered(mut codes: Vec<u32>, first_rows: Vec<usize>, name: impl Fn(usize) -> String) -> Self {
        let mut rank = vec![0; first_rows.len()];
        for (place, &row) in first_rows.iter().enumerate() {
            rank[codes[row] as usize] = place as u32;
        }
        codes.par_chunks_mut(PART).for_each(|codes| recode(codes, &rank));
        Self { names: first_rows.iter().map(|&row| name(row)).collect(), codes, first_rows }
    }

    /// Makes the missing values a last level of their own, so that no row goes uncounted.
    pub(crate) fn with_missing_level(mut self) -> Self {
        // `contains` vectorises and `position` does not, and most columns have no gaps.
        if self.codes.contains(&MISSING)
            && let Some(row) = self.codes.iter().position(|&code| code == MISSING)
        {
            let last = self.names.len() as u32;
            self.codes.iter_mut().for_each(|code| *code = last.min(*code));
            self.names.push("(missing)".to_owned());
            self.first_rows.push(row);
        }
        self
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

fn recode(codes: &mut [u32], new: &[u32]) {
    codes.iter_mut().for_each(|code| *code = new.get(*code as usize).copied().unwrap_or(MISSING));
}

/// The code of each of `rows` in order of first appearance, into `codes`. Gives the row where each first appears.
fn encode_rows<K: Hash + Eq>(
    rows: impl Iterator<Item = usize>,
    codes: &mut [u32],
    key: &impl Fn(usize) -> Option<K>,
) -> Vec<usize> {
    let (mut seen, mut firsts) = (PlHashMap::new(), Vec::new());
    for (row, code) in rows.zip(codes) {
        let Some(key) = key(row) else {
            *code = MISSING;
            continue;
        };
        // Nearly every key is an old one, and `get` is much quicker than `entry`.
        *code = seen.get(&key).copied().unwrap_or_else(|| {
            seen.insert(key, firsts.len() as u32);
            firsts.push(row);
            firsts.len() as u32 - 1
        });
    }
    firsts
}

/// Encodes parts of the rows in parallel, and then the parts' own first rows, which ties their codes together.
fn encode<K: Hash + Eq>(rows: usize, key: impl Fn(usize) -> Option<K> + Sync) -> (Vec<u32>, Vec<usize>) {
    // One part for each thread, since each finds most of the levels anew.
    let (mut codes, size) = (hardware::zeros(rows), rows.div_ceil(rayon::current_num_threads()).max(PART));
    let parts = codes.par_chunks_mut(size).enumerate();
    let parts: Vec<_> = parts.map(|(part, codes)| encode_rows(part * size..rows, codes, &key)).collect();
    let mut shared = vec![0; parts.iter().map(Vec::len).sum()];
    let firsts = encode_rows(parts.iter().flatten().copied(), &mut shared, &key);
    let mut rest = &shared[..];
    let each: Vec<_> = parts.iter().filter_map(|part| rest.split_off(..part.len())).collect();
    // The first part's codes are the shared ones already.
    codes.par_chunks_mut(size).zip(each).skip(1).for_each(|(codes, shared)| recode(codes, shared));
    (codes, firsts)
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
