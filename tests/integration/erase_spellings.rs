//! `erase` where a key or a column has more than one spelling. Each value that must go begins with `zz`.

use std::sync::Arc;

use arrow::array::{BinaryArray, StringArray};

use crate::support::files::parquet;
use crate::support::{Project, SCD1};

const GERMAN: &str = r#"type: csv, path: in.csv, delimiter: ";", decimal: ",", thousands: ".", null_values: [N/A, ""],
    date_format: "%d/%m/%Y""#;

#[test]
fn a_key_that_may_have_a_mark_between_thousands_erases_nobody() {
    let project = Project::empty();
    project.configure(GERMAN, SCD1);
    project.load("id;mail\n1.000;zz\n1;a\n2;b\n").ok();
    project.write("keys.csv", "id\n2\n1.000\n");
    project.write("latin.csv", b"id,name\n2,M\xfcller\n");
    project.unchanged_by(|| project.run(&["erase", "t", "--key", "id=1.000"]).fails(&["write it as 1000"]));
    project.unchanged_by(|| {
        project.run(&["erase", "t", "--keys", "keys.csv"]).fails(&["`1.000` could have", "plain numbers"])
    });
    project.unchanged_by(|| project.run(&["erase", "t", "--keys", "latin.csv"]).fails(&["save it as CSV in UTF-8"]));
    project.run(&["erase", "t", "--key", "id=1000"]).ok();
    assert_eq!(project.rows("id"), ["1", "2"]);
}

#[test]
fn a_key_of_bytes_is_found_and_stays_erased() {
    let project = Project::with_system("type: parquet, path: in.parquet", SCD1);
    let ids = BinaryArray::from_iter_values([&b"\x00\xff"[..], b"12"]);
    let values = StringArray::from(vec!["zz-bytes", "b"]);
    let extract = parquet(vec![("id", Arc::new(ids)), ("v", Arc::new(values))]);
    project.write("in.parquet", extract);
    project.apply(&[]).ok();
    project.run(&["erase", "t", "--key", "id=13"]).fails(&["no row has the key"]);
    project.run(&["erase", "t", "--key", "id=0x00ff"]).ok();
    project.apply(&[]).ok();
    assert_eq!(project.rows("v"), ["b"]);
    project.has_no_trace_of("zz-bytes");
}
