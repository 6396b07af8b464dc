//! Records in the worker's standard output, which keeps them in order with what the cell prints.
//!
//! A record is the session's random mark, then a line with its kind and the lengths of its fields, then the fields.

use std::io::Write;
use std::sync::LazyLock;

static MARK: LazyLock<String> = LazyLock::new(|| std::env::var("FITBOOK_MARK").unwrap_or_default());

fn encode(kind: &str, fields: &[&str]) -> String {
    let lengths: String = fields.iter().map(|field| format!(" {}", field.len())).collect();
    format!("{}{kind}{lengths}\n{}", *MARK, fields.concat())
}

pub(super) fn send(kind: &str, fields: &[&str]) {
    let mut out = std::io::stdout().lock();
    // If the session is gone there is nobody to tell.
    let _ = out.write_all(encode(kind, fields).as_bytes()).and_then(|()| out.flush());
}

/// What `eprint!` does in a cell. A second pipe would not keep its place among the other outputs.
pub fn print_error(text: std::fmt::Arguments<'_>) {
    send("stderr", &[&text.to_string()]);
}

/// Ends both streams, so that the session knows that it has seen all of each.
pub(super) fn finish() {
    let _ = std::io::stderr().write_all(encode("end", &[]).as_bytes());
    send("end", &[]);
}
