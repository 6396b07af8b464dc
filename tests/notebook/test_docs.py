"""The Rust in the manual runs."""

import re

import pytest
from kernels import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [(page.name, code) for page in PAGES for code in re.findall(r"(?s)```rust\n(.*?)```", page.read_text())]


@pytest.mark.parametrize("code", [pytest.param(code, id=page) for page, code in EXAMPLES])
def test_an_example_runs_with_no_warning(kernel, code):
    ran = kernel.ok(code)
    assert ran.outputs
    assert ran.stream("stderr") == ""
    assert "Not yet" not in str(ran.outputs)


def test_every_link_leads_to_a_file():
    links = [page.parent / link for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []
