//! Columns that are text only because a few of their cells are not numbers or dates.

use polars::prelude::{PlHashSet, Series};
use rayon::prelude::*;

use super::read::cell::is_code;
use super::read::number::{is_disputed, parse_loosely, shows_mark};
use super::read::{date, units};
use crate::Error;
use crate::error::{listed, shortened};
use crate::notice::Warning;
use crate::number::counted;

/// Whether text is mostly numbers is judged by this many of its first values.
pub(super) const SAMPLED_CELLS: usize = 1000;

/// What a text column may really hold.
#[derive(Clone, Copy, PartialEq)]
enum Meant {
    Numbers,
    Dates,
}

impl Meant {
    fn of(series: &Series) -> Option<Self> {
        let is_mostly = |(meant, sample): &(Self, usize)| {
            let cells = filled_cells(series).map(|(_, cell)| cell);
            let (fitting, other): (Vec<_>, Vec<_>) = cells.take(*sample).partition(|cell| meant.fits(cell));
            let kinds = |cells: &[&str]| cells.iter().collect::<PlHashSet<_>>().len();
            // One word such as `<5` may fill most of the rows.
            fitting.len() > other.len() || kinds(&fitting) > 2 * kinds(&other) + 2
        };
        [(Self::Numbers, SAMPLED_CELLS), (Self::Dates, 100)].into_iter().find(is_mostly).map(|found| found.0)
    }

    fn fits(self, cell: &str) -> bool {
        if self == Self::Numbers { parse_loosely(cell).is_some() } else { date::is_date(cell) }
    }

    /// The cells that do not fit, with their rows.
    fn odd_cells(self, series: &Series) -> impl Iterator<Item = (usize, &str)> {
        filled_cells(series).filter(move |(_, cell)| !self.fits(cell))
    }

    /// For a column whose cells all fit, but not under one convention: two that show it, and what to do.
    fn conflict(self, series: &Series) -> Option<String> {
        let needs = |cell: &str, first: bool| match self {
            Self::Numbers => shows_mark(cell, if first { '.' } else { ',' }),
            Self::Dates => date::needs_order(cell, first),
        };
        let example = |first| filled_cells(series).find(|(_, cell)| needs(cell, first)).map(in_words);
        let (name, first, second) = (series.name().as_str(), example(true)?, example(false)?);
        let mixture =
            if self == Self::Numbers { "decimal points and commas" } else { "day-first and month-first dates" };
        let remedy = match self == Self::Numbers && !filled_cells(series).any(|(_, cell)| is_disputed(cell)) {
            true => format!("`df.as_numbers({name:?})?` reads both"),
            false => "Write them all in one way".to_owned(),
        };
        Some(format!(
            "Column `{name}` is text because it mixes {mixture}: {first} and {second} (counting from 0). {remedy}."
        ))
    }

    fn remedy(self, name: &str) -> String {
        match self {
            Self::Numbers => format!("`df.as_numbers({name:?})?` makes it numeric, with any other cells missing"),
            Self::Dates => {
                "`TableReader::new(…).missing(…)` reads it as dates, with the cells that it names missing".to_owned()
            }
        }
    }
}

/// With their rows.
fn filled_cells(series: &Series) -> impl Iterator<Item = (usize, &str)> {
    series.try_str().into_iter().flat_map(|text| text.iter().enumerate()).filter_map(|(row, cell)| Some((row, cell?)))
}

fn in_words((row, cell): (usize, &str)) -> String {
    format!("`{}` in row {row}", shortened(cell, 40))
}

/// Whether the column is text, but mostly numbers or dates.
pub(super) fn is_mostly_numbers(series: &Series) -> bool {
    Meant::of(series).is_some()
}

/// For such a column, an error that names the other cells.
pub(super) fn odd_cells(series: &Series) -> Option<Error> {
    let (name, meant) = (series.name().as_str(), Meant::of(series)?);
    let mut odd = meant.odd_cells(series);
    let shown: Vec<_> = odd.by_ref().take(5).map(in_words).collect();
    let cause = match (shown.is_empty(), odd.count()) {
        (true, _) if let Some(conflict) = meant.conflict(series) => return Some(Error::new(conflict)),
        (true, _) => format!("holds {} as text", if meant == Meant::Numbers { "numbers" } else { "dates" }),
        (false, 0) => format!("is text because of {} (counting from 0)", shown.join(", ")),
        (false, rest) => {
            format!("is text because of {} and {} (counting from 0)", shown.join(", "), counted(rest, "other cell"))
        }
    };
    let remedy = meant.remedy(name);
    Some(Error::new(format!(
        "Column `{name}` {cause}. {remedy}. If its values are categories, write `factor({name})` in a formula."
    )))
}

/// For a column of text such as `170 cm`, how to have it as numbers.
pub(super) fn unit_advice(series: &Series) -> Option<String> {
    let unit = units::shared(filled_cells(series).map(|(_, cell)| cell))?;
    let name = series.name().as_str();
    Some(format!(
        "Column `{name}` is text because `{unit}` follows its numbers. `TableReader::new(…).numbers({name:?})` reads it \
         as numbers."
    ))
}

fn first_cause(series: &Series) -> Option<String> {
    let has_codes = || filled_cells(series).take(SAMPLED_CELLS).any(|(_, cell)| is_code(cell));
    let (name, meant) = (series.name().as_str(), Meant::of(series).filter(|_| !has_codes())?);
    let Some(cell) = meant.odd_cells(series).next().map(in_words) else { return meant.conflict(series) };
    Some(format!(
        "Column `{name}` is text because of {cell} (counting from 0). {}. If it is meant as text, read it with \
         `TableReader::new(…).text({name:?})`.",
        meant.remedy(name)
    ))
}

/// Warns of such columns in a table that was just read, since summaries would leave them out with no word.
pub(super) fn announce<'a>(columns: impl Iterator<Item = &'a Series>) {
    let text: Vec<_> = columns.filter(|series| series.dtype().is_string()).collect();
    let advice = |series: &&'a Series| {
        Some((series.name(), first_cause(series).or_else(|| unit_advice(&series.head(Some(SAMPLED_CELLS))))?))
    };
    let found: Vec<_> = text.par_iter().with_min_len(4).filter_map(advice).collect();
    let Some(((_, advice), others)) = found.split_first() else { return };
    let names = listed(others.iter().map(|other| other.0), 8);
    let more = if others.is_empty() { String::new() } else { format!(" Odd cells also make text of {names}.") };
    Warning::new("mistyped", format!("{advice}{more}")).announce();
}
