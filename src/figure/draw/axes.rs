//! The frame of a flat panel: its margins, grid, tick labels and axis names.

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};

use super::pen::{Area, LABEL_SIZE, Lettering, Pen, TICK_SIZE, fitted, text_width};
use super::ruler::{Ruler, Tick};
use crate::figure::panel::{Panel, Scale};

pub(super) const GRID: RGBColor = RGBColor(0xE4, 0xE4, 0xE7);
pub(super) const SPINE: RGBColor = RGBColor(0x8A, 0x8A, 0x90);

pub(super) struct Frame {
    pub(super) rulers: [Ruler; 2],
    ticks: [Vec<Tick>; 2],
    cell: Area,
    plot: Area,
    /// Whether the labels along the bottom are turned, for want of room.
    turned: bool,
}

/// Cuts the labels of categories to `width`, and gives the widest.
fn narrow(ticks: &mut [Tick], ruler: &Ruler, width: f64) -> f64 {
    if let Scale::Categories(_) = ruler.scale {
        ticks.iter_mut().for_each(|tick| tick.label = fitted(&tick.label, TICK_SIZE, width));
    }
    ticks.iter().map(|tick| text_width(&tick.label, TICK_SIZE)).fold(0.0, f64::max)
}

impl Frame {
    /// `None` for a panel in three dimensions.
    pub(super) fn new(panel: &Panel, cell: Area) -> Option<Self> {
        let [x_axis, y_axis] = &panel.axes[..] else { return None };
        let rulers = [0, 1].map(|axis| Ruler::new(panel, axis));
        let left = |height: f64| {
            let mut ticks = rulers[1].ticks(height, false);
            (
                narrow(&mut ticks, &rulers[1], cell.width * 0.42) + if y_axis.label.is_empty() { 12.0 } else { 34.0 },
                ticks,
            )
        };
        let below = if x_axis.label.is_empty() { 12.0 } else { 33.0 };
        let width = cell.width - left(cell.height - below - 20.0).0 - 14.0;
        let mut x_ticks = rulers[0].ticks(width, true);
        let widest = narrow(&mut x_ticks, &rulers[0], (width / x_ticks_slots(&rulers[0])).max(cell.height * 0.3));
        let turned =
            matches!(rulers[0].scale, Scale::Categories(_)) && widest * 0.92 > width / x_ticks.len() as f64 - 4.0;
        let bottom = below + if turned { widest } else { TICK_SIZE };
        let (left, y_ticks) = left(cell.height - bottom - 8.0);
        let overhang = |tick: &Tick| text_width(&tick.label, TICK_SIZE) / 2.0 - (1.0 - tick.share) * width;
        let right = x_ticks.last().filter(|_| !turned).map_or(0.0, overhang).max(14.0);
        Some(Self { rulers, ticks: [x_ticks, y_ticks], cell, plot: cell.inset(left, 8.0, right, bottom), turned })
    }

    /// The area for marks, with its left edge in line with those of the panels above and below.
    pub(super) fn aligned<'a>(&self, column: impl Iterator<Item = &'a Self>) -> Area {
        let left = column.map(|frame| frame.plot.left).fold(self.plot.left, f64::max);
        self.plot.inset(left - self.plot.left, 0.0, 0.0, 0.0)
    }

    pub(super) fn draw(&self, pen: &Pen, panel: &Panel, plot: Area) {
        let gridded = |axis: usize| {
            self.ticks[axis].iter().filter(move |_| !matches!(self.rulers[axis].scale, Scale::Categories(_)))
        };
        gridded(0)
            .for_each(|tick| pen.line(&[plot.at((tick.share, 0.0)), plot.at((tick.share, 1.0))], GRID.mix(1.0), 1.0));
        gridded(1)
            .for_each(|tick| pen.line(&[plot.at((0.0, tick.share)), plot.at((1.0, tick.share))], GRID.mix(1.0), 1.0));
        pen.line(&[plot.at((0.0, 1.0)), plot.at((0.0, 0.0)), plot.at((1.0, 0.0))], SPINE.mix(1.0), 1.0);
        for tick in &self.ticks[0] {
            let (x, y) = plot.at((tick.share, 0.0));
            match self.turned {
                true => pen.text(
                    &tick.label,
                    (x, y + 6.0),
                    Lettering { turned: true, ..Lettering::new(TICK_SIZE, HPos::Right) },
                ),
                false => pen.text(&tick.label, (x, y + 13.0), Lettering::new(TICK_SIZE, HPos::Center)),
            }
        }
        for tick in &self.ticks[1] {
            pen.text(
                &tick.label,
                (plot.left - 6.0, plot.at((0.0, tick.share)).1),
                Lettering::new(TICK_SIZE, HPos::Right),
            );
        }
        let (x, y) = plot.at((0.5, 0.5));
        let names = [
            ((x, self.cell.top + self.cell.height - 13.0), plot.width + 24.0),
            ((self.cell.left + 13.0, y), plot.height + 24.0),
        ];
        for (index, (axis, (at, room))) in
            panel.axes.iter().zip(names).enumerate().filter(|(_, (axis, _))| !axis.label.is_empty())
        {
            // A long name is made a little smaller before it is cut.
            let size = (LABEL_SIZE * room / text_width(&axis.label, LABEL_SIZE)).clamp(11.0, LABEL_SIZE);
            let size = (size * 2.0).floor() / 2.0;
            pen.text(
                &fitted(&axis.label, size, room),
                at,
                Lettering { turned: index == 1, ..Lettering::new(size, HPos::Center) },
            );
        }
    }
}

fn x_ticks_slots(ruler: &Ruler) -> f64 {
    if let Scale::Categories(names) = &ruler.scale { names.len().max(1) as f64 } else { 1.0 }
}
