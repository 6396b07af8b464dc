//! A notebook without its solutions, and without the outputs that would give them away.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use fitbook_session::Flow;
use regex::Regex;
use serde_json::Value;

use crate::notebook::{Cell, Kind, Notebook};

/// The tag of a cell that stands where a solution was. Pages leave it out.
pub(crate) const PLACE_TO_WRITE: &str = "your-answer";
/// Names whose use means that a cell may write a file, or read one.
const WRITERS: &[&str] = &["write_table", "save", "write", "write_all", "create", "OpenOptions", "Command"];
const READERS: &[&str] =
    &["read_table", "TableReader", "read", "read_to_string", "read_dir", "open", "include_str", "Command"];

/// nbgrader's markers, in any comment style and letter case.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:(?://|/\*|#|<!--)[ \t=*/!#~-]*|={3,})\s*(BEGIN|END)[ _-]+SOLUTION\b").expect("a valid pattern")
});

/// A call of `check` whose last argument is written out: a number, a list of them, text or a boolean.
static CHECK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(\bcheck\([^;]*?,\s*)(-?[0-9][0-9a-zE_.+-]*|(?:vec!|&)?\[[^\]]*\]|\([0-9a-zE_.+,\s-]*\)|"[^"\\]*"|true|false)(\s*,?\s*\)\s*(?:;|//|$))"#).expect("a valid pattern")
});

static NUMBER_TYPE: LazyLock<Regex> = LazyLock::new(|| Regex::new("[fiu](8|16|32|64|size)$").expect("a valid pattern"));

/// A Rust literal, or a list or tuple of numbers, as JSON.
fn written_value(literal: &str) -> Option<Value> {
    let number = |text: &str| {
        let digits = NUMBER_TYPE.replace(text.trim(), "").replace(['_', ' '], "");
        let whole = digits.parse::<i64>().ok().filter(|_| !text.contains('f'));
        whole.map(Value::from).or_else(|| digits.parse::<f64>().ok().map(Value::from))
    };
    match literal.strip_prefix(['[', '(']).and_then(|list| list.strip_suffix([']', ')'])) {
        Some(list) => list.trim_end().split_terminator(',').map(number).collect(),
        None => number(literal).or_else(|| serde_json::from_str(literal).ok()),
    }
}

/// The source with each expected answer in the form of fitbook's `Sealed`, which `check` reads and a student does not.
fn with_sealed_checks(source: &str) -> String {
    let seal =
        |call: &regex::Captures<'_>| match written_value(call[2].trim_start_matches("vec!").trim_start_matches('&')) {
            Some(value) => format!("{}Sealed(\"{}\"){}", &call[1], STANDARD_NO_PAD.encode(value.to_string()), &call[3]),
            None => call[0].to_owned(),
        };
    CHECK.replace_all(source, seal).into_owned()
}

/// The source with `stub` for each marked region, or `None` if it has no markers.
fn without_regions(source: &str, stub: &str) -> Result<Option<String>> {
    let (mut kept, mut from, mut is_open) = (String::new(), 0, false);
    for marker in MARKER.captures_iter(source) {
        let (place, begins) = (marker.get_match(), marker[1].eq_ignore_ascii_case("begin"));
        match (begins, is_open) {
            (true, false) => kept += &format!("{}{stub}", &source[from..place.start()]),
            (false, true) => {
                from = place.end() + source[place.end()..].len()
                    - source[place.end()..].trim_start_matches([' ', '*', '/', '-', '>', '=', '#']).len()
            }
            (true, true) => bail!("a solution begins inside another"),
            (false, false) => bail!("a solution ends that never began"),
        }
        // A stub is a line comment, and must not swallow what follows it.
        if !begins && !source[from..].starts_with(['\n', '\r']) && from < source.len() {
            kept.push('\n');
        }
        is_open = begins;
    }
    if is_open {
        bail!("a solution begins and never ends. Add `// END SOLUTION`");
    }
    Ok((from > 0).then(|| kept + &source[from..]))
}

/// Follows what solutions have touched, from cell to cell.
#[derive(Default)]
struct Secrets {
    names: BTreeSet<String>,
    changeable: BTreeSet<String>,
    /// What each function and type uses.
    items: BTreeMap<String, BTreeSet<String>>,
    /// Set once a secret has gone where it cannot be followed.
    is_everywhere: bool,
}

impl Secrets {
    /// Whether the cell's outputs could show a solution.
    fn follow(&mut self, flow: Option<Flow>, is_solution: bool, is_sure_to_run: bool) -> bool {
        let Some(flow) = flow else {
            self.is_everywhere |= is_solution;
            return self.is_everywhere || !self.names.is_empty();
        };
        for (name, uses) in &flow.items {
            self.items.entry(name.clone()).or_default().extend(uses.iter().cloned());
        }
        let mut reads = flow.reads;
        while let Some(uses) = self
            .items
            .iter()
            .find(|(name, uses)| reads.contains(*name) && !uses.is_subset(&reads))
            .map(|item| item.1.clone())
        {
            reads.extend(uses);
        }
        let is_secret = is_solution || self.is_everywhere || !reads.is_disjoint(&self.names);
        if is_secret {
            self.names.extend(flow.defines.iter().chain(reads.intersection(&self.changeable)).cloned());
            self.names.extend(flow.items.into_iter().filter(|_| is_solution).map(|item| item.0));
            if WRITERS.iter().any(|name| reads.contains(*name)) {
                self.names.extend(READERS.iter().map(|name| name.to_string()));
            }
        } else if is_sure_to_run {
            self.names.retain(|name| !flow.defines.contains(name));
        }
        self.changeable.retain(|name| !is_sure_to_run || !flow.defines.contains(name));
        self.changeable.extend(flow.changeable);
        is_secret
    }
}

impl Notebook {
    pub fn for_students(&self) -> Result<Self> {
        let is_rust = self.language() == "rust";
        let mut secrets = Secrets::default();
        let mut copy = self.clone();
        // It holds the state of every widget, a solution's included.
        copy.metadata.remove("widgets");
        for (number, cell) in (1..).zip(&mut copy.cells) {
            let stub = match cell.kind {
                Kind::Code if is_rust => "// Write your answer here.",
                Kind::Code => "# Write your answer here.",
                _ => "*Write your answer here.*",
            };
            let starter = without_regions(&cell.source, stub).with_context(|| format!("cell {number}"))?;
            let is_graded =
                starter.is_none() && cell.metadata.get("nbgrader").is_some_and(|marks| marks["solution"] == true);
            let is_whole = cell.has_tag("solution") || is_graded;
            if cell.kind == Kind::Code
                && secrets.follow(
                    Flow::of(&cell.source).filter(|_| is_rust),
                    is_whole || starter.is_some(),
                    cell.is_run() && !cell.has_tag("raises-exception"),
                )
            {
                (cell.outputs, cell.execution_count) = (Vec::new(), None);
            }
            if is_whole {
                let slide = cell.metadata.remove_entry("slideshow");
                let metadata =
                    [("tags".to_owned(), [PLACE_TO_WRITE].into_iter().collect())].into_iter().chain(slide).collect();
                *cell = Cell {
                    id: String::new(),
                    source: stub.to_owned(),
                    metadata,
                    attachments: Default::default(),
                    ..cell.clone()
                };
            } else if let Some(starter) = starter {
                let decoded = percent_encoding::percent_decode_str(&starter).decode_utf8_lossy();
                cell.attachments.retain(|name, _| decoded.contains(&format!("attachment:{name}")));
                cell.source = starter;
            }
            if is_rust && cell.kind == Kind::Code {
                cell.source = with_sealed_checks(&cell.source);
            }
        }
        Ok(copy)
    }
}
