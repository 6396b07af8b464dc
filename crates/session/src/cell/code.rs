//! Generated Rust that remembers where each part came from.

use std::ops::Range;
use std::sync::Arc;

/// A cell as it was typed.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) number: usize,
    pub(crate) text: String,
}

/// What a line of our own does with a variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Take,
    Restore,
    Keep,
    Drop,
    Snapshot,
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// Copied from this offset.
    User(Arc<Source>, usize),
    Variable(Role, String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    pub(crate) text: String,
    parts: Vec<(Range<usize>, Origin)>,
}

impl Code {
    pub(crate) fn own(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    pub(crate) fn marked(&mut self, text: &str, origin: Origin) -> &mut Self {
        self.parts.push((self.text.len()..self.text.len() + text.len(), origin));
        self.own(text)
    }

    pub(crate) fn user(&mut self, source: &Arc<Source>, range: Range<usize>) -> &mut Self {
        self.marked(&source.text[range.clone()], Origin::User(source.clone(), range.start))
    }

    pub(crate) fn append(&mut self, other: &Self) -> &mut Self {
        let shift = self.text.len();
        self.parts
            .extend(other.parts.iter().map(|(range, origin)| (range.start + shift..range.end + shift, origin.clone())));
        self.own(&other.text)
    }

    /// Where the byte at `offset` came from, if it is not plain wrapping.
    pub(crate) fn origin(&self, offset: usize) -> Option<Origin> {
        let (range, origin) = self.parts.iter().find(|(range, _)| range.contains(&offset))?;
        Some(match origin {
            Origin::User(source, start) => Origin::User(source.clone(), start + offset - range.start),
            variable => variable.clone(),
        })
    }

    pub(crate) fn holds_user_offset(&self, offset: usize) -> bool {
        self.parts.iter().any(|(range, origin)| matches!(origin, Origin::User(_, start) if (*start..start + range.len()).contains(&offset)))
    }

    /// The user's text that lies within `range`, or that ends where an empty `range` stands.
    pub(crate) fn user_range(&self, range: &Range<usize>) -> Option<(Arc<Source>, Range<usize>)> {
        let starts_inside =
            |part: &Range<usize>| part.contains(&range.start) || (range.is_empty() && part.end == range.start);
        let (part, Origin::User(source, start)) = self.parts.iter().find(|(part, _)| starts_inside(part))? else {
            return None;
        };
        let start = start + range.start - part.start;
        let mut ends =
            self.parts.iter().filter(|(part, _)| part.start < range.end).filter_map(|(part, origin)| match origin {
                Origin::User(other, offset) if Arc::ptr_eq(other, source) => {
                    Some(offset + range.end.min(part.end) - part.start)
                }
                _ => None,
            });
        let end = ends.next_back().unwrap_or(start).max(start);
        Some((source.clone(), source.text.floor_char_boundary(start)..source.text.floor_char_boundary(end)))
    }
}
