//! From bytes to text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use crate::error::fail;
use crate::{Error, Result};

pub(super) fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Result<Cow<'a, str>> {
    let encoding = match label {
        Some(label) => Encoding::for_label(label.as_bytes())
            .ok_or_else(|| Error::new(format!("There is no encoding `{label}`. Try \"utf-8\" or \"windows-1252\".")))?,
        None if let (text, false) = encoding_rs::UTF_8.decode_with_bom_removal(bytes) => {
            return checked(text, encoding_rs::UTF_8);
        }
        None => guess_encoding(bytes)?,
    };
    // A byte-order mark outranks the guess.
    match encoding.decode(bytes) {
        (text, _, false) => checked(text, encoding),
        (_, encoding, true) => Err(not_text(encoding)),
    }
}

/// The bytes as they stand, if they are UTF-8 text.
pub(super) fn as_utf8(bytes: &[u8]) -> Option<&str> {
    match decode(bytes, Some("utf-8")) {
        Ok(Cow::Borrowed(text)) => Some(text),
        _ => None,
    }
}

fn checked<'a>(text: Cow<'a, str>, encoding: &'static Encoding) -> Result<Cow<'a, str>> {
    if text.chars().take(4096).any(|character| character == '\0') { Err(not_text(encoding)) } else { Ok(text) }
}

fn not_text(encoding: &'static Encoding) -> Error {
    Error::new(format!(
        "It is not a workbook, a Parquet file or {} text. If it is text, name its encoding, as in \
         `TableReader::new(…).encoding(\"utf-16le\").read()`.",
        encoding.name()
    ))
}

/// For bytes that are not UTF-8.
fn guess_encoding(bytes: &[u8]) -> Result<&'static Encoding> {
    // Files that were joined end to end may differ, and no one encoding reads both. A letter or two of Chinese or
    // Russian may be UTF-8 by chance, but seldom spell a Western one.
    let is_utf8 = |line: &[u8]| {
        str::from_utf8(line).is_ok_and(|text| {
            !encoding_rs::WINDOWS_1252.encode(text).2 || text.chars().filter(|letter| !letter.is_ascii()).count() > 3
        })
    };
    let accented = (1..).zip(bytes.split(|&byte| byte == b'\n')).filter(|(_, line)| !line.is_ascii());
    let (utf8, mut other): (Vec<_>, Vec<_>) = accented.partition(|(_, line)| is_utf8(line));
    other.retain(|(_, line)| str::from_utf8(line).is_err());
    if let (Some((first, _)), Some((second, _))) = (utf8.first(), other.first())
        && utf8.len() * 20 > other.len()
        && Encoding::for_bom(bytes).is_none_or(|(encoding, _)| encoding == encoding_rs::UTF_8)
    {
        fail!(
            "It mixes encodings: line {first} is UTF-8 and line {second} is not. Save it again in one, or name the one \
             to use, as in `TableReader::new(…).encoding(\"windows-1252\").read()`."
        );
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // chardetng knows prose and not prices, so it takes £ for the Polish Ł unless it is told to expect Western text.
    let is_price = |bytes: &[u8]| {
        matches!(bytes, [b' '..=b'@' | b'\t' | b'\n', 0xA3 | 0xA5, b'0'..=b'9' | b')' | b',' | b';' | b'"' | ..b' '])
    };
    Ok(detector.guess(bytes.windows(3).any(is_price).then_some(b"uk"), Utf8Detection::Allow))
}
