//! Finding TeX in Markdown as Jupyter does, and typesetting it as SVG.

use std::ops::Range;
use std::sync::LazyLock;

use ratex_layout::LayoutOptions;
use ratex_types::math_style::MathStyle;
use regex::Regex;

/// Glyphs are written to a tenth of a unit, and an em is this many.
const EM: f64 = 100.0;
const MOST_BYTES: usize = 20_000;

pub(super) struct Formula {
    /// With its delimiters.
    pub(super) place: Range<usize>,
    pub(super) tex: String,
    pub(super) is_display: bool,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\$|\$|\\\\?[(\[]|\\begin\{[a-zA-Z]+\*?\}|\\[\\$]"));
static PARAGRAPH_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n[ \t>]*\r?\n"));
static QUOTE_MARKS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n\s*>+"));
/// Jupyter does not number equations.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\\(?:begin|end)\{(?:align|alignat|equation|gather))\}"));
static DISPLAYED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\begin\{(?:align|alignat|equation|gather)\*\}"));
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\\(?:(?:provide|renew)command|g?def|DeclareMathOperator)\b"));
static ESCAPE_OR_COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\.|%.*"));
static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\tag\b"));
static LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\label\{[^}]*\}"));
static EXCESS_DIGITS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\.\d)\d+"));

/// The first `closing` in `text` that is neither escaped nor inside braces, as a `$` in `\text{…}` is.
fn find_closing(text: &str, closing: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut characters = text.char_indices();
    while let Some((offset, character)) = characters.next() {
        match character {
            _ if depth == 0 && text[offset..].starts_with(closing) => return Some(offset),
            '\\' => _ = characters.next(),
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    // With a brace left open it is still a formula, and one that must be reported.
    text.find(closing).filter(|_| depth > 0)
}

/// The formulas in `text` that lie outside the `code` ranges, which are in order.
pub(super) fn find(text: &str, code: &[Range<usize>]) -> Vec<Formula> {
    let (mut formulas, mut from) = (Vec::new(), 0);
    while let Some(opening) = OPENING.find_at(text, from) {
        let next_code = code.get(code.partition_point(|range| range.end <= opening.start()));
        from = opening.end();
        let (closing, is_display) = match opening.as_str() {
            _ if next_code.is_some_and(|range| range.start <= opening.start()) => continue,
            r"\\" | r"\$" => continue,
            dollars @ ("$" | "$$") => (dollars.to_owned(), dollars == "$$"),
            begin if begin.starts_with(r"\begin") => (begin.replacen("begin", "end", 1), true),
            bracket => (bracket.replace('(', ")").replace('[', "]"), bracket.ends_with('[')),
        };
        let rest = &text[from..text.floor_char_boundary(from + MOST_BYTES)];
        // A stray dollar must not swallow the next paragraph, or a span of code.
        let limit = PARAGRAPH_END
            .find(rest)
            .map_or(rest.len(), |end| end.start())
            .min(next_code.map_or(usize::MAX, |range| range.start.saturating_sub(from)));
        let Some(length) = find_closing(if is_display { rest } else { &rest[..limit] }, &closing) else { continue };
        let end = from + length + closing.len();
        // "$5 and $6" are prices.
        if closing == "$" && text[end..].starts_with(|next: char| next.is_ascii_digit()) {
            continue;
        }
        let tex = if closing.starts_with(r"\end") { &text[opening.start()..end] } else { &rest[..length] };
        let is_quoted =
            text[..opening.start()].rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with('>'));
        let tex = if is_quoted { QUOTE_MARKS.replace_all(tex, "\n").into_owned() } else { tex.to_owned() };
        formulas.push(Formula { place: opening.start()..end, tex, is_display });
        from = end;
    }
    formulas
}

/// The definitions of commands that stand among the mathematics of `tex`.
fn definitions<'a>(tex: &'a str, macros: &str) -> Vec<&'a str> {
    let whole = |start: regex::Match<'_>| {
        let after_group = |&from: &usize| {
            let inside = from + tex[from..].find('{')? + 1;
            Some(inside + find_closing(&tex[inside..], "}")? + 1)
        };
        // The name may have braces of its own, before those of the meaning.
        let ends = std::iter::successors(Some(start.end()), after_group).skip(1).take(2);
        let shows_nothing =
            |part: &&str| ratex_parser::parse(&format!("{macros}{part}")).is_ok_and(|nodes| nodes.is_empty());
        ends.map(|end| &tex[start.start()..end]).find(shows_nothing)
    };
    // One in a comment is none, and one in braces ends with them.
    let lasts = |start: &regex::Match<'_>| {
        let before = ESCAPE_OR_COMMENT.replace_all(&tex[..start.end()], |found: &regex::Captures<'_>| {
            if found[0].starts_with('%') && found.get_match().end() == start.end() { "{" } else { "" }
        });
        before.matches('{').count() == before.matches('}').count()
    };
    DEFINITION.find_iter(tex).filter(lasts).filter_map(whole).collect()
}

/// `macros` holds the definitions from earlier formulas, and gains this one's.
pub(super) fn typeset(formula: &Formula, macros: &mut String) -> Result<String, String> {
    let tex = NUMBERED
        .replace_all(&LABEL.replace_all(&formula.tex, ""), "$1*}")
        .replace("eqnarray*", "aligned")
        .replace("eqnarray", "aligned");
    // MathJax lets a command be defined again, as happens whenever a cell is repeated.
    let tex = tex.replace(r"\newcommand", r"\providecommand");
    let parse = |tex: &str| ratex_parser::parse(&format!("{macros}{tex}")).map_err(|error| error.message);
    let mut nodes = parse(&tex)?;
    if nodes.is_empty() {
        macros.push_str(&tex);
        return Ok(String::new());
    } else if formula.is_display && TAG.is_match(&tex) && !DISPLAYED.is_match(&tex) {
        // Only an environment sets a tag apart from its formula.
        nodes = parse(&format!("\\begin{{equation*}}{tex}\n\\end{{equation*}}"))?;
    }
    *macros += &definitions(&tex, macros).concat();
    let style = if formula.is_display { MathStyle::Display } else { MathStyle::Text };
    let list = ratex_layout::to_display_list(&ratex_layout::layout(
        &nodes,
        &LayoutOptions { style, ..LayoutOptions::default() },
    ));
    let options = ratex_svg::SvgOptions {
        font_size: EM,
        padding: 0.0,
        stroke_width: 4.0,
        embed_glyphs: true,
        font_dir: String::new(),
    };
    let svg = ratex_svg::render_to_svg(&list, &options);
    let body = svg.split_once('>').map_or("</svg>", |(_, body)| body).replace("rgba(0,0,0,1)", "currentColor");
    let (width, height) = (list.width.max(0.01), (list.height + list.depth).max(0.01));
    let svg = format!(
        "<svg class=\"math\" role=\"math\" aria-label=\"{}\" viewBox=\"0 0 {:.1} {:.1}\" style=\"width:{width:.3}em;height:{height:.3}em;vertical-align:{:.3}em\">{}",
        html_escape::encode_double_quoted_attribute(formula.tex.trim()),
        width * EM,
        height * EM,
        -list.depth,
        EXCESS_DIGITS.replace_all(&body, "$1")
    );
    Ok(if formula.is_display { format!("<span class=\"display-math\">{svg}</span>") } else { svg })
}
