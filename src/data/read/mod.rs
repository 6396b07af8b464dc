//! Reading tables as people really save them: bytes, then a grid of text, then typed columns.

pub(super) mod cell;
mod cutting;
pub(super) mod date;
mod delimited;
mod dialect;
mod digits;
mod encoding;
mod grid;
pub(super) mod guard;
mod header;
mod long;
pub(super) mod number;
mod parquet;
mod parser;
mod records;
mod signs;
mod source;
mod texts;
pub(super) mod totals;
mod typing;
pub(super) mod units;
pub(super) mod workbook;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use polars::prelude::DataFrame;

use crate::error::fail;
use crate::{Error, Number, Result};
use grid::Grid;
use source::Content;

const MOST_COLUMNS: usize = 20_000;
const MOST_CELLS: usize = 1_000_000_000;

/// Reads a table from a path or a URL: delimited text or gzip of it, Excel, OpenDocument or Parquet.
///
/// The separator, encoding, header row and column types are worked out from the whole file. Where a file is ambiguous,
/// the error names the option of [`TableReader`] that settles it.
pub fn read_table(source: impl AsRef<Path>) -> Result<DataFrame> {
    TableReader::new(source).read()
}

/// [`read_table`] with options.
///
/// ```no_run
/// use fitbook::prelude::*;
///
/// let marks = TableReader::new("marks.xlsx").sheet("2024").day_first(true).missing("-99").read()?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TableReader {
    source: PathBuf,
    sheet: Option<String>,
    separator: Option<char>,
    decimal: Option<char>,
    day_first: Option<bool>,
    encoding: Option<String>,
    skip_rows: Option<usize>,
    header: Option<bool>,
    max_rows: Option<usize>,
    text: Vec<String>,
    numbers: Vec<String>,
    missing: Vec<String>,
    timeout: Option<Duration>,
}

impl TableReader {
    /// A reader for a path or a URL.
    pub fn new(source: impl AsRef<Path>) -> Self {
        Self::at(source.as_ref())
    }

    fn at(source: &Path) -> Self {
        Self { source: source.to_owned(), ..Self::default() }
    }

    /// The sheet of a workbook, by name. Needed when several sheets hold data.
    pub fn sheet(self, name: &str) -> Self {
        Self { sheet: Some(name.to_owned()), ..self }
    }

    /// The character between fields, such as `';'` or `'\t'`.
    pub fn separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// The decimal mark, `'.'` or `','`. The other one then separates thousands.
    pub fn decimal(self, mark: char) -> Self {
        Self { decimal: Some(mark), ..self }
    }

    /// Whether `03/04/2020` is the third of April (`true`) or the fourth of March (`false`).
    pub fn day_first(self, day_first: bool) -> Self {
        Self { day_first: Some(day_first), ..self }
    }

    /// The text encoding, such as `"windows-1252"` or `"utf-16le"`.
    pub fn encoding(self, label: &str) -> Self {
        Self { encoding: Some(label.to_owned()), ..self }
    }

    /// How many lines stand above the header, empty ones included.
    pub fn skip_rows(self, count: usize) -> Self {
        Self { skip_rows: Some(count), ..self }
    }

    /// Whether the first row names the columns. Without names they are `column_1`, `column_2` and so on. Either way,
    /// a row of units counts as data.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Reads only the first `count` rows of data, which leaves out notes below them.
    pub fn max_rows(self, count: usize) -> Self {
        Self { max_rows: Some(count), ..self }
    }

    /// Keeps `column` as text, whatever it looks like. Call it once per column.
    pub fn text(mut self, column: &str) -> Self {
        self.text.push(column.to_owned());
        self
    }

    /// Reads `column` as numbers, less a unit that all of them have, and with any other cells missing. Call it once per
    /// column.
    pub fn numbers(mut self, column: &str) -> Self {
        self.numbers.push(column.to_owned());
        self
    }

    /// One more spelling of a missing value, such as `"-99"`.
    pub fn missing(mut self, marker: &str) -> Self {
        self.missing.push(marker.to_owned());
        self
    }

    /// How many seconds a download may stall before it is an error. The default is 30.
    pub fn timeout(self, seconds: impl Number) -> Self {
        Self { timeout: Duration::try_from_secs_f64(seconds.as_float()).ok(), ..self }
    }

    /// Reads the table.
    pub fn read(&self) -> Result<DataFrame> {
        let timeout = self.timeout.unwrap_or(Duration::from_secs(30));
        let table = Content::open(&self.source, timeout).and_then(|content| self.table(content));
        table.map_err(|error| Error::new(format!("Cannot read `{}`. {error}", source::name(&self.source))))
    }

    pub(super) fn parse(&self, bytes: &[u8]) -> Result<DataFrame> {
        self.table(Content::of_bytes(bytes)?)
    }

    /// The content decides the format, since names mislead: many an `.xls` is text with tabs.
    fn table(&self, mut content: Content<'_>) -> Result<DataFrame> {
        let mut grid = if content.starts_with(parquet::MAGIC)? {
            return parquet::read(content.seekable()?, self.max_rows);
        } else if content.starts_with(b"PK\x03\x04")? || content.starts_with(b"\xD0\xCF\x11\xE0")? {
            workbook::read(&content.whole()?, self)?
        } else if self.sheet.is_some() {
            fail!("It is not a workbook, so it has no sheets. Leave out `.sheet(…)`.")
        } else {
            self.text_grid(content)?
        };
        if self.max_rows.is_none() {
            totals::leave_out(&mut grid);
        }
        grid.header.announce();
        typing::to_frame(grid, self)
    }

    fn text_grid(&self, mut content: Content<'_>) -> Result<Grid> {
        if self.encoding.is_none()
            && let Some(grid) = long::read(&mut content, self)?
        {
            return Ok(grid);
        }
        let bytes = content.whole()?;
        let text = encoding::decode(&bytes, self.encoding.as_deref())?;
        let is_untried = self.encoding.is_some() || bytes.len() > content.size || matches!(text, Cow::Owned(_));
        let grid = if is_untried { long::read(&mut Content::of_bytes(text.as_bytes())?, self)? } else { None };
        grid.map_or_else(|| delimited::read(&text, self), Ok)
    }
}

fn check_size(rows: usize, columns: usize) -> Result<()> {
    if columns > MOST_COLUMNS {
        fail!("It has {columns} columns, and the limit is {MOST_COLUMNS}. Are its rows and columns swapped?");
    }
    if rows.saturating_mul(columns) > MOST_CELLS {
        let rows = MOST_CELLS / columns;
        fail!(
            "It has more than {rows} rows of {columns} columns, and the limit is {MOST_CELLS} cells. Save a part of it."
        );
    }
    Ok(())
}
