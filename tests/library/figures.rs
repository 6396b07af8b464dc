//! Figures, read back from their SVG.

use fitbook::prelude::*;
use resvg::usvg::roxmltree::Document;

use crate::{assert_says, simulated};

/// The text in a figure, once it has proved to be sound XML with finite coordinates.
#[track_caller]
fn words(figure: Figure) -> Vec<String> {
    let svg = figure.to_svg().unwrap();
    let document = Document::parse(&svg).unwrap();
    let mut values = document
        .descendants()
        .flat_map(|node| node.attributes())
        .filter(|found| !["aria-label", "href", "data-tip"].contains(&found.name()));
    assert!(!values.any(|found| found.value().contains("NaN") || found.value().contains("2147483")), "{svg}");
    document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .filter_map(|node| Some(node.text()?.to_owned()))
        .collect()
}

/// The corners of the lines of the legend's entry number `series`.
fn lines(figure: Figure, series: usize) -> Vec<Vec<(i32, i32)>> {
    let svg = figure.to_svg().unwrap();
    let document = Document::parse(&svg).unwrap();
    let layer = document
        .descendants()
        .find(|node| node.attribute("data-series").is_some_and(|id| id.ends_with(&format!("-{series}"))))
        .unwrap();
    let corners = |data: &str| {
        let steps: Vec<i32> =
            data[1..].replace('-', " -").split_whitespace().map(|step| step.parse().unwrap()).collect();
        steps
            .chunks(2)
            .scan((0, 0), |at, step| {
                Some(*{
                    *at = (at.0 + step[0], at.1 + step[1]);
                    at
                })
            })
            .collect()
    };
    layer.descendants().filter_map(|node| node.attribute("d")).map(corners).collect()
}

#[track_caller]
fn assert_shows(figure: Figure, expected: &[&str]) {
    let words = words(figure);
    expected.iter().for_each(|word| assert!(words.iter().any(|found| found == word), "`{word}` is not in {words:?}"));
}

fn every_chart(data: &DataFrame, x: &str, y: &str) -> Vec<Figure> {
    let charts = [
        data.scatter(x, y),
        data.scatter3d(x, y, x),
        data.line_chart(x, y),
        data.histogram(y),
        data.density(y),
        data.box_plot(x, y),
    ];
    let more =
        [data.bar_chart(x, y), data.count_chart(x), data.histograms(), data.pair_plot(), data.correlation_heat_map()];
    let varied = [data.scatter(x, y).log_y().color_by(y), data.histogram(y).log_x().facet_by(x)];
    charts.into_iter().chain(more).chain(varied).collect()
}

#[test]
fn awkward_numbers_give_a_figure() -> Result<()> {
    let columns: [&[f64]; 9] = [
        &[],
        &[3.0],
        &[0.0, 0.0],
        &[1e300, 1e300],
        &[f64::MIN, f64::MAX],
        &[1e-310, 3e-310],
        &[1e15, 1e15 + 0.25],
        &[f64::NAN],
        &[1.0, f64::INFINITY, -2.0],
    ];
    for values in columns {
        every_chart(&df!("x" => values, "y" => values)?, "x", "y")
            .into_iter()
            .for_each(|figure| assert!(!words(figure).is_empty(), "{values:?}"));
    }
    Ok(())
}

#[test]
fn names_that_look_like_markup_stay_text() -> Result<()> {
    let name = "</svg><b>&$x$";
    let data = df!(name => [name, "\u{1}'\""], "y" => [1, 2])?;
    every_chart(&data, name, "y").into_iter().for_each(|figure| assert_shows(figure.title(name), &[name]));
    Ok(())
}

#[test]
fn ticks_are_round_on_every_scale() -> Result<()> {
    let days = [(2019, 11), (2023, 2)].map(|(year, month)| chrono::NaiveDate::from_ymd_opt(year, month, 5).unwrap());
    let data = df!("x" => [0.13, 0.97], "big" => [3.0, 40_000.0], "day" => days, "kind" => ["b", "a"])?;
    assert_shows(data.scatter("x", "big").log_y(), &["0.2", "0.8", "10", "10000", "x", "big"]);
    assert_shows(data.line_chart("day", "x").title("T").y_label("share"), &["Jan 2021", "T", "share"]);
    assert_shows(data.scatter("kind", "big"), &["a", "b", "10000"]);
    Ok(())
}

#[test]
fn points_that_cannot_be_drawn_are_counted() -> Result<()> {
    let data = df!("x" => [1.0, 2.0, f64::NAN, 4.0], "y" => [1.0, f64::INFINITY, 3.0, -4.0])?;
    assert_shows(data.scatter("x", "y"), &["2 points not drawn: missing or infinite."]);
    assert_shows(data.scatter("x", "y").log_y(), &["3 points not drawn: missing or infinite, or not above zero."]);
    assert_eq!(data.scatter("x", "y").to_svg()?.matches("<circle").count(), 2);
    assert_shows(data.line_chart("x", "y").log_y(), &["1 point not drawn: missing or infinite, or not above zero."]);
    assert!(!data.line_chart("x", "y").to_svg()?.contains("point not drawn"));
    let both = panels([data.histogram("y"), data.scatter("x", "y").log_y()]).to_svg()?;
    assert!(both.contains("1 row not drawn") && both.contains("2 points not drawn"), "{both}");
    Ok(())
}

#[test]
fn a_line_is_clipped_and_not_bent() {
    assert!(
        matches!(&lines(curve("steep", -10, 10, |x| 50.0 * x).y_range(-1, 1), 0)[..], [line] if line.len() == 2 && line[1].0 - line[0].0 < 10)
    );
    assert_eq!(lines(curve("cup", -2, 2, |x| x * x).y_range(1, 3), 0).len(), 2);
}

#[test]
fn a_model_is_drawn_on_the_figures_own_axes() -> Result<()> {
    let penguins = datasets::penguins()?;
    let fit = Linear::new("body_mass_g ~ flipper_length_mm + species + year").fit(&penguins)?;
    let figure = penguins.scatter("flipper_length_mm", "body_mass_g").model(&fit, "fit");
    assert_shows(
        figure.confidence_band().prediction_band(),
        &["fit (at year = 2008, species = Adelie)", "95% confidence", "95% prediction"],
    );
    assert_shows(figure.color_by("species"), &["fit (at year = 2008)"]);
    assert_shows(fit.residual_plots(), &["Normal Q-Q", "leverage"]);

    let growth = df!("x" => [0.0, 1.0, 2.0], "y" => [0f64.exp(), 1f64.exp(), 2f64.exp()])?;
    let both =
        growth.scatter("x", "y").model(&Linear::new("log(y) ~ x").fit(&growth)?, "fit").curve("exact", 0, 2, f64::exp);
    let [fitted, exact] = [0, 1].map(|series| lines(both.clone(), series).concat());
    assert!(fitted.len() > 5 && (fitted[0], fitted.last()) == (exact[0], exact.last()));

    let male = Logistic::new("sex ~ body_mass_g").fit(&penguins)?;
    assert_shows(penguins.scatter("body_mass_g", "sex").model(&male, "fit"), &["P(sex = male)", "1.0"]);
    assert_says(penguins.scatter("body_mass_g", "year").model(&fit, "fit").to_svg(), &["predicts `body_mass_g`"]);
    Ok(())
}

#[test]
fn a_bad_figure_fails_only_when_it_is_drawn() -> Result<()> {
    let data = datasets::happiness()?;
    assert_says(data.scatter("gpd", "score").to_svg(), &["Did you mean `gdp`"]);
    assert_says(data.histogram("gdp").bins(0).to_svg(), &["bins"]);
    assert_says(data.scatter("gdp", "score").x_range(1, f64::INFINITY).to_svg(), &["finite"]);
    assert_says(data.scatter("gdp", "score").facet_by("country").to_svg(), &["155 values"]);
    assert_says(data.scatter("gdp", "score").confidence_band().to_svg(), &["after `.model"]);
    Ok(())
}

#[test]
fn figures_are_saved_as_svg_and_as_png_with_their_text() -> Result<()> {
    let (folder, figure) = (tempfile::tempdir()?, curve("line", 0, 1, |x| x).size(300, 200));
    figure.save(folder.path().join("a.SVG")).and(figure.save(folder.path().join("a.png")))?;
    assert_eq!(std::fs::read_to_string(folder.path().join("a.SVG"))?, figure.to_svg()?);
    let png = std::fs::read(folder.path().join("a.png"))?;
    assert_eq!((&png[1..4], &png[16..24]), (&b"PNG"[..], &[0, 0, 2, 88, 0, 0, 1, 144][..]));
    assert_ne!(png, figure.x_label("another name").to_png()?);
    Ok(())
}

#[test]
fn a_million_points_come_to_under_a_megabyte() -> Result<()> {
    let mut random = Random::new(1);
    let spread = df!("x0" => random.uniform(1_000_000, 0, 1)?, "y" => random.uniform(1_000_000, 0, 1)?)?;
    for data in [simulated(1_000_000, 1, 1), spread] {
        let bytes: usize = data.scatter("x0", "y").output()?.iter().map(|form| form.1.len()).sum();
        assert!(bytes < 1_000_000, "{bytes}");
    }
    Ok(())
}

#[test]
fn a_slider_stores_once_what_its_frames_share() -> Result<()> {
    let data = datasets::quadratic(200, 7);
    let moving = slider("λ", logspace(-4, 2, 50), |lambda| {
        let fit = Linear::new("y ~ poly(x, 10)").standardize().ridge(lambda).fit(&data)?;
        Ok(data.scatter("x", "y").model(&fit, "fit"))
    })?;
    let bytes: usize = moving.output()?.iter().map(|form| form.1.len()).sum();
    assert!(moving.frame_count() == 50 && bytes < 300_000, "{bytes}");
    Ok(())
}

#[test]
fn a_sliders_axes_hold_still() -> Result<()> {
    let moving = slider("slope", [1, 100], |slope| curve("line", 0, 1, move |x| f64::from(slope) * x))?;
    let axes = |moving: Slider| moving.output().unwrap()[2].1.split("data-series").next().unwrap().to_owned();
    assert_eq!(axes(moving.clone()), axes(moving.start_at(100)));
    Ok(())
}

#[test]
fn a_slider_names_the_frame_that_fails_and_refuses_too_many() {
    let data = datasets::happiness().unwrap();
    assert_says(
        sliders(("x", ["gdp", "gpd"]), ("bins", 5..7), |x, bins| data.histogram(x).bins(bins)),
        &["At x = gpd, bins = 5:"],
    );
    assert_says(slider("bins", 1.., |bins| data.histogram("gdp").bins(bins)), &["500 frames"]);
}

#[test]
fn a_line_is_not_drawn_on_the_axis_of_another_class() -> Result<()> {
    let credit = datasets::credit_scores()?;
    let (line, risk) = (Linear::new("result ~ credit_score").fit(&credit)?, Logistic::new("result ~ credit_score"));
    let both =
        |risk: LogisticFit| credit.scatter("credit_score", "result").model(&line, "line").model(&risk, "risk").to_svg();
    assert!(both(risk.fit(&credit)?)?.contains("risk"));
    crate::assert_says(both(risk.positive(0).fit(&credit)?), &["`line`", "probability"]);
    Ok(())
}

#[test]
fn legends_facets_and_notes_keep_things_apart() -> Result<()> {
    let near = df!("lat" => linspace(51.5, 51.504, 20), "y" => linspace(0, 1, 20))?;
    assert_eq!(near.scatter("y", "y").color_by("lat").to_svg()?.matches(">lat 51.5").count(), 5);
    let bars = df!("g" => ["a", "a", "a"], "v" => [1, 2, 9], "f" => ["p", "p", "q"])?;
    assert!(!bars.bar_chart("g", "v").facet_by("f").to_svg()?.contains(">v<"));
    let gappy = df!("x" => [1.0, 2.0, 4.0, f64::NAN, f64::NAN], "u" => [1.0, 2.0, 3.0, 4.0, f64::NAN])?;
    let svg = panels([gappy.histogram("x"), gappy.density("x"), gappy.scatter("u", "u")]).to_svg()?;
    assert!(svg.contains("2 rows not drawn") && svg.contains("1 point not drawn"), "{svg}");
    Ok(())
}

#[test]
fn a_pair_plot_shares_only_the_axes_of_one_column() -> Result<()> {
    let data = df!("small" => [0.1, 0.5, 0.9], "large" => [1000, 5000, 9000], "other" => [-7, -3, -1])?;
    let ticks = |figure: Figure, tick: &str| words(figure).iter().filter(|word| *word == tick).count();
    let plain = ticks(data.pair_plot(), "0.4");
    assert!(plain >= 5 && ticks(data.pair_plot().same_axes(), "0.4") == plain);
    Ok(())
}

#[test]
fn residual_plots_bear_rows_of_leverage_one_and_dependent_terms() -> Result<()> {
    let groups: Vec<_> = (0..24).map(|row| format!("g{}", row.min(3))).collect();
    let data = simulated(24, 1, 2).hstack(df!("g" => groups)?.columns())?.derive("twice", col("x0") * lit(2))?;
    let plots = |formula| Linear::new(formula).fit(&data).map(|fit| fit.residual_plots());
    assert_shows(plots("y ~ g + x0")?, &["Up to 3 points of a plot not drawn: missing or infinite."]);
    assert!(plots("y ~ g + x0")?.to_svg()? == plots("y ~ g + x0 + twice")?.to_svg()?);
    assert!(lines(plots("y ~ x0")?, 0).iter().any(|local_mean| local_mean.len() == 2));
    Ok(())
}

#[test]
fn whole_numbers_are_binned_alike_whatever_their_type() -> Result<()> {
    for rolls in [6, 30] {
        let whole = df!("roll" => (0..rolls).map(|roll| roll % 6 + 1).collect::<Vec<_>>())?;
        assert!(histogram("roll", &whole.values("roll")?).to_svg()? == whole.histogram("roll").to_svg()?);
    }
    Ok(())
}

#[test]
fn bars_on_a_log_axis_rise_through_a_factor_of_ten() -> Result<()> {
    assert_shows(df!("g" => ["a", "b"], "v" => [3700, 5000])?.bar_chart("g", "v").log_y(), &["1000", "5000"]);
    Ok(())
}

#[test]
fn a_fit_takes_no_groups_colour_beside_missing_values() -> Result<()> {
    let data = df!("x" => [1, 2, 3, 4], "y" => [1, 3, 2, 5], "g" => [Some("a"), Some("b"), None, Some("a")])?;
    let points = || data.scatter("x", "y").color_by("g");
    let has_green = |figure: Figure| figure.to_svg().map(|svg| svg.to_lowercase().contains("#009e73"));
    assert!(!has_green(points())? && has_green(points().model(&Linear::new("y ~ x").fit(&data)?, "fit"))?);
    Ok(())
}
