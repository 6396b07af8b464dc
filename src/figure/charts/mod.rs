//! From a frame and the kind of chart to panels of marks.

mod categories;
mod distributions;
mod groups;
mod overlay;
mod scatter;

use polars::prelude::DataFrame;

use super::description::{MOST_PANELS, Options};
use super::panel::{Axis, INK, Layer, Mark, Panel, Scale, Tile};
use crate::Result;
use crate::data::{column, correlation};
use crate::error::fail;
use groups::Facet;

const MOST_PAIR_COLUMNS: usize = 8;
const MOST_HEAT_MAP_COLUMNS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Chart {
    Scatter,
    Line,
    Histogram,
    Histograms,
    Density,
    Boxes,
    Bars,
    Pairs,
    Correlations,
}

pub(super) fn resolve(frame: &DataFrame, chart: Chart, columns: &[String], options: &Options) -> Result<Vec<Panel>> {
    if chart != Chart::Scatter && !options.models.is_empty() {
        fail!("`.model(…)` draws on a scatter plot. Start from `df.scatter(…)` or `df.scatter3d(…)`.");
    }
    if columns.is_empty() && options.facet.is_some() {
        fail!("`facet_by` needs a chart of chosen columns, such as `df.histogram(…)` or `df.scatter(…)`.");
    }
    let facets = groups::split(frame, options)?;
    let mut panels = match chart {
        Chart::Scatter => scatter::scatter(frame, columns, &facets, options)?,
        Chart::Line => scatter::line(frame, columns, &facets)?,
        Chart::Histogram => distributions::histogram(frame, &columns[0], &facets, options)?,
        Chart::Density => distributions::density(frame, &columns[0], &facets, options)?,
        Chart::Boxes | Chart::Bars => categories::chart(frame, chart, columns, &facets, options)?,
        Chart::Histograms => grid(frame, MOST_PANELS, options, |names| histograms(frame, names, &facets, options))?,
        Chart::Pairs => grid(frame, MOST_PAIR_COLUMNS, options, |names| pairs(frame, names, &facets, options))?,
        Chart::Correlations => vec![correlations(frame)?],
    };
    if options.facet.is_some() {
        panels.iter_mut().zip(&facets).for_each(|(panel, facet)| panel.title.clone_from(&facet.title));
    }
    Ok(panels)
}

/// The panels that `make` gives for the first `most` numeric columns.
fn grid(
    frame: &DataFrame,
    most: usize,
    options: &Options,
    make: impl Fn(&[String]) -> Result<Vec<Panel>>,
) -> Result<Vec<Panel>> {
    let names = column::numeric_columns(frame).into_iter().map(|series| series.name().to_string());
    let names: Vec<_> = names.filter(|name| Some(name) != options.color.as_ref()).collect();
    if names.is_empty() {
        fail!("The table has no numeric columns to draw. `df.info()` lists its columns' types.");
    }
    let mut panels = make(&names[..names.len().min(most)])?;
    if names.len() > most {
        panels[0].notes.push(format!(
            "These are the first {most} of {} numeric columns. Choose others with keep_columns.",
            names.len()
        ));
    }
    Ok(panels)
}

fn histograms(frame: &DataFrame, names: &[String], facets: &[Facet], options: &Options) -> Result<Vec<Panel>> {
    use rayon::prelude::*;
    let each = names.par_iter().map(|name| Ok(distributions::histogram(frame, name, facets, options)?.remove(0)));
    each.collect::<Vec<_>>().into_iter().collect()
}

fn pairs(frame: &DataFrame, names: &[String], facets: &[Facet], options: &Options) -> Result<Vec<Panel>> {
    let diagonal = histograms(frame, names, facets, options)?;
    let mut panels = Vec::new();
    for (row, column) in (0..names.len()).flat_map(|row| (0..names.len()).map(move |column| (row, column))) {
        let mut panel = match row == column {
            true => diagonal[row].clone(),
            false => scatter::scatter(frame, &[names[column].clone(), names[row].clone()], facets, options)?.remove(0),
        };
        panel.description = format!("Pair plot of {}", names.join(", "));
        if row + 1 < names.len() {
            panel.axes[0].hide_label();
        }
        if column > 0 {
            panel.axes[1].hide_label();
        } else if row == 0 {
            panel.axes[1].label = format!("{} (count)", names[0]);
        }
        panels.push(panel);
    }
    Ok(panels)
}

fn correlations(frame: &DataFrame) -> Result<Panel> {
    let count = column::numeric_columns(frame).len();
    if count > MOST_HEAT_MAP_COLUMNS {
        fail!(
            "A heat map takes {MOST_HEAT_MAP_COLUMNS} columns at most, and the table has {count}. Choose some with `keep_columns`."
        );
    }
    let (names, matrix) = correlation::matrix(frame)?;
    let tile = |row: usize, column: usize| {
        let shade = matrix[row][column];
        Tile {
            at: (column as f64, row as f64),
            shade,
            text: if shade.is_nan() { "–".to_owned() } else { format!("{shade:.2}") },
        }
    };
    let tiles = (0..count).flat_map(|row| (0..count).map(move |column| tile(row, column))).collect();
    let axis = Axis::new("", Scale::Categories(names.into()));
    let mut layers = vec![Layer::new(Mark::Tiles(tiles), INK)];
    let key = |shade: f64| {
        Layer::new(Mark::Bars(Vec::new(), 1.0), super::draw::shade_color(shade)).labelled(format!("r = {shade}"))
    };
    layers.extend([-1.0, -0.5, 0.0, 0.5, 1.0].map(key));
    Ok(Panel::new("Heat map of the correlations between the numeric columns", [axis.clone(), axis], layers))
}
