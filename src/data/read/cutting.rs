//! Cutting text into records and their cells.

use std::io::Read;
use std::ops::ControlFlow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::records::{Quoting, Records};

/// A line added after the text. The csv crate accepts an unclosed quote, which shows only by swallowing this.
const END: &str = "\n\0end\0";
/// Where files were joined end to end, it may stand at the start of a line.
const ORDER_MARK: &str = "\u{feff}";
/// Records are handed over about this many cells at a time, which the cache can hold.
const BATCH: usize = 1 << 13;

type Take<'a> = &'a mut dyn FnMut(Records<'_>) -> ControlFlow<()>;

fn give(records: Records<'_>, take: Take<'_>) -> ControlFlow<()> {
    if records.firsts.len() > 1 { take(records) } else { ControlFlow::Continue(()) }
}

pub(super) fn reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(source)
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

/// Gives `take` the records from `start` on, until it breaks off. The error is the offset of an unclosed quote.
pub(super) fn cut(text: &str, mut start: usize, separator: u8, take: Take<'_>) -> Result<(), usize> {
    loop {
        let next_mark = memchr::memmem::find(&text.as_bytes()[start..], ORDER_MARK.as_bytes());
        let unmarked = next_mark.map_or(text, |at| &text[..start + at]);
        let plain = dispatch!(Level::new(), simd => cut_plain(simd, unmarked, start, separator, take));
        let ControlFlow::Continue(done) = plain else { return Ok(()) };
        match cut_any(text, done, separator, take)? {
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
        let (mut joined, mut offsets, mut starts, mut firsts) = (String::new(), Vec::new(), vec![0], vec![0]);
        let ending = loop {
            let at = record_start(text, start + reader.position().byte() as usize);
            if starts.len() >= BATCH {
                break None;
            } else if text[at..].starts_with(ORDER_MARK) {
                break Some(Ok(Some(at)));
            } else if !reader.read_record(&mut record).unwrap_or(false) || record.as_slice() == &END[1..] {
                break Some(Ok(None));
            }
            let source = || &text[at..text.len().min(start + reader.position().byte() as usize)];
            if record.as_slice().ends_with(END)
                || (spans_lines(record.as_slice()) && has_stray_quotes(&record, source()))
            {
                break Some(Err(at));
            }
            let cells = (0..record.len()).filter_map(|cell| record.range(cell));
            starts.extend(cells.map(|cell| (joined.len() + cell.end) as u32));
            joined.push_str(record.as_slice());
            offsets.push(at);
            firsts.push(starts.len() as u32 - 1);
        };
        let records =
            Records { text: &joined, offsets: &offsets, starts: &starts, firsts: &firsts, quoting: Quoting::Undone };
        if give(records, take).is_break() {
            return Ok(None);
        } else if let Some(ending) = ending {
            return ending;
        }
    }
}

/// Cuts records for as long as quotation marks only stand around whole cells, and says how far it came. Such records
/// are most of all data, and looking at 64 bytes at once cuts them several times as fast as the csv crate does.
#[inline(always)]
fn cut_plain(simd: impl Simd, text: &str, start: usize, separator: u8, take: Take<'_>) -> ControlFlow<(), usize> {
    let (mut starts, mut firsts, mut quoting) = (vec![start as u32], vec![0], Quoting::Around);
    let (blocks, rest) = text.as_bytes()[start..].as_chunks::<64>();
    let last = std::array::from_fn(|place| rest.get(place).copied().unwrap_or(u8::MAX));
    // What the last byte of the block before was. The text starts as if after a cut.
    let (mut was_quoted, mut was_cut, mut was_closing) = (false, true, false);
    let after = |was: &mut bool, bits: u64| bits << 1 | u64::from(std::mem::replace(was, bits >> 63 == 1));
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let block = u8x64::from_slice(simd, block);
        let line_ends = (block.simd_eq(b'\n') | block.simd_eq(b'\r')).to_bitmask();
        let (quotes, separators) = (block.simd_eq(b'"').to_bitmask(), block.simd_eq(separator).to_bitmask());
        // Set where the quotation marks so far are odd in number.
        let quoted = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ odd << shift);
        let quoted = quoted ^ u64::from(was_quoted).wrapping_neg();
        was_quoted = quoted >> 63 == 1;
        let (cuts, opening, closing) =
            ((separators | line_ends) & !(quoted | quotes), quotes & quoted, quotes & !quoted);
        let (after_cut, after_closing) = (after(&mut was_cut, cuts), after(&mut was_closing, closing));
        if opening & !(after_cut | after_closing) != 0 || after_closing & !(cuts | opening) != 0 {
            break;
        }
        if opening & after_closing != 0 {
            quoting = Quoting::Doubled;
        }
        let (known, next_byte) = (starts.len() as u32, (start + index * 64 + 1) as u32);
        push_each::<8>(&mut starts, cuts, |left| next_byte + left.trailing_zeros());
        push_each::<4>(&mut firsts, cuts & line_ends, |left| {
            known + (cuts & !left & left.wrapping_sub(1)).count_ones()
        });
        if starts.len() >= BATCH && firsts.len() > 1 {
            give(Records { text, offsets: &[], starts: &starts, firsts: &firsts, quoting }, take)?;
            starts.drain(..firsts[firsts.len() - 1] as usize);
            firsts.truncate(1);
        }
    }
    give(Records { text, offsets: &[], starts: &starts, firsts: &firsts, quoting }, take)?;
    ControlFlow::Continue(starts[firsts[firsts.len() - 1] as usize] as usize)
}

/// Adds a value for each of `bits` from the lowest up, made from those that are left. Making `N` at a time and dropping
/// the spare ones is quicker than a loop whose length the processor cannot foresee.
#[inline(always)]
fn push_each<const N: usize>(values: &mut Vec<u32>, mut bits: u64, value: impl Fn(u64) -> u32) {
    let length = values.len() + bits.count_ones() as usize;
    loop {
        let mut some = [0; N];
        for place in &mut some {
            *place = value(bits);
            bits &= bits.wrapping_sub(1);
        }
        values.extend_from_slice(&some);
        if bits == 0 {
            return values.truncate(length);
        }
    }
}
