//! Reading a long text a run of lines at a time, so that it need not be held whole, nor its numbers as text.
//!
//! The first rows suggest a type for each column. It stands if every other cell fits it, and otherwise the text is read
//! again and that column is typed from all its cells. So the table is the same either way. Whole numbers can also turn
//! into decimal ones on the way.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use memchr::{memchr_iter, memrchr_iter};
use rayon::prelude::*;

use super::delimited::{Batch, Layout, without_end_mark};
use super::grid::{Grid, Piece};
use super::header::TOP_ROWS;
use super::parser::{Parsed, Parser};
use super::source::{Content, Stream};
use super::{TableReader, check_size, encoding, totals};
use crate::{Error, Result, hardware};

const RUN_BYTES: usize = 1 << 18;
/// Room is made for no more cells than this ahead of reading them, since their number is only a guess.
const MOST_FORESEEN_CELLS: usize = 1 << 27;

/// The grid of a long UTF-8 text. `None` leaves any other to be read whole, which also finds what is wrong with it.
pub(super) fn read(content: &mut Content<'_>, options: &TableReader) -> Result<Option<Grid>> {
    let is_suited = content.size > 2 * RUN_BYTES && options.max_rows.is_none();
    let Some(head) = is_suited.then(|| Head::of(content, options)).transpose()?.flatten() else { return Ok(None) };
    let mut parsers = head.parsers.clone();
    hardware::expect_large_columns();
    loop {
        let rows = match head.rows(content, &parsers, options) {
            Ok(rows) => rows,
            Err(cause) => return cause.map_or(Ok(None), Err),
        };
        // Totals are told by adding up the text of the cells.
        let stands = |column: &&Parsed| column.fits() && !rows.ends_in_totals;
        if rows.parsed.iter().flatten().all(|column| stands(&column)) {
            let typed = rows.parsed.into_par_iter().map(|column| column.map(Parsed::reading)).collect();
            return Ok(Some(Grid { typed, ..head.layout.grid(rows.pieces)? }));
        }
        parsers = rows.parsed.iter().map(|column| column.as_ref().filter(stands).map(Parsed::parser)).collect();
    }
}

/// A stream cut at line ends.
struct Runs<'a> {
    stream: Stream<'a>,
    /// What has been read past the last cut.
    rest: Vec<u8>,
}

impl Runs<'_> {
    /// About `size` bytes of whole lines, or none at the end.
    fn next(&mut self, size: usize) -> Result<Vec<u8>> {
        let mut run = std::mem::take(&mut self.rest);
        loop {
            let count = size.max(run.len());
            run.reserve(count);
            if !self.stream.append(&mut run, count)? {
                run.truncate(without_end_mark(&run));
                return Ok(run);
            }
            if let Some(end) = last_row_end(&run) {
                self.rest = run.split_off(end + 1);
                return Ok(run);
            }
        }
    }
}

/// The last line end outside quotation marks. A stray mark may mislead it, and then the run shows an unclosed quote.
fn last_row_end(text: &[u8]) -> Option<usize> {
    let (mut quotes, mut counted_to) = (memchr_iter(b'"', text).count(), text.len());
    let is_outside = |&end: &usize| {
        quotes -= memchr_iter(b'"', &text[end..std::mem::replace(&mut counted_to, end)]).count();
        quotes.is_multiple_of(2)
    };
    let ends = memrchr_iter(b'\n', text);
    ends.clone().take(1000).find(is_outside).or_else(|| ends.clone().next())
}

/// What the top of the text shows.
struct Head {
    layout: Layout,
    /// How many bytes stand before the first row of data.
    skipped: usize,
    parsers: Vec<Option<Parser>>,
    rows_per_byte: f64,
}

impl Head {
    fn of(content: &mut Content<'_>, options: &TableReader) -> Result<Option<Self>> {
        let (mut runs, mut bytes) = (Runs { stream: content.stream()?, rest: Vec::new() }, Vec::new());
        loop {
            let run = runs.next(bytes.len().max(RUN_BYTES * 9 / 8))?;
            bytes.extend_from_slice(&run);
            let Some(text) = encoding::as_utf8(&bytes).filter(|_| !run.is_empty()) else { return Ok(None) };
            if memchr_iter(b'\n', &bytes).count() <= TOP_ROWS.saturating_add(options.skip_rows.unwrap_or(0)) {
                continue;
            }
            let Ok(layout) = Layout::find(text, options) else { return Ok(None) };
            if layout.is_final {
                let Ok(first) = layout.piece(text, layout.first_row) else { return Ok(None) };
                let parsers = first.columns.par_iter().map(|cells| Parser::suggested_by(cells, options)).collect();
                let data_bytes = text.len() - layout.first_row;
                let rows_per_byte = first.rows as f64 / data_bytes as f64;
                return Ok(Some(Self { skipped: bytes.len() - data_bytes, layout, parsers, rows_per_byte }));
            }
        }
    }

    fn foreseen_rows(&self, bytes: usize) -> usize {
        (MOST_FORESEEN_CELLS / self.parsers.len()).min((1.1 * self.rows_per_byte * bytes as f64) as usize)
    }

    /// Every row. `Err(None)` leaves the text to be read whole.
    fn rows(
        &self,
        content: &mut Content<'_>,
        parsers: &[Option<Parser>],
        options: &TableReader,
    ) -> Result<Rows, Option<Error>> {
        let (all, stated_size) = (Rows::with_room(parsers, self.foreseen_rows(content.size)), content.size);
        let mut runs = Runs { stream: content.stream()?, rest: Vec::new() };
        runs.stream.append(&mut Vec::new(), self.skipped)?;
        let size = RUN_BYTES.max(parsers.len() * 2048);
        let runs = std::iter::from_fn(|| match runs.next(size) {
            // A gzip that outgrows its claim may be far past the limit, which is cheaper to learn before parsing it.
            Ok(_) if runs.stream.done > stated_size => Some(Err(None)),
            Ok(run) if run.is_empty() => None,
            run => Some(run.map_err(Some)),
        });
        // Runs that are done wait here for those before them.
        let joined = Mutex::new((all, BTreeMap::new()));
        runs.enumerate().par_bridge().try_for_each(|(number, run)| {
            let rows = Rows::of_run(&run?, self, parsers, options).ok_or(None)?;
            let (all, waiting) = &mut *joined.lock().unwrap_or_else(PoisonError::into_inner);
            waiting.insert(number, rows);
            while let Some(next) = waiting.remove(&all.pieces.len()) {
                all.append(next);
            }
            check_size(all.count, parsers.len()).map_err(Some)
        })?;
        Ok(joined.into_inner().unwrap_or_else(PoisonError::into_inner).0)
    }
}

/// The rows of one run or of several.
struct Rows {
    count: usize,
    /// By column, for those that have a parser.
    parsed: Vec<Option<Parsed>>,
    /// One for each run, with the other columns as text.
    pieces: Vec<Piece>,
    ends_in_totals: bool,
}

impl Rows {
    fn with_room(parsers: &[Option<Parser>], rows: usize) -> Self {
        let parsed = parsers.iter().map(|parser| parser.map(|parser| Parsed::with_room(parser, rows))).collect();
        Self { count: 0, parsed, pieces: Vec::new(), ends_in_totals: false }
    }

    fn of_run(run: &[u8], head: &Head, parsers: &[Option<Parser>], options: &TableReader) -> Option<Self> {
        let text = encoding_rs::UTF_8.decode_without_bom_handling_and_without_replacement(run)?;
        let (mut rows, mut piece) =
            (Self::with_room(parsers, head.foreseen_rows(run.len())), Piece::new(parsers.len()));
        let mut take = |batch: &Batch<'_>| {
            for (column, (parsed, cells)) in rows.parsed.iter_mut().zip(&mut piece.columns).enumerate() {
                match parsed {
                    Some(parsed) => parsed.extend(batch, column, options),
                    None => batch.add_column(column, cells),
                }
            }
            piece.rows += batch.len();
            rows.ends_in_totals = batch.last_row().map_or(rows.ends_in_totals, |row| totals::label(row).is_some());
        };
        head.layout.cut(&text, 0, &mut take).ok()?;
        // Latin-1 has no separate accents. The test for ASCII is much the quicker.
        let is_latin = LazyCell::new(|| text.is_ascii() || encoding_rs::mem::is_str_latin1(&text));
        rows.parsed.iter_mut().flatten().for_each(|parsed| parsed.check_accents(|| !*is_latin));
        Some(Self { count: piece.rows, pieces: vec![piece], ..rows })
    }

    fn append(&mut self, next: Self) {
        if next.count > 0 {
            self.ends_in_totals = next.ends_in_totals;
        }
        self.count += next.count;
        self.pieces.extend(next.pieces);
        self.parsed
            .iter_mut()
            .flatten()
            .zip(next.parsed.into_iter().flatten())
            .for_each(|(all, next)| all.append(next));
    }
}
