"""`fitbook render` as a command: what it runs, what it writes, and how it fails."""

import json
import os
import subprocess
import sys
import uuid

import nbformat
import pytest
from documents import PYTHON, code, eventually, parse, prose, publish, read, render, results, texts, write

LECTURE = [
    prose("# Happiness"),
    code('let df = datasets::happiness()?;\nprintln!("{} rows", df.height());'),
    code("df.width()"),
    code('df.scatter("gdp", "score").alt("Score against GDP")'),
]
LECTURE_RESULTS = ["155 rows", "10", "Score against GDP"]


def executed(folder, *cells):
    return read(publish(folder, *cells, to="ipynb", flags=()))


def test_an_executed_notebook_is_valid_and_the_same_bytes_every_time(tmp_path):
    path = publish(tmp_path, *LECTURE, code('panic!("oh")', "raises-exception"), code(""), to="ipynb", flags=())
    nbformat.validate(json.loads(path.read_text()))
    assert results(read(path))[:3] == LECTURE_RESULTS
    assert [cell.execution_count for cell in read(path).cells[1:]] == [1, 2, 3, 4, None]
    render(tmp_path, "lecture.ipynb", "--to", "ipynb", "--out", "again")
    render(tmp_path, path, "--to", "ipynb", "--out", "from-its-own-output")
    for folder in "again", "from-its-own-output":
        assert (tmp_path / folder / "lecture.ipynb").read_bytes() == path.read_bytes()
    assert nbformat.writes(read(path)) + "\n" == path.read_text(), "saving it in Jupyter would change it"


def test_an_old_notebook_gains_cell_ids_and_keeps_its_metadata(tmp_path):
    cell = {"cell_type": "markdown", "source": "Text", "metadata": {"mine": 1}}
    old = {"nbformat": 4, "nbformat_minor": 2, "metadata": {"authors": [{"name": "Ada"}]}, "cells": [cell, cell]}
    (tmp_path / "old.ipynb").write_text(json.dumps(old))
    render(tmp_path, "old.ipynb", "--to", "ipynb")
    new = json.loads((tmp_path / "rendered/old.ipynb").read_text())
    assert len({cell["id"] for cell in new["cells"]}) == 2
    assert (new["metadata"]["authors"], new["cells"][1]["metadata"]) == ([{"name": "Ada"}], {"mine": 1})
    nbformat.validate(new)


def test_compiling_cells_together_equals_running_them_one_by_one(tmp_path, kernel):
    steps = [
        ("let x = 2;\nfn f(n: i32) -> i32 { n + 1 }\nf(x)", "3"),
        ('let x = format!("{x}!");\nx.len()', "2"),
        ("fn f(n: i32) -> i32 { n * 10 }\nf(x.len() as i32)", "20"),
        ('let x: u8 = "fails to compile";', None),
        ('println!("{x}");', "2!"),
        ("let mut v = vec![1];\nlet y = 1;", ""),
        ('v.push(2);\npanic!("fails to run");\nlet y = 2.5;', None),
        ("y + f(1)", "11"),
        ("struct P(i32);\nlet p = P(4);\np.0", "4"),
        ('struct P { name: String }\nlet p = P { name: "new".into() };\np.name.len()', "3"),
    ]
    # The comment keeps every cell out of the cache.
    cells = [code(f"// {uuid.uuid4()}\n{source}", *["raises-exception"] * (wanted is None)) for source, wanted in steps]
    one_by_one = [kernel.run(source) for source, _ in steps]
    assert [None if ran.error else ran.value or ran.stream("stdout").strip() for ran in one_by_one] == [
        wanted for _, wanted in steps
    ]
    assert results(executed(tmp_path, *cells)) == [
        ran.reply["ename"] if wanted is None else wanted for ran, (_, wanted) in zip(one_by_one, steps, strict=True)
    ]


def test_cells_run_in_the_notebooks_folder_and_need_no_python(tmp_path):
    write(tmp_path / "week 1/a.ipynb", code('read_table("marks.csv")?.height()'))
    (tmp_path / "week 1/marks.csv").write_text("mark\n1\n2\n")
    # No Python can start with this home.
    render(tmp_path, "week 1", "--to", "ipynb", env=os.environ | {"PYTHONHOME": str(tmp_path)})
    assert results(read(tmp_path / "rendered/a.ipynb")) == ["2"]


@pytest.mark.skipif(os.cpu_count() < 2, reason="one processor runs one notebook at a time")
def test_notebooks_in_a_folder_run_at_once(tmp_path):
    for own, other in "ab", "ba":
        meet = f'std::fs::write("{own}", "")?;\nwhile !std::fs::exists("{other}")? {{ std::thread::yield_now() }}\n7'
        write(tmp_path / f"{own}.ipynb", code(meet))
    render(tmp_path, ".", "--to", "ipynb", "--timeout", "60")
    assert [results(read(tmp_path / f"rendered/{name}.ipynb")) for name in "ab"] == [["7"], ["7"]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('let n: i32 = "text";', "mismatched types"),
        ('panic!("out of {}", "chalk");', "out of chalk"),
        ('Linear::new("score ~ gpd").fit(&datasets::happiness()?)?', "`gdp`"),
        ("std::process::abort();", "abort"),
    ],
    ids=["compile error", "panic", "question mark", "crash"],
)
def test_a_failing_cell_is_named_and_spares_other_notebooks_and_earlier_output(tmp_path, source, message):
    write(tmp_path / "bad.ipynb", prose("# Bad"), code("1 + 1"), code(source), code('std::fs::write("later", "")?;'))
    write(tmp_path / "good.ipynb", code("1 + 1"))
    (tmp_path / "rendered").mkdir()
    (tmp_path / "rendered/bad.html").write_text("earlier")
    said = render(tmp_path, ".", succeeds=False)
    assert "bad.ipynb: cell 3 failed" in said and message in said and "\x1b" not in said
    assert texts(parse(tmp_path / "rendered/good.html"), ".output") == ["2"]
    assert (tmp_path / "rendered/bad.html").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path / "rendered")) == ["bad.html", "good.html", "index.html"]
    assert not (tmp_path / "later").exists()


def test_raises_exception_shows_the_error_and_goes_on(tmp_path):
    page = parse(publish(tmp_path, code('let n: i32 = "text";', "raises-exception"), code("1 + 1"), flags=()))
    error, after = texts(page, ".output")
    assert "mismatched types" in error and "\x1b" not in error and after == "2"


def test_timeout_stops_an_endless_cell_which_reports_its_progress_until_then(tmp_path):
    write(tmp_path / "slow.ipynb", code("1 + 1"), code("loop { std::thread::park() }", "raises-exception"))
    said = render(tmp_path, "slow.ipynb", "--timeout", "7", succeeds=False)
    assert "slow.ipynb: running cell 2 of 2" in said
    assert "slow.ipynb: cell 2 failed" in said and "longer than 7 s" in said
    assert not (tmp_path / "rendered/slow.html").exists()


def test_a_python_notebook_renders_only_from_its_stored_outputs(tmp_path):
    table = {"text/html": "<table><tr><td>rich</td></tr></table>", "text/plain": "plain"}
    cells = [code("def f(): pass", printed="10%\r100%\n\x1b[31m<red>\x1b[0m"), code("df", shown=table)]
    page = parse(publish(tmp_path, *cells, code("x", shown={"text/latex": "$x^2$"}), metadata=PYTHON))
    assert texts(page, ".output")[:2] == ["100%\n<red>", "rich"]
    assert "def" in texts(page, ".s-python .s-storage, .s-python .s-keyword")
    assert page.select_one(".output .math")["aria-label"] == "x^2"
    assert "--no-execute" in render(tmp_path, "lecture.ipynb", succeeds=False)


def test_watch_renders_each_save_and_runs_cells_only_when_code_changed(tmp_path):
    def save(title, answer):
        count = 'std::fs::write("runs", std::fs::read_to_string("runs").unwrap_or_default() + "x")?;'
        write(tmp_path / "draft", prose(f"# {title}"), code(count), code(answer)).replace(tmp_path / "a.ipynb")

    def shows(*wanted):
        page = tmp_path / "rendered/a.html"
        eventually(lambda: page.exists() and texts(parse(page), "title, .output") == list(wanted))
        return len((tmp_path / "runs").read_text())

    save("First", "1 + 1")
    with (tmp_path / "log").open("w") as log:
        watcher = subprocess.Popen(["fitbook", "render", "a.ipynb", "--watch"], cwd=tmp_path, stdout=log, stderr=log)
    try:
        assert shows("First", "2") == 1
        save("Second", "1 + 1")
        assert shows("Second", "2") == 1
        save("Third", "nowhere")
        eventually(lambda: "cell 3 failed" in (tmp_path / "log").read_text())
        assert shows("Second", "2") == 2
        save("Fourth", "6 * 7")
        assert shows("Fourth", "42") == 3
    finally:
        watcher.terminate()
        watcher.wait()


def notebook_of(cells):
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


BROKEN = {
    "empty": ("", "not valid JSON"),
    "cut short": (notebook_of([])[:-5], "not valid JSON"),
    "deeply nested": ("[" * 100_000, "not valid JSON"),
    "conflict": ('{\n<<<<<<< HEAD\n"cells": []\n=======\n', "merge conflict"),
    "other JSON": ("[1, 2]", "not a notebook"),
    "old format": ('{"nbformat": 3, "worksheets": []}', "nbformat 3"),
    "bad cell": (notebook_of([{"cell_type": "code", "source": 7}]), "cell 1 is damaged"),
    "too many cells": (notebook_of([{"cell_type": "raw", "source": ""}] * 10_001), "limit of 10000 cells"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_notebook_gets_a_clear_error_and_the_others_render(tmp_path, kind):
    content, message = BROKEN[kind]
    (tmp_path / "broken.ipynb").write_text(content)
    write(tmp_path / "sound.ipynb", prose("# Sound"))
    said = render(tmp_path, ".", "--no-execute", succeeds=False)
    assert "broken.ipynb" in said and message in said
    assert texts(parse(tmp_path / "rendered/index.html"), "a strong") == ["Sound"]


def test_an_oversized_notebook_is_refused(tmp_path):
    with (tmp_path / "huge.ipynb").open("wb") as sparse:
        sparse.truncate(300 << 20)
    assert "huge.ipynb: it is larger than the limit of 200 MB" in render(tmp_path, "huge.ipynb", succeeds=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.ipynb", "cannot read absent.ipynb"),
        ("empty", "empty holds no notebooks"),
        ("a.ipynb other/a.ipynb", "the same file"),
        ("a.ipynb --to docx", "slides-pdf"),
        ("a.ipynb --timeout 0", "above 0"),
        ("a.ipynb --in-place", "goes with --to ipynb"),
        ("a.ipynb --to ipynb --in-place --student", "cannot be used with"),
        ("a.ipynb --to ipynb --out .", "would write over a.ipynb"),
        ("a.ipynb --to ipynb --out link --student", "would write over a.ipynb"),
        ("a.ipynb --out a.ipynb", "cannot write"),
        ("a.ipynb --to pdf", "FITBOOK_BROWSER is no-such-browser"),
    ],
)
def test_a_mistaken_command_is_explained_and_leaves_the_source_alone(tmp_path, arguments, message):
    source = write(tmp_path / "a.ipynb", code("1 + 1", "solution"))
    before = source.read_bytes()
    write(tmp_path / "other/a.ipynb")
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to(tmp_path)
    environment = os.environ | {"FITBOOK_BROWSER": "no-such-browser"}
    assert message in render(tmp_path, *arguments.split(), succeeds=False, env=environment)
    assert source.read_bytes() == before


def test_the_source_changes_only_with_in_place(tmp_path):
    source = write(tmp_path / "a.ipynb", code("1 + 1", printed="stale"))
    render(tmp_path, "a.ipynb", "--to", "ipynb,html")
    assert results(read(source)) == ["stale"]
    render(tmp_path, "a.ipynb", "--to", "ipynb", "--in-place")
    assert results(read(source)) == ["2"]


@pytest.mark.parametrize(
    "tool", ["nbconvert --execute --to notebook in.ipynb --output out.ipynb", "papermill in.ipynb out.ipynb"]
)
def test_jupyters_own_tools_run_a_notebook_and_stop_at_a_failure(tmp_path, tool):
    def run(*cells):
        write(tmp_path / "in.ipynb", *cells)
        return subprocess.run([sys.executable, "-m", *tool.split()], cwd=tmp_path, capture_output=True, text=True)

    passed = run(*LECTURE)
    assert passed.returncode == 0, passed.stderr
    assert results(read(tmp_path / "out.ipynb")) == LECTURE_RESULTS
    failed = run(code('panic!("out of {}", "chalk");'))
    assert failed.returncode != 0 and "out of chalk" in failed.stderr


def test_in_place_keeps_a_skipped_cells_outputs_and_a_save_made_meanwhile(tmp_path):
    source = write(tmp_path / "a.ipynb", code("slow()", "skip-execution", printed="costly"), code("1 + 1"))
    render(tmp_path, "a.ipynb", "--to", "ipynb", "--in-place")
    assert results(read(source)) == ["costly", "2"]
    write(source, code('std::fs::write("a.ipynb", "newer")?;'))
    assert "saved again" in render(tmp_path, "a.ipynb", "--to", "ipynb", "--in-place", succeeds=False)
    assert source.read_text() == "newer"


def test_a_columns_name_stays_in_a_figures_alt_text(tmp_path):
    name = "a src=b onload=alert(1) x"
    page = parse(publish(tmp_path, code(f'df!("{name}" => [1.0, 2.0])?.histogram("{name}")'), flags=()))
    (image,) = page.select("img")
    assert name in image["alt"]
    assert "onload" not in image.attrs
