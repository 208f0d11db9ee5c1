//! A redo is all or nothing, works after `vacuum`, keeps surrogate keys, and survives a kill.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use pipetree::ApplyOptions;

use crate::support::dates::date;
use crate::support::faults::{Fault, failing, watched};
use crate::support::{Project, SCD1, SNAPSHOT, golden};

const DIMENSION: &str = "business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk";
const BEFORE: [&str; 5] = ["1 | a | 1 | 2", "2 | x | 1 | 3", "3 | b | 2 | 3", "4 | c | 3 | NULL", "5 | y | 3 | NULL"];
const AFTER: [&str; 6] =
    ["1 | a | 1 | 2", "2 | x | 1 | 2", "3 | B | 2 | 3", "4 | c | 3 | NULL", "5 | y | 3 | NULL", "6 | X | 2 | 3"];

/// Three days are loaded, and the second has been corrected since.
fn corrected(tables: &[(&str, &str, Option<&str>)]) -> Project {
    let project = Project::dated(tables);
    project.deliver("t", &[(1, "1,a 2,x"), (2, "1,b 2,x"), (3, "1,c 2,y")]);
    project.apply(&[]).ok();
    project.deliver("t", &[(2, "1,B 2,X")]);
    project
}

fn redo_from_second_day(project: &Project) -> ApplyOptions {
    let mut options = project.apply_options();
    options.redo_from = Some(pipetree::parse_time(&date(2)).unwrap());
    options
}

#[test]
#[ignore = "slow"]
fn each_strategy_is_redone_after_vacuum_or_says_why_not() {
    let stretches = "v, date_part('day', from_timestamp) AS f, date_part('day', to_timestamp) AS t";
    let cases: [(&str, &str, &[&str]); 3] = [
        ("strategy: append", "v", &["B", "X", "a", "c", "x", "y"]),
        ("strategy: replace", "v", &["c", "y"]),
        (
            "strategy: timeline",
            stretches,
            &["B | 2 | 2", "X | 2 | 2", "a | 1 | 1", "c | 3 | 3", "x | 1 | 1", "y | 3 | 3"],
        ),
    ];
    for (table, columns, rows) in cases {
        let project = corrected(&[("t", table, None)]);
        project.run(&["vacuum", "--retain", "0s"]).ok();
        project.remove_file("in/t_2025-03-01.csv");
        project.apply(&["--redo-from", &date(2)]).ok();
        assert_eq!(project.rows(columns), rows);
        assert!(!project.leaves_alone("t", || project.apply(&[]).ok()).stdout.contains("--redo-from"));
        project.run(&["verify"]).ok();
    }

    let project = corrected(&[("t", SCD1, None)]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.leaves_alone("t", || {
        project.apply(&["--redo-from", &date(2)]).fails(&["vacuum has removed", "--redo-from 2025-03-01"])
    });
    project.apply(&["--redo-from", &date(1)]).ok();
}

#[test]
fn a_redo_takes_back_the_columns_of_the_dates_that_it_undoes() {
    let project = Project::dated(&[("t", SNAPSHOT, None)]);
    project.deliver("t", &[(1, "1,a")]);
    project.write("in/t_2025-03-02.csv", "id,v,typo\n1,b,x\n");
    project.apply(&[]).ok();
    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.deliver("t", &[(2, "1,b")]);
    let restored = project.apply(&["--redo-from", &date(2)]).ok().each("_execution_id").remove(0);
    assert_eq!(project.types(), "id (bigint), v (string)");
    golden("rewind_scd2", &project.run(&["log", "--sql", &restored]).ok().stdout);
}

#[test]
fn plan_prints_the_sql_of_a_redo_and_duckdb_replays_it() {
    for (name, table) in [("scd2", DIMENSION.to_owned()), ("scd1", format!("{SCD1}, surrogate_key: sk"))] {
        let project = corrected(&[("t", &table, None)]);
        let flags = ["plan", "--redo-from", "2025-03-02", "--out", "plans", "--replay", "replay"];
        project.leaves_alone("t", || project.run(&flags).ok());
        golden(&format!("plan_redo_{name}"), &project.read("plans/bronze.t.sql"));
        let run = project.apply(&["--redo-from", &date(2)]).ok().json()["tables"][1].clone();
        let executed = project.run(&["log", "--sql", &run["_execution_id"].to_string()]).ok().stdout;
        let rewind = "-- bronze.t: put back to its version 0, whose files are still there.\n\n";
        assert_eq!(format!("{rewind}{executed}"), project.read("plans/bronze.t.sql"));
        crate::replay::compare(&[
            serde_json::json!({"replay": project.path("replay/bronze.t"), "table": project.table(), "run": run}),
        ]);
    }
}

/// A store that takes no write from some point on is what a kill at that point leaves.
#[tokio::test]
#[ignore = "slow"]
async fn after_a_stop_at_any_write_the_tables_are_whole_and_the_next_run_finishes_the_redo() {
    let sound = corrected(&[("t", DIMENSION, None), ("dim", DIMENSION, Some("SELECT id, v FROM t WHERE _is_current"))]);
    let mut half_done = 0;
    // The first two writes record the request, before which there is no redo to finish.
    for at in 2.. {
        let project = sound.copy();
        let (pipeline, _) = failing(project.pipeline(), at, Fault::FromThenOn);
        if pipeline.apply(&redo_from_second_day(&project)).await.unwrap().succeeded() {
            break;
        }
        let rows = [project.versions("t", "sk, v"), project.versions("dim", "sk, v")];
        half_done += rows.iter().filter(|rows| **rows != BEFORE && **rows != AFTER).count();
        // It also checks each table's log and files, and must leave those that the redo needs.
        project.run(&["vacuum", "--retain", "0s"]).ok();
        project.apply(&[]).ok();
        assert_eq!([project.versions("t", "sk, v"), project.versions("dim", "sk, v")], [AFTER; 2], "write {at}");
        assert_eq!(project.files("warehouse/_meta/redos"), [""; 0]);
    }
    assert!(half_done >= 4, "each table can be left after its restore and after its first date");
}

#[tokio::test]
#[ignore = "slow"]
async fn an_erasure_does_not_cancel_a_redo_that_was_cut_short() {
    let sound = corrected(&[("t", DIMENSION, None), ("dim", DIMENSION, Some("SELECT id, v FROM t WHERE _is_current"))]);
    let erase = ["erase", "t", "--key", "id=2", "--with-dependents"];
    let mut refused = 0;
    for at in (2..).step_by(2) {
        let project = sound.copy();
        let (pipeline, _) = failing(project.pipeline(), at, Fault::FromThenOn);
        if pipeline.apply(&redo_from_second_day(&project)).await.unwrap().succeeded() {
            break;
        }
        let erased = project.run(&erase);
        project.apply(&[]).ok();
        if erased.code != Some(0) {
            erased.fails(&["a redo of it was cut short", "pipetree apply"]);
            project.run(&erase).ok();
            refused += 1;
        }
        let expected = ["1 | a | 1 | 2", "1 | B | 2 | 3", "1 | c | 3 | NULL"];
        for table in ["t", "dim"] {
            let mut rows = project.versions(table, "id, v");
            rows.sort_by_key(|row| row.to_lowercase());
            assert_eq!(rows, expected, "{table}, write {at}");
        }
    }
    assert!(refused >= 2, "each table can be left in the middle of its redo");
}

#[test]
#[ignore = "slow"]
fn a_redo_that_is_killed_leaves_whole_tables_and_the_next_run_finishes_it() {
    let sound = corrected(&[("t", DIMENSION, None), ("dim", DIMENSION, Some("SELECT id, v FROM t WHERE _is_current"))]);
    let redo = |project: &Project| {
        let run = project.command(&["apply", "--redo-from", "2025-03-02"]).spawn().unwrap();
        let began = Instant::now();
        while !project.has_file("warehouse/_meta/redos/bronze.dim.json") && began.elapsed().as_secs() < 30 {
            std::thread::yield_now();
        }
        (run, Instant::now())
    };
    let timed = sound.copy();
    let (mut run, began) = redo(&timed);
    run.wait().unwrap();
    let whole_run = began.elapsed();
    for sixth in 0..6 {
        let project = sound.copy();
        let (mut run, _) = redo(&project);
        std::thread::sleep(whole_run * sixth / 6);
        run.kill().unwrap();
        run.wait().unwrap();
        project.run(&["verify"]).ok();
        project.apply(&[]).ok();
        assert_eq!([project.versions("t", "sk, v"), project.versions("dim", "sk, v")], [AFTER; 2], "{sixth}");
        project.run(&["verify"]).ok();
    }
}

#[tokio::test]
async fn no_reader_sees_a_redo_before_all_its_dates_have_run() {
    let project = Arc::new(corrected(&[("t", DIMENSION, None)]));
    let (other, has_committed) = (project.clone(), Mutex::new(false));
    let pipeline = watched(project.pipeline(), move |path| {
        let mut has_committed = has_committed.lock().unwrap();
        if path.contains("bronze/t/_delta_log") {
            *has_committed = true;
        } else if path.contains("bronze/t/") {
            assert!(!*has_committed);
            assert_eq!(other.versions("t", "sk, v"), BEFORE);
            other.run(&["verify"]).ok();
        }
    });
    assert!(pipeline.apply(&redo_from_second_day(&project)).await.unwrap().succeeded());
    assert_eq!(project.versions("t", "sk, v"), AFTER);
}

#[tokio::test]
#[ignore = "slow"]
async fn a_vacuum_that_commits_in_the_middle_of_a_redo_only_makes_it_start_again() {
    for version in 3..=5 {
        let project = Arc::new(corrected(&[("t", DIMENSION, None)]));
        let cleaner = Mutex::new(Some(project.clone()));
        let pipeline = watched(project.pipeline(), move |path| {
            let is_due = path.ends_with(&format!("bronze/t/_delta_log/{version:020}.json"));
            if let Some(cleaner) = cleaner.lock().unwrap().take_if(|_| is_due) {
                cleaner.run(&["vacuum", "--retain", "0s"]).ok();
            }
        });
        assert!(pipeline.apply(&redo_from_second_day(&project)).await.unwrap().succeeded());
        assert_eq!(project.versions("t", "sk, v"), AFTER, "version {version}");
        project.run(&["verify"]).ok();
    }
}
