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
        let table = Project::with_system(
            &format!("type: {format}, path: in"),
            &format!("{SCD2}, merge: {{ valid_from: AT, allow_future: true }}"),
        );
        table.write("in", content);
        table.apply(&[]).ok();
        assert_eq!(table.rows("_valid_from"), [first, "9999-12-31T00:00:00Z"], "{content}");
        table.apply(&[]).counts(&[("unchanged", 2)]);
    }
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
fn only_a_table_with_the_time_of_its_source_is_closed_to_the_first_release() {
    for (config, format) in [(feed(""), 2), (SCD2.to_owned(), 1)] {
        let table = Project::new(&format!("{config}, deletion_vectors: false"));
        table.load(events("1,a,I,1")).ok();
        let commit = table.read("warehouse/bronze/t/_delta_log/00000000000000000000.json");
        assert!(commit.contains(&format!(r#""pipetree.formatVersion":"{format}""#)), "{commit}");
    }
}
