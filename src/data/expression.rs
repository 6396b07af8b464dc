//! Running polars' expressions as a newcomer from Python or R means them: `/` keeps fractions, NaN is a missing value,
//! whole numbers do not wrap around, and a date compares with a date.

use polars::prelude::*;

use super::column::{self, find};
use super::mistyped::odd_cells;
use crate::error::fail;
use crate::{Error, Result};

/// Runs `query` on the frame with `expression`.
pub(super) fn evaluate(
    frame: &DataFrame,
    expression: Expr,
    query: impl FnOnce(LazyFrame, Expr) -> LazyFrame,
) -> Result<DataFrame> {
    let (mut used, mut operands, mut asks_for_nan) = (Vec::new(), Vec::new(), false);
    for part in &expression {
        match part {
            Expr::Column(name) => used.push(find(frame, name).map_err(|error| {
                Error::new(format!("{error} To compare with the text itself, write `lit({:?})`.", name.as_str()))
            })?),
            Expr::BinaryExpr { left, op, right } => operands.extend([(left, *op, right), (right, *op, left)]),
            Expr::Function { function: FunctionExpr::Boolean(test), .. } => {
                asks_for_nan |=
                    matches!(test, BooleanFunction::IsNan | BooleanFunction::IsNotNan | BooleanFunction::IsFinite);
            }
            _ => {}
        }
    }
    operands.into_iter().try_for_each(|(operand, op, other)| check_operand(frame, operand, op, other))?;
    let has_nan = |name: &str| {
        find(frame, name).is_ok_and(|series| series.dtype().is_float() && series.is_nan().is_ok_and(|nan| nan.any()))
    };
    let expression = expression.map_expr(|part| match part {
        Expr::Column(ref name) if !asks_for_nan && has_nan(name) => part.fill_nan(lit(NULL)),
        Expr::BinaryExpr { left, op, right } => operation(frame, Expr::clone(&left), op, Expr::clone(&right)),
        Expr::Function { mut input, function: function @ FunctionExpr::Pow(_) } => {
            if type_of(frame, &input[0]).is_integer() {
                input[0] = input[0].clone().cast(DataType::Float64);
            }
            Expr::Function { input, function }
        }
        other => other,
    });
    let result = query(frame.clone().lazy(), expression).collect();
    result.map_err(|error| used.into_iter().find_map(odd_cells).unwrap_or(error.into()))
}

fn type_of(frame: &DataFrame, expression: &Expr) -> DataType {
    let schema = frame.clone().lazy().select([expression.clone()]).collect_schema();
    schema.ok().and_then(|schema| schema.iter_values().next().cloned()).unwrap_or(DataType::Null)
}

fn is_ordering(op: Operator) -> bool {
    matches!(op, Operator::Gt | Operator::GtEq | Operator::Lt | Operator::LtEq)
}

fn literal_text(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Literal(value) => value.extract_str(),
        _ => None,
    }
}

fn literal_date(expression: &Expr) -> Option<chrono::NaiveDate> {
    literal_text(expression)?.parse().ok()
}

/// Refuses what polars would answer wrongly in a beginner's eyes: `"9" + "9"`, or a date against a number.
fn check_operand(frame: &DataFrame, operand: &Expr, op: Operator, other: &Expr) -> Result<()> {
    let Expr::Column(name) = operand else { return Ok(()) };
    let series = find(frame, name)?;
    let is_undated = || {
        type_of(frame, other).is_primitive_numeric() || (literal_text(other).is_some() && literal_date(other).is_none())
    };
    if op.is_comparison() && column::is_date(series) && is_undated() {
        fail!("Column `{name}` holds dates. Compare it with a date, written as in `lit(\"2021-03-14\")`.");
    }
    let as_number = (is_ordering(op) || op == Operator::Plus) && literal_text(other).is_none();
    as_number.then(|| odd_cells(series)).flatten().map_or(Ok(()), Err)
}

fn operation(frame: &DataFrame, left: Expr, op: Operator, right: Expr) -> Expr {
    let comparable = |side: &Expr, other: &Expr| match literal_date(side) {
        Some(date) if type_of(frame, other).is_temporal() => lit(date),
        // polars takes NaN for the greatest number.
        _ if is_ordering(op) && type_of(frame, side).is_float() => side.clone().fill_nan(lit(NULL)),
        _ => side.clone(),
    };
    match op {
        Operator::RustDivide => binary_expr(left, Operator::TrueDivide, right),
        Operator::Plus | Operator::Minus | Operator::Multiply
            if type_of(frame, &binary_expr(left.clone(), op, right.clone())).is_integer() =>
        {
            let decimal = binary_expr(left.clone().cast(DataType::Float64), op, right.clone());
            let too_large = frame.clone().lazy().select([decimal.clone().abs().gt(9e18).any(true)]).collect();
            let is_too_large = too_large.is_ok_and(|found| found.columns()[0].bool().is_ok_and(|found| found.any()));
            if is_too_large {
                decimal
            } else {
                binary_expr(left.cast(DataType::Int64), op, right.cast(DataType::Int64))
            }
        }
        _ if op.is_comparison() => binary_expr(comparable(&left, &right), op, comparable(&right, &left)),
        _ => binary_expr(left, op, right),
    }
}
