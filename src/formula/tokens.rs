//! A formula's text as tokens, and errors that point at one.

use std::ops::Range;

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Name(String),
    Number(f64),
    /// Text in single or double quotes.
    Quoted(String),
    Symbol(char),
    End,
}

/// An error that shows the formula and underlines `place`, a range of bytes.
pub(super) fn error_at(text: &str, place: Range<usize>, message: &str) -> Error {
    let before: Vec<_> = text[..place.start].chars().collect();
    let before: String = before[before.len().saturating_sub(70)..].iter().collect();
    let rest: String = text[place.start..].chars().take(70).collect();
    let marks = "^".repeat(text[place].chars().count().clamp(1, 70));
    let line = format!("{before}{rest}").replace(['\n', '\r', '\t'], " ");
    Error::new(format!("{message}\n    {line}\n    {}{marks}", " ".repeat(before.chars().count())))
}

pub(super) fn tokens(text: &str) -> Result<Vec<(Token, Range<usize>)>> {
    let in_name = |character: char| character.is_alphanumeric() || ['_', '.'].contains(&character);
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let word = rest.find(|character| !in_name(character)).unwrap_or(rest.len());
        let number = fast_float2::parse_partial::<f64, _>(rest).ok().filter(|(_, length)| *length >= word);
        let (token, length) = match (first, number) {
            _ if first.is_whitespace() => {
                start += first.len_utf8();
                continue;
            }
            ('`' | '"' | '\'', _) => {
                let Some((inner, _)) = rest[1..].split_once(first) else {
                    return Err(error_at(text, start..start + 1, "This quotation mark is never closed."));
                };
                (if first == '`' { Token::Name(inner.into()) } else { Token::Quoted(inner.into()) }, inner.len() + 2)
            }
            ('0'..='9' | '.', Some((value, length))) => (Token::Number(value), length),
            ('.', _) if word == 1 => (Token::Symbol('.'), 1),
            _ if word > 0 => (Token::Name(rest[..word].into()), word),
            _ => (Token::Symbol(first), first.len_utf8()),
        };
        tokens.push((token, start..start + length));
        start += length;
    }
    tokens.push((Token::End, start..start));
    Ok(tokens)
}
