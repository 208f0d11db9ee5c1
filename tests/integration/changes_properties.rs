//! `changes(t)`, `as_of(t, TIME)` and `diff --from` on random histories, against the days that those were made of.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use crate::rounds::rounds;
use crate::support::Project;
use crate::support::dates::{ANY_SNAPSHOT, date};

const COLUMNS: [&str; 2] = ["a", "b"];

/// Each key's values. An empty one is NULL.
type Day = BTreeMap<u8, [&'static str; 2]>;

fn days() -> impl Strategy<Value = Vec<Day>> {
    let value = || select(vec!["x", "x", "y", ""]);
    proptest::collection::vec(proptest::collection::btree_map(1..6_u8, [value(), value()], 1..5), 3..6)
}

/// A line `key | change | column | old | new` for each column that differs, or else one without a column.
fn expected_changes(before: &Day, after: &Day) -> Vec<String> {
    let shown = |value: &'static str| if value.is_empty() { "NULL" } else { value };
    let mut lines = Vec::new();
    for id in 1..6 {
        let (change, old, new) = match (before.get(&id), after.get(&id)) {
            (None, Some(&new)) => ("inserted", ["", ""], new),
            (Some(&old), None) => ("deleted", old, ["", ""]),
            (Some(&old), Some(&new)) if old != new => ("updated", old, new),
            _ => continue,
        };
        for at in (0..2).filter(|&at| old[at] != new[at]) {
            lines.push(format!("{id} | {change} | {} | {} | {}", COLUMNS[at], shown(old[at]), shown(new[at])));
        }
        if old == new {
            lines.push(format!("{id} | {change} | NULL | NULL | NULL"));
        }
    }
    lines.sort();
    lines
}

/// A feed gets only the day's events, and any other table all its rows.
fn extract(is_feed: bool, day: usize, before: &Day, after: &Day) -> String {
    let mut text = String::from(if is_feed { "id,a,b,op,at\n" } else { "id,a,b\n" });
    for id in 1..6 {
        let at = date(day);
        match (after.get(&id), is_feed) {
            (Some([a, b]), false) => text += &format!("{id},{a},{b}\n"),
            (Some([a, b]), true) if before.get(&id) != after.get(&id) => text += &format!("{id},{a},{b},U,{at}\n"),
            (None, true) if before.contains_key(&id) => text += &format!("{id},,,D,{at}\n"),
            _ => {}
        }
    }
    text
}

fn net_changes(project: &Project, from: usize, to: usize) -> Vec<String> {
    let shown = |value: &Value| value.as_str().unwrap_or("NULL").to_owned();
    let changes = project.run(&["diff", "t", "--from", &date(from), "--to", &date(to), "--format", "json"]).ok().json();
    let mut lines = Vec::new();
    for change in changes.as_array().unwrap() {
        let start = format!("{} | {}", change["key"]["id"], shown(&change["change"]));
        let columns = change["columns"].as_array().unwrap();
        for one in columns {
            lines.push(format!(
                "{start} | {} | {} | {}",
                shown(&one["column"]),
                shown(&one["old"]),
                shown(&one["new"])
            ));
        }
        if columns.is_empty() {
            lines.push(format!("{start} | NULL | NULL | NULL"));
        }
    }
    lines.sort();
    lines
}

fn check_history(table: &str, days: &[Day], has_vectors: bool, redone: usize) {
    let is_feed = table.contains("valid_from");
    let settings = format!("business_key: [id], deletion_vectors: {has_vectors}, {table}");
    let project = Project::with_system("type: csv, path: \"t_{date}.csv\"", &settings);
    let days = [&[Day::new()], days].concat();
    let deliver = |day: usize, rows: &Day| {
        project.write(&format!("t_{}.csv", date(day + 1)), extract(is_feed, day + 1, &days[day - 1], rows));
    };
    // One day is first delivered wrongly, and then corrected.
    let wrong = Day::from([(1, ["wrong", "wrong"])]);
    (1..days.len()).for_each(|day| deliver(day, if day == redone { &wrong } else { &days[day] }));
    project.apply(&[]).ok();
    deliver(redone, &days[redone]);
    project.apply(&["--redo-from", &date(redone + 1)]).ok();

    let mut expected = Vec::new();
    for day in 1..days.len() {
        let lines = expected_changes(&days[day - 1], &days[day]);
        expected.extend(lines.into_iter().map(|line| format!("{} | {line}", date(day + 1))));
    }
    let told = "SELECT CAST(changed_at AS DATE), id, change, column_name, old_value, new_value FROM changes(t)";
    assert_eq!(project.query(told), expected);

    let counts = ["inserted", "updated", "deleted"];
    let of_changes = counts.map(|kind| format!("count(DISTINCT id) FILTER (WHERE change = '{kind}')")).join(", ");
    let of_runs = format!(
        "SELECT _execution_id, {} FROM _meta.pipeline_run_log WHERE _execution_id IN (SELECT _execution_id FROM changes(t))",
        counts.join(", ")
    );
    let of_changes = format!("SELECT _execution_id, {of_changes} FROM changes(t) GROUP BY 1");
    assert_eq!(project.query(&of_changes), project.query(&of_runs));

    for (from, to) in [(0, redone), (1, days.len() - 1)] {
        assert_eq!(net_changes(&project, from + 1, to + 1), expected_changes(&days[from], &days[to]));
    }
    let in_both = format!(
        "SELECT id FROM as_of(t, '{}') AS one JOIN as_of(t, '{}') AS other USING (id) WHERE NOT (one._is_deleted OR other._is_deleted)",
        date(2),
        date(4)
    );
    let lasting: Vec<_> = days[1].keys().filter(|id| days[3].contains_key(id)).map(u8::to_string).collect();
    assert_eq!(project.query(&in_both), lasting);
}

fn changes_are_those_of_the_days(config: ProptestConfig) {
    let tables = [
        format!("strategy: scd1, {ANY_SNAPSHOT}"),
        format!("strategy: scd2, {ANY_SNAPSHOT}"),
        "strategy: scd2, merge: { valid_from: at, delete_when: \"op = 'D'\", ignore_columns: [at, op] }".to_owned(),
    ];
    proptest!(config, |(days in days(), has_vectors: bool, redone in 1..4_usize)| {
        for table in &tables {
            check_history(table, &days, has_vectors, redone);
        }
    });
}
rounds!(changes_are_those_of_the_days, quick = 1, long = 8);
