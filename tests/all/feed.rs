//! Change feeds, rule by rule. Times are days in March 2025.

use crate::support::{Project, SCD2};

fn feed(more: &str) -> String {
    format!("{SCD2}, merge: {{ valid_from: at, delete_when: \"op = 'D'\"{more} }}")
}

/// Each event is `id,v,op,day`, and they have spaces between them.
fn events(events: &str) -> String {
    let mut csv = "id,v,op,at\n".to_owned();
    for (values, day) in events.split(' ').filter_map(|event| event.rsplit_once(',')) {
        csv += &format!("{values},2025-03-{day:0>2}\n");
    }
    csv
}

fn listed(project: &Project, command: &[&str]) -> Vec<String> {
    let changes = project.run(&[command, &["--format", "json"]].concat()).ok().json();
    let line = |change: &serde_json::Value| {
        let run = (1..).find(|&run| change["_execution_id"] == project.id(run)).unwrap();
        format!("{} {} r{run}", &change["time"].as_str().unwrap()[8..], change["change"].as_str().unwrap())
    };
    changes.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn every_event_is_a_row_and_a_late_one_finds_its_place() {
    let table = Project::new(&feed(""));
    table.load(events("1,c,U,9 1,a,I,1 2,x,I,2")).counts(&[("inserted", 2), ("updated", 1), ("duplicates_dropped", 0)]);
    table.load(events("1,,D,12 3,,D,1")).counts(&[("deleted", 1), ("unchanged", 1), ("rows_written", 3)]);
    table.load(events("1,b,U,5 1,d,U,10 3,z,I,4")).counts(&[("late", 2), ("inserted", 1)]);
    assert_eq!(
        table.versions("t", "id, v, _is_deleted, _is_current, _inserted_at, _execution_id"),
        [
            "1 | NULL | true | false | r2 | r2 | 12 | 12",
            "1 | a | false | false | r1 | r3 | 1 | 5",
            "1 | b | false | false | r3 | r3 | 5 | 9",
            "1 | c | false | false | r1 | r3 | 9 | 10",
            "1 | d | true | false | r3 | r3 | 10 | 12",
            "2 | x | false | true | r1 | r1 | 2 | NULL",
            "3 | NULL | true | false | r2 | r2 | 1 | 1",
            "3 | z | false | true | r3 | r3 | 4 | NULL",
        ]
    );
    table.unchanged_by(|| table.apply(&[]).counts(&[("unchanged", 3), ("rows_written", 0)]));
    assert_eq!(table.query_with("SELECT id, v FROM t", &["--as-of", "2025-03-05"]), ["1 | b", "2 | x", "3 | z"]);
    table.run(&["verify"]).ok();
}

#[test]
fn history_tells_events_by_their_time_and_diff_by_their_run() {
    let table = Project::new(&feed(", ignore_columns: [at, op]"));
    table.load(events("1,a,I,1 1,a,U,3 1,typo,U,5")).ok();
    table.load(events("1,,D,9 1,c,I,11")).ok();
    table.load(events("1,b,U,5")).ok();
    assert_eq!(
        listed(&table, &["history", "t", "--key", "id=1"]),
        ["01 inserted r1", "03 repeated r1", "05 corrected r1", "05 updated r3", "09 deleted r2", "11 inserted r2"]
    );
    assert_eq!(listed(&table, &["diff", "t", "--run", "r1"]), ["01 inserted r1", "05 updated r1"]);
    assert_eq!(listed(&table, &["diff", "t", "--run", "r2"]), ["09 deleted r2", "11 inserted r2"]);
    assert_eq!(listed(&table, &["diff", "t"]), ["05 late r3"]);
    table.run(&["diff", "t", "--run", "r1"]).says(&["updated id=1, as of 2025-03-05\n    v: a → typo"]);
}

#[test]
fn a_time_may_be_a_date_a_local_time_an_instant_or_iso_text() {
    let deliveries = [
        ("csv", "id,at\n1,2025-03-01\n2,9999-12-31\n", "2025-03-01T00:00:00Z"),
        ("csv", "id,at\n1,2025-03-01 18:00:00.000001\n2,9999-12-31 00:00:00\n", "2025-03-01T18:00:00.000001Z"),
        ("csv", "id,at\n1,2025-03-01T18:00:00+02:00\n2,9999-12-31T00:00:00Z\n", "2025-03-01T16:00:00Z"),
        (
            "json",
            r#"[{"id": 1, "at": "2025-03-01T18:00:00+02:00"}, {"id": 2, "at": "9999-12-31"}]"#,
            "2025-03-01T16:00:00Z",
        ),
    ];
    for (format, content, first) in deliveries {
        let table =
            Project::with_system(&format!("type: {format}, path: in"), &format!("{SCD2}, merge: {{ valid_from: AT }}"));
        table.write("in", content);
        table.apply(&[]).ok();
        assert_eq!(table.rows("_valid_from"), [first, "9999-12-31T00:00:00Z"], "{content}");
        table.apply(&[]).counts(&[("unchanged", 2)]);
    }
}

#[test]
fn a_time_that_is_missing_null_or_no_time_shows_its_rows_and_changes_nothing() {
    let table = Project::new(&feed(""));
    table.load("id,v,op,at\n1,a,I,2025-03-01\n2,b,I,soon\n").fails(&["merge.valid_from", "id = 2, at = soon"]);
    table.load("id,v,op,at\n1,a,I,1740787200000\n").fails(&["id = 1, at = 1740787200000", "to_timestamp_millis"]);
    table.load("id,v,op,at\n1,a,I,\n").fails(&["at is NULL", "id = 1"]);
    table.load(events("1,a,I,1")).ok();
    table.unchanged_by(|| {
        table.load("id,v,op,at\n1,b,U,2025-03-02\n7,x,I,\n,x,I,\n").fails(&["at is NULL", "id = 7\n", "source.where"]);
        table.load("id,v,op\n1,b,U\n").fails(&["no column `at`", "merge.valid_from"]);
        table.load("id,v,op,att\n1,b,U,2025-03-02\n").fails(&["no longer has at", "rename: { att: at }"]);
        table.load("id,v,op,at\n1,b,U,soon\n").fails(&["soon", "line 2"]);
    });
}

#[test]
fn of_two_events_at_one_time_the_higher_sequence_holds_and_ties_can_be_refused() {
    let table = Project::new(&feed(", sequence_by: [v], on_duplicates: fail"));
    table.load(events("1,5,U,1 1,4,U,1 1,4,U,2")).counts(&[("duplicates_dropped", 1)]);
    table.unchanged_by(|| table.load(events("1,3,U,1")).counts(&[("unchanged", 1)]));
    table.unchanged_by(|| table.load(events("1,7,U,3 1,7,I,3")).fails(&["tie", "2025-03-03"]));
    table.load(events("1,6,D,2")).counts(&[("late", 1)]);
    let rows = ["4 | false | 2 | 2", "5 | true | 1 | 2", "6 | true | 2 | 2"];
    assert_eq!(table.versions("t", "v, _is_deleted"), rows);
}

#[test]
fn the_change_guard_counts_keys_and_not_events() {
    let table = Project::new(&feed(", max_changed_ratio: 0.5"));
    table.load(events("1,a,I,1 2,a,I,1")).ok();
    table.load(events("1,b,U,2 1,c,U,3 1,d,U,4")).counts(&[("updated", 3)]);
    table.unchanged_by(|| table.load(events("1,e,U,5 2,e,U,5")).fails(&["2 of 2 active keys"]));
}

#[test]
fn a_column_that_is_no_longer_delivered_still_tells_old_versions_apart() {
    let table = Project::new(&format!("{SCD2}, merge: {{ valid_from: at, ignore_columns: [at] }}"));
    table.load("id,v,w,at\n1,a,1,2025-03-01\n1,a,2,2025-03-02\n").ok();
    table.load("id,v,at\n1,a,2025-03-02\n1,b,2025-03-03\n").counts(&[("unchanged", 1), ("updated", 1)]);
    table.load("id,v,w,at\n1,c,2.5,2025-03-04 12:00:00\n").says(&["retyped: w", "retyped: at"]);
    let rows = ["a | 1.0 | 1 | 2", "a | 2.0 | 2 | 3", "b | NULL | 3 | 4", "c | 2.5 | 4 | NULL"];
    assert_eq!(table.versions("t", "v, CAST(w AS DOUBLE)"), rows);
}

#[test]
fn a_table_that_becomes_a_feed_keeps_its_deletes_and_its_gaps() {
    let plain = format!("{SCD2}, surrogate_key: sk, merge: {{ sequence_by: [at], delete_when: \"op = 'D'\" }}");
    let table = Project::new(&plain);
    for (day, rows) in [(2, "1,a,I,2 2,a,I,2"), (4, "1,,D,4 2,,D,4"), (6, "1,b,I,6"), (7, "1,old,U,5")] {
        table.write("in.csv", events(rows));
        table.apply(&["--as-of", &format!("2025-03-0{day}")]).ok();
    }
    table.reconfigure(&format!("{}, surrogate_key: sk", feed("")));
    table.write("in.csv", events("1,c,U,8"));
    table.unchanged_by(|| table.apply(&[]).fails(&["valid_from is at (a change feed) in the config", "--rekey"]));
    table.apply(&["--rekey"]).counts(&[("updated", 1)]);
    table.load(events("2,b,U,3")).counts(&[("late", 1)]);
    assert_eq!(
        table.versions("t", "sk, id, v, _is_deleted"),
        [
            "1 | 1 | a | true | 2 | 4",
            "2 | 2 | a | false | 2 | 3",
            "3 | 1 | b | false | 6 | 8",
            "4 | 1 | old | false | 6 | 6",
            "5 | 1 | a | true | 4 | 4",
            "6 | 1 | c | false | 8 | NULL",
            "7 | 2 | a | true | 4 | 4",
            "8 | 2 | b | true | 3 | 4",
        ]
    );
    table.run(&["verify"]).ok();

    // The rows no longer tell how the table was before it became a feed, so that needs the old files.
    table.run(&["vacuum", "--retain", "0s"]).ok();
    table.run(&["query", "SELECT * FROM t", "--after-run", "r2"]).fails(&["vacuum has removed"]);
    assert_eq!(
        table.query_with("SELECT v FROM t WHERE id = 2 AND _valid_to > _valid_from", &["--after-run", "r6"]),
        ["a"]
    );
}

#[test]
fn ignored_columns_that_decide_repeats_change_for_all_keys_at_once() {
    let table = Project::new(&feed(", ignore_columns: [at, op]"));
    table.load(events("1,a,I,1 1,a,U,5 2,a,I,1 2,a,U,5")).ok();
    table.reconfigure(&feed(", ignore_columns: [at]"));
    table.write("in.csv", events("1,a,I,1"));
    table.unchanged_by(|| table.apply(&[]).fails(&["ignore_columns is [at] in the config", "--rekey"]));
    table.apply(&["--rekey"]).ok();
    assert_eq!(
        table.versions("t", "id, op"),
        ["1 | I | 1 | 5", "1 | U | 5 | NULL", "2 | I | 1 | 5", "2 | U | 5 | NULL"]
    );
    table.run(&["verify"]).ok();
}

#[test]
fn a_new_key_under_which_stored_versions_overlap_is_refused() {
    let table = Project::new(&feed(""));
    table.load(events("1,a,I,1 1,,D,5 2,a,I,3")).ok();
    table.reconfigure(&feed("").replace("[id]", "[v]"));
    table.unchanged_by(|| table.apply(&["--rekey"]).fails(&["overlap", "v = a, _valid_from = 2025-03-01"]));
}

#[test]
fn a_redo_after_vacuum_keeps_each_events_surrogate_key_and_reaches_the_followers() {
    let table = format!("{}, surrogate_key: sk", feed(""));
    let follower = format!("{SCD2}, merge: {{ snapshot: true }}");
    let project =
        Project::dated(&[("t", &table, None), ("dim", &follower, Some("SELECT id, v FROM t WHERE _is_current"))]);
    let deliver = |day: u8, rows| project.write(&format!("in/t_2025-03-{day}.csv"), events(rows));
    deliver(11, "1,a,I,1");
    deliver(12, "1,typo,U,5");
    deliver(13, "1,b,U,5 1,late,U,3");
    project.apply(&[]).ok();
    let rows = ["1 | a | 1 | 3", "2 | typo | 5 | 5", "3 | late | 3 | 5", "4 | b | 5 | NULL"];
    assert_eq!(project.versions("t", "sk, v"), rows);

    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.apply(&["--redo-from", "2025-03-12"]).ok();
    assert_eq!(project.versions("t", "sk, v"), rows);
    assert_eq!(project.versions("dim", "v"), ["a | 11 | 12", "b | 13 | NULL", "typo | 12 | 13"]);

    deliver(12, "1,b,U,5");
    project.apply(&["--redo-from", "2025-03-12"]).ok();
    assert_eq!(project.versions("t", "sk, v"), ["1 | a | 1 | 3", "3 | late | 3 | 5", "4 | b | 5 | NULL"]);
    assert_eq!(project.versions("dim", "v"), ["a | 11 | 12", "b | 12 | NULL"]);
}

#[test]
fn a_run_rewrites_only_the_files_of_the_events_that_it_moves() {
    let table = Project::new(&feed(""));
    table.load(events("1,a,I,1 1,b,U,3")).ok();
    table.load(events("2,a,I,1 2,b,U,3")).ok();
    table.load(events("2,c,U,5")).ok();
    let commit = table.read("warehouse/bronze/t/_delta_log/00000000000000000002.json");
    assert_eq!(commit.matches("{\"remove\"").count(), 1, "{commit}");
    assert_eq!(table.rows("id, v, _is_current").len(), 5);
}

#[test]
fn columns_may_have_the_names_that_the_sql_uses() {
    let table = Project::new(
        "business_key: [stored], strategy: scd2, merge: { valid_from: started_at, ignore_columns: [started_at] }",
    );
    let header = "stored,_is_new,_latest,delivered,\"a \"\"b\"\"\nc\",started_at";
    table.load(format!("{header}\n1,a,a,a,a,2025-03-01\n1,a,a,a,a,2025-03-03\n")).ok();
    table
        .load(format!("{header}\n1,b,a,a,a,2025-03-02\n1,a,a,a,a,2025-03-03\n"))
        .counts(&[("late", 1), ("unchanged", 1)]);
    assert_eq!(table.versions("t", "_is_new"), ["a | 1 | 2", "a | 3 | NULL", "b | 2 | 3"]);
    table.run(&["diff", "t"]).says(&["late stored=1"]);
}

#[test]
fn only_a_table_with_the_time_of_its_source_is_closed_to_the_first_release() {
    for (config, format) in [(feed(""), 2), (SCD2.to_owned(), 1)] {
        let table = Project::new(&format!("{config}, deletion_vectors: false"));
        table.load(events("1,a,I,1")).ok();
        let commit = table.read("warehouse/bronze/t/_delta_log/00000000000000000000.json");
        assert!(commit.contains(&format!(r#""pipetree.formatVersion":"{format}""#)), "{commit}");
    }
}
