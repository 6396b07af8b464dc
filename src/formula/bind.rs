//! Tying a formula to a frame: which rows are complete, which levels occur, and what is wrong with the data.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::Arc;

use polars::prelude::{DataFrame, IdxSize, PlHashMap, PlIndexMap};
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::design::{Atom, Design, Target};
use super::expression::Expression;
use super::sample::Columns;
use super::{Sample, parse};
use crate::data::column::{self, Numeric};
use crate::data::levels::{self, Levels, MISSING};
use crate::error::{fail, listed};
use crate::notice::Warning;
use crate::number::counted;
use crate::{Error, Result, hardware};

const MOST_CLASSES: usize = 50;

/// What a model wants on the left of `~`.
#[derive(Clone, Copy)]
pub(crate) enum Outcome<'a> {
    Number,
    Classes { positive: Option<&'a str> },
}

pub(super) fn evaluate(expression: &Expression, frame: &DataFrame) -> Result<Vec<f64>> {
    let columns = expression.columns().into_iter().map(|name| Ok((name, column::numbers(frame, name)?)));
    let columns = columns.collect::<Result<PlHashMap<_, _>>>()?;
    Ok(expression.evaluate(frame.height(), &|name| Cow::Borrowed(&columns[name])).into_owned())
}

/// Each row's place among `known`, or [`MISSING`].
fn places(levels: &Levels, known: &[String]) -> Vec<u32> {
    let known: PlHashMap<_, _> = known.iter().zip(0..).collect();
    let places: Vec<_> = levels.names.iter().map(|name| known.get(name).copied().unwrap_or(MISSING)).collect();
    levels.codes.iter().map(|&code| places.get(code as usize).copied().unwrap_or(MISSING)).collect()
}

/// Like [`places`], but a level that the fit never saw is an error, in a row that `is_used`.
pub(super) fn recode(
    levels: &Levels,
    name: &str,
    known: &[String],
    is_used: &dyn Fn(usize) -> bool,
) -> Result<Vec<u32>> {
    let codes = places(levels, known);
    let has_unseen = levels.first_rows.iter().any(|&row| codes[row] == MISSING);
    let mut unseen = (0..if has_unseen { codes.len() } else { 0 }).filter(|&row| codes[row] == MISSING && is_used(row));
    match unseen.find_map(|row| Some((row, levels.names.get(levels.codes[row] as usize)?))) {
        None => Ok(codes),
        Some((row, level)) => fail!(
            "`{name}` is `{level}` in row {row}, a level that the fit never saw. It knows {}. \
             Leave out those rows, or fit on data that has every level.",
            listed(known, 10)
        ),
    }
}

fn numeric_inputs(frame: &DataFrame, names: &[String]) -> Result<PlHashMap<String, Numeric>> {
    let input = |name: &String| Ok((name.clone(), Numeric::new(column::find(frame, name)?)?));
    names.par_iter().with_min_len(500).map(input).collect::<Vec<_>>().into_iter().collect()
}

/// Which rows have a value in every column, and the columns that have gaps.
struct Completeness {
    complete: Vec<bool>,
    gappy: Vec<String>,
}

impl Completeness {
    fn of(frame: &DataFrame, numbers: &[&str], categories: &[(&str, &Levels)]) -> Result<Self> {
        let mut found = Self { complete: vec![true; frame.height()], gappy: Vec::new() };
        let is_clean = |name: &&str| {
            let series = column::find(frame, name)?;
            // It refuses a column that holds no numbers.
            Numeric::new(series)?;
            Ok(!column::has_gaps(series)?)
        };
        let clean: Vec<Result<bool>> =
            numbers.par_iter().with_min_len(hardware::columns_per_task(frame.height())).map(is_clean).collect();
        for (name, clean) in numbers.iter().zip(clean) {
            if !clean? {
                let values = column::numbers(frame, name)?;
                if let Some(row) = values.iter().position(|value| value.is_infinite()) {
                    fail!(
                        "Column `{name}` is infinite in row {row}. Leave such rows out with `keep_rows(col({name:?}).is_finite())`."
                    );
                }
                found.note(name, values.iter().map(|value| value.is_nan()));
            }
        }
        for (name, levels) in categories.iter().filter(|(_, levels)| levels.codes.contains(&MISSING)) {
            found.note(name, levels.codes.iter().map(|&code| code == MISSING));
        }
        if !found.complete.contains(&true) {
            fail!(
                "No row is complete: each lacks a value in {}. `df.missing_counts()` shows where.",
                listed(&found.gappy, 10)
            );
        }
        Ok(found)
    }

    fn note(&mut self, name: &str, missing: impl Iterator<Item = bool>) {
        self.complete.iter_mut().zip(missing).for_each(|(complete, missing)| *complete &= !missing);
        if !self.gappy.iter().any(|known| known == name) {
            self.gappy.push(name.to_owned());
        }
    }

    fn warning(&self) -> Option<Warning> {
        let dropped = self.complete.iter().filter(|complete| !**complete).count();
        let (rows, all) = (counted(dropped, "row"), self.complete.len());
        let message = format!("Dropped {rows} of {all} for missing values in {}.", listed(&self.gappy, 10));
        (dropped > 0).then(|| Warning::new("missing", message))
    }

    fn rows(&self) -> Option<Arc<[IdxSize]>> {
        self.complete
            .contains(&false)
            .then(|| (0..).zip(&self.complete).filter(|row| *row.1).map(|row| row.0).collect())
    }

    /// The levels that occur in complete rows.
    fn occurring(&self, levels: &Levels) -> Vec<String> {
        let mut occurs = vec![false; levels.names.len()];
        levels
            .codes
            .iter()
            .zip(&self.complete)
            .filter(|row| *row.1)
            .for_each(|(&code, _)| occurs[code as usize] = true);
        levels.names.iter().zip(occurs).filter(|level| level.1).map(|level| level.0.clone()).collect()
    }
}

fn require_rows(frame: &DataFrame) -> Result<()> {
    if frame.height() == 0 {
        fail!("The table has no rows. Check the step that read or filtered it.");
    }
    Ok(())
}

fn classes(column: &str, values: Vec<String>, positive: Option<&str>) -> Result<Target> {
    if values.len() < 2 {
        fail!(
            "`{column}` is {} in every row, and a classifier needs two classes. Use rows of both kinds.",
            listed(&values, 1)
        );
    }
    let Some(positive) = positive else {
        if values.len() > MOST_CLASSES {
            fail!(
                "`{column}` has {} different values, and the limit is {MOST_CLASSES} classes. For a number, use `Linear`.",
                values.len()
            );
        }
        return Ok(Target::Classes { members: values.iter().cloned().zip(0..).collect(), names: values });
    };
    let chosen = levels::position(&values, positive, column)?;
    let negative = if values.len() == 2 { values[1 - chosen].clone() } else { format!("not {positive}") };
    let members = values.iter().map(|value| (value.clone(), usize::from(value == positive))).collect();
    Ok(Target::Classes { names: vec![negative, positive.to_owned()], members })
}

/// For two levels that differ only in letter case, width, spaces or a closing point.
fn lookalike_warning(name: &str, levels: &[String]) -> Option<Warning> {
    let plain = |level: &str| {
        let lower = level.nfkc().collect::<String>().to_lowercase();
        lower.trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let mut seen = PlHashMap::default();
    let (first, second) = levels.iter().find_map(|level| Some((seen.insert(plain(level), level)?, level)))?;
    let merged = match first.to_lowercase() == second.to_lowercase() {
        true => format!("col({name:?}).str().to_lowercase()"),
        false => format!("when(col({name:?}).eq(lit({second:?}))).then(lit({first:?})).otherwise(col({name:?}))"),
    };
    let message = format!(
        "`{name}` has both `{first}` and `{second}`, which count as different levels. \
         To merge them: `df.derive({name:?}, {merged})?`."
    );
    Some(Warning::new("lookalike", message))
}

impl Sample {
    /// Learns the design of `text` from `frame`, and takes the complete rows.
    pub(crate) fn for_fitting(
        text: &str,
        frame: &DataFrame,
        outcome: Outcome<'_>,
        weights: Option<&str>,
    ) -> Result<Self> {
        require_rows(frame)?;
        let formula = parse::parse(text, frame, weights)?;
        let [number_names, mut category_names] = formula.inputs();
        let mut numbers: Vec<_> = number_names.iter().map(String::as_str).chain(weights).collect();
        let input_categories = category_names.len();
        match (outcome, &formula.response) {
            (Outcome::Number, response) => {
                check_numeric_target(frame, response)?;
                numbers.extend(response.columns());
            }
            (_, Expression::Column(name)) => category_names.push(name.clone()),
            (_, response) => {
                fail!("A classifier's target must be a plain column. Derive `{response}` as a column first.")
            }
        }
        let levels = category_names.iter().map(|name| Levels::named(frame, name)).collect::<Result<Vec<_>>>()?;
        let categories: Vec<_> = category_names.iter().map(String::as_str).zip(&levels).collect();
        let mut found = Completeness::of(frame, &numbers, &categories)?;
        let mut warnings: Vec<_> = found.warning().into_iter().collect();
        let weight_column = weights.map(str::to_owned);
        let weights = weights.map(|name| read_weights(frame, name, &mut found.complete)).transpose()?;

        let mut occurring: Vec<_> =
            categories.iter().map(|(name, levels)| (name.to_string(), found.occurring(levels))).collect();
        warnings.extend(occurring.iter().filter_map(|(name, levels)| lookalike_warning(name, levels)));
        let (target, targets) = match (outcome, occurring.drain(input_categories..).next()) {
            (Outcome::Classes { positive }, Some((name, values))) => {
                let codes = places(&levels[input_categories], &values);
                let target = classes(&name, values, positive)?;
                let targets = target.class_numbers(codes);
                (target, targets)
            }
            _ => (Target::Number, evaluate(&formula.response, frame)?),
        };
        let codes = levels.iter().zip(&occurring).map(|(levels, (_, known))| places(levels, known)).collect();
        let sample = Self {
            design: Arc::new(Design::learn(
                text,
                &formula,
                target,
                occurring.into_iter().collect::<PlIndexMap<_, _>>(),
            )?),
            frame: frame.clone(),
            columns: Arc::new(Columns { numbers: numeric_inputs(frame, &number_names)?, codes, targets, weights }),
            rows: found.rows(),
            all_but_fold: None,
            weight_column,
            warnings,
        };
        sample.check_transforms().map(|()| sample)
    }

    /// Every row of `frame`, through a design that was learned earlier.
    pub(crate) fn for_predicting(design: &Arc<Design>, frame: &DataFrame) -> Result<Self> {
        let inputs = LazyCell::new(|| {
            let columns = design.inputs().filter_map(|name| column::find(frame, name).ok());
            columns.map(column::present).collect::<Vec<_>>()
        });
        Self::through(design, frame, Vec::new(), None, &|row| inputs.iter().all(|input| input.get(row) == Some(true)))
    }

    /// The complete rows of `frame` with their targets, through this sample's design. A classifier's weights count if `frame` has them.
    pub(crate) fn for_judging(&self, frame: &DataFrame) -> Result<Self> {
        let design = &self.design;
        let counts = self
            .weight_column()
            .filter(|name| design.target != Target::Number && frame.get_column_index(name).is_some());
        require_rows(frame)?;
        let mut numbers: Vec<_> = design.numbers.iter().map(String::as_str).chain(counts).collect();
        let mut category_names: Vec<_> = design.categories.keys().map(String::as_str).collect();
        (if design.target == Target::Number { &mut numbers } else { &mut category_names })
            .extend(design.response.columns());
        let levels = category_names.iter().map(|name| Levels::named(frame, name)).collect::<Result<Vec<_>>>()?;
        let mut found =
            Completeness::of(frame, &numbers, &category_names.into_iter().zip(&levels).collect::<Vec<_>>())?;
        let warnings = found.warning().into_iter().collect();
        let weights = counts.map(|name| read_weights(frame, name, &mut found.complete)).transpose()?;
        let is_used = |row: usize| found.complete[row];
        let targets = design.targets(frame, &is_used)?;
        let sample = Self { rows: found.rows(), warnings, ..Self::through(design, frame, targets, weights, &is_used)? };
        sample.check_transforms().map(|()| sample)
    }

    fn through(
        design: &Arc<Design>,
        frame: &DataFrame,
        targets: Vec<f64>,
        weights: Option<Vec<f64>>,
        is_used: &dyn Fn(usize) -> bool,
    ) -> Result<Self> {
        let codes =
            design.categories.iter().map(|(name, known)| recode(&Levels::named(frame, name)?, name, known, is_used));
        let columns = Columns {
            numbers: numeric_inputs(frame, &design.numbers)?,
            codes: codes.collect::<Result<_>>()?,
            targets,
            weights,
        };
        Ok(Self {
            design: design.clone(),
            frame: frame.clone(),
            columns: Arc::new(columns),
            rows: None,
            all_but_fold: None,
            weight_column: None,
            warnings: Vec::new(),
        })
    }

    /// Refuses `log(0)` and its kind, which R would drop from the fit as if they were missing.
    fn check_transforms(&self) -> Result<()> {
        let check = |expression: &Expression, values: &[f64]| match values.iter().position(|value| !value.is_finite()) {
            None => Ok(()),
            Some(place) => Err(Error::new(format!(
                "`{expression}` is {} in row {}. Leave out such rows with `keep_rows`, or shift the column, as in `log(x + 1)`.",
                values[place],
                self.row(place)
            ))),
        };
        for (index, atom) in self.design.atoms.iter().enumerate() {
            match atom {
                Atom::Value(Expression::Column(_)) | Atom::Is { .. } => {}
                Atom::Value(expression) => check(expression, &self.atom_values(index))?,
            }
        }
        check(&self.design.response, &self.targets())
    }
}

fn check_numeric_target(frame: &DataFrame, response: &Expression) -> Result<()> {
    for name in response.columns() {
        let series = column::find(frame, name)?;
        if column::is_text(series) && series.null_count() < series.len() && column::is_category(series) {
            fail!(
                "The target `{name}` holds text, and a linear model predicts a number. To predict a class, use `Logistic`."
            );
        }
    }
    Ok(())
}

/// The weights. Rows of weight zero are taken out of `used`, so that they do not count as degrees of freedom.
fn read_weights(frame: &DataFrame, name: &str, used: &mut [bool]) -> Result<Vec<f64>> {
    let weights = column::weights(frame, name)?.into_owned();
    used.iter_mut().zip(&weights).for_each(|(used, &weight)| *used &= weight > 0.0);
    if !used.contains(&true) {
        fail!("The weight `{name}` is zero in every complete row, which leaves nothing to fit.");
    }
    Ok(weights)
}
