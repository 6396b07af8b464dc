//! Outside answers: statsmodels' and scikit-learn's in `expected.json`, and NIST's certified values.

use fitbook::prelude::*;
use serde_json::Value;

use crate::{assert_close, shared};

const GDP: &str = "Economy..GDP.per.Capita.";

fn json(name: &str) -> Option<Value> {
    Some(serde_json::from_slice(&std::fs::read(shared(name)?).unwrap()).unwrap())
}

fn case(name: &str) -> Option<Value> {
    Some(json("reference/expected.json")?["cases"][name]["values"].clone())
}

fn report() -> DataFrame {
    read_table(shared("data/world-happiness-report-2017.csv").unwrap()).unwrap()
}

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |values| values.iter().flat_map(numbers).collect())
}

fn present(values: Vec<f64>, count: usize) -> Vec<f64> {
    values.into_iter().filter(|value| !value.is_nan()).take(count).collect()
}

fn check_inference(fit: &dyn Fit, expected: &Value, statistic: &str) -> Result<()> {
    assert_close(&fit.coefficients(), &numbers(&expected["coefficients"]), 1e-9);
    assert_close(&fit.standard_errors()?, &numbers(&expected["standard_errors"]), 1e-8);
    assert_close(&fit.terms().values(statistic)?, &numbers(&expected[format!("{statistic}_values")]), 1e-8);
    assert_close(&fit.p_values()?, &numbers(&expected["p_values"]), 1e-7);
    let intervals: Vec<_> = fit.coefficient_intervals(0.95)?.into_iter().flat_map(<[f64; 2]>::from).collect();
    assert_close(&intervals, &numbers(&expected["confidence_intervals"]), 1e-8);
    let names = [
        "log_likelihood",
        "aic",
        "bic",
        "r_squared",
        "adjusted_r_squared",
        "f_statistic",
        "f_p_value",
        "mse",
        "residual_sd",
    ];
    for name in names.into_iter().filter(|name| expected.get(name).is_some()) {
        assert_close(&[fit.statistic(name)?], &numbers(&expected[name]), 1e-8);
    }
    Ok(())
}

fn check_linear(fit: &LinearFit, at: fitbook::model::At, expected: &Value) -> Result<()> {
    check_inference(fit, expected, "t")?;
    let prediction = &expected["prediction"];
    assert_close(&[at.predict()?], &numbers(&prediction["mean"]), 1e-10);
    assert_close(&<[f64; 2]>::from(at.confidence_interval(0.95)?), &numbers(&prediction["confidence_interval"]), 1e-9);
    assert_close(&<[f64; 2]>::from(at.prediction_interval(0.95)?), &numbers(&prediction["prediction_interval"]), 1e-9);
    assert_close(&present(fit.leverage()?, 3), &numbers(&expected["leverage_first_3"]), 1e-9);
    assert_close(&present(fit.cooks_distance()?, 3), &numbers(&expected["cooks_distance_first_3"]), 1e-8);
    assert_close(&fit.variance_inflation()?.values("vif")?, &numbers(&expected["vif"]), 1e-9);
    Ok(())
}

#[test]
fn least_squares() -> Result<()> {
    let Some(expected) = case("happiness_gdp") else { return Ok(()) };
    let line = Linear::new("Happiness.Score ~ Economy..GDP.per.Capita.").fit(&report())?;
    check_linear(&line, line.at(GDP, 1.2), &expected)?;
    let bundled = Linear::new("score ~ gdp + freedom").fit(&datasets::happiness()?)?;
    check_linear(&bundled, bundled.at("gdp", 1.2).at("freedom", 0.5), &case("happiness_gdp_freedom").unwrap())?;
    let penguins = Linear::new("body_mass_g ~ flipper_length_mm + species + sex").fit(&datasets::penguins()?)?;
    let at = penguins.at("flipper_length_mm", 215).at("species", "Gentoo").at("sex", "male");
    check_linear(&penguins, at, &case("penguins_ols").unwrap())
}

#[test]
fn ridge_and_lasso_alone_and_on_a_path() -> Result<()> {
    let (Some(ridge), Some(lasso)) = (case("happiness_ridge"), case("happiness_lasso")) else { return Ok(()) };
    let (data, model) = (report(), Linear::new(format!("Happiness.Score ~ {GDP} + Freedom")));
    for (expected, is_lasso) in [(ridge, false), (lasso, true)] {
        for expected in expected["fits"].as_array().unwrap() {
            let lambda = expected["lambda"].as_f64().unwrap();
            let fit = if is_lasso { model.lasso(lambda) } else { model.ridge(lambda) }.fit(&data)?;
            assert_close(&fit.coefficients(), &numbers(&expected["coefficients"]), 1e-8);
            assert_close(&[fit.mse(&data)?], &numbers(&expected["mse"]), 1e-8);
            let lambdas = [lambda, 0.0, 3.0, 0.02, 0.001, 7.0];
            let path =
                if is_lasso { model.lasso_path(&data, lambdas) } else { model.ridge_path(&data, lambdas) }?.frame();
            assert_close(
                &["intercept", GDP, "Freedom"].map(|term| path.values(term).unwrap()[0]),
                &fit.coefficients(),
                1e-9,
            );
        }
    }
    Ok(())
}

#[test]
fn ridge_on_standardised_powers() -> Result<()> {
    let Some(expected) = case("happiness_polynomial_ridge") else { return Ok(()) };
    let rows = report().with_row_index("row".into(), None)?.keep_rows((col("row") % lit(8)).eq(0))?;
    let at = df!(GDP => numbers(&expected["at"]))?;
    for expected in expected["fits"].as_array().unwrap() {
        let model = Linear::new(format!("Happiness.Score ~ poly({GDP}, 10)"))
            .standardize()
            .ridge(expected["lambda"].as_f64().unwrap());
        assert_close(&model.fit(&rows)?.predict(&at)?, &numbers(&expected["predictions"]), 1e-8);
    }
    Ok(())
}

#[test]
fn logistic_with_two_classes() -> Result<()> {
    let cases = [
        ("credit_logistic", "result ~ credit_score", datasets::credit_scores()?),
        ("penguins_logistic", "sex ~ body_mass_g + bill_depth_mm", datasets::penguins()?),
    ];
    for (name, formula, data) in cases {
        let Some(expected) = case(name) else { return Ok(()) };
        let fit = Logistic::new(formula).fit(&data)?;
        check_inference(&fit, &expected, "z")?;
        assert_eq!(fit.classes()[1], expected["positive_class"].to_string().trim_matches('"'));
        assert_close(&present(fit.probabilities(&data)?, 5), &numbers(&expected["probabilities_first_5"]), 1e-9);
        assert_close(&[fit.roc(&data)?.auc()], &numbers(&expected["auc"]), 1e-12);
        let counts = ["tn", "fp", "fn", "tp"].map(|cell| expected["confusion_at_0.5"][cell].as_u64().unwrap() as usize);
        assert_eq!(fit.confusion_matrix(&data)?.counts.concat(), counts);
    }
    Ok(())
}

#[test]
fn logistic_with_three_classes() -> Result<()> {
    let Some(expected) = case("penguins_multinomial") else { return Ok(()) };
    let data = datasets::penguins()?.keep_columns(["species", "bill_length_mm"])?.drop_missing()?;
    let fit = Logistic::new("species ~ bill_length_mm").fit(&data)?;
    let both = |part: &str| [numbers(&expected[part]["Chinstrap"]), numbers(&expected[part]["Gentoo"])].concat();
    assert_eq!(Value::from(fit.classes()), expected["classes"]);
    assert_close(&fit.coefficients(), &both("coefficients"), 1e-8);
    assert_close(&fit.standard_errors()?, &both("standard_errors"), 1e-8);
    assert_close(&[fit.statistic("log_likelihood")?], &numbers(&expected["log_likelihood"]), 1e-10);
    let (chances, _) =
        fit.class_probabilities(&data.first_rows(5))?.design("Adelie ~ Adelie + Chinstrap + Gentoo - 1")?;
    assert_close(&chances.values(), &numbers(&expected["probabilities_first_5"]), 1e-8);
    assert_eq!(Value::from(fit.confusion_matrix(&data)?.counts), expected["confusion_actual_by_predicted"]);
    Ok(())
}

#[test]
fn nist_has_twelve_correct_digits_in_every_coefficient() -> Result<()> {
    let Some(certified) = json("data/nist/certified.json") else { return Ok(()) };
    let sets = certified["datasets"].as_object().unwrap();
    assert_eq!(sets.len(), 11);
    for (name, set) in sets {
        let inputs = set["polynomial_degree"]
            .as_u64()
            .filter(|_| name != "longley")
            .map_or(".".to_owned(), |degree| format!("poly(x, {degree})"));
        let formula = format!("y ~ {inputs}{}", if set["intercept"] == true { "" } else { " - 1" });
        let fit = Linear::new(formula).fit(&read_table(shared(&format!("data/nist/{name}.csv")).unwrap())?)?;
        let worst = fit
            .coefficients()
            .iter()
            .zip(numbers(&set["parameters"]))
            .map(|(a, b)| (a / b - 1.0).abs())
            .fold(1e-15, f64::max);
        println!("{name}: {:.1} digits", -worst.log10());
        assert_close(&fit.coefficients(), &numbers(&set["parameters"]), 1e-12);
        assert_close(&fit.standard_errors()?, &numbers(&set["standard_errors"]), 1e-10);
        assert_close(&[fit.statistic("r_squared")?], &numbers(&set["r_squared"]), 1e-10);
    }
    Ok(())
}
