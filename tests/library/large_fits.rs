//! Fits that are large enough to take the solvers' short cuts.

use fitbook::prelude::*;

use crate::invariance::greatest_gap;
use crate::{assert_close, simulated};

#[test]
fn folds_that_share_their_products_score_as_separate_fits_do() -> Result<()> {
    let plain = simulated(15_000, 12, 3).derive("w", col("x0").abs())?.derive("x1", col("x1") * lit(1e3) + lit(1e6))?;
    let in_one_row = |rest: f64, one: f64| {
        (0..15_000).map(move |row| if row == 0 { one } else { rest * f64::from(row % 7) }).collect::<Vec<_>>()
    };
    // In some training parts, a column is constant or lacks its outlier.
    let tables =
        [plain.with_values("x2", in_one_row(0.0, 3.0))?, plain.with_values("x2", in_one_row(1.0, 1e5))?, plain];
    let linear = Linear::new("y ~ . - c - w");
    let models: [&dyn Model; 7] = [
        &linear,
        &linear.weights("w").standardize().ridge(0.3),
        &linear.lasso(0.05),
        &Linear::new("y ~ 0 + . - c - w"),
        &Linear::new("y ~ poly(x0, 3) + x2 * x3 + x4 + x5 + x6"),
        &GradientDescent::new("y ~ . - c - w").standardize().epochs(5),
        &Logistic::new("c ~ . - y - w").standardize().ridge(0.1),
    ];
    for (table, model) in tables.iter().flat_map(|table| models.map(|model| (table, model))) {
        // The curve's last point fits all of each training part, in another order and on its own.
        let (folds, curve) = (model.cross_validate(table, 3, 1)?, model.learning_curve(table, 3, 1)?.frame());
        let separately = [curve.values("training")?[9], curve.values("validation")?[9]];
        assert_close(&[average(&folds.training), folds.mean()], &separately, 1e-8);
    }
    Ok(())
}

#[test]
fn ridge_has_no_gradient_left_whether_or_not_rows_repeat() -> Result<()> {
    let (wide, tall) = (simulated(260, 600, 1), simulated(3000, 230, 1));
    let repeating = wide.vstack(&wide.first_rows(2).with_values("y", [9.0, -9.0])?)?;
    for (data, lambda) in [(&wide, 0.1), (&wide, 1e-11), (&repeating, 0.1), (&repeating, 1e-11), (&tall, 0.1)] {
        let ((x, y), fit) = (data.design("y ~ . - c")?, Linear::new("y ~ . - c").ridge(lambda).fit(data)?);
        let theta = fit.coefficients();
        let pull: Vec<_> = [0.0].iter().chain(&theta[1..]).map(|theta| -lambda * theta).collect();
        let left = greatest_gap(&mse_gradient(&x, &y, &Matrix::column(&theta)).values(), &pull);
        assert!(left < 1e-10, "{left} for {} rows at {lambda}", data.height());
    }
    Ok(())
}

#[test]
fn a_ridge_path_is_the_same_however_many_penalties_it_has() -> Result<()> {
    let (data, model) = (simulated(8000, 20, 2), Linear::new("y ~ . - c").standardize());
    let lambdas = logspace(-6, 6, 120);
    let (few, many) = (model.ridge_path(&data, &lambdas[..100])?.frame(), model.ridge_path(&data, &lambdas)?.frame());
    assert_close(&few.values("x3")?, &many.values("x3")?[..100], 1e-10);
    Ok(())
}

#[test]
fn stochastic_descent_on_many_rows_stops_as_soon_as_it_runs_away() -> Result<()> {
    let table = simulated(15_000, 70, 4);
    let descend = |rate: f64| GradientDescent::new("y ~ .").learning_rate(rate).batch_size(1).epochs(3).fit(&table);
    for rate in [0.05, 1e200] {
        let fit = descend(rate)?;
        let losses = fit.path().values("loss")?;
        assert!(fit.diverged() && losses.iter().all(|loss| loss.is_finite()));
        assert!(losses.iter().filter(|&&loss| loss > 1e12 * losses[0]).count() <= 1, "{losses:?}");
    }
    let (sound, exact) = (descend(1e-4)?, Linear::new("y ~ .").fit(&table)?);
    assert_eq!(sound.path().values("update")?.last(), Some(&45_000.0));
    assert!(!sound.diverged() && sound.mse(&table)? < 1.05 * exact.mse(&table)?);
    Ok(())
}

#[test]
fn a_slow_runaway_on_many_rows_ends_long_before_its_last_epoch() -> Result<()> {
    let table = simulated(500_001, 1, 4);
    let descend =
        || GradientDescent::new("y ~ x0").learning_rate(1.1).batch_size(250_001).epochs(usize::MAX).fit(&table);
    let (first, again) = (descend()?, descend()?);
    assert!(first.diverged() && first.path().height() < 100 && first.path().equals(&again.path()));
    Ok(())
}
