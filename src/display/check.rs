//! Telling a student at once whether an answer is right.

use serde_json::Value;

use super::{emit, html};
use crate::Number;
use crate::model::Matrix;
use crate::number::{counted, significant};

/// An answer as [`check`] compares it.
#[derive(Debug)]
pub enum Given {
    /// Decimal numbers, or whole ones that must match exactly.
    Numbers {
        values: Vec<f64>,
        exact: bool,
    },
    /// Its rows and columns, and its values row after row.
    Matrix((usize, usize), Vec<f64>),
    Text(String),
}

/// What [`check`] can compare: numbers, lists of them, matrices, text and booleans.
pub trait Answer {
    #[doc(hidden)]
    fn given(&self) -> Given;
}

macro_rules! answers {
    ($($($answer:ty),+ => |$value:ident| $given:expr;)*) => {$($(
        impl Answer for $answer {
            fn given(&self) -> Given {
                let $value = self;
                $given
            }
        }
    )+)*};
}
answers! {
    f64, f32 => |value| Given::Numbers { values: vec![value.as_float()], exact: false };
    i32, i64, u32, u64, usize => |value| Given::Numbers { values: vec![value.as_float()], exact: true };
    (usize, usize), (i32, i32) => |pair| Given::Numbers { values: vec![pair.0.as_float(), pair.1.as_float()], exact: true };
    (f64, f64) => |pair| [pair.0, pair.1].given();
    Matrix => |matrix| Given::Matrix(matrix.shape(), matrix.values());
    str, String, bool => |value| Given::Text(value.to_string());
}

/// An expected answer that cannot be read at a glance: its JSON, in base64. `fitbook render --student` writes these.
pub struct Sealed(pub &'static str);

impl Answer for Sealed {
    fn given(&self) -> Given {
        let json =
            base64::Engine::decode(&base64::engine::general_purpose::STANDARD_NO_PAD, self.0).unwrap_or_default();
        match serde_json::from_slice(&json).unwrap_or_default() {
            Value::Number(number) => {
                Given::Numbers { values: Vec::from_iter(number.as_f64()), exact: !number.is_f64() }
            }
            Value::Array(ref rows) if let Some(Value::Array(first)) = rows.first() => {
                let values = rows.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_f64);
                Given::Matrix((rows.len(), first.len()), values.collect())
            }
            Value::Array(numbers) => Given::Numbers {
                values: numbers.iter().filter_map(Value::as_f64).collect(),
                exact: !numbers.iter().any(Value::is_f64),
            },
            Value::String(text) => Given::Text(text),
            other => Given::Text(other.to_string()),
        }
    }
}

impl<N: Number> Answer for [N] {
    fn given(&self) -> Given {
        Given::Numbers { values: crate::number::floats(self), exact: false }
    }
}

impl<N: Number, const LENGTH: usize> Answer for [N; LENGTH] {
    fn given(&self) -> Given {
        self[..].given()
    }
}

impl<N: Number> Answer for Vec<N> {
    fn given(&self) -> Given {
        self[..].given()
    }
}

impl<A: Answer + ?Sized> Answer for &A {
    fn given(&self) -> Given {
        (**self).given()
    }
}

/// Shows whether `answer` is right, without giving `expected` away and without failing the cell.
///
/// Decimal numbers may be off by one part in a thousand, so write `expected` to four significant digits. Two whole
/// numbers must be equal, and text is compared without regard to case.
pub fn check(answer: impl Answer, expected: impl Answer) {
    report(&answer.given(), &expected.given());
}

fn mistake(answer: &Given, expected: &Given) -> Option<String> {
    match (answer, expected) {
        (Given::Matrix(shape, _), Given::Matrix(wanted, _)) if shape != wanted => {
            Some(format!("The answer is {} × {}, and yours is {} × {}.", wanted.0, wanted.1, shape.0, shape.1))
        }
        (Given::Matrix(_, values), _) => mistake(&values.given(), expected),
        (_, Given::Matrix(_, expected)) => mistake(answer, &expected.given()),
        (Given::Text(answer), Given::Text(expected)) => (answer.trim().to_lowercase()
            != expected.trim().to_lowercase())
        .then(|| format!("\"{answer}\" is not the answer.")),
        (Given::Numbers { values, exact }, Given::Numbers { values: expected, exact: expects_exact }) => {
            if values.len() != expected.len() {
                return Some(format!(
                    "The answer has {}, and yours has {}.",
                    counted(expected.len(), "number"),
                    values.len()
                ));
            }
            let tolerance = if *exact && *expects_exact { 0.0 } else { 1e-3 };
            let is_close = |value: f64, expected: f64| {
                value == expected
                    || (value - expected).abs()
                        <= tolerance * if expected == 0.0 { 1e-6 } else { expected.abs().min(f64::MAX) }
            };
            let place = values.iter().zip(expected).position(|(&value, &expected)| !is_close(value, expected))?;
            let which = if values.len() > 1 { format!(" at index {place}") } else { String::new() };
            Some(format!("{}{which} is not the answer.", significant(values[place], 6)))
        }
        (Given::Text(_), _) => Some("The answer is a number.".to_owned()),
        (_, Given::Text(_)) => Some("The answer is not a number.".to_owned()),
    }
}

fn report(answer: &Given, expected: &Given) {
    let (text, color) = match mistake(answer, expected) {
        None => ("✓ Correct.".to_owned(), "#009e73"),
        Some(mistake) => (format!("✗ Not yet. {mistake}"), "#d55e00"),
    };
    let markup = format!(
        "<p style=\"margin:0.3em 0;padding:0.2em 0.6em;border-left:4px solid {color}\">{}</p>",
        html::text(&text)
    );
    emit(Ok(vec![("text/plain", text), ("text/html", html::wrapped("fitbook", &markup))]));
}
