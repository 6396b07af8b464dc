//! What the cells so far have defined.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::cell::{Cell, Item, Kind, Names};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable {
    /// As rustc writes it, with full paths.
    pub(crate) type_name: String,
    pub(crate) is_mutable: bool,
    /// A frame's rows and columns.
    pub(crate) frame: Option<(usize, Vec<String>)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Notebook {
    pub(crate) items: Vec<Arc<Item>>,
    pub(crate) variables: BTreeMap<String, Variable>,
    /// Why a name that the user may expect is no longer a variable.
    pub(crate) gone: BTreeMap<String, String>,
}

static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([^\s<>,;:&()\[\]]+)((?:::[^\s<>,;:&()\[\]]+)*)").expect("a valid pattern"));

/// The first name of each path in a type. For a type of the user's own, that is the item that defines it.
pub(crate) fn roots(type_name: &str) -> impl Iterator<Item = &str> {
    PATH.captures_iter(type_name).map(|path| path.extract::<2>().1[0])
}

/// A type without its paths, as in `Vec<DataFrame>`.
pub(crate) fn short_type(type_name: &str) -> String {
    PATH.replace_all(type_name, |path: &regex::Captures<'_>| path[0].rsplit("::").next().unwrap_or_default().to_owned())
        .into_owned()
}

impl Notebook {
    /// The notebook with the items of `cell`, and without those under the `discarded` keys.
    pub(crate) fn with_items(&self, cell: &Cell, discarded: &Names) -> Self {
        let is_known = |new: &Item| self.items.iter().any(|old| old.key == new.key && old.tokens == new.tokens);
        let changed = cell.items.iter().filter(|item| !is_known(item)).flat_map(|item| item.shapes.clone()).collect();
        let mut next = self.clone();
        next.forget_holders(changed);
        // The later definition of a name wins, whichever kind it is.
        next.variables.retain(|name, _| cell.items.iter().all(|item| item.key != *name || item.kind == Kind::Import));
        next.items.retain(|old| !discarded.contains(&old.key) && cell.items.iter().all(|new| new.key != old.key));
        next.items.extend(cell.items.iter().cloned());
        next
    }

    /// Forgets every variable that could hold a value whose layout depends on the `changed` names. `TypeId` ignores a
    /// struct's fields, so such a value would be read as garbage.
    pub(crate) fn forget_holders(&mut self, mut changed: Names) {
        let is_used = |name: &String| self.items.iter().any(|item| item.mentions.contains(name));
        let hides_types = |text: &str| text.contains("dyn") && (text.contains("Any") || text.contains("Error"));
        if changed.iter().any(is_used) {
            changed.extend(
                self.items.iter().filter(|item| hides_types(&item.tokens)).flat_map(|item| item.shapes.clone()),
            );
        }
        while let Some(item) =
            self.items.iter().find(|item| !item.shapes.is_subset(&changed) && !item.mentions.is_disjoint(&changed))
        {
            changed.extend(item.shapes.clone());
        }
        let any_changed = changed.iter().find(|name| is_used(name));
        let holders = self.variables.iter().filter_map(|(name, variable)| {
            let own = roots(&variable.type_name).find(|root| changed.contains(*root));
            let cause = own.or(any_changed.filter(|_| hides_types(&variable.type_name)).map(String::as_str))?;
            Some((
                name.clone(),
                format!("was dropped when the definition of `{cause}` changed. Run the cell that makes it again."),
            ))
        });
        for (name, reason) in holders.collect::<Vec<_>>() {
            self.forget(&name, reason);
        }
    }

    pub(crate) fn forget(&mut self, name: &str, reason: String) {
        self.variables.remove(name);
        self.gone.insert(name.to_owned(), reason);
    }

    /// The items that code with these names needs. Leaving out the rest keeps cells quick, and their cache entries valid.
    pub(crate) fn needed_items(&self, mut names: Names) -> Vec<Arc<Item>> {
        let defined: Names =
            self.items.iter().filter(|item| item.kind != Kind::Import).filter_map(|item| item.name.clone()).collect();
        let (mut needed, mut rest) = (Vec::new(), self.items.clone());
        loop {
            let is_needed = |item: &mut Arc<Item>| match &item.kind {
                Kind::Import => true,
                Kind::Impl(header) => header.intersection(&defined).all(|name| names.contains(name)),
                Kind::Trait(methods) if !methods.is_disjoint(&names) => true,
                _ => item.name.as_ref().is_some_and(|name| names.contains(name)),
            };
            let found: Vec<_> = rest.extract_if(.., is_needed).collect();
            if found.is_empty() {
                break;
            }
            names.extend(found.iter().flat_map(|item| item.mentions.clone()));
            needed.extend(found);
        }
        needed.sort_by_cached_key(|item| (!matches!(item.kind, Kind::Macro { .. }), item.key.clone()));
        needed
    }

    /// Whether a later cell could write this type.
    pub(crate) fn can_name(&self, type_name: &str) -> bool {
        let is_function = |root| self.items.iter().any(|item| item.kind == Kind::Function && item.key == root);
        !type_name.contains('{') && !type_name.contains("impl ") && !roots(type_name).any(is_function)
    }
}
