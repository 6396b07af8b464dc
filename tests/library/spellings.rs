//! Units, accents and digits, as other keyboards and programs write them.

use fitbook::prelude::*;

use crate::reading::{read, read_with};
use crate::{assert_says, texts};

/// Few enough rows to be read in one piece, and enough to be typed as they are read.
const REPEATS: [usize; 2] = [1, 40_000];

#[test]
fn a_row_of_units_is_no_data() -> Result<()> {
    for repeats in REPEATS {
        let rows = "Ann,170,61.5,2020-03-14\nBob,NA,80,2021-12-01\n".repeat(repeats);
        let clean = read(format!("name,height,mass,day\n{rows}"))?;
        for units in [",cm,kg,", "-,(cm),[kg],yyyy-mm-dd", "(text),m/s^2,KG/m²,[day]", ",%,,"] {
            let table = read(format!("A title\nname,height,mass,day\n{units}\n{rows}"))?;
            assert!(table.equals_missing(&clean) && table.schema() == clean.schema(), "{units}: {table}");
        }
    }
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["t", "v"]).unwrap().write_row(1, 0, ["s", "m/s"]).unwrap();
    sheet.write_row(2, 0, [1.0, 9.81]).unwrap();
    assert_eq!(read(workbook.save_to_buffer().unwrap())?.values("v")?, [9.81]);
    Ok(())
}

#[test]
fn a_first_row_that_could_be_data_is_kept() -> Result<()> {
    for first in [
        "m,",
        "m,-",
        "f,kg",
        ",absent",
        ",<5",
        ",3 kg",
        ",(12)",
        "(none),",
        ",(none)",
        "(not set),(D)",
        ",T",
        ",M",
        "NA,m",
    ] {
        assert_eq!(read(format!("sex,mass\n{first}\nf,61\nm,80\n"))?.height(), 3, "{first}");
    }
    assert_eq!(read("unit\nkg\ng\n1\n")?.height(), 3);
    assert_eq!(texts(&read_with("mass\nkg\n61\n", |reader| reader.header(true))?, "mass"), ["kg", "61"]);
    Ok(())
}

#[test]
fn a_unit_beside_each_number_comes_off_if_asked() -> Result<()> {
    let text = "mass;n\n1.200 kg;1\n950,5kg;2\n-;3\n0 kg;4\n";
    assert_says(read(text)?.as_numbers("mass"), &["`kg` follows", ".numbers(\"mass\")"]);
    let numbers =
        |text: &str| read_with(text, |reader| reader.numbers("mass").missing("0 kg"))?.drop_missing()?.values("mass");
    assert_eq!(numbers(text)?, [1200.0, 950.5]);
    assert_eq!(numbers("mass;n\n2 kg;1\n500 g;2\n7;3\n")?, [7.0], "unlike units never become numbers");
    Ok(())
}

#[test]
fn levels_that_look_alike_are_named_with_the_way_to_merge_them() -> Result<()> {
    for odd in ["New\u{a0}York", "New  York", "New York.", "Ｎew York"] {
        let table = df!("town" => ["Ayr", "New York", "New Zork", odd].repeat(3), "y" => (0..12).collect::<Vec<_>>())?;
        let said = Linear::new("y ~ town").fit(&table)?.warnings().concat();
        assert!(said.contains(&format!("lit({odd:?})")) && said.contains("lit(\"New York\")"), "{said}");
        let merged = when(col("town").eq(lit(odd))).then(lit("New York")).otherwise(col("town"));
        assert_eq!(Linear::new("y ~ town").fit(&table.derive("town", merged)?)?.warnings(), [""; 0]);
    }
    Ok(())
}

#[test]
fn accents_equal_those_that_are_typed() -> Result<()> {
    for repeats in REPEATS {
        let table =
            read(format!("Gro\u{308}ße,town\n{}", "1,Zu\u{308}rich\n2,Zürich\n3,か\u{3099}\n".repeat(repeats)))?;
        assert_eq!(texts(&table.value_counts("town")?, "town"), ["Zürich", "が"]);
        assert_eq!(table.first_rows(3).keep_rows(col("town").eq(lit("Zürich")))?.values("Größe")?, [1.0, 2.0]);
    }
    let odd = read("word,n\nVie\u{302}\u{323}t,1\n't Cafe\u{301},2\n's,3\n")?;
    assert_eq!(texts(&odd, "word"), ["Việt", "'t Café", "'s"]);
    assert_eq!(texts(&read("name,n\n\u{fa19}田,1\n")?, "name"), ["\u{fa19}田"], "a name keeps its rare character");
    Ok(())
}

#[test]
fn full_width_figures_are_figures() -> Result<()> {
    for repeats in REPEATS {
        let rows = "1\t2\t0.5\t2020-01-02\t7\n".repeat(repeats);
        let table = |last: &str| read(format!("a\tb\tc\td\te\n{rows}{last}\n"));
        let clean = table("1200\t-12.5\t1\t2020-03-14\t0.12")?;
        let wide = table("￥１，２００\t－１２．５\t１００％\t２０２０年３月１４日\t１２％")?;
        assert!(wide.equals(&clean) && wide.schema() == clean.schema(), "{wide}");
    }
    for text in ["００７", "1，2", "（1）", "10²", "１５：０４"] {
        assert_eq!(texts(&read(format!("a\tb\n{text}\t1\n"))?, "a"), [text]);
    }
    let long = read("id,n\n110101199003071234,1\n１１０１０１１９９００３０７１２３５,2\n")?;
    assert_eq!(texts(&long, "id"), ["110101199003071234", "110101199003071235"]);
    assert_says(read("day,n\n０３/０４/２０２０,1\n"), &[".day_first("]);
    Ok(())
}

#[test]
fn a_time_after_a_full_width_colon_is_kept() -> Result<()> {
    for (repeats, usual) in REPEATS.into_iter().flat_map(|n| [(n, "2020-01-02"), (n, "2020-01-02 03:04")]) {
        let table = |last: &str| read(format!("at\tn\n{}{last}\t1\n", format!("{usual}\t2\n").repeat(repeats)));
        let (clean, wide) = (table("2020-03-14 15:04")?, table("２０２０/3/14\u{3000}１５：０４")?);
        assert!(wide.equals(&clean) && wide.schema() == clean.schema(), "{wide}");
    }
    Ok(())
}

#[test]
fn a_column_with_both_decimal_marks_loses_no_number() -> Result<()> {
    for (repeats, [usual, rare]) in REPEATS.into_iter().flat_map(|n| [(n, ["1.5", "2,5"]), (n, ["1,5", "2.5"])]) {
        let text = format!("a;n\n{}{rare};1\n", format!("{usual};2\n").repeat(repeats));
        let table = read(&text)?;
        assert_says(table.values("a"), &["decimal points and commas", &format!("`{rare}` in row {repeats}")]);
        for numbers in [table.as_numbers("a")?, read_with(&text, |reader| reader.numbers("a"))?] {
            assert_eq!(numbers.slice(-2, 2).values("a")?, [1.5, 2.5]);
        }
    }
    let chosen = read_with("a;n\n1.5;1\n2,5;2\n", |reader| reader.numbers("a").decimal('.'))?;
    assert_eq!(chosen.drop_missing()?.values("a")?, [1.5]);
    Ok(())
}

#[test]
fn dates_in_both_orders_are_named() -> Result<()> {
    let table = read("day,n\n01/02/2020,1\n13/02/2020,2\n02/14/2020,3\n")?;
    assert_says(table.values("day"), &["day-first and month-first", "`13/02/2020` in row 1", "`02/14/2020` in row 2"]);
    Ok(())
}

fn column_of(cells: &[&str]) -> String {
    format!("a;b\n{};0,5\n", cells.join(";0,5\n"))
}

#[test]
fn beside_both_decimal_marks_a_cell_that_suits_either_is_never_guessed() -> Result<()> {
    for cells in [["1,5", "2,5", "3,5", "1.25", "1.125"], ["1.5", "2.5", "3.5", "1,25", "1,125"]] {
        let text = column_of(&cells);
        assert_eq!(texts(&read(&text)?, "a"), cells);
        assert_says(read(&text)?.values("a"), &["decimal points and commas", "in one way"]);
        for numbers in [read(&text)?.as_numbers("a"), read_with(&text, |reader| reader.numbers("a"))] {
            assert_says(numbers, &[&format!("`{}` could have three decimals", cells[4])]);
        }
    }
    let sorted = read(column_of(&["900", "1,200", "10.5", "2,5", "3"]))?.sort_by("a")?;
    assert_eq!(texts(&sorted, "a"), ["2,5", "3", "10.5", "900", "1,200"]);
    let address = read(column_of(&["1.5", "2.5", "192.168.100.200"]))?;
    assert_eq!(address.as_numbers("a")?.drop_missing()?.values("a")?, [1.5, 2.5]);
    Ok(())
}

proptest::proptest! {
    #![proptest_config(crate::property_settings())]

    #[test]
    fn text_that_is_mostly_numbers_reads_back_as_it_was_written(
        cells in proptest::collection::vec("-?[0-2]([.,](5|125|200)){0,2}|[0-2][.,]200|-1\\.5|x", 1..9),
    ) {
        let (table, folder) = (df!("a" => &cells, "b" => vec![0.5; cells.len()])?, tempfile::tempdir()?);
        write_table(&table, folder.path().join("t.csv"))?;
        proptest::prop_assert_eq!(texts(&read_table(folder.path().join("t.csv"))?, "a"), cells);
    }
}
