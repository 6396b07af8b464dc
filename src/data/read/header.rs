//! Finding the header among titles, notes and data.

use super::cell::is_missing;
use super::number::parse_loosely;
use super::{TableReader, check_size, date, units};
use crate::Result;
use crate::error::{fail, listed};
use crate::notice::Warning;

/// How many rows at the top of a file are looked at to find its shape.
pub(super) const TOP_ROWS: usize = 200;

/// A row that is not empty, with its cells trimmed.
pub(super) struct Row {
    /// Counted from 1.
    pub(super) line: usize,
    pub(super) cells: Vec<String>,
    /// Whether a space follows each separator, as it does in a sentence.
    pub(super) spaced: bool,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn has_values(&self) -> bool {
        self.filled().any(|cell| is_value(cell))
    }

    fn is_all_names(&self) -> bool {
        self.filled().all(|cell| !is_value(cell) && !is_missing(cell))
    }
}

pub(super) fn is_value(cell: &str) -> bool {
    parse_loosely(cell).is_some() || date::is_date(cell)
}

#[derive(Clone)]
pub(super) struct Header {
    /// Empty where a column has none.
    pub(super) names: Vec<String>,
    /// From a row under the names, which is no data.
    pub(super) units: Vec<String>,
    /// A notice, if the line above the names could as well be the header.
    doubt: Option<String>,
}

impl Header {
    /// Says what was left out that may have been meant as a part of the table.
    pub(super) fn announce(&self) {
        self.doubt.iter().for_each(|doubt| Warning::new("title", doubt.clone()).announce());
        units::announce(&self.units);
    }
}

/// The header, and the index in `top` of the first row of data.
pub(super) fn find(top: &[Row], options: &TableReader) -> Result<(Header, usize)> {
    if top.is_empty() {
        fail!("It holds no table: it is empty.");
    }
    let start =
        if options.skip_rows.is_some() { 0 } else { (0..top.len() - 1).take_while(|&row| is_title(top, row)).count() };
    let first = &top[start];
    check_size(1, first.cells.len())?;
    let doubt = top[..start].last().filter(|title| may_be_header(title, first)).map(|title| {
        format!(
            "Left out line {} ({}) as a title. If it holds the column names, read the file with \
             `TableReader::new(…).skip_rows({})`.",
            title.line,
            listed(title.filled(), 3),
            title.line - 1
        )
    });
    match options.header {
        Some(false) => Ok((Header { names: vec![String::new(); first.cells.len()], units: Vec::new(), doubt }, start)),
        None if is_data(first, &top[start + 1..]) => fail!(
            "Line {} holds values ({}) where column names should be. Use `TableReader::new(…).header(false).read()` \
             if the file has no header, or `.header(true)` if these are the names.",
            first.line,
            listed(first.filled(), 3)
        ),
        _ => {
            let next = top[start + 1..].split_first().filter(|_| options.header.is_none());
            let units = next.map(|(row, below)| units::of(row, below)).unwrap_or_default();
            let first_row = start + 1 + usize::from(!units.is_empty());
            Ok((Header { names: first.cells.clone(), units, doubt }, first_row))
        }
    }
}

/// Whether what was taken for a title could be a header that leaves some names empty, above a first row of words.
fn may_be_header(title: &Row, next: &Row) -> bool {
    let is_prose = title.spaced || title.cells[0].starts_with("# ") || title.cells[0].ends_with(':');
    let is_full =
        title.cells.len() >= next.cells.len() && title.filled().count() >= next.filled().count().div_ceil(2).max(2);
    !is_prose && is_full && title.is_all_names() && title.line + 1 == next.line
}

/// The row that stands for a repeat of the header, as where files were joined end to end. In a table of text alone such
/// a row could be data, so there is none.
pub(super) fn repeat_of<'a>(names: &'a [String], top: &[Row]) -> &'a [String] {
    if names.len() > 1 && top.iter().any(Row::has_values) { names } else { &[] }
}

/// Whether `row` has values, and its only words are categories that come again in their columns.
fn is_data(row: &Row, below: &[Row]) -> bool {
    let recurs = |column: usize| {
        below.iter().any(|other| other.cells != row.cells && other.cells.get(column) == Some(&row.cells[column]))
    };
    row.has_values()
        && row.cells.iter().enumerate().all(|(column, cell)| cell.is_empty() || is_value(cell) || recurs(column))
}

/// How many cells most rows fill. Notes beside a table make a few rows fuller.
fn usual_width(rows: &[Row]) -> usize {
    let mut widths: Vec<_> = rows.iter().map(|row| row.filled().count()).collect();
    widths.sort_unstable();
    widths.get(widths.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

fn is_title(top: &[Row], index: usize) -> bool {
    let (row, below) = (&top[index], &top[index + 1..]);
    let filled = row.filled().count();
    let widest = below.iter().map(|row| row.filled().count()).max().unwrap_or(0);
    let fullest = below.iter().position(|row| row.filled().count() * 2 > widest).unwrap_or(0);
    let (next, data) = (&below[fullest], &below[fullest + 1..]);
    let names_follow = next.is_all_names() && data.iter().any(Row::has_values);
    let is_prose = row.cells[0].starts_with("# ") || (row.spaced && !next.spaced);
    if (is_prose && names_follow) || (row.cells[0].starts_with("# ") && row.cells.len() != next.cells.len()) {
        return true;
    }
    // pandas and R leave the first name empty, above the row labels.
    let labels_rows = filled + 1 == widest && row.cells[0].is_empty() && (filled > 1 || !names_follow);
    // A wide header may leave many names empty, but then data follows it, not names.
    let sparse =
        filled * 2 <= usual_width(below) && (filled == 1 || !next.has_values() || next.filled().count() > filled * 2);
    let under_header = data.split(|row| row.filled().count() == 1).next().unwrap_or_default();
    let narrower = filled < next.filled().count() && (filled == 1 || filled < usual_width(under_header));
    !labels_rows && (sparse || (names_follow && narrower))
}
