//! Markdown as Jupyter reads it: GitHub's, with mathematics taken out first so that its `_` and `*` are left alone.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use super::math::{self, Formula};
use super::{Heading, Writer, highlight};
use crate::Format;
use crate::notebook::Cell;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_FOOTNOTES);

/// A formula's number between two characters of Unicode's that are never text.
static STAND_IN: LazyLock<Regex> = LazyLock::new(|| Regex::new("\u{FDD0}([0-9]+)\u{FDD1}").expect("a valid pattern"));

/// The text with a stand-in for each formula, and the formulas.
fn without_math(source: &str) -> (String, Vec<Formula>) {
    let is_verbatim = |event: &Event<'_>| match event {
        Event::Html(html) => html.starts_with("<!--") || html.starts_with("<img"),
        _ => {
            matches!(event, Event::Code(_) | Event::InlineHtml(_) | Event::Start(Tag::CodeBlock(_) | Tag::Image { .. }))
        }
    };
    let code: Vec<_> = Parser::new_ext(source, OPTIONS)
        .into_offset_iter()
        .filter(|(event, _)| is_verbatim(event))
        .map(|(_, range)| range)
        .collect();
    let formulas = math::find(source, &code);
    let (mut text, mut from) = (String::new(), 0);
    for (number, formula) in formulas.iter().enumerate() {
        text += &format!("{}\u{FDD0}{number}\u{FDD1}", &source[from..formula.place.start]);
        from = formula.place.end;
    }
    (text + &source[from..], formulas)
}

/// A stand-in with the punctuation that follows it. A browser would break the line between them.
static PUNCTUATED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("\u{FDD0}[0-9]+\u{FDD1}[.,;:?!)]+").expect("a valid pattern"));

fn substitute(text: &str, each: impl Fn(usize) -> Option<String>) -> String {
    STAND_IN
        .replace_all(text, |found: &Captures<'_>| found[1].parse().ok().and_then(&each).unwrap_or_default())
        .into_owned()
}

fn plain_text(events: &[Event<'_>], formulas: &[Formula]) -> String {
    let text = |event: &Event<'_>| match event {
        Event::Text(text) | Event::Code(text) => text.to_string(),
        Event::SoftBreak | Event::HardBreak => " ".to_owned(),
        _ => String::new(),
    };
    substitute(&events.iter().map(text).collect::<String>(), |number| Some(formulas.get(number)?.tex.replace('\\', "")))
}

/// The first heading, and the first paragraph after it, as plain text.
pub(super) fn opening(source: &str) -> (Option<String>, String) {
    let (text, formulas) = without_math(source);
    let mut events = Parser::new_ext(&text, OPTIONS);
    let mut block = |starts: fn(&Tag<'_>) -> bool| {
        let end = events
            .find_map(|event| if let Event::Start(tag) = event { starts(&tag).then(|| tag.to_end()) } else { None })?;
        Some(plain_text(&events.by_ref().take_while(|event| *event != Event::End(end)).collect::<Vec<_>>(), &formulas))
    };
    (block(|tag| matches!(tag, Tag::Heading { .. })), block(|tag| *tag == Tag::Paragraph).unwrap_or_default())
}

fn to_html<'a>(events: impl IntoIterator<Item = Event<'a>>) -> String {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    html
}

impl Writer<'_> {
    pub(super) fn formula(&mut self, formula: &Formula) -> String {
        math::typeset(formula, &mut self.macros).unwrap_or_else(|reason| {
            let start: String = formula.tex.trim().chars().take(60).collect();
            self.warnings.push(format!("the formula `{start}` cannot be typeset: {reason}"));
            format!("<code class=\"bad-math\">{}</code>", html_escape::encode_text(&formula.tex))
        })
    }

    /// A link to another notebook of the course leads to what that is rendered as.
    fn address(&self, address: &str) -> String {
        let (path, fragment) = address.split_at(address.find('#').unwrap_or(address.len()));
        // The browser would make a relative link point into the temporary folder that it prints from.
        if matches!(self.format, Format::Pdf | Format::SlidesPdf) && !path.is_empty() && !path.contains(':') {
            return "#".to_owned();
        }
        let name = percent_encoding::percent_decode_str(path.trim_start_matches("./")).decode_utf8_lossy();
        let chapter = self.course.chapters.iter().find(|chapter| name.strip_suffix(".ipynb") == Some(&chapter.name));
        chapter.map_or_else(|| address.to_owned(), |chapter| chapter.link(self.format).href + fragment)
    }

    /// With Jupyter's own ids, so that links within a notebook keep working.
    fn heading(&mut self, level: usize, inner: Vec<Event<'_>>, formulas: &[Formula], typeset: &[String]) -> String {
        let wanted = plain_text(&inner, formulas).trim().replace(' ', "-");
        let id = [wanted.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{wanted}-{number}")))
            .find(|id| self.ids.insert(id.clone()))
            .unwrap_or_default();
        let unlinked = inner
            .iter()
            .filter(|event| {
                !matches!(event, Event::Start(Tag::Link { .. }) | Event::End(TagEnd::Link) | Event::InlineHtml(_))
            })
            .cloned();
        self.headings.push(Heading {
            level,
            id: id.clone(),
            html: substitute(&to_html(unlinked), |number| typeset.get(number).cloned()),
        });
        let id = html_escape::encode_double_quoted_attribute(&id);
        format!(
            "<h{level} id=\"{id}\">{}<a class=\"anchor\" href=\"#{id}\" aria-label=\"Link to this heading\">#</a></h{level}>",
            to_html(inner)
        )
    }

    /// The HTML, cut before each main heading, and whether each part starts with one.
    pub(super) fn markdown(&mut self, cell: &Cell, source: &str) -> Vec<(bool, String)> {
        let (text, formulas) = without_math(source);
        let typeset: Vec<_> = formulas.iter().map(|formula| self.formula(formula)).collect();
        let as_typed = |text: &str| {
            CowStr::from(substitute(text, |number| Some(source[formulas.get(number)?.place.clone()].to_owned())))
        };
        let mut parts = vec![(false, Vec::new())];
        let mut events = Parser::new_ext(&text, OPTIONS);
        let (mut depth, mut open_tags) = (0, 0_isize);
        while let Some(event) = events.next() {
            let mut inside =
                |end: TagEnd| events.by_ref().take_while(|event| *event != Event::End(end)).collect::<Vec<_>>();
            let event = match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    if level as usize <= 3 && depth == 0 && open_tags == 0 {
                        parts.push((true, Vec::new()));
                    }
                    Event::Html(
                        self.heading(level as usize, inside(TagEnd::Heading(level)), &formulas, &typeset).into(),
                    )
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    let language = if let CodeBlockKind::Fenced(info) = &kind {
                        info.split([' ', ',']).next().unwrap_or_default()
                    } else {
                        ""
                    };
                    let code: String = inside(TagEnd::CodeBlock)
                        .into_iter()
                        .filter_map(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None })
                        .collect();
                    Event::Html(highlight::code(&as_typed(&code), language).into())
                }
                Event::Start(Tag::Link { link_type, dest_url, title, id }) => Event::Start(Tag::Link {
                    link_type,
                    dest_url: self.address(&as_typed(&dest_url)).into(),
                    title: as_typed(&title),
                    id,
                }),
                Event::Html(html) => {
                    let count =
                        |tags: [&str; 2]| tags.iter().map(|tag| html.matches(tag).count() as isize).sum::<isize>();
                    open_tags += count(["<div", "<details"]) - count(["</div", "</details"]);
                    Event::Html(html)
                }
                other => other,
            };
            depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
            parts.last_mut().expect("it starts with one").1.push(event);
        }
        let finish = |(starts_slide, events)| {
            let html = self.embed_images(cell, &to_html(events));
            let html = PUNCTUATED.replace_all(&html, "<span style='white-space:nowrap'>$0</span>");
            (starts_slide, substitute(&html, |number| typeset.get(number).cloned()))
        };
        parts.into_iter().filter(|part| !part.1.is_empty()).map(finish).collect()
    }
}
