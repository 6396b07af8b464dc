//! An axis with its range settled: where values fall on it, and its round ticks.

use chrono::{DateTime, Datelike, Months, NaiveDate};

use super::pen::{TICK_SIZE, text_width};
use crate::figure::panel::{Layer, Mark, Panel, Point, Scale};
use crate::number::significant;

pub(super) struct Ruler {
    pub(super) scale: Scale,
    /// The ends, as logarithms on a log scale, and halved so that the widest range does not overflow.
    low: f64,
    high: f64,
}

pub(super) struct Tick {
    /// From 0 to 1.
    pub(super) share: f64,
    pub(super) label: String,
}

impl Ruler {
    pub(super) fn new(panel: &Panel, index: usize) -> Self {
        let axis = &panel.axes[index];
        let warp = |value: f64| if axis.scale == Scale::Log { value.log10() / 2.0 } else { value / 2.0 };
        let (low, high) = match (&axis.scale, axis.range) {
            (_, Some((low, high))) => (warp(low), warp(high)),
            // Categories read downward, like the rows of a table.
            (Scale::Categories(names), _) if index == 1 && panel.axes.len() == 2 => {
                (warp(names.len().max(1) as f64 - 0.5), warp(-0.5))
            }
            (Scale::Categories(names), _) => (warp(-0.5), warp(names.len().max(1) as f64 - 0.5)),
            _ => {
                let (low, high) = panel.extent(index).map_or((0.0, 0.5), |(low, high)| (warp(low), warp(high)));
                // A log axis has no zero for bars to stand on. From just under the lowest, they would exaggerate.
                let rises_from_zero = |bar: &[Point; 2]| [bar[0].0, bar[0].1][index.min(1)] == 0.0;
                let has_bars =
                    |layer: &Layer| matches!(&layer.mark, Mark::Bars(bars, _) if bars.iter().any(rises_from_zero));
                let is_footless = axis.scale == Scale::Log && panel.layers.iter().any(has_bars);
                let low = if is_footless { (low - warp(2.0)).min(high - warp(10.0)) } else { low };
                let is_flat = high - low <= 1e-14 * low.abs().max(high.abs()).max(1e-290);
                let flat_margin = if axis.scale == Scale::Linear && low.abs() > 1e-290 {
                    low.abs() * 0.1
                } else {
                    (low.abs() * 1e-9).max(0.5)
                };
                let margin = if is_flat { flat_margin } else { (high - low) * 0.04 };
                // Bars stand on the axis.
                let stands = low == 0.0
                    && axis.scale != Scale::Log
                    && panel.layers.iter().any(|layer| matches!(layer.mark, Mark::Bars(..)));
                (if stands { 0.0 } else { (low - margin).max(f64::MIN / 2.0) }, (high + margin).min(f64::MAX / 2.0))
            }
        };
        Self { scale: axis.scale.clone(), low, high }
    }

    /// Where `value` falls, from 0 to 1 if it is in range. Not finite if it cannot be shown.
    pub(super) fn share(&self, value: f64) -> f64 {
        let value = if self.scale == Scale::Log { value.log10() } else { value };
        (value / 2.0 - self.low) / (self.high - self.low)
    }

    pub(super) fn value(&self, share: f64) -> f64 {
        let value = 2.0 * (self.low + share * (self.high - self.low));
        if self.scale == Scale::Log { 10f64.powf(value) } else { value }
    }

    /// Ticks for an axis `length` pixels long. Along a horizontal one, the labels must also fit side by side.
    pub(super) fn ticks(&self, length: f64, horizontal: bool) -> Vec<Tick> {
        if let Scale::Categories(names) = &self.scale {
            let every = (names.len() as f64 * (TICK_SIZE + 1.0) / length).ceil().max(1.0) as usize;
            return self.placed(
                names.iter().enumerate().step_by(every).map(|(place, name)| (place as f64, name.clone())).collect(),
            );
        }
        let most = (length / if horizontal { 42.0 } else { 30.0 }).clamp(4.0, 10.0) as usize;
        let fits = |ticks: &Vec<Tick>| {
            let half = |tick: &Tick| text_width(&tick.label, TICK_SIZE) / 2.0 + 5.0;
            !horizontal
                || ticks
                    .windows(2)
                    .all(|pair| (pair[1].share - pair[0].share) * length >= half(&pair[0]) + half(&pair[1]))
        };
        (1..=most).rev().map(|count| self.placed(self.round_values(count as f64))).find(fits).unwrap_or_default()
    }

    fn placed(&self, values: Vec<(f64, String)>) -> Vec<Tick> {
        let ticks = values.into_iter().map(|(value, label)| Tick { share: self.share(value), label });
        ticks.filter(|tick| (-1e-9..=1.0 + 1e-9).contains(&tick.share)).collect()
    }

    /// Round values that cut the range into `count` steps at most.
    fn round_values(&self, count: f64) -> Vec<(f64, String)> {
        let (low, high) = (self.value(0.0), self.value(1.0));
        let decades = 2.0 * (self.high - self.low);
        match self.scale {
            Scale::Log if decades > 1.0 => {
                let within: &[f64] = if decades * 3.0 <= count { &[1.0, 2.0, 5.0] } else { &[1.0] };
                let exponents = multiples(2.0 * self.low - 1.0, 2.0 * self.high, round_step(decades / count, 1.0));
                let values = exponents
                    .into_iter()
                    .flat_map(|exponent| within.iter().map(move |digit| digit * 10f64.powf(exponent)));
                values
                    .map(|value| (value, if value >= 1e6 { format!("{value:.0e}") } else { significant(value, 1) }))
                    .collect()
            }
            Scale::Date => dates(low, high, count).unwrap_or_default(),
            _ => {
                let step = round_step((high / 2.0 - low / 2.0) / count * 2.0, f64::from(self.scale == Scale::Whole));
                multiples(low, high, step)
                    .into_iter()
                    .map(|value| (value, label(value, step, low.abs().max(high.abs()))))
                    .collect()
            }
        }
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `rough` and `least`.
fn round_step(rough: f64, least: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * power)
        .find(|&step| step >= rough * (1.0 - 1e-9))
        .unwrap_or(10.0 * power)
        .max(least)
}

fn multiples(low: f64, high: f64, step: f64) -> Vec<f64> {
    let first = (low / step - 1e-9).ceil();
    (0..40)
        .map(|index| (first + f64::from(index)) * step + 0.0)
        .take_while(|&value| value <= high + step * 1e-9)
        .collect()
}

/// All of an axis's labels have the decimals of its step.
fn label(value: f64, step: f64, largest: f64) -> String {
    let (step_power, power) = ((step.log10() + 1e-9).floor() as i32, largest.log10().floor() as i32);
    match value {
        0.0 if !(-4..7).contains(&power) => "0".to_owned(),
        _ if power < -4 || (power >= 7 && power - step_power < 4) || power >= 15 => {
            format!("{value:.*e}", ((value.abs().log10() + 1e-9).floor() as i32 - step_power).clamp(0, 15) as usize)
        }
        _ => format!("{value:.*}", (-step_power).max(0) as usize),
    }
    .replace('-', "−")
}

fn dates(low: f64, high: f64, count: f64) -> Option<Vec<(f64, String)>> {
    let time = |days: f64| DateTime::from_timestamp((days * 86_400.0).round() as i64, 0);
    let rough = (high - low) / count;
    if rough > 14.0 {
        let months = [1, 2, 3, 6]
            .into_iter()
            .find(|&months| f64::from(months) * 30.4 >= rough)
            .unwrap_or(12 * round_step(rough / 365.0, 1.0) as u32);
        let year = time(low)?.year();
        let first = NaiveDate::from_ymd_opt(year - year.rem_euclid((months as i32 / 12).max(1)), 1, 1)?;
        let starts = (0..40).filter_map(|index| first.checked_add_months(Months::new(index * months)));
        let format = if months < 12 { "%b %Y" } else { "%Y" };
        return Some(starts.map(|date| (f64::from(date.to_epoch_days()), date.format(format).to_string())).collect());
    }
    let seconds = [1, 5, 15, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200, 86_400, 172_800, 604_800, 1_209_600];
    let step = f64::from(seconds.into_iter().find(|&step| f64::from(step) >= rough * 86_400.0)?);
    let format = match step {
        ..60.0 => "%H:%M:%S",
        ..86_400.0 => "%-d %b %H:%M",
        _ => "%-d %b %Y",
    };
    multiples(low, high, step / 86_400.0)
        .into_iter()
        .map(|days| Some((days, time(days)?.format(format).to_string())))
        .collect()
}
