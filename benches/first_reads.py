"""A file's first read in a new process. That is the read that users make, and it has no freed memory to reuse."""

import statistics
import sys
from pathlib import Path

from features import for_fits, for_records, for_tables
from harness import duration, run, rustc, table

RUNS = 5
FILES = {
    "fit.parquet": "Parquet, 1,000,000 × 50",
    "table.parquet": "Parquet, 1,000,000 × 10",
    "records.parquet": "Parquet, 1,500,000 records with text",
    "table.csv": "CSV, 1,000,000 × 10",
    "records.csv": "CSV, 1,500,000 records with text",
    "wide.csv": "CSV, 20,000 × 400",
    "short.csv": "CSV, 1,500,000 × 3 short columns",
}

# Each reads a small file first, so that loading code and starting threads are not counted.
PYTHON = """
import re, sys, time, pandas as pd
def read(file): return pd.read_parquet(file) if file.endswith("parquet") else pd.read_csv(file, engine="pyarrow")
read("small/table." + sys.argv[1].split(".")[1])
started = time.perf_counter()
frame = read(sys.argv[1])
print(time.perf_counter() - started, re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])
"""
RUST = """
use fitbook::prelude::*;
fn main() -> Result<()> {
    let file = std::env::args().nth(1).unwrap();
    read_table(format!("small/table.{}", file.split_once('.').unwrap().1))?;
    let started = std::time::Instant::now();
    let _frame = read_table(file)?;
    let (took, status) = (started.elapsed().as_secs_f64(), std::fs::read_to_string("/proc/self/status")?);
    println!("{took} {}", status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap());
    Ok(())
}
"""


def first_reads(work: Path) -> None:
    (work / "small").mkdir()
    for_tables(work / "small", 200)
    for_fits(work, 1_000_000, 50)
    for_tables(work, 1_000_000)
    for_records(work, 1_500_000)
    (work / "first.rs").write_text(RUST)
    command, env = rustc("first.rs")
    run(command, work)

    def row(file: str, name: str) -> list[str]:
        def both() -> str:
            return run([sys.executable, "-c", PYTHON, file], work) + run([work / "first", file], work, env)

        runs = [map(float, both().split()) for _ in range(RUNS)]
        peer, peer_peak, ours, our_peak = map(statistics.median, zip(*runs, strict=True))
        peaks = [f"{peak / 1000:.0f} MB" for peak in (peer_peak, our_peak)]
        return [name, duration(peer), duration(ours), f"{peer / ours:.1f}", *peaks]

    headings = ["", "Python", "fitbook", "Times Python's speed", "Python's peak memory", "fitbook's"]
    table("A first read", headings, [row(file, name) for file, name in FILES.items()])
