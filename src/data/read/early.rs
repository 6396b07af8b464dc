//! Parsing the cells of a long file as they are cut, so that its numbers and dates are never held as text.
//!
//! The first rows suggest a type for each column. It stands if every other cell fits it, and otherwise the column is
//! read again as text and typed from all its cells. So the table is the same either way.

use polars_arrow::bitmap::{Bitmap, MutableBitmap};
use rayon::prelude::*;

use super::grid::{Grid, Piece, trim};
use super::typing::Parser;
use super::{TableReader, totals};
use crate::hardware;

/// A run of the file's rows.
pub(super) trait Run: Sync {
    /// It has no more rows than this.
    fn most_rows(&self) -> usize;
    /// Gives `take` the cells of each row, and says whether all were sound.
    fn rows(&self, take: impl FnMut(&[&str])) -> bool;
}

/// One run's share of one column.
struct Slots<'a> {
    parser: Parser,
    values: &'a mut [i64],
    gaps: Vec<usize>,
    fits: bool,
}

/// The grid of `runs`, with the columns that have a parser typed. `None` leaves it all to the usual way.
pub(super) fn read(
    names: &[String],
    mut parsers: Vec<Option<Parser>>,
    runs: &[impl Run],
    options: &TableReader,
) -> Option<Grid> {
    let rooms: Vec<_> = runs.par_iter().map(Run::most_rows).collect();
    super::check_size(rooms.iter().sum(), names.len()).ok()?;
    while parsers.iter().any(Option::is_some) {
        let mut columns: Vec<Vec<i64>> =
            parsers.iter().map(|parser| hardware::zeros(parser.map_or(0, |_| rooms.iter().sum()))).collect();
        let mut unshared: Vec<_> = columns.iter_mut().map(Vec::as_mut_slice).collect();
        let share = |&room: &usize| {
            let slots = parsers.iter().zip(&mut unshared).map(|(&parser, rest)| {
                Some(Slots { parser: parser?, values: rest.split_off_mut(..room)?, gaps: Vec::new(), fits: true })
            });
            slots.collect::<Vec<_>>()
        };
        let mut shares: Vec<_> = rooms.iter().map(share).collect();
        let filled = runs.par_iter().zip(&mut shares).map(|(run, slots)| fill(run, slots, options));
        let (pieces, totals): (Vec<_>, Vec<_>) = filled.collect::<Option<Vec<_>>>()?.into_iter().unzip();
        let fits = |column: usize| shares.iter().flat_map(|slots| &slots[column]).all(|slots| slots.fits);
        if pieces.iter().rposition(|piece| piece.rows > 0).is_none_or(|last| totals[last]) {
            return None;
        } else if !(0..names.len()).all(fits) {
            parsers = (0..names.len()).map(|column| parsers[column].filter(|_| fits(column))).collect();
            continue;
        }
        let gaps: Vec<Vec<_>> = (0..names.len())
            .map(|column| shares.iter_mut().flat_map(|slots| slots[column].take()).map(|slots| slots.gaps).collect())
            .collect();
        let typed = columns.into_par_iter().zip(gaps).zip(&parsers).map(|((mut values, gaps), parser)| {
            let present = close_up(&mut values, &gaps, &rooms, &pieces);
            parser.map(|parser| parser.reading(values, present))
        });
        return Some(Grid { typed: typed.collect(), ..Grid::new(names.to_vec(), pieces).ok()? });
    }
    None
}

/// The run's other columns as text, and whether its last row may be one of totals.
fn fill(run: &impl Run, slots: &mut [Option<Slots<'_>>], options: &TableReader) -> Option<(Piece, bool)> {
    let (mut piece, mut ends_in_totals) = (Piece::new(slots.len()), false);
    let is_sound = run.rows(|cells| {
        for (column, (slots, text)) in slots.iter_mut().zip(&mut piece.columns).enumerate() {
            let cell = trim(cells.get(column).copied().unwrap_or_default());
            match slots {
                None => text.push(cell),
                Some(slots) => match (slots.parser.read(cell, options), slots.values.get_mut(piece.rows)) {
                    (Some(Some(value)), Some(slot)) => *slot = value,
                    (Some(None), Some(_)) => slots.gaps.push(piece.rows),
                    _ => slots.fits = false,
                },
            }
        }
        piece.rows += 1;
        ends_in_totals =
            cells.iter().map(|cell| trim(cell)).find(|cell| !cell.is_empty()).is_some_and(totals::is_label);
    });
    is_sound.then_some((piece, ends_in_totals))
}

/// Closes up the room that the runs did not use, and says which rows have a value unless all do.
fn close_up(values: &mut Vec<i64>, gaps: &[Vec<usize>], rooms: &[usize], pieces: &[Piece]) -> Option<Bitmap> {
    let (mut present, mut from) = (MutableBitmap::new(), 0);
    for ((gaps, room), piece) in gaps.iter().zip(rooms).zip(pieces) {
        let to = present.len();
        if from > to {
            values.copy_within(from..from + piece.rows, to);
        }
        present.extend_constant(piece.rows, true);
        gaps.iter().for_each(|gap| present.set(to + gap, false));
        from += room;
    }
    values.truncate(present.len());
    present.into()
}
