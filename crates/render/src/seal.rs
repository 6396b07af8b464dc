//! Expected answers in the form of fitbook's `Sealed`, which `check` reads and a student does not.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use proc_macro2::{Delimiter, Group, TokenTree};
use regex::Regex;
use serde_json::Value;
use syn::{Expr, Lit};

/// A longer call holds no answer that someone wrote out.
const MOST_CALL_BYTES: usize = 10_000;

static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:^|[^.\w])check\s*\(").expect("a valid pattern"));

/// The source with each answer that is written out in a call of `check` sealed, unless `stub` stands inside it.
///
/// Each call is read by itself, since it may be in a comment, or in a cell with blanks that is not yet Rust.
pub(crate) fn with_sealed_checks(source: &str, stub: &str) -> String {
    let (mut sealed, mut done) = (String::new(), 0);
    for open in CALL.find_iter(source).map(|call| call.end() - 1) {
        let line = source[..open].rsplit('\n').next().unwrap_or_default();
        let is_quoted = line.matches('"').count() % 2 == 1;
        let Some((place, value)) = arguments(&source[open..]).as_ref().and_then(expected_answer) else { continue };
        let place = open + place.start..open + place.end;
        if !is_quoted && place.start >= done && !source[place.clone()].contains(stub) {
            sealed +=
                &format!("{}Sealed(\"{}\")", &source[done..place.start], STANDARD_NO_PAD.encode(value.to_string()));
            done = place.end;
        }
    }
    sealed + &source[done..]
}

/// The brackets that `text` starts with, and what they hold.
fn arguments(text: &str) -> Option<Group> {
    let mut ends = text[..text.floor_char_boundary(MOST_CALL_BYTES)].match_indices(')');
    match ends.find_map(|(end, _)| fitbook_session::tokens(&text[..=end]))?.into_iter().next()? {
        TokenTree::Group(group) => Some(group),
        _ => None,
    }
}

/// Where the last of several arguments stands, and its value if that is written out.
fn expected_answer(arguments: &Group) -> Option<(Range<usize>, Value)> {
    let tokens: Vec<_> = arguments.stream().into_iter().collect();
    let each = tokens.split(|token| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ','));
    let last = each.skip(1).filter(|argument| !argument.is_empty()).last()?;
    let value = written_value(&syn::parse2(last.iter().cloned().collect()).ok()?)?;
    Some((last.first()?.span().byte_range().start..last.last()?.span().byte_range().end, value))
}

/// A literal, or a list, tuple or matrix of them, as JSON. A matrix is a list of its rows.
fn written_value(expression: &Expr) -> Option<Value> {
    let decimal = |number: Option<f64>| number.map(Value::from);
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(whole) if !whole.suffix().starts_with('f') => whole.base10_parse::<i64>().ok().map(Value::from),
            Lit::Int(whole) => decimal(whole.base10_parse().ok()),
            Lit::Float(number) => decimal(number.base10_parse().ok()),
            Lit::Str(text) => Some(text.value().into()),
            Lit::Bool(truth) => Some(truth.value.into()),
            _ => None,
        },
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => {
            let size = written_value(expr)?;
            size.as_i64().map(|whole| Value::from(-whole)).or_else(|| decimal(Some(-size.as_f64()?)))
        }
        Expr::Cast(syn::ExprCast { expr, ty, .. }) => match &**ty {
            syn::Type::Path(name) if name.path.is_ident("f64") || name.path.is_ident("f32") => {
                decimal(written_value(expr)?.as_f64())
            }
            _ => written_value(expr).filter(Value::is_i64),
        },
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Reference(syn::ExprReference { expr, .. }) => {
            written_value(expr)
        }
        Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            elems.iter().map(written_value).collect()
        }
        Expr::Macro(call) if call.mac.path.is_ident("vec") => {
            let list = TokenTree::from(Group::new(Delimiter::Bracket, call.mac.tokens.clone()));
            written_value(&syn::parse2(list.into()).ok()?)
        }
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else { return None };
            let names: Vec<_> = function.path.segments.iter().map(|name| name.ident.to_string()).collect();
            match (&names.join("::")[..], written_value(call.args.first()?)?) {
                ("Matrix::from_rows", rows) => Some(rows),
                ("Matrix::column", Value::Array(cells)) => Some(cells.into_iter().map(|cell| vec![cell]).collect()),
                _ => None,
            }
        }
        _ => None,
    }
}
