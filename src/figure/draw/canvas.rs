//! A plotters backend that writes compact SVG in layers.
//!
//! plotters' own SVG backend rounds to whole pixels, repeats every style on every element and cannot group or annotate
//! them. Frames of a slider share layers, and the script finds series and tooltips by their attributes.

use std::cell::RefCell;
use std::convert::Infallible;
use std::fmt::Write;
use std::rc::Rc;

use plotters_backend::text_anchor::HPos;
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontTransform,
};

/// The backend's units in a pixel.
pub(super) const UNITS: f64 = 4.0;

/// `text` as XML content or an attribute's value. XML has no way to write control characters.
pub(super) fn escaped(text: &str) -> String {
    let printable =
        text.replace(|character: char| character.is_control() || matches!(character, '\u{FFFE}' | '\u{FFFF}'), " ");
    html_escape::encode_double_quoted_attribute(&printable).into_owned()
}

#[derive(Default)]
pub(super) struct Writer {
    pub(super) layers: Vec<String>,
    current: String,
    /// The style of the group that is open, which following elements of that style join.
    open_style: Option<String>,
    /// Attributes for the next element.
    pub(super) attributes: String,
    /// Whether each element carries its own style, so that the script can reorder them.
    pub(super) ungrouped: bool,
}

impl Writer {
    pub(super) fn raw(&mut self, markup: &str) {
        if self.open_style.take().is_some() {
            self.current.push_str("</g>");
        }
        self.current.push_str(markup);
    }

    pub(super) fn end_layer(&mut self) {
        self.raw("</g>");
        self.layers.push(std::mem::take(&mut self.current));
    }

    fn element(&mut self, style: String, opening: std::fmt::Arguments<'_>, closing: &str) -> Drawn {
        if self.ungrouped {
            self.raw("");
            self.attributes.push_str(&style);
        } else if self.open_style.as_ref() != Some(&style) {
            self.raw(&format!("<g{style}>"));
            self.open_style = Some(style);
        }
        let attributes = std::mem::take(&mut self.attributes);
        write!(self.current, "<{opening}{attributes}{closing}").expect("writing to a string cannot fail");
        Ok(())
    }
}

pub(super) struct Canvas {
    pub(super) size: (u32, u32),
    pub(super) writer: Rc<RefCell<Writer>>,
}

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

fn paint(property: &str, BackendColor { rgb: (red, green, blue), alpha }: BackendColor) -> String {
    let opacity = if alpha < 1.0 { format!(" {property}-opacity=\"{alpha:.2}\"") } else { String::new() };
    format!(" {property}=\"#{red:02x}{green:02x}{blue:02x}\"{opacity}")
}

fn shape_style(style: &impl BackendStyle, filled: bool) -> String {
    match filled {
        true => paint("fill", style.color()),
        false => format!(" fill=\"none\"{} stroke-width=\"{}\"", paint("stroke", style.color()), style.stroke_width()),
    }
}

/// Relative steps, which are about half as long as the coordinates themselves.
fn path_data(points: impl IntoIterator<Item = BackendCoord>) -> String {
    let mut data = String::from("m");
    let mut last = (0, 0);
    for (x, y) in points {
        write!(data, "{} {} ", x - last.0, y - last.1).expect("writing to a string cannot fail");
        last = (x, y);
    }
    data.trim_end().replace(" -", "-")
}

impl DrawingBackend for Canvas {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        self.size
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, point: BackendCoord, color: BackendColor) -> Drawn {
        self.draw_rect(point, (point.0 + 1, point.1 + 1), &color, true)
    }

    fn draw_rect<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S, filled: bool) -> Drawn {
        let (x, y, width, height) = (from.0, from.1, to.0 - from.0, to.1 - from.1);
        self.writer.borrow_mut().element(
            shape_style(style, filled),
            format_args!("path d=\"m{x} {y}h{width}v{height}h{}z\"", -width),
            "/>",
        )
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, points: I, style: &S) -> Drawn {
        self.writer.borrow_mut().element(
            shape_style(style, false),
            format_args!("path d=\"{}\"", path_data(points)),
            "/>",
        )
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, points: I, style: &S) -> Drawn {
        self.writer.borrow_mut().element(
            shape_style(style, true),
            format_args!("path d=\"{}z\"", path_data(points)),
            "/>",
        )
    }

    fn draw_circle<S: BackendStyle>(&mut self, (x, y): BackendCoord, radius: u32, style: &S, filled: bool) -> Drawn {
        self.writer.borrow_mut().element(
            shape_style(style, filled),
            format_args!("circle cx=\"{x}\" cy=\"{y}\" r=\"{radius}\""),
            "/>",
        )
    }

    /// Text is always centred on its height.
    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, (x, y): BackendCoord) -> Drawn {
        let anchor = match style.anchor().h_pos {
            HPos::Left => "start",
            HPos::Center => "middle",
            HPos::Right => "end",
        };
        let is_turned = matches!(style.transform(), FontTransform::Rotate270);
        let turn = if is_turned { format!(" transform=\"rotate(-90 {x} {y})\"") } else { String::new() };
        let shared =
            format!("{} font-size=\"{}\" text-anchor=\"{anchor}\"", paint("fill", style.color()), style.size());
        self.writer.borrow_mut().element(
            shared,
            format_args!("text x=\"{x}\" y=\"{y}\" dy=\".35em\"{turn}"),
            &format!(">{}</text>", escaped(text)),
        )
    }
}
