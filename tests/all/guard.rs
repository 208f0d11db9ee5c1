//! The guards against half-delivered and garbled extracts.

use crate::support::files::keys;
use crate::support::{Project, SCD1, SCD2, SNAPSHOT, golden};

#[test]
fn a_short_extract_is_refused_and_the_message_gives_the_way_on() {
    let table = Project::new(SNAPSHOT);
    table.load("id\n1\n2\n3\n4\n").ok();
    let refusal = table.unchanged_by(|| table.load("id\n1\n").fails(&["SnapshotGuardError"]));
    let warehouse = table.bucket.as_ref().map(|bucket| format!(" --warehouse {bucket}")).unwrap_or_default();
    golden("message_guard", &refusal.stderr.replace(&warehouse, ""));
    assert_eq!(
        table.query("SELECT status, error_type, missing_ratio FROM _meta.pipeline_run_log"),
        ["failed | SnapshotGuardError | 0.75", "succeeded | NULL | NULL"]
    );
    table.apply(&["--select", "bronze.t", "--max-missing-ratio", "0.76"]).counts(&[("snapshot_deleted", 3)]);
}

#[test]
fn a_share_exactly_at_the_limit_passes() {
    let table = Project::new(&format!("{SCD1}, merge: {{ snapshot: true, snapshot_max_missing_ratio: 0.29 }}"));
    table.load(keys(1..=100, |_| "a".into())).ok();
    table.load(keys(1..=70, |_| "a".into())).fails(&["30 of 100"]);
    table.load(keys(1..=71, |_| "a".into())).counts(&[("snapshot_deleted", 29)]);
}

#[test]
fn an_empty_extract_needs_both_options() {
    let options = |more| format!("{SCD2}, merge: {{ snapshot: true, {more} }}");
    let table = Project::new(&options("snapshot_max_missing_ratio: 1"));
    table.load("id\n").ok();
    table.load("id\n1\n2\n").ok();
    table.unchanged_by(|| table.load("id\n").fails(&["2 of 2", "snapshot_allow_empty"]));
    table.reconfigure(&options("snapshot_allow_empty: true"));
    table.apply(&[]).fails(&["snapshot_max_missing_ratio"]);
    table.apply(&["--max-missing-ratio", "1"]).counts(&[("snapshot_deleted", 2)]);
}

#[test]
fn ignoring_deletes_turns_the_guard_off_and_so_does_init() {
    let ignoring = Project::new(&format!("{SCD2}, merge: {{ snapshot: true, delete_mode: ignore }}"));
    ignoring.load("id\n1\n2\n3\n").ok();
    ignoring.unchanged_by(|| ignoring.load("id\n").ok());
    ignoring.apply(&["--max-missing-ratio", "1"]).fails(&["no selected table has one"]);
    ignoring.reconfigure(SNAPSHOT);
    ignoring.apply(&["--init"]).ok();
    assert_eq!(ignoring.rows("id"), [""; 0]);
}

#[test]
fn a_scoped_extract_speaks_only_for_its_scope() {
    let table = Project::new(&format!(
        "{SCD1}, merge: {{ snapshot: true, snapshot_scope: [area], snapshot_allow_empty: true }}"
    ));
    table.load("id,area\n1,n\n2,n\n3,s\n4,s\n5,s\n6,\n7,\n").ok();
    table.load("id,area\n1,n\n6,\n").counts(&[("snapshot_deleted", 2)]);
    table.unchanged_by(|| table.load("id,area\n3,s\n").fails(&["2 of 3"]));
    table.unchanged_by(|| table.load("id,area\n").ok());
    assert_eq!(table.query("SELECT id FROM bronze.t WHERE _is_deleted"), ["2", "7"]);
}

#[test]
fn an_export_that_changes_most_rows_is_refused() {
    let table = Project::new(&format!("{SCD2}, merge: {{ max_changed_ratio: 0.5 }}"));
    table.load("id,v\n1,a\n2,b\n3,c\n4,d\n").ok();
    table.unchanged_by(|| {
        table.load("id,v\n1,A\n2,B\n3,C\n").fails(&["ChangeGuardError", "3 of 4", "max_changed_ratio"])
    });
    table.load("id,v\n1,A\n2,B\n5,e\n").counts(&[("updated", 2)]);
}
