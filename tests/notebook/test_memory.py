"""Jobs whose memory could grow far faster than their data."""

import os
import sys

import pytest
from conftest import require
from kernels import Kernel

TABLE = """let mut random = Random::new(1);
let columns = (0..{columns}).map(|n| Column::new(format!("x{{n}}").into(), random.normal({rows}, 0, 1).unwrap()));
let df = DataFrame::new_infer_height(columns.collect())?;"""


@pytest.mark.parametrize(
    ("rows", "columns", "job", "most_megabytes"),
    [
        # The training rows of every fold at once would take 144 MB.
        (6000, 2, 'Linear::new("x0 ~ .").cross_validate(&df, 6000, 1)?', 50),
        # A Gram matrix for every fold would take 205 MB.
        (2000, 800, 'Linear::new("x0 ~ .").cross_validate(&df, 40, 1)?', 120),
        # The result takes 200 MB, and so does each thread's sum.
        (9000, 5000, "df.correlations()?", 700),
    ],
    ids=["a fold for each row", "many folds of many terms", "correlations of very many columns"],
)
def test_memory_stays_near_what_the_job_needs(tmp_path, rows, columns, job, most_megabytes):
    require(sys.platform == "linux", "Linux's record of a process's peak memory")
    # Two threads, since each may hold a block of its own.
    with Kernel(cwd=tmp_path, env=os.environ | {"RAYON_NUM_THREADS": "2"}) as kernel:
        kernel.ok(TABLE.format(rows=rows, columns=columns))
        _, megabytes = kernel.with_peak(f"{job};")
    assert megabytes < most_megabytes
