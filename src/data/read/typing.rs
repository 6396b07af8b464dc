//! Deciding each column's type from all of its cells.

use polars::prelude::*;
use rayon::prelude::*;

use super::cell::{
    PLACEHOLDERS, boolean, composed, decimal_number, is_among, is_declared_missing, is_filled, is_missing, looks_typed,
    read_cell, text_cell, whole_number,
};
use super::digits::{Spelling, Window, from_bits};
use super::grid::{Cells, Declared, Grid};
use super::number::{may_be_grouped, narrowed, shows_mark};
use super::{TableReader, date, guard, number, signs, units};
use crate::Result;
use crate::data::{column, mistyped};
use crate::error::{fail, suggestion};
use crate::notice::checkpoint;

pub(super) fn date_series(micros: Int64Chunked, has_times: bool) -> Series {
    if has_times {
        return micros.into_datetime(TimeUnit::Microseconds, None).into_series();
    }
    let days: Int32Chunked = arity::unary_elementwise_values(&micros, |micros| (micros / date::MICROS_PER_DAY) as i32);
    days.into_date().into_series()
}

/// What a column turned out to be.
pub(super) enum Reading {
    /// With what it shows of the file's conventions, if anything.
    Settled(Series, Option<Convention>),
    /// Two readings that differ, first at `example`.
    Either { readings: [(Convention, Series); 2], example: String },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Convention {
    Decimal(char),
    DayFirst(bool),
}

/// A kind of cell that only the whole of its column of text can explain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    None,
    /// `NA`, which is a country if every value has two capital letters.
    Namibia,
    /// `1.200`, whose point may group thousands.
    Thousands,
}

impl Doubt {
    #[inline(always)]
    pub(super) fn is_raised_by(self, cell: &str) -> bool {
        match self {
            Self::None => false,
            Self::Namibia => cell == "NA",
            Self::Thousands => may_be_grouped(cell),
        }
    }
}

pub(super) struct TextColumn<'a> {
    pub(super) pieces: Vec<&'a Cells>,
    pub(super) options: &'a TableReader,
}

impl TextColumn<'_> {
    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().flat_map(|piece| piece.iter())
    }

    /// Every cell through `parse`, or `None` as soon as one is neither readable nor missing. `quickly` gives the same
    /// for the cells that it knows.
    fn parse<T>(
        &self,
        quickly: impl Fn(Window<'_>) -> Option<T::Native> + Sync,
        parse: impl Fn(&str) -> Option<T::Native> + Sync,
    ) -> Option<ChunkedArray<T>>
    where
        T: PolarsNumericType,
    {
        let piece = |cells: &&Cells| {
            let mut builder = PrimitiveChunkedBuilder::<T>::new(PlSmallStr::EMPTY, cells.iter().len());
            for (cell, window) in cells.with_windows() {
                let parse = |cell: &str| quickly(window).or_else(|| parse(cell));
                builder.append_option(read_cell(cell, self.options, parse)?);
            }
            Some(builder.finish())
        };
        // Most wrong guesses fail in the first piece, so the others need not start.
        let (first, rest) = self.pieces.split_first()?;
        let mut whole = piece(first)?;
        for part in rest.par_iter().map(piece).collect::<Option<Vec<_>>>()? {
            whole.append_owned(part).ok()?;
        }
        whole.rechunk_mut();
        (whole.null_count() < whole.len()).then_some(whole)
    }

    fn may_be_countries(&self) -> bool {
        self.cells()
            .all(|cell| is_missing(cell) || (cell.len() == 2 && cell.bytes().all(|byte| byte.is_ascii_uppercase())))
    }

    /// If so, no point among its numbers and words is taken to group thousands.
    fn has_decimal_points(&self) -> bool {
        self.options.decimal != Some(',') && self.cells().any(|cell| shows_mark(cell, '.'))
    }

    fn starts_with_words(&self) -> bool {
        self.cells().take(10).any(|cell| !is_declared_missing(cell, self.options) && !looks_typed(cell))
    }

    /// For a column that starts with these cells, read as `text`: which later cells could change how it is read, if that
    /// is known.
    pub(super) fn doubt(&self, text: &Series) -> Option<Doubt> {
        let is_present = |cell| !is_declared_missing(cell, self.options) && is_filled(cell);
        let doubt = match (self.may_be_countries(), mistyped::is_mostly_numbers(text)) {
            (true, _) => Doubt::Namibia,
            (_, true) if !self.has_decimal_points() => Doubt::Thousands,
            _ => Doubt::None,
        };
        let is_settled = text.len() - text.null_count() >= mistyped::SAMPLED_CELLS && self.cells().any(is_present);
        (is_settled && !self.cells().any(|cell| doubt.is_raised_by(cell))).then_some(doubt)
    }

    fn text(&self, exact: bool) -> Series {
        // Among two-letter codes, NA is Namibia.
        let are_countries = self.may_be_countries() && self.cells().any(|cell| !is_missing(cell));
        let is_exact = |cell: &str| exact || (are_countries && cell == "NA");
        let piece = |cells: &&Cells| {
            let texts = cells.iter().map(|cell| text_cell(cell, self.options, is_exact(cell)).map(composed));
            StringChunked::from_iter_options(PlSmallStr::EMPTY, texts)
        };
        let pieces: Vec<_> = self.pieces.par_iter().map(piece).collect();
        let chunks = pieces.iter().flat_map(|piece| piece.downcast_iter().cloned());
        StringChunked::from_chunk_iter(PlSmallStr::EMPTY, chunks).into_series().rechunk()
    }

    pub(super) fn whole_numbers(&self) -> Option<Int64Chunked> {
        self.parse(|window| window.read(Spelling::Whole), whole_number)
    }

    fn numbers(&self, mark: char) -> Option<Series> {
        let numbers = self.parse::<Float64Type>(
            |window| window.read(Spelling::Decimal(mark as u8)).map(from_bits),
            |cell| decimal_number(cell, mark),
        )?;
        let grouped_whole =
            self.cells().all(|cell| !narrowed(cell).contains([mark, 'e', 'E', '%']) || is_among(cell, PLACEHOLDERS))
                && numbers.iter().flatten().all(|number| number.abs() < 1e15);
        if grouped_whole { numbers.cast(&DataType::Int64).ok() } else { Some(numbers.into_series()) }
    }

    fn dates(&self, day_first: bool) -> Option<Series> {
        let micros = self.parse::<Int64Type>(|_| None, |cell| date::parse(cell, day_first))?;
        Some(date_series(micros, self.cells().any(date::has_time)))
    }

    /// Reads the column under two rival conventions, unless the user has chosen one.
    fn either(
        &self,
        rivals: [Convention; 2],
        chosen: Option<Convention>,
        may_differ: impl Fn(&str) -> bool,
    ) -> Option<Reading> {
        let read = |convention| match convention {
            Convention::Decimal(mark) => self.numbers(mark),
            Convention::DayFirst(day_first) => self.dates(day_first),
        };
        if let Some(chosen) = chosen.or_else(|| (!self.cells().any(&may_differ)).then_some(rivals[0])) {
            return Some(Reading::Settled(read(chosen)?, None));
        }
        match rivals.map(read) {
            [Some(first), Some(second)] => {
                let differences = first.not_equal_missing(&second).ok()?;
                let Some(row) = differences.iter().position(|differs| differs == Some(true)) else {
                    return Some(Reading::Settled(first, None));
                };
                let example = self.cells().nth(row)?.to_owned();
                Some(Reading::Either { readings: [(rivals[0], first), (rivals[1], second)], example })
            }
            [Some(only), None] => Some(Reading::Settled(only, Some(rivals[0]))),
            [None, only] => Some(Reading::Settled(only?, Some(rivals[1]))),
        }
    }

    pub(super) fn infer(&self, declared: Option<Declared>) -> Reading {
        checkpoint();
        let plain = |series| Reading::Settled(series, None);
        if declared == Some(Declared::Text) {
            return plain(self.text(true));
        } else if self.starts_with_words() {
            return self.text_with_numbers();
        }
        let marks = [Convention::Decimal('.'), Convention::Decimal(',')];
        let orders = [Convention::DayFirst(true), Convention::DayFirst(false)];
        let reading = self
            .whole_numbers()
            .map(|whole| plain(whole.into_series()))
            .or_else(|| self.either(marks, self.options.decimal.map(Convention::Decimal), number::may_show_mark))
            .or_else(|| {
                self.parse::<Int64Type>(|_| None, |cell| boolean(cell).map(i64::from))
                    .map(|bits| plain(bits.equal(1).into_series()))
            })
            .or_else(|| {
                self.either(orders, self.options.day_first.map(Convention::DayFirst), |cell| {
                    !cell.is_empty() && !date::is_iso(cell)
                })
            });
        match (reading, declared) {
            (Some(Reading::Settled(series, _)), Some(Declared::Decimal)) if series.dtype().is_integer() => {
                plain(series.cast(&DataType::Float64).unwrap_or(series))
            }
            (Some(reading), _) => reading,
            (None, _) => self.text_with_numbers(),
        }
    }

    /// Reads a column of numbers and words by the decimal mark that is chosen or that its cells show, or else by both.
    fn by_mark(&self, read: impl Fn(char) -> Series) -> Reading {
        match self.options.decimal.map_or_else(|| number::likelier_mark(self.cells()), Ok) {
            Ok(mark) => Reading::Settled(read(mark), None),
            Err(example) => Reading::Either {
                readings: ['.', ','].map(|mark| (Convention::Decimal(mark), read(mark))),
                example: example.to_owned(),
            },
        }
    }

    /// Text. Where it is mostly numbers such as `1.200`, a point that groups thousands is taken out, since
    /// `as_numbers` will know nothing of the file.
    fn text_with_numbers(&self) -> Reading {
        let text = self.text(false);
        let may_group = || self.pieces.par_iter().any(|cells| cells.iter().any(may_be_grouped));
        if !mistyped::is_mostly_numbers(&text) || !may_group() || self.has_decimal_points() {
            return Reading::Settled(text, None);
        }
        self.by_mark(|mark| match text.try_str().filter(|_| mark == ',') {
            Some(cells) => {
                let ungrouped = |cell: &str| if may_be_grouped(cell) { cell.replace('.', "") } else { cell.to_owned() };
                cells.iter().map(|cell| cell.map(ungrouped)).collect::<StringChunked>().into_series()
            }
            None => text.clone(),
        })
    }

    fn forced_numbers(&self, name: &str) -> Result<Reading> {
        let cells = || self.cells().map(|cell| if is_declared_missing(cell, self.options) { "" } else { cell });
        let series = |values: Vec<f64>| column::from_numbers("", values).take_materialized_series();
        if let Some(unit) = units::shared(cells()) {
            let mut bare = Cells::default();
            cells().for_each(|cell| bare.push(cell.strip_suffix(unit).unwrap_or(cell)));
            return TextColumn { pieces: vec![&bare], options: self.options }.forced_numbers(name);
        } else if self.options.decimal.is_none()
            && let Some(values) = number::by_own_marks(name, cells)?
        {
            return Ok(Reading::Settled(series(values), None));
        }
        Ok(self.by_mark(|mark| series(cells().map(|cell| number::parse(cell, mark).unwrap_or(f64::NAN)).collect())))
    }

    /// A cell such as `24-03-14`, if all the column could as well have the year first.
    pub(super) fn year_first_example(&self) -> Option<&str> {
        let mut dates = self.cells().filter(|cell| !is_missing(cell));
        let example = dates.next().filter(|cell| date::may_be_year_first(cell) && date::is_date(cell))?;
        dates.all(date::may_be_year_first).then_some(example)
    }
}

/// Chooses between two readings by what the file's other columns show, or says what the user must decide.
fn settle(name: &str, reading: Reading, shown: &[Convention], separator: Option<u8>) -> Result<Series> {
    let points_may_group = separator == Some(b';');
    let ([(first, first_series), (second, second_series)], example) = match reading {
        Reading::Settled(series, _) => return Ok(series),
        Reading::Either { readings, example } => (readings, example),
    };
    match (shown.contains(&first), shown.contains(&second), first) {
        (true, false, _) => Ok(first_series),
        (false, true, Convention::DayFirst(_)) => Ok(second_series),
        // Between commas, a quoted `1,2` is as likely a list of answers as a number.
        (false, true, _) if points_may_group || (example.contains(',') && separator != Some(b',')) => Ok(second_series),
        (_, false, Convention::Decimal(_)) if !points_may_group && !example.contains(',') => Ok(first_series),
        (.., Convention::Decimal(_)) => fail!(
            "In column `{name}`, `{example}` could be a whole number with a thousands separator, or have three decimals. \
             Name the decimal mark: `TableReader::new(…).decimal('.').read()` or `.decimal(',')`."
        ),
        (.., Convention::DayFirst(_)) => fail!(
            "In column `{name}`, `{example}` could have the day first or the month first. \
             Say which: `TableReader::new(…).day_first(true).read()` or `.day_first(false)`."
        ),
    }
}

pub(super) fn to_frame(mut grid: Grid, options: &TableReader) -> Result<DataFrame> {
    if let Some(mark) = options.decimal.filter(|mark| !['.', ','].contains(mark)) {
        fail!("The decimal mark must be '.' or ',', not {mark:?}.");
    }
    let (mut columns, mut typed) = (Vec::new(), Vec::new());
    for (index, name) in grid.header.names.iter().enumerate() {
        let early = grid.typed.get_mut(index).and_then(Option::take);
        let cells = TextColumn { pieces: grid.pieces.iter().map(|piece| &piece.columns[index]).collect(), options };
        let name = match guard::guarded(name) {
            Some(name) => name.to_owned(),
            None if name.is_empty() && early.is_none() && cells.cells().all(str::is_empty) => continue,
            None if name.is_empty() => format!("column_{}", columns.len() + 1),
            None => guard::tidy_name(number::plainly(name)),
        };
        let name = composed(&name).into_owned();
        let declared = grid.declared.iter().find(|declared| declared.0 == index).map(|declared| declared.1);
        let declared = options.text.contains(&name).then_some(Declared::Text).or(declared);
        columns.push((name, cells, declared));
        typed.push(early);
    }
    let names = || columns.iter().map(|column| column.0.as_str());
    if let Some(unknown) = options.text.iter().chain(&options.numbers).find(|name| !names().any(|known| known == *name))
    {
        fail!("There is no column `{unknown}`. {}", suggestion(unknown, "columns", names()));
    }
    let read = |(name, cells, declared): &(String, TextColumn<'_>, Option<Declared>)| match options
        .numbers
        .contains(name)
    {
        true => cells.forced_numbers(name),
        false => match cells.year_first_example().filter(|_| options.day_first.is_none() && declared.is_none()) {
            Some(example) => fail!(
                "In column `{name}`, `{example}` could have the year first or last. If it is last, say \
                 `TableReader::new(…).day_first(true).read()` or `.day_first(false)`. If it is first, save the years in \
                 four digits, or keep the column as `.text({name:?})`."
            ),
            None => Ok(cells.infer(*declared)),
        },
    };
    let readings = columns.par_iter().zip(typed).map(|(column, early)| early.map_or_else(|| read(column), Ok));
    let readings = readings.collect::<Result<Vec<_>>>()?;
    let shown = readings.iter().filter_map(|reading| match reading {
        Reading::Settled(_, convention) => *convention,
        Reading::Either { .. } => None,
    });
    let shown: Vec<_> = shown.collect();
    let typed = names()
        .zip(readings)
        .map(|(name, reading)| Ok(settle(name, reading, &shown, grid.separator)?.with_name(name.into()).into_column()));
    let typed: Vec<_> = typed.collect::<Result<_>>()?;
    let undeclared = typed.iter().zip(&columns).filter(|(_, column)| column.2.is_none());
    mistyped::announce(undeclared.map(|(typed, _)| typed.as_materialized_series()));
    let numeric = typed.iter().zip(&columns).filter(|(typed, _)| typed.dtype().is_primitive_numeric());
    signs::announce(numeric.map(|(_, (name, cells, _))| (name.as_str(), cells)));
    Ok(column::frame(typed))
}
