//! `replay`: DuckDB runs a past run's stored SQL over its inputs, and finds no difference to what that run stored.

use std::collections::BTreeSet;

use proptest::prelude::ProptestConfig;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::models::{checks, feed, merge};
use crate::rounds::rounds;
use crate::support::files::zip;
use crate::support::{Output, Project, SCD1, SNAPSHOT, python};

fn replay(project: &Project, run: &str, flags: &[&str]) -> Output {
    project.run(&[&["replay", run, "--out", &format!("replays/{run}")], flags].concat())
}

/// The runs that committed a load, oldest first.
fn loads(project: &Project) -> BTreeSet<String> {
    let is_load = "table_version IS NOT NULL AND operation IN ('apply', 'init', 'import')";
    let ids = project.query(&format!("SELECT concat('#', _execution_id) FROM _meta.pipeline_run_log WHERE {is_load}"));
    ids.iter().map(|id| id[1..].to_owned()).collect()
}

/// Runs all replays that the projects have saved. There are this many, and none has a difference.
#[track_caller]
fn assert_agree(projects: &[Project], count: usize) {
    let folders: Vec<_> = projects.iter().map(|project| project.path("replays").display().to_string()).collect();
    let report = python("replay_past.py", &folders.iter().map(String::as_str).collect::<Vec<_>>()).stdout;
    assert_eq!(report.lines().filter(|line| line.ends_with(", 0 differ")).count(), count, "{report}");
    assert_eq!(report.lines().count(), count, "{report}");
}

fn every_run_of_random_histories_replays_after_the_config_has_changed(config: ProptestConfig) {
    let (cases, mut runner) = (config.cases as usize, TestRunner::new(config));
    let (mut projects, mut count) = (Vec::new(), 0);
    for case in 0..cases {
        let (options, history) = (merge::options(), merge::history()).new_tree(&mut runner).unwrap().current();
        let mut extracts: Vec<_> = history.iter().map(|rows| merge::csv(rows)).collect();
        let table = match case % 6 {
            0 => {
                let append = "source: { system: erp, append_repeats: true }, strategy: append";
                [append, "strategy: replace, business_key: [a], unknown_member: true"][case / 6 % 2].into()
            }
            1 => "source: { system: erp, exclude_columns: [note, s1, s2, gone] }, strategy: timeline".into(),
            2 => {
                let feed = (feed::options(), [(); 3].map(|()| feed::events(1..9)));
                let (options, batches) = feed.new_tree(&mut runner).unwrap().current();
                extracts = batches.iter().map(|batch| feed::csv(batch)).collect();
                options.yaml()
            }
            3 => {
                let (screen, history) = (checks::screen(), checks::history()).new_tree(&mut runner).unwrap().current();
                extracts = history.iter().map(|lines| screen.csv(lines)).collect();
                format!("{}, {}", options.yaml(), screen.yaml())
            }
            _ => options.yaml(),
        };
        let project = Project::new(&table);
        for (day, extract) in extracts.iter().enumerate() {
            project.write(&format!("kept/{day}.csv"), extract);
            project.load(extract);
        }

        project.configure("type: json, path: other.json", "strategy: replace, columns: { a: string }");
        for day in 1..=extracts.len() {
            replay(&project, &format!("r{day}"), &["--source", &format!("kept/{}.csv", day - 1)]).ok();
        }
        count += extracts.len();
        projects.push(project);
    }
    assert_agree(&projects, count);
}
rounds!(every_run_of_random_histories_replays_after_the_config_has_changed, quick = 2, long = 12);

#[test]
fn a_run_is_read_with_its_own_settings_and_a_wrong_row_shows() {
    let system = "type: csv, path: in.csv, delimiter: \"~\", decimal: \",\", null_values: [\"-\"], skip_last_rows: 1";
    let project = Project::with_system(system, &format!("{SNAPSHOT}, rename: {{ Nr: id }}, surrogate_key: sk"));
    project.load("Nr~price\n1~1,5\n2~-\n3~3\n4~4\nEND\n").ok();
    project.write("in.csv", "Nr~price~size\n1~2,5~L\nEND\n");
    project.apply(&[]).fails(&["3 of 4 active keys"]);
    project.apply(&["--max-missing-ratio", "0.8"]).ok();
    project.write(
        "pipeline.yaml",
        "systems: { x: { type: csv, path: x } }\na: { tables: { b: { source: { system: x }, strategy: append } } }",
    );

    replay(&project, "r2", &[]).says(&["a check refused this run"]);
    replay(&project, "r3", &["--select", "t"]).says(&["bronze.t: saved replays/r3/bronze.t/replay.sql"]);
    let ran = project.run(&["log", "--sql", "r3"]).ok().stdout;
    assert!(project.read("replays/r3/bronze.t/replay.sql").contains(ran.trim()));
    assert_eq!(project.files("replays/r3").len(), 5);
    let folder = project.path("replays").display().to_string();
    python("replay_past.py", &[&folder]).says(&["r2/bronze.t: 4 stored, 0 differ", "r3/bronze.t: 5 stored, 0 differ"]);

    let script = "replays/r3/bronze.t/replay.sql";
    project.write(script, project.read(script).replace("THEN 'update'", "THEN 'unchanged'"));
    python("replay_past.py", &[&folder]).says(&["r3/bronze.t: 5 stored, 3 differ"]);
}

#[test]
#[ignore = "slow"]
fn dates_redos_followers_and_query_checks_replay_over_their_parents_as_they_were() {
    let project = Project::with_config(
        "systems: { erp: { type: csv, path: \"in_{date}/*.csv\" } }
bronze: { tables: { t: { source: { system: erp }, business_key: [id], strategy: scd2, surrogate_key: sk, merge: { snapshot: true } } } }
gold:
  tables:
    d: { logic: d.sql, follow_dates: true, business_key: [id], strategy: scd2, surrogate_key: sk }
    now: { logic: d.sql, strategy: replace, checks: { all_known: { query: known.sql } } }",
    );
    project.write("d.sql", "SELECT id, upper(v) AS v FROM t WHERE _is_current");
    project.write("known.sql", "SELECT id FROM result WHERE id NOT IN (SELECT id FROM gold.d WHERE _is_current)");
    for (day, rows) in [(1, "1,a\n2,b"), (2, "1,c\n2,b"), (3, "1,d\n3,e")] {
        project.write(&format!("in_2025-01-0{day}/a.csv"), format!("id,v\n{rows}\n"));
        project.write(&format!("in_2025-01-0{day}/b.csv"), "id,v\n9,z\n");
        if day > 1 {
            project.apply(&[]).ok();
        }
    }
    project.apply(&["--redo-from", "2025-01-02"]).ok();
    project.write("in_2025-01-03/later.csv", "id,v\n8,y\n");
    project.write("d.sql", "SELECT 1 AS id FROM t");
    for run in loads(&project) {
        replay(&project, &run, &[]).ok();
    }
    let count = project.query(
        "SELECT count(*) FROM _meta.pipeline_run_log WHERE table_version IS NOT NULL AND operation <> 'restore'",
    );
    assert_agree(&[project], count[0].parse().unwrap());
}

#[test]
#[ignore = "slow"]
fn init_rekey_an_import_an_archive_and_a_run_with_erased_keys_replay() {
    let project = Project::with_system("type: csv, path: in.zip/t.csv", &format!("{SNAPSHOT}, unknown_member: true"));
    project.write("old.csv", "id,code,dbt_valid_from,dbt_valid_to\n1,a,2024-01-01,\n");
    project.run(&["import", "t", "old.csv", "--from", "dbt"]).ok();
    project.write("in.zip", zip(&[("t.csv", b"id,code\n1,a\n2,b\n3,c\n"), ("other.csv", b"x\n1\n")]));
    project.apply(&[]).ok();
    project.configure("type: csv, path: in.zip/t.csv", "business_key: [code], strategy: scd2, unknown_member: true");
    project.apply(&["--rekey"]).ok();
    project.apply(&["--init"]).ok();
    for run in loads(&project) {
        replay(&project, &run, &[]).ok();
    }

    project.run(&["erase", "t", "--key", "code=b"]).ok();
    project.run(&["erase", "t", "--key", "code=c", "--columns", "id"]).ok();
    project.apply(&[]).ok();
    std::fs::rename(project.path("in.zip"), project.path("moved.zip")).unwrap();
    replay(&project, "r4", &["--source", "moved.zip"]).says(&["with any rows of erased keys"]);
    replay(&project, "r3", &["--source", "moved.zip"]).fails(&["an erasure has removed"]);
    project.run(&["erase", "t", "--key", "code=b", "--forget"]).ok();
    replay(&project, "r4", &["--source", "moved.zip"]).fails(&["has taken a key off the list"]);
    assert_agree(&[project], 5);
}

#[test]
fn what_cannot_be_had_any_more_is_named() {
    let project = Project::new(SCD1);
    project.load("id,v\n1,a\n").ok();
    project.load("id,v\n1,b\n").ok();
    replay(&project, "r1", &[]).fails(&["in.csv has changed since that run", "--source"]);
    replay(&project, "r1", &["--source", "in.csv"]).fails(&["no file at in.csv has the hash", "9 bytes"]);
    replay(&project, "r2", &["--select", "u"]).fails(&["merged no extract into `u`", "bronze.t"]);
    replay(&project, "1", &[]).fails(&["there is no run 1"]);

    // A folder of old extracts will do, as the hash tells which is meant.
    project.write("archive/monday.csv", "id,v\n1,b\n");
    project.write("archive/sunday.csv", "id,v\n1,a\n");
    replay(&project, "r1", &["--source", "archive"]).ok();
    std::fs::remove_file(project.path("in.csv")).unwrap();
    replay(&project, "r2", &[]).fails(&["in.csv matches no file", "--source"]);

    let restore = project.run(&["restore", "--to-run", "r1", "--format", "json"]).ok().json();
    replay(&project, &restore["execution_id"].to_string(), &[]).fails(&["merged no extract"]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    replay(&project, "r2", &["--source", "archive"]).fails(&["vacuum has removed the rows that this run left"]);
    assert!(!project.path("replays/r2").exists());
    assert_agree(&[project], 1);
}

#[test]
fn the_recorded_settings_have_no_secret() {
    let project = Project::with_system("type: csv, path: { secret: PLACE }", SCD1);
    project.write("hidden-place.csv", "id\n1\n");
    let with_secret = |arguments: &[&str]| {
        Output::from(project.command(arguments).env("PLACE", "hidden-place.csv").output().unwrap())
    };
    let run = with_secret(&["apply", "--format", "json"]).ok().json()["execution_id"].to_string();
    replay(&project, &run, &[]).fails(&["PLACE"]);
    with_secret(&["replay", &run, "--out", "replays"]).ok();
    project.has_no_trace_of("hidden-place");
}

#[test]
#[ignore = "slow"]
fn the_runs_of_the_first_release_replay() {
    let project = Project::released(1);
    let last = project.read("expected/last_run.txt");
    project.write("pipeline.yaml", project.read("pipeline.yaml").replace("snapshot: true", "snapshot: false"));
    project.write("names.sql", "SELECT 1 AS id, name FROM bronze.versions");
    replay(&project, last.trim(), &[]).says(&["recorded no settings", "silver.names: saved"]);
    let oldest = loads(&project).pop_first().unwrap();
    replay(&project, &oldest, &["--select", "price"]).fails(&["vacuum has removed"]);
    assert_agree(&[project], 6);
}

#[test]
fn a_query_replays_with_the_new_rows_the_undated_parent_and_the_day_of_its_run() {
    let sales = "SELECT id, v, rate, current_date AS day FROM new_rows(orders), rate";
    let checks = "checks: { on_time: { expect: day = current_date AND day <= now(), on_failure: quarantine } }";
    let project = Project::dated(&[
        ("orders", "strategy: append", None),
        ("rate", "source: { system: undated }, strategy: replace", None),
        ("sales", &format!("strategy: append, {checks}"), Some(sales)),
    ]);
    for day in 1..=2 {
        project.deliver("orders", &[(day, &format!("{day},a"))]);
        project.write("in/rate.csv", format!("rate\n{day}0\n"));
        project.apply(&[]).ok();
    }
    assert_eq!(project.query("SELECT id, rate, day FROM sales"), ["1 | 10 | 2025-03-01", "2 | 20 | 2025-03-02"]);
    for run in ["r1", "r2"] {
        replay(&project, run, &["--select", "sales"]).ok();
    }
    assert_agree(&[project], 2);
}
