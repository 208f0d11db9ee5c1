//! Replication slots: what the server has to allow, how they advance, and what a kill or a loss does.

use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::replication::{LOGGED, advice, lives, lives_in, slots, two_rows};
use crate::support::Project;
use crate::support::database::Database;
use crate::support::faults::{Fault, failing};
use crate::support::proxy::{self, Turn};

#[test]
fn a_server_without_a_logical_log_says_what_to_set() {
    let database = Database::postgres_at("PIPETREE_TEST_PLAIN_POSTGRES", &["CREATE TABLE t (id int PRIMARY KEY)"]);
    database.load(LOGGED).fails(&["wal_level is replica", "ALTER SYSTEM SET wal_level = logical"]);
    assert_eq!(database.project.data_files(), [""; 0]);
}

#[test]
fn each_thing_that_is_missing_is_named_with_its_sql_and_nothing_is_changed() {
    let database = Database::postgres(&["CREATE TABLE t (id int, v text); INSERT INTO t VALUES (1, 'a')"]);
    let mut sessions = database.sessions();
    let uri = database.reader();
    for (change, said) in [
        ("SELECT 1", "has no publication \"history\""),
        ("SELECT 1", "public.t has no replica identity"),
        ("ALTER PUBLICATION history DROP TABLE t", "public.t is not in the publication"),
        ("ALTER PUBLICATION history SET (publish = 'insert')", "leaves some kinds of change out"),
        ("ALTER TABLE t ADD PRIMARY KEY (v), REPLICA IDENTITY DEFAULT", "has only v, and not all of the business_key"),
        (
            "ALTER TABLE t ADD UNIQUE (id), ALTER id SET NOT NULL, DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT, ADD days date[]",
            "long array",
        ),
        ("SELECT 1", "may not use replication slots"),
    ] {
        sessions.run(change);
        let statement = advice(database.load_from(&uri, LOGGED).fails(&[said]));
        assert!(slots(&mut sessions).is_empty() && database.project.data_files().is_empty(), "{said}");
        sessions.run(&statement);
    }
    database.load_from(&uri, LOGGED).counts(&[("inserted", 1)]);
    sessions.run("UPDATE t SET v = 'b'");
    database.load_from(&uri, LOGGED).counts(&[("updated", 1)]);

    sessions.run("ALTER TABLE t ADD twice int GENERATED ALWAYS AS (id * 2) STORED; CREATE VIEW v AS SELECT * FROM t");
    database.load(LOGGED).fails(&["twice is generated"]);
    database.load(&LOGGED.replace("erp,", "erp, object: v,")).fails(&["public.v is no table"]);
}

#[test]
fn a_first_load_that_fails_leaves_no_slot() {
    let (database, mut sessions) = two_rows();
    database.load(&format!("{LOGGED}, checks: {{ small: {{ expect: id < 2 }} }}")).fails(&["small"]);
    assert_eq!(slots(&mut sessions), [""; 0]);
}

#[test]
fn a_slot_that_is_lost_or_ahead_is_an_error_that_full_heals() {
    let (database, mut sessions) = two_rows();
    let project = &database.project;
    database.load(LOGGED).ok();
    project.run(&["release-slot", "erp", "--dry-run"]).says(&["would drop the slot pipetree_erp_"]);
    sessions
        .run("UPDATE t SET v = 'A' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (3, 'c'), (4, 'd')");
    project.run(&["release-slot", "crm"]).fails(&["not under `systems`"]);
    project.run(&["release-slot", "erp"]).says(&["dropped the slot pipetree_erp_"]);
    project.unchanged_by(|| project.apply(&[]).fails(&["is gone", "--full"]));
    assert_eq!(slots(&mut sessions), [""; 0]);
    assert_eq!(project.apply(&["--full"]).ok().each("warnings"), [r#"["history"]"#]);
    assert_eq!(lives(&database), ["1 | a A", "2 | b gone", "3 | c", "4 | d"]);

    sessions.run("UPDATE t SET v = 'C' WHERE id = 3");
    project.apply(&[]).counts(&[("updated", 1)]);
    project.run(&["restore", "--select", "t", "--to-run", "r3"]).ok();
    project.unchanged_by(|| project.apply(&[]).fails(&["is ahead of the table", "--full"]));
    project.apply(&["--full"]).counts(&[("rows_read", 1), ("updated", 1)]);

    // On a sound slot, the pending changes come first.
    sessions.run("UPDATE t SET v = 'x' WHERE id = 4");
    sessions.run("UPDATE t SET v = 'y' WHERE id = 4");
    assert_eq!(project.apply(&["--full"]).ok().each("rows_read"), ["2", "0"]);
    assert_eq!(lives(&database), ["1 | a A", "2 | b gone", "3 | c C", "4 | d x y"]);
}

#[test]
fn a_copy_of_the_warehouse_does_not_take_the_changes_away() {
    let (database, mut sessions) = two_rows();
    database.load(LOGGED).ok();
    sessions.run("UPDATE t SET v = 'A' WHERE id = 1");
    let copy = Project::copy_of(&database.project.path(""));
    let before = slots(&mut sessions);
    let name = before[0].split(' ').next().unwrap();
    copy.apply(&[]).fails(&[&format!("slot: {name}"), "--full"]);
    copy.apply(&["--full"]).ok();
    copy.run(&["release-slot", "erp"]).ok();
    assert_eq!(slots(&mut sessions), before);

    // A warehouse that has moved names its slot.
    let moved = Project::copy_of(&database.project.path(""));
    moved
        .write("pipeline.yaml", moved.read("pipeline.yaml").replace("history }", &format!("history, slot: {name} }}")));
    moved.apply(&[]).counts(&[("updated", 1)]);
}

#[test]
fn tables_share_a_slot_that_advances_to_the_slowest() {
    let (database, mut sessions) = two_rows();
    let project = &database.project;
    sessions.run("CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t; ALTER PUBLICATION history ADD TABLE u");
    database.load(&format!("{LOGGED}, freshness: {{ slot_size: 1kB }}")).ok();
    sessions.run("UPDATE t SET v = 'c' WHERE id = 1; UPDATE u SET v = 'c' WHERE id = 1");
    project.write("pipeline.yaml", project.read("pipeline.yaml") + &format!("    u: {{ {LOGGED} }}\n"));
    project.apply(&[]).ok();
    for value in ["d", "e"] {
        sessions.run(&format!("UPDATE t SET v = '{value}' WHERE id = 1; UPDATE u SET v = '{value}' WHERE id = 1"));
        sessions.run("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 2000))");
        let run = project.apply(&["--select", "t"]).says(&["more than freshness.slot_size"]);
        assert_eq!(
            (run.each("rows_read").swap_remove(0), run.each("warnings").swap_remove(0)),
            ("1".into(), r#"["slot"]"#.into())
        );
    }
    let before = slots(&mut sessions);
    assert_eq!(project.apply(&[]).ok().each("rows_read"), ["0", "2"]);
    assert!(before.len() == 1 && slots(&mut sessions) != before);
    assert_eq!(lives(&database), ["1 | a c d e", "2 | b"]);
    assert_eq!(lives_in(project, "u", "v"), ["1 | c d e", "2 | b"]);
}

/// Where a run is killed.
#[derive(Clone, Copy)]
enum Point {
    /// The server never gets the first statement that has this text.
    Before(&'static str),
    /// It has done that one, and the run has sent its next message.
    After(&'static str),
    /// The run has ended the stage that `-v` gives this name.
    Stage(&'static str),
}

/// Tells whether the run has come to that point.
fn apply_until(database: &Database, point: Point) -> bool {
    let process = Arc::new(Mutex::new(None::<u32>));
    let is_armed = Mutex::new(false);
    let target = process.clone();
    let uri = proxy::watching(&database.uri, move |sent| {
        let mut is_armed = is_armed.lock().unwrap();
        let is_there = *is_armed || matches!(point, Point::Before(text) if sent.contains(text));
        *is_armed |= matches!(point, Point::After(text) if sent.contains(text));
        if !is_there {
            return Turn::Pass;
        }
        if let Some(id) = target.lock().unwrap().take() {
            Command::new("kill").args(["-KILL", &id.to_string()]).status().unwrap();
        }
        Turn::Cut
    });
    database.configure(&uri, "", LOGGED);
    let mut run = database.project.command(&["apply", "-v"]).spawn().unwrap();
    *process.lock().unwrap() = Some(run.id());
    let mut has_come = false;
    for line in BufReader::new(run.stderr.take().unwrap()).lines() {
        if matches!(point, Point::Stage(name) if line.as_ref().unwrap().contains(name)) {
            run.kill().unwrap();
            has_come = true;
        }
    }
    run.wait().unwrap().code().is_none() || has_come
}

#[test]
fn a_kill_at_any_point_loses_and_doubles_nothing() {
    for point in [
        Point::Before("pg_create_logical"),
        Point::After("pg_create_logical"),
        Point::Stage("write"),
        Point::Stage("commit"),
    ] {
        let (database, mut sessions) = two_rows();
        assert!(apply_until(&database, point));
        sessions.run("INSERT INTO t VALUES (3, 'c')");
        database.load(LOGGED).ok();
        database.load(LOGGED).counts(&[("rows_read", 0)]);
        assert_eq!(
            (database.project.rows("id, v"), slots(&mut sessions).len()),
            (vec!["1 | a".into(), "2 | b".into(), "3 | c".into()], 1)
        );
    }

    let (database, mut sessions) = two_rows();
    database.load(LOGGED).ok();
    let mut values = vec!["a".to_owned()];
    let mut change = |values: &mut Vec<String>| {
        values.push(format!("v{}", values.len()));
        sessions.run(&format!("UPDATE t SET v = '{}' WHERE id = 1", values.last().unwrap()));
    };
    let check = |values: &[String]| {
        database.load(LOGGED).ok();
        assert_eq!(lives(&database), [format!("1 | {}", values.join(" ")), "2 | b".into()]);
        assert_eq!(database.project.rows("id").len(), values.len() + 1);
    };
    for point in [
        Point::Before("pg_logical_slot_peek"),
        Point::After("pg_logical_slot_peek"),
        Point::Stage("compile"),
        Point::Stage("write"),
        Point::Stage("commit"),
        Point::Before("pg_replication_slot_advance"),
        Point::After("pg_replication_slot_advance"),
    ] {
        change(&mut values);
        assert!(apply_until(&database, point));
        change(&mut values);
        check(&values);
    }

    // The slot must not pass a table whose commit has failed, or may have.
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for fault in [Fault::FromThenOn, Fault::AfterLanding] {
        for at in 0.. {
            change(&mut values);
            let (pipeline, writes) = failing(database.project.pipeline(), at, fault);
            runtime.block_on(pipeline.apply(&database.project.apply_options())).ok();
            check(&values);
            if writes.load(std::sync::atomic::Ordering::SeqCst) <= at {
                assert!(at > 2);
                break;
            }
        }
    }
}
