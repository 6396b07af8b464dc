//! The formula language.

use fitbook::prelude::*;
use proptest::sample::subsequence;
use proptest::strategy::Strategy;

use crate::{assert_close, assert_says, simulated, texts};

fn data() -> DataFrame {
    let numbers =
        simulated(24, 2, 1).rename_column("x0", "a").unwrap().rename_column("x1", "b").unwrap().drop("c").unwrap();
    let others =
        df!("g" => ["u", "T", "v"].repeat(8), "k" => [10, 9].repeat(12), "my name" => linspace(1, 2, 24)).unwrap();
    numbers.hstack(others.columns()).unwrap()
}

#[test]
fn terms_keep_their_written_order() -> Result<()> {
    for (inputs, terms) in [
        ("b + a + b", "intercept b a"),
        ("a:b + a", "intercept a:b a"),
        ("a * b - b:a", "intercept a b"),
        ("(a + b + k)^2", "intercept a b k a:b a:k b:k"),
        (". - `my name` - k", "intercept a b g=u g=v"),
        ("poly(a, 3) + I(b^2) + I(a / (b + 9))", "intercept a a^2 a^3 b^2 a/(b+9)"),
        ("log(k) + sqrt(k + 1) + exp(-a)", "intercept log(k) sqrt(k+1) exp(-a)"),
        ("factor(k) + factor(g, base = 'v')", "intercept k=10 g=T g=u"),
        ("g + factor(k) - 1", "g=T g=u g=v k=10"),
        ("0 + a", "a"),
        ("1", "intercept"),
        ("a * g", "intercept a g=u g=v a:g=u a:g=v"),
        ("a:g", "intercept a:g=T a:g=u a:g=v"),
        ("a:g + a:factor(k)", "intercept a:g=T a:g=u a:g=v a:k=10"),
        ("a:b + a:g", "intercept a:b a:g=T a:g=u a:g=v"),
    ] {
        assert_eq!(
            texts(&Linear::new(format!("y ~ {inputs}")).fit(&data())?.terms(), "term").join(" "),
            terms,
            "{inputs}"
        );
    }
    Ok(())
}

#[test]
fn the_design_holds_the_values_as_written() -> Result<()> {
    let data = df!("y" => [1.0, 100.0], "x" => [2, 3], "a b" => ["p", "q"])?;
    let (x, y) = data.design("log10(y) ~ poly(x, 2) + x:`a b` + I(-x^2 + 2 * x)")?;
    assert_eq!(x, Matrix::from_rows([[1, 2, 4, 0, 0], [1, 3, 9, 3, -3]]));
    assert_eq!(y, Matrix::column([0, 2]));
    let dataset = data.to_linfa_classes("`a b` ~ x + y")?;
    assert_eq!(
        (dataset.records().row(1).to_vec(), dataset.targets().to_vec()),
        (vec![3.0, 100.0], vec!["p".to_owned(), "q".to_owned()])
    );
    assert_eq!(self::data().to_linfa("y ~ a + g")?.split_with_ratio(0.5).0.records().dim(), (12, 3));
    Ok(())
}

#[test]
fn a_bad_formula_points_at_the_place() {
    for (formula, place, words) in [
        ("y ~ a + + b", 8, "column's name"),
        ("y ~ a + bb", 8, "Did you mean `b`"),
        ("y ~ my name", 4, "back-ticks"),
        ("y ~ a^2", 5, "I(x^2)"),
        ("y ~ poly(a, 0)", 12, "degree"),
        ("y ~ log(a", 9, "`)`"),
        ("y ~ lgo(a)", 4, "Did you mean `log`"),
        ("y ~ a b", 6, "`+`"),
        ("y = a", 2, "`~`"),
        ("y ~ `a", 4, "never closed"),
        ("y ~", 3, "column's name"),
    ] {
        assert_says(
            Linear::new(formula).fit(&data()),
            &[words, &format!("\n    {formula}\n    {}^", " ".repeat(place))],
        );
    }
}

#[test]
fn formulas_past_the_limits_are_refused() {
    assert_says(Linear::new(format!("y ~ {}a", "(".repeat(100_000))).fit(&data()), &["nests"]);
    assert_says(Linear::new(format!("y ~ I(a{})", "+a".repeat(100_000))).fit(&data()), &["nests"]);
    assert_says(Linear::new("y ~ .^30").fit(&simulated(5, 30, 1)), &["5000 terms"]);
    assert_says(Linear::new("y ~ factor(x0)").fit(&simulated(6000, 1, 1)), &["5000 terms"]);
}

#[test]
fn levels_are_learned_at_the_fit() -> Result<()> {
    let fit = Linear::new("y ~ g").fit(&data())?;
    assert_close(
        &fit.predict(&df!("g" => [Some("v"), None])?)?,
        &[data().group_summary("g", "y")?.values("mean")?[2], f64::NAN],
        1e-12,
    );
    assert_says(fit.predict(&df!("g" => ["u", "w"])?), &["`w` in row 1", "never saw"]);
    assert_says(Linear::new("y ~ log(a)").fit(&data()), &["`log(a)` is NaN in row"]);
    Ok(())
}

#[test]
fn numbers_booleans_and_text_all_serve_as_classes() -> Result<()> {
    let data = simulated(60, 1, 1)
        .derive("truth", col("c").eq(1))?
        .derive("word", when(col("truth")).then(lit("Yes")).otherwise(lit("no")))?;
    let data = data.derive("number", col("c") + lit(9))?;
    let expected = Logistic::new("c ~ x0").fit(&data)?.coefficients();
    for (target, positive) in [("truth", "true"), ("word", "Yes"), ("number", "10")] {
        let fit = Logistic::new(format!("{target} ~ x0")).fit(&data)?;
        assert_eq!(fit.classes()[1], positive);
        assert_close(&fit.coefficients(), &expected, 1e-9);
    }
    assert_close(&Logistic::new("c ~ x0").positive(0).fit(&data)?.coefficients(), &[-expected[0], -expected[1]], 1e-9);
    Ok(())
}

#[test]
fn a_level_that_only_dropped_rows_hold_is_no_error() -> Result<()> {
    let data = df!(
        "g" => ["a", "a", "b", "b", "b", "c"],
        "x" => [Some(1.0), Some(2.0), Some(3.0), Some(5.0), Some(4.0), None],
        "y" => [1.0, 3.0, 2.0, 5.0, 3.0, 9.0],
    )?;
    let fit = Linear::new("y ~ x + g").fit(&data)?;
    assert!(fit.predict(&data)?[5].is_nan());
    assert_eq!(fit.mse(&data)?, fit.mse(&data.first_rows(5))?);
    assert_says(fit.predict(&data.with_values("x", [1.0; 6])?), &["`c` in row 5", "never saw"]);
    Ok(())
}

#[test]
fn a_long_product_is_a_power() -> Result<()> {
    let (x, _) = df!("x" => [2.0], "y" => [1.0])?.design(&format!("y ~ I({})", ["x"; 30].join("*")))?;
    assert_eq!(x.values(), [1.0, 2f64.powi(30)]);
    Ok(())
}

#[test]
fn a_date_to_predict_at_is_written_as_text() -> Result<()> {
    let table = crate::reading::read("day,x,y\n2020-01-01,0,1\n2020-01-03,1,5\n2020-01-04,0,7\n2020-01-07,5,13\n")?;
    let fit = Linear::new("y ~ day").fit(&table)?;
    let predictions = [fit.at("day", "2020-01-11").predict()?, fit.at("day", "2020-01-11 12:00").predict()?];
    assert_close(&predictions, &[21.0, 22.0], 1e-9);
    assert_says(fit.at("day", "03/04/2020").predict(), &["holds dates", "2021-03-14"]);
    assert_says(Linear::new("y ~ x").fit(&table)?.at("x", "2").predict(), &["is a number", "no quotes"]);
    Ok(())
}

proptest::proptest! {
    #![proptest_config(crate::property_settings())]

    #[test]
    fn leaving_out_base_levels_loses_nothing_in_any_order(
        terms in subsequence(vec!["a", "g", "a:g", "a:h", "g:h", "g:k", "h:k", "a:g:h", "a:g:k", "g:h:k"], 1..6).prop_shuffle(),
        intercept in proptest::bool::ANY,
    ) {
        let level = |row: usize, name: char| match name {
            'g' => row % 3,
            'h' => row / 3 % 2,
            _ => row / 6 % 2,
        };
        let mut table = simulated(96, 1, 5).rename_column("x0", "a")?;
        for name in ['g', 'h', 'k'] {
            let cells: Vec<_> = (0..96).map(|row| ["u", "v", "w"][level(row, name)]).collect();
            table = table.hstack(&[Column::new(name.to_string().into(), cells)])?;
        }
        // The same model with a column for every combination of levels.
        let (a, mut in_full) = (table.values("a")?, table.keep_columns(["y"])?);
        for (term, cell) in terms.iter().flat_map(|term| (0..12).map(move |cell| (term, cell))) {
            let factor = |row, name| if name == 'a' { a[row] } else { f64::from(level(row, name) == level(cell, name)) };
            let values = (0..96).map(|row| term.chars().step_by(2).map(|name| factor(row, name)).product::<f64>());
            in_full = in_full.with_values(&format!("x{}", in_full.width()), values.collect::<Vec<_>>())?;
        }
        let mse = |inputs: &str, table| Linear::new(format!("y ~ {} + {inputs}", u8::from(intercept))).fit(table)?.mse(table);
        assert_close(&[mse(&terms.join(" + "), &table)?], &[mse(".", &in_full)?], 1e-9);
    }
}
