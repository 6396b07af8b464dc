//! The one error type.

use std::fmt;

/// What went wrong, where, and what to try.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<str>);

/// A result whose error is [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with a message of your own.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into().into())
    }
}

/// Returns early with a formatted [`Error`].
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format!($($message)*)))
    };
}
pub(crate) use fail;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

// `unwrap`, `main` and evcxr all print errors with `Debug`, and a student should see the message there too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

macro_rules! from_message {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::new(error.to_string())
            }
        }
    )*};
}
from_message!(
    polars::error::PolarsError,
    std::io::Error,
    std::num::ParseFloatError,
    std::num::ParseIntError,
    String,
    &str
);

/// Lists up to `most` names in back-ticks, and counts the rest.
pub(crate) fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(most).map(|name| format!("`{}`", shortened(name.as_ref(), 60))).collect();
    match names.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// Cuts `text` to `most` characters, the last being an ellipsis.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        None => text.to_owned(),
        Some(_) => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// Says which of `known` the user may have meant by `typed`; `plural` names them, as in "columns".
pub(crate) fn suggestion<'a>(typed: &str, plural: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let typed = typed.trim().to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let edits = strsim::normalized_damerau_levenshtein(&typed, &name);
        if typed.len() > 2 && name.contains(&typed) { edits.max(0.7) } else { edits }
    };
    let mut near: Vec<_> = known.iter().map(|name| (likeness(name), *name)).filter(|(like, _)| *like >= 0.5).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near: Vec<_> = near.iter().take(3).map(|(_, name)| format!("`{name}`")).collect();
    match (near.is_empty(), known.is_empty()) {
        (false, _) => format!("Did you mean {}?", near.join(" or ")),
        (true, false) => format!("The {plural} are {}.", listed(known, 20)),
        (true, true) => format!("There are no {plural}."),
    }
}
