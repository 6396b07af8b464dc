//! Figures of fits, and of the ways to judge them.

use std::sync::Arc;

use rayon::prelude::*;

use super::panel::{Axis, INK, Layer, MUTED, Mark, Panel, Point, Scale, Tile, color};
use super::{Figure, FigureVerbs, Slider, panels, slider};
use crate::data::{DataVerbs, column, linspace};
use crate::error::fail;
use crate::model::{
    Calibration, CoefficientPath, ConfusionMatrix, DescentFit, Fit, LinearFit, LogisticFit, LossCurve, Roc,
    normal_quantile,
};
use crate::number::significant;
use crate::{Error, Result};

const EXPLORER_FRAMES: usize = 40;

fn guide(mark: Mark) -> Layer {
    Layer::new(mark, MUTED).dashed(1)
}

fn diagonal(low: f64, high: f64) -> Layer {
    guide(Mark::Line(vec![(low, low), (high, high)])).clipped()
}

impl LinearFit {
    /// The four usual diagnostic plots: residuals against fitted values, the normal Q-Q plot, scale against location,
    /// and residuals against leverage.
    pub fn residual_plots(&self) -> Figure {
        match self.diagnostic_panels() {
            Ok(four) => panels(four.map(|panel| Figure::of_panel(Ok(panel)))),
            Err(error) => Figure::of_panel(Err(error)),
        }
    }

    fn diagnostic_panels(&self) -> Result<[Panel; 4]> {
        self.leverage()?;
        let rows = self
            .observations()
            .with_row_index("row".into(), None)?
            .keep_rows(polars::prelude::col("fitted").is_not_null())?;
        let (fitted, standardized) = (rows.values("fitted")?, rows.values("standardized")?);
        let tips = vec![column::find(&rows, "row")?.clone(), column::find(&rows, "cooks_distance")?.clone()];
        let panel = |title: &str, [x, y]: [&str; 2], xs: Vec<f64>, ys: Vec<f64>, guides: Vec<Layer>| {
            let points = Layer::new(Mark::Points { coordinates: vec![xs, ys], tips: tips.clone() }, color(0));
            Panel::new(
                format!("Plot of {y} against {x}"),
                [Axis::linear(x), Axis::linear(y)],
                [vec![points], guides].concat(),
            )
            .titled(title)
        };
        // A row of leverage 1 has no standardised residual.
        let mut order: Vec<_> = (0..standardized.len()).filter(|&row| standardized[row].is_finite()).collect();
        order.par_sort_unstable_by(|&a, &b| standardized[a].total_cmp(&standardized[b]).then(a.cmp(&b)));
        let (count, offset) = (order.len() as f64, if order.len() <= 10 { 0.375 } else { 0.5 });
        let mut quantiles = vec![f64::NAN; standardized.len()];
        (1..).zip(order).for_each(|(rank, row)| {
            quantiles[row] = normal_quantile((f64::from(rank) - offset) / (count + 1.0 - 2.0 * offset))
        });
        let roots: Vec<_> = standardized.iter().map(|residual| residual.abs().sqrt()).collect();
        let (residuals, zero) = (rows.values("residual")?, || guide(Mark::Rule(1, 0.0)));
        let terms = self.fitted().equation().rank() as f64;
        let cook = |side: f64| {
            let points = linspace(0.001, 0.999, 500)
                .into_iter()
                .map(|leverage| (leverage, side * (0.5 * terms * (1.0 - leverage) / leverage).sqrt()));
            Layer::new(Mark::Line(points.collect()), color(2)).dashed(2).clipped().labelled("Cook's distance 0.5")
        };
        let is_near_cooks_line = rows.values("cooks_distance")?.iter().any(|&distance| distance > 0.2);
        let leverage_guides = if is_near_cooks_line { vec![zero(), cook(1.0), cook(-1.0)] } else { vec![zero()] };
        let name = "standardised residual";
        Ok([
            panel(
                "Residuals against fitted",
                ["fitted", "residual"],
                fitted.clone(),
                residuals.clone(),
                vec![zero(), trend(&fitted, &residuals)],
            ),
            panel(
                "Normal Q-Q",
                ["normal quantile", name],
                quantiles,
                standardized.clone(),
                vec![diagonal(-10.0, 10.0)],
            ),
            panel(
                "Scale and location",
                ["fitted", "√|standardised residual|"],
                fitted.clone(),
                roots.clone(),
                vec![trend(&fitted, &roots)],
            ),
            panel(
                "Residuals against leverage",
                ["leverage", name],
                rows.values("leverage")?,
                standardized,
                leverage_guides,
            ),
        ])
    }
}

/// The means of two to eight equal groups of points, in order of x.
fn trend(xs: &[f64], ys: &[f64]) -> Layer {
    let mut points: Vec<_> = xs.iter().copied().zip(ys.iter().copied()).filter(|point| point.1.is_finite()).collect();
    points.par_sort_by(|a, b| a.0.total_cmp(&b.0));
    let mean = |group: &[Point]| {
        group
            .iter()
            .fold((0.0, 0.0), |sum, point| (sum.0 + point.0 / group.len() as f64, sum.1 + point.1 / group.len() as f64))
    };
    let size = points.len().div_ceil((points.len() / 15).clamp(2, 8)).max(1);
    Layer::new(Mark::Line(points.chunks(size).map(mean).collect()), color(1)).labelled("local mean")
}

impl DescentFit {
    /// The loss after each update.
    pub fn loss_plot(&self) -> Figure {
        Figure::of_panel(Ok(self.loss_panel(None)))
    }

    /// The path of θ over the contours of the loss. It needs a model with two coefficients.
    pub fn path_plot(&self) -> Figure {
        Figure::of_panel(self.path_panel(self.steps().len() - 1))
    }

    /// The path on the contours, the line over the data and the loss curve, on one slider over the updates.
    /// It needs a model of one input with an intercept.
    pub fn explorer(&self) -> Result<Slider> {
        let (steps, sample) = (self.steps(), &self.fitted().equation().sample);
        let last = steps.len() - 1;
        self.path_panel(last)?;
        // Most of the movement is early, so that is where most of the frames are.
        let place = |frame: usize| {
            ((frame as f64 / EXPLORER_FRAMES as f64).powi(3) * last as f64).round().max(frame as f64) as usize
        };
        let mut places: Vec<_> = (0..=EXPLORER_FRAMES).map(|frame| place(frame).min(last)).collect();
        places.dedup();
        let data = sample
            .frame
            .scatter(sample.design.inputs().next().unwrap_or_default(), sample.design.response.columns()[0]);
        let figure = |update: usize| {
            let place = steps.partition_point(|step| step.update < update);
            let line = data.with_overlay(self.equation_at(place), Err(Error::new("")), "line");
            panels([Figure::of_panel(self.path_panel(place)), line, Figure::of_panel(Ok(self.loss_panel(Some(place))))])
        };
        Ok(slider("update", places.into_iter().map(|place| steps[place].update), figure)?.start_at(steps[last].update))
    }

    fn loss_panel(&self, marked: Option<usize>) -> Panel {
        let points: Vec<_> =
            self.steps().iter().zip(self.losses()).map(|(step, &loss)| (step.update as f64, loss)).collect();
        let axes = [
            Axis::new("update", Scale::Whole).including(&[0.0, points[points.len() - 1].0]),
            Axis::linear("MSE").including(&[0.0, 2.0 * points[0].1 * f64::from(self.diverged())]),
        ];
        let marker = marked.map(|place| {
            Layer::new(Mark::Marker(points[place]), color(1))
                .clipped()
                .labelled(format!("MSE {}", significant(points[place].1, 4)))
        });
        let line = Layer { sets_range: !self.diverged(), ..Layer::new(Mark::Line(points), color(0)) };
        Panel::new("Loss after each update", axes, [line].into_iter().chain(marker).collect())
    }

    fn path_panel(&self, until: usize) -> Result<Panel> {
        let design = self.fitted().equation().design();
        let [across, up] = design.fitted_columns().collect::<Vec<_>>()[..] else {
            fail!(
                "Contours need exactly two coefficients, as in `y ~ x`, and `{}` has {}. `loss_plot` works for any.",
                design.text,
                design.term_names().len()
            )
        };
        let point = |theta: &[f64]| (theta[across], theta[up]);
        let (path, best): (Vec<_>, _) =
            (self.steps().iter().map(|step| point(&step.theta)).collect(), point(&self.optimum()));
        let reach = (path[0].0 - best.0).hypot(path[0].1 - best.1) * 0.5;
        let axis = |column: usize, best: f64, start: f64, pick: fn(&Point) -> f64| {
            let label =
                format!("{}{}", design.name(column), if self.is_standardized() { " (standardised)" } else { "" });
            let walked = path.iter().filter(|_| !self.diverged()).map(pick);
            Axis::linear(format!("θ: {label}"))
                .including(&walked.chain([start, best - reach, best + reach]).collect::<Vec<_>>())
        };
        let axes = [axis(across, best.0, path[0].0, |point| point.0), axis(up, best.1, path[0].1, |point| point.1)];
        let fit = self.clone();
        let loss = move |a: f64, b: f64| fit.loss_at(&[0.0, a, b][1 - across..]);
        let walked = path[..=until].to_vec();
        let layers = vec![
            Layer::new(Mark::Contours(Arc::new(loss)), INK),
            Layer::new(if path.len() <= 250 { Mark::Trail(walked) } else { Mark::Line(walked) }, color(1))
                .clipped()
                .labelled("path"),
            Layer::new(Mark::Marker(best), INK).labelled("least MSE"),
            Layer::new(Mark::Marker(path[until]), color(1)).clipped().labelled("path"),
        ];
        Ok(Panel::new("Path of gradient descent over the contours of the loss", axes, layers))
    }
}

impl ConfusionMatrix {
    /// The counts as shaded tiles.
    pub fn plot(&self) -> Figure {
        let total = self.counts.iter().flatten().sum::<usize>() as f64;
        let tile = |actual: usize, (predicted, &count): (usize, &usize)| Tile {
            at: (predicted as f64, actual as f64),
            shade: (count as f64 / total).sqrt() * if actual == predicted { -1.0 } else { 1.0 },
            text: count.to_string(),
        };
        let tiles = self
            .counts
            .iter()
            .enumerate()
            .flat_map(|(actual, row)| row.iter().enumerate().map(move |cell| tile(actual, cell)));
        let axes =
            ["predicted", "actual"].map(|label| Axis::new(label, Scale::Categories(self.classes.clone().into())));
        let score = |score: f64| if score.is_nan() { "–".to_owned() } else { format!("{score:.2}") };
        let title = format!("precision {}, recall {}", score(self.precision()), score(self.recall()));
        let panel = Panel::new(
            format!("Confusion matrix with the counts {:?}", self.counts),
            axes,
            vec![Layer::new(Mark::Tiles(tiles.collect()), INK)],
        );
        Figure::of_panel(Ok(panel.titled(title)))
    }
}

fn unit_square(description: &str, labels: [&str; 2], layer: Layer, diagonal_label: &str) -> Figure {
    let axes = labels.map(|label| Axis::linear(label).including(&[0.0, 1.0]));
    Figure::of_panel(Ok(Panel::new(description, axes, vec![layer, diagonal(0.0, 1.0).labelled(diagonal_label)])))
        .size(480, 440)
}

impl Roc {
    /// The curve, with its area in the legend.
    pub fn plot(&self) -> Figure {
        let (wrong, right) = self.rates();
        let curve = Layer::new(Mark::Line(wrong.into_iter().zip(right).collect()), color(0))
            .labelled(format!("AUC {:.3}", self.auc()));
        unit_square("ROC curve", ["false positive rate", "true positive rate"], curve, "chance")
    }
}

impl Calibration {
    /// The observed share against the predicted probability.
    pub fn plot(&self) -> Figure {
        let bins =
            Layer::new(Mark::Trail(self.bins.iter().map(|bin| (bin.0, bin.1)).collect()), color(0)).labelled("model");
        unit_square("Calibration plot", ["predicted probability", "observed share"], bins, "perfect")
    }
}

impl LogisticFit {
    /// A slider over the threshold, which moves the confusion matrix on `frame` and the point on its ROC curve together.
    #[track_caller]
    pub fn threshold_explorer(&self, frame: &polars::prelude::DataFrame) -> Result<Slider> {
        let roc = self.roc(frame)?;
        let curve = roc.plot();
        let figure = |threshold: f64| {
            let confusion = roc.confusion_at(threshold);
            let rate = |row: &[usize]| [row[1] as f64 / (row[0] + row[1]) as f64];
            panels([
                confusion.plot(),
                curve.points("threshold", rate(&confusion.counts[0]), rate(&confusion.counts[1])),
            ])
        };
        Ok(slider("threshold", (0..=20).map(|step| f64::from(step) / 20.0), figure)?.start_at(0.5))
    }
}

/// Logarithmic if the values are positive and span several powers of ten.
fn suitable_scale(values: impl Iterator<Item = f64> + Clone) -> Scale {
    let (low, high) =
        values.clone().fold((f64::INFINITY, 0.0_f64), |(low, high), value| (low.min(value), high.max(value)));
    match low > 0.0 && high > 100.0 * low {
        true => Scale::Log,
        false if values.into_iter().all(|value| value.fract() == 0.0) => Scale::Whole,
        false => Scale::Linear,
    }
}

fn in_order(xs: &[f64], ys: impl Iterator<Item = f64>) -> Vec<Point> {
    let mut points: Vec<_> = xs.iter().copied().zip(ys).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points
}

impl LossCurve {
    /// The training and the validation loss, with the best value marked.
    pub fn plot(&self) -> Figure {
        let training =
            in_order(&self.values, self.results.iter().map(|result| crate::model::average(&result.training)));
        let validation = in_order(&self.values, self.results.iter().map(|result| result.mean()));
        let loss_scale = suitable_scale(training.iter().chain(&validation).map(|point| point.1));
        let axes = [
            Axis::new(self.label.replace("lambda", "λ"), suitable_scale(self.values.iter().copied())),
            Axis::new(self.results[0].loss_name, loss_scale),
        ];
        let mut layers = vec![
            Layer::new(Mark::Trail(training), color(0)).labelled("training"),
            Layer::new(Mark::Trail(validation), color(1)).labelled("validation"),
        ];
        layers.extend(
            self.marks_best
                .then(|| guide(Mark::Rule(0, self.best())).labelled(format!("best: {}", significant(self.best(), 3)))),
        );
        Figure::of_panel(Ok(Panel::new(format!("Training and validation loss against {}", self.label), axes, layers)))
    }
}

impl CoefficientPath {
    /// Each coefficient but the intercept against λ, on the scale that is penalised.
    pub fn plot(&self) -> Figure {
        let terms = self.terms.iter().filter_map(|term| Some((term, term.unit?)));
        let mut layers = vec![Layer::new(Mark::Rule(1, 0.0), MUTED)];
        layers.extend(terms.enumerate().map(|(index, (term, unit))| {
            let points = in_order(&self.lambdas, term.coefficients.iter().map(|coefficient| coefficient * unit));
            Layer::new(Mark::Line(points), color(index)).dashed(index / 10).labelled(&term.name)
        }));
        let label = if self.standardized { "standardised coefficient" } else { "coefficient" };
        let axes = [Axis::new("λ", suitable_scale(self.lambdas.iter().copied())), Axis::linear(label)];
        Figure::of_panel(Ok(Panel::new("Coefficients against the penalty", axes, layers)))
    }
}
