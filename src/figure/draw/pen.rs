//! plotters' elements on the canvas, placed in pixels, and the width of text.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::LazyLock;

use plotters::coord::Shift;
use plotters::drawing::DrawingAreaErrorKind;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use skrifa::MetadataProvider;
use skrifa::instance::{LocationRef, Size};

use super::canvas::{Canvas, UNITS, Writer, escaped};
use crate::error::shortened;
use crate::figure::panel::{INK, Point};

pub(super) const TICK_SIZE: f64 = 13.0;
pub(super) const LABEL_SIZE: f64 = 14.5;
pub(super) const TITLE_SIZE: f64 = 17.0;

static FONT: LazyLock<skrifa::FontRef<'static>> =
    LazyLock::new(|| skrifa::FontRef::new(dejavu::sans::regular()).expect("the bundled font is valid"));

/// The width of `text` in DejaVu Sans, which PNG files use, and which is wider than the fonts that browsers choose.
pub(super) fn text_width(text: &str, size: f64) -> f64 {
    let (glyphs, metrics) = (FONT.charmap(), FONT.glyph_metrics(Size::new(1000.0), LocationRef::default()));
    let advance = |character| glyphs.map(character).and_then(|glyph| metrics.advance_width(glyph)).unwrap_or(1000.0);
    text.chars().map(|character| f64::from(advance(character))).sum::<f64>() * size / 1000.0
}

/// `text`, cut with an ellipsis if it is wider than `width`.
pub(super) fn fitted(text: &str, size: f64, width: f64) -> String {
    let lengths: Vec<_> = (1..=text.chars().count().clamp(1, 300)).collect();
    let fitting = lengths.partition_point(|&length| text_width(&shortened(text, length), size) <= width);
    shortened(text, fitting.max(1))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub(super) left: f64,
    pub(super) top: f64,
    pub(super) width: f64,
    pub(super) height: f64,
}

impl Area {
    pub(super) fn inset(self, left: f64, top: f64, right: f64, bottom: f64) -> Self {
        Self {
            left: self.left + left,
            top: self.top + top,
            width: (self.width - left - right).max(10.0),
            height: (self.height - top - bottom).max(10.0),
        }
    }

    /// The pixel at these shares of the width and height, from the bottom left.
    pub(super) fn at(self, (x, y): Point) -> Point {
        (self.left + x * self.width, self.top + (1.0 - y) * self.height)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lettering {
    pub(super) size: f64,
    pub(super) color: RGBColor,
    pub(super) anchor: HPos,
    /// Reading upward.
    pub(super) turned: bool,
}

impl Lettering {
    pub(super) fn new(size: f64, anchor: HPos) -> Self {
        Self { size, color: INK, anchor, turned: false }
    }
}

pub(super) struct Pen {
    area: DrawingArea<Canvas, Shift>,
    writer: Rc<RefCell<Writer>>,
}

fn units(length: f64) -> i32 {
    (length * UNITS).round() as i32
}

fn place((x, y): Point) -> (i32, i32) {
    (units(x), units(y))
}

fn done(result: Result<(), DrawingAreaErrorKind<Infallible>>) {
    result.expect("the canvas cannot fail");
}

impl Pen {
    pub(super) fn new(width: f64, height: f64) -> Self {
        let writer = Rc::<RefCell<Writer>>::default();
        Self {
            area: Canvas { size: (units(width) as u32, units(height) as u32), writer: writer.clone() }
                .into_drawing_area(),
            writer,
        }
    }

    pub(super) fn finish(self) -> Vec<String> {
        self.writer.take().layers
    }

    /// One top-level group with these attributes, which must already be escaped.
    pub(super) fn layer(&self, attributes: &str, draw: impl FnOnce()) {
        self.raw(&format!("<g{attributes}>"));
        draw();
        self.writer.borrow_mut().end_layer();
    }

    pub(super) fn raw(&self, markup: &str) {
        self.writer.borrow_mut().raw(markup);
    }

    /// Gives the next element an attribute.
    pub(super) fn attribute(&self, name: &str, value: &str) {
        self.attributes(&format!(" {name}=\"{}\"", escaped(value)));
    }

    /// Gives the next element attributes that are already escaped.
    pub(super) fn attributes(&self, markup: &str) {
        self.writer.borrow_mut().attributes.push_str(markup);
    }

    pub(super) fn set_ungrouped(&self, ungrouped: bool) {
        self.writer.borrow_mut().ungrouped = ungrouped;
    }

    pub(super) fn line(&self, points: &[Point], color: RGBAColor, width: f64) {
        let points: Vec<_> = points.iter().copied().map(place).collect();
        done(self.area.draw(&PathElement::new(points, color.stroke_width(units(width) as u32))));
    }

    pub(super) fn polygon(&self, points: &[Point], color: RGBAColor) {
        done(self.area.draw(&Polygon::new(points.iter().copied().map(place).collect::<Vec<_>>(), color.filled())));
    }

    pub(super) fn rectangle(&self, from: Point, to: Point, color: RGBAColor) {
        done(self.area.draw(&Rectangle::new([place(from), place(to)], color.filled())));
    }

    pub(super) fn dot(&self, at: Point, radius: f64, color: RGBAColor) {
        done(self.area.draw(&Circle::new(place(at), units(radius), color.filled())));
    }

    pub(super) fn text(&self, text: &str, at: Point, lettering: Lettering) {
        let font = ("sans-serif", lettering.size * UNITS).into_font().transform(if lettering.turned {
            FontTransform::Rotate270
        } else {
            FontTransform::None
        });
        done(self.area.draw_text(
            text,
            &font.color(&lettering.color).pos(Pos::new(lettering.anchor, VPos::Center)),
            place(at),
        ));
    }
}
