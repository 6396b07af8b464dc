//! How frames, fits and matrices show themselves.

use std::fmt;

use polars::prelude::{Column, DataFrame, IntoColumn, Series};

use super::table::{MOST_COLUMNS, MOST_ROWS, Table, lone_number, shape};
use super::{Output, Show, html};
use crate::Result;
use crate::data::Info;
use crate::data::column::{self, from_numbers, from_text};
use crate::model::{ConfusionMatrix, CrossValidation, DescentFit, Fit, LinearFit, LogisticFit, Matrix, Summary};

/// Text and tables, written as plain text and as HTML at once.
#[derive(Default)]
struct Report {
    text: Vec<String>,
    html: String,
}

impl Report {
    fn part(mut self, text: String, html: &str) -> Self {
        self.text.push(text);
        self.html.push_str(html);
        self
    }

    fn styled(self, text: &str, style: &str) -> Self {
        self.part(text.to_owned(), &format!("<p style=\"{style}\">{}</p>", html::text(text)))
    }

    fn caption(self, text: &str) -> Self {
        self.styled(text, "margin:0.3em 0;font-size:0.9em;opacity:0.75")
    }

    fn table(self, table: &Table) -> Self {
        self.part(table.text(), &table.html())
    }

    fn pairs(self, pairs: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        let pair = |(name, value): (&str, String)| {
            let html = format!(
                "<span style=\"display:inline-block;margin-right:1.4em\"><span style=\"opacity:0.75\">{name}</span> {}</span>",
                html::text(&value)
            );
            (format!("{name}: {value}"), html)
        };
        let (text, html): (Vec<_>, Vec<_>) = pairs.into_iter().map(pair).unzip();
        self.part(text.join("\n"), &format!("<p style=\"margin:0.4em 0\">{}</p>", html.join(" ")))
    }

    fn numbers(self, pairs: impl IntoIterator<Item = (&'static str, f64)>) -> Self {
        self.pairs(pairs.into_iter().map(|(name, value)| (name, lone_number(value))))
    }

    fn finish(self) -> Result<Output> {
        Ok(vec![("text/plain", self.text.join("\n")), ("text/html", html::wrapped("fitbook", &self.html))])
    }
}

impl Show for DataFrame {
    fn output(&self) -> Result<Output> {
        Report::default().table(&Table::of(self)).caption(&shape(self.shape())).finish()
    }
}

impl Show for Column {
    fn output(&self) -> Result<Output> {
        self.clone().into_frame().output()
    }
}

impl Show for Series {
    fn output(&self) -> Result<Output> {
        self.clone().into_column().output()
    }
}

impl Show for Info {
    fn output(&self) -> Result<Output> {
        Report::default()
            .styled(&shape((self.rows, self.columns.height())), "margin:0.3em 0")
            .table(&Table::with_limit(&self.columns, 400))
            .finish()
    }
}

impl Summary {
    fn report(&self, is_wanted: impl Fn(&str) -> bool) -> Report {
        let report = Report::default().styled(&self.title, "margin:0.3em 0;font-weight:bold").pairs(self.facts.clone());
        let report = report.table(&Table::with_limit(&self.terms, 400)).numbers(self.measures.clone());
        let style = "margin:0.4em 0;padding:0.2em 0.6em;border-left:4px solid #e69f00";
        let warnings = self.warnings.iter().filter(|warning| is_wanted(warning));
        warnings.fold(report, |report, warning| report.styled(&format!("Warning: {warning}"), style))
    }
}

impl Show for Summary {
    fn output(&self) -> Result<Output> {
        self.report(|warning| !crate::notice::was_just_shown(warning)).finish()
    }
}

/// As text it has all its warnings, since it may be kept apart from the cell that has just shown them.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report(|_| true).text.join("\n"))
    }
}

macro_rules! shown_as_summary {
    ($($fit:ty),*) => {$(
        impl Show for $fit {
            fn output(&self) -> Result<Output> {
                self.summary().output()
            }
        }

        impl fmt::Display for $fit {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.summary().fmt(f)
            }
        }
    )*};
}
shown_as_summary!(LinearFit, LogisticFit, DescentFit);

impl Show for Matrix {
    fn output(&self) -> Result<Output> {
        let ((rows, columns), [row_names, column_names]) = (self.shape(), &self.names);
        // Only the corners are shown, so only they are copied: one more than fits makes the table leave its gap.
        let corners = |count: usize, most: usize| {
            (0..count).filter(move |&place| count <= most || place <= most / 2 || place >= count - most / 2)
        };
        let numbers = corners(columns, MOST_COLUMNS).map(|column| {
            let name = column_names.get(column).cloned().unwrap_or_else(|| column.to_string());
            from_numbers(&name, corners(rows, MOST_ROWS).map(|row| self[(row, column)]))
        });
        let labels =
            (!row_names.is_empty()).then(|| from_text(" ", corners(rows, MOST_ROWS).map(|row| &row_names[row])));
        let table = Table::of(&column::frame(labels.into_iter().chain(numbers).collect()));
        let table = if column_names.is_empty() { table.without_headings() } else { table };
        Report::default().table(&table).caption(&format!("{rows} × {columns} matrix")).finish()
    }
}

impl Show for ConfusionMatrix {
    fn output(&self) -> Result<Output> {
        let scores = [
            ("Accuracy", self.accuracy()),
            ("Precision", self.precision()),
            ("Recall", self.recall()),
            ("F1", self.f1()),
        ];
        let of = match &self.classes[..] {
            [_, positive] => format!("The positive class is {positive}."),
            _ => "Precision, recall and F1 are means over the classes.".to_owned(),
        };
        Report::default().table(&Table::of(&self.frame())).numbers(scores).caption(&of).finish()
    }
}

impl Show for CrossValidation {
    fn output(&self) -> Result<Output> {
        let scores = [("Mean validation loss", self.mean()), ("Its standard error", self.standard_error())];
        Report::default()
            .table(&Table::of(&self.frame()))
            .numbers(scores)
            .caption(&format!("The loss is the {}.", self.loss_name))
            .finish()
    }
}

macro_rules! shown_as_text {
    ($($value:ty),*) => {$(
        impl Show for $value {
            fn output(&self) -> Result<Output> {
                Ok(vec![("text/plain", format!("{self:?}"))])
            }
        }
    )*};
}
shown_as_text!(str, String, bool, f64, f32, i32, i64, u32, u64, usize);

impl Show for Vec<f64> {
    fn output(&self) -> Result<Output> {
        let numbers = |values: &[f64]| values.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(", ");
        let text = match self.len() {
            ..=200 => format!("[{}]", numbers(self)),
            count => format!("[{}, …, {}] ({count} values)", numbers(&self[..10]), numbers(&self[count - 10..])),
        };
        Ok(vec![("text/plain", text)])
    }
}
