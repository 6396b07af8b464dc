//! Drawing a flat panel's marks.

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor, WHITE};
use polars::prelude::{AnyValue, Series};

use super::canvas::escaped;
use super::geometry::{clip, is_inside, simplified};
use super::pen::{Area, Lettering, Pen, TICK_SIZE, text_width};
use super::ruler::Ruler;
use super::{MOST_VECTOR_POINTS, contour, raster};
use crate::error::shortened;
use crate::figure::panel::{INK, Layer, MUTED, Mark, Panel, Point, Tile, color};
use crate::number::significant;

pub(super) struct Stage<'a> {
    pub(super) plot: Area,
    pub(super) rulers: &'a [Ruler; 2],
    pub(super) as_image: bool,
    /// How many points the panel has, in all its layers.
    pub(super) points: usize,
}

impl Stage<'_> {
    pub(super) fn share(&self, &(x, y): &Point) -> Point {
        (self.rulers[0].share(x), self.rulers[1].share(y))
    }

    /// The pixel nearest to `point` within the axes. On a log axis, zero is at the bottom.
    fn pinned(&self, point: &Point) -> Point {
        let (x, y) = self.share(point);
        self.plot.at((x.clamp(0.0, 1.0), y.clamp(0.0, 1.0)))
    }

    /// A line given in shares of the axes.
    pub(super) fn stroke(&self, pen: &Pen, shares: &[Point], color: RGBColor, width: f64) {
        for run in clip(shares) {
            pen.line(&simplified(run.into_iter().map(|share| self.plot.at(share)).collect()), color.mix(1.0), width);
        }
    }

    /// The radius and opacity of a point: smaller and fainter as they crowd.
    pub(super) fn point_style(&self) -> (f64, f64) {
        point_style(self.points as f64 * 200_000.0 / (self.plot.width * self.plot.height))
    }
}

pub(super) fn point_style(crowding: f64) -> (f64, f64) {
    match crowding {
        ..60.0 => (4.75, 0.85),
        ..700.0 => (3.75, 0.7),
        ..3000.0 => (2.75, 0.55),
        ..30_000.0 => (2.0, 0.45),
        _ => (1.25, 0.3),
    }
}

pub(super) fn dash_attribute(dash: usize) -> &'static str {
    ["", " stroke-dasharray=\"28 24\"", " stroke-dasharray=\"2 20\"", " stroke-dasharray=\"40 20 2 20\""][dash % 4]
}

/// A prediction band is the fainter, since a confidence band lies over it.
pub(super) fn band_opacity(layer: &Layer) -> f64 {
    if layer.dash == 0 { 0.3 } else { 0.13 }
}

/// From blue at −1 through near white to vermilion at 1.
pub(in crate::figure) fn shade_color(shade: f64) -> RGBColor {
    let RGBColor(red, green, blue) = color(usize::from(shade > 0.0));
    let strength = if shade.is_nan() { 0.0 } else { shade.abs() };
    let [red, green, blue] = [red, green, blue].map(|full| (244.0 + (f64::from(full) - 244.0) * strength) as u8);
    RGBColor(red, green, blue)
}

/// How many of the panel's points have a coordinate that its axes cannot show. A missing one does not count on an axis
/// for which another note `is_told` of it.
pub(super) fn skipped_points(panel: &Panel, is_told: &[bool]) -> usize {
    let hides = |axis: usize, value: f64| {
        !panel.axes[axis].can_show(value) && (value.is_finite() || is_told.get(axis) != Some(&true))
    };
    let is_hidden = |&&(x, y): &&Point| hides(0, x) || hides(1, y);
    let skipped = |layer: &Layer| match &layer.mark {
        Mark::Points { coordinates, .. } => {
            // Most columns are cleared by one quick pass.
            let gappy = panel.axes.iter().zip(coordinates).enumerate();
            let gappy: Vec<_> =
                gappy.filter(|(_, (axis, values))| !values.iter().all(|&value| axis.can_show(value))).collect();
            let is_skipped = |&row: &usize| gappy.iter().any(|&(axis, (_, values))| hides(axis, values[row]));
            (0..coordinates[0].len()).filter(is_skipped).count()
        }
        Mark::Marker(point) => usize::from(is_hidden(&point)),
        Mark::Line(points) | Mark::Trail(points) if layer.joins_rows => points.iter().filter(is_hidden).count(),
        _ => 0,
    };
    panel.layers.iter().map(skipped).sum()
}

/// Tooltips are kept as names on the layer and values on each point, both separated by this.
const TIP_SEPARATOR: &str = "¦";

fn tip_list(parts: impl Iterator<Item = String>) -> String {
    parts.map(|part| shortened(&part, 80).replace(TIP_SEPARATOR, "|")).collect::<Vec<_>>().join(TIP_SEPARATOR)
}

pub(super) fn names_attribute(tips: &[Series]) -> String {
    if tips.is_empty() {
        String::new()
    } else {
        format!(" data-names=\"{}\"", escaped(&tip_list(tips.iter().map(|series| series.name().to_string()))))
    }
}

pub(super) fn add_tip(pen: &Pen, tips: &[Series], row: usize) {
    let value = |series: &Series| match series.get(row) {
        Ok(AnyValue::Float64(number)) => significant(number, 4),
        value => value.map(|value| value.str_value().into_owned()).unwrap_or_default(),
    };
    if !tips.is_empty() {
        pen.attribute("data-tip", &tip_list(tips.iter().map(value)));
    }
}

pub(super) fn draw(pen: &Pen, panel: &Panel, stage: &Stage<'_>, series: &dyn Fn(&Layer) -> String) {
    for layer in &panel.layers {
        let attributes = match &layer.mark {
            Mark::Points { tips, .. } if !stage.as_image => names_attribute(tips),
            Mark::Line(_) | Mark::Trail(_) | Mark::Rule(..) => dash_attribute(layer.dash).to_owned(),
            _ => String::new(),
        };
        pen.layer(&(series(layer) + &attributes), || draw_layer(pen, layer, stage));
    }
}

fn draw_layer(pen: &Pen, layer: &Layer, stage: &Stage<'_>) {
    let (color, plot) = (layer.color, stage.plot);
    let shares = |points: &[Point]| points.iter().map(|point| stage.share(point)).collect::<Vec<_>>();
    match &layer.mark {
        Mark::Points { coordinates, .. } if stage.as_image => {
            raster::draw(pen, stage, &coordinates[0], &coordinates[1], color)
        }
        Mark::Points { coordinates, tips } => {
            let (radius, opacity) = stage.point_style();
            let points = coordinates[0].iter().zip(&coordinates[1]).map(|(&x, &y)| stage.share(&(x, y)));
            for (row, share) in points.enumerate().filter(|(_, share)| is_inside(share)) {
                add_tip(pen, tips, row);
                pen.dot(plot.at(share), radius, color.mix(opacity));
            }
        }
        Mark::Marker(point) => {
            for at in Some(stage.share(point)).filter(is_inside).into_iter().map(|share| plot.at(share)) {
                pen.dot(at, 7.0, WHITE.mix(1.0));
                pen.dot(at, 5.5, color.mix(1.0));
            }
        }
        Mark::Line(points) => {
            stage.stroke(pen, &shares(points), color, if color == MUTED || points.len() > 500 { 1.5 } else { 2.5 })
        }
        Mark::Trail(points) => {
            let (shares, is_long) = (shares(points), points.len() > 40);
            stage.stroke(pen, &shares, color, if is_long { 1.5 } else { 2.0 });
            let mut dots: Vec<_> = shares.into_iter().filter(is_inside).map(|share| plot.at(share)).collect();
            dots.dedup_by(|a, b| (a.0 - b.0).hypot(a.1 - b.1) < 1.5);
            dots.into_iter().for_each(|at| pen.dot(at, if is_long { 2.25 } else { 3.25 }, color.mix(1.0)));
        }
        Mark::Band(rows) => {
            let is_shown = |row: &[f64; 3]| !row.iter().any(|value| value.is_nan());
            for run in rows.split(|row| !is_shown(row)).filter(|run| run.len() > 1) {
                let edge = |side: usize| {
                    simplified(
                        run.iter()
                            .map(|row| stage.pinned(&(row[0], row[side])))
                            .map(|(x, y)| (x, if y.is_nan() { plot.at((0.0, 0.0)).1 } else { y }))
                            .collect(),
                    )
                };
                pen.polygon(
                    &edge(1).into_iter().chain(edge(2).into_iter().rev()).collect::<Vec<_>>(),
                    color.mix(band_opacity(layer)),
                );
            }
        }
        Mark::Segments(pairs) => {
            let width = if color == INK { 1.5 } else { 1.0 };
            pairs
                .iter()
                .step_by(pairs.len() / MOST_VECTOR_POINTS + 1)
                .for_each(|pair| stage.stroke(pen, &shares(pair), color, width));
        }
        Mark::Bars(pairs, opacity) => {
            for [from, to] in pairs
                .iter()
                .map(|pair| pair.map(|corner| stage.pinned(&corner)))
                .filter(|[from, to]| !(from.0 + from.1 + to.0 + to.1).is_nan())
            {
                // A hairline between neighbours, where there is room for one.
                let gap = if (to.0 - from.0).abs() > 4.0 { 0.4 * (to.0 - from.0).signum() } else { 0.0 };
                pen.rectangle((from.0 + gap, from.1), (to.0 - gap, to.1), color.mix(*opacity));
            }
        }
        Mark::Tiles(tiles) => draw_tiles(pen, tiles, stage),
        Mark::Rule(axis, value) => {
            let share = stage.rulers[*axis].share(*value);
            stage.stroke(pen, &[0.0, 1.0].map(|end| if *axis == 0 { (share, end) } else { (end, share) }), color, 1.25);
        }
        Mark::Contours(function) => contour::draw(pen, stage, function.as_ref()),
        Mark::Surface(_) => unreachable!("surfaces are made only for panels in three dimensions"),
    }
}

fn draw_tiles(pen: &Pen, tiles: &[Tile], stage: &Stage<'_>) {
    let corners = |tile: &Tile| [-0.49, 0.49].map(|offset| stage.pinned(&(tile.at.0 + offset, tile.at.1 + offset)));
    for tile in tiles {
        let [from, to] = corners(tile);
        pen.rectangle(from, to, shade_color(tile.shade).mix(1.0));
    }
    let size = if tiles.len() <= 9 { 22.0 } else { TICK_SIZE };
    let fits = |tile: &Tile| {
        let [from, to] = corners(tile);
        text_width(&tile.text, size) * 0.9 < (to.0 - from.0).abs() && size < (to.1 - from.1).abs()
    };
    for tile in if tiles.iter().all(fits) { tiles } else { &[] } {
        let color = if tile.shade < -0.7 || tile.shade > 0.9 { WHITE } else { INK };
        pen.text(&tile.text, stage.pinned(&tile.at), Lettering { color, ..Lettering::new(size, HPos::Center) });
    }
}
