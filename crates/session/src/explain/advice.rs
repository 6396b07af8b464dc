//! One plain line above the compiler's, for the mistakes that beginners make.

use regex::Regex;

use crate::cell::{Code, Origin, Role, Syntax};
use crate::compile::Diagnostic;
use crate::draft::Draft;

/// Patterns in a cell that does not parse.
const PYTHON_HABITS: &[(&str, &str)] = &[
    (
        r"(?m)^\s*(import [a-z]|from \S+ import |library\()",
        "Rust has no `import`: fitbook and polars are loaded already. `use` brings in a name, and `:dep` adds a crate.",
    ),
    (r"(?m)^\s*[%!][a-z]", "Lines that start with `%` or `!` are IPython's. `:help` lists the commands here."),
    ("[“”‘’]", "These are a word processor's quotation marks. Type plain ones: \"text\"."),
    (r"(?m)^\s*def ", "A function is written `fn double(x: f64) -> f64 { 2.0 * x }` in Rust."),
    (r"(?m)(^|\s)#[^\[!]", "A comment starts with `//` in Rust, not with `#`."),
    (
        r"(^|[^&<a-zA-Z])'[^'\n\\]{2,}'",
        "Text goes in double quotes in Rust: \"text\". Single quotes hold one character.",
    ),
    (
        r"(?m)^\s*(if|elif|else|for|while)\b[^{\n]*:\s*$",
        "A block goes in braces in Rust, not after a colon: `for i in 0..3 { … }`.",
    ),
    (r"\blambda\b[a-z_, ]*:", "A small function is written `|x| x + 1.0` in Rust."),
];

/// An error code, a pattern in the error's message and labels, and the advice.
const MISTAKES: &[(&str, &str, &str)] = &[
    ("E0599", r"for enum `(std::result::)?Result<", MISSING_QUESTION_MARK),
    (
        "E0308",
        r"found `&?(std::result::)?Result<|expected `(std::result::)?Result<[^`]*`, found `\(_",
        MISSING_QUESTION_MARK,
    ),
    (
        "E0277",
        r"`&?(std::result::)?Result<[^`]*` (is not|doesn't)|bound `&?(std::result::)?Result<|(to|by|from) `(std::result::)?Result<",
        MISSING_QUESTION_MARK,
    ),
    ("E0369", r"Result<", MISSING_QUESTION_MARK),
    ("E0608", r"Result<", MISSING_QUESTION_MARK),
    ("E0609", r"Result<", MISSING_QUESTION_MARK),
    ("E0277", r"`\?` operator can only be applied", "This call cannot fail, so it needs no `?`. Take it away."),
    ("E0308", r"expected `(\w+::)*Expr`, found `bool`", COMPARES_COLUMNS),
    ("E0369", r"binary operation `[<>]=?` cannot be applied to type `(\w+::)*Expr`", COMPARES_COLUMNS),
    ("E0308", r"expected `bool`, found `(\w+::)*Expr`", "Conditions on columns are joined by `.and(…)` and `.or(…)`."),
    (
        "E0308",
        r"expected `(\w+::)*Expr`, found (integer|floating-point number|`(f64|[iu](32|64|size)|&str)`)",
        "Beside a column, a value goes in `lit`, as in `col(\"x\") * lit(2)`. To compare, write `.eq(…)` or `.gt(…)`.",
    ),
    ("E0369", r"no implementation for `(\w+::)*Expr \^", "`^` is not a power in Rust. Write `col(\"x\").pow(2)`."),
    (
        "E0277",
        r"cannot multiply `&?(\w+::)*Matrix` by `&?(\w+::)*Matrix`|bound `&?(\w+::)*Matrix: (\w+::)*Number`",
        "`*` multiplies a matrix by a number. For the product of two matrices, write `a.dot(&b)`.",
    ),
    ("E0308", r"expected `&[^`]*`, found `[^&]", "The function only borrows this value. Put a `&` before it."),
    ("E0308", r"expected (`f64`|floating-point number), found (integer|`[iu](32|64|size)`)", WANTS_DECIMAL),
    (
        "E0277",
        r"cannot (add|subtract|multiply|divide)[^\n]*(f64|float\})[^\n]*(integer\}|[iu](32|64|size))|cannot (add|subtract|multiply|divide)[^\n]*(integer\}|[iu](32|64|size))[^\n]*(f64|float\})",
        WANTS_DECIMAL,
    ),
    (
        "E0689",
        "",
        "Rust must know this number's type before a method is called on it. Write `let x: f64 = 2.0;` or `2.0_f64`.",
    ),
    (
        "E0382",
        "",
        "This value was moved: it was given away earlier. Lend it there with `&`, or give away a `.clone()`.",
    ),
    ("E0384", "", CHANGES_IMMUTABLE),
    ("E0594", "not declared as mutable", CHANGES_IMMUTABLE),
    ("E0596", "not declared as mutable", CHANGES_IMMUTABLE),
    (
        "E0423",
        "found macro `print",
        "Printing is written `println!(\"{x}\")` in Rust. A cell's last value also shows itself.",
    ),
    ("E0425", "value `(True|False)`", "`true` and `false` are in lower case in Rust."),
    ("E0425", "function `range`", "A range is written `0..10` in Rust."),
    ("E0425", r"(?s)cannot find value.*introduce a new binding", "Make a new variable with `let`, as in `let x = 5;`."),
    ("E0614", "cannot be dereferenced", "There is no `**` in Rust. Write `x.powi(2)` or `x.powf(0.5)`."),
    (
        "E0369",
        r"no implementation for `\S*(f64|float\}) \^",
        "`^` is not a power in Rust. Write `x.powi(2)` or `x.powf(0.5)`.",
    ),
    ("E0277", "not `Option`s", "Turn the `Option` into a `Result` first, as in `.ok_or(\"nothing there\")?`."),
];
const MISSING_QUESTION_MARK: &str =
    "This is a `Result`, which holds a value or an error. Put a `?` after the call that made it, to get the value.";
const COMPARES_COLUMNS: &str = "Columns are compared by methods, not by `==` or `>`: `.eq(lit(\"a\"))`, `.neq(…)`, `.gt(1)`, `.lt_eq(…)` and so on.";
const WANTS_DECIMAL: &str =
    "Rust does not mix whole and decimal numbers. Write `2.0` for `2`, or `n as f64` for a variable.";
const CHANGES_IMMUTABLE: &str =
    "A variable can change only if it was made with `let mut`. For one from an earlier cell, write `let mut x = x;`.";

fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).expect("the tests compile every pattern").is_match(text)
}

pub(super) fn for_error(error: &Diagnostic, code: &Code, draft: &Draft) -> Option<String> {
    if draft.cell.syntax != Syntax::Sound {
        return PYTHON_HABITS
            .iter()
            .find(|habit| matches(habit.0, &draft.cell.source.text))
            .map(|habit| habit.1.to_owned());
    }
    if error.code() == "E0425" && matches(r"(?m)^\s*\w+ *<- ", &draft.cell.source.text) {
        return Some("Make a variable with `let x = …;` in Rust.".to_owned());
    }
    let unknown = error.message.split('`').nth(1).filter(|_| error.code() == "E0425" || error.code() == "E0423");
    if let Some((name, reason)) = unknown.and_then(|name| draft.notebook.gone.get_key_value(name)) {
        return Some(format!("`{name}` {reason}"));
    } else if let Some(name) = unknown.filter(|name| {
        draft.notebook.variables.contains_key(*name) || draft.cell.defines().iter().any(|new| new.0 == *name)
    }) {
        return Some(format!(
            "`{name}` is not in reach here. A function sees no variables of the notebook: pass `{name}` as an argument."
        ));
    }
    if let Some(Origin::Variable(Role::Take, name)) = error.primary_offsets().find_map(|offset| code.origin(offset)) {
        return Some(format!(
            "The type of `{name}` has no public name, so it cannot be used outside its own cell. Define it again in this one."
        ));
    }
    let labels = error
        .spans
        .iter()
        .filter_map(|span| span.label.as_deref())
        .chain(error.children.iter().map(|child| child.message.as_str()));
    let text = labels.fold(error.message.clone(), |text, label| text + "\n" + label);
    MISTAKES
        .iter()
        .find(|mistake| mistake.0 == error.code() && matches(mistake.1, &text))
        .map(|mistake| mistake.2.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pattern_matches_plain_rust() {
        let patterns = PYTHON_HABITS.iter().map(|habit| habit.0).chain(MISTAKES.iter().map(|mistake| mistake.1));
        for pattern in patterns.filter(|pattern| !pattern.is_empty()) {
            assert!(
                !matches(pattern, "#[derive(Debug)]\nstruct Pair<'a>(&'a str, &'a str);\nlet c = 'x';"),
                "{pattern}"
            );
        }
    }
}
