//! Completion and documentation while typing, from an index made at install. rust-analyzer would take 26 s to load polars.

mod api;
mod expression;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use api::Api;
use api::Entry;
use expression::{Scope, Typed, is_name_part, open_string};

use crate::commands::COMMANDS;
use crate::notebook::{Notebook, short_type};

const KEYWORDS: &[&str] = &[
    "as",
    "break",
    "const",
    "continue",
    "else",
    "enum",
    "false",
    "fn",
    "for",
    "if",
    "impl",
    "let",
    "loop",
    "match",
    "mut",
    "return",
    "struct",
    "true",
    "use",
    "while",
    "assert!",
    "assert_eq!",
    "dbg!",
    "df!",
    "format!",
    "println!",
    "vec!",
    "Err",
    "None",
    "Ok",
    "Some",
    "String",
    "Vec",
];

/// Texts that could replace the bytes from `start` to the cursor, each with its kind.
pub struct Completions {
    pub start: usize,
    pub matches: Vec<(String, &'static str)>,
}

pub struct Helper {
    index: PathBuf,
    /// Read when it is first needed, so that it does not slow the start.
    api: OnceLock<Api>,
    home: PathBuf,
    notebook: Arc<Mutex<Notebook>>,
}

fn word_start(text: &str, is_part: impl Fn(char) -> bool) -> usize {
    text.trim_end_matches(is_part).len()
}

impl Helper {
    pub(crate) fn new(index: PathBuf, home: PathBuf, notebook: Arc<Mutex<Notebook>>) -> Self {
        Self { index, api: OnceLock::new(), home, notebook }
    }

    fn scope<T>(&self, cell: &str, answer: impl FnOnce(&Scope<'_>) -> T) -> T {
        let notebook = self.notebook.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut own = Api::default();
        notebook.items.iter().for_each(|item| own.read(&item.code.text, "", false, &|_| true));
        answer(&Scope { apis: [&own, self.api.get_or_init(|| Api::load(&self.index))], notebook: &notebook, cell })
    }

    /// `cursor` is an offset in bytes.
    pub fn complete(&self, cell: &str, cursor: usize) -> Completions {
        let before = &cell[..cursor];
        let (start, mut matches) = self.scope(cell, |scope| match open_string(before) {
            Some(opening) => self.in_string(scope, before, opening),
            None => in_code(scope, before),
        });
        let typed = before[start..].to_lowercase();
        matches
            .retain(|found| found.0.trim_start_matches('`').to_lowercase().starts_with(typed.trim_start_matches('`')));
        if matches.iter().any(|found| found.0.starts_with(&before[start..]))
            && matches.iter().all(|found| found.1 != "column")
        {
            matches.retain(|found| found.0.starts_with(&before[start..]));
        }
        let mut seen = std::collections::BTreeSet::new();
        matches.retain(|found| seen.insert(found.0.clone()));
        Completions { start, matches }
    }

    fn in_string(&self, scope: &Scope<'_>, before: &str, opening: usize) -> (usize, Vec<(String, &'static str)>) {
        let (call, inside) = (before[..opening - 1].trim_end(), &before[opening..]);
        if ["read_table(", "TableReader::new(", "save(", "include_str!("].iter().any(|start| call.ends_with(start)) {
            let start = inside.rfind('/').map_or(0, |slash| slash + 1);
            let entries = std::fs::read_dir(self.home.join(&inside[..start])).into_iter().flatten().flatten();
            let name = |entry: std::fs::DirEntry| {
                Some(entry.file_name().into_string().ok()? + if entry.path().is_dir() { "/" } else { "" })
            };
            let mut files: Vec<_> =
                entries.filter_map(name).filter(|name| !name.starts_with('.')).map(|name| (name, "path")).collect();
            files.sort();
            return (opening + start, files);
        }
        let frames =
            || scope.notebook.variables.iter().filter_map(|(name, variable)| Some((name, &variable.frame.as_ref()?.1)));
        let is_named = |name: &String| scope.cell.split(|character| !is_name_part(character)).any(|word| word == name);
        let any_named = frames().any(|(name, _)| is_named(name));
        let columns = frames().filter(|(name, _)| !any_named || is_named(name)).flat_map(|(_, columns)| columns);
        if !inside.contains('~') && !call.ends_with("::new(") && !call.ends_with("design(") {
            return (
                opening,
                columns.map(|name| (name.replace('\\', "\\\\").replace('"', "\\\""), "column")).collect(),
            );
        }
        let in_name = |character: char| is_name_part(character) || character == '.';
        let start = inside
            .rfind('`')
            .filter(|_| inside.matches('`').count() % 2 == 1)
            .unwrap_or_else(|| word_start(inside, in_name));
        let written = |name: &String| {
            if name.chars().all(in_name) && !inside[start..].starts_with('`') {
                name.clone()
            } else {
                format!("`{name}`")
            }
        };
        (opening + start, columns.map(|name| (written(name), "column")).collect())
    }

    /// The signature and documentation of the name at `cursor`, or of the call whose arguments it is among.
    pub fn inspect(&self, cell: &str, cursor: usize) -> Option<String> {
        let end = cursor + cell[cursor..].find(|character| !is_name_part(character)).unwrap_or(cell.len() - cursor);
        let outside_string = open_string(&cell[..cursor]).map(|opening| opening - 1);
        let calls =
            std::iter::successors(expression::enclosing_call(&cell[..outside_string.unwrap_or(cursor)]), |&open| {
                expression::enclosing_call(&cell[..open])
            });
        self.scope(cell, |scope| {
            outside_string
                .is_none()
                .then_some(end)
                .into_iter()
                .chain(calls)
                .find_map(|end| describe(scope, &cell[..end]))
        })
    }
}

/// The entries that the name which starts at the end of `before` could be.
fn candidates<'a>(scope: &'a Scope<'_>, before: &str) -> Vec<&'a Entry> {
    if let Some(receiver) = before.strip_suffix('.').filter(|receiver| !receiver.ends_with('.')) {
        return match scope.type_of(receiver) {
            Some(Typed { name, is_result: false }) => scope.members(&name).filter(|entry| entry.is_method).collect(),
            Some(_) => scope.members("Result").collect(),
            None => scope.entries().filter(|entry| entry.is_method).collect(),
        };
    }
    match before.strip_suffix("::").map(|path| &path[word_start(path, is_name_part)..]) {
        Some("fitbook" | "prelude" | "polars") | None => scope.members("").collect(),
        Some(owner) => scope.members(owner).filter(|entry| !entry.is_method).collect(),
    }
}

fn in_code(scope: &Scope<'_>, before: &str) -> (usize, Vec<(String, &'static str)>) {
    let start = word_start(before, is_name_part);
    if before[..start].rsplit('\n').next().is_some_and(|line| line.trim_start() == ":") {
        return (start - 1, COMMANDS.iter().map(|command| (command.to_string(), "magic")).collect());
    }
    let mut matches = Vec::new();
    let is_free =
        !before[..start].ends_with("::") && (!before[..start].ends_with('.') || before[..start].ends_with(".."));
    if is_free {
        let own = expression::definitions(&before[..start]).map(|definition| definition.0.to_owned());
        matches.extend(scope.notebook.variables.keys().cloned().chain(own).map(|name| (name, "instance")));
    }
    matches.extend(
        candidates(scope, &before[..start])
            .into_iter()
            .map(|entry| (entry.name.clone(), if entry.signature.contains("fn ") { "function" } else { "class" })),
    );
    matches.extend(KEYWORDS.iter().filter(|_| is_free).map(|word| (word.to_string(), "keyword")));
    (start, matches)
}

/// Help on the name that `text` ends with.
fn describe(scope: &Scope<'_>, text: &str) -> Option<String> {
    let (before, name) = text.split_at(word_start(text, is_name_part));
    if let Some(variable) = scope.notebook.variables.get(name).filter(|_| !before.ends_with(['.', ':'])) {
        let type_name = short_type(&variable.type_name);
        let about = match &variable.frame {
            Some((rows, columns)) => format!("{rows} rows, and the columns {}", columns.join(", ")),
            None => scope
                .members("")
                .find(|entry| entry.name == type_name)
                .map(|entry| entry.docs.clone())
                .unwrap_or_default(),
        };
        return Some(format!("{name}: {type_name}\n\n{about}").trim_end().to_owned());
    }
    let entry = candidates(scope, before).into_iter().find(|entry| entry.name == name)?;
    Some(format!("{}\n\n{}", entry.signature, entry.docs).trim_end().to_owned())
}
