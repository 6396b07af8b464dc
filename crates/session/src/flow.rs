//! Which names a cell reads and which it may change, for following a secret from cell to cell.

use std::collections::BTreeSet;

use crate::cell::{Cell, Kind, Syntax};

/// Types whose values change behind a `let` that is not `mut`.
const SHARED_STATE: &[&str] =
    &["Cell", "RefCell", "OnceCell", "Mutex", "RwLock", "OnceLock", "File", "channel", "atomic"];

#[derive(Debug, Default)]
pub struct Flow {
    /// The variables and items that it reads.
    pub reads: BTreeSet<String>,
    /// The variables that it defines.
    pub defines: BTreeSet<String>,
    /// Those of them that a later cell could change.
    pub changeable: BTreeSet<String>,
    /// For each name that its items define or extend, the names that they use.
    pub items: Vec<(String, BTreeSet<String>)>,
}

impl Flow {
    /// `None` if the text is not Rust, or has commands, so that nothing can be said of it.
    pub fn of(text: &str) -> Option<Self> {
        let cell = Cell::parse(text, 0, &[])
            .ok()
            .filter(|cell| cell.syntax == Syntax::Sound && cell.commands.iter().all(|line| line.starts_with(":dep")))?;
        let mut flow = Self::default();
        let shares =
            cell.mentions.iter().any(|name| SHARED_STATE.contains(&name.as_str()) || name.starts_with("Atomic"));
        for (name, is_mutable) in cell.defines() {
            flow.changeable.extend((is_mutable || shares).then(|| name.clone()));
            flow.defines.insert(name);
        }
        flow.reads = cell.mentions.difference(&flow.defines).chain(&cell.uses).cloned().collect();
        for item in cell.items.iter().filter(|item| item.kind != Kind::Import) {
            let extended =
                if let Kind::Impl(names) | Kind::Trait(names) = &item.kind { names.clone() } else { BTreeSet::new() };
            flow.items.extend(extended.into_iter().chain(item.name.clone()).map(|name| (name, item.mentions.clone())));
        }
        Some(flow)
    }
}
