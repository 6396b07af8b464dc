//! A cell cut into commands, items, statements and a last value.

mod code;
mod item;
mod mentions;
mod rewrite;

use std::sync::Arc;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

pub(crate) use code::{Code, Origin, Role, Source};
pub(crate) use item::{Item, Kind};
pub(crate) use mentions::{Mentions, Names};
use rewrite::Rewrite;

use crate::Failure;

const MOST_BYTES: usize = 1 << 20;
const MOST_NESTING: usize = 200;
/// Macros that have no value worth showing, or never give one.
const STATEMENT_MACROS: &[&str] = &["panic", "todo", "unimplemented", "unreachable", "thread_local"];

#[derive(Debug)]
pub(crate) struct Statement {
    pub(crate) code: Code,
    /// The variables that it defines, and whether each is mutable.
    pub(crate) defines: Vec<(String, bool)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Syntax {
    Sound,
    /// It has tokens but no grammar. rustc has the better words for that.
    Ungrammatical,
    /// A bracket or a quotation mark does not close, and so would run on into our wrapping.
    Unbalanced,
}

#[derive(Debug)]
pub(crate) struct Cell {
    pub(crate) source: Arc<Source>,
    /// The lines at its top that start with a colon.
    pub(crate) commands: Vec<String>,
    pub(crate) items: Vec<Arc<Item>>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) last: Option<Code>,
    /// Every name in its statements.
    pub(crate) mentions: Names,
    /// The names that it may use as variables before it defines them itself.
    pub(crate) uses: Names,
    pub(crate) is_hot: bool,
    pub(crate) syntax: Syntax,
}

#[derive(Default)]
struct Bindings(Vec<(String, bool)>);

impl Visit<'_> for Bindings {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.0.push((pattern.ident.to_string(), pattern.mutability.is_some() && pattern.by_ref.is_none()));
        visit::visit_pat_ident(self, pattern);
    }
}

/// The commands, and where the Rust starts.
fn commands(text: &str) -> (Vec<String>, usize) {
    let (mut commands, mut start, mut offset) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        offset += line.len();
        match line.trim() {
            command if command.starts_with(':') && !command.starts_with("::") => {
                commands.push(command.to_owned());
                start = offset;
            }
            // Lints are off already, and no other attribute of a crate means anything in a cell.
            attribute if attribute.starts_with("#![") && attribute.ends_with(']') => start = offset,
            other if other.is_empty() || other.starts_with("//") => {}
            _ => break,
        }
    }
    (commands, start)
}

fn nesting(tokens: &TokenStream) -> usize {
    let mut level = vec![tokens.clone()];
    let mut depth = 0;
    while !level.is_empty() && depth <= MOST_NESTING {
        level = level
            .into_iter()
            .flatten()
            .filter_map(
                |token| if let proc_macro2::TokenTree::Group(group) = token { Some(group.stream()) } else { None },
            )
            .collect();
        depth += 1;
    }
    depth
}

fn is_shown(statement: &syn::Stmt) -> bool {
    let has_value = |call: &syn::Macro| !STATEMENT_MACROS.iter().any(|name| call.path.is_ident(name));
    match statement {
        syn::Stmt::Expr(syn::Expr::Macro(call), None) => has_value(&call.mac),
        syn::Stmt::Expr(value, None) => {
            !matches!(value, syn::Expr::ForLoop(_) | syn::Expr::While(_) | syn::Expr::Assign(_) | syn::Expr::Return(_))
        }
        syn::Stmt::Macro(call) => {
            call.semi_token.is_none()
                && has_value(&call.mac)
                && !matches!(call.mac.delimiter, syn::MacroDelimiter::Brace(_))
        }
        _ => false,
    }
}

/// The statics in an item, at any depth.
#[derive(Default)]
struct Statics<'a>(Vec<&'a syn::ItemStatic>);

impl<'a> Visit<'a> for Statics<'a> {
    fn visit_item_static(&mut self, definition: &'a syn::ItemStatic) {
        self.0.push(definition);
    }
}

impl Cell {
    /// `earlier` are the items of earlier cells, among which are the macros that this one may call.
    pub(crate) fn parse(text: &str, number: usize, earlier: &[Arc<Item>]) -> Result<Self, Failure> {
        if text.len() > MOST_BYTES {
            return Err(Failure::new(
                "Error",
                "The cell is longer than the limit of 1 MB. Put data in a file, and use `read_table`.",
            ));
        }
        let (commands, start) = commands(text);
        let mut cell = Self {
            source: Arc::new(Source { number, text: text.to_owned() }),
            commands,
            items: Vec::new(),
            statements: Vec::new(),
            last: None,
            mentions: Names::new(),
            uses: Names::new(),
            is_hot: false,
            syntax: Syntax::Sound,
        };
        let outcome = cell.read(start, earlier);
        // proc-macro2 keeps every text that it has read until told otherwise.
        proc_macro2::extra::invalidate_current_thread_spans();
        outcome.map(|()| cell)
    }

    fn read(&mut self, start: usize, earlier: &[Arc<Item>]) -> Result<(), Failure> {
        // Spaces stand in for the commands, so that offsets are those of the text as typed.
        let rust = " ".repeat(start) + &self.source.text[start..];
        let tokens = rust.parse::<TokenStream>();
        if tokens.as_ref().is_ok_and(|tokens| nesting(tokens) > MOST_NESTING) {
            return Err(Failure::new(
                "Error",
                format!("The cell nests brackets more than {MOST_NESTING} deep, which is the limit."),
            ));
        }
        // A last `let` may lack its semicolon.
        let parse = |text: &str| syn::Block::parse_within.parse_str(text);
        let Ok(statements) = parse(&rust).or_else(|_| parse(&format!("{rust}\n;"))) else {
            self.syntax = if tokens.is_ok() { Syntax::Ungrammatical } else { Syntax::Unbalanced };
            let Mentions { all, variables } = Mentions::of(tokens.unwrap_or_default());
            (self.mentions, self.uses) = (all, variables);
            let mut code = Code::default();
            code.user(&self.source, start..rust.len());
            self.statements.push(Statement { code, defines: Vec::new() });
            return Ok(());
        };
        for (index, statement) in statements.iter().enumerate() {
            let writes_items = |call: &syn::Macro| {
                let definition = earlier
                    .iter()
                    .chain(&self.items)
                    .rfind(|item| item.name.as_ref().is_some_and(|name| call.path.is_ident(name)));
                definition.is_some_and(|item| item.kind == Kind::Macro { writes_items: true })
            };
            match statement {
                syn::Stmt::Item(item) => self.add_item(item),
                syn::Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) if writes_items(mac) => {
                    self.add_item(
                        &syn::ItemMacro {
                            attrs: attrs.clone(),
                            ident: None,
                            mac: mac.clone(),
                            semi_token: *semi_token,
                        }
                        .into(),
                    );
                }
                _ => self.add(statement, index + 1 == statements.len()),
            }
        }
        Ok(())
    }

    fn add_item(&mut self, item: &syn::Item) {
        self.items.extend(item::split(item, &self.source).into_iter().map(Arc::new));
        let mut statics = Statics::default();
        statics.visit_item(item);
        for definition in statics.0 {
            let mut code = Code::default();
            match item::static_state(definition) {
                Some(true) if matches!(item, syn::Item::Static(_)) => {
                    code.own(&format!("::fitbook::cell::reset_static(\"{}\");\n", definition.ident))
                }
                Some(_) => code.own(&format!(
                    "eprintln!(\"Note: `{}` starts afresh in every cell. To keep state between cells, use a `let mut` variable.\");\n",
                    definition.ident
                )),
                None => continue,
            };
            self.statements.insert(0, Statement { code, defines: Vec::new() });
        }
    }

    fn add(&mut self, statement: &syn::Stmt, is_last: bool) {
        let mut bindings = Bindings::default();
        let mut reads = statement.to_token_stream();
        self.mentions.extend(Mentions::of(reads.clone()).all);
        if let syn::Stmt::Local(local) = statement {
            bindings.visit_pat(&local.pat);
            // In a pattern that can fail, a capital names a variant or a constant.
            let can_fail = local.init.as_ref().is_some_and(|init| init.diverge.is_some());
            bindings.0.retain(|(name, _)| !(can_fail && name.starts_with(char::is_uppercase)));
            reads = local
                .init
                .iter()
                .flat_map(|init| [Some(&init.expr), init.diverge.as_ref().map(|other| &other.1)])
                .map(ToTokens::into_token_stream)
                .collect();
        }
        let defined: Names = self.defines().into_iter().map(|variable| variable.0).collect();
        self.uses.extend(Mentions::of(reads).variables.difference(&defined).cloned());

        let rewrite = Rewrite::of(|rewrite| rewrite.visit_stmt(statement));
        self.is_hot |= rewrite.is_hot;
        let range = statement.span().byte_range();
        let typed = self.source.text.len();
        let mut code = rewrite.apply(&self.source, range.start.min(typed)..range.end.min(typed));
        match (is_last, is_shown(statement)) {
            (true, true) => {
                // A bare `Ok(…)` has no error type of its own.
                let is_ok = matches!(statement, syn::Stmt::Expr(syn::Expr::Call(call), _) if call.func.to_token_stream().to_string() == "Ok");
                let mut last = Code::default();
                last.own(if is_ok { "::std::convert::identity::<::fitbook::Result<_>>(" } else { "" })
                    .append(&code)
                    .own(if is_ok { ")" } else { "" });
                return self.last = Some(last);
            }
            (true, false) => code.own("\n;"),
            _ => code.own("\n"),
        };
        self.statements.push(Statement { code, defines: bindings.0 });
    }

    /// The variables that it leaves defined, in the order of their last definitions, and whether each is mutable.
    pub(crate) fn defines(&self) -> Vec<(String, bool)> {
        let mut seen = Names::new();
        let latest_first = self.statements.iter().flat_map(|statement| &statement.defines).rev();
        let mut variables: Vec<_> = latest_first.filter(|variable| seen.insert(variable.0.clone())).cloned().collect();
        variables.reverse();
        variables
    }

    pub(crate) fn has_rust(&self) -> bool {
        !self.items.is_empty() || !self.statements.is_empty() || self.last.is_some()
    }
}

/// "complete", "incomplete" or "invalid", for a console that must decide whether Enter runs the text.
pub fn completeness(text: &str) -> &'static str {
    let count = |brackets: [char; 3]| text.matches(brackets).count();
    let syntax = |text: &str| Cell::parse(text, 0, &[]).map(|cell| cell.syntax).ok();
    match syntax(text) {
        Some(Syntax::Sound) => "complete",
        Some(Syntax::Unbalanced)
            if count(['(', '[', '{']) > count([')', ']', '}']) || text.matches('"').count() % 2 == 1 =>
        {
            "incomplete"
        }
        Some(Syntax::Ungrammatical) if syntax(&format!("{text} x")) == Some(Syntax::Sound) => "incomplete",
        _ => "invalid",
    }
}

/// The tokens of `text`, if its brackets match and nest no deeper than a cell's may.
pub fn tokens(text: &str) -> Option<TokenStream> {
    text.parse().ok().filter(|tokens| nesting(tokens) <= MOST_NESTING)
}
