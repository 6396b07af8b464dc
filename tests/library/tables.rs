//! The bundled data, and the verbs that look at a frame, tidy it and sample from it.

use fitbook::prelude::*;
use proptest::collection::vec;
use proptest::option;

use crate::{assert_close, assert_says, texts};

#[test]
fn the_bundled_sets_have_their_documented_shapes() -> Result<()> {
    let happiness = datasets::happiness()?;
    assert_eq!(
        texts(&happiness.info().columns, "column").join(" "),
        "country rank score gdp family health freedom generosity trust dystopia_residual"
    );
    let shapes = [
        happiness,
        datasets::credit_scores()?,
        datasets::heights()?,
        datasets::german_credit()?,
        datasets::penguins()?,
    ]
    .map(|set| set.shape());
    assert_eq!(shapes, [(155, 10), (5, 2), (5175, 4), (1000, 20), (344, 8)]);
    assert_close(
        &Linear::new("y ~ poly(x, 2)").fit(&datasets::quadratic(50_000, 1))?.coefficients(),
        &[2.0, 1.0, 0.5],
        0.02,
    );
    assert_close(
        &[Linear::new("y ~ x").fit(&datasets::ridge(50_000, 1))?.statistic("residual_sd")?],
        &[1.0 / 1.5],
        0.02,
    );
    Ok(())
}

/// Lectures quote numbers that depend on these draws, so a new version of rand must not change them.
#[test]
fn seeds_give_the_same_draws_everywhere() -> Result<()> {
    let data = datasets::happiness()?;
    let (train, test) = data.train_test_split(0.2, 42)?;
    assert_eq!((train.height(), test.height()), (124, 31));
    assert_eq!(test.values("rank")?[..4], [5.0, 10.0, 11.0, 13.0]);
    assert_eq!(data.random_rows(3, 1)?.values("rank")?, [85.0, 62.0, 153.0]);
    assert_eq!(Random::new(7).normal(2, 0, 1)?, [-0.7753719332177971, -1.3834217200084091]);
    Ok(())
}

#[test]
fn case_control_keeps_every_case_and_the_bootstrap_finds_a_standard_error() -> Result<()> {
    let credit = datasets::german_credit()?;
    assert_eq!(
        credit.case_control("creditability", "bad", 2, 1)?.value_counts("creditability")?.values("count")?,
        [600.0, 300.0]
    );
    assert_says(credit.case_control("creditability", "bad", 5, 1), &["at most 2"]);
    let means = credit.bootstrap(1000, 1, |rows| Ok(average(&rows.values("age_in_years")?)))?;
    assert_close(
        &[standard_deviation(&means)],
        &[standard_deviation(&credit.values("age_in_years")?) / 1000f64.sqrt()],
        0.08,
    );
    Ok(())
}

#[test]
fn counts_include_missing_values() -> Result<()> {
    let penguins = datasets::penguins()?;
    assert_eq!(penguins.missing_counts().values("missing")?, [0, 0, 2, 2, 2, 2, 11, 0].map(f64::from));
    assert_eq!(penguins.value_counts("sex")?.values("count")?, [168.0, 165.0, 11.0]);
    assert_eq!(penguins.cross_table("species", "sex")?.values("(missing)")?, [6.0, 0.0, 5.0]);
    assert_eq!(penguins.drop_missing()?.height(), 333);
    Ok(())
}

#[test]
fn tidying_takes_one_line_each() -> Result<()> {
    let left = df!("id" => [3, 1, 2], "n" => [7, 5, 6], "x" => [f64::NAN, 2.0, 1.0])?;
    assert_eq!(left.derive("half", col("n") / lit(2))?.values("half")?, [3.5, 2.5, 3.0]);
    assert_eq!(left.keep_rows(col("n").gt(5))?.values("id")?, [3.0, 2.0]);
    assert_eq!(left.keep_rows(col("x").gt(1))?.values("id")?, [1.0], "NaN is missing, not large");
    assert_eq!(left.sort_by_descending("x")?.values("id")?, [1.0, 2.0, 3.0]);
    let joined = left.join_on(&df!("id" => [1.0, 3.0], "n" => ["a", "b"])?, "id")?;
    assert_eq!(texts(&joined, "n_2"), ["b", "a", "null"]);
    Ok(())
}

#[test]
fn mistakes_say_what_to_do() -> Result<()> {
    let data = datasets::happiness()?;
    assert_says(data.values("gpd"), &["Did you mean `gdp`?"]);
    assert_says(data.keep_columns(["Score"]), &["Did you mean `score`?"]);
    assert_says(data.keep_rows(col("country").eq("Norway")), &["lit(\"Norway\")"]);
    assert_says(data.values("country"), &["holds text"]);
    assert_says(data.train_test_split(20, 1), &["between 0 and 1", "0.2"]);
    assert_says(data.first_rows(0).train_test_split(0.2, 1), &["0 rows"]);
    assert_says(data.random_rows(200, 1), &["155 rows"]);
    assert_says(data.with_values("z", [1.0]), &["155 rows", "1 value"]);
    assert_says(data.join_on(&data.vstack(&data)?, "country"), &["several rows"]);
    Ok(())
}

#[test]
fn expressions_mean_what_a_newcomer_expects() -> Result<()> {
    let days = [2020, 2021, 2022].map(|year| chrono::NaiveDate::from_ymd_opt(year, 6, 1).unwrap());
    let table = df!("a" => [0, 4, 100_000], "f" => [f64::NAN, 2.0, 4.0], "s" => ["100", "x", "9"], "day" => days)?;
    assert_eq!(table.keep_rows((col("a") / col("a")).gt(0))?.height(), 2);
    assert_eq!(table.keep_rows(col("f").is_nan())?.height(), 1);
    assert_eq!(table.derive("c", col("f") - col("f").mean())?.values("c")?[1..], [-1.0, 1.0]);
    for power in [col("a").pow(4), col("a") * col("a") * col("a") * col("a")] {
        assert_eq!(table.derive("c", power)?.values("c")?[2], 1e20);
    }
    assert_says(table.derive("c", col("s") + col("s")), &["`x` in row 1"]);
    assert_eq!(crate::texts(&table.sort_by("s")?, "s"), ["9", "100", "x"]);
    assert_says(table.keep_rows(col("day").gt(2021)), &["holds dates"]);
    assert_eq!(table.keep_rows(col("day").gt(lit("2021-01-01")))?.height(), 2);
    Ok(())
}

#[test]
fn sums_and_differences_of_whole_numbers_do_not_wrap() -> Result<()> {
    let data = df!("a" => [1_u32], "b" => [2_u32], "small" => [100_i8], "large" => [i64::MAX])?;
    let value = |expression| data.derive("z", expression)?.values("z");
    assert_eq!(value(col("a") - col("b"))?, [-1.0]);
    assert_eq!(value(col("small") + col("small"))?, [200.0]);
    assert_eq!(value(col("large") + col("large"))?, [2f64.powi(64)]);
    Ok(())
}

#[test]
fn text_sorts_as_its_levels_do_with_numbers_by_value() -> Result<()> {
    let cases: [&[&str]; 3] = [
        &["apple", "Banana", "cherry"],
        &["9", "10", "100", "absent", "ill"],
        &["2019", "2020-12-31", "2021-01-05", "2021-03-02"],
    ];
    for sorted in cases {
        assert_eq!(texts(&df!("x" => sorted)?.reverse().sort_by("x")?, "x"), sorted);
    }
    Ok(())
}

#[test]
fn a_long_column_has_the_same_levels_in_every_part() -> Result<()> {
    let names = ["b", "a name too long to lie inside its view", "a", "late"];
    let cells: Vec<_> =
        (0..200_000).map(|row| names.get(if row < 150_000 { row % 3 } else { 3 + row % 2 }).copied()).collect();
    let counts = df!("x" => cells)?.value_counts("x")?;
    assert_eq!(texts(&counts, "x"), ["a", names[1], "b", "late", "null"]);
    assert_eq!(counts.values("count")?, [50_000.0, 50_000.0, 50_000.0, 25_000.0, 25_000.0]);
    Ok(())
}

#[test]
fn very_many_levels_are_each_counted() -> Result<()> {
    let keys: Vec<i64> = Random::new(3).uniform(200_000, 0, 40_000)?.iter().map(|draw| *draw as i64 * 1009).collect();
    let mut expected = std::collections::BTreeMap::new();
    keys.iter().for_each(|&key| *expected.entry(key).or_insert(0.0) += 1.0);
    let padded = |width: usize| keys.iter().map(|key| format!("{key:0width$}")).collect::<Vec<_>>();
    let table = df!("whole" => &keys, "short" => padded(9), "middling" => padded(20), "long" => padded(40))?;
    let table = table.derive("decimal", col("whole") / lit(2))?;
    for name in ["whole", "short", "middling", "long", "decimal"] {
        let counts = table.value_counts(name)?.sort_by(name)?.values("count")?;
        assert!(counts.iter().eq(expected.values()), "{name}");
    }
    Ok(())
}

#[test]
fn correlations_use_the_rows_where_both_are_present() -> Result<()> {
    let data = crate::simulated(20_001, 2, 6).derive("x1", col("x1") + lit(1e9))?.derive("flat", lit(0.1))?;
    let only_class_one = |name| when(col("c").eq(1)).then(col(name)).otherwise(lit(NULL));
    let data = data.derive("gappy", only_class_one("x0"))?;
    let by_hand = |data: &DataFrame, x: &str| -> Result<f64> {
        Ok(Linear::new(format!("y ~ {x}")).fit(data)?.r_squared(data)?.sqrt())
    };
    let complete = data.drop_missing()?;
    let expected =
        [by_hand(&data, "x0")?, by_hand(&data, "x1")?, 1.0, by_hand(&data, "c")?, f64::NAN, by_hand(&complete, "x0")?];
    let found = data.correlations()?;
    crate::assert_close(&found.values("y")?, &expected, 1e-9);
    // Both are constant in the rows that count.
    assert!(found.values("gappy")?[3..5].iter().all(|r| r.is_nan()));
    Ok(())
}

#[test]
fn nan_and_infinity_are_gaps_to_a_correlation() -> Result<()> {
    let odd = df!("a" => [1.0, f64::NAN, 2.0, 3.0, 9.0], "b" => [2.0, 7.0, 4.0, 6.0, f64::INFINITY], "c" => [1, 2, 3, 5, 17])?;
    assert_close(&odd.correlations()?.values("a")?, &[1.0; 3], 1e-12);
    Ok(())
}

#[test]
fn a_correlation_holds_where_the_shared_rows_lie_far_from_a_columns_centre() -> Result<()> {
    let data = crate::simulated(3000, 1, 2);
    let is_one = || when(col("c").eq(1));
    let far = data
        .derive("x0", is_one().then(col("x0") + lit(1e7)).otherwise(col("x0")))?
        .derive("y", is_one().then(col("y")).otherwise(lit(f64::INFINITY)))?;
    let shared = data.keep_rows(col("c").eq(1))?;
    let expected = Linear::new("y ~ x0").fit(&shared)?.r_squared(&shared)?.sqrt();
    assert_close(&far.correlations()?.values("y")?[..2], &[expected, 1.0], 1e-8);
    Ok(())
}

#[test]
fn a_correlation_does_not_depend_on_the_unit() -> Result<()> {
    let data = df!("huge" => [1e200, 2e200, 4e200], "tiny" => [4e-200, 3e-200, 1e-200], "y" => [1, 2, 4])?;
    assert_close(&data.correlations()?.values("y")?, &[1.0, -1.0, 1.0], 1e-14);
    Ok(())
}

/// The cells, commonest first and then in the order of `key`, with their counts.
fn tally<T: ToString, K: Ord>(cells: &[Option<T>], key: impl Fn(&T) -> K) -> (Vec<String>, Vec<f64>) {
    let mut counts = std::collections::BTreeMap::new();
    for cell in cells {
        let name = cell.as_ref().map_or("null".to_owned(), T::to_string);
        *counts.entry((cell.is_none(), cell.as_ref().map(&key), name)).or_insert(0_u32) += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|count| std::cmp::Reverse(count.1));
    counts.into_iter().map(|(key, count)| (key.2, f64::from(count))).unzip()
}

proptest::proptest! {
    #![proptest_config(crate::property_settings())]

    #[test]
    fn text_of_any_length_is_counted_and_ordered(cells in vec(option::of("a{0,36}[abAÉé]a{0,12}"), 0..400)) {
        let counts = df!("x" => &cells)?.value_counts("x")?;
        proptest::prop_assert_eq!((texts(&counts, "x"), counts.values("count")?), tally(&cells, |cell| cell.to_lowercase()));
    }

    #[test]
    fn few_levels_are_counted_alike_however_often_they_repeat(
        cells in vec(option::of("[aA]{0,2}|a{10,14}[bB]|a{30,34}[bB]"), 1..40),
        repeats in 1..300_usize,
    ) {
        let cells: Vec<_> = cells.iter().map(Option::as_deref).collect::<Vec<_>>().repeat(repeats);
        let counts = df!("x" => &cells)?.value_counts("x")?;
        proptest::prop_assert_eq!((texts(&counts, "x"), counts.values("count")?), tally(&cells, |cell| cell.to_lowercase()));
    }

    #[test]
    fn whole_numbers_near_and_far_are_counted_and_ordered(
        cells in vec(option::of(proptest::prop_oneof![-300..300_i64, i64::MIN..i64::MIN + 3, i64::MAX - 3..=i64::MAX]), 0..400),
    ) {
        let counts = df!("x" => &cells)?.value_counts("x")?;
        proptest::prop_assert_eq!((texts(&counts, "x"), counts.values("count")?), tally(&cells, |cell| *cell));
    }

    #[test]
    fn a_pair_correlates_as_it_does_without_its_gaps(rows in vec(vec(option::weighted(0.8, -9.0..9.0), 3), 0..60)) {
        let column = |place: usize| rows.iter().map(|row| row[place]).collect::<Vec<Option<f64>>>();
        let data = df!("a" => column(0), "b" => column(1), "c" => column(2))?;
        for (place, name) in ["a", "b"].into_iter().enumerate() {
            let alone = data.keep_columns([name, "c"])?.drop_missing()?.correlations()?.values("c")?[0];
            assert_close(&[2.0 + data.correlations()?.values("c")?[place]], &[2.0 + alone], 1e-12);
        }
    }
}
