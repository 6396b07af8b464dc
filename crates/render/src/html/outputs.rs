//! A code cell's stored outputs as HTML.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::Writer;
use super::images::stored_image;
use crate::notebook::{Cell, text_of};

/// From the most to the least wanted.
const FORMS: &[&str] = &[
    "text/html",
    "text/markdown",
    "text/latex",
    "image/svg+xml",
    "image/png",
    "image/jpeg",
    "image/gif",
    "text/plain",
    "application/json",
];

static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*[a-zA-Z]").expect("a valid pattern"));

pub(crate) fn without_colours(text: &str) -> String {
    COLOUR.replace_all(text, "").into_owned()
}

fn terminal(class: &str, text: &str) -> String {
    // A carriage return starts its line again, as progress bars use it.
    let text: Vec<_> = text
        .trim_end()
        .lines()
        .filter_map(|line| line.rsplit('\r').find(|part| !part.is_empty()).or(Some("")))
        .collect();
    let text = text.join("\n");
    let coloured = text.contains('\x1b').then(|| ansi_to_html::convert(&text).ok()).flatten();
    format!(
        "<pre class=\"{class}\">\n{}</pre>",
        coloured.unwrap_or_else(|| html_escape::encode_text(&without_colours(&text)).into_owned())
    )
}

impl Writer<'_> {
    pub(super) fn output(&mut self, cell: &Cell, output: &Map<String, Value>) -> String {
        let field = |name: &str| output.get(name).unwrap_or(&Value::Null);
        let html = match field("output_type").as_str() {
            Some("stream") if cell.has_tag(&format!("remove-{}", field("name").as_str().unwrap_or_default())) => {
                return String::new();
            }
            Some("stream") => terminal(
                if field("name") == "stderr" { "stderr" } else { "stdout" },
                &text_of(field("text")).unwrap_or_default(),
            ),
            Some("error") => terminal(
                "error",
                &field("traceback")
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                    .collect::<Vec<_>>()
                    .join("\n"),
            ),
            _ => {
                let data = field("data");
                let Some((mime, content)) = FORMS.iter().find_map(|mime| Some((*mime, data.get(mime)?))) else {
                    return String::new();
                };
                let text = text_of(content).unwrap_or_else(|| format!("{content:#}"));
                match mime {
                    "text/html" => self.embed_images(cell, &text),
                    "text/markdown" | "text/latex" => {
                        self.markdown(cell, &text).into_iter().map(|part| part.1).collect()
                    }
                    _ if mime.starts_with("image/") => {
                        let alt = html_escape::encode_double_quoted_attribute(
                            &text_of(&data["text/plain"]).unwrap_or_else(|| "Figure".to_owned()),
                        )
                        .into_owned();
                        let width = field("metadata")[mime]["width"]
                            .as_u64()
                            .map(|width| format!(" width=\"{width}\""))
                            .unwrap_or_default();
                        format!("<img alt=\"{alt}\"{width} src=\"{}\">", stored_image(mime, &text))
                    }
                    _ => terminal("stdout", &text),
                }
            }
        };
        format!("<div class=\"output\">{html}</div>")
    }
}
