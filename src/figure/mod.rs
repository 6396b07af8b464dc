//! Figures. A [`Figure`] is a description; when it is shown or saved it is resolved into panels of marks, and those are
//! drawn as SVG.

mod charts;
mod description;
mod draw;
mod export;
mod of_functions;
mod of_models;
mod panel;
mod slider;

use polars::prelude::DataFrame;

use charts::Chart;
pub use description::{Figure, panels};
pub(crate) use draw::Picture;
pub use export::{Drawing, drawing};
pub use of_functions::{Height, contours, curve, histogram};
pub use slider::{IntoFigure, Slider, SliderValue, slider, sliders};

/// Figures of a frame's columns. None can fail here: a mistake is reported when the figure is shown or saved.
///
/// ```
/// use fitbook::prelude::*;
///
/// let figure = datasets::penguins()?.scatter("flipper_length_mm", "body_mass_g").color_by("species").title("Penguins");
/// assert!(figure.to_svg()?.contains("Gentoo"));
/// # Ok::<(), Error>(())
/// ```
pub trait FigureVerbs {
    /// A point per row. Either axis may hold numbers, dates or text.
    fn scatter(&self, x: &str, y: &str) -> Figure;
    /// A point per row in three dimensions, with `z` upward. Drag it to turn it.
    fn scatter3d(&self, x: &str, y: &str, z: &str) -> Figure;
    /// A line through `y` in order of `x`. Rows that share an `x` are averaged.
    fn line_chart(&self, x: &str, y: &str) -> Figure;
    /// The histogram of one column.
    fn histogram(&self, column: &str) -> Figure;
    /// A grid with the histogram of every numeric column.
    fn histograms(&self) -> Figure;
    /// A smooth estimate of one column's distribution.
    fn density(&self, column: &str) -> Figure;
    /// The quartiles of `value` for each `category`, with whiskers to the last points within 1.5 box lengths.
    fn box_plot(&self, category: &str, value: &str) -> Figure;
    /// The mean of `value` for each `category`, as bars.
    fn bar_chart(&self, category: &str, value: &str) -> Figure;
    /// The number of rows in each `category`, as bars.
    fn count_chart(&self, category: &str) -> Figure;
    /// Every numeric column against every other, with histograms on the diagonal.
    fn pair_plot(&self) -> Figure;
    /// The correlation of each pair of numeric columns, as colours.
    fn correlation_heat_map(&self) -> Figure;
}

impl FigureVerbs for DataFrame {
    fn scatter(&self, x: &str, y: &str) -> Figure {
        Figure::of_table(self, Chart::Scatter, &[x, y])
    }
    fn scatter3d(&self, x: &str, y: &str, z: &str) -> Figure {
        Figure::of_table(self, Chart::Scatter, &[x, y, z])
    }
    fn line_chart(&self, x: &str, y: &str) -> Figure {
        Figure::of_table(self, Chart::Line, &[x, y])
    }
    fn histogram(&self, column: &str) -> Figure {
        Figure::of_table(self, Chart::Histogram, &[column])
    }
    fn histograms(&self) -> Figure {
        Figure::of_table(self, Chart::Histograms, &[])
    }
    fn density(&self, column: &str) -> Figure {
        Figure::of_table(self, Chart::Density, &[column])
    }
    fn box_plot(&self, category: &str, value: &str) -> Figure {
        Figure::of_table(self, Chart::Boxes, &[category, value])
    }
    fn bar_chart(&self, category: &str, value: &str) -> Figure {
        Figure::of_table(self, Chart::Bars, &[category, value])
    }
    fn count_chart(&self, category: &str) -> Figure {
        Figure::of_table(self, Chart::Bars, &[category])
    }
    fn pair_plot(&self) -> Figure {
        Figure::of_table(self, Chart::Pairs, &[])
    }
    fn correlation_heat_map(&self) -> Figure {
        Figure::of_table(self, Chart::Correlations, &[])
    }
}
