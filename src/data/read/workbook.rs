//! A sheet of an Excel or OpenDocument workbook, as a grid.

use std::io::Cursor;

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Sheets};
use rayon::prelude::*;

pub(in crate::data) use super::grid::Declared;
use super::grid::{Grid, Piece, holds_no_data, trim};
use super::header::{self, Row, TOP_ROWS};
use super::number::STORED;
use super::{TableReader, check_size, source};
use crate::error::{fail, listed, suggestion};
use crate::notice::{Warning, checkpoint};
use crate::number::counted;
use crate::{Error, Result};

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;
/// A cell that is not empty: its row, its column and its text.
type Cell = (u32, u32, String);

#[derive(Default)]
struct Sheet {
    name: String,
    cells: Vec<Cell>,
    /// The row and column of each formula that has no stored result.
    uncalculated: Vec<(u32, u32)>,
}

impl Declared {
    /// How `write_table` names a column's range, so that the type survives even if the column is moved.
    pub(in crate::data) fn range_name(self) -> &'static str {
        match self {
            Self::Text => "fitbook_text_",
            Self::Decimal => "fitbook_decimal_",
        }
    }
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "It is not a workbook that can be opened; it may be damaged, or locked with a password ({error})."
    ))
}

pub(super) fn read(bytes: &[u8], options: &TableReader) -> Result<Grid> {
    if bytes.starts_with(b"PK") {
        let size = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?.decompressed_size();
        source::check_unpacked(size.map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))?;
    }
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(damaged)?;
    let Sheet { name: sheet, mut cells, uncalculated } = choose_sheet(&mut workbook, options.sheet.as_deref())?;
    announce(&uncalculated);
    cells.retain(|cell| cell.0 as usize >= options.skip_rows.unwrap_or(0));
    cells.sort_by_key(|cell| cell.0);

    // Only the columns in use count, so that one stray cell far to the right costs nothing.
    let mut used: Vec<_> = cells.iter().map(|cell| cell.1).collect();
    used.sort_unstable();
    used.dedup();
    check_size(cells.chunk_by(|a, b| a.0 == b.0).count(), used.len())?;
    let rows = || {
        cells.chunk_by(|a, b| a.0 == b.0).map(|filled| {
            let mut row = vec![""; used.len()];
            filled.iter().for_each(|cell| row[used.partition_point(|&column| column < cell.1)] = trim(&cell.2));
            (filled[0].0 as usize + 1, row)
        })
    };
    let top = rows().take(TOP_ROWS).map(|(line, row)| Row {
        line,
        cells: row.into_iter().map(str::to_owned).collect(),
        spaced: false,
    });
    let top: Vec<_> = top.collect();
    let (header, first_row) = header::find(&top, options)?;
    let repeat = header::repeat_of(&header.names, &top);
    let mut piece = Piece::new(used.len());
    let data = rows().skip(first_row).filter(|(_, row)| !holds_no_data(row.iter().copied(), repeat));
    data.take(options.max_rows.unwrap_or(usize::MAX)).for_each(|(_, row)| piece.push(row.into_iter()));

    let declared = workbook.defined_names().iter().filter_map(|(name, range)| {
        let kind = [Declared::Text, Declared::Decimal].into_iter().find(|kind| name.starts_with(kind.range_name()))?;
        let letters = range.strip_prefix(&format!("{sheet}!$"))?.split([':', '$']).next()?;
        let column = rust_xlsxwriter::utility::column_name_to_number(letters);
        Some((used.binary_search(&column.into()).ok()?, kind))
    });
    Ok(Grid { declared: declared.collect(), ..Grid::new(header, vec![piece])? })
}

fn announce(uncalculated: &[(u32, u32)]) {
    if let Some(&(row, column)) = uncalculated.first() {
        let message = format!(
            "The workbook holds no result for {}, from cell {}{} on, and such cells are read as missing. Open it in a \
             spreadsheet program and save it.",
            counted(uncalculated.len(), "formula"),
            rust_xlsxwriter::utility::column_number_to_name(column as u16),
            row + 1
        );
        Warning::new("uncalculated", message).announce();
    }
}

fn choose_sheet(workbook: &mut Workbook<'_>, wanted: Option<&str>) -> Result<Sheet> {
    let sheets = workbook.sheets_metadata().to_vec();
    if let Some(wanted) = wanted {
        let names = || sheets.iter().map(|sheet| sheet.name.as_str());
        let Some(name) = names().find(|name| name.to_lowercase() == wanted.to_lowercase()) else {
            fail!("It has no sheet `{wanted}`. {}", suggestion(wanted, "sheets", names()))
        };
        return read_sheet(workbook, name);
    }
    let mut filled = Vec::new();
    for sheet in
        sheets.into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
    {
        filled.extend(Some(read_sheet(workbook, &sheet.name)?).filter(|sheet| !sheet.cells.is_empty()));
    }
    if filled.len() > 1 {
        let names = listed(filled.iter().map(|sheet| &sheet.name), 20);
        fail!(
            "Several sheets hold data: {names}. Choose one with `TableReader::new(…).sheet({:?}).read()`.",
            filled[0].name
        );
    }
    Ok(filled.pop().unwrap_or_default())
}

fn read_sheet(workbook: &mut Workbook<'_>, sheet: &str) -> Result<Sheet> {
    let (mut cells, mut uncalculated) = (Vec::new(), Vec::new());
    let mut add = |place: (u32, u32), value: Data| {
        checkpoint();
        cells.extend(Some((place, value)).filter(|cell| cell.1 != Data::Empty));
    };
    if let Sheets::Xlsx(workbook) = workbook {
        // Cell by cell: a whole range would be as large as the rectangle around its farthest cell.
        let mut reader = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
        while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(damaged)? {
            uncalculated.extend((cell.formula.is_some() && cell.value == DataRef::Empty).then_some(cell.pos));
            add(cell.pos, cell.value.into());
        }
    } else {
        let range = workbook.worksheet_range(sheet).map_err(damaged)?;
        let (top, left) = range.start().unwrap_or_default();
        range
            .used_cells()
            .for_each(|(row, column, value)| add((top + row as u32, left + column as u32), value.clone()));
    }
    let cells = cells.into_par_iter().with_min_len(2000).map(|((row, column), value)| (row, column, cell_text(&value)));
    Ok(Sheet { name: sheet.to_owned(), cells: cells.filter(|cell| !trim(&cell.2).is_empty()).collect(), uncalculated })
}

/// A cell in a spelling that the reading of text takes in one way only.
fn cell_text(value: &Data) -> String {
    match value {
        Data::Float(number) if number.fract() != 0.0 || number.abs() > 1e15 => format!("{number}{STORED}"),
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let millis = (time.as_f64() * 86_400_000.0).round() as i64;
            let (sign, seconds) = (if millis < 0 { "-" } else { "" }, millis.unsigned_abs() / 1000);
            let fraction = format!(".{:03}", millis.unsigned_abs() % 1000);
            let fraction = fraction.trim_end_matches(['0', '.']);
            format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => match time.as_datetime() {
            Some(time) if time.time() == chrono::NaiveTime::MIN => time.date().to_string(),
            Some(time) => time.to_string(),
            None => value.to_string(),
        },
        _ => value.to_string(),
    }
}
