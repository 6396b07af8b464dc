//! Columns whose type is known before their cells are read.

use fearless_simd::{Level, dispatch};
use polars::prelude::*;
use polars_arrow::bitmap::MutableBitmap;

use super::cell::{boolean, decimal_number, is_decomposed, read_cell, text_cell, whole_number};
use super::delimited::Batch;
use super::digits::{Spelling, as_bits, from_bits};
use super::grid::{Cells, trim};
use super::number::may_show_mark;
use super::records::Cell;
use super::signs::Signs;
use super::texts::Texts;
use super::typing::{Convention, Doubt, Reading, TextColumn, date_series};
use super::{TableReader, date};
use crate::hardware;

/// A way to read a column that its first cells have settled, so that no later cell that fits it can change its type.
#[derive(Clone, Copy)]
pub(super) struct Parser {
    kind: Kind,
    shown: Option<Convention>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Whole,
    Decimal(char),
    /// Numbers such as `1.5e-03` and `12%`, which show no decimal mark and need none.
    Unmarked,
    /// With no order of day and month, only dates that need none fit.
    Date {
        day_first: Option<bool>,
        has_times: bool,
    },
    Boolean,
    Text(Doubt),
}

impl Parser {
    pub(super) fn suggested_by(first: &Cells, options: &TableReader) -> Option<Self> {
        let column = TextColumn { pieces: vec![first], options };
        if !options.text.is_empty() || !options.numbers.is_empty() || column.year_first_example().is_some() {
            return None;
        }
        let Reading::Settled(series, shown) = column.infer(None) else { return None };
        let kind = match (series.dtype(), shown) {
            (DataType::Int64, _) if column.whole_numbers().is_some() => Kind::Whole,
            (DataType::Float64, Some(Convention::Decimal(mark))) => Kind::Decimal(mark),
            (DataType::Float64, None) if let Some(mark) = options.decimal => Kind::Decimal(mark),
            (DataType::Float64, None) if !column.cells().any(may_show_mark) => Kind::Unmarked,
            (dtype @ (DataType::Date | DataType::Datetime(..)), _) => {
                let day_first = shown.map(|shown| shown == Convention::DayFirst(true)).or(options.day_first);
                Kind::Date { day_first, has_times: *dtype != DataType::Date }
            }
            (DataType::Boolean, _) => Kind::Boolean,
            (DataType::String, _) => Kind::Text(column.doubt(&series)?),
            _ => return None,
        };
        Some(Self { kind, shown })
    }

    /// What whole numbers are read by once `cell` is among them, if it has decimals and leaves no doubt of its mark.
    fn widened_by(cell: &str, options: &TableReader) -> Option<Self> {
        let mut marks = ['.', ','].into_iter().filter(|&mark| {
            options.decimal.is_none_or(|chosen| chosen == mark) && decimal_number(cell, mark).is_some()
        });
        let mark = marks.next().filter(|&mark| cell.contains(mark) && marks.next().is_none())?;
        Some(Self { kind: Kind::Decimal(mark), shown: options.decimal.is_none().then_some(Convention::Decimal(mark)) })
    }
}

/// Some rows of such a column.
pub(super) struct Parsed {
    parser: Parser,
    /// Numbers, dates and booleans, each in 64 bits.
    values: Vec<i64>,
    text: Texts,
    /// It may end early, and then the rows past its end have values.
    present: MutableBitmap,
    fits: bool,
    /// Among whole numbers NaN is a gap, and among decimal ones it stays NaN.
    has_nan: bool,
    signs: Signs,
}

impl Parsed {
    pub(super) fn with_room(parser: Parser, rows: usize) -> Self {
        let (values, texts) = if let Kind::Text(_) = parser.kind { (0, rows) } else { (rows, 0) };
        Self {
            parser,
            values: hardware::with_capacity(values),
            text: Texts::with_room(texts),
            present: MutableBitmap::new(),
            fits: true,
            has_nan: false,
            signs: Signs::default(),
        }
    }

    pub(super) fn parser(&self) -> Parser {
        self.parser
    }

    /// Whether every cell was one that the parser could read, and none needs to be named in a notice.
    pub(super) fn fits(&self) -> bool {
        self.fits && !self.signs.are_mixed()
    }

    pub(super) fn extend(&mut self, batch: &Batch<'_>, column: usize, options: &TableReader) {
        let mut done = 0;
        loop {
            let cells = batch.column(column, done);
            done += match self.parser.kind {
                Kind::Whole if options.missing.is_empty() => self.extend_while(cells, || Spelling::Whole),
                Kind::Decimal(mark) if options.missing.is_empty() => {
                    self.extend_while(cells, move || Spelling::Decimal(mark as u8))
                }
                Kind::Unmarked if options.missing.is_empty() => self.extend_while(cells, || Spelling::Scientific),
                Kind::Text(doubt) => return self.extend_text(cells, doubt, options),
                _ => {
                    return cells.for_each(
                        #[inline(always)]
                        |cell| self.push(trim(&cell.text()), options),
                    );
                }
            };
            let Some(other) = batch.column(column, done).next() else { return };
            self.push(trim(&other.text()), options);
            done += 1;
        }
    }

    /// Takes cells for as long as they are spelled so, and says how many. As a function, each spelling gets its own loop.
    #[inline(never)]
    fn extend_while<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>, spelling: impl Fn() -> Spelling) -> usize {
        // As a local, its length stays in a register.
        let (before, mut values) = (self.values.len(), std::mem::take(&mut self.values));
        dispatch!(Level::new(), simd => {
            for cell in cells {
                let Some(value) = cell.window().read_by(simd, spelling()) else { break };
                values.push(value);
            }
        });
        if values[before..].iter().any(|&value| value != 0) {
            self.signs = self.signs.and(Signs::NONE);
        }
        self.values = values;
        self.values.len() - before
    }

    #[inline(always)]
    fn push(&mut self, cell: &str, options: &TableReader) {
        let value = match self.parser.kind {
            Kind::Whole => match read_cell(cell, options, whole_number) {
                None => self.widen_for(cell, options),
                Some(None) => {
                    self.has_nan |= cell.eq_ignore_ascii_case("nan");
                    Some(None)
                }
                value => value,
            },
            Kind::Decimal(mark) => read_cell(cell, options, |cell| decimal_number(cell, mark).map(as_bits)),
            Kind::Unmarked => {
                self.fits &= !may_show_mark(cell);
                read_cell(cell, options, |cell| decimal_number(cell, '.').map(as_bits))
            }
            Kind::Date { day_first, has_times } => read_cell(cell, options, |cell| {
                date::parse(cell, day_first.unwrap_or(true))
                    .filter(|&micros| {
                        day_first.is_some() || date::is_iso(cell) || date::parse(cell, false) == Some(micros)
                    })
                    .filter(|_| has_times || !date::has_time(cell))
            }),
            Kind::Boolean => read_cell(cell, options, |cell| boolean(cell).map(i64::from)),
            Kind::Text(doubt) => return self.push_text(cell, "", doubt, options),
        };
        if let (Kind::Whole | Kind::Decimal(_) | Kind::Unmarked, Some(Some(_))) = (self.parser.kind, value) {
            self.signs = self.signs.and(Signs::of(cell));
        }
        let value = value.flatten().unwrap_or_else(|| {
            self.fits &= value.is_some();
            self.gap()
        });
        self.values.push(value);
    }

    #[inline(never)]
    fn extend_text<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>, doubt: Doubt, options: &TableReader) {
        for cell in cells {
            self.push_text(trim(&cell.text()), cell.source(), doubt, options);
        }
    }

    #[inline(always)]
    fn push_text(&mut self, cell: &str, source: &str, doubt: Doubt, options: &TableReader) {
        let text = text_cell(cell, options, false).unwrap_or_else(|| self.gap());
        self.text.push(text, source);
        self.fits &= !doubt.is_raised_by(cell);
    }

    /// Text whose accents stand apart is left to be read the long way.
    pub(super) fn check_accents(&mut self, may_stand_apart: impl FnOnce() -> bool) {
        self.fits &= !(self.text.len() > 0 && may_stand_apart() && self.text.pushed().any(is_decomposed));
    }

    #[cold]
    fn widen_for(&mut self, cell: &str, options: &TableReader) -> Option<Option<i64>> {
        let parser = Parser::widened_by(cell, options).filter(|_| self.fits)?;
        let Kind::Decimal(mark) = parser.kind else { return None };
        self.widen(parser);
        Some(decimal_number(cell, mark).map(as_bits))
    }

    /// Turns whole numbers into decimal ones, if that is what `parser` reads.
    fn widen(&mut self, parser: Parser) {
        if let (Kind::Whole, Kind::Decimal(_)) = (self.parser.kind, parser.kind) {
            self.values.iter_mut().for_each(|value| *value = as_bits(*value as f64));
            self.parser = parser;
            self.fits &= !self.has_nan;
        }
    }

    /// Marks the next row as missing, and gives a value to stand in it.
    fn gap<T: Default>(&mut self) -> T {
        self.fill_present();
        self.present.push(false);
        T::default()
    }

    fn fill_present(&mut self) {
        self.present.extend_constant(self.values.len() + self.text.len() - self.present.len(), true);
    }

    pub(super) fn append(&mut self, mut next: Self) {
        self.widen(next.parser);
        next.widen(self.parser);
        self.fill_present();
        self.present.extend_from_slice(next.present.as_slice(), 0, next.present.len());
        self.values.extend(next.values);
        if let Kind::Text(_) = self.parser.kind {
            self.text.append(next.text);
        }
        self.has_nan |= next.has_nan;
        self.signs = self.signs.and(next.signs);
        self.fits &= next.fits && next.parser.kind == self.parser.kind;
    }

    pub(super) fn reading(mut self) -> Reading {
        self.fill_present();
        let (name, values, present) = (PlSmallStr::EMPTY, self.values, self.present.into());
        let series = match self.parser.kind {
            Kind::Whole => Int64Chunked::from_vec_validity(name, values, present).into_series(),
            Kind::Decimal(_) | Kind::Unmarked => {
                let numbers = values.into_iter().map(from_bits);
                Float64Chunked::from_vec_validity(name, numbers.collect(), present).into_series()
            }
            Kind::Date { has_times, .. } => {
                date_series(Int64Chunked::from_vec_validity(name, values, present), has_times)
            }
            Kind::Boolean => Int64Chunked::from_vec_validity(name, values, present).equal(1).into_series(),
            Kind::Text(_) => StringChunked::with_chunk(name, self.text.appended().with_validity(present)).into_series(),
        };
        Reading::Settled(series, self.parser.shown)
    }
}
