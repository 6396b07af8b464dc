//! Tables and notebook output. This is the only part of the crate that knows evcxr's conventions.

mod check;
mod figures;
mod html;
mod results;
mod table;

pub use check::{Answer, Sealed, check};

use crate::Result;
use crate::notice::{Notice, tell_host};

/// One output in several forms, as pairs of MIME type and content. Plain text comes first.
pub type Output = Vec<(&'static str, String)>;

/// A value that shows itself in a notebook.
pub trait Show {
    /// The value as plain text, as HTML, and for a figure also as SVG.
    fn output(&self) -> Result<Output>;

    /// What the stock evcxr kernel calls on a cell's last value.
    fn evcxr_display(&self) {
        emit(self.output());
    }
}

impl<S: Show + ?Sized> Show for &S {
    fn output(&self) -> Result<Output> {
        (**self).output()
    }
}

/// Shows `value` now, so that one cell can have any number of outputs. Outside a notebook it prints plain text.
pub fn show(value: impl Show) {
    emit(value.output());
}

fn emit(output: Result<Output>) {
    match output {
        Ok(output) if tell_host(Notice::Output(&output)) => {}
        Err(error) if tell_host(Notice::Failure(&error)) => {}
        Err(error) => eprintln!("Error: {error}"),
        Ok(output) if std::env::var_os("EVCXR_IS_RUNTIME").is_some() => {
            for (mime, content) in output {
                // evcxr would obey a marker in the data. In markup a character reference hides it, and in plain text an
                // invisible word joiner does.
                let hidden = if mime == "text/plain" { "EVCXR\u{2060}_" } else { "EVCXR&#95;" };
                println!("EVCXR_BEGIN_CONTENT {mime}\n{}\nEVCXR_END_CONTENT", content.replace("EVCXR_", hidden));
            }
        }
        Ok(output) => println!("{}", output[0].1),
    }
}

fn plain(value: &dyn Show, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
    match value.output() {
        Ok(output) => f.write_str(&output[0].1),
        Err(error) => write!(f, "Error: {error}"),
    }
}

macro_rules! plain_text_as {
    ($format:ident: $($shown:ty),*) => {$(
        impl std::fmt::$format for $shown {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                plain(self, f)
            }
        }
    )*};
}

use crate::figure::{Drawing, Figure, Slider};
use crate::model::{ConfusionMatrix, CrossValidation, DescentFit, LinearFit, LogisticFit, Matrix};
plain_text_as!(Debug: LinearFit, LogisticFit, DescentFit, Matrix, Figure, Slider, Drawing);
plain_text_as!(Display: Matrix, ConfusionMatrix, CrossValidation, crate::data::Info);
