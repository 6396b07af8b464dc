//! Bar charts and box plots.

use polars::prelude::DataFrame;

use super::Chart;
use super::groups::{self, Facet, Group};
use crate::Result;
use crate::data::summary::{mean_and_spread, quartiles};
use crate::figure::description::Options;
use crate::figure::panel::{Axis, INK, Layer, Mark, Panel, Point, Scale};

const MOST_CATEGORIES: usize = 50;

/// One group's values in one category, and where it stands along the axis of categories.
struct Slot {
    from: f64,
    to: f64,
    values: Vec<f64>,
}

/// Keeps the commonest categories, and gives a note if there were others.
fn limit(axis: &mut Axis, places: &mut [f64]) -> Option<String> {
    let Scale::Categories(names) = &axis.scale else { return None };
    let mut sizes = vec![0; Some(names.len()).filter(|&count| count > MOST_CATEGORIES)?];
    places.iter().filter(|place| !place.is_nan()).for_each(|&place| sizes[place as usize] += 1);
    let mut kept: Vec<_> = (0..names.len()).collect();
    kept.sort_by_key(|&place| std::cmp::Reverse(sizes[place]));
    kept.truncate(MOST_CATEGORIES);
    kept.sort_unstable();
    for place in places.iter_mut().filter(|place| !place.is_nan()) {
        *place = kept.binary_search(&(*place as usize)).map_or(f64::INFINITY, |place| place as f64);
    }
    let note = format!(
        "Only {MOST_CATEGORIES} of the {} values of {} are shown: the commonest, or else the first.",
        names.len(),
        axis.label
    );
    axis.scale = Scale::Categories(kept.iter().map(|&place| names[place].clone()).collect());
    Some(note)
}

pub(super) fn chart(
    frame: &DataFrame,
    chart: Chart,
    names: &[String],
    facets: &[Facet],
    options: &Options,
) -> Result<Vec<Panel>> {
    let (mut category_axis, mut places) = groups::category_axis(frame, &names[0], chart == Chart::Bars)?;
    let note = limit(&mut category_axis, &mut places);
    let (value_axis, values) = match names.get(1) {
        Some(name) => groups::numeric_axis(frame, name)?,
        None => (Axis::new("count", Scale::Whole), vec![1.0; frame.height()].into()),
    };
    let Scale::Categories(categories) = category_axis.scale.clone() else {
        unreachable!("an axis of categories was asked for")
    };
    // Long or many names are easier to read down the side. Not if the user has spoken of an axis as x or y, though.
    let longest = categories.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let sideways = longest * categories.len() > 60 && !options.names_an_axis();
    let at = |along: f64, value: f64| if sideways { (value, along) } else { (along, value) };
    let dodges = options.color.as_ref().is_some_and(|color| *color != names[0]);

    let mut averaged = false;
    let panel = |facet: &Facet| {
        let description = format!(
            "{} of {} by {}",
            if chart == Chart::Bars { "Bar chart" } else { "Box plot" },
            value_axis.label,
            names[0]
        );
        let mut panel = Panel::new(description, [category_axis.clone(), value_axis.clone()], Vec::new());
        let mut skipped = 0;
        for (index, group) in facet.groups.iter().enumerate() {
            let (index, width) = if dodges { (index as f64, 0.8 / facet.groups.len() as f64) } else { (0.0, 0.8) };
            let slot = |place: usize| Slot {
                from: place as f64 - 0.4 + index * width,
                to: place as f64 - 0.4 + (index + 1.0) * width,
                values: Vec::new(),
            };
            let mut slots: Vec<_> = (0..categories.len()).map(slot).collect();
            for (place, value) in group.pick(&places).into_iter().zip(group.pick(&values)) {
                match slots.get_mut(place as usize) {
                    Some(slot) if !place.is_nan() && value.is_finite() => slot.values.push(value),
                    Some(_) => skipped += 1,
                    None => {}
                }
            }
            slots.retain(|slot| !slot.values.is_empty());
            if chart == Chart::Boxes {
                panel.layers.extend(boxes(group, slots, &at));
                continue;
            }
            averaged |= names.len() > 1 && slots.iter().any(|slot| slot.values.len() > 1);
            let height =
                |slot: &Slot| if names.len() > 1 { mean_and_spread(&slot.values).0 } else { slot.values.len() as f64 };
            panel.layers.push(group.layer(Mark::Bars(
                slots.iter().map(|slot| [at(slot.from, 0.0), at(slot.to, height(slot))]).collect(),
                0.85,
            )));
        }
        if sideways {
            panel.axes.reverse();
        }
        panel.notes.extend(note.clone());
        panel.left_out = (names.to_vec(), skipped);
        panel
    };
    let mut panels: Vec<_> = facets.iter().map(panel).collect();
    // In every facet alike, since axes are shared by their names.
    for panel in panels.iter_mut().filter(|_| averaged) {
        panel.axes[usize::from(!sideways)] = Axis::linear(format!("mean {}", value_axis.label));
    }
    Ok(panels)
}

fn boxes(group: &Group, slots: Vec<Slot>, at: &dyn Fn(f64, f64) -> Point) -> [Layer; 3] {
    let (mut bars, mut lines, mut outliers) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    for Slot { from, to, mut values } in slots {
        let [_, lower, median, upper, _] = quartiles(&mut values);
        let (middle, inset, reach) = ((from + to) / 2.0, (to - from) * 0.1, 1.5 * (upper - lower));
        let (mut low, mut high) = (lower, upper);
        for value in values {
            if (lower - reach..=upper + reach).contains(&value) {
                (low, high) = (low.min(value), high.max(value));
            } else {
                let (x, y) = at(middle, value);
                outliers[0].push(x);
                outliers[1].push(y);
            }
        }
        bars.push([at(from + inset, lower), at(to - inset, upper)]);
        lines.push([at(from + inset, median), at(to - inset, median)]);
        for (edge, end) in [(lower, low), (upper, high)] {
            lines.extend([
                [at(middle, edge), at(middle, end)],
                [at(middle - 2.0 * inset, end), at(middle + 2.0 * inset, end)],
            ]);
        }
    }
    let points = Mark::Points { coordinates: outliers.into(), tips: Vec::new() };
    [
        group.layer(Mark::Bars(bars, 0.6)),
        Layer { color: INK, ..group.layer(Mark::Segments(lines)) },
        group.layer(points),
    ]
}
