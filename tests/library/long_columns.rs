//! Columns of a file so long that they are typed as they are read.

use fitbook::prelude::*;

use crate::reading::{read, read_with};
use crate::texts;

/// A column `a` of these cells over and over, and then `last`.
fn file(cells: &[&str], last: &str) -> String {
    let rows: String = cells.iter().cycle().take(70_000).map(|cell| format!("{cell};0,5;filler\n")).collect();
    format!("a;b;c\n{rows}{last};1;x\n")
}

#[test]
fn a_late_cell_counts_in_a_column_of_text() -> Result<()> {
    let cases: [(&[&str], &str, [&str; 2]); 13] = [
        (&["DE", "US"], "NA", ["DE", "NA"]),
        (&["DE", "US", "NA"], "Peru", ["DE", "Peru"]),
        (&["DE", "US"], "n/a", ["DE", "null"]),
        (&["n/a", "DE", "US"], "NA", ["null", "NA"]),
        (&["Na", "K", "Ca"], "NA", ["Na", "null"]),
        (&["Nan", "Ann"], "Null", ["Nan", "Null"]),
        (&["01234", "99999"], "NA", ["01234", "null"]),
        (&["15", "17", "<5"], "1.200", ["15", "1200"]),
        (&["1.200", "17", "<5"], "18", ["1200", "18"]),
        (&["1.200", "0.125", "<5"], "1.450", ["1.200", "1.450"]),
        (&["1.200", "0.125", "<5"], "1,5", ["1.200", "1,5"]),
        (&["-"], "7", ["null", "7"]),
        (&["2020-03-14", "2020-03-15", "unknown"], "7", ["2020-03-14", "7"]),
    ];
    for (cells, last, ends) in cases {
        let text = file(cells, last);
        let long = read(&text)?;
        assert!(long.equals_missing(&read_with(&text, |reader| reader.max_rows(1 << 30))?), "{cells:?} and {last}");
        assert_eq!(texts(&long.first_rows(1).vstack(&long.slice(-1, 1))?, "a"), ends);
    }
    Ok(())
}

#[test]
fn late_decimal_commas_change_no_early_point() -> Result<()> {
    let [early, late] = ["1.200;1\n0.125;1\n<5;1\n".repeat(30_000), "2,5;1\n".repeat(40_000)];
    for late in [late.clone(), late.replace("2,5", "1.234.567")] {
        assert_eq!(texts(&read(format!("a;b\n{early}{late}"))?.first_rows(2), "a"), ["1.200", "0.125"]);
    }
    Ok(())
}

#[test]
fn a_late_cell_counts_among_exponents() -> Result<()> {
    for (last, value) in
        [("2.5", 2.5), ("2,5", 2.5), ("1.200", 1200.0), ("1,5e3", 1500.0), ("12%", 0.12), ("", f64::NAN)]
    {
        crate::assert_close(&read(file(&["1.5e-03"], last))?.slice(-2, 2).values("a")?, &[0.0015, value], 0.0);
    }
    Ok(())
}

#[test]
fn a_late_code_keeps_its_digits() -> Result<()> {
    for (cell, code) in [("12", "007"), ("1,5", "00"), ("12", "9999999999999999999"), ("12", "123456789012345678901")] {
        assert_eq!(texts(&read(file(&[cell], code))?.slice(-2, 2), "a"), [cell, code]);
    }
    Ok(())
}

#[test]
fn a_short_row_is_found_far_below_a_stray_quotation_mark() {
    let rows = "1,nail\n".repeat(20_000);
    crate::assert_says(read(format!("n,item\n{rows}2,5\" screw\n{rows}3\n{rows}")), &["Line 40003 has 1 field"]);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 12, ..crate::property_settings() })]

    #[test]
    fn numbers_of_every_length_are_exact(
        wholes in proptest::collection::vec("-?(0|[1-9][0-9]{0,17}|[1-8][0-9]{18})", 500),
        decimals in proptest::collection::vec("-?(0|[1-9][0-9]{0,17})(\\.[0-9]{0,20})?|-?[0-9]\\.[0-9]{12,19}", 500),
    ) {
        let rows: String = wholes.iter().zip(&decimals).map(|(whole, decimal)| format!("{whole};{decimal}\n")).collect();
        let text = format!("a;b\n{}", rows.repeat(60));
        let quoted = format!("\"{}\"", text.trim_end().replace(';', "\";\"").replace('\n', "\"\n\""));
        for table in [read(&text)?, read(text.replace('.', ","))?, read(text.replace(';', ";  "))?, read(quoted)?] {
            let last = table.slice(-500, 500);
            proptest::prop_assert!(last.column("a")?.i64()?.iter().eq(wholes.iter().map(|cell| cell.parse().ok())));
            proptest::prop_assert!(last.column("b")?.f64()?.iter().eq(decimals.iter().map(|cell| cell.parse().ok())));
        }
    }

    #[test]
    fn numbers_with_exponents_are_exact(
        cells in proptest::collection::vec("-?[0-9]{1,2}(\\.[0-9]{0,19})?[eE]([-+][012][0-9]|-?[0-9]{1,2})", 3000),
    ) {
        let cells: Vec<_> = cells.iter().map(String::as_str).collect();
        let exact: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
        proptest::prop_assert_eq!(&read(file(&cells, "1"))?.values("a")?[3000..6000], &exact);
    }

    #[test]
    fn text_of_every_length_is_whole(cells in proptest::collection::vec("[a-mé][a-mé日]{0,14}", 3000)) {
        let cells: Vec<_> = cells.iter().map(String::as_str).collect();
        let table = read(file(&cells, "z"))?;
        proptest::prop_assert_eq!(texts(&table.slice(66_000, 3000), "a"), cells.as_slice());
        let kinds = cells.iter().collect::<std::collections::BTreeSet<_>>().len();
        proptest::prop_assert_eq!(table.value_counts("a")?.height(), kinds + usize::from(!cells.contains(&"z")));
    }

    #[test]
    fn what_only_looks_like_a_number_stays_text(odd in "[0-9]{1,9}([/:+ a-]|\\.\\.|\\.[0-9]\\.)[0-9]{1,2}") {
        for cell in ["12", "1.5"] {
            proptest::prop_assert_eq!(texts(&read(file(&[cell], &odd))?.slice(-1, 1), "a"), [odd.as_str()]);
        }
    }
}
