//! The CSV settings for files that cannot be read without them. Where an error advises one, the test follows the advice.

use proptest::prelude::*;

use crate::rounds::rounds;
use crate::support::files::{keys, workbook};
use crate::support::{Project, SCD1, SNAPSHOT};

fn csv(settings: &str) -> String {
    format!("type: csv, path: in.csv, {settings}")
}

fn with(settings: &str) -> Project {
    Project::with_system(&csv(settings), SNAPSHOT)
}

#[test]
fn header_names_the_columns_of_a_file_that_has_none() {
    for text in ["1,a;b,4\n2,c,6\n", "\u{feff}1;\"a;b\";4;\r\n2;c;6;\r\n", "1, a;b, 4\n2, c, 6"] {
        let table = with("header: [id, name, qty]");
        table.load(text).ok();
        assert_eq!(table.rows("id, name, qty"), ["1 | a;b | 4", "2 | c | 6"], "{text}");
    }
    let table = with("header: [id, name]");
    table.load("1,a,4\n").fails(&["line 1", "3 fields"]);
    table.load("id,name\n1,a\n").fails(&["line 1", "`skip_rows: 1`"]);
    table.configure(&csv("header: false"), SCD1);
    table.run(&["validate"]).fails(&["`header: [id, name]`"]);
}

#[test]
fn a_trailer_decides_no_type_and_need_not_be_csv() {
    for trailer in ["TRL,2,20260105,OK\n", "Total,3\r\n\r\n,\r\n", "(2 rows affected)", "Total \"3\n\u{1a}"] {
        let table = with("skip_last_rows: 1");
        assert_eq!(table.load(format!("id,v\n1,1\n2,2\n\n{trailer}")).ok().each("rows_read"), ["2"], "{trailer}");
        assert_eq!(table.types(), "id (bigint), v (bigint)");
    }
    let table = Project::new(SNAPSHOT);
    table.load("id,v\n1,1\n2,2\n").ok();
    for trailer in ["Total,3", "TRL,2,OK"] {
        table.load(format!("id,v\n1,1\n2,2\n{trailer}\n")).fails(&[trailer, "`skip_last_rows: 1`"]);
    }
    table.configure(&csv("skip_last_rows: 1"), SNAPSHOT);
    assert_eq!(table.apply(&[]).counts(&[("unchanged", 2)]).each("notes"), ["[]"]);
    table.load("id,v\n1,1\n2,2\n").fails(&["would leave out `2,2`, which looks like a row"]);
}

#[test]
fn each_file_of_an_extract_loses_its_trailer_however_long_it_is() {
    let table = Project::with_system("type: csv, path: in, skip_last_rows: 2", SCD1);
    for (name, ids) in [("a", 1..=80_000), ("b", 80_001..=80_002)] {
        table.write(&format!("in/{name}.csv"), keys(ids, |_| "some longer text".into()) + "Total\nEOF\n");
    }
    table.apply(&[]).counts(&[("inserted", 80_002)]);
}

#[test]
fn a_final_ctrl_z_and_a_byte_order_mark_in_a_name_are_dropped() {
    let table = Project::new(SCD1);
    table.load("\"\u{feff}v\",id\na,1\u{1a}").ok();
    assert_eq!(table.types(), "v (string), id (bigint)");

    // The first release stored such a name as it came.
    let stored = Project::new(&format!("{SCD1}, rename: {{ v: \"\\uFEFFv\" }}"));
    stored.load("v,id\na,1\n").ok();
    stored.reconfigure(SCD1);
    assert_eq!(stored.apply(&[]).counts(&[("unchanged", 1)]).each("schema_changes"), ["[]"]);
}

fn any_text_comes_back_from_a_dump(config: ProptestConfig) {
    proptest!(config, |(
        values in prop::collection::vec(prop::option::weighted(0.9, r#"([a N~|,"\\\t\r\nä]|\\N|NULL){0,6}"#), 1..40),
        separator in prop::sample::select(vec!["\t", ",", "~|~"])
    )| {
        let mut dump = format!("id{separator}v\n");
        for (id, value) in values.iter().enumerate() {
            let escape = |c: char| if "\\\"\r\n".contains(c) { format!("\\{c}").replace('\r', "r") } else { c.into() };
            let quoted = value.as_ref().map(|text| format!("\"{}\"", text.chars().map(escape).collect::<String>()));
            dump += &format!("{id}{separator}{}\n", quoted.as_deref().unwrap_or("\\N"));
        }
        let settings = csv(&format!("escape: '\\', quoted_nulls: false, delimiter: {separator:?}"));
        let table = Project::with_system(&settings, &format!("{SCD1}, columns: {{ v: string }}"));
        table.load(dump).ok();
        let rows = table.run(&["query", "SELECT v FROM t ORDER BY id", "--format", "json"]).json();
        let read: Vec<_> = rows.as_array().unwrap().iter().map(|row| row["v"].as_str().map(str::to_owned)).collect();
        prop_assert_eq!(read, values);
    });
}
rounds!(any_text_comes_back_from_a_dump, quick = 3, long = 12);

#[test]
fn columns_that_have_changed_places_below_a_replaced_header_are_refused() {
    let table = with("header: [id, a, b], skip_rows: 1");
    table.load("id,a,a\n1,x,y\n").ok();
    table.unchanged_by(|| table.load("id,B,a\n1,y,x\n").fails(&["`a` as column 3", "as column 2"]));
    table.configure(&csv("header: [id, b, a], skip_rows: 1"), SNAPSHOT);
    table.apply(&[]).counts(&[("unchanged", 1)]);

    let sheet = Project::with_system("type: excel, path: in.xlsx, header: [id, a, b], skip_rows: 1", SCD1);
    sheet.write("in.xlsx", workbook(&[("Sheet1", "id|b|a\n1|y|x")]));
    sheet.apply(&[]).fails(&["`a` as column 3"]);
}

#[test]
fn a_total_that_fits_as_a_row_is_refused() {
    let files =
        [("csv", b"id,v\r\n1,2\r\nTotal,2\r\n\r\n".to_vec()), ("excel", workbook(&[("S", "id|v\n1|2\nTotal|2")]))];
    for (kind, bytes) in files {
        let table = Project::with_system(&format!("type: {kind}, path: in.any"), SCD1);
        table.write("in.any", bytes);
        table.apply(&["--dry-run"]).fails(&["a total or a footnote, `Total,", "`skip_last_rows: 1`"]);
        table.configure(&format!("type: {kind}, path: in.any, skip_last_rows: 1"), SCD1);
        assert_eq!(table.apply(&[]).counts(&[("rows_read", 1)]).each("notes"), ["[]"]);
    }
}

#[test]
fn totals_are_told_from_rows_that_begin_alike() {
    let rows = "id,name,amount\nA,a,10\nB,b,20\n";
    let totals =
        ["Total,,30\nAverage,,15", "Total,,30\nSource: x,y,", "All,,30", "Gesamtergebnis,,30", ",All regions,30"];
    for total in totals {
        let (table, setting) =
            (Project::new("strategy: replace"), format!("skip_last_rows: {}", total.lines().count()));
        table.load(format!("{rows}{total}\n")).fails(&[&setting]);
        table.configure(&csv(&setting), "strategy: replace");
        table.apply(&[]).counts(&[("rows_read", 2)]);
    }
    let table = Project::new("strategy: replace");
    for row in ["All Saints,c,5", "Total Energies,c,5", "Max,c,5"] {
        table.load(format!("{rows}{row}\n")).counts(&[("rows_read", 3)]);
    }
    table.configure(&csv("skip_last_rows: 1"), "strategy: replace");
    table.load(format!("{rows}Total Energies,c,5\n")).fails(&["looks like a row"]);
    Project::new(SCD1).load("id,name\nEUR,Euro\nTRL,Turkish lira\n").counts(&[("inserted", 2)]);
}

#[test]
fn a_second_header_is_noticed_behind_a_byte_order_mark() {
    let (table, part) = (Project::new("strategy: replace"), "\u{feff}name,city\nAnn,Oslo\n");
    table.load(part.repeat(2)).fails(&["line 3", "header"]);
    table.configure("type: csv, path: in", "strategy: replace");
    table.write("in/a.csv", part);
    table.write("in/b.csv", part);
    table.apply(&[]).ok();
    assert_eq!(table.rows("name"), ["Ann", "Ann"]);
}
