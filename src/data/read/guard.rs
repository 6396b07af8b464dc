//! The leading apostrophe that keeps a cell as text, as it does in a spreadsheet.

use super::cell::looks_typed;

/// Whether a spreadsheet that opens a CSV file would run `cell` as a formula.
pub(in crate::data) fn is_formula(cell: &str) -> bool {
    cell.starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// A header's name with single spaces, as it is usually wanted.
pub(super) fn tidy_name(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `name` would be tidied, or its line taken for a comment.
pub(in crate::data) fn is_odd_name(name: &str) -> bool {
    name.starts_with("# ") || tidy_name(name) != name
}

/// The text that `cell` guards, if its apostrophe is a guard and not part of a word such as 'tis.
#[inline]
pub(in crate::data) fn guarded(cell: &str) -> Option<&str> {
    if cell.as_bytes().first() == Some(&b'\'') { after_guard(&cell[1..]) } else { None }
}

fn after_guard(text: &str) -> Option<&str> {
    // Space at the end is closed off by a second apostrophe, since cells are trimmed.
    if let Some(padded) = text.strip_suffix('\'').filter(|padded| padded.ends_with(char::is_whitespace)) {
        return Some(padded);
    }
    let core = text.trim_start_matches('\'');
    (is_formula(core) || is_odd_name(core) || looks_typed(core)).then_some(text)
}

/// `cell` spelled so that [`guarded`] gives it back.
pub(in crate::data) fn guard(cell: &str) -> String {
    format!("'{cell}{}", if cell.ends_with(char::is_whitespace) { "'" } else { "" })
}
