//! Functions, types, imports and the like, cut into the pieces that a later cell can replace one by one.

use std::sync::Arc;

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::Visit;

use super::code::{Code, Origin, Source};
use super::mentions::{Mentions, Names};
use super::rewrite::{Rewrite, stand_in};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// It must come before its uses.
    Macro {
        writes_items: bool,
    },
    /// Always needed: an import, or a call of a macro that writes items.
    Import,
    /// Needed by a cell that names it or one of these methods.
    Trait(Names),
    /// Needed when all of the user's names in its header are.
    Impl(Names),
    Function,
    Other,
}

#[derive(Debug)]
pub(crate) struct Item {
    /// A later item with the same key replaces this one.
    pub(crate) key: String,
    pub(crate) name: Option<String>,
    pub(crate) kind: Kind,
    pub(crate) code: Code,
    pub(crate) source: Arc<Source>,
    /// The tokens alone, so that a change of spacing or of a comment is no change.
    pub(crate) tokens: String,
    pub(crate) mentions: Names,
    /// The names whose layout in memory may depend on this item.
    pub(crate) shapes: Names,
    pub(crate) is_hot: bool,
}

fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}

/// The names in common types that are not the user's own, and so are never defined again.
const BUILT_IN: &str = "std sync atomic collections Mutex RwLock OnceLock LazyLock Vec VecDeque HashMap HashSet BTreeMap BTreeSet \
                        Option String str bool char f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize static DataFrame";

fn is_built_in(name: &str) -> bool {
    name.starts_with("Atomic") || BUILT_IN.split_whitespace().any(|known| known == name)
}

/// Whether a static can change, and if so whether its value can outlive its cell.
pub(super) fn static_state(definition: &syn::ItemStatic) -> Option<bool> {
    let names = Mentions::of(definition.ty.to_token_stream()).all;
    let is_mut = matches!(definition.mutability, syn::StaticMutability::Mut(_));
    let can_change =
        is_mut || names.iter().any(|name| name.starts_with("Atomic") || name.ends_with("Lock") || name == "Mutex");
    can_change.then(|| !is_mut && names.iter().all(|name| is_built_in(name)))
}

fn shared_static(definition: &syn::ItemStatic, source: &Arc<Source>) -> Code {
    let mut code = Code::default();
    code.own(&format!("static {}: ::fitbook::cell::Static<", definition.ident))
        .user(source, definition.ty.span().byte_range());
    code.own(&format!("> = ::fitbook::cell::Static::new(\"{}\", || ", definition.ident))
        .user(source, definition.expr.span().byte_range())
        .own(");");
    code
}

/// Whether every rule of a `macro_rules!` writes items, so that a call of it must outlive its cell too.
pub(super) fn writes_items(definition: &syn::ItemMacro) -> bool {
    let starts_item = |body: &proc_macro2::Group| {
        let words = body.stream().to_string().replace(['$', '('], " ");
        words.split_whitespace().next().is_some_and(|word| {
            ["#", "pub", "fn", "struct", "enum", "impl", "trait", "const", "type", "mod"]
                .contains(&word.split('[').next().unwrap_or(word))
        })
    };
    let groups = definition
        .mac
        .tokens
        .clone()
        .into_iter()
        .filter_map(|token| if let proc_macro2::TokenTree::Group(group) = token { Some(group) } else { None });
    groups.skip(1).step_by(2).all(|body| starts_item(&body))
}

pub(super) fn split(item: &syn::Item, source: &Arc<Source>) -> Vec<Item> {
    let rewrite = Rewrite::of(|rewrite| rewrite.visit_item(item));
    let named = |name: &syn::Ident, kind: Kind, shapes_layout: bool| {
        let key = if matches!(kind, Kind::Macro { .. }) { format!("{name}!") } else { name.to_string() };
        (key, Some(name.to_string()), kind, Names::from_iter(shapes_layout.then(|| name.to_string())))
    };
    let (key, name, kind, shapes) = match item {
        syn::Item::Use(import) => {
            return imports(&import.tree, if import.leading_colon.is_some() { "::" } else { "" }, source);
        }
        syn::Item::Impl(block) if block.trait_.is_none() => return members(block, source, &rewrite),
        syn::Item::Impl(block) => {
            let header = format!(
                "{} for {}",
                block.trait_.iter().map(|found| text(&found.1)).collect::<String>(),
                text(&block.self_ty)
            );
            let names = Mentions::of(header.parse().unwrap_or_default()).all;
            let has_types = block.items.iter().any(|member| !matches!(member, syn::ImplItem::Fn(_)));
            let own_name = block.trait_.iter().filter_map(|found| found.1.segments.last());
            let shapes = own_name.filter(|_| has_types).map(|name| name.ident.to_string()).collect();
            (format!("impl {header}"), None, Kind::Impl(names), shapes)
        }
        syn::Item::Trait(definition) => {
            let methods = definition.items.iter().filter_map(|member| {
                if let syn::TraitItem::Fn(method) = member { Some(method.sig.ident.to_string()) } else { None }
            });
            named(&definition.ident, Kind::Trait(methods.collect()), true)
        }
        syn::Item::Fn(function) => named(&function.sig.ident, Kind::Function, function.sig.constness.is_some()),
        syn::Item::Macro(definition @ syn::ItemMacro { ident: Some(name), .. }) => {
            named(name, Kind::Macro { writes_items: writes_items(definition) }, true)
        }
        syn::Item::Macro(call) => {
            let defined = Mentions::of(call.mac.tokens.clone()).all.into_iter().filter(|name| !is_built_in(name));
            (text(item), None, Kind::Import, defined.collect())
        }
        syn::Item::Static(syn::ItemStatic { ident, .. })
        | syn::Item::Const(syn::ItemConst { ident, .. })
        | syn::Item::Enum(syn::ItemEnum { ident, .. })
        | syn::Item::Mod(syn::ItemMod { ident, .. })
        | syn::Item::Struct(syn::ItemStruct { ident, .. })
        | syn::Item::Type(syn::ItemType { ident, .. })
        | syn::Item::Union(syn::ItemUnion { ident, .. }) => named(ident, Kind::Other, true),
        _ => (text(item), None, Kind::Import, Names::new()),
    };
    let mentions = Mentions::of(item.to_token_stream()).all;
    let recurses =
        matches!(item, syn::Item::Fn(function) if Mentions::of(function.block.to_token_stream()).all.contains(&key));
    let code = match item {
        syn::Item::Static(definition) if static_state(definition) == Some(true) => shared_static(definition, source),
        _ => rewrite.apply(source, item.span().byte_range()),
    };
    vec![Item {
        key,
        name,
        kind,
        code,
        source: source.clone(),
        tokens: text(item),
        mentions,
        shapes,
        is_hot: rewrite.is_hot || recurses,
    }]
}

/// An `impl` block for each method, so that defining one again leaves the others.
fn members(block: &syn::ItemImpl, source: &Arc<Source>, rewrite: &Rewrite) -> Vec<Item> {
    let header = block.span().byte_range().start..block.brace_token.span.open().byte_range().end;
    let owner = Mentions::of(block.self_ty.to_token_stream()).all;
    let member = |member: &syn::ImplItem| {
        let (name, is_const) = match member {
            syn::ImplItem::Fn(method) => (method.sig.ident.to_string(), method.sig.constness.is_some()),
            syn::ImplItem::Const(constant) => (constant.ident.to_string(), true),
            other => (text(other), true),
        };
        let mut code = Code::default();
        code.user(source, header.clone()).append(&rewrite.apply(source, member.span().byte_range())).own("}");
        let alone = syn::ItemImpl { items: vec![member.clone()], ..block.clone() };
        Item {
            key: format!("{}::{name}", text(&block.self_ty)),
            name: None,
            kind: Kind::Impl(owner.clone()),
            code,
            source: source.clone(),
            tokens: text(&alone),
            mentions: Mentions::of(alone.to_token_stream()).all,
            shapes: Names::from_iter(is_const.then_some(name)),
            is_hot: rewrite.is_hot,
        }
    };
    block.items.iter().map(member).collect()
}

/// A `use` for each name, so that importing one twice is no error.
fn imports(tree: &syn::UseTree, prefix: &str, source: &Arc<Source>) -> Vec<Item> {
    let module = prefix.trim_end_matches("::");
    let (path, name) = match tree {
        syn::UseTree::Path(path) => return imports(&path.tree, &format!("{prefix}{}::", path.ident), source),
        syn::UseTree::Group(group) => {
            return group.items.iter().flat_map(|tree| imports(tree, prefix, source)).collect();
        }
        syn::UseTree::Glob(_) => (format!("{prefix}*"), None),
        syn::UseTree::Name(leaf) if leaf.ident == "self" => {
            (module.to_owned(), module.rsplit("::").next().map(str::to_owned))
        }
        syn::UseTree::Name(leaf) => {
            let own = module.strip_prefix("std::").and_then(|module| stand_in(module, &leaf.ident.to_string()));
            (own.map_or_else(|| format!("{prefix}{}", leaf.ident), str::to_owned), Some(leaf.ident.to_string()))
        }
        syn::UseTree::Rename(leaf) => {
            let path = if leaf.ident == "self" { module.to_owned() } else { format!("{prefix}{}", leaf.ident) };
            (format!("{path} as {}", leaf.rename), Some(leaf.rename.to_string()).filter(|name| name != "_"))
        }
    };
    // An error in it is shown at the name, which is as near as the text that was typed comes.
    let start = tree.span().byte_range().start;
    let mut code = Code::default();
    code.own("use ");
    path.split_inclusive(|_| true)
        .for_each(|character| _ = code.marked(character, Origin::User(source.clone(), start)));
    code.own(";");
    let mentions = Mentions::of(path.parse().unwrap_or_default()).all;
    let (key, shapes) = (
        name.clone().unwrap_or_else(|| path.clone()),
        name.iter().filter(|name| !(prefix.starts_with("std::") && is_built_in(name))).cloned().collect(),
    );
    vec![Item {
        key,
        name,
        kind: Kind::Import,
        code,
        source: source.clone(),
        tokens: path,
        mentions,
        shapes,
        is_hot: false,
    }]
}
