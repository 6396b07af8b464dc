"""Interrupts, crashes, floods and kills."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from kernels import Kernel

ENDLESS_FIT = 'GradientDescent::new("y ~ x").learning_rate(0.001).batch_size(1).epochs(1_000_000_000).fit(&data)?'
SLOW_TO_COMPILE = (
    "#[allow(long_running_const_eval)]\nconst SLOW: u64 = { let mut n = 0; while n < u64::MAX { n += 1 } n };\nSLOW"
)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def start(kernel, cell, sign="started"):
    """Runs a cell until one of its outputs holds `sign`, and gives the request's id."""
    request = kernel.client.execute(cell)
    while True:
        message = kernel.client.get_iopub_msg(timeout=60)
        if message["parent_header"].get("msg_id") == request and message["msg_type"] != "execute_input":
            assert message["content"].get("execution_state") != "idle", "the cell ended"
            assert message["msg_type"] != "error", message["content"]["evalue"]
            if sign in str(message["content"]):
                return request


def interrupt(kernel, request):
    kernel.manager.interrupt_kernel()
    (ran,) = kernel.collect([request])
    assert (ran.status, ran.reply.get("ename")) == ("error", "Interrupted"), ran.error
    return ran


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def compilers(kernel):
    """Its rustc processes that have worked for a while, unlike those that only answer a question."""
    found = []
    for process in kernel.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.name() == "rustc" and process.cpu_times().user > 0.5:
                found.append(process)
    return found


@pytest.mark.parametrize(
    "work",
    [
        "loop {}",
        "fn spin() { while true {} } spin();",
        "std::thread::sleep(std::time::Duration::from_secs(600));",
        "(0..u64::MAX).map(|i| (i as f64).sin()).sum::<f64>()",
        'println!("{}", (0..u64::MAX).map(|i| (i as f64).sin()).sum::<f64>());',
        "struct Tidy; impl Drop for Tidy { fn drop(&mut self) { for _ in 0..3 {} } } let _tidy = Tidy; loop {}",
        "std::thread::scope(|scope| for _ in 0..8 { scope.spawn(|| { loop {} }); });",
        ENDLESS_FIT,
    ],
    ids=["loop", "loop in a function", "sleep", "iterator", "iterator in a macro", "drop", "threads", "fit"],
)
def test_an_interrupt_stops_the_cell_and_keeps_the_variables(kernel, work):
    kernel.ok("let mut v = vec![1]; let n = 1; let data = datasets::quadratic(100, 1);")
    interrupt(kernel, start(kernel, f'v.push(2); let n = 2; println!("started");\n{work}'))
    assert kernel.ok("(v, n, data.height())").value == "([1, 2], 1, 100)"


def test_an_interrupt_stops_a_slow_download_and_keeps_the_variables(kernel):
    def drip(server):
        with contextlib.suppress(OSError), server.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
            while client.send(b"1,2\n"):
                time.sleep(0.02)

    kernel.ok("let n = 1;")
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, args=[server], daemon=True).start()
        interrupt(kernel, start(kernel, f'read_table("http://127.0.0.1:{server.getsockname()[1]}/")?', "Downloading"))
    assert kernel.ok("n").value == "1"


def test_an_interrupt_stops_run_all(kernel):
    running = start(kernel, 'println!("started"); loop {}')
    queued = kernel.client.execute("1")
    kernel.manager.interrupt_kernel()
    assert [ran.status for ran in kernel.collect([running, queued])] == ["error", "aborted"]


def test_an_interrupt_stops_a_compilation(kernel):
    kernel.ok("let n = 1;")
    request = kernel.client.execute(SLOW_TO_COMPILE)
    wait_until(lambda: compilers(kernel))
    interrupt(kernel, request)
    assert compilers(kernel) == []
    assert kernel.ok("n").value == "1"


def test_an_interrupt_with_nothing_running_does_not_reach_the_next_cell(kernel):
    kernel.client.control_channel.send(kernel.client.session.msg("interrupt_request", {}))
    assert kernel.client.get_control_msg(timeout=60)["msg_type"] == "interrupt_reply"
    assert kernel.ok("std::thread::sleep(std::time::Duration::from_millis(200)); 1").value == "1"


def test_a_cell_that_ignores_an_interrupt_is_killed(kernel):
    kernel.ok("let n = 1;")
    ran = interrupt(kernel, start(kernel, 'println!("started"); std::sync::Barrier::new(2).wait();'))
    assert "These variables were lost: `n`" in ran.error
    kernel.ok(":replay")
    assert kernel.ok("n").value == "1"


@pytest.mark.parametrize(
    ("accident", "cause"),
    [
        ("fn down(n: u64) -> u64 { std::hint::black_box(down(n + 1)) + 1 } down(0)", "stack overflow"),
        ("std::process::exit(3);", "exit code 3"),
        ("std::process::exit(0);", "exit code 0"),
        ("std::process::abort();", "crashed"),
    ],
    ids=["stack overflow", "exit", "clean exit", "abort"],
)
def test_a_crash_names_what_was_lost_and_only_replay_rebuilds_it(kernel, tmp_path, accident, cause):
    mark = tmp_path / "mark"
    kernel.ok(f'let mut n = 1; fn f() -> i32 {{ 5 }} std::fs::write(r"{mark}", "")?;')
    kernel.ok("n += 1; let v = vec![n];")
    kernel.fails("let v = vec![0]; panic!();")
    mark.unlink()
    ran = kernel.run(f'println!("last words");\n{accident}')
    assert ran.stream("stdout") == "last words\n"
    assert cause in ran.error
    assert "lost: `n`, `v`" in ran.error
    assert ":replay" in kernel.fails("n")
    assert kernel.ok("f()").value == "5"
    assert not mark.exists()
    kernel.ok(":replay")
    assert kernel.ok("(n, v)").value == "(2, [2])"
    assert mark.exists()


def test_a_replay_that_fails_can_be_tried_again(kernel, tmp_path):
    file = tmp_path / "number"
    file.write_text("1")
    count = kernel.ok(f'let text = std::fs::read_to_string(r"{file}")?;').reply["execution_count"]
    file.unlink()
    assert f"stopped at cell [{count}]" in kernel.fails(":replay")
    file.write_text("2")
    kernel.ok(":replay")
    assert kernel.ok("text").value == '"2"'


def test_a_panic_in_another_thread_or_in_a_drop_loses_nothing(kernel):
    kernel.ok('let n = 1; struct Bomb; impl Drop for Bomb { fn drop(&mut self) { panic!("boom") } } let bomb = Bomb;')
    ran = kernel.ok('std::thread::spawn(|| panic!("elsewhere")).join().is_err()')
    assert ran.value == "true"
    assert "elsewhere" in ran.stream("stderr")
    assert "boom" in kernel.fails("let bomb = 0;")
    assert kernel.ok("n").value == "1"


@pytest.mark.parametrize("macro", ["println", "print", "eprintln"])
def test_output_streams_while_the_cell_runs(kernel, tmp_path, macro):
    go = tmp_path / "go"
    request = start(kernel, f'{macro}!("started"); while !std::fs::exists(r"{go}")? {{}} 1')
    go.touch()
    assert kernel.collect([request])[0].value == "1"


@pytest.mark.parametrize(
    "flood",
    [
        'for i in 0..200_000 { println!("{i}") }',
        'print!("{}", "é".repeat(5_000_000));',
        'for i in 0..5000 { println!("{i}"); eprintln!("{i}") }',
        'let df = df!("x" => [1])?; for _ in 0..2000 { show(&df) }',
    ],
    ids=["lines", "one line", "two streams", "tables"],
)
def test_a_flood_is_cut_with_a_notice_and_the_cell_runs_on(kernel, flood):
    ran = kernel.ok(f"{flood}\n42")
    assert ran.stream("stderr").count("The output is cut here: a cell may show 10000 lines") == 1
    assert len(ran.outputs) < 1000
    assert len(ran.stream("stdout").encode()) <= 500_000
    assert ran.stream("stdout").count("\n") <= 10_000
    assert ran.value == "42"
    assert kernel.ok('println!("again")').stream("stdout") == "again\n"


def test_an_endless_flood_can_be_interrupted(kernel):
    kernel.ok("let n = 1;")
    interrupt(kernel, start(kernel, 'loop { println!("more") }', "is cut here"))
    assert kernel.ok("n").value == "1"


def test_a_huge_last_value_is_cut(kernel):
    value = kernel.ok("vec![(1, true); 1_000_000]").value
    assert value.startswith("[(1, true), ")
    assert value.endswith("(cut at 20000 bytes)")


@pytest.mark.parametrize(
    ("job", "progress"),
    [
        (ENDLESS_FIT, "Gradient descent: epoch"),
        (
            'slider("n", 1..=100, |n| { std::thread::sleep(std::time::Duration::from_millis(600)); '
            'data.histogram("x").bins(n) })?',
            "Slider: frame",
        ),
    ],
    ids=["fit", "slider"],
)
def test_a_long_job_shows_progress_and_clears_it(kernel, job, progress):
    kernel.ok("let data = datasets::quadratic(100, 1);")
    ran = interrupt(kernel, start(kernel, job, progress))
    assert not ran.of_kind("display_data")
    assert not any(ran.of_kind("update_display_data")[-1]["data"].values())


@pytest.mark.parametrize("state", ["idle", "running", "compiling"])
def test_killing_the_kernel_leaves_nothing_behind(tmp_path, state):
    with Kernel(env={**os.environ, "TMPDIR": str(tmp_path)}) as kernel:
        kernel.ok("1")
        if state == "running":
            start(kernel, 'println!("started"); loop {}')
        elif state == "compiling":
            kernel.client.execute(SLOW_TO_COMPILE)
            wait_until(lambda: compilers(kernel))
        assert any(tmp_path.iterdir())
        assert_tidy_after_killing(kernel.processes(), tmp_path)


def assert_tidy_after_killing(processes, folder):
    processes[0].kill()
    try:
        wait_until(lambda: not any(map(is_alive, processes)))
    finally:
        for process in filter(is_alive, processes):
            process.kill()
    assert list(folder.iterdir()) == []


def test_killing_jupyter_leaves_nothing_behind(tmp_path):
    folder = tmp_path / "temporary"
    folder.mkdir()
    script = f"""
import os, time
from kernels import Kernel
kernel = Kernel(env={{**os.environ, "TMPDIR": {str(folder)!r}}})
kernel.ok("1")
kernel.client.execute("loop {{}}")
print("ready", flush=True)
time.sleep(600)
"""
    options = {"cwd": Path(__file__).parent, "env": {**os.environ, "TMPDIR": str(tmp_path)}, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", script], **options) as jupyter:
        assert jupyter.stdout.readline() == b"ready\n"
        assert_tidy_after_killing([jupyter, *jupyter.children(recursive=True)], folder)


def test_the_temporary_folder_does_not_grow_with_the_cells(tmp_path):
    def use_after(numbers):
        for number in numbers:
            assert kernel.ok(f"{number} + 1").value == str(number + 1)
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        return len(files), sum(path.stat().st_size for path in files)

    with Kernel(env={**os.environ, "TMPDIR": str(tmp_path)}) as kernel:
        (early_files, early_bytes), (late_files, late_bytes) = use_after(range(5)), use_after(range(5, 45))
    assert late_files <= early_files + 5
    assert late_bytes < 1.5 * early_bytes


@pytest.mark.parametrize("ending", ["interrupt", "shutdown"])
def test_a_program_that_a_cell_started_ends_with_it(ending):
    with Kernel() as kernel:
        cell = 'let mut child = std::process::Command::new("sleep").arg("600").spawn()?;\n'
        request = start(kernel, cell + 'println!("started"); child.wait()?;')
        (child,) = [process for process in kernel.processes() if process.name() == "sleep"]
        if ending == "interrupt":
            interrupt(kernel, request)
            wait_until(lambda: not is_alive(child))
    wait_until(lambda: not is_alive(child))
