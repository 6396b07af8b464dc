"""Rendered pages, slides and PDF, read as text and in a browser."""

import base64
import io
import re
import shutil
import subprocess

import pytest
from conftest import require
from documents import code, parse, pdf_pages, prose, publish, read, render, texts, write
from PIL import Image
from playwright.sync_api import expect

WIDE_TABLE = "<table><tr>" + "".join(f"<td>column{number}</td>" for number in range(24)) + "</tr></table>"
LONG_SUM = " + ".join(f"x_{{{number}}}" for number in range(40))
AWKWARD = [
    prose("## Long prose\n\n" + "\n\n".join(f"Paragraph{number} " + "word " * 40 for number in range(16))),
    prose(f"## Wide things\n\n$${LONG_SUM}$$\n\n`{'long_name_' * 12}`"),
    code(f"let line = [{'1000, ' * 60}end_of_line];", shown={"text/html": WIDE_TABLE}),
    code("many_lines()", printed="".join(f"line{number}\n" for number in range(45))),
]


def png(width):
    Image.new("RGB", (width, 10), "red").save(file := io.BytesIO(), "png")
    return file.getvalue()


@pytest.fixture(scope="module")
def lecture(tmp_path_factory):
    """The cells of a lecture that has been run."""
    cells = [
        prose("# Happiness\n\nA line is $\\theta_0 + \\theta_1 x$.\n\n## The data"),
        code("// Load it\nlet df = datasets::happiness()?;\ndf"),
        prose("## Figures\n\n### A slider"),
        code('slider("bins", [5, 10, 20], |bins| df.histogram("score").bins(bins).title(format!("{bins} bins")))?'),
        prose("### In *three* dimensions"),
        code('df.scatter3d("gdp", "freedom", "score")'),
    ]
    return read(publish(tmp_path_factory.mktemp("lecture"), *cells, to="ipynb", flags=())).cells


@pytest.fixture
def visit(browser):
    """Opens a file. Afterwards it must have fetched nothing, and tried to fetch nothing, and had no error."""
    pages, problems = [], []

    def open_(path, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_
    for page in pages:
        page.close()
    assert problems == []


def style(page, selector, name):
    return page.locator(selector).first.evaluate("(element, name) => getComputedStyle(element)[name]", name)


@pytest.mark.parametrize("form", ["html", "slides"])
def test_one_file_fetches_nothing_and_its_figures_move(tmp_path, lecture, visit, form):
    path = publish(tmp_path, *lecture, to=form)
    assert list(path.parent.iterdir()) == [path]
    page = visit(path)
    page.goto(f"{path.as_uri()}#A-slider")
    figure = page.locator(".fitbook-figure").first
    expect(figure.locator("svg")).to_contain_text("5 bins")
    figure.get_by_role("slider").press("ArrowRight")
    expect(figure.locator("svg")).to_contain_text("10 bins")
    expect(figure).to_be_in_viewport()


def test_without_scripts_a_slider_is_a_still_picture_with_its_value(tmp_path, lecture, visit):
    figure = visit(publish(tmp_path, *lecture), java_script_enabled=False).locator(".fitbook-figure").first
    assert figure.locator("img").bounding_box()["width"] > 500
    assert figure.inner_text().strip() == "bins = 5"


def test_code_is_highlighted_in_cells_and_in_prose(tmp_path, visit):
    source = 'let tag = "<b>"; // a < b'
    page = visit(publish(tmp_path, code(source), prose("```python\nimport os\n```")))
    assert page.locator("pre.code").all_inner_texts() == [source, "import os"]
    tokens = [".cell code", ".cell .s-storage", ".cell .s-string", ".cell .s-comment"]
    assert len({style(page, token, "color") for token in tokens}) == 4
    assert style(page, ".prose .s-keyword", "color") == style(page, ".cell .s-storage", "color")


def test_the_contents_and_heading_links_lead_to_headings(tmp_path, lecture, visit):
    page = visit(publish(tmp_path, *lecture, prose("## Figures"), *AWKWARD))
    links = page.locator("#contents li a")
    assert page.title() == "Happiness"
    assert links.all_inner_texts()[:6] == [
        *("Happiness", "The data", "Figures", "A slider", "In three dimensions", "Figures")
    ]
    links.nth(5).click()
    expect(page.locator("h2#Figures-2")).to_be_in_viewport()
    links.nth(3).click()
    expect(page.locator("#contents [aria-current]")).to_have_text("A slider")
    page.locator("#The-data .anchor").click()
    assert page.url.endswith("#The-data")


@pytest.mark.parametrize("system", ["light", "dark"])
def test_the_theme_follows_the_system_until_the_reader_chooses(tmp_path, lecture, visit, system):
    def theme():
        parts = [("body", "backgroundColor"), ("main p", "color"), (".math [fill=currentColor]", "fill")]
        is_bright = [int(re.search(r"\d+", style(page, *part))[0]) > 128 for part in parts]
        return {(True, False, False): "light", (False, True, True): "dark"}[tuple(is_bright)]

    page = visit(publish(tmp_path, *lecture), color_scheme=system)
    assert theme() == system
    page.get_by_label("Switch between light and dark").click()
    assert theme() != system
    page.reload()
    assert theme() != system


def test_on_a_phone_wide_things_scroll_and_the_page_does_not(tmp_path, lecture, visit):
    page = visit(publish(tmp_path, *lecture, *AWKWARD), viewport={"width": 360, "height": 700}, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("h1")).to_be_in_viewport()
    for part in page.locator(".fitbook-figure > svg, .fitbook-figure input").all():
        assert part.evaluate("part => part.getBoundingClientRect().right") <= 360
    page.get_by_text("column23").scroll_into_view_if_needed()
    expect(page.get_by_text("column23")).to_be_in_viewport()


def test_images_and_attachments_are_embedded(tmp_path, visit):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures/a b.png").write_bytes(png(11))
    (tmp_path / "b.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="12" height="5"/>')
    attached, shown = ({"image/png": base64.b64encode(png(width)).decode()} for width in (13, 14))
    text = "![a](pictures/a%20b.png) <img alt='b' src='b.svg'> ![c](attachment:c.png)"
    path = publish(tmp_path, prose(text, attachments={"c.png": attached}), code("", shown=shown))
    widths = visit(path).locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert widths == [11, 12, 13, 14]


@pytest.mark.parametrize("address", ["absent.png", "attachment:absent.png", "marks.csv", "https://a.invalid/b.png"])
def test_an_image_that_cannot_be_embedded_is_reported_with_its_cell(tmp_path, address):
    (tmp_path / "marks.csv").write_text("private")
    write(tmp_path / "a.ipynb", prose("Text"), prose(f"![picture]({address})"))
    assert f"a.ipynb: cell 2: the image `{address}` is left out" in render(tmp_path, "a.ipynb", "--no-execute")
    assert parse(tmp_path / "rendered/a.html").img["src"] == "data:,"


def test_a_folder_gets_an_index_and_each_page_its_neighbours(tmp_path, visit):
    for name, title in ("10-last", "Last"), ("2 #mid", "R² & <more"), ("1-first", "First"):
        write(tmp_path / f"{name}.ipynb", prose(f"# {title}\n\nAbout it.\n\n[Onward](10-last.ipynb#Last)"))
    render(tmp_path, ".", "--no-execute")
    page = visit(tmp_path / "rendered/index.html")
    assert page.locator("main a strong").all_inner_texts() == ["First", "R² & <more", "Last"]
    walk = [
        ("text=First", "First", ["next"]),
        ("[rel=next]", "R² & <more", ["prev", "next"]),
        ("text=Onward", "Last", ["prev"]),
        ("[rel=prev]", "R² & <more", ["prev", "next"]),
        ("text=All notebooks", "Contents", []),
    ]
    for link, title, neighbours in walk:
        page.click(link)
        expect(page).to_have_title(title)
        page.wait_for_load_state()
        assert [link.get_attribute("rel") for link in page.locator("a[rel]").all()] == neighbours


@pytest.mark.parametrize(
    ("opening", "tex", "closing", "is_display"),
    [
        ("$", r"a_1 * b_1 * c", "$", False),
        ("$", r"\pmb{\theta}^\top \mathbf{x} < \hat{y}", "$", False),
        ("$", r"\text{cost in \$} \operatorname{argmin}_\theta", "$", False),
        (r"\(", r"x_i^2", r"\)", False),
        ("$$", r"\frac{1}{m} \sum_{i=1}^m e_i^2", "$$", True),
        (r"\[", r"\sqrt{x}", r"\]", True),
        ("$$\n", "a\n- b\n= c", "\n$$", True),
        ("$$", r"\begin{pmatrix} 1 & \cdots \\ \vdots & \ddots \end{pmatrix}", "$$", True),
        ("$$", r"\begin{split} a &= b \\ &= c \end{split}", "$$", True),
        ("$$", r"f = \begin{cases} 1 & x > 0 \\ 0 & \text{otherwise} \end{cases}", "$$", True),
        ("", "\\begin{align}\na_1 &= b_1 \\\\\nc_1 &= d_1\n\\end{align}", "", True),
        ("", r"\begin{equation}\begin{split} a &= b \\ &= c \end{split}\label{one}\end{equation}", "", True),
    ],
)
def test_mathematics_is_typeset_when_rendered(tmp_path, opening, tex, closing, is_display):
    paragraph = parse(publish(tmp_path, prose(f"Before {opening}{tex}{closing} after"))).select_one(".prose")
    [formula] = paragraph.select("svg.math")
    assert formula["aria-label"] == tex and formula.select("path")
    assert bool(paragraph.select(".display-math")) == is_display
    assert paragraph.get_text().split() == ["Before", "after"]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"From \$5 to \$x", "From $5 to $x"),
        ("From $5 to $6", "From $5 to $6"),
        ("`$a$` and `$b`", "$a$ and $b"),
        ("```\n$$a$$\n```", "$$a$$"),
        ("One $\n\nTwo $", "One $\nTwo $"),
    ],
)
def test_other_dollars_stay_dollars(tmp_path, source, text):
    assert texts(parse(publish(tmp_path, prose(source))), ".prose") == [text]


def test_a_full_stop_stays_on_the_line_of_its_formula(tmp_path, visit):
    page = visit(publish(tmp_path, prose("$x$.")))
    height = style(page, "main p", "height")
    page.add_style_tag(content="main p { width: 1px }")
    assert style(page, "main p", "height") == height


@pytest.mark.parametrize(
    "tex", [r"\newcommand{\w}{\mathbf{w}}", r"\newcommand{\w}{\mathbf{w}} {\w} = 1", r"a \def\w{\mathbf{w}} {b}"]
)
def test_a_command_defined_in_one_cell_works_in_the_next(tmp_path, tex):
    page = parse(publish(tmp_path, prose(f"${tex}$"), prose(r"$\w$ $\mathbf{w}$")))
    *_, short, long = page.select("svg.math")
    assert short.decode_contents() == long.decode_contents()


@pytest.mark.parametrize("tex", ["x % \\def\\alpha{q}\n", r"{\def\alpha{q}\alpha}"])
def test_a_definition_in_a_comment_or_in_braces_does_not_last(tmp_path, tex):
    before, _, after = parse(publish(tmp_path, prose(rf"$\alpha$ $${tex}$$ $\alpha$"))).select("svg.math")
    assert before.decode_contents() == after.decode_contents()


def test_a_tag_stands_apart_as_it_does_in_an_equation(tmp_path):
    page = parse(publish(tmp_path, prose(r"$$y = a x \tag{1}$$ \begin{equation}y = a x \tag{1}\end{equation}")))
    bare, in_equation = page.select("svg.math")
    assert bare.decode_contents() == in_equation.decode_contents()


@pytest.mark.parametrize("tex", [r"\nosuchcommand{x}", r"\frac{1}{2", "x^"])
def test_a_bad_formula_is_reported_with_its_cell_and_shown_as_typed(tmp_path, tex):
    write(tmp_path / "a.ipynb", prose("$x$"), code("1"), prose(f"${tex}$"))
    assert f"a.ipynb: cell 3: the formula `{tex}` cannot be typeset" in render(tmp_path, "a.ipynb", "--no-execute")
    assert texts(parse(tmp_path / "rendered/a.html"), ".bad-math") == [tex]


@pytest.mark.parametrize(
    ("part", "rest"), [("input", ["the_output"]), ("output", ["the_input"]), ("cell", [])], ids=lambda part: part or ""
)
def test_hide_tags_fold_and_remove_tags_leave_nothing(tmp_path, visit, part, rest):
    def found(text):
        return re.findall(r"the_input|the_output", text)

    page = visit(publish(tmp_path, code("the_input", f"hide-{part}", printed="the_output")))
    assert found(page.inner_text("main")) == rest
    page.click("main summary")
    assert found(page.inner_text("main")) == ["the_input", "the_output"]
    assert found(publish(tmp_path, code("the_input", f"remove-{part}", printed="the_output")).read_text()) == rest


def test_a_removed_cell_still_runs(tmp_path):
    page = parse(publish(tmp_path, code("let unseen = 6;", "remove-cell"), code("unseen * 7"), flags=()))
    assert texts(page, "pre") == ["unseen * 7", "42"]


def on_screen(page):
    return page.inner_text("#deck").split()


@pytest.fixture
def talk(tmp_path):
    kinds = ["slide", None, "fragment", "notes", "skip", "subslide", "-", "slide"]
    words = ["one", "## heading", "later", "whisper", "skipped", "two", "more", "three"]
    return publish(tmp_path, *(prose(word, slide=kind) for word, kind in zip(words, kinds, strict=True)), to="slides")


def test_slides_follow_their_metadata_and_the_keyboard(talk, visit):
    page = visit(talk)
    first, second, third = ["one", "heading"], ["two", "more"], ["three"]
    assert on_screen(page) == first and "skipped" not in talk.read_text()
    for key, shown in [
        ("ArrowRight", [*first, "later"]),
        ("Space", second),
        ("PageDown", third),
        ("ArrowRight", third),
        ("ArrowLeft", second),
        ("Home", first),
        ("PageUp", first),
        ("End", third),
    ]:
        page.keyboard.press(key)
        assert on_screen(page) == shown, key
    page.reload()
    assert (on_screen(page), page.inner_text("#place")) == (third, "3 / 3")


def test_a_swipe_turns_the_slide(talk, visit):
    page = visit(talk, has_touch=True)
    page.keyboard.press("End")
    screen = page.context.new_cdp_session(page)
    for kind, points in ("touchStart", [300]), ("touchMove", [500]), ("touchEnd", []):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": 400} for x in points]})
    expect(page.locator("#place")).to_have_text("2 / 3")
    assert style(page, "html", "overscrollBehaviorX") == "none", "the browser would also go back a page"


def test_notes_show_on_request_and_in_the_speakers_window(talk, visit):
    page = visit(talk)
    expect(page.get_by_text("whisper")).to_be_hidden()
    page.keyboard.press("n")
    expect(page.get_by_text("whisper")).to_be_visible()
    with page.expect_popup() as popup:
        page.keyboard.press("s")
    expect(popup.value.locator("body")).to_have_text(re.compile(r"Slide 1 of 3\s*whisper"))
    popup.value.keyboard.press("End")
    assert on_screen(page) == ["three"]


def test_without_metadata_headings_start_slides(tmp_path, visit):
    cells = [prose("# A\n\na\n\n## B\n\nb\n\n#### minor"), code("1", printed="c"), prose("### D\n\n```\n# d\n```")]
    page = visit(publish(tmp_path, *cells, to="slides"))
    for shown in ["A", "a"], ["B", "b", "minor", "1", "c"], ["D", "#", "d"]:
        assert on_screen(page) == shown
        page.keyboard.press("ArrowRight")
    assert page.inner_text("#place") == "3 / 3"


@pytest.mark.parametrize("size", [(1920, 1080), (800, 600)], ids=str)
def test_nothing_on_a_slide_is_cut_off(tmp_path, lecture, visit, size):
    page = visit(publish(tmp_path, *lecture, *AWKWARD, to="slides"), viewport={"width": size[0], "height": size[1]})
    outside = """parts => parts.filter(part => {
        const { left, top, right, bottom } = part.getBoundingClientRect();
        return left < 0 || top < 0 || right > innerWidth || bottom > innerHeight;
    }).map(part => part.outerHTML.slice(0, 80))"""
    seen = []
    for _ in range(page.locator("section").count()):
        assert page.locator(".current :not(svg *)").evaluate_all(outside) == []
        seen += on_screen(page)
        if "Paragraph" in page.inner_text("#deck"):
            assert float(style(page, ".current .fit", "zoom")) > 0.75, "long prose is continued, not shrunk"
        page.keyboard.press("PageDown")
    assert {"Paragraph0", "Paragraph15", "column23", "line44"} <= set(seen)


@pytest.mark.parametrize("form", ["pdf", "slides-pdf"])
def test_a_pdf_loses_nothing_and_splits_no_figure(tmp_path, form):
    require(shutil.which("pdftotext"), "Poppler's pdftotext")
    cells = [prose("# Figures\n\n[Next](other.ipynb)"), prose("whisper", slide="notes")]
    # Each comes after a different amount of text, so that some must meet the foot of a page.
    for number in range(6):
        cells.append(prose("Text.\n\n" * 3 * number))
        cells.append(code(f'curve("f", 0, 1, |x| x).title("Top{number}").x_label("Foot{number}")'))
    cells += [code('slider("slope", [3, 4], |a| curve("f", 0, 1, |x| a as f64 * x))?')]
    cells = read(publish(tmp_path, *cells, to="ipynb", flags=())).cells
    for cell in cells:
        cell.metadata.tags = ["remove-input"] if cell.cell_type == "code" else []
    path = publish(tmp_path, *cells, *AWKWARD, to=form)
    pages = pdf_pages(path)
    tops, feet = ([re.findall(rf"{edge}(\d)", page) for page in pages] for edge in ("Top", "Foot"))
    assert tops == feet and sum(tops, []) == list("012345")
    whole = "".join("".join(pages).split())
    assert [text for text in ("slope3", "Paragraph15", "column23", "end_of_line", "line44") if text not in whole] == []
    assert "Play" not in whole and "Onthispage" not in whole and all(page.strip() for page in pages)
    assert ("whisper" in whole) == (form == "pdf")
    about, links = (subprocess.check_output(["pdfinfo", *flags, path], text=True) for flags in ([], ["-url"]))
    width, height = re.search(r"size: +([\d.]+) x ([\d.]+)", about).groups()
    assert (float(width) / float(height) == pytest.approx(16 / 9)) == (form == "slides-pdf")
    assert "file:" not in links, "a link leads into the folder that the PDF was printed from"
