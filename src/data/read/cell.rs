//! What one cell may stand for.

use std::borrow::Cow;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::{TableReader, date, guard, number, totals};

/// [`is_missing`] knows their first letters.
const MISSING: &[&str] = &[
    "", "na", "n/a", "#n/a", "nan", "null", "<na>", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv",
];
/// Among text these are sodium and people, and no program writes a missing value so.
const NAMES: &[&str] = &["Na", "Nan", "Null"];
/// Missing among numbers and dates, but possibly meant in text.
pub(super) const PLACEHOLDERS: &[&str] = &["-", "--", "–", "—", ".", "..", "?", "none", "n.a.", "missing", "nat"];

pub(super) fn is_among(cell: &str, markers: &[&str]) -> bool {
    markers.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}

#[inline(always)]
pub(in crate::data) fn is_missing(cell: &str) -> bool {
    // Most text is cleared by its first letter alone.
    matches!(cell.as_bytes(), [] | [b'n' | b'N' | b'#' | b'<', ..]) && is_among(cell, MISSING)
}

/// Whether `cell` would be no gap among numbers or dates.
pub(super) fn is_filled(cell: &str) -> bool {
    !is_missing(cell) && !is_among(cell, PLACEHOLDERS)
}

pub(super) fn boolean(cell: &str) -> Option<bool> {
    is_among(cell, &["true", "false"]).then_some(cell.len() == 4)
}

/// Whether a column of cells like this one would be read as anything but text.
pub(in crate::data) fn looks_typed(cell: &str) -> bool {
    !is_filled(cell)
        || boolean(cell).is_some()
        || number::parse_loosely(cell).is_some()
        || date::is_date(cell)
        || totals::is_label(cell)
}

/// A code, not a quantity: it has a leading zero, or more digits than a number can hold.
#[inline(always)]
pub(in crate::data) fn is_code(cell: &str) -> bool {
    let all_digits = || cell.bytes().all(|byte| byte.is_ascii_digit());
    match cell.as_bytes() {
        // One comparison, since a branch on the zero alone would often be mispredicted.
        &[first, second, ..]
            if (u16::from_be_bytes(*b"00")..=u16::from_be_bytes(*b"09"))
                .contains(&u16::from_be_bytes([first, second])) =>
        {
            all_digits()
        }
        _ => cell.len() > 18 && all_digits() && cell.parse::<i64>().is_err(),
    }
}

#[inline(always)]
pub(super) fn is_declared_missing(cell: &str, options: &TableReader) -> bool {
    cell.is_empty() || options.missing.iter().any(|marker| is_marked(cell, marker))
}

fn is_marked(cell: &str, marker: &str) -> bool {
    let same_number = || number::parse_loosely(marker).is_some_and(|code| number::parse_loosely(cell) == Some(code));
    marker == cell || (!is_code(cell) && same_number())
}

/// The cell's value, or an inner `None` if it is missing. The outer `None` is for a cell that `parse` cannot read.
#[inline(always)]
pub(super) fn read_cell<T>(cell: &str, options: &TableReader, parse: impl Fn(&str) -> Option<T>) -> Option<Option<T>> {
    match (!is_declared_missing(cell, options)).then(|| parse(cell)) {
        Some(None) if is_filled(cell) => None,
        value => Some(value.flatten()),
    }
}

/// A cell of a text column. In one that is `exact`, a word such as `NA` stands for itself.
#[inline(always)]
pub(super) fn text_cell<'a>(cell: &'a str, options: &TableReader, exact: bool) -> Option<&'a str> {
    let is_word = || (exact && cell != "#N/A") || NAMES.contains(&cell);
    let is_absent = is_declared_missing(cell, options) || (is_missing(cell) && !is_word());
    if is_absent { None } else { Some(guard::guarded(cell).unwrap_or(number::plainly(cell))) }
}

/// With each accent joined to its letter. macOS may store them apart, and then `é` would not equal a typed `é`.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    // Other text is left alone, since NFC would also merge rare Han characters that names tell apart.
    let may_join = |character| is_nfc_quick(std::iter::once(character)) == IsNormalized::Maybe;
    if !text.is_ascii() && text.chars().any(may_join) { text.nfc().collect() } else { text.into() }
}

pub(super) fn is_decomposed(text: &str) -> bool {
    composed(text) != text
}

#[inline(always)]
pub(super) fn whole_number(cell: &str) -> Option<i64> {
    let parse = |cell: &str| cell.parse().ok().filter(|_| !is_code(cell));
    parse(cell).or_else(|| parse(&number::narrowed(cell)))
}

#[inline(always)]
pub(super) fn decimal_number(cell: &str, mark: char) -> Option<f64> {
    number::parse(cell, mark).filter(|_| !is_code(cell))
}
