"""Ordinary Rust, cut into cells, behaves as its author expects."""

import re

import pytest
from kernels import Kernel

# Each is a run of cells, and then the last one's value.
PERSISTING = {
    "numbers and text": (
        ['let n = 2; let x = 0.5; let s = "a"; let t = String::from("b"); let c = \'é\';', "(n, x, s, t, c)"],
        '(2, 0.5, "a", "b", \'é\')',
    ),
    "tuples and arrays": (
        ['let pair = (1u8, ("a", [0.5; 2])); let one = (1,); let unit = ();', "(pair, one, unit)"],
        '((1, ("a", [0.5, 0.5])), (1,), ())',
    ),
    "collections": (
        [
            "let mut counts = std::collections::HashMap::new(); counts.insert(1, vec![Some(2.5)]);",
            "counts.entry(1).or_default().push(None);",
            "counts",
        ],
        "{1: [Some(2.5), None]}",
    ),
    "patterns": (
        [
            "struct P { x: i32, y: i32 }\nlet P { x, y: other } = P { x: 1, y: 2 };\n"
            'let [first, .., mut last] = [3, 4, 5];\nlet Ok(n) = "6".parse::<u8>() else { panic!() };',
            "last += 1; (x, other, first, last, n)",
        ],
        "(1, 2, 3, 6, 6)",
    ),
    "a value given after its let": (["let sign; if 1 < 2 { sign = 1 } else { sign = -1 }", "sign"], "1"),
    "ranges and iterators": (
        ["let r = 1..=3; let mut it = vec![7, 8].into_iter(); it.next();", "(r.sum::<i32>(), it.next())"],
        "(6, Some(8))",
    ),
    "times and paths": (
        [
            'let d = std::time::Duration::from_secs(2); let p = std::path::PathBuf::from("a");\n'
            "let day = chrono::NaiveDate::from_ymd_opt(2020, 1, 2).unwrap();",
            "(d, p, day)",
        ],
        '(2s, "a", 2020-01-02)',
    ),
    "a result": (
        ['let r = "x".parse::<i32>(); let f = datasets::happiness();', "(r.is_err(), f?.width())"],
        "(true, 10)",
    ),
    "generic structs and enums": (
        [
            "#[derive(Debug)] enum Tree<T> { Leaf, Node(Box<Tree<T>>, T) }\n"
            "#[derive(Debug)] struct Fixed<'a, const N: usize>(&'a str, [u8; N]);",
            'use Tree::*; let tree = Node(Box::new(Leaf), 1.5); let fixed = Fixed("a", [1, 2]);',
            "(tree, fixed)",
        ],
        '(Node(Leaf, 1.5), Fixed("a", [1, 2]))',
    ),
    "trait objects": (
        [
            "trait Shape { fn area(&self) -> f64; }\nstruct Square(f64);\n"
            "impl Shape for Square { fn area(&self) -> f64 { self.0 * self.0 } }",
            "let shapes: Vec<Box<dyn Shape>> = vec![Box::new(Square(3.0))];",
            "shapes[0].area()",
        ],
        "9.0",
    ),
    "boxed closures and function pointers": (
        [
            "let k = 2.0; let f: Box<dyn Fn(f64) -> f64> = Box::new(move |x| k * x);\n"
            "let g: fn(f64) -> f64 = f64::sqrt;\n"
            "let h: Box<dyn Fn(&str) -> usize + Send> = Box::new(|s| s.len());",
            '(f(g(9.0)), h("ab"))',
        ],
        "(6.0, 2)",
    ),
    "shared cells": (
        [
            "use std::{cell::RefCell, rc::Rc};\nlet a = Rc::new(RefCell::new(vec![1])); let b = a.clone();",
            "b.borrow_mut().push(2);",
            "(a.borrow().clone(), Rc::strong_count(&a))",
        ],
        "([1, 2], 2)",
    ),
    "threads and channels": (
        [
            "let (tx, rx) = std::sync::mpsc::channel();\nlet worker = std::thread::spawn(move || tx.send(7).is_ok());",
            "(worker.join().unwrap(), rx.recv()?)",
        ],
        "(true, 7)",
    ),
    "a type in a module": (
        [
            "mod geometry { #[derive(Debug)] pub struct P(pub i32); pub fn origin() -> P { P(0) } }",
            "let p = geometry::origin();",
            "p",
        ],
        "P(0)",
    ),
    "a type named as one of polars'": (["#[derive(Debug)] struct Field(i32); let f = Field(1);", "f"], "Field(1)"),
    "unicode and raw names": (
        ["let θ = 0.5; let größe = 2; let r#type = 3;", '(θ, format!("{größe}"), r#type)'],
        '(0.5, "2", 3)',
    ),
    "a frame and its columns": (
        ['let df = df!("x" => [1.0, 2.0], "y" => [3.0, 5.0])?;', 'df.column("y")?.f64()?.sum()'],
        "Some(8.0)",
    ),
    "polars' other types": (
        [
            'let s = Series::new("x".into(), [1.0, 2.0]); let floats = s.f64()?.clone(); let ty = s.dtype().clone();\n'
            "let frame = s.clone().into_frame(); let schema = frame.schema().clone(); let name = s.name().clone();\n"
            'let lazy = frame.lazy(); let twice = col("x") * lit(2);',
            '(lazy.select([twice]).collect()?.values("x")?, floats.get(1), ty, schema.len(), name)',
        ],
        '([2.0, 4.0], Some(2.0), Float64, 1, "x")',
    ),
    "fits and matrices": (
        [
            'let df = df!("x" => [0.0, 1.0, 2.0], "y" => [0.0, 3.0, 3.0])?;\n'
            'let line = Linear::new("y ~ x").fit(&df)?; let (x, y) = df.design("y ~ x")?;',
            'let theta = x.t().dot(&x).inverse()?.dot(&x.t()).dot(&y);\nformat!("{:.3?}", line.coefficients())',
        ],
        '"[0.500, 1.500]"',
    ),
    "linfa and ndarray": (
        [
            "use linfa::prelude::*; use ndarray::array;\n"
            "let data = Dataset::new(array![[0.0], [1.0], [2.0]], array![0.0, 3.0, 3.0]);",
            "let fit = linfa_linear::LinearRegression::new().fit(&data)?;",
            'format!("{:.3} {:.3}", fit.intercept(), fit.params()[0])',
        ],
        '"0.500 1.500"',
    ),
}

ITEMS = {
    "functions that call each other": (
        ["fn square<T: std::ops::Mul<Output = T> + Copy>(x: T) -> T { x * x }", "fn f() -> i32 { square(3) }", "f()"],
        "9",
    ),
    "a function used above its definition": (["let n = late();\nfn late() -> i32 { 4 }\nn"], "4"),
    "a redefined function reaches its callers": (
        ["fn a() -> i32 { 1 } fn b() -> i32 { a() + 10 }", "fn a() -> i32 { 2 }", "b()"],
        "12",
    ),
    "methods added and replaced one by one": (
        [
            "struct P(i32); impl P { fn a(&self) -> i32 { 1 } fn b(&self) -> i32 { self.0 } } let p = P(2);",
            "impl P { fn a(&self) -> i32 { 10 } }",
            "p.a() + p.b()",
        ],
        "12",
    ),
    "operators and Display": (
        [
            "use std::fmt; #[derive(Clone, Copy)] struct V(i32);\n"
            "impl std::ops::Add for V { type Output = V; fn add(self, o: V) -> V { V(self.0 + o.0) } }\n"
            "impl fmt::Display for V {\n"
            'fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { write!(f, "<{}>", self.0) } }',
            "(V(1) + V(2)).to_string()",
        ],
        '"<3>"',
    ),
    "an extension trait": (
        [
            "trait Twice { fn twice(self) -> f64; } impl Twice for f64 { fn twice(self) -> f64 { 2.0 * self } }",
            "1.5.twice()",
        ],
        "3.0",
    ),
    "a conversion that is never named": (
        [
            "struct A; struct B(i32); impl From<A> for B { fn from(_: A) -> B { B(5) } } fn take(b: B) -> i32 { b.0 }",
            "take(A.into())",
        ],
        "5",
    ),
    "a blanket impl": (
        [
            "trait Loud { fn loud(&self) -> String; }",
            'impl<T: std::fmt::Debug> Loud for T { fn loud(&self) -> String { format!("{self:?}!") } }',
            "1.loud()",
        ],
        '"1!"',
    ),
    "macros, constants and aliases": (
        [
            "macro_rules! double { ($x:expr) => { 2 * $x } }\nconst N: usize = 2; type Row = [i32; N];",
            "let r: Row = [double!(2); N];",
            "r",
        ],
        "[4, 4]",
    ),
    "items that a macro writes": (
        ["macro_rules! constant { ($name:ident) => { fn $name() -> i32 { 7 } } }\nconstant!(seven);", "seven()"],
        "7",
    ),
    "importing twice": (
        ["use std::collections::{BTreeMap, BTreeSet};", "use std::collections::BTreeSet;\nBTreeSet::from([2, 1])"],
        "{1, 2}",
    ),
    "paths into the loaded crates": (
        [
            "use fitbook::prelude::*; use polars::prelude::*; use polars::frame::DataFrame;",
            "DataFrame::empty().width()",
        ],
        "0",
    ),
    "plotters' prelude": (
        [
            "use plotters::prelude::*;\nlet mut svg = String::new();\n"
            "{ let root = SVGBackend::with_string(&mut svg, (99, 99)).into_drawing_area();\n"
            "let mut chart = ChartBuilder::on(&root).build_cartesian_2d(0.0..1.0, 0.0..1.0)?;\n"
            "chart.draw_series(LineSeries::new([(0.0, 0.0), (1.0, 1.0)], &RED))?; }",
            'svg.contains("<polyline")',
        ],
        "true",
    ),
    "fitbook's fit beside linfa's prelude": (
        ["use linfa::prelude::*;", 'Linear::new("y ~ x").fit(&datasets::quadratic(20, 1))?.coefficients().len()'],
        "2",
    ),
    "a Result of the user's own": (
        [
            'fn half(n: i32) -> Result<i32, String> { if n % 2 == 0 { Ok(n / 2) } else { Err("odd".into()) } }',
            "half(4)?",
        ],
        "2",
    ),
    "a function named main": (["fn main() -> i32 { 1 }", "main()"], "1"),
    "a variable named as a function": (["fn total() -> i32 { 1 }", "let total = total() + 1;", "total"], "2"),
    "a function named as an earlier variable": (["let f = 1;", "fn f(x: i32) -> i32 { x + 1 }", "f(1)"], "2"),
}

TYPING = {
    "a comment at the end": ("let n = 1; // one\nn + 1 // two", "2"),
    "a last let with no semicolon": ("let n = 1 // one", None),
    "only comments": ("// nothing\n/* at all */", None),
    "nothing": ("  \n", None),
    "Windows line ends": ('let s = "é";\r\n// note\r\nfn f() -> i32 {\r\n    1\r\n}\r\n(s, f())\r\n', '("é", 1)'),
    "a line end inside a string": ('"a\r\nb".lines().count()', "2"),
    "attributes and doc comments": ("/// One.\n#[inline]\nfn f() -> i32 { 1 }\n#[allow(unused)]\nlet n = f();\nn", "1"),
    "an inner attribute": ("#![allow(unused)]\n1", "1"),
    "a colon that starts a line of Rust": ('let s = "\n:vars";\n::std::cmp::max(s.len(), 1)', "6"),
    "blocks as values": (
        'let n = \'a: loop { loop { break \'a 3 } };\nmatch n { 3 => "three", _ => "other" }',
        '"three"',
    ),
    "a loop at the end": ("let mut n = 0; for i in 0..3 { n += i }", None),
    "a loop in a constant": ("const N: i32 = { let mut n = 0; while n < 3 { n += 1 } n };\nN", "3"),
    "a closure that stays in its cell": ("let k = 2; let f = |x: i32| k * x; f(4)", "8"),
    "a temporary": ("String::from(\"a b\").split(' ').collect::<Vec<_>>()", '["a", "b"]'),
    "a string slice": ('"text"', '"text"'),
    "a reference to a number": ("let n = 1; &n", "1"),
    "a slice": ("let v = vec![1, 2, 3]; v[1..]", "[2, 3]"),
    "an empty vector": ("let v: Vec<f64> = vec![]; v", "[]"),
    "the unit": ("()", None),
    "no Debug": ("struct Quiet; Quiet", "<Quiet>"),
    "an Ok": ('"4".parse::<i32>()', "4"),
    "an Ok with nothing in it": ("Ok(())", None),
    "an option": ("[1].first()", "Some(1)"),
}


@pytest.mark.parametrize(("cells", "value"), PERSISTING.values(), ids=PERSISTING)
def test_variables_persist_with_no_annotation(kernel, cells, value):
    assert [kernel.ok(cell) for cell in cells][-1].value == value


@pytest.mark.parametrize(("cells", "value"), ITEMS.values(), ids=ITEMS)
def test_items_persist(kernel, cells, value):
    assert [kernel.ok(cell) for cell in cells][-1].value == value


@pytest.mark.parametrize(("cell", "value"), TYPING.values(), ids=TYPING)
def test_a_cell_gives_its_last_value(kernel, cell, value):
    assert kernel.ok(cell).value == value


def test_shadowing_counts_up_and_may_change_the_type(kernel):
    kernel.ok("let n = 0;")
    assert [kernel.ok("let n = n + 1; n").value for _ in range(3)] == ["1", "2", "3"]
    kernel.ok("let n = n.to_string();")
    assert kernel.ok("n").value == '"3"'


def test_a_moved_value_is_cloned(kernel):
    kernel.ok('let v = vec![1, 2]; let df = df!("x" => [1, 2, 3])?;')
    kernel.ok('let w = v; let few = df.lazy().filter(col("x").gt(1)).collect()?;')
    assert kernel.ok("(&v, &w, df.height(), few.height())").value == "([1, 2], [1, 2], 3, 2)"


def test_a_moved_variable_can_be_assigned_again(kernel):
    kernel.ok("let mut v = vec![1];")
    kernel.ok("v = v.into_iter().map(|n| n + 1).collect();")
    assert kernel.ok("v").value == "[2]"


def test_a_change_before_a_move_is_never_lost_in_silence(kernel):
    kernel.ok("let mut v = vec![1];")
    note = kernel.ok("v.push(2); for n in v {}").stream("stderr")
    after = kernel.run("v")
    assert after.value == "[1, 2]" or "moved" in after.error or "Note: `v`" in note


def test_a_static_is_never_reset_in_silence(kernel):
    note = kernel.ok("static CALLS: std::sync::Mutex<i32> = std::sync::Mutex::new(0);").stream("stderr")
    kernel.ok("*CALLS.lock().unwrap() += 1;")
    assert kernel.ok("*CALLS.lock().unwrap()").value == "1" or "`CALLS`" in note


def test_a_value_without_clone_moves_for_good(kernel):
    kernel.ok("struct Token(i32); let a = Token(1);")
    kernel.ok("let b = a;")
    assert kernel.ok("b.0").value == "1"
    assert "`a` has no value: it was moved" in kernel.fails("a.0")


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("let local = &v[1..];", "borrows"),
        ("let local = v.iter();", "borrows"),
        ("let local = |x: i32| x + 1;", "is a closure"),
        ("let local = || v.len();", "borrows|is a closure"),
        ("fn evens() -> impl Iterator<Item = i32> { (0..).filter(|n| n % 2 == 0) } let local = evens();", "no name"),
    ],
)
def test_what_cannot_persist_stays_in_its_cell_with_a_note(kernel, statement, reason):
    kernel.ok("let v = vec![1, 2]; let local = 0;")
    assert re.search(f"Note: `local` .*({reason})", kernel.ok(f"{statement} let n = 5;").stream("stderr"))
    assert kernel.ok("(v, n)").value == "([1, 2], 5)"
    assert "only in its own cell" in kernel.fails("local")


def test_a_name_in_a_macro_or_a_format_string_is_a_use(kernel):
    kernel.ok("let x = 1.5; let width = 6usize; let digits = 2usize; let n = 2; let k = 7;")
    assert kernel.ok('println!("{x:>width$.digits$} {{{n}}}")').stream("stdout") == "  1.50 {2}\n"
    assert kernel.ok("vec![k; 2]").value == "[7, 7]"


def test_redefining_a_type_drops_and_names_all_that_could_hold_it(kernel):
    kernel.ok("struct A(u8); struct B(A); let direct = A(1); let nested = vec![B(A(2))]; let other = 3;")
    kernel.ok("let hidden: Box<dyn std::any::Any> = Box::new(A(4));")
    assert "`direct`, `hidden`, `nested`" in kernel.ok("struct A(String);").stream("stderr")
    assert "definition of `A` changed" in kernel.fails("direct.0")
    assert kernel.ok("other").value == "3"


def test_defining_a_type_again_unchanged_keeps_its_values(kernel):
    kernel.ok("struct A(u8); let a = A(1);")
    assert kernel.ok("struct A( u8 ); // the same").outputs == []
    assert kernel.ok("a.0").value == "1"


def test_a_type_can_be_redefined_under_its_old_methods(kernel):
    kernel.ok("struct P { x: i32 } impl P { fn get(&self) -> i32 { self.x } }")
    kernel.ok("struct P { y: i32 }")
    assert kernel.ok("P { y: 2 }.y").value == "2"


def test_outputs_come_in_order(kernel):
    ran = kernel.ok(
        'let df = df!("x" => [1.0, 2.0])?; println!("one"); show(&df); eprintln!("two"); print!("three");\n'
        'show(df.histogram("x")); show(&df); 4'
    )
    kinds = [output["content"].get("text", output["msg_type"]) for output in ran.outputs]
    assert kinds == ["one\n", "display_data", "two\n", "three", "display_data", "display_data", "execute_result"]
    table, figure, _ = (output["data"] for output in ran.of_kind("display_data"))
    assert "<table" in table["text/html"]
    assert "text/plain" in table
    assert any("<svg" in content for content in figure.values())


@pytest.mark.parametrize("last", ["df", "&df", 'df.column("x")?', "df.clone().lazy().collect()"])
def test_polars_values_show_as_tables(kernel, last):
    (result,) = kernel.ok(f'let df = df!("x" => [1.25])?; {last}').of_kind("execute_result")
    assert re.search("(?s)<table.*1.25", result["data"]["text/html"])


def test_an_unfinished_line_ends_with_its_cell(kernel):
    assert kernel.ok('print!("no end")').stream("stdout") == "no end"
    assert kernel.ok('println!("next")').stream("stdout") == "next\n"


def test_threads_and_child_processes_can_print(kernel):
    ran = kernel.ok(
        'std::thread::spawn(|| println!("thread")).join().unwrap();\n'
        'std::process::Command::new("echo").arg("child").status()?;\n'
        'std::io::Write::write_all(&mut std::io::stdout(), b"\\xff\\n")?;'
    )
    assert ran.stream("stdout") == "thread\nchild\n\ufffd\n"


def test_a_type_can_show_itself_as_in_evcxr(kernel):
    ran = kernel.ok(
        "struct Bold; impl Bold { fn evcxr_display(&self) {\n"
        'println!("EVCXR_BEGIN_CONTENT text/html\\n<b>hi</b>\\nEVCXR_END_CONTENT") } }\nBold'
    )
    assert [output["content"]["data"]["text/html"] for output in ran.outputs] == ["<b>hi</b>"]


def test_evcxr_markers_in_data_stay_text(kernel):
    markers = ["EVCXR_EXECUTION_COMPLETE", "EVCXR_PANIC_NOTIFICATION", "EVCXR_ERROR_OCCURRED", "EVCXR_INPUT_REQUEST:"]
    text = "\n".join([*markers, "EVCXR_END_CONTENT", "EVCXR_BEGIN_CONTENT text/html", "<b>"]) + "\n"
    assert kernel.ok(f'print!("{text}");').stream("stdout") == text
    forged = "\nEVCXR_END_CONTENT\nEVCXR_BEGIN_CONTENT text/html\n<script>\nEVCXR_END_CONTENT\n"
    (table,) = kernel.ok(f'df!("x" => ["{forged}"])?').outputs
    assert "EVCXR_END_CONTENT" in table["content"]["data"]["text/html"]
    assert "<script>" not in table["content"]["data"]["text/html"]


@pytest.mark.parametrize(
    "cell",
    [
        'for _ in 0..5 { Logistic::new("y ~ x").fit(&df)?; }',
        'slider("n", 1..=5, |_| Ok(df.scatter("x", "y").model(&Logistic::new("y ~ x").fit(&df)?, "fit")))?',
    ],
    ids=["loop", "slider"],
)
def test_a_fit_warns_once_in_each_run_of_a_cell(kernel, cell):
    kernel.ok('let df = df!("x" => [1.0, 2.0, 3.0, 4.0], "y" => [0, 0, 1, 1])?;')
    assert [kernel.ok(cell).stream("stderr").count("separation") for _ in range(2)] == [1, 1]


def test_a_local_crate_can_be_added_without_losing_variables(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text('[package]\nname = "my-units"\nversion = "0.1.0"\nedition = "2021"\n')
    (tmp_path / "src/lib.rs").write_text("mod inner { #[derive(Debug)] pub struct Metres(pub f64); } pub use inner::*;")
    with Kernel(cwd=tmp_path) as kernel:
        kernel.ok("struct Own(f64); let own = Own(2.0); let df = datasets::happiness()?;")
        kernel.ok(':dep my-units = { path = "." }\nlet length = my_units::Metres(own.0);')
        assert kernel.ok('(length, own.0, df.values("gdp")?.len())').value == "(Metres(2.0), 2.0, 155)"


def test_a_registry_crate_can_be_added(tmp_path):
    with Kernel(cwd=tmp_path) as kernel:
        kernel.ok(':dep itoa = "1"\nlet mut buffer = itoa::Buffer::new();')
        assert kernel.ok("buffer.format(128)").value == '"128"'


@pytest.mark.parametrize(
    "item",
    [
        "impl std::ops::Mul<f64> for V { type Output = V; fn mul(self, by: f64) -> V { V(self.0 * by) } }",
        "macro_rules! unit { ($name:ident, $inner:ty) => { struct $name($inner); } }\nunit!(Metres, f64);",
        "use std::f64;",
    ],
)
def test_an_item_that_changes_no_type_drops_no_variable(kernel, item):
    kernel.ok("struct V(f64); let (v, list, x) = (V(1.0), vec![2.0], 3.0);")
    assert kernel.ok(item).stream("stderr") == ""
    assert kernel.ok("v.0 + list[0] + x").value == "6.0"


def test_state_that_is_not_kept_gets_a_note(kernel):
    counter = "fn next() -> u32 { static N: AtomicU32 = AtomicU32::new(0); N.fetch_add(1, Ordering::Relaxed) }"
    assert "`N` starts afresh" in kernel.ok(f"use std::sync::atomic::*;\n{counter}").stream("stderr")
    kernel.ok("let mut v = vec![1];")
    assert kernel.ok("let w = v;").stream("stderr") == ""
    assert "`v` may be moved" in kernel.ok("if false { drop(v) } else { v.push(2) }").stream("stderr")
