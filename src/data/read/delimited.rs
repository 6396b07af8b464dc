//! Text with separators, cut into a grid.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

use super::dialect::{SAMPLE_BYTES, detect_separator, line_ends, top_rows};
use super::grid::{Cells, Grid, Piece, holds_no_data, trim};
use super::header::{Header, TOP_ROWS};
use super::records::{Cell, Records};
use super::{TableReader, check_size, cutting, header};
use crate::error::fail;
use crate::notice::checkpoint;
use crate::number::counted;
use crate::{Error, Result};

/// Why a text is not rows of the table, with the offset of the row at fault.
pub(super) enum Fault {
    Ragged { at: usize, fields: usize },
    Unclosed { at: usize },
}

/// Where the table is in a text, and how its rows are cut.
pub(super) struct Layout {
    separator: u8,
    header: Header,
    repeat: Vec<String>,
    /// Unnamed columns at the right may be left off.
    least_fields: usize,
    max_rows: usize,
    /// The offset of the first row of data.
    pub(super) first_row: usize,
    /// Whether more lines at the end of the text would leave all this as it is.
    pub(super) is_final: bool,
}

/// Some rows of the table. They are read a column at a time, in a loop that knows the column's type.
pub(super) struct Batch<'a> {
    records: Records<'a>,
    /// The numbers of each row's cells.
    rows: &'a [Range<usize>],
}

impl<'a> Batch<'a> {
    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// A column's cells from row `first` on.
    #[inline(always)]
    pub(super) fn column(&self, column: usize, first: usize) -> impl Iterator<Item = Cell<'a>> {
        let records = self.records;
        self.rows[first..]
            .iter()
            .map(move |row| if row.start + column < row.end { records.cell(row.start + column) } else { Cell::EMPTY })
    }

    pub(super) fn add_column(&self, column: usize, cells: &mut Cells) {
        self.column(column, 0).for_each(|cell| cells.push(&cell.text()));
    }

    pub(super) fn last_row(&self) -> Option<impl Iterator<Item = Cow<'a, str>>> {
        Some(self.rows.last()?.clone().map(|number| self.records.cell(number).text()))
    }
}

pub(super) fn read(text: &str, options: &TableReader) -> Result<Grid> {
    let text = &text[..without_end_mark(text.as_bytes())];
    let layout = Layout::find(text, options)?;
    layout.grid(vec![layout.piece(text, layout.first_row)?])
}

/// The length of `text` less the Ctrl-Z with which DOS programs end a file.
pub(super) fn without_end_mark(text: &[u8]) -> usize {
    text.iter().rposition(|&byte| byte != 0x1A).map_or(0, |last| last + 1)
}

impl Layout {
    pub(super) fn find(text: &str, options: &TableReader) -> Result<Self> {
        let opening = text.trim_start()[..].chars().take(14).collect::<String>().to_lowercase();
        if ["<!doctype html", "<html", "<?xml", "{\"", "[{"].iter().any(|start| opening.starts_with(start)) {
            fail!("It is a web page, XML or JSON, not a table. Use the link to the raw file, or save it as CSV.");
        }
        let line_starts = text.match_indices(if text.contains('\n') { '\n' } else { '\r' }).map(|(at, _)| at + 1);
        let mut start = [0].into_iter().chain(line_starts).nth(options.skip_rows.unwrap_or(0)).unwrap_or(text.len());
        // Excel's own way to name the separator.
        let stated = match text.as_bytes()[start..] {
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => Some(separator).inspect(|_| start += 5),
            _ => None,
        };
        let separator = match options.separator {
            Some(separator) if separator.is_ascii() => separator as u8,
            Some(separator) => fail!("The separator must be an ASCII character, and {separator:?} is not."),
            None => stated.unwrap_or_else(|| detect_separator(&text[start..])),
        };
        let first_line = text[start..].split(['\n', '\r']).next().unwrap_or_default();
        check_size(1, memchr::memchr_iter(separator, first_line.as_bytes()).count() / 2)?;
        let (top, starts) = top_rows(text, start, separator);
        let (header, first_row) = header::find(&top, options)?;
        let names = &header.names;
        let layout = Self {
            separator,
            repeat: header::repeat_of(names, &top).to_vec(),
            least_fields: names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |last| last + 1),
            header,
            max_rows: options.max_rows.unwrap_or(usize::MAX),
            first_row: starts.get(first_row).copied().unwrap_or(text.len()),
            is_final: top.len() == TOP_ROWS && first_row < TOP_ROWS && text.len() - start >= SAMPLE_BYTES,
        };
        // A quote that opens in the header leaves no row below it.
        if let Some(&header) = starts.last().filter(|_| first_row == top.len()) {
            layout.piece(text, header)?;
        }
        Ok(layout)
    }

    /// Gives `take` the rows from the offset `start` on, some at a time.
    pub(super) fn cut(&self, text: &str, start: usize, take: &mut dyn FnMut(&Batch<'_>)) -> Result<(), Fault> {
        let (mut wanted, mut ragged, mut rows) = (self.max_rows, None, Vec::new());
        let width = self.header.names.len();
        let header_initial = self.repeat.first().and_then(|name| name.bytes().next());
        let mut take_rows = |records: Records<'_>| {
            rows.clear();
            for (place, row) in records.iter().enumerate() {
                let cell = |number: usize| records.cell(number).text();
                let is_plainly_data =
                    records.cell(row.start).initial().is_some_and(|byte| Some(byte) != header_initial);
                if rows.len() == wanted {
                    break;
                } else if !is_plainly_data && holds_no_data(row.clone().map(cell), &self.repeat) {
                    continue;
                }
                let overflows =
                    row.len() > width && (row.start + width..row.end).any(|number| !trim(&cell(number)).is_empty());
                if row.len() < self.least_fields || overflows {
                    ragged = Some(Fault::Ragged { at: records.offset_of(place), fields: row.len() });
                    return ControlFlow::Break(());
                }
                rows.push(row);
            }
            take(&Batch { records, rows: &rows });
            wanted -= rows.len();
            if wanted == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        cutting::cut(text, start, self.separator, &mut take_rows).map_err(|at| Fault::Unclosed { at })?;
        ragged.map_or(Ok(()), Err)
    }

    pub(super) fn piece(&self, text: &str, start: usize) -> Result<Piece> {
        let mut piece = Piece::new(self.header.names.len());
        let mut take = |batch: &Batch<'_>| {
            checkpoint();
            piece.columns.iter_mut().enumerate().for_each(|(column, cells)| batch.add_column(column, cells));
            piece.rows += batch.len();
        };
        self.cut(text, start, &mut take).map_err(|fault| self.explain(text, fault))?;
        Ok(piece)
    }

    pub(super) fn grid(&self, pieces: Vec<Piece>) -> Result<Grid> {
        Ok(Grid { separator: Some(self.separator), ..Grid::new(self.header.clone(), pieces)? })
    }

    fn explain(&self, text: &str, fault: Fault) -> Error {
        let line = |at: usize| 1 + line_ends(&text[..at]);
        Error::new(match fault {
            Fault::Unclosed { at } => format!("A quotation mark opens on line {} and never closes.", line(at)),
            Fault::Ragged { at, fields } => format!(
                "Line {} has {}, and the header has {}. Mend that line, or put quotes around a cell that holds {:?}. \
                 If it is a note below the table, `TableReader::new(…).max_rows(…)` stops before it.",
                line(at),
                counted(fields, "field"),
                self.header.names.len(),
                self.separator as char
            ),
        })
    }
}
