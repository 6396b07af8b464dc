//! Columns that are text only because a few of their cells are not numbers or dates.

use polars::prelude::{PlHashSet, Series};

use super::read::date;
use super::read::number::parse_loosely;
use crate::Error;
use crate::error::shortened;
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
            let cells = series.try_str().into_iter().flat_map(|text| text.iter().flatten());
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
}

/// Whether the column is text, but mostly numbers or dates.
pub(super) fn is_mostly_numbers(series: &Series) -> bool {
    Meant::of(series).is_some()
}

/// For such a column, an error that names the other cells.
pub(super) fn odd_cells(series: &Series) -> Option<Error> {
    let (name, meant) = (series.name().as_str(), Meant::of(series)?);
    let cells = series.try_str()?.iter().enumerate().filter_map(|(row, cell)| Some((row, cell?)));
    let mut odd = cells.filter(|(_, cell)| !meant.fits(cell));
    let shown: Vec<_> =
        odd.by_ref().take(5).map(|(row, cell)| format!("`{}` in row {row}", shortened(cell, 40))).collect();
    let cause = match (shown.is_empty(), odd.count()) {
        (true, _) => format!("holds {} as text", if meant == Meant::Numbers { "numbers" } else { "dates" }),
        (false, 0) => format!("is text because of {} (counting from 0)", shown.join(", ")),
        (false, rest) => {
            format!("is text because of {} and {} (counting from 0)", shown.join(", "), counted(rest, "other cell"))
        }
    };
    let remedy = match meant {
        Meant::Numbers => format!("`df.as_numbers({name:?})?` makes it numeric, with any other cells missing"),
        Meant::Dates => {
            "`TableReader::new(…).missing(…)` reads it as dates, with the cells that it names missing".to_owned()
        }
    };
    Some(Error::new(format!(
        "Column `{name}` {cause}. {remedy}. If its values are categories, write `factor({name})` in a formula."
    )))
}
