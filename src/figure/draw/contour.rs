//! Contour lines, closer together near the summit or the bottom of the bowl.

use plotters::style::colors::colormaps::ViridisRGB;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, WHITE};

use super::marks::Stage;
use super::pen::{Lettering, Pen, text_width};
use crate::figure::of_functions::CONTOUR_POINTS;
use crate::figure::panel::{MUTED, Point};
use crate::number::significant;

const LEVELS: usize = 10;
const LABEL_SIZE: f64 = 11.0;

/// Round levels, from the extreme that the values crowd around outward.
fn levels(grid: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<_> = grid.iter().copied().filter(|value| value.is_finite()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let [low, .., high] = sorted[..] else { return Vec::new() };
    let middle = sorted[sorted.len() / 2];
    if high - middle < middle - low {
        sorted.reverse();
    }
    let level = |step: usize| {
        let value = sorted[((step as f64 / (LEVELS as f64 + 0.4)).powf(2.2) * sorted.len() as f64) as usize];
        let unit = 10f64.powf(((value - sorted[0]).abs() / 3.0).log10().floor());
        (value / unit).round() * unit
    };
    let mut levels: Vec<_> = (1..=LEVELS).map(level).filter(|level| level.is_finite()).collect();
    levels.dedup();
    levels
}

pub(super) fn draw(pen: &Pen, stage: &Stage<'_>, function: &(dyn Fn(f64, f64) -> f64 + Send + Sync)) {
    let step = 1.0 / (CONTOUR_POINTS - 1) as f64;
    let value = |axis: usize, place: usize| stage.rulers[axis].value(place as f64 * step);
    let grid: Vec<_> = (0..CONTOUR_POINTS.pow(2))
        .map(|cell| function(value(0, cell % CONTOUR_POINTS), value(1, cell / CONTOUR_POINTS)))
        .collect();
    let levels = levels(&grid);
    // The contour crate puts each value in the middle of its cell, and closes every line around the outer cells' edges.
    let builder = contour::ContourBuilder::new(CONTOUR_POINTS, CONTOUR_POINTS, true)
        .x_origin(-step / 2.0)
        .y_origin(-step / 2.0)
        .x_step(step)
        .y_step(step);
    let mut labels = Vec::<(Point, String)>::new();
    for (index, line) in builder.lines(&grid, &levels).unwrap_or_default().into_iter().enumerate() {
        let rings: Vec<Vec<Point>> =
            line.geometry().iter().map(|ring| ring.coords().map(|point| (point.x, point.y)).collect()).collect();
        rings.iter().for_each(|ring| {
            stage.stroke(pen, ring, ViridisRGB::get_color(0.1 + 0.7 * index as f64 / LEVELS as f64), 1.0)
        });
        let is_clear = |share: &&Point| {
            let at = stage.plot.at(**share);
            (0.07..0.93).contains(&share.0)
                && (0.05..0.95).contains(&share.1)
                && labels.iter().all(|(other, _)| (other.0 - at.0).hypot(other.1 - at.1) > 36.0)
        };
        if let Some(&share) = rings
            .iter()
            .flatten()
            .filter(is_clear)
            .max_by(|a, b| (a.0 + a.1).total_cmp(&(b.0 + b.1)))
            .filter(|_| index % 2 == 1)
        {
            labels.push((stage.plot.at(share), significant(line.threshold(), 6).replace('-', "−")));
        }
    }
    for ((x, y), label) in labels {
        let half = text_width(&label, LABEL_SIZE) / 2.0 + 1.0;
        pen.rectangle((x - half, y - 6.0), (x + half, y + 6.0), WHITE.mix(0.9));
        pen.text(&label, (x, y), Lettering { color: MUTED, ..Lettering::new(LABEL_SIZE, HPos::Center) });
    }
}
