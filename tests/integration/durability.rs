//! Failed writes, races and kills. Each time the table is wholly old or wholly new, and the report says which.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use chrono::SubsecRound;
use pipetree::Status;

use crate::support::faults::{Fault, failing, watched};
use crate::support::files::{keys, rows_of};
use crate::support::ways::marks_rows;
use crate::support::{Output, Project, SCD1, SNAPSHOT, id_at};

/// Runs a third day on copies of a project, each with the fault at another write.
async fn fail_each_write(sound: &Project, fault: Fault, new: &[&str]) {
    let old = sound.rows("id, v");
    for at in 0.. {
        let project = sound.copy();
        let (pipeline, writes) = failing(project.pipeline(), at, fault);
        let run = pipeline.apply(&project.apply_options()).await.unwrap();
        if writes.load(SeqCst) <= at {
            return assert!(at >= 4, "a run writes a data file and a commit, for the table and for the run log");
        }
        assert!(run.succeeded() || fault == Fault::FromThenOn, "{fault:?} at write {at}: {run:?}");
        assert_eq!(run.warnings.is_empty(), fault != Fault::FromThenOn);
        if run.succeeded() {
            assert_eq!(project.run(&["log", "--format", "json"]).json().as_array().unwrap().len(), 3, "write {at}");
        } else {
            assert_eq!(project.rows("id, v"), old, "{fault:?} at write {at}");
            project.apply(&[]).ok();
        }
        assert_eq!(project.rows("id, v"), new, "{fault:?} at write {at}");
    }
}

/// Two days are loaded and a third is delivered. Each changes one row of the first day's file.
fn before_third_day(table: &str) -> Project {
    let project = Project::new(table);
    project.load("id,v\n1,a\n2,b\n3,c\n").ok();
    project.load("id,v\n1,a\n2,b\n3,y\n").ok();
    project.write("in.csv", "id,v\n1,z\n2,b\n3,y\n");
    project
}

#[tokio::test]
#[ignore = "slow"]
async fn a_merge_survives_each_write_failing() {
    let sound = before_third_day(SNAPSHOT);
    assert_eq!(sound.has_vector(), marks_rows());
    for fault in [Fault::Once, Fault::FromThenOn, Fault::AfterLanding, Fault::AsLostRace] {
        fail_each_write(&sound, fault, &["1 | a", "1 | z", "2 | b", "3 | c", "3 | y"]).await;
    }
}

#[tokio::test]
#[ignore = "slow"]
async fn a_merge_with_fingerprints_survives_each_write_failing() {
    let day = |changed: usize| keys(1..=10_000, |id| (id <= changed).to_string());
    let sound = Project::new(SCD1);
    sound.load(day(0)).ok();
    sound.load(day(1)).counts(&[("passed_over", 9999)]);
    sound.write("in.csv", day(2));
    let new = rows_of(&day(2));
    for fault in [Fault::Once, Fault::FromThenOn, Fault::AfterLanding, Fault::AsLostRace] {
        fail_each_write(&sound, fault, &Vec::from_iter(new.iter().map(String::as_str))).await;
    }
}

#[tokio::test]
#[ignore = "slow"]
async fn an_append_is_never_doubled_by_a_retry() {
    // The days share rows. With this setting, no memory of files can hide a retry that commits twice.
    let sound = before_third_day("source: { system: erp, append_repeats: true }, strategy: append");
    let all_days = ["1 | a", "1 | a", "1 | z", "2 | b", "2 | b", "2 | b", "3 | c", "3 | y", "3 | y"];
    for fault in [Fault::Once, Fault::AfterLanding, Fault::AsLostRace] {
        fail_each_write(&sound, fault, &all_days).await;
    }
}

#[tokio::test]
async fn the_loser_of_a_race_starts_again_from_the_winners_version() {
    let project = Arc::new(Project::new(SCD1));
    project.load("id,v\n1,a\n").ok();
    project.write("in.csv", "id,v\n2,b\n");
    let rival = Mutex::new(Some(project.clone()));
    let pipeline = watched(project.pipeline(), move |path| {
        if let Some(rival) = rival.lock().unwrap().take_if(|_| path.contains("bronze/t/_delta_log")) {
            rival.load("id,v\n3,c\n").ok();
            rival.write("in.csv", "id,v\n2,b\n");
        }
    });
    let run = pipeline.apply(&project.apply_options()).await.unwrap();
    assert_eq!((run.tables[0].status, run.tables[0].attempts), (Status::RetriedSucceeded, 2));
    assert!(run.execution_id > project.id(2));
    assert_eq!((project.rows("id"), project.data_files().len()), (["1", "2", "3"].map(String::from).to_vec(), 3));
}

#[tokio::test]
async fn the_guard_and_the_merge_see_the_same_rows_and_files_come_before_their_commit() {
    let project = Arc::new(Project::new(SNAPSHOT));
    project.write("in.csv", "id\n1\n2\n3\n");
    let (writes, meddler) = (Arc::new(Mutex::new(Vec::new())), project.clone());
    let seen = writes.clone();
    let pipeline = watched(project.pipeline(), move |path| {
        meddler.write("in.csv", "id\n9\n");
        let kind = if path.contains("_meta/heads/") { "head" } else { path.rsplit('.').next().unwrap() };
        seen.lock().unwrap().push(kind.to_owned());
    });
    let run = pipeline.apply(&project.apply_options()).await.unwrap();
    assert_eq!(project.rows("id"), ["1", "2", "3"]);
    assert_eq!(run.tables[0].source_files[0].blake3, blake3::hash(b"id\n1\n2\n3\n").to_string());
    assert_eq!(*writes.lock().unwrap(), ["sql", "yaml", "parquet", "json", "head", "parquet", "json", "head"]);
}

#[test]
fn four_racing_runs_all_land_and_all_are_logged() {
    let project = Project::new(SCD1);
    let config = |n| {
        format!(
            "systems: {{ erp: {{ type: csv, path: in{n}.csv }} }}\nbronze: {{ tables: {{ t: {{ source: {{ system: erp }}, business_key: [id], strategy: scd2, surrogate_key: sk }} }} }}"
        )
    };
    for n in 1..=4 {
        project.write(&format!("p{n}.yaml"), config(n));
        project.write(&format!("in{n}.csv"), format!("id,v\n0,{n}\n{n},{n}\n"));
    }
    let runs: Vec<_> =
        (1..=4).map(|n| project.command(&["apply", "--config", &format!("p{n}.yaml")]).spawn().unwrap()).collect();
    runs.into_iter().for_each(|run| drop(Output::from(run.wait_with_output().unwrap()).ok()));
    assert_eq!(
        project.rows("id, _is_current"),
        ["0 | false", "0 | false", "0 | false", "0 | true", "1 | true", "2 | true", "3 | true", "4 | true"]
    );
    assert_eq!(
        project.query("SELECT count(DISTINCT _execution_id), count(*), max(table_version) FROM _meta.pipeline_run_log"),
        ["4 | 4 | 3"]
    );
    project.run(&["verify"]).ok();
}

/// Kills the runs of ten days, each at another moment. `value` gives a key's value on a day.
fn kill_each_day(value: impl Fn(usize, usize) -> usize) -> Project {
    let project = Project::new(SNAPSHOT).with_thresholds("fingerprint_rows=1");
    std::fs::create_dir(project.path("tmp")).unwrap();
    let extract = |day: usize| keys(1..=3000, |id| value(day, id).to_string());
    let start = |day: usize| {
        project.write("in.csv", extract(day));
        project.command(&["apply", "--memory-limit", "1MiB"]).env("TMPDIR", project.path("tmp")).spawn().unwrap()
    };
    let finish = |day: usize| Output::from(start(day).wait_with_output().unwrap()).ok();
    finish(0);
    finish(1);
    // Each day from here on runs twice, so with `turns` the run that is timed and those that are killed are on the cluster.
    let began = Instant::now();
    finish(2);
    let whole_run = began.elapsed();
    finish(2);
    for day in 3..13 {
        let mut run = start(day);
        // The moments crowd toward the end, where the writes are.
        std::thread::sleep(whole_run.mul_f64(((day * 7 % 10 + 1) as f64 / 10.0).sqrt()));
        run.kill().unwrap();
        run.wait().unwrap();
        let log = project.run(&["log", "--format", "json", "-n", "99"]).json();
        let logged = log.as_array().unwrap().iter().filter(|run| run["updated"].as_u64() > Some(0)).count();
        assert!(logged == day || logged == day - 1);
        assert_eq!(project.query("SELECT id, v FROM t WHERE _is_current"), rows_of(&extract(logged)), "day {day}");
        finish(day);
    }
    assert_eq!(project.files("tmp"), [""; 0]);
    project.run(&["verify"]).ok();
    project
}

#[test]
#[ignore = "slow"]
fn a_run_that_is_killed_at_any_moment_leaves_a_whole_table_and_no_spill_files() {
    let project = kill_each_day(|day, _| day);
    assert_eq!(project.rows("count(*)"), ["39000"]);
}

#[test]
#[ignore = "slow"]
fn a_killed_run_that_changes_a_few_rows_of_a_file_changes_all_of_them_or_none() {
    // Each day changes 30 keys that no earlier day has changed.
    let project = kill_each_day(|day, id| if id % 100 <= day { id % 100 } else { 0 });
    assert_eq!(project.rows("count(*)"), ["3360"]);
    assert_eq!(project.has_vector(), marks_rows());
}

#[test]
fn a_folder_with_others_files_is_refused() {
    let project = Project::new(SCD1);
    project.write("warehouse/bronze/t/notes.txt", "mine");
    project.write("in.csv", "id\n1\n");
    project.apply(&["--init"]).fails(&["notes.txt", "pipetree did not write"]);
    assert_eq!(project.files("warehouse/bronze/t"), ["warehouse/bronze/t/notes.txt"]);
}

#[test]
fn starts_only_go_up_when_the_clock_steps_back() {
    let project = Project::new(SNAPSHOT);
    project.load("id,v\n1,a\n").ok();
    let last_start = regex::Regex::new(r#"lastRunStart":"[^"]+"#).unwrap();
    let ahead = chrono::Utc::now().trunc_subsecs(0) + chrono::TimeDelta::hours(5);
    project
        .rewrite_commit(0, |text| last_start.replace(text, format!(r#"lastRunStart":"{}"#, ahead.to_rfc3339())).into());
    project.load("id,v\n1,b\n").ok();
    assert_eq!(project.id(2), id_at(ahead) + 1);
}

#[test]
fn run_ids_go_up_across_the_warehouse() {
    let undated = format!("source: {{ system: undated, object: t }}, {SNAPSHOT}");
    let project = Project::dated(&[("t", &undated, None), ("u", &undated, None)]);
    project.write("in/t.csv", "id,v\n1,a\n");
    project.apply(&[]).ok();
    let last_start = regex::Regex::new(r#"lastRunStart":"[^"]+"#).unwrap();
    let ahead = chrono::Utc::now().trunc_subsecs(0) + chrono::TimeDelta::hours(5);
    project
        .rewrite_commit(0, |text| last_start.replace(text, format!(r#"lastRunStart":"{}"#, ahead.to_rfc3339())).into());
    project.apply(&["--select", "t"]).ok();
    project.apply(&["--select", "u"]).ok();
    assert_eq!([project.id(2), project.id(3)], [id_at(ahead) + 1, id_at(ahead) + 2]);
}

#[test]
fn a_start_that_is_far_ahead_dates_no_other_table_and_restore_mends_it() {
    let project = Project::dated(&[
        ("t", &format!("source: {{ system: undated }}, {SNAPSHOT}"), None),
        ("u", &format!("source: {{ system: undated }}, {SNAPSHOT}"), None),
    ]);
    let deliver =
        |value: &str| ["t", "u"].map(|table| project.write(&format!("in/{table}.csv"), format!("id,v\n1,{value}\n")));
    deliver("a");
    project.apply(&[]).ok();
    project.apply(&["--select", "t"]).ok();
    let starts = regex::Regex::new(r#"((lastRunStart|lastRunTime|started_at)":")[^"]+"#).unwrap();
    project.rewrite_commit(1, |text| {
        let text = text.replace(&project.id(2).to_string(), "900101000000000");
        starts.replace_all(&text, "${1}2090-01-01T00:00:00Z").into()
    });

    deliver("b");
    let advice = format!("restore --select bronze.t --to-run {}", project.id(1));
    project.unchanged_by(|| project.apply(&[]).fails(&["2090-01-01, more than a day ahead of the clock", &advice]));
    assert_eq!(project.query("SELECT v, _valid_from < TIMESTAMP '2089-01-01' FROM u"), ["a | true", "b | true"]);
    project.run(&["restore", "--select", "t", "--to-run", "r1"]).ok();
    project.apply(&[]).ok();
    assert_eq!(project.rows("v, _valid_from < TIMESTAMP '2089-01-01'"), ["a | true", "b | true"]);
}

#[tokio::test]
#[ignore = "slow"]
async fn whichever_write_fails_a_run_that_has_committed_has_its_quarantined_rows() {
    let table = format!(
        "source: {{ system: erp, on_bad_row: quarantine }}, {SNAPSHOT}, max_quarantined_ratio: 1,
         checks: {{ positive: {{ expect: v > 0, on_failure: quarantine }} }}"
    );
    let set_aside = [r#"{"id":"3","v":"x"}"#, r#"{"id":2,"v":-2}"#];
    let sound = Project::new(&table);
    sound.load("id,v\n1,1\n2,2\n3,3\n").ok();
    sound.write("in.csv", "id,v\n1,9\n2,-2\n3,x\n");
    for fault in [Fault::Once, Fault::FromThenOn, Fault::AfterLanding, Fault::AsLostRace] {
        for at in 0.. {
            let project = sound.copy();
            let (pipeline, writes) = failing(project.pipeline(), at, fault);
            let run = pipeline.apply(&project.apply_options()).await.unwrap();
            if writes.load(SeqCst) <= at {
                assert!(at >= 9, "the table, the quarantine and the run log each get a file, a commit and a head");
                break;
            }
            assert!(run.succeeded() || fault == Fault::FromThenOn, "{fault:?} at write {at}: {run:?}");
            if !run.succeeded() {
                assert_eq!(project.rows("id, v"), ["1 | 1", "2 | 2", "3 | 3"], "{fault:?} at write {at}");
                project.apply(&[]).ok();
            }
            assert_eq!(project.rows("id, v"), ["1 | 1", "1 | 9", "2 | 2", "3 | 3"], "{fault:?} at write {at}");
            let of_the_commit = "SELECT row FROM _meta.quarantine JOIN t USING (_execution_id) WHERE v = 9";
            assert_eq!(project.query(of_the_commit), set_aside, "{fault:?} at write {at}");
        }
    }
}
