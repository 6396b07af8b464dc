//! Cutting the worker's raw output into text, the toolkit's records, and displays in evcxr's convention.

use crate::Bundle;

#[derive(Debug, PartialEq)]
pub(super) enum Piece {
    Text(String),
    Record(String, Vec<String>),
}

/// Takes bytes as they come, in chunks that may end anywhere.
pub(super) struct Records {
    mark: regex::bytes::Regex,
    mark_text: String,
    pending: Vec<u8>,
}

impl Records {
    pub(super) fn new(mark: &str) -> Self {
        Self {
            mark: regex::bytes::Regex::new(&regex::escape(mark)).expect("an escaped pattern"),
            mark_text: mark.to_owned(),
            pending: Vec::new(),
        }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<Piece> {
        self.pending.extend_from_slice(bytes);
        let (mut pieces, mut used) = (Vec::new(), 0);
        loop {
            let rest = &self.pending[used..];
            let found = self.mark.find(rest);
            let text = found.map_or_else(|| rest.len() - self.unfinished(rest), |mark| mark.start());
            if text > 0 {
                pieces.push(Piece::Text(String::from_utf8_lossy(&rest[..text]).into_owned()));
            }
            used += text;
            let Some((record, length)) = found.and_then(|mark| record(&rest[mark.end()..])) else { break };
            pieces.push(record);
            used += self.mark_text.len() + length;
        }
        self.pending.drain(..used);
        pieces
    }

    /// How many bytes at the end may be the start of a mark or of a character.
    fn unfinished(&self, bytes: &[u8]) -> usize {
        let of_mark =
            (1..self.mark_text.len()).rev().find(|&length| bytes.ends_with(&self.mark_text.as_bytes()[..length]));
        let is_cut = |tail: &[u8]| {
            std::str::from_utf8(tail).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        };
        of_mark.or_else(|| (1..=bytes.len().min(3)).find(|&length| is_cut(&bytes[bytes.len() - length..]))).unwrap_or(0)
    }
}

/// The record that `bytes` starts with and its length, once all of it has come.
fn record(bytes: &[u8]) -> Option<(Piece, usize)> {
    let mut end = bytes.iter().position(|&byte| byte == b'\n')? + 1;
    let mut header = std::str::from_utf8(&bytes[..end]).ok()?.split_whitespace();
    let kind = header.next()?.to_owned();
    let lengths = header.map(|length| length.parse().ok()).collect::<Option<Vec<usize>>>()?;
    bytes.get(..end + lengths.iter().sum::<usize>())?;
    let field = |length: &usize| {
        end += length;
        String::from_utf8_lossy(&bytes[end - length..end]).into_owned()
    };
    let fields = lengths.iter().map(field).collect();
    Some((Piece::Record(kind, fields), end))
}

const BEGIN: &str = "EVCXR_BEGIN_CONTENT ";
const END: &str = "\nEVCXR_END_CONTENT";
const MOST_DISPLAY_BYTES: usize = 32 << 20;

/// Finds what a user's own `evcxr_display` prints among the lines of standard output.
#[derive(Default)]
pub(super) struct Displays {
    /// Text that may be, or is, the start of a display.
    held: String,
    is_mid_line: bool,
}

pub(super) enum Printed {
    Text(String),
    Display(Bundle),
}

impl Displays {
    pub(super) fn feed(&mut self, text: &str) -> Vec<Printed> {
        let mut printed = Vec::new();
        let mut plain = String::new();
        for line in text.split_inclusive('\n') {
            if self.held.is_empty() && (self.is_mid_line || !line.starts_with('E')) {
                plain.push_str(line);
            } else {
                self.held.push_str(line);
                let content = self.held.strip_prefix(BEGIN).and_then(|rest| rest.strip_suffix('\n')?.strip_suffix(END));
                if let Some((mime, content)) = content.map(|content| content.split_once('\n').unwrap_or((content, "")))
                {
                    printed.extend(Some(std::mem::take(&mut plain)).filter(|text| !text.is_empty()).map(Printed::Text));
                    // Blocks that follow each other are forms of one output, as in evcxr, until a type comes again.
                    if !matches!(printed.last(), Some(Printed::Display(bundle)) if !bundle.contains_key(mime.trim())) {
                        printed.push(Printed::Display(Bundle::new()));
                    }
                    if let Some(Printed::Display(bundle)) = printed.last_mut() {
                        bundle.insert(mime.trim().to_owned(), content.to_owned());
                    }
                    self.held.clear();
                } else if !(self.held.starts_with(BEGIN) || BEGIN.starts_with(&self.held))
                    || self.held.len() > MOST_DISPLAY_BYTES
                {
                    plain.push_str(&std::mem::take(&mut self.held));
                }
            }
            self.is_mid_line = !line.ends_with('\n');
        }
        printed.extend((!plain.is_empty()).then_some(Printed::Text(plain)));
        printed
    }

    /// Gives up on a display that never ended.
    pub(super) fn finish(&mut self) -> String {
        std::mem::take(self).held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_survive_any_cut() {
        let bytes = "é\x01mkshow 2 3\nabc\ne-end".as_bytes();
        for cut in 0..bytes.len() {
            let mut records = Records::new("\x01mk");
            let pieces: Vec<_> =
                [&bytes[..cut], &bytes[cut..]].into_iter().flat_map(|chunk| records.feed(chunk)).collect();
            let written: String = pieces
                .iter()
                .map(|piece| match piece {
                    Piece::Text(text) => text.clone(),
                    Piece::Record(kind, fields) => format!("<{kind} {}>", fields.join("|")),
                })
                .collect();
            assert_eq!(written, "é<show ab|c\ne>-end", "cut at {cut}");
        }
    }
}
