//! From a formula's tokens to its terms, after R's rules.

use std::ops::Range;

use polars::prelude::{DataFrame, PlHashMap, PlIndexSet};

use super::expression::{Expression, FUNCTIONS};
use super::tokens::{Token, error_at, tokens};
use crate::Result;
use crate::data::column;
use crate::error::suggestion;

/// The limit on a model's columns.
pub(super) const MOST_TERMS: usize = 5_000;
const MOST_DEPTH: usize = 200;
const MOST_DEGREE: f64 = 100.0;

/// One variable of a term.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Factor {
    Number(Expression),
    Poly(Expression, u32),
    Category { column: String, base: Option<String> },
}

/// A product of factors, as indices into [`Formula::factors`] in the order written. `a:b` equals `b:a`.
#[derive(Clone, Debug)]
pub(super) struct Term(pub(super) Vec<usize>);

impl Term {
    fn sorted(&self) -> Vec<usize> {
        let mut factors = self.0.clone();
        factors.sort_unstable();
        factors
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        self.sorted() == other.sorted()
    }
}

impl Eq for Term {}

impl std::hash::Hash for Term {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.sorted().hash(state);
    }
}

type Terms = PlIndexSet<Term>;

pub(super) struct Formula {
    pub(super) response: Expression,
    pub(super) factors: Vec<Factor>,
    pub(super) terms: Terms,
    pub(super) intercept: bool,
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, Range<usize>)>,
    next: usize,
    depth: usize,
    frame: &'a DataFrame,
    /// The columns that `.` leaves out: the target's and the weights.
    not_inputs: Vec<String>,
    factors: Vec<Factor>,
    factor_places: PlHashMap<String, usize>,
    intercept: bool,
}

pub(super) fn parse(text: &str, frame: &DataFrame, weights: Option<&str>) -> Result<Formula> {
    let mut parser = Parser {
        text,
        tokens: tokens(text)?,
        next: 0,
        depth: 0,
        frame,
        not_inputs: weights.into_iter().map(str::to_owned).collect(),
        factors: Vec::new(),
        factor_places: PlHashMap::default(),
        intercept: true,
    };
    if *parser.peek() == Token::Symbol('~') || !text.contains('~') {
        let equals = text.find('=').map_or(0..0, |at| at..at + 1);
        return Err(error_at(text, equals, "A formula is the target, then `~`, then the inputs, as in \"y ~ x\"."));
    }
    let response = parser.operand()?;
    if response.columns().is_empty() {
        return parser.fail(0, "The target must be a column, as in \"y ~ x\".");
    }
    parser.not_inputs.extend(response.columns().into_iter().map(str::to_owned));
    parser.expect(
        '~',
        "Expected `~` after the target. Put arithmetic in `I(…)`, and a name with spaces in back-ticks.",
    )?;
    let terms = parser.sum()?;
    match parser.peek() {
        Token::End if terms.is_empty() && !parser.intercept => {
            parser.fail(parser.next, "The formula leaves no terms to fit.")
        }
        Token::End => Ok(Formula { response, factors: parser.factors, terms, intercept: parser.intercept }),
        Token::Symbol('/') => parser.fail(parser.next, "To divide, put the arithmetic in `I(…)`, as in `I(a / b)`."),
        _ => parser.fail(parser.next, "Expected `+` between terms. A name with spaces or symbols goes in back-ticks."),
    }
}

impl Parser<'_> {
    fn peek(&self) -> &Token {
        &self.tokens[self.next].0
    }

    fn fail<T>(&self, token: usize, message: &str) -> Result<T> {
        Err(error_at(self.text, self.tokens[token].1.clone(), message))
    }

    fn eat(&mut self, symbol: char) -> bool {
        let found = *self.peek() == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: char, message: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { self.fail(self.next, message) }
    }

    fn close<T>(&mut self, inner: T) -> Result<T> {
        self.expect(')', "Expected `)` here.").map(|()| inner)
    }

    fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MOST_DEPTH {
            return self.fail(
                self.next,
                &format!("The formula nests more than {MOST_DEPTH} operations. Derive a column first."),
            );
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn check_count(&self, terms: usize) -> Result<()> {
        match terms > MOST_TERMS {
            true => self.fail(self.next - 1, &format!("This makes more than {MOST_TERMS} terms, which is the limit.")),
            false => Ok(()),
        }
    }

    fn sum(&mut self) -> Result<Terms> {
        let mut terms = Terms::default();
        let mut adding = !self.eat('-');
        loop {
            if let Token::Number(number @ (0.0 | 1.0)) = *self.peek() {
                self.next += 1;
                self.intercept = adding == (number == 1.0);
            } else if adding {
                terms.extend(self.product()?);
                self.check_count(terms.len())?;
            } else {
                let removed = self.product()?;
                terms.retain(|term| !removed.contains(term));
            }
            adding = self.eat('+');
            if !adding && !self.eat('-') {
                return Ok(terms);
            }
        }
    }

    fn crossed(&self, left: &Terms, right: &Terms) -> Result<Terms> {
        let mut terms = Terms::default();
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            terms.insert(Term(a.0.iter().chain(b.0.iter().filter(|factor| !a.0.contains(factor))).copied().collect()));
            self.check_count(terms.len())?;
        }
        Ok(terms)
    }

    fn product(&mut self) -> Result<Terms> {
        let mut terms = self.interaction()?;
        while self.eat('*') {
            if *self.peek() == Token::Symbol('*') {
                return self.fail(self.next, "For a power, write `I(x^2)` or `poly(x, 2)`.");
            }
            let right = self.interaction()?;
            let both = self.crossed(&terms, &right)?;
            terms.extend(right.into_iter().chain(both));
        }
        Ok(terms)
    }

    fn interaction(&mut self) -> Result<Terms> {
        let mut terms = self.power()?;
        while self.eat(':') {
            let right = self.power()?;
            terms = self.crossed(&terms, &right)?;
        }
        Ok(terms)
    }

    fn power(&mut self) -> Result<Terms> {
        let base = self.group()?;
        if !self.eat('^') {
            return Ok(base);
        }
        if base.len() < 2 {
            return self
                .fail(self.next - 1, "In a formula `^` crosses terms. For a power, write `I(x^2)` or `poly(x, 2)`.");
        }
        let mut terms = base.clone();
        for _ in 1..self.degree()? {
            terms.extend(self.crossed(&terms, &base)?);
        }
        Ok(terms)
    }

    fn degree(&mut self) -> Result<u32> {
        match *self.peek() {
            Token::Number(degree) if degree.fract() == 0.0 && (1.0..=MOST_DEGREE).contains(&degree) => {
                self.next += 1;
                Ok(degree as u32)
            }
            _ => self.fail(self.next, &format!("Expected a degree: a whole number from 1 to {MOST_DEGREE}.")),
        }
    }

    fn group(&mut self) -> Result<Terms> {
        if self.eat('(') {
            let terms = self.deeper(Self::sum)?;
            return self.close(terms);
        }
        let factors = match self.eat('.') {
            true => {
                let inputs =
                    column::names(self.frame).filter(|name| !self.not_inputs.iter().any(|taken| taken == name));
                inputs.map(|name| self.plain(name)).collect()
            }
            false => vec![self.factor()?],
        };
        Ok(factors.into_iter().map(|factor| Term(vec![self.place_of(factor)])).collect())
    }

    fn place_of(&mut self, factor: Factor) -> usize {
        *self.factor_places.entry(format!("{factor:?}")).or_insert_with(|| {
            self.factors.push(factor);
            self.factors.len() - 1
        })
    }

    /// A bare column.
    fn plain(&self, name: &str) -> Factor {
        match column::find(self.frame, name).is_ok_and(column::is_category) {
            true => Factor::Category { column: name.to_owned(), base: None },
            false => Factor::Number(Expression::Column(name.to_owned())),
        }
    }

    /// Steps into `name(` if that comes next.
    fn eat_call(&mut self, name: &str) -> bool {
        let found = matches!(self.peek(), Token::Name(next) if next == name)
            && self.tokens[self.next + 1].0 == Token::Symbol('(');
        self.next += 2 * usize::from(found);
        found
    }

    fn factor(&mut self) -> Result<Factor> {
        if self.eat_call("poly") {
            let inner = self.arithmetic()?;
            self.expect(',', "`poly` takes a column and a degree, as in `poly(x, 2)`.")?;
            let degree = self.degree()?;
            return self.close(Factor::Poly(inner, degree));
        }
        if self.eat_call("factor") {
            let column = self.column()?;
            let base = if self.eat(',') { Some(self.base_level()?) } else { None };
            return self.close(Factor::Category { column, base });
        }
        match self.peek() {
            Token::Number(_) => {
                self.fail(self.next, "A number cannot be a term. Put arithmetic in `I(…)`, as in `I(2 * x)`.")
            }
            Token::Name(_) if self.tokens[self.next + 1].0 == Token::Symbol('(') => self.operand().map(Factor::Number),
            _ => self.column().map(|name| self.plain(&name)),
        }
    }

    fn base_level(&mut self) -> Result<String> {
        if *self.peek() == Token::Name("base".into()) && self.tokens[self.next + 1].0 == Token::Symbol('=') {
            self.next += 2;
            let level = match self.peek() {
                Token::Quoted(level) | Token::Name(level) => Some(level.clone()),
                Token::Number(level) => Some(level.to_string()),
                _ => None,
            };
            if let Some(level) = level {
                self.next += 1;
                return Ok(level);
            }
        }
        self.fail(self.next, "Choose the base level as in `factor(species, base = 'Gentoo')`.")
    }

    fn column(&mut self) -> Result<String> {
        let Token::Name(name) = self.peek().clone() else {
            return self
                .fail(self.next, "Expected a column's name here. A name with spaces or symbols goes in back-ticks.");
        };
        if let Err(error) = column::find(self.frame, &name) {
            let rest = &self.text[self.tokens[self.next].1.start..];
            return match column::names(self.frame)
                .filter(|known| known.len() > name.len())
                .find(|known| rest.starts_with(known))
            {
                Some(whole) => {
                    self.fail(self.next, &format!("Put back-ticks around a name with spaces or symbols: `{whole}`."))
                }
                None => self.fail(self.next, &error.to_string()),
            };
        }
        self.next += 1;
        Ok(name)
    }

    fn arithmetic(&mut self) -> Result<Expression> {
        self.chain(['+', '-'], |parser| parser.chain(['*', '/'], Self::signed))
    }

    fn chain(&mut self, operators: [char; 2], operand: fn(&mut Self) -> Result<Expression>) -> Result<Expression> {
        let outer_depth = self.depth;
        let mut left = operand(self)?;
        while let Some(operator) = operators.into_iter().find(|&operator| self.eat(operator)) {
            left = Expression::Binary(left.into(), operator, self.deeper(operand)?.into());
            self.depth += 1;
        }
        self.depth = outer_depth;
        Ok(left)
    }

    fn signed(&mut self) -> Result<Expression> {
        if self.eat('-') {
            return Ok(Expression::Negative(self.deeper(Self::signed)?.into()));
        }
        let base = self.operand()?;
        Ok(if self.eat('^') { Expression::Binary(base.into(), '^', self.deeper(Self::signed)?.into()) } else { base })
    }

    fn operand(&mut self) -> Result<Expression> {
        let function = FUNCTIONS.iter().find(|function| self.eat_call(function.1));
        if function.is_some() || self.eat_call("I") || self.eat('(') {
            let inner = self.deeper(Self::arithmetic)?;
            return self.close(match function {
                Some(function) => Expression::Call(function.0, inner.into()),
                None => inner,
            });
        }
        match self.peek() {
            &Token::Number(value) => {
                self.next += 1;
                Ok(Expression::Constant(value))
            }
            Token::Name(name) if self.tokens[self.next + 1].0 == Token::Symbol('(') => {
                let known = FUNCTIONS.iter().map(|function| function.1).chain(["I", "poly", "factor"]);
                let advice = match name.as_str() {
                    "poly" | "factor" => "It can only stand as an input of its own.".to_owned(),
                    _ => suggestion(name, "functions", known),
                };
                self.fail(self.next, &format!("`{name}` is not a function that can be used here. {advice}"))
            }
            _ => self.column().map(Expression::Column),
        }
    }
}
