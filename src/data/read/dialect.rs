//! What the first lines of a text show: its separator, and the rows among which the header is.

use super::cutting::{reader, record_start};
use super::grid::trim;
use super::header::{Row, TOP_ROWS};
use super::number::parse_loosely;
use super::records::unquoted;

const SEPARATORS: [u8; 4] = *b",;\t|";
pub(super) const SAMPLE_BYTES: usize = 1 << 18;

/// How many lines end in `text`, with any of the three line endings.
pub(super) fn line_ends(text: &str) -> usize {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}

/// The first rows from `start` on that are not empty, and where each starts.
pub(super) fn top_rows(whole: &str, start: usize, separator: u8) -> (Vec<Row>, Vec<usize>) {
    let text = &whole[start..];
    let (mut counted_to, mut line) = (0, 1);
    let records = reader(text.as_bytes(), separator).into_records().map_while(Result::ok);
    let rows = records.filter(|record| record.iter().any(|cell| !trim(cell).is_empty())).map(|record| {
        let at = record_start(whole, start + record.position().map_or(0, csv::Position::byte) as usize);
        line += line_ends(&whole[std::mem::replace(&mut counted_to, at)..at]);
        let spaced = record.len() > 1 && record.iter().skip(1).all(|cell| cell.starts_with(' '));
        (Row { line, cells: record.iter().map(|cell| trim(unquoted(cell)).to_owned()).collect(), spaced }, at)
    });
    rows.take(TOP_ROWS).unzip()
}

/// The separator that cuts the most rows into the same number of fields. csv-nose settles a draw.
pub(super) fn detect_separator(text: &str) -> u8 {
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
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
        [b','] if one_name && lines.all(|line| parse_loosely(line).is_some() || super::cell::is_missing(line)) => b'\t',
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
