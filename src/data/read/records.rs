//! Cutting text into records and their cells.

use std::io::Read;
use std::ops::ControlFlow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// A line added after the text. The csv crate accepts an unclosed quote, which shows only by swallowing this.
const END: &str = "\n\0end\0";

pub(super) fn reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source)
}

/// The csv crate takes quotation marks after a space for part of the cell.
pub(super) fn unquoted(cell: &str) -> &str {
    cell.strip_prefix(" \"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Where the record really starts: the csv crate's position is before any empty lines.
pub(super) fn record_start(text: &str, record: &csv::StringRecord) -> usize {
    let from = (record.position().map_or(0, csv::Position::byte) as usize).min(text.len());
    text.len() - text[from..].trim_start_matches(['\r', '\n']).len()
}

fn spans_lines(text: &str) -> bool {
    memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some()
}

/// Whether a cell of several lines is not quoted as a whole in `source`. Two stray marks swallow the rows between them.
fn has_stray_quotes(record: &csv::StringRecord, source: &str) -> bool {
    let is_quoted = |cell: &str| source.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
    record.iter().any(|cell| spans_lines(cell) && !is_quoted(cell) && !is_quoted(cell.trim_end()))
}

/// Gives `take` each record's offset and cells, until it breaks off. The error is the offset of an unclosed quote.
pub(super) fn cut(
    text: &str,
    separator: u8,
    mut take: impl FnMut(usize, &[&str]) -> ControlFlow<()>,
) -> Result<(), usize> {
    let plain = dispatch!(Level::new(), simd => cut_plain(simd, text, separator, &mut take));
    let ControlFlow::Continue(done) = plain else { return Ok(()) };
    let rest = &text[done..];
    if rest.is_empty() {
        return Ok(());
    }
    let mut reader = reader(rest.as_bytes().chain(END.as_bytes()), separator);
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record).unwrap_or(false) && record.as_slice() != &END[1..] {
        let at = record_start(rest, &record);
        let source = || &rest[at..rest.len().min(reader.position().byte() as usize)];
        if record.as_slice().ends_with(END) || (spans_lines(record.as_slice()) && has_stray_quotes(&record, source())) {
            return Err(done + at);
        } else if take(done + at, &record.iter().map(unquoted).collect::<Vec<_>>()).is_break() {
            break;
        }
    }
    Ok(())
}

/// Cuts records for as long as quotation marks only stand around whole cells, and says how far it came. Such records
/// are most of all data, and looking at 64 bytes at once cuts them several times as fast as the csv crate does.
#[inline(always)]
fn cut_plain(
    simd: impl Simd,
    text: &str,
    separator: u8,
    take: &mut dyn FnMut(usize, &[&str]) -> ControlFlow<()>,
) -> ControlFlow<(), usize> {
    let (mut cells, mut row_start, mut cell_start, mut has_doubled) = (Vec::new(), 0, 0, false);
    let (blocks, rest) = text.as_bytes().as_chunks::<64>();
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
        (cuts, closing) = ((separators | line_ends) & !quoted, quotes & !quoted);
        let (opening, after_cut, after_closing) = (quotes & quoted, after(before.0, cuts), after(before.1, closing));
        if opening & !(after_cut | after_closing) != 0 || after_closing & !(cuts | opening) != 0 {
            break;
        }
        let (doubled, mut left) = (opening & after_closing, cuts);
        has_doubled |= doubled != 0;
        while left != 0 {
            let place = left.trailing_zeros() as usize;
            left &= left - 1;
            let (end, mark) = (index * 64 + place, (after_closing >> place & 1) as usize);
            cells.push(&text[cell_start + mark..end - mark]);
            cell_start = end + 1;
            if line_ends >> place & 1 == 1 {
                let at = std::mem::replace(&mut row_start, cell_start);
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
fn take_undoubled(
    at: usize,
    cells: &[&str],
    take: &mut dyn FnMut(usize, &[&str]) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace("\"\"", "\"")).collect();
    take(at, &cells.iter().map(|cell| unquoted(cell)).collect::<Vec<_>>())
}
