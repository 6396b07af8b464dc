"""What the benchmarks share: kernels with caches of their own, timing, and tables."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager
from kernels import Kernel

ROOT = Path(__file__).resolve().parents[1]
# The installed copy of the binary, which finds its toolkit beside itself whatever FITBOOK_HOME is.
BINARY = Path(KernelSpecManager().get_kernel_spec("fitbook").argv[0])


def empty_cache(work: Path) -> dict[str, str]:
    """An environment in which no cell has been compiled."""
    return {**os.environ, "FITBOOK_HOME": tempfile.mkdtemp(dir=work)}


def fitbook_kernel(work: Path, env: dict[str, str]) -> Kernel:
    return Kernel(cwd=work, env=env, argv=[str(BINARY), "kernel", "{connection_file}"])


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def median_of(count: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(count))


def run(command: Sequence[str | Path], work: Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=work, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rustc(*arguments: str) -> tuple[list[str], dict[str, str]]:
    """A bare call of rustc against the toolkit, and the environment in which what it builds can run."""
    toolkit = json.loads((BINARY.parent / "toolkit.json").read_text())
    libraries, compiler = BINARY.parent / "lib", f"{toolkit['sysroot']}/bin/rustc"
    library = next(libraries.glob("*fitbook_toolkit.*"))
    standard = run([compiler, "--print=target-libdir"], ROOT).strip()
    command = [compiler, "--edition=2024", "-Awarnings", "-Cprefer-dynamic", f"--extern=fitbook={library}"]
    return [*command, f"-Ldependency={libraries}", *arguments], {
        **os.environ,
        "LD_LIBRARY_PATH": f"{libraries}:{standard}",
    }


def duration(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def table(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [headings, ["---"] * len(headings), *rows]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
