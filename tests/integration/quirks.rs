//! What other tools write in ways of their own is read right, or refused with the cause.

use std::sync::LazyLock;

use crate::support::{Output, Project, SCD1, SCD2, python};

const REPLACE: &str = "strategy: replace";
const JSON: &str = "type: json, path: in.json";

/// The files of `write_sources.py`.
static SOURCES: LazyLock<Project> = LazyLock::new(|| {
    let folder = Project::empty();
    python("write_sources.py", &[folder.path("").to_str().unwrap()]);
    folder
});

fn system(name: &str) -> String {
    let kind = if name.ends_with(".parquet") { "parquet" } else { "delta" };
    format!("type: {kind}, path: '{}'", SOURCES.path(name).display())
}

#[track_caller]
fn loaded(name: &str) -> Project {
    let project = Project::with_system(&system(name), REPLACE);
    project.apply(&[]).ok();
    project
}

fn load_json(project: &Project, text: &str) -> Output {
    project.write("in.json", text);
    project.apply(&[])
}

#[test]
fn a_parquet_page_with_a_wrong_checksum_is_refused() {
    Project::with_system(&system("checksum.parquet"), REPLACE).apply(&[]).fails(&["checksum.parquet", "CRC"]);
}

#[test]
fn dates_in_sparks_legacy_calendar_keep_their_day() {
    for name in ["legacy.parquet", "delta_legacy"] {
        assert_eq!(loaded(name).rows("d"), ["1500-06-01", "1582-10-04", "1582-10-15", "2026-01-31"], "{name}");
    }
    assert_eq!(loaded("corrected.parquet").rows("d"), ["1500-06-11", "1582-10-14", "1582-10-15", "2026-01-31"]);
}

#[test]
fn int96_times_are_right_at_any_depth_and_lose_no_digit() {
    for name in ["nested_int96.parquet", "delta_nested_int96"] {
        assert_eq!(loaded(name).rows("s, l"), [r#"{"at":"9999-12-31T23:59:59Z"} | ["9999-12-30T23:59:59Z",null]"#]);
    }
    let project = Project::with_system(&system("nanoseconds.parquet"), REPLACE);
    project.apply(&[]).fails(&["column at", "past the microsecond", "`columns: { at: timestamptz }`"]);
    project.configure(&system("nanoseconds.parquet"), "strategy: replace, columns: { at: timestamptz }");
    project.apply(&[]).ok();
    assert_eq!(project.rows("at"), ["1970-01-01T00:00:01Z"]);
}

#[test]
fn very_wide_and_very_narrow_numbers_are_read() {
    assert_eq!(loaded("decimal.parquet").rows("CAST(d AS VARCHAR)"), ["1.500000000000000000"]);
    assert_eq!(loaded("half.parquet").rows("h"), ["1.5", "NaN"]);
}

#[test]
fn a_map_in_another_order_is_the_same_map() {
    for table in [SCD2, "strategy: timeline"] {
        let project = Project::empty();
        for name in ["map_ba.parquet", "map_ab.parquet", "map_ba.parquet"] {
            project.configure(&system(name), table);
            project.apply(&[]).ok();
        }
        assert_eq!(project.rows("m"), [r#"{"a":1,"b":2}"#]);
    }
}

#[test]
fn a_delta_source_is_read_from_a_checkpoint_alone_or_its_feature_is_named() {
    assert_eq!(loaded("trimmed").rows("id"), ["1", "2"]);
    for feature in ["vacuumProtocolCheck", "typeWidening"] {
        Project::with_system(&system(feature), REPLACE).apply(&[]).fails(&[&format!("cannot read: {feature}")]);
    }
}

#[test]
fn an_empty_json_array_is_an_empty_snapshot_also_as_the_first() {
    let project = Project::with_system("type: json, path: 'in/{date}.json'", "strategy: timeline");
    for (day, text) in ["[]", r#"[{"id": 1}]"#, "[]", r#"[{"id": 1}]"#].into_iter().enumerate() {
        project.write(&format!("in/2026-01-0{}.json", day + 1), text);
    }
    project.apply(&[]).ok();
    assert_eq!(
        project.rows("id, CAST(from_timestamp AS DATE), CAST(to_timestamp AS DATE)"),
        ["1 | 2026-01-02 | 2026-01-02", "1 | 2026-01-04 | 2026-01-04"]
    );
    assert_eq!(project.run(&["timeline", "timestamps", &project.table(), "--format", "json"]).lines().len(), 4);
}

#[test]
fn nested_members_count_in_the_limit_of_columns() {
    let project = Project::with_system(JSON, SCD1);
    let rows: String = (0..2001).map(|id| format!("{{\"id\": {id}, \"by_name\": {{\"n{id}\": 1}}}}\n")).collect();
    load_json(&project, &rows).fails(&["limit of 2,000 columns", "exclude_columns"]);
    project.configure(JSON, &format!("{SCD1}, source: {{ system: erp, exclude_columns: [by_name] }}"));
    project.apply(&[]).counts(&[("inserted", 2001)]);
}

#[test]
fn a_wildcard_enters_a_hidden_folder_only_if_it_asks_for_one() {
    let project = Project::with_system("type: csv, path: 'in/**/*.csv'", REPLACE);
    for (id, folder) in ["a", "_year=2026", "_temporary/0", "a/.snapshot"].into_iter().enumerate() {
        project.write(&format!("in/{folder}/part.csv"), format!("id\n{id}\n"));
    }
    project.apply(&[]).ok();
    assert_eq!(project.rows("id"), ["0", "1"]);
    project.configure("type: csv, path: 'in/*/.snap*/*.csv'", REPLACE);
    project.apply(&[]).ok();
    assert_eq!(project.rows("id"), ["3"]);
}
