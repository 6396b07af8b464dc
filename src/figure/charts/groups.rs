//! Splitting a frame's rows into facets and colours, and reading a column as an axis.

use std::borrow::Cow;

use plotters::style::RGBColor;
use plotters::style::colors::colormaps::ViridisRGB;
use polars::prelude::{DataFrame, IdxSize, Series};

use crate::Result;
use crate::data::column;
use crate::data::levels::{Levels, MISSING};
use crate::error::fail;
use crate::figure::description::{MOST_PANELS, Options};
use crate::figure::panel::{Axis, Layer, Mark, PALETTE, Scale, color};
use crate::number::significant;

/// The rows of one colour in one facet.
pub(super) struct Group {
    pub(super) label: String,
    pub(super) color: RGBColor,
    /// `None` for all rows.
    pub(super) rows: Option<Vec<IdxSize>>,
    /// Whether every row has the same value in the colour column.
    pub(super) is_one_value: bool,
}

pub(super) struct Facet {
    pub(super) title: String,
    /// Every facet has the same groups, though some may be empty.
    pub(super) groups: Vec<Group>,
}

impl Group {
    pub(super) fn pick(&self, values: &[f64]) -> Vec<f64> {
        self.rows
            .as_ref()
            .map_or_else(|| values.to_vec(), |rows| rows.iter().map(|&row| values[row as usize]).collect())
    }

    pub(super) fn take(&self, series: &Series) -> Result<Series> {
        Ok(self.rows.as_ref().map_or_else(|| Ok(series.clone()), |rows| series.take_slice(rows))?)
    }

    pub(super) fn first_row(&self) -> Option<usize> {
        self.rows.as_ref().map_or(Some(0), |rows| rows.first().map(|&row| row as usize))
    }

    pub(super) fn layer(&self, mark: Mark) -> Layer {
        Layer::new(mark, self.color).labelled(&self.label)
    }
}

/// Each row's colour, and the groups that the colours stand for, still without rows.
fn colors(frame: &DataFrame, name: &str) -> Result<(Vec<u32>, Vec<Group>)> {
    let series = column::find(frame, name)?;
    let group = |label: String, color, is_one_value| Group { label, color, rows: Some(Vec::new()), is_one_value };
    let levels = Levels::of(series)?;
    let has_missing = levels.codes.contains(&MISSING);
    let (mut codes, mut groups): (Vec<_>, Vec<_>) = if levels.names.len() < PALETTE.len() {
        // A bare 0 or "true" says nothing without its column's name.
        let label = |level: &String| if column::is_text(series) { level.clone() } else { format!("{name} = {level}") };
        (levels.codes, (0..).zip(&levels.names).map(|(index, level)| group(label(level), color(index), true)).collect())
    } else if column::is_number(series) || column::is_date(series) {
        let values = column::series_numbers(series)?;
        // Five ranges, each with about as many distinct values.
        let range_of = |level: usize| level * 5 / levels.names.len();
        let firsts = (0..5).map(|range| (range * levels.names.len()).div_ceil(5));
        let differ = |digits: &usize| {
            let ends: Vec<_> =
                firsts.clone().map(|level| significant(values[levels.first_rows[level]], *digits)).collect();
            ends.windows(2).all(|pair| pair[0] != pair[1])
        };
        let digits = (4..17).find(differ).unwrap_or(17);
        let end = |level: usize| {
            if column::is_date(series) {
                levels.names[level].clone()
            } else {
                significant(values[levels.first_rows[level]], digits)
            }
        };
        let all: Vec<_> = (0..levels.names.len()).collect();
        let groups = all.chunk_by(|&a, &b| range_of(a) == range_of(b)).zip(0..).map(|(range, index)| {
            let label = format!("{name} {} to {}", end(range[0]), end(range[range.len() - 1]));
            group(label, ViridisRGB::get_color(f64::from(index) * 0.21), false)
        });
        (
            levels
                .codes
                .iter()
                .map(|&code| if code == MISSING { code } else { range_of(code as usize) as u32 })
                .collect(),
            groups.collect(),
        )
    } else {
        let sizes: Vec<_> = levels.groups().iter().map(Vec::len).collect();
        let mut commonest: Vec<_> = (0..sizes.len()).collect();
        commonest.sort_by_key(|&level| std::cmp::Reverse(sizes[level]));
        commonest.truncate(PALETTE.len() - 2);
        let place =
            |code: u32| commonest.iter().position(|&level| level == code as usize).unwrap_or(commonest.len()) as u32;
        let named = (0..).zip(&commonest).map(|(index, &level)| group(levels.names[level].clone(), color(index), true));
        let other = group(format!("{} others", sizes.len() - commonest.len()), RGBColor(0xAA, 0xAA, 0xAA), false);
        (
            levels.codes.iter().map(|&code| if code == MISSING { code } else { place(code) }).collect(),
            named.chain([other]).collect(),
        )
    };
    if has_missing || groups.is_empty() {
        codes.iter_mut().for_each(|code| *code = (groups.len() as u32).min(*code));
        groups.push(group("(missing)".to_owned(), PALETTE[PALETTE.len() - 1], false));
    }
    Ok((codes, groups))
}

pub(super) fn split(frame: &DataFrame, options: &Options) -> Result<Vec<Facet>> {
    let plain = |rows| Group { label: String::new(), color: color(0), rows, is_one_value: false };
    let (color_codes, groups) = match &options.color {
        Some(name) => colors(frame, name)?,
        None if options.facet.is_none() => return Ok(vec![Facet { title: String::new(), groups: vec![plain(None)] }]),
        None => (vec![0; frame.height()], vec![plain(Some(Vec::new()))]),
    };
    let (facet_codes, mut titles) = match &options.facet {
        Some(name) => {
            let levels = Levels::counting_missing(frame, name)?;
            if levels.names.len() > MOST_PANELS {
                fail!(
                    "`{name}` has {} values, and a figure has {MOST_PANELS} panels at most. Facet by a column of categories.",
                    levels.names.len()
                );
            }
            (levels.codes, levels.names.iter().map(|level| format!("{name} = {level}")).collect())
        }
        None => (vec![0; frame.height()], Vec::new()),
    };
    titles.resize(titles.len().max(1), String::new());
    let copy = |group: &Group| Group { label: group.label.clone(), rows: Some(Vec::new()), ..*group };
    let mut facets: Vec<_> =
        titles.into_iter().map(|title| Facet { title, groups: groups.iter().map(copy).collect() }).collect();
    for (row, (facet, color)) in (0..).zip(facet_codes.into_iter().zip(color_codes)) {
        facets[facet as usize].groups[color as usize].rows.get_or_insert_default().push(row);
    }
    Ok(facets)
}

/// A numeric or date column as an axis, with each row's place on it.
pub(super) fn numeric_axis<'a>(frame: &'a DataFrame, name: &str) -> Result<(Axis, Cow<'a, [f64]>)> {
    let series = column::find(frame, name)?;
    let scale = match series.dtype() {
        _ if column::is_date(series) => Scale::Date,
        dtype if dtype.is_integer() || dtype.is_bool() => Scale::Whole,
        _ => Scale::Linear,
    };
    Ok((Axis::new(name, scale), column::series_numbers(series)?))
}

/// Any column as an axis of categories, in sort order. With `by_rows`, text stays in the order of the rows, so that
/// sorting the table sorts the axis.
pub(super) fn category_axis(frame: &DataFrame, name: &str, by_rows: bool) -> Result<(Axis, Vec<f64>)> {
    let series = column::find(frame, name)?;
    let levels = Levels::of(series)?;
    let mut order: Vec<_> = (0..levels.names.len()).collect();
    if by_rows && column::is_text(series) {
        order.sort_by_key(|&level| levels.first_rows[level]);
    }
    let mut places = vec![0.0; order.len()];
    order.iter().enumerate().for_each(|(place, &level)| places[level] = place as f64);
    let names = order.iter().map(|&level| levels.names[level].clone()).collect();
    let values = levels.codes.iter().map(|&code| places.get(code as usize).copied().unwrap_or(f64::NAN)).collect();
    Ok((Axis::new(name, Scale::Categories(names)), values))
}

pub(super) fn any_axis<'a>(frame: &'a DataFrame, name: &str, by_rows: bool) -> Result<(Axis, Cow<'a, [f64]>)> {
    match column::is_category(column::find(frame, name)?) {
        true => category_axis(frame, name, by_rows).map(|(axis, values)| (axis, values.into())),
        false => numeric_axis(frame, name),
    }
}
