//! Generic code that most cells need, compiled once here.
//!
//! An unoptimised crate exports the generic functions that it instantiates, and an unoptimised cell links to those
//! instead of compiling them again. The largest are the drop glue and the clones of frames, figures and fits.

use std::marker::PhantomData;

use fitbook::prelude::*;

use super::{ByClone, Failure, Slot, keep, take};

fn exercise<T: Clone + 'static>() -> Result<(), Failure> {
    keep("", Slot::<T>("", PhantomData).fitbook_fetch());
    take::<Result<T>>("")?;
    Ok(())
}

/// Never called. It only has to be exported.
pub fn prebuilt() -> Result<(), Failure> {
    macro_rules! exercise {
        ($($common:ty),*) => { $(exercise::<$common>()?;)* };
    }
    exercise!(DataFrame, (DataFrame, DataFrame), LazyFrame, Expr, Series, Column, Matrix, (Matrix, Matrix));
    exercise!(Linear, Logistic, GradientDescent, LinearFit, LogisticFit, DescentFit, fitbook::model::At);
    exercise!(Figure, Slider, fitbook::data::Info, fitbook::model::LossCurve, fitbook::model::CoefficientPath);
    exercise!(f64, i32, usize, bool, String, Vec<f64>, Vec<i32>, ());
    let (frame, fit, figure) = (take::<DataFrame>(""), take::<LinearFit>(""), take::<Figure>(""));
    drop((frame.train_test_split(0.2, 0), frame.keep_columns([""]), frame.with_values("", vec![0.0])));
    drop((Linear::new("").ridge(0.1).lasso(0.1), Linear::new(String::new()), Logistic::new(""), read_table("")));
    drop((col("").gt(0).and(col("").lt(0.0)).or(col("").eq(lit(""))), lit(0) + lit(0.0)));
    drop((fit.at("", 0.0), fit.mse(&frame), fit.rmse(&frame), fit.predict(&frame), fit.coefficients()));
    drop((panels([figure.clone(), figure.clone()]), panels([figure.clone(), figure.clone(), figure.clone()])));
    show(figure.model(&fit, "").title("").x_range(0, 0).y_range(0, 0).x_range(0.0, 0.0).y_range(0.0, 0.0));
    drop(slider("", 0..=0, |_| Figure::default()));
    drop(slider("", vec![0.0], |_| Figure::default()));
    check(0.0, 0.0);
    Ok(())
}
