//! What a cell gives back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// One output in several forms, by MIME type.
pub type Bundle = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Output {
    Stdout(String),
    Stderr(String),
    Display(Bundle),
    /// The cell's last value.
    Result(Bundle),
    /// A line that replaces the one before, or `None` once the job is over.
    Progress(Option<String>),
}

/// Why a cell failed, in the three parts that Jupyter has for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    pub message: String,
    /// All that the user is shown, with terminal colours.
    pub traceback: Vec<String>,
}

impl Failure {
    pub fn new(name: &str, message: impl Into<String>) -> Self {
        let message = message.into();
        let traceback = format!("\x1b[1;31m{name}\x1b[0m: {message}").lines().map(str::to_owned).collect();
        Self { name: name.to_owned(), message, traceback }
    }

    pub(crate) fn interrupted() -> Self {
        Self::new("Interrupted", "The cell was stopped. Your variables are kept.")
    }

    /// The fields of an error, which the messaging specification and nbformat share.
    pub fn to_json(&self) -> Value {
        json!({ "ename": self.name, "evalue": self.message, "traceback": self.traceback })
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::new("KernelError", format!("{error:#}\n`fitbook doctor` checks the set-up."))
    }
}

fn data(bundle: &Bundle) -> Value {
    let content = |(mime, content): (&String, &String)| {
        let parsed = mime.ends_with("json").then(|| serde_json::from_str(content).ok()).flatten();
        (mime.clone(), parsed.unwrap_or_else(|| json!(content)))
    };
    Value::Object(bundle.iter().map(content).collect())
}

impl Output {
    /// The output's type and fields, which the messaging specification and nbformat share. Progress has none.
    pub fn to_json(&self, execution_count: usize) -> Option<(&'static str, Value)> {
        Some(match self {
            Self::Stdout(text) => ("stream", json!({ "name": "stdout", "text": text })),
            Self::Stderr(text) => ("stream", json!({ "name": "stderr", "text": text })),
            Self::Display(bundle) => ("display_data", json!({ "data": data(bundle), "metadata": {} })),
            Self::Result(bundle) => {
                ("execute_result", json!({ "data": data(bundle), "metadata": {}, "execution_count": execution_count }))
            }
            Self::Progress(_) => return None,
        })
    }

    pub(crate) fn note(text: impl std::fmt::Display) -> Self {
        Self::Stderr(format!("Note: {text}\n"))
    }
}
