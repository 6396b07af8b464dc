"""Tab, Shift-Tab and the commands."""

import re

import pytest
from kernels import Kernel

SETUP = """
let happy = datasets::happiness()?;
let marks = df!("exam mark" => [1.0], "größe" => [2.0], "hours.studied" => [3.0])?;
let line = Linear::new("score ~ gdp").fit(&happy)?;
let numbers = vec![1.0];
let θ_start = 0.5;
/// Twice as much.
fn doubled(x: f64) -> f64 { 2.0 * x }
struct Pupil { age: u8 }
impl Pupil { fn greet(&self) {} }
let pupil = Pupil { age: 9 };
"""

# The cursor stands at ‸, or else at the end. Beside each text is all that Tab can make of it.
COMPLETIONS = {
    "variable": ("1 + numb", ["1 + numbers"]),
    "variable of this cell": ("let brand_new = 1;\nbrand_", ["let brand_new = 1;\nbrand_new"]),
    "variable that is not ASCII": ("θ", ["θ_start"]),
    "own function": ("doubl", ["doubled"]),
    "own field and method": ("pupil.", ["pupil.age", "pupil.greet"]),
    "function": ("read_ta", ["read_table"]),
    "verb": ("happy.train_t", ["happy.train_test_split"]),
    "polars method": ("happy.heig", ["happy.height"]),
    "method of a fit": ("line.standard_e", ["line.standard_errors"]),
    "method of a vector": ("numbers.pu", ["numbers.push"]),
    "no method of another type": ("numbers.train_t", []),
    "chain": ('happy.scatter("gdp", "score")\n    .x_ra', ['happy.scatter("gdp", "score")\n    .x_range']),
    "chain through ?": ("datasets::happiness()?.random_r", ["datasets::happiness()?.random_rows"]),
    "chain of polars": ("happy.lazy().group_by_st", ["happy.lazy().group_by_stable"]),
    "expression": ('col("gdp").ali', ['col("gdp").alias']),
    "path": ("datasets::happ", ["datasets::happiness"]),
    "constructor": ("Linear::ne", ["Linear::new"]),
    "path of the standard library": ("use std::coll", ["use std::collections"]),
    "constructor of the standard library": ("Vec::ne", ["Vec::new"]),
    "column": ('happy.values("gen', ['happy.values("generosity']),
    "column before a closing quote": ('happy.scatter("gdp", "sc‸")', ['happy.scatter("gdp", "score")']),
    "column of the frame named": ('marks.values("g', ['marks.values("größe']),
    "column with a space": ('marks.values("exam m', ['marks.values("exam mark']),
    "target": ('Linear::new("sc', ['Linear::new("score']),
    "term": ('Linear::new("score ~ gdp + log(fr', ['Linear::new("score ~ gdp + log(freedom']),
    "term with a space": ('Linear::new("größe ~ ex', ['Linear::new("größe ~ `exam mark`']),
    "term with a dot": ('Linear::new("größe ~ hours.s', ['Linear::new("größe ~ hours.studied']),
    "file": ('read_table("data/ma', ['read_table("data/marks.csv']),
    "after text that is not ASCII": ('let s = "é😀"; numb‸.len()', ['let s = "é😀"; numbers.len()']),
    "after a quote in a comment": ('// a " mark\nnumb', ['// a " mark\nnumbers']),
    "command": (":re", [":replay"]),
}

INSPECTIONS = {
    "verb": ("happy.train_test‸_split(0.2, 1)", r"fn train_test_split\(&self, .*\n\n\w+"),
    "among the arguments": ("happy.train_test_split(0.2, ", r"fn train_test_split\("),
    "inside a string": ('happy.values("gd', r"fn values\("),
    "chain": ('Linear::new("é ~ x").ridge', r"fn ridge\("),
    "polars method": ("happy.head", r"fn head\(&self.*\n\n\w+"),
    "type": ("GradientDescent", r"struct GradientDescent\n\n\w+"),
    "frame": ("happy", r"happy: DataFrame\n\n155 rows.*country, rank, score"),
    "own function": ("doubled(", r"fn doubled\(x: f64\) -> f64\n\nTwice as much\."),
}


@pytest.fixture(scope="module")
def lecture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lecture")
    (folder / "data").mkdir()
    (folder / "data/marks.csv").touch()
    with Kernel(cwd=folder) as kernel:
        kernel.ok(SETUP)
        yield kernel


def ask(request, text):
    before, _, after = text.partition("‸")
    reply = request(before + after, len(before), reply=True, timeout=60)["content"]
    assert reply["status"] == "ok"
    return reply


def completed(kernel, text):
    reply, code = ask(kernel.client.complete, text), text.replace("‸", "")
    return sorted(code[: reply["cursor_start"]] + match + code[reply["cursor_end"] :] for match in reply["matches"])


def shown(kernel, command):
    (display,) = kernel.ok(command).of_kind("display_data")
    return display["data"]["text/plain"]


@pytest.mark.parametrize(("text", "results"), COMPLETIONS.values(), ids=COMPLETIONS)
def test_tab_completes(lecture, text, results):
    assert completed(lecture, text) == results


@pytest.mark.parametrize(("text", "pattern"), INSPECTIONS.values(), ids=INSPECTIONS)
def test_shift_tab_shows_the_signature_and_the_docs(lecture, text, pattern):
    assert re.search(pattern, ask(lecture.client.inspect, text)["data"].get("text/plain", ""))


def test_shift_tab_finds_nothing_for_an_unknown_name(lecture):
    assert ask(lecture.client.inspect, "unheard_of")["found"] is False


def test_help_answers_at_every_place_in_broken_text(lecture):
    text = 'let é = ("😀\\"`ö ~ \'"\').?.x(::)) // "\n:let let ;é.'
    for cursor in range(len(text) + 1):
        marked = f"{text[:cursor]}‸{text[cursor:]}"
        reply = ask(lecture.client.complete, marked)
        assert reply["cursor_start"] <= reply["cursor_end"] == cursor
        ask(lecture.client.inspect, marked)


def test_help_answers_while_a_cell_runs(lecture, tmp_path):
    go = tmp_path / "go"
    request = lecture.client.execute(f'while !std::fs::exists(r"{go}")? {{}} happy.height()')
    try:
        assert completed(lecture, 'happy.values("gen') == ['happy.values("generosity']
        assert ask(lecture.client.inspect, "read_table")["found"]
    finally:
        go.touch()
    assert lecture.collect([request])[0].value == "155"


def test_help_fits_one_screen_and_its_examples_run(kernel):
    tour = shown(kernel, ":help")
    assert len(tour.splitlines()) <= 24
    assert all(command in tour for command in [":vars", ":dep", ":replay", ":clear"])
    rows = re.findall(r"^  [A-Z]\w+ +(.*)", tour, re.MULTILINE)
    examples = [part for row in rows for part in re.split(" {3,}", row) if not re.match("also|let mine", part)]
    assert len(examples) > 10
    kernel.ok("\n".join(part if part.startswith("let ") else f"let _ = &{part};" for part in examples))


def test_vars_lists_types_and_shapes(kernel):
    kernel.ok("let mut df = datasets::happiness()?; let names = vec![String::new()]; let x = 0.5;")
    kernel.ok("df = df.head(Some(3));")
    assert shown(kernel, ":vars").splitlines() == ["df     DataFrame, 3 × 10 (mut)", "names  Vec<String>", "x      f64"]


def test_clear_forgets_variables_functions_and_what_replay_would_run(kernel):
    kernel.ok("let unusual = 1; fn unusual_too() {}")
    kernel.ok(":clear")
    kernel.ok(":replay")
    assert shown(kernel, ":vars") == "There are no variables yet."
    assert completed(kernel, "unusu") == []
    assert "cannot find function" in kernel.fails("unusual_too()")
