//! A notebook in nbformat 4. Metadata that fitbook does not know is kept as it is.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const MOST_BYTES: u64 = 200 << 20;
const MOST_CELLS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Markdown,
    Code,
    Raw,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Cell {
    #[serde(rename = "cell_type")]
    pub(crate) kind: Kind,
    #[serde(default)]
    pub(crate) id: String,
    #[serde(deserialize_with = "joined")]
    pub(crate) source: String,
    #[serde(default)]
    pub(crate) metadata: Map<String, Value>,
    #[serde(default)]
    pub(crate) attachments: Map<String, Value>,
    #[serde(default)]
    pub(crate) outputs: Vec<Map<String, Value>>,
    #[serde(default)]
    pub(crate) execution_count: Option<usize>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Notebook {
    pub(crate) cells: Vec<Cell>,
    #[serde(default)]
    pub(crate) metadata: Map<String, Value>,
}

/// nbformat stores text whole, or as a list of lines.
pub(crate) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Array(lines) => lines.iter().map(Value::as_str).collect(),
        other => other.as_str().map(str::to_owned),
    }
}

fn joined<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    text_of(&Value::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("a cell's source must be text"))
}

fn lines(text: &str) -> Value {
    text.split_inclusive('\n').collect()
}

impl Cell {
    pub(crate) fn has_tag(&self, tag: &str) -> bool {
        let tags = self.metadata.get("tags").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        tags.map(|own| own.trim().replace('_', "-")).any(|own| own.eq_ignore_ascii_case(tag))
    }

    pub(crate) fn slide_type(&self) -> Option<&str> {
        self.metadata.get("slideshow")?["slide_type"].as_str().filter(|kind| !["-", ""].contains(kind))
    }

    pub(crate) fn is_run(&self) -> bool {
        self.kind == Kind::Code && !self.source.trim().is_empty() && !self.has_tag("skip-execution")
    }

    fn to_json(&self, id: &str) -> Value {
        let mut cell =
            json!({ "cell_type": self.kind, "id": id, "metadata": self.metadata, "source": lines(&self.source) });
        if self.kind == Kind::Code {
            let mut outputs = self.outputs.clone();
            for (key, value) in outputs.iter_mut().flatten() {
                // Line by line, as Jupyter writes them, so that saving the notebook there changes nothing.
                let is_text = |mime: &str| mime.starts_with("text/") || mime == "image/svg+xml";
                let texts = match value {
                    Value::Object(data) if key == "data" => {
                        data.iter_mut().filter(|(mime, _)| is_text(mime)).map(|form| form.1).collect()
                    }
                    text => Vec::from_iter((key == "text").then_some(text)),
                };
                texts.into_iter().for_each(|text| *text = lines(&text_of(text).unwrap_or_default()));
            }
            (cell["outputs"], cell["execution_count"]) = (json!(outputs), json!(self.execution_count));
        } else if !self.attachments.is_empty() {
            cell["attachments"] = json!(self.attachments);
        }
        cell
    }
}

impl Notebook {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        if path.metadata()?.len() > MOST_BYTES {
            bail!("it is larger than the limit of {} MB. Clear its outputs, or split it", MOST_BYTES >> 20);
        }
        Self::parse(&std::fs::read(path)?)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let has_conflict = || String::from_utf8_lossy(bytes).contains("\n<<<<<<< ");
        let json: Value = serde_json::from_slice(bytes).with_context(|| {
            if has_conflict() {
                "it has an unresolved merge conflict"
            } else {
                "it is not valid JSON, so it is damaged or is not a notebook"
            }
        })?;
        match json["nbformat"].as_u64() {
            Some(4) => {}
            Some(version) => {
                bail!("it is in nbformat {version}, and fitbook reads 4. Open it in Jupyter and save it again")
            }
            None => bail!("it is not a notebook: it has no `nbformat`"),
        }
        for (number, cell) in (1..).zip(json["cells"].as_array().into_iter().flatten()) {
            if number > MOST_CELLS {
                bail!("it has more than the limit of {MOST_CELLS} cells. Split it");
            }
            Cell::deserialize(cell).with_context(|| format!("cell {number} is damaged"))?;
        }
        serde_json::from_value(json).context("it is damaged")
    }

    pub(crate) fn language(&self) -> String {
        let named = [("language_info", "name"), ("kernelspec", "language")]
            .into_iter()
            .find_map(|(part, key)| self.metadata.get(part)?[key].as_str());
        named.unwrap_or("rust").to_lowercase()
    }

    /// The notebook as Jupyter would save it.
    pub fn to_json(&self) -> String {
        let mut taken = BTreeSet::new();
        let is_valid = |id: &String| {
            (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let cell = |(index, cell): (usize, &Cell)| {
            let mut ids =
                [cell.id.clone()].into_iter().filter(is_valid).chain((index..).map(|number| format!("cell-{number}")));
            cell.to_json(&ids.find(|id| taken.insert(id.clone())).unwrap_or_default())
        };
        let cells: Vec<_> = self.cells.iter().enumerate().map(cell).collect();
        let mut notebook = json!({ "cells": cells, "metadata": self.metadata, "nbformat": 4, "nbformat_minor": 5 });
        notebook.sort_all_objects();
        let mut text = Vec::new();
        let mut writer =
            serde_json::Serializer::with_formatter(&mut text, serde_json::ser::PrettyFormatter::with_indent(b" "));
        notebook.serialize(&mut writer).expect("JSON values always serialise");
        String::from_utf8_lossy(&text).into_owned() + "\n"
    }
}
