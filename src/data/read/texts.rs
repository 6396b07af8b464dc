//! A column of text as it grows.

use polars::prelude::ArrowDataType;
use polars_arrow::array::builder::{ShareStrategy, StaticArrayBuilder};
use polars_arrow::array::{MutableBinaryViewArray, Utf8ViewArray, Utf8ViewArrayBuilder, View};

use crate::hardware;

/// Cells are either pushed, for one run of rows, or appended from such runs.
pub(super) struct Texts {
    pushed: MutableBinaryViewArray<str>,
    appended: Utf8ViewArrayBuilder,
}

impl Texts {
    pub(super) fn with_room(rows: usize) -> Self {
        let mut appended = Utf8ViewArrayBuilder::new(ArrowDataType::Utf8View);
        hardware::expect_bytes(rows * size_of::<View>());
        appended.reserve(rows);
        Self { pushed: MutableBinaryViewArray::with_capacity(rows), appended }
    }

    pub(super) fn len(&self) -> usize {
        self.pushed.len() + self.appended.len()
    }

    /// It is quicker if `cell` is a part of `source`.
    #[inline(always)]
    pub(super) fn push(&mut self, cell: &str, source: &str) {
        let start = cell.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
        let from_start = source.as_bytes().get(start..).and_then(<[u8]>::first_chunk);
        let Some(&bytes) = from_start.filter(|_| cell.len() <= View::MAX_INLINE_SIZE as usize) else {
            return self.pushed.push_value_ignore_validity(cell);
        };
        // One load and a mask, where polars would call `memcpy`.
        let bits = u128::from_le_bytes(bytes) & ((1 << (8 * cell.len())) - 1);
        let [prefix, buffer_idx, offset] = [0, 32, 64].map(|shift| (bits >> shift) as u32);
        self.pushed.push_view(View { length: cell.len() as u32, prefix, buffer_idx, offset }, &[]);
    }

    pub(super) fn pushed(&self) -> impl Iterator<Item = &str> {
        self.pushed.values_iter()
    }

    pub(super) fn append(&mut self, run: Self) {
        self.appended.extend(&run.pushed.freeze(), ShareStrategy::Always);
    }

    pub(super) fn appended(self) -> Utf8ViewArray {
        self.appended.freeze()
    }
}
