"""A mistake fails its cell, costs nothing else, and is explained on the user's own lines."""

import re

import openpyxl
import pytest

WRAPPING = re.compile(r"fitbook_|__fitbook|::cell::|<anon>|ctx::|evcxr|run_user_code|Failure|\bclosure\b|Last<|poll\(")

# The line that fails, the error's name, and a part of its message.
FAILURES = {
    "compile error": ('let wrong: i32 = "text";', "CompileError", "mismatched types"),
    "panic": ('assert!(n > 9, "too small: {n}");', "Panic", "too small: 2"),
    "index": ("let item = v[n as usize + 7];", "Panic", "index out of bounds"),
    "overflow": ("let big = i32::MAX - 1 + v[1];", "Panic", "overflow"),
    "failed ?": ('let number = "x".parse::<f64>()?;', "Error", "invalid float literal"),
    "failed ? of fitbook": ('let gdp = datasets::happiness()?.values("gpd")?;', "Error", "gdp"),
    "failed ? of polars": ('datasets::happiness()?.column("gpd")?;', "Error", "gpd"),
}

HINTS = {
    "== on a column": ('datasets::happiness()?.keep_rows(col("country") == lit("Finland"))?', "`.eq("),
    "> on a column": ('col("gdp") > 1.0', "`.gt(1)`"),
    "&& on columns": ('col("a").gt(1) && col("b").gt(1)', "`.and(…)`"),
    "a column times a number": ('col("gdp") * 2', "`lit`"),
    "a power of a column": ('col("gdp") ^ 2', ".pow(2)"),
    "a product of matrices": ("let m = Matrix::identity(2); &m * &m", "a.dot(&b)"),
    "method on a Result": ("let df = datasets::happiness(); df.describe()", "Put a `?`"),
    "Result as an argument": ('Linear::new("score ~ gdp").fit(&datasets::happiness())', "Put a `?`"),
    "Result as a pair": ("let (a, b) = datasets::happiness()?.train_test_split(0.2, 1);", "Put a `?`"),
    "Result in a sum": ('"1".parse::<f64>() + 1.0', "Put a `?`"),
    "Result indexed": ('datasets::happiness()?.values("gdp")[0]', "Put a `?`"),
    "Result printed": ('println!("{}", "1".parse::<f64>());', "Put a `?`"),
    "needless ?": ("datasets::quadratic(9, 1)?", "needs no `?`"),
    "? on an Option": ("let n = [1].first()?;", ".ok_or("),
    "missing &": ('Linear::new("y ~ x").fit(datasets::quadratic(9, 1))', "Put a `&`"),
    "integer for a float": ("let x: f64 = 2;", "Write `2.0`"),
    "integer times a float": ("let x = 1.5; x * 2", "Write `2.0`"),
    "float over a length": ("let v = vec![1.0_f64]; v[0] / v.len()", "as f64"),
    "moved value": ("let v = vec![1]; let w = v; v.len()", "was moved"),
    "assigning twice": ("let n = 1; n = 2;", "`let mut`"),
    "changing the immutable": ("let v = vec![1]; v.push(2);", "`let mut`"),
    "variable in a function": ("let k = 1; fn f() -> i32 { k }", "pass `k` as an argument"),
    "single quotes": ("let s = 'text';", "double quotes"),
    "single quotes round a formula": ("Linear::new('score ~ gdp')", "double quotes"),
    "import": ("import pandas as pd", "no `import`"),
    "from import": ("from sklearn import linear_model", "no `import`"),
    "magic": ("%matplotlib inline", "IPython's"),
    "shell": ("!pip install numpy", "IPython's"),
    "def": ("def f(x):\n    return x", "`fn double"),
    "hash comment": ("# the data\nlet n = 1;", "starts with `//`"),
    "colon block": ("for i in 0..3:\n    i", "in braces"),
    "lambda": ("let f = lambda x: x + 1;", "`|x| x + 1.0`"),
    "arrow": ("x <- 5", "`let x = …;`"),
    "no let": ("x = 5", "with `let`"),
    "print": ('print("hi")', "println!"),
    "True": ("let b = True;", "lower case"),
    "range": ("for i in range(3) {}", "`0..10`"),
    "two stars": ("let x = 2.0_f64; x ** 2", "powi"),
    "caret": ("let x = 2.0_f64; x ^ 2", "powi"),
}


@pytest.mark.parametrize(("line", "name", "message"), FAILURES.values(), ids=FAILURES)
def test_a_failure_stops_run_all_shows_its_line_and_loses_nothing(kernel, line, name, message):
    failing = f'let n = n + 1; let s = s + "b"; let fresh = 0;\n{line}'
    setup = 'struct Token(i32); let token = Token(3); let n = 1; let v = vec![1, 2]; let s = String::from("a");'
    first, failed, skipped = kernel.run_all([setup, failing + "\ntoken.0", "let n = 100;"])
    assert (first.status, failed.status, skipped.status) == ("ok", "error", "aborted")
    assert failed.reply["ename"] == name
    assert message in failed.reply["evalue"]
    assert re.search(rf"\b2 \| {re.escape(line)}", failed.error)
    assert not WRAPPING.search(failed.error), failed.error
    assert kernel.ok("(n, v, s, token.0)").value == '(1, [1, 2], "a", 3)'
    assert "cannot find value `fresh`" in kernel.fails("fresh")


def test_queued_cells_run_on_if_asked_to(kernel):
    results = kernel.run_all(["panic!()", "nothing", "1"], stop_on_error=False)
    assert [(ran.status, ran.value) for ran in results] == [("error", None), ("error", None), ("ok", "1")]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ('"x".parse::<i32>()', "invalid digit"),
        ('Err::<i32, _>("my words")', "my words"),
        ('datasets::happiness()?.scatter("gpd", "score")', "gdp"),
        ('show(datasets::happiness()?.histogram("gpd")); println!("not reached");', "gdp"),
        ("let mut line = String::new(); std::io::stdin().read_line(&mut line)?;", "no standard input"),
    ],
)
def test_an_err_or_a_bad_figure_fails_the_cell(kernel, cell, message):
    ran = kernel.run(cell)
    assert [output["msg_type"] for output in ran.outputs] == ["error"]
    assert message in ran.error


def test_what_a_cell_did_before_it_panicked_stands(kernel):
    kernel.ok("let mut v = vec![1];")
    ran = kernel.run('v.push(2); println!("before"); panic!("stop");')
    assert [output["msg_type"] for output in ran.outputs] == ["stream", "error"]
    assert kernel.ok("v").value == "[1, 2]"


def test_a_definition_that_fails_leaves_the_old_one(kernel):
    kernel.ok("fn f() -> i32 { 1 } struct A(i32); let a = A(2);")
    kernel.fails("fn f() -> i32 { 1.5 } struct A(String);")
    kernel.fails("fn f() -> i32 { 5 } struct A(String); panic!();")
    assert kernel.ok("f() + a.0").value == "3"


@pytest.mark.parametrize(
    ("cell", "place"),
    [
        ('let s = "θθ"; let n: i32 = s;', "1:28"),
        ("let a = 1;\r\n\r\nlet b: bool = a;", "3:15"),
        (":vars\n// note\nfor i in 0..3 { missing(i); }", "3:17"),
        ("fn f() -> i32 {\n    true\n}", "2:5"),
        ("let a = 1;\n\na.missing()", "3:3"),
        ('println!("{missing}");', "1:12"),
        ("use std::missing::Thing;", "1:"),
        ("let a = 1\nlet b = 2;", "1:10"),
        ("let a = (1 + 2;", "1:"),
        ("let a = 1; }", "1:12"),
        ('let s = "open;', "1:9"),
        ("let a = 1 +", "1:"),
        ("let v = Vec::new();", "1:5"),
        ("let x;", "1:5"),
        ("break;", "1:1"),
        ("return 5;", "1:8"),
        ("let n = 1;\nNone", "2:1"),
    ],
)
def test_a_compile_error_points_into_the_cell_as_typed(kernel, cell, place):
    error = kernel.fails(cell)
    assert f"this cell:{place}" in error, error
    assert not WRAPPING.search(error), error


def test_a_panic_in_an_earlier_function_shows_that_cell(kernel):
    count = kernel.ok("fn first(v: &[i32]) -> i32 {\n    v[0]\n}").reply["execution_count"]
    error = kernel.fails("first(&[])")
    assert f"cell [{count}]:2:5" in error
    assert "v[0]" in error


@pytest.mark.parametrize(("cell", "hint"), HINTS.values(), ids=HINTS)
def test_a_beginners_mistake_gets_one_plain_line_above_the_compilers(kernel, cell, hint):
    error = kernel.fails(cell)
    advice, compilers, *_ = error.splitlines()
    assert hint in advice, error
    assert compilers.startswith("error")
    assert not WRAPPING.search(error), error


def test_an_unused_result_gets_a_warning_and_unused_variables_do_not(kernel):
    assert "Put a `?`" in kernel.ok('read_table("missing.csv");').stream("stderr")
    assert kernel.ok("let mut unused = 1; fn Unused() {}").outputs == []


@pytest.mark.parametrize(
    ("text", "option", "words"),
    [
        ("x,y\ncm,kg\n1,2\n3,4\n", "", ["row of units", "`cm`, `kg`"]),
        ("x,y\n1,2\nabout 3,<4\n5,6\n", "", ["`x` is text because of `about 3` in row 1", "as_numbers", "text of `y`"]),
        ("x,y\n2020-03-14,2\nsoon,4\n2020-03-15,6\n", "", ["`soon` in row 1", "as dates"]),
        ("x;y\n1.5;2\n2,5;4\n", "", ["decimal points and commas", "`2,5` in row 1", "as_numbers"]),
        ("x,y\n45%,1\n0,2\n50,3\n", "", ["`45%` in row 0", "`50` in row 2", "divided by 100"]),
        ("x,y\n" + "4.5,1\n" * 200_000 + "5%,3\n", "", ["`4.5` in row 0", "`5%` in row 200000"]),
        ("x,y\n$12,1\n13,2\n€15,3\n", "", ["`$12` in row 0", "`€15` in row 2", "no currency was converted"]),
        ("x,y\n$12,0\n13,(5%)\n$15,-99\n", '.missing("-99")', []),
        ("name,mark,\nAnn,absent,ill\nBob,62,ok\nCy,71,ok\n", "", ["line 1 (`name`, `mark`)", ".skip_rows(0)"]),
        ("Survey,Page one\nname,mark,note\nBob,62,ok\nCy,71,ok\n", "", []),
        ("Marks,spring,\n\nname,mark,note\nBob,62,ok\nCy,71,ok\n", "", []),
        ("x,y\n170 cm,2\n182 cm,4\n", "", ["`cm` follows", '.numbers("x")']),
        ("x,y\n1,2\nabout 3,4\n5,6\n", '.text("x")', []),
        ("zip,name\n01234,Ann\n99501,Bob\nK1A 0B1,7\n", "", []),
    ],
    ids=[
        "units",
        "words among numbers",
        "words among dates",
        "both decimal marks",
        "a forgotten per cent sign",
        "a late per cent sign",
        "two currencies",
        "signs that agree",
        "a title that may be the header",
        "a title with fewer fields",
        "a title that stands apart",
        "units in cells",
        "text that was asked for",
        "codes and names",
    ],
)
def test_reading_names_what_it_left_out_or_could_not_type(kernel, tmp_path, text, option, words):
    (tmp_path / "t.csv").write_text(text)
    said = kernel.ok(f'TableReader::new("{tmp_path}/t.csv"){option}.read()?;').stream("stderr")
    assert said.count("Warning") == bool(words)
    assert all(word in said for word in words), said


def test_formulas_with_no_stored_result_are_named(kernel, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["x", "z"], [1, "=A2+1"], [2, "=A3+1"]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "t.xlsx")
    assert "no result for 2 formulas, from cell B2" in kernel.ok(f'read_table("{tmp_path}/t.xlsx")?;').stream("stderr")


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ('Linear::new("y ~ x + g").cross_validate(&t, 4, 1)?', "`g` is `c` in only one fold"),
        ('Linear::new("y ~ x + g").ridge(0.1).cross_validate(&t, 4, 1)?', "`g` is `c` in only one fold"),
        ('Linear::new("y ~ x").weights("x").fit(&t)?.prediction_intervals(&t, 0.9)?', ""),
        ('Linear::new("y ~ g").weights("x").fit(&t)?.at("g", "a").prediction_interval(0.9)?', "of weight 1"),
    ],
)
def test_a_score_or_interval_says_what_it_had_to_assume(kernel, cell, words):
    columns = '"x" => [1, 2, 3, 4, 5, 6, 7, 8], "y" => [2, 3, 5, 4, 7, 8, 30, 9]'
    kernel.ok(f'let t = df!({columns}, "g" => ["a", "a", "a", "b", "b", "b", "c", "a"])?;')
    said = kernel.ok(f"{cell};").stream("stderr")
    assert said.count("Warning") == bool(words)
    assert words in said


def test_one_warning_hides_no_other(kernel):
    kernel.ok('let t = datasets::quadratic(12, 1).derive("g", col("x").eq(col("x").max()))?.derive("w", lit(2))?;')
    said = kernel.ok('Linear::new("y ~ x + I(2 * x) + g").cross_validate(&t, 4, 1)?;').stream("stderr")
    assert "in only one fold" in said
    assert "redundant" in said
    interval = 'Linear::new("y ~ x").weights("w").fit(&t)?.at("x", 0).prediction_interval(0.9)?;'
    assert kernel.ok(f"{interval}\n{interval}").stream("stderr").count("of weight 1") == 2


def test_no_advice_turns_a_comparison_of_columns_into_a_constant(kernel):
    assert "into" not in kernel.fails(HINTS["== on a column"][0]).lower()


def test_a_variable_that_a_function_replaces_is_not_said_to_have_changed_type(kernel):
    kernel.ok("let rate = 3.0;")
    assert "defines the name anew" in kernel.ok("fn rate() -> f64 { 1.0 }").stream("stderr")


def test_a_bad_dependency_leaves_the_kernel_as_it_was(kernel):
    kernel.ok("let n = 1;")
    assert "Cannot add `absent`" in kernel.fails(':dep absent = { path = "absent" }')
    assert "needs a crate" in kernel.fails(":dep")
    assert "loaded already" in kernel.ok(':dep polars = "0.40"').stream("stderr")
    assert kernel.ok("n").value == "1"


@pytest.mark.parametrize(
    ("cell", "message"),
    [(":nonsense", ":help"), ("(" * 5000 + ")" * 5000, "limit"), ("// " + "x" * 2_000_000, "limit")],
    ids=["unknown command", "deep", "long"],
)
def test_a_cell_that_cannot_be_read_says_why(kernel, cell, message):
    assert message in kernel.fails(cell)
