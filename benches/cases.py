"""Each feature as a Rust expression, beside the ways that Python has of doing the same."""

from dataclasses import dataclass


@dataclass
class Case:
    name: str
    rust: str
    python: list[str]
    # Whether both give coefficients. A peer then counts only if its own agree with fitbook's to 1e-6.
    is_fit: bool = False


PYTHON_SETUP = """
import io, time, warnings
import matplotlib; matplotlib.use("agg")
import matplotlib.pyplot as plt, numpy as np, pandas as pd, seaborn as sns, statsmodels.api as sm
from sklearn.linear_model import *
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
warnings.simplefilter("ignore")

def theta(fit): return np.r_[fit.intercept_, fit.coef_.ravel()]
def png(*_):
    plt.savefig(io.BytesIO(), format="png")
    plt.close("all")
def descend(x, y):
    theta = np.zeros(2)
    for _ in range(100): theta -= 0.1 * 2 / len(y) * (x.T @ (x @ theta - y))
    return theta
def frames():
    x, y = df.x0[:200], df.y[:200]
    grid = np.linspace(x.min(), x.max(), 301)
    _, axes = plt.subplots()
    axes.scatter(x, y)
    (line,) = axes.plot(grid, grid, label="fit")
    axes.legend()
    for frame in range(50):
        line.set_ydata(np.polynomial.Polynomial.fit(x, y, 1 + frame % 10)(grid))
        plt.savefig(io.BytesIO(), format="png")
    plt.close("all")
def best(job):
    times = []
    while sum(times) < (3 if len(times) < 3 else 2) and len(times) < 50:
        started = time.perf_counter()
        value = job()
        times.append(time.perf_counter() - started)
    return min(times), value
"""

RUST_SETUP = """
fn best(job: &mut dyn FnMut() -> Result<Vec<f64>>) -> Result<()> {
    let (mut times, mut value) = (Vec::<f64>::new(), Vec::new());
    while times.iter().sum::<f64>() < (if times.len() < 3 { 3.0 } else { 2.0 }) && times.len() < 50 {
        let started = std::time::Instant::now();
        value = job()?;
        times.push(started.elapsed().as_secs_f64());
    }
    println!("{:?}", (times.into_iter().fold(f64::MAX, f64::min), value));
    Ok(())
}
"""

NUMBER, CLASS = '"y ~ . - c"', '"c ~ . - y"'
LEAST_SQUARES = Case(
    "Least squares",
    f"Linear::new({NUMBER}).fit(&df)?.coefficients()",
    ["theta(LinearRegression().fit(df[xs], df.y))", "theta(Ridge(0, solver='cholesky').fit(df[xs], df.y))"],
    True,
)
RIDGE = Case(
    "Ridge",
    f"Linear::new({NUMBER}).ridge(0.1).fit(&df)?.coefficients()",
    ["theta(Ridge(len(df) * 0.05, solver='cholesky').fit(df[xs], df.y))"],
    True,
)
LASSO = Case(
    "Lasso",
    f"Linear::new({NUMBER}).lasso(0.1).fit(&df)?.coefficients()",
    [f"theta(Lasso(0.05, precompute={gram}, tol=1e-9, max_iter=10**5).fit(df[xs], df.y))" for gram in (True, False)],
    True,
)
LOGISTIC = Case(
    "Logistic",
    f"Logistic::new({CLASS}).fit(&df)?.coefficients()",
    [
        f"theta(LogisticRegression(C=np.inf, solver='{solver}', tol={tolerance}).fit(df[xs], df.c))"
        for solver, tolerance in [("lbfgs", 1e-7), ("lbfgs", 1e-9), ("newton-cholesky", 1e-7)]
    ],
    True,
)
LOGISTIC_RIDGE = Case(
    "Logistic ridge",
    f"Logistic::new({CLASS}).ridge(0.1).fit(&df)?.coefficients()",
    [
        f"theta(LogisticRegression(C=10 / len(df), solver='{solver}', tol=1e-8).fit(df[xs], df.c))"
        for solver in ("lbfgs", "newton-cg")
    ],
    True,
)
FITS = [
    Case("Reading the table from Parquet", 'read_table("fit.parquet")?', ["pd.read_parquet('fit.parquet')"]),
    LEAST_SQUARES,
    RIDGE,
    LASSO,
    LOGISTIC,
    LOGISTIC_RIDGE,
    Case(
        "Least squares with standard errors",
        f"Linear::new({NUMBER}).fit(&df)?.standard_errors()?",
        ["sm.OLS(df.y, sm.add_constant(df[xs])).fit(method='qr').bse"],
        True,
    ),
    Case(
        "Logistic with standard errors",
        f"Logistic::new({CLASS}).fit(&df)?.standard_errors()?",
        ["sm.Logit(df.c, sm.add_constant(df[xs])).fit(disp=0).bse"],
        True,
    ),
    Case(
        "A path of 100 lasso penalties",
        f"Linear::new({NUMBER}).lasso_path(&df, logspace(-4, 0, 100))?",
        ["lasso_path(df[xs] - df[xs].mean(), df.y - df.y.mean(), alphas=np.logspace(-4, 0, 100) / 2, precompute=True)"],
    ),
    Case(
        "Five-fold cross-validation",
        f"Linear::new({NUMBER}).ridge(0.1).cross_validate(&df, 5, 1)?",
        ["cross_val_score(Ridge(len(df) * 0.04), df[xs], df.y, cv=5)"],
    ),
    *(
        Case(
            f"{name} of stochastic descent",
            f"GradientDescent::new({NUMBER}).learning_rate(0.001).batch_size(1).epochs({epochs}).fit(&df)?",
            [
                f"SGDRegressor(penalty=None, learning_rate='constant', eta0=0.002, max_iter={epochs}, tol=None)"
                ".fit(df[xs], df.y)"
            ],
        )
        for name, epochs in [("One epoch", 1), ("Ten epochs", 10)]
    ),
]
SHAPED_FITS = [case for case in FITS if "standard errors" not in case.name and "read_table" not in case.rust]
WIDE_FITS = [RIDGE, LASSO, LOGISTIC_RIDGE]
LONG_FITS = [LEAST_SQUARES, RIDGE, LASSO, LOGISTIC]

READERS = ["pd.read_csv('table.csv', parse_dates=['day'])", "pd.read_csv('table.csv', engine='pyarrow')"]
TABLES = [
    Case("Read and describe a CSV", 'read_table("table.csv")?.describe()', [f"{read}.describe()" for read in READERS]),
    Case(
        "The same, beside pandas' default engine", 'read_table("table.csv")?.describe()', [f"{READERS[0]}.describe()"]
    ),
    Case("Read Parquet", 'read_table("table.parquet")?', ["pd.read_parquet('table.parquet')"]),
    Case(
        "Read Excel (a twentieth of the rows)",
        'read_table("table.xlsx")?',
        ["pd.read_excel('table.xlsx', engine='calamine')"],
    ),
    Case("Write CSV", 'write_table(&df, "out.csv")?', ["df.to_csv('out.csv', index=False)"]),
    Case("Write Parquet", 'write_table(&df, "out.parquet")?', ["df.to_parquet('out.parquet')"]),
    Case(
        "Write Excel (a twentieth of the rows)",
        'write_table(&df.first_rows(df.height() / 20), "out.xlsx")?',
        ["df.head(len(df) // 20).to_excel('out.xlsx', index=False)"],
    ),
    Case("`describe`", "df.describe()", ["df.describe(include='number')"]),
    Case("`missing_counts`", "df.missing_counts()", ["df.isna().sum()"]),
    Case("`value_counts`", 'df.value_counts("group")?', ["df.group.value_counts(dropna=False)"]),
    Case(
        "`cross_table`",
        'df.cross_table("group", "c")?',
        ["pd.crosstab(df.group, df.c)", "df.groupby(['group', 'c']).size().unstack()"],
    ),
    Case("`group_summary`", 'df.group_summary("group", "y")?', ["df.groupby('group').y.describe()"]),
    Case("`correlations`", "df.correlations()?", ["df.corr(numeric_only=True)"]),
    Case("`keep_rows`", 'df.keep_rows(col("x0").gt(0))?', ["df[df.x0 > 0]"]),
    Case("`derive`", 'df.derive("z", col("x0") / col("x1"))?', ["df.assign(z=df.x0 / df.x1)"]),
    Case("`sort_by`", 'df.sort_by("y")?', ["df.sort_values('y', kind='stable')"]),
    Case("`join_on`", 'df.join_on(&groups, "group")?', ["df.merge(groups, on='group', how='left')"]),
    Case("`train_test_split`", "df.train_test_split(0.2, 1)?", ["train_test_split(df, test_size=0.2, random_state=1)"]),
    Case("`predict`", "risk.probabilities(&df)?", ["risk.predict_proba(df[['x0', 'x1']])"]),
    Case(
        "ROC and its area", "risk.roc(&df)?.auc()", ["roc_auc_score(df.c, risk.predict_proba(df[['x0', 'x1']])[:, 1])"]
    ),
    Case("Scatter plot", 'df.scatter("x0", "y").output()?', ["png(plt.plot(df.x0, df.y, '.'))"]),
    Case("Line chart", 'df.line_chart("id", "y").output()?', ["png(plt.plot(df.id, df.y))"]),
    Case("Histogram grid", "df.histograms().output()?", ["png(df.select_dtypes('number').hist())"]),
    Case("Density", 'df.density("y").output()?', ["png(sm.nonparametric.KDEUnivariate(df.y).fit(), plt.plot([0, 1]))"]),
    Case("Box plot", 'df.box_plot("group", "y").output()?', ["png(df.boxplot('y', by='group'))"]),
    Case("Bar chart", 'df.bar_chart("group", "y").output()?', ["png(df.groupby('group').y.mean().plot.bar())"]),
    Case(
        "Heat map", "df.correlation_heat_map().output()?", ["png(sns.heatmap(df.corr(numeric_only=True), annot=True))"]
    ),
    Case(
        "Pair plot",
        'df.keep_columns(["x0", "x1", "y"])?.pair_plot().output()?',
        ["png(pd.plotting.scatter_matrix(df[['x0', 'x1', 'y']]))"],
    ),
    Case("A figure as PNG", 'df.scatter("x0", "y").to_png()?', ["png(plt.plot(df.x0, df.y, '.'))"]),
    Case(
        "A slider of 50 frames over 200 points",
        '{ let few = df.first_rows(200); slider("frame", 0..50, |frame| { '
        'let fit = Linear::new(format!("y ~ poly(x0, {})", 1 + frame % 10)).fit(&few)?; '
        'Ok(few.scatter("x0", "y").model(&fit, "fit")) })?.output()? }',
        ["frames()"],
    ),
    Case(
        "Gradient descent written by hand, 100 steps",
        '{ let (x, y, mut theta) = (df.values("x0")?, df.values("y")?, vec![0.0, 0.0]); '
        "for _ in 0..100 { let (mut a, mut b) = (0.0, 0.0); "
        "for i in 0..x.len() { let error = theta[0] + theta[1] * x[i] - y[i]; a += error; b += error * x[i]; } "
        "theta[0] -= 0.2 * a / x.len() as f64; theta[1] -= 0.2 * b / x.len() as f64; } theta }",
        ["descend(np.asfortranarray(np.c_[np.ones(len(df)), df.x0]), df.y.to_numpy())"],
        True,
    ),
]


def reading(name: str, file: str, options: str = "") -> Case:
    ways = [f"pd.read_csv('{file}', engine='{engine}', {options})" for engine in ("c", "pyarrow")]
    return Case(name, f'read_table("{file}")?', ways)


RECORDS = [
    reading("Read a CSV with quoted text and 17 digits", "records.csv"),
    reading("The same with decimal commas", "commas.csv", "sep=';', decimal=','"),
    reading("A third of it, gzipped", "records.csv.gz"),
    reading("Read the wide CSV", "wide.csv"),
    reading("A CSV of three short columns", "short.csv"),
    reading("The same with times", "times.csv", "parse_dates=['a']"),
    reading("The same with day-first dates", "days.csv", "parse_dates=['a'], date_format='%d/%m/%Y'"),
    reading("The same with whole numbers that end in a decimal", "late.csv"),
    reading("The same with words among the numbers", "words.csv"),
    reading("The same with country codes", "codes.csv"),
    reading("The same with exponents, as NumPy saves them", "exponents.csv"),
    reading("The same with every cell quoted", "quoted.csv"),
    Case("Read Parquet", 'read_table("records.parquet")?', ["pd.read_parquet('records.parquet')"]),
    Case("`describe`, wide", "wide.describe()", ["wide.describe()"]),
    Case("`missing_counts`, wide", "wide.missing_counts()", ["wide.isna().sum()"]),
    Case("`correlations`, wide", "wide.correlations()?", ["np.corrcoef(wide.to_numpy(), rowvar=False)"]),
    Case("`correlations` with gaps", "df.correlations()?", ["df.corr(numeric_only=True)"]),
    *(
        Case(f"`value_counts` of {values}", f'df.value_counts("{name}")?', [f"df['{name}'].value_counts()"])
        for name, values in [("k", "4 numbers"), ("town", "60 towns"), ("customer", "200,000 names")]
    ),
    Case("`group_summary`", 'df.group_summary("town", "y")?', ["df.groupby('town').y.describe()"]),
    Case("`sort_by` a name", 'df.sort_by("customer")?', ["df.sort_values('customer', kind='stable')"]),
    Case("`drop_missing`", "df.drop_missing()?", ["df.dropna()"]),
    Case(
        "Least squares with 60 towns",
        'Linear::new("y ~ x0 + x1 + town").fit(&df)?',
        ["Ridge(0).fit(pd.get_dummies(df[['x0', 'x1', 'town']], drop_first=True, dtype=float), df.y)"],
    ),
    Case(
        "A polynomial of degree 10",
        'Linear::new("y ~ poly(x0, 10)").fit(&df)?',
        ["np.polynomial.Polynomial.fit(df.x0, df.y, 10)"],
    ),
    Case(
        "Logistic with four classes",
        'Logistic::new("k ~ x0 + x1").fit(&df)?',
        [
            f"LogisticRegression(C=np.inf, tol=1e-7, solver='{solver}').fit(df[['x0', 'x1']], df.k)"
            for solver in ("lbfgs", "newton-cholesky")
        ],
    ),
    Case(
        "Logistic lasso, wide",
        f"Logistic::new({CLASS}).lasso(0.005).fit(&wide)?",
        [
            "LogisticRegression(C=200 / len(wide), l1_ratio=1, solver='liblinear', tol=1e-6)"
            ".fit(wide.iloc[:, :-2], wide.c)"
        ],
    ),
]
