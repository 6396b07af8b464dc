"""A small client for driving a Jupyter kernel, shared by the tests and the benchmarks."""

import contextlib
import os
import queue
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

Message = dict[str, Any]


@dataclass
class Ran:
    """What one cell gave."""

    status: str = ""
    outputs: list[Message] = field(default_factory=list)
    reply: Message = field(default_factory=dict)
    seconds: float = 0.0

    def of_kind(self, kind: str) -> list[Message]:
        return [output["content"] for output in self.outputs if output["msg_type"] == kind]

    def stream(self, name: str) -> str:
        return "".join(output["text"] for output in self.of_kind("stream") if output["name"] == name)

    @property
    def value(self) -> str | None:
        results = self.of_kind("execute_result")
        return results[0]["data"].get("text/plain") if results else None

    @property
    def error(self) -> str:
        """The traceback, without its colours."""
        lines = [line for error in self.of_kind("error") for line in error["traceback"]]
        return re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(lines))


class Kernel:
    def __init__(
        self,
        name: str = "fitbook",
        cwd: Path | None = None,
        env: dict[str, str] | None = None,
        argv: list[str] | None = None,
    ) -> None:
        self.manager = KernelManager(kernel_name=name)
        if argv:
            self.manager._kernel_spec = KernelSpec(argv=argv, language="rust", interrupt_mode="message")
        self.manager.start_kernel(cwd=cwd, **({"env": env} if env else {}))
        self.client = self.manager.client()
        self.client.start_channels()
        self.wait_for_ready()

    def wait_for_ready(self) -> None:
        """Asks until the kernel has answered on both channels, as Jupyter's server does.

        jupyter_client's own method then sleeps for 0.2 s, which the benchmarks would count as the kernel's time.
        """
        while True:
            assert self.manager.is_alive(), "the kernel died"
            request = self.client.kernel_info()
            with contextlib.suppress(queue.Empty):
                while self.client.get_shell_msg(timeout=1)["parent_header"]["msg_id"] != request:
                    pass
                while True:
                    message = self.client.get_iopub_msg(timeout=0.05)
                    is_idle = message["content"].get("execution_state") == "idle"
                    if is_idle and message["parent_header"].get("msg_id") == request:
                        return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def collect(self, ids: list[str], timeout: float = 120) -> list[Ran]:
        """Waits for these requests to finish."""
        started = time.perf_counter()
        results = {id_: Ran() for id_ in ids}
        waiting = set(ids)
        while waiting:
            message = self.client.get_iopub_msg(timeout=timeout)
            parent = message["parent_header"].get("msg_id")
            if parent in results and message["content"].get("execution_state") == "idle":
                results[parent].seconds = time.perf_counter() - started
                waiting.discard(parent)
            elif parent in results and message["msg_type"] not in ("status", "execute_input"):
                results[parent].outputs.append(message)
        while not all(ran.status for ran in results.values()):
            reply = self.client.get_shell_msg(timeout=timeout)
            if ran := results.get(reply["parent_header"]["msg_id"]):
                ran.status, ran.reply = reply["content"]["status"], reply["content"]
        return list(results.values())

    def run_all(self, cells: list[str], timeout: float = 120, stop_on_error: bool = True) -> list[Ran]:
        """Sends every cell at once, as Run All does."""
        return self.collect([self.client.execute(cell, stop_on_error=stop_on_error) for cell in cells], timeout)

    def run(self, cell: str, timeout: float = 120) -> Ran:
        return self.run_all([cell], timeout)[0]

    def ok(self, cell: str, timeout: float = 120) -> Ran:
        ran = self.run(cell, timeout)
        assert ran.status == "ok", ran.error
        return ran

    def fails(self, cell: str) -> str:
        ran = self.run(cell)
        assert ran.status == "error", ran
        return ran.error

    def processes(self) -> list[psutil.Process]:
        root = psutil.Process(getattr(self.manager.provisioner, "pid", None))
        return [root, *root.children(recursive=True)]

    def megabytes(self) -> float:
        """The proportional set size of all its processes, which counts shared pages once."""
        return sum(process.memory_full_info().pss for process in self.processes()) / 1e6

    def with_peak(self, cell: str) -> tuple[Ran, float]:
        """Runs a cell that must succeed. Also gives the most megabytes that it adds, as Linux records them."""
        worker = Path(f"/proc/{next(process.pid for process in self.processes() if process.cmdline()[-1] == 'worker')}")

        def peak() -> float:
            return int(re.findall(r"VmHWM:\s*(\d+)", (worker / "status").read_text())[0]) / 1000

        (worker / "clear_refs").write_text("5")
        before = peak()
        return self.ok(cell), peak() - before


ROOT = Path(__file__).resolve().parents[2]
# The one line that the guide gives for the stock kernel, and the import.
STOCK_PRELUDE = f""":dep fitbook = {{ package = "fitbook-toolkit", path = "{ROOT}/crates/toolkit" }}
use fitbook::prelude::*;"""


def stock_kernel(cwd: Path) -> Kernel:
    """The real evcxr_jupyter, from the folder where `scripts/setup` installs it. Its builds are kept there too."""
    folder = Path(os.environ["STOCK_EVCXR"])
    # evcxr's cells find the standard library by a relative path that holds only in a shallow temporary folder.
    standard = subprocess.check_output(["rustc", "--print=target-libdir"], text=True).strip()
    env = {**os.environ, "EVCXR_TMPDIR": str(folder / "project"), "LD_LIBRARY_PATH": standard}
    return Kernel(cwd=cwd, env=env, argv=[str(folder / "bin/evcxr_jupyter"), "--control_file", "{connection_file}"])
