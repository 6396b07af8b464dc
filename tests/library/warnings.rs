//! Fits that are not to be believed say so, and sound ones say nothing.

use fitbook::prelude::*;

use crate::{assert_close, assert_says, simulated};

#[track_caller]
fn assert_warns(fit: &dyn Fit, words: &[&str]) {
    let warnings = fit.warnings().join("\n");
    words.iter().for_each(|word| assert!(warnings.contains(word), "`{word}` is not in: {warnings}"));
}

#[test]
fn sound_fits_have_no_warnings() -> Result<()> {
    let happiness = datasets::happiness()?;
    let outlier = df!("x" => [1.0, 2.0, 3.0, 4.0, 1e6].repeat(10), "c" => [0, 1, 0, 1, 1].repeat(10))?;
    let fits: [&dyn Fit; 4] = [
        &Linear::new("score ~ . - country - rank - dystopia_residual").fit(&happiness)?,
        &GradientDescent::new("score ~ gdp").learning_rate(0.05).batch_size(1).epochs(50).fit(&happiness)?,
        &Logistic::new("creditability ~ duration_in_month + credit_amount + housing")
            .fit(&datasets::german_credit()?)?,
        &Logistic::new("c ~ x").fit(&outlier)?,
    ];
    fits.iter().for_each(|fit| assert_eq!(fit.warnings(), [""; 0]));
    Ok(())
}

#[test]
fn the_redundant_column_is_named_and_changes_nothing() -> Result<()> {
    for rows in [50, 50_000] {
        let data = simulated(rows, 2, 1).derive("total", col("x0") + col("x1") + lit(1e9))?;
        let (fit, without) = (Linear::new("y ~ x0 + x1 + total").fit(&data)?, Linear::new("y ~ x0 + x1").fit(&data)?);
        assert_warns(&fit, &["`total` is redundant"]);
        assert_close(&fit.coefficients(), &[without.coefficients(), vec![0.0]].concat(), 1e-9);
        assert_close(&fit.standard_errors()?, &[without.standard_errors()?, vec![f64::NAN]].concat(), 1e-9);
    }
    Ok(())
}

#[test]
fn a_leaked_target() -> Result<()> {
    assert_warns(&Linear::new("score ~ . - country - rank").fit(&datasets::happiness()?)?, &["near-perfect", "leaked"]);
    Ok(())
}

#[test]
fn separation_withholds_the_p_values_and_a_penalty_cures_it() -> Result<()> {
    let rare = simulated(100_000, 12, 1).derive("x", col("c").eq(1).and(col("x0").gt(3.5)))?;
    let cases = [
        (df!("x" => [1, 2, 3, 4], "c" => [0, 0, 1, 1])?, "c ~ x", "Complete separation"),
        (df!("x" => [1, 2, 3, 3, 4, 5], "c" => [0, 0, 0, 1, 1, 1])?, "c ~ x", "Quasi-complete separation"),
        (
            df!("x" => [1, 2, 3, 2, 3, 8, 9], "c" => ["a", "a", "a", "b", "b", "c", "c"])?,
            "c ~ x",
            "Quasi-complete separation",
        ),
        (rare, "c ~ . - y", "Quasi-complete separation: the values of `x=true`"),
    ];
    for (data, formula, words) in cases {
        let fit = Logistic::new(formula).fit(&data)?;
        assert_warns(&fit, &[words, ".ridge("]);
        assert_says(fit.p_values(), &["separation"]);
        assert!(fit.terms().column("p_value").is_err());
        assert_eq!(Logistic::new(formula).ridge(0.01).fit(&data)?.warnings(), [""; 0]);
    }
    Ok(())
}

#[test]
fn too_few_events_and_too_many_terms() -> Result<()> {
    assert_warns(
        &Logistic::new("result ~ credit_score").fit(&datasets::credit_scores()?)?,
        &["ten events", "`0`, has 2 rows for 1 predictor"],
    );
    let three_points = df!("x" => [1, 2, 3, 1, 2, 3], "y" => [1, 4, 9, 2, 5, 7])?;
    let fit = Linear::new("y ~ poly(x, 4)").fit(&three_points)?;
    assert_warns(&fit, &["5 terms for 3 distinct points", "`x^3`, `x^4`"]);
    assert_close(&fit.predict(&three_points)?[..3], &[1.5, 4.5, 8.0], 1e-12);
    Ok(())
}

#[test]
fn descent_diverges_just_above_its_limit_and_keeps_its_path() -> Result<()> {
    let descend = |rate: f64| GradientDescent::new("score ~ gdp").learning_rate(rate).fit(&datasets::happiness()?);
    assert!(!descend(0.48)?.diverged());
    for rate in [0.49, 1e200] {
        let fit = descend(rate)?;
        assert_warns(&fit, &["diverged", "below 0.485", "standardize"]);
        assert!(fit.path().values("loss")?.iter().all(|loss| loss.is_finite()) && fit.path_plot().to_svg().is_ok());
    }
    assert_warns(&descend(1e-4)?, &["No convergence"]);
    for formula in ["score ~ I(gdp * 1e200)", "I(score * 1e200) ~ gdp"] {
        assert_says(GradientDescent::new(formula).fit(&datasets::happiness()?), &["too large to compute with"]);
    }
    Ok(())
}

#[test]
fn predictions_and_residuals_line_up_with_rows_that_were_dropped() -> Result<()> {
    let data = df!("x" => [Some(1), None, Some(3), Some(4)], "y" => [Some(2.0), Some(9.0), Some(6.0), None])?;
    let fit = Linear::new("y ~ x - 1").fit(&data)?;
    assert_warns(&fit, &["Dropped 2 rows of 4"]);
    assert_close(&fit.predict(&data)?, &[2.0, f64::NAN, 6.0, 8.0], 1e-14);
    assert_close(&fit.residuals(), &[0.0, f64::NAN, 0.0, f64::NAN], 1e-14);
    Ok(())
}

#[test]
fn mistaken_settings_say_what_to_do() -> Result<()> {
    let data = datasets::penguins()?;
    let (line, wider) = (
        Linear::new("body_mass_g ~ flipper_length_mm"),
        Linear::new("body_mass_g ~ flipper_length_mm + sex").fit(&data)?,
    );
    assert_says(Linear::new("species ~ year").fit(&data), &["holds text", "`Logistic`"]);
    assert_says(Logistic::new("body_mass_g ~ year").fit(&data), &["94 different values", "`Linear`"]);
    assert_says(Logistic::new("sex ~ year").positive("Male").fit(&data), &["Did you mean `male`"]);
    assert_says(line.ridge(-1).fit(&data), &["0 or more"]);
    assert_says(line.ridge(1).fit(&data)?.standard_errors(), &["penalty", "bootstrap"]);
    assert_says(line.cross_validate(&data, 1, 0), &["2 folds"]);
    assert_says(wider.at("sex", "male").predict(), &["also needs `flipper_length_mm`"]);
    assert_says(compare_nested(&[&line.fit(&data)?, &wider]), &["same rows"]);
    assert_says(GradientDescent::new("body_mass_g ~ year").start([1]).fit(&data), &["`intercept`, `year`"]);
    assert_says(Matrix::from_rows([[1, 2], [2, 4]]).inverse(), &["singular"]);
    Ok(())
}

#[test]
fn a_line_is_not_tested_against_a_classifier() -> Result<()> {
    let data = crate::simulated(60, 2, 1);
    let (line, classifier) = (Linear::new("c ~ x0").fit(&data)?, Logistic::new("c ~ x0 + x1").fit(&data)?);
    assert_says(compare_nested(&[&line, &classifier]), &["different kinds"]);
    Ok(())
}
