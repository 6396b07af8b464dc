//! Writing tables that read back equal, and files that are whole or untouched.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use polars::prelude::*;
use polars_io::csv::write::{CsvWriter, QuoteStyle};
use polars_io::parquet::write::{ParquetWriter, StatisticsOptions};
use polars_parquet::write::{
    CompressionOptions, ParquetType, Version, WriteOptions, array_to_columns, compress, get_dtype_encoding,
};
use rayon::prelude::*;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::column;
use super::mistyped::is_mostly_numbers;
use super::read::cell::{is_code, is_missing, looks_typed};
use super::read::guard::{guard, guarded, is_formula, is_odd_name};
use super::read::number::{may_be_grouped, shows_mark};
use super::read::totals::is_label;
use super::read::units::value_under_unit;
use super::read::workbook::Declared;
use crate::error::fail;
use crate::{Error, Result};

/// Marks a row whose every value is missing, since reading skips a row with nothing in it.
const GAP: &str = "#N/A";
/// The rows that a Parquet file holds together.
const ROW_GROUP: usize = 1 << 18;

type Writing<'a> = &'a mut dyn FnMut(&mut (dyn Write + Send)) -> Result<()>;

/// Writes `frame` as CSV, TSV, Excel or Parquet, by the ending of `path`: `.csv`, `.tsv`, `.xlsx` or `.parquet`.
///
/// An existing file is replaced only once the new one is whole. In CSV, text that a spreadsheet would run as a formula,
/// or that would read back as something else, gets a leading apostrophe, which [`read_table`](super::read_table) removes.
pub fn write_table(frame: &DataFrame, path: impl AsRef<Path>) -> Result<()> {
    write_by_ending(frame, path.as_ref())
}

fn write_by_ending(frame: &DataFrame, path: &Path) -> Result<()> {
    write_whole(path, &mut |out| match ending(path).as_str() {
        "csv" => delimited(frame, b',', out),
        "tsv" => delimited(frame, b'\t', out),
        "xlsx" => Ok(out.write_all(&workbook(frame)?)?),
        "parquet" => Ok(parquet(frame, out)?),
        _ => fail!("End its name in .csv, .tsv, .xlsx or .parquet, to choose the format."),
    })
}

pub(crate) fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Writes beside `path` and then renames, so that a failure leaves the old file as it was.
pub(crate) fn write_whole(path: &Path, write: Writing<'_>) -> Result<()> {
    let mut attempt = || -> Result<()> {
        // Through a link, to its target.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let Some(folder) = path.parent().filter(|folder| folder.is_dir()) else { fail!("Its folder does not exist.") };
        let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        if let Ok(old) = path.metadata() {
            if old.permissions().readonly() {
                fail!("It is read-only.");
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        write_to_disk(draft.as_file(), write)?;
        draft.persist(path).map_err(|error| error.error)?;
        Ok(())
    };
    attempt().map_err(|error| Error::new(format!("Cannot write `{}`. {error}", path.display())))
}

/// Has the disk take the first bytes while later ones are being made, so that the wait at the end is short.
fn write_to_disk(file: &File, write: Writing<'_>) -> Result<()> {
    std::thread::scope(|scope| {
        let (writing, ended) = mpsc::channel::<()>();
        let syncing = scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
                file.sync_data()?;
            }
            file.sync_all()
        });
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()?;
        drop(writing);
        Ok(syncing.join().expect("syncing does not panic")?)
    })
}

/// polars' own writer would compress on one thread, and not while it encodes.
fn parquet(frame: &DataFrame, out: &mut (dyn Write + Send)) -> PolarsResult<()> {
    // Each page's least and greatest value only help a query engine to skip rows, and take a fifth of the time.
    let statistics = StatisticsOptions { min_value: false, max_value: false, ..StatisticsOptions::default() };
    let compression = CompressionOptions::Snappy;
    let options = WriteOptions { statistics, compression, version: Version::V1, data_page_size: None };
    let mut writer = ParquetWriter::new(out).with_statistics(statistics).batched(frame.schema())?;
    let types = writer.parquet_schema().fields().to_vec();
    let pages = |(column, its_type): (&Column, &ParquetType)| -> PolarsResult<Vec<Vec<_>>> {
        let array = column.clone().rechunk_to_arrow(CompatLevel::newest());
        let leaves = array_to_columns(&array, its_type.clone(), options, &get_dtype_encoding(array.dtype()))?;
        let packed = |page: PolarsResult<_>| Ok(compress(page?, Vec::new(), compression)?);
        leaves.into_iter().map(|leaf| leaf.map(packed).collect()).collect()
    };
    let mut write = |group: Option<(usize, Vec<_>)>| {
        group.map_or(Ok(()), |(rows, leaves)| writer.write_row_group(rows as u64, &leaves))
    };
    let mut ready = None;
    for group in (0..frame.height()).step_by(ROW_GROUP).map(|first| frame.slice(first as i64, ROW_GROUP)) {
        let encode = || group.columns().par_iter().zip(&types).with_max_len(1).map(pages).collect();
        let (written, columns): (_, PolarsResult<Vec<_>>) = rayon::join(|| write(ready), encode);
        ready = Some((group.height(), written.and(columns)?.into_iter().flatten().collect()));
    }
    write(ready)?;
    writer.finish().map(drop)
}

/// Whether reading would trim `cell`, or take an apostrophe off it.
fn would_change(cell: &str) -> bool {
    cell.is_empty() || cell.trim() != cell || guarded(cell).is_some()
}

fn empty_rows(frame: &DataFrame) -> Vec<u32> {
    let Some(empty) = frame.columns().iter().map(Column::is_null).reduce(|a, b| a & b) else { return Vec::new() };
    (0..).zip(empty.iter()).filter(|(_, empty)| *empty == Some(true)).map(|(row, _)| row).collect()
}

/// Whether a row equals the names. Reading leaves such a row out of any table that has a number or a date.
fn repeats_names(frame: &DataFrame) -> bool {
    let is_name = |series: &Series| {
        let text = column::is_text(series).then(|| series.cast(&DataType::String).ok())??;
        Some(text.str().ok()?.equal(series.name().as_str()))
    };
    let each: Option<Vec<_>> = frame.materialized_column_iter().map(is_name).collect();
    each.and_then(|each| each.into_iter().reduce(|a, b| a & b)).is_some_and(|rows| rows.any())
}

fn heading(name: &str, is_csv: bool) -> String {
    let misread = would_change(name) || is_odd_name(name) || looks_typed(name) || (is_csv && is_formula(name));
    if misread { guard(name) } else { name.to_owned() }
}

fn delimited(frame: &DataFrame, separator: u8, out: &mut dyn Write) -> Result<()> {
    let (mut columns, guards_values) = (Vec::new(), repeats_names(frame));
    for series in frame.materialized_column_iter() {
        if series.dtype().is_duration() || series.dtype().is_nested() || series.dtype().is_binary() {
            let (name, kind) = (series.name(), column::type_name(series.dtype()));
            fail!("Column `{name}` holds {kind}, which CSV cannot. Write .parquet, or derive a number from it.");
        }
        let mut series = series.clone();
        if column::is_text(&series) {
            let text = series.cast(&DataType::String)?;
            let text = text.str()?;
            let retyped = text.iter().flatten().all(|cell| looks_typed(cell) && !is_code(cell));
            let totals = text.iter().next_back().flatten().filter(|cell| is_label(cell));
            let under_unit = value_under_unit(text.iter().flatten());
            let needs_guard = |cell: &str| {
                retyped
                    || (guards_values && looks_typed(cell))
                    || [totals, under_unit].contains(&Some(cell))
                    || would_change(cell)
                    || is_formula(cell)
                    || is_missing(cell)
            };
            let shows_point = |cell: &str| shows_mark(cell, '.') && !needs_guard(cell);
            let may_lose_points =
                is_mostly_numbers(&text.clone().into_series()) && !text.iter().flatten().any(shows_point);
            let misread = |cell: &str| needs_guard(cell) || (may_lose_points && may_be_grouped(cell));
            series =
                text.apply_values(|cell| if misread(cell) { guard(cell).into() } else { cell.into() }).into_series();
        }
        let name = heading(series.name(), true);
        columns.push(series.with_name(name.into()).into_column());
    }
    let gap = if empty_rows(frame).is_empty() { "" } else { GAP };
    let mut frame = column::frame(columns);
    // Excel takes a file without a byte-order mark for the local code page.
    let is_ascii = |series: &Series| {
        series.name().is_ascii() && series.try_str().is_none_or(|text| text.iter().flatten().all(str::is_ascii))
    };
    let writer =
        CsvWriter::new(out).with_separator(separator).include_bom(!frame.materialized_column_iter().all(is_ascii));
    // Quotes around all text leave no doubt of the separator.
    Ok(writer.with_quote_style(QuoteStyle::NonNumeric).with_null_value(gap.into()).finish(&mut frame)?)
}

fn workbook(frame: &DataFrame) -> Result<Vec<u8>> {
    if frame.height() >= 1 << 20 || frame.width() > 1 << 14 {
        fail!("A sheet holds 1,048,575 rows and 16,384 columns at most. Write .csv or .parquet.");
    }
    let in_column = |name: &str, error: XlsxError| Error::new(format!("In column `{name}`: {error}"));
    let mut workbook = Workbook::new();
    let (mut sheet, guards_values) = (Worksheet::new(), repeats_names(frame));
    for (index, series) in (0..).zip(frame.materialized_column_iter()) {
        write_column(&mut sheet, index, &series.rechunk(), guards_values)
            .map_err(|error| in_column(series.name(), error))?;
        let declared = match series.dtype() {
            dtype if dtype.is_float() => Declared::Decimal,
            _ if column::is_text(series) => Declared::Text,
            _ => continue,
        };
        let letters = rust_xlsxwriter::utility::column_number_to_name(index);
        let range = format!("=Sheet1!${letters}:${letters}");
        workbook
            .define_name(format!("{}{index}", declared.range_name()), &range)
            .map_err(|error| in_column(series.name(), error))?;
    }
    for row in empty_rows(frame) {
        sheet.write_string(row + 1, 0, GAP).map_err(|error| Error::new(error.to_string()))?;
    }
    workbook.push_worksheet(sheet);
    workbook.save_to_buffer().map_err(|error| Error::new(error.to_string()))
}

/// Text goes in as a string cell, which a spreadsheet never runs as a formula.
fn write_column(sheet: &mut Worksheet, column: u16, series: &Series, guards_values: bool) -> Result<(), XlsxError> {
    let date = Format::new().set_num_format("yyyy-mm-dd");
    let time = Format::new().set_num_format("yyyy-mm-dd hh:mm:ss");
    sheet.set_column_width(
        column,
        series.name().len().clamp(if column::is_date(series) { 19 } else { 10 }, 40) as u32 + 2,
    )?;
    sheet.write_string_with_format(0, column, heading(series.name(), false), &Format::new().set_bold())?;
    let as_text = column::is_text(series).then(|| series.cast(&DataType::String).ok()).flatten();
    let under_unit = as_text.as_ref().and_then(|text| value_under_unit(text.try_str()?.iter().flatten()));
    for (row, value) in (1..).zip(series.iter()) {
        let number = value.dtype().is_numeric().then(|| value.extract::<f64>()).flatten();
        // Excel has no infinity, no whole numbers past 15 digits, and no dates before March 1900.
        let fits = |number: &f64| number.is_finite() && (value.is_float() || number.abs() < 1e15);
        let in_range = |time: &chrono::DateTime<chrono::Utc>| time.timestamp() >= -2_203_891_200;
        let stamp = match value {
            AnyValue::Date(days) => chrono::DateTime::from_timestamp(i64::from(days) * 86_400, 0),
            AnyValue::Datetime(count, TimeUnit::Milliseconds, _) => chrono::DateTime::from_timestamp_millis(count),
            AnyValue::Datetime(count, TimeUnit::Microseconds, _) => chrono::DateTime::from_timestamp_micros(count),
            AnyValue::Datetime(count, TimeUnit::Nanoseconds, _) => Some(chrono::DateTime::from_timestamp_nanos(count)),
            _ => None,
        };
        match (&value, number.filter(fits), stamp.filter(in_range)) {
            (AnyValue::Null, ..) => continue,
            (AnyValue::Boolean(truth), ..) => sheet.write_boolean(row, column, *truth)?,
            (_, Some(number), _) => sheet.write_number(row, column, number)?,
            (AnyValue::Date(_), _, Some(stamp)) => {
                sheet.write_datetime_with_format(row, column, stamp.date_naive(), &date)?
            }
            (_, _, Some(stamp)) => sheet.write_datetime_with_format(row, column, stamp.naive_utc(), &time)?,
            _ => {
                let text = value.str_value();
                let misread = would_change(&text)
                    || text == GAP
                    || under_unit == Some(&text)
                    || (guards_values && looks_typed(&text));
                sheet.write_string(row, column, if misread { guard(&text) } else { text.into() })?
            }
        };
    }
    Ok(())
}
