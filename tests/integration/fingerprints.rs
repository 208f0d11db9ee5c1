//! Which records a run passes over, and what it keeps for that.

use crate::support::files::{ids, keys, parquet};
use crate::support::{Project, SNAPSHOT};

const FOLDER: &str = "warehouse/bronze/t/_fingerprints";

fn small(table: &str) -> Project {
    Project::new(table).with_thresholds("fingerprint_rows=1")
}

/// The size of each file, in the order in which they were written.
fn sizes(project: &Project) -> Vec<usize> {
    project.files(FOLDER).iter().map(|name| project.read_bytes(name).len()).collect()
}

/// A file has 40 bytes, 4 for each fingerprint that it drops, and 24 for each that it adds.
fn size_of(dropped: usize, added: usize) -> usize {
    40 + 4 * dropped + 24 * added
}

#[test]
fn a_run_passes_over_the_records_that_came_before_and_writes_only_what_changed() {
    let table = small(SNAPSHOT);
    table.load(keys(1..=20, |_| "a".into())).counts(&[("inserted", 20), ("passed_over", 0)]);
    let day_2 = keys(2..=21, |id| if id == 5 { "b" } else { "a" }.into());
    let counts = [("rows_read", 20), ("inserted", 1), ("updated", 1), ("deleted", 1), ("unchanged", 18)];
    let done = table.load(&day_2).counts(&counts).counts(&[("passed_over", 18)]);
    assert_eq!(done.json()["tables"][0]["missing_ratio"], 0.05);
    assert_eq!(sizes(&table), [size_of(0, 20), size_of(2, 2)]);

    table.run(&["apply"]).says(&["20 unchanged, 20 of them passed over"]);
    table.run(&["vacuum", "--retain", "0s"]).ok();
    table.apply(&[]).counts(&[("passed_over", 20)]);
    assert_eq!(sizes(&table), [size_of(0, 20), size_of(2, 2)]);
    table.apply_without("fingerprints", &["--dry-run"]).counts(&[("unchanged", 20), ("passed_over", 0)]);
    table.apply(&["--full"]).counts(&[("unchanged", 20), ("passed_over", 0)]);
    assert_eq!(sizes(&table), [size_of(0, 20)]);

    // Once many no longer hold, those that do are written anew.
    table.load(keys(2..=21, |id| if id < 12 { "c" } else { "a" }.into())).counts(&[("passed_over", 10)]);
    assert_eq!(sizes(&table), [size_of(0, 20)]);
    table.apply(&[]).counts(&[("passed_over", 20)]);
}

#[test]
fn a_record_that_repeats_a_known_key_is_held_against_the_known_one() {
    let table = small("business_key: [id], strategy: scd1, merge: { sequence_by: [seq] }");
    table.load("id,seq\n1,5\n2,5\n3,5\n").ok();
    let repeats = "id,seq\n1,5\n1,4\n2,5\n2,5\n3,5\n";
    for _ in 0..2 {
        table.load(repeats).counts(&[("duplicates_dropped", 2), ("late", 0), ("unchanged", 3), ("passed_over", 1)]);
    }
    for _ in 0..2 {
        table.load("id,seq\n1,4\n3,5\n").counts(&[("late", 1), ("passed_over", 1)]);
    }
}

#[test]
fn the_same_bytes_in_another_reading_are_another_record() {
    let table = small(SNAPSHOT);
    table.load("id,day\n1,01/02/2025\n2,13/02/2025\n").ok();
    table.load("id,day\n1,01/02/2025\n2,14/02/2025\n").counts(&[("updated", 1), ("passed_over", 1)]);
    table.load("id,day\n1,01/02/2025\n2,02/14/2025\n").counts(&[("updated", 1), ("passed_over", 0)]);
    assert_eq!(table.query("SELECT id, day FROM t WHERE _is_current"), ["1 | 2025-01-02", "2 | 2025-02-14"]);

    let swapped = small(SNAPSHOT);
    swapped.load("id,a,b\n1,x,y\n").ok();
    swapped.load("id,b,a\n1,x,y\n").counts(&[("updated", 1), ("passed_over", 0)]);
}

#[test]
fn a_total_is_still_told_by_the_rows_that_add_up_to_it() {
    let table = small(SNAPSHOT);
    let rows = "id,amount\na,1\nb,2\nc,4\n";
    table.load(rows).ok();
    table.load(format!("{rows}All,7\n")).fails(&["looks like a total"]);
    table.load(format!("{rows}All,9\n")).counts(&[("inserted", 1)]);
}

#[test]
fn no_fingerprint_covers_an_excluded_or_erased_value() {
    let table = small("source: { system: erp, exclude_columns: [secret] }, business_key: [id], strategy: scd2");
    table.load("id,v,secret\n1,a,x\n2,a,x\n3,a,x\n").ok();
    table.load("id,v,secret\n1,a,y\n2,a,y\n3,a,y\n").counts(&[("passed_over", 3)]);

    table.run(&["erase", "t", "--key", "id=1"]).ok();
    assert_eq!(sizes(&table), [0; 0]);
    table.apply(&[]).ok();
    table.run(&["erase", "t", "--key", "id=2", "--columns", "v"]).ok();
    assert_eq!(sizes(&table), [0; 0]);
    table.apply(&[]).ok();
    assert_eq!(sizes(&table), [size_of(0, 1)]);
    table.apply(&[]).counts(&[("unchanged", 2), ("passed_over", 1)]);
}

#[test]
fn typed_rows_are_known_by_their_values_in_any_order() {
    let table = Project::with_system("type: parquet, path: in.parquet", SNAPSHOT).with_thresholds("fingerprint_rows=1");
    table.write("in.parquet", parquet(vec![ids(10)]));
    table.apply(&[]).ok();
    let (name, more) = ids(12);
    let backwards = arrow::compute::sort(&more, Some(arrow::compute::SortOptions::default().desc())).unwrap();
    table.write("in.parquet", parquet(vec![(name, backwards)]));
    table.apply(&[]).counts(&[("inserted", 2), ("passed_over", 10)]);
}

#[test]
fn an_extract_in_which_every_line_changes_keeps_only_a_sample_until_its_lines_stay() {
    let table = Project::new(SNAPSHOT).with_thresholds("fingerprint_rows=1,chunk_bytes=64,cores=1");
    table.load(keys(1000..2000, |_| "a".into())).ok();
    table.load(keys(1000..2000, |_| "b".into())).counts(&[("updated", 1000)]);
    assert!(sizes(&table)[0] < size_of(0, 200));
    table.apply(&[]).counts(&[("unchanged", 1000)]);
    table.apply(&[]).counts(&[("passed_over", 1000)]);
}

#[test]
fn a_condition_that_reads_the_clock_sees_every_record_however_the_function_is_quoted() {
    for today in ["current_date", "\"current_date\"()", "CAST(`now`() AS DATE)"] {
        let table = small(&format!("{SNAPSHOT}, source: {{ system: erp, where: 'until >= {today}' }}"));
        table.write("in.csv", "id,until\n1,2025-03-01\n2,2025-03-09\n3,2025-03-09\n");
        table.apply(&["--as-of", "2025-03-01"]).counts(&[("inserted", 3)]);
        table.apply(&["--as-of", "2025-03-02"]).counts(&[("deleted", 1), ("passed_over", 0)]);
    }
}
