//! A frame as a table, shortened when it is long or wide.

use std::fmt::Write;

use polars::prelude::{AnyValue, DataFrame, Series};

use super::html;
use crate::data::column;
use crate::error::shortened;
use crate::number::{counted, significant};

pub(super) const MOST_ROWS: usize = 40;
pub(super) const MOST_COLUMNS: usize = 24;
const GAP: &str = "…";

pub(super) struct Table {
    headings: Vec<String>,
    /// Column by column. `None` is a missing value.
    cells: Vec<Vec<Option<String>>>,
    is_numeric: Vec<bool>,
}

/// All of `count` places if there are no more than `most`, and otherwise `ends` at each end around a gap.
fn shown(count: usize, most: usize, ends: usize) -> Vec<Option<usize>> {
    match count <= most {
        true => (0..count).map(Some).collect(),
        false => (0..ends).map(Some).chain([None]).chain((count - ends..count).map(Some)).collect(),
    }
}

/// The decimals that a column needs, up to four, so that its points line up.
fn decimals(values: &[f64]) -> usize {
    let is_exact = |decimals: i32| {
        values.iter().filter(|value| value.is_finite()).all(|value| {
            let scaled = value * 10f64.powi(decimals);
            (scaled - scaled.round()).abs() <= 1e-12 * scaled.abs()
        })
    };
    (0..4).find(|&decimals| is_exact(decimals)).unwrap_or(4) as usize
}

pub(super) fn number(value: f64, decimals: usize) -> String {
    match value.abs() {
        size if size >= 1e12 || (size > 0.0 && size < 0.01 && decimals == 4) => significant(value, 4),
        _ => format!("{:.decimals$}", value + 0.0),
    }
}

/// A number that stands alone, with no more decimals than it needs.
pub(super) fn lone_number(value: f64) -> String {
    number(value, decimals(&[value]))
}

fn cells(series: &Series, rows: &[Option<usize>]) -> Vec<Option<String>> {
    let values: Vec<_> = rows.iter().map(|row| row.and_then(|row| series.get(row).ok())).collect();
    let float = |value: &AnyValue<'_>| value.is_float().then(|| value.extract::<f64>()).flatten();
    let decimals = decimals(&values.iter().flatten().filter_map(float).collect::<Vec<_>>());
    let text = |value: Option<AnyValue<'_>>| match value {
        None => Some(GAP.to_owned()),
        Some(AnyValue::Null) => None,
        Some(value) => {
            Some(float(&value).map_or_else(|| shortened(&value.str_value(), 100), |value| number(value, decimals)))
        }
    };
    values.into_iter().map(text).collect()
}

impl Table {
    pub(super) fn of(frame: &DataFrame) -> Self {
        Self::with_limit(frame, MOST_ROWS)
    }

    pub(super) fn with_limit(frame: &DataFrame, most_rows: usize) -> Self {
        let rows = shown(frame.height(), most_rows, most_rows / 8);
        let columns: Vec<_> = shown(frame.width(), MOST_COLUMNS, 10)
            .into_iter()
            .map(|place| Some(frame.columns()[place?].as_materialized_series()))
            .collect();
        Self {
            headings: columns
                .iter()
                .map(|series| series.map_or(GAP.to_owned(), |series| shortened(series.name(), 100)))
                .collect(),
            cells: columns
                .iter()
                .map(|series| {
                    series.map_or_else(|| vec![Some(GAP.to_owned()); rows.len()], |series| cells(series, &rows))
                })
                .collect(),
            is_numeric: columns.iter().map(|series| series.is_some_and(column::is_number)).collect(),
        }
    }

    pub(super) fn without_headings(self) -> Self {
        Self { headings: Vec::new(), ..self }
    }

    fn rows(&self) -> std::ops::Range<usize> {
        0..self.cells.first().map_or(0, Vec::len)
    }

    pub(super) fn html(&self) -> String {
        let side = |column: usize| if self.is_numeric[column] { "right" } else { "left" };
        let mut table = String::from(
            "<div style=\"overflow-x:auto\"><table style=\"margin-left:0;font-variant-numeric:tabular-nums\"><thead><tr>",
        );
        for (column, heading) in self.headings.iter().enumerate() {
            let _ = write!(table, "<th style=\"text-align:{}\">{}</th>", side(column), html::text(heading));
        }
        table.push_str("</tr></thead><tbody>");
        for row in self.rows() {
            table.push_str("<tr>");
            for (column, cells) in self.cells.iter().enumerate() {
                let content = cells[row].as_deref().map_or("<i style=\"opacity:0.6\">null</i>".to_owned(), html::text);
                let _ = write!(table, "<td style=\"text-align:{}\">{content}</td>", side(column));
            }
            table.push_str("</tr>");
        }
        table + "</tbody></table></div>"
    }

    pub(super) fn text(&self) -> String {
        let mut lines = vec![String::new(); self.rows().len() + usize::from(!self.headings.is_empty())];
        for (column, cells) in self.cells.iter().enumerate() {
            let cells = self
                .headings
                .get(column)
                .map(String::as_str)
                .into_iter()
                .chain(cells.iter().map(|cell| cell.as_deref().unwrap_or("null")));
            let cells: Vec<_> = cells.map(|cell| cell.replace(char::is_control, " ")).collect();
            let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
            for (line, cell) in lines.iter_mut().zip(cells) {
                let _ = if self.is_numeric[column] {
                    write!(line, "{cell:>width$}  ")
                } else {
                    write!(line, "{cell:<width$}  ")
                };
            }
        }
        lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
    }
}

pub(super) fn shape((rows, columns): (usize, usize)) -> String {
    format!("{} × {}", counted(rows, "row"), counted(columns, "column"))
}
