"""Installing, on machines where things go wrong. Most cases start from a packed toolkit, which takes seconds."""

import json
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pytest
from conftest import require
from kernels import ROOT, Kernel

FITBOOK = shutil.which("fitbook")


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    path = tmp_path_factory.mktemp("pack") / "toolkit.tar.gz"
    subprocess.run([FITBOOK, "pack", path], check=True)
    yield path
    path.unlink()


class Machine:
    """A user with a home of their own, whose path has spaces and accents."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "Zoë Müller" / "fit book"
        (folder / "tmp dir").mkdir()
        self.env = os.environ | {
            "FITBOOK_HOME": str(self.home),
            "JUPYTER_DATA_DIR": str(folder / "jupyter"),
            "TMPDIR": str(folder / "tmp dir"),
        }

    def start(self, *arguments, before=(), **changes):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*before, FITBOOK, *arguments], cwd=self.folder, env=self.env | changes, **pipes)

    def run(self, *arguments, succeeds=True, **options):
        process = self.start(*arguments, **options)
        said = process.communicate(timeout=600)[0]
        assert (process.returncode == 0) == succeeds, said
        return said

    def kernel(self, data="jupyter"):
        spec = json.loads((self.folder / data / "kernels/fitbook/kernel.json").read_text())
        return Kernel(cwd=self.folder, env=self.env | spec.get("env", {}), argv=spec["argv"])


@pytest.fixture
def machine(tmp_path):
    yield Machine(tmp_path)
    shutil.rmtree(tmp_path)


def test_two_installs_at_once_after_one_that_was_killed(machine, pack):
    install = ["install", "--kernel-only", "--from", pack]
    killed = machine.start(*install)
    while not (machine.home / "toolkits/draft.pack").exists():
        assert killed.poll() is None
        time.sleep(0.01)
    killed.send_signal(signal.SIGKILL)
    killed.communicate()
    assert "Run `fitbook install`" in machine.run("doctor", succeeds=False)

    with ThreadPoolExecutor() as pool:
        said = list(pool.map(lambda _: machine.run(*install), range(2)))
    assert sum("Waiting" in text for text in said) == 1
    assert "PROBLEM" not in machine.run("doctor")
    with machine.kernel() as kernel:
        assert kernel.ok("datasets::happiness()?.height()").value == "155"


def test_a_new_rust_version_is_named_and_uninstall_leaves_the_users_work(machine, pack):
    machine.run("install", "--kernel-only", "--from", pack)
    with machine.kernel() as kernel:
        kernel.ok("1")
    manifest = next(machine.home.glob("toolkits/*/toolkit.json"))
    manifest.write_text(manifest.read_text().replace("rustc 1.", "rustc 0."))
    assert "built by rustc 0." in machine.run("doctor", succeeds=False)
    with machine.kernel() as kernel:
        assert "Run `fitbook install`" in kernel.fails("1")
    machine.run("install", "--kernel-only", "--from", pack)
    machine.run("doctor")

    work = [machine.home / "lectures/mine.ipynb", machine.home / "cells/notes.txt", machine.home / "build/essay.txt"]
    for path in work:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    machine.run("uninstall")
    assert sorted(path for path in machine.folder.rglob("*") if path.is_file()) == sorted(work)


def test_a_missing_linker_or_compiler_says_what_to_install(machine):
    without_linker = str(Path(subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip()) / "bin")
    for command in ["install", "doctor"]:
        assert "build-essential" in machine.run(command, succeeds=False, PATH=without_linker)
        assert "rustup.rs" in machine.run(command, succeeds=False, PATH=str(machine.folder))


def test_a_full_disk_says_so(machine, pack):
    machine.home.mkdir(parents=True)
    small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m none "$FITBOOK_HOME" && "$@"', "sh"]
    require(subprocess.run([*small_disk, "true"], env=machine.env).returncode == 0, "leave to mount a small disk")
    for command in [["install"], ["install", "--from", pack], ["doctor"]]:
        assert "Free some space" in machine.run(*command, succeeds=False, before=small_disk, FITBOOK_BUILD_DIR="")


def test_a_damaged_pack_is_refused(machine, pack):
    with pack.open("rb") as whole:
        (machine.folder / "half").write_bytes(whole.read(1 << 20))
    assert "damaged" in machine.run("install", "--from", "half", succeeds=False)
    assert not list(machine.home.glob("toolkits/[!.]*"))


def test_thirty_kernels_share_one_read_only_toolkit(machine, pack):
    prefix = machine.folder / "prefix"
    machine.run("install", "--prefix", prefix, "--from", pack, before=["sh", "-c", 'umask 077 && "$@"', "sh"])

    def state():
        return {path: (path.stat().st_mode, path.stat().st_mtime_ns) for path in [prefix, *prefix.rglob("*")]}

    before = state()
    assert all(mode & 0o026 == 0o004 for mode, _ in before.values()), "all may read it, and only its owner write"
    lecture = nbformat.read(ROOT / "notebooks/1-happiness.ipynb", 4)
    cells = [cell.source for cell in lecture.cells if cell.cell_type == "code"]

    def student(kernel):
        with kernel:
            return {ran.status for ran in kernel.run_all(cells, timeout=600)}

    with ThreadPoolExecutor(30) as pool:
        assert list(pool.map(student, [machine.kernel("prefix/share/jupyter") for _ in range(30)])) == [{"ok"}] * 30
    assert state() == before


def test_a_shared_toolkit_serves_the_command_offline_and_opens_no_other_folder(machine, pack):
    prefix = machine.folder / "prefix"
    private = [prefix / "share", prefix / "share/fitbook/jupyter"]
    for folder in private:
        folder.mkdir(mode=0o700, parents=True)
    machine.run("install", "--prefix", prefix, "--from", pack)
    assert [folder.stat().st_mode & 0o777 for folder in private] == [0o700, 0o700]

    (prefix / "bin").mkdir()
    command = [shutil.copy(FITBOOK, prefix / "bin"), "render", ROOT / "notebooks/1-happiness.ipynb"]
    require(subprocess.run(["unshare", "-rn", "true"]).returncode == 0, "leave to cut off the network")
    subprocess.run(["unshare", "-rn", *command], cwd=machine.folder, env=machine.env, check=True, timeout=120)
    assert (machine.folder / "rendered/1-happiness.html").exists()
    assert not (machine.home / "toolkits").exists()


def test_a_first_lab_with_no_network_says_so_each_time(machine, pack):
    machine.run("install", "--kernel-only", "--from", pack)
    for _ in range(2):
        assert "first run needs a network" in machine.run("lab", succeeds=False, PIP_NO_INDEX="1", PIP_FIND_LINKS="")


def test_a_pack_that_was_opened_by_hand_is_never_removed(machine, pack):
    subprocess.run(["tar", "xzf", pack], cwd=machine.folder, check=True)
    manifest = next(machine.folder.glob("*/toolkit.json"))
    manifest.write_text(manifest.read_text().replace("rustc 1.", "rustc 0."))
    (work := manifest.with_name("mine.ipynb")).write_text("mine")
    command = [manifest.with_name("fitbook"), "install", "--kernel-only", "--from", pack]
    assert "a copy from elsewhere" in subprocess.run(command, env=machine.env, capture_output=True, text=True).stderr
    assert work.read_text() == "mine"
