"""Numbers and files checked against statsmodels, scikit-learn and pandas, beyond the stored outside answers."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from conftest import ROOT
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ALL_PENGUINS = pd.read_csv(ROOT / "datasets/penguins.csv")
PENGUINS = ALL_PENGUINS.dropna()
SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]
MALE = PENGUINS.assign(sex=(PENGUINS.sex == "male") * 1)


@pytest.fixture
def agrees(kernel):
    kernel.ok("let df = datasets::penguins()?.drop_missing()?;")

    def check(setup, expected, tolerance=1e-8):
        """`expected` maps Rust expressions to the peer's values."""
        lines = kernel.ok(setup + "".join(f'println!("{{:?}}", {rust});' for rust in expected)).stream("stdout")
        for line, (rust, values) in zip(lines.splitlines(), expected.items(), strict=True):
            np.testing.assert_allclose(np.ravel(json.loads(line)), np.ravel(values), tolerance, 1e-12, err_msg=rust)

    return check


@pytest.mark.parametrize(("option", "errors"), [("", "nonrobust"), (".robust_errors()", "HC3")])
def test_weighted_least_squares_with_an_interaction(agrees, option, errors):
    formula = "body_mass_g ~ species * bill_depth_mm"
    peer = smf.wls(formula, PENGUINS, weights=PENGUINS.bill_length_mm).fit(cov_type=errors, use_t=True)
    band = peer.get_prediction(PENGUINS.head(3)).summary_frame(alpha=0.1)
    agrees(
        f'let fit = Linear::new("{formula}").weights("bill_length_mm"){option}.fit(&df)?;',
        {
            "fit.coefficients()": peer.params,
            "fit.standard_errors()?": peer.bse,
            "fit.p_values()?": peer.pvalues,
            'fit.statistic("f_statistic")?': peer.fvalue,
            'fit.statistic("r_squared")?': peer.rsquared,
            'fit.statistic("aic")?': peer.aic,
            'fit.confidence_intervals(&df.first_rows(3), 0.9)?.values("low")?': band.mean_ci_lower,
        },
    )


@pytest.mark.parametrize("rows", [3, 4, 2_000_000])
def test_tests_and_intervals_with_very_few_and_very_many_rows(agrees, rows):
    x = np.arange(rows) % 7
    peer = sm.OLS(np.arange(rows) ** 2 % 11 + x / 500, sm.add_constant(x)).fit()
    data = f'df!("i" => (0..{rows}_i64).collect::<Vec<_>>())?.derive("x", col("i") % lit(7))?'
    agrees(
        f'let d = {data}.derive("y", col("i") * col("i") % lit(11) + col("x") / lit(500))?;'
        'let fit = Linear::new("y ~ x").fit(&d)?;',
        {"fit.p_values()?": peer.pvalues, "fit.coefficient_intervals(0.99)?[1].1": peer.conf_int(0.01)[1, 1]},
        1e-6,
    )


def test_nested_models(agrees):
    formulas = ["bill_depth_mm ~ year", "bill_depth_mm ~ year + sex", "bill_depth_mm ~ year + sex + island"]
    table = sm.stats.anova_lm(*(smf.ols(formula, PENGUINS).fit() for formula in formulas))
    fits = ", ".join(f'&Linear::new("{formula}").fit(&df)?' for formula in formulas)
    agrees(f"let t = compare_nested(&[{fits}])?;", {'&t.values("f")?[1..]': table.F[1:]})
    agrees("", {'t.values("p_value")?[2]': table["Pr(>F)"][2]})
    larger = smf.logit("sex ~ bill_depth_mm + island", MALE).fit(disp=0)
    agrees(
        'let a = Logistic::new("sex ~ 1").fit(&df)?; let b = Logistic::new("sex ~ bill_depth_mm + island").fit(&df)?;',
        {
            'compare_nested(&[&a, &b])?.values("p_value")?[1]': larger.llr_pvalue,
            'b.statistic("pseudo_r_squared")?': larger.prsquared,
        },
        1e-6,
    )


def test_penalised_least_squares_on_standardised_terms(agrees):
    for penalty, peer in [("ridge", Ridge(len(PENGUINS) * 0.5 / 2)), ("lasso", Lasso(0.5 / 2, tol=1e-14))]:
        pipeline = make_pipeline(StandardScaler(), peer).fit(PENGUINS[SIZES], PENGUINS.body_mass_g)
        actual, predicted = PENGUINS.body_mass_g, pipeline.predict(PENGUINS[SIZES])
        agrees(
            f'let fit = Linear::new("body_mass_g ~ {" + ".join(SIZES)}").standardize().{penalty}(0.5).fit(&df)?;',
            {
                "fit.predict(&df)?": predicted,
                "fit.rmse(&df)?": metrics.root_mean_squared_error(actual, predicted),
                "fit.mae(&df)?": metrics.mean_absolute_error(actual, predicted),
                "fit.r_squared(&df)?": metrics.r2_score(actual, predicted),
            },
        )


@pytest.mark.parametrize("target", ["sex", "species"])
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_penalised_logistic_and_its_scores(agrees, target, penalty):
    strength = 1 / (len(PENGUINS) * 0.03)
    peer = LogisticRegression(C=strength, l1_ratio=int(penalty == "lasso"), solver="saga", tol=1e-12, max_iter=10**5)
    actual = PENGUINS[target]
    pipeline = make_pipeline(StandardScaler(), peer).fit(PENGUINS[SIZES], actual)
    chances, predicted = pipeline.predict_proba(PENGUINS[SIZES]), pipeline.predict(PENGUINS[SIZES])
    average = {"pos_label": "male", "average": "binary"} if target == "sex" else {"average": "macro"}
    agrees(
        f'let fit = Logistic::new("{target} ~ {" + ".join(SIZES)}").standardize().{penalty}(0.03).fit(&df)?;'
        "let m = fit.confusion_matrix(&df)?;",
        {
            f'fit.class_probabilities(&df)?.values("{peer.classes_[1]}")?': chances[:, 1],
            "fit.log_loss(&df)?": metrics.log_loss(actual, chances),
            "m.accuracy()": metrics.accuracy_score(actual, predicted),
            "[m.precision(), m.recall(), m.f1()]": metrics.precision_recall_fscore_support(
                actual, predicted, **average
            )[:3],
        },
        1e-6,
    )


def test_roc_with_ties_calibration_and_a_band_for_a_probability(agrees):
    peer = smf.glm("sex ~ flipper_length_mm", MALE, family=sm.families.Binomial()).fit(tol=1e-13)
    observed, predicted = calibration_curve(MALE.sex, peer.fittedvalues, n_bins=10)
    agrees(
        'let fit = Logistic::new("sex ~ flipper_length_mm").fit(&df)?; let c = fit.calibration(&df, 10)?.frame();',
        {
            "fit.roc(&df)?.auc()": metrics.roc_auc_score(MALE.sex, MALE.flipper_length_mm),
            'c.values("observed")?': observed,
            'c.values("predicted")?': predicted,
            "fit.threshold(0.4).confusion_matrix(&df)?.counts": metrics.confusion_matrix(
                MALE.sex, peer.fittedvalues >= 0.4
            ),
            'fit.confidence_intervals(&df, 0.95)?.values("high")?': peer.get_prediction().conf_int()[:, 1],
            'fit.observations()?.values("deviance")?': peer.resid_deviance**2,
        },
        1e-7,
    )


def test_summaries_with_missing_values(agrees):
    numbers = ALL_PENGUINS.select_dtypes("number")
    described, by_island = numbers.describe().rename({"50%": "median"}), ALL_PENGUINS.groupby("island").body_mass_g
    agrees(
        "let df = datasets::penguins()?;",
        {f'df.describe().values("{name}")?': described.loc[name] for name in described.index}
        | {
            'df.correlations()?.values("year")?': numbers.corr().year,
            'df.group_summary("island", "body_mass_g")?.values("std")?': by_island.std(),
        },
    )


@pytest.mark.parametrize("ending", ["xlsx", "ods", "parquet"])
def test_files_that_pandas_wrote(kernel, tmp_path, ending):
    table = pd.DataFrame(
        {"code": ["007", "010"], "x": [1.234, None], "day": pd.to_datetime(["2020-03-04", "2021-12-01"])}
    )
    path = tmp_path / f"t.{ending}"
    if ending == "parquet":
        table.assign(day=table.day.dt.date, code=table.code.astype("category")).to_parquet(path)
    else:
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About", index=False)
            pd.DataFrame({"A title": []}).to_excel(book, sheet_name="Data", index=False)
            table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        assert "`About`, `Data`" in kernel.fails(f'read_table("{path}")')
    sheet = "" if ending == "parquet" else '.sheet("data")'
    shown = kernel.ok(f'TableReader::new("{path}"){sheet}.read()').value
    assert shown.split() == [
        "code",
        "x",
        "day",
        "007",
        "1.234",
        "2020-03-04",
        "010",
        "null",
        "2021-12-01",
        "2",
        "rows",
        "×",
        "3",
        "columns",
    ]


def test_a_parquet_column_of_an_unknown_type_is_named(kernel, tmp_path):
    pd.DataFrame({"month": pd.period_range("2020", periods=3, freq="M")}).to_parquet(tmp_path / "t.parquet")
    error = kernel.fails(f'read_table("{tmp_path}/t.parquet")')
    assert "`month`" in error and "pandas.period" in error


def test_pandas_reads_what_was_written(kernel, tmp_path):
    for ending, read in [("csv", pd.read_csv), ("xlsx", pd.read_excel), ("parquet", pd.read_parquet)]:
        kernel.ok(f'write_table(&datasets::penguins()?, "{tmp_path}/t.{ending}")?;')
        pd.testing.assert_frame_equal(read(tmp_path / f"t.{ending}"), ALL_PENGUINS)
