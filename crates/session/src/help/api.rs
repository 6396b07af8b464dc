//! An index of public functions and types, with their signatures and documentation, read from source.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use syn::spanned::Spanned;

/// The standard library's source is not installed with Rust, so its commonest methods are listed by name alone.
const STANDARD: &[(&str, &str)] = &[
    (
        "Vec",
        "clone contains extend first get insert into_iter is_empty iter iter_mut last len pop push remove reverse sort sort_by to_vec windows",
    ),
    (
        "f64",
        "abs ceil clamp cos exp floor is_finite is_nan ln log10 log2 max min powf powi round signum sin sqrt tan total_cmp",
    ),
    (
        "String",
        "chars clone contains ends_with is_empty len lines parse push_str replace split starts_with to_lowercase to_uppercase trim",
    ),
    (
        "str",
        "chars contains ends_with is_empty len lines parse replace split starts_with to_lowercase to_string to_uppercase trim",
    ),
    ("i32", "abs clamp max min pow to_string"),
    ("usize", "clamp max min pow to_string"),
    ("HashMap", "contains_key entry get insert is_empty iter keys len remove values"),
    ("Option", "expect is_none is_some map ok_or unwrap unwrap_or"),
    ("Result", "expect is_err is_ok map ok unwrap unwrap_or"),
];

/// And so are its commonest paths.
const STANDARD_PATHS: &[(&str, &str)] = &[
    ("", "std"),
    ("std", "cmp collections env f64 fmt fs io iter mem ops path process rc sync thread time"),
    ("collections", "BTreeMap BTreeSet BinaryHeap HashMap HashSet VecDeque"),
    ("f64", "EPSILON INFINITY MAX MIN NAN NEG_INFINITY consts"),
    ("consts", "E LN_2 PI SQRT_2 TAU"),
    ("fs", "File read_dir read_to_string write"),
    ("time", "Duration Instant"),
    ("Vec", "from new with_capacity"),
    ("String", "from new"),
    ("HashMap", "from new"),
];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Entry {
    /// A type, a trait or a module. Empty for the prelude.
    pub(super) owner: String,
    pub(super) name: String,
    pub(super) signature: String,
    pub(super) docs: String,
    pub(super) is_method: bool,
    /// The name of the type that it gives, inside a `Result` if it is fallible.
    pub(super) returns: String,
    pub(super) is_fallible: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Api {
    pub(super) entries: Vec<Entry>,
    /// Pairs of a trait and a type that implements it.
    pub(super) implementations: Vec<(String, String)>,
}

/// The last name of a type's path, and the first type between its angle brackets.
fn head(of: &syn::Type) -> (String, Option<&syn::Type>) {
    match of {
        syn::Type::Reference(reference) => head(&reference.elem),
        syn::Type::Path(path) => path.path.segments.last().map_or_else(Default::default, |last| {
            let syn::PathArguments::AngleBracketed(arguments) = &last.arguments else {
                return (last.ident.to_string(), None);
            };
            let first = arguments
                .args
                .iter()
                .find_map(|argument| if let syn::GenericArgument::Type(inner) = argument { Some(inner) } else { None });
            (last.ident.to_string(), first)
        }),
        _ => Default::default(),
    }
}

fn docs(attributes: &[syn::Attribute]) -> String {
    let line = |attribute: &syn::Attribute| match &attribute
        .meta
        .require_name_value()
        .ok()
        .filter(|pair| pair.path.is_ident("doc"))?
        .value
    {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    };
    let lines: Vec<_> = attributes.iter().filter_map(line).collect();
    let lines = lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line));
    lines.filter(|line| !line.starts_with("```") && !line.starts_with("# ")).take(40).collect::<Vec<_>>().join("\n")
}

struct Reader<'a> {
    api: &'a mut Api,
    /// Whether only `pub` items count, as they do outside the notebook.
    is_library: bool,
    has_feature: &'a dyn Fn(&str) -> bool,
}

impl Reader<'_> {
    fn is_offered(&self, attributes: &[syn::Attribute], visibility: Option<&syn::Visibility>) -> bool {
        let is_hidden = |attribute: &syn::Attribute| {
            let Ok(list) = attribute.meta.require_list() else { return false };
            let text = list.tokens.to_string();
            let lacks_feature =
                text == "test" || text.split('"').skip(1).step_by(2).any(|feature| !(self.has_feature)(feature));
            (list.path.is_ident("doc") && text == "hidden") || (list.path.is_ident("cfg") && lacks_feature)
        };
        !attributes.iter().any(is_hidden)
            && (!self.is_library
                || visibility.is_none_or(|visibility| matches!(visibility, syn::Visibility::Public(_))))
    }

    fn function(
        &mut self,
        owner: &str,
        attributes: &[syn::Attribute],
        visibility: Option<&syn::Visibility>,
        signature: &syn::Signature,
    ) {
        if !self.is_offered(attributes, visibility)
            || signature.unsafety.is_some()
            || signature.ident.to_string().starts_with('_')
        {
            return;
        }
        let (outer, inner) = if let syn::ReturnType::Type(_, returned) = &signature.output {
            head(returned)
        } else {
            Default::default()
        };
        let is_fallible = outer.ends_with("Result");
        let text = signature.span().source_text().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        self.api.entries.push(Entry {
            owner: owner.to_owned(),
            name: signature.ident.to_string(),
            signature: text.replace("( ", "(").replace(", )", ")").replace("$crate::", ""),
            docs: docs(attributes),
            is_method: signature.receiver().is_some(),
            returns: inner.filter(|_| is_fallible).map_or(outer, |inner| head(inner).0),
            is_fallible,
        });
    }

    fn name(
        &mut self,
        owner: &str,
        keyword: &str,
        name: &syn::Ident,
        attributes: &[syn::Attribute],
        visibility: &syn::Visibility,
    ) {
        if self.is_offered(attributes, Some(visibility)) {
            let (name, signature) = (name.to_string(), format!("{keyword} {name}"));
            self.api.entries.push(Entry {
                owner: owner.to_owned(),
                name,
                signature,
                docs: docs(attributes),
                is_method: keyword == "field",
                ..Entry::default()
            });
        }
    }

    fn members(&mut self, owner: &str, members: &[syn::ImplItem]) {
        for member in members {
            match member {
                syn::ImplItem::Fn(method) => self.function(owner, &method.attrs, Some(&method.vis), &method.sig),
                // Methods that a macro writes are read from its definition, as if it were a trait.
                syn::ImplItem::Macro(call) => self
                    .api
                    .implementations
                    .extend(call.mac.path.get_ident().map(|name| (format!("{name}!"), owner.to_owned()))),
                _ => {}
            }
        }
    }

    fn item(&mut self, module: &str, item: &syn::Item) {
        match item {
            syn::Item::Fn(function) => self.function(module, &function.attrs, Some(&function.vis), &function.sig),
            syn::Item::Const(constant) => self.name(module, "const", &constant.ident, &constant.attrs, &constant.vis),
            syn::Item::Mod(inner) if inner.ident == "datasets" || !self.is_library => {
                self.name(module, "mod", &inner.ident, &inner.attrs, &inner.vis)
            }
            syn::Item::Struct(definition) => {
                self.name(module, "struct", &definition.ident, &definition.attrs, &definition.vis);
                for (name, field) in definition.fields.iter().filter_map(|field| Some((field.ident.as_ref()?, field))) {
                    self.name(&definition.ident.to_string(), "field", name, &field.attrs, &field.vis);
                }
            }
            syn::Item::Enum(definition) => {
                self.name(module, "enum", &definition.ident, &definition.attrs, &definition.vis);
                definition.variants.iter().for_each(|variant| {
                    self.name(&definition.ident.to_string(), "variant", &variant.ident, &variant.attrs, &definition.vis)
                });
            }
            // A library's trait with no documentation on a method is there for its own use.
            syn::Item::Trait(definition) => {
                for method in definition
                    .items
                    .iter()
                    .filter_map(|member| if let syn::TraitItem::Fn(method) = member { Some(method) } else { None })
                {
                    if !self.is_library || !docs(&method.attrs).is_empty() {
                        self.function(&definition.ident.to_string(), &method.attrs, Some(&definition.vis), &method.sig);
                    }
                }
            }
            syn::Item::Impl(block) if self.is_offered(&block.attrs, None) => {
                match block.trait_.as_ref().and_then(|found| found.1.segments.last()) {
                    Some(name) => self.api.implementations.push((name.ident.to_string(), head(&block.self_ty).0)),
                    None => self.members(&head(&block.self_ty).0, &block.items),
                }
            }
            syn::Item::Macro(syn::ItemMacro { ident: Some(name), mac, .. }) => {
                let body = mac
                    .tokens
                    .clone()
                    .into_iter()
                    .filter_map(|token| {
                        if let proc_macro2::TokenTree::Group(group) = token { group.span().source_text() } else { None }
                    })
                    .last();
                if let Ok(block) = syn::parse_str::<syn::ItemImpl>(&format!(
                    "impl Methods {}",
                    body.unwrap_or_default().replace("$crate::", "")
                )) {
                    self.members(&format!("{name}!"), &block.items);
                }
            }
            _ => {}
        }
    }
}

impl Api {
    pub(super) fn read(&mut self, text: &str, module: &str, is_library: bool, has_feature: &dyn Fn(&str) -> bool) {
        let mut reader = Reader { api: self, is_library, has_feature };
        syn::parse_file(text).iter().flat_map(|file| &file.items).for_each(|item| reader.item(module, item));
        proc_macro2::extra::invalidate_current_thread_spans();
    }

    /// Adds what is public in a source file, or in all the files under a folder. What is added first is offered first.
    pub fn add_path(&mut self, path: &Path, features: &[String]) -> Result<()> {
        if path.is_dir() {
            let mut paths = std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            paths.sort();
            return paths.iter().try_for_each(|path| self.add_path(path, features));
        }
        if path.extension().is_some_and(|ending| ending == "rs") {
            let module = if path.ends_with("datasets.rs") { "datasets" } else { "" };
            self.read(&std::fs::read_to_string(path)?, module, true, &|feature| {
                features.iter().any(|known| known == feature)
            });
        }
        Ok(())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(std::fs::write(path, serde_json::to_vec(self)?)?)
    }

    pub(super) fn load(path: &Path) -> Self {
        let mut api: Self =
            std::fs::read(path).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
        let lists = STANDARD.iter().map(|list| (list, true)).chain(STANDARD_PATHS.iter().map(|list| (list, false)));
        for (owner, name, is_method) in
            lists.flat_map(|((owner, names), is_method)| names.split(' ').map(move |name| (owner, name, is_method)))
        {
            let (signature, docs) = (
                format!("{}{owner}::{name}", if is_method { "fn " } else { "" }),
                "From Rust's standard library: `rustup doc --std` opens its documentation.".to_owned(),
            );
            api.entries.push(Entry {
                owner: owner.to_string(),
                name: name.to_owned(),
                signature,
                docs,
                is_method,
                ..Entry::default()
            });
        }
        api
    }
}
