//! Per cent and currency signs that differ within one column, whose numbers may then be on different scales.

use super::cell::is_declared_missing;
use super::number::{CURRENCIES, parse_loosely, plainly};
use super::typing::TextColumn;
use crate::notice::Warning;

/// Which signs some cells have.
#[derive(Clone, Copy, Default)]
pub(super) struct Signs {
    has_per_cent: bool,
    has_others: bool,
    /// A bit for each of [`CURRENCIES`].
    currencies: u8,
}

impl Signs {
    pub(super) const NONE: Self = Self { has_per_cent: false, has_others: true, currencies: 0 };

    /// Of a cell that is a number.
    pub(super) fn of(cell: &str) -> Self {
        let has_per_cent = cell.contains(['%', '％']);
        let bit = |sign: char| CURRENCIES.iter().position(|&known| known == sign).map_or(0, |place| 1 << place);
        let signs =
            cell.chars().filter(|sign| !sign.is_ascii_digit()).map(|sign| if sign == '￥' { '¥' } else { sign });
        // Zero is the same on any scale.
        let mut figures = cell.chars().take_while(|letter| !matches!(letter, 'e' | 'E'));
        let has_others = !has_per_cent && figures.any(|digit| digit.is_numeric() && digit != '0');
        Self { has_per_cent, has_others, currencies: signs.map(bit).fold(0, |all, bit| all | bit) }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            has_per_cent: self.has_per_cent || other.has_per_cent,
            has_others: self.has_others || other.has_others,
            currencies: self.currencies | other.currencies,
        }
    }

    /// Accounts often give the currency in the first row alone, so a cell with none is no sign of a mixture.
    pub(super) fn are_mixed(self) -> bool {
        (self.has_per_cent && self.has_others) || self.currencies.count_ones() > 1
    }
}

/// Warns of each of these columns of numbers whose signs differ, up to a few.
pub(super) fn announce<'a>(columns: impl Iterator<Item = (&'a str, &'a TextColumn<'a>)>) {
    let message = |(name, column): (&str, &TextColumn<'_>)| {
        column.pieces.iter().find(|cells| cells.may_have_signs())?;
        let is_number = |cell: &str| !is_declared_missing(cell, column.options) && parse_loosely(cell).is_some();
        let numbers = || (0..).zip(column.cells().map(plainly)).filter(|(_, cell)| is_number(cell));
        let mut so_far = Signs::default();
        let (late_row, late) = numbers().find(|(_, cell)| {
            so_far = so_far.and(Signs::of(cell));
            so_far.are_mixed()
        })?;
        let (row, early) = numbers().find(|(_, cell)| Signs::of(cell).and(Signs::of(late)).are_mixed())?;
        let effect = match so_far.currencies.count_ones() {
            0 | 1 => "Only numbers with `%` were divided by 100",
            _ => "The signs were taken off, and no currency was converted",
        };
        Some(format!(
            "Column `{name}` has both `{early}` in row {row} and `{late}` in row {late_row} (counting from 0). {effect}."
        ))
    };
    columns.filter_map(message).take(5).for_each(|message| Warning::new("signs", message).announce());
}
