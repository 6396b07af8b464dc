//! Compiling queued cells together, while an earlier one runs.
//!
//! A cell's function cannot be written until the types of the variables before it are known. So one quick compile first
//! forecasts them all, and a second builds the very functions that running the cells one by one would write. They go
//! into the cache under the same keys. A wrong forecast therefore costs time, but cannot change a result.

use std::sync::Arc;
use std::thread::JoinHandle;

use crate::cell::{Cell, Code, Names, Syntax};
use crate::compile::{Compiled, Compiler, Goal, Hint, Unit, label};
use crate::draft::{self, Draft, Plan};
use crate::notebook::{Notebook, Variable};

const MOST_CELLS: usize = 60;

pub(crate) struct Ahead {
    cells: Vec<String>,
    thread: JoinHandle<()>,
}

impl Ahead {
    /// Starts on the `queued` cells. They follow `current`, which the caller compiles itself.
    pub(crate) fn start(
        compiler: &Compiler,
        notebook: &Notebook,
        current: &Arc<Cell>,
        queued: &[String],
    ) -> Option<Self> {
        let texts: Vec<_> = queued.iter().take(MOST_CELLS).cloned().collect();
        let (compiler, notebook, current, cells) = (compiler.clone(), notebook.clone(), current.clone(), texts.clone());
        let work = move || {
            let parsed = texts
                .iter()
                .map_while(|text| Cell::parse(text, 0, &notebook.items).ok())
                .take_while(|cell| cell.syntax == Syntax::Sound && cell.commands.is_empty());
            let cells = [current].into_iter().chain(parsed.map(Arc::new)).collect();
            compile_all(&compiler, &notebook, cells);
        };
        let thread = (cells.len() > 1)
            .then(|| std::thread::Builder::new().stack_size(crate::PARSER_STACK).spawn(work).ok())??;
        Some(Self { cells, thread })
    }

    pub(crate) fn covers(&self, text: &str) -> bool {
        self.cells.iter().any(|cell| cell == text)
    }

    pub(crate) fn wait(self) {
        // If it panicked, the cells are simply compiled one by one.
        let _ = self.thread.join();
    }
}

fn compile_all(compiler: &Compiler, notebook: &Notebook, mut cells: Vec<Arc<Cell>>) {
    cells.truncate(without_redefinition(notebook, &cells));
    let Some(types) = forecast(compiler, notebook, &mut cells) else { return };
    let mut notebook = notebook.clone();
    let mut drafts = Vec::new();
    for (index, cell) in cells.iter().enumerate() {
        let before = notebook.clone();
        let draft = Draft::new(cell, &before, Plan::default());
        notebook = draft.notebook.clone();
        for (name, is_mutable) in cell.defines() {
            match types.types.get(&label(&index, &name)).filter(|type_name| notebook.can_name(type_name)) {
                Some(type_name) => {
                    notebook.variables.insert(name, Variable { type_name: type_name.clone(), is_mutable, frame: None })
                }
                None => notebook.variables.remove(&name),
            };
        }
        let is_new =
            drafts.iter().all(|(other, _): &(Draft, _)| other.key != draft.key) && compiler.hint(&draft.key).is_none();
        if index > 0 && cell.has_rust() && is_new {
            drafts.push((draft, before));
        }
    }
    // A cell may share a unit only if the items of later cells change nothing that it names.
    let keys = |items: &[Arc<crate::cell::Item>]| items.iter().map(|item| item.code.text.clone()).collect::<Vec<_>>();
    drafts.retain(|(draft, _)| keys(&notebook.needed_items(draft.names())) == keys(&draft.items));
    let (fast, mut quick): (Vec<_>, Vec<_>) = drafts.into_iter().partition(|(draft, _)| draft.goal() == Goal::Fast);
    let second_half = quick.split_off(if fast.is_empty() && quick.len() > 8 { quick.len() / 2 } else { quick.len() });
    std::thread::scope(|scope| {
        for group in [quick, second_half, fast] {
            scope.spawn(|| compile_group(compiler, &notebook, group));
        }
    });
}

/// How many of the cells come before one that changes an item. One crate cannot hold both of its definitions.
fn without_redefinition(notebook: &Notebook, cells: &[Arc<Cell>]) -> usize {
    let mut items = notebook.with_items(&cells[0], &Names::new()).items;
    let is_consistent = |cell: &&Arc<Cell>| {
        let differs =
            cell.items.iter().any(|new| items.iter().any(|old| old.key == new.key && old.code.text != new.code.text));
        items.extend(cell.items.iter().cloned());
        !differs
    };
    1 + cells[1..].iter().take_while(is_consistent).count()
}

/// The types of the cells' variables, labelled by the cell's index. `cells` is cut short before any that has an error.
fn forecast(compiler: &Compiler, notebook: &Notebook, cells: &mut Vec<Arc<Cell>>) -> Option<Compiled> {
    for _ in 0..3 {
        if cells.len() < 3 {
            return None;
        }
        let (unit, starts) = forecast_unit(notebook, cells);
        let compiled = compiler.compile(&unit).ok()?;
        let Some(first_error) = compiled.errors().flat_map(|error| error.primary_offsets()).min() else {
            return compiled.errors().next().is_none().then_some(compiled.clone());
        };
        cells.truncate(starts.partition_point(|&start| start <= first_error).saturating_sub(1));
    }
    None
}

/// One function with a closure for each cell, and the offset where each cell starts.
fn forecast_unit(notebook: &Notebook, cells: &[Arc<Cell>]) -> (Unit, Vec<usize>) {
    let last = cells.iter().fold(notebook.clone(), |notebook, cell| notebook.with_items(cell, &Names::new()));
    let stored: Vec<_> =
        last.variables.iter().filter(|(name, _)| cells.iter().any(|cell| cell.uses.contains(*name))).collect();
    let in_types =
        stored.iter().flat_map(|(_, variable)| crate::notebook::roots(&variable.type_name)).map(str::to_owned);
    let names = cells.iter().flat_map(|cell| cell.mentions.clone()).chain(in_types).collect();
    let mut code = Code::default();
    code.own(&draft::preamble(&last.needed_items(names))).own("pub fn fitbook_forecast() {\n");
    let kind =
        |index: &dyn std::fmt::Display, name: &str| format!("fitbook_kind_{index}_{}", name.trim_start_matches("r#"));
    let mut kinds = std::collections::BTreeMap::new();
    for (name, variable) in stored {
        code.own(&format!(
            "let {} = ::fitbook::cell::Kind::<{}>(::std::marker::PhantomData);\n",
            kind(&"", name),
            variable.type_name
        ));
        kinds.insert(name.clone(), kind(&"", name));
    }
    let mut starts = Vec::new();
    for (index, cell) in cells.iter().enumerate() {
        starts.push(code.text.len());
        let defined: Vec<_> = cell.defines().into_iter().map(|variable| variable.0).collect();
        defined.iter().for_each(|name| {
            _ = code.own(&format!("let {} = ::fitbook::cell::Kind(::std::marker::PhantomData);\n", kind(&index, name)))
        });
        code.own("::fitbook::cell::attempt(|| {\n");
        kinds
            .iter()
            .filter(|(name, _)| cell.uses.contains(*name))
            .for_each(|(name, kind)| _ = code.own(&format!("let mut {name} = {kind}.value();\n")));
        for (place, statement) in cell.statements.iter().enumerate() {
            code.append(&statement.code);
            let is_final = |name: &String| {
                cell.statements[place + 1..].iter().flat_map(|later| &later.defines).all(|later| later.0 != *name)
            };
            for (name, _) in statement.defines.iter().filter(|variable| is_final(&variable.0)) {
                let (label, kind) = (label(&index, name), kind(&index, name));
                code.own(&format!("let {label} = ::fitbook::cell::forecast(&{kind}, &{name});\n"));
            }
        }
        cell.last.iter().for_each(|last| _ = code.own("let _ = &(").append(last).own(");\n"));
        code.own("::std::result::Result::Ok(())\n});\n");
        kinds.extend(defined.into_iter().map(|name| (name.clone(), kind(&index, &name))));
    }
    (Unit { source: code.text + "}\n", goal: Goal::Types }, starts)
}

/// Compiles the drafts as one unit, mending or leaving out those with errors, and tells the cache where each is.
fn compile_group(compiler: &Compiler, notebook: &Notebook, mut group: Vec<(Draft, Notebook)>) {
    for _ in 0..4 {
        if group.is_empty() {
            return;
        }
        let drafts: Vec<_> = group.iter().map(|(draft, _)| draft).collect();
        let unit =
            draft::unit(&notebook.needed_items(drafts.iter().flat_map(|draft| draft.names()).collect()), &drafts);
        let Ok(compiled) = compiler.compile(&unit) else { return };
        if compiled.errors().next().is_none() {
            return drafts.iter().for_each(|draft| {
                compiler.remember(&draft.key, &Hint { unit: unit.clone(), plan: draft.plan.clone() })
            });
        }
        let mend = |(draft, before): (Draft, Notebook)| {
            let code = draft.located_in(&unit);
            let is_own =
                |error: &&crate::compile::Diagnostic| error.offsets().any(|offset| code.origin(offset).is_some());
            match &compiled.errors().filter(is_own).collect::<Vec<_>>()[..] {
                [] => Some((draft, before)),
                errors => draft
                    .mended(errors, &code)
                    .filter(|plan| plan.discarded.is_empty())
                    .map(|plan| (Draft::new(&draft.cell, &before, plan), before)),
            }
        };
        group = group.into_iter().filter_map(mend).collect();
    }
}
