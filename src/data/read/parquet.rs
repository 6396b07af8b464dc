//! Parquet files, which polars decodes a row group of a column at a time.
//!
//! Its own reader would take the whole file at once and copy the row groups together afterwards, and all that fresh
//! memory costs more than the decoding.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use polars::prelude::*;
use polars_arrow::array::{PrimitiveArray, View, new_empty_array};
use polars_arrow::bitmap::OptBitmapBuilder;
use polars_parquet::read::{self, BasicDecompressor, Filter, PageReader, RowGroupMetadata};
use rayon::prelude::*;

use super::{check_size, source};
use crate::{Error, Result, hardware};

pub(super) const MAGIC: &[u8; 4] = b"PAR1";

/// What a cell of text takes at least, which is more than a number does.
const VIEW_BYTES: usize = size_of::<View>();

type Fetch<'a> = &'a (dyn Fn(Range<u64>) -> std::io::Result<Vec<u8>> + Sync);

pub(super) fn read(mut file: impl Read + Seek + Send, max_rows: Option<usize>) -> Result<DataFrame> {
    let read = || {
        let size = file.seek(SeekFrom::End(0))?;
        let about = read::read_metadata(&mut file).map_err(unreadable)?;
        let file = Mutex::new(file);
        let fetch = |range: Range<u64>| {
            let length = range.end.min(size).saturating_sub(range.start);
            let mut bytes = hardware::with_capacity(length as usize);
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(range.start))?;
            file.by_ref().take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        table(&fetch, &read::infer_schema(&about).map_err(unreadable)?, &about.row_groups, max_rows)
    };
    // polars panics on some damaged files.
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(unreadable("it stopped the decoder")))
}

fn unreadable(cause: impl Display) -> Error {
    Error::new(format!("The Parquet file is damaged, or has a column type that fitbook cannot read: {cause}."))
}

fn table(
    fetch: Fetch<'_>,
    schema: &ArrowSchema,
    groups: &[RowGroupMetadata],
    max_rows: Option<usize>,
) -> Result<DataFrame> {
    let rows = groups.iter().map(RowGroupMetadata::num_rows).fold(0, usize::saturating_add);
    check_size(rows, schema.len())?;
    source::check_unpacked(groups.iter().map(|group| group.total_byte_size() as u64).sum())?;
    let rows = rows.min(max_rows.unwrap_or(usize::MAX));
    if rows > 100_000 {
        hardware::expect_large_columns();
    }
    // The largest go first, so that no thread is left with one of them at the end.
    let size = |field: &ArrowField| -> i64 {
        let leaves = groups.iter().take(1).flat_map(|group| group.columns_under_root_iter(&field.name)).flatten();
        leaves.map(|leaf| leaf.uncompressed_size()).fold(0, i64::saturating_add)
    };
    let mut fields: Vec<_> = schema.iter_values().enumerate().collect();
    fields.sort_by_cached_key(|(_, field)| Reverse(size(field)));
    let columns = fields.into_iter().par_bridge().map(|(place, field)| {
        let column = column(fetch, groups, field, rows);
        Ok((place, column.map_err(|error| unreadable(format!("in `{}`, {error}", field.name)))?))
    });
    Ok(DataFrame::new(rows, columns.collect::<Result<BTreeMap<_, _>>>()?.into_values().collect())?)
}

fn column(fetch: Fetch<'_>, groups: &[RowGroupMetadata], field: &ArrowField, rows: usize) -> PolarsResult<Column> {
    let mut left = rows;
    let pieces = groups.iter().filter_map(|group| {
        let wanted = group.num_rows().min(left);
        left -= wanted;
        (wanted > 0).then(|| decode(fetch, group, field, wanted))
    });
    let mut whole = Series::try_from((field, new_empty_array(field.dtype.clone())))?;
    let whole = match whole.dtype() {
        DataType::Float64 if groups.len() > 1 => joined::<Float64Type>(pieces, rows)?,
        dtype @ (DataType::Int64 | DataType::Datetime(..)) if groups.len() > 1 => {
            joined::<Int64Type>(pieces, rows)?.cast(dtype)?
        }
        _ => {
            for piece in pieces {
                whole.append_owned(piece?)?;
            }
            hardware::expect_bytes(rows * VIEW_BYTES);
            whole.rechunk()
        }
    };
    Ok(whole.with_name(field.name.clone()).into_column())
}

fn decode(fetch: Fetch<'_>, group: &RowGroupMetadata, field: &ArrowField, rows: usize) -> PolarsResult<Series> {
    let leaves = group.columns_under_root_iter(&field.name).into_iter().flatten().map(|leaf| {
        let pages = PageReader::new(Cursor::new(fetch(leaf.byte_range())?.into()), leaf, Vec::new(), usize::MAX);
        Ok((BasicDecompressor::new(pages, Vec::new()), &leaf.descriptor().descriptor.primitive_type))
    });
    let (pages, types) = leaves.collect::<PolarsResult<_>>()?;
    hardware::expect_bytes(rows * VIEW_BYTES);
    let (arrays, _) = read::column_iter_to_arrays(pages, types, field.clone(), Some(Filter::new_limited(rows)))?;
    Series::try_from((field, arrays))
}

/// Each piece is freed before the next is decoded, so that they all use the same memory.
fn joined<T: PolarsNumericType>(pieces: impl Iterator<Item = PolarsResult<Series>>, rows: usize) -> PolarsResult<Series>
where
    ChunkedArray<T>: IntoSeries,
{
    let (mut values, mut present) = (hardware::with_capacity(rows), OptBitmapBuilder::default());
    for piece in pieces {
        for array in piece?.to_physical_repr().unpack::<T>()?.downcast_iter() {
            values.extend_from_slice(array.values());
            present.subslice_extend_from_opt_validity(array.validity(), 0, array.len());
        }
    }
    let array = PrimitiveArray::from_vec(values).with_validity(present.into_opt_validity());
    Ok(ChunkedArray::<T>::with_chunk(PlSmallStr::EMPTY, array).into_series())
}
