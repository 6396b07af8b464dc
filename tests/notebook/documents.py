"""Writing notebooks, rendering them with the installed command, and reading what comes out."""

import subprocess
import time

import nbformat
from bs4 import BeautifulSoup
from nbformat import v4

RUST = {"kernelspec": {"name": "fitbook", "language": "rust", "display_name": "Rust (fitbook)"}}
PYTHON = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}


def metadata_of(tags, slide):
    return ({"tags": list(tags)} if tags else {}) | ({"slideshow": {"slide_type": slide}} if slide else {})


def prose(source, *tags, slide=None, **fields):
    return v4.new_markdown_cell(source, metadata=metadata_of(tags, slide), **fields)


def code(source, *tags, slide=None, printed=None, shown=None):
    """A code cell, with the text that it `printed` and the forms that it has `shown` as its stored outputs."""
    outputs = [v4.new_output("stream", text=printed)] if printed else []
    outputs += [v4.new_output("display_data", data=shown)] if shown else []
    return v4.new_code_cell(source, metadata=metadata_of(tags, slide), outputs=outputs)


def write(path, *cells, metadata=RUST):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(v4.new_notebook(cells=list(cells), metadata=metadata), path)
    return path


def read(path):
    return nbformat.read(path, as_version=4)


def render(folder, *arguments, succeeds=True, **options):
    """Runs `fitbook render` in `folder`, and gives what it wrote to standard error."""
    command = ["fitbook", "render", *arguments]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, **options)
    assert (run.returncode == 0) == succeeds, run.stderr
    assert "panicked at crates" not in run.stderr
    return run.stderr


def publish(folder, *cells, to="html", flags=("--no-execute",), metadata=RUST):
    """Renders these cells as a notebook, with no warning, and gives the path of the first format."""
    write(folder / "lecture.ipynb", *cells, metadata=metadata)
    assert "warning" not in render(folder, "lecture.ipynb", "--to", to, *flags)
    first = to.split(",")[0]
    return folder / "rendered" / f"lecture.{ {'slides': 'slides.html', 'slides-pdf': 'slides.pdf'}.get(first, first) }"


def parse(path):
    return BeautifulSoup(path.read_text(), "html.parser")


def texts(document, selector):
    return [element.get_text().strip() for element in document.select(selector)]


def results(notebook):
    """Each code cell's outputs as plain text. An error is given by its name."""

    def text(output):
        return output.get("text") or output.get("ename") or output.data.get("text/plain", "")

    return ["".join(map(text, cell.outputs)).strip() for cell in notebook.cells if cell.cell_type == "code"]


def pdf_pages(path):
    """The text of each page."""
    return subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True).split("\f")[:-1]


def eventually(find, patience=120):
    """Waits for `find` to give something, and gives that."""
    deadline = time.monotonic() + patience
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found
