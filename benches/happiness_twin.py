# The happiness lecture in Python, cell for cell. `lesson.py` cuts it at the markers.
# %% load
import pandas as pd

df = pd.read_csv("happiness.csv")
df.shape
# %% info
df.dtypes.to_frame("type").assign(present=df.count())
# %% describe
df.describe()
# %% first-rows
df.head(10)
# %% histograms
import matplotlib.pyplot as plt

df.hist(bins=20, figsize=(9, 6.5))
plt.show()
# %% choose-columns
countries = df[["country", "score", "gdp", "freedom"]]
countries.sample(10, random_state=1)
# %% train-test
from sklearn.model_selection import train_test_split

train, test = train_test_split(countries, test_size=0.2, random_state=42)
len(train), len(test)
# %% scatter
train.plot.scatter("gdp", "score")
plt.show()
# %% design
import numpy as np

x, y = np.c_[np.ones(len(train)), train.gdp], train.score.to_numpy()
x.shape
# %% normal-equation
np.linalg.inv(x.T @ x) @ x.T @ y
# %% fit-line
from sklearn.linear_model import LinearRegression, SGDRegressor

line = LinearRegression().fit(train[["gdp"]], train.score)
line.intercept_, line.coef_
# %% plot-line
ends = pd.DataFrame({"gdp": [train.gdp.min(), train.gdp.max()]})
train.plot.scatter("gdp", "score")
plt.plot(ends, line.predict(ends), label="least squares")
plt.legend()
plt.show()
# %% line-errors
from sklearn.metrics import root_mean_squared_error


def rmse(fit: LinearRegression, rows: pd.DataFrame) -> float:
    return root_mean_squared_error(rows.score, fit.predict(rows[fit.feature_names_in_]))


print(rmse(line, train) ** 2, rmse(line, train), rmse(line, test) ** 2, rmse(line, test))
# %% line-all-rows
LinearRegression().fit(df[["gdp"]], df.score).coef_
# %% singular
doubled = np.c_[x, 2 * train.gdp]
print(np.linalg.cond(doubled.T @ doubled))
# %% scatter-3d
plt.figure().add_subplot(projection="3d").scatter(train.gdp, train.freedom, train.score)
plt.show()
# %% fit-plane
plane = LinearRegression().fit(train[["gdp", "freedom"]], train.score)
plane.intercept_, plane.coef_
# %% plot-plane
gdp, freedom = np.meshgrid(np.linspace(0, 1.9, 11), np.linspace(0, 0.66, 11))
axes = plt.figure().add_subplot(projection="3d")
axes.scatter(train.gdp, train.freedom, train.score)
axes.plot_surface(gdp, freedom, plane.intercept_ + plane.coef_[0] * gdp + plane.coef_[1] * freedom, alpha=0.4)
plt.show()
# %% plane-test
print(rmse(line, test), rmse(plane, test))
# %% plane-all-rows
LinearRegression().fit(df[["gdp", "freedom"]], df.score).coef_
# %% fit-sgd
sgd = SGDRegressor(penalty=None, learning_rate="constant", eta0=0.02, max_iter=50, tol=None, random_state=1)
sgd.fit(train[["gdp"]], train.score).coef_
# %% plot-both
train.plot.scatter("gdp", "score")
plt.plot(ends, line.predict(ends), label="least squares")
plt.plot(ends, sgd.predict(ends), label="SGD")
plt.legend()
plt.show()
# %% six-factors
six = ["gdp", "family", "health", "freedom", "generosity", "trust"]
LinearRegression().fit(df[six], df.score).score(df[six], df.score)
# %% leak
LinearRegression().fit(df[[*six, "dystopia_residual"]], df.score).coef_
# %% exercise-1
plane.predict(pd.DataFrame({"gdp": [1.0], "freedom": [0.5]}))
# %% exercise-2
x, y = np.c_[np.ones(len(df)), df.health], df.score.to_numpy()
np.linalg.inv(x.T @ x) @ x.T @ y
# %% exercise-3
for seed in range(1, 6):
    seen, unseen = train_test_split(countries, test_size=0.2, random_state=seed)
    fit = LinearRegression().fit(seen[["gdp"]], seen.score)
    print(seed, rmse(fit, seen), rmse(fit, unseen))
