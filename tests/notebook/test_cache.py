"""Cells are compiled once, and neither the cache nor compiling them together ever changes a result."""

import json
import os
import shutil
from pathlib import Path

import pytest
from jupyter_client.kernelspec import get_kernel_spec
from kernels import Kernel

QUEUES = {
    "shadowed variables": (
        ["let n = 1;", "let n = n + 1; n", "let n = n + 1; n", 'let n = format!("{n}!");', "let n = n.len(); n", "n"],
        [None, "2", "3", None, "2", "2"],
    ),
    "redefined functions": (
        ["fn f() -> i32 { 1 } fn g() -> i32 { f() }", "g()", "f() + 10", "fn f() -> i32 { 2 }", "g()", "f() + 10"],
        [None, "1", "11", None, "2", "12"],
    ),
    "redefined types": (
        ["struct A(u8); let a = A(1);", "a.0", "let b = a.0;", "struct A(f64);", "a.0", "(b, A(0.5).0)"],
        [None, "1", None, None, "CompileError", "(1, 0.5)"],
    ),
    "integers that a later cell would have made wider": (
        ["0", "let n = 1; let x = 0.5;", "let m: u64 = n;", "let y: f32 = x;", "(size_of_val(&n), size_of_val(&x))"],
        ["0", None, "CompileError", "CompileError", "(4, 8)"],
    ),
    "a type that only a later cell would settle": (
        ["0", "let mut v = Vec::new();", "v.push(1);", "v.len()"],
        ["0", "CompileError", "CompileError", "CompileError"],
    ),
    "items used before their cell": (
        ["0", "late()", "BTreeSet::from([1])", "fn late() -> i32 { 1 } use std::collections::BTreeSet;", "late()"],
        ["0", "CompileError", "CompileError", None, "1"],
    ),
    "a later function that hides the prelude's": (
        ["0", "logistic(0.0)", "1", "fn logistic(_: f64) -> f64 { 9.0 }", "logistic(0.0)"],
        ["0", "0.5", "1", None, "9.0"],
    ),
    "a later impl": (
        [
            "struct A;",
            "A",
            "1",
            "impl std::fmt::Debug for A {\n"
            'fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { f.write_str("a") } }',
            "A",
        ],
        [None, "<A>", "1", None, "a"],
    ),
    "failing cells": (
        [
            "let n = 1;",
            'let n = "a"; fn f() {} assert!(n.is_empty());',
            "n",
            "f()",
            'let n = "x".parse::<f64>()?;',
            "n +",
            "n",
        ],
        [None, "Panic", "1", "CompileError", "Error", "CompileError", "1"],
    ),
    "moves, borrows and loops": (
        [
            "let mut v = vec![1];",
            "let w = v; w",
            "let part = &w[0]; let f = || 1;",
            'for i in 0..2 { v.push(i); println!("{i}") }',
            "part",
            "v",
        ],
        [None, "[1]", None, None, "CompileError", "[1, 0, 1]"],
    ),
}


@pytest.fixture
def binary():
    return Path(get_kernel_spec("fitbook").argv[0]).resolve()


@pytest.fixture
def start(binary, tmp_path):
    """Starts a kernel in `tmp_path`, with a cache of its own there."""

    def start(binary=binary, home="home", **variables):
        env = {**os.environ, "FITBOOK_HOME": str(tmp_path / home), **variables}
        return Kernel(cwd=tmp_path, env=env, argv=[str(binary), "kernel", "{connection_file}"])

    return start


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home/cells"


def libraries(cache):
    """The compiled cells. One that is compiled again is a new file, even if its name is the same."""
    return {(path.name, path.stat().st_ino) for path in cache.glob("*.library")}


def write_crate(folder, source, dependencies=""):
    (folder / "src").mkdir(parents=True, exist_ok=True)
    manifest = f'[package]\nname = "{folder.name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n{dependencies}'
    (folder / "Cargo.toml").write_text(manifest)
    (folder / "src/lib.rs").write_text(source)


def copy_of_toolkit(binary, folder, **changes):
    """The binary of a toolkit like the installed one, with these changes to its record."""
    folder.mkdir()
    (folder / "lib").symlink_to(binary.parent / "lib")
    record = json.loads((binary.parent / "toolkit.json").read_text())
    (folder / "toolkit.json").write_text(json.dumps(record | changes))
    return shutil.copy(binary, folder)


def test_an_unchanged_cell_is_not_compiled_again(start, cache):
    cells = ["let v = vec![1, 2]; fn f(n: i32) -> i32 { n + 1 }", "let w = v; let first = &w[0];", "f(w[1])"]
    with start() as kernel:
        assert [kernel.ok(cell).value for cell in cells] == [None, None, "3"]
        compiled = libraries(cache)
        assert len(compiled) >= len(cells)
        assert [kernel.ok(cell).value for cell in cells] == [None, None, "3"]
    with start() as kernel:
        assert [ran.value for ran in kernel.run_all(cells)] == [None, None, "3"]
        assert libraries(cache) == compiled
        kernel.ok("f(w[0])")
        assert len(libraries(cache) - compiled) == 1


@pytest.mark.parametrize(
    ("cell", "versions"),
    [
        ("g()", {f"fn f() -> i32 {{ {n} }} fn g() -> i32 {{ f() }}": n for n in "12"}),
        ("size_of::<B>()", {"struct A(u8); struct B(A);": "1", "struct A(u64);": "8"}),
        ("n - 1", {"let n = 3u8;": "2", "let n = -3i64;": "-4"}),
        ("A.get()", {f"struct A; impl A {{ fn get(&self) -> i32 {{ {n} }} }}": n for n in "12"}),
        ("m!()", {f"macro_rules! m {{ () => {{ {n} }} }}": n for n in "12"}),
        ("MAX", {"use std::u8::MAX;": "255", "use std::i8::MAX;": "127"}),
    ],
    ids=["function", "type", "variable", "method", "macro", "import"],
)
def test_the_same_cell_follows_a_changed_definition(kernel, cell, versions):
    for definition, value in [*versions.items()] * 2:
        kernel.ok(definition)
        assert kernel.ok(cell).value == value


def test_the_same_cell_follows_its_included_files(start, tmp_path):
    cell = 'mod helpers; (include_str!("my notes/a.txt"), include!("b.rs"), helpers::N)'
    (tmp_path / "my notes").mkdir()
    with start() as kernel:
        for text, code, module in ["111", "211", "221", "222"]:
            (tmp_path / "my notes/a.txt").write_text(text)
            (tmp_path / "b.rs").write_text(code)
            (tmp_path / "helpers.rs").write_text(f"pub const N: i32 = {module};")
            assert kernel.ok(cell).value == f'("{text}", {code}, {module})'
        (tmp_path / "b.rs").unlink()
        assert "b.rs" in kernel.fails(cell)


def test_the_same_cell_follows_the_environment(start):
    for variables, value in [
        ({"COURSE": "a"}, '("a", None)'),
        ({"COURSE": "b"}, '("b", None)'),
        ({"COURSE": "b", "WEEK": "1"}, '("b", Some("1"))'),
    ]:
        with start(**variables) as kernel:
            assert kernel.ok('(env!("COURSE"), option_env!("WEEK"))').value == value


def test_the_same_cell_follows_its_dependencies(start, tmp_path):
    write_crate(tmp_path / "outer", "pub fn get() -> i32 { inner::get() }", 'inner = { path = "../inner" }')
    for number in "12":
        write_crate(tmp_path / "inner", f"pub fn get() -> i32 {{ {number} }}")
        with start() as kernel:
            assert kernel.ok(':dep outer = { path = "outer" }\nouter::get()').value == number
    with start() as kernel:
        assert "outer" in kernel.fails("outer::get()")


def test_a_dependency_edited_while_the_kernel_runs_is_never_read_as_the_old_one(start, tmp_path):
    with start() as kernel:
        write_crate(tmp_path / "units", "pub struct A(pub u8); pub fn get() -> A { A(1) }")
        assert kernel.ok(':dep units = { path = "units" }\nlet old = units::get(); units::get().0').value == "1"
        write_crate(tmp_path / "units", "pub struct A(pub [u64; 2]); pub fn get() -> A { A([2, 3]) }")
        assert kernel.ok("units::get().0").value == "[2, 3]"
        assert "`old`" in kernel.fails("old.0")


def test_another_build_of_the_toolkit_reuses_nothing(start, binary, cache, tmp_path):
    with start() as kernel:
        kernel.ok("1")
    entries = len(list(cache.glob("*.json")))
    assert entries > 0
    with start(copy_of_toolkit(binary, tmp_path / "toolkit", build="another")) as kernel:
        assert kernel.ok("1").value == "1"
    assert len(list(cache.glob("*.json"))) == 2 * entries


def test_another_compiler_is_refused_even_for_a_cached_cell(start, binary, tmp_path):
    with start() as kernel:
        kernel.ok("1")
    with start(copy_of_toolkit(binary, tmp_path / "toolkit", compiler="rustc 1.0.0")) as kernel:
        error = kernel.fails("1")
    assert "built by rustc 1.0.0" in error
    assert "fitbook install" in error


def test_the_cache_can_be_damaged_or_deleted_at_any_time(start, cache):
    def rewrite(pattern, change):
        for path in cache.glob(pattern):
            path.write_bytes(change(path.read_bytes()))

    damages = [
        lambda: rewrite("*.library", lambda content: content[: len(content) // 2]),
        lambda: rewrite("*.library", lambda content: content.replace(b"kept", b"lost")),
        lambda: rewrite("*", lambda _: b"\xff{"),
        lambda: shutil.rmtree(cache),
        lambda: (shutil.rmtree(cache), cache.write_text("not a folder")),
    ]
    with start() as kernel:
        kernel.ok('let s = "kept".to_owned(); s')
        for damage in damages:
            damage()
            assert kernel.ok('let s = "kept".to_owned(); s').value == '"kept"'
    with start() as kernel:
        assert kernel.ok('let s = "kept".to_owned(); s').value == '"kept"'


def test_kernels_can_fill_one_cache_at_once(start):
    cells = ["let n = 1;", "let n = n + 1;", "n * 10"]
    with start() as one, start() as other:
        requests = [(kernel, [kernel.client.execute(cell) for cell in cells]) for kernel in (one, other)]
        assert [kernel.collect(ids)[-1].value for kernel, ids in requests] == ["20", "20"]


@pytest.mark.parametrize(("cells", "expected"), QUEUES.values(), ids=QUEUES)
def test_queued_cells_give_what_they_give_one_by_one(start, cells, expected):
    def seen(results):
        return [(ran.value, ran.stream("stdout"), ran.stream("stderr"), ran.error) for ran in results]

    with start(home="together") as together, start(home="alone") as alone:
        requests = [together.client.execute(cell, stop_on_error=False) for cell in cells]
        one_by_one = [alone.run(cell) for cell in cells]
        assert seen(together.collect(requests)) == seen(one_by_one)
    assert [ran.reply.get("ename", ran.value) for ran in one_by_one] == expected


def test_queued_cells_share_compilations(start, cache):
    with start() as kernel:
        results = kernel.run_all([f"let n{number} = {number}; n{number}" for number in range(16)])
    assert [ran.value for ran in results] == [str(number) for number in range(16)]
    assert len(libraries(cache)) <= 8
