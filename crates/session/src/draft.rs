//! A cell written out as a function that takes its variables from the store and puts them back.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::cell::{Cell, Code, Item, Kind, Names, Origin, Role, Syntax};
use crate::compile::{Compiled, Diagnostic, Goal, Unit, label};
use crate::notebook::{Notebook, Variable, roots, short_type};

/// `eprint!` and its kin are redefined, so that what they print keeps its place among the other outputs.
const HEADER: &str = r#"use ::fitbook::prelude::*;
macro_rules! eprint { ($($text:tt)*) => { ::fitbook::cell::print_error(::std::format_args!($($text)*)) } }
macro_rules! eprintln { () => { eprint!("\n") }; ($($text:tt)*) => { eprint!("{}\n", ::std::format_args!($($text)*)) } }
macro_rules! dbg {
    () => { () };
    ($value:expr $(,)?) => { match $value { value => { eprintln!("{} = {:#?}", ::std::stringify!($value), &value); value } } };
    ($($value:expr),+ $(,)?) => { ($(dbg!($value)),+) };
}
"#;

/// Types whose clones are cheap and hide no shared state, so that a cell may as well get a clone from the start.
const CHEAP_TO_CLONE: &[&str] =
    &["DataFrame", "LazyFrame", "Expr", "Series", "Figure", "Linear", "Logistic", "GradientDescent", "Matrix"];
/// rustc's codes for a borrow that does not live long enough.
const BORROW_ERRORS: &[&str] = &["E0310", "E0373", "E0515", "E0521", "E0597", "E0712", "E0716"];

/// What the compiler has taught us about a cell. It starts empty, and grows until the cell compiles.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// Stored variables that the cell moves.
    moved: Names,
    /// New variables that borrow from others.
    borrowing: Names,
    /// New variables that have no value by the end of the cell.
    spent: Names,
    /// For each mutable stored variable that the cell moves for good, where in the cell it does so.
    last_uses: BTreeMap<String, usize>,
    /// Keys of earlier items that no longer compile beside this cell's.
    pub(crate) discarded: Names,
}

#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) cell: Arc<Cell>,
    /// The notebook with this cell's items, but not yet its variables.
    pub(crate) notebook: Notebook,
    pub(crate) plan: Plan,
    /// The same for all cells that compile to the same function.
    pub(crate) key: String,
    pub(crate) items: Vec<Arc<Item>>,
    inputs: BTreeMap<String, Variable>,
}

impl Draft {
    pub(crate) fn new(cell: &Arc<Cell>, before: &Notebook, plan: Plan) -> Self {
        let mut draft = Self::unnamed(cell, before.with_items(cell, &Names::new()));
        let mut hasher = blake3::Hasher::new();
        hasher.update(draft.function().text.as_bytes());
        draft.items.iter().for_each(|item| _ = hasher.update(item.code.text.as_bytes()));
        if !plan.discarded.is_empty() {
            draft = Self::unnamed(cell, before.with_items(cell, &plan.discarded));
        }
        Self { key: hasher.finalize().to_hex()[..24].to_owned(), plan, ..draft }
    }

    fn unnamed(cell: &Arc<Cell>, notebook: Notebook) -> Self {
        let inputs = notebook.variables.iter().filter(|(name, _)| cell.uses.contains(*name));
        let inputs = inputs.map(|(name, variable)| (name.clone(), variable.clone())).collect();
        let mut draft =
            Self { cell: cell.clone(), notebook, plan: Plan::default(), key: String::new(), items: Vec::new(), inputs };
        draft.items = draft.notebook.needed_items(draft.names());
        draft
    }

    /// The names that decide which items the cell needs. Its own items are among them, so that their errors show now.
    pub(crate) fn names(&self) -> Names {
        let in_types = self.inputs.values().flat_map(|variable| roots(&variable.type_name)).map(str::to_owned);
        self.cell
            .mentions
            .iter()
            .cloned()
            .chain(in_types)
            .chain(self.cell.items.iter().flat_map(|item| item.mentions.clone()))
            .collect()
    }

    pub(crate) fn goal(&self) -> Goal {
        if self.cell.is_hot || self.items.iter().any(|item| item.is_hot) { Goal::Fast } else { Goal::Quick }
    }

    fn is_lent(&self, name: &str, variable: &Variable) -> bool {
        let is_cheap = variable.type_name.starts_with("fitbook")
            && CHEAP_TO_CLONE.contains(&short_type(&variable.type_name).as_str());
        !self.plan.moved.contains(name) && (variable.is_mutable || !is_cheap)
    }

    /// The variables to store at the end: the new ones, and any that the cell moved and may have assigned again.
    fn outputs(&self) -> Vec<(String, bool)> {
        let defined = self.cell.defines();
        let reassigned =
            self.plan.moved.iter().filter(|name| self.inputs.get(*name).is_some_and(|variable| variable.is_mutable));
        let reassigned: Vec<_> = reassigned
            .filter(|name| defined.iter().all(|new| new.0 != **name))
            .map(|name| (name.clone(), true))
            .collect();
        [reassigned, defined].concat()
    }

    pub(crate) fn function(&self) -> Code {
        let mut code = Code::default();
        let line = |code: &mut Code, role: Role, name: &str, text: String| {
            _ = code.marked(&text, Origin::Variable(role, name.to_owned())).own("\n")
        };
        code.own(&format!("fn fitbook_cell_{}() {{\n", self.key));
        for (name, variable) in &self.inputs {
            let (binding, type_name) = (if variable.is_mutable { "let mut" } else { "let" }, &variable.type_name);
            let value = match self.is_lent(name, variable) {
                true => format!("::fitbook::cell::take({name:?})"),
                false => format!(
                    "{{ use ::fitbook::cell::{{ByClone, ByMove}}; (&::fitbook::cell::Slot::<{type_name}>({name:?}, ::std::marker::PhantomData)).fitbook_fetch() }}"
                ),
            };
            line(&mut code, Role::Take, name, format!("{binding} {name}: {type_name} = {value};"));
        }
        code.own("::fitbook::cell::attempt(|| {\n");
        // What the cell did to a variable before it moved it is not lost.
        let snapshots = |code: &mut Code, part: &Code| {
            for (name, _) in self.plan.last_uses.iter().filter(|(_, offset)| part.holds_user_offset(**offset)) {
                let call = format!("(&::fitbook::cell::Snapshot(&{name})).fitbook_keep({name:?})");
                line(
                    code,
                    Role::Snapshot,
                    name,
                    format!("{{ use ::fitbook::cell::{{KeepClone, KeepNothing}}; {call}; }}"),
                );
            }
        };
        for statement in &self.cell.statements {
            snapshots(&mut code, &statement.code);
            match self.cell.syntax {
                Syntax::Sound => code.append(&statement.code),
                // An error at the brace is shown at the end of the cell.
                _ => code
                    .own("{")
                    .append(&statement.code)
                    .marked("\n}", Origin::User(self.cell.source.clone(), self.cell.source.text.len()))
                    .own(";\n"),
            };
        }
        if let Some(last) = &self.cell.last {
            snapshots(&mut code, last);
            code.own("::fitbook::__fitbook_last!(").append(last).own(");\n");
        }
        let outputs: Vec<_> =
            self.outputs().into_iter().map(|output| output.0).filter(|name| !self.plan.spent.contains(name)).collect();
        for name in outputs.iter().rev().filter(|name| self.plan.borrowing.contains(*name)) {
            line(&mut code, Role::Drop, name, format!("::std::mem::drop({name});"));
        }
        for name in outputs.iter().filter(|name| !self.plan.borrowing.contains(*name)) {
            line(
                &mut code,
                Role::Keep,
                name,
                format!("let {} = ::fitbook::cell::keep({name:?}, {name});", label(&self.key, name)),
            );
        }
        code.own("::std::result::Result::Ok(())\n});\n");
        for (name, _) in self.inputs.iter().filter(|(name, variable)| self.is_lent(name, variable)) {
            line(&mut code, Role::Restore, name, format!("::fitbook::cell::restore({name:?}, {name});"));
        }
        code.own("}\n");
        code
    }

    /// The plan that would mend these errors, if they are all our own doing or that of an outdated item.
    pub(crate) fn mended(&self, errors: &[&Diagnostic], unit: &Code) -> Option<Plan> {
        let mut plan = self.plan.clone();
        let touched = |error: &Diagnostic, wanted: Role| {
            let variables = error.offsets().filter_map(|offset| match unit.origin(offset) {
                Some(Origin::Variable(role, name)) if role == wanted => Some(name),
                _ => None,
            });
            variables.collect::<Vec<_>>()
        };
        // A borrow also makes its lender look moved, so borrows are mended first and alone.
        let borrows = errors
            .iter()
            .filter(|error| BORROW_ERRORS.contains(&error.code()) || error.message.contains("lifetime may not live"));
        plan.borrowing.extend(borrows.flat_map(|error| touched(error, Role::Keep)));
        if plan == self.plan {
            for error in errors {
                let spent = [touched(error, Role::Keep), touched(error, Role::Drop)].concat();
                plan.moved.extend(touched(error, Role::Restore));
                for name in spent.iter().filter(|name| {
                    self.plan.moved.contains(*name) && self.cell.defines().iter().all(|new| new.0 != **name)
                }) {
                    let moves = error
                        .spans
                        .iter()
                        .filter(|span| span.label.as_ref().is_some_and(|label| label.contains("moved")));
                    let first = moves
                        .filter_map(|span| span.ranges().find_map(|range| unit.user_range(&range)))
                        .map(|place| place.1.start)
                        .min();
                    plan.last_uses.extend(first.map(|offset| (name.clone(), offset)));
                }
                plan.spent.extend(spent);
                touched(error, Role::Snapshot).iter().for_each(|name| _ = plan.last_uses.remove(name));
                plan.discarded.extend(self.outdated_item(error, unit));
            }
        }
        (plan != self.plan).then_some(plan)
    }

    /// An earlier `impl` or `use` that this cell's new items have broken. No cell could compile while it stayed.
    fn outdated_item(&self, error: &Diagnostic, unit: &Code) -> Option<String> {
        let earlier = self.items.iter().filter(|item| {
            !Arc::ptr_eq(&item.source, &self.cell.source) && matches!(item.kind, Kind::Impl(_) | Kind::Import)
        });
        let holds_error = |item: &&Arc<Item>| {
            let start = unit.text.find(&item.code.text);
            start.is_some_and(|start| {
                error.primary_offsets().any(|offset| (start..start + item.code.text.len()).contains(&offset))
            })
        };
        earlier.filter(|_| !self.cell.items.is_empty()).find(holds_error).map(|item| item.key.clone())
    }

    /// The notebook as it will be if the cell succeeds, and notes on the variables that stay inside the cell.
    pub(crate) fn outcome(&self, compiled: &Compiled) -> (Notebook, Vec<String>) {
        let (mut notebook, mut notes) = (self.notebook.clone(), Vec::new());
        let defined = self.cell.defines();
        for (name, is_mutable) in self.outputs() {
            let reason = match compiled.types.get(&label(&self.key, &name)) {
                Some(type_name) if notebook.can_name(type_name) => {
                    notebook.gone.remove(&name);
                    notebook.variables.insert(name, Variable { type_name: type_name.clone(), is_mutable, frame: None });
                    continue;
                }
                Some(_) => {
                    "is a closure, or has another type with no name, so it lives only in its own cell. To keep a function, write it with `fn`."
                }
                None if self.plan.borrowing.contains(&name) => {
                    "borrows from another value, so it lives only in its own cell. To keep it, make it own its data, as with `.clone()` or `.to_vec()`."
                }
                None if defined.iter().all(|new| new.0 != name) => {
                    notes.extend(self.may_lose_change(&name).then(|| {
                        format!("`{name}` may be moved by a statement here, so it keeps the value that it had before that statement. To keep changes, lend it with `&`, or move a `.clone()`.")
                    }));
                    continue;
                }
                None => {
                    notebook.forget(
                        &name,
                        "was moved into another value in the cell that made it. Move a `.clone()` of it there."
                            .to_owned(),
                    );
                    continue;
                }
            };
            notes.extend((!name.starts_with('_')).then(|| format!("`{name}` {reason}")));
            notebook.forget(&name, reason.to_owned());
        }
        (notebook, notes)
    }

    /// Whether the statement that moves a stored variable for good has another use of it, which might change it.
    fn may_lose_change(&self, name: &str) -> bool {
        let Some(&offset) = self.plan.last_uses.get(name) else { return false };
        let parts = self.cell.statements.iter().map(|statement| &statement.code).chain(&self.cell.last);
        let words = parts
            .filter(|part| part.holds_user_offset(offset))
            .flat_map(|part| part.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.filter(|word| *word == name).count() > 1
    }

    /// The code in which to look up places of `unit`: the unit's text, with the origins of this cell and its items.
    pub(crate) fn located_in(&self, unit: &Unit) -> Code {
        let function = self.function();
        let pieces = self.items.iter().map(|item| &item.code).chain([&function]);
        let mut pieces: Vec<_> =
            pieces.filter_map(|piece| Some((unit.source.find(&format!("\n{}", piece.text))? + 1, piece))).collect();
        pieces.sort_by_key(|piece| piece.0);
        let mut code = Code::default();
        for (start, piece) in pieces {
            if start >= code.text.len() {
                code.own(&unit.source[code.text.len()..start]).append(piece);
            }
        }
        code.own(&unit.source[code.text.len()..]);
        code
    }
}

pub(crate) fn preamble(items: &[Arc<Item>]) -> String {
    items.iter().fold(HEADER.to_owned(), |text, item| text + &item.code.text + "\n")
}

/// One crate that holds these cells, any of which it can be asked to run.
pub(crate) fn unit(items: &[Arc<Item>], drafts: &[&Draft]) -> Unit {
    let mut source = preamble(items);
    source.extend(drafts.iter().map(|draft| draft.function().text));
    let table: String = drafts.iter().map(|draft| format!("(\"{0}\", fitbook_cell_{0}),", draft.key)).collect();
    // evcxr calls the first when it starts, and the second ever after, since the engine always gives it the same state.
    for number in 0..2 {
        source += &format!(
            "#[unsafe(no_mangle)] pub extern \"C\" fn run_user_code_{number}(store: *mut u8) -> *mut u8 {{ ::fitbook::cell::run(&[{table}]); store }}\n"
        );
    }
    Unit { source, goal: drafts.first().map_or(Goal::Quick, |draft| draft.goal()) }
}
