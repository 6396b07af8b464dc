//! Properties that hold for any data.

use fitbook::prelude::*;
use proptest::prelude::{prop_assert, proptest};

use crate::{assert_close, property_settings, simulated};

pub fn greatest_gap(a: &[f64], b: &[f64]) -> f64 {
    a.iter()
        .zip(b)
        .map(|(a, b)| (a - b).abs())
        .fold(0.0, |most, gap| if gap > most || gap.is_nan() { gap } else { most })
}

proptest! {
    #![proptest_config(property_settings())]

    #[test]
    fn units_and_shifts_leave_predictions_alone(seed in 0..1000_u64, power in -12..12, formula in 0..3_usize) {
        // On a grid that a shift of 10⁹ keeps exactly.
        let data = simulated(120, 3, seed).derive("x0", (col("x0") * lit(1024)).floor() / lit(1024))?;
        let changed = data.derive("x0", col("x0") + lit(1e9))?.derive("x1", col("x1") * lit(10f64.powi(power)))?;
        let inputs = ["x0 + x1 + x2", "poly(x0, 3) + x1", "x0 * x1 + I(x0^2)"][formula];
        let linear = |data| Linear::new(format!("y ~ {inputs}")).fit(data)?.predict(data);
        let logistic = |data| Logistic::new(format!("c ~ {inputs}")).fit(data)?.probabilities(data);
        prop_assert!(greatest_gap(&linear(&data)?, &linear(&changed)?) < 1e-10);
        prop_assert!(greatest_gap(&logistic(&data)?, &logistic(&changed)?) < 1e-8);
    }

    #[test]
    fn a_shift_leaves_predictions_alone_beside_categories(seed in 0..1000_u64, formula in 0..8_usize) {
        let levels = |names: &[&'static str]| (0..240).map(|row| names[row / names.len() % names.len()]).collect::<Vec<_>>();
        let data = simulated(240, 2, seed)
            .hstack(df!("g" => levels(&["a", "b", "c"]), "h" => levels(&["u", "v"]))?.columns())?
            .derive("t", (col("x0") * lit(1024)).floor() / lit(1024))?;
        let shifted = data.derive("t", col("t") + lit(1e9))?;
        let inputs = [
            "g + g:poly(t, 2)", "0 + g + poly(t, 2)", "0 + g + t", "g * poly(t, 2)", "0 + g:h + g:h:t", "g * h + g:h:t",
            "g + g:t + g:x1 + g:t:x1", "t + I(t*t) + I(t*t*t)",
        ][formula];
        let linear = |data| Linear::new(format!("y ~ {inputs}")).fit(data);
        let (plain, moved) = (linear(&data)?, linear(&shifted)?);
        prop_assert!(moved.warnings().is_empty(), "{:?}", moved.warnings());
        prop_assert!(greatest_gap(&plain.predict(&data)?, &moved.predict(&shifted)?) < 1e-10);
        let logistic = |data| Logistic::new(format!("c ~ {inputs}")).fit(data)?.probabilities(data);
        prop_assert!(greatest_gap(&logistic(&data)?, &logistic(&shifted)?) < 1e-8);
        // The coefficients are those of the terms as written.
        let near = data.derive("t", col("t") + lit(3))?;
        let (x, fit) = (near.design(&format!("y ~ {inputs}"))?.0, linear(&near)?);
        prop_assert!(greatest_gap(&x.dot(Matrix::column(fit.coefficients())).values(), &fit.predict(&near)?) < 1e-9);
    }

    #[test]
    fn a_wide_ridge_has_no_gradient_left(seed in 0..1000_u64, power in -9.0..2.0, inputs in 40..700_usize) {
        let (data, lambda) = (simulated(15, inputs, seed), 10f64.powf(power));
        let ((x, y), theta) = (data.design("y ~ . - c")?, Linear::new("y ~ . - c").ridge(lambda).fit(&data)?.coefficients());
        let pull: Vec<_> = [0.0].iter().chain(&theta[1..]).map(|theta| -lambda * theta).collect();
        prop_assert!(greatest_gap(&mse_gradient(&x, &y, &Matrix::column(&theta)).values(), &pull) < 1e-10);
    }

    #[test]
    fn a_wide_logistic_ridge_has_no_gradient_left(seed in 0..1000_u64, power in -5.0..1.0, twist in 0..4_usize) {
        let (data, lambda) = (simulated(30, 300, seed), 10f64.powf(power));
        let data = match twist {
            0 => data.vstack(&data.first_rows(5))?,
            1 => data.derive("x7", col("x7") * lit(1e4))?,
            2 => data.lazy().with_columns([col("^x.*$") - col("^x.*$").mean()]).collect()?,
            _ => data,
        };
        let fit = Logistic::new("c ~ . - y").ridge(lambda).fit(&data)?;
        let ((x, classes), theta) = (data.design("c ~ . - y")?, fit.coefficients());
        let gradient = x.t().dot(Matrix::column(fit.probabilities(&data)?) - classes) / data.height() as f64;
        let pull: Vec<_> = [0.0].iter().chain(&theta[1..]).map(|theta| -lambda * theta).collect();
        prop_assert!(fit.warnings().is_empty() && greatest_gap(&gradient.values(), &pull) < 1e-8);
    }

    #[test]
    fn the_order_of_rows_does_not_matter(seed in 0..1000_u64) {
        let data = simulated(90, 4, seed);
        let model = Logistic::new("c ~ . - y").ridge(0.01);
        prop_assert!(greatest_gap(&model.fit(&data)?.coefficients(), &model.fit(&data.random_rows(90, seed)?)?.coefficients()) < 1e-9);
    }

    #[test]
    fn a_weight_of_two_is_a_row_twice(seed in 0..1000_u64, lambda in 0.0..0.1_f64) {
        let data = simulated(90, 2, seed);
        let weighted = data.with_values("w", (0..90).map(|row| if row < 30 { 2.0 } else { 1.0 }).collect::<Vec<_>>())?;
        let repeated = data.vstack(&data.first_rows(30))?;
        let (linear, logistic) = (Linear::new("y ~ x0 + x1").standardize().lasso(lambda), Logistic::new("c ~ x0 + x1").ridge(lambda));
        prop_assert!(greatest_gap(&linear.fit(&repeated)?.coefficients(), &linear.weights("w").fit(&weighted)?.coefficients()) < 1e-9);
        prop_assert!(greatest_gap(&logistic.fit(&repeated)?.coefficients(), &logistic.weights("w").fit(&weighted)?.coefficients()) < 1e-8);
    }

    #[test]
    fn the_lasso_meets_its_conditions_for_a_minimum(seed in 0..1000_u64, power in -5.0..0.5, shape in 0..4_usize) {
        let (rows, inputs, formula) = [(25, 40, "y ~ . - c"), (25, 1, "y ~ poly(x0, 7)"), (60, 400, "y ~ . - c"), (300, 160, "y ~ . - c")][shape];
        let (data, lambda) = (simulated(rows, inputs, seed), 10f64.powf(power));
        let fit = Linear::new(formula).lasso(lambda).fit(&data)?;
        let ((x, y), theta) = (data.design(formula)?, fit.coefficients());
        let gradient = mse_gradient(&x, &y, &Matrix::column(&theta)).values();
        prop_assert!(fit.warnings().is_empty() && gradient[0].abs() < 1e-8);
        for (slope, theta) in gradient.iter().zip(&theta).skip(1) {
            let excess = if *theta == 0.0 { slope.abs() - lambda } else { (slope + lambda * theta.signum()).abs() };
            prop_assert!(excess < 1e-7, "{excess}");
        }
    }

    #[test]
    fn a_split_is_a_partition_with_each_class_in_proportion(rows in 10..300_usize, share in 0.1..0.8_f64, seed in 0..1000_u64) {
        let data = simulated(rows, 1, seed);
        let (train, test) = data.stratified_split("c", share, seed)?;
        prop_assert!(test.height() == (share * rows as f64).ceil() as usize);
        prop_assert!(train.vstack(&test)?.sort_by("y")?.equals(&data.sort_by("y")?));
        let positives = |frame: &DataFrame| frame.values("c").unwrap().iter().sum::<f64>();
        prop_assert!((positives(&test) - positives(&data) * test.height() as f64 / rows as f64).abs() <= 1.0);
    }
}

#[test]
fn the_quick_methods_for_many_rows_reach_the_same_minimum() -> Result<()> {
    let data = simulated(60_000, 24, 3);
    let nearly_dependent = data.derive("x1", col("x0") + col("x1") * lit(1e-5))?;
    for data in [data, nearly_dependent] {
        let (x, y) = data.design("y ~ . - c")?;
        let theta = Matrix::column(Linear::new("y ~ . - c").fit(&data)?.coefficients());
        assert_close(&mse_gradient(&x, &y, &theta).values(), &[0.0; 25], 1e-9);
        let errors = Matrix::column(Logistic::new("c ~ . - y").fit(&data)?.probabilities(&data)?)
            - Matrix::column(data.values("c")?);
        assert_close(&(x.t().dot(&errors) / 60_000).values(), &[0.0; 25], 1e-9);
    }
    Ok(())
}

#[test]
fn one_column_of_huge_numbers_does_not_stop_a_wide_logistic_ridge() -> Result<()> {
    for seed in 0..8 {
        let chances = |scale: f64| {
            let data = simulated(30, 300, seed).derive("x7", col("x7") * lit(scale))?;
            let fit = Logistic::new("c ~ . - y").ridge(0.01).fit(&data)?;
            assert_eq!(fit.warnings(), [""; 0]);
            fit.probabilities(&data)
        };
        // Either way its coefficient is too small to feel the penalty.
        assert!(greatest_gap(&chances(1e9)?, &chances(1e6)?) < 1e-6);
    }
    Ok(())
}

#[test]
fn many_terms_reach_the_same_logistic_minimum() -> Result<()> {
    for rows in [1500, 7000] {
        let data = simulated(rows, 110, 4).derive("k", col("c") + col("x2").gt(col("x3")).cast(DataType::Float64))?;
        let nearly_dependent = data.derive("x1", col("x0") + col("x1") * lit(1e-4))?;
        for (data, class, lambda) in
            [(&data, "c", 0.0), (&nearly_dependent, "c", 0.0), (&data, "c", 0.01), (&data, "k", 0.0)]
        {
            let formula = format!("{class} ~ . - y - {}", if class == "c" { "k" } else { "c" });
            let fit = Logistic::new(&formula).ridge(lambda).fit(data)?;
            // The last class's coefficients and probabilities.
            let (x, theta) = (data.design(&formula)?.0, fit.coefficients());
            let chances = fit.class_probabilities(data)?;
            let last = chances.width() - 1;
            let chances = chances.values(chances.get_column_names()[last])?;
            let errors = data.values(class)?.into_iter().zip(chances).map(|(is, p)| p - f64::from(is == last as f64));
            let pull: Vec<_> = [0.0].iter().chain(&theta[1..111]).map(|theta| -lambda * theta).collect();
            let gradient = x.t().dot(Matrix::column(errors)) / rows as f64;
            assert!(greatest_gap(&gradient.values(), &pull) < 1e-9, "{formula}, {rows} rows");
        }
        let leaked = data.derive("x5", col("x5").gt(2).cast(DataType::Float64) * col("c"))?;
        let warnings = Logistic::new("c ~ . - y - k").fit(&leaked)?.warnings();
        assert!(warnings.iter().any(|found| found.contains("separation") && found.contains("`x5`")), "{warnings:?}");
    }
    Ok(())
}

#[test]
fn a_long_lasso_path_over_many_terms_is_its_single_fits() -> Result<()> {
    let (data, model, lambdas) = (simulated(400, 130, 2), Linear::new("y ~ . - c"), logspace(-3, 0, 60));
    let path = model.lasso_path(&data, lambdas.clone())?.frame();
    for place in [0, 9, 10, 34, 35, 59] {
        let alone = model.lasso(lambdas[place]).fit(&data)?.coefficient("x1")?;
        assert_close(&[path.values("x1")?[place]], &[alone], 1e-9);
    }
    Ok(())
}

#[test]
fn a_lasso_that_keeps_few_of_many_terms_agrees_with_its_path() -> Result<()> {
    let data = simulated(1500, 320, 4)
        // Alone it says nothing of `y`, so it is passed over at first.
        .derive("x1", col("x1") + col("x300") * lit(0.9))?
        .derive("x2", col("x2") * lit(1e-3) + lit(50))?
        .derive("x310", lit(3.0))?
        .derive("w", col("c") + lit(0.5))?;
    for formula in ["y ~ . - c - w", "y ~ 0 + . - c - w"] {
        let plain = Linear::new(formula);
        for (model, lambda) in [(plain.clone(), 0.13), (plain.standardize().weights("w"), 0.1), (plain, 0.001)] {
            let (fit, path) = (model.lasso(lambda).fit(&data)?, model.lasso_path(&data, [lambda, lambda])?.frame());
            let terms = (0..320).map(|term| format!("x{term}"));
            let pairs = terms.map(|term| Ok((fit.coefficient(&term)?, path.values(&term)?[0])));
            let (alone, whole): (Vec<_>, Vec<_>) = pairs.collect::<Result<_>>()?;
            assert!(alone[300] < 0.0 && greatest_gap(&alone, &whole) < 1e-7, "{formula} at {lambda}");
        }
    }
    Ok(())
}

#[test]
fn descent_takes_the_step_that_the_lecture_states() -> Result<()> {
    let data = datasets::happiness()?;
    let ((x, y), mut theta) = (data.design("score ~ gdp")?, Matrix::column([0.5, -1.0]));
    for _ in 0..3 {
        theta -= 0.1 * mse_gradient(&x, &y, &theta);
    }
    let fit = GradientDescent::new("score ~ gdp").start([0.5, -1.0]).epochs(3).fit(&data)?;
    assert_close(&fit.coefficients(), &theta.values(), 1e-12);
    assert_close(&fit.path().values("loss")?[3..], &[mse_loss(&x, &y, &theta)], 1e-12);

    let stochastic =
        GradientDescent::new("score ~ gdp").standardize().learning_rate(0.002).batch_size(1).epochs(100).fit(&data)?;
    assert_close(&stochastic.coefficients(), &[3.2032, 2.1842], 0.02);
    let updates = stochastic.path().values("update")?;
    assert!(updates.len() <= 2049 && updates[updates.len() - 1] == 15_500.0);
    Ok(())
}

#[test]
fn an_epoch_uses_each_row_once_however_many_there_are() -> Result<()> {
    // Steps so short that the gradient stays what it is at 0. The last size is too large to be copied.
    for (rows, levels, batch_size) in [(90, 3, 1), (60_000, 10, 1), (60_000, 10, 20_000), (200_000, 100, 50)] {
        let groups = (0..rows).map(|row| (row % levels) as i32).collect::<Vec<_>>();
        let y: Vec<_> = (0..rows).map(|row| (1 + row % 1009) as f64).collect();
        let mut sums = vec![0.0; levels];
        y.iter().enumerate().for_each(|(row, y)| sums[row % levels] += 2e-18 * y / batch_size as f64);
        let descent = GradientDescent::new("y ~ 0 + factor(g)").learning_rate(1e-18).batch_size(batch_size).epochs(1);
        let fit = descent.fit(&df!("g" => groups, "y" => y)?)?;
        assert_close(&fit.coefficients(), &sums, 1e-10);
        assert_eq!(fit.path().values("update")?.last(), Some(&((rows / batch_size) as f64)));
    }
    Ok(())
}

#[test]
fn a_matrix_keeps_its_shape_in_ndarray() {
    let matrix = Matrix::from_rows([[1, 2, 3], [4, 5, 6]]);
    assert_eq!(matrix.to_ndarray(), ndarray::array![[1., 2., 3.], [4., 5., 6.]]);
    assert_eq!(matrix.t().to_ndarray(), matrix.to_ndarray().t());
}

#[test]
fn scaling_is_learned_inside_each_fold() -> Result<()> {
    let (data, model) = (simulated(12, 2, 5), Linear::new("y ~ x0 + x1").standardize().ridge(0.5));
    let numbered = data.with_row_index("row".into(), None)?;
    let left_out =
        |row: i32| model.fit(&numbered.keep_rows(col("row").neq(row))?)?.mse(&numbered.keep_rows(col("row").eq(row))?);
    let by_hand = average(&(0..12).map(left_out).collect::<Result<Vec<_>>>()?);
    assert_close(&[model.cross_validate(&data, 12, 1)?.mean()], &[by_hand], 1e-10);
    assert_close(&model.ridge_cv(&data, [0.5], 12, 1)?.frame().values("validation")?, &[by_hand], 1e-10);
    Ok(())
}

#[test]
fn a_classifier_is_judged_on_its_counts_as_on_repeated_rows() -> Result<()> {
    let counted = df!("x" => [1, 1, 2, 2, 3, 3], "y" => [0, 1, 0, 1, 0, 1], "n" => [90, 10, 50, 50, 10, 90])?;
    let fit = Logistic::new("y ~ x").weights("n").fit(&counted)?;
    assert!((fit.roc(&counted)?.auc() - 0.8556).abs() < 1e-4 && (fit.log_loss(&counted)? - 0.4478).abs() < 1e-4);
    assert_eq!(fit.calibration(&counted, 3)?.frame().values("observed")?, [0.1, 0.5, 0.9]);
    assert_eq!(fit.confusion_matrix(&counted)?.counts.concat().iter().sum::<usize>(), 300);
    Ok(())
}

#[test]
fn counted_rows_are_cross_validated_as_repeated_rows_are() -> Result<()> {
    let counts = [1, 9, 4, 6, 8, 2, 10, 0];
    let counted = df!("x" => [1, 1, 2, 2, 3, 3, 4, 4], "y" => [1, 0].repeat(4), "n" => counts.map(|n| n as u32))?;
    let rows = (0..).zip(counts).flat_map(|(row, count)| std::iter::repeat_n(row, count));
    let (repeated, model) = (counted.take(&IdxCa::from_vec("".into(), rows.collect()))?, Logistic::new("y ~ x"));
    let losses = |model: Logistic, table| -> Result<Vec<f64>> {
        let curves = [model.ridge_cv(table, [0.01, 1.0], 5, 2)?, model.ridge(0.1).learning_curve(table, 5, 3)?];
        let [penalties, sizes] = curves.map(|curve| curve.frame().values("validation"));
        Ok([vec![model.cross_validate(table, 5, 1)?.mean()], penalties?, sizes?].concat())
    };
    assert_close(&losses(model.weights("n"), &counted)?, &losses(model, &repeated)?, 1e-9);
    Ok(())
}

#[test]
fn a_prediction_interval_follows_the_new_rows_weight_on_any_scale() -> Result<()> {
    // From statsmodels' `get_prediction`.
    const LOWS: [f64; 2] = [2.938048585, 4.667781848];
    for scale in [1.0, 1000.0, 0.001] {
        let weights = [1.0, 2.0, 1.0, 2.0, 1.0].map(|weight| weight * scale);
        let table = df!("x" => [1, 2, 3, 4, 5], "y" => [2.1, 3.9, 6.4, 7.7, 10.3], "w" => weights)?;
        let fit = Linear::new("y ~ x").weights("w").fit(&table)?;
        assert_close(&fit.prediction_intervals(&table, 0.95)?.values("low")?[1..3], &LOWS, 1e-7);
        assert_close(&[fit.at("x", 3).at("w", scale).prediction_interval(0.95)?.0], &LOWS[1..], 1e-7);
    }
    Ok(())
}

#[test]
fn a_wide_penalised_fit_is_the_same_on_repeated_rows() -> Result<()> {
    let mut random = Random::new(3);
    let mut wide = df!("y" => [0, 1, 1, 0, 1, 0, 0, 1, 1, 1])?;
    for column in 0..40 {
        wide = wide.with_values(&format!("x{column}"), random.normal(10, column, column + 1)?)?;
    }
    let tall = (0..4).try_fold(wide.clone(), |tall, _| tall.vstack(&wide))?;
    let (logistic, linear) =
        (Logistic::new("y ~ . - w").weights("w"), Linear::new("y ~ . - w").weights("w").standardize());
    let fits = |data: &DataFrame| -> Result<Vec<f64>> {
        let data = data.derive("w", col("x0").abs())?;
        let (ridge, lasso) =
            (linear.ridge(0.1).fit(&data)?.coefficients(), linear.lasso(0.01).fit(&data)?.coefficients());
        Ok([logistic.ridge(0.1).fit(&data)?.coefficients(), ridge, lasso].concat())
    };
    assert!(greatest_gap(&fits(&wide)?, &fits(&tall)?) < 1e-7);
    Ok(())
}

#[test]
fn one_huge_input_is_not_separation() -> Result<()> {
    let with = |last: f64, class: i32| df!("x" => [1., 2., 3., 4., 5., 6., 7., 8., last], "y" => [0, 0, 1, 0, 1, 0, 1, 1, class]);
    for model in [Logistic::new("y ~ x"), Logistic::new("y ~ x").ridge(1e-13)] {
        for huge in [1e4, 1e7, 1e8, 999_999_999.0, 1e12, 1e15, 1e30] {
            // Its row is fitted exactly, so the answer is that of the other eight.
            let fit = model.fit(&with(huge, 1)?)?;
            assert_close(&fit.coefficients(), &[-2.673_38, 0.594_084], 1e-5);
            assert!(
                fit.warnings().iter().all(|warning| warning.contains("ten events")),
                "{huge}: {:?}",
                fit.warnings()
            );
        }
        for huge in [1e4, 1e8, 999_999_999.0] {
            // Against the trend it holds the slope just below zero, where its pull equals that of the others, which is 5.
            let fit = model.fit(&with(huge, 0)?)?;
            assert_close(&[fit.at("x", huge).predict()? * huge], &[5.0], 1e-2);
            assert!(
                fit.warnings().iter().all(|warning| warning.contains("ten events")),
                "{huge}: {:?}",
                fit.warnings()
            );
        }
    }
    for huge in [1e12, 1e15, 1e30] {
        assert!(Logistic::new("y ~ x").fit(&with(huge, 0)?)?.at("x", huge).predict()? < 1e-9, "{huge}");
    }
    let errors = |data: &DataFrame| Logistic::new("y ~ x").fit(data)?.standard_errors();
    assert_close(&errors(&with(1e7, 1)?)?, &errors(&with(0.0, 0)?.first_rows(8))?, 1e-8);

    let many = simulated(60_000, 3, 1);
    let coded = many.vstack(&many.first_rows(1).with_values("x0", [999_999_999.0])?.with_values("c", [1.0])?)?;
    let fit = |data| Logistic::new("c ~ . - y").fit(data);
    assert_close(&fit(&coded)?.coefficients(), &fit(&many)?.coefficients(), 1e-7);
    Ok(())
}

#[test]
fn a_folds_training_loss_is_that_of_its_fit() -> Result<()> {
    let data = simulated(12, 1, 5).with_row_index("row".into(), None)?;
    let each = |loss: &dyn Fn(&DataFrame) -> Result<f64>| {
        (0..12)
            .map(|row| loss(&data.keep_rows(col("row").neq(row))?))
            .collect::<Result<Vec<_>>>()
            .map(|all| average(&all))
    };
    let (ridge, logistic) = (Linear::new("y ~ x0").ridge(0.5), Logistic::new("c ~ x0").ridge(0.5));
    let (linear, descent) = (Linear::new("y ~ x0"), GradientDescent::new("y ~ x0").epochs(3));
    let models: [(&dyn Model, f64); 4] = [
        (&linear, each(&|rows| linear.fit(rows)?.mse(rows))?),
        (&ridge, each(&|rows| ridge.fit(rows)?.mse(rows))?),
        (&descent, each(&|rows| descent.fit(rows)?.mse(rows))?),
        (&logistic, each(&|rows| logistic.fit(rows)?.log_loss(rows))?),
    ];
    for (model, by_hand) in models {
        assert_close(&[average(&model.cross_validate(&data, 12, 1)?.training)], &[by_hand], 1e-8);
    }
    Ok(())
}

#[test]
fn descent_has_no_r_squared_for_a_target_of_zeros() -> Result<()> {
    let data = df!("x" => [1.0, 2.0, 3.0], "y" => [0.0; 3])?;
    assert!(GradientDescent::new("y ~ 0 + x").start([1]).epochs(2).fit(&data)?.statistic("r_squared")?.is_nan());
    Ok(())
}

#[test]
fn descent_and_least_squares_agree_on_r_squared() -> Result<()> {
    let data = datasets::happiness()?;
    for formula in ["score ~ gdp", "score ~ gdp - 1"] {
        let descent = GradientDescent::new(formula).fit(&data)?.statistic("r_squared")?;
        assert_close(&[descent], &[Linear::new(formula).fit(&data)?.statistic("r_squared")?], 1e-6);
    }
    Ok(())
}
