//! Numbering rows by their keys, so that equal keys get one code.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use polars::prelude::PlHashMap;
use rayon::prelude::*;

use crate::hardware;

/// The most slots for keys that were met lately. They serve until the keys would fill a quarter of them.
const MOST_SLOTS: usize = 1 << 12;
/// Rows go through each step this many at a time, so that the processor can overlap their waits.
const BLOCK: usize = 128;

/// Goes through the parts in parallel, and gives `note` the rows' codes within their part. Answers with the first row of
/// each distinct key, and for each part the places of its codes among those.
pub(super) fn encode<K: Copy + Hash + Eq + Send, S: Default + Send>(
    parts: &mut [(Range<usize>, S)],
    note: impl Fn(&mut S, &[u32]) + Sync,
    key: impl Fn(usize) -> K + Copy + Sync,
) -> (Vec<usize>, Vec<Vec<u32>>) {
    let found = parts.par_iter_mut().map(|(rows, state)| {
        // In `parts` it would share a cache line with another thread's.
        let (mut own, mut codes) = (std::mem::take(state), Codes::new());
        codes.add(rows.clone(), key, |row| row, |codes| note(&mut own, codes));
        *state = own;
        codes
    });
    let mut found = found.collect::<Vec<_>>().into_iter();
    let mut all = found.next().unwrap_or_else(Codes::new);
    let mut places = vec![(0..all.first_rows.len() as u32).collect()];
    for Codes { by_key, first_rows } in found {
        let (mut its_places, mut owns) = (vec![0; first_rows.len()], by_key.values());
        let place =
            |shared: &[u32]| shared.iter().zip(&mut owns).for_each(|(&shared, &own)| its_places[own as usize] = shared);
        all.add(by_key.iter(), |(&key, _)| key, |(_, &own)| first_rows[own as usize], place);
        places.push(its_places);
    }
    (all.first_rows, places)
}

struct Codes<K> {
    by_key: PlHashMap<K, u32>,
    /// For each code, the row where it first appears.
    first_rows: Vec<usize>,
}

impl<K: Copy + Hash + Eq> Codes<K> {
    fn new() -> Self {
        Self { by_key: PlHashMap::default(), first_rows: Vec::new() }
    }

    #[inline(never)]
    fn add<T: Copy>(
        &mut self,
        mut items: impl ExactSizeIterator<Item = T>,
        key: impl Fn(T) -> K,
        row: impl Fn(T) -> usize,
        mut note: impl FnMut(&[u32]),
    ) {
        let hasher = self.by_key.hasher().clone();
        // Most columns have few values, and looking in one slot takes a fraction of the time that the map does.
        let slots = (items.len() / 16).next_power_of_two().min(MOST_SLOTS);
        let (mut lately, mut codes, mut keys) = (vec![None; slots], [0; BLOCK], Vec::new());
        while items.len() > 0 {
            let codes = &mut codes[..items.len().min(BLOCK)];
            if self.first_rows.len() <= slots / 4 {
                for (code, item) in codes.iter_mut().zip(&mut items) {
                    let key = key(item);
                    *code = match &mut lately[hash(&hasher, &key) as usize & (slots - 1)] {
                        Some((known, code)) if *known == key => *code,
                        slot => slot.insert((key, self.admit(key, row(item)))).1,
                    };
                }
            } else {
                for item in items.by_ref().take(BLOCK) {
                    let key = key(item);
                    let hash = hash(&hasher, &key);
                    self.by_key.raw_entry().from_hash(hash, |likely| {
                        hardware::fetch_around(likely);
                        true
                    });
                    keys.push((item, key, hash));
                }
                for (code, (item, key, hash)) in codes.iter_mut().zip(keys.drain(..)) {
                    *code = match self.by_key.raw_entry().from_key_hashed_nocheck(hash, &key) {
                        Some((_, &code)) => code,
                        None => self.admit(key, row(item)),
                    };
                }
            }
            note(codes);
        }
    }

    /// The code of a key that may be new.
    #[inline(never)]
    fn admit(&mut self, key: K, row: usize) -> u32 {
        if self.by_key.len() == self.by_key.capacity() {
            hardware::expect_bytes(3 * self.by_key.len() * size_of::<(K, u32)>());
        }
        *self.by_key.entry(key).or_insert_with(|| {
            self.first_rows.push(row);
            self.first_rows.len() as u32 - 1
        })
    }
}

#[inline(always)]
#[expect(clippy::manual_hash_one, reason = "`hash_one` is not inlined")]
fn hash(hasher: &impl BuildHasher, key: &impl Hash) -> u64 {
    let mut state = hasher.build_hasher();
    key.hash(&mut state);
    state.finish()
}
