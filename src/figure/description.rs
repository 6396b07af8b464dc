//! What the user asked for, kept until the figure is shown.

use polars::prelude::DataFrame;

use super::charts::{self, Chart};
use super::panel::{INK, Layer, Mark, Panel, Scale, Sheet, share_axes};
use crate::error::fail;
use crate::model::{Equation, Fit, Interval, Uncertainty};
use crate::number::floats;
use crate::{Error, Number, Result};

pub(super) const MOST_PANELS: usize = 64;

/// A description of a figure. It is drawn when it is shown or saved, and only then can it fail.
///
/// Its methods give a changed copy, so that one figure can be the start of several.
#[derive(Clone, Default)]
#[must_use = "a figure shows itself only as a cell's last value, or through `show`"]
pub struct Figure {
    plots: Vec<Plot>,
    title: String,
    alt: String,
    columns: Option<usize>,
    size: Option<(f64, f64)>,
    same_axes: bool,
}

#[derive(Clone)]
enum Source {
    Table(DataFrame, Chart, Vec<String>),
    Ready(Result<Panel>),
}

#[derive(Clone)]
struct Plot {
    source: Source,
    options: Options,
}

/// A model to draw over the data.
#[derive(Clone)]
pub(super) struct Overlay {
    pub(super) equation: Equation,
    pub(super) uncertainty: Result<Uncertainty>,
    pub(super) label: String,
    pub(super) bands: Vec<Interval>,
    pub(super) residuals: bool,
}

#[derive(Clone, Default)]
pub(super) struct Options {
    pub(super) bins: Option<usize>,
    pub(super) color: Option<String>,
    pub(super) facet: Option<String>,
    pub(super) hover: Option<String>,
    pub(super) models: Vec<Overlay>,
    pub(super) ranges: [Option<(f64, f64)>; 3],
    pub(super) log: [bool; 2],
    labels: [Option<String>; 3],
    title: String,
    extras: Vec<Layer>,
    mistake: Option<Error>,
}

/// Figures side by side, or in a grid if there are more than three. Each keeps its title.
pub fn panels(figures: impl IntoIterator<Item = Figure>) -> Figure {
    figures.into_iter().fold(Figure::default(), Figure::beside)
}

impl Figure {
    fn of(source: Source) -> Self {
        Self { plots: vec![Plot { source, options: Options::default() }], ..Self::default() }
    }

    pub(super) fn of_table(frame: &DataFrame, chart: Chart, columns: &[&str]) -> Self {
        Self::of(Source::Table(frame.clone(), chart, columns.iter().map(|name| name.to_string()).collect()))
    }

    pub(super) fn of_panel(panel: Result<Panel>) -> Self {
        Self::of(Source::Ready(panel))
    }

    fn beside(mut self, other: Self) -> Self {
        self.plots.extend(other.plots.into_iter().map(|mut plot| {
            plot.options.title.insert_str(0, &other.title);
            plot
        }));
        self
    }

    fn with(&self, change: &dyn Fn(&mut Options)) -> Self {
        let mut figure = self.clone();
        figure.plots.iter_mut().for_each(|plot| change(&mut plot.options));
        figure
    }

    fn with_last_model(&self, method: &str, change: fn(&mut Overlay)) -> Self {
        self.with(&|options| match options.models.last_mut() {
            Some(model) => change(model),
            None => {
                options.mistake =
                    Some(Error::new(format!("`.{method}()` belongs to a model. Put it after `.model(…)`.")))
            }
        })
    }

    pub(super) fn with_layer(&self, layer: Result<Layer>) -> Self {
        self.with(&|options| match &layer {
            Ok(layer) => options.extras.push(layer.clone()),
            Err(mistake) => options.mistake = Some(mistake.clone()),
        })
    }

    pub(super) fn with_overlay(&self, equation: Equation, uncertainty: Result<Uncertainty>, label: &str) -> Self {
        let overlay = Overlay { equation, uncertainty, label: label.to_owned(), bands: Vec::new(), residuals: false };
        self.with(&|options| options.models.push(overlay.clone()))
    }

    /// Draws a fitted model on a scatter plot's own axes. Inputs that are not plotted are held at their mean or
    /// commonest level, and the legend says so. With a logistic model, the points are 1 for the positive class.
    pub fn model(&self, fit: &dyn Fit, label: impl AsRef<str>) -> Self {
        self.with_fit(fit, label.as_ref())
    }

    fn with_fit(&self, fit: &dyn Fit, label: &str) -> Self {
        self.with_overlay(fit.fitted().equation().clone(), fit.fitted().uncertainty().cloned(), label)
    }

    /// Shades the 95% confidence interval of the last model's mean.
    pub fn confidence_band(&self) -> Self {
        self.with_last_model("confidence_band", |model| model.bands.push(Interval::Confidence))
    }

    /// Shades the last model's 95% prediction interval, where a new observation should fall.
    pub fn prediction_band(&self) -> Self {
        self.with_last_model("prediction_band", |model| model.bands.push(Interval::Prediction))
    }

    /// Joins each point to what the last model predicts for it.
    pub fn residuals(&self) -> Self {
        self.with_last_model("residuals", |model| model.residuals = true)
    }

    /// Adds points of your own.
    pub fn points(
        &self,
        label: &str,
        xs: impl IntoIterator<Item = impl Number>,
        ys: impl IntoIterator<Item = impl Number>,
    ) -> Self {
        self.with_points(label, floats(xs), floats(ys))
    }

    fn with_points(&self, label: &str, xs: Vec<f64>, ys: Vec<f64>) -> Self {
        let mark = match (&xs[..], &ys[..]) {
            (&[x], &[y]) => Ok(Mark::Marker((x, y))),
            _ if xs.len() == ys.len() => Ok(Mark::Points { coordinates: vec![xs, ys], tips: Vec::new() }),
            _ => Err(Error::new(format!("The points `{label}` have {} values of x and {} of y.", xs.len(), ys.len()))),
        };
        self.with_layer(mark.map(|mark| Layer::new(mark, INK).labelled(label)))
    }

    /// Adds a dashed line across the figure at this `y`.
    pub fn horizontal_line(&self, y: impl Number) -> Self {
        self.with_rule(1, y.as_float())
    }

    /// Adds a dashed line up the figure at this `x`.
    pub fn vertical_line(&self, x: impl Number) -> Self {
        self.with_rule(0, x.as_float())
    }

    fn with_rule(&self, axis: usize, value: f64) -> Self {
        self.with_layer(Ok(Layer::new(Mark::Rule(axis, value), INK).dashed(1)))
    }

    /// The number of bins in a histogram.
    pub fn bins(&self, count: usize) -> Self {
        self.with(&|options| options.bins = Some(count))
    }

    /// A colour for each value of `column`. Many numbers are cut into ranges, and rare texts become "other".
    pub fn color_by(&self, column: &str) -> Self {
        self.with(&|options| options.color = Some(column.to_owned()))
    }

    /// A panel for each value of `column`, all with the same axes.
    pub fn facet_by(&self, column: &str) -> Self {
        self.with(&|options| options.facet = Some(column.to_owned()))
    }

    /// Names each point by `column` when the pointer is over it.
    pub fn hover(&self, column: &str) -> Self {
        self.with(&|options| options.hover = Some(column.to_owned()))
    }

    /// Fixes the ends of the x axis.
    pub fn x_range(&self, low: impl Number, high: impl Number) -> Self {
        self.with_range(0, low.as_float(), high.as_float())
    }

    /// Fixes the ends of the y axis.
    pub fn y_range(&self, low: impl Number, high: impl Number) -> Self {
        self.with_range(1, low.as_float(), high.as_float())
    }

    /// Fixes the ends of the z axis.
    pub fn z_range(&self, low: impl Number, high: impl Number) -> Self {
        self.with_range(2, low.as_float(), high.as_float())
    }

    fn with_range(&self, axis: usize, low: f64, high: f64) -> Self {
        self.with(&|options| options.ranges[axis] = Some((low, high)))
    }

    /// Makes the x axis logarithmic.
    pub fn log_x(&self) -> Self {
        self.with(&|options| options.log[0] = true)
    }

    /// Makes the y axis logarithmic.
    pub fn log_y(&self) -> Self {
        self.with(&|options| options.log[1] = true)
    }

    /// Names the x axis.
    pub fn x_label(&self, label: &str) -> Self {
        self.with(&|options| options.labels[0] = Some(label.to_owned()))
    }

    /// Names the y axis.
    pub fn y_label(&self, label: &str) -> Self {
        self.with(&|options| options.labels[1] = Some(label.to_owned()))
    }

    /// Names the z axis.
    pub fn z_label(&self, label: &str) -> Self {
        self.with(&|options| options.labels[2] = Some(label.to_owned()))
    }

    /// Puts a title above the figure.
    pub fn title(&self, title: impl AsRef<str>) -> Self {
        Self { title: title.as_ref().to_owned(), ..self.clone() }
    }

    /// Replaces the description that screen readers are given.
    pub fn alt(&self, text: &str) -> Self {
        Self { alt: text.to_owned(), ..self.clone() }
    }

    /// The width and height in pixels.
    pub fn size(&self, width: impl Number, height: impl Number) -> Self {
        Self { size: Some((width.as_float(), height.as_float())), ..self.clone() }
    }

    /// How many panels stand in a row.
    pub fn columns(&self, count: usize) -> Self {
        Self { columns: Some(count), ..self.clone() }
    }

    /// Gives all panels the same range on axes of the same name.
    pub fn same_axes(&self) -> Self {
        Self { same_axes: true, ..self.clone() }
    }

    pub(super) fn resolve(&self) -> Result<Sheet> {
        let mut panels = Vec::new();
        for plot in &self.plots {
            panels.extend(plot.resolve()?);
            if panels.len() > MOST_PANELS {
                fail!("The figure has more than {MOST_PANELS} panels, which is the limit. Show fewer at a time.");
            }
        }
        if panels.is_empty() {
            fail!("There are no figures to put in the panels.");
        }
        if let Some((width, height)) =
            self.size.filter(|size| !(200.0..=5000.0).contains(&size.0) || !(150.0..=5000.0).contains(&size.1))
        {
            fail!(
                "A figure's size is in pixels, from 200 × 150 to 5000 × 5000, and {width} × {height} is not. Try `.size(640, 420)`."
            );
        }
        if self.same_axes {
            share_axes(&mut panels.iter_mut().collect::<Vec<_>>());
        }
        let columns = match (&self.plots[..], panels.len()) {
            ([Plot { source: Source::Table(_, Chart::Pairs, _), .. }], count) => count.isqrt(),
            (_, 4) => 2,
            (_, count @ 1..=9) => count.min(3),
            _ => 4,
        };
        let columns = self.columns.unwrap_or(columns).clamp(1, panels.len());
        Ok(Sheet { title: self.title.clone(), alt: self.alt.clone(), panels, columns, size: self.size })
    }
}

impl Plot {
    fn resolve(&self) -> Result<Vec<Panel>> {
        let options = &self.options;
        if let Some(mistake) = &options.mistake {
            return Err(mistake.clone());
        }
        for (axis, (low, high)) in (0..).zip(options.ranges).filter_map(|(axis, range)| Some((axis, range?))) {
            if !(low < high && low.is_finite() && high.is_finite()) {
                fail!("An axis needs two finite ends, the lower first, and {low} and {high} are not.");
            } else if low <= 0.0 && options.log.get(axis) == Some(&true) {
                fail!("A logarithmic axis cannot start at {low}. Start it above 0.");
            }
        }
        let by_columns =
            options.color.is_some() || options.facet.is_some() || options.hover.is_some() || !options.models.is_empty();
        let mut panels = match &self.source {
            Source::Table(frame, chart, columns) => charts::resolve(frame, *chart, columns, options)?,
            Source::Ready(_) if by_columns => {
                fail!("`model`, `color_by`, `facet_by` and `hover` need a figure of a table, such as `df.scatter(…)`.")
            }
            Source::Ready(panel) => vec![panel.clone()?],
        };
        for panel in &mut panels {
            options.apply(panel)?;
        }
        if options.facet.is_some() {
            share_axes(&mut panels.iter_mut().collect::<Vec<_>>());
        }
        Ok(panels)
    }
}

impl Options {
    /// Whether anything was asked of the x or the y axis by name.
    pub(super) fn names_an_axis(&self) -> bool {
        self.log.contains(&true)
            || self.ranges != [None; 3]
            || self.labels.iter().any(Option::is_some)
            || !self.extras.is_empty()
    }

    fn apply(&self, panel: &mut Panel) -> Result<()> {
        if !self.title.is_empty() {
            panel.title =
                if panel.title.is_empty() { self.title.clone() } else { format!("{}: {}", self.title, panel.title) };
        }
        if panel.axes.len() == 3 && !self.extras.is_empty() {
            fail!("A 3D scatter plot takes models, but no curves, lines or extra points.");
        }
        for extra in &self.extras {
            let color = if extra.label.is_some() { panel.next_color() } else { extra.color };
            // A curve over a model is dashed, as a second model is, so that a close fit is not hidden.
            let dash = if matches!(extra.mark, Mark::Line(_)) { self.models.len() } else { extra.dash };
            panel.layers.push(Layer { color, dash, ..extra.clone() });
        }
        for (index, axis) in panel.axes.iter_mut().enumerate() {
            axis.range = self.ranges[index].or(axis.range);
            axis.label = self.labels[index].clone().unwrap_or(std::mem::take(&mut axis.label));
            match axis.scale {
                _ if self.log.get(index) != Some(&true) => {}
                Scale::Date | Scale::Categories(_) => {
                    fail!("The axis `{}` holds dates or categories, so it cannot be logarithmic.", axis.label)
                }
                _ => axis.scale = Scale::Log,
            }
        }
        Ok(())
    }
}
