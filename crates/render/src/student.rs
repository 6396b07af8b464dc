//! A notebook without its solutions, and without the outputs that would give them away.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use fitbook_session::{Flow, PARSER_STACK};
use regex::Regex;

use crate::notebook::{Cell, Kind, Notebook};
use crate::seal::with_sealed_checks;

/// The tag of a cell that stands where a solution was. Pages leave it out.
pub(crate) const PLACE_TO_WRITE: &str = "your-answer";
/// Names whose use means that a cell may write a file, or read one.
const WRITERS: &[&str] = &["write_table", "save", "write", "write_all", "create", "OpenOptions", "Command"];
const READERS: &[&str] =
    &["read_table", "TableReader", "read", "read_to_string", "read_dir", "open", "include_str", "Command"];

/// nbgrader's markers, in any comment style and letter case, or bare in capitals.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let (comment, words) = (r"(?://|/\*|#|<!--)[ \t=*/!#~-]*|={3,}", r"(?:BEGIN|END)[\p{Zs}_-]+SOLUTION");
    Regex::new(&format!(r"(?i:(?:{comment})\s*{words}\b)|[\[*_`]*{words}[\]*_`:]*")).expect("a valid pattern")
});

/// The source with `stub` for each marked region, or `None` if it has no markers.
fn without_regions(source: &str, stub: &str) -> Result<Option<String>> {
    let (mut kept, mut from, mut is_open) = (String::new(), 0, false);
    for place in MARKER.find_iter(source) {
        let begins = place.as_str().to_lowercase().contains("begin");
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
    /// For each variable, the functions and types that it was made from. It may hold a value of such a type.
    origins: BTreeMap<String, BTreeSet<String>>,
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
        reads.extend(reads.iter().filter_map(|name| self.origins.get(name)).flatten().cloned().collect::<Vec<_>>());
        while let Some(uses) = self
            .items
            .iter()
            .find(|(name, uses)| reads.contains(*name) && !uses.is_subset(&reads))
            .map(|item| item.1.clone())
        {
            reads.extend(uses);
        }
        self.origins.retain(|name, _| !is_sure_to_run || !flow.defines.contains(name));
        for name in flow.defines.iter().chain(reads.intersection(&self.changeable)) {
            let origins = self.origins.entry(name.clone()).or_default();
            origins.extend(reads.iter().filter(|name| self.items.contains_key(*name)).cloned());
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
        std::thread::scope(|scope| {
            let parser =
                std::thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, || self.without_solutions());
            parser?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn without_solutions(&self) -> Result<Self> {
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
                cell.source = with_sealed_checks(&cell.source, stub);
            }
        }
        Ok(copy)
    }
}
