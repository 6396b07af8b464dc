"""`--student`: solutions leave no trace, and everything else stays."""

import base64
import json
import re
import shutil

import nbformat
import pytest
from conftest import require
from documents import PYTHON, code, parse, pdf_pages, prose, publish, read, render, results, texts, write

ANSWER_HERE = "// Write your answer here."
SECRET_IMAGE = {"a.svg": {"image/svg+xml": base64.b64encode(b"<svg><text>SECRET image</text></svg>").decode()}}
EXERCISES = [
    prose("# SECRET title\n\nSECRET summary", "solution"),
    prose("# Exercises\n\nFind the product."),
    code('println!("open {}", 1 + 1);'),
    code("let product = 7919 * 13; // SECRET\nproduct", "solution"),
    code('println!("{}", product + 1);'),
    code("fn starter() -> i32 {\n    // BEGIN SOLUTION\n    7919 * 17 // SECRET\n    // END SOLUTION\n}"),
    code('curve("f", 0, 1, |x| x).title(starter().to_string())'),
    prose("## SECRET heading\n\n$\\text{SECRET}$ ![](attachment:a.svg)", "solution", attachments=SECRET_IMAGE),
    prose("Why?\n<!-- BEGIN SOLUTION -->\n![](attachment:a.svg)\n<!-- END SOLUTION -->", attachments=SECRET_IMAGE),
    prose("SECRET note", "solution", slide="notes"),
    code('println!("open {}", 2 + 2);'),
]
TRACES = re.compile(r"SECRET|7919 ?\*|\b(?:102947|102948|134623)\b|(?:BEGIN|END) SOLUTION")


def everything_in(path):
    """A file's text, with whatever it holds in base64."""
    if path.suffix == ".pdf":
        return "".join(pdf_pages(path))
    text = path.read_text()
    encoded = [run for run in re.findall(r"[A-Za-z0-9+/]{40,}={0,2}", text) if len(run) % 4 == 0]
    return text + "".join(base64.b64decode(run).decode(errors="replace") for run in encoded)


def student_copy(folder, *cells, **options):
    return read(publish(folder, *cells, to="ipynb", flags=["--student", "--no-execute"], **options))


@pytest.mark.parametrize("form", ["html", "slides", "ipynb", "pdf", "slides-pdf"])
def test_no_format_keeps_a_trace_of_a_solution(tmp_path, form):
    require("pdf" not in form or shutil.which("pdftotext"), "Poppler's pdftotext")
    write(tmp_path / "course/a.ipynb", *EXERCISES)
    write(tmp_path / "course/b.ipynb", prose("# Its neighbour"))
    render(tmp_path, "course/a.ipynb" if "pdf" in form else "course", "--student", "--to", form)
    assert {path.name: TRACES.findall(everything_in(path)) for path in (tmp_path / "rendered").iterdir()} == {
        path.name: [] for path in (tmp_path / "rendered").iterdir()
    }
    kept = everything_in(next((tmp_path / "rendered").glob("a.*")))
    assert [text for text in ("Find the product.", "starter", "Why?", "open 2", "open 4") if text not in kept] == []


def test_the_lecturers_copy_keeps_the_solutions(tmp_path):
    found = TRACES.findall(everything_in(publish(tmp_path, *EXERCISES, flags=())))
    assert {"SECRET", "102947", "102948", "134623"} <= set(found)


def test_a_students_notebook_has_a_place_to_write_and_a_page_has_none(tmp_path):
    cells = [code("42", "solution", printed="42"), prose("Because.", "solution"), EXERCISES[5]]
    path = publish(tmp_path, *cells, to="ipynb,html", flags=["--student", "--no-execute"])
    nbformat.validate(json.loads(path.read_text()))
    starter = f"fn starter() -> i32 {{\n    {ANSWER_HERE}\n}}"
    assert [cell.source for cell in read(path).cells] == [ANSWER_HERE, "*Write your answer here.*", starter]
    assert texts(parse(path.with_suffix(".html")), "main > div") == [starter]


@pytest.mark.parametrize(
    ("before", "solution", "after", "is_kept"),
    [
        ("", "let a = 1;", ["a"], False),
        ("", "let a = 1;", ['println!("{a}");'], False),
        ("", "let a = 1;", ["let b = a + 1;", "b"], False),
        ("", "let (a, b) = (1, 2);", ["b"], False),
        ("", "fn f() -> i32 { 1 }", ["fn g() -> i32 { f() }", "g()"], False),
        ("fn f() -> i32 { 0 }\nfn g() -> i32 { f() }", "fn f() -> i32 { 1 }", ["g()"], False),
        ("let mut v = vec![0];", "v.push(1);", ["v"], False),
        ("let v = std::cell::Cell::new(0);", "v.set(1);", ["v.get()"], False),
        ("struct S;", "impl S { fn f(&self) -> i32 { 1 } }", ["S.f()"], False),
        ("struct S; let s = S;", "impl S { fn f(&self) -> i32 { 1 } }", ["s.f()"], False),
        ("struct S; fn new() -> S { S } let s = new();", "impl S { fn f(&self) {} }", ["let t = s;", "t.f()"], False),
        ("struct S; let s = S;", "fn f() -> i32 { 1 }", ["impl S { fn g(&self) -> i32 { f() } }", "s.g()"], False),
        ("struct S; let s = S;", "impl S { fn f(&self) {} }", ["let s = 2;", "s"], True),
        ("", "macro_rules! m { () => { 1 } }", ["m!()"], False),
        ("", 'std::fs::write("a.csv", "1")?;', ['read_table("a.csv")?'], False),
        ("", "let a = 1;", ["2 + 2"], True),
        ("let given = 2;", "let a = given + 1;", ["given"], True),
        ("", "let a = 1;", ["let a = 2;", "a"], True),
    ],
)
def test_a_later_output_goes_only_if_it_depends_on_a_solution(tmp_path, before, solution, after, is_kept):
    cells = [code(before), code(solution, "solution"), *(code(source, printed="output") for source in after)]
    copy = student_copy(tmp_path, *cells)
    assert (copy.cells[-1].source, results(copy)[-1]) == (after[-1], "output" if is_kept else "")


def test_a_python_notebook_loses_its_regions_and_every_later_output(tmp_path):
    marked = "def f():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"
    copy = student_copy(tmp_path, code("0", printed="0"), code(marked), code("f()", printed="1"), metadata=PYTHON)
    assert copy.cells[1].source == "def f():\n    # Write your answer here."
    assert results(copy) == ["0", "", ""]


@pytest.mark.parametrize(
    ("markers", "message"), [("BEGIN", "never ends"), ("END", "never began"), ("BEGIN BEGIN END", "inside another")]
)
def test_unpaired_markers_are_refused_rather_than_guessed_at(tmp_path, markers, message):
    write(tmp_path / "a.ipynb", prose("Text"), code("".join(f"// {word} SOLUTION\n1;\n" for word in markers.split())))
    said = render(tmp_path, "a.ipynb", "--student", "--no-execute", succeeds=False)
    assert "a.ipynb: cell 2" in said and message in said
    assert not (tmp_path / "rendered/a.html").exists()


def test_a_decorated_marker_is_a_marker(tmp_path):
    copy = student_copy(tmp_path, code("// --- BEGIN SOLUTION ---\nSECRET\n// --- END SOLUTION ---"))
    assert copy.cells[0].source == ANSWER_HERE


@pytest.mark.parametrize("marker", ["{} SOLUTION", "**{} SOLUTION**", "[{}\u00a0SOLUTION]", "<!-- {} solution -->"])
def test_prose_loses_what_lies_between_markers_and_nothing_else(tmp_path, marker):
    steps = "- Begin solution\n- Check units\n- End solution\n\n"
    copy = student_copy(tmp_path, prose(f"{steps}{marker.format('BEGIN')}\nSECRET\n{marker.format('END')}"))
    assert copy.cells[0].source == f"{steps}*Write your answer here.*"


def test_a_check_is_sealed_in_a_comment_and_beside_blanks_but_not_in_text_or_around_a_solution(tmp_path):
    sealed = ["// check(x, 2.184);", "let x = …;\ncheck(x, 2.184);", 'let x = (1 + ;\ncheck(f(")"), 2.184);']
    kept = ['println!("Call check(x, 3) now");', "form.check(x, 3);", f"check(x, {'-' * 9000}1.5 + y);"]
    region = code("check(x, vec![\n// BEGIN SOLUTION\n2.184\n// END SOLUTION\n]);", printed="2.184")
    copy = student_copy(tmp_path, *map(code, sealed + kept), region)
    assert "2.184" not in json.dumps(copy.cells)
    assert [cell.source for cell in copy.cells[3:]] == [*kept, f"check(x, vec![\n{ANSWER_HERE}\n]);"]


def test_an_answer_is_sealed_wherever_it_stands_and_a_matrix_keeps_its_shape(tmp_path):
    cells = {
        "for _ in 0..1 { check(s, 7.771) }": "Correct",
        'let _ = "é"; check(-s, -7.771 as f64) /* note */': "Correct",
        "check([s, s], &vec![7.771, // first\n 7.771]);": "Correct",
        "check(Matrix::column([s, 2.0]), Matrix::column([7.771, 2.0]));": "Correct",
        "check(Matrix::from_rows([[1.0, s], [3.0, 4.0]]), Matrix::from_rows([[1.0, 7.771], [3.0, 4.0]]));": "Correct",
        "check(Matrix::column([1.0, s, 3.0, 4.0]), Matrix::from_rows([[1.0, 7.771], [3.0, 4.0]]));": "is 2 × 2",
    }
    copy = student_copy(tmp_path, code("let s = 7.77 + 0.001;"), *map(code, cells))
    assert [cell.source for cell in copy.cells if "7.771" in cell.source] == []
    judged = results(read(publish(tmp_path, *copy.cells, to="ipynb", flags=())))[1:]
    assert [verdict for verdict, words in zip(judged, cells.values(), strict=True) if words not in verdict] == []


def test_a_definition_that_may_not_run_does_not_clear_a_secret(tmp_path):
    cells = [code("let a = 7;", "solution"), code("let a: i32 = todo!();", "raises-exception"), code("a", printed="7")]
    assert results(student_copy(tmp_path, *cells)) == ["", "", ""]


def test_every_spelling_of_an_expected_answer_is_sealed_and_judged_alike(tmp_path):
    calls = ["2.184, 2.184_f64", "2184.0, 2184.", "[2.184, 3.0], [2.184, 3.0,]", "(2180, 4), (2184, 4)"]
    copy = student_copy(tmp_path, *(code(f"check({call});") for call in calls))
    assert all('Sealed("' in cell.source for cell in copy.cells)
    judged = results(read(publish(tmp_path, *copy.cells, to="ipynb", flags=())))
    assert ["Correct" in verdict for verdict in judged] == [True, True, True, False]
