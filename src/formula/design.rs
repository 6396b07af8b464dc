//! What a fit learns of its formula from the data: the levels of each category, and so the model's columns.

use polars::prelude::{DataFrame, PlHashMap, PlIndexMap};

use super::expression::Expression;
use super::parse::{Factor, Formula, MOST_TERMS, Term};
use crate::Result;
use crate::data::levels;
use crate::error::fail;

/// What the left of `~` is taken for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    Number,
    /// With two classes the second is the positive one.
    Classes {
        names: Vec<String>,
        /// Each value of the column, and its class. Several share one where a class is set against the rest.
        members: Vec<(String, usize)>,
    },
}

impl Target {
    /// From places among the column's values to places among the classes, with NaN for missing values.
    pub(super) fn class_numbers(&self, codes: Vec<u32>) -> Vec<f64> {
        let Self::Classes { members, .. } = self else { return Vec::new() };
        codes.into_iter().map(|code| members.get(code as usize).map_or(f64::NAN, |member| member.1 as f64)).collect()
    }
}

/// A quantity whose powers multiply into columns.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Atom {
    Value(Expression),
    Is { category: usize, level: u32 },
}

/// One column of the design matrix: a product of powers of atoms. The empty product is the intercept's column.
#[derive(Clone, Debug)]
pub(super) struct Product {
    pub(super) name: String,
    /// Sorted by atom.
    pub(super) powers: Vec<(usize, u32)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Design {
    pub(crate) text: String,
    pub(crate) response: Expression,
    pub(crate) target: Target,
    pub(crate) intercept: bool,
    /// The columns used as numbers.
    pub(crate) numbers: Vec<String>,
    /// The columns used as categories, with their levels.
    pub(crate) categories: PlIndexMap<String, Vec<String>>,
    pub(super) atoms: Vec<Atom>,
    /// The intercept's column comes first even in a model without one, where its coefficient stays 0.
    pub(super) columns: Vec<Product>,
}

impl Formula {
    fn used_factors(&self) -> impl Iterator<Item = &Factor> {
        self.terms.iter().flat_map(|term| &term.0).map(|&factor| &self.factors[factor])
    }

    /// Whether the model holds `wanted`, by itself or as the first power of a polynomial.
    fn spans(&self, wanted: &Term) -> bool {
        let covers = |own: &usize, part: &usize| match (&self.factors[*own], &self.factors[*part]) {
            (Factor::Poly(base, _), Factor::Number(value)) => base == value,
            _ => own == part,
        };
        let is_cover = |term: &Term| {
            term.0.len() == wanted.0.len() && wanted.0.iter().all(|part| term.0.iter().any(|own| covers(own, part)))
        };
        self.terms.iter().any(is_cover)
    }

    /// Whether `term` is `rest` times one category, so that summing over its levels gives `rest`. A higher term does
    /// not count, since it may itself leave out a level for the one that asks.
    fn splits(&self, term: &Term, rest: &Term) -> bool {
        let is_category = |factor: &usize| matches!(self.factors[*factor], Factor::Category { .. });
        term.0.len() == rest.0.len() + 1
            && rest.0.iter().all(|part| term.0.contains(part))
            && term.0.iter().all(|own| rest.0.contains(own) || is_category(own))
    }

    /// The columns used as numbers and those used as categories, each once.
    pub(super) fn inputs(&self) -> [Vec<String>; 2] {
        let mut inputs = [polars::prelude::PlIndexSet::default(), Default::default()];
        for factor in self.used_factors() {
            match factor {
                Factor::Number(value) | Factor::Poly(value, _) => inputs[0].extend(value.columns()),
                Factor::Category { column, .. } => inputs[1].extend([column.as_str()]),
            }
        }
        inputs.map(|names| names.into_iter().map(str::to_owned).collect())
    }
}

impl Design {
    pub(super) fn learn(
        text: &str,
        formula: &Formula,
        target: Target,
        categories: PlIndexMap<String, Vec<String>>,
    ) -> Result<Self> {
        let [numbers, _] = formula.inputs();
        let intercept = Product { name: "intercept".to_owned(), powers: Vec::new() };
        let mut design = Self {
            text: text.trim().to_owned(),
            response: formula.response.clone(),
            target,
            intercept: formula.intercept,
            numbers,
            categories,
            atoms: Vec::new(),
            columns: vec![intercept],
        };
        let mut atom_places = PlHashMap::default();
        let mut spans_constant = formula.intercept;
        for (position, term) in formula.terms.iter().enumerate() {
            let mut products = vec![Product { name: String::new(), powers: Vec::new() }];
            for &index in &term.0 {
                // As in R: a category leaves out its base level if the term without it is in the model.
                let rest = Term(term.0.iter().copied().filter(|&other| other != index).collect());
                let factor = &formula.factors[index];
                let has_base = match factor {
                    Factor::Category { .. } if rest.0.is_empty() => std::mem::replace(&mut spans_constant, true),
                    Factor::Category { .. } => {
                        formula.spans(&rest)
                            || formula.terms[..position].iter().any(|earlier| formula.splits(earlier, &rest))
                    }
                    _ => false,
                };
                let parts = design.parts(factor, has_base)?;
                if design.columns.len() + products.len() * parts.len() > MOST_TERMS + 1 {
                    fail!(
                        "`{}` makes more than {MOST_TERMS} terms, which is the limit. Is an input a name or an ID?",
                        design.text
                    );
                }
                let place = |(name, atom, power): (String, Atom, u32)| {
                    let place = *atom_places.entry(format!("{atom:?}")).or_insert_with(|| {
                        design.atoms.push(atom);
                        design.atoms.len() - 1
                    });
                    (name, place, power)
                };
                let parts: Vec<_> = parts.into_iter().map(place).collect();
                products =
                    parts.iter().flat_map(|part| products.iter().map(move |product| product.times(part))).collect();
            }
            design.columns.extend(products);
        }
        Ok(design)
    }

    fn parts(&self, factor: &Factor, has_base: bool) -> Result<Vec<(String, Atom, u32)>> {
        let power = |value: &Expression, power: u32| {
            let name = if power == 1 { value.to_string() } else { format!("{}^{power}", value.bracketed()) };
            (name, Atom::Value(value.clone()), power)
        };
        Ok(match factor {
            Factor::Number(value) => vec![power(value.as_power().0, value.as_power().1)],
            Factor::Poly(value, degree) => (1..=*degree).map(|degree| power(value, degree)).collect(),
            Factor::Category { column, base } => {
                let (category, _, names) =
                    self.categories.get_full(column).expect("levels are learned for every category");
                let base = base.as_ref().map_or(Ok(0), |base| levels::position(names, base, column))?;
                // A category with one level keeps it, so that the fit can name it as redundant.
                let kept =
                    names.iter().enumerate().filter(|(level, _)| !has_base || *level != base || names.len() == 1);
                kept.map(|(level, name)| (format!("{column}={name}"), Atom::Is { category, level: level as u32 }, 1))
                    .collect()
            }
        })
    }

    /// How many columns there are, counting the intercept's whether or not the model has one.
    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    /// The columns that have a coefficient.
    pub(crate) fn fitted_columns(&self) -> std::ops::Range<usize> {
        usize::from(!self.intercept)..self.width()
    }

    pub(crate) fn name(&self, column: usize) -> &str {
        &self.columns[column].name
    }

    pub(crate) fn term_names(&self) -> Vec<&str> {
        self.fitted_columns().map(|column| self.name(column)).collect()
    }

    /// The frame's columns that the model needs, each once.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &str> {
        let numbers = self.numbers.iter().filter(|name| !self.categories.contains_key(*name));
        numbers.chain(self.categories.keys()).map(String::as_str)
    }

    pub(crate) fn classes(&self) -> &[String] {
        match &self.target {
            Target::Number => &[],
            Target::Classes { names, .. } => names,
        }
    }

    /// The left of `~` for each row: a number, or a class's place. NaN where it is missing, and for a class that
    /// the fit never saw unless the row `is_used`, which makes that an error.
    pub(crate) fn targets(&self, frame: &DataFrame, is_used: &dyn Fn(usize) -> bool) -> Result<Vec<f64>> {
        let Target::Classes { members, .. } = &self.target else { return super::bind::evaluate(&self.response, frame) };
        let column = self.response.to_string();
        let values: Vec<_> = members.iter().map(|member| member.0.clone()).collect();
        let codes = super::bind::recode(&levels::Levels::named(frame, &column)?, &column, &values, is_used)?;
        Ok(self.target.class_numbers(codes))
    }
}

impl Product {
    fn times(&self, (name, atom, power): &(String, usize, u32)) -> Self {
        let mut powers = self.powers.clone();
        match powers.binary_search_by_key(atom, |factor| factor.0) {
            Ok(place) => powers[place].1 += power,
            Err(place) => powers.insert(place, (*atom, *power)),
        }
        Self { name: if self.name.is_empty() { name.clone() } else { format!("{}:{name}", self.name) }, powers }
    }
}
