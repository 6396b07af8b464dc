//! Cutting text into records and their cells.

use std::io::Read;
use std::ops::ControlFlow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// A line added after the text. The csv crate accepts an unclosed quote, which shows only by swallowing this.
const END: &str = "\n\0end\0";
/// Where files were joined end to end, it may stand at the start of a line.
const ORDER_MARK: &str = "\u{feff}";

type Take<'a> = &'a mut dyn FnMut(usize, &[&str]) -> ControlFlow<()>;

pub(super) fn reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source)
}

/// The csv crate takes quotation marks after a space for part of the cell.
pub(super) fn unquoted(cell: &str) -> &str {
    cell.strip_prefix(" \"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Where a record really starts: the csv crate's `position` is before any empty lines.
pub(super) fn record_start(text: &str, position: usize) -> usize {
    text.len() - text[position.min(text.len())..].trim_start_matches(['\r', '\n']).len()
}

fn spans_lines(text: &str) -> bool {
    memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some()
}

/// Whether a cell of several lines is not quoted as a whole in `source`. Two stray marks swallow the rows between them.
fn has_stray_quotes(record: &csv::StringRecord, source: &str) -> bool {
    let is_quoted = |cell: &str| source.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
    record.iter().any(|cell| spans_lines(cell) && !is_quoted(cell) && !is_quoted(cell.trim_end()))
}

/// Gives `take` each record's offset and cells from `start` on, until it breaks off. The error is the offset of an
/// unclosed quote.
pub(super) fn cut(
    text: &str,
    mut start: usize,
    separator: u8,
    mut take: impl FnMut(usize, &[&str]) -> ControlFlow<()>,
) -> Result<(), usize> {
    loop {
        let plain = dispatch!(Level::new(), simd => cut_plain(simd, text, start, separator, &mut take));
        let ControlFlow::Continue(done) = plain else { return Ok(()) };
        match cut_any(text, done, separator, &mut take)? {
            Some(mark) => start = mark + ORDER_MARK.len(),
            None => return Ok(()),
        }
    }
}

/// Cuts records from `start` on. It stops at one that starts with a byte-order mark, and gives that one's offset.
fn cut_any(text: &str, start: usize, separator: u8, take: Take<'_>) -> Result<Option<usize>, usize> {
    if start == text.len() {
        return Ok(None);
    }
    let mut reader = reader(text.as_bytes()[start..].chain(END.as_bytes()), separator);
    let mut record = csv::StringRecord::new();
    loop {
        let at = record_start(text, start + reader.position().byte() as usize);
        if text[at..].starts_with(ORDER_MARK) {
            return Ok(Some(at));
        } else if !reader.read_record(&mut record).unwrap_or(false) || record.as_slice() == &END[1..] {
            return Ok(None);
        }
        let source = || &text[at..text.len().min(start + reader.position().byte() as usize)];
        if record.as_slice().ends_with(END) || (spans_lines(record.as_slice()) && has_stray_quotes(&record, source())) {
            return Err(at);
        } else if take(at, &record.iter().map(unquoted).collect::<Vec<_>>()).is_break() {
            return Ok(None);
        }
    }
}

/// Cuts records for as long as quotation marks only stand around whole cells, and says how far it came. Such records
/// are most of all data, and looking at 64 bytes at once cuts them several times as fast as the csv crate does.
#[inline(always)]
fn cut_plain(simd: impl Simd, text: &str, start: usize, separator: u8, take: Take<'_>) -> ControlFlow<(), usize> {
    let (mut cells, mut row_start, mut cell_start, mut has_doubled) = (Vec::new(), start, start, false);
    let (blocks, rest) = text.as_bytes()[start..].as_chunks::<64>();
    let last = std::array::from_fn(|place| rest.get(place).copied().unwrap_or(u8::MAX));
    // Each has a bit for each byte of the block before. The text starts as if after a cut.
    let (mut quoted, mut cuts, mut closing) = (0_u64, u64::MAX, 0_u64);
    let after = |before: u64, now: u64| now << 1 | before >> 63;
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let block = u8x64::from_slice(simd, block);
        let line_ends = (block.simd_eq(b'\n') | block.simd_eq(b'\r')).to_bitmask();
        let (quotes, separators) = (block.simd_eq(b'"').to_bitmask(), block.simd_eq(separator).to_bitmask());
        let before = (cuts, closing);
        // Set where the quotation marks so far are odd in number.
        quoted = [1, 2, 4, 8, 16, 32].iter().fold(quotes ^ quoted >> 63, |odd, shift| odd ^ odd << shift);
        (cuts, closing) = ((separators | line_ends) & !(quoted | quotes), quotes & !quoted);
        let (opening, after_cut, after_closing) = (quotes & quoted, after(before.0, cuts), after(before.1, closing));
        if opening & !(after_cut | after_closing) != 0 || after_closing & !(cuts | opening) != 0 {
            break;
        }
        let (doubled, mut left) = (opening & after_closing, cuts);
        has_doubled |= doubled != 0;
        while left != 0 {
            let place = left.trailing_zeros() as usize;
            left &= left - 1;
            let (end, mark) = (start + index * 64 + place, (after_closing >> place & 1) as usize);
            cells.push(&text[cell_start + mark..end - mark]);
            cell_start = end + 1;
            if line_ends >> place & 1 == 1 {
                let at = std::mem::replace(&mut row_start, cell_start);
                if cells[0].as_bytes().starts_with(ORDER_MARK.as_bytes()) {
                    return ControlFlow::Continue(at);
                }
                match std::mem::replace(&mut has_doubled, doubled >> place != 0) {
                    true => take_undoubled(at, &cells, take)?,
                    false => take(at, &cells)?,
                }
                cells.clear();
            }
        }
    }
    ControlFlow::Continue(row_start)
}

#[cold]
fn take_undoubled(at: usize, cells: &[&str], take: Take<'_>) -> ControlFlow<()> {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace("\"\"", "\"")).collect();
    take(at, &cells.iter().map(|cell| unquoted(cell)).collect::<Vec<_>>())
}
