//! Numbers as people spell them.

use std::borrow::Cow;

use polars::prelude::StringChunked;

use super::cell::is_code;
use super::digits;
use crate::Result;
use crate::error::fail;

pub(super) const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '￥', '₹', '₩'];

/// Follows a number that a workbook stores as one. It is an exponent that nobody types, so the number is read alike
/// under either decimal mark, and can be spelled plainly again in a column of text.
pub(super) const STORED: &str = "e+0000000";

#[inline]
pub(super) fn plainly(cell: &str) -> &str {
    if cell.as_bytes().ends_with(STORED.as_bytes()) { &cell[..cell.len() - STORED.len()] } else { cell }
}

/// With the full-width digits, marks, signs and spaces of East Asian keyboards as ASCII. NFKC would also make 102 of `10²`.
pub(super) fn narrowed(cell: &str) -> Cow<'_, str> {
    // Not the brackets, since `（1）` numbers an item and is no debt.
    let narrow = |wide: char| match wide {
        '＄' | '％' | '＋'..='：' => Some(char::from((u32::from(wide) - 0xFEE0) as u8)),
        '\u{3000}' => Some(' '),
        _ => None,
    };
    match !cell.is_ascii() && cell.chars().any(|character| narrow(character).is_some()) {
        true => cell.chars().map(|character| narrow(character).unwrap_or(character)).collect(),
        false => cell.into(),
    }
}

/// Reads `cell` with `mark` as its decimal mark. It may have thousands separators, a currency sign or a per cent sign.
pub(super) fn parse(cell: &str, mark: char) -> Option<f64> {
    // A number with an exponent has no thousands separators, so there a point is always the mark.
    if (mark == '.' || cell.contains(['e', 'E']))
        && let Ok(number) = fast_float2::parse(cell)
    {
        return Some(number);
    } else if mark == ','
        && !cell.contains('.')
        && let Some(number) = digits::parse(cell.as_bytes(), b',')
    {
        return Some(number);
    } else if let Cow::Owned(narrow) = narrowed(cell) {
        // Where they are typed the decimal mark is a point, and `1，2` is a list.
        return parse(&narrow, mark).filter(|_| !is_code(&narrow) && (mark == '.' || !cell.contains(['，', '．'])));
    } else if !cell.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    fn signed(text: &str) -> (bool, &str) {
        match text.strip_prefix(['-', '−']) {
            Some(rest) => (true, rest),
            None => (false, text.strip_prefix('+').unwrap_or(text)),
        }
    }
    // Accountants' spellings of a negative number.
    let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let bracketed = bracketed.or_else(|| cell.strip_suffix('-').filter(|rest| rest.contains(mark)));
    let (minus, rest) = bracketed.map_or_else(|| signed(cell), |rest| (true, rest));
    let (inner_minus, rest) = signed(rest.trim_matches(CURRENCIES).trim());
    let (per_cent, rest) = rest.strip_suffix('%').map_or((false, rest), |rest| (true, rest.trim_end()));
    let (whole, fraction) = rest.split_at(rest.find([mark, 'e', 'E']).unwrap_or(rest.len()));
    if (minus && inner_minus) || (fraction.contains(['e', 'E']) && !whole.bytes().all(|byte| byte.is_ascii_digit())) {
        return None;
    }
    let mut plain = String::with_capacity(rest.len() + 3);
    let mut groups = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’']).peekable();
    let first = groups.next()?;
    plain.push_str(first);
    while let Some(group) = groups.next() {
        // Indian grouping has pairs before the last three digits.
        let is_pair = group.len() == 2 && first.len() < 3 && mark == '.' && groups.peek().is_some();
        if !(1..=3).contains(&first.len()) || first.starts_with('0') || !(group.len() == 3 || is_pair) {
            return None;
        }
        plain.push_str(group);
    }
    if !plain.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    plain.extend(fraction.strip_prefix(mark).map_or(["", fraction], |decimals| [".", decimals]));
    plain.extend(per_cent.then_some("e-2"));
    let number: f64 = fast_float2::parse(plain).ok()?;
    Some(if minus || inner_minus { -number } else { number })
}

/// Whether the two decimal marks may read `cell` differently. Before an exponent, a point is one under both.
pub(super) fn may_show_mark(cell: &str) -> bool {
    let has = |byte: u8| memchr::memchr(byte, cell.as_bytes()).is_some();
    has(b',') || (has(b'.') && !has(b'e') && !has(b'E'))
}

/// Whether `cell` is a number such as `1.200`, whose points may group thousands.
#[inline]
pub(in crate::data) fn may_be_grouped(cell: &str) -> bool {
    cell.as_bytes().windows(4).any(|four| four[0] == b'.' && four[3].is_ascii_digit())
        && !cell.contains([',', 'e', 'E'])
        && parse(cell, ',').is_some()
}

fn rival(mark: char) -> char {
    if mark == '.' { ',' } else { '.' }
}

/// Whether `cell` is a number in which `mark` can only be the decimal mark.
pub(in crate::data) fn shows_mark(cell: &str, mark: char) -> bool {
    cell.contains(mark) && parse(cell, mark).is_some() && parse(cell, rival(mark)).is_none()
}

/// Whether `cell` is one number under each decimal mark, as `1,200` is.
pub(in crate::data) fn is_disputed(cell: &str) -> bool {
    parse(cell, '.').zip(parse(cell, ',')).is_some_and(|(point, comma)| point.total_cmp(&comma).is_ne())
}

/// Reads `cell` with either decimal mark.
pub(in crate::data) fn parse_loosely(cell: &str) -> Option<f64> {
    parse(cell.trim(), '.').or_else(|| parse(cell.trim(), ','))
}

/// The decimal mark that reads more of `cells`. If neither does, the error is a cell on which they disagree.
pub(super) fn likelier_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Result<char, &'a str> {
    let (mut points, mut commas, mut disputed) = (0, 0, None);
    for cell in cells {
        let (point, comma) = (parse(cell, '.'), parse(cell, ','));
        points += usize::from(point.is_some());
        commas += usize::from(comma.is_some());
        if comma.is_some() && comma != point && (disputed.is_none() || cell.contains(',')) {
            disputed = Some(cell);
        }
    }
    match disputed {
        Some(cell) if points == commas => Err(cell),
        _ => Ok(if points < commas { ',' } else { '.' }),
    }
}

/// For a column that has both `1.5` and `2,5`, each cell by its own mark, and NaN if it is no number.
pub(super) fn by_own_marks<'a, Cells: Iterator<Item = &'a str>>(
    name: &str,
    cells: impl Fn() -> Cells,
) -> Result<Option<Vec<f64>>> {
    let example = |mark| cells().find(|cell| shows_mark(cell, mark));
    let Some((comma, point)) = example(',').and_then(|comma| Some((comma, example('.')?))) else { return Ok(None) };
    if let Some(cell) = cells().find(|cell| is_disputed(cell)) {
        fail!(
            "Column `{name}` has both `{point}` and `{comma}`, so `{cell}` could have three decimals or a thousands \
             separator. Write them all with one decimal mark. Or else name the mark, as in \
             `TableReader::new(…).numbers({name:?}).decimal('.')`, which makes the cells with the other one missing."
        );
    }
    Ok(Some(cells().map(|cell| parse_loosely(cell).unwrap_or(f64::NAN)).collect()))
}

/// A text column as numbers, with NaN for the cells that are not. Reading has taken out points that group thousands.
pub(in crate::data) fn text_as_numbers(text: &StringChunked) -> Result<Vec<f64>> {
    let cells = || text.iter().map(|cell| cell.unwrap_or_default().trim());
    if let Some(numbers) = by_own_marks(text.name(), cells)? {
        return Ok(numbers);
    }
    let mark = match likelier_mark(cells()) {
        Err(cell) if cell.contains(',') => fail!(
            "The commas in column `{0}` could be decimal marks or could separate thousands. Read the file with \
             `TableReader::new(…).numbers({0:?}).decimal(',')`, or `.decimal('.')` for thousands.",
            text.name().as_str()
        ),
        mark => mark.unwrap_or('.'),
    };
    Ok(cells().map(|cell| parse(cell, mark).unwrap_or(f64::NAN)).collect())
}
