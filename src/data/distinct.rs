//! Finding a column's distinct values, and their order.

use std::array::from_fn;
use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use polars::prelude::*;
use polars_arrow::array::{Array, Int64Array, StaticArray, Utf8ViewArray};
use polars_utils::total_ord::TotalOrdWrap;
use rayon::prelude::*;

use super::column;
use crate::error::fail;
use crate::{Result, hardware};

/// More distinct values than this outgrow the cache.
const MOST_CACHED: usize = 1 << 13;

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

    /// Goes through the parts in parallel, and gives `note` each row's code. In each part those count from 0, in order
    /// of first appearance.
    pub(super) fn distinct<S: Default + Send>(
        &self,
        parts: &mut [(Range<usize>, S)],
        note: impl Fn(&mut S, u32) + Sync,
    ) -> Distinct {
        let found = parts.par_iter_mut().map(|(rows, state)| {
            // In `parts` it would share a cache line with another thread's.
            let mut own = std::mem::take(state);
            let firsts = self.encode(rows.clone(), |code| note(&mut own, code));
            *state = own;
            firsts
        });
        let found: Vec<_> = found.collect();
        // Encoding the parts' own first rows ties their codes together.
        let mut shared = Vec::new();
        let firsts = self.encode(found.concat().iter().copied(), |code| shared.push(code));
        let (order, mut rank) = (self.order(&firsts), vec![0; firsts.len()]);
        (0..).zip(&order).for_each(|(place, &code)| rank[code] = place);
        let mut ranks = shared.into_iter().map(|code| rank[code as usize]);
        Distinct {
            first_rows: order.into_iter().map(|code| firsts[code]).collect(),
            ranks: found.iter().map(|part| ranks.by_ref().take(part.len()).collect()).collect(),
        }
    }

    /// Gives `note` the code of each of `rows`, and answers with the row where each code first appears.
    fn encode(&self, rows: impl ExactSizeIterator<Item = usize> + Clone, note: impl FnMut(u32)) -> Vec<usize> {
        let mut seen = PlHashMap::new();
        match self {
            Self::Decimal(values) => {
                let values = &values[..];
                let key = |value: f64| (!value.is_nan()).then(|| (value + 0.0).to_bits());
                walk(
                    rows,
                    note,
                    #[inline(always)]
                    |row, next| code(&mut seen, key(values[row]), next),
                )
            }
            Self::Whole(values) => {
                // Most lie close together, and those need no hashing.
                let mut near = vec![u32::MAX; rows.len().min(1 << 18)];
                let lowest = values.non_null_values_iter().next().unwrap_or(0).wrapping_sub(near.len() as i64 / 2);
                walk(
                    rows,
                    note,
                    #[inline(always)]
                    |row, next| {
                        let value = values.get(row);
                        match value.and_then(|value| near.get_mut(usize::try_from(value.wrapping_sub(lowest)).ok()?)) {
                            Some(code) if *code != u32::MAX => Some(*code),
                            Some(code) => next.inspect(|&next| *code = next),
                            None => code(&mut seen, value.map(i64::cast_unsigned), next),
                        }
                    },
                )
            }
            Self::Text(values) => {
                let (mut short, mut middling, mut long) = (PlHashMap::new(), PlHashMap::new(), PlHashMap::new());
                let views = &values.views()[..];
                // Numbers are quicker to hash and compare than strings, whose bytes lie elsewhere.
                walk(
                    rows,
                    note,
                    #[inline(always)]
                    |row, next| match views[row] {
                        _ if values.is_null(row) => code(&mut seen, None, next),
                        view if view.is_inline() => code(&mut short, view.as_u128(), next),
                        view if view.length <= 32 => code(&mut middling, as_words(values.value(row).as_bytes()), next),
                        _ => code(&mut long, values.value(row), next),
                    },
                )
            }
        }
    }

    /// The places in `rows`, with numbers and dates by value, and text alphabetically whatever its case.
    fn order(&self, rows: &[usize]) -> Vec<usize> {
        fn by<K: Ord + Send>(rows: &[usize], key: impl Fn(usize) -> K + Sync) -> Vec<usize> {
            let mut keyed: Vec<_> = rows.par_iter().with_min_len(2000).map(|&row| key(row)).enumerate().collect();
            keyed.par_sort_unstable_by(|a, b| a.1.cmp(&b.1));
            keyed.into_iter().map(|keyed| keyed.0).collect()
        }
        match self {
            Self::Decimal(values) => by(rows, |row| (self.is_missing(row), TotalOrdWrap(values[row]))),
            Self::Whole(values) => by(rows, |row| (self.is_missing(row), values.value(row))),
            Self::Text(values) => by(rows, |row| {
                let text = values.get(row).unwrap_or_default();
                let lower = text.to_lowercase();
                let word =
                    |at: usize| u64::from_be_bytes(from_fn(|place| *lower.as_bytes().get(at + place).unwrap_or(&0)));
                // Keeping only what the words leave out saves freeing a string for every short name.
                let rest = Box::<[u8]>::from(lower.as_bytes().get(24..).unwrap_or_default());
                (self.is_missing(row), (word(0), word(8), word(16)), rest, lower.len(), text)
            }),
        }
    }
}

/// One part for each thread, since each finds most of the values anew.
pub(super) fn part_size(rows: usize) -> usize {
    rows.div_ceil(rayon::current_num_threads()).max(1 << 16)
}

/// `code_of` is given the next free code, which it takes for a value that is new. Given none, it only starts to fetch
/// what it will need for that row.
#[inline(always)]
fn walk(
    rows: impl Iterator<Item = usize> + Clone,
    mut note: impl FnMut(u32),
    mut code_of: impl FnMut(usize, Option<u32>) -> Option<u32>,
) -> Vec<usize> {
    let (mut firsts, mut later_rows) = (Vec::new(), rows.clone());
    later_rows.nth(16);
    for row in rows {
        if let Some(later) = later_rows.next().filter(|_| firsts.len() > MOST_CACHED) {
            code_of(later, None);
        }
        let Some(code) = code_of(row, Some(firsts.len() as u32)) else { continue };
        if code as usize == firsts.len() {
            firsts.push(row);
        }
        note(code);
    }
    firsts
}

#[inline(always)]
fn code<K: Hash + Eq>(seen: &mut PlHashMap<K, u32>, key: K, next: Option<u32>) -> Option<u32> {
    let Some(next) = next else {
        seen.raw_entry().from_hash(seen.hasher().hash_one(&key), |likely| {
            hardware::fetch_around(likely);
            true
        });
        return None;
    };
    // Nearly every key is an old one, and `get` is much quicker than `entry`.
    Some(seen.get(&key).copied().unwrap_or_else(|| *seen.entry(key).or_insert(next)))
}

/// Text of 8 to 32 bytes as four words, which overlap as they must, and its length.
#[inline(always)]
fn as_words(text: &[u8]) -> (u64, u64, u64, u64, u32) {
    let word = |at: usize| text[at.min(text.len() - 8)..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
    (word(0), word(8), word(16), word(24), text.len() as u32)
}

/// The first row of each distinct value in sort order, with a missing value last, and how many rows hold each.
pub(super) fn counts(series: &Series) -> Result<Vec<(usize, usize)>> {
    let (rows, size) = (series.len(), part_size(series.len()));
    let mut parts: Vec<_> = (0..rows).step_by(size).map(|start| (start..rows.min(start + size), Vec::new())).collect();
    let distinct = Values::of(series)?.distinct(&mut parts, |counts, code| match counts.get_mut(code as usize) {
        Some(count) => *count += 1,
        None => counts.push(1_u32),
    });
    let mut all: Vec<_> = distinct.first_rows.iter().map(|&row| (row, 0)).collect();
    for ((_, counts), ranks) in parts.iter().zip(&distinct.ranks) {
        counts.iter().zip(ranks).for_each(|(&count, &rank)| all[rank as usize].1 += count as usize);
    }
    Ok(all)
}
