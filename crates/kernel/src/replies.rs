//! Answers to the requests that run no cell.

use fitbook_session::completeness;
use fitbook_session::help::Helper;
use jupyter_protocol::{HistoryRequest, JupyterMessageContent};
use regex::Regex;
use serde_json::{Value, json};

pub(crate) struct Replies {
    pub(crate) helper: Option<Helper>,
    pub(crate) rust_version: String,
    /// Each cell that was run, and its last value as plain text.
    pub(crate) history: Vec<(String, Option<String>)>,
}

/// The protocol counts a cursor in characters.
fn byte_offset(code: &str, cursor: usize) -> usize {
    code.char_indices().nth(cursor).map_or(code.len(), |(offset, _)| offset)
}

/// A pattern in which `*` is any run of characters and `?` is any one.
fn glob(pattern: &str) -> Option<Regex> {
    Regex::new(&format!("(?s)^{}$", regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", "."))).ok()
}

impl Replies {
    /// The content of the reply, if the request is one that has one.
    pub(crate) fn answer(&self, request: &JupyterMessageContent) -> Option<Value> {
        Some(match request {
            JupyterMessageContent::KernelInfoRequest(_) => json!({
                "status": "ok",
                "protocol_version": "5.3",
                "implementation": "fitbook",
                "implementation_version": env!("CARGO_PKG_VERSION"),
                "language_info": {
                    "name": "rust",
                    "version": self.rust_version,
                    "mimetype": "text/rust",
                    "file_extension": ".rs",
                    "pygments_lexer": "rust",
                    "codemirror_mode": "rust",
                },
                "banner": "fitbook: regression in Rust. Type :help for a tour.",
                "help_links": [],
            }),
            JupyterMessageContent::CompleteRequest(request) => {
                self.complete(&request.code, byte_offset(&request.code, request.cursor_pos))
            }
            JupyterMessageContent::InspectRequest(request) => {
                let help = self
                    .helper
                    .as_ref()
                    .and_then(|helper| helper.inspect(&request.code, byte_offset(&request.code, request.cursor_pos)));
                json!({ "status": "ok", "found": help.is_some(), "data": help.map_or(json!({}), |text| json!({ "text/plain": text })), "metadata": {} })
            }
            JupyterMessageContent::IsCompleteRequest(request) => match completeness(&request.code) {
                "incomplete" => json!({ "status": "incomplete", "indent": "    " }),
                status => json!({ "status": status }),
            },
            JupyterMessageContent::HistoryRequest(request) => json!({ "status": "ok", "history": self.past(request) }),
            JupyterMessageContent::CommInfoRequest(_) => json!({ "status": "ok", "comms": {} }),
            _ => return None,
        })
    }

    fn complete(&self, code: &str, cursor: usize) -> Value {
        let (start, matches) = self
            .helper
            .as_ref()
            .map(|helper| helper.complete(code, cursor))
            .map_or((cursor, Vec::new()), |found| (found.start, found.matches));
        let [start, end] = [start, cursor].map(|offset| code[..offset].chars().count());
        let kinds: Vec<_> = matches
            .iter()
            .map(|(text, kind)| json!({ "text": text, "type": kind, "start": start, "end": end }))
            .collect();
        let texts: Vec<_> = matches.into_iter().map(|found| found.0).collect();
        json!({ "status": "ok", "matches": texts, "cursor_start": start, "cursor_end": end, "metadata": { "_jupyter_types_experimental": kinds } })
    }

    fn past(&self, request: &HistoryRequest) -> Vec<Value> {
        let mut cells: Vec<_> = (1..).zip(&self.history).collect();
        let (output, most) = match request {
            HistoryRequest::Range { start, stop, output, .. } => {
                cells.retain(|(count, _)| (*start..*stop).contains(count));
                (output, i32::MAX)
            }
            HistoryRequest::Tail { n, output, .. } => (output, *n),
            HistoryRequest::Search { pattern, unique, n, output, .. } => {
                let is_repeated = |count: i32, code: &String| {
                    *unique && self.history[count as usize..].iter().any(|later| later.0 == *code)
                };
                let pattern = glob(pattern);
                cells.retain(|(count, (code, _))| {
                    pattern.as_ref().is_some_and(|pattern| pattern.is_match(code)) && !is_repeated(*count, code)
                });
                (output, Option::from(*n).filter(|most| *most > 0).unwrap_or(i32::MAX))
            }
        };
        let entry = |(count, (code, result)): &(i32, &(String, Option<String>))| {
            if *output { json!([1, count, [code, result]]) } else { json!([1, count, code]) }
        };
        cells[cells.len().saturating_sub(most.max(0) as usize)..].iter().map(entry).collect()
    }
}
