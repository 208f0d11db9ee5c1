//! An erasure that is cut short, and one of a table that has been damaged, recovered or put back from a backup.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use pipetree::{EraseOptions, Selection};

use crate::support::faults::{Fault, failing, watched};
use crate::support::{Project, SNAPSHOT};

const COMMAND: [&str; 5] = ["erase", "t", "--key", "id=42", "--with-dependents"];
const BEFORE: [&str; 4] = ["1 | a", "1 | b", "42 | zz-new", "42 | zz-old"];
const AFTER: [&str; 2] = ["1 | a", "1 | b"];

/// The values are in two tables, in the quarantine and in the run log.
fn planted() -> Project {
    let project = Project::with_config(
        "systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 0.4, business_key: [id], strategy: scd2 }
    d: { logic: d.sql, business_key: [id], strategy: scd1 }",
    );
    project.write("d.sql", "SELECT id, mail FROM bronze.t WHERE _is_current");
    project.load("id,mail\n1,a\n42,zz-old\n").ok();
    project.load("id,mail\nzz-key,a\n1,a\n").fails(&["zz-key"]);
    project.load("id,mail\n42,zz-ragged,\"\",x\n1,b\n42,zz-new\n").ok();
    project
}

fn options() -> EraseOptions {
    let mut options = EraseOptions::default();
    (options.key, options.with_dependents) = (vec![("id".into(), "42".into())], true);
    options
}

/// The command that messages advise for an unfinished erasure, up to the name of the table.
fn advised(project: &Project) -> String {
    match &project.bucket {
        Some(bucket) => format!("pipetree erase --warehouse {bucket} bronze."),
        None => "pipetree erase bronze.".into(),
    }
}

/// The table is wholly old or wholly new, `verify` tells whether anything is left to do, and a second run does it.
#[track_caller]
fn check_and_finish(project: &Project, has_begun: bool) {
    let rows = project.rows("id, mail");
    assert!(rows == BEFORE || rows == AFTER, "{rows:?}");
    let verified = project.run(&["verify"]);
    if has_begun && !project.traces_of("zz").is_empty() {
        verified.fails(&["an erasure is not finished", &advised(project)]);
    }
    project.run(&COMMAND).ok();
    project.has_no_trace_of("zz");
    assert_eq!(project.rows("id, mail"), AFTER);
    project.run(&["verify"]).ok();
}

#[tokio::test]
#[ignore = "slow"]
async fn an_erasure_that_stops_at_any_write_is_finished_by_running_it_again() {
    let original = planted();
    for at in 0.. {
        let project = original.copy();
        let (pipeline, writes) = failing(project.pipeline(), at, Fault::FromThenOn);
        if pipeline.erase("t", &options()).await.unwrap().succeeded() {
            project.has_no_trace_of("zz");
        }
        if writes.load(SeqCst) <= at {
            return assert!(at > 20, "only {at} writes");
        }
        check_and_finish(&project, at > 0);
    }
}

#[tokio::test]
#[ignore = "slow"]
async fn one_failed_write_never_hides_a_value_that_is_left() {
    let original = planted();
    for fault in [Fault::Once, Fault::AfterLanding] {
        for at in 0.. {
            let project = original.copy();
            let (pipeline, writes) = failing(project.pipeline(), at, fault);
            let run = pipeline.erase("t", &options()).await.unwrap();
            assert!(run.succeeded(), "{fault:?} at write {at}: {run:?}");
            assert_eq!(run.tables[0].counts.deleted, 2, "{fault:?} at write {at}");
            project.has_no_trace_of("zz");
            assert!(pipeline.verify(&Selection::default()).await.unwrap().iter().all(|table| table.outcome.is_ok()));
            if writes.load(SeqCst) <= at {
                break;
            }
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_killed_erasure_is_finished_by_running_it_again() {
    let original = planted();
    let (timed, began) = (original.copy(), Instant::now());
    timed.run(&COMMAND).ok();
    let whole = began.elapsed();
    for tenths in 3..10 {
        let project = original.copy();
        let mut child = project.command(&COMMAND).spawn().unwrap();
        std::thread::sleep(whole * tenths / 10);
        child.kill().unwrap();
        child.wait().unwrap();
        check_and_finish(&project, project.files("warehouse/_meta/erased").iter().any(|name| name.ends_with(".json")));
    }
}

#[tokio::test]
#[ignore = "slow"]
async fn loads_go_on_until_an_unfinished_erasure_is_finished_without_its_key() {
    let project = planted();
    let (pipeline, _) = failing(project.pipeline(), 2, Fault::FromThenOn);
    assert!(!pipeline.erase("t", &options()).await.unwrap().succeeded());
    project.load("id,mail\n1,b\n42,zz-third\n").says(&["an erasure is not finished"]);
    project
        .run(&["erase", "t", "--key", "id=42", "--forget"])
        .fails(&[&format!("finish it first: {}", advised(&project))]);
    project.run(&["erase", "t"]).says(&["3 row(s) removed", "bronze.d: succeeded"]);
    project.has_no_trace_of("zz");
    project.run(&["verify"]).ok();
}

#[tokio::test]
async fn a_load_that_began_before_an_erasure_starts_again_with_its_list() {
    let project = Arc::new(Project::new(SNAPSHOT));
    project.load("id,mail\n1,a\n42,zz-old\n").ok();
    project.write("in.csv", "id,mail\n1,b\n42,zz-new\n");
    let rival = std::sync::Mutex::new(Some(project.clone()));
    let pipeline = watched(project.pipeline(), move |path| {
        if let Some(rival) = rival.lock().unwrap().take_if(|_| path.contains("bronze/t/_delta_log")) {
            rival.run(&COMMAND).ok();
        }
    });
    assert!(pipeline.apply(&pipetree::ApplyOptions::default()).await.unwrap().succeeded());
    assert_eq!(project.rows("id, mail"), AFTER);
    project.has_no_trace_of("zz");
}

#[test]
#[ignore = "slow"]
fn a_table_from_a_backup_is_erased_again_and_a_deleted_one_keeps_its_list() {
    let project = planted();
    project.copy_files("warehouse/bronze/t", "backup");
    project.run(&COMMAND).ok();
    project.remove_folder("warehouse/bronze/t");
    project.copy_files("backup", "warehouse/bronze/t");
    project.run(&["recover", "t"]).ok();
    project.run(&["verify"]).fails(&["an erasure is not finished"]);
    project.run(&["erase", "t"]).says(&["2 row(s) removed"]);
    project.has_no_trace_of("zz");

    project.remove_folder("warehouse/bronze/t");
    project.load("id,mail\n1,b\n42,zz-new\n").fails(&["has been deleted", "--init"]);
    project.apply(&["--init"]).ok();
    project.has_no_trace_of("zz");
    project.run(&["verify"]).ok();
}

#[test]
#[ignore = "slow"]
fn a_lost_list_stops_loads_until_it_is_started_anew() {
    let project = planted();
    project.run(&COMMAND).ok();
    let list = "warehouse/_meta/erased/bronze.t/00000001.json";
    project.write(list, project.read(list).replace("\"42\"", "\"43\""));
    project.apply(&[]).fails(&["the list of erased keys", "is cut off or changed"]);
    project.remove_file(list);
    project.apply(&[]).fails(&["is missing", "pipetree recover bronze.t"]);
    project.run(&["verify"]).fails(&["the list of erased keys"]);
    project.run(&["recover", "t"]).says(&["erase each key again, with --force"]);
    project.run(&[&COMMAND[..], &["--force"]].concat()).ok();
    project.load("id,mail\n1,b\n42,zz-new\n").ok();
    project.has_no_trace_of("zz");
}

#[test]
#[ignore = "slow"]
fn what_recover_has_set_aside_and_orphans_go_and_a_strangers_file_is_named() {
    let project = Project::new(SNAPSHOT);
    project.load("id,mail\n1,a\n42,zz-old\n").ok();
    project.load("id,mail\n1,b\n42,zz-new\n").ok();
    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.load("id,mail\n1,b\n42,zz-lost\n").ok();
    for commit in [0, 3] {
        let name = format!("warehouse/bronze/t/_delta_log/{commit:020}.json");
        project.write(&name, project.read(&name).replace("MERGE", "MARGE").replace("WRITE", "WROTE"));
    }
    project.run(&COMMAND).fails(&["does not match its checksum"]);
    project.run(&["recover", "t"]).says(&["a checkpoint makes up for", "_set_aside"]);
    let token = "0".repeat(32);
    project.write(&format!("warehouse/bronze/t/part-v9-{token}-redo-00000.parquet"), "zz-orphan");
    project.write(&format!("warehouse/bronze/t/_delta_log/.{:020}.json.{token}.unfinished", 9), "zz-commit");
    project.write("warehouse/bronze/t/notes.txt", "mine");

    project.run(&COMMAND).says(&["files in its folder that pipetree did not write, notes.txt"]);
    project.has_no_trace_of("zz");
    assert_eq!(project.rows("id, mail"), AFTER);
    project.load("id,mail\n1,c\n").ok();
    project.run(&["restore", "--to-run", "r3"]).fails(&["given it up"]);
    project.run(&["verify"]).ok();
    project.run(&["vacuum", "--retain", "0s"]).ok();
}

#[test]
#[ignore = "slow"]
fn the_warehouse_of_the_first_release_is_erased() {
    let project = Project::released(1);
    for table in ["versions", "latest", "replaced", "appended", "copies"] {
        project.run(&["erase", table, "--key", "id=2", "--with-dependents"]).ok();
    }
    for value in ["Tusche", "TUSCHE", "Ink"] {
        project.has_no_trace_of(value);
    }
    project.run(&["history", "versions", "--key", "id=1"]).says(&["weight: 0.5 → 0.75"]);
    project.apply(&["--as-of", "2025-03-06"]).ok();
    project.has_no_trace_of("Tusche");
    project.run(&["verify"]).ok();
}
