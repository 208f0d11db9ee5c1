//! What `pipetree new` leaves open, and the guesses that it does not make permanent.

use crate::support::Project;

/// Studies one file, which leaves a setting open. The config runs once that has its value.
#[track_caller]
fn settled(name: &str, bytes: &[u8], said: &[&str], value: &str) -> Project {
    let project = Project::empty();
    project.write(name, bytes);
    project.run(&["new", name]).fails(said);
    project.apply(&[]).fails(&["<choose>"]);
    assert!(project.files("warehouse").is_empty());
    project.choose("pipeline.yaml", value);
    project.apply(&[]).ok();
    project
}

#[track_caller]
fn loaded(name: &str, text: &str, said: &str) -> Project {
    let project = Project::empty();
    project.write(name, text);
    project.run(&["new", name]).says(&[said]);
    project.apply(&[]).ok();
    project
}

#[test]
fn an_encoding_is_shown_and_not_guessed() {
    let (bytes, ..) = encoding_rs::WINDOWS_1250.encode("id,city\n1,Łódź\n");
    let project = settled("t.csv", &bytes, &["windows-1250 (Central Europe) reads: Łódź", "£ódŸ"], "windows-1250");
    assert_eq!(project.rows("city"), ["Łódź"]);
}

#[test]
fn an_id_that_is_unusable_leaves_the_key_open() {
    let text = b"customerid,branch,name\n1,a,Ann\n2,a,Bo\n2,b,Cy\n,b,Di\n";
    let project =
        settled("t.csv", text, &["customerid looks like the key, but it is empty in 1"], "[customerid, branch]");
    assert_eq!(project.rows("name"), ["Ann", "Bo", "Cy", "Di"]);
}

#[test]
fn none_of_several_arrays_is_chosen() {
    let text = br#"{"orders": [{"id": 1}], "refunds": [{"id": 7}, {"id": 8}]}"#;
    let project = settled("t.json", text, &["orders has 1 object(s)", "refunds has 2 object(s)"], "orders");
    assert_eq!(project.rows("id"), ["1"]);
}

#[test]
fn an_envelope_whose_newest_array_is_empty_is_no_row() {
    let project = Project::empty();
    project.write("t_2025-03-01.json", r#"{"page": 1, "items": [{"id": 1}, {"id": 2}]}"#);
    project.write("t_2025-03-02.json", r#"{"page": 1, "items": []}"#);
    project.run(&["new", "t_2025-03-01.json", "t_2025-03-02.json"]).says(&["with the key id"]);
    project.apply(&[]).fails(&["SnapshotGuardError"]);
    assert_eq!(project.rows("id"), ["1", "2"]);
}

#[test]
fn a_title_is_no_separator_and_may_be_gone_tomorrow() {
    for title in ["Stock report,,\n,,\n", "Stock report\n\n", "Stock report,Oslo,March\n"] {
        let rows = "id,name,qty\n1,pen,5\n2,ink,6\n";
        let project = loaded("t.csv", &format!("{title}{rows}"), "with the key id");
        project.write("t.csv", rows);
        project.apply(&[]).counts(&[("unchanged", 2), ("inserted", 0), ("deleted", 0)]);
        assert_eq!(project.rows("id, name, qty"), ["1 | pen | 5", "2 | ink | 6"], "{title}");
    }
}

#[test]
fn an_id_comes_before_what_is_unique_by_chance_and_a_row_counter_is_not_read() {
    let project = loaded("t.csv", ",zip,price,customerid\n0,10115,5,71\n1,20095,6,72\n", "with the key customerid");
    project.write("t.csv", ",zip,price,customerid\n0,10115,5,70\n1,10115,5,71\n2,20095,6,72\n");
    project.apply(&[]).counts(&[("unchanged", 2), ("inserted", 1), ("updated", 0)]);
    assert_eq!(project.types(), "zip (bigint), price (bigint), customerid (bigint)");
}

#[test]
fn a_date_in_the_name_gives_a_dated_path() {
    let project = loaded("t_2025-03-01.csv", "id,v\n1,a\n", "with the key id");
    project.write("t_2025-03-02.csv", "id,v\n1,b\n");
    project.apply(&[]).ok();
    assert_eq!(project.rows("v, CAST(_valid_from AS DATE) AS since"), ["a | 2025-03-01", "b | 2025-03-02"]);
}

#[test]
fn a_keyless_file_is_not_cut_by_its_own_timestamp() {
    let text = "timestamp,v\n2025-03-01 08:00,a\n2025-03-01 08:00,a\n2025-03-01 09:00,b\n";
    let project = loaded("t.csv", text, "timeline");
    let latest = project.query_with("SELECT v FROM t", &["--as-of", "2999-01-01"]);
    assert_eq!(latest, ["a", "a", "b"]);
}
