//! Legends. They stand above the axes, so that they never hide data.

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor, WHITE};

use super::ROW;
use super::marks::{band_opacity, dash_attribute};
use super::pen::{Area, Lettering, Pen, TICK_SIZE, fitted, text_width};
use crate::figure::panel::{Layer, Mark, Panel};

const MOST_ENTRIES: usize = 20;
const SWATCH: f64 = 26.0;

#[derive(Clone, Copy)]
enum Swatch {
    Dot,
    Line(usize),
    Patch(f64),
}

#[derive(Clone)]
pub(super) struct Entry {
    label: String,
    color: RGBColor,
    swatch: Swatch,
}

#[derive(Clone, Default)]
pub(super) struct Legend(Vec<Entry>);

impl Legend {
    pub(super) fn of(panel: &Panel) -> Self {
        let mut entries = Vec::<Entry>::new();
        // Bands and residuals are drawn first but named last.
        let (behind, front): (Vec<_>, Vec<_>) =
            panel.layers.iter().partition(|layer| matches!(layer.mark, Mark::Band(_) | Mark::Segments(_)));
        for (layer, label) in front.into_iter().chain(behind).filter_map(|layer| Some((layer, layer.label.as_ref()?))) {
            let swatch = match layer.mark {
                Mark::Points { .. } | Mark::Marker(_) => Swatch::Dot,
                Mark::Bars(_, opacity) => Swatch::Patch(opacity),
                Mark::Band(_) => Swatch::Patch(band_opacity(layer)),
                Mark::Surface(_) => Swatch::Patch(0.5),
                _ => Swatch::Line(layer.dash),
            };
            if !entries.iter().any(|entry| entry.label == *label) {
                entries.push(Entry { label: label.clone(), color: layer.color, swatch });
            }
            if entries.len() > MOST_ENTRIES {
                entries[MOST_ENTRIES] = Entry { label: "and more".to_owned(), color: WHITE, swatch: Swatch::Dot };
                break;
            }
        }
        Self(entries)
    }

    /// Whether the two give the same names the same colours, whatever their marks.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.0
            .iter()
            .map(|entry| (&entry.label, entry.color))
            .eq(other.0.iter().map(|entry| (&entry.label, entry.color)))
    }

    /// The attribute that ties `layer` to its entry, in the legend numbered `group`.
    pub(super) fn series_attribute(&self, layer: &Layer, group: usize) -> String {
        let entry = self.0.iter().position(|entry| Some(&entry.label) == layer.label.as_ref());
        entry.map_or_else(String::new, |entry| format!(" data-series=\"{group}-{entry}\""))
    }

    /// The entries wrapped into rows: each with its number, its label as it fits, and its width.
    pub(super) fn rows(&self, width: f64) -> Vec<Vec<(usize, String, f64)>> {
        let mut rows = Vec::<Vec<_>>::new();
        let mut free = 0.0;
        for (index, entry) in self.0.iter().enumerate() {
            let label = fitted(&entry.label, TICK_SIZE, width - SWATCH - 24.0);
            let needed = SWATCH + text_width(&label, TICK_SIZE) + 10.0;
            if needed > free {
                rows.push(Vec::new());
                free = width - 12.0;
            }
            free -= needed;
            rows.last_mut().into_iter().for_each(|row| row.push((index, label.clone(), needed)));
        }
        rows
    }

    pub(super) fn draw(&self, pen: &Pen, area: Area, group: usize) {
        for (row, entries) in self.rows(area.width).into_iter().enumerate() {
            let y = area.top + (row as f64 + 0.5) * ROW;
            let mut x = area.left + (area.width - entries.iter().map(|entry| entry.2).sum::<f64>()) / 2.0 + 5.0;
            for (index, label, width) in entries {
                let Entry { color, swatch, .. } = self.0[index];
                let dash = if let Swatch::Line(dash) = swatch { dash_attribute(dash) } else { "" };
                pen.layer(&format!(" data-key=\"{group}-{index}\"{dash}"), || {
                    // Something to click on between the letters.
                    pen.rectangle((x, y - ROW / 2.0), (x + width - 6.0, y + ROW / 2.0), WHITE.mix(1.0));
                    match swatch {
                        Swatch::Dot => pen.dot((x + 13.0, y), 4.5, color.mix(1.0)),
                        Swatch::Line(_) => pen.line(&[(x, y), (x + 20.0, y)], color.mix(1.0), 2.5),
                        Swatch::Patch(opacity) => {
                            pen.rectangle((x + 5.0, y - 6.0), (x + 21.0, y + 6.0), color.mix(opacity))
                        }
                    }
                    pen.text(&label, (x + SWATCH, y), Lettering::new(TICK_SIZE, HPos::Left));
                });
                x += width;
            }
        }
    }
}
