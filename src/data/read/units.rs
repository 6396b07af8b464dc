//! Units in a row under the header, or beside each number. Either would turn numbers into text.

use super::cell::{PLACEHOLDERS, is_among, is_filled};
use super::header::{Row, is_value};
use super::number::parse_loosely;
use crate::error::listed;
use crate::notice::Warning;

/// Any other word could be an answer such as `absent`. A single letter counts only in this case, since `T` is a trace.
const UNITS: &str = "% ‰ ppm $ € £ ¥ usd eur gbp chf jpy ° deg °c °f K nm µm μm um mm cm m km in ft mi ha \
                     µg μg ug mg g kg t lb lbs oz µl μl ml dl l L mol mmol ms s sec min h hr hours d days weeks months \
                     yr years hz rpm bpm mph N kn pa hpa kpa mpa bar mmhg J kj kcal W kw kwh mv V ma A db \
                     dd yyyy yyyy-mm-dd hh:mm hh:mm:ss";

fn in_brackets(cell: &str) -> Option<&str> {
    matches!(cell.as_bytes(), [b'(', .., b')'] | [b'[', .., b']']).then(|| &cell[1..cell.len() - 1])
}

/// Whether `cell` is such as `kg`, `m/s²` or `[°C]`.
fn is_unit(cell: &str) -> bool {
    in_brackets(cell).unwrap_or(cell).split(['/', '·']).all(|part| {
        let base = part.strip_suffix(['2', '3', '²', '³']).unwrap_or(part).trim_end_matches('^');
        UNITS.split(' ').any(|unit| unit == base || (unit.len() > 1 && unit.eq_ignore_ascii_case(base)))
    })
}

/// The cells of `row`, if they are units above numbers or dates, and any others are words in brackets.
pub(super) fn of(row: &Row, below: &[Row]) -> Vec<String> {
    let is_over_values = |column: usize| {
        let mut cells = below.iter().filter_map(|row| row.cells.get(column)).filter(|cell| is_filled(cell)).peekable();
        cells.peek().is_some() && cells.all(|cell| is_value(cell))
    };
    let filled = || row.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty() && !is_among(cell, PLACEHOLDERS));
    let (units, others): (Vec<_>, Vec<_>) =
        filled().partition(|(column, cell)| is_unit(cell) && is_over_values(*column));
    let is_no_data = !units.is_empty() && others.iter().all(|(_, cell)| in_brackets(cell).is_some() && !is_value(cell));
    filled().filter(|_| is_no_data).map(|(_, cell)| cell.clone()).collect()
}

/// In a column of text that starts with a unit and then a value, that value. Guarding it keeps the first row as data.
pub(in crate::data) fn value_under_unit<'a>(cells: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut cells = cells.filter(|cell| is_filled(cell));
    cells.next().filter(|first| is_unit(first)).and(cells.next()).filter(|second| is_value(second))
}

/// The unit that follows the number in each of `cells`, as in `170 cm`, if it is always the same.
pub(in crate::data) fn shared<'a>(cells: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut cells = cells.filter(|cell| is_filled(cell)).peekable();
    let first = cells.peek()?;
    let unit = &first[first.find(|character: char| character.is_alphabetic() || character == '°')?..];
    let has_it = |cell: &str| cell.strip_suffix(unit).and_then(parse_loosely).is_some();
    (is_unit(unit) && cells.all(has_it)).then_some(unit)
}

pub(super) fn announce(units: &[String]) {
    if !units.is_empty() {
        let message = format!(
            "Left out the row of units under the header: {}. `TableReader::new(…).header(true)` keeps it.",
            listed(units, 8)
        );
        Warning::new("units", message).announce();
    }
}
