//! The helper crate as a program uses it. These are one test binary, since each would take seconds to link polars.

mod battery;
mod display;
mod figures;
mod formulas;
mod invariance;
mod large_fits;
mod long_columns;
mod parquet;
mod reading;
mod reference;
mod spellings;
mod tables;
mod warnings;
mod writing;

use std::path::{Path, PathBuf};

use fitbook::prelude::*;

/// A file of the outside answers beside the repository. Without them a test says so and skips, except in CI.
fn shared(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name);
    if !path.exists() {
        assert!(std::env::var_os("CI").is_none(), "CI must have ../shared/{name}");
        // Past the harness, which would hide it.
        std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED: no ../shared/{name}\n").as_bytes())
            .unwrap();
    }
    path.exists().then_some(path)
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "{actual:?} against {expected:?}");
    for (place, (a, b)) in actual.iter().zip(expected).enumerate() {
        let allowed = tolerance * if *b == 0.0 { 1.0 } else { b.abs() };
        assert!(a == b || (a - b).abs() <= allowed || (a.is_nan() && b.is_nan()), "at {place}: {a} is not {b}");
    }
}

#[track_caller]
fn assert_says<T>(result: Result<T>, words: &[&str]) {
    let Err(error) = result else { panic!("there was no error, and one with {words:?} was expected") };
    words.iter().for_each(|word| assert!(error.to_string().contains(word), "`{word}` is not in: {error}"));
}

/// Seeded and quick.
fn property_settings() -> proptest::test_runner::Config {
    let seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases: 48, rng_seed: seed, failure_persistence: None, ..Default::default() }
}

/// Normal inputs `x0`, `x1` and so on, a number `y` and a class `c` that depend on them.
fn simulated(rows: usize, inputs: usize, seed: u64) -> DataFrame {
    let mut random = Random::new(seed);
    let (mut frame, mut y) = (DataFrame::default(), random.normal(rows, 0, 1).unwrap());
    for input in 0..inputs {
        let x = random.normal(rows, 0, 1).unwrap();
        y.iter_mut().zip(&x).for_each(|(y, x)| *y += x / (input + 1) as f64);
        frame = frame.with_values(&format!("x{input}"), x).unwrap();
    }
    let classes: Vec<_> =
        y.iter().zip(random.uniform(rows, 0, 1).unwrap()).map(|(&y, draw)| f64::from(draw < logistic(y))).collect();
    frame.with_values("y", y).unwrap().with_values("c", classes).unwrap()
}

fn texts(frame: &DataFrame, column: &str) -> Vec<String> {
    frame
        .column(column)
        .unwrap()
        .as_materialized_series()
        .rechunk()
        .iter()
        .map(|value| value.str_value().into_owned())
        .collect()
}
