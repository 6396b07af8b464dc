//! Figures as SVG and PNG, and raw plotters drawings.

use std::path::Path;
use std::sync::Arc;

use plotters::coord::Shift;
use plotters::prelude::{DrawingArea, IntoDrawingArea, SVGBackend, WHITE};
use resvg::{tiny_skia, usvg};

use super::Figure;
use super::draw::{self, Picture};
use crate::data::write::{ending, write_whole};
use crate::error::fail;
use crate::{Error, Result};

/// The one font that PNG files use, so that they need none on the system and are the same everywhere.
struct BundledFont;

impl usvg::FontResolver for BundledFont {
    fn select_font(&self, _: &usvg::Font) -> Option<usvg::FontKey> {
        Some(usvg::FontKey(0))
    }

    fn select_fallback(&self, _: char, _: &usvg::Font, _: &[usvg::FontKey]) -> Option<usvg::FontKey> {
        None
    }

    fn load(&self, _: usvg::FontKey) -> Option<usvg::FontData> {
        Some(usvg::FontData { data: Arc::new(dejavu::sans::regular()), index: 0 })
    }
}

fn png(svg: &str) -> Result<Vec<u8>> {
    let failed = |error: &dyn std::fmt::Display| Error::new(format!("The figure cannot be drawn as PNG: {error}."));
    let resolvers = usvg::Resolvers { font: &BundledFont, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(|error| failed(&error))?;
    let size = tree.size().to_int_size();
    let mut pixels =
        tiny_skia::Pixmap::new(size.width() * 2, size.height() * 2).ok_or_else(|| failed(&"it has no size"))?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(2.0, 2.0), &mut pixels.as_mut());
    // tiny-skia's own encoder takes longer than the drawing.
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, pixels.width(), pixels.height());
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_filter(png::Filter::Up);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels.take_demultiplied()));
    written.map(|()| file).map_err(|error| failed(&error))
}

fn save(svg: &str, path: &Path) -> Result<()> {
    write_whole(path, &mut |out| match ending(path).as_str() {
        "svg" => Ok(out.write_all(svg.as_bytes())?),
        "png" => Ok(out.write_all(&png(svg)?)?),
        _ => fail!("End its name in .svg or .png, to choose the format."),
    })
}

impl Figure {
    pub(crate) fn picture(&self) -> Result<Picture> {
        let sheet = self.resolve()?;
        Ok(draw::draw(&sheet, draw::room_needed(&sheet)))
    }

    /// The figure as an SVG document.
    pub fn to_svg(&self) -> Result<String> {
        Ok(self.picture()?.svg())
    }

    /// The figure as a PNG file's bytes, at twice its size in pixels.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        png(&self.to_svg()?)
    }

    /// Saves the figure as SVG or PNG, by the ending of `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(&self.to_svg()?, path.as_ref())
    }
}

/// A picture drawn with plotters itself. See [`drawing`].
#[derive(Clone)]
pub struct Drawing {
    pub(crate) svg: String,
    pub(crate) alt: String,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

/// Gives `draw` a white plotters drawing area of this size in pixels. `alt` describes the picture to screen readers.
///
/// ```
/// use fitbook::prelude::*;
/// use plotters::prelude::{ChartBuilder, LineSeries, RED};
///
/// let picture = drawing("A parabola", (400, 300), |area| {
///     let mut chart = ChartBuilder::on(area).margin(10).build_cartesian_2d(0..10, 0..100)?;
///     chart.draw_series(LineSeries::new((0..=10).map(|x| (x, x * x)), RED))?;
///     Ok(())
/// })?;
/// # Ok::<(), Error>(())
/// ```
pub fn drawing(alt: &str, size: (u32, u32), mut draw: impl FnMut(&Area<'_>) -> Outcome) -> Result<Drawing> {
    Drawing::new(alt, size, &mut draw)
}

impl Drawing {
    fn new(alt: &str, size: (u32, u32), draw: &mut dyn FnMut(&Area<'_>) -> Outcome) -> Result<Self> {
        let mut svg = String::new();
        let mut attempt = || -> Outcome {
            let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            area.fill(&WHITE)?;
            draw(&area)?;
            Ok(area.present()?)
        };
        attempt().map_err(|error| Error::new(error.to_string()))?;
        Ok(Self { svg, alt: alt.to_owned() })
    }

    /// Saves the drawing as SVG or PNG, by the ending of `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(&self.svg, path.as_ref())
    }
}
