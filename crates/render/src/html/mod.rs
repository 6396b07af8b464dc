//! A notebook as one self-contained page, or as slides.

mod highlight;
mod images;
mod markdown;
mod math;
mod outputs;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;

use crate::Format;
use crate::notebook::{Cell, Kind, Notebook};
use crate::student::PLACE_TO_WRITE;
pub(crate) use outputs::without_colours;

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    macro_rules! add {
        ($($name:literal),*) => {$(
            templates.add_template($name, include_str!(concat!("../../assets/", $name))).expect("the templates are sound");
        )*};
    }
    add!(
        "base.html",
        "page.html",
        "slides.html",
        "index.html",
        "base.css",
        "page.css",
        "slides.css",
        "theme.js",
        "page.js",
        "slides.js"
    );
    templates
});

/// A notebook, as the index and its neighbours name it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Chapter {
    name: String,
    title: String,
    summary: String,
}

impl Chapter {
    pub(crate) fn of(notebook: &Notebook, name: String) -> Self {
        let prose = notebook.cells.iter().filter(|cell| cell.kind == Kind::Markdown && is_shown(cell));
        let (title, summary) = prose
            .map(|cell| markdown::opening(&cell.source))
            .find_map(|(title, summary)| Some((title?, summary)))
            .unwrap_or((name.clone(), String::new()));
        Self { name, title, summary }
    }

    fn link(&self, format: Format) -> Link<'_> {
        let name = percent_encoding::utf8_percent_encode(
            &self.name,
            &const { percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.') },
        )
        .to_string();
        Link { href: format!("{name}.{}", format.ending()), chapter: self }
    }
}

#[derive(Serialize)]
struct Link<'a> {
    href: String,
    chapter: &'a Chapter,
}

/// The notebooks that are rendered together.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Course {
    pub(crate) chapters: Vec<Chapter>,
    pub(crate) has_index: bool,
}

impl Course {
    pub(crate) fn titles(&self) -> impl Iterator<Item = (&str, &str)> {
        self.chapters.iter().map(|chapter| (&chapter.name[..], &chapter.title[..]))
    }
}

#[derive(Serialize)]
struct Heading {
    level: usize,
    id: String,
    html: String,
}

/// What is gathered while a notebook's cells are written out.
struct Writer<'a> {
    folder: &'a Path,
    course: &'a Course,
    format: Format,
    headings: Vec<Heading>,
    ids: BTreeSet<String>,
    /// The `\newcommand`s so far, which later formulas may use.
    macros: String,
    warnings: Vec<String>,
}

/// A cell, or the part of one that starts at a heading.
#[derive(Serialize)]
struct Block {
    html: String,
    /// Jupyter's slide type, or nothing if it goes on with the slide before.
    slide: String,
}

fn is_shown(cell: &Cell) -> bool {
    !cell.has_tag("remove-cell") && !cell.has_tag(PLACE_TO_WRITE)
}

/// `html` as the cell's tags for this part would have it: shown, folded away under `label`, or removed.
fn tagged(cell: &Cell, part: &str, label: &str, html: String) -> String {
    match (cell.has_tag(&format!("remove-{part}")) || html.is_empty(), cell.has_tag(&format!("hide-{part}"))) {
        (true, _) => String::new(),
        (_, true) => format!("<details class=\"folded\"><summary>{label}</summary>{html}</details>"),
        _ => html,
    }
}

impl Writer<'_> {
    fn blocks(&mut self, cell: &Cell, language: &str, by_headings: bool) -> Vec<Block> {
        let parts = match cell.kind {
            Kind::Markdown => self.markdown(cell, &cell.source),
            Kind::Raw => {
                let is_html = ["format", "raw_mimetype"]
                    .iter()
                    .any(|key| cell.metadata.get(*key).is_some_and(|mime| mime == "text/html"));
                Vec::from_iter(is_html.then(|| (false, self.embed_images(cell, &cell.source))))
            }
            Kind::Code if cell.source.trim().is_empty() && cell.outputs.is_empty() => Vec::new(),
            Kind::Code => {
                let outputs: String = cell.outputs.iter().map(|output| self.output(cell, output)).collect();
                let input = tagged(cell, "input", "Show the code", highlight::code(&cell.source, language));
                vec![(false, input + &tagged(cell, "output", "Show the output", outputs))]
            }
        };
        let block = |(index, (starts_slide, html)): (usize, (bool, String))| {
            let html = match cell.kind {
                Kind::Code => format!("<div class=\"cell\">{html}</div>"),
                _ => format!("<div class=\"prose\">{}</div>", tagged(cell, "input", "Show the text", html)),
            };
            let slide = match cell.slide_type() {
                _ if by_headings => starts_slide.then_some("slide"),
                Some(kind @ ("notes" | "skip")) => Some(kind),
                kind => kind.filter(|_| index == 0),
            };
            Block { html: tagged(cell, "cell", "Show this cell", html), slide: slide.unwrap_or_default().to_owned() }
        };
        parts.into_iter().enumerate().map(block).collect()
    }
}

/// The page or the slides, and the warnings for the author.
pub(crate) fn document(
    notebook: &Notebook,
    name: &str,
    folder: &Path,
    course: &Course,
    format: Format,
) -> Result<(String, Vec<String>)> {
    let mut writer = Writer {
        folder,
        course,
        format,
        headings: Vec::new(),
        ids: BTreeSet::new(),
        macros: String::new(),
        warnings: Vec::new(),
    };
    let starts_slides = notebook.cells.iter().any(|cell| matches!(cell.slide_type(), Some("slide" | "subslide")));
    let (mut blocks, mut warnings) = (Vec::new(), Vec::new());
    for (number, cell) in (1..).zip(&notebook.cells).filter(|(_, cell)| is_shown(cell)) {
        blocks.extend(writer.blocks(cell, &notebook.language(), !starts_slides && cell.slide_type().is_none()));
        warnings.extend(writer.warnings.drain(..).map(|warning| format!("cell {number}: {warning}")));
    }
    let place = course.chapters.iter().position(|chapter| chapter.name == name);
    let link = |place: Option<usize>| Some(course.chapters.get(place?)?.link(format));
    let template = if matches!(format, Format::Slides | Format::SlidesPdf) { "slides.html" } else { "page.html" };
    let page = TEMPLATES.get_template(template)?.render(context! {
        title => Chapter::of(notebook, name.to_owned()).title,
        blocks => Serde(blocks),
        headings => Serde(writer.headings),
        has_index => course.has_index,
        previous => Serde(link(place.and_then(|place| place.checked_sub(1)))),
        next => Serde(link(place.map(|place| place + 1))),
    })?;
    Ok((page, warnings))
}

pub(crate) fn index(course: &Course, format: Format) -> Result<String> {
    let links: Vec<_> = course.chapters.iter().map(|chapter| chapter.link(format)).collect();
    Ok(TEMPLATES.get_template("index.html")?.render(context! { title => "Contents", links => Serde(links) })?)
}
