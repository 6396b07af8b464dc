//! The type of the expression before the cursor, found by following a chain of calls through the index.

use super::api::{Api, Entry};
use crate::notebook::{Notebook, short_type};

pub(super) struct Scope<'a> {
    /// The user's own items first.
    pub(super) apis: [&'a Api; 2],
    pub(super) notebook: &'a Notebook,
    pub(super) cell: &'a str,
}

/// The name of a type, and whether it is still inside a `Result`.
pub(super) struct Typed {
    pub(super) name: String,
    pub(super) is_result: bool,
}

pub(super) fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The characters that are neither in a string nor in a comment, and where the text of an unclosed string starts.
fn outside_strings(text: &str) -> (Vec<(usize, char)>, Option<usize>) {
    let (mut outside, mut opening) = (Vec::new(), None);
    let mut characters = text.char_indices();
    while let Some((offset, character)) = characters.next() {
        match (character, opening) {
            ('\\', Some(_)) => _ = characters.next(),
            ('"', Some(_)) => opening = None,
            (_, Some(_)) => {}
            ('"', None) if !text[..offset].ends_with('\'') => opening = Some(offset + 1),
            ('/', None) if text[offset..].starts_with("//") => _ = characters.find(|(_, character)| *character == '\n'),
            _ => outside.push((offset, character)),
        }
    }
    (outside, opening)
}

pub(super) fn open_string(text: &str) -> Option<usize> {
    outside_strings(text).1
}

/// The offset of the last `(` that is not closed.
pub(super) fn enclosing_call(text: &str) -> Option<usize> {
    let mut open = Vec::new();
    for (offset, character) in outside_strings(text).0 {
        match character {
            '(' => open.push(offset),
            ')' => _ = open.pop(),
            _ => {}
        }
    }
    open.pop()
}

/// Each `let name = …;` in `text`: the name, and the text up to the end of its value.
pub(super) fn definitions(text: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    let definition = |(offset, _): (usize, &str)| {
        let (statement, _) = text[offset..].split_once(';')?;
        let name =
            statement["let ".len()..].trim_start_matches("mut ").split(|character| !is_name_part(character)).next()?;
        (!name.is_empty()).then_some((name, &text[..offset + statement.len()]))
    };
    text.match_indices("let ").filter_map(definition).collect::<Vec<_>>().into_iter()
}

impl Scope<'_> {
    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.apis.iter().flat_map(|api| &api.entries)
    }

    /// What belongs to a type, its traits or a module. The empty name is the prelude.
    pub(super) fn members<'a>(&'a self, owner: &str) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let traits =
            self.apis.iter().flat_map(|api| &api.implementations).filter(|(_, implementor)| implementor == owner);
        let owners: Vec<_> = traits.map(|(name, _)| name.clone()).chain([owner.to_owned()]).collect();
        self.entries().filter(move |entry| owners.contains(&entry.owner))
    }

    /// The type of the expression that `text` ends with.
    pub(super) fn type_of(&self, text: &str) -> Option<Typed> {
        self.follow(text, 60)
    }

    fn follow(&self, text: &str, steps: usize) -> Option<Typed> {
        let (text, steps) = (text.trim_end(), steps.checked_sub(1)?);
        if let Some(inner) = text.strip_suffix('?') {
            return Some(Typed { is_result: false, ..self.follow(inner, steps)? });
        }
        let callee = text.strip_suffix(')').and_then(|call| Some(&call[..enclosing_call(call)?]));
        let named = callee.unwrap_or(text);
        let (before, name) = named.split_at(named.trim_end_matches(is_name_part).len());
        let owner = match (before.strip_suffix('.'), before.strip_suffix("::")) {
            (Some(receiver), _) => {
                let receiver = self.follow(receiver, steps)?;
                if ["clone", "unwrap", "expect"].contains(&name) {
                    return Some(Typed { is_result: receiver.is_result && name == "clone", ..receiver });
                }
                receiver.name
            }
            (_, Some(path)) => path[path.trim_end_matches(is_name_part).len()..].to_owned(),
            _ if callee.is_some() => String::new(),
            _ => {
                if let Some((_, value)) = definitions(before).rfind(|definition| definition.0 == name) {
                    return self.follow(value, steps);
                }
                let type_name = short_type(&self.notebook.variables.get(name)?.type_name);
                return Some(Typed {
                    name: type_name.trim_start_matches('&').split('<').next()?.to_owned(),
                    is_result: false,
                });
            }
        };
        let entry = self.members(&owner).find(|entry| entry.name == name)?;
        Some(Typed {
            name: if entry.returns == "Self" { owner } else { entry.returns.clone() },
            is_result: entry.is_fallible,
        })
    }
}
