//! The few changes that are made to the user's own code, so that it can be interrupted and finds its files.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::code::{Code, Source};

/// Methods that start a loop without the word for one.
const LOOPING_METHODS: &[&str] = &[
    "iter",
    "iter_mut",
    "into_iter",
    "chars",
    "chunks",
    "windows",
    "sort",
    "sort_by",
    "sort_unstable",
    "sort_unstable_by",
];

/// The toolkit's stand-in for a function of the standard library that blocks.
pub(super) fn stand_in(module: &str, function: &str) -> Option<&'static str> {
    match (module, function) {
        ("thread", "sleep") => Some("::fitbook::cell::sleep"),
        ("io", "stdin") => Some("::fitbook::cell::stdin"),
        _ => None,
    }
}

#[derive(Default)]
pub(super) struct Rewrite {
    edits: Vec<(Range<usize>, &'static str)>,
    /// Whether the code loops, and so is worth optimising.
    pub(super) is_hot: bool,
    is_const: bool,
}

impl Rewrite {
    pub(super) fn of(visit: impl FnOnce(&mut Self)) -> Self {
        let mut rewrite = Self::default();
        visit(&mut rewrite);
        rewrite.edits.sort_by_key(|edit| edit.0.start);
        rewrite
    }

    pub(super) fn apply(&self, source: &Arc<Source>, range: Range<usize>) -> Code {
        let mut code = Code::default();
        let mut from = range.start;
        for (replaced, text) in self.edits.iter().filter(|edit| range.contains(&edit.0.start)) {
            code.user(source, from..replaced.start).own(text);
            from = replaced.end;
        }
        code.user(source, from..range.end);
        code
    }

    fn note_loop(&mut self, body: &syn::Block) {
        if !self.is_const {
            let inside = body.brace_token.span.open().byte_range().end;
            self.edits.push((inside..inside, "::fitbook::cell::poll();"));
            self.is_hot = true;
        }
    }

    fn wrap(&mut self, range: Range<usize>, before: &'static str, after: &'static str) {
        self.edits.extend([(range.start..range.start, before), (range.end..range.end, after)]);
    }

    /// Makes the relative paths of `include_str!` and its kin start at the notebook's folder.
    fn anchor_includes(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (place, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            let is_include =
                place >= 2 && ["include", "include_str", "include_bytes"].contains(&&*tokens[place - 2].to_string());
            match syn::parse2::<syn::LitStr>(group.stream())
                .ok()
                .filter(|path| is_include && Path::new(&path.value()).is_relative())
            {
                Some(path) => self.wrap(path.span().byte_range(), "concat!(env!(\"FITBOOK_FOLDER\"), \"/\", ", ")"),
                None => self.anchor_includes(group.stream()),
            }
        }
    }

    fn with_const(&mut self, is_const: bool, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_const, is_const);
        visit(self);
        self.is_const = outer;
    }
}

impl Visit<'_> for Rewrite {
    fn visit_expr(&mut self, expression: &syn::Expr) {
        match expression {
            syn::Expr::ForLoop(syn::ExprForLoop { body, .. })
            | syn::Expr::While(syn::ExprWhile { body, .. })
            | syn::Expr::Loop(syn::ExprLoop { body, .. }) => {
                self.note_loop(body);
            }
            syn::Expr::MethodCall(call) => {
                let mut receivers = std::iter::successors(Some(&*call.receiver), |outer| {
                    if let syn::Expr::MethodCall(inner) = outer { Some(&*inner.receiver) } else { None }
                });
                let on_range = receivers.any(|receiver| matches!(receiver, syn::Expr::Paren(inner) if matches!(*inner.expr, syn::Expr::Range(_))));
                // A collection's size bounds a loop over it, but a range can be endless.
                let polls = on_range && !self.is_const;
                for argument in call.args.iter().filter(|_| polls) {
                    if let syn::Expr::Closure(closure) = argument {
                        self.wrap(closure.body.span().byte_range(), "{ ::fitbook::cell::poll(); ", " }");
                    }
                }
                self.is_hot |= on_range || LOOPING_METHODS.iter().any(|method| call.method == method);
            }
            syn::Expr::Path(syn::ExprPath { path, .. }) => {
                let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
                let own = match &names[..] {
                    [module, function] => stand_in(module, function),
                    [first, module, function] if first == "std" => stand_in(module, function),
                    _ => None,
                };
                self.edits.extend(own.map(|own| (path.span().byte_range(), own)));
            }
            _ => {}
        }
        self.with_const(self.is_const || matches!(expression, syn::Expr::Const(_)), |this| {
            visit::visit_expr(this, expression)
        });
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        // Only these are known to take plain expressions, and not to look at how they are written.
        let is_plain =
            ["print", "println", "eprint", "eprintln", "format", "vec"].iter().any(|name| call.path.is_ident(name));
        if let Some(Ok(arguments)) =
            is_plain.then(|| call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated))
        {
            return arguments.iter().for_each(|argument| self.visit_expr(argument));
        }
        self.anchor_includes(call.to_token_stream());
        let names = super::Mentions::of(call.tokens.clone()).all;
        self.is_hot |= LOOPING_METHODS.iter().chain(&["for", "while", "loop"]).any(|name| names.contains(*name));
    }

    fn visit_item(&mut self, item: &syn::Item) {
        let is_const = match item {
            syn::Item::Fn(function) => function.sig.constness.is_some(),
            _ => !matches!(item, syn::Item::Impl(_) | syn::Item::Trait(_) | syn::Item::Mod(_)),
        };
        self.with_const(is_const, |this| visit::visit_item(this, item));
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        let is_const = !matches!(item, syn::ImplItem::Fn(function) if function.sig.constness.is_none());
        self.with_const(is_const, |this| visit::visit_impl_item(this, item));
    }
}
