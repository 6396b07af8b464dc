"""`fitbook lab`, and figures that move in real JupyterLab and Notebook 7, driven in Chromium."""

import json
import os
import re
import socket
import subprocess
import sys
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from conftest import LECTURES, require
from documents import RUST, code, eventually, publish, read, write
from playwright.sync_api import expect

expect.set_options(timeout=60_000)

MARKUP = "$a$ <b>"
FIGURES = {
    "slider": 'slider("slope", 1..=5, |a| curve("f", 0, 1, |x| a as f64 * x).title(format!("Slope {a}")))?',
    "two": """sliders(("power", 1..=3), ("sign", ["plus", "minus"]), |n, sign| {
    curve("f", 0, 1, |x| x.powi(n)).title(format!("{sign} {n}"))
})?""",
    "space": 'datasets::happiness()?.scatter3d("gdp", "freedom", "score")',
    "points": f"""let towns = df!("x" => [1, 2, 3], "y" => [10, 30, 20], "side" => ["east", "west", "west"],
    "town" => ["Ayr", "{MARKUP}", "Cork"])?;
towns.scatter("x", "y").color_by("side").hover("town")""",
    "table": "towns",
}


@dataclass
class Server:
    folder: Path
    port: int
    token: str
    pid: int

    def status(self, path):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request("GET", path)
        return connection.getresponse().status


@contextmanager
def serving(command, folder, scratch):
    """Runs a Jupyter server on `folder`, with its settings and its record of open tabs in `scratch`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    names = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    # An empty token would turn Jupyter's own off.
    environment = os.environ | {name: str(scratch / name) for name in names} | {"JUPYTER_TOKEN": ""}
    if command[0] != "fitbook":
        del environment["JUPYTER_TOKEN"]
    log = scratch / "log"
    with log.open("w") as file:
        process = subprocess.Popen([*command, "--no-browser", f"--port={port}"], env=environment, stderr=file)
    try:
        eventually(lambda: "is running at" in log.read_text() or process.poll() is not None, patience=900)
        assert process.poll() is None, log.read_text()
        about = json.loads(next((scratch / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")).read_text())
        yield Server(folder, about["port"], about["token"], about["pid"])
    finally:
        process.terminate()
        process.wait(60)


def fitbook_lab(folder, scratch, *flags):
    return serving(["fitbook", "lab", folder, *flags, "--"], folder, scratch)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("lab")
    with fitbook_lab(scratch / "lectures", scratch) as server:
        yield server


@pytest.fixture(scope="module")
def notebook7(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook7")
    command = [sys.executable, "-m", "notebook", "--ip=127.0.0.1", "--allow-root", f"--notebook-dir={folder}"]
    with serving(command, folder, tmp_path_factory.mktemp("settings")) as server:
        yield server


@contextmanager
def opened(browser, server, name, route=None):
    """A notebook with its kernel ready. It must ask nothing of any other host."""
    origin, elsewhere = f"http://127.0.0.1:{server.port}/", []
    with browser.new_context(viewport={"width": 1280, "height": 1000}, has_touch=True) as context:
        context.set_default_timeout(60_000)
        context.on("request", lambda request: origin in request.url or elsewhere.append(request.url))
        page = context.new_page()
        page.goto(f"{origin}{route or f'lab/workspaces/{uuid.uuid4().hex}/tree'}/{name}?token={server.token}")
        page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for(state="attached")
        expect(page.locator(".jp-Toolbar-kernelName")).to_contain_text("fitbook")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        yield page
    assert elsewhere == []


def choose(page, menu, item):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text(item, exact=True).click()


def run_all(page):
    """Asks until the page takes it up, which it shows before the kernel answers. One that is still loading may not."""

    def is_taken_up():
        choose(page, "Run", "Run All Cells")
        page.wait_for_timeout(500)
        return any(re.search(r"[*\d]", prompt) for prompt in page.locator(".jp-InputPrompt").all_text_contents())

    eventually(is_taken_up, patience=60)


def test_it_listens_on_loopback_only_and_wants_its_token(lab):
    sockets = psutil.Process(lab.pid).net_connections()
    assert {own.laddr.ip for own in sockets if own.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert len(lab.token) >= 32
    assert [lab.status(f"/api/contents{query}") for query in ("", "?token=wrong", f"?token={lab.token}")] == [
        *(403, 403, 200)
    ]


def test_a_new_folder_gets_every_lecture(lab):
    assert sorted(path.name for path in lab.folder.glob("[0-9]*.ipynb")) == [path.name for path in LECTURES]


def test_a_handed_out_lecture_moves_before_any_cell_is_run(browser, lab):
    with opened(browser, lab, "3-quadratic.ipynb") as page:
        figure = page.locator(".fitbook-figure:has(input)").first
        figure.scroll_into_view_if_needed()
        figure.locator("input").first.press("Home")
        first = figure.locator("svg").inner_html()
        figure.locator("input").first.press("End")
        assert figure.locator("svg").inner_html() != first


def test_run_all_shows_every_figure_of_the_happiness_lecture(browser, lab):
    cells = [cell for cell in read(lab.folder / "1-happiness.ipynb").cells if cell.cell_type == "code"]
    figures = [output for cell in cells for output in cell.outputs if "image/svg+xml" in output.get("data", {})]
    with opened(browser, lab, "1-happiness.ipynb") as page:
        choose(page, "Edit", "Clear Outputs of All Cells")
        expect(page.locator(".fitbook-figure")).to_have_count(0)
        run_all(page)
        expect(page.locator(".jp-CodeCell .jp-InputPrompt").last).to_have_text(f"[{len(cells)}]:", timeout=300_000)
        pictures = page.locator(".fitbook-figure > :is(svg, img)")
        expect(pictures).to_have_count(len(figures))
        assert len(figures) >= 5
        for picture in pictures.all():
            picture.scroll_into_view_if_needed()
            assert picture.bounding_box()["height"] > 200


def test_an_untrusted_notebook_shows_still_pictures(browser, lab, tmp_path):
    cells = read(publish(tmp_path, code(FIGURES["slider"] + ".start_at(3)"), to="ipynb", flags=())).cells
    write(lab.folder / "untrusted.ipynb", *cells, metadata=RUST | {"never_signed": uuid.uuid4().hex})
    with opened(browser, lab, "untrusted.ipynb") as page:
        output = page.locator(".jp-OutputArea-output")
        expect(output).to_have_text("slope = 3", use_inner_text=True)
        assert output.get_by_alt_text("Shown at slope = 3").evaluate("image => image.naturalWidth") > 500
        expect(output.locator("input, svg, script")).to_have_count(0)


def test_students_get_no_solutions_and_their_work_is_never_overwritten(tmp_path_factory):
    folder = tmp_path_factory.mktemp("student")
    with fitbook_lab(folder, tmp_path_factory.mktemp("first"), "--student"):
        copies = sorted(folder.glob("*.ipynb"))
    assert [path.name for path in copies] == [path.name for path in LECTURES]
    for text in map(Path.read_text, copies):
        assert "Write your answer here" in text and '"solution"' not in text and "BEGIN SOLUTION" not in text
    write(copies[1], code("// My own work"))
    before = [path.read_bytes() for path in copies]
    (folder / "random.py").write_text("raise SystemExit('JupyterLab imported this')")
    with fitbook_lab(folder, tmp_path_factory.mktemp("second")):
        assert [path.read_bytes() for path in copies] == before


@pytest.fixture(scope="module", params=[("lab", None), ("notebook7", "notebooks")], ids=["JupyterLab", "Notebook 7"])
def page(request, browser):
    """All of `FIGURES` in one notebook, just run."""
    server = request.getfixturevalue(request.param[0])
    write(server.folder / "figures.ipynb", *map(code, FIGURES.values()))
    with opened(browser, server, "figures.ipynb", request.param[1]) as page:
        run_all(page)
        expect(page.locator(".jp-InputPrompt")).to_have_text([f"[{count + 1}]:" for count in range(len(FIGURES))])
        expect(page.locator(".jp-OutputArea table")).to_have_count(1)
        yield page


def figure_of(page, name):
    figure = page.locator(".fitbook-figure").nth(list(FIGURES).index(name))
    figure.evaluate("figure => figure.scrollIntoView({ block: 'center' })")
    figure.hover(position={"x": 2, "y": 2})
    return figure


def place(element, across=0.5):
    box = element.bounding_box()
    return box["x"] + box["width"] * across, box["y"] + box["height"] / 2


def drag_by_mouse(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def drag_by_touch(page, start, end):
    screen = page.context.new_cdp_session(page)
    middle = [(one + other) / 2 for one, other in zip(start, end, strict=True)]
    for kind, points in ("touchStart", [start]), ("touchMove", [middle]), ("touchMove", [end]), ("touchEnd", []):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]})


each_pointer = pytest.mark.parametrize("drag", [drag_by_mouse, drag_by_touch], ids=["mouse", "touch"])


def shows(figure, title):
    expect(figure.locator("svg").get_by_text(title, exact=True)).to_be_visible()


@each_pointer
def test_dragging_a_slider_changes_the_curve_but_not_the_axes_or_other_figures(page, drag):
    def drawn():
        labels = [text for text in figure.locator("svg text").all_text_contents() if "Slope" not in text]
        paths = figure.locator("svg path").evaluate_all("paths => paths.map(path => path.outerHTML)")
        return labels, page.locator(".fitbook-figure").nth(1).inner_html(), paths

    figure = figure_of(page, "slider")
    slider = figure.get_by_role("slider", name="slope")
    slider.press("Home")
    shows(figure, "Slope 1")
    before = drawn()
    drag(page, place(slider, 0.015), place(slider, 0.75))
    shows(figure, "Slope 4")
    expect(figure.locator("output")).to_have_text("4")
    assert [old == new for old, new in zip(before, drawn(), strict=True)] == [True, True, False]


def test_keys_move_a_slider_and_not_jupyters_selection(page):
    figure = figure_of(page, "slider")
    figure.get_by_role("slider").focus()
    for key, slope in ("End", 5), ("ArrowLeft", 4), ("ArrowDown", 3), ("Home", 1), ("ArrowUp", 2):
        page.keyboard.press(key)
        shows(figure, f"Slope {slope}")
    expect(figure.get_by_role("slider")).to_be_focused()


def test_play_shows_each_frame_in_turn_and_stops_at_the_last(page):
    figure = figure_of(page, "slider")
    figure.get_by_role("slider").press("Home")
    titles = figure.locator("svg").evaluate_handle("""svg => {
        const titles = [];
        const record = () => titles.push(svg.textContent.match(/Slope \\d/)[0]);
        new MutationObserver(record).observe(svg, { childList: true });
        return titles;
    }""")
    figure.get_by_role("button", name="Play").click()
    shows(figure, "Slope 5")
    expect(figure.locator("button")).to_have_text("Play")
    assert titles.json_value() == ["Slope 2", "Slope 3", "Slope 4", "Slope 5"]


def test_two_sliders_choose_a_frame_together(page):
    figure = figure_of(page, "two")
    shows(figure, "plus 1")
    for name, key, title in ("power", "End", "plus 3"), ("sign", "End", "minus 3"), ("power", "ArrowLeft", "minus 2"):
        figure.get_by_role("slider", name=name).press(key)
        shows(figure, title)
    assert figure.locator("output").all_inner_texts() == ["2", "minus"]


def positions(figure):
    """Where each point of a 3D figure is drawn, in an order that turning does not change."""
    found = "dots => dots.map(dot => [dot.dataset.at, dot.cx.baseVal.value, dot.cy.baseVal.value])"
    _, across, down = zip(*sorted(figure.locator("circle[data-at]").evaluate_all(found)), strict=True)
    return across, down


def moved(before, after):
    return sum(abs(old - new) > 1 for old, new in zip(before, after, strict=True))


@each_pointer
def test_dragging_turns_a_3d_figure_and_dragging_back_restores_it(page, drag):
    figure = figure_of(page, "space")
    before, _ = positions(figure)
    start, end = place(figure, 0.4), place(figure, 0.6)
    drag(page, start, end)
    eventually(lambda: moved(before, positions(figure)[0]) > 140, patience=30)
    drag(page, end, start)
    eventually(lambda: moved(before, positions(figure)[0]) == 0, patience=30)


def test_arrows_turn_and_tilt_a_3d_figure(page):
    figure = figure_of(page, "space")
    across, down = positions(figure)
    figure.locator("svg").press("ArrowDown")
    assert moved(across, positions(figure)[0]) == 0 and moved(down, positions(figure)[1]) > 100
    page.keyboard.press("ArrowRight")
    assert moved(across, positions(figure)[0]) > 100


def test_a_point_tells_its_values_to_mouse_touch_and_keys(page):
    def tells(*lines):
        eventually(lambda: set(lines) <= set(figure.locator(".fitbook-tip").text_content().split("\n")), patience=30)

    figure = figure_of(page, "points")
    page.mouse.move(*place(figure.locator("[data-tip*=Cork]")))
    tells("town: Cork", "x: 3", "y: 20")
    page.mouse.move(0, 0)
    expect(figure.locator(".fitbook-tip")).to_be_hidden()
    page.touchscreen.tap(*place(figure.locator("[data-tip*=Ayr]")))
    tells("town: Ayr", "x: 1", "y: 10")
    figure.locator("svg").press("ArrowRight")
    tells(f"town: {MARKUP}", "x: 2", "y: 30")


def test_a_legend_entry_hides_its_series_and_brings_it_back(page):
    figure = figure_of(page, "points")
    points, west = figure.locator("[data-tip]:visible"), figure.get_by_role("button", name="west")
    expect(points).to_have_count(3)
    west.click()
    expect(points).to_have_count(1)
    expect(points).to_have_attribute("data-tip", re.compile("Ayr"))
    west.press("Enter")
    expect(points).to_have_count(3)


def test_markup_and_dollars_in_a_table_stay_text(page):
    table = page.locator(".jp-OutputArea table")
    table.scroll_into_view_if_needed()
    expect(table.locator("td:last-child")).to_have_text(["Ayr", MARKUP, "Cork"])
    expect(table.locator("b, mjx-container")).to_have_count(0)


def test_shift_enter_on_a_slider_still_runs_its_cell(page):
    figure = figure_of(page, "slider")
    figure.get_by_role("slider").click()
    shows(figure, "Slope 3")
    page.keyboard.press("Shift+Enter")
    shows(figure, "Slope 1")


def test_an_installed_lab_starts_with_no_network(lab, tmp_path):
    require(subprocess.run(["unshare", "-rn", "true"]).returncode == 0, "leave to cut off the network")
    # A new network has its loopback down. This is netdevice(7)'s SIOCSIFFLAGS with IFF_UP.
    loopback_up = "fcntl.ioctl(own := socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"
    script = f"import fcntl, os, socket, struct, sys; {loopback_up}; os.execvp(sys.argv[1], sys.argv[1:])"
    command = ["unshare", "-rn", sys.executable, "-c", script, "fitbook", "lab", tmp_path / "lectures", "--"]
    with serving(command, tmp_path / "lectures", tmp_path) as server:
        assert (server.folder / LECTURES[0].name).exists()
