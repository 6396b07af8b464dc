//! Users' text as HTML that stays text.

/// `text` as an element's content. Spans split the delimiters of MathJax, which would otherwise typeset "$5 and $6".
pub(super) fn text(text: &str) -> String {
    html_escape::encode_text(text).replace('$', "<span>$</span>").replace('\\', "<span>\\</span>")
}

pub(super) fn attribute(text: &str) -> String {
    html_escape::encode_double_quoted_attribute(text).into_owned()
}

/// The element around every output. MathJax skips these classes.
pub(super) fn wrapped(class: &str, inner: &str) -> String {
    format!("<div class=\"{class} tex2jax_ignore mathjax_ignore\">{inner}</div>")
}
