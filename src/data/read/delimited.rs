//! Text with separators, cut into a grid.

use std::ops::{ControlFlow, Range};

use rayon::prelude::*;

use super::dialect::{detect_separator, line_ends, top_rows};
use super::early::{self, Run};
use super::grid::{Grid, Piece, holds_no_data, trim};
use super::typing::Parser;
use super::{TableReader, check_size, header, records};
use crate::error::fail;
use crate::notice::checkpoint;
use crate::number::counted;
use crate::{Error, Result};

const PIECE_BYTES: usize = 1 << 18;

/// Why a run of text is not rows of the table, with the offset of the row at fault.
enum Fault {
    Ragged { at: usize, fields: usize },
    Unclosed { at: usize },
}

struct Layout<'a> {
    text: &'a str,
    separator: u8,
    names: &'a [String],
    repeat: &'a [String],
    /// Unnamed columns at the right may be left off.
    least_fields: usize,
    max_rows: usize,
}

/// Some whole lines of the text.
struct Lines<'a>(&'a Layout<'a>, Range<usize>);

impl Lines<'_> {
    fn cut(&self, mut take: impl FnMut(&[&str])) -> Result<(), Fault> {
        checkpoint();
        let Self(layout, range) = self;
        let (mut rows, mut ragged) = (0, None);
        let row = |at: usize, cells: &[&str]| {
            if rows == layout.max_rows {
                return ControlFlow::Break(());
            } else if holds_no_data(cells.iter().copied(), layout.repeat) {
                return ControlFlow::Continue(());
            }
            let overflows = cells.iter().skip(layout.names.len()).any(|cell| !trim(cell).is_empty());
            if cells.len() < layout.least_fields || overflows {
                ragged = Some(Fault::Ragged { at: range.start + at, fields: cells.len() });
                return ControlFlow::Break(());
            }
            take(cells);
            rows += 1;
            if rows == layout.max_rows { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        records::cut(&layout.text[range.clone()], layout.separator, row)
            .map_err(|at| Fault::Unclosed { at: range.start + at })?;
        ragged.map_or(Ok(()), Err)
    }

    fn piece(&self) -> Result<Piece, Fault> {
        let mut piece = Piece::new(self.0.names.len());
        self.cut(|cells| piece.push(cells.iter().copied())).map(|()| piece)
    }
}

impl Run for Lines<'_> {
    fn most_rows(&self) -> usize {
        let text = &self.0.text.as_bytes()[self.1.clone()];
        let lines = memchr::memchr_iter(b'\n', text).count() + usize::from(!text.ends_with(b"\n"));
        lines.min(text.len() / self.0.least_fields + 1)
    }

    fn rows(&self, take: impl FnMut(&[&str])) -> bool {
        self.cut(take).is_ok()
    }
}

impl Layout<'_> {
    /// Cuts at line ends, for reading in parallel. A cut inside a quoted cell shows as an unclosed quote.
    fn runs(&self, start: usize) -> Vec<Lines<'_>> {
        let size = PIECE_BYTES.max(self.names.len() * 2048);
        let next_cut = |&from: &usize| {
            let rest = self.text.as_bytes().get(from + size..).filter(|_| self.max_rows == usize::MAX)?;
            Some(from + size + memchr::memchr(b'\n', rest)? + 1)
        };
        let cuts: Vec<_> = std::iter::successors(Some(start), next_cut).chain([self.text.len()]).collect();
        cuts.windows(2).map(|cut| Lines(self, cut[0]..cut[1])).collect()
    }

    fn typed_early(&self, runs: &[Lines<'_>], options: &TableReader) -> Option<Grid> {
        let first = runs.first().filter(|_| runs.len() > 2)?.piece().ok()?;
        let parsers = first.columns.par_iter().enumerate();
        let parsers =
            parsers.map(|(column, cells)| Parser::suggested_by(cells, options).filter(|_| column < self.least_fields));
        early::read(self.names, parsers.collect(), runs, options)
    }

    fn grid(&self, start: usize, options: &TableReader) -> Result<Grid> {
        let runs = self.runs(start);
        if let Some(grid) = self.typed_early(&runs, options) {
            return Ok(grid);
        }
        let pieces: Vec<_> = runs.par_iter().map(Lines::piece).collect();
        let pieces = match pieces.into_iter().collect() {
            Err(Fault::Unclosed { .. }) if runs.len() > 1 => {
                Lines(self, start..self.text.len()).piece().map(|piece| vec![piece])
            }
            pieces => pieces,
        };
        Grid::new(self.names.to_vec(), pieces.map_err(|fault| self.explain(fault))?)
    }

    fn explain(&self, fault: Fault) -> Error {
        let line = |at: usize| 1 + line_ends(&self.text[..at]);
        Error::new(match fault {
            Fault::Unclosed { at } => format!("A quotation mark opens on line {} and never closes.", line(at)),
            Fault::Ragged { at, fields } => format!(
                "Line {} has {}, and the header has {}. Mend that line, or put quotes around a cell that holds {:?}. \
                 If it is a note below the table, `TableReader::new(…).max_rows(…)` stops before it.",
                line(at),
                counted(fields, "field"),
                self.names.len(),
                self.separator as char
            ),
        })
    }
}

pub(super) fn read(text: &str, options: &TableReader) -> Result<Grid> {
    // DOS programs end a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a');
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
    let (names, first_row) = header::find(&top, options)?;
    let layout = Layout {
        text,
        separator,
        names: &names,
        repeat: header::repeat_of(&names, &top),
        least_fields: names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |last| last + 1),
        max_rows: options.max_rows.unwrap_or(usize::MAX),
    };
    // A quote that opens in the header leaves no row below it.
    let last_start = starts.last().copied().filter(|_| first_row == top.len());
    if let Some(Err(fault)) = last_start.map(|at| Lines(&layout, at..text.len()).piece()) {
        return Err(layout.explain(fault));
    }
    let grid = layout.grid(starts.get(first_row).copied().unwrap_or(text.len()), options)?;
    Ok(Grid { separator: Some(separator), ..grid })
}
