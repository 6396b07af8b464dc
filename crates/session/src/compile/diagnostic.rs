//! rustc's JSON diagnostics, as "JSON Output" in the rustc book describes them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Diagnostic {
    pub(crate) message: String,
    pub(crate) level: String,
    code: Option<Code>,
    pub(crate) spans: Vec<Span>,
    pub(crate) children: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Code {
    code: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Span {
    file_name: String,
    byte_start: usize,
    byte_end: usize,
    pub(crate) is_primary: bool,
    pub(crate) label: Option<String>,
    pub(crate) suggested_replacement: Option<String>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Expansion {
    span: Span,
}

impl Span {
    /// Its bytes in the unit, and then those of each macro call that it came from.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let outward = std::iter::successors(Some(self), |span| Some(&span.expansion.as_ref()?.span));
        outward.filter(|span| span.file_name == "<anon>").map(|span| span.byte_start..span.byte_end)
    }
}

impl Diagnostic {
    pub(crate) fn code(&self) -> &str {
        self.code.as_ref().map_or("", |code| &code.code)
    }

    /// Every place in the unit that it points at.
    pub(crate) fn offsets(&self) -> impl Iterator<Item = usize> {
        let notes = self.children.iter().filter(|child| child.level == "note").flat_map(|child| &child.spans);
        self.spans.iter().chain(notes).flat_map(Span::ranges).map(|range| range.start)
    }

    pub(crate) fn primary_offsets(&self) -> impl Iterator<Item = usize> {
        self.spans.iter().filter(|span| span.is_primary).filter_map(|span| Some(span.ranges().last()?.start))
    }
}

pub(super) fn parse(messages: &str) -> Vec<Diagnostic> {
    let is_summary = |found: &Diagnostic| {
        found.level == "failure-note"
            || found.message.starts_with("aborting due to")
            || found.message.ends_with(" emitted")
    };
    messages.lines().filter_map(|line| serde_json::from_str(line).ok()).filter(|found| !is_summary(found)).collect()
}
