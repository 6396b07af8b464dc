//! The names that a piece of Rust may refer to. Too many is harmless; too few would hide a variable from its cell.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;

pub(crate) type Names = BTreeSet<String>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Mentions {
    pub(crate) all: Names,
    /// Those that could be variables: not a field, a method, a macro or a part of a path.
    pub(crate) variables: Names,
}

/// `{name}` and `{:name$}` in a format string.
static CAPTURE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([^\s{}:]+)|([A-Za-z_][A-Za-z0-9_]*)\$").expect("a valid pattern"));

impl Mentions {
    pub(crate) fn of(tokens: TokenStream) -> Self {
        let mut mentions = Self::default();
        mentions.add(tokens);
        mentions
    }

    fn add(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is = |place: Option<usize>, symbol: char| matches!(place.and_then(|place| tokens.get(place)), Some(TokenTree::Punct(found)) if found.as_char() == symbol);
        for (place, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => self.add(group.stream()),
                TokenTree::Ident(name) => {
                    let is_member = is(place.checked_sub(1), '.') && !is(place.checked_sub(2), '.');
                    let is_macro = is(Some(place + 1), '!') && !is(Some(place + 2), '=');
                    let starts_path = is(Some(place + 1), ':') && is(Some(place + 2), ':');
                    if !(is_member || is_macro || starts_path) {
                        self.variables.insert(name.to_string());
                    }
                    self.all.insert(name.to_string());
                }
                TokenTree::Literal(literal) => {
                    for capture in CAPTURE.captures_iter(&literal.to_string()) {
                        let name = capture.extract::<1>().1[0];
                        self.variables.insert(name.to_owned());
                        self.all.insert(name.to_owned());
                    }
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
}
