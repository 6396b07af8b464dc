//! Laying out a sheet's title, legends, panels and notes, and drawing them.

mod axes;
mod canvas;
mod contour;
mod geometry;
mod legend;
mod marks;
mod pen;
mod raster;
mod ruler;
mod space;

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, WHITE};
use polars::prelude::{PlIndexMap, PlIndexSet};
use rayon::prelude::*;

use super::panel::{MUTED, Mark, Panel, Scale, Sheet};
use crate::number::counted;
use canvas::{UNITS, escaped};
use legend::Legend;
pub(super) use marks::shade_color;
use pen::{Area, LABEL_SIZE, Lettering, Pen, TITLE_SIZE, fitted};

/// A figure with more points than this holds them as an image, which has no tooltips.
pub(super) const MOST_VECTOR_POINTS: usize = 6000;
const ROW: f64 = 20.0;
const NOTE_SIZE: f64 = 12.0;

/// A drawn figure: SVG in layers, which the frames of a slider share where they are equal.
#[derive(Clone)]
pub(crate) struct Picture {
    pub(crate) size: (f64, f64),
    pub(crate) alt: String,
    pub(crate) layers: Vec<String>,
}

impl Picture {
    pub(crate) fn view_box(&self) -> String {
        format!("0 0 {} {}", self.size.0 * UNITS, self.size.1 * UNITS)
    }

    pub(crate) fn svg(&self) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" viewBox=\"{}\" role=\"img\" aria-label=\"{}\" \
             font-family=\"Helvetica Neue,Helvetica,Arial,sans-serif\" stroke-linejoin=\"round\" stroke-linecap=\"round\">{}</svg>",
            self.size.0,
            self.size.1,
            self.view_box(),
            escaped(&self.alt),
            self.layers.concat()
        )
    }
}

/// The rows set aside for text. A slider takes the most that any frame needs, so that its axes hold still.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    sheet_legend: usize,
    panel_legends: usize,
    panel_titles: usize,
    notes: usize,
}

impl Room {
    pub(super) fn max(self, other: Self) -> Self {
        Self {
            sheet_legend: self.sheet_legend.max(other.sheet_legend),
            panel_legends: self.panel_legends.max(other.panel_legends),
            panel_titles: self.panel_titles.max(other.panel_titles),
            notes: self.notes.max(other.notes),
        }
    }
}

/// The width of the sheet, and the height of a row of panels without their titles and legends.
fn natural_size(sheet: &Sheet) -> (f64, f64) {
    let rows_of_names =
        |panel: &Panel| if let Scale::Categories(names) = &panel.axes[1].scale { names.len().min(50) } else { 0 };
    let names = sheet.panels.iter().map(rows_of_names).max().unwrap_or(0) as f64 * 17.0 + 70.0;
    let (width, height) = match (sheet.columns, sheet.panels.len().div_ceil(sheet.columns)) {
        _ if sheet.panels.iter().any(|panel| panel.axes.len() == 3) => {
            (640.0 + 300.0 * f64::from(sheet.columns > 1), 480.0)
        }
        (1, 1) if matches!(sheet.panels[0].axes[0].scale, Scale::Categories(_)) && names > 130.0 => {
            (720.0, names.max(400.0) + 150.0)
        }
        (1, 1) => (640.0, 390.0),
        (1, _) => (640.0, 260.0),
        (2, 1) => (860.0, 340.0),
        (2, _) => (860.0, 290.0),
        (3, 1) => (940.0, 300.0),
        (3 | 4, _) => (900.0, 215.0),
        (columns, _) => (columns as f64 * 190.0, 170.0),
    };
    (sheet.size.map_or(width, |size| size.0), names.max(height))
}

/// One legend for the sheet if no two panels disagree on an entry, and otherwise one for each panel.
fn legends(sheet: &Sheet) -> (Legend, Vec<Legend>) {
    let each: Vec<_> = sheet.panels.iter().map(Legend::of).collect();
    match each.iter().all(|legend| legend.agrees_with(&each[0])) {
        true => (each[0].clone(), Vec::new()),
        false => (Legend::default(), each),
    }
}

fn notes(sheet: &Sheet) -> Vec<String> {
    let mut notes: PlIndexSet<_> = sheet.panels.iter().flat_map(|panel| panel.notes.clone()).collect();
    // The facets of one plot add up. Different plots of a column leave out the same rows.
    let mut left_out = PlIndexMap::<(&str, &[String]), usize>::default();
    for Panel { description, left_out: (columns, count), .. } in
        sheet.panels.iter().filter(|panel| panel.left_out.1 > 0)
    {
        *left_out.entry((description, columns)).or_default() += count;
    }
    notes.extend(left_out.iter().map(|((_, columns), &count)| {
        format!("{} not drawn: {} is missing or cannot be shown.", counted(count, "row"), columns.join(" or "))
    }));
    // Where a pair plot's histograms have said it column by column, its scatter plots need not.
    let is_told = |name: &String| left_out.keys().any(|key| key.1.contains(name));
    let mut skipped = PlIndexMap::<&str, usize>::default();
    for panel in &sheet.panels {
        let is_told: Vec<_> = panel.left_out.0.iter().map(is_told).collect();
        *skipped.entry(&panel.description).or_default() += marks::skipped_points(panel, &is_told);
    }
    skipped.retain(|_, count| *count > 0);
    if let Some(&most) = skipped.values().max() {
        let log = if sheet.panels.iter().flat_map(|panel| &panel.axes).any(|axis| axis.scale == Scale::Log) {
            ", or not above zero"
        } else {
            ""
        };
        let points = counted(most, "point");
        let points = if skipped.len() > 1 { format!("Up to {points} of a plot") } else { points };
        notes.insert(format!("{points} not drawn: missing or infinite{log}."));
    }
    let mut notes: Vec<_> = notes.into_iter().collect();
    if notes.len() > 6 {
        notes[5] = format!("There are {} more notes like these.", notes.len() - 5);
    }
    notes.truncate(6);
    notes
}

pub(super) fn room_needed(sheet: &Sheet) -> Room {
    let (width, _) = natural_size(sheet);
    let (shared, each) = legends(sheet);
    Room {
        sheet_legend: shared.rows(width).len(),
        panel_legends: each.iter().map(|legend| legend.rows(width / sheet.columns as f64).len()).max().unwrap_or(0),
        panel_titles: usize::from(sheet.panels.iter().any(|panel| !panel.title.is_empty())),
        notes: notes(sheet).len(),
    }
}

fn alt_text(sheet: &Sheet) -> String {
    if !sheet.alt.is_empty() {
        return sheet.alt.clone();
    }
    let describe = |panel: &Panel| {
        let labels: PlIndexSet<_> = panel.layers.iter().filter_map(|layer| layer.label.as_deref()).take(12).collect();
        let with =
            if labels.is_empty() { String::new() } else { format!(", with {}", Vec::from_iter(labels).join(", ")) };
        format!("{}{}{}{with}.", panel.title, if panel.title.is_empty() { "" } else { ": " }, panel.description)
    };
    let title = (!sheet.title.is_empty()).then(|| format!("{}.", sheet.title));
    Vec::from_iter(title.into_iter().chain(sheet.panels.iter().map(describe)).collect::<PlIndexSet<_>>()).join(" ")
}

pub(super) fn draw(sheet: &Sheet, room: Room) -> Picture {
    let (width, row_height) = natural_size(sheet);
    let rows = sheet.panels.len().div_ceil(sheet.columns) as f64;
    let title_height = if sheet.title.is_empty() { 6.0 } else { 34.0 };
    let (top, bottom) = (title_height + room.sheet_legend as f64 * ROW, 4.0 + room.notes as f64 * (NOTE_SIZE + 4.0));
    let heading = (room.panel_titles + room.panel_legends) as f64 * ROW;
    let height = sheet.size.map_or(top + rows * (row_height + heading) + bottom, |size| size.1);
    let whole = Area { left: 0.0, top: 0.0, width, height };
    let grid = whole.inset(4.0, top, 4.0, bottom);
    let (shared, each) = legends(sheet);

    let pen = Pen::new(width, height);
    // An opaque ground keeps the figure legible on any theme.
    pen.layer("", || {
        pen.rectangle((0.0, 0.0), (width, height), WHITE.mix(1.0));
        if !sheet.title.is_empty() {
            pen.text(
                &fitted(&sheet.title, TITLE_SIZE, width - 16.0),
                (width / 2.0, 18.0),
                Lettering::new(TITLE_SIZE, HPos::Center),
            );
        }
        for (row, note) in notes(sheet).iter().enumerate() {
            let at = (10.0, height - bottom + (row as f64 + 0.5) * (NOTE_SIZE + 4.0));
            pen.text(
                &fitted(note, NOTE_SIZE * 0.92, width - 20.0),
                at,
                Lettering { color: MUTED, ..Lettering::new(NOTE_SIZE, HPos::Left) },
            );
        }
    });
    shared.draw(&pen, whole.inset(0.0, title_height, 0.0, 0.0), 0);

    let cell = |index: usize| {
        let (width, height) = (grid.width / sheet.columns as f64, grid.height / rows);
        Area {
            left: grid.left + (index % sheet.columns) as f64 * width,
            top: grid.top + (index / sheet.columns) as f64 * height,
            width,
            height,
        }
    };
    let frames: Vec<_> = sheet
        .panels
        .par_iter()
        .enumerate()
        .map(|(index, panel)| axes::Frame::new(panel, cell(index).inset(0.0, heading, 0.0, 0.0)))
        .collect();
    let points = |panel: &Panel| {
        panel
            .layers
            .iter()
            .map(|layer| if let Mark::Points { coordinates, .. } = &layer.mark { coordinates[0].len() } else { 0 })
            .sum::<usize>()
    };
    let as_image = sheet.panels.iter().map(points).sum::<usize>() > MOST_VECTOR_POINTS;
    let draw_panel = |(index, panel): (usize, &Panel)| {
        crate::notice::checkpoint();
        let pen = Pen::new(width, height);
        let (legend, group) = each.get(index).map_or((&shared, 0), |legend| (legend, index + 1));
        let series = |layer: &_| legend.series_attribute(layer, group);
        let plot = match &frames[index] {
            Some(frame) => {
                let plot = frame.aligned(frames.iter().skip(index % sheet.columns).step_by(sheet.columns).flatten());
                pen.layer("", || frame.draw(&pen, panel, plot));
                marks::draw(
                    &pen,
                    panel,
                    &marks::Stage { plot, rulers: &frame.rulers, as_image, points: points(panel) },
                    &series,
                );
                plot
            }
            None => space::draw(&pen, panel, cell(index).inset(0.0, heading, 0.0, 0.0), &series),
        };
        if !panel.title.is_empty() {
            let title = fitted(&panel.title, LABEL_SIZE * 0.92, plot.width + 24.0);
            pen.layer("", || {
                pen.text(
                    &title,
                    (plot.at((0.5, 0.0)).0, cell(index).top + 14.0),
                    Lettering::new(LABEL_SIZE, HPos::Center),
                )
            });
        }
        if group > 0 {
            legend.draw(&pen, cell(index).inset(0.0, 4.0 + room.panel_titles as f64 * ROW, 0.0, 0.0), group);
        }
        pen.finish()
    };
    let panels: Vec<_> = sheet.panels.par_iter().enumerate().map(draw_panel).collect();
    Picture { size: (width, height), alt: alt_text(sheet), layers: [pen.finish(), panels.concat()].concat() }
}
