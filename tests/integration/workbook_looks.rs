//! A sheet is read as a person sees it, also where its cells hold something else.

use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};

use crate::support::files::workbook;
use crate::support::{Project, SCD1, SNAPSHOT};

const EXCEL: &str = "type: excel, path: in.xlsx";

fn deliver(project: &Project, fill: impl FnOnce(&mut Worksheet)) {
    let mut book = Workbook::new();
    fill(book.add_worksheet());
    project.write("in.xlsx", book.save_to_buffer().unwrap());
}

#[test]
fn each_row_of_a_merged_range_has_its_value() {
    let table = Project::with_system(EXCEL, "business_key: [shop, item], strategy: scd1");
    deliver(&table, |sheet| {
        sheet.merge_range(0, 0, 0, 1, "Stock", &Format::new()).unwrap();
        sheet.write_row(1, 0, ["shop", "item"]).unwrap().write_column(2, 1, ["pen", "ink", "pen"]).unwrap();
        sheet.merge_range(2, 0, 3, 0, "Oslo", &Format::new()).unwrap().write(4, 0, "Lima").unwrap();
    });
    table.apply(&[]).ok();
    assert_eq!(table.rows("shop, item"), ["Lima | pen", "Oslo | ink", "Oslo | pen"]);
}

#[test]
fn a_number_with_a_format_of_zeros_is_the_code_that_it_shows() {
    let table = Project::with_system(EXCEL, SNAPSHOT);
    deliver(&table, |sheet| {
        let zeros = Format::new().set_num_format("00000");
        sheet.write(0, 0, "id").unwrap().write_column_with_format(1, 0, [123, 45678], &zeros).unwrap();
    });
    table.apply(&[]).ok();
    assert_eq!(table.rows("id"), ["00123", "45678"]);
    table.write("in.xlsx", workbook(&[("Codes", "id\n'00123\n'45678")]));
    table.apply(&[]).counts(&[("unchanged", 2), ("deleted", 0)]);
}

#[test]
fn a_formula_that_its_writer_stored_as_zero_is_refused_until_it_is_calculated() {
    let table = Project::with_system(EXCEL, SCD1);
    for (formula, is_calculated) in [(Formula::new("=6*7"), false), (Formula::new("=6*7").set_result("42"), true)] {
        deliver(&table, |sheet| {
            sheet.write_row(0, 0, ["id", "v"]).unwrap().write(1, 0, 1).unwrap().write_formula(1, 1, formula).unwrap();
        });
        let run = table.apply(&[]);
        if is_calculated {
            run.ok()
        } else {
            run.fails(&["cell B2", "formula"])
        };
    }
    assert_eq!(table.rows("v"), ["42"]);
}

#[test]
fn dates_that_are_typed_as_text_are_dates() {
    let table = Project::with_system(EXCEL, SNAPSHOT);
    table.write("in.xlsx", workbook(&[("T", "id|day\n1|'2025-01-31\n2|'28.02.2025\n3|2025-03-31")]));
    table.apply(&[]).ok();
    assert_eq!(table.types(), "id (bigint), day (date)");
    assert_eq!(table.rows("day"), ["2025-01-31", "2025-02-28", "2025-03-31"]);
}

#[test]
fn a_glob_names_sheets_and_a_very_hidden_one_does_not_count() {
    let table = Project::with_system(&format!("{EXCEL}, sheet: 'Stock *'"), SCD1);
    table.write("in.xlsx", workbook(&[("Stock North", "id\n1"), ("Notes", "Read me"), ("Stock South", "id\n2")]));
    table.apply(&[]).ok();
    assert_eq!(table.rows("id"), ["1", "2"]);

    let mut book = Workbook::new();
    book.add_worksheet().write_column(0, 0, ["id", "3"]).unwrap();
    book.add_worksheet().set_very_hidden(true).write(0, 0, "The settings of an add-in").unwrap();
    table.write("in.xlsx", book.save_to_buffer().unwrap());
    table.configure(EXCEL, SCD1);
    table.apply(&[]).counts(&[("inserted", 1)]);
}

#[test]
fn a_total_is_refused_until_it_is_skipped() {
    let table = Project::with_system(EXCEL, SNAPSHOT);
    table.write("in.xlsx", workbook(&[("T", "id|qty\na|5\nb|6\nc|1\n|=SUM(B2:B4)→12")]));
    table.apply(&[]).fails(&["`skip_last_rows: 1`"]);
    table.configure(&format!("{EXCEL}, skip_last_rows: 1"), SNAPSHOT);
    table.apply(&[]).counts(&[("rows_read", 3)]);
    table.write("in.xlsx", workbook(&[("T", "id|qty\na|5\nb|6\nc|1")]));
    table.unchanged_by(|| table.apply(&[]).fails(&["looks like a row"]));
}
