"""The course in `notebooks/`: it runs, its committed outputs are current, and it is fit to hand out."""

import base64
import re
import shutil
from decimal import Decimal

import nbformat
import pytest
from bs4 import BeautifulSoup
from conftest import LECTURES, ROOT
from documents import read, render, results
from nbclient import NotebookClient

NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
each_lecture = pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)


def tags(cell):
    return cell.metadata.get("tags", [])


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def is_close(old, new, is_drawing):
    """Processors differ in rounding: in the last digit shown, in what should be zero, and by a unit of a drawing."""
    old, new = Decimal(old), Decimal(new)
    last_digit = Decimal(10) ** min(old.as_tuple().exponent, new.as_tuple().exponent)
    allowed = last_digit if is_drawing or last_digit != 1 else 0
    return abs(old - new) <= max(allowed, Decimal("1e-9") * max(1, abs(old)))


def difference(old, new, is_drawing=False):
    """The first place where two texts differ by more than rounding, or nothing."""
    old, new = NUMBER.split(old), NUMBER.split(new)
    for place, pair in enumerate(zip([*old, "0", "end"], [*new, "0", "end"], strict=False)):
        if pair[0] != pair[1] and not (place % 2 and is_close(*pair, is_drawing)):
            return tuple("".join(parts[max(0, place - 4) : place + 4])[:300] for parts in (old, new))
    return None


def forms(cell):
    """The kind and text of all that a cell shows. Errors go by name, since compilers word them variously."""
    found = []
    for output in cell.outputs:
        if output.output_type == "error":
            found.append(("error", output.ename))
        elif output.output_type == "stream":
            before = found.pop()[1] if found and found[-1][0] == output.name else ""
            found.append((output.name, before + output.text))
        else:
            found += sorted((mime, text) for mime, text in output.data.items() if text)

    def unpacked(text):
        text = re.sub(r"svg\+xml;base64,([\w+/=]+)", lambda svg: base64.b64decode(svg[1]).decode(), text)
        return re.sub(r"png;base64,[\w+/=]+", "png", text)

    return [(kind, unpacked(text)) for kind, text in found]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("θ = 2.1842", "θ = 2.1843", True),
        ("0.3000000000000004", "0.3000000000000009", True),
        ("error 2.2e-16", "error -4.4e-15", True),
        ("θ = 2.1842", "θ = 2.1852", False),
        ("124 rows", "125 rows", False),
        ("2 rows", "2 columns", False),
        ("1, 2", "1, 2, 3", False),
    ],
)
def test_only_rounding_is_forgiven(old, new, is_same):
    assert (difference(old, new) is None) == is_same


def test_the_course_has_seven_lectures():
    assert [path.stem[:2] for path in LECTURES] == [f"{number}-" for number in range(7)]


@each_lecture
def test_the_kernel_gives_the_committed_outputs(path, tmp_path):
    shutil.copytree(path.parent, tmp_path, dirs_exist_ok=True)
    fresh = NotebookClient(read(path), timeout=300).execute(cwd=tmp_path)
    for number, (stored, ran) in enumerate(zip(read(path).cells, fresh.cells, strict=True), 1):
        if stored.cell_type != "code":
            continue
        advice = f"cell {number} is stale: run `fitbook render notebooks --to ipynb --in-place`"
        assert [kind for kind, _ in forms(stored)] == [kind for kind, _ in forms(ran)], advice
        for (_, old), (_, new) in zip(forms(stored), forms(ran), strict=True):
            assert difference(old, new, is_drawing="<svg" in old) is None, advice


@each_lecture
def test_it_is_valid_and_small(path):
    nbformat.validate(read(path))
    assert path.stat().st_size < 1_500_000


@each_lecture
def test_only_the_cells_that_are_meant_to_fail_do(path):
    cells = [cell for cell in read(path).cells if cell.cell_type == "code"]
    failing = [cell.source for cell in cells if any(output.output_type == "error" for output in cell.outputs)]
    assert failing == [cell.source for cell in cells if "raises-exception" in tags(cell)]


@each_lecture
def test_it_has_solutions_and_every_check_says_correct(path):
    notebook = read(path)
    assert sum("solution" in tags(cell) or "BEGIN SOLUTION" in cell.source for cell in notebook.cells) >= 2
    checks = sum(len(re.findall(r"^\s*check\(", cell.source, re.M)) for cell in notebook.cells if "outputs" in cell)
    verdicts = re.findall(r"✓ Correct|✗ Not yet", "".join(results(notebook)))
    assert set(verdicts) == {"✓ Correct"} and len(verdicts) >= checks


@each_lecture
def test_every_figure_has_alt_text(path):
    figures = [output.data for output in outputs(read(path)) if "image/svg+xml" in output.get("data", {})]
    alts = [BeautifulSoup(figure["text/html"], "html.parser").img["alt"] for figure in figures]
    assert alts and [alt for alt in alts if len(alt.split()) < 3] == []


def test_the_course_renders_with_no_warning_and_its_handouts_keep_the_teaching(tmp_path):
    assert render(tmp_path, ROOT / "notebooks", "--no-execute", "--to", "html,slides") == ""
    assert render(tmp_path, ROOT / "notebooks", "--no-execute", "--to", "ipynb", "--student") == ""
    for path in LECTURES:
        handout = read(tmp_path / "rendered" / path.name)
        assert not any("solution" in tags(cell) or "BEGIN SOLUTION" in cell.source for cell in handout.cells)
        assert len(outputs(handout)) > len(outputs(read(path))) / 2, f"{path.name} lost most of its outputs"
