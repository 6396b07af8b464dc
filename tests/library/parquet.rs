//! Parquet files of many shapes, whole and damaged.

use std::path::Path;

use fitbook::prelude::*;
use polars_io::parquet::write::{ParquetCompression, ParquetWriter};

use crate::simulated;

fn every_kind(rows: usize) -> Result<DataFrame> {
    let every = |step: i32| (col("row") % lit(step)).eq(0);
    let stamp = DataType::Datetime(TimeUnit::Milliseconds, TimeZone::opt_try_new(Some("Asia/Tokyo"))?);
    let columns = [
        when(every(7).and(col("row").gt(rows as u32 / 2))).then(lit(NULL)).otherwise(col("y")).alias("late gaps"),
        when(every(5)).then(lit(NULL)).otherwise(col("row")).cast(DataType::Int64).alias("whole"),
        col("row").cast(DataType::Int64).cast(stamp).alias("stamp"),
        (lit("a name too long to lie inline ") + (col("row") % lit(9)).cast(DataType::String)).alias("text"),
        every(3).alias("truth"),
    ];
    Ok(simulated(rows, 3, 1).with_row_index("row".into(), None)?.lazy().with_columns(columns).collect()?)
}

fn write(frame: &DataFrame, path: &Path, group_rows: usize) -> Result<()> {
    let writer = ParquetWriter::new(std::fs::File::create(path)?).with_compression(ParquetCompression::Uncompressed);
    Ok(writer.with_row_group_size(Some(group_rows)).finish(&mut frame.clone()).map(drop)?)
}

#[test]
fn row_groups_of_any_size_give_one_table() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("t.parquet");
    for (rows, group_rows) in [(0, 10), (100, 7), (600_000, 600_000), (600_000, 270_000)] {
        let frame = every_kind(rows)?;
        write(&frame, &path, group_rows)?;
        let parts = [0, 9, 300_001, usize::MAX].map(|most| (most, TableReader::new(&path).max_rows(most).read()));
        for (most, back) in parts {
            let back = back?;
            assert!(back.equals_missing(&frame.first_rows(most.min(rows))), "{most} of {rows} rows: {back:?}");
            assert!(back.schema() == frame.schema() && back.max_n_chunks() == 1);
        }
    }
    Ok(())
}

#[test]
fn a_table_of_several_row_groups_is_written_whole() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("t.parquet");
    let some =
        every_kind(150_000)?.derive("level", col("text").cast(DataType::from_categories(Categories::global())))?;
    for frame in [some.first_rows(0), some.first_rows(9), some.vstack(&some)?] {
        write_table(&frame, &path)?;
        let back = read_table(&path)?;
        assert!(back.equals_missing(&frame) && back.schema() == frame.schema(), "{back:?}");
    }
    Ok(())
}

#[test]
fn a_file_that_was_cut_short_or_lost_its_middle_is_refused() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("t.parquet");
    write(&every_kind(1000)?, &path, 400)?;
    let whole = std::fs::read(&path)?;
    for damaged in [&whole[..4], &whole[..whole.len() - 1], &[&whole[..100], &whole[20_000..]].concat()] {
        std::fs::write(&path, damaged)?;
        crate::assert_says(read_table(&path), &["t.parquet", "damaged"]);
    }
    Ok(())
}

#[test]
fn a_file_past_the_size_limit_is_refused() -> Result<()> {
    let mut file = tempfile::NamedTempFile::new()?;
    std::io::Write::write_all(&mut file, b"PAR1")?;
    file.as_file().set_len(3 << 30)?;
    crate::assert_says(read_table(file.path()), &["limit of 2 GiB"]);
    Ok(())
}
