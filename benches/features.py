"""Every feature on small and large data: in a plain program, in a new cell, through `render`, and in Python."""

import ast
import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen

import nbformat
import numpy as np
import pandas as pd
from cases import FITS, LONG_FITS, PYTHON_SETUP, RECORDS, RUST_SETUP, SHAPED_FITS, TABLES, WIDE_FITS, Case
from harness import BINARY, duration, empty_cache, fitbook_kernel, run, rustc, seconds, table
from kernels import Kernel


@dataclass
class Data:
    """The lines that load the data in each language."""

    rust: str
    python: str


def numbers(rows: int, columns: int) -> pd.DataFrame:
    """Correlated inputs, a number `y` that depends on some of them, and a class `c`."""
    random = np.random.default_rng(rows + columns)
    x = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    signal = x[:, :30] @ random.normal(size=min(columns, 30)) / min(columns, 30) ** 0.5
    frame = pd.DataFrame(x, columns=[f"x{column}" for column in range(columns)])
    return frame.assign(y=signal + random.normal(size=rows), c=(signal > random.logistic(size=rows)).astype(int))


def for_fits(work: Path, rows: int, columns: int, copies: int = 1) -> Data:
    numbers(rows, columns).to_parquet(work / "fit.parquet")
    return Data(
        f'let one = read_table("fit.parquet")?; let mut df = one.clone();'
        f"for _ in 1..{copies} {{ df.vstack_mut(&one)?; }}"
        "df.rechunk_mut(); drop(one);",
        f"df = pd.concat([pd.read_parquet('fit.parquet')] * {copies}, ignore_index=True).copy(); xs = list(df)[:-2]",
    )


def for_tables(work: Path, rows: int) -> Data:
    random = np.random.default_rng(rows)
    frame = numbers(rows, 5).round(6)
    frame["id"], frame["group"] = np.arange(rows), random.choice([f"group {n}" for n in range(12)], rows)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 2000, rows), "D")
    frame.loc[random.random(rows) < 0.01, "x4"] = np.nan
    frame.to_csv(work / "table.csv", index=False)
    frame.to_parquet(work / "table.parquet")
    frame.head(rows // 20).to_excel(work / "table.xlsx", index=False)
    return Data(
        'let df = read_table("table.parquet")?; let groups = df.value_counts("group")?;'
        'let risk = Logistic::new("c ~ x0 + x1").fit(&df)?;',
        "df = pd.read_parquet('table.parquet'); groups = df.group.value_counts().reset_index()\n"
        "risk = LogisticRegression().fit(df[['x0', 'x1']], df.c)",
    )


def for_records(work: Path, rows: int) -> Data:
    """A table with names, gaps and unrounded numbers, and a wide one."""
    random = np.random.default_rng(rows)
    frame, wide = numbers(rows, 3), numbers(20_000, 400).round(4)
    frame["customer"] = np.char.add("customer number ", random.integers(0, 200_000, rows).astype(str))
    frame["town"] = random.choice([f"Town of {n}, County" for n in range(60)], rows)
    frame["k"] = np.digitize(frame.y + random.normal(size=rows), [-1, 0, 1])
    frame.loc[random.random(rows) < 0.05, "x2"] = np.nan
    frame.to_csv(work / "records.csv", index=False)
    frame.to_csv(work / "commas.csv", index=False, sep=";", decimal=",")
    frame.head(rows // 3).to_csv(work / "records.csv.gz", index=False)
    frame.to_parquet(work / "records.parquet")
    wide.to_csv(work / "wide.csv", index=False)
    times = pd.Series(pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(0, 10**8, rows), "s"))
    spellings = {
        "short": frame.y.round(2),
        "times": times,
        "days": times.dt.strftime("%d/%m/%Y"),
        "late": [*map(str, frame.k[1:]), "2.5"],
        "words": frame.y.round(2).astype(str).mask(random.random(rows) < 0.01, "<5"),
        "codes": random.choice(["DE", "FR", "IN", "US"], rows),
        "exponents": frame.y.map("{:.18e}".format),
    }
    for name, column in spellings.items():
        frame[["x0", "c"]].round(4).assign(a=column).to_csv(work / f"{name}.csv", index=False)
    pd.read_csv(work / "short.csv").to_csv(work / "quoted.csv", index=False, quoting=csv.QUOTE_ALL)
    return Data(
        'let df = read_table("records.parquet")?; let wide = read_table("wide.csv")?;',
        "df, wide = pd.read_parquet('records.parquet'), pd.read_csv('wide.csv').copy()",
    )


@contextmanager
def program(work: Path, data: Data, cases: list[Case]) -> Iterator[Callable[[Case], tuple[float, list[float]]]]:
    """A running program that gives a case's time and value when asked."""
    jobs = [case.rust if case.is_fit else f"{{ std::hint::black_box({case.rust}); Vec::new() }}" for case in cases]
    arms = "".join(f'"{number}" => best(&mut || Ok({job}))?,\n' for number, job in enumerate(jobs))
    serve = f"for line in std::io::stdin().lines() {{ match line?.as_str() {{ {arms} _ => unreachable!() }} }}"
    main = (
        f"use fitbook::prelude::*;\n{RUST_SETUP}\nfn main() -> Result<()> {{ {data.rust}\nprintln!(); {serve} Ok(()) }}"
    )
    (work / "program.rs").write_text(main)
    command, env = rustc("-Copt-level=3", "program.rs")
    run(command, work)
    with (
        (work / "program.log").open("w") as log,
        Popen([work / "program"], cwd=work, env=env, stdin=PIPE, stdout=PIPE, stderr=log, text=True) as process,
    ):

        def answer() -> str:
            line = process.stdout.readline() if process.stdout else ""
            assert line, (work / "program.log").read_text()
            return line

        def measure(case: Case) -> tuple[float, list[float]]:
            print(cases.index(case), file=process.stdin, flush=True)
            took, value = ast.literal_eval(answer())
            return took, value

        answer()
        yield measure


def in_a_program(work: Path, data: Data, cases: list[Case]) -> list[float]:
    with program(work, data, cases) as measure:
        return [measure(case)[0] for case in cases]


def in_cells(work: Path, data: Data, cases: list[Case]) -> list[tuple[float, float]]:
    """Each case's time in a cell that must be compiled, and the memory that it adds at its peak."""
    with fitbook_kernel(work, empty_cache(work)) as kernel:
        kernel.ok(data.rust)
        # The number keeps a case that repeats an earlier one's code out of the cache.
        cells = [f"let _ = {number}; std::hint::black_box({case.rust});" for number, case in enumerate(cases)]
        return [(ran.seconds, megabytes) for ran, megabytes in map(kernel.with_peak, cells)]


def in_python(kernel: Kernel, case: Case, expected: list[float]) -> float:
    """The time of the quickest way that gives the same answer."""
    times: list[float] = []
    for way in case.python:
        value = "[*map(float, value)]" if case.is_fit else "[]"
        ran = kernel.ok(f"took, value = best(lambda: {way}); print((took, {value})); del value", timeout=900)
        took, found = ast.literal_eval(ran.stream("stdout"))
        if np.allclose(found, expected, rtol=0, atol=1e-6):
            times.append(took)
    assert times, f"no peer agrees with fitbook on {case.name}"
    return min(times)


def side_by_side(work: Path, data: Data, cases: list[Case]) -> list[tuple[float, float]]:
    """fitbook's time and Python's for each case, one straight after the other, since the machine's speed drifts."""
    with program(work, data, cases) as measure, Kernel("python3", cwd=work) as kernel:
        kernel.ok(PYTHON_SETUP + data.python, timeout=600)

        def both(case: Case) -> tuple[float, float]:
            ours, value = measure(case)
            return ours, in_python(kernel, case, value)

        return [both(case) for case in cases]


def compare(title: str, work: Path, data: Data, cases: list[Case]) -> None:
    times, cells = side_by_side(work, data, cases), in_cells(work, data, cases)
    rows = [
        [case.name, duration(peer), duration(ours), f"{peer / ours:.1f}", duration(cell), f"{memory:.0f} MB"]
        for case, (ours, peer), (cell, memory) in zip(cases, times, cells, strict=True)
    ]
    table(title, ["", "Python", "fitbook", "Times Python's speed", "As a new cell", "Extra memory"], rows)
    cells_of = [nbformat.v4.new_code_cell(cell) for cell in [data.rust, *(f"let _ = {case.rust};" for case in cases)]]
    nbformat.write(nbformat.v4.new_notebook(cells=cells_of), work / "all.ipynb")
    whole = seconds(lambda: run([BINARY, "render", "all.ipynb"], work, empty_cache(work)))
    alone = sum(peer for _, peer in times)
    print(f"\nLoading the data and running all of these through `render` takes {duration(whole)}.", end=" ")
    print(f"Python's times add up to {duration(alone)}.", flush=True)


def fits(work: Path) -> None:
    compare("Fits on 1,000,000 × 50 (416 MB)", work, for_fits(work, 1_000_000, 50), FITS)
    compare("Fits on 200 × 3", work, for_fits(work, 200, 3), FITS)


def shaped_fits(work: Path) -> None:
    compare("Fits on 3,000,000 × 3", work, for_fits(work, 3_000_000, 3), SHAPED_FITS)
    compare("Fits on 30,000 × 400", work, for_fits(work, 30_000, 400), SHAPED_FITS)
    compare("Fits on 300 × 2,000", work, for_fits(work, 300, 2000), WIDE_FITS)
    compare("Fits on 1,000 × 4,000", work, for_fits(work, 1000, 4000), WIDE_FITS)


def long_fits(work: Path) -> None:
    compare("Fits on 10,000,000 × 50 (4.2 GB)", work, for_fits(work, 1_000_000, 50, copies=10), LONG_FITS)


def tables(work: Path) -> None:
    compare("Tables and figures on 1,000,000 × 10", work, for_tables(work, 1_000_000), TABLES)
    compare("Tables and figures on 200 × 10", work, for_tables(work, 200), TABLES)


def records(work: Path) -> None:
    compare("1,500,000 records with text, and a table of 20,000 × 400", work, for_records(work, 1_500_000), RECORDS)


def growth(work: Path) -> None:
    """Ten times the rows, frames and cells."""
    slider = '{{ let d = datasets::quadratic(200, 1); slider("n", 0..{}, |n| d.scatter("x", "y").curve("c", -3, 3, |x| x * n as f64))?.output()? }}'  # noqa: E501
    cases = [case for case in TABLES if "slider" not in case.name]
    few, many = (in_a_program(work, for_tables(work, rows), cases) for rows in (100_000, 1_000_000))
    ratio, name = max((large / small, case.name) for case, small, large in zip(cases, few, many, strict=True))
    frames = in_a_program(work, Data("", ""), [Case("", slider.format(count), []) for count in (50, 500)])

    def run_all(count: int) -> float:
        with fitbook_kernel(work, empty_cache(work)) as kernel:
            return seconds(lambda: kernel.run_all([f"let v{number} = {number};" for number in range(count)]))

    rows = [
        [
            "100,000 to 1,000,000 rows, the median of the table verbs",
            f"{np.median([b / a for a, b in zip(few, many, strict=True)]):.1f}",
        ],
        [f"The same, the worst: {name}", f"{ratio:.1f}"],
        ["50 to 500 frames", f"{frames[1] / frames[0]:.1f}"],
        ["50 to 500 cells", f"{run_all(500) / run_all(50):.1f}"],
    ]
    table("Ten times the work", ["", "Times as long"], rows)
