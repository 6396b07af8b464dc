//! Finding a column's distinct values, and their order.

use std::array::from_fn;
use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use polars::prelude::*;
use polars_arrow::array::{Array, Int64Array, Utf8ViewArray};
use polars_utils::total_ord::TotalOrdWrap;
use rayon::prelude::*;

use super::codes::encode;
use super::column;
use crate::Result;
use crate::error::fail;

/// A column, in the form in which its values are told apart.
pub(super) enum Values<'a> {
    Decimal(Cow<'a, [f64]>),
    Whole(Int64Array),
    Text(Utf8ViewArray),
}

/// The distinct values in sort order. A missing value counts as one, and comes last.
pub(super) struct Distinct {
    /// For each, the first row that holds it.
    pub(super) first_rows: Vec<usize>,
    /// For each part of the rows, and each code that was given in it, the value's place in the order.
    pub(super) ranks: Vec<Vec<u32>>,
}

impl<'a> Values<'a> {
    pub(super) fn of(series: &'a Series) -> Result<Self> {
        let dtype = series.dtype();
        if dtype.is_float() {
            return Ok(Self::Decimal(column::series_numbers(series)?));
        } else if dtype.is_integer() || dtype.is_bool() || dtype.is_temporal() {
            let whole = series.to_physical_repr().cast(&DataType::Int64)?;
            return Ok(Self::Whole(whole.i64()?.rechunk().downcast_as_array().clone()));
        }
        let Ok(text) = series.cast(&DataType::String) else {
            fail!("Column `{}` holds {dtype}, which cannot serve as categories.", series.name())
        };
        Ok(Self::Text(text.str()?.rechunk().downcast_as_array().clone()))
    }

    pub(super) fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Decimal(values) => values[row].is_nan(),
            Self::Whole(values) => values.is_null(row),
            Self::Text(values) => values.is_null(row),
        }
    }

    /// Goes through the parts in parallel, and gives `note` the rows' codes. In each part those count from 0, in order
    /// of first appearance.
    pub(super) fn distinct<S: Default + Send>(
        &self,
        parts: &mut [(Range<usize>, S)],
        note: impl Fn(&mut S, &[u32]) + Sync,
    ) -> Distinct {
        let (firsts, mut ranks) = match self {
            Self::Decimal(values) => {
                let values = &values[..];
                encode(
                    parts,
                    note,
                    move |row| if values[row].is_nan() { u64::MAX } else { (values[row] + 0.0).to_bits() },
                )
            }
            Self::Whole(whole) if whole.null_count() == 0 => {
                let values = &whole.values()[..];
                encode(parts, note, move |row| values[row])
            }
            Self::Whole(whole) => {
                let (values, is_present) = (&whole.values()[..], presence(whole));
                encode(parts, note, move |row| is_present(row).then(|| values[row]))
            }
            Self::Text(texts) => {
                let is_present = presence(texts);
                encode(
                    parts,
                    note,
                    #[inline(always)]
                    move |row| if is_present(row) { TextKey::of(texts, row) } else { TextKey::MISSING },
                )
            }
        };
        let (order, mut rank) = (self.order(&firsts), vec![0; firsts.len()]);
        (0..).zip(&order).for_each(|(place, &code)| rank[code] = place);
        ranks.iter_mut().flatten().for_each(|code| *code = rank[*code as usize]);
        Distinct { first_rows: order.into_iter().map(|code| firsts[code]).collect(), ranks }
    }

    /// The places in `rows`, with numbers and dates by value, and text alphabetically whatever its case.
    fn order(&self, rows: &[usize]) -> Vec<usize> {
        fn by<K: Ord + Send>(rows: &[usize], key: impl Fn(usize) -> K + Sync) -> Vec<(usize, K)> {
            let mut keyed: Vec<_> = rows.par_iter().with_min_len(2000).map(|&row| key(row)).enumerate().collect();
            keyed.par_sort_unstable_by(|a, b| a.1.cmp(&b.1));
            keyed
        }
        fn places<K>(keyed: Vec<(usize, K)>) -> Vec<usize> {
            keyed.into_iter().map(|keyed| keyed.0).collect()
        }
        match self {
            Self::Decimal(values) => places(by(rows, |row| (self.is_missing(row), TotalOrdWrap(values[row])))),
            Self::Whole(values) => places(by(rows, |row| (self.is_missing(row), values.value(row)))),
            Self::Text(values) => {
                let mut keyed = by(rows, |row| values.get(row).map_or((u64::MAX, 0, 0), lower_case_start));
                for tied in keyed.chunk_by_mut(|a, b| a.1 == b.1).filter(|tied| tied.len() > 1) {
                    let texts = |&(place, _): &(usize, _)| values.value(rows[place]);
                    tied.par_sort_by_cached_key(|keyed| (texts(keyed).to_lowercase(), texts(keyed)));
                }
                places(keyed)
            }
        }
    }
}

#[inline(always)]
fn presence(values: &impl Array) -> impl Fn(usize) -> bool + Copy + Sync {
    let present = values.validity();
    move |row| present.is_none_or(|present| present.get_bit(row))
}

/// The first 24 bytes in lower case, as numbers that sort as they do.
fn lower_case_start(text: &str) -> (u64, u64, u64) {
    let lower = if text.is_ascii() { Cow::Borrowed(text) } else { text.to_lowercase().into() };
    let (mut start, length) = ([0; 24], lower.len().min(24));
    start[..length].copy_from_slice(&lower.as_bytes()[..length]);
    start.make_ascii_lowercase();
    from_fn(|word| u64::from_be_bytes(start.as_chunks().0[word])).into()
}

/// Numbers are quicker to hash and compare than strings, whose bytes lie elsewhere.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TextKey<'a> {
    /// Up to 32 bytes as four words, which overlap as they must, and the length.
    Short(u64, u64, u64, u64, u32),
    Long(&'a str),
}

impl Hash for TextKey<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::Short(a, b, c, d, _) => {
                state.write_u128(u128::from(a) << 64 | u128::from(b));
                state.write_u128(u128::from(c) << 64 | u128::from(d));
            }
            Self::Long(text) => text.hash(state),
        }
    }
}

impl<'a> TextKey<'a> {
    const MISSING: Self = Self::Short(0, 0, 0, 0, u32::MAX);

    #[inline(always)]
    fn of(texts: &'a Utf8ViewArray, row: usize) -> Self {
        let view = texts.views()[row];
        if view.is_inline() {
            return Self::Short(view.as_u128() as u64, (view.as_u128() >> 64) as u64, 0, 0, view.length);
        }
        let text = texts.value(row);
        let word = |at: usize| {
            text.as_bytes()[at.min(text.len() - 8)..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word))
        };
        if text.len() <= 32 { Self::Short(word(0), word(8), word(16), word(24), view.length) } else { Self::Long(text) }
    }
}

/// One part for each thread, since each finds most of the values anew.
pub(super) fn part_size(rows: usize) -> usize {
    rows.div_ceil(rayon::current_num_threads()).max(1 << 16)
}

/// The first row of each distinct value in sort order, with a missing value last, and how many rows hold each.
pub(super) fn counts(series: &Series) -> Result<Vec<(usize, usize)>> {
    let (rows, size) = (series.len(), part_size(series.len()));
    let mut parts: Vec<_> = (0..rows).step_by(size).map(|start| (start..rows.min(start + size), Vec::new())).collect();
    let distinct = Values::of(series)?.distinct(&mut parts, |counts, codes| {
        counts.resize(codes.iter().map(|code| code + 1).fold(counts.len() as u32, u32::max) as usize, 0_u32);
        let counts = &mut counts[..];
        codes.iter().for_each(|&code| counts[code as usize] += 1);
    });
    let mut all: Vec<_> = distinct.first_rows.iter().map(|&row| (row, 0)).collect();
    for ((_, counts), ranks) in parts.iter().zip(&distinct.ranks) {
        counts.iter().zip(ranks).for_each(|(&count, &rank)| all[rank as usize].1 += count as usize);
    }
    Ok(all)
}
