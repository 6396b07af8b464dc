//! Filtering, deriving, sorting and joining, with mistakes explained.

use polars::prelude::*;

use super::column::{self, find};
use super::expression::evaluate;
use super::levels::Levels;
use super::mistyped::{is_mostly_numbers, unit_advice};
use super::read::number::{parse_loosely, text_as_numbers};
use crate::Result;
use crate::error::fail;
use crate::notice::Warning;
use crate::number::counted;

fn with_column(frame: &DataFrame, column: Column) -> Result<DataFrame> {
    if frame.width() == 0 {
        return Ok(column.into_frame());
    }
    let mut frame = frame.clone();
    frame.with_column(column)?;
    Ok(frame)
}

pub(super) fn with_values(frame: &DataFrame, name: &str, values: &[f64]) -> Result<DataFrame> {
    if frame.width() > 0 && values.len() != frame.height() {
        fail!(
            "Column `{name}` needs one value per row: the table has {}, and there are {}.",
            counted(frame.height(), "row"),
            counted(values.len(), "value")
        );
    }
    with_column(frame, column::from_numbers(name, values.iter().copied()))
}

pub(super) fn keep_rows(frame: &DataFrame, condition: Expr) -> Result<DataFrame> {
    evaluate(frame, condition, LazyFrame::filter)
}

pub(super) fn derive(frame: &DataFrame, name: &str, value: Expr) -> Result<DataFrame> {
    evaluate(frame, value, |frame, value| frame.with_column(value.alias(name)))
}

fn find_all(frame: &DataFrame, names: &[&str]) -> Result<()> {
    names.iter().try_for_each(|name| find(frame, name).map(drop))
}

pub(super) fn keep_columns(frame: &DataFrame, names: &[&str]) -> Result<DataFrame> {
    find_all(frame, names)?;
    Ok(frame.select(names)?)
}

pub(super) fn drop_columns(frame: &DataFrame, names: &[&str]) -> Result<DataFrame> {
    find_all(frame, names)?;
    Ok(frame.drop_many(names.iter().copied()))
}

pub(super) fn drop_missing(frame: &DataFrame) -> Result<DataFrame> {
    match frame.materialized_column_iter().map(column::present).reduce(|a, b| a & b) {
        Some(complete) => Ok(frame.filter(&complete)?),
        None => Ok(frame.clone()),
    }
}

pub(super) fn rename_column(frame: &DataFrame, from: &str, to: &str) -> Result<DataFrame> {
    find(frame, from)?;
    let mut frame = frame.clone();
    frame.rename(from, to.into())?;
    Ok(frame)
}

pub(super) fn as_numbers(frame: &DataFrame, name: &str) -> Result<DataFrame> {
    let series = find(frame, name)?;
    if let Some(advice) = unit_advice(series) {
        fail!("{advice}");
    }
    match column::is_text(series) {
        true => with_values(frame, name, &text_as_numbers(series.cast(&DataType::String)?.str()?)?),
        false => with_values(frame, name, &column::series_numbers(series)?),
    }
}

/// Each row's place in the order of a text column's levels. Among mostly numbers those come first, by value, since as
/// text 100 would come before 9.
fn text_ranks(series: &Series) -> Result<Column> {
    let levels = Levels::of(series)?;
    let mut order: Vec<_> = (0..levels.names.len()).collect();
    if is_mostly_numbers(series) {
        // Sorting changes no cell, so one that leaves doubt of its decimal mark is taken to have the point.
        let loosely = |_| levels.names.iter().map(|name| parse_loosely(name).unwrap_or(f64::NAN)).collect();
        let numbers = text_as_numbers(column::from_text("", &levels.names).str()?).unwrap_or_else(loosely);
        order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
    }
    let mut ranks = vec![0.0; order.len()];
    order.into_iter().enumerate().for_each(|(rank, level)| ranks[level] = rank as f64);
    Ok(column::from_numbers("", levels.codes.iter().map(|&code| ranks.get(code as usize).copied().unwrap_or(f64::NAN))))
}

pub(super) fn sort(frame: &DataFrame, name: &str, descending: bool) -> Result<DataFrame> {
    let series = find(frame, name)?;
    // polars sorts NaN as the greatest number.
    let key = match series.dtype() {
        dtype if dtype.is_float() => column::from_numbers(name, column::series_numbers(series)?.iter().copied()),
        DataType::String => text_ranks(series)?,
        _ => series.clone().into_column(),
    };
    let options = SortOptions { descending, nulls_last: true, maintain_order: true, ..SortOptions::default() };
    Ok(frame.take(&key.arg_sort(options))?)
}

#[track_caller]
pub(super) fn join_on(frame: &DataFrame, other: &DataFrame, key: &str) -> Result<DataFrame> {
    let (ours, theirs) = (find(frame, key)?, find(other, key)?);
    let keys = theirs.drop_nulls();
    if keys.n_unique()? < keys.len() {
        let commonest = super::summary::value_counts(&keys.into_frame(), key)?;
        fail!(
            "`{key}` is `{}` in several rows of the second table, so joining would multiply rows. \
             Swap the tables, or summarise the second first. polars' `left_join` allows it.",
            super::levels::cell_text(find(&commonest, key)?, 0)
        );
    }
    let common = match (ours.dtype(), theirs.dtype()) {
        (a, b) if a == b => a.clone(),
        (a, b) if a.is_integer() && b.is_integer() => DataType::Int64,
        _ if column::is_number(ours) && column::is_number(theirs) => DataType::Float64,
        _ if column::is_text(ours) && column::is_text(theirs) => DataType::String,
        (a, b) => fail!(
            "`{key}` holds {} in the first table and {} in the second. Make them alike with `as_numbers`, \
             or read both with `TableReader::new(…).text({key:?})`.",
            column::type_name(a),
            column::type_name(b)
        ),
    };
    let keyed = |series: &Series| series.cast(&common).map(Series::into_frame);
    let options = JoinArgs { maintain_order: MaintainOrderJoin::Left, ..JoinArgs::new(JoinType::Left) };
    let match_name = format!("{key} match");
    let numbered = keyed(theirs)?.with_row_index(match_name.as_str().into(), None)?;
    let matches = keyed(ours)?.join(&numbered, [key], [key], options, None)?;
    let matches = matches.column(&match_name)?.idx()?;
    if matches.null_count() > 0 {
        let rows = counted(matches.null_count(), "row");
        Warning::new("unmatched", format!("No match on `{key}` for {rows}, so the joined columns are missing there."))
            .raise();
    }
    Ok(column::frame([frame.columns(), other.drop(key)?.take(matches)?.columns()].concat()))
}
