//! A row of totals under a table, which would pass for one huge observation.

use super::grid::{Cells, Declared, Grid, trim};
use super::number;
use crate::notice::Warning;

const LABELS: &[&str] = &["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"];

pub(in crate::data) fn is_label(cell: &str) -> bool {
    cell.starts_with(|first: char| first.is_ascii_alphabetic())
        && LABELS.iter().any(|label| cell.trim_end_matches(':').eq_ignore_ascii_case(label))
}

/// Which of a row's cells calls it one of totals, if its first that is filled does.
pub(super) fn label(cells: impl Iterator<Item = impl AsRef<str>>) -> Option<usize> {
    let (place, first) = cells.enumerate().find(|(_, cell)| !trim(cell.as_ref()).is_empty())?;
    is_label(trim(first.as_ref())).then_some(place)
}

/// Leaves out the last row if it is labelled as totals, and one of its numbers is the sum of its column.
pub(super) fn leave_out(grid: &mut Grid) {
    let Some(place) =
        grid.pieces.iter().rposition(|piece| piece.rows > 0).filter(|_| grid.typed.iter().all(Option::is_none))
    else {
        return;
    };
    let last: Vec<_> = grid.pieces[place].columns.iter().map(Cells::last).collect();
    let Some(label) = label(last.iter()) else { return };
    let is_sum = |column: usize, mark: char| {
        let cells = grid.pieces.iter().flat_map(|piece| piece.columns[column].iter());
        let with_total: f64 = cells.filter_map(|cell| number::parse(cell, mark)).sum();
        // The cells may have been rounded after they were added.
        number::parse(last[column], mark).is_some_and(|total| (with_total - 2.0 * total).abs() < 0.005 * total.abs())
    };
    if !grid.declared.contains(&(label, Declared::Text))
        && (0..last.len()).any(|column| is_sum(column, '.') || is_sum(column, ','))
    {
        Warning::new("totals", format!("Left out the last row, `{}`, which adds up the others.", last[label]))
            .announce();
        grid.pieces[place].pop();
    }
}
