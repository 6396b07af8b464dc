//! Histograms and density curves.

use std::f64::consts::TAU;

use polars::prelude::DataFrame;

use super::groups::{self, Facet};
use super::{Chart, categories};
use crate::Result;
use crate::data::column;
use crate::data::linspace;
use crate::data::summary::mean_and_spread;
use crate::error::fail;
use crate::figure::description::Options;
use crate::figure::panel::{Axis, Mark, Panel, Scale};

const MOST_BINS: usize = 2000;
const DENSITY_POINTS: usize = 400;

/// A column on the scale where its bins are equally wide.
struct Spread {
    axis: Axis,
    values: Vec<f64>,
    is_log: bool,
    low: f64,
    high: f64,
}

impl Spread {
    fn of(frame: &DataFrame, name: &str, options: &Options) -> Result<Self> {
        let (axis, values) = groups::numeric_axis(frame, name)?;
        let is_log = options.log[0];
        let values: Vec<_> =
            if is_log { values.iter().map(|value| value.log10()).collect() } else { values.into_owned() };
        let finite = values.iter().filter(|value| value.is_finite());
        let (low, high) = finite.fold((f64::NAN, f64::NAN), |(low, high), &value| (low.min(value), high.max(value)));
        let margin = if low == high { (low.abs() * 1e-9).max(0.5) } else { 0.0 };
        Ok(Self { axis, values, is_log, low: low - margin, high: high + margin })
    }

    fn plotted(&self, value: f64) -> f64 {
        if self.is_log { 10f64.powf(value) } else { value }
    }

    fn panels(
        &self,
        description: String,
        y_axis: Axis,
        facets: &[Facet],
        mut mark: impl FnMut(&[f64]) -> Mark,
    ) -> Vec<Panel> {
        let panel = |facet: &Facet| {
            let mut panel = Panel::new(&description, [self.axis.clone(), y_axis.clone()], Vec::new());
            let mut skipped = 0;
            for group in &facet.groups {
                let mut values = group.pick(&self.values);
                skipped += values.len();
                values.retain(|value| value.is_finite());
                skipped -= values.len();
                panel.layers.push(group.layer(mark(&values)));
            }
            panel.left_out = (vec![self.axis.label.clone()], skipped);
            panel
        };
        facets.iter().map(panel).collect()
    }
}

/// How many of `values` fall in each of `bins` equal parts of `low..=high`.
fn counts(values: &[f64], low: f64, high: f64, bins: usize) -> Vec<f64> {
    let mut counts = vec![0.0; bins];
    // Halved, so that the widest range does not overflow.
    let width = high / 2.0 - low / 2.0;
    values
        .iter()
        .for_each(|value| counts[(((value / 2.0 - low / 2.0) / width * bins as f64) as usize).min(bins - 1)] += 1.0);
    counts
}

pub(super) fn histogram(frame: &DataFrame, name: &str, facets: &[Facet], options: &Options) -> Result<Vec<Panel>> {
    if column::is_category(column::find(frame, name)?) {
        return categories::chart(frame, Chart::Bars, &[name.to_owned()], facets, options);
    }
    let spread = Spread::of(frame, name, options)?;
    let (mut low, mut high) = (spread.low, spread.high);
    let bins = match options.bins {
        Some(bins @ 1..=MOST_BINS) => bins,
        Some(bins) => fail!("A histogram takes from 1 to {MOST_BINS} bins, not {bins}."),
        None => {
            let bins = (2.0 * (frame.height() as f64).cbrt()).ceil().clamp(5.0, 60.0);
            let is_whole = |value: &f64| !value.is_finite() || (value.fract() == 0.0 && value.abs() < 1e15);
            if !spread.is_log && low.fract() == 0.0 && spread.values.iter().all(is_whole) {
                // Whole numbers fall evenly only in bins of a whole width.
                let width = ((high - low + 1.0) / bins).round().max(1.0);
                let bins = ((high - low + 1.0) / width).ceil();
                (low, high) = (low - 0.5, low - 0.5 + bins * width);
                bins as usize
            } else {
                bins as usize
            }
        }
    };
    let edge = |bin: usize| spread.plotted(low * (1.0 - bin as f64 / bins as f64) + high * (bin as f64 / bins as f64));
    let opacity = if options.color.is_some() { 0.55 } else { 0.85 };
    let bars = |values: &[f64]| {
        let filled = counts(values, low, high, bins).into_iter().enumerate().filter(|bin| bin.1 > 0.0);
        Mark::Bars(filled.map(|(bin, count)| [(edge(bin), 0.0), (edge(bin + 1), count)]).collect(), opacity)
    };
    Ok(spread.panels(format!("Histogram of {name}"), Axis::new("count", Scale::Whole), facets, bars))
}

/// A Gaussian kernel of Scott's width, applied to fine bins so that the cost does not grow with the rows.
pub(super) fn density(frame: &DataFrame, name: &str, facets: &[Facet], options: &Options) -> Result<Vec<Panel>> {
    let spread = Spread::of(frame, name, options)?;
    let curve = |values: &[f64]| {
        let width = mean_and_spread(values).1 * (values.len() as f64).powf(-0.2);
        let width = if width > 0.0 { width } else { (spread.high - spread.low) / 20.0 };
        let (low, high) = (spread.low - 3.0 * width, spread.high + 3.0 * width);
        let half_bin = (high - low) / DENSITY_POINTS as f64 / 2.0;
        let places = linspace(low + half_bin, high - half_bin, DENSITY_POINTS);
        let width = width.max(2.0 * half_bin);
        let kernel: Vec<_> = places.iter().map(|place| (-0.5 * ((place - places[0]) / width).powi(2)).exp()).collect();
        let counts = counts(values, low, high, DENSITY_POINTS);
        let height =
            |at: usize| counts.iter().enumerate().map(|(bin, count)| count * kernel[bin.abs_diff(at)]).sum::<f64>();
        let total = values.len() as f64 * width * TAU.sqrt();
        Mark::Line(places.iter().enumerate().map(|(at, &place)| (spread.plotted(place), height(at) / total)).collect())
    };
    Ok(spread.panels(format!("Density of {name}"), Axis::linear("density").including(&[0.0]), facets, curve))
}
