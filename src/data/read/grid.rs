//! A table whose cells are still text, but for the columns that were typed as they were read.

use super::check_size;
use super::digits::Window;
use super::header::Header;
use super::typing::Reading;
use crate::Result;

/// Some rows of one column, end to end in one string.
#[derive(Default)]
pub(super) struct Cells {
    text: String,
    ends: Vec<u32>,
}

impl Cells {
    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.text[std::mem::replace(&mut start, end as usize)..end as usize])
    }

    pub(super) fn with_windows(&self) -> impl Iterator<Item = (&str, Window<'_>)> {
        self.iter()
            .zip(&self.ends)
            .map(|(cell, &end)| (cell, Window::ending(&self.text.as_bytes()[..end as usize], cell.len())))
    }

    /// Whether any may hold a per cent or currency sign.
    pub(super) fn may_have_signs(&self) -> bool {
        !self.text.is_ascii() || memchr::memchr2(b'%', b'$', self.text.as_bytes()).is_some()
    }

    pub(super) fn last(&self) -> &str {
        let end = |back: usize| self.ends.len().checked_sub(back).map_or(0, |place| self.ends[place] as usize);
        &self.text[end(2)..end(1)]
    }

    pub(super) fn push(&mut self, cell: &str) {
        self.text.push_str(trim(cell));
        self.ends.push(self.text.len() as u32);
    }
}

/// A run of rows. Pieces are filled and typed in parallel.
pub(super) struct Piece {
    pub(super) columns: Vec<Cells>,
    pub(super) rows: usize,
}

/// `str::trim`, quick for the many cells that have nothing to trim.
#[inline(always)]
pub(super) fn trim(cell: &str) -> &str {
    let bytes = cell.as_bytes();
    match bytes.first().is_some_and(u8::is_ascii_graphic) && bytes.last().is_some_and(u8::is_ascii_graphic) {
        true => cell,
        false => trim_fully(cell),
    }
}

#[inline(never)]
fn trim_fully(cell: &str) -> &str {
    cell.trim()
}

impl Piece {
    pub(super) fn new(width: usize) -> Self {
        Self { columns: (0..width).map(|_| Cells::default()).collect(), rows: 0 }
    }

    /// Adds a row, padded or cut to the piece's width.
    pub(super) fn push<'a>(&mut self, mut cells: impl Iterator<Item = &'a str>) {
        self.columns.iter_mut().for_each(|column| column.push(cells.next().unwrap_or_default()));
        self.rows += 1;
    }

    /// Takes off the last row. No more may be added.
    pub(super) fn pop(&mut self) {
        self.rows -= 1;
        self.columns.iter_mut().for_each(|column| column.ends.truncate(self.rows));
    }
}

/// What a file says of a column's type, beyond how its cells look.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::data) enum Declared {
    Text,
    Decimal,
}

pub(super) struct Grid {
    pub(super) header: Header,
    pub(super) pieces: Vec<Piece>,
    /// By column. The pieces hold no cells for those that are here.
    pub(super) typed: Vec<Option<Reading>>,
    pub(super) declared: Vec<(usize, Declared)>,
    /// A hint at the decimal mark: between semicolons, `1.234` may be a whole number.
    pub(super) separator: Option<u8>,
}

impl Grid {
    pub(super) fn new(header: Header, pieces: Vec<Piece>) -> Result<Self> {
        check_size(pieces.iter().map(|piece| piece.rows).sum(), header.names.len())?;
        Ok(Self { header, pieces, typed: Vec::new(), declared: Vec::new(), separator: None })
    }
}

/// Whether a row below the header is empty, or is the header again.
#[inline(always)]
pub(super) fn holds_no_data(cells: impl Iterator<Item = impl AsRef<str>>, names: &[String]) -> bool {
    let (mut is_empty, mut is_header, mut names) = (true, true, names.iter());
    for cell in cells {
        let cell = trim(cell.as_ref());
        is_empty &= cell.is_empty();
        is_header &= names.next().is_some_and(|name| name == cell);
        if !is_empty && !is_header {
            return false;
        }
    }
    is_empty || names.next().is_none()
}
