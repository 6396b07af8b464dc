//! A figure after its data has been looked up: panels of marks in the data's own units.

use std::sync::Arc;

use plotters::style::RGBColor;
use polars::prelude::Series;

pub(super) type Point = (f64, f64);

/// Okabe and Ito's colours for colour-blind readers, less the yellow that a projector loses, then three of Tol's.
pub(super) const PALETTE: [RGBColor; 10] = [
    RGBColor(0x00, 0x72, 0xB2),
    RGBColor(0xD5, 0x5E, 0x00),
    RGBColor(0x00, 0x9E, 0x73),
    RGBColor(0xCC, 0x79, 0xA7),
    RGBColor(0xE6, 0x9F, 0x00),
    RGBColor(0x56, 0xB4, 0xE9),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x77, 0x77, 0x77),
];
pub(super) const INK: RGBColor = RGBColor(0x26, 0x26, 0x26);
pub(super) const MUTED: RGBColor = RGBColor(0x66, 0x66, 0x66);

pub(super) fn color(index: usize) -> RGBColor {
    PALETTE[index % PALETTE.len()]
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Scale {
    #[default]
    Linear,
    /// Linear, with ticks at whole numbers only.
    Whole,
    Log,
    /// Days since 1970.
    Date,
    /// At 0, 1, 2 and so on.
    Categories(Arc<[String]>),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Axis {
    pub(super) label: String,
    /// The label that it would have, where a neighbour's serves for both.
    pub(super) hidden_label: String,
    pub(super) scale: Scale,
    /// Found from the marks unless it is set.
    pub(super) range: Option<(f64, f64)>,
    /// The least and greatest value to show, beyond those of this panel's own marks.
    pub(super) include: Vec<f64>,
}

impl Axis {
    pub(super) fn new(label: impl Into<String>, scale: Scale) -> Self {
        Self { label: label.into(), scale, ..Self::default() }
    }

    pub(super) fn linear(label: impl Into<String>) -> Self {
        Self::new(label, Scale::Linear)
    }

    pub(super) fn including(self, values: &[f64]) -> Self {
        Self { include: values.to_vec(), ..self }
    }

    pub(super) fn hide_label(&mut self) {
        self.hidden_label = std::mem::take(&mut self.label);
    }

    fn name(&self) -> &str {
        if self.label.is_empty() { &self.hidden_label } else { &self.label }
    }

    pub(super) fn can_show(&self, value: f64) -> bool {
        value.is_finite() && (!matches!(self.scale, Scale::Log) || value > 0.0)
    }
}

#[derive(Clone)]
pub(super) struct Tile {
    pub(super) at: Point,
    /// From −1 to 1.
    pub(super) shade: f64,
    pub(super) text: String,
}

#[derive(Clone)]
pub(super) enum Mark {
    /// One list per axis, and the columns to show on hovering.
    Points {
        coordinates: Vec<Vec<f64>>,
        tips: Vec<Series>,
    },
    /// One large point.
    Marker(Point),
    /// Broken wherever a point cannot be shown.
    Line(Vec<Point>),
    /// A line with a dot at each point.
    Trail(Vec<Point>),
    /// x, and the low and high y.
    Band(Vec<[f64; 3]>),
    Segments(Vec<[Point; 2]>),
    /// Opposite corners, and how opaque they are.
    Bars(Vec<[Point; 2]>, f64),
    Tiles(Vec<Tile>),
    /// A line right across the panel, at this value of this axis.
    Rule(usize, f64),
    Contours(Arc<dyn Fn(f64, f64) -> f64 + Send + Sync>),
    /// A square grid of points in three dimensions, row after row.
    Surface(Vec<[f64; 3]>),
}

#[derive(Clone)]
pub(super) struct Layer {
    pub(super) mark: Mark,
    pub(super) color: RGBColor,
    /// Its legend entry. Layers that share one are hidden together.
    pub(super) label: Option<String>,
    /// 0 is solid.
    pub(super) dash: usize,
    /// Whether the axes grow to hold it. A model's curve does not stretch them, and is clipped.
    pub(super) sets_range: bool,
    /// Whether a line's points are the table's rows, so that those left out must be counted.
    pub(super) joins_rows: bool,
}

impl Layer {
    pub(super) fn new(mark: Mark, color: RGBColor) -> Self {
        Self { mark, color, label: None, dash: 0, sets_range: true, joins_rows: false }
    }

    pub(super) fn labelled(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()).filter(|label| !label.is_empty()), ..self }
    }

    pub(super) fn dashed(self, dash: usize) -> Self {
        Self { dash, ..self }
    }

    pub(super) fn clipped(self) -> Self {
        Self { sets_range: false, ..self }
    }

    fn visit(&self, axis: usize, visit: &mut impl FnMut(f64)) {
        let pick = |point: &Point| if axis == 0 { point.0 } else { point.1 };
        match &self.mark {
            Mark::Points { coordinates, .. } => coordinates.get(axis).into_iter().flatten().copied().for_each(visit),
            Mark::Marker(point) => visit(pick(point)),
            Mark::Line(points) | Mark::Trail(points) => points.iter().map(pick).for_each(visit),
            Mark::Band(rows) => {
                rows.iter().flat_map(|row| if axis == 0 { &row[..1] } else { &row[1..] }).copied().for_each(visit)
            }
            Mark::Segments(pairs) | Mark::Bars(pairs, _) => pairs.iter().flatten().map(pick).for_each(visit),
            Mark::Rule(along, value) if *along == axis => visit(*value),
            Mark::Surface(points) => points.iter().map(|point| point[axis]).for_each(visit),
            Mark::Tiles(_) | Mark::Rule(..) | Mark::Contours(_) => {}
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Panel {
    pub(super) title: String,
    /// Two or three.
    pub(super) axes: Vec<Axis>,
    pub(super) layers: Vec<Layer>,
    /// What the reader must be told under the figure.
    pub(super) notes: Vec<String>,
    /// The columns for whose missing or infinite values rows were left out of the marks, and how many rows. Points
    /// are counted as they are drawn instead.
    pub(super) left_out: (Vec<String>, usize),
    /// For the alt text, as in "Scatter plot of y against x".
    pub(super) description: String,
}

impl Panel {
    pub(super) fn new(description: impl Into<String>, axes: impl Into<Vec<Axis>>, layers: Vec<Layer>) -> Self {
        Self { axes: axes.into(), layers, description: description.into(), ..Self::default() }
    }

    pub(super) fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// The least and greatest value that the axis has to show, if there is any.
    pub(super) fn extent(&self, axis: usize) -> Option<(f64, f64)> {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        let floor = if self.axes[axis].scale == Scale::Log { 0.0 } else { f64::NEG_INFINITY };
        let mut widen = |value: f64| {
            if value > floor && value < f64::INFINITY {
                (low, high) = (low.min(value), high.max(value));
            }
        };
        self.axes[axis].include.iter().copied().for_each(&mut widen);
        self.layers.iter().filter(|layer| layer.sets_range).for_each(|layer| layer.visit(axis, &mut widen));
        (low <= high).then_some((low, high))
    }

    /// The first colour after those in use. The last, grey, marks missing values whatever came before.
    pub(super) fn next_color(&self) -> RGBColor {
        let used = PALETTE[..PALETTE.len() - 1]
            .iter()
            .rposition(|color| self.layers.iter().any(|layer| layer.color == *color));
        color(used.map_or(0, |last| last + 1))
    }
}

/// Gives the panels' like-named axes one range.
pub(super) fn share_axes(panels: &mut [&mut Panel]) {
    for axis in 0..3 {
        let mut ends = polars::prelude::PlHashMap::<String, (f64, f64)>::default();
        for panel in panels.iter().filter(|panel| axis < panel.axes.len()) {
            if let Some((low, high)) = panel.extent(axis) {
                let known = ends.entry(panel.axes[axis].name().to_owned()).or_insert((low, high));
                *known = (known.0.min(low), known.1.max(high));
            }
        }
        for axis in panels.iter_mut().filter_map(|panel| panel.axes.get_mut(axis)) {
            axis.include.extend(ends.get(axis.name()).into_iter().flat_map(|&(low, high)| [low, high]));
        }
    }
}

/// All that is drawn as one picture.
#[derive(Clone, Default)]
pub(super) struct Sheet {
    pub(super) title: String,
    pub(super) alt: String,
    pub(super) panels: Vec<Panel>,
    pub(super) columns: usize,
    pub(super) size: Option<(f64, f64)>,
}
