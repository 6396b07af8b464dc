//! A row of units under the header, which would turn every column into text.

use super::cell::{PLACEHOLDERS, is_among, is_missing};
use super::header::{Row, is_value};
use crate::error::listed;
use crate::notice::Warning;

/// Any other word could be an answer such as `absent`, so it is a unit only in brackets.
const UNITS: &str = "% ‰ ppm $ € £ ¥ usd eur gbp chf jpy ° deg °c °f k nm µm μm um mm cm m km in ft mi ha \
                     µg μg ug mg g kg t lb lbs oz µl μl ml dl l mol mmol ms s sec min h hr hours d days weeks months \
                     yr years hz rpm bpm mph n kn pa hpa kpa mpa bar mmhg j kj kcal w kw kwh mv v ma a db \
                     dd yyyy yyyy-mm-dd hh:mm hh:mm:ss";

fn is_bracketed(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'(', .., b')'] | [b'[', .., b']'])
}

/// Whether `cell` is such as `kg`, `m/s²` or `[points]`.
pub(in crate::data) fn is_unit(cell: &str) -> bool {
    let is_known = |part: &str| {
        let base = part.strip_suffix(['2', '3', '²', '³']).unwrap_or(part).trim_end_matches('^').to_lowercase();
        UNITS.split(' ').any(|unit| unit == base)
    };
    (is_bracketed(cell) && !is_value(cell)) || cell.split(['/', '·']).all(is_known)
}

/// The units in `row`, if it holds nothing else and they stand above numbers or dates.
pub(super) fn of(row: &Row, below: &[Row]) -> Vec<String> {
    let is_filled = |cell: &&String| !is_missing(cell) && !is_among(cell, PLACEHOLDERS);
    let has_values = |column: usize| {
        let mut cells = below.iter().filter_map(|row| row.cells.get(column)).filter(is_filled).peekable();
        cells.peek().is_some() && cells.all(|cell| is_value(cell))
    };
    let filled = || row.cells.iter().enumerate().filter(|(_, cell)| is_filled(cell));
    let are_units = filled().all(|(column, cell)| is_unit(cell) && (is_bracketed(cell) || has_values(column)))
        && filled().any(|(column, _)| has_values(column));
    filled().filter(|_| are_units).map(|(_, cell)| cell.clone()).collect()
}

pub(super) fn announce(units: &[String]) {
    if !units.is_empty() {
        Warning::new("units", format!("Left out the row of units under the header: {}.", listed(units, 8))).announce();
    }
}
