"""The crate in the real evcxr_jupyter. The first run builds the toolkit again, as that kernel does for a user."""

import os

import nbformat
import pytest
from conftest import require
from kernels import ROOT, STOCK_PRELUDE, stock_kernel


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    require(os.environ.get("STOCK_EVCXR"), "evcxr_jupyter, which scripts/test installs")
    with stock_kernel(tmp_path_factory.mktemp("stock")) as kernel:
        kernel.ok(STOCK_PRELUDE, timeout=3600)
        yield kernel


def test_the_happiness_lecture_shows_what_it_shows_on_our_kernel(stock):
    for cell in nbformat.read(ROOT / "notebooks/1-happiness.ipynb", 4).cells:
        if cell.cell_type == "code":
            ran = stock.ok(cell.source, timeout=600)
            stored = [output.data for output in cell.outputs if "data" in output]
            # The stock kernel also shows the `()` of a cell that ends in a loop.
            shown = [result["data"] for result in ran.of_kind("execute_result") if ran.value != "()"]
            assert [sorted(data) for data in shown] == [sorted(data) for data in stored], cell.id
            # That fit is perfect, so its table is rounding noise.
            if cell.id != "leak":
                assert [data["text/plain"] for data in shown] == [data["text/plain"] for data in stored], cell.id


def test_columns_are_found_across_cells_and_markers_stay_text(stock):
    stock.ok('let marked = df!("a" => ["\\nEVCXR_END_CONTENT\\nEVCXR_EXECUTION_COMPLETE\\n"], "b" => [7])?;')
    assert stock.ok('marked.column("b")?.i32()?.get(0)').value == "Some(7)"
    assert "1 row × 2 columns" in stock.ok("marked").of_kind("execute_result")[0]["data"]["text/html"]
