//! Scatter plots and line charts.

use polars::prelude::DataFrame;
use rayon::prelude::*;

use super::groups::{self, Facet};
use super::overlay::{self, Scene};
use crate::Result;
use crate::data::column;
use crate::figure::description::Options;
use crate::figure::draw::MOST_VECTOR_POINTS;
use crate::figure::panel::{Axis, Layer, Mark, Panel, Scale};

pub(super) fn scatter(frame: &DataFrame, names: &[String], facets: &[Facet], options: &Options) -> Result<Vec<Panel>> {
    let up = names.len() - 1;
    let classifier = overlay::classifier(options, &names[up])?;
    let (mut axes, mut values) = (Vec::new(), Vec::new());
    for (index, name) in names.iter().enumerate() {
        let (axis, places) = match classifier.filter(|_| index == up) {
            Some(design) => (
                Axis::linear(format!("P({name} = {})", design.classes()[1])).including(&[0.0, 1.0]),
                design.targets(frame, &|_| true)?.into(),
            ),
            None if index == up && !options.models.is_empty() => groups::numeric_axis(frame, name)?,
            None => groups::any_axis(frame, name, false)?,
        };
        axes.push(axis);
        values.push(places);
    }
    for (axis, values) in axes.iter().zip(&mut values).filter(|(axis, _)| matches!(axis.scale, Scale::Categories(_))) {
        // Spread out, so that the points of one category do not all hide each other.
        let step = if axis.label == names[0] { 0.618_033_988_75 } else { 0.754_877_666_25 };
        values
            .to_mut()
            .iter_mut()
            .enumerate()
            .for_each(|(row, value)| *value += ((row as f64 * step).fract() - 0.5) * 0.36);
    }
    let tips = options.hover.iter().chain(names).map(|name| column::find(frame, name)).collect::<Result<Vec<_>>>()?;
    let tips = if frame.height() <= MOST_VECTOR_POINTS { &tips[..] } else { &[] };
    let description = format!("Scatter plot of {} against {}", names[up], names[..up].join(" and "));
    let panel = |facet: &Facet| {
        let mut panel = Panel::new(&description, axes.clone(), Vec::new());
        for group in &facet.groups {
            let coordinates = values.iter().map(|values| group.pick(values)).collect();
            let tips = tips.iter().map(|series| group.take(series)).collect::<Result<_>>()?;
            panel.layers.push(group.layer(Mark::Points { coordinates, tips }));
        }
        panel.left_out = (names.to_vec(), 0);
        overlay::add_models(&mut panel, &Scene { frame, names, values: &values, facet, options })?;
        Ok(panel)
    };
    facets.iter().map(panel).collect()
}

pub(super) fn line(frame: &DataFrame, names: &[String], facets: &[Facet]) -> Result<Vec<Panel>> {
    let ((x_axis, xs), (y_axis, ys)) =
        (groups::any_axis(frame, &names[0], true)?, groups::numeric_axis(frame, &names[1])?);
    let panel = |facet: &Facet| {
        let mut panel = Panel::new(
            format!("Line chart of {} against {}", names[1], names[0]),
            [x_axis.clone(), y_axis.clone()],
            Vec::new(),
        );
        let (mut skipped, mut averaged) = (0, false);
        for group in &facet.groups {
            let mut rows: Vec<_> = group.pick(&xs).into_iter().zip(group.pick(&ys)).collect();
            skipped += rows.iter().filter(|(x, y)| !(x.is_finite() && y.is_finite())).count();
            rows.retain(|row| row.0.is_finite());
            rows.par_sort_by(|a, b| a.0.total_cmp(&b.0));
            let mean = |same: &[(f64, f64)]| {
                let (sum, count) = same
                    .iter()
                    .filter(|row| row.1.is_finite())
                    .fold((0.0, 0.0), |(sum, count), row| (sum + row.1, count + 1.0));
                averaged |= count > 1.0;
                (same[0].0, sum / count)
            };
            let points: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).map(mean).collect();
            let mark = if points.len() <= 40 { Mark::Trail(points) } else { Mark::Line(points) };
            panel.layers.push(Layer { joins_rows: true, ..group.layer(mark) });
        }
        panel.left_out = (names.to_vec(), skipped);
        panel.notes.extend(averaged.then(|| format!("Rows with the same {} are averaged.", names[0])));
        panel
    };
    Ok(facets.iter().map(panel).collect())
}
