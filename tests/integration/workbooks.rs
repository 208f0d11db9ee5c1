//! Workbooks as sources, and as the output of a query.

use std::io::Write;

use crate::support::files::{workbook, zip};
use crate::support::{Output, Project, SCD1, SNAPSHOT, python};

const EXCEL: &str = "type: excel, path: in.xlsx";

fn load(project: &Project, sheet: &str) -> Output {
    project.write("in.xlsx", workbook(&[("Prices", sheet), ("Empty", "")]));
    project.apply(&[])
}

const CLEAN: &str = "id|code|price|since|ok\n1|'007|1.5|2025-01-31|true\n2|'010|2|2025-02-01|false\n3||||";
const ROWS: [&str; 3] =
    ["1 | 007 | 1.5 | 2025-01-31 | true", "2 | 010 | 2.0 | 2025-02-01 | false", "3 | NULL | NULL | NULL | NULL"];

#[test]
fn a_sheet_as_people_save_it_gives_the_clean_rows_first_and_later() {
    let variants = [
        format!("Price list\n\nMade on|2025-02-03\n{CLEAN}"),
        format!("\n\n|{}", CLEAN.replace('\n', "\n\n|")),
        format!("Price list\n|{}\n| |", CLEAN.replace('\n', "\n|")),
        CLEAN.replace("id|code", " ID |Code").replace("3||||", "3||N/A| |"),
        CLEAN.replace("1.5", "=3/2→1.5"),
        CLEAN.replace('|', "||"),
    ];
    let later = Project::with_system(EXCEL, SNAPSHOT);
    load(&later, CLEAN).ok();
    assert_eq!(later.types(), "id (bigint), code (string), price (double), since (date), ok (boolean)");
    for sheet in &variants {
        let first = Project::with_system(EXCEL, SNAPSHOT);
        load(&first, sheet).ok();
        assert_eq!(first.rows("id, code, price, since, ok"), ROWS, "{sheet}");
        assert_eq!(load(&later, sheet).counts(&[("unchanged", 3)]).each("schema_changes"), ["[]"], "{sheet}");
    }
    load(&later, &CLEAN.replace("1.5", "'1.5")).counts(&[("unchanged", 3)]);
    load(&later, &format!("{CLEAN}\n{CLEAN}")).fails(&["row 5: the header comes again"]);
    load(&later, &CLEAN.replace("2025-01-31", "2025-01-31 18:00:00")).says(&["retyped: since (date → timestamp)"]);
}

#[test]
fn the_settings_of_csv_work_on_a_sheet() {
    let settings = format!("{EXCEL}, header: [id, v], skip_rows: 2, skip_last_rows: 1, null_values: ['-', '#N/A']");
    let table = Project::with_system(&settings, SCD1);
    load(&table, "Title\nx|x\n1|5\n2|-\n3|=NA()→#N/A\nTotal|5").ok();
    assert_eq!(table.types(), "id (bigint), v (bigint)");
    assert_eq!(table.rows("id, v"), ["1 | 5", "2 | NULL", "3 | NULL"]);
}

#[test]
fn a_sheet_is_chosen_by_name_unless_only_one_has_cells() {
    let table = Project::with_system(EXCEL, SCD1);
    table.write("in.xlsx", workbook(&[("Notes", "Read me"), ("T", "id\n1")]));
    table.apply(&[]).fails(&["in.xlsx: several sheets have cells: Notes, T", "`sheet: Notes`"]);
    table.configure(&format!("{EXCEL}, sheet: Note"), SCD1);
    table.apply(&[]).fails(&["no sheet `Note`", "did you mean `Notes`?"]);
    table.configure(&format!("{EXCEL}, sheet: '{{object}}'"), SCD1);
    table.apply(&[]).counts(&[("inserted", 1)]);
}

#[test]
fn a_bad_cell_is_named_or_quarantined() {
    let table = Project::with_system(EXCEL, SNAPSHOT);
    load(&table, CLEAN).ok();
    let bad = format!("Title\n\n{}", CLEAN.replace("'007", "=1/0→#DIV/0!").replace("2025-02-01", "soon"));
    let places = ["in.xlsx, sheet Prices: cell B4, column code", "#DIV/0!", "cell D5, column since: `soon`"];
    table.unchanged_by(|| load(&table, &bad).fails(&places));
    load(&table, &CLEAN.replace("\n3|", "\n4000123412341230|")).fails(&["cell A4", "15 digits"]);

    let tolerant = "source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 1";
    table.configure(EXCEL, &format!("{SNAPSHOT}, {tolerant}"));
    table.unchanged_by(|| load(&table, &bad).counts(&[("quarantined", 2), ("deleted", 0)]));
    assert_eq!(table.query("SELECT line FROM _meta.quarantine"), ["4", "5"]);
}

#[test]
fn a_decimal_gets_the_digits_that_the_spreadsheet_shows() {
    let table = Project::with_system(EXCEL, &format!("{SCD1}, columns: {{ v: 'decimal(5,2)' }}"));
    load(&table, "id|v\n1|=0.1+0.2→0.30000000000000004").ok();
    assert_eq!(table.rows("CAST(v AS VARCHAR)"), ["0.30"]);
    load(&table, "id|v\n1|0.305").fails(&["cell B2", "`0.305`"]);
}

fn open_document(rows: &str) -> Vec<u8> {
    let content = format!(
        "<office:document-content><office:body><office:spreadsheet><table:table table:name=\"Sheet1\">{rows}</table:table>\
         </office:spreadsheet></office:body></office:document-content>"
    );
    zip(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", b"<manifest:manifest></manifest:manifest>"),
        ("content.xml", content.as_bytes()),
    ])
}

fn text_cell(text: &str, repeats: usize) -> String {
    format!(
        "<table:table-cell table:number-columns-repeated=\"{repeats}\" office:value-type=\"string\">\
         <text:p>{text}</text:p></table:table-cell>"
    )
}

#[test]
fn each_format_and_date_system_gives_the_same_row() {
    let table = Project::empty();
    python("write_workbooks.py", &[table.path("").to_str().unwrap()]);
    let cell = |kind: &str, key: &str, value: &str| {
        format!("<table:table-cell office:value-type=\"{kind}\" office:{key}=\"{value}\"/>")
    };
    let rows = [
        ["id", "code", "day", "at", "opens"].map(|name| text_cell(name, 1)),
        [
            cell("float", "value", "1"),
            text_cell("007", 1),
            cell("date", "date-value", "2025-01-31"),
            cell("date", "date-value", "2025-01-31T18:05:01"),
            cell("time", "time-value", "PT08H30M00S"),
        ],
    ];
    let rows = rows.map(|cells| format!("<table:table-row>{}</table:table-row>", cells.concat()));
    let padding = r#"<table:table-row table:number-rows-repeated="1048000"><table:table-cell table:number-columns-repeated="1024"/></table:table-row>"#;
    table.write("open.ods", open_document(&(rows.concat() + padding)));
    for name in ["plain.xlsm", "1904.xlsx", "iso.xlsx", "old.xls", "open.ods"] {
        table.configure(&format!("type: excel, path: {name}"), "strategy: replace");
        table.apply(&[]).ok();
        assert_eq!(table.types(), "id (bigint), code (string), day (date), at (timestamp), opens (string)", "{name}");
        assert_eq!(table.rows("id, code, day, at, opens"), ["1 | 007 | 2025-01-31 | 2025-01-31T18:05:01 | 08:30:00"]);
    }
    table.configure("type: excel, path: uncalculated.xlsx", "strategy: replace");
    table.apply(&[]).fails(&["cell B2", "never calculated"]);
}

#[test]
fn a_duration_reads_the_same_from_each_format() {
    let table = Project::with_system(EXCEL, SNAPSHOT);
    let (mut book, hours) = (rust_xlsxwriter::Workbook::new(), rust_xlsxwriter::Format::new().set_num_format("[h]:mm"));
    let sheet = book.add_worksheet().write_row(0, 0, ["id", "took"]).unwrap().write(1, 0, "a").unwrap();
    sheet.write_number_with_format(1, 1, 1.5, &hours).unwrap();
    table.write("in.xlsx", book.save_to_buffer().unwrap());
    table.apply(&[]).ok();

    let took = r#"<table:table-cell office:value-type="time" office:time-value="PT36H00M00S"/>"#.to_owned();
    let rows = [[text_cell("id", 1), text_cell("took", 1)], [text_cell("a", 1), took]];
    let rows = rows.map(|cells| format!("<table:table-row>{}</table:table-row>", cells.concat()));
    table.write("in.ods", open_document(&rows.concat()));
    table.configure("type: excel, path: in.ods", SNAPSHOT);
    table.apply(&[]).counts(&[("unchanged", 1)]);
    assert_eq!(table.rows("took"), ["36:00:00"]);
}

#[test]
#[ignore = "slow"]
fn what_is_no_workbook_or_stands_for_gigabytes_is_refused() {
    let table = Project::with_system(EXCEL, SCD1);
    let whole = workbook(&[("Prices", CLEAN)]);
    for bytes in [&whole[..whole.len() / 2], b"<html><table>", b"P", &zip(&[("a.csv", b"id\n1\n")])] {
        table.write("in.xlsx", bytes);
        table.apply(&[]).fails(&["in.xlsx cannot be read as a workbook"]);
    }

    let mut states_a_gigabyte = whole.clone();
    let directory = whole.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    (&mut states_a_gigabyte[directory + 24..]).write_all(&(1_u32 << 30).to_le_bytes()).unwrap();
    let repeated =
        format!("<table:table-row table:number-rows-repeated=\"90000\">{}</table:table-row>", text_cell("x", 1000));
    let mut shares_one_text = rust_xlsxwriter::Workbook::new();
    shares_one_text.add_worksheet().write_column(0, 0, vec!["x".repeat(32_000).as_str(); 17_000]).unwrap();
    for bytes in [states_a_gigabyte, open_document(&repeated), shares_one_text.save_to_buffer().unwrap()] {
        table.write("in.xlsx", bytes);
        table.apply(&[]).fails(&["more than the limit of 512 MiB"]);
    }
}

#[test]
fn in_a_written_workbook_text_stays_text_and_no_value_changes() {
    let table = Project::new(SCD1);
    table.load("id,=v,long,x,day,at\n1,=1+1,1234567890123456789,NaN,1800-01-01,2025-01-31 18:05:00.000001\n2,007,5,1.5,2025-01-31,2025-01-31 18:05:00\n").ok();
    let sql = "SELECT id, \"=v\", long, x, day, at, _is_deleted AS gone FROM t ORDER BY id";
    table.run(&["query", sql, "--output", "out.xlsx"]).ok();
    let cells = python("read_workbook.py", &[table.path("out.xlsx").to_str().unwrap()]).stdout;
    assert_eq!(
        cells.lines().collect::<Vec<_>>(),
        [
            "s id | s =v | s long | s x | s day | s at | s gone",
            "n 1 | s =1+1 | s 1234567890123456789 | s NaN | s 1800-01-01 | s 2025-01-31T18:05:00.000001 | b False",
            "n 2 | s 007 | n 5 | n 1.5 | d 2025-01-31 00:00:00 | d 2025-01-31 18:05:00 | b False",
        ]
    );
    table.run(&["query", "SELECT repeat('x', 40000)", "--output", "long.xlsx"]).fails(&["32,767 characters"]);
    assert!(!table.path("long.xlsx").exists());
}
