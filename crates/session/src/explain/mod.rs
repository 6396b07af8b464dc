//! Errors as the user should see them: on their own lines, with none of our wrapping.

mod advice;

use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Patch, Renderer, Snippet};

use crate::Failure;
use crate::cell::{Code, Source};
use crate::compile::{Diagnostic, Span};
use crate::draft::Draft;

const MOST_ERRORS: usize = 4;
/// Words that occur only in messages about the wrapping.
const OURS: &[&str] = &[
    "fitbook_cell",
    "fitbook_last",
    "fitbook::cell",
    "fitbook_toolkit::cell",
    "Failure",
    "<anon>",
    "#[warn(",
    "#[deny(",
    "--force-warn",
    "enclosing closure",
];

struct View<'a> {
    code: &'a Code,
    cell: &'a Arc<Source>,
}

impl View<'_> {
    fn place(&self, span: &Span) -> Option<(Arc<Source>, Range<usize>)> {
        span.ranges().find_map(|range| self.code.user_range(&range))
    }

    fn snippet<'a, T: Clone>(&self, source: &Arc<Source>) -> Snippet<'a, T> {
        let name =
            if Arc::ptr_eq(source, self.cell) { "this cell".to_owned() } else { format!("cell [{}]", source.number) };
        Snippet::source(source.text.clone()).path(name)
    }

    /// The spans that lie in the user's text, as one snippet for each cell.
    fn annotated<'a>(&self, mut group: Group<'a>, spans: &[Span]) -> Group<'a> {
        let mut places: Vec<_> = spans.iter().filter_map(|span| Some((self.place(span)?, span))).collect();
        places.sort_by_key(|((source, _), _)| std::cmp::Reverse(source.number));
        for same in places.chunk_by(|a, b| Arc::ptr_eq(&a.0.0, &b.0.0)) {
            let annotation = |((_, range), span): &((Arc<Source>, Range<usize>), &Span)| {
                let kind = if span.is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
                kind.span(range.clone()).label(span.label.as_deref().filter(|label| !is_ours(label)).map(reworded))
            };
            group = group.element(self.snippet(&same[0].0.0).annotations(same.iter().map(annotation)));
        }
        group
    }

    fn headline(&self, diagnostic: &Diagnostic) -> String {
        let is_at_end = |span: &Span| self.place(span).is_some_and(|(source, range)| range.start == source.text.len());
        let message = reworded(&diagnostic.message);
        if diagnostic.spans.iter().any(is_at_end) {
            message.replace("found `}`", "found the end of the cell")
        } else {
            message
        }
    }

    fn render(&self, diagnostic: &Diagnostic) -> String {
        let level = |name: &str| match name {
            "warning" => Level::WARNING,
            "help" => Level::HELP,
            "note" => Level::NOTE,
            _ => Level::ERROR,
        };
        let mut title = level(&diagnostic.level).primary_title(self.headline(diagnostic));
        if diagnostic.code().starts_with('E') {
            title = title.id(diagnostic.code().to_owned());
        }
        let mut main = self.annotated(Group::with_title(title), &diagnostic.spans);
        let mut others = Vec::new();
        // `(col("a") == lit(1)).into()` compiles, and is false in every row.
        let found_bool = diagnostic
            .spans
            .iter()
            .filter_map(|span| span.label.as_ref())
            .any(|label| label.ends_with("Expr`, found `bool`"));
        let misleads = |advice: &str| advice.contains("let _ =") || (found_bool && advice.contains("Into::into"));
        for child in diagnostic.children.iter().filter(|child| !is_ours(&child.message) && !misleads(&child.message)) {
            let title = || level(&child.level).secondary_title(reworded(&child.message));
            let places = child
                .spans
                .iter()
                .map(|span| Some((self.code.user_range(&span.ranges().next()?)?, span)))
                .collect::<Option<Vec<_>>>();
            match places.as_deref() {
                Some([]) => main = main.element(level(&child.level).message(reworded(&child.message))),
                Some(places @ [((source, first), span), ..]) if span.suggested_replacement.is_some() => {
                    // Several replacements of one span are alternatives, of which the first is the likeliest.
                    let parts = places.iter().enumerate().filter(|(index, ((other, range), _))| {
                        Arc::ptr_eq(other, source) && (*index == 0 || range != first)
                    });
                    let patches = parts.map(|(_, ((_, range), span))| {
                        Patch::new(range.clone(), span.suggested_replacement.clone().unwrap_or_default())
                    });
                    others.push(title().element(self.snippet(source).patches(patches)));
                }
                Some(_) => others.push(self.annotated(Group::with_title(title()), &child.spans)),
                // An import is suggested for the top of the crate, which is ours.
                None => {
                    let import = child
                        .spans
                        .iter()
                        .find_map(|span| span.suggested_replacement.as_deref().filter(|text| text.starts_with("use ")));
                    main = main.elements(import.map(|import| {
                        Level::HELP.message(reworded(&format!("{}: `{}`", child.message, import.trim())))
                    }));
                }
            }
        }
        Renderer::styled().render(&[vec![main], others].concat())
    }
}

fn is_ours(text: &str) -> bool {
    OURS.iter().any(|word| text.contains(word))
}

/// The statements of a cell stand in a closure, which the user never wrote.
fn reworded(message: &str) -> String {
    let message = message.replace(
        "can only be used on `Result`s, not `Option`s, in a closure that returns `Result`",
        "works on a `Result` here, and this is an `Option`",
    );
    message
        .replace("` inside of a closure", "` outside of a loop")
        .replace("fitbook_toolkit::", "fitbook::")
        .replace("Result<(), Failure>", "Result<(), _>")
}

/// `code` is the whole unit, with the origins of the draft's parts.
pub(crate) fn compile_failure(errors: &[&Diagnostic], code: &Code, draft: &Draft) -> Failure {
    let view = View { code, cell: &draft.cell.source };
    let is_in_user_text = |error: &&Diagnostic| error.spans.iter().any(|span| view.place(span).is_some());
    let own: Vec<_> = errors.iter().copied().filter(is_in_user_text).collect();
    // After an error of syntax, the rest are its echoes.
    let most = if draft.cell.syntax == crate::cell::Syntax::Sound { MOST_ERRORS } else { 1 };
    let shown = if own.is_empty() { errors } else { &own };
    let mut traceback = Vec::new();
    traceback.extend(
        shown
            .iter()
            .take(most)
            .find_map(|error| advice::for_error(error, code, draft))
            .map(|advice| format!("\x1b[1m{advice}\x1b[0m")),
    );
    for error in shown.iter().take(most) {
        traceback.extend(view.render(error).lines().map(str::to_owned));
    }
    traceback.extend(
        (shown.len() > most && most > 1)
            .then(|| format!("There are {} more errors. Mend these first.", shown.len() - most)),
    );
    Failure { name: "CompileError".to_owned(), message: view.headline(shown[0]), traceback }
}

/// A warning about this cell's own lines: a `Result` or a figure that was made and not used.
pub(crate) fn warning(diagnostic: &Diagnostic, code: &Code, cell: &Arc<Source>) -> Option<String> {
    let view = View { code, cell };
    let is_here =
        diagnostic.spans.iter().filter_map(|span| view.place(span)).any(|(source, _)| Arc::ptr_eq(&source, cell));
    let advice = if diagnostic.message.contains("`Result`") {
        "Put a `?` after this call, or an error in it will go unseen.\n"
    } else {
        ""
    };
    is_here.then(|| format!("{advice}{}\n", view.render(diagnostic)))
}

/// A panic or a failed `?`, with the user's line if `place`, as "line:column" in the unit, is in their text.
pub(crate) fn run_failure(name: &str, message: &str, place: &str, code: &Code, cell: &Arc<Source>) -> Failure {
    let mut failure = Failure::new(name, message);
    let offset = || {
        let (line, column) = place.split_once(':')?;
        let start: usize = code.text.split_inclusive('\n').take(line.parse::<usize>().ok()? - 1).map(str::len).sum();
        Some(start + code.text.get(start..)?.char_indices().nth(column.parse::<usize>().ok()? - 1)?.0)
    };
    if let Some((source, range)) = offset().and_then(|offset| code.user_range(&(offset..offset))) {
        let end = range.start
            + source.text[range.start..].lines().next().unwrap_or_default().trim_end_matches([';', ' ']).len();
        let snippet = View { code, cell }.snippet(&source).annotation(AnnotationKind::Primary.span(range.start..end));
        failure.traceback.extend(
            Renderer::styled().render(&[Group::with_level(Level::ERROR).element(snippet)]).lines().map(str::to_owned),
        );
    }
    failure
}
