"""The happiness lecture on fitbook, ipykernel and stock evcxr: in a kernel, rendered, and for a whole class."""

import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
from harness import BINARY, ROOT, duration, empty_cache, fitbook_kernel, median_of, run, rustc, seconds, table
from kernels import STOCK_PRELUDE, Kernel, stock_kernel

REPEATS = 7
LECTURE = ROOT / "notebooks/1-happiness.ipynb"
RUST = {cell.id: cell.source for cell in nbformat.read(LECTURE, 4).cells if cell.cell_type == "code"}
PYTHON = dict(re.findall(r"(?ms)^# %% (\S+)\n(.*?)(?=^# %%|\Z)", (ROOT / "benches/happiness_twin.py").read_text()))
assert list(RUST) == list(PYTHON), "the twin must have the lecture's cells"

# fitbook starts with its tables, models and figures loaded. These give Python the same, as a first cell usually does.
IMPORTS = "".join(re.findall(r"(?m)^(?:import|from) .*\n", "".join(PYTHON.values())))
PYTHON_CELLS = [IMPORTS + PYTHON["load"], *list(PYTHON.values())[1:]]

Start = Callable[[], Kernel]


def one_by_one(start: Start, cells: list[str]) -> tuple[float, float, float]:
    """The time from the kernel's start to the first table, the median cell, and the memory at the end."""
    started, first_table, times = time.perf_counter(), 0.0, []
    with start() as kernel:
        for cell in cells:
            ran = kernel.ok(cell, timeout=3600)
            times.append(ran.seconds)
            if not first_table and "<table" in str(ran.outputs):
                first_table = time.perf_counter() - started
        return first_table, statistics.median(times), kernel.megabytes()


def restart_and_run_all(start: Start, cells: list[str]) -> float:
    started = time.perf_counter()
    with start() as kernel:
        assert all(ran.status == "ok" for ran in kernel.run_all(cells, timeout=3600))
        return time.perf_counter() - started


def kernels(work: Path) -> None:
    shutil.copy(ROOT / "datasets/happiness.csv", work)
    warm, rust = empty_cache(work), list(RUST.values())
    peers: list[tuple[str, Start, list[str], int]] = [
        ("Python, imports in the first cell", lambda: Kernel("python3", cwd=work), PYTHON_CELLS, REPEATS),
        ("Python, each import where it is needed", lambda: Kernel("python3", cwd=work), list(PYTHON.values()), REPEATS),
        ("fitbook, nothing cached", lambda: fitbook_kernel(work, empty_cache(work)), rust, REPEATS),
        ("fitbook, cells cached", lambda: fitbook_kernel(work, warm), rust, REPEATS),
        ("Stock evcxr, dependencies built", lambda: stock_kernel(work), [STOCK_PRELUDE, *rust], 1),
    ]
    rows = []
    for name, start, cells, repeats in peers:
        # Once unmeasured, which fills the disk cache, Python's bytecode and whatever else a peer keeps.
        restart_and_run_all(start, cells if repeats > 1 else cells[:3])
        runs = [one_by_one(start, cells) for _ in range(repeats)]
        first_table, cell, memory = (statistics.median(measures) for measures in zip(*runs, strict=True))
        run_all = statistics.median(restart_and_run_all(start, cells) for _ in range(repeats))
        rows.append([name, duration(first_table), duration(cell), duration(run_all), f"{memory:.0f} MB"])
    table("The lecture in a kernel", ["", "Start to first table", "Median cell", "Restart and Run All", "Memory"], rows)


def interrupt(kernel: Kernel, cell: str) -> float:
    request = kernel.client.execute(f'println!("started"); {cell}')
    while kernel.client.get_iopub_msg(timeout=60)["msg_type"] != "stream":
        pass
    started = time.perf_counter()
    kernel.manager.interrupt_kernel()
    assert kernel.collect([request])[0].reply["ename"] == "Interrupted"
    return time.perf_counter() - started


def single_cells(work: Path) -> None:
    (work / "cell.rs").write_text(
        "use fitbook::prelude::*;\n#[unsafe(no_mangle)] pub fn cell(df: &DataFrame) { show(df.first_rows(3)) }"
    )
    command, _ = rustc("--crate-type=cdylib", "cell.rs")
    floor = median_of(21, lambda: seconds(lambda: run(command, work)))
    with fitbook_kernel(work, empty_cache(work)) as kernel:
        kernel.ok("let df = datasets::happiness()?;")

        def median(cells: list[str]) -> float:
            return statistics.median(kernel.ok(cell).seconds for cell in cells)

        measures = [
            ("A bare `rustc` call against the toolkit", floor),
            ("A new one-line cell", median([f"df.first_rows({rows})" for rows in range(21)])),
            ("A new cell that defines a variable", median([f"let few = df.first_rows({rows});" for rows in range(21)])),
            ("An unchanged cell, run again", median(["df.first_rows(3)"] * 21)),
        ]
        for start in range(0, 500, 50):
            kernel.run_all([f"let v{number} = {number};" for number in range(start, start + 50)])
        measures.append(("A new one-line cell after 500 more", median([f"df.first_rows({n})" for n in range(30, 51)])))
        for name, cell in [("a loop", "loop {}"), ("other code, which is killed", "std::thread::park()")]:
            measures.append((f"Interrupting {name}", median_of(5, partial(interrupt, kernel, cell))))
        kernel.ok("let df = datasets::happiness()?;")
        for name, request in [("Tab", kernel.client.complete), ("Shift-Tab", kernel.client.inspect)]:
            memory = kernel.megabytes()
            times = [seconds(lambda ask=request: ask("df.scatter", reply=True)) for _ in range(21)]  # type: ignore[misc]
            measures.append((f"{name} (adds {kernel.megabytes() - memory:.0f} MB)", statistics.median(times)))
    rows = [[name, duration(value), f"{value / floor:.2f}"] for name, value in measures]
    table("Single cells", ["", "Time", "Times the bare call"], rows)


def render(work: Path) -> None:
    shutil.copy(ROOT / "datasets/happiness.csv", work)
    lecture, twin = Path(shutil.copy(LECTURE, work)), nbformat.read(LECTURE, 4)
    for cell in twin.cells:
        cell.source = PYTHON.get(cell.id, cell.source)
    twin.metadata = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(twin, work / "twin.ipynb")
    convert, ours = (
        ["jupyter", "nbconvert", "--execute", "--to=html", "twin.ipynb"],
        [str(BINARY), "render", lecture.name],
    )
    warm = empty_cache(work)
    run(convert, work), run(ours, work, warm)
    peer = median_of(REPEATS, lambda: seconds(lambda: run(convert, work)))
    measures = [
        ("nbconvert on the Python twin", peer),
        ("`render`, nothing cached", median_of(REPEATS, lambda: seconds(lambda: run(ours, work, empty_cache(work))))),
        ("`render`, cells cached", median_of(REPEATS, lambda: seconds(lambda: run(ours, work, warm)))),
    ]
    with subprocess.Popen(
        [*ours, "--watch"], cwd=work, env=warm, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as watcher:
        lines = iter(watcher.stdout or [])
        next(lines)

        def edit() -> None:
            (work / "draft").write_text(lecture.read_text().replace('"# ', '"# More ', 1))
            (work / "draft").replace(lecture)
            next(lines)

        measures.append(("`render --watch`, after an edit to prose", median_of(REPEATS, lambda: seconds(edit))))
        watcher.kill()
    rows = [[name, duration(value), f"{peer / value:.1f}"] for name, value in measures]
    table("The lecture rendered as a page", ["", "Time", "Times nbconvert's speed"], rows)


def classroom(work: Path) -> None:
    run([BINARY, "pack", "toolkit.tar.gz"], work)
    install = ["fitbook", "install", "--prefix", "prefix", "--from", "toolkit.tar.gz"]
    took, size = seconds(lambda: run(install, work, empty_cache(work))), (work / "toolkit.tar.gz").stat().st_size
    print(f"\nA pack of {size / 1e6:.0f} MB installs under a prefix in {duration(took)}.")
    shared = [str(next(work.glob("prefix/share/fitbook/toolkits/*/fitbook"))), "kernel", "{connection_file}"]
    shutil.copy(ROOT / "datasets/happiness.csv", work)
    peers: list[tuple[str, Start, list[str]]] = [
        ("ipykernel", lambda: Kernel("python3", cwd=work), list(PYTHON.values())),
        (
            "fitbook, each with nothing cached",
            lambda: Kernel(cwd=work, env=empty_cache(work), argv=shared),
            list(RUST.values()),
        ),
    ]
    rows = []
    for name, start, cells in peers:

        def student(kernel: Kernel, cells: list[str] = cells) -> bool:
            return all(ran.status == "ok" for ran in kernel.run_all(cells, timeout=600))

        started = time.perf_counter()
        with ThreadPoolExecutor(30) as pool:
            # Started in turn, since Jupyter picks each kernel's ports before it binds them.
            students = [(kernel := start(), pool.submit(student, kernel)) for _ in range(30)]
        elapsed, memory = time.perf_counter() - started, sum(kernel.megabytes() for kernel, _ in students)
        rows.append([name, duration(elapsed), f"{memory:.0f} MB", str(sum(not done.result() for _, done in students))])
        for kernel, _ in students:
            kernel.__exit__()
    table("Thirty kernels running the lecture", ["", "Time", "Memory after", "Failures"], rows)
