//! Code with a class on each token. The style sheet colours the classes, once for each theme.

use std::sync::LazyLock;

use syntect::html::{ClassStyle, ClassedHTMLGenerator};
use syntect::parsing::SyntaxSet;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
/// Longer code is data that somebody pasted, on which the grammars are slow.
const MOST_HIGHLIGHTED_BYTES: usize = 100_000;

pub(super) fn code(source: &str, language: &str) -> String {
    let source = source.trim_end();
    let highlighted =
        SYNTAXES.find_syntax_by_token(language).filter(|_| source.len() <= MOST_HIGHLIGHTED_BYTES).and_then(|syntax| {
            let mut generator = ClassedHTMLGenerator::new_with_class_style(
                syntax,
                &SYNTAXES,
                ClassStyle::SpacedPrefixed { prefix: "s-" },
            );
            source
                .split_inclusive('\n')
                .try_for_each(|line| generator.parse_html_for_line_which_includes_newline(line))
                .ok()?;
            Some(generator.finalize())
        });
    format!(
        "<pre class=\"code\"><code>{}</code></pre>",
        highlighted.unwrap_or_else(|| html_escape::encode_text(source).into_owned())
    )
}
