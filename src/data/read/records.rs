//! Cutting text into records and their cells.

use std::io::Read;
use std::ops::ControlFlow;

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
    let ControlFlow::Continue(done) = cut_plain(text, separator, &mut take) else { return Ok(()) };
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

/// A bit for each separator, line end and quotation mark. Written so that the compiler uses vector instructions.
fn marks(block: &[u8; 64], separator: u8) -> u64 {
    /// Multiplying by it gathers the lowest bit of each of eight bytes into the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let flags = block.map(|byte| u8::from((byte == separator) | (byte == b'\n') | (byte == b'\r') | (byte == b'"')));
    let words = flags.as_chunks::<8>().0.iter().rev();
    words.fold(0, |marks, &word| marks << 8 | u64::from_le_bytes(word).wrapping_mul(GATHER) >> 56)
}

/// Cuts lines for as long as quotation marks only stand around whole cells of one line, and says how far it came. Such
/// lines are most of all data, and looking at 64 bytes at once cuts them several times as fast as the csv crate does.
fn cut_plain(
    text: &str,
    separator: u8,
    take: &mut impl FnMut(usize, &[&str]) -> ControlFlow<()>,
) -> ControlFlow<(), usize> {
    let (mut cells, mut line_start, mut cell_start, mut quotes, mut has_doubled) = (Vec::new(), 0, 0, 0, false);
    let (blocks, rest) = text.as_bytes().as_chunks::<64>();
    let last = std::array::from_fn(|place| rest.get(place).copied().unwrap_or(u8::MAX));
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let mut marks = marks(block, separator);
        while marks != 0 {
            let place = marks.trailing_zeros() as usize;
            marks &= marks - 1;
            if block[place] == b'"' {
                quotes += 1;
                continue;
            } else if quotes % 2 == 1 && block[place] == separator {
                continue;
            }
            let cell = &text[cell_start..index * 64 + place];
            cell_start += cell.len() + 1;
            cells.push(match (std::mem::take(&mut quotes), cell.as_bytes()) {
                (0, _) => cell,
                (2, [b'"', .., b'"']) => &cell[1..cell.len() - 1],
                (_, [b'"', .., b'"']) if !cell[1..cell.len() - 1].split("\"\"").any(|part| part.contains('"')) => {
                    has_doubled = true;
                    &cell[1..cell.len() - 1]
                }
                _ => return ControlFlow::Continue(line_start),
            });
            if block[place] != separator {
                let at = std::mem::replace(&mut line_start, cell_start);
                if std::mem::take(&mut has_doubled) {
                    take_undoubled(at, &cells, take)?
                } else {
                    take(at, &cells)?
                }
                cells.clear();
            }
        }
    }
    ControlFlow::Continue(line_start)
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
