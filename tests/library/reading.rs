//! Files as people really save them.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use fitbook::prelude::*;

use crate::{assert_says, texts};

const CLEAN: &str =
    "name,code,price,count,day\nZoë Müller,007,1.5,3,2020-03-14\n\"Ré, café\",010,1234.25,,2021-12-01\n";

pub fn read_with(bytes: impl AsRef<[u8]>, options: impl Fn(TableReader) -> TableReader) -> Result<DataFrame> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    options(TableReader::new(&file)).read()
}

pub fn read(bytes: impl AsRef<[u8]>) -> Result<DataFrame> {
    read_with(bytes, |reader| reader)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn every_way_of_saving_gives_the_same_table() -> Result<()> {
    let clean = read(CLEAN)?;
    assert_eq!(texts(&clean.info().columns, "type"), ["text", "text", "decimal", "integer", "date"]);
    let dates = |first: &str, second: &str| CLEAN.replace("2020-03-14", first).replace("2021-12-01", second);
    let semicolons = "name;code;price;count;day\nZoë Müller;007;1,5;3;14.03.2020\nRé, café;010;1.234,25;;01.12.2021\n";
    let texts = [
        semicolons.to_owned(),
        format!("sep=;\n{semicolons}"),
        semicolons.replace(';', "\t"),
        semicolons.replace(';', " | "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("Prices, by day\nExported 2021-12-02\n\n{CLEAN}"),
        format!("Prices,,,,\n,,,,\n{CLEAN},,,,\n\n"),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.lines().map(|line| format!(",{line},,\n")).collect(),
        CLEAN.replace("name,code,", " name , code ,"),
        CLEAN.replace("14\n", "14\nname,code,price,count,day\n"),
        CLEAN.replace(",,", ",NA,"),
        CLEAN.replace(",,", ",n/a,"),
        CLEAN.replace(",,", ",#N/A,"),
        CLEAN.replace("1234.25", "\"$1,234.25\""),
        dates("14/03/2020", "01/12/2021"),
        dates("3/14/20", "12/1/21"),
        dates("14 Mar 2020", "\"December 1, 2021\""),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let others = [utf16, encoding_rs::WINDOWS_1252.encode(CLEAN).0.into_owned(), gzip(CLEAN.as_bytes())];
    for bytes in texts.map(String::into_bytes).into_iter().chain(others) {
        let (table, shown) = (read(&bytes), String::from_utf8_lossy(&bytes));
        assert!(
            table.as_ref().is_ok_and(|table| table.equals_missing(&clean) && table.dtypes() == clean.dtypes()),
            "{shown}\n{table:?}"
        );
    }
    Ok(())
}

#[test]
fn types_come_from_every_row_and_quoted_lines_survive_the_cuts() -> Result<()> {
    let table = read(format!("x,note\n{}2.5,end\n", "1,\"two\nlines\"\n".repeat(200_000)))?;
    assert_eq!((table.height(), table.values("x")?[200_000]), (200_001, 2.5));
    assert_eq!(table.value_counts("note")?.height(), 2);
    Ok(())
}

#[test]
fn names_and_codes_are_kept() -> Result<()> {
    let table = read(",x,x,land,id\n0,1,2,NA,12345678901234567890123\n1,3,4,DE,2\n")?;
    assert_eq!(texts(&table.info().columns, "column"), ["column_1", "x", "x_2", "land", "id"]);
    assert_eq!((&texts(&table, "land")[0][..], &texts(&table, "id")[0][..]), ("NA", "12345678901234567890123"));
    assert_eq!(read("length\n1,5\n2,25\n")?.values("length")?, [1.5, 2.25]);
    assert_eq!(read("a,b\n")?.shape(), (0, 2));
    Ok(())
}

#[test]
fn ambiguity_names_the_option_that_settles_it() -> Result<()> {
    let (numbers, dates) = ("a;b\n1,234;1\n2,500;2\n", "a,day\n1,03/04/2020\n");
    assert_says(read(numbers), &["`1,234`", ".decimal("]);
    assert_says(read(numbers.replace(',', ".")), &["`1.234`", ".decimal("]);
    assert_eq!(read_with(numbers, |reader| reader.decimal(','))?.values("a")?, [1.234, 2.5]);
    assert_eq!(read_with(numbers, |reader| reader.decimal('.'))?.values("a")?, [1234.0, 2500.0]);
    assert_eq!(read("a;b\n1,234;0,5\n")?.values("a")?, [1.234], "another column settles it");
    assert_says(read(dates), &["`03/04/2020`", ".day_first("]);
    assert_eq!(texts(&read_with(dates, |reader| reader.day_first(false))?, "day"), ["2020-03-04"]);
    assert_says(read("1,2\n3,4\n"), &[".header(false)"]);
    assert_eq!(read_with("1,2\n3,4\n", |reader| reader.header(false))?.height(), 2);
    Ok(())
}

#[test]
fn options_override_what_would_be_inferred() -> Result<()> {
    let options =
        |reader: TableReader| reader.skip_rows(1).separator(':').text("a").numbers("b").missing("-99").max_rows(2);
    let table = read_with("x:y:z\na:b:c\n1:2:-99\n4:oops:6\nTotal\n", options)?;
    assert!(
        table.equals_missing(&df!("a" => ["1", "4"], "b" => [Some(2.0), None], "c" => [None, Some(6_i64)])?),
        "{table}"
    );
    Ok(())
}

#[test]
fn a_damaged_file_says_where() {
    assert_says(read("a,b,c\n1,2,3\n\n4,5\n6,7,8\n"), &["Line 4 has 2 fields", "header has 3"]);
    assert_says(read("a,b\n1,2\n3,4,5\n6,7\n"), &["Line 3 has 3 fields"]);
    assert_says(read("a,b\n1,2,3\n4,5,6\n"), &["Line 2 has 3 fields"]);
    assert_says(read(format!("a,b\n{}3\n", "1,2\n".repeat(500_000))), &["Line 500002 has 1 field"]);
    assert_says(read("a,b\n1,2\n3,\"4\n5,6\n"), &["line 3", "never closes"]);
    assert_says(read(""), &["empty"]);
    assert_says(read("<!DOCTYPE html><p>"), &["web page"]);
    assert_says(read(b"PK\x03\x04junk"), &["damaged"]);
    assert_says(read(b"PAR1 junk"), &["Cannot read"]);
    assert_says(read(&gzip(CLEAN.as_bytes())[..40]), &["broke off"]);
    assert_says(read_table("Cargo.tmol"), &["Did you mean `Cargo.toml`"]);
}

#[test]
fn the_odd_cells_of_a_numeric_column_are_named_when_it_is_used() -> Result<()> {
    let table = read("x,y\n1,2\nabout 3,4\n5,7\n6,9\n")?;
    let words = ["`about 3` in row 1", "as_numbers"];
    assert_says(table.values("x"), &words);
    assert_says(Linear::new("y ~ x").fit(&table), &words);
    assert_says(table.scatter("x", "y").to_svg(), &words);
    assert_says(table.keep_rows(col("x").gt(2)), &words);
    assert_says(table.derive("z", col("x") + lit(1)), &words);
    assert_eq!(table.as_numbers("x")?.drop_missing()?.values("x")?, [1.0, 5.0, 6.0]);
    Ok(())
}

#[test]
fn files_past_the_limits_are_refused() -> Result<()> {
    assert_says(read(format!("{}\n", "a,".repeat(30_000))), &["limit is 20000"]);
    let sparse = tempfile::NamedTempFile::new()?;
    sparse.as_file().set_len(3 << 30)?;
    assert_says(read_table(&sparse), &["2 GiB"]);
    let claims_three_gigabytes = [&gzip(b"")[..10], &vec![0; 4 << 20], &(3_u32 << 30).to_le_bytes()].concat();
    assert_says(read(claims_three_gigabytes), &["2 GiB"]);
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    (0..70_000).for_each(|row| _ = sheet.write(row, (row % 16_000) as u16, 1).unwrap());
    assert_says(read(workbook.save_to_buffer().unwrap()), &["more than 62500 rows of 16000 columns"]);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_though_it_states_no_size() -> Result<()> {
    let (reader, mut writer) = std::io::pipe()?;
    writer.write_all(CLEAN.as_bytes())?;
    drop(writer);
    let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&reader));
    assert!(read_table(path)?.equals_missing(&read(CLEAN)?));
    Ok(())
}

/// The address of a server that answers one request with `response`, and then holds the line for `seconds`.
fn serve(response: String, seconds: u64) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/data.csv?key=secret", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).for_each(drop);
        stream.write_all(response.as_bytes()).unwrap();
        std::thread::sleep(Duration::from_secs(seconds));
    });
    address
}

#[test]
fn a_download_is_whole_or_an_error() -> Result<()> {
    let response = |length: usize| format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n{CLEAN}");
    assert!(read_table(serve(response(CLEAN.len()), 0))?.equals_missing(&read(CLEAN)?));
    assert_says(read_table(serve(response(9999), 0)), &["broke off"]);
    assert_says(TableReader::new(serve(response(9999), 30)).timeout(0.2).read(), &["stalled"]);
    let missing =
        read_table(serve("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n".into(), 0)).unwrap_err().to_string();
    assert!(missing.contains("404") && !missing.contains("secret"), "{missing}");
    Ok(())
}

#[test]
fn no_row_of_data_is_taken_for_a_title_and_no_total_for_data() -> Result<()> {
    assert_eq!(read("x,y,,,,\n1,2,,,,\n3,4,,mean,sd,n\n5,6,,4,2,4\n7,8,,,,\n")?.values("x")?, [1.0, 3.0, 5.0, 7.0]);
    for text in [
        "name,score,\nAnn,absent,ill\nBob,3,\nCy,4,\n",
        ",name,score\nr1,Ann,absent\nr2,Bob,3\nr3,Cy,4\n",
        "name,score\n\nAnn,absent\nBob,3\nCy,4\n",
        "Marks, spring 2024\nname,score\nAnn,1\nBob,3\nCy,4\n",
        "score,name\n1, \"Ann\"\n3,Bob\n4,Cy\n",
        "name,score\nAnn,1\nBob,3\nCy,4\nTotal,8\n",
    ] {
        assert_eq!(texts(&read(text)?, "name"), ["Ann", "Bob", "Cy"], "{text}");
    }
    assert_eq!(read("firm,sales\nShell,1\nEni,2\nTotal,7\n")?.height(), 3);
    assert_says(read("5.1,3.5,setosa\n4.9,3.0,setosa\n"), &[".header(false)"]);
    assert_says(read("name,note,score\nAnn,\"good,1\nBob,ok,2\nCy,\"bad,3\nDi,ok,4\n"), &["line 2"]);
    Ok(())
}

#[test]
fn numbers_among_words_follow_the_files_decimal_mark() -> Result<()> {
    let rents = "rent;mark\n1.200;1,5\n950;2,5\nk.A.;3,0\n1.450;2,0\n";
    for table in [read(rents)?.as_numbers("rent")?, read_with(rents, |reader| reader.numbers("rent"))?] {
        assert_eq!(table.drop_missing()?.values("rent")?, [1200.0, 950.0, 1450.0]);
    }
    assert_eq!(read("a,b\n1.200,1\nodd,2\n1.450,3\n")?.as_numbers("a")?.values("a")?[0], 1.2);
    assert_says(read("income,choices\n\"45,000\",\"1,2\"\n\"52,500\",3\n"), &["`45,000`", ".decimal("]);
    assert_eq!(read_with("a\n-99.0\n1.5-\n", |reader| reader.missing("-99"))?.drop_missing()?.values("a")?, [-1.5]);
    Ok(())
}

#[test]
fn a_workbooks_numbers_keep_their_values_beside_text() -> Result<()> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["a", "b"]).unwrap().write_row(1, 0, [1.234, 1.5]).unwrap();
    sheet.write_row(2, 0, ["2,5", "none given"]).unwrap().write_row(3, 0, [-99.9, 10.25]).unwrap();
    let bytes = workbook.save_to_buffer().unwrap();
    let table = read(&bytes)?;
    assert_eq!(table.values("a")?, [1.234, 2.5, -99.9]);
    assert_eq!(texts(&table, "b"), ["1.5", "none given", "10.25"]);
    let table = read_with(&bytes, |reader| reader.decimal(',').missing("-99.9"))?;
    assert_eq!(table.drop_missing()?.values("a")?, [1.234, 2.5]);
    Ok(())
}

#[test]
fn a_workbooks_durations_keep_their_sign_and_fractions() -> Result<()> {
    let (mut workbook, format) = (rust_xlsxwriter::Workbook::new(), rust_xlsxwriter::Format::new());
    let (sheet, format) = (workbook.add_worksheet().write(0, 0, "lap").unwrap(), format.set_num_format("[h]:mm:ss.00"));
    for (row, seconds) in (1..).zip([182.45, 59.5, -30.0, 90_000.0]) {
        sheet.write_with_format(row, 0, seconds / 86_400.0, &format).unwrap();
    }
    let laps = texts(&read(workbook.save_to_buffer().unwrap())?, "lap");
    assert_eq!(laps, ["00:03:02.45", "00:00:59.5", "-00:00:30", "25:00:00"]);
    Ok(())
}

#[test]
fn short_years_and_damaged_columns_are_not_guessed_at() -> Result<()> {
    assert_eq!(texts(&read("born,x\n3/14/65,1\n3/15/24,2\n")?, "born"), ["1965-03-14", "2024-03-15"]);
    assert_says(read("day,x\n24-03-14,1\n24-03-15,2\n"), &["year first"]);
    let rows: String = (1..=20).map(|n| format!("{n},2020-01-{n:02},{n}\n{n},2020-02-{n:02},<5\n")).collect();
    let table = read(format!("y,day,dose\n{rows}1,unknown,<5\n"))?;
    assert_says(Linear::new("y ~ day").fit(&table), &["`unknown` in row 40"]);
    assert_says(Linear::new("y ~ dose").fit(&table), &["`<5` in row 1"]);
    Ok(())
}

#[test]
fn a_pound_sign_is_not_a_polish_letter_and_mixed_encodings_are_named() -> Result<()> {
    let western = |text| encoding_rs::WINDOWS_1252.encode(text).0;
    let prices = read(western("item,price,cost (£)\ntea,£1.50,1\ncake,£2.20,2\n"))?;
    assert_eq!((prices.values("price")?, prices.values("cost (£)")?), (vec![1.5, 2.2], vec![1.0, 2.0]));
    let polish = read(encoding_rs::WINDOWS_1250.encode("miasto,x\nŁódź,1\nMICHAŁ,2\nGdańsk,3\n").0)?;
    assert_eq!(texts(&polish, "miasto"), ["Łódź", "MICHAŁ", "Gdańsk"]);
    let chinese = read(encoding_rs::GBK.encode("性别,年龄\n女,31\n男,45\n女,28\n").0)?;
    assert_eq!(texts(&chinese, "性别"), ["女", "男", "女"]);
    let mixed = ["name,x\nZoë,1\n".as_bytes(), &western("José,2\n")].concat();
    assert_says(read(mixed), &["mixes encodings", "line 2 is UTF-8", "line 3"]);
    Ok(())
}

/// For each column, its usual cells. The file is long enough for its columns to be typed as they are read.
const LONG_COLUMNS: [[&str; 3]; 9] = [
    ["true", "FALSE", "True"],
    ["1", "-20", "300"],
    ["0.5", "-12.25", "1e3"],
    ["\"0,5\"", "\"-12,25\"", "7"],
    ["2020-03-14", "2021-12-01", "1999-01-02"],
    ["14/03/2020", "01/12/2021", "2/1/1999"],
    ["2020-03-14 10:00:00", "2021-12-01T08:30", "1999-01-02"],
    ["yes", "\"no\"", "a much longer answer"],
    ["1.234", "12.500", "3"],
];
const ODD_CELLS: [&str; 18] = [
    "'=1+1",
    "Total",
    "",
    "NA",
    "-",
    " 4 ",
    "007",
    "2.5",
    "\"1,5\"",
    "1.234",
    "many",
    "03/25/2020",
    "2020-03-14 10:00",
    "14 Mar 2020",
    "\"two\nlines\"",
    "\"say \"\"hi\"\"\"",
    "5\" nail",
    "9223372036854775808",
];

proptest::proptest! {
    #![proptest_config(crate::property_settings())]

    #[test]
    fn a_long_file_reads_as_it_does_in_one_piece(
        odd in proptest::collection::vec((0..12_000_usize, 0..9_usize, 0..18_usize), 0..5),
        ending in 0..2_usize,
        extra in 0..5_usize,
    ) {
        let mut rows: Vec<_> = (0..12_000).map(|row| LONG_COLUMNS.map(|cells| cells[row % 3])).collect();
        odd.into_iter().for_each(|(row, column, cell)| rows[row][column] = ODD_CELLS[cell]);
        let mut lines: Vec<_> = rows.iter().map(|row| row.join(",")).collect();
        lines.insert(9000, ["", ",,,,,,,", "a,b,c,d,e,f,g,h,i", "1,2", "\"open"][extra].to_owned());
        let text = format!("a,b,c,d,e,f,g,h,i\n{}", lines.join(["\n", "\r\n"][ending]));
        // A limit on the rows has the file read in one piece, as text.
        let [long, whole] = [read(&text), read_with(&text, |reader| reader.max_rows(1 << 30))]
            .map(|outcome| outcome.map_err(|error| error.to_string().split_once("`. ").map(|parts| parts.1.to_owned())));
        match (long, whole) {
            (Ok(long), Ok(whole)) => proptest::prop_assert!(long.schema() == whole.schema() && long.equals_missing(&whole)),
            (long, whole) => proptest::prop_assert_eq!(long.err(), whole.err()),
        }
    }

    #[test]
    fn a_date_is_read_back_from_each_spelling(days in 0..36_524_u64) {
        let date = chrono::NaiveDate::from_ymd_opt(1950, 1, 1).unwrap() + chrono::Days::new(days);
        for format in ["%Y/%-m/%-d", "%Y.%m.%d", "%d/%m/%y", "%-d-%-m-%Y", "%-m/%-d/%y", "%d.%m.%y", "%-d. %-m. %Y", "%d-%b-%y", "%-d %B %Y"] {
            let text = format!("day;n\n{};1\n", date.format(format));
            let table = read_with(text, |reader| reader.day_first(!format.starts_with("%-m")))?;
            proptest::prop_assert_eq!(texts(&table, "day"), [date.to_string()], "{}", format);
        }
    }

    #[test]
    fn a_decimal_is_read_to_the_nearest_number(cells in proptest::collection::vec("-?(0|[1-9][0-9]{0,8})\\.[0-9]{1,26}", 2000)) {
        let exact: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
        let text = format!("x;y\n{};1\n", cells.join(";1\n"));
        proptest::prop_assert_eq!(&read(&text)?.values("x")?, &exact);
        proptest::prop_assert_eq!(&read(text.replace('.', ","))?.values("x")?, &exact);
    }

    #[test]
    fn quotation_marks_are_read_alike_after_a_stray_one(cells in proptest::collection::vec("x|\"[a ,]{0,4}\"|\"([a ,\n]|\"\"){1,6}\"", 80), odd in "[a \",]{1,5}") {
        // From such a cell on, the csv crate does the cutting.
        let rows: String = cells.chunks(2).map(|row| format!("k,{}\n", row.join(","))).collect();
        for last in ["x", &odd] {
            let table = |first: &str| {
                let text = format!("a,b,c\nk,x,{first}\n{rows}k,x,{last}\n{rows}");
                read_with(text, |reader| reader.separator(',').skip_rows(0).header(true)).ok().map(|table| table.slice(1, 999))
            };
            let (plain, hard) = (table("one"), table("5\" nail"));
            proptest::prop_assert!(plain == hard && (plain.is_some() || last != "x"), "{plain:?} {hard:?}");
        }
    }

    #[test]
    fn cells_are_cut_where_the_csv_crate_cuts_them(cells in proptest::collection::vec("[a-cé][a-c é,\"\n]{0,9}[a-c]|[a-c]{1,30}", 90)) {
        let mut writer = csv::Writer::from_writer(b"x,y,z\n".to_vec());
        cells.chunks(3).try_for_each(|row| writer.write_record(row))?;
        let table = read_with(writer.into_inner()?, |reader| reader.separator(',').skip_rows(0))?;
        for (place, name) in ["x", "y", "z"].into_iter().enumerate() {
            proptest::prop_assert_eq!(texts(&table, name), cells.iter().skip(place).step_by(3).cloned().collect::<Vec<_>>());
        }
    }
}

#[test]
fn stray_quotation_marks_on_neighbouring_lines_swallow_no_row() {
    for ending in ["\n", "\r\n", "\r"] {
        let sound = format!("nail,1{ending}").repeat(30);
        let text = format!("item,n{ending}{sound}\"bolt,2{ending}5\" screw,3{ending}{sound}");
        assert_says(read(text), &["quotation mark", "line 32"]);
    }
}

#[test]
fn an_unclosed_quote_in_the_header_is_named_even_if_no_rows_are_wanted() {
    assert_says(read_with("a,\"b\n1,2\n3,4\n", |reader| reader.max_rows(0)), &["quotation mark", "line 1"]);
}

#[test]
fn a_number_with_an_exponent_has_no_thousands_separators() -> Result<()> {
    let table = read("a;b;c\n1.234e3;1,234e3;1.234.567e3\n2.000E-1;2,000E-1;1\n")?;
    assert_eq!([table.values("a")?, table.values("b")?], [[1234.0, 0.2]; 2]);
    assert_eq!(texts(&table, "c"), ["1.234.567e3", "1"]);
    Ok(())
}

#[test]
fn a_long_number_may_have_thousands_separators() -> Result<()> {
    let table = read("x;y\n1.234.567.890,125;1\n0,333333333333333314829616256247391;2\n1234567890123;3\n")?;
    assert_eq!(table.values("x")?, [1_234_567_890.125, 1.0 / 3.0, 1_234_567_890_123.0]);
    Ok(())
}

#[test]
fn a_number_halfway_between_two_floats_rounds_to_the_even_one() -> Result<()> {
    let cells = [
        "4503599627370496.5",
        "4503599627370497.5",
        "4503599627370496.501",
        "9007199254740993",
        "999999999999999999.9",
        "0.000000000000000001",
        "0.000000000000000000",
        "-0.0",
        "5.",
        ".5",
        "1234567.8e3",
    ];
    let read = read(format!("x;y\n{};1\n", cells.join(";1\n")))?.values("x")?;
    assert!(read.iter().map(|number| number.to_bits()).eq(cells.map(|cell| cell.parse::<f64>().unwrap().to_bits())));
    Ok(())
}

#[test]
fn a_long_file_is_the_same_however_it_is_saved() -> Result<()> {
    let note = |row: usize| ["\"two\nlines\"", "NA", "a longer note on the café", "\"say \"\"hi\"\"\""][row % 4];
    let text = format!("n,note\n{}", (0..90_000).map(|row| format!("{row},{}\n", note(row))).collect::<String>());
    let whole = read_with(&text, |reader| reader.max_rows(1 << 30))?;
    assert_eq!(whole.missing_counts().values("missing")?, [0.0, 22_500.0]);
    let (start, end) = text.as_bytes().split_at(700_001);
    for bytes in [
        text.clone().into_bytes(),
        format!("\u{feff}Survey\n\n{}\x1a", text.trim_end()).into_bytes(),
        gzip(text.as_bytes()),
        [gzip(start), gzip(end)].concat(),
        [gzip(text.as_bytes()), gzip(b"")].concat(),
        encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
    ] {
        assert!(read(bytes)?.equals_missing(&whole));
    }
    let packed = gzip(text.as_bytes());
    assert_says(read(&packed[..packed.len() - 1000]), &["Cannot read"]);
    assert_says(read([text.as_bytes(), b"1,caf\xe9\n"].concat()), &["mixes encodings"]);
    Ok(())
}

#[test]
fn a_code_page_that_shows_only_on_the_last_line_is_detected() -> Result<()> {
    let table = read([b"n,name\n", &b"1,plain\n".repeat(200_000)[..], b"2,caf\xe9 cr\xe8me br\xfbl\xe9e\n"].concat())?;
    assert_eq!(texts(&table.slice(-1, 1), "name"), ["café crème brûlée"]);
    Ok(())
}

#[test]
fn a_time_is_the_same_however_it_is_spelled() -> Result<()> {
    let spellings = [
        ("2020-03-14 15:04:05", 5.0),
        ("2020-03-14T15:04:05Z", 5.0),
        ("2020-03-14T15:04:05.25Z", 5.25),
        ("2020-03-14 15:04:05.000250999", 5.00025),
        ("2020-03-14T17:04:05+02:00", 5.0),
        ("2020-03-14 15:04:05 UTC", 5.0),
        ("2020-03-14 15:04", 0.0),
        ("14.03.2020 3:04:05 pm", 5.0),
        ("14 Mar 2020 03:04 PM", 0.0),
        ("\"March 14, 2020, 15:04:05\"", 5.0),
    ];
    for (cell, seconds) in spellings {
        let times = read(format!("t,n\n{cell},1\n"))?.column("t")?.cast(&DataType::Int64)?;
        assert_eq!(times.i64()?.get(0), Some(1_584_198_240_000_000 + (seconds * 1e6_f64).round() as i64), "{cell}");
    }
    assert_eq!(texts(&read("t,n\n2020-03-14 25:04:05,1\n")?, "t"), ["2020-03-14 25:04:05"]);
    Ok(())
}

#[test]
fn files_that_were_joined_lose_their_byte_order_marks() -> Result<()> {
    for (header, rows) in [("a,b", 1), ("\"a\",\"b\"", 1), ("\"a, or\",b", 70_000), ("a,b", 70_000)] {
        let table = read(format!("\u{feff}{header}\r\n{}", "1,2\r\n".repeat(rows)).repeat(3))?;
        assert_eq!(table.values("b")?, vec![2.0; 3 * rows], "{header}");
    }
    Ok(())
}

#[test]
fn a_quotation_mark_as_the_separator_leaves_quoted_cells_whole() -> Result<()> {
    assert_eq!(texts(&read("sep=\"\n\"a\"\n\"b\"\n")?, "a"), ["b"]);
    Ok(())
}

#[test]
fn whole_numbers_become_decimal_as_in_one_piece() {
    for (first, last) in [
        ("2.5", "7"),
        ("7", "2,5"),
        ("2.5", "2,5"),
        ("1.234", "2.5"),
        ("2.5", "1,234"),
        ("1.234", "7"),
        ("2.5", "x"),
        ("NaN", "2.5"),
        ("2.5", "NaN"),
    ] {
        let rows = "3;1.500\n;2\n".repeat(30_000);
        let text = format!("a;b\n{rows}{first};1\n{rows}{last};1\n{rows}");
        for options in [|reader| reader, |reader: TableReader| reader.decimal(',')] {
            let [long, whole] =
                [read_with(&text, options), read_with(&text, |reader| options(reader).max_rows(1 << 30))];
            assert_eq!(long.ok(), whole.ok(), "{first} and {last}");
        }
    }
}

#[test]
fn a_long_file_loses_its_row_of_totals_too() -> Result<()> {
    let table = read(format!("item,n\n{}Total,200000\n", "a,1\n".repeat(200_000)))?;
    assert_eq!(table.shape(), (200_000, 2));
    Ok(())
}

#[test]
fn a_file_that_is_read_in_parts_keeps_its_order() -> Result<()> {
    let rows: String = (0..1_000_000).map(|row| format!("{row},some more text\n")).collect();
    assert!(read(format!("n,text\n{rows}"))?.values("n")? == linspace(0, 999_999, 1_000_000));
    Ok(())
}
