//! A first load that is written as it is read gives what one gives that holds its whole extract.

use std::sync::Arc;

use arrow::array::StringArray;

use crate::support::files::{ids, keys, parquet};
use crate::support::{Project, SCD1, SNAPSHOT};

const SMALL_FILES: &str = "file_rows=10,chunk_bytes=32,batch_rows=4,fingerprint_rows=1";

/// Loads the file in both ways, and gives the project that may have streamed it, and whether it has.
#[track_caller]
fn load_both_ways(system: &str, table: &str, name: &str, bytes: impl AsRef<[u8]>) -> (Project, bool) {
    let [streamed, held] = [(); 2].map(|()| Project::with_system(system, table).with_thresholds(SMALL_FILES));
    let mut outcomes = Vec::new();
    let mut has_streamed = false;
    for (project, disabled) in [(&streamed, ""), (&held, "streaming")] {
        project.write(name, &bytes);
        let done = project.apply_without(disabled, &["-vv"]);
        has_streamed |= done.ways_of("bronze.t").contains(&"streaming");
        let mut record = done.json()["tables"][0].as_object().unwrap().clone();
        record.retain(|name, _| !["_at", "_ms", "_id", "run_time"].iter().any(|end| name.ends_with(end)));
        record["notes"] = record["notes"].to_string().replace(&project.id(1).to_string(), "").into();
        let rows = if done.code == Some(0) { project.rows("*") } else { project.files("warehouse/bronze") };
        outcomes.push((record, rows));
    }
    assert_eq!(outcomes[0], outcomes[1]);
    (streamed, has_streamed)
}

#[track_caller]
fn load_csv(table: &str, text: &str) -> (Project, bool) {
    load_both_ways("type: csv, path: in.csv", table, "in.csv", text)
}

/// It has more rows than the sample that its types are first taken from.
fn many_rows() -> String {
    keys(1..=300, |id| (id % 7).to_string())
}

#[test]
fn a_first_load_is_written_in_slices_and_leaves_the_fingerprints_of_all() {
    let (table, has_streamed) = load_csv(SNAPSHOT, &many_rows().replace("\n9,", "\n,5\n9,"));
    assert!(has_streamed);
    assert_eq!(table.rows("count(*), sum(id)"), ["300 | 45150"]);
    table.apply(&[]).counts(&[("null_keys_dropped", 1), ("unchanged", 300), ("passed_over", 300)]);
    table.apply(&["--init"]).counts(&[("rows_read", 301), ("rows_written", 300), ("inserted", 300)]);
    assert_eq!(table.rows("count(*)"), ["300"]);
    table.run(&["verify"]).ok();

    let json: String = (1..=50).map(|id| format!("{{\"id\": {id}}}\n")).collect();
    assert!(load_both_ways("type: json, path: in.json", SCD1, "in.json", json).1);
    assert!(load_both_ways("type: parquet, path: in.parquet", SCD1, "in.parquet", parquet(vec![ids(50)])).1);
}

#[test]
fn what_only_the_last_rows_show_has_the_extract_loaded_as_a_whole() {
    let last_lines = ["1,9\n", "301,2.5\n", "301,many\n", "301\n", "Total,903\n", "301,__debezium_unavailable_value\n"];
    for last_line in last_lines {
        let (table, has_streamed) = load_csv(SNAPSHOT, &(many_rows() + last_line));
        assert!(!has_streamed, "{last_line}");
        // No file of a slice is left behind.
        let files = table.files("warehouse/bronze");
        let attempts = files.iter().filter_map(|name| name.split("part-v0-").nth(1)?.get(..32));
        assert!(attempts.collect::<std::collections::HashSet<_>>().len() <= 1, "{files:?}");
    }
    let early_repeat = many_rows().replace("\n2,2\n", "\n1,2\n");
    assert!(!load_csv(SNAPSHOT, &early_repeat).1);
}

#[test]
fn an_odd_value_in_an_early_slice_gets_its_note() {
    let (table, has_streamed) = load_csv(SCD1, &many_rows().replace("\n2,2\n", "\n2,two\n"));
    assert!(has_streamed);
    table.run(&["log", "--format", "json"]).says(&["v is kept as text, as 1 of its values are not numbers"]);
}

#[test]
fn a_sequence_of_text_is_typed_by_the_values_of_all_slices() {
    let table = "business_key: [id], strategy: scd2, merge: { sequence_by: [s] }";
    let times = (1..=15).map(|id| if id == 1 { "2025-01-01 00:00:00" } else { "2025-01-02" });
    let file = parquet(vec![ids(15), ("s", Arc::new(StringArray::from_iter_values(times)))]);
    let (table, _) = load_both_ways("type: parquet, path: in.parquet", table, "in.parquet", file);
    assert_eq!(table.rows("DISTINCT arrow_typeof(s) LIKE 'Timestamp%'"), ["true"]);
}
