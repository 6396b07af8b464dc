//! Written tables read back equal.

use fitbook::prelude::*;
use proptest::prelude::proptest;
use proptest::sample::select;

use crate::{assert_says, property_settings};

const AWKWARD: &[&str] = &[
    "",
    " ",
    "NA",
    "n/a",
    "#N/A",
    "007",
    "1",
    "1.5",
    "1,5",
    "true",
    "2020-01-02",
    "=1+1",
    "-",
    "@x",
    "'",
    "'1",
    "''=",
    "'tis",
    " a ",
    "a,b",
    "a;b",
    "a\tb",
    "say \"hi\"",
    "two\nlines",
    "é",
    "<b>",
    "x",
    "a  b",
    "# c",
    "sep=;",
    "{\"a\"",
    "PAR1",
    "kg",
    "'kg",
    "(n)",
    "１２",
];

fn assert_reads_back(frame: &DataFrame) {
    let folder = tempfile::tempdir().unwrap();
    for name in ["t.csv", "t.TSV", "t.xlsx", "t.parquet"] {
        write_table(frame, folder.path().join(name)).unwrap();
        let back = read_table(folder.path().join(name));
        assert!(
            back.as_ref().is_ok_and(|back| back.equals_missing(frame) && back.schema() == frame.schema()),
            "{name}: {frame:?} came back as {back:?}"
        );
    }
}

#[test]
fn every_type_reads_back() -> Result<()> {
    let day = |year| chrono::NaiveDate::from_ymd_opt(year, 3, 4);
    let frame = df!(
        "whole" => [Some(1_i64), None, Some(i64::MAX)],
        "round" => [Some(1.0), None, Some(1000.0)],
        "decimal" => [Some(1.234), None, Some(f64::INFINITY)],
        "tiny" => [Some(0.1 + 0.2), None, Some(1e-300)],
        "truth" => [Some(true), None, Some(false)],
        "day" => [day(2020), None, day(1850)],
        "time" => [day(2020).and_then(|day| day.and_hms_opt(5, 6, 7)), None, day(1999).and_then(|day| day.and_hms_opt(0, 0, 0))],
    )?;
    assert_reads_back(&frame.derive("time", col("time").cast(DataType::Datetime(TimeUnit::Microseconds, None)))?);
    assert_reads_back(&df!("x" => ["x", "a", "Na"], "y" => ["y", "1", "b"])?);
    assert_reads_back(&datasets::penguins()?);
    assert_reads_back(&datasets::german_credit()?);
    Ok(())
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 300, max_shrink_iters: 0, ..property_settings() })]

    #[test]
    fn any_text_reads_back(
        names in proptest::sample::subsequence(AWKWARD, 1..4),
        cells in proptest::collection::vec(proptest::option::weighted(0.8, select(AWKWARD)), 9),
    ) {
        let columns = names.iter().zip(cells.chunks(3)).map(|(name, cells)| Column::new((*name).into(), cells));
        assert_reads_back(&DataFrame::new_infer_height(columns.collect())?);
    }
}

#[test]
fn a_formula_stays_text() -> Result<()> {
    let (folder, frame) = (tempfile::tempdir()?, df!("=name" => ["=1+1", "@SUM(A1)"], "n" => [-1, 2])?);
    let [csv, workbook] = ["t.csv", "t.xlsx"].map(|name| folder.path().join(name));
    write_table(&frame, &csv).and(write_table(&frame, &workbook))?;
    assert_eq!(std::fs::read_to_string(csv)?, "\"'=name\",\"n\"\n\"'=1+1\",-1\n\"'@SUM(A1)\",2\n");
    let formulas =
        calamine::Reader::worksheet_formula(&mut calamine::open_workbook_auto(workbook).unwrap(), "Sheet1").unwrap();
    assert!(formulas.is_empty());
    Ok(())
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("t.xlsx");
    std::fs::write(&path, "old")?;
    assert_says(write_table(&df!("essay" => ["x".repeat(40_000)])?, &path), &["`essay`"]);
    assert_says(write_table(&df!("a" => [1])?, folder.path().join("t.doc")), &[".csv"]);
    assert_eq!((std::fs::read_to_string(path)?, std::fs::read_dir(&folder)?.count()), ("old".to_owned(), 1));
    Ok(())
}

#[test]
fn rows_that_look_like_totals_or_units_read_back() -> Result<()> {
    assert_reads_back(&df!("item" => ["a", "b", "Total"], "n" => [1_i64, 2, 3])?);
    assert_reads_back(&df!("size" => ["m", "38", "40"], "n" => [None, Some(2_i64), Some(3)])?);
    for numbers in [197, 198, 199] {
        assert_reads_back(&df!("x" => [vec!["kg"], vec!["1"; numbers], vec!["word"]].concat())?);
    }
    Ok(())
}

#[test]
fn a_column_that_csv_cannot_hold_is_named() -> Result<()> {
    let table = crate::reading::read("from,to\n2020-01-01,2020-03-14\n")?.derive("stay", col("to") - col("from"))?;
    assert_says(write_table(&table, tempfile::tempdir()?.path().join("t.csv")), &["`stay` holds duration", ".parquet"]);
    Ok(())
}
