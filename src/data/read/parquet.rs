//! Parquet files, decoded by polars a piece of a column at a time.

use std::fmt::Display;
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use polars::prelude::*;
use polars_arrow::array::{PrimitiveArray, new_empty_array};
use polars_arrow::bitmap::OptBitmapBuilder;
use polars_buffer::Buffer;
use polars_parquet::read::{self, BasicDecompressor, Filter, PageReader, RowGroupMetadata};
use rayon::prelude::*;

use super::{check_size, source};
use crate::hardware;
use crate::{Error, Result};

pub(super) const MAGIC: &[u8; 4] = b"PAR1";

/// Few enough for the allocator to hand each piece the memory of the last, since fresh memory costs more than decoding.
const PIECE_ROWS: usize = 1 << 18;

pub(super) fn read(bytes: &[u8], max_rows: Option<usize>) -> Result<DataFrame> {
    // polars panics on some damaged files, and on column types that it was built without.
    let read = |bytes| catch_unwind(AssertUnwindSafe(|| table(&bytes, max_rows))).ok();
    Buffer::with_slice(bytes, read).unwrap_or_else(|| Err(unreadable("it stopped the decoder")))
}

fn unreadable(cause: impl Display) -> Error {
    Error::new(format!("The Parquet file is damaged, or has a column type that fitbook cannot read: {cause}."))
}

fn table(bytes: &Buffer<u8>, max_rows: Option<usize>) -> Result<DataFrame> {
    let about = read::read_metadata(&mut Cursor::new(&bytes[..])).map_err(unreadable)?;
    let (schema, groups) = (read::infer_schema(&about).map_err(unreadable)?, &about.row_groups);
    check_size(about.num_rows, schema.len())?;
    source::check_unpacked(groups.iter().map(|group| group.total_byte_size() as u64).sum())?;
    let rows = about.num_rows.min(max_rows.unwrap_or(usize::MAX));
    let fields: Vec<_> = schema.iter_values().collect();
    let columns = fields.into_par_iter().with_max_len(1).map(|field| {
        column(bytes, groups, field, rows).map_err(|error| unreadable(format!("in `{}`, {error}", field.name)))
    });
    Ok(DataFrame::new(rows, columns.collect::<Result<_>>()?)?)
}

fn column(bytes: &Buffer<u8>, groups: &[RowGroupMetadata], field: &ArrowField, rows: usize) -> PolarsResult<Column> {
    let pieces = |size: usize| {
        let mut left = rows;
        groups.iter().flat_map(move |group| {
            let wanted = group.num_rows().min(left);
            left -= wanted;
            (0..wanted).step_by(size).map(move |start| decode(bytes, group, field, start, size.min(wanted - start)))
        })
    };
    let mut whole = Series::try_from((field, new_empty_array(field.dtype.clone())))?;
    let whole = match whole.dtype() {
        DataType::Float64 => joined::<Float64Type>(pieces(PIECE_ROWS), rows)?,
        dtype @ (DataType::Int64 | DataType::Datetime(..)) => {
            joined::<Int64Type>(pieces(PIECE_ROWS), rows)?.cast(dtype)?
        }
        _ => {
            for group in pieces(usize::MAX) {
                whole.append_owned(group?)?;
            }
            whole.rechunk()
        }
    };
    Ok(whole.with_name(field.name.clone()).into_column())
}

fn decode(
    bytes: &Buffer<u8>,
    group: &RowGroupMetadata,
    field: &ArrowField,
    start: usize,
    count: usize,
) -> PolarsResult<Series> {
    let leaves = group.columns_under_root_iter(&field.name).into_iter().flatten().map(|leaf| {
        let stored = bytes.clone().sliced(leaf.byte_range().start as usize..leaf.byte_range().end as usize);
        let pages = PageReader::new(Cursor::new(stored), leaf, Vec::new(), usize::MAX);
        (BasicDecompressor::new(pages, Vec::new()), &leaf.descriptor().descriptor.primitive_type)
    });
    let (pages, types) = leaves.unzip();
    let rows = Filter::new_ranged(start, start + count);
    Series::try_from((field, read::column_iter_to_arrays(pages, types, field.clone(), Some(rows))?.0))
}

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
