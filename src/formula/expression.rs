//! Arithmetic on columns, as written inside `I(…)`, `log(…)` and the like.

use std::borrow::Cow;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Function {
    Log,
    Log2,
    Log10,
    Exp,
    Sqrt,
    Abs,
    Sin,
    Cos,
}

type Unary = fn(f64) -> f64;

/// Each function's name, itself, and its inverse if it has one.
pub(super) const FUNCTIONS: [(Function, &str, Unary, Option<Unary>); 8] = [
    (Function::Log, "log", f64::ln, Some(f64::exp)),
    (Function::Log2, "log2", f64::log2, Some(f64::exp2)),
    (Function::Log10, "log10", f64::log10, Some(|value| 10f64.powf(value))),
    (Function::Exp, "exp", f64::exp, Some(f64::ln)),
    (Function::Sqrt, "sqrt", f64::sqrt, Some(|value| if value < 0.0 { f64::NAN } else { value * value })),
    (Function::Abs, "abs", f64::abs, None),
    (Function::Sin, "sin", f64::sin, None),
    (Function::Cos, "cos", f64::cos, None),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression {
    Column(String),
    Constant(f64),
    Negative(Box<Expression>),
    Call(Function, Box<Expression>),
    Binary(Box<Expression>, char, Box<Expression>),
}

fn apply(left: f64, operator: char, right: f64) -> f64 {
    match operator {
        '+' => left + right,
        '-' => left - right,
        '*' => left * right,
        '/' => left / right,
        // `powf` gives 1 for NaN to the power 0, and a missing value must stay missing.
        _ if left.is_nan() || right.is_nan() => f64::NAN,
        _ => left.powf(right),
    }
}

impl Expression {
    pub(crate) fn columns(&self) -> Vec<&str> {
        match self {
            Self::Column(name) => vec![name],
            Self::Constant(_) => Vec::new(),
            Self::Negative(inner) | Self::Call(_, inner) => inner.columns(),
            Self::Binary(left, _, right) => [left.columns(), right.columns()].concat(),
        }
    }

    pub(super) fn evaluate<'a>(&self, rows: usize, column: &dyn Fn(&str) -> Cow<'a, [f64]>) -> Cow<'a, [f64]> {
        match self {
            Self::Column(name) => column(name),
            Self::Constant(value) => vec![*value; rows].into(),
            Self::Negative(inner) => inner.evaluate(rows, column).iter().map(|value| -value).collect(),
            Self::Call(function, inner) => {
                inner.evaluate(rows, column).iter().copied().map(FUNCTIONS[*function as usize].2).collect()
            }
            Self::Binary(left, operator, right) => {
                let (left, right) = (left.evaluate(rows, column), right.evaluate(rows, column));
                left.iter().zip(right.iter()).map(|(&left, &right)| apply(left, *operator, right)).collect()
            }
        }
    }

    fn constant(&self) -> Option<f64> {
        self.columns().is_empty().then(|| self.evaluate(1, &|_| Cow::Borrowed(&[]))[0])
    }

    /// The value of this expression's one column that gives `value`, if the arithmetic can be undone.
    pub(crate) fn undo(&self, value: f64) -> Option<f64> {
        match self {
            Self::Column(_) => Some(value),
            Self::Constant(_) => None,
            Self::Negative(inner) => inner.undo(-value),
            Self::Call(function, inner) => inner.undo(FUNCTIONS[*function as usize].3?(value)),
            Self::Binary(left, operator, right) => match (left.constant(), operator, right.constant()) {
                (None, '+', Some(right)) => left.undo(value - right),
                (None, '-', Some(right)) => left.undo(value + right),
                (None, '*', Some(right)) => left.undo(value / right),
                (None, '/', Some(right)) => left.undo(value * right),
                (None, '^', Some(right)) => left.undo(value.powf(1.0 / right)),
                (Some(left), '+', None) => right.undo(value - left),
                (Some(left), '-', None) => right.undo(left - value),
                (Some(left), '*', None) => right.undo(value / left),
                (Some(left), '/', None) => right.undo(left / value),
                _ => None,
            },
        }
    }

    /// The expression as a base and a whole power, so that `I(x^2)` and `poly(x, 2)` share their `x`.
    pub(super) fn as_power(&self) -> (&Self, u32) {
        match self {
            Self::Binary(base, '^', power) => match **power {
                Self::Constant(power) if power.fract() == 0.0 && (1.0..=100.0).contains(&power) => (base, power as u32),
                _ => (self, 1),
            },
            Self::Binary(left, '*', right) => match (left.as_power(), right.as_power()) {
                ((base, first), (same, second)) if base == same => (base, first + second),
                _ => (self, 1),
            },
            _ => (self, 1),
        }
    }

    /// The expression as it is written inside a larger one.
    pub(super) fn bracketed(&self) -> String {
        match self {
            Self::Binary(_, '^', _) => self.to_string(),
            Self::Binary(..) | Self::Negative(_) => format!("({self})"),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Column(name) => f.write_str(name),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Negative(inner) => write!(f, "-{}", inner.bracketed()),
            Self::Call(function, inner) => write!(f, "{}({inner})", FUNCTIONS[*function as usize].1),
            Self::Binary(left, operator, right) => write!(f, "{}{operator}{}", left.bracketed(), right.bracketed()),
        }
    }
}
