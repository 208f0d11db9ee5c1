//! The guards against half-delivered and garbled extracts.

use crate::support::files::keys;
use crate::support::{Project, SCD1, SNAPSHOT, golden};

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
