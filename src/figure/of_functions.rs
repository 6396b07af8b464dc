//! Figures of functions and of plain numbers.

use std::sync::Arc;

use super::panel::{Axis, INK, Layer, Mark, Panel};
use super::{Figure, FigureVerbs};
use crate::data::{column, linspace};
use crate::error::fail;
use crate::notice::checkpoint;
use crate::{Number, Result};

const CURVE_POINTS: usize = 401;
pub(super) const CONTOUR_POINTS: usize = 101;

/// What a drawn function may give: a number, or a result so that it can use `?`.
pub trait Height {
    /// The number, or why there is none.
    fn into_height(self) -> Result<f64>;
}

impl Height for f64 {
    fn into_height(self) -> Result<f64> {
        Ok(self)
    }
}

impl Height for Result<f64> {
    fn into_height(self) -> Result<f64> {
        self
    }
}

/// The graph of `function` for x from `low` to `high`, as in `curve("odds", 0, 0.9, odds)`.
pub fn curve<H: Height>(label: &str, low: impl Number, high: impl Number, function: impl Fn(f64) -> H) -> Figure {
    empty_axes().curve(label, low, high, function)
}

fn empty_axes() -> Figure {
    Figure::of_panel(Ok(Panel::new("Graph of a function", [Axis::linear("x"), Axis::linear("y")], Vec::new())))
}

/// The histogram of plain numbers, such as the result of `bootstrap`.
pub fn histogram(label: &str, values: &[f64]) -> Figure {
    column::frame(vec![column::from_numbers(label, values.iter().copied())]).histogram(label)
}

/// The lines along which `function` of x and y is constant, as on a map.
pub fn contours<H: Height>(
    x: (impl Number, impl Number),
    y: (impl Number, impl Number),
    function: impl Fn(f64, f64) -> H,
) -> Figure {
    contour_figure([(x.0.as_float(), x.1.as_float()), (y.0.as_float(), y.1.as_float())], &|x, y| {
        function(x, y).into_height()
    })
}

fn check_range((low, high): (f64, f64)) -> Result<()> {
    if !(low < high && (high - low).is_finite()) {
        fail!("A function is drawn between two finite ends, the lower first, and {low} and {high} are not.");
    }
    Ok(())
}

fn contour_figure(ranges: [(f64, f64); 2], function: &dyn Fn(f64, f64) -> Result<f64>) -> Figure {
    Figure::of_panel(ranges.into_iter().try_for_each(check_range).and_then(|()| {
        // The user's function may borrow from its cell, so its values are kept and not it.
        let [xs, ys] = ranges.map(|(low, high)| linspace(low, high, CONTOUR_POINTS));
        let grid = ys
            .iter()
            .inspect(|_| checkpoint())
            .flat_map(|&y| xs.iter().map(move |&x| function(x, y)))
            .collect::<Result<Vec<_>>>()?;
        let interpolate = move |x: f64, y: f64| {
            let last = (CONTOUR_POINTS - 1) as f64;
            let [x, y] =
                [(x, ranges[0]), (y, ranges[1])].map(|(value, (low, high))| (value - low) / (high - low) * last);
            if ![x, y].iter().all(|place| (-1e-6..=last + 1e-6).contains(place)) {
                return f64::NAN;
            }
            let [column, row] = [x, y].map(|place| place.floor().clamp(0.0, last - 1.0));
            let along = |row: f64| {
                let first = row as usize * CONTOUR_POINTS + column as usize;
                grid[first] + (grid[first + 1] - grid[first]) * (x - column)
            };
            along(row) + (along(row + 1.0) - along(row)) * (y - row)
        };
        let axes = [("x", ranges[0]), ("y", ranges[1])]
            .map(|(label, range)| Axis { range: Some(range), ..Axis::linear(label) });
        Ok(Panel::new("Contour plot", axes, vec![Layer::new(Mark::Contours(Arc::new(interpolate)), INK)]))
    }))
}

impl Figure {
    /// Adds the graph of `function` for x from `low` to `high`.
    pub fn curve<H: Height>(
        &self,
        label: &str,
        low: impl Number,
        high: impl Number,
        function: impl Fn(f64) -> H,
    ) -> Self {
        self.with_curve(label, (low.as_float(), high.as_float()), &|x| function(x).into_height())
    }

    fn with_curve(&self, label: &str, range: (f64, f64), function: &dyn Fn(f64) -> Result<f64>) -> Self {
        self.with_layer(check_range(range).and_then(|()| {
            let points = linspace(range.0, range.1, CURVE_POINTS)
                .into_iter()
                .map(|x| Ok((x, function(x)?)))
                .collect::<Result<_>>()?;
            Ok(Layer::new(Mark::Line(points), INK).labelled(label))
        }))
    }
}
