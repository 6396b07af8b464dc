//! Fitted models drawn over a scatter plot, on its own axes.

use std::borrow::Cow;

use polars::prelude::{Column, DataFrame, IntoColumn};

use super::groups::{Facet, Group};
use crate::Result;
use crate::data::levels::cell_text;
use crate::data::{column, linspace};
use crate::error::{fail, listed};
use crate::figure::description::{Options, Overlay};
use crate::figure::panel::{Layer, Mark, Panel, Scale};
use crate::formula::Design;
use crate::model::Interval;
use crate::number::significant;

const CURVE_POINTS: usize = 301;
const SURFACE_POINTS: usize = 11;

pub(super) struct Scene<'a> {
    pub(super) frame: &'a DataFrame,
    /// The columns on the axes, the upward one last.
    pub(super) names: &'a [String],
    /// Each row's place on each axis.
    pub(super) values: &'a [Cow<'a, [f64]>],
    pub(super) facet: &'a Facet,
    pub(super) options: &'a Options,
}

/// The design of a logistic model of `target`, whose points are then drawn at 0 and 1.
pub(super) fn classifier<'a>(options: &'a Options, target: &str) -> Result<Option<&'a Design>> {
    let mut designs =
        options.models.iter().map(|model| model.equation.design()).filter(|design| !design.classes().is_empty());
    let Some(first) = designs.next().filter(|design| design.response.columns() == [target]) else { return Ok(None) };
    if first.classes().len() > 2 {
        fail!(
            "A curve shows the probability of one class. Choose it with `.positive({:?})` before `fit`.",
            first.classes()[0]
        );
    }
    if let Some(other) = designs.find(|other| other.classes() != first.classes()) {
        fail!(
            "The models have different positive classes, `{}` and `{}`, so they cannot share an axis.",
            first.classes()[1],
            other.classes()[1]
        );
    }
    let numeric = options.models.iter().find(|model| model.equation.design().classes().is_empty());
    if let Some(model) = numeric.filter(|_| first.classes() != ["0", "1"] && first.classes() != ["false", "true"]) {
        fail!(
            "The model `{}` predicts `{target}` itself, and this axis is the probability that it is `{}`. Fit both to \
             a column that is 1 for that class and 0 otherwise.",
            model.label,
            first.classes()[1]
        );
    }
    Ok(Some(first))
}

/// From the model's own scale to the plotted one.
fn to_plotted<'a>(model: &'a Overlay, scene: &Scene<'_>) -> Result<impl Fn(f64) -> f64 + 'a> {
    let (design, plotted) = (model.equation.design(), &scene.names[scene.names.len() - 1]);
    let response = &design.response;
    let as_it_is = response.to_string() == *plotted;
    if !as_it_is && (response.columns() != [plotted] || response.undo(1.0).is_none()) {
        fail!(
            "The model `{}` predicts `{response}`, but the figure's upward axis is `{plotted}`. Plot the model's target.",
            model.label
        );
    }
    if design.inputs().next().is_some() && !design.inputs().any(|input| scene.names.iter().any(|name| name == input)) {
        fail!(
            "The model `{}` uses {}, and none of them is on the figure's axes.",
            model.label,
            listed(design.inputs(), 8)
        );
    }
    Ok(move |value| if as_it_is { value } else { response.undo(value).unwrap_or(f64::NAN) })
}

/// Where the model is evaluated along one axis: the places, and the column of values that they stand for.
fn along(panel: &Panel, scene: &Scene<'_>, axis: usize, design: &Design, count: usize) -> Result<(Vec<f64>, Column)> {
    let name = &scene.names[axis];
    let is_categorical = matches!(panel.axes[axis].scale, Scale::Categories(_));
    if is_categorical || design.categories.contains_key(name) {
        let series = column::find(scene.frame, name)?;
        let place =
            |&row: &usize| if is_categorical { scene.values[axis][row].round() } else { scene.values[axis][row] };
        let mut rows = crate::data::levels::Levels::of(series)?.first_rows;
        rows.sort_by(|a, b| place(a).total_cmp(&place(b)));
        return Ok((rows.iter().map(place).collect(), column::take_cells(series, rows.iter().copied())?));
    }
    let is_log = scene.options.log[axis];
    let shown = scene.values[axis].iter().filter(|value| value.is_finite() && (!is_log || **value > 0.0));
    let extent = shown.fold((f64::NAN, f64::NAN), |(low, high), &value| (low.min(value), high.max(value)));
    let (low, high) = scene.options.ranges[axis].unwrap_or(extent);
    let places = match is_log {
        true => linspace(low.ln(), high.ln(), count).into_iter().map(f64::exp).collect(),
        false => linspace(low, high, count),
    };
    Ok((places.clone(), column::from_numbers(name, places)))
}

/// The frame to predict from, and the inputs in it that are held at a typical value.
fn inputs(
    model: &Overlay,
    scene: &Scene<'_>,
    group: Option<&Group>,
    mut columns: Vec<Column>,
) -> Result<(DataFrame, Vec<String>)> {
    let rows = columns[0].len();
    let mut held = Vec::new();
    for input in model.equation.design().inputs() {
        let is = |name: &Option<String>| name.as_deref() == Some(input);
        let row = match group {
            _ if columns.iter().any(|column| column.name() == input) => continue,
            Some(group) if is(&scene.options.color) => group.first_row(),
            _ if is(&scene.options.facet) => scene.facet.groups.iter().find_map(Group::first_row),
            _ => None,
        };
        let value = match row {
            Some(row) => column::find(scene.frame, input)?.slice(row as i64, 1).into_column(),
            None => {
                let typical = model.equation.sample.typical(input)?;
                let number = typical.try_f64().and_then(|values| values.get(0));
                held.push(format!(
                    "{input} = {}",
                    number.map_or_else(|| cell_text(typical.as_materialized_series(), 0), |mean| significant(mean, 3))
                ));
                typical
            }
        };
        columns.push(value.new_from_index(0, rows));
    }
    Ok((column::frame(columns), held))
}

fn label(model: &Overlay, held: &[String]) -> String {
    match held.len() {
        0 => model.label.clone(),
        1..=3 => format!("{} (at {})", model.label, held.join(", ")),
        _ => format!("{} (other inputs at their mean or commonest level)", model.label),
    }
}

pub(super) fn add_models(panel: &mut Panel, scene: &Scene<'_>) -> Result<()> {
    for (index, model) in scene.options.models.iter().enumerate() {
        if scene.names.len() == 3 {
            add_surface(panel, scene, model)?;
            continue;
        }
        let by_color = model.equation.design().inputs().any(|input| scene.options.color.as_deref() == Some(input));
        let groups: Vec<_> = scene
            .facet
            .groups
            .iter()
            .filter(|group| by_color && group.is_one_value && group.first_row().is_some())
            .collect();
        if groups.is_empty() {
            add_curve(panel, scene, model, None, index)?;
        }
        groups.into_iter().try_for_each(|group| add_curve(panel, scene, model, Some(group), index))?;
        if model.residuals {
            let (predicted, plotted) = (model.equation.predict(scene.frame)?, to_plotted(model, scene)?);
            let rows = |group: &Group| {
                (group.pick(&scene.values[0]).into_iter().zip(group.pick(&scene.values[1]))).zip(group.pick(&predicted))
            };
            let segments = scene
                .facet
                .groups
                .iter()
                .flat_map(rows)
                .map(|((x, y), fitted)| [(x, y), (x, plotted(fitted))])
                .collect();
            panel.layers.insert(
                0,
                Layer::new(Mark::Segments(segments), crate::figure::panel::MUTED).clipped().labelled("residuals"),
            );
        }
    }
    Ok(())
}

fn add_curve(panel: &mut Panel, scene: &Scene<'_>, model: &Overlay, group: Option<&Group>, dash: usize) -> Result<()> {
    let plotted = to_plotted(model, scene)?;
    let (xs, x_column) = along(panel, scene, 0, model.equation.design(), CURVE_POINTS)?;
    let (frame, held) = inputs(model, scene, group, vec![x_column])?;
    let color = group.map_or_else(|| panel.next_color(), |group| group.color);
    for &kind in &model.bands {
        let rows = model.uncertainty.as_ref().map_err(Clone::clone)?.around(&model.equation, &frame, kind, 0.95)?;
        let band = xs.iter().zip(rows).map(|(&x, [_, low, high])| [x, plotted(low), plotted(high)]).collect();
        let name = if kind == Interval::Confidence { "95% confidence" } else { "95% prediction" };
        panel.layers.insert(0, Layer::new(Mark::Band(band), color).dashed(kind as usize).labelled(name));
    }
    let points: Vec<_> = xs.into_iter().zip(model.equation.predict(&frame)?.into_iter().map(plotted)).collect();
    let markers = if points.len() < 50 { points.clone() } else { Vec::new() };
    let line = Layer::new(Mark::Line(points), color).clipped().dashed(dash).labelled(label(model, &held));
    // On an axis of categories, each level's prediction must stand out from its rows.
    let markers: Vec<_> =
        markers.into_iter().map(|point| Layer { mark: Mark::Marker(point), ..line.clone() }).collect();
    panel.layers.extend([line].into_iter().chain(markers));
    Ok(())
}

fn add_surface(panel: &mut Panel, scene: &Scene<'_>, model: &Overlay) -> Result<()> {
    let plotted = to_plotted(model, scene)?;
    let design = model.equation.design();
    let ((xs, x_column), (ys, y_column)) =
        (along(panel, scene, 0, design, SURFACE_POINTS)?, along(panel, scene, 1, design, SURFACE_POINTS)?);
    if xs.len() != SURFACE_POINTS || ys.len() != SURFACE_POINTS || !model.bands.is_empty() || model.residuals {
        fail!("In 3D a model is a plain surface over two numeric axes, with no bands or residuals.");
    }
    let cells = || 0..(SURFACE_POINTS * SURFACE_POINTS) as u32;
    let (x_places, y_places): (Vec<_>, Vec<_>) =
        cells().map(|cell| (cell % SURFACE_POINTS as u32, cell / SURFACE_POINTS as u32)).unzip();
    let (frame, held) =
        inputs(model, scene, None, vec![x_column.take_slice(&x_places)?, y_column.take_slice(&y_places)?])?;
    let heights = model.equation.predict(&frame)?.into_iter().map(plotted);
    let points =
        x_places.iter().zip(&y_places).zip(heights).map(|((&x, &y), z)| [xs[x as usize], ys[y as usize], z]).collect();
    panel.layers.push(Layer::new(Mark::Surface(points), panel.next_color()).labelled(label(model, &held)));
    Ok(())
}
