//! Records that have been cut, with their cells still in place in the text.

use std::borrow::Cow;
use std::ops::Range;

use super::digits::Window;

/// Some records in a row, with their cells numbered through.
#[derive(Clone, Copy)]
pub(super) struct Records<'a> {
    pub(super) text: &'a str,
    /// Where each record starts in the source. It is empty if `text` is the source itself.
    pub(super) offsets: &'a [usize],
    /// Where each cell starts in `text`, and then where one more would.
    pub(super) starts: &'a [u32],
    /// Each record's first cell, and then that of one more.
    pub(super) firsts: &'a [u32],
    pub(super) quoting: Quoting,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    /// The csv crate has taken off the marks, and the separators too.
    Undone,
    Around,
    /// There are also doubled marks inside cells.
    Doubled,
}

impl<'a> Records<'a> {
    /// The numbers of each record's cells.
    pub(super) fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.firsts.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
    }

    /// Where the record at `place` starts in the source.
    pub(super) fn offset_of(&self, place: usize) -> usize {
        self.offsets.get(place).copied().unwrap_or(self.starts[self.firsts[place] as usize] as usize)
    }

    #[inline(always)]
    pub(super) fn cell(&self, number: usize) -> Cell<'a> {
        let separator = usize::from(self.quoting != Quoting::Undone);
        let (start, end) = (self.starts[number] as usize, self.starts[number + 1] as usize - separator);
        Cell { text: self.text, start, end, quoting: self.quoting }
    }
}

/// A cell where it stands in a longer text.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    text: &'a str,
    start: usize,
    end: usize,
    quoting: Quoting,
}

impl<'a> Cell<'a> {
    pub(super) const EMPTY: Self = Self { text: "", start: 0, end: 0, quoting: Quoting::Undone };

    pub(super) fn source(self) -> &'a str {
        self.text
    }

    /// The first byte of its trimmed text, where that is plain to see.
    #[inline(always)]
    pub(super) fn initial(self) -> Option<u8> {
        let first = match self.text.as_bytes()[self.start..self.end] {
            [b'"', first, ..] if self.quoting != Quoting::Undone => first,
            [first, ..] => first,
            [] => return None,
        };
        (first.is_ascii_graphic() && first != b'"').then_some(first)
    }

    /// Less its quotation marks, or the spaces before it.
    #[inline(always)]
    pub(super) fn window(self) -> Window<'a> {
        let text = &self.text.as_bytes()[..self.end];
        match &text[self.start..] {
            [b'"', inner @ .., _] if self.quoting != Quoting::Undone => {
                Window::ending(&text[..self.end - 1], inner.len())
            }
            cell => Window::ending(text, cell.trim_ascii_start().len()),
        }
    }

    #[inline(always)]
    pub(super) fn text(self) -> Cow<'a, str> {
        let cell = &self.text[self.start..self.end];
        if self.quoting == Quoting::Undone {
            return unquoted(cell).into();
        } else if cell.as_bytes().first() != Some(&b'"') {
            return cell.into();
        }
        let inner = &cell[1..cell.len() - 1];
        if self.quoting == Quoting::Doubled { undoubled(inner) } else { inner.into() }
    }
}

fn undoubled(cell: &str) -> Cow<'_, str> {
    if cell.contains('"') { unquoted(&cell.replace("\"\"", "\"")).to_owned().into() } else { cell.into() }
}

/// The csv crate takes quotation marks after a space for part of the cell.
pub(super) fn unquoted(cell: &str) -> &str {
    cell.strip_prefix(" \"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}
