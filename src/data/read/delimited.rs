//! Text with separators, cut into a grid.

use std::io::Read;

use rayon::prelude::*;

use super::grid::{Grid, Piece, holds_no_data, trim};
use super::header::{self, Row, TOP_ROWS};
use super::number::parse_loosely;
use super::{TableReader, check_size};
use crate::error::fail;
use crate::notice::checkpoint;
use crate::number::counted;
use crate::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
const PIECE_BYTES: usize = 1 << 20;
/// A line added after the text. The csv crate accepts an unclosed quote, which shows only by swallowing this.
const END: &str = "\n\0end\0";

fn reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source)
}

/// The csv crate takes quotation marks after a space for part of the cell.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix(" \"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Whether a cell of several lines is not quoted as a whole in `source`. Two stray marks swallow the rows between them.
fn has_stray_quotes(record: &csv::StringRecord, source: &str) -> bool {
    let is_quoted = |cell: &str| source.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
    record.iter().any(|cell| cell.contains('\n') && !is_quoted(cell) && !is_quoted(cell.trim_end()))
}

/// How many lines end in `text`, with any of the three line endings.
fn line_ends(text: &str) -> usize {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}

/// Where the record really starts: the csv crate's position is before any empty lines.
fn record_start(text: &str, record: &csv::StringRecord) -> usize {
    let from = (record.position().map_or(0, csv::Position::byte) as usize).min(text.len());
    text.len() - text[from..].trim_start_matches(['\r', '\n']).len()
}

/// The first rows from `start` on that are not empty, and where each starts.
fn top_rows(whole: &str, start: usize, separator: u8) -> (Vec<Row>, Vec<usize>) {
    let text = &whole[start..];
    let (mut counted_to, mut line) = (0, 1);
    let records = reader(text.as_bytes(), separator).into_records().map_while(Result::ok);
    let rows = records.filter(|record| record.iter().any(|cell| !trim(cell).is_empty())).map(|record| {
        let at = start + record_start(text, &record);
        line += line_ends(&whole[std::mem::replace(&mut counted_to, at)..at]);
        let spaced = record.len() > 1 && record.iter().skip(1).all(|cell| cell.starts_with(' '));
        (Row { line, cells: record.iter().map(|cell| trim(unquoted(cell)).to_owned()).collect(), spaced }, at)
    });
    rows.take(TOP_ROWS).unzip()
}

/// The separator that cuts the most rows into the same number of fields. csv-nose settles a draw.
fn detect_separator(text: &str) -> u8 {
    let sample = &text[..text.floor_char_boundary(1 << 18)];
    let agreement = |separator: u8| {
        let records = reader(sample.as_bytes(), separator).into_byte_records().map_while(Result::ok).take(TOP_ROWS);
        let records: Vec<_> = records.collect();
        let mut widths: Vec<_> = records.iter().map(csv::ByteRecord::len).filter(|&width| width > 1).collect();
        widths.sort_unstable();
        let agreeing = widths.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0);
        // The wrong separator leaves the quotation marks around cells inside them.
        let quotes: usize = records.iter().map(|record| memchr::memchr_iter(b'"', record.as_slice()).count()).sum();
        (if agreeing * 4 >= records.len() || agreeing > 2 { agreeing } else { 0 }, std::cmp::Reverse(quotes))
    };
    let scores = SEPARATORS.map(agreement);
    let best = scores.into_iter().max().unwrap_or_default();
    let leaders: Vec<_> =
        SEPARATORS.into_iter().zip(scores).filter(|(_, score)| *score == best).map(|pair| pair.0).collect();
    let mut lines = sample.lines().map(trim).filter(|line| !line.is_empty()).take(TOP_ROWS);
    let one_name = lines.next().is_some_and(|name| !name.contains(','));
    match leaders[..] {
        _ if best.0 == 0 && is_spaced(sample) => b' ',
        _ if best.0 == 0 => b',',
        // One column of numbers with decimal commas.
        [b','] if one_name && lines.all(|line| parse_loosely(line).is_some() || super::typing::is_missing(line)) => {
            b'\t'
        }
        [only] => only,
        _ => {
            let sniffed = csv_nose::Sniffer::new().sniff_bytes(sample.as_bytes()).map(|found| found.dialect.delimiter);
            // Commas inside cells are common, and the other separators inside cells are rare.
            sniffed.ok().filter(|found| *found != b',' && leaders.contains(found)).unwrap_or(leaders[1])
        }
    }
}

/// Whether the text is columns of numbers with single spaces between, as R's `write.table` saves them.
fn is_spaced(sample: &str) -> bool {
    let (rows, _) = top_rows(sample, 0, b' ');
    let [names, data @ ..] = &rows[..rows.len().min(20)] else { return false };
    let fits = |row: &Row| {
        row.cells.len() == names.cells.len()
            && row.cells.iter().any(|cell| parse_loosely(cell).is_some())
            && !super::date::is_date(&row.cells.join(" "))
    };
    names.cells.len() > 1 && data.len() > 1 && data.iter().all(fits)
}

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

impl Layout<'_> {
    fn piece(&self, from: usize, to: usize) -> Result<Piece, Fault> {
        checkpoint();
        let text = &self.text[from..to];
        let mut reader = reader(text.as_bytes().chain(END.as_bytes()), self.separator);
        let mut record = csv::StringRecord::new();
        let mut piece = Piece::new(self.names.len());
        while piece.rows < self.max_rows && reader.read_record(&mut record).unwrap_or(false) {
            let at = || from + record_start(text, &record);
            let spans_lines = record.position().is_some_and(|start| reader.position().line() > start.line() + 1);
            let source = || &self.text[at()..to.min(from + reader.position().byte() as usize)];
            if record.as_slice() == &END[1..] {
                break;
            } else if record.as_slice().ends_with(END) || (spans_lines && has_stray_quotes(&record, source())) {
                return Err(Fault::Unclosed { at: at() });
            } else if holds_no_data(record.iter(), self.repeat) {
                continue;
            }
            let overflows = record.len() > self.names.len()
                && record.iter().skip(self.names.len()).any(|cell| !trim(cell).is_empty());
            if record.len() < self.least_fields || overflows {
                return Err(Fault::Ragged { at: at(), fields: record.len() });
            }
            piece.push(record.iter().map(unquoted));
        }
        Ok(piece)
    }

    /// Cuts at line ends and reads the pieces in parallel. A cut inside a quoted cell shows as an unclosed quote.
    fn pieces(&self, start: usize) -> Result<Vec<Piece>, Fault> {
        let end = self.text.len();
        let size = PIECE_BYTES.max(self.names.len() * 2048);
        let next_cut = |&from: &usize| {
            let rest = self.text.as_bytes().get(from + size..).filter(|_| self.max_rows == usize::MAX)?;
            Some(from + size + memchr::memchr(b'\n', rest)? + 1)
        };
        let cuts: Vec<_> = std::iter::successors(Some(start), next_cut).chain([end]).collect();
        let pieces: Vec<_> = cuts.par_windows(2).map(|cut| self.piece(cut[0], cut[1])).collect();
        match pieces.into_iter().collect() {
            Err(Fault::Unclosed { .. }) if cuts.len() > 2 => Ok(vec![self.piece(start, end)?]),
            pieces => pieces,
        }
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
    if let Some(Err(fault)) = last_start.map(|at| layout.piece(at, text.len())) {
        return Err(layout.explain(fault));
    }
    let pieces =
        layout.pieces(starts.get(first_row).copied().unwrap_or(text.len())).map_err(|fault| layout.explain(fault))?;
    Ok(Grid { separator: Some(separator), ..Grid::new(names, pieces)? })
}
