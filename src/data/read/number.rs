//! Numbers as people spell them.

use polars::prelude::StringChunked;

use crate::Result;
use crate::error::fail;

const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '₩'];

/// Reads `cell` with `mark` as its decimal mark. It may have thousands separators, a currency sign or a per cent sign.
pub(super) fn parse(cell: &str, mark: char) -> Option<f64> {
    if mark == '.'
        && let Ok(number) = fast_float2::parse(cell)
    {
        return Some(number);
    }
    fn signed(text: &str) -> (bool, &str) {
        match text.strip_prefix(['-', '−']) {
            Some(rest) => (true, rest),
            None => (false, text.strip_prefix('+').unwrap_or(text)),
        }
    }
    let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let (minus, rest) = bracketed.map_or_else(|| signed(cell), |rest| (true, rest));
    let (inner_minus, rest) = signed(rest.trim_matches(CURRENCIES).trim());
    let (per_cent, rest) = rest.strip_suffix('%').map_or((false, rest), |rest| (true, rest.trim_end()));
    let (whole, fraction) = rest.split_at(rest.find([mark, 'e', 'E']).unwrap_or(rest.len()));
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let well_grouped = match &groups[..] {
        [only] => digits(only),
        // Indian grouping has pairs before the last three digits.
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| group.len() == 3 || (group.len() == 2 && first.len() < 3 && mark == '.'))
                && groups.iter().all(|group| digits(group))
        }
        [] => false,
    };
    if !well_grouped || (minus && inner_minus) {
        return None;
    }
    let plain = format!("{}{}{}", groups.concat(), fraction.replacen(mark, ".", 1), if per_cent { "e-2" } else { "" });
    let number: f64 = fast_float2::parse(plain).ok()?;
    Some(if minus || inner_minus { -number } else { number })
}

/// Reads `cell` with either decimal mark.
pub(in crate::data) fn parse_loosely(cell: &str) -> Option<f64> {
    parse(cell.trim(), '.').or_else(|| parse(cell.trim(), ','))
}

/// The decimal mark that reads more of `cells`, or `None` if the marks disagree on a cell and nothing decides.
pub(super) fn likelier_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<char> {
    let (mut points, mut commas, mut has_comma) = (0, 0, false);
    for cell in cells {
        let (point, comma) = (parse(cell, '.').is_some(), parse(cell, ',').is_some());
        points += usize::from(point);
        commas += usize::from(comma);
        has_comma |= comma && cell.contains(',');
    }
    match points.cmp(&commas) {
        std::cmp::Ordering::Less => Some(','),
        std::cmp::Ordering::Equal if has_comma => None,
        _ => Some('.'),
    }
}

/// A text column as numbers, with NaN for the cells that are not.
pub(in crate::data) fn text_as_numbers(text: &StringChunked) -> Result<Vec<f64>> {
    let Some(mark) = likelier_mark(text.iter().flatten().map(str::trim)) else {
        fail!(
            "The commas in column `{0}` could be decimal marks or could separate thousands. Read the file with \
             `TableReader::new(…).numbers({0:?}).decimal(',')`, or `.decimal('.')` for thousands.",
            text.name().as_str()
        )
    };
    Ok(text.iter().map(|cell| cell.and_then(|cell| parse(cell.trim(), mark)).unwrap_or(f64::NAN)).collect())
}
