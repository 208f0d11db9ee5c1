//! Deletion vectors. `PIPETREE_TEST_ON=vectors` runs the other stories with them too.

use std::ops::Range;

use crate::support::files::rows_of;
use crate::support::{Project, SCD1, SNAPSHOT, python};

fn marking(table: &str) -> String {
    format!("{table}, deletion_vectors: true")
}

/// The keys 0 to 99. Those in the range have the value `changed`, and the others `a`.
fn hundred_keys(range: Range<usize>, changed: &str) -> String {
    let rows = (0..100).map(|id| format!("{id},{}\n", if range.contains(&id) { changed } else { "a" }));
    format!("id,v\n{}", rows.collect::<String>())
}

fn last_commit(project: &Project) -> String {
    let commits = project.files("warehouse/bronze/t/_delta_log");
    project.read(commits.iter().rfind(|name| name.ends_with(".json")).unwrap())
}

/// A table whose first file has had rows marked twice.
fn twice_marked(table: &str) -> Project {
    let project = Project::new(&marking(table));
    for csv in [hundred_keys(0..0, ""), hundred_keys(0..2, "b"), hundred_keys(1..4, "c")] {
        project.load(csv).ok();
    }
    project
}

#[test]
fn a_run_marks_the_leaving_rows_and_writes_only_the_entering_ones() {
    let project = twice_marked(SNAPSHOT);
    assert_eq!(project.query("SELECT id, v FROM t WHERE _is_current"), rows_of(&hundred_keys(1..4, "c")));
    let closed = ["0 | a", "0 | b", "1 | a", "1 | b", "2 | a", "3 | a"];
    assert_eq!(project.query("SELECT id, v FROM t WHERE NOT _is_current"), closed);
    assert_eq!(project.query("SELECT count(*) FROM t"), ["106"]);

    let commit = last_commit(&project);
    let added: Vec<_> = commit.lines().filter(|line| line.starts_with(r#"{"add""#)).collect();
    let first_file = added.iter().find(|line| line.contains("true/part-v0-")).unwrap();
    for text in [r#""cardinality":4"#, r#"numRecords\":100"#, r#"tightBounds\":false"#, "pipetree.blake3"] {
        assert!(first_file.contains(text), "{first_file}");
    }
    assert!(added.len() == 3 && commit.contains(r#""pipetree.formatVersion":"2""#), "{commit}");
    project.run(&["verify"]).says(&["106"]);
}

#[test]
fn diff_history_restore_and_a_dry_run_know_a_file_by_its_vector_too() {
    let project = twice_marked(SCD1);
    let changes = project.run(&["diff", "t", "--format", "json"]).ok().json();
    assert_eq!(changes.as_array().unwrap().len(), 4, "{changes}");
    let life = project.run(&["history", "t", "--key", "id=1", "--format", "json"]).ok().json();
    assert_eq!(life.as_array().unwrap().len(), 3, "{life}");
    assert_eq!(project.query_with("SELECT id, v FROM t", &["--after-run", "r2"]), rows_of(&hundred_keys(0..2, "b")));

    project.write("in.csv", hundred_keys(7..8, "d"));
    project.unchanged_by(|| project.apply(&["--dry-run"]).counts(&[("updated", 4)]));
    for (run, rows) in
        [("r2", hundred_keys(0..2, "b")), ("r1", hundred_keys(0..0, "")), ("r3", hundred_keys(1..4, "c"))]
    {
        project.run(&["restore", "--to-run", run]).says(&["100 row(s) in place of 100"]);
        assert_eq!(project.rows("id, v"), rows_of(&rows));
    }
}

#[test]
fn vacuum_removes_the_vectors_that_have_been_replaced_and_no_other() {
    let project =
        Project::new(&marking("business_key: [id], strategy: scd1, merge: { snapshot: true, delete_mode: hard }"));
    for first in 0..3 {
        project.load(format!("id,v\n{}", (first..50).map(|id| format!("{id},a\n")).collect::<String>())).ok();
    }
    assert_eq!(project.data_files().len(), 3);
    project.run(&["vacuum", "--retain", "0s"]).says(&["removed 1"]);
    assert_eq!(
        (project.data_files().len(), project.query("SELECT min(id), count(*) FROM t")),
        (2, vec!["2 | 48".into()])
    );
    project.run(&["restore", "--to-run", "r2"]).fails(&["vacuum"]);
    project.run(&["verify"]).ok();
}

#[test]
fn a_vector_that_is_damaged_or_gone_is_named_and_brings_no_row_back() {
    let project = twice_marked(SCD1);
    let name = project.data_files().into_iter().find(|name| name.contains("/dv2x") && name.ends_with(".bin")).unwrap();
    let (whole, rows) = (project.read_bytes(&name), project.rows("*"));
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    for bytes in [Some(&flipped[..]), Some(&whole[..9]), None] {
        match bytes {
            Some(bytes) => project.write(&name, bytes),
            None => project.remove_file(&name),
        }
        for command in
            [&["query", "SELECT count(*) FROM t"][..], &["apply"], &["verify"], &["vacuum", "--retain", "0s"]]
        {
            project.run(command).fails(&[&project.shown(&name), "backup"]);
        }
    }
    project.write(&name, whole);
    assert_eq!(project.rows("*"), rows);
}

#[test]
#[ignore = "slow"]
fn a_worn_file_is_rewritten_and_small_files_are_joined() {
    let project = Project::new(&marking(SCD1));
    project.load(hundred_keys(0..0, "")).ok();
    for day in 1..=20 {
        project.load(hundred_keys(0..day, "b")).counts(&[("updated", 1)]);
    }
    assert_eq!(project.rows("id, v"), rows_of(&hundred_keys(0..20, "b")));
    let commit = last_commit(&project);
    assert!(
        commit.contains(r#"{"remove":{"path":"part-v0-"#) && !commit.contains(r#"{"add":{"path":"part-v0-"#),
        "{commit}"
    );
    let log: String = project
        .files("warehouse/bronze/t/_delta_log")
        .iter()
        .filter(|name| name.ends_with(".json"))
        .map(|name| project.read(name))
        .collect();
    assert!(log.matches(r#"{"add""#).count() - log.matches(r#"{"remove""#).count() <= 13);
}

#[test]
#[ignore = "slow"]
fn other_readers_get_the_same_rows_across_a_checkpoint_and_after_they_are_turned_off() {
    let project = Project::new(&format!("{SCD1}, deletion_vectors: false"));
    let read_by_others = |default_read: &str| {
        let rows = format!("{:?}", project.rows("id, v")).replace('"', "'");
        let expected = format!("deltalake {rows}\npolars {rows}\nthe default read {default_read}\n");
        assert_eq!(python("read_vectors.py", &[&project.table()]).stdout, expected);
    };
    project.load(hundred_keys(0..0, "")).ok();
    project.reconfigure(&marking(SCD1));
    for day in 1..=21 {
        project.load(hundred_keys(day % 5..day % 5 + 2, &format!("day {day}"))).ok();
    }
    assert!(project.has_file("warehouse/bronze/t/_delta_log/00000000000000000020.checkpoint.parquet"));
    assert!(last_commit(&project).contains("deletionVector"));
    assert_eq!(project.rows("id, v"), rows_of(&hundred_keys(1..3, "day 21")));
    read_by_others("is refused");

    let rows = project.rows("*");
    project.reconfigure(&format!("{SCD1}, deletion_vectors: false"));
    project.apply(&[]).counts(&[("unchanged", 100)]);
    assert_eq!(project.rows("*"), rows);
    assert!(last_commit(&project).contains(r#""pipetree.formatVersion":"1""#));
    read_by_others("has 100 rows");
    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert!(project.data_files().iter().all(|name| name.ends_with(".parquet")));
    project.run(&["verify"]).ok();
}

#[test]
fn a_table_with_vectors_can_be_the_source_of_another() {
    let marked = twice_marked(SCD1);
    let system = format!("type: delta, path: '{}'", marked.table());
    let copy = Project::with_system(&system, "strategy: replace");
    let excluded = "exclude_columns: [_execution_id, _inserted_at, _is_deleted, _source_system, _updated_at]";
    copy.apply(&[]).fails(&[excluded]);
    copy.configure(&system, &format!("source: {{ system: erp, {excluded} }}, strategy: replace"));
    copy.apply(&[]).ok();
    assert_eq!(copy.rows("id, v"), rows_of(&hundred_keys(1..4, "c")));
}

#[test]
fn a_changed_type_rewrites_the_files_without_their_marked_rows() {
    let project = twice_marked(SCD1);
    project.reconfigure(&marking(&format!("{SCD1}, columns: {{ id: string }}")));
    project.apply(&[]).says(&["retyped: id"]);
    assert_eq!(project.rows("id, v"), rows_of(&hundred_keys(1..4, "c")));
}

#[test]
fn a_large_extract_gets_them_from_new_and_a_note_without_them() {
    let project = Project::empty().with_thresholds("vector_rows=200");
    let rows: String = (1..200).map(|id| format!("{id},a\n")).collect();
    project.write("t.csv", format!("id,v\n{rows}"));
    project.run(&["new", "t.csv", "--config", "one_row_short.yaml"]).ok();
    assert!(!project.read("one_row_short.yaml").contains("deletion_vectors: true"));
    project.write("t.csv", format!("id,v\n0,a\n{rows}"));
    project.run(&["new", "t.csv"]).ok();
    let config = project.read("pipeline.yaml");
    assert!(config.contains("deletion_vectors: true") && config.contains("deltalake"), "{config}");

    project.write("pipeline.yaml", config.replace("deletion_vectors: true", "deletion_vectors: false"));
    project.apply(&[]).ok();
    project.write("t.csv", format!("id,v\n0,a\n{}", rows.replace("00,a", "00,b")));
    project.apply(&[]).says(&["200 rows were rewritten to change", "`deletion_vectors: true`"]);
}
